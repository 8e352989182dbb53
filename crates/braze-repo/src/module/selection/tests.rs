use std::sync::Arc;

use braze_core::{Location, name};

use super::super::discovery::Origin;
use super::*;

fn key(text: &str) -> Key {
    let (module, version) = text.split_once('@').unwrap_or_default();
    Key { name: name(module), version: Version::parse(version).unwrap() }
}

/// `NAME@VERSION`, then `<=LEVEL` for a `max_compatibility_level`. A leading `?` makes it a dependency without a name.
fn dependency(text: &str) -> Dependency {
    let (module, level) = text.split_once("<=").map_or((text, None), |(module, level)| (module, level.parse().ok()));
    Dependency {
        key: key(module.trim_start_matches('?')),
        max_compatibility_level: level,
        repo_name: (!module.starts_with('?')).then(|| name(module)),
        location: Location::default(),
    }
}

#[derive(Default)]
struct Case {
    /// Separated by `;`, the root first: each module, `/LEVEL` unless that is 0, and its dependencies.
    modules: &'static str,
    implied: &'static str,
    overrides: Vec<(&'static str, Override)>,
    ignores_levels: bool,
}

impl Case {
    fn of(modules: &'static str) -> Self {
        Self { modules, ..Self::default() }
    }

    /// The selected modules but the root, with implied ones in brackets; or the error.
    fn selected(mut self) -> String {
        let mut found = IndexMap::new();
        for module in self.modules.split(';') {
            let mut words = module.split_whitespace();
            let first = words.next().unwrap();
            let (module, level) = first.split_once('/').unwrap_or((first, "0"));
            let mut file = ModuleFile::bare(key(module));
            file.compatibility_level = level.parse().unwrap();
            file.deps = words.map(dependency).collect();
            file.overrides = self.overrides.drain(..).map(|(module, given)| (name(module), given)).collect();
            found.insert(key(module), Discovered { file: Arc::new(file), origin: Origin::Overridden });
        }
        let implied: Vec<_> = self.implied.split_whitespace().map(dependency).collect();
        let shown = |(key, selected): (&Key, &Selected)| {
            if selected.is_implied { format!("({key})") } else { key.to_string() }
        };
        match select(&found[0].file, &found, &implied, !self.ignores_levels) {
            Ok(selection) => selection.iter().skip(1).map(shown).collect::<Vec<_>>().join(" "),
            Err(error) => error.message().to_owned(),
        }
    }
}

fn allowing(versions: &[&str]) -> Vec<(&'static str, Override)> {
    let versions = versions.iter().map(|version| Version::parse(version).unwrap()).collect();
    vec![("c", Override::Multiple { versions, registry: None })]
}

#[test]
fn the_highest_version_wins_and_what_only_a_loser_needs_is_dropped() {
    let modules = "root a@1 b@1; a@1 c@1.9; b@1 c@1.10; c@1.9 old@1; c@1.10; old@1";
    assert_eq!(Case::of(modules).selected(), "a@1 b@1 c@1.10");
}

#[test]
fn a_loser_still_raises_the_version_of_what_others_need() {
    assert_eq!(Case::of("root a@1 b@1 d@1; a@1 d@2; a@2; b@1 a@2; d@1; d@2").selected(), "a@2 b@1 d@2");
}

#[test]
fn a_cycle_ends() {
    assert_eq!(Case::of("root a@1; a@1 b@1; b@1 a@2; a@2 b@1").selected(), "a@2 b@1");
}

#[test]
fn a_dependency_without_a_name_raises_a_version_and_is_no_edge() {
    assert_eq!(Case::of("root a@1 ?a@2 ?b@1; a@1; a@2; b@1").selected(), "a@2");
}

#[test]
fn compatibility_levels_conflict_unless_a_dependent_takes_either() {
    let modules = "root a@1 c@2; a@1 c@1; c@1/1; c@2/2";
    assert_eq!(
        Case::of(modules).selected(),
        "a@1 depends on c@1 with compatibility level 1, but <root> depends on c@2 with compatibility level 2 which is different"
    );
    assert_eq!(Case { ignores_levels: true, ..Case::of(modules) }.selected(), "a@1 c@2");
    assert_eq!(Case::of("root a@1 c@2; a@1 c@1<=2; c@1/1; c@2/2").selected(), "a@1 c@2");
    // A level that only a version which lost asks for is no conflict, and is not preferred.
    assert_eq!(Case::of("root a@1 b@1 c@1<=2; a@1 c@2; a@2; b@1 a@2; c@1/1; c@2/2").selected(), "a@2 b@1 c@1");
}

#[test]
fn several_versions_stand_side_by_side_and_the_rest_rise_to_the_next() {
    let modules = "root a@1 b@1 c@1; a@1 c@2; b@1 c@3; c@1; c@2; c@3";
    let selected = |allowed| Case { overrides: allowing(allowed), ..Case::of(modules) }.selected();
    assert_eq!(selected(&["1", "3"]), "a@1 b@1 c@1 c@3");
    assert_eq!(
        selected(&["1", "2"]),
        "b@1 depends on c@3 which is not allowed by the multiple_version_override on c, which allows only [1, 2]"
    );
    assert_eq!(
        selected(&["4"]),
        "multiple_version_override for module c contains version 4, but nothing depends on it"
    );
}

#[test]
fn a_single_version_override_may_lower_a_version() {
    let lower = Override::Single { version: Some(key("c@1").version), registry: None, patches: Default::default() };
    assert_eq!(Case { overrides: vec![("c", lower)], ..Case::of("root a@1; a@1 c@2; c@1") }.selected(), "a@1 c@1");
}

#[test]
fn one_module_cannot_have_two_names() {
    let message = "<root> depends on c@2 at least twice (with repo names c@1 and c@2)";
    assert_eq!(Case::of("root c@1 c@2; c@1; c@2").selected(), message);
}

#[test]
fn bazels_tools_raise_versions_and_never_conflict() {
    let modules = "root a@1 c@2; a@1; a@2; c@1/1; c@2/2; tool@1 c@1";
    assert_eq!(Case { implied: "a@2 tool@1", ..Case::of(modules) }.selected(), "a@2 c@2 (tool@1)");
}
