//! Targets that load, but do not fit together or do not fit the configuration.

use super::advice::quoted;
use super::{Cause, Place, Rank, Role, advice, code_list, general, sign, specific};
use crate::finding::Fix;
use crate::line::{capture, regex};

pub static VISIBILITY: Cause = Cause {
    id: "visibility",
    role: Role::Plain,
    signs: &[
        specific(r"(target|alias|file) `NAME`( referring to \S+ \S+)? is not visible (from|for loading)"),
        specific(r"^(target )?`NAME` is not visible from|^is not visible from"),
        sign(Rank::Summary, r"Visibility error:"),
    ],
    advise: |cases| {
        let user = cases.find(regex!(r"visible from (?:target )?'([^']+)'|^target '([^']+)'$"));
        let user = code_list(user, "a target that depends on it");
        let skip = if cases.mentions("for loading") { "--nocheck_bzl_visibility" } else { "--nocheck_visibility" };
        let fixes = [
            Fix::advice("Add the user's package to its `visibility`, or depend on a public target instead."),
            Fix::flags("As a stopgap, skip the check.", [skip]),
        ];
        advice(format!("{} is not visible from {user}.", cases.named("A target")), fixes)
    },
};

pub static SELECT_MISMATCH: Cause = Cause {
    id: "select-mismatch",
    role: Role::Plain,
    signs: &[
        specific(r"Illegal ambiguous match on configurable attribute `NAME")
            .means("Several conditions of the `select()` in `{it}` are true at once.")
            .cure(
                "Make only one true: check that `--platforms`, `--cpu` and the `--config`s agree. Or add a condition \
                 that is more specific than both.",
            ),
        specific(r"No matching wheel for current configuration")
            .means("No wheel in the lock file fits this Python version and platform.")
            .cure("Build with a Python version and platform that `pip.parse` was given, or add this one to it."),
        specific(r"configurable attribute `NAME`( in \S+)? doesn't match this configuration"),
    ],
    advise: |cases| {
        let fix = "Make one of the conditions true, with `--platforms`, `--cpu` or the project's `--config`. If the \
                   project does not know this platform, add a branch for it or a `//conditions:default`.";
        let summary = format!("No condition of the `select()` in {} is true.", cases.named("an attribute"));
        let mut advice = advice(summary, [Fix::advice(fix)]);
        let conditions: Vec<&str> =
            cases.lines().filter_map(|line| capture(regex!(r"^([^ ]*//[^ ]+)$"), line)).collect();
        if !conditions.is_empty() {
            advice.details.push(format!("The conditions are {}.", conditions.join(", ")));
        }
        advice
    },
};

pub static DEPENDENCY_CYCLE: Cause = Cause {
    id: "dependency-cycle",
    role: Role::Plain,
    signs: &[
        specific(
            r"cycle in (dependency|load) graph|cycle detected in extension files|Circular definition of repositories",
        ),
        specific(r"circular symlinks detected|infinite symlink expansion detected")
            .means("Symbolic links in the workspace form a loop.")
            .cure("Remove the link, or list its folder in `.bazelignore`."),
    ],
    advise: |cases| {
        let fix = "Remove one edge of the cycle, or move what both sides need into a target or file of its own.";
        let mut advice = advice("The dependencies form a cycle.", [Fix::advice(fix)]);
        let member = regex!(r"^(?:\.-> |'-- |\* *)?([^ ]*(?://|\.bzl)[^ ]*)(?: \(.*\))?(?: \[self-edge\])?$");
        let mut members: Vec<&str> = cases.lines().filter_map(|line| capture(member, line)).collect();
        members.dedup();
        if !members.is_empty() {
            advice.details.push(members.join(" -> "));
        }
        advice
    },
};

pub static INCOMPATIBLE_TARGET: Cause = Cause {
    id: "incompatible-target",
    role: Role::Plain,
    signs: &[
        specific(r"<-- target platform .*didn't satisfy (constraints? )?\[?(?P<it>[^\]]+)"),
        sign(Rank::Summary, r"is incompatible and cannot be built"),
    ],
    advise: |cases| {
        let constraint = cases.named("a constraint");
        let build: &str = if constraint.contains(":incompatible") {
            "A `select()` in its `target_compatible_with` rules this build out. Pass the flags or the `--config` that \
             it asks for, or leave the target out."
        } else {
            &format!("Build for a platform that meets {constraint}, with `--platforms`, or leave the target out.")
        };
        let fixes = [Fix::advice(build), Fix::flags("Skip such targets.", ["--skip_incompatible_explicit_targets"])];
        advice(format!("A requested target needs {constraint}, which this platform does not meet."), fixes)
    },
};

pub static INVALID_ATTRIBUTE: Cause = Cause {
    id: "invalid-attribute",
    role: Role::Plain,
    signs: &[
        specific(r"is misplaced here|does not produce any \S+ \S+ files").cure(
            "Give the attribute only the kinds of file or rule that the message lists, or use a rule that takes \
             this kind.",
        ),
        specific(r"does not have mandatory providers?").cure(
            "Depend on a target of the right kind, such as a `cc_library` around a prebuilt file. Plain files go in \
             `srcs` or `data`.",
        ),
        specific(r"depends on testonly target `NAME")
            .cure("Set `testonly = True` on the target that depends on `{it}`, or drop the dependency."),
        specific(r"is not a declared prerequisite of this rule").cure("List that label in `srcs`, `data` or `tools`."),
        specific(r"Label \S+ is duplicated in the \S+ attribute").cure("List it once. A macro may add it already."),
        general(r"no such attribute \S+( in \S+ rule|$)|missing value for mandatory attribute|expected value of type ")
            .only_in(Place::Loading),
        sign(Rank::Fallback, r"in \S+ attribute of \S+ rule \S+ \S").only_in(Place::Loading),
    ],
    advise: |cases| {
        let message = cases.message();
        let fix = match cases.suggestion() {
            Some(name) => format!("Did you mean `{name}`?"),
            None => "Correct that attribute. If a macro wrote the target, look at the macro's call.".to_owned(),
        };
        advice(format!("A target's attribute is wrong: {}", quoted(message)), [Fix::advice(fix)])
    },
};
