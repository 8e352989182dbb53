//! Choosing among the versions that were asked for: the highest of each module, and no higher.

use std::collections::HashMap;

use braze_core::{Name, Result, bail, error};
use indexmap::IndexMap;

use super::discovery::Discovered;
use super::file::{Dependency, ModuleFile};
use super::overrides::Override;
use super::{Key, Version, names};

/// How many combinations of compatibility levels are tried.
const MAX_ATTEMPTS: usize = 1 << 12;

/// Versions that can stand in for each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Group {
    name: Name,
    compatibility_level: i32,
    /// Under `multiple_version_override`, the allowed version that they are raised to, if there is one.
    allowed: Option<Version>,
}

pub struct Selected {
    /// Each dependency that has a name, and the module that it stands for.
    pub deps: Vec<(Dependency, Key)>,
    /// Only Bazel's own tools depend on it.
    pub is_implied: bool,
}

/// The selected modules, breadth first from the root.
pub type Selection = IndexMap<Key, Selected>;

/// A dependency that leaves a choice of compatibility levels.
type Choice = (Key, i32);

struct Selector<'a> {
    root: &'a ModuleFile,
    found: &'a IndexMap<Key, Discovered>,
    implied: &'a [Dependency],
    heeds_levels: bool,
    highest: HashMap<Group, Version>,
}

/// `found` has every version that is asked for, and `implied` the dependencies of Bazel's own tools.
pub fn select(
    root: &ModuleFile,
    found: &IndexMap<Key, Discovered>,
    implied: &[Dependency],
    heeds_levels: bool,
) -> Result<Selection> {
    let mut selector = Selector { root, found, implied, heeds_levels, highest: HashMap::new() };
    selector.check_allowed_versions()?;
    for key in found.keys() {
        let highest = selector.highest.entry(selector.group(*key)).or_insert(key.version);
        *highest = key.version.max(*highest);
    }

    let deps = found.values().flat_map(|module| &module.file.deps);
    let choices = deps.filter_map(|dep| Some((root.target(dep), dep.max_compatibility_level?)));
    let choices = choices.filter(|(key, _)| found.contains_key(key));
    let mut open: IndexMap<Choice, Vec<Key>> = choices.map(|choice| (choice, selector.candidates(choice))).collect();
    open.retain(|_, candidates| candidates.len() > 1);
    let attempt = |mut number: usize| {
        let pick = |(choice, candidates): (&Choice, &Vec<Key>)| {
            let picked = candidates[number % candidates.len()];
            number /= candidates.len();
            (*choice, picked)
        };
        selector.walk(&open.iter().rev().map(pick).collect())
    };
    let attempts = open.values().fold(1, |count: usize, candidates| count.saturating_mul(candidates.len()));
    attempt(0).or_else(|first| (1..attempts.min(MAX_ATTEMPTS)).find_map(|number| attempt(number).ok()).ok_or(first))
}

