//! The downloads that a run relied on, and those that `--offline` had to go without.

use std::fmt::Write;

use braze_core::{Error, Name, Result};
use braze_fetch::{Checksum, FailureKind, Request};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Download {
    /// The repository or module extension that asked for it.
    pub owner: Name,
    pub urls: Vec<String>,
    /// In the form `sha256-BASE64`. Absent only if the file was not to be had and nothing pins it.
    pub integrity: Option<String>,
    pub is_pinned: bool,
    pub availability: Availability,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Availability {
    Present,
    /// Not at hand under `--offline`.
    Missing,
    Failed,
}

impl Download {
    pub(crate) fn new(owner: Name, request: &Request, outcome: Result<&Checksum, FailureKind>) -> Self {
        Self {
            owner,
            urls: request.urls.clone(),
            integrity: outcome.ok().or(request.checksum.as_ref()).map(Checksum::integrity),
            is_pinned: request.checksum.is_some(),
            availability: match outcome {
                Ok(_) => Availability::Present,
                Err(FailureKind::Offline) => Availability::Missing,
                Err(_) => Availability::Failed,
            },
        }
    }

    /// Whether it is part of a registry's index, as opposed to sources.
    pub fn is_registry_file(&self) -> bool {
        let names = ["MODULE.bazel", "source.json", "metadata.json", "bazel_registry.json"];
        self.urls.iter().all(|url| names.contains(&braze_fetch::url_file_name(url)))
    }

    fn is_missing(&self) -> bool {
        self.availability == Availability::Missing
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
    pub(crate) fn note(&self, downloads: &[Download]) {
        self.0.lock().extend_from_slice(downloads);
    }

    pub(crate) fn is_missing_for(&self, owner: Name) -> bool {
        self.0.lock().iter().any(|download| download.owner == owner && download.is_missing())
    }

    /// Something stands in for what `owner` missed.
    pub(crate) fn forget_missing(&self, owner: Name) {
        self.0.lock().retain(|download| download.owner != owner || !download.is_missing());
    }

    pub fn any_is_missing(&self) -> bool {
        self.0.lock().iter().any(Download::is_missing)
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
        let missing: Vec<_> = self.all().into_iter().filter(Download::is_missing).collect();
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
