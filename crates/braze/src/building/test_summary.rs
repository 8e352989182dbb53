//! The table of tests that ends `braze test`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use braze_exec::{Attempt, Case, CaseOutcome, SIZES, TIMEOUTS, TestRunResult, Verdict};
use braze_graph::{Request, RequestedTarget};
use braze_options::{FlagValues, Invocation, TestSummary, flag};

use super::{Built, counted, coverage};
use crate::terminal::{Colour, Terminal, paint};

/// The column that each status ends in.
const STATUS_END: usize = 79;

/// In the order of the table, so that what needs attention is last on the screen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Skipped,
    /// The build ended first.
    NoStatus,
    Ran(Verdict),
    FailedToBuild,
}

struct Test<'a> {
    target: &'a RequestedTarget,
    state: State,
    is_cached: bool,
    runs: &'a [TestRunResult],
}

pub struct Tests<'a> {
    all: Vec<Test<'a>>,
    flags: &'a FlagValues,
    built: &'a Built,
}

impl<'a> Tests<'a> {
    pub fn of(invocation: &'a Invocation, built: &'a Built) -> Self {
        let Built { plan, summary, .. } = built;
        let flags = &invocation.flags;
        let mut all = Vec::new();
        for (index, target) in plan.targets.iter().enumerate() {
            if target.test.is_none() && target.request != (Request::Skipped { is_test: true }) {
                continue;
            }
            let [start, end] = [index, index + 1].map(|index| summary.tests.partition_point(|run| run.target < index));
            let runs = &summary.tests[start..end];
            let is_whole = runs.first().is_some_and(|run| run.siblings == runs.len());
            let state = match (target.request, test_verdict(runs, flags)) {
                (Request::Skipped { .. }, _) => State::Skipped,
                (_, Some(worst)) => State::Ran(worst),
                _ if summary.failed[index] => State::FailedToBuild,
                _ => State::NoStatus,
            };
            let is_cached = is_whole && runs.iter().all(|run| run.is_cached);
            all.push(Test { target, state, is_cached, runs });
        }
        all.sort_unstable_by_key(|test| (test.state, !test.is_cached, test.target.label));
        Self { all, flags, built }
    }

    pub fn is_empty(&self) -> bool {
        self.all.iter().all(|test| test.state == State::Skipped)
    }

    pub fn failed(&self) -> usize {
        self.count(|test| matches!(test.state, State::Ran(Verdict::Failed | Verdict::TimedOut)))
    }

    fn count(&self, is_counted: impl Fn(&Test) -> bool) -> usize {
        self.all.iter().filter(|test| is_counted(test)).count()
    }

    pub fn print(&self, terminal: &Terminal) {
        let style = self.flags[flag::TEST_SUMMARY];
        if style == TestSummary::None || self.all.is_empty() {
            return;
        }
        let is_detailed = matches!(style, TestSummary::Detailed | TestSummary::DetailedUncached);
        let is_shown = |test: &&Test| match style {
            TestSummary::Terse => test.state > State::Ran(Verdict::Passed),
            TestSummary::ShortUncached | TestSummary::DetailedUncached => !test.is_cached,
            _ => true,
        };
        let has_cases = is_detailed || style == TestSummary::Testcase;
        let cases: Vec<_> = self.all.iter().map(|test| if has_cases { test.cases() } else { Vec::new() }).collect();
        terminal.data(|out, has_colour| {
            for (test, cases) in self.all.iter().zip(&cases).filter(|(test, _)| is_shown(test)) {
                out.write_all(self.lines(test, if is_detailed { cases } else { &[] }, has_colour).as_bytes())?;
            }
            if has_cases {
                writeln!(out, "{}", case_totals(&cases))?;
            }
            writeln!(out, "\n{}", self.totals())
        });
    }

    fn lines(&self, test: &Test, cases: &[Case], has_colour: bool) -> String {
        let mut text = test.status_line(has_colour);
        if self.flags[flag::VERBOSE_TEST_SUMMARY] {
            text += &test.statistics();
        }
        let coverage_files = test.runs.iter().filter_map(|run| coverage::file_of(test.target, run));
        for log in test.failed_logs().map(Path::to_owned).chain(coverage_files) {
            let log = match log.strip_prefix(&self.built.layout.execution_root) {
                Ok(path) if self.flags[flag::PRINT_RELATIVE_TEST_LOG_PATHS] => {
                    self.built.shown(&path.to_string_lossy())
                }
                _ => log.display().to_string(),
            };
            let _ = write!(text, "\n  {log}");
        }
        for case in cases.iter().filter(|case| case.outcome == CaseOutcome::Failed) {
            let _ = write!(text, "\n    {}  {}", paint(has_colour, Colour::Red, "FAILED"), case.name);
        }
        if self.flags[flag::TEST_VERBOSE_TIMEOUT_WARNINGS]
            && let Some(warning) = test.timeout_warning()
        {
            let _ = write!(text, "\n  {}{warning}", paint(has_colour, Colour::Magenta, "WARNING: "));
        }
        text + "\n"
    }

    fn totals(&self) -> String {
        let passed = self.count(|test| matches!(test.state, State::Ran(Verdict::Passed | Verdict::Flaky)));
        let groups = [
            (passed, "test passes", "tests pass"),
            (self.count(|test| test.state == State::FailedToBuild), "fails to build", "fail to build"),
            (self.failed(), "fails locally", "fail locally"),
            (self.count(|test| test.state <= State::NoStatus), "was skipped", "were skipped"),
        ];
        let groups = groups.into_iter().filter(|(count, ..)| *count > 0);
        let mut groups: Vec<_> =
            groups.map(|(count, one, many)| format!("{count} {}", if count == 1 { one } else { many })).collect();
        let last = groups.pop().unwrap_or_default();
        let list = if groups.is_empty() { last } else { format!("{} and {last}", groups.join(", ")) };
        let executed = self.count(|test| matches!(test.state, State::Ran(_)) && !test.is_cached);
        format!("Executed {executed} out of {}: {list}.", counted(self.all.len(), "test"))
    }
}

