//! Bazel's own messages, from 0.1 to 9, which give a log its structure.

use crate::finding::FailedAction;
use crate::line::{capture, excerpt, regex};

const MAX_VARIABLES: usize = 64;
const MAX_VALUE_BYTES: usize = 1024;
const MAX_COMMAND_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// The action's command and output follow.
    ActionFailed,
    /// Any other error: of options, fetching, loading or analysis.
    Error,
    /// What an action printed follows. Only old versions print a failed action's output this way.
    Output,
    /// The build has moved on, so earlier text does not explain a later failure.
    Milestone,
    /// Ends an action's output, and is no evidence itself.
    Remark,
    /// Markdown's, before or after a pasted log.
    Fence,
    /// Shows amid anything.
    Progress,
    /// The test's output may follow.
    TestFailed,
    BuildFailed,
    /// All was built, but not every test passed.
    TestsFailed,
    BuildSucceeded,
    /// All that old versions say of success.
    TargetBuilt,
}

pub fn classify(line: &str) -> Option<Event> {
    // A selection often misses the first letter.
    if let Some(message) = line.strip_prefix("INFO: ").or_else(|| line.strip_prefix("NFO: ")) {
        return Some(classify_information(message));
    }
    let starts_with_any = |words: &[&str]| words.iter().any(|word| line.starts_with(word));
    if line.starts_with('[') && regex!(r"^\[[0-9,.]+ / [0-9,.]+\]").is_match(line) {
        Some(Event::Progress)
    } else if line.strip_prefix("```").is_some_and(|language| language.bytes().all(|it| it.is_ascii_alphabetic())) {
        Some(Event::Fence)
    } else if starts_with_any(&["WARNING: ", "DEBUG: ", "SUBCOMMAND: ", ">>>>> # ", "ERROR: Build failed. Not running"])
    {
        Some(Event::Remark)
    } else if starts_with_any(&["Loading:", "Analyzing:", "Fetching ", "Computing main repo"])
        || starts_with_any(&["Use --verbose_failures", "Use --sandbox_debug"])
    {
        Some(Event::Progress)
    } else if starts_with_any(&["Starting local Bazel server", "Extracting Bazel installation"]) {
        Some(Event::Milestone)
    } else if line.starts_with("____From ") {
        Some(Event::Output)
    } else if starts_with_any(&["FAIL: //", "FAIL: @"]) {
        Some(Event::TestFailed)
    } else if is_failed_action(line) {
        Some(Event::ActionFailed)
    } else if line.contains("Build did NOT complete successfully") && line.len() < 200 {
        Some(Event::BuildFailed)
    } else if starts_with_any(&["ERROR: ", "RROR: ", "FATAL: ", "Server terminated abruptly"]) {
        Some(Event::Error)
    } else if line.starts_with("Target ") && line.contains(" up-to-date") {
        Some(Event::TargetBuilt)
    } else if line.contains("INFO: Build completed successfully") {
        Some(Event::BuildSucceeded)
    } else {
        None
    }
}

fn classify_information(message: &str) -> Event {
    const MILESTONES: [&str; 5] = ["Analyzed ", "Analysed ", "Found ", "Invocation ID", "Options provided"];
    if message.starts_with("From ") {
        Event::Output
    } else if message.starts_with("Build completed successfully") {
        Event::BuildSucceeded
    } else if message.starts_with("Build completed, ") && message.contains("FAILED") {
        Event::TestsFailed
    } else if MILESTONES.iter().any(|milestone| message.starts_with(milestone)) {
        Event::Milestone
    } else {
        Event::Remark
    }
}

fn is_failed_action(line: &str) -> bool {
    regex!(
        r" failed:? \((?:Exit -?[0-9]+|[A-Z][A-Za-z/ ]+)\)| failed: +error executing|undeclared inclusion\(s\)",
        r"|(?:compilation|Linking) of rule '[^ ]+ failed|error while parsing \.d file",
        r"|output '[^ ]+ was not created",
        r"|not all outputs were created|ERROR: [^ ]+ (?:Compiling|Linking|Executing|Building|Creating|Action) .* failed",
    )
    .is_match(line)
}

