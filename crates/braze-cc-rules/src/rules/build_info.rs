//! `cc_build_info`: the workspace status as headers, which all linkstamps of a configuration share.

use braze_analysis::providers::Providers;
use braze_analysis::{RuleContext, Target, native_rule};
use braze_cc::BuildInfo;
use braze_core::{Depset, Result, name};
use braze_graph::ActionKind;
use braze_load::{Attr, RuleClass};

const STAMPED: &str = "non_redacted_build_info_files";
const REDACTED: &str = "redacted_build_info_files";

pub(super) fn class() -> RuleClass {
    native_rule("cc_build_info", analyse).with([Attr::label("redacted").single_file().mandatory()])
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let mut providers = Providers::default();
    let status = braze_analysis::workspace_status();
    for (header, source) in [("non_volatile_file.h", status.stable), ("volatile_file.h", status.volatile)] {
        let header = ctx.declare_file(header);
        let (mnemonic, progress) = (name!("TranslateBuildInfo"), name!("Writing file %{output}"));
        ctx.register(mnemonic, progress, Depset::single(source), vec![header], ActionKind::WorkspaceStatus);
        providers.output_groups.add(STAMPED, Depset::single(header));
    }
    for source in ctx.files("redacted") {
        let header = ctx.declare_file("redacted_file.h");
        ctx.symlink(header, source, false);
        providers.output_groups.add(REDACTED, Depset::single(header));
    }
    Ok(providers)
}

pub(super) fn headers(target: Target) -> BuildInfo {
    let group = |group| target.providers.output_groups.get(group).map(Depset::to_vec).unwrap_or_default();
    BuildInfo { stamped: group(STAMPED), redacted: group(REDACTED) }
}
