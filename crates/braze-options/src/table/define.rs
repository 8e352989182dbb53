//! The words that the table is written in.

use std::sync::Arc;

use braze_core::Result;

use crate::values::Typed;
use crate::{Commands, Definition, FlagType, FlagValue, Handling, Kind, Stage};

/// Flags that the same commands take, the same stage reads and braze handles in the same way.
pub struct Group {
    pub commands: Commands,
    pub stage: Stage,
    pub handling: Handling,
    pub flags: &'static [Definition],
}

pub const fn group(commands: Commands, stage: Stage, handling: Handling) -> Group {
    Group { commands, stage, handling, flags: &[] }
}

impl Group {
    pub const fn of(self, flags: &'static [Definition]) -> Self {
        Self { flags, ..self }
    }
}

const fn flag(name: &'static str, kind: Kind) -> Definition {
    Definition {
        name,
        kind,
        abbreviation: None,
        old_names: &[],
        repeats: false,
        splits: false,
        default: None,
        later_defaults: &[],
        accepted: &[],
        no_op_since: None,
        help: None,
        convert: None,
    }
}

pub const ON: Option<&str> = Some("true");
pub const OFF: Option<&str> = Some("false");

/// A switch that also takes these words.
pub const fn switch(name: &'static str, words: &'static [&'static str]) -> Definition {
    flag(name, Kind::Switch(words))
}

/// A switch that is on by default.
pub const fn on(name: &'static str) -> Definition {
    flag(name, Kind::Switch(&[])).default("true")
}

/// A switch that is off by default.
pub const fn off(name: &'static str) -> Definition {
    flag(name, Kind::Switch(&[])).default("false")
}

/// A switch with a third position, which is its default.
pub const fn auto(name: &'static str) -> Definition {
    flag(name, Kind::Switch(&["auto"])).default("auto")
}

pub const fn int(name: &'static str, default: &'static str) -> Definition {
    flag(name, Kind::Int).default(default)
}

/// Any text. Under a handle, the text that its type takes.
pub const fn text(name: &'static str) -> Definition {
    flag(name, Kind::Text)
}

pub const fn label(name: &'static str) -> Definition {
    flag(name, Kind::Label)
}

pub const fn choice(name: &'static str, words: &'static [&'static str]) -> Definition {
    flag(name, Kind::Choice(words))
}

/// Text that may be given many times.
pub const fn list(name: &'static str) -> Definition {
    text(name).repeated()
}

pub const fn expands(name: &'static str, to: &'static [&'static str]) -> Definition {
    flag(name, Kind::Expansion(to))
}

impl Definition {
    pub(crate) const fn default(self, text: &'static str) -> Self {
        Self { default: Some(text), ..self }
    }

    /// The default from each of these major versions on.
    pub(crate) const fn since(self, later_defaults: &'static [(u32, Option<&'static str>)]) -> Self {
        Self { later_defaults, ..self }
    }

    pub(crate) const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub(crate) const fn commas(self) -> Self {
        Self { splits: true, ..self }
    }

    pub(crate) const fn short(self, letter: char) -> Self {
        Self { abbreviation: Some(letter), ..self }
    }

    pub(crate) const fn formerly(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    /// Values besides the default that earn no warning or error, since they ask for what braze does anyway.
    pub(crate) const fn accepts(self, accepted: &'static [&'static str]) -> Self {
        Self { accepted, ..self }
    }

    /// Bazel itself ignores the flag from this major version on.
    pub(crate) const fn no_op_since(self, major: u32) -> Self {
        Self { no_op_since: Some(major), ..self }
    }

    /// Makes the entry of a handle whose type is `T`.
    pub(crate) const fn typed<T: FlagType>(self, help: &'static str) -> Self {
        let kind = if matches!(self.kind, Kind::Text) { T::KIND } else { self.kind };
        Self { kind, help: Some(help), convert: Some(convert::<T>), ..self }
    }
}

fn convert<T: FlagType>(value: &FlagValue) -> Result<Typed> {
    Ok(Arc::new(T::from_value(value)?))
}
