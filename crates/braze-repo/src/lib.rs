//! External repositories: what WORKSPACE and MODULE.bazel declare, and fetching each when it is first needed.

mod activity;
mod answers;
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
mod rules_cc;
mod stand_in;
mod stub;
mod supply;
mod survey;
mod tree_digest;
mod turn;
mod unpacked;
mod vendor;
mod vendor_file;
mod workspace;

use std::any::Any;
use std::sync::{Arc, Once, OnceLock};

use braze_core::observed::Observer;
use braze_core::{Dialect, Digest, Error, Label, Name, NameMap, NameSet, OnceMap, RepoMapping, Result};
use braze_fetch::Downloader;
use braze_load::{Builtins, Loader, TargetPattern};
use braze_options::Invocation;
use braze_options::stage::Loading;
use braze_starlark::{Module, Thread};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub use self::context::resolved::resolved_file;
pub use self::downloads::{Availability, Download, Downloads};
pub use self::fetch::SERVER_LIFE;
use self::fetch::{Fetched, Source};
use self::module::{Generated, ModuleGraph};
use self::options::Options;
pub use self::options::cache_folder;
pub use self::rule::RepoRule;
use self::stand_in::StandIns;
pub use self::survey::{Assumptions, SurveyPass, Surveyor};
use self::vendor_file::VendorFile;
use self::workspace::Workspace;

/// Toolchains and execution platforms, highest priority first.
#[derive(Clone, Default)]
struct Registrations {
    toolchains: Vec<TargetPattern>,
    platforms: Vec<TargetPattern>,
}

/// Every repository of the workspace, by canonical name. The main one's is empty.
pub struct Repositories {
    pub downloads: Downloads,
    loader: OnceLock<&'static Loader>,
    observer: Arc<Observer>,
    downloader: Downloader,
    options: Options,
    stand_ins: StandIns,
    vendor_file: VendorFile,
    /// Set under Bzlmod, before WORKSPACE runs.
    graph: OnceLock<ModuleGraph>,
    /// Overridden modules, which are fetched in order to make the graph.
    early_sources: Mutex<NameMap<Source>>,
    workspace: Mutex<Workspace>,
    fetched: OnceMap<Name, Arc<Fetched>>,
    generated: OnceMap<Name, Arc<Generated>>,
    /// See [`Self::running_rules_cc`].
    rules_cc: OnceMap<Name, Option<Name>>,
    /// The main repository has one mapping while WORKSPACE runs, and another afterwards.
    mappings: Mutex<FxHashMap<(Name, bool), &'static RepoMapping>>,
    early_bzls: OnceMap<Label, Module>,
    code_digests: OnceMap<Label, Digest>,
    /// The repositories that could not be made.
    failed: Mutex<NameSet>,
    /// The failures of those whose patches do not fit a supplied source.
    misfits: Mutex<Vec<Error>>,
    surveyor: Mutex<Option<Surveyor>>,
    server_life: OnceLock<Result<()>>,
    checked_names: Once,
}

/// Adds `repository_rule` and its kin, and what WORKSPACE macros find in `native`.
pub fn define_globals(builtins: &mut Builtins, dialect: Dialect) {
    builtins.bzl_globals.function("repository_rule", rule::define);
    module::define_bzl_globals(&mut builtins.bzl_globals);
    workspace::define_functions(&mut builtins.workspace_functions);
    builtins.workspace_functions.set("bazel_version", dialect.version);
}

impl Repositories {
    pub fn new(invocation: &Invocation<Loading>, observer: Arc<Observer>) -> Result<&'static Self> {
        let options = Options::new(invocation, &observer)?;
        let vendor_file = match &options.vendor_dir {
            Some(folder) => VendorFile::read(folder, &observer, &mut Thread::new(options.semantics()))?,
            None => VendorFile::default(),
        };
        Ok(Box::leak(Box::new(Self {
            downloader: options.downloader(invocation, &observer)?,
            downloads: Downloads::default(),
            stand_ins: StandIns::new(&options.flags, &options.supplies),
            options,
            vendor_file,
            loader: OnceLock::new(),
            observer,
            graph: OnceLock::new(),
            early_sources: Mutex::default(),
            rules_cc: OnceMap::new("the choice of C++ rules"),
            workspace: Mutex::default(),
            fetched: OnceMap::new("repositories"),
            generated: OnceMap::new("repositories"),
            mappings: Mutex::default(),
            early_bzls: OnceMap::new("extension files"),
            code_digests: OnceMap::new("extension files"),
            failed: Mutex::default(),
            misfits: Mutex::default(),
            surveyor: Mutex::default(),
            server_life: OnceLock::new(),
            checked_names: Once::new(),
        })))
    }

    /// The repositories that `loader` asks.
    pub fn of(loader: &'static Loader) -> &'static Self {
        (loader.repos as &dyn Any).downcast_ref().expect("nothing else implements the trait")
    }

    /// Runs the .bzl files behind rules and extensions.
    fn loader(&self) -> &'static Loader {
        self.loader.get().expect("nothing is asked before `prepare`")
    }

    /// `None` without Bzlmod.
    pub fn module_graph(&self) -> Option<&ModuleGraph> {
        self.graph.get()
    }

    /// Every repository that is declared. This runs all module extensions.
    pub fn declared(&'static self) -> Result<Vec<Name>> {
        let workspace = self.workspace.lock().settled.clone();
        let mut all: Vec<_> =
            workspace.iter().filter(|(_, declared)| !declared.is_default).map(|(repo, _)| *repo).collect();
        if let Some(graph) = self.graph.get() {
            all.extend(graph.modules().skip(1).filter(|module| !module.is_implied).map(|module| module.repo));
            for extension in
                graph.extensions().filter(|extension| graph.is_needed(extension) && !self.is_stub(extension.file.repo))
            {
                let generated = self.generated(graph, extension)?;
                all.extend(generated.specs.keys().map(|repo| extension.repo_name(*repo)));
            }
        }
        Ok(all)
    }

    /// How a repository is made, as Starlark.
    pub fn describe(&'static self, repo: Name) -> Result<String> {
        Ok(match self.source(repo)? {
            Source::Bundled(_) => "# Part of braze.\n".to_owned(),
            Source::Folder(path, origin) => {
                format!("# From {origin}.\nlocal_repository(\n  name = \"{repo}\",\n  path = {path:?},\n)\n")
            }
            Source::Rule(spec) => spec.to_starlark(repo, &self.loader().thread()),
        })
    }
}
