//! Grafts into a wheel the libraries that it takes from this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Digest, Error, Result, bail, error, paths, report};
use braze_elf::InFile;
use braze_elf::edit::{SearchPathKind, edit_file};
use braze_elf::loader::{Object, after_origin};

use super::{Wheel, notices};
use crate::audit::{Kind, Options, Report, Severity, Tag};
use crate::gpu;
use crate::names::origin_path;
use crate::slim::Slimming;

pub(crate) struct Repair {
    pub output_directory: PathBuf,
    /// Absent for the best one.
    pub tag: Option<Tag>,
    pub options: Options,
    pub slimming: Slimming,
}

/// A program or a library of the repaired wheel.
pub(super) struct Binary {
    /// Its path in the wheel.
    pub place: String,
    /// The file of this machine that it is a copy of, if it is grafted.
    pub source: Option<PathBuf>,
    object: Object,
}

/// Where the library that is needed under each name lies in the wheel.
type Places = BTreeMap<String, String>;

impl Repair {
    /// Returns the path of the new wheel.
    pub fn run(&self, path: &Path) -> Result<PathBuf> {
        let mut wheel = Wheel::open(path)?;
        wheel.dist_info()?;
        unlink_libpython(&mut wheel)?;
        let before = wheel.audit(&self.options, Vec::new())?;
        refuse_errors(path, &before, &[Kind::MissingLibrary, Kind::DamagedFile])?;

        let mut binaries = own_binaries(&wheel);
        let mut places: Places =
            binaries.iter().map(|it| (paths::basename(&it.place).to_owned(), it.place.clone())).collect();
        binaries.extend(grafts(&wheel, &before, &mut places)?);
        self.slimming.check(binaries.iter().map(|binary| (binary.place.as_str(), &binary.object)))?;
        let is_astray = |kind| {
            matches!(kind, Kind::HostLibrary | Kind::UnreachableLibrary | Kind::FixedPath | Kind::OutsideSearchPath)
        };
        let astray: BTreeSet<_> = before.findings.iter().filter(|it| is_astray(it.kind)).map(|it| &it.file).collect();
        for binary in &binaries {
            let is_relinked = binary.source.is_some() || astray.contains(&binary.place);
            self.install(&mut wheel, binary, is_relinked.then_some(&places))?;
        }
        notices::add(&mut wheel, &binaries)?;

        let alone = Options { library_path: Vec::new(), ..self.options.clone() };
        let after = wheel.audit(&alone, Vec::from_iter(self.tag.clone()))?;
        eprint!("{}", after.text_of(Severity::Warning));
        refuse_errors(path, &after, &[])?;
        let Some(best) = after.tag else { bail!("{}: it holds no program and no shared library", path.display()) };
        if self.tag.is_none() && best.glibc.is_none() {
            // Any claim has the audit say what no policy allows.
            refuse_errors(path, &wheel.audit(&alone, vec![Tag { glibc: Some(17), ..best.clone() }])?, &[])?;
        }
        wheel.write(&self.output_directory, self.tag.as_ref().unwrap_or(&best))
    }

    /// Writes a binary's final form into the wheel. With `places`, it is led to the libraries there.
    fn install(&self, wheel: &mut Wheel, binary: &Binary, places: Option<&Places>) -> Result<()> {
        let is_slimmed =
            self.slimming.strip || (!self.slimming.is_idle() && !gpu::targets(binary.object.elf()).is_empty());
        if places.is_none() && !is_slimmed {
            return Ok(());
        }
        let input = binary.source.clone().unwrap_or_else(|| wheel.path_of(&binary.place));
        let needed = binary.object.needed.iter().filter_map(|name| Some((name, places?.get(paths::basename(name))?)));
        let needed: Vec<_> = needed.collect();
        let place = if needed.is_empty() { binary.place.clone() } else { beside_libraries(wheel, &binary.place)? };
        let output = wheel.touch(&place)?;
        let new_name =
            |(name, place): &(&String, &String)| (name.as_bytes().to_vec(), paths::basename(place).as_bytes().to_vec());
        edit_file(&input, &output, |editor| {
            self.slimming.apply(editor)?;
            if places.is_none() {
                return Ok(());
            }
            let editor = editor.dynamic()?;
            if binary.source.is_some() {
                editor.set_soname(paths::basename(&place).as_bytes());
            }
            editor.replace_needed(&needed.iter().map(new_name).collect());
            match search_path(binary, &place, needed.iter().map(|(_, library)| library.as_str())).as_str() {
                "" => editor.remove_search_path(),
                path => editor.set_search_path(path.as_bytes(), SearchPathKind::Rpath),
            }
            Ok(())
        })?;
        wheel.entries.entry(place.clone()).and_modify(|entry| entry.is_executable |= binary.object.is_program());
        if place != binary.place {
            wheel.put(&binary.place, launcher(&wheel.name.distribution, &place))?;
        }
        Ok(())
    }
}

