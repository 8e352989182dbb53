//! Aspects and subrules.

use std::any::Any;
use std::sync::Arc;

use braze_core::Name;
use braze_starlark::Value;

use super::{Attrs, ExecGroup, ExportedName, Implementation, ToolchainRequirement};
use crate::{ProviderKey, RequiredProviders};

/// The attributes along which an aspect goes on to dependencies.
#[derive(Clone)]
pub enum Propagation {
    All,
    Named(Vec<Name>),
}

impl Propagation {
    pub fn follows(&self, attr_name: Name) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(&attr_name),
        }
    }
}

/// In Starlark it is a value that downcasts to `&'static AspectClass`.
pub struct AspectClass {
    pub exported: ExportedName,
    pub implementation: Implementation,
    /// The public ones are parameters, which take their values from the rule that asks for the aspect.
    pub attrs: Attrs,
    pub attr_aspects: Propagation,
    /// Empty accepts every target.
    pub required_providers: RequiredProviders,
    /// Empty sees no other aspect.
    pub required_aspect_providers: RequiredProviders,
    pub requires: Vec<&'static AspectClass>,
    pub provides: Vec<ProviderKey>,
    /// Its toolchains, those of its subrules included, and constraints.
    pub exec: ExecGroup,
    pub exec_groups: Vec<(Name, ExecGroup)>,
    pub apply_to_generating_rules: bool,
    pub subrules: Vec<&'static Subrule>,
}

impl AspectClass {
    pub fn native(name: &str, implementation: impl Any + Send + Sync) -> Self {
        Self::new(ExportedName::native(name), Implementation::Native(Arc::new(implementation)))
    }

    pub(crate) fn new(exported: ExportedName, implementation: Implementation) -> Self {
        Self {
            exported,
            implementation,
            attrs: Attrs::default(),
            attr_aspects: Propagation::Named(Vec::new()),
            required_providers: RequiredProviders::default(),
            required_aspect_providers: RequiredProviders::default(),
            requires: Vec::new(),
            provides: Vec::new(),
            exec: ExecGroup::default(),
            exec_groups: Vec::new(),
            apply_to_generating_rules: false,
            subrules: Vec::new(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.exported.name()
    }
}

impl std::fmt::Display for AspectClass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.exported.file() {
            Some(file) => write!(f, "{file}%{}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

/// Calling one runs [`crate::Builtins::call_subrule`].
pub struct Subrule {
    pub exported: ExportedName,
    pub implementation: Value,
    /// The name of each keyword that the implementation takes, and of the attribute that it became in the rule.
    pub attrs: Vec<(Name, &'static crate::Attr)>,
    pub toolchains: Vec<ToolchainRequirement>,
    pub subrules: Vec<&'static Subrule>,
}
