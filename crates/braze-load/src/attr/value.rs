//! The values of attributes, as plain data.

use std::sync::Arc;

use braze_core::{Label, Name, Result, bail, label, name};
use braze_starlark::{Select, SelectPart, Value};

/// Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum AttrValue {
    /// A label or output that is not set.
    #[default]
    None,
    Bool(bool),
    Int(i32),
    String(Name),
    Label(Label),
    Ints(Arc<[i32]>),
    Strings(Arc<[Name]>),
    Labels(Arc<[Label]>),
    /// In the order written.
    Dict(Arc<[(AttrValue, AttrValue)]>),
    /// One `select()`.
    Select(Arc<Selector>),
    /// Parts joined by `+` or `|`, at least one of them a `select()`.
    Joined(Arc<[AttrValue]>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    /// A branch written as `None` holds the attribute's default.
    pub branches: Vec<(Label, AttrValue)>,
    /// Empty if none was given.
    pub no_match_error: Name,
}

/// `//conditions:default`
pub fn default_condition() -> Label {
    label!("", "conditions", "default")
}

/// These give an empty value when asked for another type.
impl AttrValue {
    pub fn as_bool(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn as_int(&self) -> i32 {
        if let Self::Int(number) = self { *number } else { 0 }
    }

    pub fn as_str(&self) -> &'static str {
        if let Self::String(text) = self { text.as_str() } else { "" }
    }

    pub fn as_label(&self) -> Option<Label> {
        if let Self::Label(label) = self { Some(*label) } else { None }
    }

    pub fn as_strings(&self) -> &[Name] {
        if let Self::Strings(items) = self { items } else { &[] }
    }

    /// A single label counts as a list of one.
    pub fn as_labels(&self) -> &[Label] {
        match self {
            Self::Labels(items) => items,
            Self::Label(label) => std::slice::from_ref(label),
            _ => &[],
        }
    }

    pub fn as_dict(&self) -> &[(AttrValue, AttrValue)] {
        if let Self::Dict(entries) = self { entries } else { &[] }
    }

