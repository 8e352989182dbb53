//! The C and C++ rules, and `cc_common`. The actions themselves come from `braze-cc`.

mod actions;
mod common;
mod fragment;
mod internal;
mod options;
mod profiles;
mod rules;
mod site;
mod values;

use braze_analysis::{Analyzer, Attributes, Config, Language};
use braze_core::{Dialect, Error, Label, Name, Result};
use braze_graph::{Spawn, Workload};
use braze_load::{Attr, RuleClass};
use braze_options::{ConfigFlags, flag};
use braze_starlark::{Globals, Value};

pub use self::values::cc_info_of;

/// What the binary registers with analysis.
pub struct Cc;

impl Language for Cc {
    fn rules(&self) -> Vec<RuleClass> {
        rules::all()
    }

    fn define_globals(&self, globals: &mut Globals, dialect: Dialect) {
        for provider in [
            &values::CC_INFO,
            &common::CC_TOOLCHAIN_CONFIG_INFO,
            &rules::CC_SHARED_LIBRARY_HINT_INFO,
            &rules::CC_SHARED_LIBRARY_INFO,
            &rules::DEBUG_PACKAGE_INFO,
        ] {
            globals.set(provider.id().name(), provider.id());
        }
        globals.namespace("cc_common", |members| common::define(members, dialect));
    }

    fn fragment_name(&self) -> &'static str {
        "cpp"
    }

    fn fragment(&self, analyzer: &'static Analyzer, config: Config) -> Value {
        fragment::CppFragment::new(analyzer, config).into()
    }

    fn configuration_field(&self, analyzer: &Analyzer, config: Config, field: &str) -> Result<Option<Label>> {
        fragment::configuration_field(analyzer, config, field)
    }

    fn complete_spawn(&self, mnemonic: Name, spawn: &mut Spawn) {
        // rules_cc runs its links as any Starlark rule runs a command.
        if mnemonic == "CppLink" || mnemonic == "CppLTOIndexing" {
            spawn.workload = Workload::Link;
            spawn.helpers = braze_cc::helpers_of_driver();
        }
    }

    fn bypasses_resolution(&self, toolchain_type: Label, config: Config) -> bool {
        toolchain_type == rules::toolchain_type() && !resolves_by_platform(config)
    }

    fn skips_exec_transition(&self, attr: &Attr, attributes: &Attributes, dialect: Dialect) -> bool {
        rules::is_file_for_target(attr, attributes, dialect)
    }

    fn refusal_of_flags(&self, analyzer: &Analyzer) -> Result<Option<Error>> {
        match profiles::refuse(&analyzer.invocation.flags.configuration()) {
            Err(refusal) if analyzer.loader.repos.running_rules_cc()?.is_none() => Ok(Some(refusal)),
            _ => Ok(None),
        }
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
