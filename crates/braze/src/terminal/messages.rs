//! Execution's events in Bazel's words, which scripts and `braze explain` read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use braze_core::report::Level;
use braze_core::{Error, paths, shell};
use braze_exec::{
    Attempt, Command, Event, Failure, Listener, Reason, Runner, Span, TestRunResult, Verdict, cpp_source,
};
use braze_graph::Action;
use braze_options::{FastCompile, FlagValues, Subcommands, TestOutput, flag};

use super::{Colour, Terminal, without_colour};

/// How much of a failed command is shown without `--verbose_failures`.
const BRIEF_COMMAND: usize = 200;
/// The lines that braze puts at the top of `test.log`.
const LOG_HEADER_LINES: usize = 3;

pub struct Messages<'a> {
    terminal: &'a Terminal,
    flags: &'a FlagValues,
    execution_root: &'a Path,
    has_cut_a_command: AtomicBool,
    /// Of the C++ compiles that have run here.
    compiling_ms: AtomicU64,
}

pub fn title(action: &Action) -> String {
    action.describe() + if action.owner.is_tool { " [for tool]" } else { "" }
}

impl Listener for Messages<'_> {
    fn on(&self, event: Event) {
        let terminal = self.terminal;
        match event {
            Event::Planned(total) => terminal.update(|progress| progress.total = Some(total)),
            Event::Completed(count) => terminal.update(|progress| progress.done += count),
            Event::Started { slot, action } => {
                terminal.update(|progress| _ = progress.running.insert(slot, (Instant::now(), action.clone())))
            }
            Event::Finished(span) => {
                terminal.update(|progress| _ = progress.running.remove(&span.slot));
                self.suggest_fast_compile(span);
            }
            Event::Command(action, command) => self.subcommand(action, command),
            Event::Output(action, printed) => self.output(action, printed),
            Event::Failed(failure) => self.failure(failure),
            Event::Tested(result) => self.tested(result),
            Event::Compiled(..) | Event::Ran(..) | Event::Spawned(..) | Event::Built(..) | Event::Stamped => {}
        }
    }
}

impl<'a> Messages<'a> {
    pub fn new(terminal: &'a Terminal, flags: &'a FlagValues, execution_root: &'a Path) -> Self {
        Self {
            terminal,
            flags,
            execution_root,
            has_cut_a_command: AtomicBool::new(false),
            compiling_ms: AtomicU64::new(0),
        }
    }

    pub fn has_cut_a_command(&self) -> bool {
        self.has_cut_a_command.load(Ordering::Relaxed)
    }

    /// Once, when the build has turned out to be long.
    fn suggest_fast_compile(&self, span: &Span) {
        const LONG_MS: u64 = 10 * 60 * 1000;
        let is_here = matches!(span.runner, Some(Runner::LinuxSandbox | Runner::Local | Runner::ProcessWrapper));
        let is_cpp = span.action.spawn().is_some_and(|spawn| cpp_source(&span.action, spawn).is_some());
        if !is_here || !is_cpp || self.flags[flag::FAST_COMPILE] != FastCompile::Off {
            return;
        }
        let spent = span.wall.as_millis() as u64;
        let before = self.compiling_ms.fetch_add(spent, Ordering::Relaxed);
        if before < LONG_MS && before + spent >= LONG_MS {
            braze_core::report::info(
                "C++ compiles have taken ten minutes. --fast_compile lets them share their headers, and keeps what is built.",
            );
        }
    }

    fn subcommand(&self, action: &Action, command: &Command) {
        if self.flags[flag::SUBCOMMANDS] == Subcommands::Off {
            return;
        }
        let owner = &action.owner;
        let platform =
            owner.execution_platform.map(|platform| format!(", execution platform: {platform}")).unwrap_or_default();
        let separator = if self.flags[flag::SUBCOMMANDS] == Subcommands::PrettyPrint { " \\\n    " } else { " " };
        let text = format!(
            "# {} [action '{}', configuration: {}{platform}, mnemonic: {}]\n{}",
            owner.label,
            title(action),
            owner.configuration_checksum,
            action.mnemonic,
            self.script(action, command, separator),
        );
        self.terminal.print("subcommand", Some(("SUBCOMMAND: ", Colour::Blue)), text.as_bytes());
    }

