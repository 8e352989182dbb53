//! `_braze`: what the rules in bundled/builtins need beyond the public API.

use std::sync::Arc;

use braze_core::{Pattern, Result};
use braze_graph::Runfiles;
use braze_options::stage::Loading;
use braze_options::{ConfigFlags, FlagValues, flag};
use braze_starlark::{Args, Globals, Thread};

use super::{CtxValue, TargetValue};
use crate::PathStyle;
use crate::providers::runfiles::RunfilesValue;

pub fn define(members: &mut Globals, flags: &FlagValues<Loading>) {
    members
        .set("resolves_proto_toolchains", flags[flag::INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION])
        .function("expand_for_run", expand_for_run)
        .function("keeps_proto_source_info", |_, args| {
            Ok(flags_of(args)?[flag::EXPERIMENTAL_PROTO_DESCRIPTOR_SETS_INCLUDE_SOURCE_INFO])
        })
        .function("legacy_external_runfiles", |_, args| Ok(flags_of(args)?[flag::LEGACY_EXTERNAL_RUNFILES]))
        .function("regex_match", regex_match)
        .function("rule_kind", |_, args| Ok(args.single::<Arc<CtxValue>>("ctx")?.ctx.rule_class_name()))
        .function("with_python_init_files", with_python_init_files)
        .function("write_repo_mapping", write_repo_mapping);
}

/// Expands variables and locations as in `args`.
fn expand_for_run(_: &mut Thread, mut args: Args) -> Result<String> {
    let ctx: Arc<CtxValue> = args.required("ctx")?;
    let (attribute, text): (String, String) = (args.required("attribute_name")?, args.required("expression")?);
    let targets: Vec<Arc<TargetValue>> = args.required("targets")?;
    args.finish()?;
    ctx.ctx.expander(PathStyle::Runfiles).with_programs(targets.iter().map(|it| it.0)).expand(&attribute, &text)
}

fn flags_of(args: Args) -> Result<&'static ConfigFlags> {
    Ok(&args.single::<Arc<CtxValue>>("ctx")?.ctx.config.flags)
}

fn regex_match(_: &mut Thread, mut args: Args) -> Result<bool> {
    let (subject, pattern): (String, String) = (args.required("subject")?, args.single("pattern")?);
    Pattern::whole(&pattern)?.matches(&subject)
}

fn with_python_init_files(_: &mut Thread, args: Args) -> Result<RunfilesValue> {
    let given: Arc<RunfilesValue> = args.single("runfiles")?;
    Ok(RunfilesValue(Runfiles { python_init_files: true, ..given.0.clone() }))
}

fn write_repo_mapping(_: &mut Thread, mut args: Args) -> Result<()> {
    let (ctx, runfiles): (Arc<CtxValue>, Arc<RunfilesValue>) = (args.required("ctx")?, args.required("runfiles")?);
    let (ctx, output) = (&ctx.ctx, args.single("output")?);
    ctx.write_repo_mapping(output, ctx.repositories(&[]), runfiles.0.clone());
    Ok(())
}
