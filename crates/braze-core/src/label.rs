//! Names of packages and targets, always with canonical repository names.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{LabelSyntax, Name, RepoMapping, Result, name, paths, sibling_layout};

/// A package: a folder with a BUILD file. `repo` is empty for the main repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PackageId {
    pub repo: Name,
    pub path: Name,
}

impl PackageId {
    pub fn new(repo: impl Into<Name>, path: impl Into<Name>) -> Self {
        Self { repo: repo.into(), path: path.into() }
    }

    pub fn label(self, name: impl Into<Name>) -> Label {
        Label::new(self.repo, self.path, name)
    }

    /// The repository's folder under the execution root: empty, `external/NAME` or `../NAME`.
    pub fn repo_exec_path(self) -> String {
        if self.repo.is_empty() {
            return String::new();
        }
        if sibling_layout::is_on() { format!("../{}", self.repo) } else { format!("external/{}", self.repo) }
    }

    /// The folder of the package's sources under the execution root.
    pub fn exec_path(self) -> String {
        paths::join(&self.repo_exec_path(), &self.path)
    }

    /// The output root of this package's repository, given that of the main one, such as `bazel-out/k8-opt/bin`.
    pub fn output_root(self, of_main: Name) -> Name {
        if self.repo.is_empty() || !sibling_layout::is_on() {
            return of_main;
        }
        name(&of_main.replacen('/', &format!("/{}/", self.repo), 1))
    }

    /// The folder of the package's outputs under [`Self::output_root`].
    pub fn output_path(self) -> String {
        if sibling_layout::is_on() { self.path.to_string() } else { self.exec_path() }
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name that Bzlmod made is reachable only in the canonical form.
        let sigil = match self.repo.as_str() {
            "" => "",
            repo if repo.contains(['~', '+', '[']) => "@@",
            _ => "@",
        };
        write!(f, "{sigil}{}//{}", self.repo, self.path)
    }
}

/// The fields of a [`Label`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelParts {
    pub repo: Name,
    pub package: Name,
    pub name: Name,
}

/// A target's name, interned: one word, compared by address and ordered by text.
#[derive(Clone, Copy)]
pub struct Label(&'static LabelParts);

const SHARDS: usize = 128;
static LABELS: LazyLock<[Mutex<FxHashSet<&'static LabelParts>>; SHARDS]> =
    LazyLock::new(|| std::array::from_fn(|_| Mutex::default()));

impl Label {
    /// Takes the parts as they are; [`Label::parse`] checks them.
    pub fn new(repo: impl Into<Name>, package: impl Into<Name>, name: impl Into<Name>) -> Self {
        let parts = LabelParts { repo: repo.into(), package: package.into(), name: name.into() };
        let mut shard = LABELS[(FxBuildHasher.hash_one(parts) >> 32) as usize % SHARDS].lock();
        if let Some(known) = shard.get(&parts) {
            return Self(known);
        }
        let interned = Box::leak(Box::new(parts));
        shard.insert(interned);
        Self(interned)
    }

    /// Reads `text` as it would be read in a file of the package `base`.
    pub fn parse(text: &str, base: PackageId, mapping: &RepoMapping) -> Result<Self> {
        let syntax = LabelSyntax::parse(text)?;
        let current = match syntax.package {
            // These packages mean the same wherever they are written.
            Some("conditions" | "visibility") => name!(""),
            Some("external") if !mapping.has_own_external_package => name!(""),
            _ => base.repo,
        };
        Ok(Self::new(syntax.repo.resolve(current, mapping), syntax.package.map_or(base.path, name), syntax.name))
    }

    /// Reads a label whose repository needs no mapping, such as one that braze itself names.
    pub fn parse_canonical(text: &str) -> Result<Self> {
        Self::parse(text, PackageId::default(), &RepoMapping::identity())
    }

    pub fn package_id(self) -> PackageId {
        PackageId { repo: self.repo, path: self.package }
    }

    /// Another target of the same package.
    pub fn sibling(self, name: impl Into<Name>) -> Self {
        self.package_id().label(name)
    }

    /// Where the file of this name is, relative to its repository.
    pub fn path_in_repo(self) -> String {
        paths::join(&self.package, &self.name)
    }

    /// Where the source file of this name is, relative to the execution root.
    pub fn exec_path(self) -> String {
        paths::join(&self.package_id().exec_path(), &self.name)
    }
}

impl Deref for Label {
    type Target = LabelParts;

    fn deref(&self) -> &LabelParts {
        self.0
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Label {}

// By text rather than by address, so that hash maps iterate alike in every run.
impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.package_id(), self.name)
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A [`Label`] that braze itself names, from its canonical repository, package and name; interned once.
#[macro_export]
macro_rules! label {
    ($repo:expr, $package:expr, $name:expr) => {{
        static LABEL: ::std::sync::LazyLock<$crate::Label> =
            ::std::sync::LazyLock::new(|| $crate::Label::new($repo, $package, $name));
        *LABEL
    }};
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        let mapping = RepoMapping::strict(name("here"), [(name("dep"), name("dep+"))]);
        match Label::parse(text, PackageId::new("here", "pkg"), &mapping) {
            Ok(label) => label.to_string(),
            Err(error) => error.message().to_owned(),
        }
    }

    #[test]
    fn labels_are_read_relative_to_their_file() {
        assert_eq!(read("a/b.cc"), "@here//pkg:a/b.cc");
        assert_eq!(read(":a"), "@here//pkg:a");
        assert_eq!(read("//x/y"), "@here//x/y:y");
        assert_eq!(read("@dep"), "@@dep+//:dep");
        assert_eq!(read("@@//x:y"), "//x:y");
        assert_eq!(read("//visibility:public"), "//visibility:public");
        assert_eq!(read("@other//:x"), "@@[unknown repo 'other' requested from @@here]//:x");
    }

    #[test]
    fn malformed_labels_say_what_is_wrong() {
        assert_eq!(read("//a:b:c"), "invalid label '//a:b:c': target names may not contain ':'");
        assert_eq!(read("a:b"), "invalid label 'a:b': a label with a package must start with '//' or '@'");
        assert_eq!(read("../x"), "invalid label '../x': target names may not contain up-level references '..'");
        assert_eq!(read("//a/:b"), "invalid label '//a/:b': package names may not start or end with '/'");
    }
}
