//! Runs one command, isolated if asked, so that nothing it starts outlives it or braze.
//!
//! Each command gets a supervisor: a process that shares braze's memory, so starting it copies no page tables however
//! large the graph is. It sets up the namespaces, starts the command, enforces the timeout and kills what is left.

mod isolation;
mod stop;
mod supervisor;

use std::ffi::{CString, OsStr};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use isolation::{Isolation, Mount, Namespaces};
pub use stop::{Stop, interrupted, watch_for_interrupts};

/// Where a program is looked for when the action has no `PATH`.
pub const DEFAULT_PATH: &str = "/bin:/usr/bin:/usr/local/bin";

pub struct Launch<'a> {
    /// Absolute, or relative to `directory`.
    pub program: &'a Path,
    pub arguments: &'a [String],
    pub environment: &'a [(String, String)],
    pub directory: &'a Path,
    pub stdout: BorrowedFd<'a>,
    pub stderr: BorrowedFd<'a>,
    pub isolation: Option<&'a Isolation>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// Killed because the build is ending.
    Stopped,
    /// A [`crate::Hook`] objected.
    Refused,
}

impl Status {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// As it stands between the brackets of a failure's first line.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "Exit {code}"),
            Self::Signalled(libc::SIGKILL) => f.write_str("Killed"),
            Self::Signalled(libc::SIGSEGV) => f.write_str("Segmentation fault"),
            Self::Signalled(libc::SIGABRT) => f.write_str("Aborted"),
            Self::Signalled(libc::SIGILL) => f.write_str("Illegal instruction"),
            Self::Signalled(libc::SIGTERM) => f.write_str("Terminated"),
            Self::Signalled(signal) => write!(f, "Signal {signal}"),
            Self::TimedOut => f.write_str("Timeout"),
            Self::Stopped => f.write_str("Interrupted"),
            Self::Refused => f.write_str("Check"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub status: Status,
    pub wall: Duration,
    /// In bytes, of the largest process; `None` when it stayed below braze's own, which the kernel counts in.
    pub peak_memory: Option<u64>,
}

impl Launch<'_> {
    /// Fails only if the command could not be started.
    pub fn run(&self, stop: &Stop) -> io::Result<Finished> {
        let arguments = self.arguments.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let variables = self.environment.iter().map(|(name, value)| c_string(format!("{name}={value}")));
        let variables = variables.collect::<io::Result<Vec<_>>>()?;
        let started = Instant::now();
        let report = supervisor::run(&supervisor::Job {
            command: Some(supervisor::Command::new(&c_string(self.program)?, &arguments, &variables)),
            directory: &c_string(self.directory)?,
            descriptors: [self.stdout.as_raw_fd(), self.stderr.as_raw_fd(), stop.as_fd().as_raw_fd()],
            isolation: self.isolation,
            timeout: self.timeout,
        })?;
        // A command inherits braze's own peak, which the kernel counts only to within a few megabytes.
        let peak_memory = Some(report.peak_memory).filter(|&peak| peak > supervisor::own_peak_memory() + (4 << 20));
        Ok(Finished { status: report.status, wall: started.elapsed(), peak_memory })
    }
}

/// Every running command holds a few descriptors, and the usual soft limit is about a thousand.
pub fn allow_jobs(jobs: usize) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let (limit, wanted) = (getrlimit(Resource::Nofile), 256 + 8 * jobs as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        // If it stays low, the command that finds no descriptor says so.
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: Some(wanted.min(limit.maximum.unwrap_or(wanted))), ..limit });
    }
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| io::Error::other("an argument or variable holds a NUL byte"))
}

/// The file that `exec` would run for `program`: itself if it has a slash, else the first match on `search_path`.
pub fn find_program(program: &str, search_path: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(program.into());
    }
    let runnable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    search_path
        .split(':')
        .filter(|folder| folder.starts_with('/'))
        .map(|folder| Path::new(folder).join(program))
        .find(runnable)
}

/// A file in memory that collects what a command prints.
pub struct Capture(File);

impl Capture {
    pub fn new() -> io::Result<Self> {
        let file = rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
        Ok(Self(file.into()))
    }

    pub fn in_file(file: File) -> Self {
        Self(file)
    }

    /// What was printed; past `limit` bytes, the start and the end, since causes stand at either.
    pub fn read(mut self, limit: u64) -> io::Result<Vec<u8>> {
        let size = self.0.metadata()?.len();
        let mut bytes = Vec::new();
        if size == 0 {
            return Ok(bytes);
        }
        self.0.rewind()?;
        if size > limit {
            (&self.0).take(limit / 2).read_to_end(&mut bytes)?;
            bytes.extend(format!("\n[{} bytes of output left out]\n", size - limit).bytes());
            self.0.seek(io::SeekFrom::Start(size - limit / 2))?;
        }
        self.0.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl AsFd for Capture {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, isolation: Option<&Isolation>, timeout: Option<Duration>) -> (Status, String) {
        let output = Capture::new().unwrap();
        let launch = Launch {
            program: Path::new("/bin/sh"),
            arguments: &["sh".into(), "-c".into(), script.into()],
            environment: &[("PATH".into(), DEFAULT_PATH.into())],
            directory: Path::new("/"),
            stdout: output.as_fd(),
            stderr: output.as_fd(),
            isolation,
            timeout,
        };
        let status = launch.run(&Stop::new().unwrap()).unwrap().status;
        (status, String::from_utf8(output.read(1 << 10).unwrap()).unwrap())
    }

    #[test]
    fn reports_how_a_command_ended() {
        assert_eq!(shell("echo out; echo err >&2; exit 3", None, None), (Status::Exited(3), "out\nerr\n".into()));
        assert_eq!(shell("kill -ABRT $$", None, None).0, Status::Signalled(libc::SIGABRT));
        assert_eq!(shell("sleep 100", None, Some(Duration::from_millis(20))).0, Status::TimedOut);
    }

    #[test]
    fn an_isolated_command_writes_only_where_allowed() {
        let Some(namespaces) = Namespaces::available() else { return };
        let top = tempfile::tempdir().unwrap();
        let open = top.path().join("open");
        std::fs::create_dir(&open).unwrap();
        let isolation = Isolation::new(
            namespaces,
            vec![(top.path(), Mount::read_only(top.path())), (&open, Mount::Writable)],
            true,
        )
        .unwrap();
        let script = format!("cd {}; touch open/yes; touch no; kill -ABRT $$", top.path().display());
        assert_eq!(shell(&script, Some(&isolation), None).0, Status::Signalled(libc::SIGABRT));
        assert!(open.join("yes").exists() && !top.path().join("no").exists());
    }
}
