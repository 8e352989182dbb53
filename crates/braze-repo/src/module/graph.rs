//! The selected modules, their extensions, and the names that each can see.

use std::sync::Arc;

use braze_core::{Label, Location, Name, NameMap, PackageId, RepoMapping, Result, error, name};
use braze_load::{LabelContext, TargetPattern, substitutes};
use indexmap::IndexMap;

use super::discovery::{Discovery, Origin};
use super::file::ModuleFile;
use super::overrides::Override;
use super::registry::Registries;
use super::selection::{self, Selection};
use super::usage::{Replacement, Usage};
use super::{Key, names};
use crate::options::Options;
use crate::{Registrations, Repositories, bundled};

pub struct Module {
    pub key: Key,
    /// As its file says.
    pub name: Name,
    pub version: Name,
    /// Its canonical name.
    pub repo: Name,
    pub deps: Vec<Edge>,
    /// Only Bazel's own tools depend on it.
    pub is_implied: bool,
    pub mapping: RepoMapping,
    pub(crate) registered: Registrations,
    pub(super) file: Arc<ModuleFile>,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub apparent_name: Name,
    /// What the file asks for.
    pub wanted: Key,
    pub selected: Key,
    /// The canonical name of `selected`.
    pub repo: Name,
}

pub struct Extension {
    pub file: Label,
    pub symbol: Name,
    /// The repository whose names its repositories share.
    pub host: Name,
    pub(crate) prefix: Name,
    pub(super) is_repo_rule: bool,
    /// For a usage with `isolate = True`: its module and its variable.
    pub(super) isolation_key: Option<String>,
    /// The repository of each module that uses it, and the place of the usage in that module.
    pub(super) usages: Vec<(Name, usize)>,
    /// With the canonical name of each replacement.
    pub(super) replacements: Vec<(Replacement, Name)>,
}

pub struct ModuleGraph {
    /// By canonical name, breadth first from the root.
    modules: IndexMap<Name, Module>,
    /// By the prefix of their repositories' names.
    extensions: IndexMap<Name, Extension>,
    /// What every module sees without asking.
    implicit_names: Vec<(Name, Name)>,
    /// Under Bzlmod the repositories of the machine's C++ toolchain have long names.
    pub(crate) host_cc_names: [(Name, Name); 2],
    separator: char,
    pub(super) registries: Registries,
}

impl Module {
    pub(crate) fn is_stand_by(&self) -> bool {
        matches!(self.origin, Origin::StandBy(_))
    }

    /// What the labels in its file are relative to.
    pub(super) fn labels(&self) -> LabelContext<'_> {
        LabelContext { package: PackageId::new(self.repo, ""), mapping: &self.mapping }
    }
}

impl Extension {
    /// As the lock file and Bazel's messages name it.
    pub fn id(&self) -> String {
        let repo = if self.file.repo.is_empty() { String::new() } else { format!("@@{}", self.file.repo) };
        let isolation = self.isolation_key.as_ref().map(|key| format!("%{key}")).unwrap_or_default();
        format!("{repo}//{}:{}%{}{isolation}", self.file.package, self.file.name, self.symbol)
    }

    /// What the names of its repositories start with, before the last separator.
    pub(super) fn unique_name(&self) -> Name {
        name(&self.prefix[..self.prefix.len() - 1])
    }

    pub fn repo_name(&self, own_name: Name) -> Name {
        name(&format!("{}{own_name}", self.prefix))
    }

    /// The same, unless the root module has put another in its place.
    pub(super) fn visible_repo(&self, own_name: Name) -> Name {
        let replaced = self.replacements.iter().find(|(replacement, _)| replacement.in_extension == own_name);
        replaced.map_or_else(|| self.repo_name(own_name), |(_, canonical)| *canonical)
    }
}

impl ModuleGraph {
    pub(crate) fn resolve(repos: &'static Repositories) -> Result<Self> {
        let options = &repos.options;
        let discovery = Discovery::run(repos)?;
        // Bazel 8.6 and 9.1 gave up compatibility levels.
        let heeds_levels = !options.dialect.at_least(8, 6) || (options.dialect.major, options.dialect.minor) == (9, 0);
        let selection = selection::select(&discovery.root, &discovery.found, &discovery.implied, heeds_levels)?;
        super::checks::run(repos, &discovery, &selection)?;

        let stand_bys = substitutes::undeclared_stand_bys()
            .filter(|stand_by| !selection.iter().any(|(key, selected)| key.name == *stand_by && !selected.is_implied));
        let stand_in = |repo: &str| {
            let implied = selection.keys().find(|key| key.name == repo);
            (name(repo), implied.map_or(name(repo), |key| names::of_module(options, *key, false)))
        };
        let mut graph = Self {
            modules: modules(options, &discovery, &selection),
            extensions: IndexMap::new(),
            implicit_names: bundled::BUILT_IN.into_iter().chain(stand_bys).map(stand_in).collect(),
            host_cc_names: names::HOST_CC_REPOS.map(|repo| (name(repo), names::of_host_cc(options, repo))),
            separator: names::separator(options),
            registries: discovery.registries,
        };
        graph.connect(options)?;
        Ok(graph)
    }

