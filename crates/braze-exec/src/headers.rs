//! Which files a compile read, and whether it was entitled to them.
//!
//! The `.d` file only spares work: a declared header that it leaves out may change without the compile running again.
//! So wherever the compiler may have read more than it lists, all the inputs in question count.

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use braze_core::{Artifact, Error, Hasher, Name, NameMap, NameSet, name, paths};
use braze_graph::{Action, HeaderScan};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::key::{Fingerprint, fingerprint};
use crate::reach::Reach;
use crate::state::{ContentKind, Files};
use crate::{Command, Reason};

/// What `#include` reads. Another input, such as a precompiled header or a file that a flag names, may go unlisted.
const INCLUDED_EXTENSIONS: [&str; 22] = [
    "", "h", "H", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc", "tpp", "def", "gen", "cuh", "cu", "c", "C",
    "cc", "cpp", "cxx", "S",
];

pub struct Headers<'a> {
    files: &'a Files<'a>,
    /// Of each source and header.
    reaches: RwLock<NameMap<Arc<Reach>>>,
}

impl<'a> Headers<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self { files, reaches: RwLock::default() }
    }

    /// The inputs and the toolchain's headers that matter to a compile which has just succeeded in `root`.
    pub fn read_by(
        &self,
        action: &Action,
        scan: &HeaderScan,
        command: &Command,
        root: &Path,
    ) -> Result<Vec<Name>, Reason> {
        let mut seen = FxHashSet::default();
        let mut declared = NameSet::default();
        let mut optional: Vec<Artifact> = Vec::new();
        scan.mandatory_inputs.visit_unseen(&mut seen, |input| _ = declared.insert(input.path()));
        action.inputs.visit_unseen(&mut seen, |input| {
            if declared.insert(input.path()) {
                optional.push(*input);
            }
        });
        let mut read = self.listed(action, scan, &Entitlement::new(self.files.root, declared, scan, command), root)?;
        let may_have_read_any = lists_too_little(command) || read.iter().any(|&path| self.reach(path).embeds_files);
        optional
            .retain(|input| may_have_read_any || !input.is_tree() && !INCLUDED_EXTENSIONS.contains(&input.extension()));
        read.extend(optional.iter().map(|input| input.path()));
        Ok(read)
    }

    fn listed(
        &self,
        action: &Action,
        scan: &HeaderScan,
        entitlement: &Entitlement,
        root: &Path,
    ) -> Result<Vec<Name>, Reason> {
        let path = self.files.root.join(scan.dependency_file.path());
        let text = fs::read(&path).map_err(|cause| Error::io("read the compiler's list of headers", &path, &cause))?;
        let own_places = [root, self.files.root, Path::new("/proc/self/cwd")].map(Path::to_string_lossy);
        let mut allowed = Vec::new();
        let mut undeclared = Vec::new();
        let mut seen = NameSet::default();
        for written in prerequisites(&String::from_utf8_lossy(&text)) {
            let written = own_places.iter().find_map(|place| paths::strip_folder(&written, place)).unwrap_or(&written);
            let (list, path) = match entitlement.find(written) {
                Some(path) => (&mut allowed, path),
                // Outside a sandbox, Clang follows each module map to those of indirect dependencies.
                None if written.ends_with(".cppmap") => continue,
                None => (&mut undeclared, name(&paths::normalize(written))),
            };
            if seen.insert(path) {
                list.push(path);
            }
        }
        if undeclared.is_empty() {
            let through_links = entitlement.through_linked_folders(&allowed);
            allowed.extend(through_links.into_iter().filter(|path| seen.insert(*path)));
            return Ok(allowed);
        }
        let source = action.inputs.any_element().map_or("", |source| source.root_relative());
        Err(Reason::UndeclaredInclusions { rule: action.owner.label, source, headers: undeclared })
    }

    /// Stands for the inputs that a compile which has read `read` would notice if they came or went: those that could
    /// hide one of these or answer a probe, and those that the compiler looks for by itself. `None` if any might.
    pub fn findable(&self, action: &Action, read: &[Name]) -> Option<Fingerprint> {
        let scan = action.spawn()?.header_scan.as_ref()?;
        let mut wanted: FxHashSet<&str> = FxHashSet::default();
        for &path in read {
            let reach = self.reach(path);
            if reach.embeds_files || reach.probes_anything {
                return None;
            }
            wanted.insert(paths::basename(path.as_str()));
            wanted.extend(reach.probes.iter().map(Name::as_str));
        }
        let mut inputs = Vec::new();
        let mut seen = FxHashSet::default();
        // The rest of the key covers these.
        scan.mandatory_inputs.visit_unseen(&mut seen, |_| {});
        action.inputs.visit_unseen(&mut seen, |input| inputs.push(*input));
        let mut findable = BTreeMap::new();
        for input in inputs {
            let files = match self.files.content(input.path()).ok()?.kind {
                ContentKind::Link => return None,
                ContentKind::Directory => self.files.list(input.path()).ok()?,
                _ => vec![input.path()],
            };
            for file in files {
                let name = paths::basename(file.as_str());
                let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
                if !INCLUDED_EXTENSIONS.contains(&extension) || file.contains(".gch/") {
                    findable.insert(file.as_str(), Some(self.files.content(file).ok()?));
                } else if wanted.contains(name) {
                    findable.insert(file.as_str(), None);
                }
            }
        }
        let mut hasher = Hasher::default();
        for (path, content) in findable {
            hasher.field(path);
            if let Some(content) = content {
                content.add_to(&mut hasher);
            }
        }
        Some(fingerprint(&mut hasher))
    }

    fn reach(&self, path: Name) -> Arc<Reach> {
        if let Some(known) = self.reaches.read().get(&path) {
            return known.clone();
        }
        // One that cannot be read, since it was left in a remote cache, may do anything.
        let reach = Arc::new(fs::read(self.files.root.join(path)).map_or(Reach::UNKNOWN, |text| Reach::of(&text)));
        self.reaches.write().insert(path, reach.clone());
        reach
    }
}

