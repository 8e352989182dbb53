//! `--combined_report`: the coverage of all tests in one file.

use std::io::Write;
use std::path::PathBuf;

use braze_core::{Error, Result, files, report};
use braze_exec::{COVERAGE_FILE, CoverageReport, TestRunResult, Verdict};
use braze_options::{CombinedReport, Invocation, flag};
use rustc_hash::FxHashSet;

use super::Built;

/// Under the execution root.
const REPORT: &str = "bazel-out/_coverage/_coverage_report.dat";

/// `None` for a run that failed, which has none.
pub fn file_of(run: &TestRunResult) -> Option<PathBuf> {
    let last = run.attempts.last().filter(|_| run.verdict <= Verdict::Flaky)?;
    Some(last.log.with_file_name(COVERAGE_FILE))
}

pub fn combine(invocation: &Invocation, built: &Built) -> Result<()> {
    if !invocation.command.runs_tests() || !invocation.flags[flag::COLLECT_CODE_COVERAGE] {
        return Ok(());
    }
    let path = built.layout.execution_root.join(REPORT);
    // An earlier run's must not pass for this one's.
    files::remove(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
    if invocation.flags[flag::COMBINED_REPORT] == CombinedReport::None || braze_exec::interrupted() {
        return Ok(());
    }
    let mut combined = CoverageReport::default();
    let mut seen = FxHashSet::default();
    // A source that no test has reached is listed too, without counts.
    for coverage in built.plan.targets.iter().filter_map(|target| target.test.as_ref()?.coverage.as_ref()) {
        coverage.sources.visit_unseen(&mut seen, |source| _ = combined.source(&source.path()));
    }
    for run in &built.summary.tests {
        let has_coverage = built.plan.targets[run.target].test.as_ref().is_some_and(|test| test.coverage.is_some());
        if let Some(file) = file_of(run).filter(|_| has_coverage) {
            combined.add_file(&file)?;
        }
    }
    let written = files::write_atomically(&path, |file| file.write_all(combined.to_string().as_bytes()));
    written.map_err(|cause| Error::io("write", &path, &cause))?;
    report::info(format_args!("LCOV coverage report is located at {}\n and execpath is {REPORT}", path.display()));
    crate::events::note_log("coverage_report.lcov", path);
    Ok(())
}
