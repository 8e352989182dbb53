//! A tree on disk that is remembered, so that changing it costs only the difference.
//!
//! A command may do anything to the tree in between. But no entry comes or goes without its folder's time of
//! modification becoming the present, and every folder is left with one long past. So one `stat` shows that a folder
//! is as it was left, however coarse the clock.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use braze_core::files;
use braze_core::observed::Stamp;
use rustc_hash::FxHashMap;

use crate::tree::Tree;

/// The start of 2000, which every archive format can hold.
const LONG_AGO: Duration = Duration::from_secs(946_684_800);
const SET_GROUP_ID: u32 = 0o2000;

pub struct KeptTree {
    folder: PathBuf,
    contents: Tree,
    seals: Seals,
}

/// How each folder was left.
type Seals = FxHashMap<PathBuf, Seal>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Seal {
    stamp: Stamp,
    mode: u32,
}

impl Seal {
    fn of(metadata: &Metadata) -> Self {
        Self { stamp: Stamp::of(metadata), mode: metadata.mode() }
    }
}

struct Change<'a> {
    old_seals: &'a Seals,
    seals: Seals,
    mode: u32,
}

impl KeptTree {
    /// Whatever is in `folder` already is looked over at the first change.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, contents: Tree::default(), seals: Seals::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the folder hold exactly `wanted`, with modes that depend on neither the last command nor the umask.
    pub fn change_to(&mut self, wanted: Tree) -> io::Result<()> {
        let old_seals = std::mem::take(&mut self.seals);
        self.seals = self.try_change(&wanted, &old_seals).or_else(|_| {
            files::remove(&self.folder)?;
            fs::create_dir(&self.folder)?;
            self.try_change(&wanted, &Seals::default())
        })?;
        self.contents = wanted;
        Ok(())
    }

    fn try_change(&self, wanted: &Tree, old_seals: &Seals) -> io::Result<Seals> {
        // On a cluster this bit often decides whose quota the outputs count against.
        let inherited = self.folder.parent().unwrap_or(&self.folder).metadata()?.mode() & SET_GROUP_ID;
        let mut change = Change { old_seals, seals: Seals::default(), mode: 0o755 | inherited };
        change.apply(&self.folder, Some(&self.contents), wanted)?;
        Ok(change.seals)
    }
}

impl Change<'_> {
    fn apply(&mut self, folder: &Path, before: Option<&Tree>, wanted: &Tree) -> io::Result<()> {
        let metadata = folder.symlink_metadata()?;
        let mut seal = Seal::of(&metadata);
        let known = before.filter(|_| self.old_seals.get(folder) == Some(&seal));
        if known.is_none() {
            if !metadata.is_dir() {
                return Err(io::ErrorKind::NotADirectory.into());
            }
            if metadata.mode() & 0o7777 != self.mode {
                fs::set_permissions(folder, Permissions::from_mode(self.mode))?;
            }
        }
        let has_changed = wanted.write_entries(folder, known)?;
        if has_changed || known.is_none() {
            let opened = File::open(folder)?;
            opened.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO)?;
            seal = Seal::of(&opened.metadata()?);
        }
        self.seals.insert(folder.to_owned(), seal);
        for (name, inner) in wanted.subtrees() {
            self.apply(&folder.join(name), before.and_then(|before| before.subtree(name)), inner)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use fastrand::Rng;
    use walkdir::WalkDir;

    use super::*;
    use crate::tree::Node;

    fn random_path(random: &mut Rng) -> String {
        (0..random.usize(1..4)).map(|_| random.choice(["a", "b", "c"]).unwrap()).collect::<Vec<_>>().join("/")
    }

    fn random_tree(seed: u64) -> Tree {
        let mut random = Rng::with_seed(seed);
        let mut tree = Tree::default();
        for _ in 0..8 {
            let path = random_path(&mut random);
            match random.u8(0..6) {
                0 => _ = tree.directory(&path),
                1 => tree.add(&path, Node::File(vec![random.u8(0..2)])),
                _ if path.len() > 3 => tree.add(&path, Node::Link(format!("nowhere{}", random.u8(0..2)).into())),
                _ => {}
            }
        }
        tree
    }

    /// As a command might. Most attempts meet nothing to change.
    fn vandalize(folder: &Path, random: &mut Rng) -> io::Result<()> {
        let path = folder.join(random_path(random));
        match random.u8(0..6) {
            0 => files::remove(&path),
            1 => files::remove(&path).and_then(|()| symlink("elsewhere", &path)),
            2 => fs::write(path, "scribble"),
            3 => fs::create_dir_all(path),
            4 => fs::rename(path, folder.join(random_path(random))),
            _ => fs::set_permissions(path, Permissions::from_mode(0o500)),
        }
    }

    fn describe(folder: &Path) -> Vec<String> {
        let describe = |entry: walkdir::DirEntry| {
            let (path, mode) = (entry.path(), entry.metadata().unwrap().mode());
            format!("{:?} {mode:o} {:?} {:?}", path.strip_prefix(folder), fs::read_link(path).ok(), fs::read(path).ok())
        };
        WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| describe(entry.unwrap())).collect()
    }

    #[test]
    fn a_kept_tree_equals_a_new_one_whatever_a_command_did_to_it() {
        let top = tempfile::tempdir().unwrap();
        let mut kept = KeptTree::new(top.path().join("kept"));
        let mut random = Rng::with_seed(0);
        for step in 0..300 {
            let seed = random.u64(0..5);
            kept.change_to(random_tree(seed)).unwrap();
            let mut new = KeptTree::new(top.path().join("new"));
            new.change_to(random_tree(seed)).unwrap();
            assert_eq!(describe(kept.folder()), describe(new.folder()), "step {step}");
            files::remove(new.folder()).unwrap();
            for _ in 0..random.u8(0..4) {
                drop(vandalize(kept.folder(), &mut random));
            }
        }
    }
}
