//! Calls of subrules.

use braze_core::{Result, bail, error};
use braze_load::Subrule;
use braze_starlark::{Args, Struct, Thread, Value};

use super::ActionsValue;
use super::attribute_views::View;
use super::fragments::Fragments;
use super::toolchains::{ToolchainsValue, Whose};
use crate::RuleContext;

pub fn call_subrule(subrule: &'static Subrule, thread: &mut Thread, mut args: Args) -> Result<Value> {
    let name = subrule.exported.name();
    let ctx = thread.context_arc::<RuleContext>();
    let ctx = ctx.ok_or_else(|| error!("{name} can only be called from a rule or aspect implementation"))?;
    if !is_among(subrule, ctx.subject.aspect.map_or(&ctx.rule().class.subrules, |aspect| &aspect.class.subrules)) {
        bail!("rule '{}' must declare '{name}' in 'subrules'", ctx.rule().class.name());
    }
    let own_ctx = Struct::new([
        ("actions", ActionsValue(ctx.clone()).into()),
        ("fragments", Fragments(ctx.clone()).into()),
        ("label", ctx.label.into()),
        ("toolchains", ToolchainsValue::new(&ctx, Whose::Own, None)?.into()),
    ]);
    let positional: Vec<Value> = std::iter::once(own_ctx.into()).chain(args.rest()).collect();
    let mut named = args.kwargs();
    for (keyword, attr) in &subrule.attrs {
        if named.iter().any(|(given, _)| given == keyword) {
            bail!("got invalid named argument: '{keyword}' is an implicit dependency and cannot be overridden");
        }
        let value = if attr.executable {
            ctx.dep(&attr.name).map(|dep| dep.providers.default.files_to_run()).into()
        } else {
            if attr.single_file { View::File } else { View::Attr }.value(&ctx.attributes, attr)
        };
        named.push((*keyword, value));
    }
    thread.call(&subrule.implementation, positional, named)
}

fn is_among(subrule: &Subrule, declared: &[&'static Subrule]) -> bool {
    declared.iter().any(|other| *other == subrule || is_among(subrule, &other.subrules))
}
