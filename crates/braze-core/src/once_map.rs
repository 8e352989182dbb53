//! Compute each value once, while others who need it wait.
//!
//! A computation asks for what it depends on by plain recursion. Cycles are found across all maps and threads, by
//! following who waits for whom just before a thread would wait.

use std::cell::RefCell;
use std::fmt::Display;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Error, Result, error, pool};

const SHARDS: usize = 64;
const STACK_MARGIN: usize = 1 << 20;
const STACK_GROWTH: usize = 16 << 20;

pub struct OnceMap<K, V> {
    /// Completes "cycle in ...".
    subject: &'static str,
    shards: [Shard<K, V>; SHARDS],
}

type Shard<K, V> = RwLock<FxHashMap<K, Arc<Slot<K, V>>>>;

struct Slot<K, V> {
    key: K,
    owner: ThreadId,
    result: OnceLock<Result<V>>,
}

/// A slot of any map, as the cycle detector sees it.
trait Computation: Send + Sync {
    fn owner(&self) -> ThreadId;
    fn is_done(&self) -> bool;
    fn describe(&self) -> String;
}

impl<K: Display + Send + Sync, V: Send + Sync> Computation for Slot<K, V> {
    fn owner(&self) -> ThreadId {
        self.owner
    }

    fn is_done(&self) -> bool {
        self.result.get().is_some()
    }

    fn describe(&self) -> String {
        self.key.to_string()
    }
}

type Stack = Vec<Arc<dyn Computation>>;

/// A waiting thread: what it was in the middle of, and what it waits for.
struct Waiter {
    stack: Stack,
    awaited: Arc<dyn Computation>,
}

static WAITERS: LazyLock<Mutex<FxHashMap<ThreadId, Waiter>>> = LazyLock::new(Mutex::default);

thread_local! {
    static STACK: RefCell<Stack> = const { RefCell::new(Vec::new()) };
}

impl<K, V> OnceMap<K, V>
where
    K: Clone + Eq + Hash + Display + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// `subject` completes the message "cycle in ...".
    pub fn new(subject: &'static str) -> Self {
        Self { subject, shards: std::array::from_fn(|_| RwLock::default()) }
    }

    /// The value for `key`: known already, awaited from the thread that is computing it, or computed here.
    pub fn get(&self, key: &K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(result) = self.peek(key) {
            return result;
        }
        match self.claim(key) {
            (slot, true) => Self::fill(&slot, compute).clone(),
            (slot, false) => self.wait_for(&slot),
        }
    }

    /// Computes the value unless some thread has begun to; never waits for that thread.
    pub fn prefetch(&self, key: &K, compute: impl FnOnce() -> Result<V>) {
        if !self.is_started(key)
            && let (slot, true) = self.claim(key)
        {
            Self::fill(&slot, compute);
        }
    }

    pub fn is_started(&self, key: &K) -> bool {
        self.shard(key).read().contains_key(key)
    }

    /// The result, if it is there.
    pub fn peek(&self, key: &K) -> Option<Result<V>> {
        self.shard(key).read().get(key)?.result.get().cloned()
    }

    /// Every value computed so far, in no particular order.
    pub fn successes(&self) -> Vec<(K, V)> {
        let success = |slot: &Arc<Slot<K, V>>| Some((slot.key.clone(), slot.result.get()?.clone().ok()?));
        self.shards.iter().flat_map(|shard| shard.read().values().filter_map(success).collect::<Vec<_>>()).collect()
    }

    /// How many keys have been asked for.
    pub fn count(&self) -> usize {
        self.shards.iter().map(|shard| shard.read().len()).sum()
    }

    fn shard(&self, key: &K) -> &Shard<K, V> {
        &self.shards[(FxBuildHasher.hash_one(key) >> 32) as usize % SHARDS]
    }

    /// The slot for `key`, and whether it is this thread's to fill.
    fn claim(&self, key: &K) -> (Arc<Slot<K, V>>, bool) {
        let mut is_new = false;
        let mut shard = self.shard(key).write();
        let slot = shard.entry(key.clone()).or_insert_with(|| {
            is_new = true;
            Arc::new(Slot { key: key.clone(), owner: thread::current().id(), result: OnceLock::new() })
        });
        (slot.clone(), is_new)
    }

    fn fill(slot: &Arc<Slot<K, V>>, compute: impl FnOnce() -> Result<V>) -> &Result<V> {
        /// Releases the waiters even if the computation panics.
        struct Leave<'a, K: Display, V>(&'a Slot<K, V>);
        impl<K: Display, V> Drop for Leave<'_, K, V> {
            fn drop(&mut self) {
                self.0.result.get_or_init(|| Err(error!("internal error while computing {}", self.0.key)));
                STACK.with_borrow_mut(Vec::pop);
            }
        }

        STACK.with_borrow_mut(|stack| stack.push(slot.clone()));
        let _leave = Leave(slot);
        let result = stacker::maybe_grow(STACK_MARGIN, STACK_GROWTH, compute);
        slot.result.get_or_init(|| result)
    }

    fn wait_for(&self, slot: &Arc<Slot<K, V>>) -> Result<V> {
        let me = thread::current().id();
        let stack = STACK.take();
        let mut waiters = WAITERS.lock();
        waiters.insert(me, Waiter { stack, awaited: slot.clone() });
        let result = match cycle_through(me, &waiters) {
            Some(cycle) => Err(cycle_error(self.subject, cycle)),
            None => parking_lot::MutexGuard::unlocked(&mut waiters, || pool::blocking(|| slot.result.wait().clone())),
        };
        STACK.set(waiters.remove(&me).map(|waiter| waiter.stack).unwrap_or_default());
        result
    }
}

