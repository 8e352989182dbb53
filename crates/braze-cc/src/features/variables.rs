//! Build variables: what one action tells the toolchain about itself.

use std::sync::Arc;

use braze_core::{Artifact, Name, name};

#[derive(Clone, Debug)]
pub enum Variable {
    Text(Name),
    Flag(bool),
    List(Arc<[Name]>),
    Sequence(Arc<[Variable]>),
    Record(Arc<[(Name, Variable)]>),
}

impl Variable {
    pub(super) fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::Flag(flag) => *flag,
            Self::List(items) => !items.is_empty(),
            Self::Sequence(items) => !items.is_empty(),
            Self::Record(_) => true,
        }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Flag(flag) => Some(if *flag { "1" } else { "0" }),
            _ => None,
        }
    }

    fn field(&self, wanted: Name) -> Option<&Self> {
        let Self::Record(fields) = self else { return None };
        fields.iter().find(|(field, _)| *field == wanted).map(|(_, value)| value)
    }
}

impl From<Name> for Variable {
    fn from(text: Name) -> Self {
        Self::Text(text)
    }
}

impl From<Artifact> for Variable {
    fn from(file: Artifact) -> Self {
        Self::Text(file.path())
    }
}

impl From<bool> for Variable {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<Vec<Name>> for Variable {
    fn from(items: Vec<Name>) -> Self {
        Self::List(items.into())
    }
}

/// A reference to a variable, or to a field of one, as in `libraries_to_link.type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableName {
    pub(super) whole: Name,
    field_of: Option<(Name, Name)>,
}

impl VariableName {
    pub fn new(text: &str) -> Self {
        Self { whole: name(text), field_of: text.rsplit_once('.').map(|(record, field)| (name(record), name(field))) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Variables {
    parent: Option<Arc<Variables>>,
    entries: Vec<(Name, Variable)>,
}

impl Variables {
    pub fn extending(parent: &Arc<Self>) -> Self {
        Self { parent: Some(parent.clone()), entries: Vec::new() }
    }

    pub fn set(&mut self, name: Name, value: impl Into<Variable>) {
        self.entries.push((name, value.into()));
    }

    pub fn set_some(&mut self, name: Name, value: Option<impl Into<Variable>>) {
        self.entries.extend(value.map(|value| (name, value.into())));
    }

    /// Makes the variable available, with no text, if `present`.
    pub fn mark(&mut self, name: Name, present: bool) {
        self.set_some(name, present.then(Name::default));
    }

    pub fn set_all(&mut self, entries: &[(Name, Variable)]) {
        self.entries.extend_from_slice(entries);
    }

    /// Sets all that `other` has, its own or inherited.
    pub fn overlay(&mut self, other: &Self) {
        if let Some(parent) = &other.parent {
            self.overlay(parent);
        }
        self.set_all(&other.entries);
    }

    pub fn text(&self, name: Name) -> Option<&str> {
        self.get(name)?.as_text()
    }

    fn get(&self, wanted: Name) -> Option<&Variable> {
        let own = self.entries.iter().rev().find(|(name, _)| *name == wanted);
        own.map(|(_, value)| value).or_else(|| self.parent.as_ref()?.get(wanted))
    }
}

/// The variables, with the name of each list being iterated over standing for its current item.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    Top(&'a Variables),
    Item { list: Name, item: &'a Variable, outer: &'a Scope<'a> },
}

impl<'a> Scope<'a> {
    pub(super) fn get(self, variable: VariableName) -> Option<&'a Variable> {
        self.named(variable.whole).or_else(|| {
            let (record, field) = variable.field_of?;
            self.named(record)?.field(field)
        })
    }

    fn named(self, wanted: Name) -> Option<&'a Variable> {
        match self {
            Self::Top(variables) => variables.get(wanted),
            Self::Item { list, item, .. } if list == wanted => Some(item),
            Self::Item { outer, .. } => outer.named(wanted),
        }
    }
}
