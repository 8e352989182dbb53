//! Calling a symbolic macro.

use std::sync::Arc;

use braze_core::{Location, Name, PackageId, Result, bail, error, name};
use braze_starlark::{ArcStr, Args, Function, Thread, Value};

use super::PackageBuilder;
use super::instantiate::{Arguments, convert, declared_label, no_such_attribute};
use crate::{Attr, AttrValue, Attrs, ExportedName, Selector, Visibility, default_condition};

/// In Starlark it is a value that downcasts to `&'static MacroClass`.
pub struct MacroClass {
    pub exported: ExportedName,
    pub implementation: Function,
    /// Without `name` and `visibility`.
    pub attrs: Attrs,
    /// It runs after the rest of the BUILD file, and may look at the rules declared there.
    pub is_finalizer: bool,
    pub doc: ArcStr,
}

impl MacroClass {
    /// Where its targets count as declared, for visibility.
    pub(super) fn package(&self) -> PackageId {
        self.exported.file().unwrap_or(self.implementation.file().label).package_id()
    }
}

pub(super) struct MacroCall {
    pub class: &'static MacroClass,
    pub name: Name,
    /// In the BUILD file.
    pub location: Location,
    arguments: Arguments,
}

pub(crate) fn call_macro(class: &'static MacroClass, thread: &mut Thread, args: Args) -> Result<Value> {
    if !class.exported.is_set() {
        bail!("Cannot instantiate a macro that has not been exported (assign it to a global of its .bzl file)");
    }
    let kind = class.exported.name();
    let builder = PackageBuilder::of(thread, kind)?;
    let given = args.of(class.exported.interned()).into_kwargs()?;
    let label = declared_label(&builder, kind, &given)?;
    let location = builder.location(thread);
    let arguments = arguments_of(class, &builder, given).map_err(|error| error.context(label).at(location))?;
    let call = Arc::new(MacroCall { class, name: label.name, location, arguments });

    let mut state = builder.state.lock();
    if state.macros.iter().any(|outer| std::ptr::eq(outer.class, class)) {
        bail!("macro '{}' is a recursive call of '{kind}'", label.name);
    }
    match state.macros.last() {
        Some(outer) if class.is_finalizer && !outer.class.is_finalizer => {
            bail!("Cannot instantiate a rule finalizer within a non-finalizer symbolic macro")
        }
        None if class.is_finalizer => state.finalizers.push(call),
        _ => {
            drop(state);
            run(&builder, &call)?;
        }
    }
    Ok(Value::None)
}

pub(super) fn run_finalizers(builder: &Arc<PackageBuilder>) -> Result<()> {
    let mut state = builder.state.lock();
    state.rules_before_finalizers = Some(state.rules.len());
    let finalizers = std::mem::take(&mut state.finalizers);
    drop(state);
    finalizers.iter().try_for_each(|call| run(builder, call).map_err(|error| error.at(call.location)))
}

fn run(builder: &Arc<PackageBuilder>, call: &Arc<MacroCall>) -> Result<()> {
    builder.state.lock().macros.push(call.clone());
    let mut thread = builder.loader.thread().with_context(builder.clone());
    let result = thread.call(&call.class.implementation.clone().into(), [], call.arguments.clone());
    builder.state.lock().macros.pop();
    match result? {
        Value::None => Ok(()),
        other => bail!("macro '{}' may not return a non-None value (got {})", call.name, thread.repr(&other)),
    }
}

/// A value for every attribute.
fn arguments_of(class: &MacroClass, builder: &PackageBuilder, given: Arguments) -> Result<Arguments> {
    let kind = class.exported.name();
    let mut values: Vec<Option<AttrValue>> = vec![None; class.attrs.len()];
    let (mut arguments, mut visibility) = (Vec::new(), None);
    for (keyword, value) in given {
        match (keyword.as_str(), class.attrs.index_of(&keyword).filter(|_| !keyword.starts_with('_'))) {
            ("name", _) => arguments.push((keyword, value)),
            ("visibility", _) | (_, Some(_)) if value.is_none() => {}
            ("visibility", _) => visibility = Some(Visibility::from_labels(&builder.labels.labels(&value)?)?),
            (_, Some(index)) => values[index] = Some(convert(builder, class.attrs[index], &value, kind)?),
            (_, None) => return Err(no_such_attribute(keyword, &class.attrs, &format!("'{kind}' macro"))),
        }
    }
    let state = builder.state.lock();
    let visibility = state.visibility_here(visibility).or(state.defaults.visibility.clone());
    let visibility = visibility.unwrap_or(Visibility::Private);
    let visibility = if state.macros.is_empty() { visibility.extended_to(builder.id()) } else { visibility };

    arguments.push((name!("visibility"), Value::from(visibility.labels()).frozen()));
    for (attr, value) in class.attrs.iter().zip(values) {
        if attr.mandatory && value.is_none() {
            return Err(error!("missing value for mandatory attribute '{}' in '{kind}' macro", attr.name));
        }
        arguments.push((attr.name, as_argument(attr, value.unwrap_or_else(|| attr.default.clone())).frozen()));
    }
    Ok(arguments)
}

/// What could be a `select()` always is one, so that a macro cannot come to rely on plain values.
fn as_argument(attr: &Attr, value: AttrValue) -> Value {
    if !attr.configurable || value.is_none() || value.has_select() {
        return value.to_value();
    }
    let selector = Selector { branches: vec![(default_condition(), value)], no_match_error: name!("") };
    AttrValue::Select(Arc::new(selector)).to_value()
}
