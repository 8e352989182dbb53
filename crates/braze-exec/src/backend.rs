//! The seam for shared caches and remote execution.

use std::time::Duration;

use braze_core::{Artifact, Name, Result};

use crate::{Content, Job, Status};

/// Sees each command and test that is not up to date, on the job's own thread. Only `--jobs` limits these calls.
pub trait Backend: Sync {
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
    /// As the summary line names it: `remote`, `remote cache hit` or `disk cache hit`.
    pub runner: &'static str,
    /// Outputs that were left in a cache. The backend brings them when a job that runs here needs them.
    pub away: Vec<(Artifact, Content)>,
}
