//! Puts a finding's advice together. The nearer its source is to the failure, the earlier a fix stands.

use super::{Cases, Role, Sign, distinct};
use crate::finding::Fix;
use crate::line::{excerpt, regex};

/// More of a message than this is left to the evidence.
const QUOTED_BYTES: usize = 300;

/// A request to pass something, up to where that is named.
macro_rules! request {
    () => {
        concat!(
            r"\b(use|pass|passing|add|adding|set|setting|provide|specify|give|supply|try|enable|export|define|needs?",
            r"|requires?|(re-?)?(run|build|invoke|try|disable) (\w+ ){0,4}with) ([\w-]+ ){0,4}?"
        )
    };
}
pub(super) use request;

/// A flag of Bazel's. Those of compilers, pip and git have no underscore.
macro_rules! bazel_flag {
    () => {
        concat!(
            r"--((no)?(@|//)[\w@/:.+~-]*\w|[a-z]+_\w+",
            r"|(config|define|copt|cxxopt|linkopt|cpu|platforms|features|compiler)\b)"
        )
    };
}
pub(super) use bazel_flag;

macro_rules! variable {
    () => {
        r"(?-i:[A-Z][A-Z0-9]*(_[A-Z0-9]+)+)"
    };
}
pub(super) use variable;

pub struct Advice {
    pub summary: String,
    pub fixes: Vec<Fix>,
    pub details: Vec<String>,
}

pub fn advice(summary: impl Into<String>, fixes: impl IntoIterator<Item = Fix>) -> Advice {
    Advice { summary: summary.into(), fixes: fixes.into_iter().collect(), details: Vec::new() }
}

impl Cases {
    pub fn advice(&self) -> Advice {
        let case = self.first();
        let mut advice = (case.signal.cause.advise)(self);
        if let Some(sign) = case.signal.sign {
            self.apply(sign, &mut advice);
        }
        if let Some(fix) = self.requested_flags() {
            advice.fixes.retain(|known| known.flags != fix.flags);
            advice.fixes.insert(0, fix);
        }
        // A list of the names that do exist is no next step.
        if let Some(hint) = case.hint.as_ref().filter(|hint| !regex!("^[Aa]vailable ").is_match(hint)) {
            // It knows more than any general advice. Flags that are ready to paste are still worth having.
            advice.fixes.retain(|fix| !fix.flags.is_empty());
            advice.fixes.insert(0, Fix::advice(sentence(hint)));
        }
        advice.details.extend(case.signal.frame.iter().map(|frame| format!("Raised at {frame}.")));
        advice
    }

    fn apply(&self, sign: &Sign, advice: &mut Advice) {
        let fill = |text: &str| text.replace("{it}", self.subject().unwrap_or_default());
        if let Some(meaning) = sign.meaning {
            advice.summary = fill(meaning);
            advice.fixes.clear();
        }
        let Some(cure) = sign.cure else { return };
        let mut flags = Vec::new();
        for case in &self.all {
            let host = if case.scope().for_tool { "host_" } else { "" };
            flags.extend(sign.flags.iter().map(|flag| fill(&flag.replace("{host}", host))));
        }
        advice.fixes.insert(0, Fix::flags(fill(cure), distinct(flags)));
    }

    /// The flags that the message itself asks for.
    fn requested_flags(&self) -> Option<Fix> {
        // What follows a compiler's message is source code.
        if self.first().signal.cause.role == Role::Code {
            return None;
        }
        let flag = regex!(
            r#"(?i-u)\b(?:not|never|n't) \w+|"#,
            request!(),
            r#"['"`]*(?P<flag>"#,
            bazel_flag!(),
            r#")(?u)(?:=(?P<value>"[^"]*"|<[^>]*>|[^ '"`]*[^ '"`.,;:)]|)"#,
            r#"| (?P<pair>[A-Za-z0-9_]+=[^ '"`]*[^ '"`.,;:)]))?"#,
        );
        for found in self.lines().flat_map(|line| flag.captures_iter(line)) {
            let Some(name) = found.name("flag").map(|name| name.as_str()) else { continue };
            // These only show more.
            if regex!("debug|verbose|keep_going|subcommands|announce_rc|output_filter").is_match(name) {
                continue;
            }
            let flag = match found.name("value").or_else(|| found.name("pair")) {
                Some(value) => format!("{name}={}", value.as_str().trim_matches('"')),
                None => name.to_owned(),
            };
            return Some(Fix::flags("Pass what the message asks for.", [flag]));
        }
        None
    }

    /// The variable that a repository rule or an action asks for.
    pub(super) fn requested_variable(&self) -> Option<Fix> {
        let variable = regex!(
            r#"(?i-u)"#,
            request!(),
            r#"['"`$]*(?P<wanted>"#,
            variable!(),
            r#")(?P<value>=[\w./-]*\w)?|(?P<unset>"#,
            variable!(),
            r#")['"`]* (environment variable )?(is not|must be|needs to be|to be) (set|defined)"#,
        );
        let found = self.lines().find_map(|line| variable.captures(line))?;
        let name = found.name("wanted").or_else(|| found.name("unset"))?.as_str();
        let value = found.name("value").map_or("=VALUE", |value| value.as_str());
        let flag = if self.first().action.is_some() { "action_env" } else { "repo_env" };
        Some(Fix::flags(format!("Set `{name}`, as the message asks."), [format!("--{flag}={name}{value}")]))
    }
}

/// A message, short enough for a summary.
pub fn quoted(message: &str) -> String {
    let shown = excerpt(message, 0, QUOTED_BYTES);
    if shown.len() < message.len() { format!("{shown} ...") } else { shown.to_owned() }
}

fn sentence(hint: &str) -> String {
    let mut sentence = hint.to_owned();
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if sentence.ends_with(|last: char| last.is_ascii_alphabetic()) && !hint.contains(['/', '-']) {
        sentence.push('.');
    }
    sentence
}
