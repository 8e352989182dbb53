//! `module_ctx`, and the modules and tags that it shows.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use braze_core::{Name, Result, did_you_mean, error};
use braze_starlark::{Args, Object, Printer, Struct, Thread, Value, fields, methods};
use indexmap::IndexMap;

use super::definition::ExtensionDef;
use super::usage::Tag;
use super::{Extension, ModuleGraph};
use crate::context::Work;
use crate::rule::{self, Values};

/// A module that uses an extension, with its tags checked against their classes.
#[derive(Debug)]
pub struct TypedModule {
    name: Name,
    version: Name,
    is_root: bool,
    has_non_dev_use: bool,
    tags: Vec<TypedTag>,
}

#[derive(Clone)]
struct TypedTag {
    written: Tag,
    /// Every attribute of the class.
    values: Values,
}

/// This goes into the key of the result, which must not change when a line moves.
impl fmt::Debug for TypedTag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.written.class, &self.values, self.written.is_dev).fmt(f)
    }
}

impl TypedModule {
    pub fn all(graph: &ModuleGraph, extension: &Extension, definition: &ExtensionDef) -> Result<Vec<Self>> {
        let mut modules: IndexMap<Name, Self> = IndexMap::new();
        for (module, usage) in graph.usages(extension) {
            let (name, version, is_root) = (module.name, module.version, module.key.is_root());
            let unused = Self { name, version, is_root, has_non_dev_use: false, tags: Vec::new() };
            let typed = modules.entry(module.repo).or_insert(unused);
            typed.has_non_dev_use |= usage.has_non_dev_use;
            for tag in &usage.tags {
                let Some(class) = definition.tag_classes.get(&tag.class) else {
                    let hint = did_you_mean(&tag.class, definition.tag_classes.keys().map(Name::as_str));
                    let error =
                        error!("the module extension {} has no tag class named {}", extension.symbol, tag.class);
                    return Err(error.with_optional_hint(hint).at(tag.location));
                };
                let given = rule::convert(&class.attrs, tag.arguments.clone(), &module.labels())
                    .map_err(|error| error.context(format_args!("in '{}' tag", tag.class)).at(tag.location))?;
                let values = rule::with_defaults(&class.attrs, &given).map(|(attr, value)| (attr.name, value.clone()));
                typed.tags.push(TypedTag { written: tag.clone(), values: values.collect() });
            }
            typed.tags.sort_by_key(|tag| tag.written.order);
        }
        Ok(modules.into_values().collect())
    }

    fn to_value(&self, definition: &ExtensionDef) -> Value {
        let of_class =
            |class: &Name| (*class, Value::list(self.tags.iter().filter(|tag| tag.written.class == *class).cloned()));
        let tags = Struct::new(definition.tag_classes.keys().map(of_class));
        let fields = [
            ("name", self.name.into()),
            ("version", self.version.into()),
            ("is_root", self.is_root.into()),
            ("tags", tags.into()),
        ];
        Struct::new(fields).into()
    }
}

impl Object for TypedTag {
    fn type_name(&self) -> &'static str {
        "bazel_module_tag"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        Ok(self.values.iter().find(|(key, _)| *key == field).map(|(_, value)| value.to_value().frozen()))
    }

    fn attr_names(&self) -> Vec<Name> {
        self.values.iter().map(|(key, _)| *key).collect()
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("'{}' tag at {}", self.written.class, self.written.location));
    }
}

pub struct ModuleCtx {
    work: Arc<Work>,
    modules: Value,
    os: Value,
    root_has_non_dev_use: bool,
    facts: Value,
}

impl ModuleCtx {
    pub fn new(work: Arc<Work>, modules: &[TypedModule], definition: &ExtensionDef, facts: Value) -> Self {
        let root_has_non_dev_use = modules.iter().any(|module| module.is_root && module.has_non_dev_use);
        let modules = Value::list(modules.iter().map(|module| module.to_value(definition)));
        Self { modules, os: work.os(), root_has_non_dev_use, facts, work }
    }

    fn is_dev_dependency(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(args.single::<Arc<TypedTag>>("tag")?.written.is_dev)
    }

    /// The other parameters serve to keep `use_repo` and the lock file tidy, and braze writes neither.
    fn extension_metadata(&self, _: &mut Thread, mut args: Args) -> Result<Metadata> {
        args.ignore(&["root_module_direct_deps", "root_module_direct_dev_deps", "facts"]);
        let is_reproducible = args.named_or("reproducible", false)?;
        args.finish().map(|()| Metadata { is_reproducible })
    }
}

/// What an extension may return.
pub struct Metadata {
    pub is_reproducible: bool,
}

impl Object for Metadata {
    fn type_name(&self) -> &'static str {
        "extension_metadata"
    }
}

impl Deref for ModuleCtx {
    type Target = Arc<Work>;

    fn deref(&self) -> &Arc<Work> {
        &self.work
    }
}

impl Object for ModuleCtx {
    fn type_name(&self) -> &'static str {
        "module_ctx"
    }

    fields! { this;
        modules => &this.modules,
        os => &this.os,
        root_module_has_non_dev_dependency => this.root_has_non_dev_use,
        facts => &this.facts,
    }

    methods!(
        download,
        download_and_extract,
        execute,
        extension_metadata,
        extract,
        file,
        getenv,
        is_dev_dependency,
        path,
        read,
        report_progress,
        watch,
        which,
    );
}
