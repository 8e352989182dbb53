//! The files under audit.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use braze_core::paths::file_name;
use braze_elf::loader::{Object, System};
use braze_elf::read::{MAGIC, Machine};
use braze_elf::{Error, Fault, InFile};
use walkdir::WalkDir;

use super::report::{Finding, Kind, Severity};
use crate::manifest::Manifest;
use crate::names::{HWCAPS, library_stem, list};
use crate::opened::{calls_dlopen, library_names};

/// A program or a library in the bundle.
#[derive(Clone)]
pub(super) struct Member {
    pub path: PathBuf,
    /// Its path as findings give it.
    pub name: String,
    pub object: Rc<Object>,
    /// The file names of the links that lead to it.
    aliases: Vec<String>,
    opened_names: OnceCell<BTreeSet<String>>,
}

impl Member {
    pub fn new(path: PathBuf, name: String, object: Rc<Object>) -> Member {
        Member { path, name, object, aliases: Vec::new(), opened_names: OnceCell::new() }
    }

    /// Every name that it might be opened by.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.aliases.iter().chain(&self.object.soname).cloned().chain([file_name(&self.path)])
    }

    /// The libraries that its strings name, if it can open any.
    pub fn opened_names(&self) -> &BTreeSet<String> {
        self.opened_names
            .get_or_init(|| if calls_dlopen(&self.object) { library_names(&self.object) } else { BTreeSet::new() })
    }

    /// The x86-64 level that it needs, unless it is a variant that only such processors are given.
    pub fn x86_64_level(&self) -> Option<u32> {
        self.object.elf().x86_64_level().filter(|_| !self.name.contains(HWCAPS))
    }

    /// What other files ask for it by.
    pub fn library_name(&self) -> String {
        self.object.soname.clone().unwrap_or_else(|| file_name(&self.path))
    }
}

/// A directory; or one file, with what it finds relative to itself.
#[derive(Default)]
pub(super) struct Bundle {
    /// The directory, or the one that holds the file, with links resolved.
    pub root: PathBuf,
    pub is_directory: bool,
    /// Whether the directory is an unpacked wheel.
    pub is_wheel: bool,
    pub manifest: Manifest,
    pub members: Vec<Member>,
    /// The path and size of every file of a directory.
    pub files: Vec<(String, u64)>,
}

impl Bundle {
    pub fn read(path: &Path, system: &System, findings: &mut Vec<Finding>) -> Result<Bundle, Error> {
        if !path.metadata().in_file(path)?.is_dir() {
            return Bundle::of_file(path, system);
        }
        let (root, manifest) = (path.canonicalize().in_file(path)?, Manifest::read(path)?);
        let mut bundle = Bundle { root, is_directory: true, manifest, ..Bundle::default() };
        let mut outside_links = Vec::new();
        let mut inside_links = Vec::new();
        for entry in WalkDir::new(&bundle.root).min_depth(1).sort_by_file_name() {
            let entry = entry.map_err(|error| Fault::Refused(error.to_string())).in_file(path)?;
            let name = bundle.name_of(entry.path());
            if entry.path_is_symlink() {
                let target = entry.path().canonicalize().ok().filter(|target| target.starts_with(&bundle.root));
                if target.is_none() || fs::read_link(entry.path()).is_ok_and(|target| target.is_absolute()) {
                    outside_links.push(name.clone());
                }
                if let Some(target) = target {
                    inside_links.push((target, file_name(entry.path())));
                    continue;
                }
            }
            if let Some(metadata) = entry.path().metadata().ok().filter(|metadata| metadata.is_file()) {
                findings.extend(bundle.add_if_loadable(entry.path(), &name, system));
                bundle.files.push((name, metadata.len()));
            }
        }
        for (target, name) in inside_links {
            // The walk gave the members in the order of their paths.
            if let Ok(index) = bundle.members.binary_search_by(|member| member.path.cmp(&target)) {
                bundle.members[index].aliases.push(name);
            }
        }
        findings.extend(outside_link_finding(&outside_links));
        if bundle.members.is_empty() && !findings.iter().any(Finding::is_error) {
            return Err(Fault::Refused("it holds no program and no shared library".to_owned())).in_file(path);
        }
        Ok(bundle)
    }

