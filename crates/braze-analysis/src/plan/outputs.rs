//! Which files of a requested target are built: `--output_groups` and `--run_validations`.

use std::collections::BTreeSet;

use braze_core::{Artifact, Depset};
use braze_options::stage::Loading;
use braze_options::{FlagValues, flag};

use crate::Target;
use crate::providers::{HIDDEN_TOP_LEVEL, VALIDATION};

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
