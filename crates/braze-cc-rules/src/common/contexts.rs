//! The functions of `cc_common` that only build and merge data.

use std::sync::Arc;

use braze_cc::files::FileKind;
use braze_cc::{ByPic, CcInfo, CompilationContext, CompilationOutputs, LinkerInput, Shared, merge_linking_contexts};
use braze_core::{Artifact, Depset, Name, Result, bail};
use braze_starlark::{Args, Thread, Value};

use super::{elements, wrapped};
use crate::values::*;

pub(super) fn create_compilation_context(_: &mut Thread, mut args: Args) -> Result<CompilationContextValue> {
    let mut context = CompilationContext {
        headers: args.named_or_default("headers")?,
        includes: args.named_or_default("includes")?,
        quote_includes: args.named_or_default("quote_includes")?,
        system_includes: args.named_or_default("system_includes")?,
        framework_includes: args.named_or_default("framework_includes")?,
        external_includes: args.named_or_default("external_includes")?,
        defines: args.named_or_default("defines")?,
        local_defines: args.named_or_default("local_defines")?,
        direct_public_headers: args.named_or_default("direct_public_headers")?,
        direct_private_headers: args.named_or_default("direct_private_headers")?,
        direct_textual_headers: args.named_or_default("direct_textual_headers")?,
        ..CompilationContext::default()
    };
    args.finish()?;
    if context.direct_public_headers.is_empty() && context.headers.children().is_empty() {
        context.direct_public_headers = context.headers.to_vec();
    }
    Ok(context.with_normal_folders().into())
}

pub(super) fn merge_compilation_contexts(_: &mut Thread, mut args: Args) -> Result<CompilationContextValue> {
    let contexts: Vec<Arc<CompilationContextValue>> = args.named_or_default("compilation_contexts")?;
    args.finish()?;
    Ok(CompilationContext::merge(&wrapped(&contexts, |context| &*context.0), &[]).into())
}

pub(super) fn create_compilation_outputs(_: &mut Thread, mut args: Args) -> Result<CompilationOutputsValue> {
    let mut objects = |parameter| {
        let files = args.named_or_default::<Depset<Artifact>>(parameter)?.to_vec();
        check_objects(parameter, &files).map(|()| files)
    };
    let objects = ByPic { plain: objects("objects")?, pic: objects("pic_objects")? };
    args.finish()?;
    Ok(CompilationOutputsValue(CompilationOutputs { objects, ..CompilationOutputs::default() }))
}

pub(super) fn check_objects(parameter: &str, files: &[Artifact]) -> Result<()> {
    let is_object =
        |file: Artifact| file.is_tree() || FileKind::of(file) == FileKind::Object || file.extension() == "bc";
    match files.iter().find(|file| !is_object(**file)) {
        Some(file) => bail!("'{file}' in {parameter} is not an object file: its name must end in .o, .obj or .bc"),
        None => Ok(()),
    }
}

pub(super) fn merge_compilation_outputs(_: &mut Thread, mut args: Args) -> Result<CompilationOutputsValue> {
    let parts: Vec<Arc<CompilationOutputsValue>> = args.named_or_default("compilation_outputs")?;
    args.finish()?;
    let mut merged = CompilationOutputs::default();
    for part in &parts {
        merged.append(&part.0);
    }
    Ok(CompilationOutputsValue(merged))
}

pub(super) fn create_debug_context(_: &mut Thread, mut args: Args) -> Result<DebugContextValue> {
    let outputs: Option<Arc<CompilationOutputsValue>> = args.optional("compilation_outputs")?;
    args.finish()?;
    Ok(DebugContextValue(outputs.map(|outputs| CcInfo::debug_files_of(&outputs.0, &[])).unwrap_or_default()))
}

pub(super) fn merge_debug_context(_: &mut Thread, mut args: Args) -> Result<DebugContextValue> {
    let contexts: Vec<Arc<DebugContextValue>> = args.or_default("debug_contexts")?;
    args.finish()?;
    Ok(DebugContextValue(ByPic::from_fn(|pic| Depset::union(contexts.iter().map(|context| context.0[pic].clone())))))
}

pub(super) fn create_linker_input(_: &mut Thread, mut args: Args) -> Result<LinkerInputValue> {
    let libraries: Vec<Arc<LibraryValue>> = elements(&mut args, "libraries")?;
    let linkstamps: Vec<Arc<LinkstampValue>> = elements(&mut args, "linkstamps")?;
    let mut flags = Vec::new();
    // Flags that belong together may come as a list inside the list.
    for flag in elements::<Value>(&mut args, "user_link_flags")? {
        match flag.as_str() {
            Some(flag) => flags.push(Name::from(flag)),
            None => flags.extend(flag.unpack::<Vec<Name>>("user_link_flags")?),
        }
    }
    let input = LinkerInput {
        owner: args.named_required("owner")?,
        libraries: libraries.iter().map(|library| library.0.clone()).collect(),
        flags,
        additional_inputs: elements(&mut args, "additional_inputs")?,
        linkstamps: linkstamps.iter().map(|stamp| stamp.0.clone()).collect(),
    };
    args.finish().map(|()| LinkerInputValue(Shared::new(input)))
}

pub(super) fn create_linking_context(_: &mut Thread, mut args: Args) -> Result<LinkingContextValue> {
    let inputs = args.named_required("linker_inputs")?;
    args.finish()?;
    LinkingContextValue::from_linker_inputs(&inputs)
}

pub(super) fn merge_linking(_: &mut Thread, mut args: Args) -> Result<LinkingContextValue> {
    let contexts: Vec<Arc<LinkingContextValue>> = args.named_or_default("linking_contexts")?;
    args.finish()?;
    Ok(LinkingContextValue(merge_linking_contexts(Vec::new(), contexts.iter().map(|context| context.0.clone()))))
}

pub(super) fn merge_cc_infos(_: &mut Thread, mut args: Args) -> Result<CcInfoValue> {
    let exported: Vec<Arc<CcInfoValue>> = args.named_or_default("direct_cc_infos")?;
    let others: Vec<Arc<CcInfoValue>> = args.named_or_default("cc_infos")?;
    args.finish()?;
    Ok(CcInfoValue(CcInfo::merge(&wrapped(&exported, |info| &info.0), &wrapped(&others, |info| &info.0))))
}
