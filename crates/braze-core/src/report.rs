//! Messages for the user from code that does not know the terminal.

use std::fmt;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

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
static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Sends all later messages to `sink` rather than to standard error. Only the first call counts.
pub fn set_sink(sink: impl Fn(Level, &str) + Send + Sync + 'static) {
    SINK.get_or_init(|| Box::new(sink));
}

/// Does `work`, and drops all messages but progress meanwhile, whichever thread they come from.
pub fn silently<T>(work: impl FnOnce() -> T) -> T {
    IS_SILENT.store(true, Ordering::Relaxed);
    let result = work();
    IS_SILENT.store(false, Ordering::Relaxed);
    result
}

pub fn emit(level: Level, message: impl fmt::Display) {
    if level != Level::Progress && IS_SILENT.load(Ordering::Relaxed) {
        return;
    }
    let message = mask_passwords(&message.to_string());
    match SINK.get() {
        Some(sink) => sink(level, &message),
        None if level == Level::Progress => {}
        // With standard error closed there is nobody left to tell.
        None => drop(std::io::stderr().write_all(format!("{}{message}\n", level.prefix()).as_bytes())),
    }
}

/// Hides the secret in each URL of `text`: the password, for http(s) a user alone, which is a token, and conda's token.
pub fn mask_passwords(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_web = masked.ends_with("http") || masked.ends_with("https");
        masked.push_str("://");
        let authority = piece.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        let login = authority.rsplit_once('@').map_or("", |(login, _)| login);
        match login.split_once(':') {
            // Services that take a token as the user want no password, or a fixed word.
            Some((_, "" | "x-oauth-basic")) => masked.push_str("***"),
            Some((user, _)) => masked.extend([user, ":***"]),
            None if is_web && !login.is_empty() => masked.push_str("***"),
            None => masked.push_str(login),
        }
        let rest = &piece[login.len()..];
        let url = rest.split(|c: char| c.is_whitespace() || "'\"?#".contains(c)).next().unwrap_or_default();
        let url = url.trim_end_matches(['.', ',', ':', ')']);
        match around_conda_token(url) {
            Some((before, package)) => masked.extend([before, "/t/***/", package, &rest[url.len()..]]),
            None => masked.push_str(rest),
        }
    }
    masked
}

/// A private channel's packages are at `BEFORE/t/TOKEN/CHANNEL/PLATFORM/FILE`. Gives what is on either side.
pub fn around_conda_token(url: &str) -> Option<(&str, &str)> {
    let (before, rest) = url.split_once("/t/")?;
    let (_token, package) = rest.split_once('/')?;
    let is_conda = package.ends_with(".conda") || package.ends_with(".tar.bz2");
    (is_conda && package.matches('/').count() >= 2).then_some((before, package))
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

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_in_urls_are_masked_and_nothing_else() {
        let text = "https://me:p@ss@a.test/x@y 'http://token@b.test' ssh://git@c.test http://d.test:80 to a@b";
        let masked = "https://me:***@a.test/x@y 'http://***@b.test' ssh://git@c.test http://d.test:80 to a@b";
        assert_eq!(super::mask_passwords(text), masked);
        let text = "https://a.test/t/secret/team/noarch/a.conda: see https://b.test/t/topic/12";
        assert_eq!(super::mask_passwords(text), text.replace("secret", "***"));
    }
}
