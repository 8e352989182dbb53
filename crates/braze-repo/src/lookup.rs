//! From the name of a repository to where it comes from.

use std::path::PathBuf;

use braze_core::observed::PathKind;
use braze_core::{Error, Name, RepoMapping, Result, did_you_mean, error, name, report};
use braze_load::substitutes;

use crate::fetch::Source;
use crate::module::ModuleGraph;
use crate::supply::Supplied;
use crate::{Repositories, bundled, module};

impl Repositories {
    pub(crate) fn source(&'static self, repo: Name) -> Result<Source> {
        if let Some(source) = self.stand_in_source(repo)? {
            return Ok(source);
        }
        if let Some(folder) = self.overriding_folder(repo) {
            return Ok(Source::Folder(folder.clone(), "--override_repository".to_owned()));
        }
        if let Some(folder) = self.proxy_for(repo)? {
            return Ok(Source::Bundled(folder));
        }
        if let Some(source) = self.early_sources.lock().get(&repo) {
            return Ok(source.clone());
        }
        let is_pinned = self.vendor_file.pinned.contains(&repo) && self.given_source(repo).is_none();
        let vendored = self.vendored_folder(repo).filter(|_| is_pinned);
        let pinned = vendored.map(|folder| Source::Folder(folder, "pin() in VENDOR.bazel".to_owned()));
        // A pinned module needs no word from its registry.
        let is_module = self.graph.get().is_some_and(|graph| graph.module(repo).is_some());
        if let Some(pinned) = pinned.clone().filter(|_| is_module) {
            return Ok(pinned);
        }
        let declared = self.declared_source(repo)?;
        if let Some(pinned) = pinned.filter(|_| declared.as_ref().is_some_and(Source::is_portable)) {
            return Ok(pinned);
        }
        declared.or_else(|| self.source_of_undeclared(repo)).ok_or_else(|| self.undeclared(repo))
    }

    pub(crate) fn declared_source(&'static self, repo: Name) -> Result<Option<Source>> {
        if let Some(graph) = self.graph.get() {
            if let Some(module) = graph.module(repo) {
                return module.source(self, graph).map(Some);
            }
            if let Some((extension, own_name)) = graph.extension_of(repo) {
                return self.generated(graph, extension)?.source(graph, extension, own_name).map(Some);
            }
        }
        let workspace = self.workspace.lock();
        Ok(workspace.settled.get(&self.declared_name(repo)).map(|declaration| Source::Rule(declaration.spec.clone())))
    }

    /// Bazel declares some repositories by itself, and a stub may have been meant to.
    fn source_of_undeclared(&self, repo: Name) -> Option<Source> {
        let is_built_in = bundled::BUILT_IN.contains(&repo.as_str());
        let supplied =
            self.given_source(repo).filter(|source| !is_built_in && !source.is_named && source.path.is_dir());
        match supplied {
            Some(source) => Some(Source::Folder(source.path, "--repo_source_dir".to_owned())),
            None => bundled::folder_for(&repo).map(Source::Bundled),
        }
    }

    /// Whether anything but a stub says where the repository comes from.
    pub(crate) fn is_declared(&self, repo: Name) -> bool {
        let is_in_graph = |graph: &ModuleGraph| graph.module(repo).is_some() || graph.extension_of(repo).is_some();
        self.graph.get().is_some_and(is_in_graph)
            || self.workspace.lock().has(self.declared_name(repo))
            || self.overriding_folder(repo).is_some()
            || substitutes::proxy_for(&repo).is_some()
            || self.source_of_undeclared(repo).is_some()
    }

    /// Where `bazel vendor` or a packager puts the repository, unless VENDOR.bazel says to ignore it.
    fn vendored_folder(&self, repo: Name) -> Option<PathBuf> {
        let folder = self.options.vendor_dir.as_ref()?.join(repo.as_str());
        (!self.vendor_file.ignored.contains(&repo)).then_some(folder)
    }

    /// The name that a repository has in WORKSPACE.
    pub(crate) fn declared_name(&self, repo: Name) -> Name {
        module::host_cc_repo(&self.options, repo).unwrap_or(repo)
    }

