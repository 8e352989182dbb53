//! What a repository or a module extension was made from, kept beside it. It is made again when any of that changes.

use std::path::{Path, PathBuf};

use braze_core::observed::{Observer, PathKind, Stamp};
use braze_core::{Digest, Error, Hasher, Name, Result, files};
use serde::{Deserialize, Serialize};

use crate::module::StoredSpec;
use crate::tree_digest::Tree;
use crate::{Download, Repositories};

const FORMAT: u32 = 1;
/// A larger file, such as a compiler, counts as changed when it is touched.
const LARGEST_HASHED_FILE: u64 = 4 << 20;
/// The state of an input that changed while the rule ran. No input ever has it, so the rule runs again.
const UNSTEADY: &str = "changed while in use";

/// Something outside a repository that its rule looked at.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Variable(String),
    Repository(Name),
    /// Whether it is a file, a folder or missing.
    Kind(PathBuf),
    /// The same, and a file's contents.
    Contents(PathBuf),
    /// The contents of a download from this machine. What was made from it outlives it.
    LocalDownload(PathBuf),
    Listing(PathBuf),
    Tree(PathBuf),
    /// A tree with the folders that its links lead to.
    WatchedTree(PathBuf),
}

impl Input {
    /// Differs whenever the input does. Being a digest, it keeps secret values out of the record.
    pub fn state(&self, repos: &'static Repositories) -> String {
        let (observer, hasher) = (&*repos.observer, &mut Hasher::default());
        match self {
            Self::Variable(name) => drop(hasher.field(format!("{:?}", repos.options.variable(name, observer)))),
            Self::Repository(repo) => {
                hasher.digest(&repos.fetch(*repo).map(|fetched| fetched.key).unwrap_or_default());
            }
            Self::Kind(path) => drop(hasher.number(observer.kind(path) as u64)),
            Self::Contents(path) => hash_contents(path, observer, hasher),
            Self::Listing(path) => {
                for entry in observer.list(path).unwrap_or_default() {
                    hasher.field(entry.name.as_bytes());
                }
            }
            Self::LocalDownload(path) | Self::Tree(path) | Self::WatchedTree(path) => {
                let name = Digest::of(path.as_os_str().as_encoded_bytes()).to_string();
                let memo = repos.options.output_base.join("tree-digests-v1").join(name);
                hasher.digest(&self.scan(path, observer).digest(&memo));
            }
        }
        hasher.finish().to_string()
    }

    fn scan(&self, top: &Path, observer: &Observer) -> Tree {
        Tree::scan(top, matches!(self, Self::WatchedTree(_)), observer)
    }

    fn still_has(&self, state: &str, repos: &'static Repositories) -> bool {
        match self {
            Self::LocalDownload(path) if repos.observer.kind(path) == PathKind::Missing => state != UNSTEADY,
            _ => self.state(repos) == state,
        }
    }

    /// Differs once one of the input's files has been written to, even if the old bytes were put back.
    fn writes(&self) -> Digest {
        let stamps: Vec<Stamp> = match self {
            Self::Contents(path) => stamp_of_file(path).into_iter().collect(),
            Self::LocalDownload(path) | Self::Tree(path) | Self::WatchedTree(path) => {
                self.scan(path, &Observer::default()).stamps().collect()
            }
            _ => Vec::new(),
        };
        let mut hasher = Hasher::default();
        // Not `ctime`, which a rule changes by making a hard link to its input.
        for stamp in stamps {
            hasher.number(stamp.inode).number(stamp.size).number(stamp.mtime_ns as u64);
        }
        hasher.finish()
    }
}

fn stamp_of_file(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    metadata.is_file().then(|| Stamp::of(&metadata))
}

fn hash_contents(path: &Path, observer: &Observer, hasher: &mut Hasher) {
    hasher.number(observer.kind(path) as u64);
    let Some(stamp) = stamp_of_file(path) else { return };
    if stamp.size > LARGEST_HASHED_FILE && stamp.is_settled() {
        observer.identity(path);
        hasher.field(format!("{stamp:?}"));
    } else {
        hasher.field(observer.read(path).unwrap_or_default());
    }
}

/// An input as it was just before a running rule first used it.
pub struct Sighting {
    writes: Digest,
    state: String,
}

impl Sighting {
    pub fn of(input: &Input, repos: &'static Repositories) -> Self {
        Self { writes: input.writes(), state: input.state(repos) }
    }

    /// The state to record when the rule has ended. If the input has changed since, nobody knows which bytes it used.
    pub fn settle(self, input: &Input, repos: &Repositories) -> String {
        if input.writes() == self.writes {
            return self.state;
        }
        if let Input::Contents(path) | Input::LocalDownload(path) | Input::Tree(path) | Input::WatchedTree(path) = input
        {
            repos.observer.unsettled(path);
        }
        UNSTEADY.to_owned()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// A digest of the code and the arguments.
    key: String,
    /// In the order in which they were met, as a later one may make sense only while the earlier ones hold.
    pub inputs: Vec<(Input, String)>,
    pub downloads: Vec<Download>,
    /// The repositories that an extension declared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declared: Vec<StoredSpec>,
    /// The extension said that its result needs no pinning.
    #[serde(default)]
    pub is_reproducible: bool,
}

impl Record {
    /// The record in `file`, if it is for `key` and all its inputs are as they were.
    pub fn read_current(file: &Path, key: Digest, repos: &'static Repositories) -> Option<Self> {
        let record: Self = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        let is_for_key = record.format == FORMAT && record.key == key.to_string();
        let holds = is_for_key && record.inputs.iter().all(|(input, state)| input.still_has(state, repos));
        holds.then_some(record)
    }

    pub fn write(&mut self, path: &Path, key: Digest) -> Result<()> {
        self.format = FORMAT;
        self.key = key.to_string();
        let written = files::write_atomically(path, |file| std::io::Write::write_all(file, &serde_json::to_vec(self)?));
        written.map_err(|cause| Error::io("write", path, &cause))
    }

    /// Stands for everything that the result was made from.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        for (_, state) in &self.inputs {
            hasher.field(state);
        }
        hasher.field(&self.key).finish()
    }
}
