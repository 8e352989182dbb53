//! What a command in namespaces finds of the machine, beside its own tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Name, name, report};
use braze_process::{Mount, Network, User, View};

use super::Sandboxes;
use crate::Job;
use crate::tree::{Node, Tree};

/// The folder, beside a sandbox's tree of inputs, that becomes its `/tmp` or, in a hermetic one, its `/`.
const PRIVATE: &str = ".private";

/// What all sandboxes share.
pub struct Common {
    mounts: Vec<Mount>,
    /// Where `/tmp` really is, if each command gets its own.
    private_tmp: Option<PathBuf>,
    /// The entries of `/tmp` that hold parts of the build. A private `/tmp` still shows them.
    shown: BTreeSet<PathBuf>,
}

impl Sandboxes<'_> {
    /// For a job whose inputs link to `sources`. Adds the mount points to the `contents` of its sandbox's `folder`.
    pub(super) fn view(&self, job: &Job, sources: &[Name], folder: &Path, contents: &mut Tree) -> View {
        let options = &self.options.sandbox;
        let common = self.common.get_or_init(|| self.find_common());
        let mut mounts = common.mounts.clone();
        // The execution root, and the repositories that the sibling layout puts beside it.
        mounts.extend(contents.subtrees().map(|(name, _)| Mount::writable(folder.join(name))));
        // Outer paths first. At the same path, later ones win.
        mounts.sort_by(|a, b| a.target.cmp(&b.target));
        let mut private = Private { folder: folder.join(PRIVATE), points: Tree::default(), mounts: Vec::new() };
        let mut root = None;
        if options.is_hermetic {
            private.mounts.push(Mount::writable(&private.folder));
            private.points.directory("tmp");
            private.points.directory(&self.temporary.to_string_lossy());
            for mount in std::mem::take(&mut mounts) {
                private.add(Path::new("/"), mount);
            }
            root = Some(private.folder.clone());
        } else if let Some(tmp) = &common.private_tmp {
            private.mounts.push(Mount::writable(&private.folder));
            if let Ok(inside) = self.temporary.strip_prefix(tmp) {
                private.points.directory(&inside.to_string_lossy());
            }
            for entry in common.shown.union(&self.needed_in(tmp, job, sources)) {
                private.show(tmp, entry);
            }
            private.mounts.push(Mount::writable(&private.folder).at(tmp));
        }
        contents.add(PRIVATE, Node::Directory(private.points));
        private.mounts.extend(mounts);
        let spawn = job.spawn;
        let blocks_network =
            spawn.requires("block-network") || options.block_network && !spawn.requires("requires-network");
        let network = match (blocks_network, options.has_loopback) {
            (false, _) => Network::Shared,
            (true, true) => Network::OwnLoopback,
            (true, false) => Network::None,
        };
        let user = if spawn.requires("requires-fakeroot") {
            User::Root
        } else if options.fakes_username {
            User::Nobody
        } else {
            User::Real
        };
        View { mounts: private.mounts, root, network, user, hides_hostname: options.fakes_hostname }
    }

    fn find_common(&self) -> Common {
        let options = &self.options.sandbox;
        let ours = [&self.layout.workspace, &self.layout.output_base, &self.folder];
        let mut mounts = Vec::new();
        if options.is_hermetic {
            mounts.extend(["/dev", "/proc"].map(Mount::read_only));
        } else {
            mounts.extend(ours.map(Mount::read_only));
        }
        for (source, target) in &options.mount_pairs {
            mounts.push(Mount::read_only(source).at(target));
        }
        mounts.push(Mount::writable("/dev/shm"));
        mounts.extend(options.writable_paths.iter().map(Mount::writable));
        if let Some(root) = self.options.tests.as_ref().and_then(|tests| tests.temporary_root.as_ref()) {
            // If this fails, the test says that it cannot make its folder.
            drop(fs::create_dir_all(root));
            mounts.push(Mount::writable(root));
        }
        let hidden = [(&options.private_paths, true), (&options.blocked_paths, false)];
        for (paths, is_writable) in hidden {
            for path in paths.iter().filter(|path| path.exists()) {
                if ours.iter().any(|own| own.starts_with(path)) {
                    let path = path.display();
                    report::warning(format_args!(
                        "the sandbox cannot hide {path}, since the build's own files are in it"
                    ));
                    continue;
                }
                mounts.retain(|mount| !mount.target.starts_with(path));
                let source = if path.is_dir() { None } else { Some("/dev/null".into()) };
                mounts.push(Mount { target: path.clone(), is_writable: is_writable && source.is_none(), source });
            }
        }
        mounts.retain(|mount| mount.source.as_ref().is_none_or(|source| source.exists()));
        if options.is_hermetic {
            return Common { mounts, private_tmp: None, shown: BTreeSet::new() };
        }
        self.add_tmp(mounts)
    }

    fn add_tmp(&self, mut mounts: Vec<Mount>) -> Common {
        let tmp = fs::canonicalize("/tmp").unwrap_or_else(|_| "/tmp".into());
        let is_tmp = |path: &Path| path == tmp || path == "/tmp";
        let mut needed: Vec<&Path> = self.repositories.iter().map(|(_, folder)| folder.as_path()).collect();
        for mount in &mounts {
            needed.push(&mount.target);
            needed.extend(mount.source.as_deref());
        }
        // A flag that names `/tmp` itself asks for the machine's.
        let is_private =
            self.options.sandbox.has_private_tmp && tmp.is_dir() && !needed.iter().any(|path| is_tmp(path));
        let shown: BTreeSet<_> = needed.iter().flat_map(|path| entries_holding(&tmp, path)).collect();
        for folder in [&tmp, &self.temporary] {
            let is_replaced = mounts.iter().any(|mount| mount.source.is_none() && folder.starts_with(&mount.target));
            let is_own = is_private && folder.starts_with(&tmp) && !shown.iter().any(|entry| folder.starts_with(entry));
            if folder.is_dir() && !is_replaced && !is_own {
                mounts.push(Mount::writable(folder));
            }
        }
        Common { mounts, private_tmp: is_private.then_some(tmp), shown }
    }

    /// The entries of `/tmp` that hold the job's program, its `PATH`, its toolchain's headers or its inputs.
    fn needed_in(&self, tmp: &Path, job: &Job, sources: &[Name]) -> BTreeSet<PathBuf> {
        let mut tools: Vec<Name> = job.command.search_path().split(':').map(name).collect();
        tools.extend(job.command.program().map(|program| name(&program.to_string_lossy())));
        tools.extend(job.spawn.header_scan.iter().flat_map(|scan| scan.builtin_include_dirs.iter()));
        tools.retain(|path| path.starts_with('/'));
        let mut entries = BTreeSet::new();
        let mut unknown = Vec::new();
        let known = self.entries_of_tmp.read();
        for &path in tools.iter().chain(sources) {
            match known.get(&path) {
                Some(found) => entries.extend(found.iter().cloned()),
                None => unknown.push(path),
            }
        }
        drop(known);
        let shown = self.common.get().map(|common| &common.shown);
        for path in unknown {
            let mut found = entries_holding(tmp, &self.layout.location(path));
            found.retain(|entry| !shown.is_some_and(|shown| shown.contains(entry)));
            entries.extend(found.iter().cloned());
            self.entries_of_tmp.write().insert(path, found);
        }
        entries
    }
}

