//! What advice is made from: the failures that share one cause.

use std::fmt::Display;

use regex::Regex;

use crate::event::is_tool_configuration;
use crate::finding::FailedAction;
use crate::line::{capture, regex};
use crate::section::{Section, Signal};
use crate::setup::Setup;
use crate::symbol::demangle;
use crate::traceback;

const LISTED: usize = 4;

pub struct Case {
    pub signal: Signal,
    pub action: Option<FailedAction>,
    /// The repository whose action or fetch failed.
    pub repository: Option<String>,
    /// The next step that braze gave with its error.
    pub hint: Option<String>,
}

impl Case {
    pub fn is_about(&self, section: &Section) -> bool {
        let (Some(own), Some(other)) = (&self.action, &section.action) else { return false };
        own.description == other.description || own.target.is_some() && own.target == other.target
    }

    /// The compiles that a fix for this case must reach.
    pub fn scope(&self) -> Scope {
        let evidence = &self.signal.evidence;
        let Some(action) = &self.action else {
            let configuration = capture(regex!(r"bazel-out/([^/ ]+)/"), evidence);
            let repository = capture(regex!(r"(?:^|[/ ])external/([^/ ]+)/"), evidence);
            let files = repository.map_or_else(|| ".*".to_owned(), Scope::repository_files);
            return Scope { files, for_tool: configuration.is_some_and(is_tool_configuration) };
        };
        let source = capture(regex!(r"^Compiling ([^ ]+)"), &action.description);
        let package = action.target.as_ref().and_then(|target| capture(regex!(r"^@*//([^:]+):"), target));
        let files = match (&action.repository, source, package) {
            (Some(repository), _, _) => Scope::repository_files(repository),
            (None, Some(source), _) => format!("{}$", escape(source)),
            (None, None, Some(package)) => format!("{}/.*", escape(package)),
            (None, None, None) => ".*".to_owned(),
        };
        Scope { files, for_tool: action.for_tool }
    }
}

/// Some of a build's compiles.
#[derive(Clone, PartialEq)]
pub struct Scope {
    /// A filter of `--per_file_copt`.
    pub files: String,
    pub for_tool: bool,
}

impl Scope {
    /// The filter for all sources of the repository in `external/FOLDER`.
    pub fn repository_files(folder: &str) -> String {
        format!("external/{}/.*", escape(folder))
    }

    /// The filter for all sources of one target.
    pub fn target_files(label: &str) -> String {
        format!("^{}$", escape(label))
    }

    /// The flag that passes `options`, separated by commas, to these compiles alone.
    pub fn per_file_copt(&self, options: &str) -> String {
        format!("--{}per_file_copt={}@{options}", if self.for_tool { "host_" } else { "" }, self.files)
    }
}

/// `,` and `@` separate the parts of a `--per_file_copt`, so they are matched by a wildcard.
fn escape(text: &str) -> String {
    let escaped = |character: char| match character {
        ',' | '@' => ".".to_owned(),
        '.' | '+' | '*' | '?' | '(' | ')' | '[' | ']' | '{' | '}' | '|' | '^' | '$' | '\\' => format!("\\{character}"),
        _ => character.to_string(),
    };
    text.chars().map(escaped).collect()
}

pub struct Cases {
    /// Never empty.
    pub all: Vec<Case>,
    pub setup: Setup,
}

impl Cases {
    pub fn first(&self) -> &Case {
        &self.all[0]
    }

    pub fn actions(&self) -> impl Iterator<Item = &FailedAction> {
        self.all.iter().filter_map(|case| case.action.as_ref())
    }

    pub fn subjects(&self) -> Vec<String> {
        distinct(self.all.iter().flat_map(|case| case.signal.subjects.iter().cloned()))
    }

    pub fn subject(&self) -> Option<&str> {
        self.all.iter().find_map(|case| case.signal.subjects.first()).map(String::as_str)
    }

    /// The subjects, as C++ source spells them.
    pub fn symbols(&self) -> Vec<String> {
        self.subjects().iter().map(|symbol| demangle(symbol)).collect()
    }

    /// The subjects in backticks, or `fallback` if the messages name none.
    pub fn named(&self, fallback: &str) -> String {
        code_list(self.subjects(), fallback)
    }

    /// The evidence of a loading error, without the heading or the place in front of it.
    pub fn message(&self) -> &str {
        let evidence = &self.first().signal.evidence;
        let prefix = regex!(r"^E?RROR: (?:[^ ]+:[0-9]+:[0-9]+: )?(?:error during the fetch of repository [^ ]+ )?");
        traceback::message(&evidence[prefix.find(evidence).map_or(0, |prefix| prefix.end())..])
    }

    /// The evidence and the lines after it.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let signal = &self.first().signal;
        std::iter::once(&signal.evidence).chain(&signal.context).map(String::as_str)
    }

    pub fn find(&self, regex: &Regex) -> Option<&str> {
        self.lines().find_map(|line| capture(regex, line))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.lines().any(|line| line.contains(text))
    }

    /// The name that the message offers in place of a wrong one.
    pub fn suggestion(&self) -> Option<&str> {
        self.find(regex!(r"(?i-u:did you mean|put the colon here:) '?([^'?)]+)"))
    }

    /// Looks in the first failed action's command and environment.
    pub fn find_in_command(&self, regex: &Regex) -> Option<&str> {
        let action = self.first().action.as_ref()?;
        action.command.iter().chain(action.environment.values()).find_map(|text| capture(regex, text))
    }

    /// The repository that failed, in words.
    pub fn repository(&self) -> String {
        self.first().repository.as_ref().map_or_else(|| "a repository".to_owned(), |name| format!("`@{name}`"))
    }

    /// Whose code failed to compile, in words.
    pub fn owner(&self) -> String {
        let repositories = self.all.iter().filter_map(|case| Some(format!("@{}", case.repository.as_ref()?)));
        code_list(distinct(repositories), "the code")
    }

    /// `--NAME=VALUE`, in the `host_` form where a tool failed.
    pub fn flag(&self, name: &str, value: &str) -> Vec<String> {
        let host = |case: &Case| if case.scope().for_tool { "host_" } else { "" };
        distinct(self.all.iter().map(|case| format!("--{}{name}={value}", host(case))))
    }

    /// Passes `options` to just the files or repositories that failed.
    pub fn per_file_copt(&self, options: &str) -> Vec<String> {
        distinct(self.all.iter().map(|case| case.scope().per_file_copt(options)))
    }
}

/// `--NAME=VALUE` for targets and for tools.
pub fn both(name: &str, value: &str) -> [String; 2] {
    [format!("--{name}={value}"), format!("--host_{name}={value}")]
}

pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// The names in backticks, or `fallback` if there are none.
pub fn code_list(names: impl IntoIterator<Item = impl Display>, fallback: &str) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { fallback.to_owned() } else { list(&names) }
}

/// `a, b and c`, cut short when there are many.
pub fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] if items.len() <= LISTED => format!("{} and {last}", most.join(", ")),
        _ => format!("{} and {} more", items[..LISTED - 1].join(", "), items.len() + 1 - LISTED),
    }
}
