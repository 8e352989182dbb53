//! The names that BUILD and .bzl files see without loading them.

use std::sync::{Arc, OnceLock};

use braze_core::{Label, Name, OnceMap, Result, error, label, name};
use braze_starlark::{Args, Globals, Namespace, Object, Printer, Thread, Value};
use indexmap::IndexMap;

use crate::build::PackageBuilder;
use crate::{Builtins, Loader, RuleClass, build, bzl, define};

/// The repository of the rules and providers that ship as Starlark.
pub(crate) const BUILTINS_REPO: &str = "_builtins";
/// A global that only that repository sees.
const INTERNAL_NAMESPACE: &str = "_braze";

/// The globals of .bzl files and of BUILD files, and the members of `native`.
#[derive(Clone)]
pub(crate) struct Environment {
    pub bzl: Globals,
    pub build: Globals,
    native: Globals,
}

pub(crate) struct Environments {
    pub in_rust: Environment,
    rules: &'static [RuleClass],
    /// With what is written in Starlark too.
    complete: OnceMap<Name, &'static Environment>,
}

impl Environments {
    pub fn new(builtins: Builtins) -> Self {
        let rules: &'static [RuleClass] = builtins.rules.leak();
        let mut for_build_files = Globals::new();
        build::define_functions(&mut for_build_files);
        for class in rules {
            for_build_files.set(class.name(), Value::object(class));
        }
        let native = with_workspace_functions(&for_build_files, &builtins.workspace_functions);

        let mut globals = Globals::new();
        define::define_globals(&mut globals, builtins.call_subrule);
        globals.function("visibility", bzl::visibility).set("native", Namespace::new("native", native.clone()));
        merge(&mut globals, &builtins.bzl_globals);
        let in_rust = Environment { bzl: globals, build: for_build_files, native };
        Self { in_rust, rules, complete: OnceMap::new("built-in rules") }
    }

    pub fn rule(&self, kind: &str) -> Result<&'static RuleClass> {
        self.rules.iter().find(|class| class.name() == kind).ok_or_else(|| error!("there is no rule '{kind}'"))
    }

    pub fn is_complete(&self) -> bool {
        self.complete.peek(&name!(BUILTINS_REPO)).is_some()
    }
}

/// Where both have a function of one name, the thread decides which is meant.
fn with_workspace_functions(for_packages: &Globals, for_workspace: &Globals) -> Globals {
    let mut native = for_packages.clone();
    for (name, outside) in for_workspace.iter().map(|(name, value)| (name, value.clone())) {
        match for_packages.get(name).cloned() {
            None => native.set(&name, outside),
            Some(inside) => native.function(&name, move |thread, args| {
                thread.call_with(if thread.context::<PackageBuilder>().is_some() { &inside } else { &outside }, args)
            }),
        };
    }
    native
}

/// Namespaces that both have get the members of both.
fn merge(globals: &mut Globals, added: &Globals) {
    for (name, value) in added.iter() {
        match (globals.get(name).and_then(Value::downcast::<Namespace>), value.downcast::<Namespace>()) {
            (Some(ours), Some(theirs)) => {
                let mut members = ours.members().clone();
                members.extend(theirs.members());
                globals.set(&name, Namespace::new(theirs.type_name(), members))
            }
            _ => globals.set(&name, value),
        };
    }
}

impl Loader {
    pub(crate) fn globals(&'static self) -> Result<&'static Environment> {
        self.environments.complete.get(&name!(BUILTINS_REPO), || {
            let exports = self.bzl(label!(BUILTINS_REPO, "", "exports.bzl"))?;
            let table = |key: &str| exports.get(name(key)).unwrap_or(&Value::None).unpack::<IndexMap<Name, Value>>(key);
            let Environment { mut bzl, mut build, mut native } = self.environments.in_rust.clone();
            for (name, file) in table("exported_rules")? {
                let file = exports.file().parse_label(&file.unpack::<String>("exported_rules")?)?;
                let rule = Value::from(BundledRule { loader: self, name, file, class: OnceLock::new() });
                native.set(&name, &rule);
                build.set(&name, rule);
            }
            for (name, value) in table("exported_toplevels")? {
                bzl.set(&name, value);
            }
            bzl.set("native", Namespace::new("native", native.clone())).remove(INTERNAL_NAMESPACE);
            Ok(&*Box::leak(Box::new(Environment { bzl, build, native })))
        })
    }

    /// The rules that a BUILD file can call without a `load`, by name.
    pub fn built_in_rules(&'static self) -> Result<Vec<(Name, &'static RuleClass)>> {
        let mut rules = Vec::new();
        for (name, value) in self.globals()?.build.iter() {
            rules.extend(crate::define::rule::class_of(value)?.map(|class| (name, class)));
        }
        rules.sort_unstable_by_key(|(name, _)| *name);
        Ok(rules)
    }

    /// The members of `native`.
    pub fn native(&'static self) -> Result<&'static Globals> {
        Ok(&self.globals()?.native)
    }
}

/// A built-in rule that is written in Starlark. Its file is loaded when it is first used.
pub(crate) struct BundledRule {
    loader: &'static Loader,
    name: Name,
    file: Label,
    class: OnceLock<&'static RuleClass>,
}

impl BundledRule {
    pub fn class(&self) -> Result<&'static RuleClass> {
        if let Some(class) = self.class.get() {
            return Ok(class);
        }
        let module = self.loader.bzl(self.file)?;
        let class = module.get(self.name).and_then(Value::downcast::<&'static RuleClass>);
        let class = class.ok_or_else(|| error!("{} does not define the rule {}", self.file, self.name))?;
        Ok(self.class.get_or_init(|| class))
    }
}

impl Object for BundledRule {
    fn type_name(&self) -> &'static str {
        "rule"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        let caller = thread.file().map_or(name!(""), |file| file.label.repo);
        match self.loader.autoloaded(self.name, caller)?.or(self.loader.moved_to_rules_cc(self.name)?) {
            // A rule set may export the built-in rule itself.
            Some(moved) if moved.downcast::<Self>().is_none() => thread.call_with(&moved, args),
            _ => build::call_rule(self.class()?, thread, args),
        }
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<built-in rule {}>", self.name));
    }
}
