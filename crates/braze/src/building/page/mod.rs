//! `--report`: one page about a build, which needs no other file, no script and no network.

mod charts;
mod html;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use braze_core::{Error, Name, report, shell};
use braze_exec::{Attempt, Span, Summary, TestRunResult, Verdict};
use braze_explain::Finding;
use braze_options::{Invocation, flag, without_secrets};

use self::html::{Html, element, sequence, table, text};
use super::sharing;
use crate::exit::Exit;

const STYLE: &str = include_str!("style.css");
const MOST_ROWS: usize = 15;

/// What there is to say about one command.
pub struct Build<'a> {
    pub invocation: &'a Invocation,
    pub exit: Exit,
    pub start: Instant,
    pub findings: &'a [Finding],
    /// Empty if the build failed before any action could run.
    pub summary: &'a Summary,
}

/// A page that cannot be written does not change the build's verdict.
pub fn write_if_asked(build: &Build) {
    let Some(path) = build.invocation.path_flag(flag::REPORT) else { return };
    match fs::write(&path, build.page()) {
        Ok(()) => report::info(format_args!("Report written to {}", path.display())),
        Err(cause) => report::warning(Error::io("write the report", &path, &cause)),
    }
}

impl Build<'_> {
    fn page(&self) -> String {
        let (elapsed, spans) = (self.start.elapsed(), &self.summary.spans);
        let (verdict, mood) = match self.exit {
            Exit::Success => ("Succeeded".to_owned(), "good"),
            exit => (format!("Failed with exit code {}", exit as i32), "bad"),
        };
        let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let words: Vec<String> = without_secrets(&words).iter().map(|word| as_typed(word)).collect();
        let command = format!("braze {}", words.join(" "));
        let axis = charts::Axis { start: self.start, length: elapsed };
        let body = sequence([
            element("h1", &[("class", mood)], text(&verdict)),
            element("pre", &[], text(command)),
            self.figures(elapsed),
            section("Failures", self.findings.iter().map(finding).collect()),
            section("Tests that did not pass at once", self.troubled_tests()),
            section("Timeline", charts::timeline(self.summary, &axis)),
            section("Memory", charts::memory(spans, &axis)),
            section("Critical path", span_table(self.summary.critical_path.iter())),
            section("Longest commands", span_table(greatest(spans, |span| span.wall))),
            section("Largest commands", span_table(greatest(spans, |span| span.peak_memory))),
            section("Commands by kind", kinds(spans)),
            section("Shared compiles", self.sharing()),
            section("Where results came from", self.sources()),
        ]);
        html::document(&format!("{verdict}: braze {}", self.invocation.command), STYLE, body)
    }

    fn figures(&self, elapsed: Duration) -> Html {
        let summary = self.summary;
        let cached = summary.processes.iter().filter(|(runner, _)| runner.is_cache());
        let cached = summary.up_to_date + cached.map(|(_, count)| count).sum::<usize>();
        let largest = summary.spans.iter().map(|span| span.peak_memory).max().unwrap_or(0);
        let figures = [
            (seconds(elapsed), "elapsed"),
            (seconds(summary.critical_path.iter().map(|span| span.wall).sum()), "on the critical path"),
            (summary.spans.len().to_string(), "commands"),
            (cached.to_string(), "actions up to date or cached"),
        ];
        let figures = figures.into_iter().chain((largest > 0).then(|| (mebibytes(largest), "in the largest command")));
        let figure = |(value, meaning)| element("li", &[], sequence([element("b", &[], text(value)), text(meaning)]));
        element("ul", &[("class", "figures")], figures.map(figure).collect())
    }

    fn troubled_tests(&self) -> Html {
        let row = |run: &TestRunResult| {
            let verdict = match run.verdict {
                Verdict::Passed => return None,
                Verdict::Flaky => "flaky",
                Verdict::TimedOut => "timed out",
                Verdict::Failed => "failed",
            };
            let Attempt { wall, log, .. } = run.attempts.first()?;
            Some([run.title.clone(), verdict.to_owned(), log.display().to_string(), seconds(*wall)])
        };
        table(["Test", "Verdict", "Log", "Time"], 3, self.summary.tests.iter().filter_map(row))
    }

    fn sharing(&self) -> Html {
        let row = |(reason, sources): (String, Vec<&str>)| [reason, sources.join(" "), sources.len().to_string()];
        let rows = sharing::reasons(self.summary).into_iter().map(row);
        let reasons = table(["Why it ran plainly", "Sources", "Compiles"], 2, rows);
        sharing::sentence(self.summary).map(|it| element("p", &[], text(it))).into_iter().chain([reasons]).collect()
    }

    fn sources(&self) -> Html {
        let counts = self.summary.processes.iter().map(|(runner, count)| (runner.to_string(), *count));
        let counts = counts.chain([("up to date".to_owned(), self.summary.up_to_date)]);
        let rows = counts.filter(|(_, count)| *count > 0).map(|(source, count)| [source, count.to_string()]);
        table(["Source", "Actions"], 1, rows)
    }
}