/// The worst of a test's runs; `None` if some are missing and none has failed.
///
/// Under `--runs_per_test_detects_flakes`, a shard that has passed in some run is flaky at worst.
pub fn test_verdict(runs: &[TestRunResult], flags: &FlagValues) -> Option<Verdict> {
    let detects_flakes = flags[flag::RUNS_PER_TEST_DETECTS_FLAKES];
    let mut best_of_shard = BTreeMap::new();
    for run in runs {
        let best = best_of_shard.entry(run.shard).or_insert(run.verdict);
        *best = run.verdict.min(*best);
    }
    let is_flake = |run: &TestRunResult| detects_flakes && best_of_shard[&run.shard] <= Verdict::Flaky;
    let worst =
        runs.iter().map(|run| if is_flake(run) { run.verdict.min(Verdict::Flaky) } else { run.verdict }).max()?;
    (runs[0].siblings == runs.len() || worst > Verdict::Flaky).then_some(worst)
}

fn case_totals(cases: &[Vec<Case>]) -> String {
    let count = |outcome| cases.iter().flatten().filter(|case| case.outcome == outcome).count();
    let skipped = match count(CaseOutcome::Skipped) {
        0 => String::new(),
        skipped => format!(", {skipped} skipped"),
    };
    let (passing, failing) = (count(CaseOutcome::Passed), count(CaseOutcome::Failed));
    let all = counted(cases.iter().map(Vec::len).sum(), "test case");
    format!("Test cases: finished with {passing} passing{skipped} and {failing} failing out of {all}")
}

impl Test<'_> {
    fn status_line(&self, has_colour: bool) -> String {
        let (status, colour) = match self.state {
            State::Skipped => ("SKIPPED", Colour::Yellow),
            State::NoStatus => ("NO STATUS", Colour::Magenta),
            State::Ran(Verdict::Passed) => ("PASSED", Colour::Green),
            State::Ran(Verdict::Flaky) => ("FLAKY", Colour::Magenta),
            State::Ran(Verdict::TimedOut) => ("TIMEOUT", Colour::Red),
            State::Ran(Verdict::Failed) => ("FAILED", Colour::Red),
            State::FailedToBuild => ("FAILED TO BUILD", Colour::Red),
        };
        let cached = if self.is_cached { "(cached) " } else { "" };
        let width = STATUS_END - 1 - cached.len() - status.len();
        format!("{:width$} {cached}{}", self.target.label.to_string(), paint(has_colour, colour, status))
    }

    /// Of every attempt of every run.
    fn seconds(&self) -> Vec<f64> {
        self.runs.iter().flat_map(|run| &run.attempts).map(|attempt| attempt.wall.as_secs_f64()).collect()
    }

    /// What follows the status: how often the test failed, and how long it took.
    fn statistics(&self) -> String {
        let times = self.seconds();
        let count = times.len();
        let most = times.iter().copied().fold(0.0, f64::max);
        let mut text = String::new();
        if let State::Ran(verdict) = self.state {
            let failed = self.failed_logs().count();
            if count > 1 && failed > 0 {
                let but = if verdict == Verdict::Flaky { ", failed" } else { "" };
                let _ = write!(text, "{but} in {failed} out of {count}");
            }
            let _ = write!(text, " in {most:.1}s");
        }
        if count > 1 {
            let least = times.iter().copied().fold(most, f64::min);
            let mean = times.iter().sum::<f64>() / count as f64;
            let deviation = (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / count as f64).sqrt();
            let _ = write!(
                text,
                "\n  Stats over {count} runs: max = {most:.1}s, min = {least:.1}s, avg = {mean:.1}s, dev = {deviation:.1}s"
            );
        }
        text
    }

    /// For a test that passed close to its timeout, or well within the next shorter one.
    fn timeout_warning(&self) -> Option<String> {
        if self.state != State::Ran(Verdict::Passed) {
            return None;
        }
        let limits = TIMEOUTS.map(|(_, seconds)| seconds as f64);
        let declared = self.target.test.as_ref()?.timeout;
        let class = TIMEOUTS.iter().position(|(class, _)| declared == *class)?;
        let seconds = self.seconds().into_iter().fold(0.0, f64::max);
        let least = if class == 0 { 0.0 } else { limits[class - 1] / 5.0 };
        let better = limits.iter().position(|limit| seconds < limit * 0.75).unwrap_or(limits.len() - 1);
        if (least..limits[class] * 0.9).contains(&seconds) || better == class {
            return None;
        }
        Some(format!(
            "{}: Test execution time ({seconds:.1}s excluding execution overhead) outside of range for {} tests. \
             Consider setting timeout=\"{}\" or size=\"{}\".",
            self.target.label,
            declared.to_uppercase(),
            TIMEOUTS[better].0,
            SIZES[better],
        ))
    }

    fn cases(&self) -> Vec<Case> {
        let last_attempts = self.runs.iter().filter_map(|run| run.attempts.last());
        last_attempts.flat_map(Attempt::cases).collect()
    }

    fn failed_logs(&self) -> impl Iterator<Item = &Path> {
        self.runs.iter().flat_map(|run| {
            let failed = run.attempts.len() - usize::from(run.verdict <= Verdict::Flaky);
            run.attempts[..failed].iter().map(|attempt| attempt.log.as_path())
        })
    }
}
