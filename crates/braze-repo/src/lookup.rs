//! From the name of a repository to where it comes from.

use std::path::PathBuf;

use braze_core::observed::PathKind;
use braze_core::{Error, Name, RepoMapping, Result, did_you_mean, error, name, report};
use braze_load::substitutes;

use crate::fetch::Source;
use crate::{Repositories, bundled, module};

impl Repositories {
    pub(crate) fn source(&'static self, repo: Name) -> Result<Source> {
        if let Some(source) = self.stand_in_source(repo)? {
            return Ok(source);
        }
        if let Some(folder) = self.overriding_folder(repo) {
            return Ok(Source::Folder(folder.clone(), "--override_repository".to_owned()));
        }
        if let Some(folder) = substitutes::proxy_for(&repo) {
            return Ok(Source::Bundled(folder));
        }
        if let Some(source) = self.early_sources.lock().get(&repo) {
            return Ok(source.clone());
        }
        if let Some(graph) = self.graph.get() {
            if let Some(module) = graph.module(repo) {
                return module.source(self, graph);
            }
            if let Some((extension, own_name)) = graph.extension_of(repo) {
                return self.generated(graph, extension)?.source(graph, extension, own_name);
            }
        }
        let declared = self
            .workspace
            .lock()
            .settled
            .get(&self.declared_name(repo))
            .map(|declaration| Source::Rule(declaration.spec.clone()));
        declared.or(bundled::folder_for(&repo).map(Source::Bundled)).ok_or_else(|| self.undeclared(repo))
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

    /// What `--repo_source` gives.
    pub(crate) fn given_source(&self, repo: Name) -> Option<PathBuf> {
        self.aliases(repo).find_map(|alias| self.options.sources.get(&alias)).cloned()
    }

    /// What serves under `--offline` for a repository whose download is not at hand.
    pub(crate) fn fallback(&'static self, repo: Name) -> Option<Source> {
        // A stored graph must not keep the substitute once the real thing has been supplied.
        self.downloader.distdirs().iter().for_each(|folder| drop(self.observer.list(folder)));
        let vendored = self.options.vendor_dir.as_ref().map(|folder| folder.join(repo.as_str()));
        if let Some(folder) = vendored.filter(|folder| self.observer.kind(folder) == PathKind::Directory) {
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

    /// Whether `repo` would come from an extension that the stand-by for its module does without.
    pub fn is_lost_to_stand_by(&'static self, repo: Name) -> Result<bool> {
        let extension = self.graph.get().and_then(|graph| graph.extension_of(repo));
        let Some((extension, _)) = extension.filter(|_| self.options.offline) else { return Ok(false) };
        let lacks_file = |folder| bundled::files(folder).all(|(path, _)| path != extension.file.path_in_repo());
        Ok(!extension.file.repo.is_empty() && self.fetch(extension.file.repo)?.bundle.is_some_and(lacks_file))
    }

    fn undeclared(&'static self, repo: Name) -> Error {
        let unresolved = |why: String| {
            error!(
                "The repository '@{}' could not be resolved: {why}",
                RepoMapping::unknown(&repo).map_or(&*repo, |(apparent, _)| apparent)
            )
        };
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
            return unresolved(format!("No repository visible as '@{apparent}' from {from}"))
                .with_hint(similar.unwrap_or(hint.to_owned()));
        }
        let workspace = self.workspace.lock();
        let hint = match did_you_mean(&repo, workspace.settled.keys().map(Name::as_str)) {
            _ if self.stand_ins.has_stubs => {
                format!("if a macro of a stubbed repository would have declared it, add --stub_repository={repo}")
            }
            Some(similar) => similar,
            None if workspace.is_finished => format!("declare it, or pass --override_repository={repo}=DIR"),
            None => "WORKSPACE must declare a repository before the first load() that needs it".to_owned(),
        };
        unresolved(format!("Repository '@{repo}' is not defined")).with_hint(hint)
    }
}
