//! The functions of `cc_common` with which a rule runs the toolchain's tools itself.

use std::sync::Arc;

use braze_cc::features::FeatureConfiguration;
use braze_cc::{CompilationContext, CompileVariables, LinkVariables};
use braze_core::{Artifact, Name, Result, name};
use braze_graph::NoTrees;
use braze_starlark::{Args, Thread, Value};

use super::{elements, features, toolchain, variables_extension};
use crate::values::{FeaturesValue, VariablesValue};

pub(super) fn configure_features(_: &mut Thread, mut args: Args) -> Result<FeaturesValue> {
    let toolchain = toolchain(&mut args)?;
    let (requested, unsupported) =
        (args.named_or_default("requested_features")?, args.named_or_default("unsupported_features")?);
    args.ignore(&["ctx", "language"]);
    args.finish()?;
    Ok(FeaturesValue { features: toolchain.configure(requested, unsupported)?, toolchain })
}

/// The feature configuration and one name, which are all the arguments.
fn question(mut args: Args, parameter: &'static str) -> Result<(Arc<FeatureConfiguration>, Name)> {
    let question = (features(&mut args)?, args.named_required(parameter)?);
    args.finish().map(|()| question)
}

pub(super) fn is_enabled(_: &mut Thread, args: Args) -> Result<bool> {
    question(args, "feature_name").map(|(features, feature)| features.is_enabled(feature))
}

pub(super) fn action_is_enabled(_: &mut Thread, args: Args) -> Result<bool> {
    question(args, "action_name").map(|(features, action)| features.is_action_enabled(action))
}

pub(super) fn get_tool_for_action(_: &mut Thread, args: Args) -> Result<Name> {
    question(args, "action_name").and_then(|(features, action)| features.tool(action))
}

pub(super) fn get_execution_requirements(_: &mut Thread, args: Args) -> Result<Value> {
    let (features, action) = question(args, "action_name")?;
    Ok(Value::list(features.requirements(action).iter().map(|(requirement, _)| *requirement)))
}

pub(super) fn get_command_line(_: &mut Thread, mut args: Args) -> Result<Vec<String>> {
    let variables: Arc<VariablesValue> = args.named_required("variables")?;
    let (features, action) = question(args, "action_name")?;
    features.arguments(action, &variables.resolve(&NoTrees)?)
}

pub(super) fn get_environment_variables(_: &mut Thread, mut args: Args) -> Result<Value> {
    let variables: Arc<VariablesValue> = args.named_required("variables")?;
    let (features, action) = question(args, "action_name")?;
    if let Some(entries) = features.constant_environment_entries(action) {
        return Ok(Value::dict(entries.iter().copied()));
    }
    Ok(Value::dict(features.environment_entries(action, &variables.resolve(&NoTrees)?)?))
}

pub(super) fn empty_variables(_: &mut Thread, args: Args) -> Result<VariablesValue> {
    args.finish().map(|()| VariablesValue::default())
}

/// A path, given as a string or as a file.
fn path(args: &mut Args, parameter: &'static str) -> Result<Option<Name>> {
    let read = |value: Value| value.as_file().map(Artifact::path).map_or_else(|| value.unpack(parameter), Ok);
    args.named::<Value>(parameter)?.map(read).transpose()
}

pub(super) fn create_compile_variables(_: &mut Thread, mut args: Args) -> Result<VariablesValue> {
    let toolchain = toolchain(&mut args)?;
    features(&mut args)?;
    let mut set = |parameter| elements::<Name>(&mut args, parameter).map(FromIterator::from_iter);
    let context = CompilationContext {
        includes: set("include_directories")?,
        quote_includes: set("quote_include_directories")?,
        system_includes: set("system_include_directories")?,
        framework_includes: set("framework_include_directories")?,
        defines: set("preprocessor_defines")?,
        ..CompilationContext::default()
    };
    let request = CompileVariables {
        source_file: path(&mut args, "source_file")?,
        output_file: path(&mut args, "output_file")?,
        flags: elements(&mut args, "user_compile_flags")?,
        context,
        pic: args.named_or_default("use_pic")?,
    };
    let mut variables = request.build(&toolchain);
    for file in ["input_file", "thinlto_index", "thinlto_input_bitcode_file", "thinlto_output_object_file"] {
        variables.set_some(name(file), path(&mut args, file)?);
    }
    variables.set(name!("stripopts"), elements::<Name>(&mut args, "strip_opts")?);
    variables.set_all(&variables_extension(&mut args)?);
    args.ignore(&["add_legacy_cxx_options"]);
    args.finish().map(|()| variables.into())
}

pub(super) fn create_link_variables(_: &mut Thread, mut args: Args) -> Result<VariablesValue> {
    let (toolchain, features) = (toolchain(&mut args)?, features(&mut args)?);
    let request = LinkVariables {
        output_file: path(&mut args, "output_file")?,
        param_file: path(&mut args, "param_file")?,
        library_search_directories: elements(&mut args, "library_search_directories")?,
        runtime_search_directories: elements(&mut args, "runtime_library_search_directories")?,
        flags: elements(&mut args, "user_link_flags")?,
        uses_linker: args.named_or("is_using_linker", true)?,
        is_shared_library: args.named_or_default("is_linking_dynamic_library")?,
        keep_debug: args.named_or("must_keep_debug", true)?,
        is_test: args.named_or_default("use_test_only_flags")?,
    };
    args.ignore(&["def_file", "is_static_linking_mode"]);
    args.finish().map(|()| request.build(&toolchain, &features).into())
}
