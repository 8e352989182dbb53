//! A record of everything that loading and analysis learn from the machine.
//!
//! They read files, folders and variables only through [`Observer`]. A stored action graph is valid exactly as long as
//! every [`Observation`] behind it still holds.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::{Digest, Hasher, Name, name};

/// What `stat` says about a file. Any change to the file changes its stamp, as nobody can set `ctime`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub mtime_ns: i64,
    pub ctime_ns: i64,
}

const NS_PER_SECOND: i64 = 1_000_000_000;

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let ns = |seconds: i64, fraction: i64| seconds.wrapping_mul(NS_PER_SECOND).wrapping_add(fraction);
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            mtime_ns: ns(metadata.mtime(), metadata.mtime_nsec()),
            ctime_ns: ns(metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the file system's clock has ticked since the last change, so that the next one must show.
    pub fn is_settled(&self) -> bool {
        // Whole seconds betray a coarse file system; otherwise the kernel ticks at least every 10 ms.
        let tick_ns = if self.ctime_ns % NS_PER_SECOND == 0 { 2 * NS_PER_SECOND } else { 20_000_000 };
        let now_ns = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |now| now.as_nanos() as i64);
        now_ns.saturating_sub(self.ctime_ns) > tick_ns
    }

    fn settled(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|metadata| Self::of(&metadata)).filter(Self::is_settled)
    }
}

/// What a path leads to, once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathKind {
    Missing,
    File,
    Directory,
}

impl PathKind {
    pub fn of(path: &Path) -> Self {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => Self::Directory,
            Ok(_) => Self::File,
            Err(_) => Self::Missing,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirEntry {
    pub name: Name,
    /// `Missing` for a dangling link.
    pub kind: PathKind,
    pub is_symlink: bool,
}

/// One fact about the machine. A `stamp` is a shortcut: while it matches, the digest need not be computed again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observation {
    Contents {
        path: PathBuf,
        stamp: Option<Stamp>,
        digest: Digest,
    },
    Listing {
        path: PathBuf,
        stamp: Option<Stamp>,
        digest: Digest,
    },
    Kind {
        path: PathBuf,
        kind: PathKind,
    },
    /// For files too large to read, such as compilers.
    Identity {
        path: PathBuf,
        stamp: Option<Stamp>,
    },
    Variable {
        name: String,
        value: Option<OsString>,
    },
    /// A flag that is not in the stored plan's key, and that a rule asked for. `None` stands for its default.
    Flag {
        name: String,
        value: Option<Digest>,
    },
}

/// A digest of the value of each flag that is not at its default, by name.
pub type FlagDigests = BTreeMap<String, Digest>;

impl Observation {
    /// `None` for a variable or a flag.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Contents { path, .. }
            | Self::Listing { path, .. }
            | Self::Kind { path, .. }
            | Self::Identity { path, .. } => Some(path),
            Self::Variable { .. } | Self::Flag { .. } => None,
        }
    }

    pub fn still_holds(&self, flags: &FlagDigests) -> bool {
        let unchanged = |path, stamp: &Option<Stamp>| stamp.is_some() && Stamp::settled(path) == *stamp;
        match self {
            Self::Contents { path, stamp, digest } => {
                unchanged(path, stamp) || Digest::of_file(path).is_ok_and(|now| now == *digest)
            }
            Self::Listing { path, stamp, digest } => {
                unchanged(path, stamp) || list(path).is_ok_and(|now| listing_digest(&now) == *digest)
            }
            Self::Kind { path, kind } => PathKind::of(path) == *kind,
            Self::Identity { path, stamp } => unchanged(path, stamp),
            Self::Variable { name, value } => std::env::var_os(name) == *value,
            Self::Flag { name, value } => flags.get(name) == value.as_ref(),
        }
    }
}

#[derive(Default)]
pub struct Observer {
    observations: Mutex<Vec<Observation>>,
}

impl Observer {
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // The stamp comes first, so that an edit during the read leaves a stamp that no longer matches.
        let stamp = Stamp::settled(path);
        let bytes = fs::read(path).inspect_err(|_| self.identity(path))?;
        self.record(Observation::Contents { path: path.to_owned(), stamp, digest: Digest::of(&bytes) });
        Ok(bytes)
    }

    /// The entries of a folder, sorted by name.
    pub fn list(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        let stamp = Stamp::settled(path);
        let entries = list(path).inspect_err(|_| self.identity(path))?;
        // What a link leads to can change without the folder being touched.
        for link in entries.iter().filter(|entry| entry.is_symlink) {
            self.record(Observation::Kind { path: path.join(link.name.as_str()), kind: link.kind });
        }
        self.record(Observation::Listing { path: path.to_owned(), stamp, digest: listing_digest(&entries) });
        Ok(entries)
    }

    pub fn kind(&self, path: &Path) -> PathKind {
        let kind = PathKind::of(path);
        self.record(Observation::Kind { path: path.to_owned(), kind });
        kind
    }

    /// Depends on `path` staying the very same file, without reading it.
    pub fn identity(&self, path: &Path) {
        if self.kind(path) != PathKind::Missing {
            self.record(Observation::Identity { path: path.to_owned(), stamp: Stamp::settled(path) });
        }
    }

    /// Says that no later run may take `path` to be as this one has seen it.
    pub fn unsettled(&self, path: &Path) {
        self.record(Observation::Identity { path: path.to_owned(), stamp: None });
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name);
        let text = value.as_ref().map(|value| value.to_string_lossy().into_owned());
        self.record(Observation::Variable { name: name.to_owned(), value });
        text
    }

    /// Adopts a fact that was learnt elsewhere, such as in the run that fetched a repository.
    pub fn record(&self, observation: Observation) {
        self.observations.lock().push(observation);
    }

    /// Everything seen so far, each fact once.
    pub fn observations(&self) -> Vec<Observation> {
        let all = self.observations.lock();
        let mut seen = rustc_hash::FxHashSet::default();
        all.iter().filter(|observation| seen.insert(*observation)).cloned().collect()
    }
}

fn list(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let file_type = entry.file_type()?;
        let kind = match file_type {
            link if link.is_symlink() => PathKind::of(&entry.path()),
            folder if folder.is_dir() => PathKind::Directory,
            _ => PathKind::File,
        };
        Ok(DirEntry { name: name(&entry.file_name().to_string_lossy()), kind, is_symlink: file_type.is_symlink() })
    };
    let mut entries = fs::read_dir(folder)?.map(describe).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !(entry.is_symlink && is_convenience_link(&folder.join(entry.name))));
    entries.sort_unstable_by_key(|entry| entry.name);
    Ok(entries)
}

/// `bazel-bin` and its kin, Bazel's or ours. They hold no sources, and a build that makes them must not outdate its plan.
fn is_convenience_link(link: &Path) -> bool {
    let target = fs::read_link(link).unwrap_or_default();
    let target = target.to_string_lossy();
    let below: Vec<_> =
        target.rsplit_once("/execroot/").map(|(_, below)| below.split('/').collect()).unwrap_or_default();
    matches!(below[..], [_] | [_, "bazel-out"] | [_, "bazel-out", _, "bin" | "genfiles" | "testlogs"])
}

fn listing_digest(entries: &[DirEntry]) -> Digest {
    let mut hasher = Hasher::default();
    for entry in entries {
        hasher.field(entry.name.as_bytes()).raw(&[entry.kind as u8, u8::from(entry.is_symlink)]);
    }
    hasher.finish()
}
