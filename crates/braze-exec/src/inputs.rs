//! The files that an action's inputs stand for, once runfiles trees and directories are opened.

use std::fs;
use std::io;

use braze_core::{Artifact, ArtifactKind, Depset, Name};
use braze_graph::{ActionKind, RunfilesTree};
use rustc_hash::FxHashSet;

use crate::graph::Graph;
use crate::state::{Content, ContentKind, Files};

/// What stands at one path while a command runs.
#[derive(Clone, Debug)]
pub enum Input {
    /// The file at this path under the execution root.
    File(Name, Content),
    EmptyFile,
    /// It may have entries, which come separately.
    Directory,
    /// A link with this text.
    Link(String),
}

/// How a directory of sources is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceDirectories {
    Whole,
    FileByFile,
}

/// The contents of sources, and of outputs that are up to date.
#[derive(Clone, Copy)]
pub struct BuiltFiles<'a>(pub(crate) Inputs<'a>);

impl BuiltFiles<'_> {
    /// Gives every path under the execution root that `artifact` stands for: one, unless it is a generated directory.
    pub fn visit(self, artifact: Artifact, visit: &mut dyn FnMut(&str, Input)) -> io::Result<()> {
        self.0.place(&artifact.path(), artifact, SourceDirectories::Whole, visit)
    }

    pub fn content(self, artifact: Artifact) -> io::Result<Content> {
        self.0.files.content(artifact.path())
    }
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub graph: &'a Graph<'a>,
    pub files: &'a Files<'a>,
}

impl<'a> Inputs<'a> {
    /// The inputs, with the files of each runfiles tree in place of the tree.
    pub fn leaves(self, inputs: &Depset<Artifact>) -> Vec<Artifact> {
        let mut leaves = Vec::new();
        let mut pending = vec![inputs];
        let mut seen = FxHashSet::default();
        while let Some(set) = pending.pop() {
            set.visit_unseen(&mut seen, |&file| match file.kind() {
                ArtifactKind::Runfiles => pending.extend(self.graph.producer(file).map(|tree| &tree.inputs)),
                _ => leaves.push(file),
            });
        }
        leaves
    }

    pub fn runfiles_tree(self, artifact: Artifact) -> Option<&'a RunfilesTree> {
        if artifact.kind() != ArtifactKind::Runfiles {
            return None;
        }
        match &self.graph.producer(artifact)?.kind {
            ActionKind::Runfiles(tree) => Some(tree),
            _ => None,
        }
    }

    /// Gives every path that `artifact` stands for when it is put at `path`: one, unless it is a directory.
    pub fn place(
        self,
        path: &str,
        artifact: Artifact,
        directories: SourceDirectories,
        visit: &mut dyn FnMut(&str, Input),
    ) -> io::Result<()> {
        if let Some(tree) = self.runfiles_tree(artifact) {
            visit(&format!("{path}/{}", tree.workspace_name), Input::Directory);
            for (inner, target) in tree.entries() {
                let path = format!("{path}/{inner}");
                match target {
                    Some(target) => self.place(&path, target, directories, visit)?,
                    None => visit(&path, Input::EmptyFile),
                }
            }
            return Ok(());
        }
        let source = artifact.path();
        let content = self.files.content(source)?;
        let is_opened = artifact.is_tree() || directories == SourceDirectories::FileByFile;
        if content.kind != ContentKind::Directory || !is_opened {
            visit(path, self.input(source, content)?);
            return Ok(());
        }
        visit(path, Input::Directory);
        let listing = self.files.listing(source)?;
        for file in listing.files {
            visit(&[path, &file[source.len()..]].concat(), self.input(file, self.files.content(file)?)?);
        }
        // A tree artifact is just its files. Any other directory is linked whole, so a command sees these too.
        if !artifact.is_tree() {
            for folder in listing.empty_folders {
                visit(&[path, &folder[source.len()..]].concat(), Input::Directory);
            }
        }
        Ok(())
    }

    fn input(self, path: Name, content: Content) -> io::Result<Input> {
        // A server must be sent the real file, and a cache must not answer with another build's facts.
        if content == Content::VOLATILE {
            return Ok(Input::File(path, self.files.content_on_disk(path)?));
        }
        if content.kind != ContentKind::Link {
            return Ok(Input::File(path, content));
        }
        Ok(Input::Link(fs::read_link(self.files.root.join(path))?.to_string_lossy().into()))
    }
}
