//! Which files of a requested target are built: `--output_groups` and `--run_validations`.

use std::collections::BTreeSet;

use braze_core::{Artifact, Depset};
use braze_options::flag;

use crate::providers::{HIDDEN_TOP_LEVEL, VALIDATION};
use crate::{Analyzer, Target};

impl Analyzer {
    fn output_groups(&self) -> BTreeSet<&str> {
        let flags = &self.invocation.flags;
        let given = &flags[flag::OUTPUT_GROUPS];
        let mut groups = BTreeSet::new();
        if given.iter().all(|group| group.starts_with(['+', '-'])) {
            groups.extend(["default", "temp_files_INTERNAL_", HIDDEN_TOP_LEVEL]);
        }
        groups.extend(flags[flag::RUN_VALIDATIONS].then_some(VALIDATION));
        for group in given {
            match group.strip_prefix('-') {
                Some(unwanted) => groups.remove(unwanted),
                None => groups.insert(group.trim_start_matches('+')),
            };
        }
        groups
    }

    pub(super) fn files_to_build(&self, target: Target) -> Depset<Artifact> {
        Depset::union(self.output_groups().into_iter().map(|group| files_in(target, group)))
    }

    /// The files of the requested groups that are not hidden.
    pub fn files_to_show(&self, target: Target) -> Vec<Artifact> {
        let shown = self.output_groups().into_iter().filter(|group| !group.starts_with('_'));
        Depset::union(shown.map(|group| files_in(target, group))).to_vec()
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
