//! The Starlark code behind repository rules and module extensions.

use std::sync::Arc;

use braze_core::{Digest, Error, Hasher, Label, Location, Name, RepoMapping, Result, did_you_mean, error, name};
use braze_starlark::{FileKind, Load, Module, Object};

use crate::rule::RepoRule;
use crate::{Repositories, bundled};

impl Repositories {
    /// One of the rules in `@bazel_tools//tools/build_defs/repo`.
    pub(crate) fn bundled_rule(&'static self, file: &str, rule: &str) -> Result<Arc<RepoRule>> {
        let file = Label::new("bazel_tools", "tools/build_defs/repo", file);
        exported(&self.early_bzl(file)?, name(rule), "repository rule")
    }

    /// These files fetch the modules that mappings are made from, so they are loaded apart, with no mapping.
    fn early_bzl(&'static self, file: Label) -> Result<Module> {
        self.early_bzls.get(&file, || {
            let path = self.root(file.repo)?.join(file.path_in_repo());
            let source = std::fs::read(&path).map_err(|cause| Error::io("read", &path, &cause))?;
            let program = braze_starlark::parse(Location::whole_file(&path).file, &source, FileKind::Bzl)?;
            let mapping = RepoMapping::identity();
            let mut load = |load: &Load| self.early_bzl(Label::parse(&load.module, file.package_id(), &mapping)?);
            let loader = self.loader();
            program.evaluate(&mut loader.thread(), file, mapping.clone(), loader.builtin_globals(), &mut load)
        })
    }

    /// Stands for a .bzl file, all that it loads, and what the labels in them mean.
    pub(crate) fn code_digest(&'static self, file: Label) -> Result<Digest> {
        if file.repo == "bazel_tools" {
            return Ok(bundled::digest());
        }
        self.code_digests.get(&file, || {
            let info = self.loader().bzl(file)?.file();
            let mut hasher = Hasher::default();
            hasher.field(file.to_string()).digest(&self.loader().bzl_source_digest(file)?);
            for (apparent, canonical) in info.mapping.entries() {
                if apparent != canonical {
                    hasher.field(apparent.as_bytes()).field(canonical.as_bytes());
                }
            }
            for loaded in self.loader().bzl_loads(file)?.iter() {
                hasher.digest(&self.code_digest(*loaded)?);
            }
            Ok(hasher.finish())
        })
    }
}

/// The global `symbol` of a .bzl file, which must be a `kind`.
pub fn exported<T: Object>(module: &Module, symbol: Name, kind: &str) -> Result<Arc<T>> {
    module.get(symbol).and_then(|value| value.downcast_arc()).ok_or_else(|| {
        let others = module.iter().filter(|(_, value)| value.downcast::<T>().is_some());
        error!("{} does not export a {kind} called '{symbol}'", module.file().label)
            .with_optional_hint(did_you_mean(&symbol, others.map(|(other, _)| other.as_str())))
    })
}
