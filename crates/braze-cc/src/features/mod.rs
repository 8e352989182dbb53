//! The language in which a toolchain describes its command lines.

mod configuration;
mod flags;
pub(crate) mod legacy;
mod selection;
mod variables;

use std::sync::Arc;

use braze_core::Name;

pub use configuration::FeatureConfiguration;
pub use flags::{Condition, FlagGroup, Template};
pub(crate) use selection::FeatureTable;
pub use variables::{Variable, VariableName, Variables};

/// A `feature`, or an `action_config`: the two share one namespace and are switched on in the same way.
#[derive(Clone, Default)]
pub struct Feature {
    pub name: Name,
    /// Whether every target requests it.
    pub enabled: bool,
    pub flag_sets: Vec<Arc<FlagSet>>,
    pub env_sets: Vec<EnvSet>,
    /// It stays on only if all the features of at least one of these lists are.
    pub requires: Vec<Vec<Name>>,
    pub implies: Vec<Name>,
    /// Names that no two enabled features may share.
    pub provides: Vec<Name>,
    /// Set for an action config, which is named after its action.
    pub tools: Option<Vec<Tool>>,
}

#[derive(Clone, Default)]
pub struct FlagSet {
    pub actions: Vec<Name>,
    pub with_features: Vec<WithFeatures>,
    pub groups: Vec<FlagGroup>,
}

#[derive(Clone, Default)]
pub struct EnvSet {
    pub actions: Vec<Name>,
    pub with_features: Vec<WithFeatures>,
    pub entries: Vec<EnvEntry>,
}

#[derive(Clone)]
pub struct EnvEntry {
    pub key: Name,
    pub value: Template,
    pub if_available: Option<VariableName>,
}

/// One of the alternatives under which a flag set, an environment or a tool applies.
#[derive(Clone, Default)]
pub struct WithFeatures {
    pub features: Vec<Name>,
    pub not_features: Vec<Name>,
}

#[derive(Clone, Default)]
pub struct Tool {
    pub path: Name,
    /// Otherwise a relative path starts at the package of the `cc_toolchain`.
    pub from_execution_root: bool,
    pub with_features: Vec<WithFeatures>,
    pub requirements: Vec<Name>,
}
