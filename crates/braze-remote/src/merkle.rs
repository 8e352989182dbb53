//! Directories named by their contents. Each depset node becomes one tree, once, and shares what it can with others.

use std::collections::BTreeMap;
use std::collections::btree_map;
use std::io;
use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, name};
use braze_exec::{Content, ContentKind, Input, Job};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::api;
use crate::blob::{Blob, Key};

#[derive(Clone)]
pub enum Entry {
    File { blob: Arc<Blob>, is_executable: bool },
    Link(Name),
    Directory(Arc<Directory>),
}

impl Entry {
    pub fn in_memory(text: impl Into<bytes::Bytes>) -> Self {
        Self::File { blob: Arc::new(Blob::of(text)), is_executable: false }
    }

    /// The file at `path` under the execution root.
    pub fn on_disk(job: &Job, path: &str, content: Content) -> Self {
        let blob = Arc::new(Blob::in_file(content.into(), job.execution_root().join(path)));
        Self::File { blob, is_executable: content.kind == ContentKind::Executable }
    }
}

pub struct Directory {
    pub key: Key,
    /// Sorted by name.
    pub entries: Box<[(Name, Entry)]>,
}

impl Directory {
    /// Made again when it is needed, which for most directories is never.
    pub fn blob(&self) -> Blob {
        encode(&self.entries)
    }
}

fn encode(entries: &[(Name, Entry)]) -> Blob {
    let mut message = api::Directory::default();
    for (name, entry) in entries {
        let name = name.to_string();
        match entry {
            Entry::File { blob, is_executable } => {
                message.files.push(api::FileNode {
                    name,
                    digest: Some(blob.key.to_api()),
                    is_executable: *is_executable,
                });
            }
            Entry::Link(target) => message.symlinks.push(api::SymlinkNode { name, target: target.to_string() }),
            Entry::Directory(inner) => {
                message.directories.push(api::DirectoryNode { name, digest: Some(inner.key.to_api()) });
            }
        }
    }
    Blob::of_message(&message)
}

/// A directory being put together. Finished directories in it are opened only where two different ones meet.
#[derive(Default)]
pub struct Draft(BTreeMap<Name, Slot>);

enum Slot {
    Finished(Entry),
    Open(Draft),
}

impl Draft {
    pub fn add(&mut self, path: &str, entry: Entry) {
        let (folder, last) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(parent) = self.directory(folder) {
            parent.add_here(name(last), entry);
        }
    }

    /// Made if need be; `None` if a file or a link is in the way.
    pub fn directory(&mut self, path: &str) -> Option<&mut Self> {
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        names.try_fold(self, |draft, next| {
            draft.0.entry(name(next)).or_insert_with(|| Slot::Open(Self::default())).open()
        })
    }

    /// Takes out what was added below `..`, which is the directory that this one lies in.
    pub fn take_parent(&mut self) -> Self {
        let mut parent = self.0.remove(&name(".."));
        parent.as_mut().and_then(Slot::open).map(std::mem::take).unwrap_or_default()
    }

    fn merge(&mut self, other: &Directory) {
        other.entries.iter().for_each(|(name, entry)| self.add_here(*name, entry.clone()));
    }

    fn add_here(&mut self, name: Name, entry: Entry) {
        let slot = match self.0.entry(name) {
            btree_map::Entry::Vacant(place) => {
                place.insert(Slot::Finished(entry));
                return;
            }
            btree_map::Entry::Occupied(place) => place.into_mut(),
        };
        match (&slot, entry) {
            (Slot::Finished(Entry::Directory(present)), Entry::Directory(added)) if present.key == added.key => {}
            (_, Entry::Directory(added)) => slot.open().into_iter().for_each(|draft| draft.merge(&added)),
            // One path is one file throughout a build.
            _ => {}
        }
    }

    /// `share` may swap each new directory for an equal one.
    pub fn finish(self, share: &dyn Fn(Directory) -> Arc<Directory>) -> Arc<Directory> {
        let finish = |(name, slot)| match slot {
            Slot::Finished(entry) => (name, entry),
            Slot::Open(draft) => (name, Entry::Directory(draft.finish(share))),
        };
        let entries: Box<[_]> = self.0.into_iter().map(finish).collect();
        share(Directory { key: encode(&entries).key, entries })
    }
}

impl Slot {
    fn open(&mut self) -> Option<&mut Draft> {
        if let Self::Finished(Entry::Directory(finished)) = self {
            let mut draft = Draft::default();
            draft.merge(finished);
            *self = Self::Open(draft);
        }
        match self {
            Self::Open(draft) => Some(draft),
            Self::Finished(_) => None,
        }
    }
}

/// The trees of one build, during which no input changes its content.
#[derive(Default)]
pub struct Forest {
    of_sets: Mutex<FxHashMap<Depset<Artifact>, Arc<Directory>>>,
    directories: Mutex<FxHashMap<Key, Arc<Directory>>>,
}

impl Forest {
    /// The job's own node is not remembered: no other job has it.
    pub fn inputs(&self, job: &Job) -> io::Result<Draft> {
        let inputs = &job.action.inputs;
        let is_built = |set: &Depset<Artifact>| self.of_sets.lock().contains_key(set);
        for set in inputs.new_nodes(is_built) {
            // Another job may have got there meanwhile.
            if set == inputs || is_built(set) {
                continue;
            }
            let share =
                |new: Directory| self.directories.lock().entry(new.key).or_insert_with(|| Arc::new(new)).clone();
            let tree = self.draft(job, set)?.finish(&share);
            self.of_sets.lock().insert(set.clone(), tree);
        }
        self.draft(job, inputs)
    }

    fn draft(&self, job: &Job, set: &Depset<Artifact>) -> io::Result<Draft> {
        let mut draft = Draft::default();
        for child in set.children() {
            let tree = self.of_sets.lock()[child].clone();
            draft.merge(&tree);
        }
        for artifact in set.direct() {
            job.visit(*artifact, &mut |path, input| match input {
                Input::File(source, content) => draft.add(path, Entry::on_disk(job, &source, content)),
                Input::EmptyFile => draft.add(path, Entry::in_memory("")),
                Input::Link(target) => draft.add(path, Entry::Link(name(&target))),
                Input::Directory => drop(draft.directory(path)),
            })?;
        }
        Ok(draft)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(paths: &[&str]) -> Arc<Directory> {
        let mut draft = Draft::default();
        paths.iter().for_each(|path| draft.add(path, Entry::in_memory(path.to_string())));
        draft.finish(&Arc::new)
    }

    #[test]
    fn merging_gives_the_tree_of_all_paths_and_shares_what_it_does_not_touch() {
        let parts = [tree(&["a/b/1", "c/1"]), tree(&["a/b/2", "a/3", "c/1"]), tree(&["a/b/1", "d"])];
        let mut draft = Draft::default();
        parts.iter().for_each(|part| draft.merge(part));
        let merged = draft.finish(&Arc::new);
        assert_eq!(merged.key, tree(&["d", "c/1", "a/3", "a/b/2", "a/b/1"]).key);
        let (Entry::Directory(own), Entry::Directory(first)) = (&merged.entries[1].1, &parts[0].entries[1].1) else {
            panic!("c is a directory");
        };
        assert!(Arc::ptr_eq(own, first));
    }
}
