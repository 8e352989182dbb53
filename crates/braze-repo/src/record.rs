//! What a repository or a module extension was made from, kept beside it. It is made again when any of that changes.

use std::path::{Path, PathBuf};

use braze_core::observed::{Observer, PathKind, Stamp};
use braze_core::{Digest, Error, Hasher, Name, Result};
use serde::{Deserialize, Serialize};

use crate::Repositories;
use crate::module::StoredSpec;
use crate::{Download, disk};

const FORMAT: u32 = 1;
/// A larger file, such as a compiler, counts as changed when it is touched.
const LARGEST_HASHED_FILE: u64 = 4 << 20;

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
    Listing(PathBuf),
    Tree(PathBuf),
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
            Self::Contents(path) => hash_contents(path, LARGEST_HASHED_FILE, observer, hasher),
            Self::Listing(path) => {
                for entry in observer.list(path).unwrap_or_default() {
                    hasher.field(entry.name.as_bytes());
                }
            }
            Self::Tree(path) => hash_tree(path, observer, hasher),
        }
        hasher.finish().to_string()
    }
}

fn hash_contents(path: &Path, largest_to_read: u64, observer: &Observer, hasher: &mut Hasher) {
    let kind = observer.kind(path);
    hasher.number(kind as u64);
    let Some(stamp) = path.metadata().ok().filter(|found| found.is_file()).map(|found| Stamp::of(&found)) else {
        return;
    };
    if stamp.size > largest_to_read && stamp.is_settled() {
        observer.identity(path);
        hasher.field(format!("{stamp:?}"));
    } else {
        hasher.field(observer.read(path).unwrap_or_default());
    }
}

fn hash_tree(path: &Path, observer: &Observer, hasher: &mut Hasher) {
    if observer.kind(path) != PathKind::Directory {
        return hash_contents(path, 0, observer, hasher);
    }
    for entry in observer.list(path).unwrap_or_default().into_iter().filter(|entry| entry.name != ".git") {
        let child = path.join(entry.name.as_str());
        hasher.field(entry.name.as_bytes());
        match child.read_link() {
            Ok(target) if entry.kind != PathKind::File => drop(hasher.field(target.as_os_str().as_encoded_bytes())),
            _ => hash_tree(&child, observer, hasher),
        }
    }
    hasher.field("/");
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
}

impl Record {
    /// The record in `file`, if it is for `key` and all its inputs are as they were.
    pub fn read_current(file: &Path, key: Digest, repos: &'static Repositories) -> Option<Self> {
        let record: Self = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        let holds = |(input, state): &(Input, String)| input.state(repos) == *state;
        (record.format == FORMAT && record.key == key.to_string() && record.inputs.iter().all(holds)).then_some(record)
    }

    /// A record that is cut short cannot be read, so this need not be atomic.
    pub fn write(&mut self, file: &Path, key: Digest) -> Result<()> {
        (self.format, self.key) = (FORMAT, key.to_string());
        let text = serde_json::to_vec(self).map_err(|cause| Error::io("write", file, &cause.into()))?;
        disk::write(file, &text, false)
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
