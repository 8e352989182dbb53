//! Directory trees of links: sandboxes, runfiles and the execution root.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};

/// What a directory should hold.
#[derive(Default)]
pub struct Tree(BTreeMap<String, Node>);

pub enum Node {
    Directory(Tree),
    Link(PathBuf),
    File(Vec<u8>),
    /// A directory whose contents are somebody else's business.
    Opaque,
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
        path.split('/').filter(|name| !matches!(*name, "" | ".")).try_fold(self, |tree, name| {
            if !tree.0.contains_key(name) {
                tree.0.insert(name.to_owned(), Node::Directory(Self::default()));
            }
            match tree.0.get_mut(name)? {
                Node::Directory(inner) => Some(inner),
                _ => None,
            }
        })
    }

    /// The path of every directory, with `root` standing for this one.
    pub fn directories(&self, root: &str) -> Vec<String> {
        let below = self.0.iter().flat_map(|(name, node)| match node {
            Node::Directory(inner) => inner.directories(&format!("{root}/{name}")),
            _ => Vec::new(),
        });
        below.chain([root.to_owned()]).collect()
    }

    /// Makes `root` hold exactly this tree, keeping what is right already: most of it, from one action to the next.
    pub fn write(&self, root: &Path) -> io::Result<()> {
        let attempt = || {
            let opened = open_directory(rustix::fs::CWD, root).or_else(|_| {
                fs::create_dir_all(root)?;
                open_directory(rustix::fs::CWD, root)
            });
            self.update(opened?, root)
        };
        // What was there may have had its permissions taken away.
        attempt().or_else(|error| {
            if self.0.values().any(|node| matches!(node, Node::Opaque)) {
                Err(error)
            } else {
                remove(root).and_then(|()| attempt())
            }
        })
    }

    fn update(&self, directory: OwnedFd, path: &Path) -> io::Result<()> {
        let mut listing = Dir::new(directory)?;
        let present = listing.by_ref().collect::<Result<Vec<_>, _>>()?;
        let directory = listing.fd()?;
        let mut missing: BTreeMap<&str, &Node> = self.0.iter().map(|(name, node)| (name.as_str(), node)).collect();
        for entry in present.iter().filter(|entry| !matches!(entry.file_name().to_bytes(), b"." | b"..")) {
            let (name, file_type) = (entry.file_name(), entry.file_type());
            let inner_path = || path.join(std::ffi::OsStr::from_bytes(name.to_bytes()));
            let text = name.to_str().unwrap_or_default();
            match missing.get(text).filter(|node| node.is_present(directory, name, file_type)) {
                Some(Node::Directory(inner)) => inner.update(open_directory(directory, name)?, &inner_path())?,
                Some(_) => {}
                None => {
                    remove(&inner_path())?;
                    continue;
                }
            }
            missing.remove(text);
        }
        missing.into_iter().try_for_each(|(name, node)| node.create(directory, name))
    }
}

impl Node {
    fn is_present(&self, directory: BorrowedFd, name: &CStr, file_type: FileType) -> bool {
        let is_directory = || match file_type {
            FileType::Unknown => open_directory(directory, name).is_ok(),
            known => known == FileType::Directory,
        };
        match self {
            Self::Directory(_) | Self::Opaque => is_directory(),
            Self::Link(target) => rustix::fs::readlinkat(directory, name, Vec::new())
                .is_ok_and(|text| text.as_bytes() == target.as_os_str().as_bytes()),
            Self::File(_) => false,
        }
    }

    fn create(&self, directory: BorrowedFd, name: &str) -> io::Result<()> {
        let mode = Mode::from_raw_mode(0o755);
        match self {
            Self::Link(target) => Ok(rustix::fs::symlinkat(target, directory, name)?),
            Self::File(bytes) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                io::Write::write_all(&mut fs::File::from(rustix::fs::openat(directory, name, flags, mode)?), bytes)
            }
            Self::Opaque => Ok(rustix::fs::mkdirat(directory, name, mode)?),
            Self::Directory(inner) => {
                rustix::fs::mkdirat(directory, name, mode)?;
                let created = open_directory(directory, name)?;
                inner.0.iter().try_for_each(|(name, node)| node.create(created.as_fd(), name))
            }
        }
    }
}

fn open_directory(parent: BorrowedFd, name: impl rustix::path::Arg) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?)
}

/// Removes whatever is at `path`, read-only directories too, and never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    use rustix::io::Errno;
    match rustix::fs::unlinkat(rustix::fs::CWD, path, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT | Errno::NOTDIR) => Ok(()),
        Err(Errno::ISDIR) => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path)?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        Err(error) => Err(error.into()),
    }
}

/// Gives a directory back to its owner, and leaves anything else alone.
pub fn make_writable(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    } else {
        Ok(())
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
