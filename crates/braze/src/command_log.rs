//! `command.log` in the output base: what the last build, query or plain `info` printed.
//!
//! A build's log also has a name of its own, so that `braze explain` still finds it after an editor's queries.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use braze_core::report::{self, Level};
use braze_exec::OutputBase;
use braze_options::{Command, Invocation, flag};
use parking_lot::Mutex;

static TRANSCRIPT: Mutex<Transcript> = Mutex::new(Transcript::Off);

/// The log of a command that builds nothing.
enum Transcript {
    Off,
    /// The flags are being read, so the output base is not known yet.
    Waiting(Vec<u8>),
    Open(File),
}

pub fn path(invocation: &Invocation) -> PathBuf {
    invocation.output_base.join("command.log")
}

pub fn path_of_last_build(invocation: &Invocation) -> PathBuf {
    invocation.output_base.join("build.log")
}

/// The caller holds the output base's lock. A build goes on without its log.
pub fn create_for_build(invocation: &Invocation) -> Option<File> {
    let (own, shared) = (path_of_last_build(invocation), path(invocation));
    // A new file is quicker than a truncated one, which ext4 flushes on closing.
    drop(fs::remove_file(&own));
    drop(fs::remove_file(&shared));
    let file = File::create(&own).ok()?;
    if invocation.flags[flag::WRITE_COMMAND_LOG] {
        drop(fs::hard_link(own, shared));
    }
    Some(file)
}

/// Starts to keep the messages of a query or of `info`, the first of which are about its flags.
pub fn expect(command: Command) {
    if !matches!(command, Command::Info | Command::Query | Command::Cquery | Command::Aquery) {
        return;
    }
    *TRANSCRIPT.lock() = Transcript::Waiting(Vec::new());
    report::set_sink(|level, message| {
        if level != Level::Progress {
            let line = format!("{}{message}\n", level.prefix());
            crate::terminal::to_stderr(line.as_bytes());
            note(line.as_bytes());
        }
    });
}

/// Gives what [`expect`] keeps its file.
pub fn open(invocation: &Invocation) {
    let Transcript::Waiting(printed) = std::mem::replace(&mut *TRANSCRIPT.lock(), Transcript::Off) else { return };
    // `info KEY` is how scripts find the log that they are about to read.
    let asks_for_keys = invocation.command == Command::Info && !invocation.targets.is_empty();
    if asks_for_keys || !invocation.flags[flag::WRITE_COMMAND_LOG] {
        return;
    }
    // The log belongs to a command that is running, if there is one.
    let Ok(Some(_lock)) = OutputBase::lock(&invocation.output_base, false) else { return };
    drop(fs::remove_file(path(invocation)));
    if let Ok(file) = File::create_new(path(invocation)) {
        *TRANSCRIPT.lock() = Transcript::Open(file);
        note(&printed);
    }
}

/// Never fails: on a full disk the command still gives its answer.
pub fn note(printed: &[u8]) {
    match &mut *TRANSCRIPT.lock() {
        Transcript::Off => {}
        Transcript::Waiting(kept) => kept.extend(printed),
        Transcript::Open(file) => drop(file.write_all(printed)),
    }
}
