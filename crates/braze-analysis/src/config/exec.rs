//! The configuration in which tools are built.

use braze_core::Result;
use braze_options::flag;

use super::{Config, Options, canonical};
use crate::toolchains::Platform;
use crate::{Analyzer, Languages};

impl Options {
    /// For tools that run on the host platform.
    pub(super) fn for_host(&self, languages: Languages) -> Self {
        let mut flags = self.flags.clone();
        // These concern only what the user asked for.
        flags.reset(flag::ALLOW_ANALYSIS_FAILURES);
        flags.reset(flag::PLATFORM_SUFFIX);
        flags.reset(flag::STAMP);

        flags.copy(flag::HOST_ACTION_ENV, flag::ACTION_ENV);
        flags.copy(flag::HOST_COMPILATION_MODE, flag::COMPILATION_MODE);
        flags.copy(flag::HOST_CPU, flag::CPU);
        if flags[flag::INCOMPATIBLE_USE_HOST_FEATURES] {
            flags.copy(flag::HOST_FEATURES, flag::FEATURES);
        }
        for language in languages {
            language.adapt_for_tools(&mut flags);
        }
        flags.set(flag::PLATFORMS, Vec::from_iter(flags[flag::HOST_PLATFORM].clone()));
        Self { flags, settings: self.settings.clone(), is_tool: true }
    }
}

impl Analyzer {
    pub fn exec_config(&'static self, config: Config, platform: &Platform) -> Result<Config> {
        if let Some((_, known)) = config.exec_configs.read().iter().find(|(label, _)| *label == platform.label) {
            return Ok(known);
        }
        let mut options = config.options().for_host(self.languages);
        // The host platform is usually named through an alias.
        if self.host_platform(config)?.label != platform.label {
            options.flags.set(flag::PLATFORMS, vec![canonical(platform.label)]);
        }
        self.apply_platform_flags(&mut options)?;
        let made = self.intern(options);
        config.exec_configs.write().push((platform.label, made));
        Ok(made)
    }
}