impl Selector<'_> {
    fn level(&self, key: Key) -> i32 {
        self.found.get(&key).filter(|_| self.heeds_levels).map_or(0, |module| module.file.compatibility_level)
    }

    fn allowed_versions(&self, module: Name) -> Option<&[Version]> {
        match self.root.overrides.get(&module)? {
            Override::Multiple { versions, .. } => Some(versions),
            _ => None,
        }
    }

    fn check_allowed_versions(&self) -> Result<()> {
        for name in self.root.overrides.keys().copied() {
            let mut allowed = self.allowed_versions(name).unwrap_or_default().iter().copied();
            if let Some(version) = allowed.find(|version| !self.found.contains_key(&Key { name, version: *version })) {
                bail!(
                    "multiple_version_override for module {name} contains version {version}, but nothing depends on it"
                );
            }
        }
        Ok(())
    }

    fn group(&self, key: Key) -> Group {
        let compatibility_level = self.level(key);
        let fits = |version: &Version| {
            *version >= key.version && self.level(Key { version: *version, ..key }) == compatibility_level
        };
        let allowed = self.allowed_versions(key.name).unwrap_or_default().iter().copied().filter(fits).min();
        Group { name: key.name, compatibility_level, allowed }
    }

    fn selected(&self, key: Key) -> Key {
        Key { version: self.highest.get(&self.group(key)).copied().unwrap_or(key.version), ..key }
    }

    /// One version for each compatibility level that the dependency accepts, lowest first.
    fn candidates(&self, (key, max_level): Choice) -> Vec<Key> {
        let levels = self.level(key)..=max_level.max(self.level(key));
        let fits = |(group, version): &(&Group, &Version)| {
            group.name == key.name && levels.contains(&group.compatibility_level) && **version >= key.version
        };
        let mut groups: Vec<_> =
            self.highest.iter().filter(fits).map(|(group, version)| (group.compatibility_level, *version)).collect();
        groups.sort_unstable();
        groups.dedup_by_key(|(level, _)| *level);
        groups.into_iter().map(|(_, version)| Key { version, ..key }).collect()
    }

    fn walk(&self, picked: &HashMap<Choice, Key>) -> Result<Selection> {
        let resolve = |dep: &Dependency| {
            let key = self.root.target(dep);
            let chosen = dep.max_compatibility_level.and_then(|level| picked.get(&(key, level)));
            chosen.copied().unwrap_or_else(|| self.selected(key))
        };
        let mut selection = Selection::from([(Key::default(), Selected { deps: Vec::new(), is_implied: false })]);
        let mut first_of_name: HashMap<Name, (Key, Key)> = HashMap::new();
        let mut implied = Some(self.implied);
        let mut next = 0;
        loop {
            let (dependent, deps) = match selection.get_index(next) {
                Some((key, _)) => (Some(*key), &self.found[key].file.deps[..]),
                None => match implied.take() {
                    Some(implied) => (None, implied),
                    None => return Ok(selection),
                },
            };
            let is_implied = implied.is_none();
            let mut resolved: Vec<(Dependency, Key)> = Vec::new();
            for dep in deps.iter().filter(|dep| dep.repo_name.is_some() && !names::is_built_in(dep.key.name)) {
                let (mut key, from) = (resolve(dep), dependent.unwrap_or_default());
                let first = *first_of_name.entry(key.name).or_insert((key, from));
                if is_implied {
                    key = first.0;
                } else {
                    self.check(dep, key, from, first, &resolved).map_err(|error| error.at(dep.location))?;
                }
                selection.entry(key).or_insert(Selected { deps: Vec::new(), is_implied });
                resolved.push((dep.clone(), key));
            }
            if dependent.is_some() {
                selection[next].deps = resolved;
                next += 1;
            }
        }
    }

    fn check(
        &self,
        dep: &Dependency,
        key: Key,
        from: Key,
        first: (Key, Key),
        earlier: &[(Dependency, Key)],
    ) -> Result<()> {
        if let Some((other, _)) = earlier.iter().find(|(_, earlier)| *earlier == key) {
            let (one, two) = (other.repo_name.unwrap_or_default(), dep.repo_name.unwrap_or_default());
            return Err(error!("{from} depends on {key} at least twice (with repo names {one} and {two})")
                .with_hint("to have several versions side by side, add a multiple_version_override"));
        }
        match self.allowed_versions(key.name) {
            Some(allowed) if !allowed.contains(&key.version) => {
                let allowed: Vec<_> = allowed.iter().map(Version::to_string).collect();
                bail!(
                    "{from} depends on {key} which is not allowed by the multiple_version_override on {}, which allows only [{}]",
                    key.name,
                    allowed.join(", ")
                )
            }
            None if first.0 != key => Err(error!(
                "{from} depends on {key} with compatibility level {}, but {} depends on {} with compatibility level {} which is different",
                self.level(key),
                first.1,
                first.0,
                self.level(first.0)
            )
            .with_hint(format!("choose one with single_version_override(module_name = \"{}\", version = ...)", key.name))),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;
