//! A target in a result, with or without a configuration.

use std::hash::{Hash, Hasher};

use braze_analysis::{Config, Role};
use braze_core::Label;
use braze_load::{AttrValue, Rule, Target};

use crate::attribute::Attribute;
use crate::spelling::Spelling;

/// Lists whose order means nothing, and which are shown sorted.
const UNORDERED: [&str; 4] = ["features", "tags", "tests", "visibility"];

#[derive(Clone, Copy)]
pub struct Node {
    pub target: &'static Target,
    /// Set under `cquery` and `aquery`.
    pub configured: Option<braze_analysis::Target>,
}

impl Node {
    pub fn unconfigured(target: &'static Target) -> Self {
        Self { target, configured: None }
    }

    /// Aspects belong to the target that they were applied to.
    pub fn configured(mut configured: braze_analysis::Target) -> Self {
        while let Role::WithAspects { base, .. } | Role::Aspect { base, .. } = configured.role {
            configured = base;
        }
        Self { target: configured.declared, configured: Some(configured) }
    }

    pub fn label(self) -> Label {
        self.target.label
    }

    pub fn rule(self) -> Option<&'static Rule> {
        self.target.rule()
    }

    pub fn configuration(self) -> Option<Config> {
        self.configured?.config
    }

    pub fn checksum(self) -> &'static str {
        self.configuration().map_or("null", |configuration| configuration.checksum.as_str())
    }

    /// For a configured output file, its rule.
    pub fn generator(self) -> Option<Self> {
        if let Role::Output { rule } = self.configured?.role { Some(Self::configured(rule)) } else { None }
    }

    /// The label, followed under `cquery` by the start of the configuration's checksum.
    pub fn title(self, spelling: &Spelling) -> String {
        let label = spelling.label(self.label());
        if self.configured.is_some() { format!("{label} ({:.7})", self.checksum()) } else { label }
    }

    /// In a configuration, `select()`s are resolved.
    pub fn attributes(self) -> impl Iterator<Item = Attribute> {
        self.rule().into_iter().flat_map(move |rule| self.attributes_of(rule))
    }

    pub fn attributes_of(self, rule: &'static Rule) -> impl Iterator<Item = Attribute> {
        (0..rule.class.attrs.len()).map(move |index| self.attribute_at(rule, index))
    }

    /// A private attribute's name may start with `_`, `$` or `:`.
    pub fn attribute(self, name: &str) -> Option<Attribute> {
        let rule = self.rule()?;
        let name = name.strip_prefix(['$', ':']).map_or(name.to_owned(), |rest| format!("_{rest}"));
        Some(self.attribute_at(rule, rule.class.attrs.index_of(&name)?))
    }

    fn attribute_at(self, rule: &'static Rule, index: usize) -> Attribute {
        let definition = rule.class.attrs[index];
        let value = match self.configured.and_then(|configured| configured.attributes()) {
            _ if definition.name == "visibility" => self.target.visibility.labels().into(),
            Some(resolved) => resolved.value_at(index).clone(),
            None => rule.value_at(index).clone(),
        };
        let value = if UNORDERED.contains(&definition.name.as_str()) { sorted(value) } else { value };
        Attribute { definition, value, is_explicit: rule.is_explicit_at(index) }
    }
}

fn sorted(value: AttrValue) -> AttrValue {
    fn sort<T: Copy + Ord>(items: &[T]) -> Vec<T> {
        let mut items = items.to_vec();
        items.sort_unstable();
        items
    }
    match value {
        AttrValue::Strings(items) => sort(&items).into(),
        AttrValue::Labels(items) => sort(&items).into(),
        other => other,
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        (self.label(), self.configuration()) == (other.label(), other.configuration())
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.label(), self.configuration()).hash(state);
    }
}

/// Finds a node in a set without loading its package.
pub struct Unconfigured(pub Label);

impl Hash for Unconfigured {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0, None::<Config>).hash(state);
    }
}

impl indexmap::Equivalent<Node> for Unconfigured {
    fn equivalent(&self, node: &Node) -> bool {
        node.label() == self.0 && node.configuration().is_none()
    }
}
