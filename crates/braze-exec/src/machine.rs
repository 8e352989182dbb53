//! Runs a job on this machine: in a sandbox, or in the execution root.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Once;

use braze_core::{Error, Name, error, files, paths, report};
use braze_process::{Finished, Isolation, Namespaces};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use rustix::io::Errno;

use crate::sandbox::Sandboxes;
use crate::{Job, Layout, Options, Runner, Served, Strategy, runfiles};

/// More than this of a command's output is cut from the middle.
const LONGEST_OUTPUT: u64 = 4 << 20;

pub struct Machine<'a> {
    layout: &'a Layout,
    options: &'a Options,
    sandboxes: Sandboxes<'a>,
    /// Under `--nobuild_runfile_links`, the trees that have been linked after all.
    linked_runfiles: Mutex<FxHashSet<Name>>,
}

pub struct Ran {
    pub served: Served,
    pub peak_memory: Option<u64>,
    /// Where it started.
    pub root: PathBuf,
}

pub struct NotRun {
    pub error: Error,
    /// Whether it was for want of a process or a descriptor, which other commands may be holding.
    pub is_crowded: bool,
}

impl NotRun {
    fn new(error: Error, cause: &io::Error) -> Self {
        let errno = Errno::from_io_error(cause);
        let is_crowded =
            cause.kind() == io::ErrorKind::WouldBlock || matches!(errno, Some(Errno::MFILE | Errno::NFILE));
        if is_crowded {
            let hint = "raise the limits on processes and open files (ulimit -u and -n)";
            return Self { error: error.with_hint(hint), is_crowded };
        }
        Self { error, is_crowded }
    }

    fn because<'p>(doing: &'p str, path: &'p Path) -> impl FnOnce(io::Error) -> Self + 'p {
        move |cause| Self::new(Error::io(doing, path, &cause), &cause)
    }
}

impl<'a> Machine<'a> {
    pub fn new(layout: &'a Layout, options: &'a Options, repositories: &'a [(Name, PathBuf)]) -> Self {
        let sandboxes = Sandboxes::new(layout, options, repositories);
        Self { layout, options, sandboxes, linked_runfiles: Mutex::default() }
    }

    /// Leaves the outputs in the execution root, whatever the command's verdict.
    pub fn run(&self, job: &Job, slot: usize) -> Result<Ran, NotRun> {
        let strategy = self.options.strategies.here(job.action);
        if strategy == Strategy::Local || job.spawn.requires("local") || job.spawn.requires("no-sandbox") {
            return self.run_in_execution_root(job, slot);
        }
        let namespaces = if strategy == Strategy::Sandboxed { self.namespaces() } else { None };
        self.run_in_sandbox(job, slot, namespaces)
    }

    /// To be called when no more jobs will run.
    pub fn finish(&self) {
        self.sandboxes.finish();
    }

    /// Says once what the sandbox cannot do on this machine.
    fn namespaces(&self) -> Option<Namespaces> {
        static SAID: Once = Once::new();
        let namespaces = Namespaces::available();
        SAID.call_once(|| {
            let sandbox = &self.options.sandbox;
            let unprotected = braze_process::unprotected_mounts();
            if namespaces.is_none() && sandbox.needs_namespaces() {
                report::warning(
                    "This machine allows no namespaces, so the sandbox cannot stop writes outside it, and the flags \
                     that hide or move paths, block the network or fake a name have no effect.",
                );
            } else if namespaces.is_none() && !sandbox.is_quiet {
                report::info(
                    "This machine allows no namespaces, so the sandbox hides undeclared files but shares /tmp and \
                     cannot stop writes outside it.",
                );
            } else if !unprotected.is_empty() && !sandbox.is_quiet {
                let paths: Vec<_> = unprotected.iter().map(|path| path.to_string_lossy()).collect();
                report::info(format_args!("On this kernel the sandbox cannot stop writes to {}.", paths.join(", ")));
            }
        });
        namespaces
    }

    fn run_in_execution_root(&self, job: &Job, slot: usize) -> Result<Ran, NotRun> {
        let root = &self.layout.execution_root;
        job.write_param_files().map_err(NotRun::because("write a params file in", root))?;
        if !self.options.links_runfiles {
            self.link_runfiles(job).map_err(NotRun::because("link the runfiles in", root))?;
        }
        let (finished, printed) = self.launch(job, slot, root, None)?;
        Ok(Ran::new(finished, printed, Runner::Local, root.clone()))
    }

    fn link_runfiles(&self, job: &Job) -> io::Result<()> {
        for input in job.action.inputs.to_vec() {
            let Some(tree) = job.inputs.runfiles_tree(input) else { continue };
            let mut linked = self.linked_runfiles.lock();
            if !linked.contains(&input.path()) {
                runfiles::Links::of(tree, self.layout)?.tree().write(&job.output_tree.place(input))?;
                linked.insert(input.path());
            }
        }
        Ok(())
    }

