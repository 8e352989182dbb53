//! The digest of a whole folder of the user's, such as a supplied source.
//!
//! It goes by contents, so that a file which is only touched, or gains a hard link, changes nothing. Each file's digest
//! is kept under its `stat` stamp, so a tree is read once.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use braze_core::observed::{Observation, Observer, PathKind, Stamp};
use braze_core::{Digest, Hasher, files, pool};
use rustc_hash::{FxHashMap, FxHashSet};

const FILES_PER_TASK: usize = 256;

/// What is in a tree, without `.git`.
#[derive(Default)]
pub struct Tree {
    files: Vec<File>,
    /// Names, modes and the targets of links.
    shape: Hasher,
    /// Set if links to folders are followed: the real folders that no further link is followed into.
    entered: Option<FxHashSet<PathBuf>>,
}

struct File {
    path: PathBuf,
    stamp: Stamp,
}

impl File {
    /// `None` while the file could still change without its stamp showing it.
    fn memo_key(&self) -> Option<Digest> {
        let Stamp { inode, size, mtime_ns, ctime_ns } = self.stamp;
        let mut hasher = Hasher::default();
        hasher.field(self.path.as_os_str().as_encoded_bytes()).number(inode).number(size);
        hasher.number(mtime_ns as u64).number(ctime_ns as u64);
        self.stamp.is_settled().then(|| hasher.finish())
    }
}

impl Tree {
    /// `top` may also be a single file. A link to it, or to a folder above it, is never followed.
    pub fn scan(top: &Path, follows_links: bool, observer: &Observer) -> Self {
        let mut tree = Self::default();
        if follows_links {
            let real_top = top.canonicalize().unwrap_or_default();
            tree.entered = Some(real_top.ancestors().map(Path::to_path_buf).collect());
        }
        match observer.kind(top) {
            PathKind::Directory => tree.add_folder(top, observer),
            PathKind::File => tree.add_file(top.to_owned(), observer),
            PathKind::Missing => {}
        }
        tree
    }

    /// Whether to follow a link to a folder. Each folder is entered once, which ends cycles.
    fn enters(&mut self, link: &Path) -> bool {
        let Some(entered) = &mut self.entered else { return false };
        link.canonicalize().is_ok_and(|real| entered.insert(real))
    }

    fn add_folder(&mut self, folder: &Path, observer: &Observer) {
        for entry in observer.list(folder).unwrap_or_default() {
            if entry.name == ".git" {
                continue;
            }
            let path = folder.join(entry.name.as_str());
            self.shape.field(entry.name.as_bytes());
            if entry.is_symlink {
                self.shape.field(path.read_link().unwrap_or_default().as_os_str().as_encoded_bytes());
            }
            if entry.kind == PathKind::File {
                self.add_file(path, observer);
            } else if entry.kind == PathKind::Directory && (!entry.is_symlink || self.enters(&path)) {
                self.add_folder(&path, observer);
            }
        }
        self.shape.field("/");
    }

    fn add_file(&mut self, path: PathBuf, observer: &Observer) {
        let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else { return };
        let stamp = Stamp::of(&metadata);
        observer.record(Observation::Identity { path: path.clone(), stamp: Some(stamp).filter(Stamp::is_settled) });
        self.shape.number(u64::from(metadata.permissions().mode() & 0o100));
        self.files.push(File { path, stamp });
    }

    pub fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.files.iter().map(|file| file.stamp)
    }

    /// `memo` is the file in which the digests of this tree's files are kept between runs.
    pub fn digest(mut self, memo: &Path) -> Digest {
        let known = read_memo(memo);
        let digest_of = |file: &File| {
            let key = file.memo_key();
            let kept = key.and_then(|key| known.get(&key).copied());
            (key, kept.or_else(|| Digest::of_file(&file.path).ok()))
        };
        let chunks =
            pool::map_chunks(&self.files, FILES_PER_TASK, |files| files.iter().map(digest_of).collect::<Vec<_>>());
        let mut current = FxHashMap::default();
        for (key, digest) in chunks.into_iter().flatten() {
            self.shape.digest(&digest.unwrap_or_default());
            current.extend(key.zip(digest));
        }
        if current != known {
            // Without the memo the next run only takes longer.
            drop(write_memo(memo, &current));
        }
        self.shape.finish()
    }
}

/// The memo is a row of pairs: the key of a file, and the digest of its contents.
fn read_memo(memo: &Path) -> FxHashMap<Digest, Digest> {
    let bytes = std::fs::read(memo).unwrap_or_default();
    let (digests, _) = bytes.as_chunks();
    let (pairs, _) = digests.as_chunks();
    pairs.iter().map(|[key, digest]| (Digest(*key), Digest(*digest))).collect()
}

fn write_memo(memo: &Path, digests: &FxHashMap<Digest, Digest>) -> std::io::Result<()> {
    let bytes: Vec<u8> = digests.iter().flat_map(|(key, digest)| [key.0, digest.0]).flatten().collect();
    files::write_atomically(memo, |file| file.write_all(&bytes))
}
