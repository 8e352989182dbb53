//! What the implementations of rules and aspects see in Starlark.

mod actions;
mod args;
mod args_vector;
mod aspect_rule;
mod attribute_views;
mod commands;
mod configuration;
mod ctx;
mod fragments;
mod internal;
mod introspection;
mod map_directory;
mod returned;
mod run;
mod subrule;
mod target;
mod template_dict;
mod toolchains;

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Result, name};
use braze_options::FlagValues;
use braze_options::stage::Loading;
use braze_starlark::{Args, Globals, Thread, Value};

pub use self::actions::ActionsValue;
pub use self::args::ArgsValue;
pub use self::configuration::ConfigurationValue;
pub use self::ctx::CtxValue;
pub(crate) use self::subrule::call_subrule;
pub(crate) use self::target::FIELDS_OF_EVERY_TARGET;
pub use self::target::TargetValue;
use crate::providers::{self, Providers};
use crate::toolchains::{CONSTRAINT_SETTING_INFO, CONSTRAINT_VALUE_INFO, PLATFORM_INFO};
use crate::{RuleContext, Target};

/// Runs a rule's function, or an aspect's on `target`.
pub(crate) fn run_implementation(
    ctx: &Arc<RuleContext>,
    function: &Value,
    target: Option<Target>,
) -> Result<Providers> {
    let ctx_value = Arc::new(CtxValue::new(ctx.clone()));
    let arguments = target.map(|target| Value::from(TargetValue(target))).into_iter().chain([ctx_value.clone().into()]);
    let mut thread = ctx.analyzer.loader.thread().with_context(ctx.clone());
    let result = thread.call(function, arguments, Vec::new())?;
    returned::read(&ctx_value, &result)
}

/// A field's name, and how it is read. Unlike with `fields!`, a list or dict stays its reader's to change.
pub type Field<T> = (&'static str, fn(&T) -> Result<Value>);

pub fn read_field<T>(fields: &[Field<T>], object: &T, wanted: Name) -> Result<Option<Value>> {
    fields.iter().find(|(field, _)| *field == wanted.as_str()).map(|(_, read)| read(object)).transpose()
}

pub fn field_names<T>(fields: &[Field<T>]) -> Vec<Name> {
    fields.iter().map(|(field, _)| name(field)).collect()
}

/// Reads a depset or a list of files.
pub(crate) fn files_from(value: &Value, what: &str) -> Result<Depset<Artifact>> {
    match value {
        Value::Depset(_) => value.unpack(what),
        _ => Ok(value.unpack::<Vec<Artifact>>(what)?.into_iter().collect()),
    }
}

/// An optional keyword that is a depset or a list of files.
pub fn named_files(args: &mut Args, parameter: &'static str) -> Result<Depset<Artifact>> {
    match args.named::<Value>(parameter)? {
        Some(value) => files_from(&value, parameter),
        None => Ok(Depset::empty()),
    }
}

pub(crate) fn define_globals(globals: &mut Globals, flags: &FlagValues<Loading>) {
    for provider in [
        &providers::ACTIONS,
        &providers::ANALYSIS_FAILURE_INFO,
        &providers::ANALYSIS_TEST_RESULT_INFO,
        &providers::DEFAULT_INFO,
        &providers::INCOMPATIBLE_PLATFORM_PROVIDER,
        &providers::INSTRUMENTED_FILES_INFO,
        &providers::OUTPUT_GROUP_INFO,
        &providers::PACKAGE_SPECIFICATION_INFO,
        &providers::RUN_ENVIRONMENT_INFO,
    ] {
        globals.set(provider.id().name(), provider.id());
    }
    globals.namespace("coverage_common", |members| {
        members.function("instrumented_files_info", crate::coverage::instrumented_files_info);
    });
    globals.namespace("_braze", |members| internal::define(members, flags));
    globals.namespace("platform_common", |members| {
        let platforms = [&CONSTRAINT_SETTING_INFO, &CONSTRAINT_VALUE_INFO, &PLATFORM_INFO];
        for provider in platforms.into_iter().chain([&providers::TOOLCHAIN_INFO, &providers::TEMPLATE_VARIABLE_INFO]) {
            members.set(provider.id().name(), provider.id());
        }
    });
    globals.namespace("config_common", |members| {
        members.set("FeatureFlagInfo", providers::FEATURE_FLAG_INFO.id());
    });
    globals.namespace("testing", |members| {
        members.set("ExecutionInfo", providers::EXECUTION_INFO.id()).function("TestEnvironment", test_environment);
    });
}

fn test_environment(_: &mut Thread, mut args: Args) -> Result<Value> {
    let info =
        providers::run_environment_info(args.required("environment")?, args.or_default("inherited_environment")?);
    args.finish().map(|()| info)
}
