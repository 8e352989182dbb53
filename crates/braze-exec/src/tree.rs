//! Directory trees of links: sandboxes, runfiles and the execution root.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, FileType, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::files;

/// What a directory should hold.
#[derive(Default)]
pub struct Tree(BTreeMap<String, Node>);

pub enum Node {
    Directory(Tree),
    Link(PathBuf),
    File(Vec<u8>),
    /// A file with the contents and the mode of this one.
    Copy(PathBuf),
    /// A directory whose contents are somebody else's business.
    Opaque,
    /// Whatever is there, or nothing.
    Untouched,
}

impl Tree {
    /// A link wins over whatever is below it, which it brings along anyway.
    pub fn add(&mut self, path: &str, node: Node) {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(parent) = self.directory(parent) {
            parent.0.insert(name.to_owned(), node);
        }
    }

    /// The directory at `path`, made if need be; `None` if a link is in the way.
    pub fn directory(&mut self, path: &str) -> Option<&mut Self> {
        let mut tree = self;
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if !tree.0.contains_key(name) {
                tree.0.insert(name.to_owned(), Node::Directory(Self::default()));
            }
            let Some(Node::Directory(inner)) = tree.0.get_mut(name) else { return None };
            tree = inner;
        }
        Some(tree)
    }

    /// Takes out what was added below `..`, which is the tree that this one lies in.
    pub fn take_parent(&mut self) -> Self {
        match self.0.remove("..") {
            Some(Node::Directory(parent)) => parent,
            _ => Self::default(),
        }
    }

    pub fn subtree(&self, name: &str) -> Option<&Self> {
        match self.0.get(name)? {
            Node::Directory(inner) => Some(inner),
            _ => None,
        }
    }

    pub fn subtrees(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.0.iter().filter_map(|(name, node)| match node {
            Node::Directory(inner) => Some((name.as_str(), inner)),
            _ => None,
        })
    }

    /// The path of every directory, with `root` standing for this one.
    pub fn directories(&self, root: &str) -> Vec<String> {
        let below = self.subtrees().flat_map(|(name, inner)| inner.directories(&format!("{root}/{name}")));
        below.chain([root.to_owned()]).collect()
    }

    /// Makes `folder` hold exactly this tree. What is right already stays, so a program that uses it is not disturbed.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        ensure_directory(folder)?;
        if self.write_entries(folder, None).is_err() {
            // What ran there may have taken its permissions away.
            files::make_writable(folder)?;
            self.write_entries(folder, None)?;
        }
        for (name, inner) in self.subtrees() {
            inner.write(&folder.join(name))?;
        }
        Ok(())
    }

    /// The same for the folder's own entries only. It is not read if it is `known` to hold a tree.
    ///
    /// Says whether anything had to change.
    pub fn write_entries(&self, folder: &Path, known: Option<&Self>) -> io::Result<bool> {
        let mut right = BTreeSet::new();
        let mut wrong = Vec::new();
        if let Some(known) = known {
            for (name, present) in &known.0 {
                match self.0.get_key_value(name) {
                    Some((name, wanted)) if wanted.is_met_by(present) => _ = right.insert(name),
                    _ => wrong.push(folder.join(name)),
                }
            }
        } else {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let path = entry.path();
                match entry.file_name().to_str().and_then(|name| self.0.get_key_value(name)) {
                    Some((name, wanted)) if wanted.is_at(&path, entry.file_type()?) => _ = right.insert(name),
                    _ => wrong.push(path),
                }
            }
        }
        for path in &wrong {
            files::remove(path)?;
        }
        for (name, node) in self.0.iter().filter(|(name, _)| !right.contains(name)) {
            node.create(&folder.join(name))?;
        }
        Ok(!wrong.is_empty() || right.len() < self.0.len())
    }
}

/// Makes `path` a directory, in place of any file or link that is there.
pub fn ensure_directory(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|present| present.is_dir()) {
        files::remove(path)?;
        fs::create_dir_all(path)?;
    }
    Ok(())
}

// A file never counts as present, since it can be changed without its folder showing it.
impl Node {
    fn is_met_by(&self, present: &Self) -> bool {
        match (self, present) {
            (Self::Directory(_), Self::Directory(_)) => true,
            (Self::Link(wanted), Self::Link(present)) => wanted.as_os_str() == present.as_os_str(),
            _ => false,
        }
    }

    fn is_at(&self, path: &Path, file_type: FileType) -> bool {
        match self {
            Self::Directory(_) | Self::Opaque => file_type.is_dir(),
            Self::Link(wanted) => fs::read_link(path).is_ok_and(|text| text.as_os_str() == wanted.as_os_str()),
            Self::File(_) | Self::Copy(_) => false,
            Self::Untouched => true,
        }
    }

    /// A directory starts out empty.
    fn create(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Directory(_) | Self::Opaque => fs::create_dir(path),
            Self::Link(text) => symlink(text, path),
            Self::File(bytes) => {
                let mut file = File::create_new(path)?;
                file.set_permissions(Permissions::from_mode(0o755))?;
                file.write_all(bytes)
            }
            Self::Copy(original) => fs::copy(original, path).map(drop),
            Self::Untouched => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writing_leaves_exactly_the_tree_and_spares_what_links_lead_to() {
        let top = tempfile::tempdir().unwrap();
        let (root, outside) = (top.path().join("root"), top.path().join("outside"));
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("precious"), "").unwrap();
        let mut first = Tree::default();
        first.add("a", Node::Link(outside.clone()));
        first.add("b/stale", Node::File(b"old".into()));
        first.write(&root).unwrap();

        let mut second = Tree::default();
        second.add("a/file", Node::File(b"new".into()));
        second.add("b/link", Node::Link("there".into()));
        second.write(&root).unwrap();

        let names =
            |path: PathBuf| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>();
        assert_eq!([root.join("a"), root.join("b"), outside].map(names), [["file"], ["link"], ["precious"]]);
    }
}
