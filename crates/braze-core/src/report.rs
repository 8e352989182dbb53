//! Messages for the user from code that does not know the terminal.

use std::fmt;
use std::io::Write;
use std::sync::OnceLock;

use crate::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// What is going on now; a terminal may overwrite it, and a pipe may drop it.
    Progress,
    /// Starlark's `print`.
    Debug,
    Info,
    Warning,
    Error,
}

impl Level {
    /// The word that starts the line, which scripts look for.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Progress => "",
            Self::Debug => "DEBUG: ",
            Self::Info => "INFO: ",
            Self::Warning => "WARNING: ",
            Self::Error => "ERROR: ",
        }
    }
}

type Sink = Box<dyn Fn(Level, &str) + Send + Sync>;
static SINK: OnceLock<Sink> = OnceLock::new();

/// Sends all later messages to `sink` rather than to standard error. Only the first call counts.
pub fn set_sink(sink: impl Fn(Level, &str) + Send + Sync + 'static) {
    SINK.get_or_init(|| Box::new(sink));
}

pub fn emit(level: Level, message: impl fmt::Display) {
    match SINK.get() {
        Some(sink) => sink(level, &message.to_string()),
        None if level == Level::Progress => {}
        // With standard error closed there is nobody left to tell.
        None => drop(std::io::stderr().write_all(format!("{}{message}\n", level.prefix()).as_bytes())),
    }
}

pub fn progress(message: impl fmt::Display) {
    emit(Level::Progress, message);
}

pub fn debug(location: Location, message: impl fmt::Display) {
    emit(Level::Debug, format_args!("{location}: {message}"));
}

pub fn info(message: impl fmt::Display) {
    emit(Level::Info, message);
}

pub fn warning(message: impl fmt::Display) {
    emit(Level::Warning, message);
}

pub fn error(message: impl fmt::Display) {
    emit(Level::Error, message);
}
