//! The reports of coverage beyond each test's own: the targets' baselines, and `--combined_report`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use braze_core::{Error, Result, files, name, report};
use braze_exec::{COVERAGE_FILE, CoverageReport, TestRunResult, Verdict};
use braze_graph::{Request, RequestedTarget};
use braze_options::{CombinedReport, Invocation, flag};
use rustc_hash::FxHashSet;

use super::Built;

/// Under the execution root.
const REPORT: &str = "bazel-out/_coverage/_coverage_report.dat";
/// In a target's folder of test logs.
const BASELINE: &str = "baseline_coverage.dat";

/// `None` for a run that failed, or whose test collects no coverage.
pub fn file_of(target: &RequestedTarget, run: &TestRunResult) -> Option<PathBuf> {
    if target.test.as_ref()?.coverage.is_none() || run.verdict > Verdict::Flaky {
        return None;
    }
    Some(run.attempts.last()?.log.with_file_name(COVERAGE_FILE))
}

pub fn combine(invocation: &Invocation, built: &Built) -> Result<()> {
    if !invocation.command.runs_tests() || !invocation.flags[flag::COLLECT_CODE_COVERAGE] {
        return Ok(());
    }
    let path = built.layout.execution_root.join(REPORT);
    // An earlier run's must not pass for this one's.
    files::remove(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
    if braze_exec::interrupted() {
        return Ok(());
    }
    let built_targets = || built.plan.targets.iter().filter(|target| target.request == Request::Build);
    for target in built_targets() {
        write_baseline(target, built)?;
    }
    if invocation.flags[flag::COMBINED_REPORT] == CombinedReport::None {
        return Ok(());
    }
    let mut combined = CoverageReport::default();
    let mut seen = FxHashSet::default();
    // A source that no test has reached is listed too, without counts.
    for target in built_targets() {
        target.description.instrumented.visit_unseen(&mut seen, |source| _ = combined.source(&source.path()));
    }
    for run in &built.summary.tests {
        if let Some(file) = file_of(&built.plan.targets[run.target], run) {
            combined.add_file(&file)?;
        }
    }
    let written = files::write_atomically(&path, |file| file.write_all(combined.to_string().as_bytes()));
    written.map_err(|cause| Error::io("write", &path, &cause))?;
    report::info(format_args!("LCOV coverage report is located at {}\n and execpath is {REPORT}", path.display()));
    crate::events::note_log("coverage_report.lcov", path);
    Ok(())
}

/// Lists the target's instrumented sources without counts, for tools that merge the tests' reports themselves.
fn write_baseline(target: &RequestedTarget, built: &Built) -> Result<()> {
    let (label, about) = (target.label, &target.description);
    let configuration = built.plan.configurations.iter().find(|it| Some(it.checksum) == about.configuration);
    let Some(configuration) = configuration else { return Ok(()) };
    let logs = label.package_id().output_root(name(&format!("bazel-out/{}/testlogs", configuration.name)));
    let folder = built.layout.execution_root.join(logs).join(label.package_id().output_path()).join(label.name);
    let path = folder.join(BASELINE);
    if about.instrumented.is_empty() {
        // Another filter's must not pass for this one's. There may be neither the file nor its folder.
        drop(fs::remove_file(path));
        return Ok(());
    }
    let text: String =
        about.instrumented.to_vec().iter().map(|source| format!("SF:{source}\nend_of_record\n")).collect();
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map_err(|cause| Error::io("write", &path, &cause))
}
