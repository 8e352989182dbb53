//! What to run and under which terms.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::supervisor::{self, Program, Terms};
use crate::{Isolation, Status, Stop, c_string};

/// Where a program is looked for when the command has no `PATH`.
pub const DEFAULT_PATH: &str = "/bin:/usr/bin:/usr/local/bin";

/// Like [`std::process::Command`], but the child has no terminal, starts with default signal handling, and takes all
/// that it has started with it when it ends, times out or loses braze.
#[derive(Clone)]
pub struct Command<'a> {
    /// The program, then its arguments.
    words: Vec<OsString>,
    environment: BTreeMap<OsString, OsString>,
    directory: PathBuf,
    stdin: &'a [u8],
    terms: Terms<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub status: Status,
    pub wall: Duration,
    /// In bytes, of the largest process; `None` when it stayed below braze's own, which the kernel counts in.
    pub peak_memory: Option<u64>,
    /// See [`Command::spare_servers`].
    pub has_left_servers: bool,
}

impl Finished {
    pub(crate) fn of(status: Status) -> Self {
        Self { status, wall: Duration::ZERO, peak_memory: None, has_left_servers: false }
    }
}

#[derive(Debug)]
pub struct Output {
    pub status: Status,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl<'a> Command<'a> {
    /// A `program` with a slash is relative to the command's directory. Any other is looked for on its `PATH`.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            words: vec![program.into()],
            environment: std::env::vars_os().collect(),
            directory: ".".into(),
            stdin: &[],
            terms: Terms::default(),
        }
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.words.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn env(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> &mut Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.environment.remove(name.as_ref());
        self
    }

    pub fn env_clear(&mut self) -> &mut Self {
        self.environment.clear();
        self
    }

    pub fn current_dir(&mut self, directory: impl Into<PathBuf>) -> &mut Self {
        self.directory = directory.into();
        self
    }

    /// Without this the child reads `/dev/null`.
    pub fn stdin(&mut self, bytes: &'a [u8]) -> &mut Self {
        self.stdin = bytes;
        self
    }

    /// Time that braze spends suspended does not count.
    pub fn timeout(&mut self, timeout: impl Into<Option<Duration>>) -> &mut Self {
        self.terms.timeout = timeout.into();
        self
    }

    /// When the child must end it gets a SIGTERM and this long to clean up, rather than a SIGKILL at once.
    pub fn grace(&mut self, grace: Duration) -> &mut Self {
        self.terms.grace = grace;
        self
    }

    /// Refuses the child every IP socket, loopback too. Unlike an [`Isolation`], this works in any container.
    pub fn offline(&mut self, is_offline: bool) -> &mut Self {
        self.terms.is_offline = is_offline;
        self
    }

    /// Gives the child the umask 022, for one whose files must not depend on who started braze.
    pub fn standard_umask(&mut self) -> &mut Self {
        self.terms.has_standard_umask = true;
        self
    }

    /// Spares a server that the child has moved to another process group, as sccache does, if it ends by itself.
    pub fn spare_servers(&mut self) -> &mut Self {
        self.terms.spares_servers = true;
        self
    }

    pub fn isolation(&mut self, isolation: Option<&'a Isolation>) -> &mut Self {
        self.terms.isolation = isolation;
        self
    }

    pub fn stop_with(&mut self, stop: &'a Stop) -> &mut Self {
        self.terms.stop = Some(stop);
        self
    }

    /// Runs the child and collects what it prints. Fails only if it could not be started.
    pub fn output(&self) -> io::Result<Output> {
        // Files, unlike pipes, never fill up.
        let stdout = file_in_memory()?;
        let stderr = file_in_memory()?;
        let status = self.run(stdout.as_fd(), stderr.as_fd())?.status;
        Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }

    /// Runs the child with these as its output streams. Fails only if it could not be started.
    pub fn run(&self, stdout: BorrowedFd, stderr: BorrowedFd) -> io::Result<Finished> {
        let search_path = self.environment.get(OsStr::new("PATH")).map_or(OsStr::new(DEFAULT_PATH), |path| path);
        let path = find_program(&self.words[0], search_path).ok_or(rustix::io::Errno::NOENT)?;
        let path = c_string(path)?;
        let arguments = self.words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let mut variables = Vec::new();
        for (name, value) in &self.environment {
            variables.push(c_string([name.as_os_str(), value].join(OsStr::new("=")))?);
        }
        let stdin = self.open_stdin()?;
        let started = Instant::now();
        let finished = supervisor::run(
            Some(&Program::new(&path, &arguments, &variables)),
            &c_string(&self.directory)?,
            [stdin.as_fd(), stdout, stderr],
            &self.terms,
        )?;
        // A child inherits braze's own peak, which the kernel counts only to within a few megabytes.
        let inherited_peak = supervisor::own_peak_memory() + (4 << 20);
        let peak_memory = finished.peak_memory.filter(|peak| *peak > inherited_peak);
        Ok(Finished { wall: started.elapsed(), peak_memory, ..finished })
    }

