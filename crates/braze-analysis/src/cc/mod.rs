//! The C and C++ rules, and `cc_common`. The actions themselves come from `braze-cc`.

mod common;
mod fragment;
mod options;
mod rules;
mod site;
mod values;

use braze_cc::{Actions, Step};
use braze_core::{Artifact, ArtifactKind, Label, Name, Result};
use braze_graph::ActionKind;
use braze_options::flag;
use braze_starlark::Globals;

pub(crate) use self::fragment::CppFragment;
pub(crate) use self::rules::all as rules;
pub(crate) use self::site::VARIABLES as SITE_VARIABLES;
pub use self::values::CcInfoValue;
use crate::{Config, RuleContext};

pub(crate) fn define_globals(globals: &mut Globals) {
    for provider in [
        &values::CC_INFO,
        &common::CC_TOOLCHAIN_CONFIG_INFO,
        &rules::CC_SHARED_LIBRARY_HINT_INFO,
        &rules::CC_SHARED_LIBRARY_INFO,
        &rules::DEBUG_PACKAGE_INFO,
    ] {
        globals.set(provider.id().name(), provider.id());
    }
    globals.namespace("cc_common", common::define);
}

/// Otherwise `--crosstool_top` and `--cpu` choose the toolchain.
pub(crate) fn resolves_by_platform(config: Config) -> bool {
    config.flags[flag::INCOMPATIBLE_ENABLE_CC_TOOLCHAIN_RESOLUTION]
}

impl Actions for RuleContext {
    fn label(&self) -> Label {
        self.label
    }

    fn output_root(&self) -> Name {
        self.config.bin_dir
    }

    fn workspace_name(&self) -> Result<Name> {
        self.analyzer.workspace_name()
    }

    fn declare(&self, path: &str, kind: ArtifactKind) -> Artifact {
        self.declare_under_root(path, kind)
    }

    fn register(&self, Step { mnemonic, progress, inputs, outputs, kind }: Step) -> Result<()> {
        match kind {
            ActionKind::Spawn(mut spawn) => {
                if mnemonic == braze_core::name!("CppLink") {
                    spawn.exec_properties = self.exec_properties(Some(braze_core::name!("cpp_link")))?;
                }
                self.spawn(mnemonic, progress, inputs, outputs, *spawn)?;
            }
            kind => self.register(mnemonic, progress, inputs, outputs, kind),
        }
        Ok(())
    }
}
