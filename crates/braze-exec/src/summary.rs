//! What a build came to, gathered from its events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use braze_graph::Action;
use parking_lot::Mutex;

use crate::{Event, Listener, Runner, Sharing, Span, TestRunResult};

#[derive(Default)]
pub struct Summary {
    /// For each of the plan's targets, whether all its files were built.
    pub built: Vec<bool>,
    /// For each target, whether something that it needs has failed, rather than just not been reached.
    pub failed: Vec<bool>,
    /// For each target, a failed action that it needs.
    pub causes: Vec<Option<Arc<Action>>>,
    /// In the order of the plan's targets, then by run and shard. Runs that never started are missing.
    pub tests: Vec<TestRunResult>,
    /// Failed actions and missing files; failed tests are not among them.
    pub failures: usize,
    /// The actions that are done, whether or not they had to run.
    pub completed: usize,
    /// The actions that did not need to run.
    pub up_to_date: usize,
    /// How many actions each runner took on.
    pub processes: BTreeMap<Runner, usize>,
    /// Under `--fast_compile`, each C++ compile that was to run here.
    pub compiles: Vec<(Arc<Action>, Sharing)>,
    pub spans: Vec<Span>,
    /// Preparing the execution root and the graph, which one thread does alone.
    pub setup: Duration,
    /// How long the scheduler's lock was held.
    pub in_lock: Duration,
    /// The chain of commands, each needing the one before, that took longest.
    pub critical_path: Vec<Span>,
}

/// Passes each event on, and keeps what the summary needs of it.
pub struct Tally<'a> {
    next: &'a dyn Listener,
    summary: Mutex<Summary>,
}

impl<'a> Tally<'a> {
    pub fn new(next: &'a dyn Listener) -> Self {
        // Preparing the execution root counts, so that even a no-op has the summary line that scripts expect.
        let processes = BTreeMap::from([(Runner::Internal, 1)]);
        Self { next, summary: Mutex::new(Summary { processes, ..Summary::default() }) }
    }

    /// The parts of the summary that events tell.
    pub fn take(&self) -> Summary {
        let mut summary = std::mem::take(&mut *self.summary.lock());
        summary.tests.sort_unstable_by_key(|result| (result.target, result.run, result.shard));
        summary.compiles.sort_by_key(|(action, _)| action.outputs[0].path().as_str());
        summary
    }
}

impl Listener for Tally<'_> {
    fn on(&self, event: Event) {
        match event {
            Event::Completed(count) => self.summary.lock().completed += count,
            Event::Ran(_, runner) => *self.summary.lock().processes.entry(runner).or_default() += 1,
            Event::Compiled(action, sharing) => self.summary.lock().compiles.push((action.clone(), sharing.clone())),
            Event::Tested(result) => self.summary.lock().tests.push(result.clone()),
            Event::Finished(span) => self.summary.lock().spans.push(span.clone()),
            _ => {}
        }
        self.next.on(event);
    }
}
