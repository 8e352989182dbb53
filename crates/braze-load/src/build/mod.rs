//! Evaluating BUILD files.

mod builder;
mod computed;
mod defaults;
mod existing;
mod external_package;
mod functions;
mod instantiate;
mod outputs;
pub(crate) mod stand_in;
mod symbolic;

use std::sync::Arc;

use braze_core::{Location, PackageId, Result, error, name};
use braze_starlark::FileKind;

pub(crate) use self::builder::PackageBuilder;
pub(crate) use self::functions::define_functions;
pub(crate) use self::instantiate::call_rule;
pub use self::symbolic::MacroClass;
pub(crate) use self::symbolic::call_macro;
use crate::{Loader, Package};

/// The package of what WORKSPACE declares and binds.
pub(crate) fn external_package_id() -> PackageId {
    PackageId::new(name!(""), name!("external"))
}

pub(crate) fn load_package(loader: &'static Loader, id: PackageId) -> Result<&'static Package> {
    if id == external_package_id() {
        return external_package::load(loader);
    }
    if let Some(real) = loader.in_nested_repo(id) {
        let error = error!("no such package '{}': its folder belongs to the repository @{}", id.path, real.repo);
        return Err(error.with_hint(format!("did you mean '{real}'?")));
    }
    if loader.repos.is_stand_in(id.repo) && !id.path.is_empty() {
        return stand_in::empty_package(loader, id);
    }
    let build_file = id.label(loader.build_file_name(id)?.ok_or_else(|| loader.no_such_package(id))?);
    let path = loader.source_path(build_file)?;
    let program = loader.parse_file(&path, FileKind::Build)?.ok_or_else(|| loader.no_such_package(id))?;
    let mut builder = PackageBuilder::new(loader, build_file, Location::whole_file(&path))?;
    builder.named_calls = program.named_calls().collect();
    let builder = Arc::new(builder);
    if let Some((location, defaults)) = &loader.repo_files(id.repo)?.package_defaults {
        builder.set_defaults("repo", defaults).map_err(|error| error.at(*location))?;
    }
    let mut thread = loader.thread().with_context(builder.clone());
    let prelude = loader.prelude(id.repo)?;
    let (_, mut loads) = loader.run_program(&program, build_file, &mut thread, loader.build_globals(prelude)?)?;
    loads.extend(prelude);
    symbolic::run_finalizers(&builder)?;
    builder.finish(loads)
}
