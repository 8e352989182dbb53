//! The parts of MODULE.bazel.lock that save a download. The file is never written.

use std::collections::HashMap;

use braze_core::{Location, report};
use serde::Deserialize;

use crate::Loader;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lockfile {
    /// For each URL its SHA-256, or `not found`.
    pub registry_file_hashes: HashMap<String, String>,
    /// Reasons, by `NAME@VERSION`.
    pub selected_yanked_versions: HashMap<String, String>,
    /// What each extension has asked to have remembered, by `FILE%NAME`.
    pub facts: HashMap<String, serde_json::Value>,
}

impl Lockfile {
    pub fn read(loader: &'static Loader) -> Self {
        let options = &loader.repos.options;
        if options.flags.text("lockfile_mode") == Some("off") {
            return Self::default();
        }
        let path = options.workspace_root.join("MODULE.bazel.lock");
        let Ok(text) = loader.observer.read(&path) else { return Self::default() };
        serde_json::from_slice(&text).unwrap_or_else(|cause| {
            report::warning(format_args!("{}: the lock file is ignored: {cause}", Location::whole_file(&path)));
            Self::default()
        })
    }
}
