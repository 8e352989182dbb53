//! Files that a build reads or writes.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Label, Name, name, paths, sibling_layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArtifactKind {
    /// In a repository. It may turn out to be a directory.
    Source,
    File,
    /// A generated directory, whose contents are known only once it is built.
    Tree,
    /// A generated link that stands for its own text, and may dangle.
    Symlink,
    /// The `NAME.runfiles` directory beside a program, standing for every file that it links to.
    Runfiles,
}

/// A source or generated file: one word, equal to any other with the same path.
#[derive(Clone, Copy)]
pub struct Artifact(&'static Details);

struct Details {
    path: Name,
    owner: Label,
    root_len: u32,
    kind: ArtifactKind,
    /// The generated directory that it was found in.
    tree: Option<Artifact>,
}

impl Artifact {
    /// `path` is relative to the execution root, and its first `root_len` bytes are the output root.
    pub fn new(path: Name, root_len: u32, kind: ArtifactKind, owner: Label) -> Self {
        Self(Box::leak(Box::new(Details { path, owner, root_len, kind, tree: None })))
    }

    pub fn source(label: Label) -> Self {
        let path = label.exec_path();
        Self::new(name(path.strip_suffix("/.").unwrap_or(&path)), 0, ArtifactKind::Source, label)
    }

    /// The output at `relative` under `root`, such as `bazel-out/k8-opt/bin`.
    pub fn generated(root: &str, relative: &str, kind: ArtifactKind, owner: Label) -> Self {
        Self::new(name(&paths::join(root, relative)), root.len() as u32, kind, owner)
    }

    /// The file at `relative` inside this generated directory.
    pub fn child(self, relative: &str) -> Self {
        let path = name(&paths::join(&self.path(), relative));
        Self(Box::leak(Box::new(Details { path, kind: ArtifactKind::File, tree: Some(self), ..*self.0 })))
    }

    /// For a file from [`Artifact::child`], its path inside the directory.
    pub fn tree_relative(self) -> Option<&'static str> {
        paths::strip_folder(self.path().as_str(), &self.0.tree?.path())
    }

    /// Relative to the execution root.
    pub fn path(self) -> Name {
        self.0.path
    }

    pub fn kind(self) -> ArtifactKind {
        self.0.kind
    }

    pub fn owner(self) -> Label {
        self.0.owner
    }

    pub fn is_source(self) -> bool {
        self.kind() == ArtifactKind::Source
    }

    pub fn is_tree(self) -> bool {
        self.kind() == ArtifactKind::Tree
    }

    /// The output root; empty for a source.
    pub fn root(self) -> &'static str {
        self.path().as_str().get(..self.0.root_len as usize).unwrap_or_default()
    }

    /// The path without the output root. Files of other repositories start with `external/`, but in the sibling layout.
    pub fn root_relative(self) -> &'static str {
        if let Some(in_sibling) = self.path().as_str().strip_prefix("../") {
            return in_sibling.split_once('/').map_or("", |(_, inner)| inner);
        }
        self.path().as_str()[self.root().len()..].trim_start_matches('/')
    }

    /// The path without the output root and the repository's folder.
    pub fn repo_relative(self) -> &'static str {
        let relative = self.root_relative();
        self.in_external_folder().and_then(|rest| rest.split_once('/')).map_or(relative, |(_, inner)| inner)
    }

    /// The path from the main repository's folder in a runfiles tree. Files of other repositories start with `../`.
    pub fn short_path(self) -> Cow<'static, str> {
        if self.path().starts_with("../") {
            return Cow::Borrowed(self.path().as_str());
        }
        if let Some(repo) = sibling_layout::repository_of_root(self.root()) {
            return Cow::Owned(format!("../{repo}/{}", self.root_relative()));
        }
        match self.in_external_folder() {
            Some(rest) => Cow::Owned(format!("../{rest}")),
            None => Cow::Borrowed(self.root_relative()),
        }
    }

    fn in_external_folder(self) -> Option<&'static str> {
        if sibling_layout::is_on() { None } else { self.root_relative().strip_prefix("external/") }
    }

    pub fn basename(self) -> &'static str {
        paths::basename(self.path().as_str())
    }

    /// The folder under the execution root; `.` at the top.
    pub fn dirname(self) -> &'static str {
        match paths::dirname(self.path().as_str()) {
            "" => ".",
            folder => folder,
        }
    }

    /// What follows the last dot of the name; empty without one.
    pub fn extension(self) -> &'static str {
        self.basename().rsplit_once('.').map_or("", |(_, extension)| extension)
    }
}

impl PartialEq for Artifact {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

impl Eq for Artifact {}

impl Hash for Artifact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path().hash(state);
    }
}

impl Ord for Artifact {
    fn cmp(&self, other: &Self) -> Ordering {
        self.path().cmp(&other.path())
    }
}

impl PartialOrd for Artifact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path())
    }
}

impl fmt::Debug for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
