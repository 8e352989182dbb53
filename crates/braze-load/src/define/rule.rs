//! `rule()` and `testing.analysis_test()`.

use std::sync::Arc;

use braze_core::{Label, Name, Result, bail, error, name};
use braze_starlark::{Args, Callable, Object, Printer, Thread, Value};
use indexmap::IndexMap;

use super::config::cfg_of;
use super::{aspect, calling_file, check_is_loading_bzl, declared_attrs, leak, provides, toolchain};
use crate::build::{PackageBuilder, call_rule};
use crate::environment::{BUILTINS_REPO, BundledRule};
use crate::{
    Attr, AttrKind, AttrValue, BuildSetting, Cfg, DefaultSource, ExportedName, Implementation, ImplicitOutputs,
    RuleClass,
};

/// A common attribute that only recent versions of Bazel have, so that a rule may have its own of that name.
const OVERRIDABLE: &str = "exec_group_compatible_with";

impl Object for &'static RuleClass {
    fn type_name(&self) -> &'static str {
        "rule"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        if self.exported.is_set()
            && self.exported.file().is_none()
            && let Some(loader) = thread.context::<PackageBuilder>().map(|builder| builder.loader)
            && let Some(moved) = loader.moved_to_rules_cc(self.exported.interned())?
        {
            return thread.call_with(&moved, args);
        }
        call_rule(*self, thread, args)
    }

    fn write_repr(&self, out: &mut Printer) {
        match self.exported.file() {
            _ if !self.exported.is_set() => out.push("<rule>"),
            Some(_) => out.format(format_args!("<rule {}>", self.name())),
            None => out.format(format_args!("<built-in rule {}>", self.name())),
        };
    }

    fn export(&self, _: &Thread, file: Label, name: Name) -> Result<()> {
        if !self.exported.is_set() && self.is_test != name.ends_with("_test") {
            bail!(
                "Invalid rule class name '{name}', test rule class names must end with '_test' and other rule classes must not"
            );
        }
        self.exported.set(name, file);
        Ok(())
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        if let Implementation::Starlark(function) = &self.implementation {
            held.push(function.clone());
        }
        held.extend(self.initializer.clone());
        held.extend(self.attrs.iter().flat_map(|attr| attr.starlark_values()).chain(self.cfg.starlark_values()));
        if let ImplicitOutputs::Function(function) = &self.implicit_outputs {
            held.push(function.clone().into());
        }
    }
}

/// The class of any rule, native or not.
pub(crate) fn class_of(value: &Value) -> Result<Option<&'static RuleClass>> {
    match value.downcast::<BundledRule>() {
        Some(bundled) => bundled.class().map(Some),
        None => Ok(value.downcast().copied()),
    }
}

pub(super) fn rule(thread: &mut Thread, mut args: Args) -> Result<Value> {
    check_is_loading_bzl(thread, &args)?;
    let Callable(implementation) = args.required("implementation")?;
    let mut class = RuleClass::new(ExportedName::default(), Implementation::Starlark(implementation));
    class.is_analysis_test = args.named_or("analysis_test", false)?;
    let (is_test, is_executable) = (args.or("test", false)?, args.named_or("executable", false)?);
    match args.named::<Value>("parent")? {
        Some(parent) => class = extending(class, &parent)?,
        None if is_test || class.is_analysis_test => class = class.test(),
        None if is_executable => class = class.executable(),
        None => {}
    }
    let is_builtin = calling_file(thread)?.label.repo == BUILTINS_REPO;
    if is_builtin {
        class = class.with_license_attrs();
        class.is_lenient = args.named_or("_lenient", false)?;
    }
    add_attrs_and_toolchains(&mut class, thread, &mut args, is_builtin)?;
    match args.named("outputs")? {
        Some(Value::Function(function)) => class.implicit_outputs = ImplicitOutputs::Function(function),
        Some(templates) => {
            let templates: IndexMap<Name, Name> = templates.unpack("outputs")?;
            class.implicit_outputs = ImplicitOutputs::Templates(templates.into_iter().collect());
        }
        None => {}
    }
    if let Some(cfg) = args.named("cfg")? {
        class.cfg = match cfg_of(&cfg)? {
            Cfg::Exec(_) => bail!("`cfg` of a rule must be a transition made by transition()"),
            cfg => cfg,
        };
    }
    if let Some(setting) = args.named::<Arc<BuildSetting>>("build_setting")? {
        class.build_setting = Some(*setting);
        class.attrs.insert(Attr::new("build_setting_default", setting.kind).mandatory().nonconfigurable());
        if class.attrs.find("help").is_none() {
            class.attrs.insert(Attr::string("help").nonconfigurable());
        }
    }
    class.provides.extend(provides(&mut args)?);
    class.output_to_genfiles = args.named_or("output_to_genfiles", false)?;
    class.is_testable = args.named_or("_skylark_testable", false)?;
    class.initializer = args.named::<Callable>("initializer")?.map(|initializer| initializer.0);
    class.doc = args.named_or_default("doc")?;
    // A label names the packages that may extend it, which is not checked.
    class.is_extendable = !matches!(args.named::<Value>("extendable")?, Some(Value::Bool(false)));
    args.ignore(&["dependency_resolution_rule", "host_fragments", "incompatible_use_toolchain_transition"]);
    args.finish()?;
    Ok(Value::object(leak(class)))
}

