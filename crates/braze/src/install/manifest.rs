//! The files of an installation. All are known, and free of conflicts, before the first is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::{Digest, Error, Label, Result, bail, error, files, paths};

use super::relocate;

#[derive(PartialEq)]
pub enum Content {
    Copy(PathBuf),
    Text(String),
    Script(String),
    Link(String),
}

/// Relative to the prefix, as are all destinations.
pub struct Folders {
    pub bin: String,
    pub include: String,
    pub lib: String,
}

pub struct Manifest {
    pub folders: Folders,
    /// What the files for pkg-config and CMake say.
    pub version: String,
    /// The target that the next files are for.
    pub(super) owner: Option<Label>,
    entries: BTreeMap<String, (Content, Option<Label>)>,
    /// The SONAMEs of the shared libraries, each with whether programs are to be linked against it.
    sonames: BTreeMap<String, bool>,
}

/// The file at `path` with an empty name, or the files below it with theirs.
pub fn files_at(path: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true) {
        let entry = entry.map_err(|cause| error!("cannot read {}: {cause}", path.display()))?;
        if !entry.file_type().is_dir() {
            let below = entry.path().strip_prefix(path).unwrap_or(entry.path());
            files.push((below.to_string_lossy().into_owned(), entry.into_path()));
        }
    }
    Ok(files)
}

impl Manifest {
    pub fn new(folders: Folders, version: String) -> Self {
        Self { folders, version, owner: None, entries: BTreeMap::new(), sonames: BTreeMap::new() }
    }

    pub(super) fn has_headers(&self) -> bool {
        self.entries.keys().any(|path| paths::strip_folder(path, &self.folders.include).is_some())
    }

    pub(super) fn add(&mut self, destination: &str, content: Content) -> Result<()> {
        let owner = self.owner.map_or(String::new(), |owner| owner.to_string());
        if paths::escapes(destination) {
            bail!("{owner} needs a file at {destination}, which is outside the prefix");
        }
        match self.entries.get(destination) {
            None => _ = self.entries.insert(destination.to_owned(), (content, self.owner)),
            Some((earlier, _)) if is_same(earlier, &content) => {}
            Some((_, earlier)) => {
                let earlier = earlier.map_or(String::new(), |earlier| earlier.to_string());
                return Err(error!("{earlier} and {owner} would install different files as {destination}")
                    .with_hint("leave one out, or give each its own --prefix"));
            }
        }
        Ok(())
    }

    pub(super) fn add_copy(&mut self, destination: &str, source: &Path) -> Result<()> {
        files_at(source)?
            .into_iter()
            .try_for_each(|(below, file)| self.add(&paths::join(destination, &below), Content::Copy(file)))
    }

    /// Also under its SONAME, which is what the loader looks for. Returns that.
    pub(super) fn add_shared_library(&mut self, source: &Path) -> Result<String> {
        let name = paths::file_name(source);
        let soname = relocate::soname(source).filter(|soname| !soname.contains('/')).unwrap_or_else(|| name.clone());
        self.add_copy(&paths::join(&self.folders.lib, &soname), source)?;
        if name != soname {
            self.add(&paths::join(&self.folders.lib, &name), Content::Link(soname.clone()))?;
        }
        self.sonames.entry(soname.clone()).or_default();
        Ok(soname)
    }

    /// Also without its version, which is what `-lNAME` looks for.
    pub(super) fn add_linkable_library(&mut self, source: &Path) -> Result<()> {
        let soname = self.add_shared_library(source)?;
        self.sonames.insert(soname, true);
        Ok(())
    }

    /// Makes `libx.so.1.2` the file and `libx.so.1` the link, as `ldconfig` would have it, and adds `libx.so`.
    fn arrange_versions(&mut self) {
        for (soname, &is_linkable) in &self.sonames {
            let path = paths::join(&self.folders.lib, soname);
            let is_full_name = |(other, (content, _)): &(&String, &(Content, _))| {
                other.starts_with(&format!("{path}.")) && *content == Content::Link(soname.clone())
            };
            if let Some(full_path) = self.entries.iter().rfind(is_full_name).map(|(other, _)| other.clone()) {
                let link = Content::Link(paths::basename(&full_path).to_owned());
                let file = self.entries.insert(path, (link, None));
                self.entries.extend(file.map(|file| (full_path, file)));
            }
            if let Some((stem, _)) = soname.split_once(".so.").filter(|_| is_linkable) {
                let link = (Content::Link(soname.clone()), None);
                self.entries.entry(format!("{}/{stem}.so", self.folders.lib)).or_insert(link);
            }
        }
    }

    /// Returns the paths that it wrote. `build_folders` must not be mentioned in any.
    /// With `adds_rpath`, each file is led to the installed libraries that it needs.
    pub fn write(mut self, root: &Path, build_folders: &[&Path], adds_rpath: bool) -> Result<Vec<PathBuf>> {
        self.arrange_versions();
        let in_libdir = self.entries.keys().filter(|path| adds_rpath && paths::dirname(path) == self.folders.lib);
        let libraries: BTreeSet<&str> = in_libdir.map(|path| paths::basename(path)).collect();
        let mut written = Vec::new();
        for (destination, (content, _)) in &self.entries {
            let path = root.join(destination);
            let way_to_libdir = paths::relative_to(&self.folders.lib, paths::dirname(destination));
            let finish = |copy: &Path| relocate::point_at_libdir(copy, &way_to_libdir, &libraries, build_folders);
            replace(&path, content, finish).map_err(|cause| {
                let is_refused = cause.kind() == io::ErrorKind::PermissionDenied;
                let hint =
                    is_refused.then(|| "choose a --prefix that you may write to, or stage with DESTDIR".to_owned());
                Error::io("install", &path, &cause).with_optional_hint(hint)
            })?;
            relocate::warn_of_mentions(&path, build_folders);
            written.push(path);
        }
        Ok(written)
    }
}

fn is_same(left: &Content, right: &Content) -> bool {
    match (left, right) {
        (Content::Copy(left), Content::Copy(right)) if left != right => {
            Digest::of_file(left).is_ok_and(|digest| Digest::of_file(right).is_ok_and(|other| digest == other))
        }
        _ => left == right,
    }
}

/// Renames a finished file into place, so that a running program is not disturbed and a failure leaves the old one.
fn replace(path: &Path, content: &Content, finish: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = files::Draft::beside(path)?;
    let new = draft.path();
    let permit =
        |is_executable| fs::set_permissions(new, Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }));
    match content {
        Content::Link(target) => fs::remove_file(new).and_then(|()| symlink(target, new))?,
        Content::Text(text) => fs::write(new, text).and_then(|()| permit(false))?,
        Content::Script(text) => fs::write(new, text).and_then(|()| permit(true))?,
        Content::Copy(source) => {
            fs::copy(source, new)?;
            // A build marks all its outputs executable.
            let is_marked = fs::metadata(new)?.permissions().mode() & 0o100 != 0;
            permit(is_marked && relocate::can_run(new))?;
            finish(new)?;
        }
    }
    draft.publish(path)
}
