//! The functions about the files that packages are loaded from.

use braze_core::{Label, Location, PackageId, Result};
use braze_load::{Loader, Target, TargetKind, Visibility};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::paths::packages_of;
use super::{Evaluator, Set};
use crate::node::Node;

type Labels = IndexSet<Label, FxBuildHasher>;

/// These .bzl files and all that they load, directly or not.
pub fn with_their_loads(loader: &'static Loader, files: &[Label]) -> Result<Labels> {
    let mut files: Labels = files.iter().copied().collect();
    let mut next = 0;
    while let Some(file) = files.get_index(next).copied() {
        files.extend(loader.bzl_loads(file)?.iter().copied());
        next += 1;
    }
    Ok(files)
}

impl Evaluator {
    pub(super) fn loaded_files(&mut self, nodes: &Set) -> Result<Set> {
        let mut loads: Vec<Label> = Vec::new();
        for id in packages_of(nodes) {
            loads.extend_from_slice(&self.loader.package(id)?.loads);
        }
        with_their_loads(self.loader, &loads)?.into_iter().map(|file| self.undeclared_file(file)).collect()
    }

    pub(super) fn build_files(&mut self, nodes: &Set) -> Result<Set> {
        let mut files = self.loaded_files(nodes)?;
        for package in packages_of(nodes).union(&packages_of(&files)) {
            files.extend(self.problems.tolerate(self.build_file(*package))?);
        }
        Ok(files)
    }

    /// The BUILD files in the universe that are, or load, one of these files of the main repository.
    pub(super) fn build_files_reading(&mut self, paths: &[String]) -> Result<Set> {
        let is_named = |file: &Label| file.repo.is_empty() && paths.contains(&file.path_in_repo());
        let scope = self.universe.scope(&mut self.problems)?;
        let mut found = Set::default();
        for id in packages_of(&self.reachable(scope, None)?) {
            let package = self.loader.package(id)?;
            if is_named(&package.build_file) || with_their_loads(self.loader, &package.loads)?.iter().any(is_named) {
                found.insert(self.build_file(id)?);
            }
        }
        Ok(found)
    }

    fn build_file(&self, package: PackageId) -> Result<Node> {
        self.undeclared_file(self.loader.package(package)?.build_file)
    }

    /// A file stands in a result whether or not its package makes it a target.
    fn undeclared_file(&self, label: Label) -> Result<Node> {
        let folder = self.loader.package_folder(label.package_id())?;
        let location = Location::whole_file(&folder.join("BUILD"));
        let target = Target { label, location, visibility: Visibility::Private, kind: TargetKind::SourceFile };
        Ok(Node::unconfigured(Box::leak(Box::new(target))))
    }
}
