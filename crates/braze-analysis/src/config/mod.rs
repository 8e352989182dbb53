//! Build configurations: the flags and build settings that a target is analysed under.

mod environment;
mod exec;
mod naming;
mod platform_flags;
mod settings;
mod transition;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use braze_core::{Label, Name, OnceMap, Result, name};
use braze_graph::Environment;
use braze_load::{AttrValue, Rule};
use braze_options::{ConfigFlags, flag};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

pub use self::environment::with_variables;
pub(crate) use self::settings::parse_setting;
use crate::Analyzer;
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
    /// By execution platform.
    exec_configs: RwLock<Vec<(Label, Config)>>,
}

pub(crate) struct Configurations {
    all: RwLock<FxHashMap<Options, Config>>,
    blank: OnceLock<Config>,
    /// The command line's options, which the names of other configurations are relative to.
    baseline: OnceLock<Options>,
    top_level: OnceMap<&'static str, Config>,
    mappings: OnceLock<Result<platform_flags::Mappings>>,
}

impl Default for Configurations {
    fn default() -> Self {
        let (all, blank, baseline, mappings) = Default::default();
        Self { all, blank, baseline, mappings, top_level: OnceMap::new("the command line's configuration") }
    }
}

impl Analyzer {
    /// The configuration that the command line describes.
    pub fn top_level_config(&'static self) -> Result<Config> {
        self.configurations.top_level.get(&"build settings", || {
            let mut options = self.with_platforms(self.invocation.flags.configuration())?;
            options.settings = self.command_line_settings()?;
            match self.invocation.flags[flag::PLATFORMS][..] {
                [] => self.infer_platform(&mut options)?,
                _ => self.apply_platform_flags(&mut options)?,
            }
            Ok(self.intern(self.configurations.baseline.get_or_init(|| options).clone()))
        })
    }

    /// For platforms, constraints and other targets that are the same everywhere.
    pub fn blank_config(&self) -> Config {
        self.configurations.blank.get_or_init(|| {
            let mut flags = ConfigFlags::new(self.dialect());
            flags.set(flag::PLATFORM_SUFFIX, Some("noconfig".to_owned()));
            flags.set(flag::CHECK_VISIBILITY, self.invocation.flags[flag::CHECK_VISIBILITY]);
            flags.set(flag::HOST_PLATFORM, self.invocation.flags[flag::HOST_PLATFORM].clone());
            self.intern(Options { flags, settings: BTreeMap::new(), is_tool: false })
        })
    }

    /// Spells both platforms out, so that naming the default makes no other configuration.
    fn with_platforms(&self, mut flags: ConfigFlags) -> Result<Options> {
        let (host, target) = (self.host_platform_label(&flags)?, self.target_platform_label(&flags)?);
        flags.set(flag::HOST_PLATFORM, Some(canonical(host)));
        flags.set(flag::PLATFORMS, vec![canonical(target)]);
        Ok(Options { flags, settings: BTreeMap::new(), is_tool: false })
    }

    fn intern(&self, options: Options) -> Config {
        if let Some(known) = self.configurations.all.read().get(&options) {
            return known;
        }
        let made = self.configuration(options.clone());
        self.configurations.all.write().entry(options).or_insert_with(|| Box::leak(Box::new(made)))
    }

    fn configuration(&self, options: Options) -> Configuration {
        let uses_modules = self.invocation.flags[flag::ENABLE_BZLMOD];
        let baseline = match self.configurations.baseline.get() {
            Some(top_level) if options.is_tool => Some(top_level.for_host(self.languages)),
            _ if options.flags[flag::PLATFORM_SUFFIX].as_deref() == Some("noconfig") => None,
            top_level => top_level.cloned(),
        };
        let folder = naming::folder(&options, baseline.as_ref(), uses_modules);
        let checksum = name(&options.digest().to_string());
        let Options { flags, settings, is_tool } = options;
        let root = |kind: &str| name(&format!("bazel-out/{folder}/{kind}"));
        let checks_visibility = flags[flag::CHECK_VISIBILITY];
        Configuration {
            name: name(&folder),
            checksum,
            bin_dir: root("bin"),
            genfiles_dir: root(if flags[flag::INCOMPATIBLE_MERGE_GENFILES_DIRECTORY] { "bin" } else { "genfiles" }),
            shell_environment: environment::shell_environment(&flags, self.languages),
            allows_analysis_failures: flags[flag::ALLOW_ANALYSIS_FAILURES],
            checks_visibility,
            checks_condition_visibility: checks_visibility
                && self.invocation.flags[flag::INCOMPATIBLE_ENFORCE_CONFIG_SETTING_VISIBILITY],
            platform: OnceLock::new(),
            exec_configs: RwLock::default(),
            flags,
            settings,
            is_tool,
        }
    }
}

/// A label as text that no repository mapping changes.
fn canonical(label: Label) -> String {
    format!("@@{}//{}:{}", label.repo, label.package, label.name)
}

impl Configuration {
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

impl PartialEq for Configuration {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Configuration {}

impl Hash for Configuration {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
