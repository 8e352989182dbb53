//! The attributes of a rule or an aspect in one configuration.

use braze_core::Name;
use braze_load::{Attr, AttrValue, Attrs, Rule};

use crate::Target;

/// One edge of the graph.
#[derive(Clone, Copy)]
pub struct Dependency {
    pub attribute: Name,
    pub target: Target,
    /// Its key in `ctx.split_attr`, if a transition split the configuration.
    pub split: Option<Name>,
}

#[derive(Clone)]
pub struct Attributes {
    pub definitions: &'static Attrs,
    /// `None` for an aspect's own attributes.
    pub rule: Option<&'static Rule>,
    /// The values that the configuration decided, by their place in `definitions`.
    pub(crate) chosen: Vec<(usize, AttrValue)>,
    /// In the order of the attributes, and within each as written.
    pub deps: Vec<Dependency>,
}

impl Attributes {
    pub(crate) fn new(definitions: &'static Attrs, rule: Option<&'static Rule>) -> Self {
        Self { definitions, rule, chosen: Vec::new(), deps: Vec::new() }
    }

    /// [`AttrValue::None`] if there is no such attribute.
    pub fn get(&self, name: &str) -> &AttrValue {
        self.definitions.index_of(name).map_or(&AttrValue::None, |index| self.value_at(index))
    }

    pub fn value_at(&self, index: usize) -> &AttrValue {
        match (self.chosen.iter().find(|(at, _)| *at == index), self.rule) {
            (Some((_, value)), _) => value,
            (None, Some(rule)) => rule.value_at(index),
            (None, None) => &self.definitions[index].default,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static Attr, &AttrValue)> {
        self.definitions.iter().enumerate().map(|(index, attr)| (*attr, self.value_at(index)))
    }

    pub fn edges(&self, attribute: &str) -> &[Dependency] {
        let Some(wanted) = self.definitions.find(attribute).map(|attr| attr.name) else { return &[] };
        let start = self.deps.iter().take_while(|dep| dep.attribute != wanted).count();
        let length = self.deps[start..].iter().take_while(|dep| dep.attribute == wanted).count();
        &self.deps[start..start + length]
    }
}

impl Dependency {
    /// An edge that no attribute of the rule stands for.
    pub(crate) fn hidden(reason: Name, target: Target) -> Self {
        Self { attribute: reason, target, split: None }
    }
}