/// Whether the command itself may have the compiler look at files that the `.d` file leaves out. `-MMD` leaves out
/// whatever `-isystem` finds.
pub fn lists_too_little(command: &Command) -> bool {
    let reaches = |word: &str| Reach::of(word.as_bytes()).embeds_files || word.contains("__has_include");
    command.all_words().any(|word| word == "-MMD" || reaches(word))
}

/// Whether a sandbox would hold each file: as one of the compile's inputs, or of the toolchain's headers.
pub fn declares_all(action: &Action, builtin_folders: &[Name], files: &[Name]) -> bool {
    let mut declared = NameSet::default();
    action.inputs.visit_unseen(&mut FxHashSet::default(), |input| _ = declared.insert(input.path()));
    let builtin_folders: Vec<String> = builtin_folders.iter().map(|folder| paths::normalize(folder)).collect();
    let input_folders = LazyCell::new(|| -> FxHashSet<&str> {
        declared.iter().flat_map(|input| with_enclosing(input.as_str())).collect()
    });
    for file in files {
        let path = paths::normalize(file);
        if is_under(&path, &builtin_folders) {
            continue;
        }
        if !is_declared(&path, &declared) {
            return false;
        }
        // `sub/../a.h` is found only where there is a `sub`, and a sandbox has no folder without an input.
        for (end, _) in file.match_indices("/../") {
            let folder = paths::normalize(&file[..end]);
            if !folder.is_empty() && !input_folders.contains(folder.as_str()) {
                return false;
            }
        }
    }
    true
}

/// Itself, or through a directory that it is in.
fn is_declared(path: &str, declared: &NameSet) -> bool {
    with_enclosing(path).any(|path| Name::from_existing(path).is_some_and(|path| declared.contains(&path)))
}

/// `path`, and each folder that it is in.
fn with_enclosing(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder))
}

/// The files that a compile may read.
struct Entitlement<'a> {
    execution_root: &'a Path,
    declared: NameSet,
    builtin_folders: Vec<String>,
    /// The same, with their links followed.
    real_builtin_folders: Vec<String>,
    command: &'a Command,
    /// The declared files by their real paths, which are seldom needed.
    real_declared: OnceCell<FxHashMap<String, Name>>,
}

impl<'a> Entitlement<'a> {
    fn new(execution_root: &'a Path, declared: NameSet, scan: &HeaderScan, command: &'a Command) -> Self {
        let builtin_folders: Vec<_> = scan.builtin_include_dirs.iter().map(|folder| paths::normalize(folder)).collect();
        let follow = |folder: &String| real_path(execution_root, folder).unwrap_or_else(|| folder.clone());
        let real_builtin_folders = builtin_folders.iter().map(follow).collect();
        Self {
            execution_root,
            declared,
            builtin_folders,
            real_builtin_folders,
            command,
            real_declared: OnceCell::new(),
        }
    }

