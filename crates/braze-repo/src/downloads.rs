//! The downloads that a run relied on, and those that `--offline` had to go without.

use braze_core::Name;
use braze_fetch::{Checksum, FailureKind, Request};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Starts the URL of a package that pip would have downloaded.
const PIP_SCHEME: &str = "pip:";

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

    /// A package that a rule would have had pip download.
    pub(crate) fn of_pip(owner: Name, requirement: &str) -> Self {
        let urls = vec![format!("{PIP_SCHEME}{requirement}")];
        Self { owner, urls, integrity: None, is_pinned: false, availability: Availability::Missing }
    }

    /// What to ask `pip download` for, if that gets this very file.
    pub(crate) fn pip_requirement(&self) -> Option<String> {
        let url = self.urls.last()?;
        if let Some(requirement) = url.strip_prefix(PIP_SCHEME) {
            return Some(requirement.to_owned());
        }
        // A wheel for another platform or Python would need more options, and is listed by its URL.
        let wheel = braze_fetch::url_file_name(url).strip_suffix("-none-any.whl")?;
        let mut parts = wheel.split('-');
        let is_from_pypi = url.contains("://files.pythonhosted.org/");
        is_from_pypi.then_some(format!("{}=={}", parts.next()?, parts.next()?))
    }

    /// Whether it is part of a registry's index, as opposed to sources.
    pub fn is_registry_file(&self) -> bool {
        let names = ["MODULE.bazel", "source.json", "metadata.json", "bazel_registry.json"];
        self.urls.iter().all(|url| names.contains(&braze_fetch::url_file_name(url)))
    }

    pub(crate) fn is_missing(&self) -> bool {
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
}
