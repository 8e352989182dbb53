//! `macro()`

use std::sync::Arc;

use braze_core::{Label, Name, Result, bail};
use braze_starlark::{Args, Object, Printer, Thread, Value};
use indexmap::IndexMap;

use super::attr::named_attr;
use super::rule::class_of;
use super::{check_is_loading_bzl, leak};
use crate::build::{MacroClass, call_macro};
use crate::class::COMMON_ATTRS;
use crate::{Attr, AttrValue, Attrs, DefaultSource, ExportedName};

/// Every macro has these without declaring them.
const GIVEN: [&str; 2] = ["name", "visibility"];

impl Object for &'static MacroClass {
    fn type_name(&self) -> &'static str {
        "macro"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        call_macro(*self, thread, args)
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<macro {}>", self.exported.name()));
    }

    fn export(&self, _: &Thread, file: Label, name: Name) -> Result<()> {
        self.exported.set(name, file);
        Ok(())
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.implementation.clone().into());
    }
}

pub(super) fn define_macro(thread: &mut Thread, mut args: Args) -> Result<Value> {
    check_is_loading_bzl(thread, &args)?;
    let implementation: braze_starlark::Function = args.required("implementation")?;
    let declared: IndexMap<Name, Value> = args.named_or_default("attrs")?;
    let mut attrs = Attrs::default();
    // `None` only keeps an attribute from being inherited.
    for (name, descriptor) in declared.iter().filter(|(_, descriptor)| !descriptor.is_none()) {
        let attr = named_attr(*name, descriptor)?;
        if GIVEN.contains(&name.as_str()) {
            bail!("Cannot declare a macro attribute named '{name}'");
        }
        if !matches!(attr.default_source, DefaultSource::Fixed) {
            bail!("In macro attribute '{name}': Macros do not support computed defaults or late-bound defaults");
        }
        attrs.insert(attr);
    }
    if let Some(source) = args.named::<Value>("inherit_attrs")? {
        if !implementation.has_kwargs() {
            bail!("If inherit_attrs is set, implementation function must have a **kwargs parameter");
        }
        let is_inherited = |attr: &&&Attr| {
            let is_internal = attr.is_private() || attr.name.starts_with("generator_");
            !is_internal && !GIVEN.contains(&attr.name.as_str()) && !declared.contains_key(&attr.name)
        };
        for attr in attrs_of(&source)?.iter().filter(is_inherited) {
            // Passed on, `None` leaves the attribute to the rule's own default.
            attrs.insert(Attr { default: AttrValue::None, default_source: DefaultSource::Fixed, ..Attr::clone(attr) });
        }
    }
    let is_finalizer = args.named_or("finalizer", false)?;
    let doc = args.named_or_default("doc")?;
    args.finish()?;
    Ok(Value::object(leak(MacroClass { exported: ExportedName::default(), implementation, attrs, is_finalizer, doc })))
}

fn attrs_of(source: &Value) -> Result<&'static Attrs> {
    match (class_of(source)?, source.downcast::<&'static MacroClass>()) {
        (Some(class), _) => Ok(&class.attrs),
        (_, Some(class)) => Ok(&class.attrs),
        _ if source.as_str() == Some("common") => Ok(&COMMON_ATTRS),
        _ => bail!("Invalid 'inherit_attrs' value {source}; expected a rule, a macro, or \"common\""),
    }
}