/// The computations on a ring of waits that leads back to `me`, each needed by the one before it.
fn cycle_through(me: ThreadId, waiters: &FxHashMap<ThreadId, Waiter>) -> Option<Vec<String>> {
    let mut stretches = Vec::new();
    let mut awaited = &waiters.get(&me)?.awaited;
    while !awaited.is_done() {
        let owner = waiters.get(&awaited.owner())?;
        stretches.push((awaited, &owner.stack));
        if awaited.owner() == me {
            let ring = stretches.into_iter().flat_map(|(first, stack)| {
                stack.iter().skip_while(move |computation| !Arc::ptr_eq(computation, first))
            });
            return Some(ring.map(|computation| computation.describe()).collect());
        }
        awaited = &owner.awaited;
    }
    None
}

fn cycle_error(subject: &str, mut cycle: Vec<String>) -> Error {
    // Start at the same member whichever thread closed the ring.
    let first = (0..cycle.len()).min_by_key(|&index| &cycle[index]).unwrap_or(0);
    cycle.rotate_left(first);
    error!("cycle in {subject}:\n.-> {}\n`-- {}", cycle.join("\n|   "), cycle.first().map_or("", String::as_str))
        .with_hint("remove one of these edges")
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn racing_threads_compute_a_deep_chain_once() {
        fn depth(map: &OnceMap<u32, u32>, runs: &AtomicUsize, key: u32) -> Result<u32> {
            map.get(&key, || {
                runs.fetch_add(1, Ordering::Relaxed);
                if key == 0 { Ok(0) } else { Ok(depth(map, runs, key - 1)? + 1) }
            })
        }
        let (map, runs) = (&OnceMap::new("numbers"), &AtomicUsize::new(0));
        thread::scope(|scope| {
            for key in [30_000, 20_000, 30_000, 5] {
                scope.spawn(move || assert_eq!(depth(map, runs, key).unwrap(), key));
            }
        });
        assert_eq!(runs.load(Ordering::Relaxed), 30_001);
    }

    #[test]
    fn a_cycle_across_threads_is_one_error() {
        fn follow(map: &OnceMap<u32, ()>, all_started: &Barrier, key: u32) -> Result<()> {
            map.get(&key, || {
                all_started.wait();
                follow(map, all_started, (key + 1) % 3)
            })
        }
        let (map, all_started) = (&OnceMap::new("numbers"), &Barrier::new(3));
        thread::scope(|scope| {
            for key in 0..3 {
                scope.spawn(move || {
                    let error = follow(map, all_started, key).unwrap_err();
                    assert_eq!(error.message(), "cycle in numbers:\n.-> 0\n|   1\n|   2\n`-- 0");
                });
            }
        });
    }
}
