//! How a crate of native rules plugs into analysis, which itself knows no programming language.

use braze_core::Label;
use braze_load::RuleClass;
use braze_options::{ConfigFlags, Flag};
use braze_starlark::{Globals, Value};

use crate::{Analyzer, Config};

/// The languages that the binary registers.
pub type Languages = &'static [&'static dyn Language];

pub trait Language: Sync {
    fn rules(&self) -> Vec<RuleClass>;

    /// Adds its providers and modules to the globals of .bzl files.
    fn define_globals(&self, globals: &mut Globals);

    /// Its name in `ctx.fragments` and `configuration_field`.
    fn fragment_name(&self) -> &'static str;

    fn fragment(&self, analyzer: &'static Analyzer, config: Config) -> Value;

    /// The flag whose label a `configuration_field` of its fragment stands for.
    fn configuration_field(&self, field: &str, config: Config) -> Option<&'static Flag>;

    /// Whether the configuration finds toolchains of this type by other means than resolution.
    fn bypasses_resolution(&self, toolchain_type: Label, config: Config) -> bool;

    /// Changes its flags from what they are for targets to what they are for tools.
    fn adapt_for_tools(&self, flags: &mut ConfigFlags);

    /// The variables that every action inherits for its sake.
    fn inherited_variables<'a>(&self, flags: &'a ConfigFlags) -> Vec<&'a str>;

    /// The execution groups that any rule may name without declaring them.
    fn implicit_exec_groups(&self) -> &'static [&'static str];

    /// The attributes, besides `toolchains`, whose targets give a rule Make variables.
    fn make_variable_attributes(&self) -> &'static [&'static str];
}

pub(crate) fn of_fragment(languages: Languages, fragment: &str) -> Option<&'static dyn Language> {
    languages.iter().copied().find(|language| language.fragment_name() == fragment)
}
