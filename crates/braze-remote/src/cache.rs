//! One cache during one build. Whatever goes wrong with it, the build goes on as after a miss.

use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::report;
use braze_exec::Runner;
use braze_graph::Spawn;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::blob::{Blob, Key};
use crate::collect::Outcome;
use crate::fault::{Context, Fault, Kind, Result};
use crate::request::Request;
use crate::restore::{Restored, Restorer};
use crate::store::Store;

/// How long a cache that has failed is left alone, so that not every action waits for its retries.
const REST: Duration = Duration::from_secs(60);

pub struct Cache {
    pub store: Arc<dyn Store>,
    /// For messages, such as `the disk cache`.
    pub title: String,
    pub is_remote: bool,
    reading: Health,
    writing: Health,
    /// Actions with an entry that could not be used, and that must be replaced whole.
    spoiled: Mutex<FxHashSet<Key>>,
}

/// When it last failed.
#[derive(Default)]
pub struct Health(Mutex<Option<Instant>>);

impl Health {
    pub fn is_resting(&self) -> bool {
        self.0.lock().is_some_and(|failed| failed.elapsed() < REST)
    }

    /// Gives whether this is the first failure.
    pub fn fail(&self) -> bool {
        self.0.lock().replace(Instant::now()).is_none()
    }
}

impl Cache {
    pub fn new(store: Arc<dyn Store>, title: String, is_remote: bool) -> Self {
        Self {
            store,
            title,
            is_remote,
            reading: Health::default(),
            writing: Health::default(),
            spoiled: Mutex::default(),
        }
    }

    pub fn runner(&self) -> Runner {
        if self.is_remote { Runner::RemoteCache } else { Runner::DiskCache }
    }

    /// Whether the action's tags let it use this cache.
    pub fn admits(&self, spawn: &Spawn) -> bool {
        if self.is_remote { spawn.is_remote_cacheable() } else { spawn.is_cacheable() }
    }

    pub fn is_spoiled(&self, action: Key) -> bool {
        self.spoiled.lock().contains(&action)
    }

    pub fn look_up(&self, restorer: &Restorer, action: Key) -> Option<Restored> {
        if self.reading.is_resting() {
            return None;
        }
        let fault = match self.store.result(restorer.context, action) {
            Err(fault) if fault.kind == Kind::Missing => return None,
            result => match result.and_then(|result| restorer.cached(result)) {
                Ok(restored) => return Some(restored),
                Err(fault) => fault,
            },
        };
        self.spoiled.lock().insert(action);
        match fault.kind {
            // If this machine is at fault, running the action will say how.
            Kind::Missing | Kind::Stopped | Kind::Local => {}
            Kind::Corrupt => {
                let (title, action) = (&self.title, restorer.job.action.describe());
                report::warning(format_args!("Ignoring a damaged entry of {title} for '{action}': {fault}"));
            }
            _ => self.complain(&self.reading, "read from", &fault),
        }
        None
    }

    /// The result goes last, so that nobody finds it before its contents.
    pub fn add(&self, context: &Context, request: &Request, outcome: &Outcome) {
        let messages = request.messages().into_iter().chain(&outcome.listings).filter(|_| self.store.wants_requests());
        let blobs: Vec<&Blob> = outcome.blobs.iter().chain(messages).filter(|blob| blob.key.size > 0).collect();
        self.write(|| {
            if self.is_spoiled(request.key()) {
                self.store.put(context, &blobs)?;
            } else {
                self.store.put_missing(context, &blobs)?;
            }
            self.store.set_result(context, request.key(), &outcome.result)
        });
    }

    /// Does `work` unless the cache has failed lately. Says whether it succeeded.
    pub fn write(&self, work: impl FnOnce() -> Result<()>) -> bool {
        if self.reading.is_resting() || self.writing.is_resting() {
            return false;
        }
        let Err(fault) = work() else { return true };
        if fault.kind != Kind::Stopped {
            self.complain(&self.writing, "write to", &fault);
        }
        false
    }

    fn complain(&self, health: &Health, doing: &str, fault: &Fault) {
        if health.fail() {
            report::warning(format_args!("Cannot {doing} {}, so the build goes on without: {fault}", self.title));
        }
    }
}
