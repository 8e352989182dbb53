//! What one build leaves for the next: the digests of files and the results of actions.

mod files;
mod log;
mod record;
mod table;

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use braze_core::{Digest, Error, Name, Result};

pub use self::files::{Content, ContentKind, Files, coarse_now_ns};
use self::log::{History, Log};
pub use self::record::{ActionRecord, Success};
use crate::Layout;

pub struct State {
    pub(crate) log: Log,
    /// Tells this build's records from earlier ones'. Only explanations depend on it.
    pub(crate) started_ns: i64,
}

impl State {
    const ACTIONS: &str = "actions";

    /// The first output and the key of each action whose last run succeeded, sorted.
    pub fn successes(output_base: &Path) -> Vec<(Name, Digest)> {
        let mut all = Vec::new();
        for (output, record) in History::read(&output_base.join(Layout::STATE).join(Self::ACTIONS)).into_maps().1 {
            if let Some(success) = record.success {
                all.push((output, Digest::of(format!("{:?}", success.key))));
            }
        }
        all.sort_unstable_by_key(|(output, _)| *output);
        all
    }

    /// Needs no plan, so it can go on beside loading one. The caller holds the output base's lock.
    pub fn open(output_base: &Path) -> Result<Self> {
        let folder = output_base.join(Layout::STATE);
        std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
        let log = Log::open(&folder.join(Self::ACTIONS))?;
        let started_ns = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64);
        Ok(Self { log, started_ns })
    }
}
