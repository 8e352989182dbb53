//! `existing_rule()` and `existing_rules()`.

use std::sync::Arc;

use braze_core::{Label, Name, Result, error};
use braze_starlark::{Args, Thread, Value};

use super::PackageBuilder;
use super::builder::DeclaredKind;
use crate::{DefaultSource, Rule};

/// The package, and how many of its rules the caller may see.
fn visible_rules(thread: &Thread, function: &str) -> Result<(Arc<PackageBuilder>, usize)> {
    let builder = PackageBuilder::of(thread, function)?;
    let state = builder.state.lock();
    if state.macros.last().is_some_and(|call| !call.class.is_finalizer) {
        let error = error!("{function}() cannot be used in a symbolic macro that is not a finalizer");
        return Err(error.with_hint("declare the macro with finalizer = True"));
    }
    let count = state.rules_before_finalizers.unwrap_or(state.rules.len());
    drop(state);
    Ok((builder, count))
}

pub(super) fn existing_rule(thread: &mut Thread, args: Args) -> Result<Option<Value>> {
    let (builder, count) = visible_rules(thread, "existing_rule")?;
    let name: Name = args.single("name")?;
    let state = builder.state.lock();
    Ok(match state.targets.get(&name).map(|declared| &declared.kind) {
        Some(&DeclaredKind::Rule(index)) if index < count => Some(describe(&state.rules[index], thread)),
        _ => None,
    })
}

pub(super) fn existing_rules(thread: &mut Thread, args: Args) -> Result<Value> {
    let (builder, count) = visible_rules(thread, "existing_rules")?;
    args.finish()?;
    let state = &mut *builder.state.lock();
    let new = &state.rules[state.described_rules.len()..count];
    state.described_rules.extend(new.iter().map(|rule| (rule.label.name.into(), describe(rule, thread))));
    Ok(Value::dict(state.described_rules.iter().cloned()))
}

/// A dict that could be passed to the rule again.
fn describe(rule: &Rule, thread: &Thread) -> Value {
    let text = |label: Label| match label.package_id() == rule.label.package_id() {
        true => Value::from(format!(":{}", label.name)),
        false if label.repo.is_empty() => Value::from(label.to_string()),
        false => Value::from(thread.str(&label.into())),
    };
    let shown = rule.attrs().enumerate().filter(|(index, (attr, value))| {
        let is_computed = !matches!(attr.default_source, DefaultSource::Fixed) && !rule.is_explicit_at(*index);
        !attr.is_private() && !value.is_none() && !is_computed && attr.name != "licenses" && attr.name != "distribs"
    });
    let attrs = shown.map(|(_, (attr, value))| (attr.name.as_str(), value.to_value_with(&text, true)));
    let identity = [("name", rule.label.name.into()), ("kind", rule.class.name().into())];
    Value::dict(identity.into_iter().chain(attrs.filter(|(name, _)| *name != "kind"))).frozen()
}
