//! Finding every version of every module that is asked for, directly or not.

use std::path::Path;
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Error, Location, Name, Result, bail, did_you_mean, error, name, paths, pool, report};
use braze_load::substitutes;
use indexmap::IndexMap;

use super::file::{self, Dependency, ModuleFile};
use super::overrides::Override;
use super::registry::{Answer, Registries, module_url};
use super::usage::{Tag, Usage};
use super::{Key, implied, names, source};
use crate::fetch::Source;
use crate::{Download, Repositories};

const MAX_MODULES: usize = 20_000;
const PARALLEL_REQUESTS: usize = 16;

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    Root,
    Registry(String),
    Overridden,
    /// No registry is at hand, and a flag says what the repository is.
    Given,
    StandBy(&'static str),
}

#[derive(Clone)]
pub struct Discovered {
    pub file: Arc<ModuleFile>,
    pub origin: Origin,
}

pub struct Discovery {
    repos: &'static Repositories,
    pub registries: Registries,
    pub root: Arc<ModuleFile>,
    pub found: IndexMap<Key, Discovered>,
    /// The dependencies of Bazel's own tools that could be found, with all of theirs.
    pub implied: Vec<Dependency>,
}

/// Why a module could not be had.
enum Lack {
    Offline(Vec<Download>),
    Absent(Error),
    Failed(Error),
}

impl From<Error> for Lack {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Discovery {
    pub fn run(repos: &'static Repositories) -> Result<Self> {
        let root = Arc::new(root_file(repos)?);
        let found = IndexMap::from([(Key::default(), Discovered { file: root.clone(), origin: Origin::Root })]);
        let mut discovery = Self { repos, registries: Registries::new(repos)?, root, found, implied: Vec::new() };
        discovery.declare_overridden()?;
        discovery.explore(discovery.root.deps.clone(), true)?;

        // A workspace that needs no registry is not sent to one for the sake of Bazel's tools.
        let uses_registry = discovery.found.values().any(|module| matches!(module.origin, Origin::Registry(_)));
        let is_overridden = |dep: &Dependency| discovery.root.target(dep).version.is_empty();
        let implied: Vec<_> = implied::dependencies(repos.options.dialect, &discovery.registries.lockfile)
            .filter(|dep| uses_registry || is_overridden(dep))
            .collect();
        discovery.explore(implied.clone(), false)?;
        discovery.implied =
            implied.into_iter().filter(|dep| discovery.found.contains_key(&discovery.root.target(dep))).collect();
        discovery.warn_of_idle_overrides();
        Ok(discovery)
    }

    /// Bazel refuses these. Here the graph may lack what only Bazel's own tools depend on, so it is a warning.
    fn warn_of_idle_overrides(&self) {
        let present = || self.found.keys().map(|key| key.name.as_str());
        let options = &self.repos.options;
        // A module that was not read may depend on any other.
        let is_whole = !self.found.values().any(|module| matches!(module.origin, Origin::Given | Origin::StandBy(_)));
        let implied: Vec<Name> =
            implied::dependencies(options.dialect, &self.registries.lockfile).map(|dep| dep.key.name).collect();
        for module in self.root.overrides.keys() {
            if present().any(|known| known == module.as_str()) {
                continue;
            }
            let asker = if options.module_overrides.contains_key(module) {
                "--override_module"
            } else if is_whole && !implied.contains(module) && !names::is_built_in(*module) {
                "an override in MODULE.bazel"
            } else {
                continue;
            };
            let warning = error!("{asker} names '{module}', on which nothing depends");
            report::warning(warning.with_optional_hint(did_you_mean(module, present())));
        }
    }

    fn declare_overridden(&self) -> Result<()> {
        let (repos, labels) = (self.repos, source::early_mapping(self.repos, &self.root));
        for (module, given) in &self.root.overrides {
            let source = match given {
                Override::Folder(path, origin) => {
                    let path = paths::normalize(&repos.options.workspace_root.join(path).to_string_lossy());
                    Source::Folder(path.into(), origin.clone())
                }
                Override::Rule { file, rule, arguments, location } => {
                    source::through_rule(self.repos, (file, rule), *module, arguments.clone(), &labels, *location)?
                }
                _ => continue,
            };
            repos.early_sources.lock().insert(names::of_overridden(&repos.options, *module), source);
        }
        Ok(())
    }

