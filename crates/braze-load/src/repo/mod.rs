//! External repositories: what WORKSPACE and MODULE.bazel declare, and fetching each when it is first needed.

pub mod bundled;
mod code;
mod context;
mod disk;
mod downloads;
mod fetch;
mod lookup;
mod mapping;
pub mod module;
mod options;
mod record;
mod rule;
mod stand_in;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use braze_core::observed::Observer;
use braze_core::{
    Dialect, Digest, Error, Label, Location, Name, NameMap, OnceMap, RepoMapping, Result, name, pool, report,
};
use braze_fetch::{Downloader, Request};
use braze_options::Invocation;
use braze_options::stage::Loading;
use braze_starlark::{Globals, Module, Semantics};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::downloads::{Availability, Download, Downloads};
use self::fetch::{Fetched, Source};
use self::module::{Generated, ModuleGraph};
use self::options::Options;
pub use self::options::cache_folder;
use self::stand_in::StandIns;
use self::workspace::Workspace;
use crate::environment::BUILTINS_REPO;
use crate::{Loader, TargetPattern};

/// Toolchains and execution platforms, highest priority first.
#[derive(Clone, Default)]
struct Registrations {
    toolchains: Vec<TargetPattern>,
    platforms: Vec<TargetPattern>,
}

/// Every repository of the workspace, by canonical name. The main one's is empty.
pub struct Repositories {
    pub downloads: Downloads,
    downloader: Downloader,
    options: Options,
    stand_ins: StandIns,
    /// Set under Bzlmod, before WORKSPACE runs.
    graph: OnceLock<ModuleGraph>,
    /// Overridden modules, which are fetched in order to make the graph.
    early_sources: Mutex<NameMap<Source>>,
    workspace: Mutex<Workspace>,
    fetched: OnceMap<Name, Arc<Fetched>>,
    generated: OnceMap<Name, Arc<Generated>>,
    /// The main repository has one mapping while WORKSPACE runs, and another afterwards.
    mappings: Mutex<FxHashMap<(Name, bool), &'static RepoMapping>>,
    early_bzls: OnceMap<Label, Module>,
    code_digests: OnceMap<Label, Digest>,
}

/// Adds `repository_rule`, `module_extension` and `tag_class`.
pub(crate) fn define_bzl_globals(globals: &mut Globals) {
    globals.function("repository_rule", rule::define);
    module::define_bzl_globals(globals);
}

/// Adds what WORKSPACE macros and repository rules find in `native`.
pub(crate) fn define_native(globals: &mut Globals, dialect: Dialect) {
    workspace::define_functions(globals);
    globals.set("bazel_version", dialect.version);
}

impl Repositories {
    pub fn new(invocation: &Invocation<Loading>, observer: Arc<Observer>) -> Result<Self> {
        let options = Options::new(invocation);
        Ok(Self {
            downloader: options.downloader(invocation, &observer)?,
            downloads: Downloads::default(),
            stand_ins: StandIns::new(&options.flags),
            options,
            graph: OnceLock::new(),
            early_sources: Mutex::default(),
            workspace: Mutex::default(),
            fetched: OnceMap::new("repositories"),
            generated: OnceMap::new("repositories"),
            mappings: Mutex::default(),
            early_bzls: OnceMap::new("extension files"),
            code_digests: OnceMap::new("extension files"),
        })
    }

    /// Reads MODULE.bazel and WORKSPACE. Nothing else may be loaded meanwhile.
    pub(crate) fn prepare(&self, loader: &'static Loader) -> Result<()> {
        if self.options.bzlmod {
            let graph = ModuleGraph::resolve(loader)?;
            let graph = self.graph.get_or_init(|| graph);
            graph
                .imports_from(|file| self.is_stub(file.repo))
                .into_iter()
                .for_each(|repo| self.stand_ins.add_stub(repo));
        }
        workspace::evaluate(loader).map(|()| self.warn_of_unknown_names())
    }

    pub fn semantics(&self) -> Semantics {
        self.options.semantics()
    }

    /// The folder of a repository, which is fetched if need be.
    pub fn root(&self, loader: &'static Loader, repo: Name) -> Result<PathBuf> {
        if repo.is_empty() {
            return Ok(self.options.workspace_root.clone());
        }
        Ok(self.fetch(loader, repo)?.root.clone())
    }

    /// The name of the main repository's folder in the execution root and in runfiles.
    pub fn workspace_name(&self) -> Name {
        if self.options.bzlmod { name("_main") } else { self.workspace.lock().name.unwrap_or(name("__main__")) }
    }

    /// `None` without Bzlmod.
    pub fn module_graph(&self) -> Option<&ModuleGraph> {
        self.graph.get()
    }

    /// The name and version of the module that a repository is, or whose extension made it.
    pub fn module(&self, repo: Name) -> Option<(Name, Name)> {
        let graph = self.graph.get()?;
        let host = graph.extension_of(repo).map_or(repo, |(extension, _)| extension.host);
        graph.module(host).map(|module| (module.name, module.version))
    }

