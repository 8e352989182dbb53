//! The functions with which .bzl files define rules, aspects, macros and transitions.

mod aspect;
mod attr;
mod config;
mod macros;
pub(crate) mod rule;
mod toolchain;

use braze_core::{Result, bail, error};
use braze_starlark::{Args, FileInfo, Globals, Thread, Value};

pub use self::attr::declared_attrs;
pub use self::toolchain::toolchain_requirement;
use crate::bzl::BzlContext;
use crate::{CallSubrule, LabelContext, ProviderKey, RequiredProviders};

pub(crate) fn define_globals(globals: &mut Globals, call_subrule: Option<CallSubrule>) {
    globals
        .function("analysis_test_transition", config::analysis_test_transition)
        .function("aspect", aspect::aspect)
        .function("configuration_field", config::configuration_field)
        .function("exec_group", toolchain::exec_group)
        .function("macro", macros::define_macro)
        .function("rule", rule::rule)
        .function("subrule", move |thread, args| aspect::subrule(thread, args, call_subrule))
        .function("transition", config::transition)
        .namespace("attr", attr::define)
        .namespace("config", config::define)
        .namespace("config_common", |members| _ = members.function("toolchain_type", toolchain::toolchain_type))
        .namespace("testing", |members| _ = members.function("analysis_test", rule::analysis_test));
}

fn leak<T>(definition: T) -> &'static T {
    Box::leak(Box::new(definition))
}

fn calling_file(thread: &Thread) -> Result<&'static FileInfo> {
    thread.file().ok_or_else(|| error!("this function can only be called from Starlark code"))
}

/// Labels in a definition are relative to the file that they are written in.
fn label_context(thread: &Thread) -> Result<LabelContext<'static>> {
    calling_file(thread).map(LabelContext::of_file)
}

fn check_is_loading_bzl<'a>(thread: &'a Thread, args: &Args) -> Result<&'a BzlContext> {
    thread.context::<BzlContext>().ok_or_else(|| {
        error!("{}() can only be used during .bzl initialization (top-level evaluation)", args.function())
            .with_hint("assign its result to a global of a .bzl file, and use that")
    })
}

/// The objects of one type that a keyword lists.
fn definitions<T: braze_starlark::Object + Copy>(args: &mut Args, keyword: &'static str, want: &str) -> Result<Vec<T>> {
    let definition = |value: Value| match value.downcast::<T>() {
        Some(definition) => Ok(*definition),
        None => bail!("in '{keyword}', got element of type {}, want {want}", value.type_name()),
    };
    args.named_or_default::<Vec<Value>>(keyword)?.into_iter().map(definition).collect()
}

fn provider_keys(values: &[Value], keyword: &str) -> Result<Vec<ProviderKey>> {
    let key = |value: &Value| match value {
        Value::Provider(provider) if provider.is_exported() => Ok(ProviderKey::Declared(*provider)),
        Value::Provider(_) => bail!("Providers should be top-level values in extension files that define them"),
        Value::Str(field) => Ok(ProviderKey::Legacy(field.as_str().into())),
        _ => bail!("in '{keyword}', got element of type {}, want Provider", value.type_name()),
    };
    values.iter().map(key).collect()
}

fn provides(args: &mut Args) -> Result<Vec<ProviderKey>> {
    provider_keys(&args.named_or_default::<Vec<Value>>("provides")?, "provides")
}

/// From a list of providers, or a list of such lists.
fn required_providers(args: &mut Args, keyword: &'static str) -> Result<RequiredProviders> {
    let values: Vec<Value> = args.named_or_default(keyword)?;
    if !values.iter().all(|value| value.as_slice().is_some()) {
        return Ok(RequiredProviders(vec![provider_keys(&values, keyword)?]));
    }
    let alternatives = values.iter().filter_map(Value::as_slice).map(|all| provider_keys(&all, keyword));
    alternatives.collect::<Result<_>>().map(RequiredProviders)
}
