//! The parts of MODULE.bazel.lock that save a download. The file is never written.

use std::collections::HashMap;

use braze_core::{Location, Name, paths, report};
use braze_options::{LockfileMode, flag};
use serde::Deserialize;

use super::Version;
use crate::Repositories;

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
    /// The versions of a module that Bazel came across.
    pub fn versions_of(&self, module: Name) -> impl Iterator<Item = Version> {
        self.registry_file_hashes.keys().filter_map(move |url| {
            let (folder, version) = url.strip_suffix("/MODULE.bazel")?.rsplit_once('/')?;
            (paths::basename(folder) == module.as_str()).then(|| Version::parse(version).ok())?
        })
    }

    pub fn read(repos: &'static Repositories) -> Self {
        let options = &repos.options;
        if options.flags[flag::LOCKFILE_MODE] == LockfileMode::Off {
            return Self::default();
        }
        let path = options.workspace_root.join("MODULE.bazel.lock");
        let Ok(text) = repos.observer.read(&path) else { return Self::default() };
        serde_json::from_slice(&text).unwrap_or_else(|cause| {
            report::warning(format_args!("{}: the lock file is ignored: {cause}", Location::whole_file(&path)));
            Self::default()
        })
    }
}
