//! How a crate of native rules plugs into analysis, which itself knows no programming language.

use braze_core::{Dialect, Error, Label, Name, Result};
use braze_graph::Spawn;
use braze_load::{Attr, RuleClass};
use braze_options::ConfigFlags;
use braze_starlark::{Globals, Value};

use crate::{Analyzer, Attributes, Config};

/// The languages that the binary registers.
pub type Languages = &'static [&'static dyn Language];

/// A crate of native rules. Every method but `rules` is optional.
pub trait Language: Sync {
    fn rules(&self) -> Vec<RuleClass>;

    /// Adds its providers and modules to the globals of .bzl files.
    fn define_globals(&self, _globals: &mut Globals, _dialect: Dialect) {}

    /// Its name in `ctx.fragments` and `configuration_field`; empty if it has no fragment.
    fn fragment_name(&self) -> &'static str {
        ""
    }

    fn fragment(&self, _analyzer: &'static Analyzer, _config: Config) -> Value {
        Value::None
    }

    /// The label that a `configuration_field` of its fragment stands for.
    fn configuration_field(&self, _analyzer: &Analyzer, _config: Config, _field: &str) -> Result<Option<Label>> {
        Ok(None)
    }

    /// Adds to a command of any rule what only the language knows of commands with this mnemonic.
    fn complete_spawn(&self, _mnemonic: Name, _spawn: &mut Spawn) {}

    /// Whether the configuration finds toolchains of this type by other means than resolution.
    fn bypasses_resolution(&self, _toolchain_type: Label, _config: Config) -> bool {
        false
    }

    /// Whether an attribute that is declared for tools leaves this rule's dependencies in its own configuration.
    fn skips_exec_transition(&self, _attr: &Attr, _attributes: &Attributes, _dialect: Dialect) -> bool {
        false
    }

    /// Why the command line's flags cannot be carried out in this workspace, if so.
    fn refusal_of_flags(&self, _analyzer: &Analyzer) -> Result<Option<Error>> {
        Ok(None)
    }

    /// Changes its flags from what they are for targets to what they are for tools.
    fn adapt_for_tools(&self, _flags: &mut ConfigFlags) {}

    /// The variables that every action inherits for its sake.
    fn inherited_variables<'a>(&self, _flags: &'a ConfigFlags) -> Vec<&'a str> {
        Vec::new()
    }

    /// The execution groups that any rule may name without declaring them.
    fn implicit_exec_groups(&self) -> &'static [&'static str] {
        &[]
    }

    /// The attributes, besides `toolchains`, whose targets give a rule Make variables.
    fn make_variable_attributes(&self) -> &'static [&'static str] {
        &[]
    }
}

pub(crate) fn of_fragment(languages: Languages, fragment: &str) -> Option<&'static dyn Language> {
    languages.iter().copied().find(|language| language.fragment_name() == fragment)
}
