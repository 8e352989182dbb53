//! `module_extension` and `tag_class`.

use std::sync::Arc;

use braze_core::{Name, Result};
use braze_starlark::{ArcStr, Args, Callable, Globals, Object, Thread, Value};
use indexmap::IndexMap;

use crate::rule;
use braze_load::Attrs;

pub struct TagClass {
    pub attrs: Attrs,
    pub doc: ArcStr,
}

impl Object for TagClass {
    fn type_name(&self) -> &'static str {
        "tag_class"
    }
}

pub struct ExtensionDef {
    pub implementation: Value,
    pub tag_classes: IndexMap<Name, Arc<TagClass>>,
    pub environ: Vec<String>,
    /// Whether the lock file holds a result for each operating system, and for each processor.
    pub depends_on_os: bool,
    pub depends_on_arch: bool,
    pub doc: ArcStr,
}

impl Object for ExtensionDef {
    fn type_name(&self) -> &'static str {
        "ModuleExtension"
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.implementation.clone());
    }
}

pub fn define_bzl_globals(globals: &mut Globals) {
    globals.function("module_extension", module_extension).function("tag_class", tag_class);
}

fn module_extension(_: &mut Thread, mut args: Args) -> Result<ExtensionDef> {
    let Callable(implementation) = args.required("implementation")?;
    let (tag_classes, environ) = (args.named_or_default("tag_classes")?, args.named_or_default("environ")?);
    let depends_on_os = args.named_or("os_dependent", false)?;
    let depends_on_arch = args.named_or("arch_dependent", false)?;
    let doc = args.named_or_default("doc")?;
    args.ignore(&["facts_version"]);
    args.finish().map(|()| ExtensionDef { implementation, tag_classes, environ, depends_on_os, depends_on_arch, doc })
}

fn tag_class(_: &mut Thread, mut args: Args) -> Result<TagClass> {
    let attrs = args.raw("attrs")?.map(|attrs| ("attrs".into(), attrs));
    let doc = args.named_or_default("doc")?;
    args.finish()?;
    rule::declared_attrs(&mut Args::new([], attrs.into_iter().collect())).map(|attrs| TagClass { attrs, doc })
}
