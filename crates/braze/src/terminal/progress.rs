//! What is going on now, as a few lines for a terminal or one line now and then for a pipe.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_graph::Action;

const MOST_ACTIONS_SHOWN: usize = 8;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Progress {
    started: Instant,
    last_line: Instant,
    /// Of loading and analysis.
    pub activity: String,
    /// `None` until execution starts.
    pub total: Option<usize>,
    pub done: usize,
    /// By slot.
    pub running: BTreeMap<usize, (Instant, Arc<Action>)>,
}

impl Progress {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            started: now,
            last_line: now,
            activity: "Analyzing".into(),
            total: None,
            done: 0,
            running: BTreeMap::new(),
        }
    }

    /// None is wide enough to wrap, which would spoil the count of lines to erase.
    pub fn lines(&self, columns: usize, rows: usize) -> Vec<String> {
        let mut lines = vec![self.heading()];
        let running = self.longest_running(MOST_ACTIONS_SHOWN.min(rows.saturating_sub(2)));
        lines.extend(running.into_iter().map(|action| format!("    {action}")));
        if self.running.len() > 1 {
            lines[0] += &format!(" {} actions running", self.running.len());
        }
        lines.iter().map(|line| shorten(line, columns.saturating_sub(1))).collect()
    }

    /// The pauses grow with the build, so that a log of hours stays short.
    pub fn line_if_due(&mut self) -> Option<String> {
        if self.last_line.elapsed() < (self.started.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE) {
            return None;
        }
        self.last_line = Instant::now();
        let mut parts = vec![self.heading()];
        parts.extend(self.longest_running(1));
        parts.extend((self.running.len() > 1).then(|| format!("... ({} actions running)", self.running.len())));
        Some(shorten(&parts.join(" "), usize::MAX))
    }

    fn heading(&self) -> String {
        match self.total {
            Some(total) => format!("[{} / {total}]", self.done),
            None => format!("{}; {}s", self.activity, self.started.elapsed().as_secs()),
        }
    }

    fn longest_running(&self, most: usize) -> Vec<String> {
        let mut running: Vec<_> = self.running.values().collect();
        running.sort_unstable_by_key(|(start, _)| *start);
        let describe = |(start, action): &(Instant, Arc<Action>)| {
            format!("{}; {}s", super::messages::title(action), start.elapsed().as_secs())
        };
        running.into_iter().take(most).map(describe).collect()
    }
}

/// Cuts from the middle, since the end of a path tells most. Any character outside ASCII may take two columns.
fn shorten(line: &str, columns: usize) -> String {
    let chars: Vec<char> = line.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let room = columns.saturating_sub(chars.iter().filter(|c| !c.is_ascii()).count()).max(columns / 2);
    if chars.len() <= room {
        return chars.into_iter().collect();
    }
    let (head, tail) = (room / 3, (room - room / 3).saturating_sub(3));
    chars[..head].iter().chain(&['.'; 3]).chain(&chars[chars.len() - tail..]).take(room).collect()
}
