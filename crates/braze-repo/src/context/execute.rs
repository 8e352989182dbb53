//! Finding and running programs.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::{Error, Result, bail, pool, report};
use braze_starlark::{Args, Struct, Thread, Value, text};
use indexmap::IndexMap;

use super::{Work, no_network};
use crate::disk;
use crate::record::Input;

const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
const TIMED_OUT: i32 = 256;

impl Work {
    pub fn which(self: &Arc<Self>, _: &mut Thread, args: Args) -> Result<Option<Value>> {
        let program: String = args.single("program")?;
        if program.is_empty() || program.contains(['/', '\\']) {
            bail!("which() takes the name of a program, without '/' or '\\', not '{program}'");
        }
        let search_path = self.repos.options.variable("PATH", &self.repos.observer).unwrap_or_default();
        let folders = search_path.split(':').map(Path::new).filter(|folder| folder.is_absolute());
        let found = folders.map(|folder| folder.join(program.trim())).find(|candidate| {
            self.depend_on_path(candidate, Input::Kind);
            candidate.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        });
        Ok(found.map(|path| self.path_value(path)))
    }

    pub fn execute(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        let words: Vec<Value> = args.required("arguments")?;
        let timeout = Duration::from_secs(args.or("timeout", DEFAULT_TIMEOUT_SECONDS)?.into());
        let variables: IndexMap<String, Option<String>> = args.or_default("environment")?;
        let is_quiet = args.or("quiet", true)?;
        let directory = self.resolve(&args.or("working_directory", Value::from(""))?)?;
        args.finish()?;

        let word = |value: &Value| match value {
            Value::Str(word) => Ok(OsString::from_vec(text::to_bytes(word).into_owned())),
            path => self.resolve(path).map(OsString::from),
        };
        let words = words.iter().map(word).collect::<Result<Vec<_>>>()?;
        let Some((program, arguments)) = words.split_first() else { bail!("execute() needs a program to run") };
        disk::create_folder(&directory)?;
        let has_folder = program.as_encoded_bytes().contains(&b'/');
        let mut command = Command::new(if has_folder { directory.join(program).into() } else { program.clone() });
        command.args(arguments).current_dir(&directory).stdin(Stdio::null());
        let options = &self.repos.options;
        for (name, value) in options.variables.iter().chain(&variables) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if options.offline {
            no_network::deny(&mut command);
        }

        let outcome = pool::blocking(|| run(&mut command, timeout));
        let (code, stdout, stderr) = outcome.map_err(|cause| Error::io("run", Path::new(program), &cause))?;
        if !is_quiet && stdout.len() + stderr.len() > 0 {
            report::info(format_args!("From {}:\n{}", self.owner, [&*stdout, &*stderr].concat().trim_end()));
        }
        Ok(Struct::new([("return_code", code.into()), ("stdout", stdout.into()), ("stderr", stderr.into())]).into())
    }
}

/// The exit code and both outputs. They go to files, so that a daemon which the program leaves behind blocks nothing.
fn run(command: &mut Command, timeout: Duration) -> io::Result<(i32, String, String)> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let child = match spawn(end_with_braze(command).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?)) {
        Ok(child) => child,
        Err(cause) => {
            return Ok((1, String::new(), format!("cannot run {}: {cause}\n", command.get_program().display())));
        }
    };
    let contents = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| text::from_bytes(&bytes).into_owned())
    };
    match wait(child, timeout)? {
        Some(code) => Ok((code, contents(stdout)?, contents(stderr)?)),
        None => Ok((TIMED_OUT, contents(stdout)?, "Timed out".to_owned())),
    }
}

/// A script that was just written is busy while another thread's new child still holds it open.
fn spawn(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(5))
            }
            outcome => return outcome,
        }
    }
    command.spawn()
}

/// Any such hook also makes the standard library use `execvp`, which has the shell run a script without `#!`.
#[allow(unsafe_code)]
fn end_with_braze(command: &mut Command) -> &mut Command {
    let ask = || Ok(rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?);
    // SAFETY: the hook is one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(ask) }
}

fn wait(mut child: Child, timeout: Duration) -> io::Result<Option<i32>> {
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status.code().unwrap_or(128 + status.signal().unwrap_or(0))));
        }
        std::thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
