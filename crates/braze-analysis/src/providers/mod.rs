//! What a configured target tells those that depend on it.

mod default_info;
mod output_groups;
pub mod runfiles;
mod simple;

use braze_core::{Artifact, Depset, Name, Result, bail};
use braze_starlark::{Object, ProviderId, Value};

pub use self::default_info::{DEFAULT_INFO, DefaultInfo, DefaultInfoValue, FilesToRun};
pub use self::output_groups::{HIDDEN_TOP_LEVEL, OUTPUT_GROUP_INFO, OutputGroups, VALIDATION};
pub use self::simple::*;

/// The result of a rule or an aspect.
#[derive(Clone, Default)]
pub struct Providers {
    pub default: DefaultInfo,
    pub output_groups: OutputGroups,
    /// The fields of a `struct` that an old rule returned, read back as `dep.name`.
    pub legacy: Vec<(Name, Value)>,
    declared: Vec<(ProviderId, Value)>,
}

impl Providers {
    /// For a file or a group of files. If there is just one, it can be run.
    pub fn of_plain_files(files: Depset<Artifact>) -> Self {
        let mut providers = Self::with_files(files);
        providers.default.is_plain_files = true;
        providers
    }

    pub fn with_files(files: Depset<Artifact>) -> Self {
        Self { default: DefaultInfo { files, ..DefaultInfo::default() }, ..Self::default() }
    }

    /// Adds an instance of any provider but `DefaultInfo`.
    pub fn add(&mut self, instance: impl Into<Value>) -> Result<&mut Self> {
        let instance = instance.into();
        if let Some(groups) = instance.downcast::<OutputGroups>() {
            self.output_groups.extend(groups);
            return Ok(self);
        }
        let Some(provider) = instance.provider_id() else {
            bail!("expected an instance of a provider, got {}", instance.type_name());
        };
        if !provider.is_exported() {
            bail!(
                "an instance of a provider without a name was returned: assign the provider to a global of a .bzl file"
            );
        }
        if self.get(provider).is_some() {
            bail!("Multiple conflicting returned providers with key {provider}");
        }
        self.declared.push((provider, instance.frozen()));
        Ok(self)
    }

    /// Builder form of [`Providers::add`].
    pub fn with(mut self, instance: impl Into<Value>) -> Result<Self> {
        self.add(instance)?;
        Ok(self)
    }

    /// An instance of any provider but `DefaultInfo` and `OutputGroupInfo`, which are fields here.
    pub fn get(&self, provider: ProviderId) -> Option<&Value> {
        self.declared.iter().find(|(id, _)| *id == provider).map(|(_, instance)| instance)
    }

    /// The instance of a provider that is written in Rust.
    pub fn native<T: Object>(&self) -> Option<&T> {
        self.declared.iter().find_map(|(_, instance)| instance.downcast())
    }

    pub fn has(&self, provider: ProviderId) -> bool {
        provider == DEFAULT_INFO.id()
            || self.get(provider).is_some()
            || (provider == OUTPUT_GROUP_INFO.id() && !self.output_groups.is_empty())
    }

    pub fn declared(&self) -> impl Iterator<Item = (ProviderId, &Value)> {
        self.declared.iter().map(|(provider, instance)| (*provider, instance))
    }

    /// Adds what an aspect returned.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        if let Some(group) =
            other.output_groups.names().find(|group| !group.starts_with('_') && self.output_groups.get(group).is_some())
        {
            bail!("Output group {group} provided twice");
        }
        self.output_groups.extend(&other.output_groups);
        self.legacy.extend(other.legacy.iter().cloned());
        // Under coverage every rule has one, and an aspect's takes its place.
        self.declared.retain(|(provider, _)| *provider != INSTRUMENTED_FILES_INFO.id() || !other.has(*provider));
        for (provider, instance) in other.declared() {
            if self.get(provider).is_some() {
                bail!("Provider {provider} provided twice");
            }
            self.add(instance)?;
        }
        Ok(())
    }
}
