//! What a rule, aspect or transition is. Definitions live forever and are compared by identity.

mod aspect;
mod common;
mod rule;

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use braze_core::{Label, Location, Name, RepoMapping};
use braze_starlark::Value;
use rustc_hash::FxHashMap;

pub use self::aspect::{AspectClass, Propagation, Subrule};
pub(crate) use self::common::COMMON_ATTRS;
pub use self::rule::{BuildSetting, ImplicitOutputs, RuleClass};
use crate::Attr;
use crate::environment::BUILTINS_REPO;

#[derive(Clone)]
pub enum Implementation {
    Starlark(Value),
    /// Whatever analysis registered.
    Native(Arc<dyn Any + Send + Sync>),
}

/// The name of a definition, and the .bzl file that gave it. It is set by the first assignment to a global.
#[derive(Default)]
pub struct ExportedName(OnceLock<(Name, Option<Label>)>);

impl ExportedName {
    pub(crate) fn native(name: &str) -> Self {
        Self(OnceLock::from((Name::from(name), None)))
    }

    pub fn set(&self, name: Name, file: Label) {
        self.0.get_or_init(|| (name, Some(file).filter(|file| file.repo != BUILTINS_REPO)));
    }

    pub fn is_set(&self) -> bool {
        self.0.get().is_some()
    }

    pub fn name(&self) -> &'static str {
        self.interned().as_str()
    }

    pub(crate) fn interned(&self) -> Name {
        self.0.get().map_or_else(|| Name::from("<unexported>"), |(name, _)| *name)
    }

    /// `None` for a native definition.
    pub fn file(&self) -> Option<Label> {
        self.0.get()?.1
    }
}

/// Attributes in the order of their declaration, with an index by name.
#[derive(Clone, Default)]
pub struct Attrs {
    list: Vec<&'static Attr>,
    index: FxHashMap<&'static str, usize>,
}

impl Attrs {
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Option<&'static Attr> {
        self.index_of(name).map(|index| self.list[index])
    }

    /// Adds `attr`, in the place of any other of its name.
    pub fn insert(&mut self, attr: Attr) {
        self.insert_shared(Box::leak(Box::new(attr)));
    }

    pub(crate) fn insert_shared(&mut self, attr: &'static Attr) {
        match self.index_of(&attr.name) {
            Some(index) => self.list[index] = attr,
            None => {
                self.index.insert(attr.name.as_str(), self.list.len());
                self.list.push(attr);
            }
        }
    }
}

impl Deref for Attrs {
    type Target = [&'static Attr];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl FromIterator<&'static Attr> for Attrs {
    fn from_iter<I: IntoIterator<Item = &'static Attr>>(attrs: I) -> Self {
        let mut all = Self::default();
        attrs.into_iter().for_each(|attr| all.insert_shared(attr));
        all
    }
}

/// How the configuration changes on the way to a dependency, or into a rule.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Cfg {
    #[default]
    Target,
    /// For the execution platform of the rule, or of one of its exec groups.
    Exec(Option<Name>),
    Starlark(&'static TransitionDef),
    /// `config.none()`
    NoConfig,
}

impl Cfg {
    /// What must be frozen with it.
    pub(crate) fn starlark_values(&self) -> impl Iterator<Item = Value> + use<> {
        let values = match self {
            Self::Starlark(TransitionDef { body: TransitionBody::Function(function), .. }) => {
                std::slice::from_ref(function)
            }
            Self::Starlark(TransitionDef { body: TransitionBody::Fixed(values), .. }) => values,
            _ => &[],
        };
        values.iter().cloned()
    }
}

/// An input or output of a transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    /// As it was written, which is its key in the function's dicts.
    pub written: Name,
    pub id: SettingId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SettingId {
    /// `//command_line_option:NAME`
    Flag(Name),
    BuildSetting(Label),
}

pub enum TransitionBody {
    /// Takes `settings` and `attr`.
    Function(Value),
    /// `analysis_test_transition`: a value for each output, in their order.
    Fixed(Vec<Value>),
}

pub struct TransitionDef {
    pub body: TransitionBody,
    pub inputs: Vec<Setting>,
    pub outputs: Vec<Setting>,
    pub location: Location,
    /// The .bzl file that defines it, and what labels in the values that it returns are read through.
    pub file: Label,
    pub mapping: &'static RepoMapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ToolchainRequirement {
    pub toolchain_type: Label,
    pub mandatory: bool,
}

/// What a set of actions needs from its execution platform.
#[derive(Clone, Debug, Default)]
pub struct ExecGroup {
    pub toolchains: Vec<ToolchainRequirement>,
    pub exec_compatible_with: Vec<Label>,
}

/// Implements `Eq` and `Hash` by address, for types whose values are made once and never move.
#[macro_export]
macro_rules! compare_by_identity {
    ($($type:ty),*) => {$(
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }
    )*};
}

compare_by_identity!(RuleClass, AspectClass, Subrule, TransitionDef);
