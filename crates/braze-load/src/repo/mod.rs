//! Where repositories are, and what they call each other. Only the main one and the bundled ones exist so far.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::Observer;
use braze_core::{Label, Location, Name, RepoMapping, Result, bail};
use braze_options::Invocation;
use braze_starlark::Globals;

use crate::Loader;

pub struct Repositories {
    workspace_root: PathBuf,
    mapping: &'static RepoMapping,
}

impl Repositories {
    pub fn new(invocation: &Invocation, _: Arc<Observer>) -> Result<Self> {
        Ok(Self { workspace_root: invocation.workspace_root.clone(), mapping: Box::leak(Box::default()) })
    }

    pub fn root(&self, _: &'static Loader, repo: Name) -> Result<PathBuf> {
        let bundled = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bundled").join(repo.trim_start_matches('_'));
        match repo.is_empty() {
            true => Ok(self.workspace_root.clone()),
            false if bundled.is_dir() => Ok(bundled),
            false => bail!("Repository '@{repo}' is not defined"),
        }
    }

    pub fn mapping(&self, _: &'static Loader, _: Name) -> Result<&'static RepoMapping> {
        Ok(self.mapping)
    }

    pub fn module(&self, _: &'static Loader, _: Name) -> Result<Option<(Name, Name)>> {
        Ok(None)
    }

    pub fn bindings(&self, _: &'static Loader) -> Result<Vec<(Name, Option<Label>, Location)>> {
        Ok(Vec::new())
    }
}

pub(crate) fn define_bzl_globals(_: &mut Globals) {}

pub(crate) fn define_native(_: &mut Globals) {}
