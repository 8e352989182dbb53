//! Lets `braze-cc` declare files and register actions in a rule's context.

use std::ops::Deref;

use braze_analysis::RuleContext;
use braze_cc::{Actions, Step};
use braze_core::{Artifact, ArtifactKind, Label, Name, Result, name};
use braze_graph::ActionKind;

pub const LINK_GROUP: &str = "cpp_link";

/// Holds a reference to a [`RuleContext`], or an `Arc` of one.
pub struct RuleActions<C>(pub C);

impl<C: Deref<Target = RuleContext>> Actions for RuleActions<C> {
    fn label(&self) -> Label {
        self.0.label
    }

    fn output_root(&self) -> Name {
        self.0.bin_dir()
    }

    fn workspace_name(&self) -> Name {
        self.0.analyzer.workspace_name()
    }

    fn declare(&self, path: &str, kind: ArtifactKind) -> Artifact {
        self.0.declare_under_root(path, kind)
    }

    fn register(&self, Step { mnemonic, progress, inputs, outputs, kind }: Step) -> Result<()> {
        let ctx = &self.0;
        match kind {
            ActionKind::Spawn(mut spawn) => {
                spawn.exec_properties = if mnemonic == name!("CppLink") {
                    ctx.exec_properties(Some(name!(LINK_GROUP)))?
                } else {
                    ctx.exec_properties_of_toolchain(crate::rules::toolchain_type())?
                };
                ctx.spawn(mnemonic, progress, inputs, outputs, *spawn)?;
            }
            kind => ctx.register(mnemonic, progress, inputs, outputs, kind),
        }
        Ok(())
    }
}
