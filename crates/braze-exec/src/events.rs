//! What execution tells the terminal, and where checks can step in.

use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::{Error, Result};
use braze_graph::{Action, Spawn, Trees};

use crate::{Status, TestRunResult};

/// A command as it runs in the execution root.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Sorted by name.
    pub environment: Vec<(String, String)>,
    /// Paths under the execution root, with their text.
    pub param_files: Vec<(String, String)>,
}

impl Command {
    pub fn of(action: &Action, spawn: &Spawn, trees: &dyn Trees) -> Result<Self> {
        let expanded = spawn.command.expand(trees, action.outputs[0])?;
        let environment =
            spawn.environment.resolve().iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Ok(Self { words: expanded.words, environment, param_files: expanded.param_files })
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

pub struct Failure {
    /// `None` for a missing source that was asked for itself.
    pub action: Option<Arc<Action>>,
    pub reason: Reason,
    /// What the command printed, on both streams.
    pub output: Vec<u8>,
}

pub enum Reason {
    Command(Command, Status),
    /// Anything but the command's own verdict: a missing input or output, or an undeclared header.
    Error(Error),
}

pub enum Event<'a> {
    /// How many actions the build has, whether or not they need to run.
    Planned(usize),
    /// That many more are behind us.
    Completed(usize),
    /// `slot` is small, and is this action's alone until it is `Idle`.
    Running {
        slot: usize,
        action: &'a Arc<Action>,
    },
    Idle {
        slot: usize,
    },
    Command(&'a Action, &'a Command),
    /// What an action printed although it succeeded.
    Output(&'a Action, &'a [u8]),
    Failed(&'a Failure),
    Tested(&'a TestRunResult),
}

/// Called from many threads at once.
pub trait Listener: Sync {
    fn on(&self, event: Event);
}

/// Looks at the commands that really run, on their own threads. Warn through [`braze_core::report`].
///
/// An `Err` fails the action with [`Status::Refused`], and its text is shown as the command's output.
pub trait Hook: Sync {
    /// The inputs are in place under the execution root. It may be called again for a command that is tried again.
    fn before(&self, action: &Action, command: &Command) -> Result<(), String>;

    /// The outputs are in place too.
    fn after(&self, action: &Action, command: &Command) -> Result<(), String>;
}

/// One command's time in its slot.
#[derive(Clone)]
pub struct Span {
    pub action: Arc<Action>,
    pub slot: usize,
    pub start: Instant,
    pub wall: Duration,
    /// In bytes; 0 when small or unknown.
    pub peak_memory: u64,
    /// As the summary line names it; empty if the command did not come to an end.
    pub runner: &'static str,
}

#[derive(Default)]
pub struct Summary {
    /// For each of the plan's targets, whether all its files were built.
    pub built: Vec<bool>,
    /// For each target, whether something that it needs has failed, rather than just not been reached.
    pub failed: Vec<bool>,
    /// In the order of the plan's targets, then by run and shard. Runs that never started are missing.
    pub tests: Vec<TestRunResult>,
    /// Failed actions and missing files; failed tests are not among them.
    pub failures: usize,
    /// The actions that did not need to run.
    pub up_to_date: usize,
    /// How many actions each runner, such as `linux-sandbox`, took on.
    pub processes: Vec<(&'static str, usize)>,
    pub spans: Vec<Span>,
    /// Preparing the execution root and the graph, which one thread does alone.
    pub setup: Duration,
    /// How long the scheduler's lock was held.
    pub in_lock: Duration,
    /// The chain of commands, each needing the one before, that took longest.
    pub critical_path: Vec<Span>,
}
