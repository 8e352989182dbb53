//! `aspect()` and `subrule()`.

use std::sync::Arc;

use braze_core::{Label, Name, Result, bail, error, name};
use braze_starlark::{Args, Callable, Object, Printer, Thread, Value};

use super::{
    check_is_loading_bzl, declared_attrs, definitions, label_context, leak, provides, required_providers, toolchain,
};
use crate::{
    AspectClass, Attr, AttrKind, Attrs, CallSubrule, DefaultSource, ExecGroup, ExportedName, Propagation, Subrule,
};

impl Object for &'static AspectClass {
    fn type_name(&self) -> &'static str {
        "Aspect"
    }

    fn write_repr(&self, out: &mut Printer) {
        out.push("<aspect>");
    }

    fn export(&self, _: &Thread, file: Label, name: Name) -> Result<()> {
        self.exported.set(name, file);
        Ok(())
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.implementation.clone());
        let deciding = [self.attr_aspects.function(), self.toolchains_aspects.function()];
        held.extend(deciding.into_iter().flatten().chain(&self.propagation_predicate).cloned());
        held.extend(self.attrs.iter().flat_map(|attr| attr.starlark_values()));
    }
}

pub(super) fn aspect(thread: &mut Thread, mut args: Args) -> Result<Value> {
    check_is_loading_bzl(thread, &args)?;
    let Callable(implementation) = args.required("implementation")?;
    let mut aspect = AspectClass { implementation, ..AspectClass::default() };
    if let Some(followed) = args.optional("attr_aspects")? {
        aspect.attr_aspects = Propagation::along_attributes(&followed)?;
    }
    if let Some(followed) = args.named("toolchains_aspects")? {
        aspect.toolchains_aspects =
            Propagation::along_toolchains(&followed, &label_context(thread)?, thread.dialect())?;
    }
    aspect.propagation_predicate = args.named::<Callable>("propagation_predicate")?.map(|predicate| predicate.0);
    for attr in declared_attrs(&mut args)? {
        check_aspect_attr(&attr)?;
        aspect.attrs.insert(attr);
    }
    aspect.required_providers = required_providers(&mut args, "required_providers")?;
    aspect.required_aspect_providers = required_providers(&mut args, "required_aspect_providers")?;
    aspect.requires = definitions(&mut args, "requires", "Aspect")?;
    aspect.provides = provides(&mut args)?;
    aspect.exec = toolchain::requirements(thread, &mut args)?;
    aspect.exec_groups = toolchain::exec_groups(&mut args)?;
    aspect.apply_to_generating_rules = args.named_or("apply_to_generating_rules", false)?;
    aspect.subrules = subrules(&mut args)?;
    lift_subrules(&aspect.subrules, &mut aspect.attrs, &mut aspect.exec);
    aspect.doc = args.named_or_default("doc")?;
    args.ignore(&["fragments", "host_fragments", "incompatible_use_toolchain_transition"]);
    args.finish()?;
    Ok(Value::object(leak(aspect)))
}

fn check_aspect_attr(attr: &Attr) -> Result<()> {
    let name = attr.name;
    match (attr.is_private(), &attr.default_source) {
        (_, DefaultSource::Computed(_)) => bail!("Aspect attribute '{name}' with a computed default is unsupported"),
        (true, DefaultSource::Fixed) if attr.default.is_none() => {
            bail!("Aspect attribute '{name}' has no default value")
        }
        (false, _) if !matches!(attr.kind, AttrKind::Bool | AttrKind::Int | AttrKind::String) => {
            let error = error!("Aspect parameter attribute '{name}' must have type 'bool', 'int' or 'string'");
            Err(error.with_hint(format!("for a fixed dependency, call it '_{name}'")))
        }
        _ => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct SubruleValue {
    subrule: &'static Subrule,
    call: Option<CallSubrule>,
}

impl Object for SubruleValue {
    fn type_name(&self) -> &'static str {
        "Subrule"
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<subrule {}>", self.subrule.exported.name()));
    }

    fn export(&self, _: &Thread, file: Label, name: Name) -> Result<()> {
        self.subrule.exported.set(name, file);
        Ok(())
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.subrule.implementation.clone());
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        match self.call {
            Some(call) => call(self.subrule, thread, args),
            None => bail!("{} can only be called from a rule or aspect implementation", self.subrule.exported.name()),
        }
    }
}

pub(super) fn subrule(thread: &mut Thread, mut args: Args, call: Option<CallSubrule>) -> Result<Value> {
    let id = check_is_loading_bzl(thread, &args)?.new_subrule_id();
    let Callable(implementation) = args.required("implementation")?;
    let lift = |attr: Attr| {
        let keyword = attr.name;
        if !attr.is_private() {
            bail!(
                "illegal attribute name '{keyword}': subrules may only define private attributes, whose names begin with '_'"
            );
        }
        if !matches!(attr.kind, AttrKind::Label | AttrKind::LabelList) {
            bail!("bad type for attribute '{keyword}': subrule attributes may only be label or lists of labels");
        }
        // A name that no rule's own attribute can have.
        Ok((keyword, leak(Attr { name: name(&format!("_{id}%{keyword}")), ..attr })))
    };
    let attrs = declared_attrs(&mut args)?.into_iter().map(lift).collect::<Result<_>>()?;
    let (toolchains, subrules) = (toolchain::requirements(thread, &mut args)?.toolchains, subrules(&mut args)?);
    args.ignore(&["fragments"]);
    args.finish()?;
    let subrule = leak(Subrule { exported: ExportedName::default(), implementation, attrs, toolchains, subrules });
    Ok(SubruleValue { subrule, call }.into())
}

/// Takes the keyword `subrules`.
pub(super) fn subrules(args: &mut Args) -> Result<Vec<&'static Subrule>> {
    Ok(definitions::<SubruleValue>(args, "subrules", "Subrule")?.iter().map(|value| value.subrule).collect())
}

/// Gives a rule or aspect the dependencies and toolchains of its subrules, and of theirs.
pub(super) fn lift_subrules(subrules: &[&'static Subrule], attrs: &mut Attrs, exec: &mut ExecGroup) {
    let mut all: indexmap::IndexSet<&Subrule> = subrules.iter().copied().collect();
    let mut next = 0;
    while let Some(subrule) = all.get_index(next).copied() {
        subrule.attrs.iter().for_each(|(_, attr)| attrs.insert_shared(attr));
        subrule.toolchains.iter().for_each(|requirement| exec.require(*requirement));
        all.extend(&subrule.subrules);
        next += 1;
    }
}
