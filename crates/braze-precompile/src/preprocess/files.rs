//! The files that `#include` finds, each looked for and read once.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::{Name, name};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::source::Source;
use super::{GaveUp, Result};

/// At 16 bytes each. With more, all are forgotten, and those that are still in demand are read again.
const MOST_TOKENS: usize = 12_000_000;

/// A file's device and inode, by which the compiler knows it under any path.
pub type Identity = (u64, u64);

pub struct SourceFile {
    pub path: Name,
    pub identity: Identity,
    pub source: Source,
}

pub struct Files {
    root: PathBuf,
    known: RwLock<Known>,
}

/// By a folder and a path in it.
#[derive(Default)]
struct Known {
    files: FxHashMap<(Name, Name), Option<Arc<SourceFile>>>,
    folders: FxHashMap<(Name, &'static str), bool>,
    tokens: usize,
}

impl Files {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), known: RwLock::default() }
    }

    /// `folder` is empty or ends in a slash.
    pub fn find(&self, folder: Name, path: Name) -> Result<Option<Arc<SourceFile>>> {
        // Most folders lack even the first segment, and remembering that takes far less room.
        if path.as_str().split_once('/').is_some_and(|(first, _)| !first.is_empty() && !self.has_folder(folder, first))
        {
            return Ok(None);
        }
        if let Some(found) = self.known.read().files.get(&(folder, path)) {
            return Ok(found.clone());
        }
        let found = self.read(&format!("{folder}{path}"))?;
        let mut known = self.known.write();
        if known.tokens > MOST_TOKENS {
            *known = Known::default();
        }
        known.tokens += found.as_ref().map_or(0, |file| file.source.tokens.len());
        known.files.insert((folder, path), found.clone());
        Ok(found)
    }

    fn has_folder(&self, folder: Name, inner: &'static str) -> bool {
        if let Some(&exists) = self.known.read().folders.get(&(folder, inner)) {
            return exists;
        }
        let exists = fs::metadata(self.root.join(folder).join(inner)).is_ok_and(|found| found.is_dir());
        self.known.write().folders.insert((folder, inner), exists);
        exists
    }

    pub fn read(&self, path: &str) -> Result<Option<Arc<SourceFile>>> {
        let place = self.root.join(path);
        let metadata = match fs::metadata(&place) {
            Ok(metadata) if metadata.is_file() => metadata,
            Ok(metadata) if metadata.is_dir() => return Ok(None),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            _ => return Err(GaveUp("something that is no file")),
        };
        let bytes = fs::read(place).or(Err(GaveUp("an unreadable file")))?;
        let identity = (metadata.dev(), metadata.ino());
        Ok(Some(Arc::new(SourceFile { path: name(path), identity, source: Source::read(&bytes)? })))
    }
}
