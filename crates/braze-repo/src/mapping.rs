//! Which repositories each repository can name.

use braze_core::{Name, RepoMapping, Result, name};
use braze_load::substitutes;

use crate::{Repositories, bundled};

impl Repositories {
    /// What `@name` means in a repository. While WORKSPACE runs, the main one may name what is still to be declared.
    pub fn mapping(&'static self, repo: Name) -> Result<&'static RepoMapping> {
        let key = (repo, repo.is_empty() && self.workspace.lock().is_finished);
        if let Some(known) = self.mappings.lock().get(&key) {
            return Ok(known);
        }
        let mut mapping = self.new_mapping(repo)?;
        mapping.has_own_external_package = self.options.dialect.major >= 9 && !self.options.reads_workspace_file;
        Ok(self.mappings.lock().entry(key).or_insert_with(|| Box::leak(Box::new(mapping))))
    }

    pub(crate) fn forget_main_mapping(&self) {
        self.mappings.lock().remove(&(name(""), false));
    }

    fn new_mapping(&'static self, repo: Name) -> Result<RepoMapping> {
        let graph = self.graph.get();
        if self.is_stand_in(repo) {
            // A survey reads the BUILD file that the workspace brings, which may name the workspace.
            return Ok(RepoMapping::with_fallback(self.workspace.lock().name.map(|own| (own, name("")))));
        }
        if let Some(graph) = graph.filter(|_| !repo.is_empty()) {
            if let Some(module) = graph.module(repo).filter(|module| !module.is_stand_by()) {
                return Ok(module.mapping.clone());
            }
            if let Some((extension, _)) = graph.extension_of(repo)
                && self.proxy_for(repo)?.is_none()
            {
                return Ok(self.generated(graph, extension)?.mapping.clone());
            }
        }
        let workspace = self.workspace.lock();
        let unnamed = self.options.reads_workspace_file.then(|| name("__main__"));
        let own_name = workspace.name.or(unnamed).map(|own| (own, name("")));
        let of_root =
            graph.map(|graph| [&graph.host_cc_names[..], &graph.root().mapping.entries()].concat()).unwrap_or_default();
        let declaration = workspace.settled.get(&self.declared_name(repo));
        let is_ours = match declaration {
            Some(declaration) => declaration.is_default,
            None => {
                bundled::folder_for(&repo).is_some()
                    || substitutes::proxy_for(&repo).is_some()
                    || graph.is_some_and(|graph| !repo.is_empty() && graph.module(repo).is_some())
            }
        };
        Ok(match graph {
            Some(graph) if is_ours => RepoMapping::with_fallback(graph.names_for_built_ins()),
            Some(_) if repo.is_empty() && workspace.is_finished => {
                let from_flags = self.options.repository_overrides.keys().copied().chain(self.stand_ins.names());
                let from_flags = from_flags.filter(|_| self.options.reads_workspace_file);
                let declared = workspace.settled.keys().copied().chain(from_flags).map(|declared| (declared, declared));
                RepoMapping::strict(repo, declared.chain(own_name).chain(of_root))
            }
            _ => {
                let visible = RepoMapping::with_fallback(own_name.into_iter().chain(of_root));
                let renames = declaration.into_iter().flat_map(|declaration| &declaration.renames);
                let renamed = renames.map(|(from, to)| (*from, visible.resolve(*to)));
                RepoMapping::with_fallback(visible.entries().into_iter().chain(renamed))
            }
        })
    }
}
