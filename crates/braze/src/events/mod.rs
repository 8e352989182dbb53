//! The Build Event Protocol. There is one stream for the process, which any command that asks for one begins.
//!
//! `ledger` keeps the graph of events whole, and hands each to the `sinks`. The events about the command as a whole
//! are in `invocation`; a [`Recorder`] turns execution's events into those about targets, actions and tests.

mod actions;
mod files;
mod ids;
mod invocation;
mod ledger;
mod recorder;
mod sinks;
mod testing;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use braze_analysis::Attempt;
use braze_core::{Error, report};
use braze_exec::{Layout, OnInterrupt};
use braze_options::{Command, Invocation, flag};
use braze_query::message::Message;
use braze_remote::Identity;
use parking_lot::Mutex;

use self::ledger::{Abort, Event, Ledger};
pub use self::recorder::Recorder;
use self::sinks::Sinks;
pub use self::sinks::serve_detached_upload;
use crate::exit::{Exit, Failure, Outcome};

/// How often the stream looks for an interrupt, and how often it passes on what was printed.
const TICK: Duration = Duration::from_millis(50);
const TICKS_BETWEEN_PROGRESS: u32 = 20;

/// The command, if it wants events.
static WANTED: OnceLock<Wanted> = OnceLock::new();
static STREAM: OnceLock<Stream> = OnceLock::new();

struct Wanted {
    invocation: Invocation,
    started: SystemTime,
    clock: Instant,
    /// Further files that the command has written, each with its name in the last event.
    logs: Mutex<Vec<(&'static str, PathBuf)>>,
}

struct Stream {
    wanted: &'static Wanted,
    identity: &'static Identity,
    ledger: Mutex<Ledger>,
    /// Execution ends by itself after an interrupt. Loading does not, so the stream ends the process.
    is_executing: AtomicBool,
    ending: Mutex<Ending>,
}

/// What the last events will say.
#[derive(Default)]
struct Ending {
    first_error: Option<String>,
    /// Why what is still announced will not come, unless the command is interrupted.
    reason: Option<Abort>,
    metrics: Option<Message>,
    /// Set once they have been sent.
    exit: Option<Exit>,
}

/// Notes whether the command wants events. No file is touched before [`begin`].
pub fn prepare(invocation: &Invocation) {
    let flags = &invocation.flags;
    let places =
        [flag::BUILD_EVENT_JSON_FILE, flag::BUILD_EVENT_BINARY_FILE, flag::BUILD_EVENT_TEXT_FILE, flag::BES_BACKEND];
    // `info` takes the rc lines of `build`, and must leave that build's events alone.
    let has_events = invocation.command.has_result() && !matches!(invocation.command, Command::Mod | Command::Why);
    if has_events && places.into_iter().any(|place| flags[place].is_some()) {
        WANTED.get_or_init(|| Wanted {
            invocation: invocation.clone(),
            started: SystemTime::now(),
            clock: Instant::now(),
            logs: Mutex::default(),
        });
    }
}

pub fn is_wanted() -> bool {
    WANTED.get().is_some()
}

/// Opens the files, which the command before may have been writing until this one had the output base.
pub fn begin() -> Outcome<()> {
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    let Some(wanted) = WANTED.get().filter(|_| !HAS_TRIED.swap(true, Ordering::SeqCst)) else { return Ok(()) };
    let identity = Identity::of(&wanted.invocation.flags).map_err(Failure::usage)?;
    let mut ledger = Ledger::new(Sinks::open(&wanted.invocation)?);
    for event in invocation::opening(wanted, identity) {
        ledger.post(event);
    }
    let ending = Mutex::default();
    let stream = STREAM.get_or_init(|| Stream {
        wanted,
        identity,
        ledger: Mutex::new(ledger),
        is_executing: false.into(),
        ending,
    });
    if std::thread::Builder::new().spawn(|| stream.watch()).is_ok() {
        braze_exec::handle_signals(OnInterrupt::StopCommands);
    }
    braze_fetch::on_fetch(note_fetch);
    stream.show_results_url();
    Ok(())
}

fn note_fetch(url: &str, has_succeeded: bool) {
    if let Some(stream) = STREAM.get() {
        stream.ledger.lock().post(invocation::fetch(url, has_succeeded));
    }
}

/// Each `bazel-*` link, with its target under the execution root.
pub fn note_links(links: &[(String, String)], layout: &Layout) {
    if let Some(stream) = STREAM.get()
        && stream.wanted.invocation.flags[flag::EXPERIMENTAL_CONVENIENCE_SYMLINKS_BEP_EVENT]
    {
        stream.ledger.lock().post(invocation::convenience_links(links, layout.workspace_name));
    }
}

/// What the terminal shows, without colour.
pub fn printed(text: &[u8], is_stdout: bool) {
    if let Some(stream) = STREAM.get() {
        stream.ledger.lock().print(text, is_stdout);
    }
}

pub fn note_log(name: &'static str, path: PathBuf) {
    if let Some(wanted) = WANTED.get() {
        wanted.logs.lock().push((name, path));
    }
}

/// The first becomes the reason that the last event gives.
pub fn note_error(error: &Error) {
    if let Some(stream) = STREAM.get() {
        stream.ending.lock().first_error.get_or_insert_with(|| report::mask_passwords(&error.to_string()));
    }
}

/// Tells of the targets whose analysis has failed, whether or not a plan follows.
pub fn note_attempt(attempt: &Attempt) {
    let Some(stream) = STREAM.get().filter(|_| !attempt.failures.is_empty()) else { return };
    let mut ledger = stream.ledger.lock();
    let targets = attempt.targets.iter().flatten().copied();
    ledger.post(invocation::expansion(&stream.wanted.invocation, targets, &attempt.suites));
    for (label, error) in &attempt.failures {
        ledger.post(Event::aborted(ids::configured(*label, ""), Abort::ANALYSIS_FAILURE, &error.to_string()));
    }
    drop(ledger);
    stream.ending.lock().reason = Some(Abort::INCOMPLETE);
}

/// Sends the last events, and waits for the service. A file that could not be written makes a success a failure.
pub fn finish(exit: Exit) -> Exit {
    // A command that has failed early must not leave the events of the one before.
    if let Err(failure) = begin() {
        report::error(failure.error);
        return if exit == Exit::Success { failure.exit } else { exit };
    }
    STREAM.get().map_or(exit, |stream| stream.finish(exit))
}

impl Stream {
    fn watch(&self) {
        for tick in 1.. {
            std::thread::sleep(TICK);
            if braze_exec::interrupted() && !self.is_executing.load(Ordering::SeqCst) {
                // The main thread may have got there first, and then `finish` waits for it.
                if self.ending.lock().exit.is_none() {
                    report::error("build interrupted");
                }
                std::process::exit(self.finish(Exit::Interrupted) as i32);
            }
            if tick % TICKS_BETWEEN_PROGRESS == 0 {
                self.ledger.lock().pass_on_printed();
            }
        }
    }

