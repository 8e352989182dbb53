//! Makes configurations, each once: the command line's, those for tools, and those that transitions lead to.

use std::sync::OnceLock;

use braze_core::{OnceMap, Result};
use braze_load::Loader;
use braze_options::stage::Loading;
use braze_options::{Invocation, flag};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::platform_flags::Mappings;
use super::{Config, Configuration, Options, settings};
use crate::flag_labels::canonical;
use crate::toolchains::Platform;
use crate::{Graph, Languages};

pub struct Configurations {
    pub(super) invocation: &'static Invocation<Loading>,
    pub(super) loader: &'static Loader,
    languages: Languages,
    pub(super) graph: &'static Graph,
    pub(super) mappings: OnceLock<Result<Mappings>>,
    all: RwLock<FxHashMap<Options, Config>>,
    /// The command line's options, which the names of other configurations are relative to.
    baseline: OnceLock<Options>,
    top_level: OnceMap<&'static str, Config>,
    /// What `coverage` has worked out from its tests, before any configuration was asked for.
    pub(crate) instrumentation_filter: OnceLock<String>,
}

impl Configurations {
    pub(crate) fn new(invocation: &'static Invocation<Loading>, graph: &'static Graph, languages: Languages) -> Self {
        Self {
            invocation,
            loader: graph.loader,
            languages,
            graph,
            mappings: OnceLock::new(),
            all: RwLock::default(),
            baseline: OnceLock::new(),
            top_level: OnceMap::new("the command line's configuration"),
            instrumentation_filter: OnceLock::new(),
        }
    }

    /// The configuration that the command line describes.
    pub fn top_level(&self) -> Result<Config> {
        self.top_level.get(&"build settings", || {
            let mut flags = self.invocation.flags.configuration();
            if let Some(filter) = self.instrumentation_filter.get() {
                flags.set_text(flag::INSTRUMENTATION_FILTER.name(), filter)?;
            }
            let names_platform = !flags[flag::PLATFORMS].is_empty();
            // Both platforms are spelt out, so that naming the default makes no other configuration.
            flags.set(flag::HOST_PLATFORM, Some(canonical(self.graph.host_platform_label(&flags)?)));
            flags.set(flag::PLATFORMS, vec![canonical(self.graph.target_platform_label(&flags)?)]);
            let settings = settings::of_command_line(self.loader, self.invocation)?;
            let mut options = Options { flags, settings, is_tool: false };
            if names_platform {
                self.apply_platform_flags(&mut options)?;
            } else {
                self.infer_platform(&mut options)?;
            }
            Ok(self.intern(self.baseline.get_or_init(|| options).clone()))
        })
    }

    /// Those that have been made so far, in no order.
    pub fn all(&self) -> Vec<Config> {
        self.all.read().values().copied().collect()
    }

    /// The configuration of the tools that `config` runs on `platform`.
    pub fn for_tools(&self, config: Config, platform: &Platform) -> Result<Config> {
        if let Some((_, known)) = config.for_tools.read().iter().find(|(label, _)| *label == platform.label) {
            return Ok(known);
        }
        let mut options = self.for_host(&config.options());
        // The host platform is usually named through an alias.
        if self.graph.host_platform(config)?.label != platform.label {
            options.flags.set(flag::PLATFORMS, vec![canonical(platform.label)]);
        }
        self.apply_platform_flags(&mut options)?;
        let made = self.intern(options);
        config.for_tools.write().push((platform.label, made));
        Ok(made)
    }

    /// The options of tools that run on the host platform.
    fn for_host(&self, options: &Options) -> Options {
        let mut flags = options.flags.clone();
        // These concern only what the user asked for.
        flags.reset(flag::ALLOW_ANALYSIS_FAILURES);
        flags.reset(flag::COLLECT_CODE_COVERAGE);
        flags.reset(flag::INSTRUMENT_TEST_TARGETS);
        flags.reset(flag::INSTRUMENTATION_FILTER);
        flags.reset(flag::PLATFORM_SUFFIX);
        flags.reset(flag::STAMP);

        flags.copy(flag::HOST_ACTION_ENV, flag::ACTION_ENV);
        flags.copy(flag::HOST_COMPILATION_MODE, flag::COMPILATION_MODE);
        flags.copy(flag::HOST_CPU, flag::CPU);
        flags.copy(flag::HOST_JAVACOPT, flag::JAVACOPT);
        flags.copy(flag::HOST_JVMOPT, flag::JVMOPT);
        flags.copy(flag::TOOL_JAVA_RUNTIME_VERSION, flag::JAVA_RUNTIME_VERSION);
        if flags[flag::INCOMPATIBLE_USE_HOST_FEATURES] {
            flags.copy(flag::HOST_FEATURES, flag::FEATURES);
        }
        for language in self.languages {
            language.adapt_for_tools(&mut flags);
        }
        flags.set(flag::PLATFORMS, Vec::from_iter(flags[flag::HOST_PLATFORM].clone()));
        Options { flags, settings: options.settings.clone(), is_tool: true }
    }

    pub(super) fn intern(&self, options: Options) -> Config {
        if let Some(known) = self.all.read().get(&options) {
            return known;
        }
        let baseline = match self.baseline.get() {
            Some(top_level) if options.is_tool => Some(self.for_host(top_level)),
            top_level => top_level.cloned(),
        };
        let made = Configuration::new(options.clone(), baseline.as_ref(), self.invocation, self.languages);
        self.all.write().entry(options).or_insert_with(|| Box::leak(Box::new(made)))
    }
}