fn extending(child: RuleClass, parent: &Value) -> Result<RuleClass> {
    let parent = class_of(parent)?.filter(|parent| matches!(parent.implementation, Implementation::Starlark(_)));
    let parent = parent.ok_or_else(|| error!("Parent needs to be a Starlark rule"))?;
    if !parent.is_extendable {
        let error = error!("The rule '{}' is not extendable", parent.name());
        return Err(error.with_hint("take extendable = False out of its definition"));
    }
    Ok(RuleClass {
        attrs: parent.attrs.clone(),
        is_test: parent.is_test,
        is_executable: parent.is_executable,
        implicit_outputs: parent.implicit_outputs.clone(),
        exec: parent.exec.clone(),
        exec_groups: parent.exec_groups.clone(),
        provides: parent.provides.clone(),
        subrules: parent.subrules.clone(),
        parent: Some(parent),
        ..child
    })
}

fn add_attrs_and_toolchains(class: &mut RuleClass, thread: &Thread, args: &mut Args, is_builtin: bool) -> Result<()> {
    for mut attr in declared_attrs(args)? {
        let name = attr.name;
        // Starlark cannot declare the kind that takes both booleans and -1, which built-in rules have.
        if is_builtin && attr.allowed_values == [-1, 0, 1].map(AttrValue::Int) {
            attr.kind = AttrKind::Tristate;
        }
        if !is_builtin && !attr.is_private() && matches!(attr.default_source, DefaultSource::Computed(_)) {
            bail!(
                "When an attribute value is a function, the attribute must be private (i.e. start with '_'). Found '{name}'"
            );
        }
        match class.attrs.find(&name) {
            Some(common) if common.is_common && is_builtin => class.attrs.insert(Attr { is_common: true, ..attr }),
            Some(common) if common.is_common && name != OVERRIDABLE => {
                let error = error!("There is already a built-in attribute '{name}' which cannot be overridden");
                return Err(error.with_hint("take it out of attrs; the rule has it anyway"));
            }
            Some(inherited) if !inherited.is_common => class.attrs.insert(overriding(inherited, attr)?),
            _ => class.attrs.insert(attr),
        }
    }
    let own = toolchain::requirements(thread, args)?;
    own.toolchains.into_iter().for_each(|requirement| class.exec.require(requirement));
    class.exec.exec_compatible_with.extend(own.exec_compatible_with);
    class.exec_groups.extend(toolchain::exec_groups(args)?);
    class.subrules.extend(aspect::subrules(args)?);
    aspect::lift_subrules(&class.subrules, &mut class.attrs, &mut class.exec);
    class.fragments.extend(args.named_or_default::<Vec<Name>>("fragments")?);
    Ok(())
}

/// A rule may give its parent's label attribute another default and more aspects.
fn overriding(inherited: &Attr, own: Attr) -> Result<Attr> {
    if inherited.is_private() || inherited.kind != own.kind || !own.kind.has_labels() {
        bail!("attribute `{}` of the parent rule cannot be overridden: only public label attributes can", own.name);
    }
    let mut merged = inherited.clone();
    merged.aspects.extend(own.aspects);
    if own.default != own.kind.zero() {
        merged.default = own.default;
    }
    Ok(merged)
}

/// Defines a rule and uses it at once.
pub(super) fn analysis_test(thread: &mut Thread, mut args: Args) -> Result<Value> {
    let test_name: Name = args.required("name")?;
    let Callable(implementation) = args.required("implementation")?;
    let mut class = RuleClass::new(ExportedName::default(), Implementation::Starlark(implementation)).test();
    class.is_analysis_test = true;
    class.exported.set(test_name, calling_file(thread)?.label);
    add_attrs_and_toolchains(&mut class, thread, &mut args, false)?;
    let mut values: IndexMap<Name, Value> = args.named_or_default("attr_values")?;
    args.finish()?;
    if values.insert(name!("name"), test_name.into()).is_some() {
        bail!("'name' cannot be set or overridden in 'attr_values'");
    }
    let class = leak(class);
    Value::object(class).freeze();
    call_rule(class, thread, Args::new([], values.into_iter().collect()))
}
