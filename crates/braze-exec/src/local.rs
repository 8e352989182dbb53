//! Runs a job on this machine: in a tree of its own, or in the execution root.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};

use braze_core::{Artifact, Error, Result, paths, report};
use rustc_hash::FxHashSet;

use crate::tree::{self, Node, Tree};
use crate::{Input, Job, Layout, Options, Served, Status, Strategy};
use braze_process::{Isolation, Mount, Namespaces};

/// More than this of a command's output is cut from the middle.
const LONGEST_OUTPUT: u64 = 4 << 20;

pub struct Machine<'a> {
    layout: &'a Layout,
    options: &'a Options,
    temporary: PathBuf,
    /// What every sandbox has.
    mounts: OnceLock<Vec<(PathBuf, Mount)>>,
    kept_sandboxes: AtomicUsize,
}

/// What a command finds in the folder that it starts in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Everything,
    DeclaredInputs,
}

pub struct Ran {
    pub served: Served,
    pub peak_memory: Option<u64>,
    /// Where it started.
    pub root: PathBuf,
}

impl<'a> Machine<'a> {
    pub fn new(layout: &'a Layout, options: &'a Options) -> Self {
        let temporary =
            std::env::var_os("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute() && path.is_dir());
        let temporary = temporary.unwrap_or_else(|| "/tmp".into());
        Self { layout, options, temporary, mounts: OnceLock::new(), kept_sandboxes: AtomicUsize::new(0) }
    }

    fn common_mounts(&self) -> Vec<(PathBuf, Mount)> {
        let (chosen, ours) = (&self.options.sandbox, [&self.layout.workspace, &self.layout.output_base]);
        let mut writable = vec![PathBuf::from("/tmp"), "/dev/shm".into(), self.temporary.clone()];
        writable.extend(chosen.writable_paths.iter().cloned());
        writable.extend(
            self.options
                .tests
                .as_ref()
                .and_then(|tests| tests.temporary_root.clone())
                .inspect(|root| drop(fs::create_dir_all(root))),
        );
        let mut mounts: Vec<_> = writable.into_iter().map(|path| (path, Mount::Writable)).collect();
        mounts.extend(ours.map(|path| (path.clone(), Mount::read_only(path))));
        mounts.extend(chosen.mount_pairs.iter().map(|(source, path)| (path.clone(), Mount::read_only(source))));
        for (paths, is_writable) in [(&chosen.private_paths, true), (&chosen.blocked_paths, false)] {
            for path in paths {
                if ours.iter().any(|own| own.starts_with(path)) {
                    report::warning(format_args!(
                        "the sandbox cannot hide {}, since the build's own files are in it",
                        path.display()
                    ));
                    continue;
                }
                mounts.retain(|(inner, _)| !inner.starts_with(path));
                let empty = if path.is_dir() {
                    Mount::EmptyFolder { is_writable }
                } else {
                    Mount::read_only(Path::new("/dev/null"))
                };
                mounts.push((path.clone(), empty));
            }
        }
        mounts.retain(|(path, _)| path.exists());
        mounts
    }

    pub fn strategy(&self, job: &Job) -> Strategy {
        if job.requires("local") || job.requires("no-sandbox") {
            return Strategy::Local;
        }
        match self.options.strategies.of(job.action).find_map(|choice| choice.here).unwrap_or(Strategy::Sandboxed) {
            Strategy::Sandboxed if Namespaces::available().is_none() => {
                static SAID: Once = Once::new();
                SAID.call_once(|| {
                    report::info("This machine allows no namespaces, so the sandbox hides undeclared files but cannot stop writes outside it.");
                });
                Strategy::ProcessWrapper
            }
            strategy => strategy,
        }
    }

    /// Leaves the outputs in the execution root, whatever the command's verdict.
    pub fn run(&self, job: &Job, strategy: Strategy, view: View, slot: usize) -> Result<Ran> {
        let execution_root = &self.layout.execution_root;
        if view == View::Everything {
            for (path, text) in &job.command.param_files {
                let path = execution_root.join(path);
                tree::remove(&path)
                    .and_then(|()| fs::write(&path, text))
                    .map_err(|cause| Error::io("write", &path, &cause))?;
            }
            let writable: Vec<_> = job.outputs.iter().map(|output| execution_root.join(output.dirname())).collect();
            return self.launch(job, strategy, execution_root.clone(), &writable);
        }
        let sandbox = match self.options.sandbox.debug {
            true => format!("kept-{}", self.kept_sandboxes.fetch_add(1, Ordering::Relaxed)),
            false => slot.to_string(),
        };
        let root = self.layout.sandboxes().join(sandbox).join(self.layout.workspace_name);
        self.stage(job)
            .and_then(|tree| tree.write(&root))
            .map_err(|cause| Error::io("prepare the sandbox", &root, &cause))?;
        let mut ran = self.launch(job, strategy, root.clone(), std::slice::from_ref(&root))?;
        for &output in job.outputs {
            self.bring_out(output, &root)
                .map_err(|cause| Error::io("move the output", &root.join(output.path()), &cause))?;
        }
        if self.options.sandbox.debug && !ran.served.status.is_success() {
            ran.served.printed.extend(format!("The sandbox is kept in {}\n", root.display()).bytes());
        }
        Ok(ran)
    }

    fn stage(&self, job: &Job) -> io::Result<Tree> {
        let (mut tree, mut inputs) = (Tree::default(), Vec::new());
        job.action.inputs.visit_unseen(&mut FxHashSet::default(), |input| inputs.push(*input));
        for input in inputs {
            job.place(&input.path(), input, false, &mut |path, input| match input {
                Input::File(source, _) => tree.add(path, Node::Link(self.layout.location(source))),
                Input::EmptyFile => tree.add(path, Node::File(Vec::new())),
                Input::Link(text) => tree.add(path, Node::Link(text.into())),
                Input::Directory => _ = tree.directory(path),
            })?;
        }
        job.command.param_files.iter().for_each(|(path, text)| tree.add(path, Node::File(text.clone().into_bytes())));
        for output in job.outputs {
            tree.directory(if output.is_tree() { output.path().as_str() } else { output.dirname() });
        }
        Ok(tree)
    }

    fn bring_out(&self, output: Artifact, root: &Path) -> io::Result<()> {
        let (made, wanted) = (root.join(output.path()), self.layout.execution_root.join(output.path()));
        if output.is_tree() {
            tree::remove(&wanted)?;
        }
        match fs::rename(&made, &wanted) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            // Moving a directory rewrites its `..`.
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                [made.parent().unwrap_or(root), &made].into_iter().try_for_each(tree::make_writable)?;
                fs::rename(&made, &wanted)?;
            }
            moved => moved?,
        }
        self.redirect_links(&wanted, root)
    }

    /// A link into the sandbox would lead to the next action's files.
    fn redirect_links(&self, path: &Path, sandbox: &Path) -> io::Result<()> {
        let file_type = path.symlink_metadata()?.file_type();
        if file_type.is_dir() {
            return fs::read_dir(path)?.try_for_each(|entry| self.redirect_links(&entry?.path(), sandbox));
        }
        if file_type.is_symlink()
            && let Ok(inside) = fs::read_link(path)?.strip_prefix(sandbox)
        {
            fs::remove_file(path)?;
            std::os::unix::fs::symlink(self.layout.execution_root.join(inside), path)?;
        }
        Ok(())
    }

    fn launch(&self, job: &Job, strategy: Strategy, root: PathBuf, writable: &[PathBuf]) -> Result<Ran> {
        let command = &job.command;
        let Some(first) = command.words.first() else { return Err(Error::new("the command line is empty")) };
        let attempt = || {
            let isolation = self.isolation(job, strategy, writable)?;
            let capture = match job.log {
                Some(log) => File::options().append(true).open(self.layout.execution_root.join(log.path()))?,
                None => tempfile::tempfile_in(&self.layout.output_base)?,
            };
            let mut child = braze_process::Command::new(first);
            child.args(&command.words[1..]).current_dir(&root).env_clear().env("TMPDIR", &self.temporary);
            for (name, value) in &command.environment {
                child.env(name, value);
            }
            child.isolation(isolation.as_ref()).timeout(job.timeout).stop_with(job.build.stop);
            child.standard_umask().spare_servers();
            if job.is_test() {
                child.grace(std::time::Duration::from_secs(5));
            }
            let finished = child.run(capture.as_fd(), capture.as_fd())?;
            io::Result::Ok((finished, if job.log.is_some() { Vec::new() } else { read_ends(capture)? }))
        };
        let (finished, printed) = attempt().map_err(|cause| cannot_start(first, &cause))?;
        let served = Served {
            status: finished.status,
            printed,
            wall: finished.wall,
            runner: strategy.runner(),
            away: Vec::new(),
        };
        Ok(Ran { served, peak_memory: finished.peak_memory, root })
    }

    fn isolation(&self, job: &Job, strategy: Strategy, own: &[PathBuf]) -> io::Result<Option<Isolation>> {
        let namespaces = (strategy == Strategy::Sandboxed).then(Namespaces::available).flatten();
        let blocks_network =
            job.requires("block-network") || self.options.sandbox.block_network && !job.requires("requires-network");
        let isolate = |namespaces| {
            let common = self
                .mounts
                .get_or_init(|| self.common_mounts())
                .iter()
                .map(|(path, mount)| (path.as_path(), mount.clone()));
            Isolation::new(
                namespaces,
                common.chain(own.iter().map(|path| (path.as_path(), Mount::Writable))).collect(),
                blocks_network,
            )
        };
        namespaces.map(isolate).transpose()
    }
}

/// What was printed; of a long output the start and the end, since causes stand at either.
fn read_ends(mut file: File) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.rewind()?;
    if size > LONGEST_OUTPUT {
        (&file).take(LONGEST_OUTPUT / 2).read_to_end(&mut bytes)?;
        bytes.extend(format!("\n[{} bytes of output left out]\n", size - LONGEST_OUTPUT).bytes());
        file.seek(io::SeekFrom::Start(size - LONGEST_OUTPUT / 2))?;
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn cannot_start(program: &str, cause: &io::Error) -> Error {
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
    Error::new(format!("execvp({program}): {cause}")).with_optional_hint(hint)
}

impl Ran {
    pub fn status(&self) -> Status {
        self.served.status
    }
}
