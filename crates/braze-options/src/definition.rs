//! The definition of one flag, and how its value is read from text.

use std::fmt;

use braze_core::{Dialect, Error, LabelSyntax, Result, bail, error};

use crate::values::Typed;
use crate::{Commands, FlagValue, table};

/// What one value of a flag looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `--name`, `--noname` or `--name=BOOLEAN`, and any of these words, such as `auto`.
    Switch(&'static [&'static str]),
    Int,
    Text,
    /// One of these words, in any case.
    Choice(&'static [&'static str]),
    /// A label as it was written; the empty text unsets it.
    Label,
    /// `NAME=VALUE`.
    Assignment,
    /// No value: the flag stands for these others.
    Expansion(&'static [&'static str]),
}

/// What braze does about a flag. `config_setting` and transitions see the value in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// It works as in Bazel, and has a handle in [`crate::flag`].
    Implemented,
    /// It stands for other flags, which have their own handling.
    Shorthand,
    /// It cannot change a result here, for this reason.
    Harmless(&'static str),
    /// It asks for a service or a side output that braze lacks. The build is the same, and a warning says so.
    Skipped,
    /// It may change a result, and braze behaves as if it had its default. A warning says so.
    Ignored,
    /// Going on without it would be of no use, so it is an error.
    Refused,
}

/// Which part of a build reads a flag. Each part can also read the flags of those listed before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A build configuration: transitions may set it and `config_setting` may read it.
    Configuration,
    /// How hard or how long to try. It cannot change what a stage gives when it succeeds, so a stored plan stays valid.
    Anywhere,
    /// Loading and analysis: which repositories and targets there are, and which of them are asked for.
    Loading,
    /// How actions run and what is printed. Analysis cannot read it, so a stored plan stays valid.
    Execution,
}

/// An entry of the table of flags.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub handling: Handling,
    pub stage: Stage,
    pub commands: Commands,
    pub(crate) index: u16,
    pub(crate) definition: Definition,
}

/// What an entry says itself. Its group gives the rest of a [`Flag`].
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub abbreviation: Option<char>,
    pub(crate) old_names: &'static [&'static str],
    /// Each use adds to the list rather than replacing it.
    pub(crate) repeats: bool,
    /// One use may hold several values, between commas.
    pub(crate) splits: bool,
    pub(crate) default: Option<&'static str>,
    /// The major versions that changed the default, in order.
    pub(crate) later_defaults: &'static [(u32, Option<&'static str>)],
    /// Values besides the default that ask for what braze does anyway.
    pub(crate) accepted: &'static [&'static str],
    pub(crate) no_op_since: Option<u32>,
    pub(crate) help: Option<&'static str>,
    pub(crate) convert: Option<fn(&FlagValue) -> Result<Typed>>,
}

impl std::ops::Deref for Flag {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl Flag {
    /// Looks a flag up by its name, or by one that it used to have.
    pub fn find(name: &str) -> Option<&'static Self> {
        table::find(name)
    }

