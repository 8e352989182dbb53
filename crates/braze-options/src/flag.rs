//! The definition of one flag, and how its value is read from text.

use braze_core::{Dialect, LabelSyntax, Result, bail, error};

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

/// What braze does about a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// It works as in Bazel. This is its help.
    Implemented(&'static str),
    /// It cannot change a result here: it tunes Bazel's own machinery, only adds checks, or concerns rules that
    /// braze refuses to build. `config_setting` and transitions still see its value.
    Harmless,
    /// It asks for a service or a side output that braze lacks. The build is the same, so it earns a warning.
    Skipped,
    /// It would change the result, so only its default and these other values are accepted.
    Unsupported(&'static [&'static str]),
}

/// The earliest part of a build that a flag can affect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Which repositories and targets there are, and which of them are asked for.
    Loading,
    /// A build configuration: transitions may set it and `config_setting` may read it.
    Configuration,
    /// Only how actions run and what is printed, so a stored analysis stays valid.
    Execution,
}

#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub kind: Kind,
    pub handling: Handling,
    pub stage: Stage,
    pub commands: Commands,
    pub abbreviation: Option<char>,
    pub(crate) old_names: &'static [&'static str],
    /// Each use adds to the list rather than replacing it.
    pub(crate) repeats: bool,
    /// One use may hold several values, between commas.
    pub(crate) splits: bool,
    pub(crate) default: Option<&'static str>,
    /// The major versions that changed the default, in order.
    pub(crate) later_defaults: &'static [(u32, Option<&'static str>)],
    pub(crate) index: u16,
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
        match self.handling {
            Handling::Implemented(help) => Some(help),
            _ => None,
        }
    }

    pub fn default_value(&self, dialect: Dialect) -> &'static FlagValue {
        table::default_value(self, dialect)
    }

    /// The default as it would be typed.
    pub fn default_text(&self, dialect: Dialect) -> Option<&'static str> {
        let latest_change = self.later_defaults.iter().rfind(|(major, _)| *major <= dialect.major);
        latest_change.map_or(self.default, |(_, default)| *default)
    }

    /// The value of one use. For a list that is the items that this use gives.
    pub fn parse(&self, text: &str) -> Result<FlagValue> {
        let value = if self.is_list() { self.parse_items(text).map(FlagValue::List) } else { self.parse_one(text) };
        value.map_err(|error| error.context(format_args!("While parsing option --{}={text}", self.name)))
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

    /// Refuses a value that would change the result in a way that braze cannot.
    pub fn check_supported(&self, value: &FlagValue, dialect: Dialect) -> Result<()> {
        let Handling::Unsupported(accepted) = self.handling else { return Ok(()) };
        let default = self.default_value(dialect);
        let is_accepted = |text: &&str| self.parse(text).is_ok_and(|accepted| accepted == *value);
        if value == default || value.is_empty() && default.is_empty() || accepted.iter().any(is_accepted) {
            return Ok(());
        }
        let way_out = match default {
            _ if self.repeats => String::new(),
            default => format!(", or override it with {}", self.spelled(default)),
        };
        Err(error!("{} would change the result, and braze does not implement it", self.spelled(value))
            .with_hint(format!("leave the flag out{way_out}")))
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

fn one_of(words: &[&str]) -> String {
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
