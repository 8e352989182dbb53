//! Standard error during a build: messages, and below them progress that is redrawn in place. All messages also go,
//! without colour, to the log that `braze explain` reads.

mod messages;
mod progress;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use braze_checks::Failures;
use braze_core::Error;
use braze_core::report::{self, Level};
use braze_exec::Failure;
use braze_explain::Report;
use braze_options::{Invocation, TestOutput, When, flag};
use parking_lot::Mutex;
use regex::bytes::Regex;

pub use self::messages::Messages;
use self::progress::Progress;
use crate::{command_log, events};

const ERROR: (&str, Colour) = ("ERROR: ", Colour::Red);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Blue = 34,
    Magenta = 35,
}

pub struct Terminal {
    colours_stderr: bool,
    colours_stdout: bool,
    is_live: bool,
    /// The kinds of event that `--ui_event_filters` hides, in lower case.
    hidden: Vec<&'static str>,
    screen: Mutex<Screen>,
    failures: Mutex<Failures>,
}

struct Screen {
    log: Log,
    /// `None` once the build is over.
    progress: Option<Progress>,
    /// The lines of progress that are on the screen now.
    drawn: usize,
}

impl Terminal {
    /// Takes over all of [`report`]'s messages. The caller holds the output base's lock.
    pub fn install(invocation: &Invocation) -> &'static Self {
        let flags = &invocation.flags;
        let is_capable = std::env::var_os("TERM").is_some_and(|name| !name.is_empty() && name != "dumb");
        let decide = |when, on_auto: bool| when == When::Yes || (when == When::Auto && on_auto && is_capable);
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let hidden = hidden_events(invocation);
        let shows_progress = flags[flag::SHOW_PROGRESS] && !hidden.contains(&"progress");
        let terminal: &Self = Box::leak(Box::new(Self {
            colours_stderr: decide(flags[flag::COLOR], io::stderr().is_terminal() && wants_colour),
            colours_stdout: decide(flags[flag::COLOR], io::stdout().is_terminal() && wants_colour),
            is_live: decide(flags[flag::CURSES], io::stderr().is_terminal())
                && flags[flag::TEST_OUTPUT] != TestOutput::Streamed,
            hidden,
            failures: Mutex::default(),
            screen: Mutex::new(Screen {
                log: Log { file: command_log::create_for_build(invocation), lines: 0 },
                progress: shows_progress.then(Progress::new),
                drawn: 0,
            }),
        }));
        report::set_sink(|level, message| terminal.message(level, message));
        if shows_progress {
            // Without the thread there is only no progress to see.
            drop(std::thread::Builder::new().spawn(|| while terminal.tick() {}));
        }
        terminal
    }

    fn message(&self, level: Level, message: &str) {
        let (kind, colour) = match level {
            Level::Progress => return self.update(|progress| message.clone_into(&mut progress.activity)),
            Level::Debug => ("debug", Colour::Yellow),
            Level::Info => ("info", Colour::Green),
            Level::Warning => ("warning", Colour::Magenta),
            Level::Error => ("error", Colour::Red),
        };
        self.print(kind, Some((level.prefix(), colour)), message.as_bytes());
    }

    /// Whole lines on standard error, which no other thread's can come between.
    ///
    /// Returns the line of the log at which `text` starts.
    pub fn print(&self, kind: &str, prefix: Option<(&str, Colour)>, text: &[u8]) -> u64 {
        let end: &[u8] = if text.ends_with(b"\n") { b"" } else { b"\n" };
        let plain = without_colour(text);
        let text = if self.colours_stderr { text } else { &plain };
        let mut screen = self.screen.lock();
        let line = screen.log.lines + 1;
        let logged = [prefix.map_or("", |(prefix, _)| prefix).as_bytes(), &plain, end].concat();
        screen.log.add(&logged, false);
        if !self.hidden.contains(&kind) {
            let prefix = prefix.map(|(prefix, colour)| paint(self.colours_stderr, colour, prefix)).unwrap_or_default();
            to_stderr(&[screen.erase().as_bytes(), prefix.as_bytes(), text, end].concat());
        }
        line
    }

    /// Prints an error of loading or analysis, and notes it for the explanation.
    pub fn error(&self, error: &Error) {
        events::note_error(error);
        let message = report::mask_passwords(&error.to_string());
        let line = self.print("error", Some(ERROR), message.as_bytes());
        self.failures.lock().add_error(error, &format!("{}{message}", ERROR.0), line);
    }

    /// The same for a failure of execution, which `message` describes.
    fn failure(&self, failure: &Failure, message: &str) {
        let line = self.print("error", Some(ERROR), &[message.as_bytes(), b"\n", &failure.output].concat());
        self.failures.lock().add(failure, &format!("{}{message}", ERROR.0), line);
    }

    pub fn take_failures(&self) -> Failures {
        std::mem::take(&mut self.failures.lock())
    }

    /// The root cause comes last, where it stays on the screen. The log does without, so that it can be explained again.
    pub fn explain(&self, report: &Report) {
        for finding in report.findings.iter().rev().filter(|finding| finding.adds_to_message) {
            to_stderr(format!("\n{}", finding.to_text()).as_bytes());
        }
    }

    pub fn line(&self, text: &str) {
        self.print("stderr", None, text.as_bytes());
    }

    /// Test results, which belong on standard output. `write` is given whether it may use colour.
    pub fn data(&self, write: impl Fn(&mut dyn Write, bool) -> io::Result<()>) {
        let mut screen = self.screen.lock();
        drop(write(&mut screen.log, false));
        if !self.hidden.contains(&"stdout") {
            to_stderr(screen.erase().as_bytes());
            // The exit code must still be the tests'.
            drop(crate::stdout::write(|out| write(out, self.colours_stdout)));
        }
    }

    pub fn end_progress(&self) {
        let mut screen = self.screen.lock();
        screen.progress = None;
        to_stderr(screen.erase().as_bytes());
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        self.screen.lock().progress.as_mut().map(change);
    }

    /// Says whether to go on.
    fn tick(&self) -> bool {
        std::thread::sleep(REDRAW_INTERVAL);
        let mut screen = self.screen.lock();
        let Some(progress) = &mut screen.progress else { return false };
        if self.is_live {
            let size = rustix::termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 0);
            let (columns, rows) = size.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()));
            let lines = progress.lines(columns, rows);
            to_stderr([screen.erase(), lines.iter().flat_map(|line| [line, "\n"]).collect()].concat().as_bytes());
            screen.drawn = lines.len();
        } else if let Some(line) = progress.line_if_due() {
            to_stderr(format!("{line}\n").as_bytes());
        }
        true
    }
}

