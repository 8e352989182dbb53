//! [`Builder`], which declares a target's C++ actions, and what it needs of that target.

use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Label, Name, Order, Result, paths};
use braze_graph::{ActionKind, CommandLine, Content, LinkTarget, Spawn};

use crate::Toolchain;
use crate::features::{FeatureConfiguration, Variables};

/// An action before its owner is known.
pub struct Step {
    pub mnemonic: Name,
    pub progress: Name,
    pub inputs: Depset<Artifact>,
    pub outputs: Vec<Artifact>,
    pub kind: ActionKind,
}

/// The target being analysed.
pub trait Actions {
    fn label(&self) -> Label;
    /// Such as `bazel-out/k8-opt/bin`.
    fn output_root(&self) -> Name;
    fn workspace_name(&self) -> Name;
    /// The output at `path` under the output root.
    fn declare(&self, path: &str, kind: ArtifactKind) -> Artifact;
    fn register(&self, step: Step) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub actions: &'a dyn Actions,
    pub toolchain: &'a Arc<Toolchain>,
    pub features: &'a Arc<FeatureConfiguration>,
}

impl Builder<'_> {
    /// The output at `path` in the target's package.
    pub fn declare_file(self, path: &str) -> Artifact {
        self.actions.declare(&self.in_package(path), ArtifactKind::File)
    }

    pub(crate) fn in_package(self, path: &str) -> String {
        paths::join(&self.actions.label().package_id().output_path(), path)
    }

    pub(crate) fn is_enabled(self, feature: Name) -> bool {
        self.features.is_enabled(feature)
    }

    /// `command` with the environment and the requirements that the toolchain gives `action`.
    pub(crate) fn spawn(
        self,
        action: Name,
        command: CommandLine,
        variables: impl FnOnce() -> Result<Variables>,
    ) -> Result<Spawn> {
        Ok(Spawn {
            command,
            environment: self.features.environment(action, variables)?,
            requirements: self.features.requirements(action),
            ..Spawn::default()
        })
    }

    pub(crate) fn run(
        self,
        mnemonic: Name,
        progress: Name,
        inputs: Depset<Artifact>,
        outputs: Vec<Artifact>,
        spawn: Spawn,
    ) -> Result<()> {
        self.actions.register(Step { mnemonic, progress, inputs, outputs, kind: ActionKind::Spawn(Box::new(spawn)) })
    }

    pub(crate) fn write(self, mnemonic: Name, output: Artifact, content: Content) -> Result<()> {
        let kind = ActionKind::Write { content, executable: false };
        let progress = braze_core::name!("Writing file %{output}");
        self.actions.register(Step { mnemonic, progress, inputs: Depset::empty(), outputs: vec![output], kind })
    }
}

impl Step {
    pub fn symlink(mnemonic: Name, link: Artifact, target: Artifact) -> Self {
        Self {
            mnemonic,
            progress: braze_core::name!("Creating symlink %{output}"),
            inputs: Depset::single(target),
            outputs: vec![link],
            kind: ActionKind::Symlink(LinkTarget::Artifact { target, must_be_executable: false }),
        }
    }
}

pub(crate) fn inputs_of<const N: usize>(direct: Vec<Artifact>, sets: [&Depset<Artifact>; N]) -> Depset<Artifact> {
    Depset::new(Order::Default, direct, sets.into_iter().cloned().collect())
}
