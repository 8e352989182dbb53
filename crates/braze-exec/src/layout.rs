//! The output base: its lock, the execution root and the `bazel-*` links that lead into it.

use std::fs::{self, File, TryLockError};
use std::io::{
    self,
    ErrorKind::{DirectoryNotEmpty, NotADirectory, ResourceBusy},
};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::observed::Stamp;
use braze_core::{Digest, Error, Name, Result, error, files, report, sibling_layout};

use crate::tree::{Node, Tree};

/// Ours until dropped, or until the process ends in whatever way.
pub struct OutputBase {
    path: PathBuf,
    lock: File,
}

/// The parts of the output base that [`OutputBase::clean`] removes; fetched repositories are not among them.
const BUILT: [&str; 4] = [Layout::STATE, "execroot", Layout::SANDBOX, OutputBase::SNAPSHOTS];

impl OutputBase {
    const LOCK: &str = "lock";
    const SNAPSHOTS: &str = "snapshots";

    /// Takes its turn after any other command that uses `path`; without `wait`, gives `None` instead.
    pub fn lock(path: &Path, wait: bool) -> Result<Option<Self>> {
        let lock_path = path.join(Self::LOCK);
        let failed = |error| Error::io("lock", &lock_path, &error).with_hint("choose another place with --output_base");
        let mut announced = false;
        loop {
            fs::create_dir_all(path).map_err(failed)?;
            let lock = File::options().create(true).append(true).open(&lock_path).map_err(failed)?;
            match lock.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) if !wait => return Ok(None),
                Err(TryLockError::WouldBlock) => {
                    if !std::mem::replace(&mut announced, true) {
                        report::info("Another command is running on this output base. Waiting for it to complete...");
                    }
                    lock.lock().map_err(failed)?;
                }
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
            // The command before may have been `clean --expunge`, which takes the lock file with it.
            let inode = lock.metadata().map_err(failed)?.ino();
            if lock_path.metadata().is_ok_and(|present| present.ino() == inode) {
                return Ok(Some(Self { path: path.to_owned(), lock }));
            }
        }
    }

    pub fn snapshots(&self) -> PathBuf {
        self.path.join(Self::SNAPSHOTS)
    }

    /// Removes the links that lead into this output base, from the folder that links with `link_prefix` are in.
    pub fn remove_links(&self, workspace: &Path, link_prefix: &str) -> Result<()> {
        let link_folder = workspace.join(link_prefix.rsplit_once('/').map_or("", |(folder, _)| folder));
        for entry in fs::read_dir(link_folder).into_iter().flatten().flatten() {
            if fs::read_link(entry.path()).is_ok_and(|target| target.starts_with(self.path.join("execroot"))) {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Removes all that builds made; with `expunge`, the whole output base.
    pub fn clean(self, workspace: &Path, expunge: bool) -> Result<()> {
        if expunge && self.path.canonicalize().is_ok_and(|real| workspace.starts_with(real)) {
            return Err(Error::new(format!("cannot expunge {}: the workspace is inside it", self.path.display())));
        }
        BUILT.iter().try_for_each(|part| remove(&self.path.join(part)))?;
        if expunge { self.expunge() } else { Ok(()) }
    }

    /// NFS and FUSE keep a file that is removed while open, so the lock goes last: renamed, closed, then removed.
    fn expunge(self) -> Result<()> {
        let failed = |cause| Error::io("remove", &self.path, &cause);
        for entry in fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(failed)? {
            if entry.file_name() != Self::LOCK {
                remove(&entry.path())?;
            }
        }
        let old_lock = self.path.join("expunged");
        fs::rename(self.path.join(Self::LOCK), &old_lock).map_err(failed)?;
        drop(self.lock);
        remove(&old_lock)?;
        match fs::remove_dir(&self.path) {
            // A command that was waiting has begun to use it, or it is a link or a mount point.
            Err(cause) if matches!(cause.kind(), DirectoryNotEmpty | NotADirectory | ResourceBusy) => Ok(()),
            removed => removed.map_err(failed),
        }
    }
}

fn remove(path: &Path) -> Result<()> {
    files::remove(path).map_err(|error| Error::io("remove", path, &error))
}

/// Where things are during a build. All paths are absolute.
pub struct Layout {
    pub workspace: PathBuf,
    pub output_base: PathBuf,
    pub execution_root: PathBuf,
    pub workspace_name: Name,
}

impl Layout {
    pub(crate) const STATE: &str = "state";
    const SANDBOX: &str = "sandbox";
    /// Under the execution root: where each test gets its `TEST_TMPDIR`.
    pub(crate) const SCRATCH: &str = "_tmp";

    pub fn new(workspace: &Path, output_base: &Path, workspace_name: Name) -> Self {
        let execution_root = output_base.join("execroot").join(workspace_name);
        Self { workspace: workspace.to_owned(), output_base: output_base.to_owned(), execution_root, workspace_name }
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.output_base.join(Self::STATE)
    }

    pub(crate) fn sandboxes(&self) -> PathBuf {
        self.output_base.join(Self::SANDBOX)
    }

    /// The file that takes what the command in a slot prints.
    pub(crate) fn printed_by(&self, slot: usize) -> PathBuf {
        self.state().join(format!("printed-{slot}"))
    }

    pub(crate) fn is_in_workspace(path: &str) -> bool {
        let repositories = if sibling_layout::is_on() { "../" } else { "external/" };
        !path.starts_with("bazel-out/") && !path.starts_with(repositories)
    }

    /// What a link to a path under the execution root should say: sources are named where the user keeps them.
    pub fn location(&self, path: Name) -> PathBuf {
        if Self::is_in_workspace(&path) { &self.workspace } else { &self.execution_root }.join(path)
    }

    /// The folder that holds a link to each repository.
    fn repository_links(&self) -> PathBuf {
        self.execution_root.join(if sibling_layout::is_on() { ".." } else { "external" })
    }

    /// Links the top of the workspace and each repository into the execution root.
    pub(crate) fn prepare(&self, repositories: &[(Name, PathBuf)]) -> Result<()> {
        let (marker, external) = (self.state().join("execroot-1"), self.repository_links());
        // No entry comes or goes without its folder's stamp changing, and the top of a workspace can be vast.
        let stamps = [&self.workspace, &self.execution_root, &external]
            .map(|folder| fs::metadata(folder).ok().map(|metadata| Stamp::of(&metadata)).filter(Stamp::is_settled));
        let seen = Digest::of(format!("{:?}", (&self.workspace, stamps, repositories))).0;
        if !stamps.contains(&None) && fs::read(&marker).is_ok_and(|before| before == seen) {
            return Ok(());
        }
        self.link_sources(repositories)?;
        // Without the marker, the next build only looks again.
        drop(fs::write(marker, seen));
        Ok(())
    }

    /// Makes the links of the execution root, without looking whether that is needed.
    pub fn link_sources(&self, repositories: &[(Name, PathBuf)]) -> Result<()> {
        let mut root = Tree::default();
        // A test that `braze run` has started may still be using it.
        root.add(Self::SCRATCH, Node::Untouched);
        let unreadable = |error| Error::io("read", &self.workspace, &error);
        for entry in fs::read_dir(&self.workspace).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let is_ours = || fs::read_link(entry.path()).is_ok_and(|target| target.starts_with(&self.execution_root));
            let is_link = entry.file_type().is_ok_and(|file_type| file_type.is_symlink());
            match entry.file_name().to_str() {
                Some(name) if !(is_link && is_ours()) => root.add(name, Node::Link(entry.path())),
                _ => {}
            }
        }
        root.add("bazel-out", Node::Opaque);
        let failed = |error| Error::io("prepare", &self.execution_root, &error);
        if !sibling_layout::is_on() {
            root.add("external", Node::Directory(self.tree_of(repositories)));
            return root.write(&self.execution_root).map_err(failed);
        }
        let own_name = self.workspace_name;
        if repositories.iter().any(|(name, _)| *name == own_name) {
            return Err(error!("the sibling layout has no place for @{own_name}, which has the workspace's name")
                .with_hint("rename one of them, or leave out --experimental_sibling_repository_layout"));
        }
        root.write(&self.execution_root).map_err(failed)?;
        let mut beside = self.tree_of(repositories);
        beside.add(&own_name, Node::Opaque);
        beside.write_entries(&self.repository_links(), None).map(drop).map_err(failed)
    }

    /// What [`Self::repository_links`] should hold.
    fn tree_of(&self, repositories: &[(Name, PathBuf)]) -> Tree {
        let mut links = Tree::default();
        // Programs that earlier builds made still reach their libraries and runfiles through these.
        for entry in fs::read_dir(self.repository_links()).into_iter().flatten().flatten() {
            if entry.path().is_symlink() && entry.path().exists() {
                links.add(&entry.file_name().to_string_lossy(), Node::Untouched);
            }
        }
        for (name, folder) in repositories {
            links.add(name, Node::Link(folder.clone()));
        }
        links
    }

    /// Points `bazel-bin` and its kin at `configuration`. Gives each link made, with its target under the execution root.
    pub fn link(&self, prefix: &str, configuration: &str) -> Vec<(String, String)> {
        let folder_name = self.workspace.file_name().unwrap_or_default().to_string_lossy();
        let mut links = vec![
            (format!("{prefix}bin"), format!("bazel-out/{configuration}/bin")),
            (format!("{prefix}testlogs"), format!("bazel-out/{configuration}/testlogs")),
            (format!("{prefix}out"), "bazel-out".to_owned()),
        ];
        let to_root = (format!("{prefix}{folder_name}"), String::new());
        if links.iter().all(|(link, _)| *link != to_root.0) {
            links.push(to_root);
        }
        links.retain(|(link, target)| {
            let target = self.execution_root.join(target).components().collect::<PathBuf>();
            let made = replace_link(&self.workspace.join(link), &target);
            made.inspect_err(|error| report::warning(format_args!("cannot create the link '{link}': {error}"))).is_ok()
        });
        links
    }
}

/// Never removes anything but a link.
fn replace_link(link: &Path, target: &Path) -> io::Result<()> {
    if !target.is_dir() {
        fs::create_dir_all(target)?;
    }
    match fs::read_link(link) {
        Ok(present) if present == target => return Ok(()),
        Ok(_) => fs::remove_file(link)?,
        Err(_) => link.parent().map_or(Ok(()), fs::create_dir_all)?,
    }
    symlink(target, link)
}
