//! What execution tells the terminal, and where checks can step in.

use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::{Error, Result};
use braze_graph::Action;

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
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

pub struct Failure {
    pub action: Arc<Action>,
    pub reason: Reason,
    /// What the command printed, on both streams.
    pub output: Vec<u8>,
}

pub enum Reason {
    Command(Command, Status),
    /// Anything but the command's own verdict: a missing input or output, an undeclared header, a hook's objection.
    Error(Error),
}

pub enum Event<'a> {
    /// How many actions the build has, whether or not they need to run.
    Planned(usize),
    /// That many more are behind us.
    Completed(usize),
    /// `slot` is small, and is this action's alone until it is `Idle`.
    Running { slot: usize, action: &'a Arc<Action> },
    Idle { slot: usize },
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
pub trait Hook: Sync {
    /// The inputs are in place under the execution root. An error fails the action without running it.
    fn before(&self, _action: &Arc<Action>, _command: &Command) -> Result<()> {
        Ok(())
    }

    /// The outputs are in place too. An error fails the action, and the next build runs it again.
    fn after(&self, _action: &Arc<Action>, _command: &Command) -> Result<()> {
        Ok(())
    }

    /// Called for every failed action, once the failure is on the screen.
    fn failed(&self, _failure: &Failure) {}
}

/// One command's time in its slot.
#[derive(Clone)]
pub struct Span {
    pub action: Arc<Action>,
    pub slot: usize,
    pub start: Instant,
    pub wall: Duration,
}

#[derive(Default)]
pub struct Summary {
    /// For each of the plan's targets, whether all its files were built.
    pub built: Vec<bool>,
    /// In the order of the plan's targets, then by run and shard. Runs that never started are missing.
    pub tests: Vec<TestRunResult>,
    /// Failed actions and missing files; failed tests are not among them.
    pub failures: usize,
    /// How many actions each runner, such as `linux-sandbox`, took on.
    pub processes: Vec<(&'static str, usize)>,
    pub spans: Vec<Span>,
    /// The chain of commands, each needing the one before, that took longest.
    pub critical_path: Vec<Span>,
}
