//! Tests. Each run of each shard becomes an action of its own, whose failure is a result rather than an error.

mod action;
mod archive;
mod run;
mod xml;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use braze_core::Label;
use braze_graph::{Action, Plan, Request};
use parking_lot::Mutex;

pub use self::action::TestRun;
use crate::build::Build;
use crate::graph::NodeId;
use crate::{Event, TestOptions};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passed,
    /// It passed after failing.
    Flaky,
    TimedOut,
    Failed,
}

/// One run of one shard.
#[derive(Clone, Debug)]
pub struct TestRunResult {
    /// The target's place in the plan.
    pub target: usize,
    pub label: Label,
    /// Such as `//a:b (shard 1 of 3)`.
    pub title: String,
    /// How many results the target has when all are in.
    pub siblings: usize,
    pub verdict: Verdict,
    pub is_cached: bool,
    /// Each attempt's time and log; all but the last failed.
    pub attempts: Vec<(Duration, PathBuf)>,
}

pub struct Tests<'a> {
    runs: Vec<TestRun<'a>>,
    /// The node of the first run: they follow the plan's actions.
    first_node: usize,
    results: Mutex<Vec<(NodeId, TestRunResult)>>,
}

impl<'a> Tests<'a> {
    pub fn new(plan: &'a Plan, options: Option<&'a TestOptions>) -> Self {
        let mut runs = Vec::new();
        for (index, target) in plan.targets.iter().enumerate().filter(|(_, target)| target.request == Request::Build) {
            runs.extend(options.into_iter().flat_map(|options| TestRun::all_of(plan, index, target, options)));
        }
        Self { runs, first_node: plan.actions.len(), results: Mutex::default() }
    }

    pub fn actions(&self) -> impl Iterator<Item = &Arc<Action>> {
        self.runs.iter().map(|run| &run.action)
    }

    pub fn run_at(&self, node: NodeId) -> Option<&TestRun<'a>> {
        self.runs.get((node as usize).checked_sub(self.first_node)?)
    }

    pub fn accepts_cached(&self, node: NodeId) -> bool {
        self.run_at(node).is_none_or(|run| run.accepts_cached)
    }

    /// To be called for every action that is up to date.
    pub fn note_cached(&self, build: &Build, node: NodeId) {
        let Some(run) = self.run_at(node) else { return };
        let attempt = (build.last_wall(&run.action).unwrap_or_default(), build.layout.location(run.log().path()));
        self.report(build, node, TestRunResult { is_cached: true, ..run.result(Verdict::Passed, vec![attempt]) });
    }

    fn report(&self, build: &Build, node: NodeId, result: TestRunResult) {
        build.listener.on(Event::Tested(&result));
        self.results.lock().push((node, result));
    }

    pub fn results(&self) -> Vec<TestRunResult> {
        let mut results = std::mem::take(&mut *self.results.lock());
        results.sort_unstable_by_key(|(node, _)| *node);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// For `braze run`: the command that starts a test in the execution root as `braze test` would, but unsharded.
pub fn command_to_run_test(plan: &Plan, options: &TestOptions) -> Option<braze_core::Result<crate::Command>> {
    let run = TestRun::all_of(plan, 0, plan.targets.first()?, options).into_iter().next()?;
    Some(crate::Command::of(&run.action, run.action.spawn()?, &braze_graph::NoTrees))
}
