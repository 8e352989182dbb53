//! The two files that say who built what when, for stamping.

use std::sync::{Arc, OnceLock};

use braze_core::{Artifact, ArtifactKind, Depset, Location, label, name};
use braze_graph::{Action, ActionKind, Owner};
use braze_options::flag;

use crate::RuleContext;

pub struct WorkspaceStatus {
    pub stable: Artifact,
    pub volatile: Artifact,
    pub(crate) action: Arc<Action>,
}

pub fn workspace_status() -> &'static WorkspaceStatus {
    static STATUS: OnceLock<WorkspaceStatus> = OnceLock::new();
    STATUS.get_or_init(|| {
        let label = label!("bazel_tools", "tools", "workspace_status");
        let file = |name| Artifact::generated("bazel-out", name, ArtifactKind::File, label);
        let (stable, volatile) = (file("stable-status.txt"), file("volatile-status.txt"));
        let owner = Owner {
            label,
            location: Location::default(),
            rule_class: name("workspace_status"),
            configuration: name(""),
            configuration_checksum: name(""),
            is_tool: false,
            execution_platform: None,
            platform_has_properties: false,
        };
        let action = Action {
            owner: Arc::new(owner),
            mnemonic: name("BazelWorkspaceStatusAction"),
            progress: name("BazelWorkspaceStatusAction stable-status.txt"),
            inputs: Depset::empty(),
            outputs: vec![stable, volatile],
            kind: ActionKind::WorkspaceStatus,
        };
        WorkspaceStatus { stable, volatile, action: Arc::new(action) }
    })
}

impl RuleContext {
    /// What the `stamp` attribute and `--stamp` say together.
    pub fn is_stamped(&self) -> bool {
        let stamp = self.attr("stamp").as_int();
        !self.config.is_tool && (stamp == 1 || stamp == -1 && self.config.flags[flag::STAMP])
    }
}
