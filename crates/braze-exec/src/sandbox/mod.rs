//! Folders in which a command finds its inputs and nothing else.
//!
//! Each slot keeps its trees of links from one command to the next, and changes them by difference.

mod kept;
mod view;

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use braze_core::{Artifact, Digest, Name, NameMap, files};
use braze_graph::Workload;
use braze_process::{Isolation, Namespaces};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use self::kept::KeptTree;
use self::view::Common;
use crate::inputs::SourceDirectories;
use crate::tree::{Node, Tree};
use crate::{Input, Job, Layout, Options};

pub struct Sandboxes<'a> {
    layout: &'a Layout,
    options: &'a Options,
    repositories: &'a [(Name, PathBuf)],
    pub folder: PathBuf,
    has_folder: Mutex<bool>,
    /// The actions' `TMPDIR`.
    pub temporary: PathBuf,
    common: OnceLock<Common>,
    /// For each path that a job has needed, the entries of `/tmp` that it lies in or leads to.
    entries_of_tmp: RwLock<NameMap<Vec<PathBuf>>>,
    /// By their folders.
    idle: Mutex<FxHashMap<PathBuf, KeptTree>>,
    kept_for_debugging: AtomicUsize,
}

/// Ready for one command.
pub struct Sandbox {
    /// Stands in for the execution root.
    pub root: PathBuf,
    pub isolation: Option<Isolation>,
    tree: KeptTree,
}

impl<'a> Sandboxes<'a> {
    pub fn new(layout: &'a Layout, options: &'a Options, repositories: &'a [(Name, PathBuf)]) -> Self {
        let folder = match &options.sandbox.base {
            Some(base) => {
                let owner = Digest::of(layout.output_base.as_os_str().as_encoded_bytes()).to_string();
                base.join(format!("braze-sandbox.{}", &owner[..16]))
            }
            None => layout.sandboxes(),
        };
        let asked = std::env::var_os("TMPDIR").map(PathBuf::from);
        Self {
            layout,
            options,
            repositories,
            folder,
            has_folder: Mutex::new(false),
            temporary: asked.filter(|path| path.is_absolute() && path.is_dir()).unwrap_or_else(|| "/tmp".into()),
            common: OnceLock::new(),
            entries_of_tmp: RwLock::default(),
            idle: Mutex::default(),
            kept_for_debugging: AtomicUsize::new(0),
        }
    }

    pub fn prepare(&self, job: &Job, slot: usize, namespaces: Option<Namespaces>) -> io::Result<Sandbox> {
        self.make_folder()?;
        let name = if self.options.sandbox.debug {
            format!("kept-{}", self.kept_for_debugging.fetch_add(1, Ordering::Relaxed))
        } else if job.spawn.workload == Workload::Compile {
            // Compiles share most of their inputs with each other, and few with other commands.
            format!("{slot}-compile")
        } else {
            slot.to_string()
        };
        let folder = self.folder.join(name);
        let root = folder.join(self.layout.workspace_name);
        let (mut inputs, sources) = self.stage(job, namespaces.is_some() && self.options.sandbox.is_hermetic)?;
        let mut contents = inputs.take_parent();
        contents.add(&self.layout.workspace_name, Node::Directory(inputs));
        let mut isolation = None;
        if let Some(namespaces) = namespaces {
            let view = self.view(job, &sources, &folder, &mut contents);
            isolation = Some(Isolation::new(namespaces, &view)?);
        }
        let idle = self.idle.lock().remove(&folder);
        let mut tree = idle.unwrap_or_else(|| KeptTree::new(folder));
        tree.change_to(contents)?;
        Ok(Sandbox { root, isolation, tree })
    }

    /// A server that the command has left behind may go on writing where it started, so that folder is given up.
    pub fn release(&self, sandbox: Sandbox, has_left_servers: bool) {
        if self.options.sandbox.debug {
            return;
        }
        if has_left_servers {
            // What cannot be removed now is looked over before the folder's next use.
            drop(files::remove(sandbox.tree.folder()));
            return;
        }
        self.idle.lock().insert(sandbox.tree.folder().to_owned(), sandbox.tree);
    }

