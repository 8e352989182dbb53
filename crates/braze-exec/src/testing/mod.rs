//! Tests. Each run of each shard becomes an action of its own, whose failure is a result rather than an error.

mod action;
mod cases;
pub mod coverage;
mod results;
mod undeclared;
mod xml;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use braze_core::Label;
use braze_graph::{Action, Plan, Request};

pub use self::action::{TestGrid, TestRun, time_limit};
pub use self::cases::{Case, CaseOutcome};
pub use self::results::Results;
use crate::graph::NodeId;
use crate::{Runner, Status, TestOptions};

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
    // Both count from 0.
    pub run: u32,
    pub shard: u32,
    /// Such as `//a:b (shard 1 of 3)`.
    pub title: String,
    /// How many results the target has when all are in.
    pub siblings: usize,
    pub verdict: Verdict,
    pub is_cached: bool,
    /// All but the last failed.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub wall: Duration,
    pub log: PathBuf,
    pub status: Status,
    /// `None` for a pass that was still up to date.
    pub runner: Option<Runner>,
}

impl Attempt {
    /// From its `test.xml`.
    pub fn cases(&self) -> Vec<Case> {
        cases::read(&self.log.with_extension("xml"))
    }
}

pub struct Tests<'a> {
    runs: Vec<TestRun<'a>>,
    /// The node of the first run: they follow the plan's actions.
    first_node: usize,
}

impl<'a> Tests<'a> {
    pub fn new(plan: &'a Plan, options: Option<&'a TestOptions>) -> Self {
        let mut runs = Vec::new();
        for (index, target) in plan.targets.iter().enumerate().filter(|(_, target)| target.request == Request::Build) {
            runs.extend(options.into_iter().flat_map(|options| TestRun::all_of(plan, index, target, options)));
        }
        Self { runs, first_node: plan.actions.len() }
    }

    pub fn actions(&self) -> impl Iterator<Item = &Arc<Action>> {
        self.runs.iter().map(|run| &run.action)
    }

    pub fn run_at(&self, node: NodeId) -> Option<&TestRun<'a>> {
        self.runs.get((node as usize).checked_sub(self.first_node)?)
    }
}

/// For `braze run`: the command that starts a test in the execution root as `braze test` would, but unsharded.
pub fn command_to_run_test(plan: &Plan, options: &TestOptions) -> Option<braze_core::Result<crate::Command>> {
    let run = TestRun::all_of(plan, 0, plan.targets.first()?, options).into_iter().next()?;
    Some(crate::Command::of(&run.action, run.action.spawn()?, &braze_graph::NoTrees))
}