    pub fn root(&self) -> &Module {
        &self.modules[0]
    }

    /// Breadth first from the root.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.values()
    }

    pub fn module(&self, repo: Name) -> Option<&Module> {
        self.modules.get(&repo)
    }

    /// The function with which the root decides a module's version, if it does.
    pub fn override_of(&self, module: Name) -> Option<&'static str> {
        match self.root().file.overrides.get(&module)? {
            Override::Single { version, .. } => version.map(|_| "single_version_override"),
            Override::Multiple { .. } => Some("multiple_version_override"),
            Override::Folder(..) => Some("local_path_override"),
            Override::Rule { rule: "http_archive", .. } => Some("archive_override"),
            Override::Rule { .. } => Some("git_override"),
        }
    }

    pub fn extensions(&self) -> impl Iterator<Item = &Extension> {
        self.extensions.values()
    }

    /// The extension that a repository would come from, and its name there.
    pub fn extension_of(&self, repo: Name) -> Option<(&Extension, Name)> {
        let (prefix, own_name) = repo.split_at(repo.rfind(self.separator)? + 1);
        Some((self.extensions.get(&name(prefix))?, name(own_name)))
    }

    pub(super) fn usages<'a>(&'a self, extension: &'a Extension) -> impl Iterator<Item = (&'a Module, &'a Usage)> {
        extension.usages.iter().map(|(repo, index)| (&self.modules[repo], &self.modules[repo].file.usages[*index]))
    }

    pub(super) fn first_use(&self, extension: &Extension) -> Location {
        self.usages(extension).next().map(|(_, usage)| usage.location).unwrap_or_default()
    }

    /// Whether more than Bazel's own tools use it.
    pub(crate) fn is_needed(&self, extension: &Extension) -> bool {
        self.usages(extension).any(|(module, _)| !module.is_implied)
    }

    /// The repositories that modules take from the extensions and rules of some files.
    pub(crate) fn imports_from(&self, is_wanted: impl Fn(Label) -> bool) -> Vec<Name> {
        let mut repos = Vec::new();
        for extension in self.extensions() {
            for (module, usage) in self.usages(extension) {
                if module.labels().parse(&usage.file).is_ok_and(&is_wanted) {
                    repos.extend(usage.imports.iter().map(|(_, exported)| extension.repo_name(*exported)));
                }
            }
        }
        repos
    }

    /// braze's own repositories call each module by its name, and see all that the root does.
    pub(crate) fn names_for_built_ins(&self) -> Vec<(Name, Name)> {
        let by_name = self.modules.values().rev().filter(|module| !module.name.is_empty()).flat_map(|module| {
            let traditional = (module.name == "protobuf").then(|| (name("com_google_protobuf"), module.repo));
            [(module.name, module.repo)].into_iter().chain(traditional)
        });
        self.root().mapping.entries().into_iter().chain(by_name).chain(self.host_cc_names).collect()
    }

    fn mapping(&self, module: &Module, imports: &[(Name, Name)]) -> RepoMapping {
        let own = [(module.file.repo_name, module.repo)];
        let deps = module.deps.iter().map(|edge| (edge.apparent_name, edge.repo));
        let main = module.key.is_root().then(|| (name(""), name("")));
        let implicit = self.implicit_names.iter().copied();
        let own = own.into_iter().filter(|(apparent, _)| !apparent.is_empty());
        RepoMapping::strict(module.repo, implicit.chain(main).chain(own).chain(deps).chain(imports.iter().copied()))
    }

    /// Gathers the usages of each extension, and with their names completes the mappings.
    fn connect(&mut self, options: &Options) -> Result<()> {
        let mut prefixes: NameMap<Vec<Option<Name>>> = NameMap::default();
        for index in 0..self.modules.len() {
            let module = &self.modules[index];
            let (repo, file, of_deps) = (module.repo, module.file.clone(), self.mapping(module, &[]));
            let enter = |(place, usage)| self.enter_usage(options, repo, place, usage, &of_deps);
            prefixes.insert(repo, file.usages.iter().enumerate().map(enter).collect::<Result<_>>()?);
        }
        // The root's names come first, as its replacements are written in them.
        let root_mapping = self.full_mapping(options, self.root(), &prefixes[&name("")]);
        let root_file = self.root().file.clone();
        for (usage, prefix) in root_file.usages.iter().zip(&prefixes[&name("")]) {
            for replacement in &usage.replacements {
                let canonical = root_mapping.resolve(replacement.in_module);
                if RepoMapping::unknown(&canonical).is_some() {
                    let (with, replaced) = (replacement.in_module, replacement.in_extension);
                    let error =
                        error!("'{replaced}' is to be replaced with '{with}', but no repo is visible under that name");
                    return Err(error.at(replacement.location));
                }
                prefix.inspect(|prefix| self.extensions[prefix].replacements.push((replacement.clone(), canonical)));
            }
        }
        for index in 0..self.modules.len() {
            let module = &self.modules[index];
            let mapping = self.full_mapping(options, module, &prefixes[&module.repo]);
            let registered = registrations(module, &mapping)?;
            (self.modules[index].mapping, self.modules[index].registered) = (mapping, registered);
        }
        Ok(())
    }

    fn full_mapping(&self, options: &Options, module: &Module, prefixes: &[Option<Name>]) -> RepoMapping {
        let mut imports = Vec::new();
        for (usage, prefix) in module.file.usages.iter().zip(prefixes) {
            let canonical = |exported: Name| match prefix {
                Some(prefix) => self.extensions[prefix].visible_repo(exported),
                None => names::of_host_cc(options, &exported),
            };
            imports.extend(usage.imports.iter().map(|(own, exported)| (*own, canonical(*exported))));
        }
        self.mapping(module, &imports)
    }

    /// The prefix of the extension that a usage is of; `None` for the one that braze answers itself.
    fn enter_usage(
        &mut self,
        options: &Options,
        repo: Name,
        place: usize,
        usage: &Usage,
        of_deps: &RepoMapping,
    ) -> Result<Option<Name>> {
        let file =
            Label::parse(&usage.file, PackageId::new(repo, ""), of_deps).map_err(|error| error.at(usage.location))?;
        let host = if usage.is_repo_rule { repo } else { file.repo };
        if !usage.is_repo_rule
            && substitutes::replaces_extension(&self.module(host).map_or(host, |module| module.name), &usage.symbol)
        {
            return Ok(None);
        }
        if let Some((apparent, _)) = RepoMapping::unknown(&host) {
            let error =
                error!("the extension {} is in '@{apparent}', which this module does not depend on", usage.symbol);
            return Err(error.with_hint("add a bazel_dep() for it").at(usage.location));
        }
        let shares_one = usage.is_repo_rule && options.dialect.major < 8;
        let is_same = |other: &&Extension| {
            (other.host, other.is_repo_rule) == (host, usage.is_repo_rule)
                && (shares_one || (other.file, other.symbol) == (file, usage.symbol))
                && !self.usages(other).any(|(_, usage)| usage.is_isolated)
        };
        let known =
            self.extensions.values().find(is_same).filter(|_| !usage.is_isolated).map(|extension| extension.prefix);
        let user = self.modules[&repo].key;
        let isolated_as = usage.variable.filter(|_| usage.is_isolated);
        let isolation_key = isolated_as.map(|variable| format!("{user}{}{variable}", self.separator));
        let prefix = known.unwrap_or_else(|| {
            let base = match isolated_as {
                Some(variable) => names::of_isolated(options, usage.symbol, user, variable),
                None if usage.is_repo_rule => names::of_repo_rule(options, usage.symbol),
                None => usage.symbol,
            };
            let spell = |number: usize| if number == 1 { base.to_string() } else { format!("{base}{number}") };
            let mut candidates = (1..).map(|number| name(&names::extension_prefix(options, host, &spell(number))));
            candidates.find(|prefix| !self.extensions.contains_key(prefix)).unwrap_or_default()
        });
        let (symbol, is_repo_rule, usages, replacements) = (usage.symbol, usage.is_repo_rule, Vec::new(), Vec::new());
        let extension = Extension { file, symbol, host, prefix, is_repo_rule, isolation_key, usages, replacements };
        self.extensions.entry(prefix).or_insert(extension).usages.push((repo, place));
        Ok(Some(prefix))
    }
}

