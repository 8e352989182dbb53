//! The events about tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use braze_exec::{Attempt, COVERAGE_FILE, Runner, Status, TestGrid, TestRunResult, Verdict};
use braze_query::message::{Message, Value};
use walkdir::WalkDir;

use super::files::Namer;
use super::ids;
use super::invocation::millis;
use super::ledger::Event;

/// Files beside the last attempt's log, each with its name in the event.
const FURTHER_OUTPUTS: [(&str, &str); 8] = [
    (COVERAGE_FILE, "test.lcov"),
    ("test.warnings", "test.warnings"),
    ("test.infrastructure_failure", "test.infrastructure_failure"),
    ("test.unused_runfiles_log", "test.unused_runfiles_log"),
    ("test.raw_splitlogs/test.splitlogs", "test.splitlogs"),
    ("test.outputs_manifest/MANIFEST", "test.outputs_manifest__MANIFEST"),
    ("test.outputs_manifest/ANNOTATIONS", "test.outputs_manifest__ANNOTATIONS"),
    ("test.outputs_manifest/ANNOTATIONS.pb", "test.outputs_manifest__ANNOTATIONS.pb"),
];

pub fn status(verdict: Verdict) -> Value {
    match verdict {
        Verdict::Passed => Value::Enum(1, "PASSED"),
        Verdict::Flaky => Value::Enum(2, "FLAKY"),
        Verdict::TimedOut => Value::Enum(3, "TIMEOUT"),
        Verdict::Failed => Value::Enum(4, "FAILED"),
    }
}

pub fn size(size: &str) -> Option<Value> {
    let known = [(1, "SMALL"), (2, "MEDIUM"), (3, "LARGE"), (4, "ENORMOUS")];
    known.into_iter().find(|(_, word)| word.eq_ignore_ascii_case(size)).map(|(number, word)| Value::Enum(number, word))
}

/// A log is last written when its attempt ends, which also holds for a pass of an earlier build.
fn start_of(attempt: &Attempt) -> SystemTime {
    let end = fs::metadata(&attempt.log).and_then(|log| log.modified()).unwrap_or_else(|_| SystemTime::now());
    end.checked_sub(attempt.wall).unwrap_or(end)
}

fn verdict_of(result: &TestRunResult, attempt: usize) -> Verdict {
    if attempt + 1 == result.attempts.len() && result.verdict <= Verdict::Flaky {
        Verdict::Passed
    } else if result.attempts[attempt].status == Status::TimedOut {
        Verdict::TimedOut
    } else {
        Verdict::Failed
    }
}

/// One for each attempt, which announces the next.
pub fn results(target: ids::Target, result: &TestRunResult, namer: Namer) -> Vec<Event> {
    let id = |attempt: usize| target.test_result(result.run, result.shard, attempt as u32);
    let mut events = Vec::new();
    for (index, attempt) in result.attempts.iter().enumerate() {
        let is_last = index + 1 == result.attempts.len();
        let mut outputs = vec![
            ("test.log".to_owned(), attempt.log.clone()),
            ("test.xml".to_owned(), attempt.log.with_extension("xml")),
        ];
        if let Some(folder) = attempt.log.parent().filter(|_| is_last) {
            outputs.extend(further_outputs(folder));
        }
        let outputs = outputs.into_iter().filter(|(_, path)| path.is_file()).map(|(name, path)| namer.log(name, &path));
        let execution = Message::new()
            .with_some(2, "strategy", attempt.runner.map(|runner| runner.to_string()))
            .with_set(6, "cached_remotely", attempt.runner.is_some_and(Runner::is_cache))
            .with_set(7, "exit_code", attempt.status.code().unwrap_or(0));
        let start = start_of(attempt);
        let payload = Message::new()
            .with_all(2, "test_action_output", outputs)
            .with_set(3, "test_attempt_duration_millis", attempt.wall.as_millis() as i64)
            .with_set(4, "cached_locally", attempt.runner.is_none())
            .with(5, "status", status(verdict_of(result, index)))
            .with(6, "test_attempt_start_millis_epoch", millis(start))
            .with(8, "execution_info", execution)
            .with(10, "test_attempt_start", start)
            .with(11, "test_attempt_duration", attempt.wall);
        events.push(Event::new(id(index), 10, "test_result", payload).announcing((!is_last).then(|| id(index + 1))));
    }
    events
}

fn further_outputs(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut outputs: Vec<_> =
        FURTHER_OUTPUTS.iter().map(|(file, name)| ((*name).to_owned(), folder.join(file))).collect();
    let undeclared = folder.join("test.outputs");
    for entry in WalkDir::new(&undeclared).min_depth(1).sort_by_file_name().into_iter().flatten() {
        let name = match entry.path().strip_prefix(&undeclared).unwrap_or(entry.path()) {
            packed if packed == Path::new("outputs.zip") => "test.outputs__outputs.zip".to_owned(),
            loose => format!("test.outputs/{}", loose.display()),
        };
        outputs.push((name, entry.into_path()));
    }
    outputs
}

/// `overall` is `None` for a test of which some runs are missing and none has failed.
pub fn summary(
    target: ids::Target,
    grid: &TestGrid,
    runs: &[TestRunResult],
    overall: Option<Verdict>,
    namer: Namer,
) -> Event {
    let (mut passed, mut failed) = (Vec::new(), Vec::new());
    for run in runs {
        for (index, attempt) in run.attempts.iter().enumerate() {
            let logs = if verdict_of(run, index) == Verdict::Passed { &mut passed } else { &mut failed };
            logs.push(namer.log(String::new(), &attempt.log));
        }
    }
    let attempts = || runs.iter().flat_map(|run| &run.attempts);
    let first_start = attempts().map(start_of).min();
    let last_stop = attempts().map(|attempt| start_of(attempt) + attempt.wall).max();
    let total: Duration = attempts().map(|attempt| attempt.wall).sum();
    let unfinished = if runs.is_empty() { Value::Enum(0, "NO_STATUS") } else { Value::Enum(5, "INCOMPLETE") };
    let payload = Message::new()
        .with_set(1, "total_run_count", attempts().count() as u32)
        .with_all(3, "passed", passed)
        .with_all(4, "failed", failed)
        .with_set(5, "overall_status", overall.map_or(unfinished, status))
        .with_set(6, "total_num_cached", runs.iter().filter(|run| run.is_cached).count() as u32)
        .with_some(7, "first_start_time_millis", first_start.map(millis))
        .with_some(8, "last_stop_time_millis", last_stop.map(millis))
        .with_set(9, "total_run_duration_millis", total.as_millis() as i64)
        .with(10, "run_count", grid.runs)
        .with_set(11, "shard_count", if grid.shards > 1 { grid.shards } else { 0 })
        .with(12, "total_run_duration", total)
        .with_some(13, "first_start_time", first_start)
        .with_some(14, "last_stop_time", last_stop)
        .with_set(15, "attempt_count", runs.iter().map(|run| run.attempts.len() as u32).max().unwrap_or(0));
    Event::new(target.test_summary(), 9, "test_summary", payload)
}