/// Quotes a flag's value rather than the whole flag.
fn as_typed(word: &str) -> String {
    let parts = word.split('=').map(|part| if part.is_empty() { part.into() } else { shell::quote(part) });
    parts.collect::<Vec<_>>().join("=")
}

fn section(heading: &str, contents: Html) -> Html {
    if contents.is_empty() { contents } else { sequence([element("h2", &[], text(heading)), contents]) }
}

fn finding(finding: &Finding) -> Html {
    let fix = |fix: &braze_explain::Fix| {
        let flags: Vec<_> = fix.flags.iter().map(|flag| as_typed(flag)).collect();
        let flags = (!flags.is_empty()).then(|| element("pre", &[], text(flags.join(" "))));
        element("li", &[], [text(&fix.text)].into_iter().chain(flags).collect())
    };
    let evidence: Vec<&str> = [&finding.evidence].into_iter().chain(&finding.details).map(String::as_str).collect();
    let subject: Vec<&str> = finding.target.iter().chain([&finding.cause]).map(String::as_str).collect();
    let contents = [
        element("h3", &[], text(&finding.summary)),
        element("p", &[("class", "aside")], text(subject.join(", "))),
        element("pre", &[], text(evidence.join("\n"))),
        element("ul", &[], finding.fixes.iter().map(fix).collect()),
    ];
    element("article", &[], sequence(contents))
}

fn greatest<K: Ord + Default>(spans: &[Span], measure: fn(&Span) -> K) -> impl Iterator<Item = &Span> {
    let mut measured: Vec<&Span> = spans.iter().filter(|span| measure(span) != K::default()).collect();
    measured.sort_by_key(|span| Reverse(measure(span)));
    measured.into_iter().take(MOST_ROWS)
}

fn span_table<'a>(spans: impl Iterator<Item = &'a Span>) -> Html {
    let row = |span: &Span| {
        [span.action.describe(), span.action.owner.label.to_string(), seconds(span.wall), mebibytes(span.peak_memory)]
    };
    table(["Command", "Target", "Time", "Memory"], 2, spans.map(row))
}

/// The mnemonics with their spans, the most time first.
fn by_mnemonic(spans: &[Span]) -> Vec<(Name, Vec<&Span>)> {
    let mut groups: BTreeMap<Name, Vec<&Span>> = BTreeMap::new();
    spans.iter().for_each(|span| groups.entry(span.action.mnemonic).or_default().push(span));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_cached_key(|(_, spans)| Reverse(total_time(spans)));
    groups
}

fn total_time(spans: &[&Span]) -> Duration {
    spans.iter().map(|span| span.wall).sum()
}

fn kinds(spans: &[Span]) -> Html {
    let row = |(mnemonic, spans): (Name, Vec<&Span>)| {
        let largest = spans.iter().map(|span| span.peak_memory).max().unwrap_or(0);
        [mnemonic.to_string(), spans.len().to_string(), seconds(total_time(&spans)), mebibytes(largest)]
    };
    table(["Mnemonic", "Commands", "Time in all", "Most memory"], 1, by_mnemonic(spans).into_iter().map(row))
}

fn seconds(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.2} s", time.as_secs_f64()),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

fn mebibytes(bytes: u64) -> String {
    if bytes == 0 { "–".to_owned() } else { format!("{} MiB", bytes.div_ceil(1 << 20)) }
}