impl FailedAction {
    pub(crate) fn from_heading(line: &str) -> FailedAction {
        let (place, message) = match regex!(r"([^ ]+):[0-9]+:[0-9]+:? ").captures(line) {
            Some(found) if !line[..found.get_match().start()].contains(" failed") => {
                (found.get(1).map_or("", |file| file.as_str()), &line[found.get_match().end()..])
            }
            _ => ("", line.trim_start_matches("ERROR: ")),
        };
        let description = regex!(r"((?:Compiling|Linking|Executing|C\+\+ compilation) .+?) failed");
        let description = capture(description, message)
            .or_else(|| capture(regex!(r"^(.+?) failed[: .]|^(.+?)(?:: |$)"), message))
            .unwrap_or_default();
        let target = capture(regex!(r"\(from (?:[a-z_]+ rule )?target ([^ )]+)\)"), message)
            .or_else(|| capture(regex!(r"rule '?(@*[A-Za-z0-9_.~+-]*//[^ ']+)"), message));
        let repository = capture(regex!(r"/external/([^/]+)/"), place)
            .or_else(|| capture(regex!(r"^@+([^/]+)//"), target?))
            .or_else(|| capture(regex!(r" external/([^/]+)/"), description));
        let mut action = FailedAction {
            description: excerpt(description, 0, MAX_VALUE_BYTES).to_owned(),
            target: target.map(str::to_owned),
            repository: repository.map(str::to_owned),
            for_tool: message.contains("[for tool]") || message.contains("[for host]"),
            status: capture(regex!(r" failed:? \(([^)]+)\)"), message).map(str::to_owned),
            tool: capture(regex!(r"([^ ]+) failed: +error executing"), message).map(str::to_owned),
            ..FailedAction::default()
        };
        let command = regex!(r"error executing (?:[A-Za-z]+ )?command +(?:\(from [^)]*\) *)?([^ (].*)");
        if let Some(command) = capture(command, message) {
            action.set_command(command);
        }
        action
    }

    /// Takes one line of the `(cd ... && exec env - ...)` block that `--verbose_failures` prints.
    /// Returns whether the block goes on.
    pub(crate) fn read_command_line(&mut self, line: &str) -> bool {
        let text = line.trim_end_matches('\\').trim_end();
        let goes_on = text.len() < line.len();
        let variable = text.split_once('=').filter(|(name, _)| !name.contains([' ', '/']));
        match variable {
            Some((name, value)) if goes_on && self.command.is_none() => {
                if self.environment.len() < MAX_VARIABLES {
                    let value = excerpt(value.trim_matches('\''), 0, MAX_VALUE_BYTES);
                    self.environment.insert(excerpt(name, 0, MAX_VALUE_BYTES).to_owned(), value.to_owned());
                }
            }
            // Bazel 4 prints the block twice.
            _ if text.starts_with("(cd ") => self.command = None,
            _ if text.contains("exec env") && goes_on => {}
            _ => self.set_command(text.strip_suffix(')').unwrap_or(text)),
        }
        goes_on
    }

    fn set_command(&mut self, text: &str) {
        let command = self.command.get_or_insert_default();
        if !command.is_empty() && command.len() < MAX_COMMAND_BYTES {
            command.push(' ');
        }
        command.push_str(excerpt(text, 0, MAX_COMMAND_BYTES.saturating_sub(command.len())));
        // A command may run a tool from another configuration, so go by what it writes.
        let output = regex!(r"(?:-MF |-o |@|> ?|/bash |rcsD )bazel-out/([^/ ]+)/");
        if let Some(configuration) = capture(output, text) {
            self.for_tool |= is_tool_configuration(configuration);
            self.configuration = Some(configuration.to_owned());
        }
    }
}

/// Scripts start their messages with `ERROR: ` too.
pub fn is_from_bazel(error: &str) -> bool {
    regex!(
        r"^(?:E?RROR: (?:[^ ]+:[0-9]+:[0-9]+|Build |Analysis |An error occ|command succ|no such|error load)",
        r"|FATAL: b|Server)"
    )
    .is_match(error)
}

pub fn is_tool_configuration(name: &str) -> bool {
    name == "host" || name.contains("-exec")
}
