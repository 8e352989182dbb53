//! The seams for shared caches, remote execution and checks.

use std::time::Duration;

use braze_core::{Artifact, Digest, Name, Result};
use braze_graph::Action;

use crate::{Content, Job, Runner, Status};

/// Sees each command and test that is not up to date, on the job's own thread. Only `--jobs` limits these calls.
pub trait Backend: Sync {
    /// Stands for those of its settings that may change a command's result; `None` if it has none.
    fn settings(&self) -> Option<Digest>;

    /// Puts the job's outputs in place under the execution root, from a cache or by running it elsewhere.
    ///
    /// Old outputs are gone and their folders exist. `None` has the job run here. An error fails the action.
    fn serve(&self, job: &Job) -> Result<Option<Served>>;

    /// Offers a job that has succeeded here, with inputs that stayed as they were. `printed` is its output, and
    /// `outside` the system's headers that it read.
    fn store(&self, job: &Job, printed: &[u8], outside: &[Name]);
}

/// How a job ended, wherever it ran.
pub struct Served {
    pub status: Status,
    /// On both streams.
    pub printed: Vec<u8>,
    pub wall: Duration,
    pub runner: Runner,
    /// Outputs that were left in a cache. The backend brings them when a job that runs here needs them.
    pub away: Vec<(Artifact, Content)>,
}

/// Looks at the commands that really run, on their own threads. Warn through [`braze_core::report`].
///
/// An `Err` fails the action with [`crate::Reason::Refused`], and its text is shown as the command's output.
pub trait Hook: Sync {
    /// The inputs are in place under the execution root. It may be called again for a command that is tried again.
    fn before(&self, action: &Action) -> Result<(), String>;

    /// The outputs are in place too.
    fn after(&self, action: &Action) -> Result<(), String>;
}
