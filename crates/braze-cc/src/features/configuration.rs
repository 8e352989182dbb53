//! One choice of features, arranged by action. Thousands of targets share each.

use std::collections::BTreeMap;
use std::sync::Arc;

use braze_core::{Name, NameMap, NameSet, Result, bail, error, name, paths};
use braze_graph::{Environment, Pairs};

use super::variables::Scope;
use super::{EnvEntry, Feature, FlagSet, Variables, WithFeatures};

pub struct FeatureConfiguration {
    requested: Vec<Name>,
    enabled: NameSet,
    recipes: NameMap<Recipe>,
    /// What every action starts from: `PATH` and `--action_env`.
    shell_environment: Environment,
}

/// What the enabled features say about one kind of action.
#[derive(Default)]
struct Recipe {
    is_configured: bool,
    tool: Option<Name>,
    requirements: Pairs,
    flag_sets: Vec<Arc<FlagSet>>,
    env_entries: Vec<EnvEntry>,
    constant_entries: Option<Vec<(Name, Name)>>,
    /// The whole environment of the action, when no variable has a say in it.
    constant_environment: Option<Environment>,
    param_file_flag: Option<Name>,
}

impl FeatureConfiguration {
    pub(crate) fn new(requested: Vec<Name>, selected: &[&Feature], package: &str, shell: &Environment) -> Self {
        let enabled: NameSet = selected.iter().filter(|one| one.tools.is_none()).map(|one| one.name).collect();
        let applies = |alternatives: &[WithFeatures]| {
            let holds = |with: &WithFeatures| {
                with.features.iter().all(|name| enabled.contains(name))
                    && !with.not_features.iter().any(|name| enabled.contains(name))
            };
            alternatives.is_empty() || alternatives.iter().any(holds)
        };
        let mut recipes = NameMap::<Recipe>::default();
        let (configs, features): (Vec<&Feature>, Vec<_>) = selected.iter().partition(|one| one.tools.is_some());
        for config in &configs {
            let recipe = recipes.entry(config.name).or_default();
            recipe.is_configured = true;
            if let Some(tool) = config.tools.iter().flatten().find(|tool| applies(&tool.with_features)) {
                let base = if tool.from_execution_root { "" } else { package };
                recipe.tool = Some(name(&paths::normalize(&paths::join(base, &tool.path))));
                let sorted: BTreeMap<_, _> = tool.requirements.iter().map(|key| (*key, Name::default())).collect();
                recipe.requirements = sorted.into_iter().collect();
            }
        }
        for feature in configs.iter().chain(&features) {
            for set in feature.flag_sets.iter().filter(|set| applies(&set.with_features)) {
                for action in distinct(&set.actions) {
                    recipes.entry(action).or_default().flag_sets.push(set.clone());
                }
            }
            for set in feature.env_sets.iter().filter(|set| applies(&set.with_features)) {
                for action in distinct(&set.actions) {
                    recipes.entry(action).or_default().env_entries.extend_from_slice(&set.entries);
                }
            }
        }
        for recipe in recipes.values_mut() {
            recipe.precompute(shell);
        }
        Self { requested, enabled, recipes, shell_environment: shell.clone() }
    }

    pub fn is_enabled(&self, feature: Name) -> bool {
        self.enabled.contains(&feature)
    }

    /// Whether the target asked for it, even if the toolchain has no such feature.
    pub fn is_requested(&self, feature: Name) -> bool {
        self.requested.contains(&feature)
    }

    pub fn is_action_enabled(&self, action: Name) -> bool {
        self.recipes.get(&action).is_some_and(|recipe| recipe.is_configured)
    }

    pub fn tool(&self, action: Name) -> Result<Name> {
        match self.recipes.get(&action) {
            Some(Recipe { tool: Some(tool), .. }) => Ok(*tool),
            Some(Recipe { is_configured: true, .. }) => {
                bail!("no tool of the action config '{action}' matches the enabled features")
            }
            _ => Err(error!("Expected action_config for '{action}' to be configured")
                .with_hint("add it to the action_configs of the C++ toolchain")),
        }
    }

