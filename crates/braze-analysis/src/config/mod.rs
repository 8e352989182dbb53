//! Build configurations: the flags and build settings that a target is analysed under.

mod environment;
mod naming;
mod platform_flags;
mod registry;
pub mod settings;
mod transition;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use braze_core::{Label, Name, name};
use braze_graph::Environment;
use braze_load::{AttrValue, Rule};
use braze_options::stage::Loading;
use braze_options::{ConfigFlags, Invocation, flag};
use parking_lot::RwLock;

pub use self::registry::Configurations;
use crate::Languages;
use crate::providers::StringMap;
use crate::toolchains::Platform;

/// Configurations are interned: they live forever and are compared by identity.
pub type Config = &'static Configuration;

/// All that sets one configuration apart from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Options {
    flags: ConfigFlags,
    /// Only those that differ from their defaults.
    settings: BTreeMap<Label, AttrValue>,
    is_tool: bool,
}

pub struct Configuration {
    pub flags: ConfigFlags,
    pub settings: BTreeMap<Label, AttrValue>,
    /// Whether what it builds runs during the build.
    pub is_tool: bool,
    /// Its folder under `bazel-out`.
    pub name: Name,
    pub checksum: Name,
    pub bin_dir: Name,
    pub genfiles_dir: Name,
    /// `PATH` and `--action_env`.
    pub shell_environment: Environment,
    pub(crate) allows_analysis_failures: bool,
    pub(crate) checks_visibility: bool,
    pub(crate) checks_condition_visibility: bool,
    pub(crate) platform: OnceLock<Arc<Platform>>,
    /// The configuration of its tools, by execution platform.
    for_tools: RwLock<Vec<(Label, Config)>>,
}

impl Configuration {
    /// Its folder is named by how it differs from `baseline`.
    fn new(
        options: Options,
        baseline: Option<&Options>,
        invocation: &Invocation<Loading>,
        languages: Languages,
    ) -> Self {
        let folder = naming::folder(&options, baseline, invocation.flags[flag::ENABLE_BZLMOD]);
        let checksum = name(&options.digest().to_string());
        let Options { flags, settings, is_tool } = options;
        let root = |kind: &str| name(&format!("bazel-out/{folder}/{kind}"));
        let checks_visibility = flags[flag::CHECK_VISIBILITY];
        Self {
            name: name(&folder),
            checksum,
            bin_dir: root("bin"),
            genfiles_dir: root(if flags[flag::INCOMPATIBLE_MERGE_GENFILES_DIRECTORY] { "bin" } else { "genfiles" }),
            shell_environment: environment::shell_environment(&flags, languages),
            allows_analysis_failures: flags[flag::ALLOW_ANALYSIS_FAILURES],
            checks_visibility,
            checks_condition_visibility: checks_visibility
                && invocation.flags[flag::INCOMPATIBLE_ENFORCE_CONFIG_SETTING_VISIBILITY],
            platform: OnceLock::new(),
            for_tools: RwLock::default(),
            flags,
            settings,
            is_tool,
        }
    }

    /// For platforms, constraints and other targets that are the same everywhere.
    pub(crate) fn blank(invocation: &Invocation<Loading>, languages: Languages) -> Config {
        let mut flags = ConfigFlags::new(invocation.dialect);
        flags.set(flag::PLATFORM_SUFFIX, Some("noconfig".to_owned()));
        flags.set(flag::CHECK_VISIBILITY, invocation.flags[flag::CHECK_VISIBILITY]);
        flags.set(flag::HOST_PLATFORM, invocation.flags[flag::HOST_PLATFORM].clone());
        let options = Options { flags, settings: BTreeMap::new(), is_tool: false };
        Box::leak(Box::new(Self::new(options, None, invocation, languages)))
    }

    fn options(&self) -> Options {
        Options { flags: self.flags.clone(), settings: self.settings.clone(), is_tool: self.is_tool }
    }

    pub fn compilation_mode(&self) -> &str {
        self.flags[flag::COMPILATION_MODE].word()
    }

    pub fn cpu(&self) -> &str {
        &self.flags[flag::CPU]
    }

    /// The last `--define` of each name.
    pub fn defines(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.flags[flag::DEFINE].iter().map(|define| (define.name.as_str(), define.value.as_str()));
        all.collect::<BTreeMap<_, _>>().into_iter()
    }

    /// The value of the build setting that `rule` declares.
    pub fn setting_of<'a>(&'a self, rule: &'a Rule) -> &'a AttrValue {
        self.settings.get(&rule.label).unwrap_or_else(|| rule.get("build_setting_default"))
    }

    pub fn make_variables(&self) -> StringMap {
        let own = [
            ("TARGET_CPU", self.cpu()),
            ("COMPILATION_MODE", self.compilation_mode()),
            ("BINDIR", &self.bin_dir),
            ("GENDIR", &self.genfiles_dir),
        ];
        own.into_iter().chain(self.defines()).map(|(key, value)| (name(key), name(value))).collect()
    }
}

braze_load::compare_by_identity!(Configuration);