    /// Loads the modules behind `deps`, level by level. Unless they are `required`, those that fail are left out.
    fn explore(&mut self, mut deps: Vec<Dependency>, required: bool) -> Result<()> {
        let (mut failed, mut failures, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let is_present = |dep: &Dependency| self.found.keys().any(|key| key.name == dep.key.name);
            let ready: Vec<_>;
            (ready, waiting) =
                deps.into_iter().chain(waiting).partition(|dep| dep.repo_name.is_some() || is_present(dep));
            let mut level: IndexMap<Key, Dependency> = IndexMap::new();
            for dep in ready.into_iter().filter(|dep| !names::is_built_in(dep.key.name)) {
                level.entry(self.root.target(&dep)).or_insert(dep);
            }
            level.retain(|key, _| !self.found.contains_key(key) && !failed.contains(key));
            if level.is_empty() {
                break;
            }
            if self.found.len() + level.len() > MAX_MODULES {
                bail!("the dependency graph has more than {MAX_MODULES} versions of modules");
            }
            deps = Vec::new();
            let keys: Vec<Key> = level.keys().copied().collect();
            for ((key, dep), outcome) in level.iter().zip(self.side_by_side(&keys, |key| self.load(key, required))) {
                match outcome {
                    Ok(module) => {
                        deps.extend(module.file.deps.iter().cloned());
                        self.found.insert(*key, module);
                        continue;
                    }
                    Err(Lack::Absent(_) | Lack::Offline(_)) if !required => {}
                    Err(Lack::Absent(error) | Lack::Failed(error)) => {
                        failures.push(if required { error.at(dep.location) } else { error })
                    }
                    Err(Lack::Offline(missing)) => {
                        self.repos.downloads.note(&missing);
                        failures.push(
                            error!("the module {key} is not at hand: its registry was not asked because of --offline")
                                .with_kind(braze_core::ErrorKind::Offline)
                                .at(dep.location),
                        );
                    }
                }
                failed.push(*key);
            }
        }
        self.drop_incomplete(failed);
        match failures.into_iter().next() {
            Some(error) if required => return Err(error),
            Some(error) => report::warning(error.context("older versions than Bazel's may be selected")),
            None => {}
        }
        Ok(())
    }

    /// A version whose dependencies cannot be had must not be selected.
    fn drop_incomplete(&mut self, mut failed: Vec<Key>) {
        while !failed.is_empty() {
            let needs_failed = |dep: &Dependency| dep.repo_name.is_some() && failed.contains(&self.root.target(dep));
            let incomplete = self.found.iter().filter(|(_, module)| module.file.deps.iter().any(needs_failed));
            failed = incomplete.map(|(key, _)| *key).collect();
            self.found.retain(|key, _| !failed.contains(key));
        }
    }

    /// `work` for each key, in their order. Waiting for servers takes no core, so many are asked at once.
    pub fn side_by_side<T: Send>(&self, keys: &[Key], work: impl Fn(Key) -> T + Sync) -> Vec<T> {
        let remote = keys.iter().filter(|key| !key.version.is_empty() && !self.repos.options.offline).count();
        pool::blocking(|| pool::map_on_threads(remote.min(PARALLEL_REQUESTS), keys.iter().copied(), work))
    }