    /// `--sandbox_base` is usually in memory, and `clean` does not know of it.
    pub fn finish(&self) {
        if self.options.sandbox.base.is_some() && !self.options.sandbox.debug {
            // The next build tries again.
            drop(files::remove(&self.folder));
        }
    }

    fn make_folder(&self) -> io::Result<()> {
        let mut has_folder = self.has_folder.lock();
        if *has_folder {
            return Ok(());
        }
        if self.options.sandbox.base.is_some() {
            // Other users may share the base, so the folder must be new and ours.
            files::remove(&self.folder)?;
            DirBuilder::new().mode(0o700).create(&self.folder)?;
        } else {
            fs::create_dir_all(&self.folder)?;
        }
        *has_folder = true;
        Ok(())
    }

    /// The job's tree, and the files that it links to. A hermetic sandbox gets copies, as links would lead nowhere.
    fn stage(&self, job: &Job, is_hermetic: bool) -> io::Result<(Tree, Vec<Name>)> {
        let directories = if is_hermetic { SourceDirectories::FileByFile } else { SourceDirectories::Whole };
        let mut inputs = Vec::new();
        job.action.inputs.visit_unseen(&mut FxHashSet::default(), |input| inputs.push(*input));
        let mut tree = Tree::default();
        let mut sources = Vec::new();
        for input in inputs {
            job.inputs.place(&input.path(), input, directories, &mut |path, input| match input {
                Input::File(source, _) if is_hermetic => tree.add(path, Node::Copy(self.layout.location(source))),
                Input::File(source, _) => {
                    sources.push(source);
                    tree.add(path, Node::Link(self.layout.location(source)));
                }
                Input::EmptyFile => tree.add(path, Node::File(Vec::new())),
                Input::Link(text) => tree.add(path, Node::Link(text.into())),
                Input::Directory => _ = tree.directory(path),
            })?;
        }
        for &path in job.more_inputs {
            let place = self.layout.location(path);
            tree.add(&path, if is_hermetic { Node::Copy(place) } else { Node::Link(place) });
        }
        for (path, text) in &job.command.param_files {
            tree.add(path, Node::File(text.clone().into_bytes()));
        }
        for output in job.outputs {
            tree.directory(if output.is_tree() { output.path().as_str() } else { output.dirname() });
        }
        Ok((tree, sources))
    }
}

impl Sandbox {
    /// Moves an output to the execution root, if the command has made it.
    pub fn bring_out(&self, output: Artifact, execution_root: &Path) -> io::Result<()> {
        let made = self.root.join(output.path());
        let wanted = execution_root.join(output.path());
        if output.is_tree() {
            files::remove(&wanted)?;
        }
        let mut moved = fs::rename(&made, &wanted);
        // The command may have taken away permissions. Moving a directory rewrites its `..`.
        if moved.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied) {
            for folder in
                made.ancestors().take_while(|path| path.starts_with(&self.root)).collect::<Vec<_>>().iter().rev()
            {
                drop(files::make_writable(folder));
            }
            moved = fs::rename(&made, &wanted);
        }
        if moved.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::CrossesDevices) {
            moved = copy(&made, &wanted);
        }
        match moved {
            Ok(()) => self.redirect_links(&wanted, execution_root),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(cause),
        }
    }

    /// A link into the sandbox would lead to the next command's files.
    fn redirect_links(&self, output: &Path, execution_root: &Path) -> io::Result<()> {
        for entry in WalkDir::new(output).follow_root_links(false) {
            let entry = entry?;
            if entry.path_is_symlink()
                && let Ok(inside) = fs::read_link(entry.path())?.strip_prefix(&self.root)
            {
                fs::remove_file(entry.path())?;
                // A test's TEST_TMPDIR ends with the sandbox, so what is linked from there has to be copied.
                if inside.starts_with(Layout::SCRATCH) && copy(&self.root.join(inside), entry.path()).is_ok() {
                    continue;
                }
                files::remove(entry.path())?;
                symlink(execution_root.join(inside), entry.path())?;
            }
        }
        Ok(())
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let file_type = from.symlink_metadata()?.file_type();
    if file_type.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    if file_type.is_file() {
        return fs::copy(from, to).map(drop);
    }
    // Sockets and pipes hold nothing to keep.
    if !file_type.is_dir() {
        return Ok(());
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}