    fn run_in_sandbox(&self, job: &Job, slot: usize, namespaces: Option<Namespaces>) -> Result<Ran, NotRun> {
        let prepared = self.sandboxes.prepare(job, slot, namespaces);
        let sandbox = prepared.map_err(NotRun::because("prepare a sandbox in", &self.sandboxes.folder))?;
        let root = sandbox.root.clone();
        let (finished, mut printed) = self.launch(job, slot, &root, sandbox.isolation.as_ref())?;
        for &output in job.outputs {
            let moved = sandbox.bring_out(output, &self.layout.execution_root);
            moved.map_err(NotRun::because("move the output", &root.join(output.path())))?;
        }
        self.sandboxes.release(sandbox, finished.has_left_servers);
        if self.options.sandbox.debug && !finished.status.is_success() {
            printed.extend(format!("The sandbox is kept in {}\n", root.display()).bytes());
        }
        let runner = if namespaces.is_some() { Runner::LinuxSandbox } else { Runner::ProcessWrapper };
        Ok(Ran::new(finished, printed, runner, root))
    }

    /// Also gives what the command printed, unless that went to a test's log.
    fn launch(
        &self,
        job: &Job,
        slot: usize,
        root: &Path,
        isolation: Option<&Isolation>,
    ) -> Result<(Finished, Vec<u8>), NotRun> {
        let Some((program, arguments)) = job.command.words.split_first() else {
            return Err(NotRun { error: error!("the command line is empty"), is_crowded: false });
        };
        let mut child = braze_process::Command::new(program);
        child.args(arguments).current_dir(root).env_clear().env("TMPDIR", &self.sandboxes.temporary);
        for (name, value) in &job.command.environment {
            child.env(name, value);
        }
        child.isolation(isolation).timeout(job.timeout).stop_with(job.stop).standard_umask();
        if isolation.is_none() {
            child.spare_servers();
        }
        if job.is_test() {
            child.grace(self.options.termination_grace);
        }
        let run = |log: &File| child.run(log.as_fd(), log.as_fd()).map_err(|cause| cannot_start(program, &cause));
        if let Some(log) = job.log {
            let path = job.output_tree.place(log);
            let log = File::options().append(true).open(&path).map_err(NotRun::because("write", &path))?;
            return Ok((run(&log)?, Vec::new()));
        }
        let path = self.layout.printed_by(slot);
        let log = create_anew(&path).map_err(NotRun::because("write", &path))?;
        let finished = run(&log)?;
        let mut printed = read_ends(&log).map_err(NotRun::because("read", &path))?;
        // On a full disk a command cannot even say so.
        if !finished.status.is_success()
            && let Err(cause) = (&log).write_all(&[0; 8192])
        {
            printed.extend(format!("[output may be missing: {}]\n", Error::io("write", &path, &cause)).bytes());
        }
        drop(log);
        // Only now that it is closed, for the sake of NFS. If it stays, the slot's next command removes it.
        drop(fs::remove_file(path));
        Ok((finished, printed))
    }
}

fn create_anew(path: &Path) -> io::Result<File> {
    files::remove(path)?;
    File::options().create_new(true).append(true).read(true).open(path)
}

impl Ran {
    fn new(finished: Finished, printed: Vec<u8>, runner: Runner, root: PathBuf) -> Self {
        let served = Served { status: finished.status, printed, wall: finished.wall, runner, away: Vec::new() };
        Self { served, peak_memory: finished.peak_memory, root }
    }
}

/// Of a long output only the start and the end, since causes stand at either.
fn read_ends(mut file: &File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.rewind()?;
    if size > LONGEST_OUTPUT {
        file.take(LONGEST_OUTPUT / 2).read_to_end(&mut bytes)?;
        bytes.extend(format!("\n[{} bytes of output left out]\n", size - LONGEST_OUTPUT).bytes());
        file.seek(SeekFrom::Start(size - LONGEST_OUTPUT / 2))?;
    }
    file.take(LONGEST_OUTPUT).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn cannot_start(program: &str, cause: &io::Error) -> NotRun {
    let hint = match cause.kind() {
        io::ErrorKind::NotFound if program.contains('/') => Some(
            "the program, or the interpreter on its #! line, is not installed or not among the action's inputs"
                .to_owned(),
        ),
        io::ErrorKind::NotFound => {
            Some(format!("install {}, or pass its folder on with --action_env=PATH", paths::basename(program)))
        }
        io::ErrorKind::PermissionDenied => Some("make the program executable".to_owned()),
        io::ErrorKind::ArgumentListTooLong => Some("have the rule pass its arguments in a params file".to_owned()),
        _ => None,
    };
    NotRun::new(error!("execvp({program}): {cause}").with_optional_hint(hint), cause)
}
