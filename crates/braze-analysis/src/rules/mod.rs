//! The built-in rules that belong to no [`crate::Language`] and are written in Rust.

pub mod alias;
mod config_setting;
mod files;
mod genrule;
pub mod package_group;
mod platforms;

use braze_core::Result;
use braze_load::RuleClass;

use crate::RuleContext;
use crate::providers::Providers;

/// The implementation of a rule that is written in Rust.
pub struct NativeRule(pub fn(&RuleContext) -> Result<Providers>);

pub fn native_rule(kind: &str, implementation: fn(&RuleContext) -> Result<Providers>) -> RuleClass {
    RuleClass::native(kind, NativeRule(implementation))
}

pub(crate) fn all() -> Vec<RuleClass> {
    let single = vec![config_setting::class(), genrule::class()];
    [single, alias::classes(), files::classes(), platforms::classes()].into_iter().flatten().collect()
}

/// Common attributes that make no sense for a rule that builds nothing.
const ABOUT_BUILDING: [&str; 5] =
    ["exec_compatible_with", "exec_group_compatible_with", "exec_properties", "target_compatible_with", "toolchains"];
