//! One command, with all that it takes to run it anywhere.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use braze_core::{Artifact, ArtifactKind, Depset, Digest, Name, NameSet};
use braze_graph::{Action, ActionKind, Spawn};

use crate::build::Build;
use crate::{Command, Content, ContentKind};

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
    /// A test's log, which takes what it prints.
    pub(crate) log: Option<Artifact>,
    pub(crate) build: &'a Build<'a>,
}

/// What stands at one path while a command runs.
#[derive(Clone, Debug)]
pub enum Input {
    /// The file at this path under the execution root.
    File(Name, Content),
    EmptyFile,
    /// It may have entries, which come separately.
    Directory,
    /// A link with this text.
    Link(String),
}

impl Job<'_> {
    pub fn execution_root(&self) -> &Path {
        &self.build.layout.execution_root
    }

    /// Whether the build is ending, so that waiting for this job is pointless.
    pub fn is_cancelled(&self) -> bool {
        self.build.stop.is_requested()
    }

    /// Whether the action has this execution requirement, such as `no-remote`.
    pub fn requires(&self, requirement: &str) -> bool {
        requires(self.spawn, requirement)
    }

    pub fn is_test(&self) -> bool {
        self.log.is_some()
    }

    /// Whether the strategy flags let a remote executor have it.
    pub fn may_run_elsewhere(&self) -> bool {
        let streams = self.is_test() && self.build.options.tests.as_ref().is_some_and(|tests| tests.streamed);
        !streams && self.build.options.strategies.of(self.action).next().is_none_or(|choice| choice.may_be_remote)
    }

    /// Whether braze itself reads the output or links to it or, with `if_requested`, the user has asked for it.
    pub fn is_needed_here(&self, output: Artifact, if_requested: bool) -> bool {
        let (needed_here, plan) = (&self.build.needed_here, self.build.plan);
        let [by_braze, by_user] = needed_here.get_or_init(|| {
            let internal = plan.actions.iter().filter(|action| action.spawn().is_none());
            [paths_in(internal.map(|it| &it.inputs)), paths_in(plan.targets.iter().map(|target| &target.to_build))]
        });
        let lists = [self.spawn.header_scan.as_ref().map(|scan| scan.dependency_file), self.spawn.unused_inputs_list];
        self.is_test()
            || lists.contains(&Some(output))
            || by_braze.contains(&output.path())
            || if_requested && by_user.contains(&output.path())
    }

    /// Takes away what has been written of the outputs.
    pub fn clear_outputs(&self) -> braze_core::Result<()> {
        self.build.folders.clear(self.outputs)
    }

    /// Any file, under the execution root or absolute, as this build first saw it.
    pub fn content(&self, path: Name) -> io::Result<Content> {
        self.build.files.content(path)
    }

    /// An output as it is now. For a directory, [`Job::visit`] then gives its files.
    pub fn output(&self, output: Artifact) -> io::Result<Content> {
        self.build.files.output(output, false)
    }

    /// Gives every path under the execution root that `artifact` stands for: one, unless it is a directory.
    pub fn visit(&self, artifact: Artifact, visit: &mut dyn FnMut(&str, Input)) -> io::Result<()> {
        self.place(&artifact.path(), artifact, true, visit)
    }

    /// Without `open_sources`, a directory of sources is given as one file.
    pub(crate) fn place(
        &self,
        path: &str,
        artifact: Artifact,
        open_sources: bool,
        visit: &mut dyn FnMut(&str, Input),
    ) -> io::Result<()> {
        let Build { files, graph, .. } = self.build;
        if artifact.kind() == ArtifactKind::Runfiles
            && let Some(ActionKind::Runfiles(tree)) = graph.producer(artifact).map(|action| &action.kind)
        {
            visit(&format!("{path}/{}", tree.workspace_name), Input::Directory);
            return tree.entries().into_iter().try_for_each(|(inner, target)| {
                let path = format!("{path}/{inner}");
                match target {
                    Some(target) => self.place(&path, target, open_sources, visit)?,
                    None => visit(&path, Input::EmptyFile),
                }
                Ok(())
            });
        }
        let source = artifact.path();
        let content = files.content(source)?;
        if content.kind != ContentKind::Directory || !(open_sources || artifact.is_tree()) {
            visit(path, self.input(source, content)?);
            return Ok(());
        }
        visit(path, Input::Directory);
        for file in files.list(source)? {
            visit(&[path, &file[source.len()..]].concat(), self.input(file, files.content(file)?)?);
        }
        Ok(())
    }

    fn input(&self, path: Name, content: Content) -> io::Result<Input> {
        Ok(match content.kind {
            ContentKind::Link => Input::Link(fs::read_link(self.execution_root().join(path))?.to_string_lossy().into()),
            _ => Input::File(path, content),
        })
    }
}

fn paths_in<'a>(sets: impl Iterator<Item = &'a Depset<Artifact>>) -> NameSet {
    let (mut paths, mut seen) = (NameSet::default(), Default::default());
    sets.for_each(|set| set.visit_unseen(&mut seen, |file| _ = paths.insert(file.path())));
    paths
}

pub(crate) fn requires(spawn: &Spawn, requirement: &str) -> bool {
    spawn.requirements.iter().any(|(name, _)| name == requirement)
}