    fn finish(&self, exit: Exit) -> Exit {
        let mut ending = self.ending.lock();
        if let Some(exit) = ending.exit {
            return exit;
        }
        let (reason, description) = match (exit, ending.reason) {
            (Exit::Interrupted, _) => (Abort::INTERRUPTED, ""),
            (Exit::Internal, _) => (Abort::INTERNAL, ""),
            (_, Some(reason)) => (reason, ""),
            (Exit::Success, None) => (Abort::NO_BUILD, ""),
            (_, None) => (Abort::LOADING_FAILURE, ending.first_error.as_deref().unwrap_or_default()),
        };
        let mut ledger = self.ledger.lock();
        ledger.post(invocation::workspace_status(&[]));
        ledger.post(invocation::finished(exit, ending.first_error.as_deref()));
        ledger.post(invocation::metrics(ending.metrics.clone(), self.wanted));
        let sinks = ledger.close(reason, description, invocation::tool_logs(self.wanted));
        drop(ledger);
        // From here on Ctrl-C cuts the wait for the service short.
        braze_exec::handle_signals(OnInterrupt::Exit);
        let is_written = sinks.is_none_or(|sinks| sinks.finish(exit, self.wanted.invocation.flags[flag::BES_TIMEOUT]));
        self.show_results_url();
        *ending.exit.insert(if exit == Exit::Success && !is_written { Exit::Environment } else { exit })
    }

    fn show_results_url(&self) {
        let flags = &self.wanted.invocation.flags;
        if let (Some(url), Some(_)) = (&flags[flag::BES_RESULTS_URL], &flags[flag::BES_BACKEND]) {
            let separator = if url.ends_with('/') { "" } else { "/" };
            report::info(format_args!("Streaming build results to: {url}{separator}{}", self.identity.invocation));
        }
    }
}