    /// From Bazel 8 on, the flag also takes the name that the main module uses.
    fn overriding_folder(&self, repo: Name) -> Option<&PathBuf> {
        let overrides = &self.options.repository_overrides;
        let apparent = self.graph.get().filter(|_| self.options.dialect.major >= 8).map(|graph| &graph.root().mapping);
        overrides
            .get(&repo)
            .or(overrides.get(&self.declared_name(repo)))
            .or_else(|| overrides.get(&apparent?.apparent_name(repo)?))
    }

    /// The names by which braze's own flags may call a repository.
    pub(crate) fn aliases(&self, repo: Name) -> impl Iterator<Item = Name> {
        let graph = self.graph.get();
        let apparent = graph.and_then(|graph| graph.root().mapping.apparent_name(repo));
        let own = name(repo.trim_end_matches(['+', '~']).rsplit(['+', '~']).next().unwrap_or(&repo));
        let own = graph.and_then(|graph| graph.module(repo)).map_or(own, |module| module.name);
        [repo].into_iter().chain(apparent).chain([own])
    }

    /// What `--repo_source` or `--repo_source_dir` gives. If they give two, fetching says so.
    pub(crate) fn given_source(&self, repo: Name) -> Option<Supplied> {
        self.options.supplies.source(&self.aliases(repo).collect::<Vec<_>>()).ok()?
    }

    /// What serves under `--offline` for a repository whose download is not at hand.
    pub(crate) fn fallback(&'static self, repo: Name) -> Option<Source> {
        // A stored graph must not keep the substitute once the real thing has been supplied.
        self.downloader.distdirs().iter().for_each(|folder| drop(self.observer.list(folder)));
        if let Some(folder) =
            self.vendored_folder(repo).filter(|folder| self.observer.kind(folder) == PathKind::Directory)
        {
            report::warning(format_args!(
                "@@{repo} is taken as Bazel vendored it, which braze cannot check: {}",
                folder.display()
            ));
            return Some(Source::Folder(folder, "--vendor_dir".to_owned()));
        }
        let module = self.graph.get().and_then(|graph| graph.module(repo));
        let declared = module.map_or(repo, |module| module.name);
        substitutes::stand_by_for(&declared).map(|folder| Source::stand_by(&declared, folder))
    }

    fn undeclared(&'static self, repo: Name) -> Error {
        let unresolved = |written: &str, why| error!("The repository '@{written}' could not be resolved: {why}");
        if let Some((apparent, asker)) = RepoMapping::unknown(&repo) {
            let visible = self.mapping(name(asker)).map(RepoMapping::entries).unwrap_or_default();
            let similar = did_you_mean(apparent, visible.iter().map(|(known, _)| known.as_str()));
            let has_unread_file = !self.options.reads_workspace_file
                && ["WORKSPACE", "WORKSPACE.bazel"].iter().any(|file| self.options.workspace_root.join(file).is_file());
            let (from, hint) = match asker {
                "" if has_unread_file => (
                    "main repository".to_owned(),
                    "declare it in MODULE.bazel, or have WORKSPACE read with --enable_workspace",
                ),
                "" => ("main repository".to_owned(), "declare it in MODULE.bazel with bazel_dep() or use_repo()"),
                _ => (format!("repository '@@{asker}'"), "a module sees only what its own MODULE.bazel declares"),
            };
            return unresolved(apparent, format!("No repository visible as '@{apparent}' from {from}"))
                .with_hint(similar.unwrap_or(hint.to_owned()));
        }
        let workspace = self.workspace.lock();
        let hint = match did_you_mean(&repo, workspace.settled.keys().map(Name::as_str)) {
            _ if self.stand_ins.has_stubs() => {
                format!("if a macro of a stubbed repository would have declared it, add --stub_repository={repo}")
            }
            Some(similar) => similar,
            None if workspace.is_finished => format!("declare it, or pass --override_repository={repo}=DIR"),
            None => "WORKSPACE must declare a repository before the first load() that needs it".to_owned(),
        };
        unresolved(&repo, format!("Repository '@{repo}' is not defined")).with_hint(hint)
    }
}
