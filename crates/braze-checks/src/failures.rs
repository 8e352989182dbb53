//! Explains a build's failures, and adds what only its graph and its files can tell.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use braze_core::{Error, paths, shell};
use braze_exec::{Failure, Reason};
use braze_explain::{Explainer, FailedAction, Finding, Report, source_name};
use braze_graph::{Action, Plan};

use crate::link::Link;
use crate::{Build, archives, debug_overflow, definitions, soname};

/// The failures of one build, told as they happen.
#[derive(Default)]
pub struct Failures {
    explainer: Explainer,
    /// The action of each failure, by the line of the log at which its message starts.
    actions: BTreeMap<u64, Option<Arc<Action>>>,
}

impl Failures {
    /// `message` is what the user was told, from `line` of the log on. Findings quote it.
    pub fn add(&mut self, failure: &Failure, message: &str, line: u64) {
        let error = failure.reason.error();
        let hint = error.as_ref().and_then(Error::hint);
        let action = failure.action.as_ref().map(|action| describe(action, &failure.reason));
        self.explainer.add(braze_explain::Failure { line, message, hint, action, output: &failure.output });
        self.actions.insert(line, failure.action.clone());
    }

    /// The same for an error of loading or analysis.
    pub fn add_error(&mut self, error: &Error, message: &str, line: u64) {
        self.explainer.add(braze_explain::Failure { line, message, hint: error.hint(), action: None, output: &[] });
        self.actions.insert(line, None);
    }

    pub fn explain(self, plan: &Plan, execution_root: &Path) -> Report {
        let mut report = self.explainer.report();
        let build = Build::new(plan, execution_root);
        for finding in &mut report.findings {
            if let Some((_, Some(action))) = self.actions.range(..=finding.line).next_back() {
                add_from_graph(finding, action, &build);
            }
        }
        report
    }
}

fn add_from_graph(finding: &mut Finding, action: &Action, build: &Build) {
    name_real_sources(finding, action, build);
    let cause = finding.cause.clone();
    match (cause.as_str(), Link::of(action)) {
        ("link-undefined-symbol", Some(link)) if archives::explain(finding, build, &link) => {}
        ("link-undefined-symbol" | "runtime-undefined-symbol", _) => definitions::add_to(finding, build),
        ("debug-relocation-overflow", Some(link)) => debug_overflow::add_to(finding, build, &link),
        ("shared-library-not-found", _) => soname::add_to(finding, build),
        _ => {}
    }
}

/// The compiler knows some headers only by the links that give them another path.
fn name_real_sources(finding: &mut Finding, action: &Action, build: &Build) {
    if !finding.evidence.contains("/_virtual_includes/") {
        return;
    }
    for link in action.inputs.to_vec() {
        let source = build.origin(link);
        if source == link || !finding.evidence.contains(&format!("{}:", link.path())) {
            continue;
        }
        let vague = source_name(&link.path());
        if finding.summary.contains(&vague) {
            finding.summary = finding.summary.replace(&vague, &format!("`{}`", source.path()));
        } else {
            finding.details.push(format!("That header is `{}`.", source.path()));
        }
    }
}

fn describe(action: &Action, reason: &Reason) -> FailedAction {
    let owner = &action.owner;
    let mut described = FailedAction {
        description: action.describe() + if owner.is_tool { " [for tool]" } else { "" },
        target: Some(owner.label.to_string()),
        repository: (!owner.label.repo.is_empty()).then(|| owner.label.repo.to_string()),
        configuration: Some(owner.configuration.to_string()),
        for_tool: owner.is_tool,
        ..FailedAction::default()
    };
    if let Some((command, status)) = reason.command() {
        described.status = Some(status);
        described.tool = command.words.first().map(|program| paths::basename(program).to_owned());
        described.command = Some(shell::join(&command.words));
        described.environment = command.environment.iter().cloned().collect();
    }
    described
}
