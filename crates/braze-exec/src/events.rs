//! The one stream through which execution tells what happens. The terminal and the summary both follow it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_graph::Action;

use crate::{BuiltFiles, Command, Failure, Job, Served, Sharing, TestRunResult};

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// How many actions the build has, whether or not they need to run.
    Planned(usize),
    /// `stable-status.txt` and `volatile-status.txt` are up to date.
    Stamped,
    /// That many more are behind us, up to date or not.
    Completed(usize),
    /// `slot` is small, and is this action's alone until it is `Finished`.
    Started {
        slot: usize,
        action: &'a Arc<Action>,
    },
    /// What a started action is to run. Told once, however often it is tried.
    Command(&'a Action, &'a Command),
    /// What an action printed although it succeeded.
    Output(&'a Action, &'a [u8]),
    /// How `--fast_compile` has dealt with a C++ compile.
    Compiled(&'a Arc<Action>, &'a Sharing),
    /// An action has made its outputs, or one attempt of a test has its verdict.
    Ran(&'a Action, Runner),
    /// A command or one attempt of a test has ended, well or not. Its outputs are as it left them.
    Spawned(&'a Job<'a>, &'a Served),
    /// All files of the target at this place in the plan are there.
    Built(usize, BuiltFiles<'a>),
    Tested(&'a TestRunResult),
    /// An action has left its slot. It may be started again.
    Finished(&'a Span),
    Failed(&'a Failure),
}

/// Called from many threads at once.
pub trait Listener: Sync {
    fn on(&self, event: Event);
}

/// Where a result came from, in the order of the summary line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runner {
    /// The output base had kept it.
    EarlierResult,
    DiskCache,
    RemoteCache,
    /// Braze itself.
    Internal,
    LinuxSandbox,
    Local,
    ProcessWrapper,
    Remote,
}

impl Runner {
    pub fn is_cache(self) -> bool {
        matches!(self, Self::EarlierResult | Self::DiskCache | Self::RemoteCache)
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EarlierResult => "earlier result",
            Self::DiskCache => "disk cache hit",
            Self::RemoteCache => "remote cache hit",
            Self::Internal => "internal",
            Self::LinuxSandbox => "linux-sandbox",
            Self::Local => "local",
            Self::ProcessWrapper => "processwrapper-sandbox",
            Self::Remote => "remote",
        })
    }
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
    /// `None` if the command did not come to an end.
    pub runner: Option<Runner>,
}

impl Span {
    pub fn runner_name(&self) -> String {
        self.runner.map(|runner| runner.to_string()).unwrap_or_default()
    }
}
