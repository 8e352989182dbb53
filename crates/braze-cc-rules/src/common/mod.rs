//! `cc_common`: the C++ rules' machinery, for rules written in Starlark.

mod building;
mod command_lines;
mod contexts;
mod private;
mod toolchain_config;

use std::sync::Arc;

use braze_analysis::starlark::CtxValue;
use braze_cc::Toolchain;
use braze_cc::features::{FeatureConfiguration, Variable};
use braze_core::{Dialect, Name, Result, name};
use braze_starlark::{Args, FromValue, Globals, Thread, Value};
use indexmap::IndexMap;

pub(super) use self::toolchain_config::{CC_TOOLCHAIN_CONFIG_INFO, ToolchainConfigValue, read_features};
use super::rules::CC_SHARED_LIBRARY_HINT_INFO;
use super::values::{CC_TOOLCHAIN_INFO, FeaturesValue, ToolchainValue};

pub(super) fn define(members: &mut Globals, dialect: Dialect) {
    if dialect.major >= 9 {
        let internal = crate::internal::namespace();
        members.function("internal_DO_NOT_USE", move |_, args| args.finish().map(|()| internal.clone()));
    }
    for suffix in ["", "_6_X_constructor_do_not_use", "_6_X_getter_do_not_use"] {
        members.set(&format!("CcSharedLibraryHintInfo{suffix}"), CC_SHARED_LIBRARY_HINT_INFO.id());
    }
    members
        .set("CcToolchainInfo", CC_TOOLCHAIN_INFO.id())
        .set("do_not_use_tools_cpp_compiler_present", ())
        .set("launcher_provider", private::CC_LAUNCHER_INFO.id())
        .function("action_is_enabled", command_lines::action_is_enabled)
        .function("add_go_exec_groups_to_binary_rules", |_, args| args.finish().map(|()| false))
        .function("check_experimental_cc_shared_library", |_, args| args.finish().map(|()| true))
        .function("compile", building::compile)
        .function("configure_features", command_lines::configure_features)
        .function("create_cc_launcher_info", private::create_launcher_info)
        .function("create_cc_toolchain_config_info", toolchain_config::create)
        .function("create_compilation_context", contexts::create_compilation_context)
        .function("create_compilation_outputs", contexts::create_compilation_outputs)
        .function("create_compile_variables", command_lines::create_compile_variables)
        .function("create_debug_context", contexts::create_debug_context)
        .function("create_library_to_link", building::create_library_to_link)
        .function("create_link_variables", command_lines::create_link_variables)
        .function("create_linker_input", contexts::create_linker_input)
        .function("create_linking_context", contexts::create_linking_context)
        .function("create_linking_context_from_compilation_outputs", building::link_library)
        .function("empty_variables", command_lines::empty_variables)
        .function("get_environment_variables", command_lines::get_environment_variables)
        .function("get_execution_requirements", command_lines::get_execution_requirements)
        .function("get_memory_inefficient_command_line", command_lines::get_command_line)
        .function("get_tool_for_action", command_lines::get_tool_for_action)
        .function("get_tool_requirement_for_action", command_lines::get_execution_requirements)
        .function("implementation_deps_allowed_by_allowlist", |_, args| {
            args.single::<Arc<CtxValue>>("ctx").map(|_| true)
        })
        .function("incompatible_disable_objc_library_transition", |_, args| args.finish().map(|()| true))
        .function("is_cc_toolchain_resolution_enabled_do_not_use", is_resolution_enabled)
        .function("is_enabled", command_lines::is_enabled)
        .function("ld_tool_path", |_, args| private::tool_path(args, "ld"))
        .function("legacy_cc_flags_make_variable_do_not_use", legacy_cc_flags)
        .function("link", building::link)
        .function("merge_cc_infos", contexts::merge_cc_infos)
        .function("merge_compilation_contexts", contexts::merge_compilation_contexts)
        .function("merge_compilation_outputs", contexts::merge_compilation_outputs)
        .function("merge_debug_context", contexts::merge_debug_context)
        .function("merge_linking_contexts", contexts::merge_linking)
        .function("objcopy", private::objcopy_files)
        .function("objcopy_tool_path", |_, args| private::tool_path(args, "objcopy"))
        .function("register_linkstamp_compile_action", private::compile_linkstamp);
}

fn is_resolution_enabled(_: &mut Thread, args: Args) -> Result<bool> {
    Ok(super::resolves_by_platform(args.single::<Arc<CtxValue>>("ctx")?.ctx.config))
}

fn legacy_cc_flags(_: &mut Thread, args: Args) -> Result<Name> {
    match args.single("cc_toolchain")? {
        Value::Struct(of_rules_cc) => crate::internal::field(&of_rules_cc, name!("_legacy_cc_flags_make_variable")),
        built_in => Ok(built_in.unpack::<Arc<ToolchainValue>>("cc_toolchain")?.toolchain.legacy_cc_flags()),
    }
}

fn toolchain(args: &mut Args) -> Result<Arc<Toolchain>> {
    Ok(args.named_required::<Arc<ToolchainValue>>("cc_toolchain")?.toolchain.clone())
}

fn features(args: &mut Args) -> Result<Arc<FeatureConfiguration>> {
    Ok(args.named_required::<Arc<FeaturesValue>>("feature_configuration")?.features.clone())
}

/// An optional parameter that is a list or a depset.
fn elements<T: FromValue>(args: &mut Args, parameter: &'static str) -> Result<Vec<T>> {
    match args.named::<Value>(parameter)? {
        None => Ok(Vec::new()),
        Some(Value::Depset(set)) => Value::from(set.to_vec()).unpack(parameter),
        Some(list) => list.unpack(parameter),
    }
}

fn wrapped<'a, W, T>(wrappers: &'a [Arc<W>], inside: impl Fn(&'a W) -> &'a T) -> Vec<&'a T> {
    wrappers.iter().map(|wrapper| inside(wrapper)).collect()
}

fn variables_extension(args: &mut Args) -> Result<Vec<(Name, Variable)>> {
    const PARAMETER: &str = "variables_extension";
    let read = |value: Value| match value {
        Value::Str(_) => value.unpack::<Name>(PARAMETER).map(Variable::from),
        Value::Depset(set) => Value::from(set.to_vec()).unpack::<Vec<Name>>(PARAMETER).map(Variable::from),
        _ => value.unpack::<Vec<Name>>(PARAMETER).map(Variable::from),
    };
    let given: IndexMap<Name, Value> = args.named_or_default(PARAMETER)?;
    given.into_iter().map(|(variable, value)| Ok((variable, read(value)?))).collect()
}
