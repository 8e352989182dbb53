//! `cc_internal`: what the Starlark of rules_cc asks of Bazel 9, and cannot do by itself.
//!
//! rules_cc decides which actions there are, and their build variables. What is left is to expand the toolchain's
//! features, to register compiles, and to name files.

mod compile;
mod header_info;
mod link;
mod lto;
mod toolchain;

use std::sync::Arc;

use braze_analysis::starlark::{ActionsValue, CtxValue};
use braze_analysis::{PathStyle, RuleContext};
use braze_core::{Artifact, Depset, Name, Result, bail, error, name};
use braze_graph::{ActionKind, LinkTarget};
use braze_starlark::{Args, Dict, Globals, List, Namespace, Thread, Value};

pub(crate) use self::toolchain::{ToolchainFeatures, field};
use crate::values::VariablesValue;

pub(crate) fn namespace() -> Value {
    let mut members = Globals::new();
    members
        .function("absolute_symlink", absolute_symlink)
        .function("actions2ctx_cheat", |_, args| {
            Ok(CtxValue::new(args.single::<Arc<ActionsValue>>("actions")?.0.clone()))
        })
        .function("aspect_class", aspect_class)
        .function("cc_toolchain_features", toolchain::create_features)
        .function("cc_toolchain_variables", |_, args| VariablesValue::of_dict(&args.single("vars")?))
        // Bazel keeps the private parts of rules_cc for a list of rule sets. braze lets every rule use them.
        .function("check_private_api", |_, _| Ok(()))
        .function("check_toplevel", |_, args| args.single::<braze_starlark::Callable>("fn").map(drop))
        .function("collect_per_file_lto_backend_opts", lto::per_file_options)
        .function("combine_cc_toolchain_variables", combine_variables)
        .function("compute_output_name_prefix_dir", compile::folder_for_purpose)
        .function("create_cc_compile_action", compile::create_action)
        .function("create_cc_compile_action_template", compile::create_template)
        .function("create_header_info", header_info::create)
        .function("create_header_info_with_deps", header_info::with_deps)
        .function("create_lto_backend_action", lto::create_action)
        .function("create_lto_backend_action_template", lto::create_template)
        .function("declare_compile_output_file", compile::declare_output)
        .function("declare_other_output_file", compile::declare_beside_object)
        .function("dynamic_library_soname", link::soname)
        .function("dynamic_library_symlink", link::symlink_library)
        .function("dynamic_library_symlink2", link::symlink_library_at)
        .function("exec_os", |_, args| args.single::<Arc<CtxValue>>("ctx").map(|_| "LINUX"))
        .function("expand_and_tokenize", expand_and_tokenize)
        .function("freeze", freeze)
        .function("get_artifact_name_extension_for_category", toolchain::extension_for_category)
        .function("get_artifact_name_for_category", toolchain::name_for_category)
        .function("get_link_args", link::arguments)
        .function("intern_seq", |_, args| args.single::<Vec<Value>>("seq").map(Value::tuple))
        .function("intern_string_sequence_variable_value", frozen_strings)
        .function("is_tree_artifact", |_, args| args.single("artifact").map(Artifact::is_tree))
        .function("per_file_copts", compile::per_file_options)
        .function("rule_class", |_, args| Ok(args.single::<Arc<CtxValue>>("ctx")?.ctx.rule_class_name()))
        .function("solib_symlink_action", link::symlink_runtime_library)
        .function("wrap_link_actions", link::wrap_actions);
    Namespace::new("cc_internal", members).into()
}

fn context(args: &mut Args, parameter: &'static str) -> Result<Arc<RuleContext>> {
    Ok(args.required::<Arc<CtxValue>>(parameter)?.ctx.clone())
}

fn running_rule<'a>(thread: &'a Thread, args: &Args) -> Result<&'a RuleContext> {
    thread.context().ok_or_else(|| error!("{}() can only be called from a rule's implementation", args.function()))
}

fn context_of_actions(args: &mut Args) -> Result<Arc<RuleContext>> {
    Ok(args.required::<Arc<ActionsValue>>("actions")?.0.clone())
}

fn aspect_class(_: &mut Thread, args: Args) -> Result<Option<String>> {
    Ok(args.single::<Arc<CtxValue>>("ctx")?.ctx.subject.aspect.map(|aspect| aspect.to_string()))
}

fn absolute_symlink(thread: &mut Thread, mut args: Args) -> Result<()> {
    // The argument may be the narrower ctx of a subrule.
    let ctx = running_rule(thread, &args)?;
    let output: Artifact = args.named_required("output")?;
    let target: Name = args.named_required("target_path")?;
    args.ignore(&["ctx", "progress_message"]);
    args.finish()?;
    let kind = ActionKind::Symlink(LinkTarget::Path(target));
    ctx.register(name!("Symlink"), name!("Creating symlink %{output}"), Depset::empty(), vec![output], kind);
    Ok(())
}

fn combine_variables(_: &mut Thread, mut args: Args) -> Result<VariablesValue> {
    let layers = Value::from(args.rest()).unpack("variables")?;
    args.finish()?;
    Ok(VariablesValue::of_layers(layers))
}

fn expand_and_tokenize(_: &mut Thread, mut args: Args) -> Result<Vec<String>> {
    let ctx = context(&mut args, "ctx")?;
    let attribute: String = args.named_required("attr")?;
    let flags: Vec<String> = args.named_or_default("flags")?;
    args.finish()?;
    let expander = ctx.expander(PathStyle::Exec);
    let mut words = Vec::new();
    for flag in flags {
        words.extend(braze_core::shell::split(&expander.expand(&attribute, &flag)?)?);
    }
    Ok(words)
}

/// An immutable copy, which may go into a depset. The original stays as it is.
fn freeze(_: &mut Thread, args: Args) -> Result<Value> {
    Ok(match args.single("value")? {
        Value::List(list) if !list.is_frozen() => List::frozen(list.read().to_vec()).into(),
        Value::Dict(dict) if !dict.is_frozen() => Dict::frozen(dict.read().clone()).into(),
        set @ Value::Set(_) => List::frozen(set.to_vec()?).into(),
        other => other,
    })
}

fn frozen_strings(_: &mut Thread, args: Args) -> Result<Value> {
    let items: Vec<Value> = args.single("string_sequence")?;
    if let Some((index, item)) = items.iter().enumerate().find(|(_, item)| item.as_str().is_none()) {
        bail!("at index {index} of string_sequence, got element of type {}, want string", item.type_name());
    }
    Ok(List::frozen(items).into())
}
