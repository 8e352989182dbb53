//! What loading and analysis are told about repositories.

use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Error, Label, Name, RepoMapping, Result, error, label, name, paths};
use braze_load::{Binding, Declared, ExternalRepos, Loader, StandInRule, TargetPattern};
use braze_starlark::Module;

use crate::module::ModuleGraph;
use crate::rule::Spec;
use crate::{Registrations, Repositories, bundled, stub, workspace};

impl ExternalRepos for Repositories {
    fn prepare(&'static self, loader: &'static Loader) -> Result<()> {
        self.loader.get_or_init(|| loader);
        if self.options.bzlmod {
            let graph = ModuleGraph::resolve(self)?;
            let graph = self.graph.get_or_init(|| graph);
            for repo in graph.imports_from(|file| self.is_stub(file.repo)) {
                self.stand_ins.add_stub(repo);
            }
        }
        workspace::evaluate(self)?;
        // The names that extensions give are known only when those have run.
        if self.graph.get().is_none_or(|graph| !graph.extensions().any(|extension| graph.is_needed(extension))) {
            self.checked_names.call_once(|| self.warn_of_unknown_names());
        }
        Ok(())
    }

    fn root(&'static self, repo: Name) -> Result<PathBuf> {
        self.root(repo)
    }

    fn mapping(&'static self, repo: Name) -> Result<&'static RepoMapping> {
        self.mapping(repo)
    }

    fn workspace_name(&self) -> Name {
        if self.options.bzlmod { name("_main") } else { self.workspace.lock().name.unwrap_or(name("__main__")) }
    }

    fn module(&self, repo: Name) -> Option<(Name, Name)> {
        let graph = self.graph.get()?;
        let host = graph.extension_of(repo).map_or(repo, |(extension, _)| extension.host);
        graph.module(host).map(|module| (module.name, module.version))
    }

    fn direct_dependency(&self, user: Name, module: &str) -> Option<Name> {
        let graph = self.graph.get()?;
        let mut edges = graph.module(user).into_iter().chain([graph.root()]).flat_map(|module| &module.deps);
        edges.find(|edge| edge.selected.name == module).map(|edge| edge.repo)
    }

    fn running_rules_cc(&'static self) -> Result<Option<Name>> {
        self.running_rules_cc()
    }

    fn nested(&self) -> Vec<(String, Name)> {
        let mut nested = Vec::new();
        for spec in self.workspace.lock().settled.values().map(|declaration| &declaration.spec) {
            let Some(path) = spec.value("path").filter(|_| spec.rule.name.name() == "local_repository") else {
                continue;
            };
            let path = paths::normalize(path.as_str());
            if !path.is_empty() && !paths::escapes(&path) {
                nested.push((path, spec.name));
            }
        }
        nested
    }

    fn declarations(&self) -> Vec<Declared> {
        let workspace = self.workspace.lock();
        let specs = workspace.settled.values().map(|declaration| &declaration.spec);
        let declared = |spec: &Arc<Spec>| Declared {
            name: spec.name,
            kind: name(spec.rule.name.name()),
            attrs: spec.rule.attrs.clone(),
            values: spec.values.clone(),
            location: spec.location,
        };
        specs.map(declared).collect()
    }

    fn bindings(&self) -> Vec<Binding> {
        self.workspace.lock().bindings.values().copied().collect()
    }

    fn registered_toolchains(&self) -> Vec<TargetPattern> {
        self.registered(|registrations| &registrations.toolchains)
    }

    fn registered_execution_platforms(&self) -> Vec<TargetPattern> {
        self.registered(|registrations| &registrations.platforms)
    }

    fn used(&self) -> Vec<(Name, PathBuf)> {
        let mut used: Vec<_> =
            self.fetched.successes().into_iter().map(|(repo, made)| (repo, made.root.clone())).collect();
        used.sort_unstable();
        used
    }

    fn is_stub(&self, repo: Name) -> bool {
        self.is_stub(repo)
    }

    fn is_stand_in(&self, repo: Name) -> bool {
        self.is_stand_in(repo)
    }

    fn stand_in_rule(&self, repo: Name) -> StandInRule {
        if self.system_packages(repo).is_some() {
            return StandInRule { kind: "alias", attr: "actual", value: Label::new(repo, "", "system_library") };
        }
        let value = label!("bazel_tools", "tools/build_defs/repo", "stubbed");
        StandInRule { kind: "constraint_value", attr: "constraint_setting", value }
    }

    fn stubbed_bzl(&'static self, file: Label) -> Result<Option<Module>> {
        if self.is_stub(file.repo) {
            return Ok(Some(stub::module(self, file)));
        }
        if self.system_packages(file.repo).is_some() {
            return Err(error!("cannot load '{file}': --system_library gives its repository no files")
                .with_hint(format!("if no built target needs what it defines, add --stub_repository={}", file.repo)));
        }
        Ok(None)
    }

    fn refuse_stub(&self, attr: Name, dependency: Label) -> Result<()> {
        self.refuse_stub(attr, dependency)
    }

    fn is_lost_to_stand_by(&'static self, repo: Name) -> Result<bool> {
        let extension = self.graph.get().and_then(|graph| graph.extension_of(repo));
        let Some((extension, _)) = extension.filter(|_| self.options.offline) else { return Ok(false) };
        let lacks_file = |folder| bundled::files(folder).all(|(path, _)| path != extension.file.path_in_repo());
        Ok(!extension.file.repo.is_empty() && self.fetch(extension.file.repo)?.bundle.is_some_and(lacks_file))
    }

    fn is_offline(&self) -> bool {
        self.options.offline
    }

    fn is_surveying(&self) -> bool {
        self.is_surveying()
    }

    fn lacks_download(&self) -> bool {
        self.downloads.any_is_missing()
    }

    fn explain_failures(&self, errors: &mut Vec<Error>) {
        if self.workspace.lock().is_finished {
            self.checked_names.call_once(|| self.warn_of_unknown_names());
        }
        self.explain_lacks(errors);
    }
}

impl Repositories {
    /// The root module's come first, then those of WORKSPACE, of the other modules, and braze's own.
    fn registered(&self, list: fn(&Registrations) -> &Vec<TargetPattern>) -> Vec<TargetPattern> {
        let mut modules = self.graph.get().into_iter().flat_map(ModuleGraph::modules).map(|module| &module.registered);
        let mut patterns: Vec<TargetPattern> = {
            let workspace = self.workspace.lock();
            let root = modules.next();
            let all = root.into_iter().chain([&workspace.registered]).chain(modules);
            all.chain([&workspace.registered_by_default]).flat_map(list).cloned().collect()
        };
        patterns.retain(|pattern| !self.is_stand_in(pattern.repo()));
        patterns
    }
}
