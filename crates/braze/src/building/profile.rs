//! `--profile`: where the time went, as a trace that Perfetto opens and as a few lines on the screen.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use braze_core::{Error, report};
use braze_exec::{Span, Summary};
use braze_options::{Invocation, flag};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The rows of the trace; those of the job slots follow.
const ROWS: [&str; 3] = ["Main thread", "Beside the main thread", "Critical path"];
const MOST_STEPS_SHOWN: usize = 10;

pub struct Phases {
    started: Instant,
    done: Mutex<Vec<Phase>>,
}

struct Phase {
    name: &'static str,
    row: usize,
    start: Instant,
    wall: Duration,
}

impl Phases {
    pub fn new(started: Instant) -> Self {
        Self { started, done: Mutex::default() }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn time<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        self.time_in_row(0, name, work)
    }

    /// For work that overlaps the other phases.
    pub fn beside<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        self.time_in_row(1, name, work)
    }

    fn time_in_row<T>(&self, row: usize, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.done.lock().push(Phase { name, row, start, wall: start.elapsed() });
        result
    }
}

pub fn write(invocation: &Invocation, phases: &Phases, summary: &Summary) {
    let Some(path) = invocation.workspace_path_flag(flag::PROFILE) else { return };
    match write_trace(&path, &trace(phases, summary)) {
        Ok(()) => report::info(format_args!("The profile is in {}\n{}", path.display(), overview(phases, summary))),
        Err(cause) => report::warning(Error::io("write the profile", &path, &cause)),
    }
}

fn write_trace(path: &Path, events: &[Value]) -> io::Result<()> {
    let lines: Vec<_> = events.iter().map(Value::to_string).collect();
    let text = format!("{{\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"));
    if path.extension().is_some_and(|extension| extension == "gz") {
        return write_gzip(&mut File::create(path)?, text.as_bytes());
    }
    fs::write(path, text)
}

pub fn write_gzip(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let mut packed = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
    packed.write_all(bytes)?;
    packed.finish().map(drop)
}

fn trace(phases: &Phases, summary: &Summary) -> Vec<Value> {
    let slots = summary.spans.iter().map(|span| span.slot + 1).max().unwrap_or(0);
    let rows = ROWS.map(String::from).into_iter().chain((1..=slots).map(|slot| format!("Job {slot}")));
    let mut events: Vec<_> = rows
        .enumerate()
        .map(|(row, name)| json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": row, "args": {"name": name}}))
        .collect();
    let event = |name: &str, category: &str, row: usize, start: Instant, wall: Duration, details: Value| {
        let (start, wall) = (start.duration_since(phases.started).as_micros() as u64, wall.as_micros() as u64);
        json!({"name": name, "cat": category, "ph": "X", "pid": 1, "tid": row, "ts": start, "dur": wall, "args": details})
    };
    let of_span = |span: &Span, category, row| {
        let action = &span.action;
        let details = json!({
            "target": action.owner.label.to_string(), "mnemonic": action.mnemonic.as_str(), "runner": span.runner_name(),
            "peak_memory_bytes": span.peak_memory,
        });
        event(&action.describe(), category, row, span.start, span.wall, details)
    };
    for phase in phases.done.lock().iter() {
        events.push(event(phase.name, "build phase", phase.row, phase.start, phase.wall, json!({})));
    }
    events.extend(summary.critical_path.iter().map(|span| of_span(span, "critical path component", ROWS.len() - 1)));
    events.extend(summary.spans.iter().map(|span| of_span(span, "action processing", ROWS.len() + span.slot)));
    events
}

fn overview(phases: &Phases, summary: &Summary) -> String {
    let line = |wall: Duration, what: &str| format!("  {:9.3}s  {what}", wall.as_secs_f64());
    let mut lines = vec!["Phases:".to_owned()];
    for phase in phases.done.lock().iter() {
        let overlaps = if phase.row > 0 { " (meanwhile)" } else { "" };
        lines.push(line(phase.wall, &format!("{}{overlaps}", phase.name)));
    }
    lines.push(line(summary.setup, "Of execution, on one thread before the first action"));
    lines.push(line(summary.in_lock, "Of execution, in the scheduler's lock"));
    if summary.spans.is_empty() {
        return lines.join("\n");
    }
    lines.push(line(summary.spans.iter().map(|span| span.wall).sum(), "All commands together"));
    let mut walls: Vec<_> = summary.critical_path.iter().map(|span| span.wall).collect();
    walls.sort_unstable_by(|left, right| right.cmp(left));
    let shortest_shown = walls.get(MOST_STEPS_SHOWN - 1).copied().unwrap_or_default();
    lines.push(format!("Critical path, {}:", super::counted(walls.len(), "command")));
    let shown = summary.critical_path.iter().filter(|span| span.wall >= shortest_shown);
    lines.extend(shown.map(|span| line(span.wall, &span.action.describe())));
    lines.join("\n")
}
