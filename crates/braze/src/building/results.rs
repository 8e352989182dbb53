//! The lines before and after execution.

use std::time::Duration;

use braze_core::{paths, report};
use braze_exec::Summary;
use braze_graph::{Plan, Request};
use braze_options::{Invocation, flag};

use super::{Built, Session, counted};
use crate::exit::Exit;

pub fn announce(invocation: &Invocation, plan: &Plan) {
    if invocation.targets.is_empty() {
        report::warning(format_args!(
            "no targets were named, so nothing is built\nhint: 'braze {} //...' takes them all",
            invocation.command
        ));
    }
    let subject = match &plan.targets[..] {
        [only] => format!("target {}", only.label),
        all => counted(all.len(), "target"),
    };
    let (packages, targets) = (counted(plan.packages_loaded, "package"), counted(plan.targets_configured, "target"));
    report::info(format_args!("Analyzed {subject} ({packages} loaded, {targets} configured)."));
    let analysed = plan.targets.iter().filter(|target| target.request != Request::Failed).count();
    if analysed < plan.targets.len() {
        let requested = plan.targets.len();
        report::info(format_args!("Analysis succeeded for only {analysed} of {requested} top-level targets"));
    }
    let tests = plan.targets.iter().filter(|target| target.test.is_some()).count();
    report::info(match (invocation.command.runs_tests(), analysed.saturating_sub(tests)) {
        (true, 0) => format!("Found {}...", counted(tests, "test target")),
        (true, others) => format!("Found {} and {}...", counted(others, "target"), counted(tests, "test target")),
        _ => format!("Found {}...", counted(analysed, "target")),
    });
}

pub fn list_outputs(session: &Session, built: &Built) {
    let Built { plan, summary, .. } = built;
    if plan.targets.len() as i64 > session.invocation.flags[flag::SHOW_RESULT].into() || braze_exec::interrupted() {
        return;
    }
    for (target, &is_built) in plan.targets.iter().zip(&summary.built) {
        let generated = target.to_show.iter().filter(|file| !file.is_source());
        let files: String = generated.map(|file| format!("\n  {}", built.shown(&file.path()))).collect();
        let state = match target.request {
            Request::Skipped { .. } => "was skipped".to_owned(),
            _ if !is_built => "failed to build".to_owned(),
            _ if files.is_empty() => "up-to-date (nothing to build)".to_owned(),
            _ => format!("up-to-date:{files}"),
        };
        session.terminal.line(&format!("Target {} {state}", target.label));
    }
}

impl Built {
    /// The shortest way from the workspace to a path under the execution root.
    pub fn shown(&self, path: &str) -> String {
        let through = |(link, target): &(String, String)| Some(paths::join(link, paths::strip_folder(path, target)?));
        let absolute = || self.layout.execution_root.join(path).to_string_lossy().into_owned();
        if path.starts_with("bazel-out/") {
            self.links.iter().find_map(through).unwrap_or_else(absolute)
        } else {
            path.to_owned()
        }
    }
}

pub fn closing_lines(session: &Session, exit: Exit, summary: &Summary, failed_tests: usize) {
    super::sharing::print(summary);
    let elapsed = session.phases.elapsed().as_secs_f64();
    let critical: Duration = summary.critical_path.iter().map(|span| span.wall).sum();
    report::info(format_args!("Elapsed time: {elapsed:.3}s, Critical Path: {:.2}s", critical.as_secs_f64()));
    let total: usize = summary.processes.values().sum();
    let by_runner: Vec<_> = summary.processes.iter().map(|(runner, count)| format!("{count} {runner}")).collect();
    let colon = if total > 0 { ": " } else { "" };
    report::info(format_args!("{}{colon}{}.", counted(total, "process"), by_runner.join(", ")));
    let total = counted(total, "total action");
    match (exit, failed_tests) {
        (Exit::Success, 0) => report::info(format_args!("Build completed successfully, {total}")),
        (Exit::Success, failed) => {
            report::info(format_args!("Build completed, {} FAILED, {total}", counted(failed, "test")))
        }
        _ => report::error("Build did NOT complete successfully"),
    }
}
