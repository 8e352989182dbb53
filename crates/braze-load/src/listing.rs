//! The entries of folders, read once for all the globs and target patterns that need them.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::{DirEntry, Observer, PathKind};
use braze_core::{Error, OnceMap, Result, error};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Folder(PathBuf);

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

/// Sorted by name.
pub(crate) type Listing = &'static [DirEntry];

pub(crate) struct Listings {
    observer: Arc<Observer>,
    known: OnceMap<Folder, Listing>,
}

impl Listings {
    pub fn new(observer: Arc<Observer>) -> Self {
        Self { observer, known: OnceMap::new("folders") }
    }

    /// Empty if there is no such folder.
    pub fn get(&self, folder: &Path) -> Result<Listing> {
        self.known.get(&Folder(folder.to_owned()), || match self.observer.list(folder) {
            Ok(entries) => Ok(&*entries.leak()),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(&[]),
            Err(cause) => Err(Error::io("list", folder, &cause)),
        })
    }

    /// What `folder/name` is. It does not list the folder, so that other entries can change without consequence.
    pub fn kind(&self, folder: &Path, name: &str) -> PathKind {
        match self.known.peek(&Folder(folder.to_owned())) {
            Some(Ok(listing)) => find(listing, name).map_or(PathKind::Missing, |entry| entry.kind),
            _ => self.observer.kind(&folder.join(name)),
        }
    }
}

pub(crate) fn find(listing: Listing, name: &str) -> Option<&'static DirEntry> {
    listing.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok().map(|index| &listing[index])
}

/// The real folders from which a recursive walk has followed links, to tell when it would never end.
#[derive(Default)]
pub(crate) struct LinkTrail(Vec<PathBuf>);

impl LinkTrail {
    /// The trail beyond the link `folder/name`.
    pub fn follow(&self, folder: &Path, name: &str) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().map_err(|cause| Error::io("resolve", path, &cause));
        let link = folder.join(name);
        let (target, trail) = (real(&link)?, [&self.0[..], &[real(folder)?]].concat());
        if trail.iter().any(|passed| passed.starts_with(&target)) {
            let error = error!("Infinite symlink expansion: {} leads back to {}", link.display(), target.display());
            return Err(error.with_hint("remove the link, or list it in .bazelignore"));
        }
        Ok(Self(trail))
    }
}
