//! The downloads that a run relied on, and those that `--offline` had to go without.

use std::fmt::Write;

use braze_core::{Error, Name};
use braze_fetch::{Checksum, Request};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Download {
    /// The repository or module extension that asked for it.
    pub owner: Name,
    pub urls: Vec<String>,
    /// In the form `sha256-BASE64`. Absent only if the file is missing and nothing pins it.
    pub integrity: Option<String>,
    pub is_pinned: bool,
    /// Part of a registry's index, as opposed to sources.
    pub is_registry_file: bool,
    pub is_missing: bool,
}

impl Download {
    /// `found` is the checksum of the file, if it was to be had.
    pub(super) fn new(owner: Name, request: &Request, found: Option<&Checksum>) -> Self {
        Self {
            owner,
            urls: request.urls.clone(),
            integrity: found.or(request.checksum.as_ref()).map(Checksum::integrity),
            is_pinned: request.checksum.is_some(),
            is_registry_file: false,
            is_missing: found.is_none(),
        }
    }

    pub fn checksum(&self) -> Option<Checksum> {
        Checksum::from_integrity(self.integrity.as_ref()?).ok()
    }

    /// `sha256:HEX`, or `unpinned`.
    pub fn checksum_text(&self) -> String {
        self.checksum()
            .map_or_else(|| "unpinned".to_owned(), |checksum| format!("{}:{}", checksum.kind(), checksum.hex()))
    }
}

#[derive(Default)]
pub struct Downloads(Mutex<Vec<Download>>);

impl Downloads {
    pub(super) fn note(&self, downloads: &[Download]) {
        self.0.lock().extend_from_slice(downloads);
    }

    /// Forgets what `owner` missed, now that something stands in for it. Says whether there was anything.
    pub(super) fn forgive(&self, owner: Name) -> bool {
        self.0.lock().extract_if(.., |download| download.owner == owner && download.is_missing).count() > 0
    }

    /// Sorted by owner.
    pub fn all(&self) -> Vec<Download> {
        let mut all = self.0.lock().clone();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// One message that names everything which was needed and not at hand.
    pub fn missing_message(&self) -> Option<Error> {
        let missing: Vec<_> = self.all().into_iter().filter(|download| download.is_missing).collect();
        let mut message = match missing.len() {
            0 => return None,
            1 => "--offline: 1 download is not at hand:".to_owned(),
            count => format!("--offline: {count} downloads are not at hand:"),
        };
        for download in &missing {
            _ = write!(message, "\n  {} ({})", download.owner, download.checksum_text());
            download.urls.iter().for_each(|url| _ = write!(message, "\n    {url}"));
        }
        Some(Error::new(message).with_hint(
            "run 'braze vendor DIR TARGETS' where there is a network and pass --vendor_dir=DIR, \
             or supply each with --distdir, --repo_source, --system_library or --stub_repository",
        ))
    }
}
