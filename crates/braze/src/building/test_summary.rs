//! The table of tests that ends `braze test`.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use braze_core::Label;
use braze_exec::{TestRunResult, Verdict};
use braze_graph::Request;
use braze_options::{TestSummary, flag};
use regex::Regex;

use super::{Built, Session, counted};
use crate::terminal::{Colour, paint};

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
    label: Label,
    state: State,
    is_cached: bool,
    runs: &'a [TestRunResult],
}

pub struct Tests<'a>(Vec<Test<'a>>);

impl<'a> Tests<'a> {
    pub fn of(built: &'a Built) -> Self {
        let Built { plan, summary, .. } = built;
        let mut tests = Vec::new();
        for (index, target) in plan
            .targets
            .iter()
            .enumerate()
            .filter(|(_, target)| target.test.is_some() || target.request == Request::Skipped { is_test: true })
        {
            let [start, end] = [index, index + 1].map(|index| summary.tests.partition_point(|run| run.target < index));
            let runs = &summary.tests[start..end];
            let is_whole = runs.first().is_some_and(|run| run.siblings == runs.len());
            let state = match (target.request, runs.iter().map(|run| run.verdict).max()) {
                (Request::Skipped { .. }, _) => State::Skipped,
                (_, Some(worst)) if is_whole || worst > Verdict::Flaky => State::Ran(worst),
                _ if summary.failed[index] => State::FailedToBuild,
                _ => State::NoStatus,
            };
            tests.push(Test {
                label: target.label,
                state,
                is_cached: is_whole && runs.iter().all(|run| run.is_cached),
                runs,
            });
        }
        tests.sort_unstable_by_key(|test| (test.state, !test.is_cached, test.label));
        Self(tests)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|test| test.state == State::Skipped)
    }

    pub fn failed(&self) -> usize {
        self.count(|test| matches!(test.state, State::Ran(Verdict::Failed | Verdict::TimedOut)))
    }

    fn count(&self, is_counted: impl Fn(&Test) -> bool) -> usize {
        self.0.iter().filter(|test| is_counted(test)).count()
    }

    pub fn print(&self, session: &Session) {
        let style = session.invocation.flags[flag::TEST_SUMMARY];
        if style == TestSummary::None || self.0.is_empty() {
            return;
        }
        let is_detailed = matches!(style, TestSummary::Detailed | TestSummary::DetailedUncached);
        let is_shown = |test: &&Test| match style {
            TestSummary::Terse => test.state > State::Ran(Verdict::Passed),
            TestSummary::ShortUncached | TestSummary::DetailedUncached => !test.is_cached,
            _ => true,
        };
        session.terminal.data(|out, has_colour| {
            for test in self.0.iter().filter(is_shown) {
                out.write_all(test.lines(has_colour, is_detailed).as_bytes())?;
            }
            if is_detailed || style == TestSummary::Testcase {
                let cases: Vec<_> = self.0.iter().flat_map(Test::cases).collect();
                let (all, failing) = (cases.len(), cases.iter().filter(|(_, has_failed)| *has_failed).count());
                writeln!(
                    out,
                    "Test cases: finished with {} passing and {failing} failing out of {}",
                    all - failing,
                    counted(all, "test case")
                )?;
            }
            writeln!(out, "\n{}", self.totals())
        });
    }

    fn totals(&self) -> String {
        let groups = [
            (
                self.count(|test| matches!(test.state, State::Ran(Verdict::Passed | Verdict::Flaky))),
                "test passes",
                "tests pass",
            ),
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
        format!("Executed {executed} out of {}: {list}.", counted(self.0.len(), "test"))
    }
}

impl Test<'_> {
    fn lines(&self, has_colour: bool, with_cases: bool) -> String {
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
        let mut text = format!("{:width$} {cached}{}", self.label.to_string(), paint(has_colour, colour, status));
        let times: Vec<f64> =
            self.runs.iter().flat_map(|run| &run.attempts).map(|(wall, _)| wall.as_secs_f64()).collect();
        let failed: Vec<&Path> = self.runs.iter().flat_map(failed_logs).collect();
        let (count, most) = (times.len(), times.iter().copied().fold(0.0, f64::max));
        if let State::Ran(verdict) = self.state {
            if count > 1 && !failed.is_empty() {
                let _ = write!(
                    text,
                    "{} in {} out of {count}",
                    if verdict == Verdict::Flaky { ", failed" } else { "" },
                    failed.len()
                );
            }
            let _ = write!(text, " in {most:.1}s");
        }
        if count > 1 {
            let (least, mean) = (times.iter().copied().fold(most, f64::min), times.iter().sum::<f64>() / count as f64);
            let deviation = (times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / count as f64).sqrt();
            let _ = write!(
                text,
                "\n  Stats over {count} runs: max = {most:.1}s, min = {least:.1}s, avg = {mean:.1}s, dev = {deviation:.1}s"
            );
        }
        text.extend(failed.iter().map(|log| format!("\n  {}", log.display())));
        let failed_cases = with_cases.then(|| self.cases()).into_iter().flatten().filter(|(_, has_failed)| *has_failed);
        text.extend(
            failed_cases.map(|(case, _)| format!("\n    {}  {case}", paint(has_colour, Colour::Red, "FAILED"))),
        );
        text + "\n"
    }

    /// The name of each case in `test.xml`, and whether it failed.
    fn cases(&self) -> Vec<(String, bool)> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^[^>]*?\sname="([^"]*)""#).expect("a literal"));
        static CLASS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"^[^>]*?\sclassname="([^"]+)""#).expect("a literal"));
        let case = |element: &str| {
            let element = element.split("</testcase>").next().unwrap_or(element);
            let names: Vec<_> = [&CLASS, &NAME]
                .iter()
                .filter_map(|pattern| Some(pattern.captures(element)?.get(1)?.as_str()))
                .collect();
            (names.join("."), element.contains("<failure") || element.contains("<error"))
        };
        let reports =
            self.runs.iter().filter_map(|run| fs::read_to_string(run.attempts.last()?.1.with_extension("xml")).ok());
        reports.flat_map(|report| report.split("<testcase").skip(1).map(case).collect::<Vec<_>>()).collect()
    }
}

fn failed_logs(run: &TestRunResult) -> impl Iterator<Item = &Path> {
    let failed = run.attempts.len() - usize::from(run.verdict <= Verdict::Flaky);
    run.attempts[..failed].iter().map(|(_, log)| log.as_path())
}
