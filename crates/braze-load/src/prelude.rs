//! The prelude: a file whose names every BUILD file of its repository sees.

use braze_core::observed::PathKind;
use braze_core::{Label, Name, Result, name};
use braze_starlark::{Globals, Module, Program};

use crate::Loader;

fn prelude_of(repo: Name) -> Label {
    Label::new(repo, name!("tools/build_rules"), name!("prelude_bazel"))
}

impl Loader {
    /// The repository's prelude, if it has one.
    pub(crate) fn prelude(&'static self, repo: Name) -> Result<Option<Label>> {
        let label = prelude_of(repo);
        let folder = self.package_folder(label.package_id())?;
        let is_there = self.listings.kind(&folder, &label.name) == PathKind::File;
        Ok((is_there && self.is_package(label.package_id())?).then_some(label))
    }

    /// The globals of BUILD files, if `module` is a prelude. Unlike a .bzl file, it passes on what it loads.
    pub(crate) fn with_prelude(
        &'static self,
        program: &Program,
        module: &Module,
        loads: &[Label],
    ) -> Result<Option<Globals>> {
        let label = module.file().label;
        if label != prelude_of(label.repo) {
            return Ok(None);
        }
        let loaded = loads.iter().map(|label| self.bzl(*label)).collect::<Result<Vec<_>>>()?;
        let mut globals = self.globals()?.build.clone();
        for (name, value) in program.loaded_values(&loaded) {
            globals.set(&name, value);
        }
        for (name, value) in module.iter() {
            globals.set(&name, value);
        }
        Ok(Some(globals))
    }
}