    pub fn requirements(&self, action: Name) -> Pairs {
        self.recipes.get(&action).map(|recipe| recipe.requirements.clone()).unwrap_or_default()
    }

    /// The word that names a params file, with `%s` for its path; `None` if the toolchain has none for this action.
    pub fn param_file_flag(&self, action: Name) -> Option<Name> {
        self.recipes.get(&action)?.param_file_flag
    }

    /// The arguments of the action, without its tool.
    pub fn arguments(&self, action: Name, variables: &Variables) -> Result<Vec<String>> {
        let mut words = Vec::new();
        let sets = self.recipes.get(&action).into_iter().flat_map(|recipe| &recipe.flag_sets);
        sets.flat_map(|set| &set.groups).try_for_each(|group| group.expand(Scope::Top(variables), &mut words))?;
        Ok(words)
    }

    /// The same for a compile, whose warnings stay warnings if it `allows_warnings`.
    pub fn compile_arguments(&self, action: Name, variables: &Variables, allows_warnings: bool) -> Result<Vec<String>> {
        let mut words = self.arguments(action, variables)?;
        if allows_warnings {
            // `-Wno-error` alone would leave each `-Werror=NAME` in force.
            words.retain(|word| word != "-Werror" && !word.starts_with("-Werror="));
            words.push("-Wno-error".to_owned());
        }
        Ok(words)
    }

    /// The tool of the action, and its arguments.
    pub fn command(&self, action: Name, variables: &Variables) -> Result<Vec<String>> {
        let mut words = vec![self.tool(action)?.to_string()];
        words.extend(self.arguments(action, variables)?);
        Ok(words)
    }

    /// The environment variables, if no build variable has a say in them.
    pub fn constant_environment_entries(&self, action: Name) -> Option<&[(Name, Name)]> {
        self.recipes.get(&action).map_or(Some(&[]), |recipe| recipe.constant_entries.as_deref())
    }

    /// The environment variables that the features set.
    pub fn environment_entries(&self, action: Name, variables: &Variables) -> Result<Vec<(Name, Name)>> {
        let scope = Scope::Top(variables);
        let entries = self.recipes.get(&action).into_iter().flat_map(|recipe| &recipe.env_entries);
        entries
            .filter(|entry| entry.if_available.is_none_or(|variable| scope.get(variable).is_some()))
            .map(|entry| Ok((entry.key, name(&entry.value.expand(scope)?))))
            .collect()
    }

    /// The whole environment of an action. `variables` is called only if the toolchain's entries need it.
    pub(crate) fn environment(
        &self,
        action: Name,
        variables: impl FnOnce() -> Result<Variables>,
    ) -> Result<Environment> {
        match self.recipes.get(&action).and_then(|recipe| recipe.constant_environment.as_ref()) {
            Some(constant) => Ok(constant.clone()),
            None => Ok(overlay(&self.shell_environment, self.environment_entries(action, &variables()?)?)),
        }
    }
}

impl Recipe {
    fn precompute(&mut self, shell: &Environment) {
        let constant = |entry: &EnvEntry| {
            entry.value.constant().filter(|_| entry.if_available.is_none()).map(|value| (entry.key, name(&value)))
        };
        self.constant_entries = self.env_entries.iter().map(constant).collect();
        self.constant_environment = self.constant_entries.clone().map(|entries| overlay(shell, entries));
        let mut groups = self.flag_sets.iter().flat_map(|set| &set.groups);
        self.param_file_flag =
            groups.find_map(|group| group.format_for(name!("linker_param_file"))).map(|flag| name(&flag));
    }
}

fn distinct(names: &[Name]) -> impl Iterator<Item = Name> {
    names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name)).map(|(_, name)| *name)
}

fn overlay(shell: &Environment, mut entries: Vec<(Name, Name)>) -> Environment {
    // Compilers record $PWD in debug information; this spelling of it is the same on every machine.
    entries.insert(0, (name!("PWD"), name!("/proc/self/cwd")));
    shell.with_variables(entries)
}