    fn of_file(given: &Path, system: &System) -> Result<Bundle, Error> {
        let object = system.open(given).in_file(given)?;
        if !object.is_program() && !object.is_library() {
            return Err(Fault::Refused("neither a program nor a shared library".to_owned())).in_file(given);
        }
        let path = if object.is_program() { given.canonicalize().in_file(given)? } else { settled(given) };
        let root = path.parent().unwrap_or(&path).to_owned();
        let members = vec![Member::new(path.clone(), file_name(&path), object)];
        Ok(Bundle { root, members, ..Bundle::default() })
    }

    fn add_if_loadable(&mut self, path: &Path, name: &str, system: &System) -> Option<Finding> {
        if !is_host_code(path) || name.ends_with(".debug") {
            return None;
        }
        match system.open(path) {
            Ok(object) if object.is_program() || object.is_library() => {
                self.members.push(Member::new(path.to_owned(), name.to_owned(), object));
                None
            }
            Ok(_) => None,
            Err(fault) => Some(damaged(name, &fault.to_string())),
        }
    }

    /// A path as findings give it: from the bundle's root where that makes sense.
    pub fn name_of(&self, path: &Path) -> String {
        let path = settled(path);
        path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned()
    }

    pub fn holds(&self, path: &Path) -> bool {
        settled(path).starts_with(&self.root)
    }

    /// A file of the bundle that is the library `name`, wherever it lies and whatever it is called.
    pub fn find(&self, name: &str, machine: Machine, system: &System) -> Option<PathBuf> {
        let name = name.rsplit('/').next()?;
        let mut paths: Vec<_> = self.members.iter().map(|member| member.path.clone()).collect();
        if !self.is_directory {
            let stem = library_stem(name).unwrap_or(name);
            let siblings = fs::read_dir(&self.root).ok()?.flatten().map(|entry| entry.path());
            paths.extend(siblings.filter(|path| file_name(path).starts_with(stem)));
            paths.sort();
        }
        let library = |path: &Path| system.open(path).ok().filter(|it| it.is_library() && it.machine == machine);
        let by_name = paths.iter().map(|path| path.with_file_name(name)).find(|path| library(path).is_some());
        by_name.or_else(|| {
            paths.into_iter().find(|path| library(path).is_some_and(|it| it.soname.as_deref() == Some(name)))
        })
    }

    /// The fix for a library that it lacks.
    pub fn how_to_supply(&self, name: &str) -> String {
        if self.is_wheel {
            format!("graft it with 'braze repair'; if the user or another wheel supplies it, pass --exclude={name}")
        } else {
            format!("add {name} to the bundle; if every machine has it, declare it with --base={name}")
        }
    }

    /// The members that are other versions of the library `name`.
    pub fn relatives(&self, name: &str) -> Vec<String> {
        let names = self.members.iter().map(Member::library_name);
        names.filter(|other| library_stem(other).is_some_and(|stem| Some(stem) == library_stem(name))).collect()
    }
}

/// The absolute path with links resolved in all but its last part, since a library goes by the link's name.
pub(super) fn settled(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let directory = path.parent().and_then(|directory| directory.canonicalize().ok());
    directory.zip(path.file_name()).map_or(path.clone(), |(directory, name)| directory.join(name))
}

/// Whether a file is ELF for a CPU. Bundles hold thousands of GPU kernels, which are ELF too and not worth mapping.
fn is_host_code(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_elf =
        File::open(path).and_then(|file| file.take(20).read_to_end(&mut start)).is_ok() && start.starts_with(MAGIC);
    is_elf && !start.get(18..20).is_some_and(|code| Machine::is_gpu_code(u16::from_le_bytes([code[0], code[1]])))
}

pub(super) fn damaged(name: &str, reason: &str) -> Finding {
    Finding::new(Severity::Error, Kind::DamagedFile, name, format!("cannot be loaded: {reason}"))
        .fix("put the real, whole file in its place")
}

fn outside_link_finding(links: &[String]) -> Option<Finding> {
    let is_library = |link: &&String| library_stem(link).is_some();
    let severity = if links.iter().any(|link| is_library(&link)) { Severity::Error } else { Severity::Warning };
    let first = links.iter().find(is_library).or(links.first())?;
    let summary = match links {
        [_] => "is a link that dangles, or will once the bundle is moved".to_owned(),
        _ => format!("is one of the links that dangle, or will once the bundle is moved: {}", list(links)),
    };
    let finding = Finding::new(severity, Kind::OutsideLink, first, summary).about(links);
    Some(finding.fix("copy the files instead (cp -L), or use relative links inside the bundle"))
}