impl Screen {
    /// What to print to take the progress off the screen.
    fn erase(&mut self) -> String {
        match std::mem::take(&mut self.drawn) {
            0 => String::new(),
            lines => format!("\r\x1b[{lines}A\x1b[J"),
        }
    }
}

/// The copy of what is printed, for the file and for build events. It counts its lines, as findings refer to them.
struct Log {
    file: Option<File>,
    lines: u64,
}

impl Log {
    /// Never fails: on a full disk the screen still gets everything.
    fn add(&mut self, bytes: &[u8], is_stdout: bool) {
        self.lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        if let Some(file) = &mut self.file {
            drop(file.write_all(bytes));
        }
        events::printed(bytes, is_stdout);
    }
}

/// Takes what goes to standard output.
impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes, true);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn to_stderr(bytes: &[u8]) {
    // With standard error closed there is nobody left to tell.
    drop(io::stderr().write_all(bytes));
}

/// Takes out the codes with which a compiler or a test has coloured its output.
fn without_colour(text: &[u8]) -> Cow<'_, [u8]> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").expect("a literal"));
    // Most builds need not pay for compiling the pattern.
    if text.contains(&0x1b) { CODE.replace_all(text, b"") } else { text.into() }
}

pub fn paint(has_colour: bool, colour: Colour, text: &str) -> String {
    if has_colour { format!("\x1b[1;{}m{text}\x1b[0m", colour as u8) } else { text.to_owned() }
}

/// `-KIND` hides a kind, `+KIND` shows it again, and kinds without a sign are the only ones shown.
fn hidden_events(invocation: &Invocation) -> Vec<&'static str> {
    const KINDS: [&str; 9] =
        ["error", "warning", "info", "debug", "progress", "stdout", "stderr", "subcommand", "fail"];
    let mut hidden =
        if invocation.flags[flag::QUIET] { vec!["warning", "info", "debug", "progress"] } else { Vec::new() };
    for filters in &invocation.flags[flag::UI_EVENT_FILTERS] {
        if filters.split(',').any(|filter| !filter.starts_with(['+', '-'])) {
            hidden = KINDS.to_vec();
        }
        for filter in filters.split(',') {
            let kind = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(filter.trim_start_matches(['+', '-'])));
            hidden.retain(|known| Some(*known) != kind);
            hidden.extend(kind.filter(|_| filter.starts_with('-')));
        }
    }
    hidden
}
