//! One command, with all that it takes to run it anywhere.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use braze_core::{Artifact, Depset, Digest, Hasher, Name, NameSet};
use braze_graph::{Action, Plan, Spawn};
use braze_process::Stop;

use crate::inputs::{Inputs, SourceDirectories};
use crate::outputs::Outputs;
use crate::{Command, Content, Input};

pub struct Job<'a> {
    /// A test run is an action too, with the mnemonic `TestRunner`.
    pub action: &'a Arc<Action>,
    pub spawn: &'a Spawn,
    /// It holds no path of this output base. Its params files are inputs that `action.inputs` does not list.
    pub command: Command,
    /// What the command writes. A test may leave any of them out.
    pub outputs: &'a [Artifact],
    pub timeout: Option<Duration>,
    /// Stands for the programs outside the inputs that the command is known to run, such as the system's compiler.
    pub tool: Digest,
    /// Whether a result from an earlier run will do.
    pub accepts_cached: bool,
    /// Whether the strategy flags let a remote executor have it.
    pub may_run_elsewhere: bool,
    /// A test's log, which takes what it prints.
    pub(crate) log: Option<Artifact>,
    /// Files under the execution root that only this machine has, and that no key covers.
    pub(crate) more_inputs: &'a [Name],
    pub(crate) inputs: Inputs<'a>,
    pub(crate) output_tree: &'a Outputs<'a>,
    pub(crate) needed: &'a NeededHere<'a>,
    pub(crate) stop: &'a Stop,
}

/// The files that must be on this machine even if they were made elsewhere.
pub struct NeededHere<'a> {
    plan: &'a Plan,
    /// What braze itself reads or links to.
    by_braze: OnceLock<NameSet>,
    by_user: OnceLock<NameSet>,
}

impl<'a> NeededHere<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, by_braze: OnceLock::new(), by_user: OnceLock::new() }
    }

    fn by_braze(&self) -> &NameSet {
        let internal = self.plan.actions.iter().filter(|action| action.spawn().is_none());
        self.by_braze.get_or_init(|| paths_in(internal.map(|action| &action.inputs)))
    }

    fn by_user(&self) -> &NameSet {
        self.by_user.get_or_init(|| paths_in(self.plan.targets.iter().map(|target| &target.to_build)))
    }
}

fn paths_in<'a>(sets: impl Iterator<Item = &'a Depset<Artifact>>) -> NameSet {
    let mut paths = NameSet::default();
    let mut seen = Default::default();
    for set in sets {
        set.visit_unseen(&mut seen, |file| _ = paths.insert(file.path()));
    }
    paths
}

impl Job<'_> {
    pub fn execution_root(&self) -> &Path {
        self.inputs.files.root
    }

    /// Whether the build is ending, so that waiting for this job is pointless.
    pub fn is_cancelled(&self) -> bool {
        self.stop.is_requested()
    }

    pub fn is_test(&self) -> bool {
        self.log.is_some()
    }

    /// Whether braze itself reads the output or links to it or, with `if_requested`, the user has asked for it.
    pub fn is_needed_here(&self, output: Artifact, if_requested: bool) -> bool {
        let lists = [self.spawn.header_scan.as_ref().map(|scan| scan.dependency_file), self.spawn.unused_inputs_list];
        self.is_test()
            || output.tree_relative().is_some()
            || lists.contains(&Some(output))
            || self.needed.by_braze().contains(&output.path())
            || if_requested && self.needed.by_user().contains(&output.path())
    }

    /// Takes away what has been written of the outputs.
    pub fn clear_outputs(&self) -> braze_core::Result<()> {
        self.output_tree.clear(self.outputs)
    }

    /// Any file, under the execution root or absolute, as this build first saw it.
    pub fn content(&self, path: Name) -> io::Result<Content> {
        self.inputs.files.content(path)
    }

    /// An output as it is now. For a directory, [`Job::visit`] then gives its files.
    pub fn output(&self, output: Artifact) -> io::Result<Content> {
        self.inputs.files.output(output, false)
    }

    /// Gives every path under the execution root that `artifact` stands for: one, unless it is a directory.
    pub fn visit(&self, artifact: Artifact, visit: &mut dyn FnMut(&str, Input)) -> io::Result<()> {
        self.inputs.place(&artifact.path(), artifact, SourceDirectories::FileByFile, visit)
    }

    /// The job under which caches keep a result of `--fast_compile`, where no plain build finds it.
    pub(crate) fn as_shared(&self) -> Self {
        let tool = Hasher::default().field("fast_compile 1").digest(&self.tool).finish();
        Self { tool, command: self.command.clone(), ..*self }
    }

    /// Into the execution root. The outputs' folders must exist.
    pub(crate) fn write_param_files(&self) -> io::Result<()> {
        for (path, text) in &self.command.param_files {
            let path = self.execution_root().join(path);
            braze_core::files::remove(&path)?;
            std::fs::write(&path, text)?;
        }
        Ok(())
    }

    /// Whether an output, as it is now, has a link to something that is neither an input nor an output. No key covers
    /// what it leads to, so no cache may hold the result.
    pub(crate) fn links_outside(&self) -> bool {
        let destinations = self.output_tree.link_destinations(self.outputs);
        if destinations.is_empty() {
            return false;
        }
        let root = self.execution_root();
        let mut own = rustc_hash::FxHashSet::default();
        for input in self.inputs.leaves(&self.action.inputs) {
            own.extend(root.join(input.path()).canonicalize());
        }
        for output in self.outputs {
            own.extend(root.join(output.dirname()).canonicalize().map(|folder| folder.join(output.basename())));
        }
        destinations.iter().any(|destination| !destination.ancestors().any(|path| own.contains(path)))
    }
}
