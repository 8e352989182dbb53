//! The format of a message, and what it is known to mean.

/// How much a message says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Counts only when the log has nothing better.
    Hint,
    /// Only its place is known, such as the end of a traceback. Its words may be anything.
    Fallback,
    /// It was pieced together from two lines, or often follows from another message.
    Weak,
    /// Names a wide kind of failure.
    General,
    /// Narrows a general failure down, but is not the line that tells where.
    Summary,
    Specific,
    /// Explains the specific messages around it too.
    Decisive,
}

/// Where a line stands. A loose pattern is safe in the right place.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// In the output of an action.
    Action,
    /// The same, for a compile.
    Compile,
    /// Anywhere else.
    Loading,
    /// The same, after a call of `fail()`, where a project says in its own words what it misses.
    Fail,
}

impl Place {
    pub fn is_within(self, other: Place) -> bool {
        self == other || matches!((self, other), (Place::Compile, Place::Action) | (Place::Fail, Place::Loading))
    }
}

/// Patterns ignore case. A backtick stands for any quotes or none, and `NAME` for the word that the message is about;
/// a group called `it` marks a subject of another shape.
///
/// In `meaning`, `cure` and `flags`, `{it}` stands for the subject. In `flags`, `{host}` stands for `host_` if a tool
/// failed.
pub struct Sign {
    pub pattern: &'static str,
    pub rank: Rank,
    /// Whether it counts in a warning or a note.
    pub in_remarks: bool,
    pub only_in: Option<Place>,
    /// Lines that match this mean something else.
    pub unless: Option<&'static str>,
    /// A summary for a message to which the cause's usual advice does not apply.
    pub meaning: Option<&'static str>,
    /// The first fix for this very message.
    pub cure: Option<&'static str>,
    pub flags: &'static [&'static str],
}

pub const fn sign(rank: Rank, pattern: &'static str) -> Sign {
    Sign { pattern, rank, in_remarks: false, only_in: None, unless: None, meaning: None, cure: None, flags: &[] }
}

pub const fn general(pattern: &'static str) -> Sign {
    sign(Rank::General, pattern)
}

pub const fn specific(pattern: &'static str) -> Sign {
    sign(Rank::Specific, pattern)
}

pub const fn decisive(pattern: &'static str) -> Sign {
    sign(Rank::Decisive, pattern)
}

impl Sign {
    pub const fn in_remarks(self) -> Sign {
        Sign { in_remarks: true, ..self }
    }

    pub const fn unless(self, pattern: &'static str) -> Sign {
        Sign { unless: Some(pattern), ..self }
    }

    pub const fn only_in(self, place: Place) -> Sign {
        Sign { only_in: Some(place), ..self }
    }

    pub const fn means(self, summary: &'static str) -> Sign {
        Sign { meaning: Some(summary), ..self }
    }

    pub const fn cure(self, text: &'static str) -> Sign {
        Sign { cure: Some(text), ..self }
    }

    pub const fn flags(self, flags: &'static [&'static str]) -> Sign {
        Sign { flags, ..self }
    }
}
