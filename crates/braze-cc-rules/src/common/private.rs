//! The functions of `cc_common` that Bazel keeps for a list of rule sets.

use std::sync::Arc;

use braze_analysis::starlark::{ActionsValue, named_files};
use braze_cc::{Builder, LinkstampCompile};
use braze_core::{Name, Result, name};
use braze_starlark::{Args, ProviderDef, Struct, Thread, Value};

use super::{features, toolchain};
use crate::actions::RuleActions;
use crate::values::ToolchainValue;

pub(super) static CC_LAUNCHER_INFO: ProviderDef = ProviderDef::opaque("CcLauncherInfo");

pub(super) fn create_launcher_info(_: &mut Thread, mut args: Args) -> Result<Struct> {
    let mut fields = Vec::new();
    for field in ["cc_info", "compilation_outputs"] {
        let value: Value = args.named_required(field)?;
        fields.push((field, braze_starlark::Builtin::new(field, move |_, _| Ok(value.clone())).into()));
    }
    args.finish()?;
    Ok(Struct::of(CC_LAUNCHER_INFO.id(), fields))
}

fn only_toolchain(mut args: Args) -> Result<Arc<ToolchainValue>> {
    let toolchain = args.named_required("cc_toolchain")?;
    args.ignore(&["ctx"]);
    args.finish()?;
    Ok(toolchain)
}

pub(super) fn objcopy_files(_: &mut Thread, args: Args) -> Result<Value> {
    Ok(only_toolchain(args)?.details.get(name!("_objcopy_files")).into())
}

pub(super) fn tool_path(args: Args, tool: &str) -> Result<Option<Name>> {
    Ok(only_toolchain(args)?.toolchain.tool_path(tool))
}

pub(super) fn compile_linkstamp(_: &mut Thread, mut args: Args) -> Result<()> {
    let ctx = args.named_required::<Arc<ActionsValue>>("actions")?.0.clone();
    let (toolchain, features) = (toolchain(&mut args)?, features(&mut args)?);
    let compile = LinkstampCompile {
        source: args.named_required("source_file")?,
        object: args.named_required("output_file")?,
        headers: named_files(&mut args, "compilation_inputs")?,
        linked: named_files(&mut args, "inputs_for_validation")?,
        target: args.named_required("label_replacement")?,
        program: args.named_required("output_replacement")?,
        stamp: toolchain.options.stamps(ctx.attr("stamp").as_int().into()),
        pic: toolchain.options.force_pic,
    };
    args.finish()?;
    Builder { actions: &RuleActions(&*ctx), toolchain: &toolchain, features: &features }.compile_linkstamp(compile)
}