    /// Each `local_repository()` whose path is below the workspace's root: that path, and the repository.
    pub(crate) fn nested(&self) -> Vec<(String, Name)> {
        let nested = |spec: &rule::Spec| {
            let (_, path) = spec.values.iter().find(|(key, _)| *key == "path")?;
            let path = braze_core::paths::normalize(path.as_str());
            let is_below = !path.is_empty() && !braze_core::paths::escapes(&path);
            (is_below && spec.rule.name.name() == "local_repository").then_some((path, spec.name))
        };
        self.workspace.lock().settled.values().filter_map(|declaration| nested(&declaration.spec)).collect()
    }

    /// The file that a `load` of `file` in `from` gets.
    pub(crate) fn file_to_load(&self, from: Label, file: Label) -> Label {
        let module = |file: Label| self.module(file.repo).map_or(file.repo, |(module, _)| module);
        let is_toolchain_macro =
            from.name == "toolchain.bzl" && from.package == "cc/toolchains" && module(from) == "rules_cc";
        if is_toolchain_macro && self.options.dialect.major >= 9 && module(file) == "bazel_features" {
            return Label::new(BUILTINS_REPO, "", "cc/features.bzl");
        }
        self.options.offline.then(|| bundled::replacement(&module(file), file)).flatten().unwrap_or(file)
    }

    /// The targets of `//external`: name, `actual` and place of each `bind()`.
    pub fn bindings(&self) -> Vec<(Name, Option<Label>, Location)> {
        self.workspace.lock().bindings.iter().map(|(bound, (actual, location))| (*bound, *actual, *location)).collect()
    }

    /// The registered toolchains, highest priority first.
    pub fn registered_toolchains(&self) -> Vec<TargetPattern> {
        self.registrations().into_iter().flat_map(|registered| registered.toolchains).collect()
    }

    /// The registered execution platforms, highest priority first.
    pub fn registered_execution_platforms(&self) -> Vec<TargetPattern> {
        self.registrations().into_iter().flat_map(|registered| registered.platforms).collect()
    }

    fn registrations(&self) -> Vec<Registrations> {
        let modules = self.graph.get().into_iter().flat_map(ModuleGraph::modules);
        let mut all: Vec<_> = modules.map(|module| module.registered.clone()).collect();
        let workspace = self.workspace.lock();
        all.insert(all.len().min(1), workspace.registered.clone());
        all.push(workspace.registered_by_default.clone());
        for patterns in all.iter_mut().flat_map(|registered| [&mut registered.toolchains, &mut registered.platforms]) {
            patterns.retain(|pattern| !self.is_stand_in(pattern.repo()));
        }
        all
    }

    /// The external repositories that were needed so far, with their folders, sorted.
    pub fn used(&self) -> Vec<(Name, PathBuf)> {
        let mut used: Vec<_> =
            self.fetched.successes().into_iter().map(|(repo, made)| (repo, made.root.clone())).collect();
        used.sort_unstable();
        used
    }

    /// Every repository that is declared. This runs all module extensions.
    pub fn declared(&self, loader: &'static Loader) -> Result<Vec<Name>> {
        let workspace = self.workspace.lock().settled.clone();
        let mut all: Vec<_> =
            workspace.iter().filter(|(_, declared)| !declared.is_default).map(|(repo, _)| *repo).collect();
        if let Some(graph) = self.graph.get() {
            all.extend(graph.modules().skip(1).filter(|module| !module.is_implied).map(|module| module.repo));
            for extension in
                graph.extensions().filter(|extension| graph.is_needed(extension) && !self.is_stub(extension.file.repo))
            {
                let generated = self.generated(loader, graph, extension)?;
                all.extend(generated.specs.keys().map(|repo| extension.repo_name(*repo)));
            }
        }
        Ok(all)
    }

    /// What to say when loading or analysis has failed: under `--offline`, one message that names all that was missing.
    pub fn explain_failure(&self, error: Error) -> Error {
        if !self.downloads.any_is_missing() {
            return error;
        }
        pool::settle();
        let Some(missing) = self.downloads.missing_message().filter(|missing| *missing != error) else { return error };
        if !error.message().contains(braze_fetch::NOT_TRIED) {
            report::error(error);
        }
        missing
    }

    /// The same for what `--keep_going` tolerated.
    pub fn explain_failures(&self, errors: &mut Vec<Error>) {
        let count = errors.len();
        errors.retain(|error| !error.message().contains(braze_fetch::NOT_TRIED) || !self.downloads.any_is_missing());
        if errors.len() < count {
            errors.extend(self.downloads.missing_message());
        }
    }

    /// Stores a download in a folder that `--vendor_dir` can name.
    pub fn vendor(&self, download: &Download, folder: &Path) -> Result<()> {
        let request = Request { urls: download.urls.clone(), checksum: download.checksum(), ..Request::default() };
        self.downloader.vendor(&request, download.is_pinned, folder).map_err(|failure| failure.error)
    }

    /// How a repository is made, as Starlark.
    pub fn describe(&self, loader: &'static Loader, repo: Name) -> Result<String> {
        Ok(match self.source(loader, repo)? {
            Source::Bundled(_) => "# Part of braze.\n".to_owned(),
            Source::Folder(path, origin) => {
                format!("# From {origin}.\nlocal_repository(\n  name = \"{repo}\",\n  path = {path:?},\n)\n")
            }
            Source::Rule(spec) => spec.to_starlark(repo, &loader.thread()),
        })
    }
}
