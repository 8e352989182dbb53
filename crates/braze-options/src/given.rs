//! Flags as they were given, one use at a time, and the way to show them to others.

use std::fmt;

use braze_core::report;

use crate::{Commands, Flag, FlagValue, StarlarkFlag};

/// A variable with one of these in its name is taken to hold a secret.
const SECRET_WORDS: [&str; 7] = ["auth", "cookie", "credential", "key", "pass", "secret", "token"];

/// One use of a flag, after configs and shorthands were replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    /// For a build setting, its label.
    pub name: String,
    /// A switch has `1` or `0`, as Bazel spells it.
    pub value: String,
    pub is_switch: bool,
    pub is_startup: bool,
    /// It stood on the command line, and not in an rc file.
    pub is_typed: bool,
}

impl Given {
    pub(crate) fn native(flag: &Flag, value: &FlagValue, is_typed: bool) -> Self {
        let text = match value {
            FlagValue::Bool(truth) => u8::from(*truth).to_string(),
            other => other.to_string(),
        };
        let is_switch = matches!(value, FlagValue::Bool(_));
        let is_startup = flag.commands == Commands::STARTUP;
        Self { name: flag.name.to_owned(), value: text, is_switch, is_startup, is_typed }
    }

    pub(crate) fn starlark(flag: &StarlarkFlag, is_typed: bool) -> Self {
        let value = flag.value.clone().unwrap_or_else(|| "true".to_owned());
        Self { name: flag.label.clone(), value, is_switch: false, is_startup: false, is_typed }
    }

    #[must_use]
    pub fn without_secret(&self) -> Self {
        Self { value: masked(&self.name, &self.value), ..self.clone() }
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_switch, self.value.as_str()) {
            (true, "1") => write!(f, "--{}", self.name),
            (true, _) => write!(f, "--no{}", self.name),
            (false, value) => write!(f, "--{}={value}", self.name),
        }
    }
}

/// The words of a command line, without the values of headers and of secret variables, and without logins in URLs.
pub fn without_secrets(words: &[String]) -> Vec<String> {
    let mut shown = Vec::new();
    let mut previous = "";
    for word in words {
        shown.push(match word.strip_prefix("--").and_then(|flag| flag.split_once('=')) {
            Some((name, value)) => format!("--{name}={}", masked(name, value)),
            None => masked(previous.strip_prefix("--").filter(|name| !name.contains('=')).unwrap_or_default(), word),
        });
        previous = word;
    }
    shown
}

fn masked(flag: &str, value: &str) -> String {
    let is_secret = |name: &str| SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    let assigned = value.split_once('=').map(|(name, _)| name);
    if flag.ends_with("_header") || assigned.is_some_and(is_secret) {
        return format!("{}=***", assigned.unwrap_or_default());
    }
    if is_secret(flag) && !value.is_empty() && flag.starts_with(['/', '@']) {
        return "***".to_owned();
    }
    match value.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
        Some((scheme, (login, address))) if !login.contains('/') => format!("{scheme}://***@{address}"),
        _ => report::mask_passwords(value),
    }
}
