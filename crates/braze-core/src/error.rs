//! The one error type of loading, analysis and the commands around them.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::Name;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a user's file. Line 0 stands for the whole file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

impl Location {
    pub fn whole_file(path: &Path) -> Self {
        Self { file: Name::from(&path.to_string_lossy()), line: 0, column: 0 }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => write!(f, "{}", self.file),
            (line, 0) => write!(f, "{}:{line}", self.file),
            (line, column) => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

/// One line of a Starlark traceback: `function` had reached `location`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: Name,
    pub location: Location,
}

/// What went wrong, where, and what to do next.
///
/// Cloning is cheap, so every dependent of a failed target hands on the same error, and equal errors are printed once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Error(Arc<Details>);

/// What sort of failure an [`Error`] is, for code that must tell. Nothing decides by the text of a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    #[default]
    Other,
    /// Something had to be downloaded, and `--offline` forbade it.
    Offline,
    /// Something in the output base must be replaced, and another command is using it.
    InUse,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// How much of the message's end is the same for all who meet the error.
    cause_length: Option<usize>,
    location: Option<Location>,
    hint: Option<String>,
    /// Innermost call first.
    frames: Vec<Frame>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Arc::new(Details { message: message.into(), ..Details::default() }))
    }

    /// A failed file operation; `doing` completes "cannot ...".
    pub fn io(doing: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(format!("cannot {doing} {}: {cause}", path.display()))
    }

    /// Says where the error is, unless a more exact place is known already.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        if self.0.location.is_none() {
            Arc::make_mut(&mut self.0).location = Some(location);
        }
        self
    }

    #[must_use]
    pub fn at_optional(self, location: Option<Location>) -> Self {
        match location {
            Some(location) => self.at(location),
            None => self,
        }
    }

    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        Arc::make_mut(&mut self.0).kind = kind;
        self
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn with_optional_hint(self, hint: Option<String>) -> Self {
        match hint {
            Some(hint) => self.with_hint(hint),
            None => self,
        }
    }

    /// Puts `what` and a colon before the message.
    #[must_use]
    pub fn context(mut self, what: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = format!("{what}: {}", details.message);
        self
    }

    /// [`Self::context`] and [`Self::at`], unless the error has a place of its own and so speaks for itself.
    #[must_use]
    pub fn context_if_unplaced(self, what: impl fmt::Display, location: Location) -> Self {
        if self.location().is_some() { self } else { self.context(what).at(location) }
    }

    /// [`Self::context`] for an error that is not the fault of `who`, and that others may meet too.
    #[must_use]
    pub fn met_by(self, who: impl fmt::Display) -> Self {
        let cause_length = Some(self.message().len());
        let mut error = self.context(who);
        Arc::make_mut(&mut error.0).cause_length = cause_length;
        error
    }

    /// Keeps the first of the errors that differ only in who met them, and lets it name the places of the others.
    pub fn fold(errors: impl IntoIterator<Item = Self>) -> Vec<Self> {
        const PLACES_NAMED: usize = 3;
        let mut groups: IndexMap<Details, (Self, Vec<Location>)> = IndexMap::new();
        for error in errors {
            let mut cause = Details::clone(&error.0);
            let place = cause.location.take_if(|_| cause.cause_length.is_some());
            cause.message.drain(..cause.cause_length.map_or(0, |length| cause.message.len() - length));
            groups.entry(cause).and_modify(|(_, others)| others.extend(place)).or_insert((error, Vec::new()));
        }
        let name_others = |(mut first, others): (Self, Vec<Location>)| {
            let message = &mut Arc::make_mut(&mut first.0).message;
            message.extend(others.iter().take(PLACES_NAMED).map(|place| format!("\n    the same at {place}")));
            if others.len() > PLACES_NAMED {
                message.push_str(&format!("\n    and at {} more", others.len() - PLACES_NAMED));
            }
            first
        };
        groups.into_values().map(name_others).collect()
    }

    /// Adds the next outer call to the traceback.
    #[must_use]
    pub fn with_frame(mut self, frame: Frame) -> Self {
        Arc::make_mut(&mut self.0).frames.push(frame);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<Location> {
        self.0.location
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The traceback, innermost call first.
    pub fn frames(&self) -> &[Frame] {
        &self.0.frames
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())?;
        let only_repeats_the_location = matches!(self.frames(), [only] if Some(only.location) == self.location());
        if !only_repeats_the_location {
            for frame in self.frames() {
                write!(f, "\n    in {} at {}", frame.function, frame.location)?;
            }
        }
        match self.hint() {
            Some(hint) => write!(f, "\nhint: {hint}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from format arguments.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(::std::format!($($format)*)) };
}

/// Returns an [`Error`] made from format arguments.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => { return ::std::result::Result::Err($crate::error!($($format)*)) };
}
