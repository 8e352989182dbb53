//! MODULE.bazel.lock, as Bazel 7.2 and later write it. braze never writes it.

mod digests;
mod entry;
mod inputs;
mod values;

use std::collections::HashMap;
use std::path::PathBuf;

use braze_core::{Error, Location, Name, Result, error, paths, report, text};
use braze_options::{LockfileMode, flag};
use serde::Deserialize;

pub use self::entry::Standing;
use super::registry::module_url;
use super::{Key, Version};
use crate::Repositories;

/// Earlier formats hold the whole graph, and no digest of an extension's usages.
const FIRST_FORMAT: u32 = 9;

pub struct Lockfile {
    path: PathBuf,
    mode: LockfileMode,
    pub contents: Contents,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Contents {
    lock_file_version: u32,
    /// For each URL its SHA-256, or `not found`.
    pub registry_file_hashes: HashMap<String, String>,
    /// Reasons, by `NAME@VERSION`.
    pub selected_yanked_versions: HashMap<String, String>,
    /// By `FILE%NAME`, then by the kind of machine.
    module_extensions: HashMap<String, HashMap<String, entry::Recorded>>,
    /// What each extension has asked to have remembered, by `FILE%NAME`.
    pub facts: HashMap<String, serde_json::Value>,
}

impl Lockfile {
    pub fn read(repos: &'static Repositories) -> Result<Self> {
        let path = repos.options.workspace_root.join("MODULE.bazel.lock");
        let mut lockfile = Self { path, mode: repos.options.flags[flag::LOCKFILE_MODE], contents: Contents::default() };
        if lockfile.mode != LockfileMode::Off
            && let Ok(bytes) = repos.observer.read(&lockfile.path)
            && !bytes.trim_ascii().is_empty()
        {
            match serde_json::from_reader(text::decoder(&bytes[..])) {
                Ok(contents) => lockfile.contents = contents,
                Err(cause) => lockfile.object(error!("it cannot be read, so it pins nothing: {cause}"))?,
            }
        }
        Ok(lockfile)
    }

    /// Whether all that can be pinned must be.
    pub fn is_enforced(&self) -> bool {
        self.mode == LockfileMode::Error
    }

    /// Reports a way in which the build departs from the file: as an error if the file is enforced, else as a warning.
    pub fn object(&self, problem: Error) -> Result<()> {
        let hint = "update it with Bazel's 'mod deps', or pass --lockfile_mode=off";
        let problem = problem.at(Location::whole_file(&self.path)).with_hint(hint);
        if self.is_enforced() {
            return Err(problem);
        }
        report::warning(problem);
        Ok(())
    }

    /// The versions of a module for which Bazel read the registry's `file`.
    pub fn versions_with(&self, file: &str, module: Name) -> Vec<Version> {
        let version_in = |url: &String| {
            let (folder, version) = paths::dirname(url).rsplit_once('/')?;
            let is_wanted = paths::basename(url) == file && paths::basename(folder) == module.as_str();
            is_wanted.then(|| Version::parse(version).ok())?
        };
        let mut versions: Vec<_> = self.contents.registry_file_hashes.keys().filter_map(version_in).collect();
        versions.sort_unstable();
        versions
    }

    /// Bazel records the `source.json` of just the versions that it selected, unless their registry is a folder.
    pub fn check_selected(&self, registry: &str, key: Key) -> Result<()> {
        let url = module_url(registry, key, "source.json");
        let is_old = (1..FIRST_FORMAT).contains(&self.contents.lock_file_version);
        if is_old || self.contents.registry_file_hashes.contains_key(&url) {
            return Ok(());
        }
        let pinned = self.versions_with("source.json", key.name);
        if let Some(&version) = pinned.last().filter(|_| !pinned.contains(&key.version)) {
            return self.object(error!("it pins {}, but {key} is selected", Key { version, ..key }));
        }
        if self.is_enforced() && braze_fetch::local_path(registry).is_none() {
            return self.object(error!("it lacks the module {key}: there is no checksum for {url}"));
        }
        Ok(())
    }
}
