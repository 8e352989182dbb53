//! The execution log: each command that ran or came from a cache, with its inputs and outputs, as `spawn.proto` has it.
//!
//! Two logs side by side show why a cache missed.

mod compact;
mod expanded;

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use braze_core::{Digest, Error, Name, Result};
use braze_exec::{Event, Job, Listener, Served, Status};
use braze_options::{Invocation, flag};
use braze_query::message::Message;
use parking_lot::Mutex;

use self::compact::Compact;
use self::expanded::Expanded;

trait Format: Send {
    fn add(&mut self, job: &Job, served: &Served) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// After its first failure, a log holds that.
type Log = (PathBuf, Mutex<io::Result<Box<dyn Format>>>);

pub struct ExecutionLogs(Vec<Log>);

impl ExecutionLogs {
    pub fn open(invocation: &Invocation, workspace_name: Name) -> Result<Self> {
        let is_sorted = invocation.flags[flag::EXECUTION_LOG_SORT];
        let mut logs = Vec::new();
        let mut open = |handle, format: &dyn Fn(File) -> io::Result<Box<dyn Format>>| {
            let Some(path) = invocation.workspace_path_flag(handle) else { return Ok(()) };
            let opened = File::create(&path).and_then(format);
            let log = opened.map_err(|cause| invocation.flags.blame(handle, Error::io("write", &path, &cause)))?;
            logs.push((path, Mutex::new(Ok(log))));
            Ok::<_, Error>(())
        };
        let expanded = |file, encode| -> io::Result<Box<dyn Format>> {
            Ok(Box::new(Expanded::new(file, encode, is_sorted.then_some(&invocation.output_base))?))
        };
        open(flag::EXECUTION_LOG_JSON_FILE, &|file| {
            expanded(file, |spawn| [&spawn.to_json(true), &b"\n"[..]].concat())
        })?;
        open(flag::EXECUTION_LOG_BINARY_FILE, &|file| expanded(file, Message::to_delimited))?;
        open(flag::EXECUTION_LOG_COMPACT_FILE, &|file| Ok(Box::new(Compact::new(file, workspace_name)?)))?;
        Ok(Self(logs))
    }

    pub fn finish(self) -> Result<()> {
        for (path, log) in self.0 {
            log.into_inner()
                .and_then(Format::finish)
                .map_err(|cause| Error::io("write the execution log", &path, &cause))?;
            crate::events::note_log("execution.log", path);
        }
        Ok(())
    }
}

impl Listener for ExecutionLogs {
    fn on(&self, event: Event) {
        let Event::Spawned(job, served) = event else { return };
        for (_, log) in &self.0 {
            let mut log = log.lock();
            if let Ok(format) = &mut *log
                && let Err(cause) = format.add(job, served)
            {
                *log = Err(cause);
            }
        }
    }
}

/// What both forms say of a command, in fields of other numbers.
struct Facts {
    environment: Vec<Message>,
    platform: Message,
    /// Empty for a success.
    status: &'static str,
    exit_code: i32,
    timeout_millis: i64,
    metrics: Message,
}

impl Facts {
    fn of(job: &Job, served: &Served) -> Self {
        let pair = |name: &str, value: &str| {
            Message::new().with(1, "name", name.to_owned()).with(2, "value", value.to_owned())
        };
        let properties = job.spawn.exec_properties.iter().map(|(name, value)| pair(name, value));
        let metrics = Message::new().with(1, "total_time", served.wall).with(8, "execution_wall_time", served.wall);
        Self {
            environment: job.command.environment.iter().map(|(name, value)| pair(name, value)).collect(),
            platform: Message::new().with_all(1, "properties", properties),
            status: match served.status {
                Status::Exited(0) => "",
                Status::TimedOut => "TIMEOUT",
                _ => "NON_ZERO_EXIT",
            },
            exit_code: served.status.code().unwrap_or(1),
            timeout_millis: job.timeout.map_or(0, |timeout| timeout.as_millis() as i64),
            metrics: metrics.with(20, "start_time", SystemTime::now() - served.wall),
        }
    }
}

/// Whether the command has made `output`. If so, the job knows its contents from now on.
fn has_made(job: &Job, served: &Served, output: braze_core::Artifact) -> bool {
    let is_adopted = served.status.is_success() && !job.is_test();
    if is_adopted { job.content(output.path()).is_ok() } else { job.output(output).is_ok() }
}

fn digest_message(digest: Digest, size: u64) -> Message {
    Message::new().with(1, "hash", digest.to_string()).with(2, "size_bytes", size as i64)
}
