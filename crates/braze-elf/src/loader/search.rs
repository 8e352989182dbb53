//! Where the loader looks for a library, and in which order.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Object, Process, Via};
use crate::Fault;
use crate::read::consts::{DF_1_NODEFLIB, DT_FLAGS_1};

/// A path that the loader would try.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub path: PathBuf,
    pub via: Via,
    /// Whether the path is relative to the file that holds it, and so moves along with that file.
    pub follows_origin: bool,
}

/// How a search ends.
pub enum Search {
    Found(Candidate, Rc<Object>),
    /// The loader gives up at the first file of that name that it cannot read.
    Unusable(PathBuf, String),
    NotFound,
}

/// The directory part of a search path entry that starts with `$ORIGIN`, less that word.
pub fn after_origin(entry: &str) -> Option<&str> {
    let plain = entry.strip_prefix("$ORIGIN").filter(|rest| rest.is_empty() || rest.starts_with('/'));
    plain.or_else(|| entry.strip_prefix("${ORIGIN}"))
}

impl Process<'_> {
    /// Looks for `name` on behalf of the file at `requester`, as if nothing were loaded yet.
    pub fn search(&self, requester: usize, name: &str) -> Search {
        let machine = self.files[requester].object.machine;
        for candidate in self.candidates(requester, name) {
            match self.system.open(&candidate.path) {
                Ok(object) if object.machine != machine => {}
                Ok(object) if object.is_library() => return Search::Found(candidate, object),
                Ok(_) => return Search::Unusable(candidate.path, "not a shared library".to_owned()),
                Err(Fault::Io(_)) => {}
                Err(fault) => return Search::Unusable(candidate.path, fault.to_string()),
            }
        }
        Search::NotFound
    }

    /// Every path that a search would try, in order.
    pub fn candidates(&self, requester: usize, name: &str) -> Vec<Candidate> {
        if name.contains('/') {
            return self.expand(requester, name, Via::Path).into_iter().collect();
        }
        let object = &self.files[requester].object;
        let mut candidates = Vec::new();
        let directories_of = |owner: usize, list: &Option<String>, via: Via| -> Vec<Candidate> {
            let entries = list.iter().filter(|list| !list.is_empty()).flat_map(|list| list.split(':'));
            entries.filter_map(|entry| self.expand(owner, entry, via)).collect()
        };
        if object.runpath.is_none() {
            // An RPATH serves everything that its file brings in, however indirectly.
            for owner in std::iter::successors(Some(requester), |&index| self.files[index].requester) {
                candidates.extend(directories_of(owner, &self.files[owner].object.rpath, Via::Rpath));
            }
        }
        let plain = |path, via| Candidate { path, via, follows_origin: false };
        for directory in &self.system.library_path {
            let path = if directory.is_absolute() { Some(directory.clone()) } else { self.anchor(directory) };
            candidates.extend(path.map(|path| plain(path, Via::LibraryPath)));
        }
        candidates.extend(directories_of(requester, &object.runpath, Via::Runpath));
        candidates.iter_mut().for_each(|candidate| candidate.path.push(name));
        if !object.dynamic().is_some_and(|dynamic| dynamic.has_flag(DT_FLAGS_1, DF_1_NODEFLIB)) {
            let defaults = self.system.default_candidates(name, object.machine);
            candidates.extend(defaults.iter().map(|path| plain(self.system.locate(path), Via::System)));
        }
        candidates
    }

    fn expand(&self, owner: usize, entry: &str, via: Via) -> Option<Candidate> {
        let file = &self.files[owner];
        let machine = file.object.machine.name();
        let substitute = |text: &str| {
            let tokens = [("LIB", format!("lib/{machine}-linux-gnu")), ("PLATFORM", machine.to_owned())];
            tokens.iter().fold(text.to_owned(), |text, (token, value)| {
                text.replace(&format!("${{{token}}}"), value).replace(&format!("${token}"), value)
            })
        };
        let Some(rest) = after_origin(entry) else {
            return Some(Candidate { path: self.anchor(Path::new(&substitute(entry)))?, via, follows_origin: false });
        };
        let mut path = file.path.parent()?.as_os_str().to_owned();
        path.push(substitute(rest));
        Some(Candidate { path: path.into(), via, follows_origin: true })
    }

    fn anchor(&self, path: &Path) -> Option<PathBuf> {
        if path.is_absolute() {
            return Some(self.system.locate(path));
        }
        self.system.working_directory.as_ref().map(|directory| directory.join(path))
    }
}
