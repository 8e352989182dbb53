//! Aspects and subrules.

use braze_core::{Dialect, Label, Name, Result, bail, name};
use braze_starlark::{ArcStr, Value};

use super::{Attrs, ExecGroup, ExportedName, ToolchainRequirement};
use crate::{LabelContext, ProviderKey, RequiredProviders};

/// The attributes, or the types of toolchain, along which an aspect goes on to dependencies.
#[derive(Clone)]
pub enum Propagation<T> {
    All,
    Named(Vec<T>),
    /// A function that gives one of the others for each rule.
    Computed(Value),
}

impl<T> Default for Propagation<T> {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

impl<T: PartialEq> Propagation<T> {
    pub fn follows(&self, edge: T) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(&edge),
            Self::Computed(_) => false,
        }
    }

    pub fn function(&self) -> Option<&Value> {
        if let Self::Computed(function) = self { Some(function) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Named(names) if names.is_empty())
    }
}

impl Propagation<Name> {
    /// From a function, `["*"]` or a list of names.
    pub fn along_attributes(value: &Value) -> Result<Self> {
        if value.is_callable() {
            return Ok(Self::Computed(value.clone()));
        }
        let names: Vec<Name> = value.unpack("attr_aspects")?;
        match (names.contains(&name!("*")), names.len()) {
            (true, 1) => Ok(Self::All),
            (true, _) => bail!("'*' must be the only string in 'attr_aspects' list"),
            (false, _) => Ok(Self::Named(names)),
        }
    }
}

impl Propagation<Label> {
    /// From a function or a list of labels. Before Bazel 9.2, `"*"` is a label like any other here.
    pub fn along_toolchains(value: &Value, context: &LabelContext, dialect: Dialect) -> Result<Self> {
        if value.is_callable() {
            return Ok(Self::Computed(value.clone()));
        }
        if dialect.at_least(9, 2) && value.as_slice().is_some_and(|items| *items == [Value::from("*")]) {
            return Ok(Self::All);
        }
        Ok(Self::Named(context.labels(value).map_err(|error| error.context("in 'toolchains_aspects'"))?.to_vec()))
    }
}

/// In Starlark it is a value that downcasts to `&'static AspectClass`.
#[derive(Default)]
pub struct AspectClass {
    pub exported: ExportedName,
    pub implementation: Value,
    /// The public ones are parameters, which take their values from the rule that asks for the aspect.
    pub attrs: Attrs,
    pub attr_aspects: Propagation<Name>,
    pub toolchains_aspects: Propagation<Label>,
    /// Says for each rule whether the aspect applies to it.
    pub propagation_predicate: Option<Value>,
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
    pub doc: ArcStr,
}

impl AspectClass {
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
