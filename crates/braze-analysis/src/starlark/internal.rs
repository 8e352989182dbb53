//! `_braze`: what the rules in bundled/builtins need beyond the public API.

use std::sync::Arc;

use braze_core::{Result, error};
use braze_graph::Runfiles;
use braze_options::FlagValues;
use braze_starlark::{Args, Globals, Thread};
use regex::Regex;

use super::{CtxValue, TargetValue};
use crate::PathStyle;
use crate::providers::runfiles::RunfilesValue;

pub fn define(members: &mut Globals, flags: &FlagValues) {
    members
        .set("resolves_proto_toolchains", flags.bool("incompatible_enable_proto_toolchain_resolution"))
        .function("expand_for_run", expand_for_run)
        .function("flag", flag)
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

fn flag(_: &mut Thread, mut args: Args) -> Result<bool> {
    let ctx: Arc<CtxValue> = args.required("ctx")?;
    Ok(ctx.ctx.config.flags.bool(&args.single::<String>("name")?))
}

fn regex_match(_: &mut Thread, mut args: Args) -> Result<bool> {
    let (subject, pattern): (String, String) = (args.required("subject")?, args.single("pattern")?);
    Ok(Regex::new(&format!("^(?:{pattern})$")).map_err(|cause| error!("{cause}"))?.is_match(&subject))
}

fn with_python_init_files(_: &mut Thread, args: Args) -> Result<RunfilesValue> {
    let given: Arc<RunfilesValue> = args.single("runfiles")?;
    Ok(RunfilesValue(Runfiles { python_init_files: true, ..given.0.clone() }))
}

fn write_repo_mapping(_: &mut Thread, mut args: Args) -> Result<()> {
    let (ctx, runfiles): (Arc<CtxValue>, Arc<RunfilesValue>) = (args.required("ctx")?, args.required("runfiles")?);
    let (ctx, output) = (&ctx.ctx, args.single("output")?);
    ctx.write_repo_mapping(output, ctx.repositories(&[]), runfiles.0.clone(), ctx.analyzer.workspace_name()?);
    Ok(())
}