    /// The name by which to watch a file that the compiler has listed; `None` if it is undeclared.
    fn find(&self, written: &str) -> Option<Name> {
        let path = paths::normalize(written);
        if is_declared(&path, &self.declared) {
            return Some(name(&path));
        }
        if is_under(&path, &self.builtin_folders) {
            // Past a link, `..` does not undo the segment before it. So such a path is kept as the compiler wrote it.
            return Some(name(if written.starts_with('/') { written } else { &path }));
        }
        if !written.starts_with('/') {
            // No digest was taken before the compile, so it is watched as a header of the machine is.
            return self
                .is_source_in_system_folder(&path)
                .then(|| name(&self.execution_root.join(path).to_string_lossy()));
        }
        // A compiler reached through links may know its own folders, and even our files, by other names.
        let real = real_path(self.execution_root, written)?;
        if is_under(&path, &self.real_builtin_folders) || is_under(&real, &self.real_builtin_folders) {
            return Some(name(written));
        }
        let with_real_path = |&input: &Name| Some((real_path(self.execution_root, &input)?, input));
        self.real_declared.get_or_init(|| self.declared.iter().filter_map(with_real_path).collect()).get(&real).copied()
    }

    /// Other names for the headers that are listed by their real path, although a link leads to their folder.
    /// These are watched too, since the link may come to lead to another version.
    fn through_linked_folders(&self, headers: &[Name]) -> Vec<Name> {
        let mut names = Vec::new();
        for (folder, real) in self.builtin_folders.iter().zip(&self.real_builtin_folders) {
            if !folder.starts_with('/') || folder == real {
                continue;
            }
            for header in headers {
                if let Some(inside) = paths::strip_folder(header, real) {
                    names.push(name(&paths::join(folder, inside)));
                }
            }
        }
        names
    }

    /// Bazel lets a compile outside a sandbox read any file in a folder of `includes`, and TensorFlow Lite relies on it.
    fn is_source_in_system_folder(&self, path: &str) -> bool {
        let words: Vec<&str> = self.command.all_words().collect();
        let folders: Vec<String> =
            words.windows(2).filter(|pair| pair[0] == "-isystem").map(|pair| paths::normalize(pair[1])).collect();
        // An undeclared output is there or not by the order of actions.
        is_under(path, &folders) && !path.starts_with("bazel-out/")
    }
}

fn real_path(execution_root: &Path, path: &str) -> Option<String> {
    execution_root.join(path).canonicalize().ok()?.into_os_string().into_string().ok()
}

fn is_under(path: &str, folders: &[String]) -> bool {
    folders.iter().any(|folder| paths::strip_folder(path, folder).is_some())
}

/// The words to the right of the colons in a fragment of a makefile.
fn prerequisites(text: &str) -> Vec<String> {
    let (mut found, mut word, mut past_colon) = (Vec::new(), String::new(), false);
    let mut chars = text.chars().chain(['\n']).filter(|&c| c != '\r').peekable();
    while let Some(c) = chars.next() {
        match (c, chars.peek().copied()) {
            ('\\', Some(' ' | '#' | ':')) | ('$', Some('$')) => word.extend(chars.next()),
            (':', Some(' ' | '\t' | '\n' | '\\')) if !past_colon => {
                word.clear();
                past_colon = true;
            }
            ('\\', Some('\n')) | (' ' | '\t' | '\n', _) => {
                found.extend(Some(std::mem::take(&mut word)).filter(|word| past_colon && !word.is_empty()));
                past_colon &= c != '\n';
                chars.next_if(|_| c == '\\');
            }
            _ => word.push(c),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_continuations_and_phony_targets_are_understood() {
        let text = "out\\ dir/a.o: a.cc \\\r\n  with\\ space.h cost$$.h \\#x.h c:d.h\\\n last.h\n\nwith\\ space.h:\n";
        assert_eq!(super::prerequisites(text), ["a.cc", "with space.h", "cost$.h", "#x.h", "c:d.h", "last.h"]);
    }
}