/// Fails if the report has an error of one of `kinds`, or of any kind if there are none.
fn refuse_errors(wheel: &Path, report: &Report, kinds: &[Kind]) -> Result<()> {
    let errors = report.findings.iter().filter(|it| it.is_error() && (kinds.is_empty() || kinds.contains(&it.kind)));
    let errors: Vec<_> = errors.collect();
    let Some(first) = errors.first() else { return Ok(()) };
    let hint = match first.kind {
        Kind::MissingLibrary => {
            "say where it is with --library-path, or pass --exclude if the user or another wheel supplies it"
        }
        _ => &first.fix,
    };
    let lines: Vec<_> =
        errors.iter().map(|finding| format!("  {}: {} [{}]", finding.file, finding.summary, finding.kind)).collect();
    Err(error!("{} cannot be repaired:\n{}", wheel.display(), lines.join("\n")).with_hint(hint))
}

fn own_binaries(wheel: &Wheel) -> Vec<Binary> {
    let mut binaries = Vec::new();
    for (place, _) in wheel.entries.iter().filter(|(_, entry)| entry.is_elf) {
        let object =
            Object::open(&wheel.path_of(place)).ok().filter(|object| object.is_program() || object.is_library());
        binaries.extend(object.map(|object| Binary { place: place.clone(), source: None, object }));
    }
    binaries
}

/// The interpreter has CPython's symbols, and many have no libpython. A second copy in the process would crash it.
fn unlink_libpython(wheel: &mut Wheel) -> Result<()> {
    for binary in own_binaries(wheel).iter().filter(|binary| binary.object.is_library()) {
        for name in binary.object.needed.iter().filter(|name| name.starts_with("libpython3")) {
            report::warning(format_args!(
                "{} no longer needs {name}, which a wheel must not link against",
                binary.place
            ));
            let path = wheel.touch(&binary.place)?;
            edit_file(&path, &path, |editor| editor.dynamic().map(|editor| editor.remove_needed(name.as_bytes())))?;
        }
    }
    Ok(())
}

/// The libraries of this machine that the wheel has no copy of. Adds their places to `places`.
fn grafts(wheel: &Wheel, report: &Report, places: &mut Places) -> Result<Vec<Binary>> {
    let mut grafts: Vec<Binary> = Vec::new();
    for (name, files) in &report.host_libraries {
        let name = paths::basename(name);
        if places.contains_key(name) {
            continue;
        }
        let [source] = Vec::from_iter(files)[..] else {
            let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
            bail!("{}: its files take {name} from both {}", wheel.path.display(), files.join(" and "));
        };
        let place = format!("{}.libs/{}", wheel.name.distribution, unique_name(source)?);
        if !grafts.iter().any(|graft| graft.place == place) {
            let object = Object::open(source).in_file(source)?;
            grafts.push(Binary { place: place.clone(), source: Some(source.clone()), object });
        }
        places.insert(name.to_owned(), place);
    }
    Ok(grafts)
}

/// A name that no other build of the library has, since a process loads only one library of a name.
fn unique_name(library: &Path) -> Result<String> {
    let hash = Digest::of_file(library).map_err(|cause| Error::io("read", library, &cause))?.to_string();
    let name = file_name(library);
    let (stem, rest) = name.split_at(name.find(".so").unwrap_or(name.len()));
    Ok(format!("{stem}-{}{rest}", &hash[..8]))
}

/// The old entries that stay inside the wheel, and the directories of `libraries`.
fn search_path<'a>(binary: &Binary, place: &str, libraries: impl Iterator<Item = &'a str>) -> String {
    let is_inside = |entry: &&str| {
        let directory =
            after_origin(entry).map(|rest| paths::normalize(&format!("./{}/{rest}", paths::dirname(place))));
        binary.source.is_none() && directory.is_some_and(|directory| !paths::escapes(&directory))
    };
    let old = binary.object.runpath.iter().chain(&binary.object.rpath).flat_map(|path| path.split(':'));
    let mut entries: Vec<_> = old.filter(is_inside).map(str::to_owned).collect();
    for entry in libraries.map(|library| origin_path(Path::new(place), Path::new(library))) {
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries.join(":")
}

/// Where a file that needs the wheel's libraries must go. What lies in `NAME.data` is installed at a distance from
/// them that depends on the system.
fn beside_libraries(wheel: &Wheel, place: &str) -> Result<String> {
    match place.splitn(3, '/').collect::<Vec<_>>()[..] {
        [top, "scripts", name] if top.ends_with(".data") => Ok(format!("{}.scripts/{name}", wheel.name.distribution)),
        [top, _, _] if top.ends_with(".data") => {
            let error = error!("{}: {place} could not find the wheel's libraries once installed", wheel.path.display());
            Err(error.with_hint("move it into a Python package of the wheel"))
        }
        _ => Ok(place.to_owned()),
    }
}

/// A script that starts the program at `place`. Installers put their own Python in its first line.
fn launcher(distribution: &str, place: &str) -> String {
    // JSON's strings are Python's too.
    let [distribution, place] = [distribution, place].map(serde_json::Value::from);
    format!(
        "#!python\nimport importlib.metadata, os, sys\n\
         os.execv(importlib.metadata.distribution({distribution}).locate_file({place}), sys.argv)\n"
    )
}
