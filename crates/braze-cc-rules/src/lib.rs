//! The C and C++ rules, and `cc_common`. The actions themselves come from `braze-cc`.

mod actions;
mod common;
mod fragment;
mod options;
mod rules;
mod site;
mod values;

use braze_analysis::{Analyzer, Config, Language};
use braze_core::Label;
use braze_load::RuleClass;
use braze_options::{ConfigFlags, Flag, flag};
use braze_starlark::{Globals, Value};

pub use self::values::CcInfoValue;

/// What the binary registers with analysis.
pub struct Cc;

impl Language for Cc {
    fn rules(&self) -> Vec<RuleClass> {
        rules::all()
    }

    fn define_globals(&self, globals: &mut Globals) {
        for provider in [
            &values::CC_INFO,
            &common::CC_TOOLCHAIN_CONFIG_INFO,
            &rules::CC_SHARED_LIBRARY_HINT_INFO,
            &rules::CC_SHARED_LIBRARY_INFO,
            &rules::DEBUG_PACKAGE_INFO,
        ] {
            globals.set(provider.id().name(), provider.id());
        }
        globals.namespace("cc_common", common::define);
    }

    fn fragment_name(&self) -> &'static str {
        "cpp"
    }

    fn fragment(&self, analyzer: &'static Analyzer, config: Config) -> Value {
        fragment::CppFragment { analyzer, config }.into()
    }

    fn configuration_field(&self, field: &str, config: Config) -> Option<&'static Flag> {
        match field {
            "cc_toolchain" if resolves_by_platform(config) => None,
            "cc_toolchain" => Some(flag::CROSSTOOL_TOP.definition()),
            _ => Flag::find(field).filter(|flag| flag.is_label()),
        }
    }

    fn bypasses_resolution(&self, toolchain_type: Label, config: Config) -> bool {
        toolchain_type == rules::toolchain_type() && !resolves_by_platform(config)
    }

    fn adapt_for_tools(&self, flags: &mut ConfigFlags) {
        options::adapt_for_tools(flags);
    }

    fn inherited_variables<'a>(&self, flags: &'a ConfigFlags) -> Vec<&'a str> {
        if !flags[flag::SITE_TOOLCHAIN] {
            return Vec::new();
        }
        site::VARIABLES.into_iter().chain(flags[flag::SITE_VARIABLES].iter().map(String::as_str)).collect()
    }

    fn implicit_exec_groups(&self) -> &'static [&'static str] {
        &[actions::LINK_GROUP]
    }

    fn make_variable_attributes(&self) -> &'static [&'static str] {
        &["_cc_toolchain"]
    }
}

/// Otherwise `--crosstool_top` and `--cpu` choose the toolchain.
fn resolves_by_platform(config: Config) -> bool {
    config.flags[flag::INCOMPATIBLE_ENABLE_CC_TOOLCHAIN_RESOLUTION]
}