    /// Text to paste into a shell.
    fn script(&self, action: &Action, command: &Command, separator: &str) -> String {
        let mut text = format!("(cd {} && \\\n  exec env - \\\n", shell::quote(&self.execution_root.to_string_lossy()));
        for (name, value) in &command.environment {
            text += &format!("    {}={} \\\n", shell::quote(name), shell::quote(value));
        }
        let words: Vec<_> = command.words.iter().map(|word| shell::quote(word)).collect();
        text += &format!("  {})\n# Configuration: {}", words.join(separator), action.owner.configuration_checksum);
        text.extend(action.owner.execution_platform.map(|platform| format!("\n# Execution platform: {platform}")));
        text
    }

    fn output(&self, action: &Action, printed: &[u8]) {
        if braze_exec::is_unheard(action, self.flags[flag::OUTPUT_FILTER].as_ref()) {
            return;
        }
        let text = [format!("From {}:\n", title(action)).as_bytes(), printed].concat();
        self.terminal.print("info", Some((Level::Info.prefix(), Colour::Green)), &text);
    }

    fn failure(&self, failure: &Failure) {
        let text = match (&failure.action, failure.reason.command()) {
            (Some(action), Some((command, status))) => {
                let (place, label) = (action.owner.location, action.owner.label);
                let what = if let Reason::Refused(_) = failure.reason {
                    format!("braze stops here (from target {label})")
                } else {
                    let program = paths::basename(command.words.first().map_or("", String::as_str));
                    let (mnemonic, words) = (action.mnemonic, self.failed_command(action, command));
                    format!("{program} failed: error executing {mnemonic} command (from target {label}) {words}")
                };
                format!("{place}: {} failed: ({status}): {what}", title(action))
            }
            (action, _) => {
                let mut error = failure.reason.error().unwrap_or_else(|| Error::new("the command failed"));
                if let Some(action) = action {
                    error = error.context(format_args!("{} failed", title(action))).at(action.owner.location);
                }
                error.to_string()
            }
        };
        self.terminal.failure(failure, &text);
    }

    fn failed_command(&self, action: &Action, command: &Command) -> String {
        if self.flags[flag::VERBOSE_FAILURES] {
            return format!("\n  {}", self.script(action, command, " "));
        }
        self.has_cut_a_command.store(true, Ordering::Relaxed);
        let mut length = 0;
        let fits = |word: &Cow<str>| {
            length += word.len() + 1;
            length <= BRIEF_COMMAND
        };
        let shown: Vec<_> = command.words.iter().map(|word| shell::quote(word)).take_while(fits).collect();
        match command.words.len() - shown.len() {
            0 => shown.join(" "),
            rest => {
                format!("{} ... (remaining {} skipped)", shown.join(" "), crate::building::counted(rest, "argument"))
            }
        }
    }

    fn tested(&self, result: &TestRunResult) {
        let wanted = self.flags[flag::TEST_OUTPUT];
        for (index, Attempt { log, .. }) in result.attempts.iter().enumerate() {
            let has_failed = index + 1 < result.attempts.len() || result.verdict > Verdict::Flaky;
            if has_failed {
                let prefix = if result.verdict == Verdict::TimedOut { "TIMEOUT: " } else { "FAIL: " };
                let text = format!("{} (see {})", result.title, log.display());
                self.terminal.print("fail", Some((prefix, Colour::Red)), text.as_bytes());
            }
            if wanted == TestOutput::All
                || wanted == TestOutput::Errors && has_failed
                || wanted == TestOutput::Streamed && result.is_cached
            {
                self.terminal.data(|out, has_colour| {
                    writeln!(out, "{} Test output for {}:", "=".repeat(20), result.title)?;
                    self.copy_log(log, out, has_colour)?;
                    writeln!(out, "{}", "=".repeat(80))
                });
            }
        }
    }

    fn copy_log(&self, log: &Path, out: &mut dyn Write, has_colour: bool) -> io::Result<()> {
        const LONGEST_PIECE: u64 = 1 << 20;
        let log = File::open(log)?;
        let size = log.metadata()?.len();
        if let Ok(limit) = u64::try_from(self.flags[flag::MAX_TEST_OUTPUT_BYTES])
            && size > limit
        {
            return writeln!(out, "Test log too large ({size} > {limit}), skipping...");
        }
        let mut log = BufReader::new(log);
        for _ in 0..LOG_HEADER_LINES {
            log.skip_until(b'\n')?;
        }
        let mut piece = Vec::new();
        while log.by_ref().take(LONGEST_PIECE).read_to_end(&mut piece)? > 0 {
            // Up to the end of the line, so that no colour's code is cut in two.
            log.by_ref().take(LONGEST_PIECE).read_until(b'\n', &mut piece)?;
            out.write_all(&if has_colour { Cow::from(&piece) } else { without_colour(&piece) })?;
            piece.clear();
        }
        Ok(())
    }
}
