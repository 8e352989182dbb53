//! The configuration in which tools are built.

use braze_core::Result;
use braze_options::{Strip, flag};

use super::{Config, Options, canonical};
use crate::Analyzer;
use crate::toolchains::Platform;

impl Options {
    /// For tools that run on the host platform.
    pub(super) fn for_host(&self) -> Self {
        let mut flags = self.flags.clone();
        // These concern only what the user asked for.
        flags.reset(flag::ALLOW_ANALYSIS_FAILURES);
        flags.reset(flag::CC_OUTPUT_DIRECTORY_TAG);
        flags.reset(flag::CUSTOM_MALLOC);
        flags.reset(flag::DYNAMIC_MODE);
        flags.reset(flag::FISSION);
        flags.reset(flag::FORCE_PIC);
        flags.reset(flag::PLATFORM_SUFFIX);
        flags.reset(flag::STAMP);
        flags.reset(flag::STRIPOPT);

        flags.copy(flag::HOST_ACTION_ENV, flag::ACTION_ENV);
        flags.copy(flag::HOST_COMPILATION_MODE, flag::COMPILATION_MODE);
        flags.copy(flag::HOST_COMPILER, flag::COMPILER);
        flags.copy(flag::HOST_CONLYOPT, flag::CONLYOPT);
        flags.copy(flag::HOST_CPU, flag::CPU);
        flags.copy(flag::HOST_LINKOPT, flag::LINKOPT);
        flags.copy(flag::HOST_PER_FILE_COPT, flag::PER_FILE_COPT);
        if flags[flag::INCOMPATIBLE_USE_HOST_FEATURES] {
            flags.copy(flag::HOST_FEATURES, flag::FEATURES);
        }
        if flags[flag::HOST_CROSSTOOL_TOP].is_some() {
            flags.copy(flag::HOST_CROSSTOOL_TOP, flag::CROSSTOOL_TOP);
        }

        let without_debug_info = |options: &[String]| [&["-g0".to_owned()], options].concat();
        flags.set(flag::COPT, without_debug_info(&flags[flag::HOST_COPT]));
        flags.set(flag::CXXOPT, without_debug_info(&flags[flag::HOST_CXXOPT]));
        flags.set(flag::STRIP, Strip::Always);
        flags.set(flag::PLATFORMS, Vec::from_iter(flags[flag::HOST_PLATFORM].clone()));
        Self { flags, settings: self.settings.clone(), is_tool: true }
    }
}

impl Analyzer {
    pub fn exec_config(&'static self, config: Config, platform: &Platform) -> Result<Config> {
        if let Some((_, known)) = config.exec_configs.read().iter().find(|(label, _)| *label == platform.label) {
            return Ok(known);
        }
        let mut options = config.options().for_host();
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
