//! Which files of a requested target are built: `--output_groups` and `--run_validations`.

use std::collections::BTreeSet;

use braze_core::{Artifact, Depset, name};
use braze_graph::{Description, OutputGroups};
use braze_options::stage::Loading;
use braze_options::{FlagValues, flag};

use crate::providers::{HIDDEN_TOP_LEVEL, VALIDATION};
use crate::{Role, Target};

fn output_groups(flags: &FlagValues<Loading>) -> BTreeSet<&str> {
    let given = &flags[flag::OUTPUT_GROUPS];
    let mut groups = BTreeSet::new();
    if given.iter().all(|group| group.starts_with(['+', '-'])) {
        groups.extend(["default", "temp_files_INTERNAL_", HIDDEN_TOP_LEVEL]);
    }
    if flags[flag::RUN_VALIDATIONS] {
        groups.insert(VALIDATION);
    }
    for group in given {
        match group.strip_prefix('-') {
            Some(unwanted) => groups.remove(unwanted),
            None => groups.insert(group.trim_start_matches('+')),
        };
    }
    groups
}

pub fn files_to_build(target: Target, flags: &FlagValues<Loading>) -> Depset<Artifact> {
    Depset::union(output_groups(flags).into_iter().map(|group| files_in(target, group)))
}

/// The files of the requested groups that are not hidden.
pub fn files_to_show(target: Target, flags: &FlagValues<Loading>) -> Vec<Artifact> {
    let shown = output_groups(flags).into_iter().filter(|group| !group.starts_with('_'));
    Depset::union(shown.map(|group| files_in(target, group))).to_vec()
}

pub fn describe(target: Target, flags: &FlagValues<Loading>) -> Description {
    let groups_of = |target: Target| -> OutputGroups {
        let shown = output_groups(flags).into_iter().filter(|group| !group.starts_with('_'));
        shown.map(|group| (name(group), files_in(target, group))).filter(|(_, files)| !files.is_empty()).collect()
    };
    let mut aspects = Vec::new();
    for result in target.aspects() {
        if let Role::Aspect { aspect, .. } = result.role {
            aspects.push((name(&aspect.to_string()), groups_of(result)));
        }
    }
    let rule = target.rule();
    Description {
        kind: name(&target.actual().declared.kind_name()),
        tags: rule.map(|rule| rule.get("tags").as_strings().to_vec()).unwrap_or_default(),
        test_size: name(rule.filter(|rule| rule.class.is_test).map_or("", |rule| rule.get("size").as_str())),
        configuration: target.config.map(|config| config.checksum),
        output_groups: groups_of(target.without_aspects()),
        aspects,
        instrumented: crate::coverage::instrumented_sources(target),
    }
}

fn files_in(target: Target, group: &str) -> Depset<Artifact> {
    let default = &target.providers.default;
    let implied = match group {
        "default" => default.files.clone(),
        VALIDATION => target.validations.clone(),
        HIDDEN_TOP_LEVEL => default.needed_to_run(),
        _ => Depset::empty(),
    };
    Depset::union(target.providers.output_groups.get(group).cloned().into_iter().chain([implied]))
}
