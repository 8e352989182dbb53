//! The configuration in which tools are built.

use braze_core::Result;
use braze_options::{FlagValue, FlagValues};

use super::{Config, Options, canonical};
use crate::Analyzer;
use crate::toolchains::Platform;

/// Each takes the value of its `host_` form.
const FROM_HOST: [&str; 9] =
    ["action_env", "compilation_mode", "compiler", "conlyopt", "copt", "cpu", "cxxopt", "linkopt", "per_file_copt"];
/// These concern only what the user asked for.
const RESET: [&str; 9] = [
    "allow_analysis_failures",
    "cc_output_directory_tag",
    "custom_malloc",
    "dynamic_mode",
    "fission",
    "force_pic",
    "platform_suffix",
    "stamp",
    "stripopt",
];

impl Options {
    /// For tools that run on the host platform.
    pub(super) fn for_host(&self) -> Self {
        let mut flags = self.flags.clone();
        let defaults = FlagValues::new(flags.dialect());
        RESET.iter().for_each(|flag| flags.set(flag, defaults.get(flag)));
        FROM_HOST.iter().for_each(|flag| flags.set(flag, self.flags.get(&format!("host_{flag}"))));
        for flag in ["copt", "cxxopt"] {
            flags.set(flag, FlagValue::List([&["-g0".to_owned()], flags.list(flag)].concat()));
        }
        flags.set("strip", FlagValue::Text("always".to_owned()));
        if flags.bool("incompatible_use_host_features") {
            flags.set("features", flags.get("host_features"));
        }
        if !flags.get("host_crosstool_top").is_empty() {
            flags.set("crosstool_top", flags.get("host_crosstool_top"));
        }
        flags.set("platforms", FlagValue::List(flags.text("host_platform").map(str::to_owned).into_iter().collect()));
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
            options.flags.set("platforms", FlagValue::List(vec![canonical(platform.label)]));
        }
        self.apply_platform_flags(&mut options)?;
        let made = self.intern(options);
        config.exec_configs.write().push((platform.label, made));
        Ok(made)
    }
}
