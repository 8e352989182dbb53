//! The values of all flags: those that were set, over the defaults of a dialect.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use braze_core::{Dialect, Digest, Result, did_you_mean, error};

use crate::Flag;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FlagValue {
    Unset,
    Bool(bool),
    Int(i64),
    Text(String),
    List(Vec<String>),
}

impl FlagValue {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Unset => true,
            Self::Bool(_) | Self::Int(_) => false,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
        }
    }
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.join(",").fmt(f),
        }
    }
}

/// Two of these are equal when every flag has the same value, whether it was set or is a default.
///
/// The methods that take a name are for names in braze's own code, and panic on one that is not in the table.
/// Look a user's name up with [`Flag::find`] first.
#[derive(Clone, Debug, Default)]
pub struct FlagValues {
    dialect: Dialect,
    explicit: BTreeMap<&'static str, FlagValue>,
}

fn known(name: &str) -> &'static Flag {
    Flag::find(name).unwrap_or_else(|| panic!("--{name} is not in the table of flags"))
}

impl FlagValues {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, explicit: BTreeMap::new() }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn value_of(&self, flag: &Flag) -> &FlagValue {
        self.explicit.get(flag.name).unwrap_or_else(|| flag.default_value(self.dialect))
    }

    pub fn get(&self, name: &str) -> FlagValue {
        self.value_of(known(name)).clone()
    }

    /// Whether a switch is on. `auto` counts as off, and its other words as on.
    pub fn bool(&self, name: &str) -> bool {
        self.tristate(name).unwrap_or_else(|| self.text(name).is_some_and(|word| word != "auto"))
    }

    /// `None` when the switch is neither on nor off, but `auto`.
    pub fn tristate(&self, name: &str) -> Option<bool> {
        match self.value_of(known(name)) {
            FlagValue::Bool(value) => Some(*value),
            _ => None,
        }
    }

    pub fn int(&self, name: &str) -> i64 {
        match self.value_of(known(name)) {
            FlagValue::Int(value) => *value,
            other => panic!("--{name} is {other:?}, not an integer"),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.value_of(known(name)) {
            FlagValue::Text(text) => Some(text),
            FlagValue::Unset | FlagValue::Bool(_) => None,
            other => panic!("--{name} is {other:?}, not text"),
        }
    }

    pub fn list(&self, name: &str) -> &[String] {
        match self.value_of(known(name)) {
            FlagValue::List(items) => items,
            FlagValue::Unset => &[],
            other => panic!("--{name} is {other:?}, not a list"),
        }
    }

    pub fn is_explicit(&self, name: &str) -> bool {
        self.explicit.contains_key(known(name).name)
    }

    /// Replaces the whole value.
    pub fn set(&mut self, name: &str, value: FlagValue) {
        self.explicit.insert(known(name).name, value);
    }

    /// Does what `--name=text` does at the end of a command line. The name may be a user's.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<()> {
        let flag = Flag::find(name).ok_or_else(|| {
            error!("Unrecognized option: --{name}")
                .with_optional_hint(did_you_mean(name, Flag::all().iter().map(|flag| flag.name)))
        })?;
        self.add(flag, flag.parse(text)?);
        Ok(())
    }

    pub(crate) fn add(&mut self, flag: &'static Flag, value: FlagValue) {
        match (self.explicit.get_mut(flag.name), value) {
            (Some(FlagValue::List(items)), FlagValue::List(more)) if flag.repeats => items.extend(more),
            (_, value) => drop(self.explicit.insert(flag.name, value)),
        }
    }

    /// Only the flags that belong to a build configuration.
    pub fn configuration(&self) -> Self {
        self.only(Flag::in_configuration)
    }

    pub(crate) fn only(&self, keep: impl Fn(&Flag) -> bool) -> Self {
        let mut kept = self.clone();
        kept.explicit.retain(|name, _| keep(known(name)));
        kept
    }

    /// The flags that differ from their defaults, by name.
    pub fn changed(&self) -> impl Iterator<Item = (&'static Flag, &FlagValue)> {
        let explicit = self.explicit.iter().map(|(name, value)| (known(name), value));
        explicit.filter(|(flag, value)| flag.default_value(self.dialect) != *value)
    }

    /// Equal for equal values, in every run.
    pub fn digest(&self) -> Digest {
        let mut hasher = braze_core::Hasher::default();
        hasher.field(self.dialect.version.as_str());
        for (flag, value) in self.changed() {
            hasher.field(flag.name).field(format!("{value:?}"));
        }
        hasher.finish()
    }

    fn changed_by_name(&self) -> impl Iterator<Item = (&'static str, &FlagValue)> {
        self.changed().map(|(flag, value)| (flag.name, value))
    }
}

impl PartialEq for FlagValues {
    fn eq(&self, other: &Self) -> bool {
        self.dialect == other.dialect && self.changed_by_name().eq(other.changed_by_name())
    }
}

impl Eq for FlagValues {}

impl Hash for FlagValues {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.changed_by_name().for_each(|entry| entry.hash(state));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_the_default_changes_nothing() {
        let defaults = FlagValues::default();
        let mut values = defaults.clone();
        values.set_text("compilation_mode", "OPT").unwrap();
        assert_eq!(values.text("compilation_mode"), Some("opt"));
        assert_ne!(values.digest(), defaults.digest());
        values.set_text("compilation_mode", "fastbuild").unwrap();
        assert!(values.is_explicit("compilation_mode"));
        assert_eq!((&values, values.digest()), (&defaults, defaults.digest()));
    }

    #[test]
    fn defaults_follow_the_dialect() {
        let bzlmod = |major| FlagValues::new(Dialect::of_major(major)).bool("enable_bzlmod");
        assert_eq!([3, 6, 7, 9, 12].map(bzlmod), [false, false, true, true, true]);
    }

    #[test]
    fn only_repeatable_lists_grow() {
        let mut values = FlagValues::default();
        for text in ["a,b", "c"] {
            for name in ["copt", "test_tag_filters", "extra_toolchains"] {
                values.set_text(name, text).unwrap();
            }
        }
        assert_eq!(values.list("copt"), ["a,b", "c"]);
        assert_eq!(values.list("test_tag_filters"), ["c"]);
        assert_eq!(values.list("extra_toolchains"), ["a", "b", "c"]);
        assert!(!values.configuration().is_explicit("test_tag_filters"));
    }
}