    /// The entries of a dict from strings to strings.
    pub fn string_pairs(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.as_dict().iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl AttrValue {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Whether it is a list or dict with nothing in it.
    pub fn is_empty_collection(&self) -> bool {
        match self {
            Self::Ints(items) => items.is_empty(),
            Self::Strings(items) => items.is_empty(),
            Self::Labels(items) => items.is_empty(),
            Self::Dict(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Whether it depends on the configuration.
    pub fn has_select(&self) -> bool {
        matches!(self, Self::Select(_) | Self::Joined(_))
    }

    /// Its `select()`s, from the left, without those inside their branches.
    pub fn selectors(&self) -> Vec<&Selector> {
        match self {
            Self::Select(selector) => vec![selector],
            Self::Joined(parts) => parts.iter().flat_map(Self::selectors).collect(),
            _ => Vec::new(),
        }
    }

    /// The value without any `select()`; `choose` says which branch of each to take.
    pub fn resolve(&self, choose: &mut dyn FnMut(&Selector) -> Result<usize>) -> Result<Self> {
        match self {
            Self::Select(selector) => selector.branches[choose(selector)?].1.resolve(choose),
            Self::Joined(parts) => {
                Self::concat(&parts.iter().map(|part| part.resolve(choose)).collect::<Result<Vec<_>>>()?)
            }
            plain => Ok(plain.clone()),
        }
    }

    /// Joins values of one type that hold no `select()`.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let mut filled = parts.iter().filter(|part| !part.is_empty_collection() && !part.is_none());
        let first = match (filled.next(), filled.next()) {
            (Some(first), Some(_)) => first,
            (only, _) => return Ok(only.or(parts.first()).cloned().unwrap_or_default()),
        };
        let all = parts.iter();
        Ok(match first {
            Self::Int(_) => Self::Int(all.map(Self::as_int).fold(0, i32::wrapping_add)),
            Self::String(_) => Self::String(name(&all.map(Self::as_str).collect::<String>())),
            Self::Strings(_) => Self::Strings(all.flat_map(Self::as_strings).copied().collect()),
            Self::Labels(_) => Self::Labels(all.flat_map(Self::as_labels).copied().collect()),
            Self::Ints(_) => {
                let lists = all.filter_map(|part| if let Self::Ints(items) = part { Some(items) } else { None });
                Self::Ints(lists.flat_map(|items| items.iter().copied()).collect())
            }
            Self::Dict(_) => {
                let merged: indexmap::IndexMap<_, _> = all.flat_map(Self::as_dict).cloned().collect();
                Self::Dict(merged.into_iter().collect())
            }
            _ => bail!("values of this type cannot be concatenated"),
        })
    }

    /// Visits the labels in the value, those of every branch included, but not the conditions.
    pub fn for_each_label(&self, visit: &mut impl FnMut(Label)) {
        match self {
            Self::Label(label) => visit(*label),
            Self::Labels(labels) => labels.iter().copied().for_each(visit),
            Self::Dict(entries) => entries.iter().for_each(|(key, value)| {
                key.for_each_label(visit);
                value.for_each_label(visit);
            }),
            Self::Select(selector) => selector.branches.iter().for_each(|(_, value)| value.for_each_label(visit)),
            Self::Joined(parts) => parts.iter().for_each(|part| part.for_each_label(visit)),
            _ => {}
        }
    }

    /// Visits the conditions of every `select()`, but not `//conditions:default`.
    pub fn for_each_condition(&self, visit: &mut impl FnMut(Label)) {
        match self {
            Self::Select(selector) => selector.branches.iter().for_each(|(condition, value)| {
                if *condition != default_condition() {
                    visit(*condition);
                }
                value.for_each_condition(visit);
            }),
            Self::Joined(parts) => parts.iter().for_each(|part| part.for_each_condition(visit)),
            _ => {}
        }
    }

    /// A new Starlark value, in which labels are `Label`s.
    pub fn to_value(&self) -> Value {
        self.to_value_with(&Value::Label, false)
    }

    /// A new Starlark value, in which `label` has replaced each label, and lists are tuples if asked.
    pub fn to_value_with(&self, label: &dyn Fn(Label) -> Value, as_tuples: bool) -> Value {
        let sequence = |items: Vec<Value>| if as_tuples { Value::tuple(items) } else { Value::list(items) };
        let nested = |value: &Self| value.to_value_with(label, as_tuples);
        let condition = |key: Label| {
            if key == default_condition() {
                key.to_string().into()
            } else if as_tuples {
                label(key)
            } else {
                key.into()
            }
        };
        let part = |value: &Self| match value {
            Self::Select(selector) => SelectPart::Selector(Arc::new(braze_starlark::Selector {
                branches: selector.branches.iter().map(|(key, value)| (condition(*key), nested(value))).collect(),
                no_match_error: selector.no_match_error.as_str().into(),
            })),
            plain => SelectPart::Plain(nested(plain)),
        };
        match self {
            Self::None => Value::None,
            Self::Bool(truth) => Value::Bool(*truth),
            Self::Int(number) => Value::from(*number),
            Self::String(text) => Value::from(*text),
            Self::Label(target) => label(*target),
            Self::Ints(items) => sequence(items.iter().copied().map(Value::from).collect()),
            Self::Strings(items) => sequence(items.iter().copied().map(Value::from).collect()),
            Self::Labels(items) => sequence(items.iter().copied().map(label).collect()),
            Self::Dict(entries) => Value::dict(entries.iter().map(|(key, value)| (nested(key), nested(value)))),
            Self::Select(_) => Select::new(vec![part(self)]).into(),
            Self::Joined(parts) => Select::new(parts.iter().map(part).collect()).into(),
        }
    }
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for AttrValue {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i32 => Int, &str => String, Name => String, Label => Label);
conversions!(Vec<Name> => Strings, Vec<Label> => Labels);
