//! `--starlark_cpu_profile`: the CPU time of each call stack, measured whenever a function is entered or left.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use braze_core::Name;
use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function {
    pub name: Name,
    pub file: Name,
}

/// Set while a profile is being taken.
static CLOCK: OnceLock<fn() -> Duration> = OnceLock::new();
static TIMES: Mutex<BTreeMap<Vec<Function>, Duration>> = Mutex::new(BTreeMap::new());

/// One stack for each thread of the system, since a `load` or a dependency runs inside its user's evaluation.
#[derive(Default)]
struct Running {
    stack: Vec<Function>,
    since: Duration,
}

thread_local! {
    static RUNNING: RefCell<Running> = RefCell::default();
}

/// `clock` gives the CPU time of the thread that calls it. No Starlark may be running yet.
pub fn start(clock: fn() -> Duration) {
    CLOCK.get_or_init(|| clock);
}

/// The time spent in the last function of each stack. Methods count for their callers.
pub fn times() -> BTreeMap<Vec<Function>, Duration> {
    TIMES.lock().clone()
}

#[inline]
pub(crate) fn is_on() -> bool {
    CLOCK.get().is_some()
}

/// `None` stands for leaving the innermost function.
#[inline]
pub(crate) fn note(entered: Option<Function>) {
    if let Some(clock) = CLOCK.get() {
        charge(*clock, entered);
    }
}

#[cold]
fn charge(clock: fn() -> Duration, entered: Option<Function>) {
    RUNNING.with_borrow_mut(|running| {
        if !running.stack.is_empty() {
            let spent = clock().saturating_sub(running.since);
            *TIMES.lock().entry(running.stack.clone()).or_default() += spent;
        }
        match entered {
            Some(function) => running.stack.push(function),
            None => _ = running.stack.pop(),
        }
        running.since = clock();
    });
}
