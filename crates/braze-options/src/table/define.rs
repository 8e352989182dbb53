//! The words that the table is written in.

use crate::{Commands, Flag, Handling, Kind, Stage};

/// Flags that the same commands take and the same stage reads.
pub struct Group {
    pub commands: Commands,
    pub stage: Stage,
    pub flags: &'static [Flag],
}

/// A flag is harmless and has no default until it says otherwise.
pub const fn flag(name: &'static str, kind: Kind) -> Flag {
    Flag {
        name,
        kind,
        handling: Handling::Harmless,
        stage: Stage::Loading,
        commands: Commands::EVERY,
        abbreviation: None,
        old_names: &[],
        repeats: false,
        splits: false,
        default: None,
        later_defaults: &[],
        index: 0,
    }
}

pub const ON: Option<&str> = Some("true");
pub const OFF: Option<&str> = Some("false");

/// A switch that is on by default.
pub const fn on(name: &'static str) -> Flag {
    flag(name, Kind::Switch(&[])).default("true")
}

/// A switch that is off by default.
pub const fn off(name: &'static str) -> Flag {
    flag(name, Kind::Switch(&[])).default("false")
}

/// A switch with a third position, which is its default.
pub const fn auto(name: &'static str) -> Flag {
    flag(name, Kind::Switch(&["auto"])).default("auto")
}

pub const fn int(name: &'static str, default: &'static str) -> Flag {
    flag(name, Kind::Int).default(default)
}

pub const fn text(name: &'static str) -> Flag {
    flag(name, Kind::Text)
}

pub const fn label(name: &'static str) -> Flag {
    flag(name, Kind::Label)
}

/// The first word is the default.
pub const fn choice(name: &'static str, words: &'static [&'static str]) -> Flag {
    flag(name, Kind::Choice(words)).default(words[0])
}

/// Text that may be given many times.
pub const fn list(name: &'static str) -> Flag {
    text(name).repeated()
}

/// `NAME=VALUE`, which may be given many times.
pub const fn pairs(name: &'static str) -> Flag {
    flag(name, Kind::Assignment).repeated()
}

pub const fn expands(name: &'static str, to: &'static [&'static str]) -> Flag {
    flag(name, Kind::Expansion(to))
}

impl Flag {
    pub(super) const fn default(self, text: &'static str) -> Self {
        Self { default: Some(text), ..self }
    }

    /// The default from each of these major versions on.
    pub(super) const fn since(self, later_defaults: &'static [(u32, Option<&'static str>)]) -> Self {
        Self { later_defaults, ..self }
    }

    pub(super) const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub(super) const fn commas(self) -> Self {
        Self { splits: true, ..self }
    }

    pub(super) const fn short(self, letter: char) -> Self {
        Self { abbreviation: Some(letter), ..self }
    }

    pub(super) const fn formerly(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    /// Marks the flag as implemented.
    pub(super) const fn does(self, help: &'static str) -> Self {
        Self { handling: Handling::Implemented(help), ..self }
    }

    pub(super) const fn skipped(self) -> Self {
        Self { handling: Handling::Skipped, ..self }
    }

    pub(super) const fn unsupported(self) -> Self {
        self.unsupported_but(&[])
    }

    pub(super) const fn unsupported_but(self, accepted: &'static [&'static str]) -> Self {
        Self { handling: Handling::Unsupported(accepted), ..self }
    }
}
