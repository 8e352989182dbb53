//! Checks what an implementation left, and makes a node of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use braze_core::{Artifact, Depset, Result, bail, error, name};
use braze_graph::Action;
use braze_load::{Cfg, ProviderKey};
use rustc_hash::FxHashSet;

use super::RuleContext;
use crate::attributes::Dependency;
use crate::providers::{Providers, VALIDATION};
use crate::target::{Details, Repositories};
use crate::{ConfiguredTarget, Role};

impl RuleContext {
    /// Makes it an error if no action has `file` as an output when the rule ends.
    pub fn expect_action_for(&self, file: Artifact) {
        self.promised.lock().push(file);
    }

    /// The actions registered so far.
    pub fn registered_actions(&self) -> Vec<Arc<Action>> {
        self.actions.lock().clone()
    }

    pub fn action_count(&self) -> usize {
        self.actions.lock().len()
    }

    /// A provider can carry `ctx` to another rule, where an action made with it would be lost.
    pub fn check_is_running(&self) -> Result<()> {
        if self.is_finished.load(Ordering::Relaxed) {
            let error =
                error!("cannot use the rule context for '{}' outside of its own implementation function", self.label);
            return Err(error.with_hint("put the values that are needed into the provider, instead of ctx"));
        }
        Ok(())
    }

    pub(crate) fn finish(
        &self,
        mut providers: Providers,
        role: Role,
        mut hidden_deps: Vec<Dependency>,
    ) -> Result<ConfiguredTarget> {
        self.is_finished.store(true, Ordering::Relaxed);
        self.check_advertised(&providers)?;
        hidden_deps.extend(self.exec.targets().map(|target| Dependency::hidden(name!("$toolchains"), target)));
        let repositories = self.repositories(&hidden_deps);
        let mut run = None;
        if matches!(role, Role::Rule) {
            self.forward_instrumented_files(&mut providers)?;
            run = self.make_program(&mut providers, &repositories)?;
        }
        let mut actions = std::mem::take(&mut *self.actions.lock());
        actions.shrink_to_fit();
        self.check_outputs(&actions)?;
        let validations = self.validations(&providers);
        let (attributes, outputs) = (self.attributes.clone(), self.outputs.clone());
        let forced_platform = self.exec.forced_platform;
        let details =
            Some(Box::new(Details { attributes, hidden_deps, actions, outputs, run, forced_platform, repositories }));
        let bare = ConfiguredTarget::new(self.subject.declared, Some(self.config), role);
        Ok(ConfiguredTarget { providers, validations, details, ..bare })
    }

    fn check_advertised(&self, providers: &Providers) -> Result<()> {
        for key in self.subject.aspect.map_or(&self.rule().class.provides, |aspect| &aspect.class.provides) {
            if matches!(key, ProviderKey::Declared(provider) if !providers.has(*provider)) {
                bail!("rule advertised the '{}' provider, but this provider was not among those returned", key.name());
            }
        }
        Ok(())
    }

    fn check_outputs(&self, actions: &[Arc<Action>]) -> Result<()> {
        let promised = std::mem::take(&mut *self.promised.lock());
        if promised.is_empty() && self.outputs.is_empty() {
            return Ok(());
        }
        let made: FxHashSet<Artifact> = actions.iter().flat_map(|action| action.outputs.iter().copied()).collect();
        let expected = self.outputs.iter().map(|(_, file)| *file).chain(promised);
        let mut missing: Vec<_> = expected
            .filter(|file| made.get(file).is_none_or(|made| made.kind() != file.kind()))
            .map(Artifact::root_relative)
            .collect();
        missing.sort_unstable();
        missing.dedup();
        if missing.is_empty() {
            return Ok(());
        }
        Err(error!("The following files have no generating action:\n    {}", missing.join("\n    "))
            .with_hint("make each the output of an action, or do not declare it"))
    }

    /// Validation outputs do not propagate through tools, private attributes or those with `skip_validations`.
    fn validations(&self, providers: &Providers) -> Depset<Artifact> {
        let is_built_from = |dep: &&Dependency| {
            let attr = || self.attributes.definitions.find(&dep.attribute);
            !dep.target.validations.is_empty()
                && attr().is_some_and(|attr| {
                    !attr.is_private() && !attr.skips_validations && !matches!(attr.cfg, Cfg::Exec(_))
                })
        };
        let inherited = self.attributes.deps.iter().filter(is_built_from).map(|dep| dep.target.validations.clone());
        Depset::union(inherited.chain(providers.output_groups.get(VALIDATION).cloned()))
    }

    /// The repositories of this target and its dependencies. Usually one dependency's list has them all, and is shared.
    pub(crate) fn repositories(&self, hidden_deps: &[Dependency]) -> Repositories {
        let mut all = Repositories::default();
        if !self.package.mapping.is_strict() {
            return all;
        }
        let covers = |more: &Repositories, less: &[(braze_core::Name, _)]| {
            less.iter().all(|(repo, _)| more.iter().any(|(own, _)| own == repo))
        };
        let join = |one: &Repositories, other: &[_]| {
            let mut both = [one, other].concat();
            both.sort_by_key(|(repo, _)| *repo);
            both.dedup_by_key(|(repo, _)| *repo);
            Repositories::from(both)
        };
        let deps = self.attributes.deps.iter().chain(hidden_deps).map(|dep| match dep.target.without_aspects() {
            ConfiguredTarget { role: Role::Output { rule }, .. } => *rule,
            target => target,
        });
        for theirs in deps.filter_map(|dep| dep.details.as_ref()).map(|details| &details.repositories) {
            if !Arc::ptr_eq(&all, theirs) && !covers(&all, theirs) {
                all = if covers(theirs, &all) { theirs.clone() } else { join(&all, theirs) };
            }
        }
        let own = [(self.label.repo, self.package.mapping)];
        if covers(&all, &own) { all } else { join(&all, &own) }
    }
}