    pub fn all() -> &'static [Self] {
        &table::FLAGS
    }

    pub fn is_label(&self) -> bool {
        self.kind == Kind::Label
    }

    pub fn is_list(&self) -> bool {
        self.repeats || self.splits
    }

    /// Whether each use adds to the earlier ones.
    pub fn repeats(&self) -> bool {
        self.repeats
    }

    pub fn splits_at_commas(&self) -> bool {
        self.splits
    }

    pub fn in_configuration(&self) -> bool {
        self.stage == Stage::Configuration
    }

    pub fn takes_value(&self) -> bool {
        !matches!(self.kind, Kind::Switch(_) | Kind::Expansion(_))
    }

    pub fn help(&self) -> Option<&'static str> {
        self.help.map(str::trim_start)
    }

    pub fn default_value(&self, dialect: Dialect) -> &'static FlagValue {
        &table::default_setting(self, dialect).value
    }

    /// The default as it would be typed.
    pub fn default_text(&self, dialect: Dialect) -> Option<&'static str> {
        let latest_change = self.later_defaults.iter().rfind(|(major, _)| *major <= dialect.major);
        latest_change.map_or(self.default, |(_, default)| *default)
    }

    /// The value of one use. For a list that is the items that this use gives.
    pub fn parse(&self, text: &str) -> Result<FlagValue> {
        let value = if self.is_list() { self.parse_items(text).map(FlagValue::List) } else { self.parse_one(text) };
        value.map_err(|error| self.blame(text, error))
    }

    pub(crate) fn blame(&self, value: impl fmt::Display, error: Error) -> Error {
        error.context(format_args!("While parsing option --{}={value}", self.name))
    }

    /// Applies one more use to the value that the earlier ones came to.
    pub(crate) fn accumulate(&self, value: &mut FlagValue, next: FlagValue) {
        match (value, next) {
            (FlagValue::List(items), FlagValue::List(more)) if self.repeats => items.extend(more),
            (value, next) => *value = next,
        }
    }

    fn parse_items(&self, text: &str) -> Result<Vec<String>> {
        let items = if self.splits { text.split(',').filter(|item| !item.is_empty()).collect() } else { vec![text] };
        items.into_iter().map(|item| Ok(self.parse_one(item)?.to_string())).collect()
    }

    fn parse_one(&self, text: &str) -> Result<FlagValue> {
        let among = |words: &[&str]| {
            words.iter().find(|word| word.eq_ignore_ascii_case(text)).map(|word| FlagValue::Text((*word).to_owned()))
        };
        match self.kind {
            Kind::Switch(words) => parse_bool(text).map(FlagValue::Bool).or_else(|| among(words)).ok_or_else(|| {
                error!("'{text}' is not a boolean").with_hint(one_of(&[&["true", "false"], words].concat()))
            }),
            Kind::Int => text.parse().map(FlagValue::Int).map_err(|_| error!("'{text}' is not an int")),
            Kind::Choice(words) => among(words).ok_or_else(|| error!("'{text}' is not valid").with_hint(one_of(words))),
            Kind::Label if text.is_empty() => Ok(FlagValue::Unset),
            Kind::Label => parse_label(text).map(FlagValue::Text),
            Kind::Assignment if text.find('=').is_none_or(|at| at == 0) => bail!("'{text}' is not NAME=VALUE"),
            Kind::Text | Kind::Assignment => Ok(FlagValue::Text(text.to_owned())),
            Kind::Expansion(_) => bail!("this flag takes no value"),
        }
    }

    /// Whether `value` asks for nothing but what braze does without the flag.
    pub fn is_as_default(&self, value: &FlagValue, dialect: Dialect) -> bool {
        if self.no_op_since.is_some_and(|major| dialect.major >= major) {
            return true;
        }
        let default = self.default_value(dialect);
        let is_accepted = |text: &&str| self.parse(text).is_ok_and(|accepted| accepted == *value);
        value == default || (value.is_empty() && default.is_empty()) || self.accepted.iter().any(is_accepted)
    }

    /// Refuses a value that would change the result in a way that braze cannot.
    pub fn check_supported(&self, value: &FlagValue, dialect: Dialect) -> Result<()> {
        if self.handling != Handling::Refused || self.is_as_default(value, dialect) {
            return Ok(());
        }
        let mut hint = "leave the flag out".to_owned();
        if !self.repeats {
            hint += &format!(", or override it with {}", self.spelled(self.default_value(dialect)));
        }
        Err(error!("{} would change the result, and braze does not implement it", self.spelled(value)).with_hint(hint))
    }

    /// The flag as it would be typed to give it `value`.
    pub fn spelled(&self, value: &FlagValue) -> String {
        match value {
            FlagValue::Bool(true) => format!("--{}", self.name),
            FlagValue::Bool(false) => format!("--no{}", self.name),
            _ => format!("--{}={value}", self.name),
        }
    }
}

pub(crate) fn one_of(words: &[&str]) -> String {
    format!("write one of {}", words.join(", "))
}

fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "t" | "y" => Some(true),
        "false" | "0" | "no" | "f" | "n" => Some(false),
        _ => None,
    }
}

/// A label in a flag is never relative to the working directory: `pkg:name` means `//pkg:name`.
fn parse_label(text: &str) -> Result<String> {
    let absolute = if text.starts_with(['/', '@']) { text.to_owned() } else { format!("//{text}") };
    LabelSyntax::parse(&absolute)?;
    Ok(absolute)
}