    fn load(&self, key: Key, required: bool) -> Result<Discovered, Lack> {
        let (repos, given) = (self.repos, self.root.overrides.get(&key.name));
        if self.aliases(key.name).any(|alias| repos.stand_ins.replaces(alias)) {
            return Ok(Discovered { file: Arc::new(ModuleFile::bare(key)), origin: Origin::Given });
        }
        if given.is_some_and(Override::bypasses_registries) {
            let repo = names::of_overridden(&repos.options, key.name);
            return Ok(self.load_from_folder(key, &repos.root(repo)?, Origin::Overridden)?);
        }
        if key.version.is_empty() {
            let error = error!("bad bazel_dep on module '{}' with no version", key.name);
            return Err(error.with_hint("give it a version, or an override that needs none").into());
        }
        let registries = given.and_then(Override::registry).map_or(&repos.options.registries[..], std::slice::from_ref);
        let (mut absent, mut unknown) = (Vec::new(), Vec::new());
        for registry in registries {
            let registry = registry.replace("%workspace%", &repos.options.workspace_root.to_string_lossy());
            let registry = registry.trim_end_matches('/');
            let url = module_url(registry, key, "MODULE.bazel");
            match self.registries.read(&url, key)? {
                Answer::Absent => absent.push(url),
                Answer::Unknown(download) => unknown.push(download),
                Answer::Found(contents) => {
                    absent.iter().try_for_each(|url| self.registries.remember_absence(url))?;
                    let contents = source::patch_module_file(self.repos, &self.root, key.name, contents)?;
                    let file = file::evaluate(self.repos, name(&url), &contents, false, None)?;
                    if (file.name, file.version) != (key.name, key.version) {
                        return Err(error!("{url} declares {}@{}, not {key}", file.name, file.version).into());
                    }
                    return Ok(Discovered { file: Arc::new(file), origin: Origin::Registry(registry.into()) });
                }
            }
        }
        if !required {
            absent.iter().try_for_each(|url| self.registries.remember_absence(url))?;
        } else if !unknown.is_empty() {
            return self.substitute(key)?.ok_or(Lack::Offline(unknown));
        } else {
            absent.iter().try_for_each(|url| self.registries.forget_absence(url))?;
        }
        let tried: String = absent.iter().map(|url| format!("\n  {url}: not found")).collect();
        let hint = format!("check its name and version, or pass --override_module={}=DIR", key.name);
        Err(Lack::Absent(error!("module {key} not found in registries:{tried}").with_hint(hint)))
    }

    /// The names by which flags may call a module.
    fn aliases(&self, module: Name) -> impl Iterator<Item = Name> {
        let deps = self.root.deps.iter().filter(move |dep| dep.key.name == module);
        deps.filter_map(|dep| dep.repo_name).chain([module, names::of_overridden(&self.repos.options, module)])
    }

    /// What serves for a module whose registry is not at hand.
    fn substitute(&self, key: Key) -> Result<Option<Discovered>> {
        let given = self.repos.options.supplies.source(&self.aliases(key.name).collect::<Vec<_>>())?;
        if let Some(source) = given.filter(|given| given.path.is_dir()) {
            return self.load_from_folder(key, &source.path, Origin::Given).map(Some);
        }
        let stand_by = |folder| Discovered { file: Arc::new(ModuleFile::bare(key)), origin: Origin::StandBy(folder) };
        Ok(substitutes::stand_by_for(&key.name).map(stand_by))
    }

    fn load_from_folder(&self, key: Key, folder: &Path, origin: Origin) -> Result<Discovered> {
        let path = folder.join("MODULE.bazel");
        let contents = self.repos.observer.read(&path).map_err(|cause| {
            Error::io("read", &path, &cause)
                .with_hint(format!("it must exist, and say module(name = \"{}\")", key.name))
        })?;
        let file = file::evaluate(self.repos, Location::whole_file(&path).file, &contents, false, Some(folder))?;
        if file.name != key.name {
            bail!("the MODULE.bazel file of {key} declares a different name ({}): {}", file.name, path.display());
        }
        Ok(Discovered { file: Arc::new(file), origin })
    }
}

/// The root module, with what the command line adds to it. It need not have a file.
fn root_file(repos: &'static Repositories) -> Result<ModuleFile> {
    let options = &repos.options;
    let path = options.workspace_root.join("MODULE.bazel");
    let contents = match repos.observer.kind(&path) {
        PathKind::Missing => Vec::new(),
        _ => repos.observer.read(&path).map_err(|cause| Error::io("read", &path, &cause))?,
    };
    let place = Location::whole_file(&path);
    let mut root = file::evaluate(repos, place.file, &contents, true, Some(&options.workspace_root))?;
    for (module, folder) in &options.module_overrides {
        root.overrides.insert(*module, Override::Folder(folder.clone(), "--override_module".to_owned()));
    }
    root.overrides.shift_remove(&root.name);
    for (repo, folder) in &options.injected_repositories {
        root.take_name(*repo, place).map_err(|error| error.context("--inject_repository"))?;
        let rule = name("local_repository");
        let arguments = vec![(name("name"), (*repo).into()), (name("path"), folder.to_string_lossy().into())];
        let mut usage = Usage::new(name("@bazel_tools//tools/build_defs/repo:local.bzl"), rule, place);
        usage.tags.push(Tag { class: rule, arguments, is_dev: false, location: place, order: 0 });
        root.usages.push(Usage { is_repo_rule: true, imports: vec![(*repo, *repo)], ..usage });
    }
    Ok(root)
}