fn modules(options: &Options, discovery: &Discovery, selection: &Selection) -> IndexMap<Name, Module> {
    let repo_of = |key: Key| {
        let has_several_versions = matches!(discovery.root.overrides.get(&key.name), Some(Override::Multiple { .. }));
        names::of_module(options, key, has_several_versions)
    };
    let mut modules = IndexMap::new();
    for (key, selected) in selection {
        let (found, repo) = (&discovery.found[key], repo_of(*key));
        let edge = |(dep, selected): &(super::file::Dependency, Key)| Edge {
            apparent_name: dep.repo_name.unwrap_or_default(),
            wanted: dep.key,
            selected: *selected,
            repo: repo_of(*selected),
        };
        let module = Module {
            key: *key,
            name: found.file.name,
            version: found.file.version.0,
            repo,
            deps: selected.deps.iter().map(edge).collect(),
            is_implied: selected.is_implied,
            mapping: RepoMapping::identity(),
            registered: Registrations::default(),
            file: found.file.clone(),
            origin: found.origin.clone(),
        };
        modules.insert(repo, module);
    }
    modules
}

fn registrations(module: &Module, mapping: &RepoMapping) -> Result<Registrations> {
    // What rules_cc registers is the machine's compiler, which braze registers itself.
    if module.is_implied || (module.name == "rules_cc" && !module.key.is_root()) {
        return Ok(Registrations::default());
    }
    let parse = |(pattern, location): &(String, Location)| {
        TargetPattern::parse(pattern, PackageId::new(module.repo, ""), mapping).map_err(|error| error.at(*location))
    };
    Ok(Registrations {
        toolchains: module.file.toolchains.iter().map(parse).collect::<Result<_>>()?,
        platforms: module.file.platforms.iter().map(parse).collect::<Result<_>>()?,
    })
}