/// The entries of `tmp` that `path` lies in, as it is written and with its links followed.
fn entries_holding(tmp: &Path, path: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    for path in [Some(path), path.canonicalize().ok().as_deref()].into_iter().flatten() {
        if let Some(entry) = path.ancestors().find(|folder| folder.parent() == Some(tmp)) {
            entries.push(entry.to_owned());
        }
    }
    entries
}

/// A folder of the sandbox's own that takes the place of one of the machine's.
struct Private {
    folder: PathBuf,
    /// What it holds.
    points: Tree,
    mounts: Vec<Mount>,
}

impl Private {
    /// `mount` is meant for a path under `top`, whose place this folder takes.
    fn add(&mut self, top: &Path, mount: Mount) {
        let inside = mount.target.strip_prefix(top).unwrap_or(&mount.target).to_owned();
        // Only the sandbox's own folders can be missing: they are made after its view.
        if mount.source.as_ref().is_none_or(|source| source.is_dir() || !source.exists()) {
            self.points.directory(&inside.to_string_lossy());
        } else {
            self.points.add(&inside.to_string_lossy(), Node::File(Vec::new()));
        }
        self.mounts.push(mount.at(self.folder.join(inside)));
    }

    /// Shows an entry of `top` as it is on the machine.
    fn show(&mut self, top: &Path, entry: &Path) {
        match (fs::read_link(entry), entry.file_name()) {
            (Ok(text), Some(name)) => self.points.add(&name.to_string_lossy(), Node::Link(text)),
            _ if entry.exists() => self.add(top, Mount::writable(entry)),
            _ => {}
        }
    }
}
