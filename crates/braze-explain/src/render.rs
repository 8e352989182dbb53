//! A report as text for the terminal, JSON for scripts, and markdown for a bug tracker.

use crate::finding::{FailedAction, Finding, Outcome, Report};
use crate::line::{excerpt, printable};
use crate::mask::mask;

/// Longer evidence is a command line. JSON keeps all of it.
const SHOWN_EVIDENCE_BYTES: usize = 600;

impl Report {
    pub fn to_text(&self) -> String {
        if self.findings.is_empty() {
            return format!("{}\n", self.nothing_found());
        }
        self.findings.iter().map(Finding::to_text).collect::<Vec<_>>().join("\n")
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report holds only strings and numbers") + "\n"
    }

    /// Home directories and secrets are masked.
    pub fn to_markdown(&self) -> String {
        if self.findings.is_empty() {
            return self.to_text();
        }
        self.findings.iter().map(Finding::to_markdown).collect::<Vec<_>>().join("\n")
    }

    fn nothing_found(&self) -> &'static str {
        match self.outcome {
            Outcome::Succeeded => "The build succeeded: there is nothing to explain.",
            Outcome::TestsFailed => "The build succeeded, but tests failed: their `test.log` files say why.",
            _ => {
                "The log shows no failed build. If one did fail, keep its standard error too: `build ... 2>&1 | tee \
                 build.log`."
            }
        }
    }
}

impl Finding {
    /// The fixes come last, where a build leaves them on the screen.
    pub fn to_text(&self) -> String {
        let mut lines = vec![format!("Cause: {} [{}]", self.summary, self.cause)];
        lines.extend(self.place().map(|place| format!("  in: {place}")));
        lines.push(format!("  line {}: {}", self.line, shortened(&self.evidence)));
        lines.extend(self.details.iter().map(|detail| format!("  {detail}")));
        for (index, fix) in self.fixes.iter().enumerate() {
            lines.push(format!("{} {}", if index == 0 { "Fix:" } else { " Or:" }, fix.text));
            if !fix.flags.is_empty() {
                lines.push(format!("       {}", shell_words(&fix.flags)));
            }
        }
        lines.iter().map(|line| format!("{}\n", printable(line.as_bytes()))).collect()
    }

    fn to_markdown(&self) -> String {
        let mut parts = vec![format!("### Build failure: `{}`", self.cause), prose(&self.summary)];
        parts.extend(self.place().map(|place| format!("In: {}", prose(&place))));
        parts.push(format!("Line {} of the log:", self.line));
        parts.push(code_block(&self.evidence, ""));
        parts.extend(self.details.iter().map(|detail| prose(detail)));
        parts.push("What may fix it:".to_owned());
        for (index, fix) in self.fixes.iter().enumerate() {
            parts.push(format!("{}. {}", index + 1, prose(&fix.text)));
            if !fix.flags.is_empty() {
                parts.push(code_block(&shell_words(&fix.flags), "   "));
            }
        }
        if let Some(FailedAction { command: Some(command), environment, .. }) = &self.action {
            let variables = environment.iter().map(|(name, value)| format!("{name}={} \\\n", shell_word(value)));
            let block = code_block(&format!("{}{command}", variables.collect::<String>()), "");
            parts.push(format!("<details><summary>Command</summary>\n\n{block}\n\n</details>"));
        }
        parts.join("\n\n") + "\n"
    }

    fn place(&self) -> Option<String> {
        match (&self.action, &self.target) {
            (Some(action), Some(target)) if !action.description.contains(target) => {
                Some(format!("{target} ({})", action.description))
            }
            (Some(action), _) => Some(action.description.clone()),
            (None, target) => target.clone(),
        }
    }
}

fn shortened(text: &str) -> String {
    if text.len() <= SHOWN_EVIDENCE_BYTES {
        return text.to_owned();
    }
    let half = SHOWN_EVIDENCE_BYTES / 2;
    format!("{} ... {}", excerpt(text, 0, half), excerpt(text, text.len(), half))
}

/// Flags hold names from the log, and are meant to be pasted into a shell.
fn shell_words(flags: &[String]) -> String {
    flags.iter().map(|flag| shell_word(flag)).collect::<Vec<_>>().join(" ")
}

fn shell_word(word: &str) -> String {
    if word.chars().all(|character| character.is_ascii_alphanumeric() || "-_=+/.,:@".contains(character)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Keeps the `code` spans of a sentence, and makes sure that the rest is not read as markup or as a mention.
fn prose(sentence: &str) -> String {
    let sentence = mask(sentence);
    let spans: Vec<&str> = sentence.split('`').collect();
    let escape = |character: char| match character {
        '@' => "@<!-- -->".to_owned(),
        '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' => format!("\\{character}"),
        _ => character.to_string(),
    };
    let mut text = String::new();
    for (index, span) in spans.iter().enumerate() {
        let is_between_backticks = index > 0 && index + 1 < spans.len();
        if is_between_backticks && span.is_empty() {
            text.push(' ');
        } else if is_between_backticks && index % 2 == 1 {
            text += &format!("`{span}`");
        } else {
            text.extend(span.chars().map(escape));
        }
    }
    text
}

fn code_block(text: &str, indent: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{indent}{fence}text\n{indent}{}\n{indent}{fence}", mask(text))
}
