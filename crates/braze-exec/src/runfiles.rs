//! A runfiles tree as links and as a manifest.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use braze_core::{ArtifactKind, Name};
use braze_graph::RunfilesTree;

use crate::Layout;
use crate::tree::{Node, Tree};

pub struct Links {
    workspace_name: Name,
    /// Each path in the tree with its link's text; `None` for an empty file.
    entries: Vec<(String, Option<PathBuf>)>,
}

impl Links {
    pub fn of(tree: &RunfilesTree, layout: &Layout) -> io::Result<Self> {
        let mut entries = Vec::new();
        for (path, target) in tree.entries() {
            let text = match target {
                Some(link) if link.kind() == ArtifactKind::Symlink => {
                    Some(fs::read_link(layout.location(link.path()))?)
                }
                Some(file) => Some(layout.location(file.path())),
                None => None,
            };
            entries.push((path, text));
        }
        Ok(Self { workspace_name: tree.workspace_name, entries })
    }

    /// `MANIFEST` is an output of its own, and is left as it is.
    pub fn tree(&self) -> Tree {
        let mut tree = Tree::default();
        tree.directory(&self.workspace_name);
        for (path, text) in &self.entries {
            tree.add(path, text.clone().map_or(Node::File(Vec::new()), Node::Link));
        }
        tree.add("MANIFEST", Node::Untouched);
        tree
    }

    pub fn empty_files(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, text)| text.is_none()).map(|(path, _)| path.as_str())
    }

    /// A line whose path has a space, or either side a newline, starts with a space and uses escapes.
    pub fn manifest(&self) -> String {
        let escape = |text: &str| text.replace('\\', r"\b").replace('\n', r"\n");
        let mut manifest = String::new();
        for (path, text) in &self.entries {
            let text = text.as_deref().unwrap_or(Path::new("")).to_string_lossy();
            if path.contains([' ', '\n']) || text.contains('\n') {
                manifest.extend([" ", &escape(path).replace(' ', r"\s"), " ", &escape(&text), "\n"]);
            } else {
                manifest.extend([path, " ", &text, "\n"]);
            }
        }
        manifest
    }
}
