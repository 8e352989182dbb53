//! What loading and analysis ask about external repositories. The crate `braze-repo` answers.

use std::any::Any;
use std::path::PathBuf;

use braze_core::{Error, Label, Location, Name, RepoMapping, Result};
use braze_starlark::Module;

use crate::{AttrValue, Attrs, Loader, TargetPattern};

/// Every repository of the workspace, by canonical name. The main one's is empty.
pub trait ExternalRepos: Any + Sync {
    /// Reads MODULE.bazel and WORKSPACE through `loader`. Nothing else may be loaded meanwhile.
    fn prepare(&'static self, loader: &'static Loader) -> Result<()>;

    /// The folder of a repository, which is fetched if need be.
    fn root(&'static self, repo: Name) -> Result<PathBuf>;

    /// What `@name` means in a repository. While WORKSPACE runs, the main one may name what is still to be declared.
    fn mapping(&'static self, repo: Name) -> Result<&'static RepoMapping>;

    /// The name of the main repository's folder in the execution root and in runfiles.
    fn workspace_name(&self) -> Name;

    /// The name and version of the module that a repository is, or whose extension made it.
    fn module(&self, repo: Name) -> Option<(Name, Name)>;

    /// The repository of `module`, if `user` or the root module depends on it directly.
    fn direct_dependency(&self, user: Name, module: &str) -> Option<Name>;

    /// The repository of rules_cc, if its own rules run rather than the built-in ones. Asking fetches it.
    fn running_rules_cc(&'static self) -> Result<Option<Name>>;

    /// Each `local_repository()` whose path is below the workspace's root: that path, and the repository.
    fn nested(&self) -> Vec<(String, Name)>;

    /// The repositories that WORKSPACE declares.
    fn declarations(&self) -> Vec<Declared>;

    /// The `bind()`s of WORKSPACE.
    fn bindings(&self) -> Vec<Binding>;

    /// The registered toolchains, highest priority first.
    fn registered_toolchains(&self) -> Vec<TargetPattern>;

    /// The registered execution platforms, highest priority first.
    fn registered_execution_platforms(&self) -> Vec<TargetPattern>;

    /// The external repositories that were needed so far, with their folders, sorted.
    fn used(&self) -> Vec<(Name, PathBuf)>;

    /// Whether `--stub_repository` replaces it: every file can be loaded, and does nothing.
    fn is_stub(&self, repo: Name) -> bool;

    /// Whether `--stub_repository` or `--system_library` replaces it: whatever label is asked of it, it has.
    fn is_stand_in(&self, repo: Name) -> bool;

    /// The rule that every label of a stand-in is.
    fn stand_in_rule(&self, repo: Name) -> StandInRule;

    /// A .bzl file of a stand-in; `None` for any other.
    fn stubbed_bzl(&'static self, file: Label) -> Result<Option<Module>>;

    /// Fails if a target that is being built depends on a stub through `attr`.
    fn refuse_stub(&self, attr: Name, dependency: Label) -> Result<()>;

    /// Whether `repo` would come from an extension that the stand-by for its module does without.
    fn is_lost_to_stand_by(&'static self, repo: Name) -> Result<bool>;

    fn is_offline(&self) -> bool;

    /// Whether this run only looks for what else is missing. Nothing is built from it, so it may guess past a failure.
    fn is_surveying(&self) -> bool;

    /// Whether a download was needed and is not at hand.
    fn lacks_download(&self) -> bool;

    /// Replaces the errors that come from missing downloads with one, at the end, that names them all.
    fn explain_failures(&self, errors: &mut Vec<Error>);
}

/// A call of a repository rule.
pub struct Declared {
    pub name: Name,
    pub kind: Name,
    pub attrs: Attrs,
    /// The attributes that the call gave.
    pub values: Vec<(Name, AttrValue)>,
    pub location: Location,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub name: Name,
    pub actual: Option<Label>,
    pub location: Location,
}

/// A kind of rule, and the one attribute that it needs.
pub struct StandInRule {
    pub kind: &'static str,
    pub attr: &'static str,
    pub value: Label,
}

impl dyn ExternalRepos {
    /// Collects `results`. After a failure for want of a download it goes on, so that one run names all that are missing.
    pub fn gather<T>(&self, mut results: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
        let gathered = results.by_ref().collect::<Result<Vec<T>>>();
        if gathered.is_err() && self.lacks_download() {
            results.for_each(drop);
        }
        gathered
    }

    /// [`ExternalRepos::explain_failures`] for one error. If that gives several, all but the last are printed.
    pub fn explain_failure(&self, error: Error) -> Error {
        let mut errors = vec![error.clone()];
        self.explain_failures(&mut errors);
        let last = errors.pop().unwrap_or(error);
        errors.into_iter().for_each(braze_core::report::error);
        last
    }
}
