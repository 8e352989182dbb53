//! The [`Loader`], through which other crates ask for packages and targets, and its options.

use std::sync::{Arc, OnceLock};

use braze_core::observed::{Observer, PathKind};
use braze_core::{Label, Name, OnceMap, PackageId, Result, did_you_mean, error, pool};
use braze_options::stage::Loading;
use braze_options::{FlagValues, Invocation, flag};
use braze_starlark::{Args, Globals, Semantics, Thread, Value};

use crate::bzl::Bzl;
use crate::environment::Environments;
use crate::listing::Listings;
use crate::locate::RepoFiles;
use crate::{ExternalRepos, Package, RuleClass, Subrule, Target, build};

/// The flags that change what loading does.
pub struct LoadOptions {
    pub semantics: Semantics,
    /// A `config_setting` has its package's default visibility rather than a public one.
    pub config_setting_private_default_visibility: bool,
    pub(crate) flags: FlagValues<Loading>,
}

impl LoadOptions {
    pub fn of(invocation: &Invocation<Loading>) -> Self {
        let flags = invocation.flags.clone();
        let semantics = Semantics { dialect: invocation.dialect, bzlmod: flags[flag::ENABLE_BZLMOD] };
        let is_private = flags[flag::INCOMPATIBLE_CONFIG_SETTING_PRIVATE_DEFAULT_VISIBILITY];
        Self { semantics, config_setting_private_default_visibility: is_private, flags }
    }
}

/// What other crates add to BUILD and .bzl files.
#[derive(Default)]
pub struct Builtins {
    /// Each is a global of BUILD files and a member of `native`.
    pub rules: Vec<RuleClass>,
    /// Globals of .bzl files. The members of the namespaces `config_common` and `testing` are added to ours.
    pub bzl_globals: Globals,
    /// Members of `native` for WORKSPACE macros. A BUILD file's macros get its own function of the same name.
    pub workspace_functions: Globals,
    pub call_subrule: Option<CallSubrule>,
}

pub type CallSubrule = fn(&'static Subrule, &mut Thread, Args) -> Result<Value>;

/// Loads each .bzl file and package once, when it is first asked for, from any thread.
pub struct Loader {
    /// Every read of the disk or the environment goes through it.
    pub observer: Arc<Observer>,
    pub options: LoadOptions,
    pub repos: &'static dyn ExternalRepos,
    pub(crate) environments: Environments,
    pub(crate) listings: Listings,
    pub(crate) repo_files: OnceMap<Name, &'static RepoFiles>,
    pub(crate) nested_repos: OnceLock<Vec<(String, Name)>>,
    pub(crate) build_files: OnceMap<PackageId, Option<&'static str>>,
    pub(crate) bzls: OnceMap<Label, &'static Bzl>,
    packages: OnceMap<PackageId, &'static Package>,
    stand_in_targets: OnceMap<Label, &'static Target>,
}

impl Loader {
    /// Nothing can be loaded before [`Loader::prepare`].
    pub fn new(
        observer: Arc<Observer>,
        options: LoadOptions,
        repos: &'static dyn ExternalRepos,
        builtins: Builtins,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            environments: Environments::new(builtins),
            listings: Listings::new(observer.clone()),
            observer,
            options,
            repos,
            repo_files: OnceMap::new("repositories"),
            nested_repos: OnceLock::new(),
            build_files: OnceMap::new("packages"),
            bzls: OnceMap::new("extension files"),
            packages: OnceMap::new("packages"),
            stand_in_targets: OnceMap::new("packages"),
        }))
    }

    /// Reads MODULE.bazel and WORKSPACE, and fetches what they load.
    pub fn prepare(&'static self) -> Result<()> {
        self.repos.prepare(self)
    }

    /// A new thread for Starlark code of this workspace.
    pub fn thread(&self) -> Thread {
        Thread::new(self.options.semantics)
    }

    /// The globals of .bzl files that are written in Rust, which need nothing to be loaded.
    pub fn builtin_globals(&self) -> &Globals {
        &self.environments.in_rust.bzl
    }

    pub fn package(&'static self, id: PackageId) -> Result<&'static Package> {
        self.packages.get(&id, || build::load_package(self, id))
    }

    /// Starts to load a package if a core is free.
    pub fn prefetch_package(&'static self, id: PackageId) {
        if !self.packages.is_started(&id) {
            pool::spawn(move || self.packages.prefetch(&id, || build::load_package(self, id)));
        }
    }

    /// How many packages have been asked for.
    pub fn package_count(&self) -> usize {
        self.packages.count()
    }

    pub fn target(&'static self, label: Label) -> Result<&'static Target> {
        let package = self.package(label.package_id())?;
        if package.find(label.name).is_none() && self.repos.is_stand_in(label.repo) {
            return self.stand_in_targets.get(&label, || build::stand_in::target(self, label));
        }
        package.find(label.name).ok_or_else(|| {
            let (name, path) = (label.name, label.package);
            let error = error!(
                "no such target '{label}': target '{name}' not declared in package '{path}' defined by {}",
                package.folder.join(package.build_file.name).display()
            );
            error.with_hint(self.missing_target_hint(package, label))
        })
    }

    fn missing_target_hint(&'static self, package: &Package, label: Label) -> String {
        let name = label.name;
        if let Some(owned) = self.relabel_in_subpackage(label) {
            return format!("'{}' is a subpackage; did you mean '{owned}'?", owned.package_id());
        }
        let similar = did_you_mean(&name, package.targets().map(|target| target.label.name.as_str()));
        match (self.observer.kind(&package.folder.join(name.as_str())), similar) {
            (PathKind::File, _) | (PathKind::Directory, None) => {
                format!("it exists on disk: add exports_files([\"{name}\"]) to {}", package.build_file.path_in_repo())
            }
            (_, Some(similar)) => similar,
            (PathKind::Missing, None) => format!("braze query '{}:*' lists the package's targets", package.id),
        }
    }
}