    fn open_stdin(&self) -> io::Result<File> {
        if self.stdin.is_empty() {
            return File::open("/dev/null");
        }
        let mut file = file_in_memory()?;
        file.write_all(self.stdin)?;
        file.rewind()?;
        Ok(file)
    }
}

impl Command<'static> {
    /// Like [`Self::output`], but a server that the child has moved to another process group lives on, until the
    /// child's timeout or braze's end.
    pub fn output_keeping_servers(&self) -> io::Result<Output> {
        let stdout = file_in_memory()?;
        let stderr = file_in_memory()?;
        let status = Arc::new(OnceLock::new());
        let (command, streams, shared) = (self.clone(), [stdout.try_clone()?, stderr.try_clone()?], status.clone());
        // A supervisor needs a thread that waits for it, however long it stays.
        let waiter = std::thread::Builder::new().spawn(move || {
            let mut command = command;
            command.terms.early_status = Some(&shared);
            let finished = command.run(streams[0].as_fd(), streams[1].as_fd());
            _ = shared.set(finished.map(|finished| finished.status));
        });
        if waiter.is_err() {
            return self.output();
        }
        match status.wait() {
            Ok(status) => Ok(Output { status: *status, stdout: contents(stdout)?, stderr: contents(stderr)? }),
            Err(cause) => Err(io::Error::new(cause.kind(), cause.to_string())),
        }
    }
}

fn file_in_memory() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("stream", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The file that `exec` would run for `program`: itself if it has a slash, else the first match on `search_path`.
pub fn find_program(program: impl AsRef<Path>, search_path: impl AsRef<OsStr>) -> Option<PathBuf> {
    let program = program.as_ref();
    if program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Some(program.into());
    }
    let is_runnable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    let folders = std::env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(program)).find(is_runnable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command<'static> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    fn is_alive(pid: &[u8]) -> bool {
        Path::new("/proc").join(str::from_utf8(pid).unwrap().trim()).exists()
    }

    #[test]
    fn reports_how_a_command_ended() {
        let output = shell("cat; echo err >&2; exit 3").stdin(b"in").output().unwrap();
        assert_eq!((output.status, &*output.stdout, &*output.stderr), (Status::Exited(3), &b"in"[..], &b"err\n"[..]));
        assert_eq!(shell("kill -ABRT $$").output().unwrap().status, Status::Signalled(libc::SIGABRT));
        assert_eq!(Command::new("no-such-program").output().unwrap_err().kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn what_a_command_starts_ends_with_it_in_any_session() {
        let output = shell("setsid sleep 100 & echo $!; sleep 0.1").output().unwrap();
        assert!(output.status.is_success() && !is_alive(&output.stdout));
        let output = shell("setsid sleep 100 & echo $!; wait").timeout(Duration::from_secs(1)).output().unwrap();
        assert!(output.status == Status::TimedOut && !is_alive(&output.stdout));
    }

    #[test]
    fn a_server_that_is_kept_outlives_its_command_but_not_the_timeout() {
        let mut command = shell("pid=$(setsid sh -c 'echo $$; exec sleep 600 >&-' &); echo $pid; exit 3");
        let output = command.timeout(Duration::from_secs(5)).output_keeping_servers().unwrap();
        assert!(output.status == Status::Exited(3) && is_alive(&output.stdout));
        let start = Instant::now();
        while is_alive(&output.stdout) {
            assert!(start.elapsed() < Duration::from_secs(120), "the server has outlived the timeout");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[test]
    fn a_command_with_grace_may_clean_up() {
        let mut command = shell("trap 'echo cleaned; exit 0' TERM; sleep 100 & wait");
        let output = command.timeout(Duration::from_secs(1)).grace(Duration::from_secs(60)).output().unwrap();
        assert_eq!((output.status, &*output.stdout), (Status::TimedOut, &b"cleaned\n"[..]));
    }

    #[test]
    fn a_stop_ends_a_command() {
        let stop = Stop::new().unwrap();
        stop.request();
        assert_eq!(Command::new("sleep").args(["100"]).stop_with(&stop).output().unwrap().status, Status::Stopped);
    }

    #[test]
    fn an_offline_command_gets_no_socket() {
        let mut command = Command::new("python3");
        command.args(["-c", "import socket; socket.socket()"]);
        assert!(command.output().unwrap().status.is_success());
        let complaint = String::from_utf8(command.offline(true).output().unwrap().stderr).unwrap();
        assert!(complaint.contains("Network is unreachable"), "{complaint}");
    }
}
