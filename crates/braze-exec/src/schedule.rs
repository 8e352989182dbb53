//! Visits the graph on many threads: checks each node once all that it needs is done, and runs those that are stale.
//!
//! There is no coordinating thread. A worker follows the edges on its own, by atomic counters, and takes the one lock
//! only between batches of checks and between commands.

use std::any::Any;
use std::cmp::{Ordering as Order, Reverse};
use std::collections::BinaryHeap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use braze_core::Name;
use braze_process::Stop;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::graph::{Graph, NodeId};
use crate::resources::{Claim, Fit, Usage};
use crate::{Limits, host};

const LARGEST_BATCH: usize = 128;
const LONGEST_IDLE: Duration = Duration::from_millis(200);
/// Expanding a command line may call Starlark.
const STACK_SIZE: usize = 16 << 20;

pub trait Work: Sync {
    type Task: Send;

    /// Quick, and bound by the processor.
    fn check(&self, node: NodeId) -> Step<Self::Task>;
    /// Asked just before the start, when most is known.
    fn claim(&self, task: &Self::Task) -> Claim;
    /// `slot` is below the number of jobs, and is this task's alone.
    fn run(&self, node: NodeId, task: Self::Task, slot: usize, claim: &Claim) -> Step<Self::Task>;
    fn completed(&self, actions: usize);
    /// Tasks for nodes that are [`Step::Held`]. `is_idle` says that nothing else can happen.
    fn released(&self, _is_idle: bool) -> Vec<(NodeId, Priority, Self::Task)> {
        Vec::new()
    }
}

pub enum Step<T> {
    Done,
    /// Whatever needs the node is never checked.
    Failed,
    Queue(Priority, T),
    /// The work keeps the node, and [`Work::released`] gives its next task.
    Held,
}

/// The greatest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    pub urgency: Urgency,
    /// The milliseconds that the longest chain from here to the end is expected to take.
    pub chain: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// It will have the machine to itself.
    Last,
    Normal,
    /// The first compile of its repository and flags.
    Canary,
    /// Its precompiled header takes room until it has run.
    Prepared,
    /// It failed last time, or such an action waits for it.
    Suspect,
    /// It has just been killed for want of memory.
    Killed,
}

struct Queued<T> {
    rank: (Priority, Reverse<NodeId>),
    task: T,
}

impl<T> Ord for Queued<T> {
    fn cmp(&self, other: &Self) -> Order {
        self.rank.cmp(&other.rank)
    }
}

impl<T> PartialOrd for Queued<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Order> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Queued<T> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl<T> Eq for Queued<T> {}

/// Tasks for this machine that claim the same named resources, and have found too little of one.
struct Parked<T> {
    named: Vec<(Name, f64)>,
    tasks: BinaryHeap<Queued<T>>,
}

fn parked_for<T>(groups: &mut Vec<Parked<T>>, named: Vec<(Name, f64)>) -> &mut BinaryHeap<Queued<T>> {
    let index = groups.iter().position(|group| group.named == named).unwrap_or(groups.len());
    if index == groups.len() {
        groups.push(Parked { named, tasks: BinaryHeap::new() });
    }
    &mut groups[index].tasks
}

struct State<T> {
    unchecked: Vec<NodeId>,
    /// Tasks for this machine, and tasks for another, which must not wait behind them.
    queues: [BinaryHeap<Queued<T>>; 2],
    parked: Vec<Parked<T>>,
    usage: Usage,
    free_slots: Vec<usize>,
    checking: usize,
    running: usize,
    threads: usize,
    /// No command starts before the first round of checks is over, or the most urgent might not be known yet.
    is_open: bool,
    /// How long the lock has been held.
    serial: Duration,
    panic: Option<Box<dyn Any + Send>>,
}

enum Turn<T> {
    Check(Vec<NodeId>),
    Run { node: NodeId, task: T, slot: usize, claim: Claim },
}

struct Scheduler<'a, W: Work> {
    graph: &'a Graph<'a>,
    work: &'a W,
    limits: &'a Limits,
    stop: &'a Stop,
    cores: usize,
    /// As many of `--jobs` as the machine allows. A no-op never asks.
    jobs: OnceLock<usize>,
    waiting_for: Vec<AtomicU32>,
    state: Mutex<State<W::Task>>,
    changed: Condvar,
}

/// Returns when nothing runs and nothing more can start. Gives the time that no other core could have shared.
pub fn run<W: Work>(graph: &Graph, work: &W, limits: &Limits, stop: &Stop) -> Duration {
    let state = State {
        unchecked: graph.nodes().filter(|&node| graph.needs(node).is_empty()).collect(),
        queues: Default::default(),
        parked: Vec::new(),
        usage: Usage::default(),
        free_slots: Vec::new(),
        checking: 0,
        running: 0,
        threads: 1,
        is_open: false,
        serial: Duration::ZERO,
        panic: None,
    };
    let scheduler = Scheduler {
        graph,
        work,
        limits,
        stop,
        cores: braze_core::pool::cores(),
        jobs: OnceLock::new(),
        waiting_for: graph.nodes().map(|node| AtomicU32::new(graph.needs(node).len() as u32)).collect(),
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    thread::scope(|scope| scheduler.serve(scope));
    let State { panic, serial, .. } = scheduler.state.into_inner();
    panic.map_or(serial, |panic| panic::resume_unwind(panic))
}

impl<W: Work> Scheduler<'_, W> {
    fn serve<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut state = self.state.lock();
        let mut held_since = Instant::now();
        let mut has_long_been_idle = false;
        loop {
            let Some(turn) = self.next_turn(&mut state) else {
                state.serial += held_since.elapsed();
                if state.checking + state.running == 0 {
                    let released = if self.stop.is_requested() { Vec::new() } else { self.released(true) };
                    if !released.is_empty() {
                        released.into_iter().for_each(|queued| self.enqueue(&mut state, queued));
                        held_since = Instant::now();
                        continue;
                    }
                    self.changed.notify_all();
                    return;
                }
                // A thread counts against the limit on processes that commands need. Those at work call new help.
                if has_long_been_idle {
                    state.threads -= 1;
                    return;
                }
                has_long_been_idle = self.changed.wait_for(&mut state, LONGEST_IDLE).timed_out();
                held_since = Instant::now();
                continue;
            };
            has_long_been_idle = false;
            self.call_help(&mut state, scope);
            let held = match &turn {
                Turn::Check(_) => None,
                Turn::Run { slot, claim, .. } => Some((*slot, claim.clone())),
            };
            state.serial += held_since.elapsed();
            let taken =
                MutexGuard::unlocked(&mut state, || panic::catch_unwind(AssertUnwindSafe(|| self.take(turn, scope))));
            held_since = Instant::now();
            let was_killed = taken.iter().flatten().any(|queued| queued.rank.0.urgency == Urgency::Killed);
            match taken {
                Ok(queued) => queued.into_iter().for_each(|queued| self.enqueue(&mut state, queued)),
                Err(panic) => {
                    state.panic = Some(panic);
                    self.stop.request();
                }
            }
            let Some((slot, claim)) = held else {
                state.checking -= 1;
                continue;
            };
            state.running -= 1;
            state.free_slots.push(slot);
            state.usage.release(&claim);
            if was_killed {
                state.usage.find_full(self.limits);
            }
        }
    }

    fn enqueue(&self, state: &mut State<W::Task>, queued: Queued<W::Task>) {
        state.queues[usize::from(self.work.claim(&queued.task).is_elsewhere)].push(queued);
    }

    fn jobs(&self) -> usize {
        *self.jobs.get_or_init(|| host::allow_jobs(self.limits.jobs))
    }

    fn can_check(&self, state: &State<W::Task>) -> bool {
        !state.unchecked.is_empty() && state.checking < self.cores
    }

    /// The queue whose first task may start now, with what that task needs.
    fn startable(&self, state: &mut State<W::Task>) -> Option<(usize, Claim)> {
        state.is_open |= state.unchecked.is_empty() && state.checking == 0;
        // Only the first of a group can be next, so the rest stay where they cost nothing.
        for group in &mut state.parked {
            if !state.usage.lacks(&group.named, self.limits) {
                state.queues[0].extend(group.tasks.pop());
            }
        }
        if !state.is_open || state.queues.iter().all(BinaryHeap::is_empty) || state.running >= self.jobs() {
            return None;
        }
        for (index, queue) in state.queues.iter_mut().enumerate() {
            while let Some(first) = queue.peek() {
                let claim = self.work.claim(&first.task);
                match state.usage.fit(&claim, self.limits) {
                    Fit::Now => return Some((index, claim)),
                    Fit::StepAside => parked_for(&mut state.parked, claim.named).extend(queue.pop()),
                    Fit::Next => break,
                }
            }
        }
        None
    }

    fn next_turn(&self, state: &mut State<W::Task>) -> Option<Turn<W::Task>> {
        if self.stop.is_requested() {
            return None;
        }
        if self.can_check(state) {
            state.checking += 1;
            let share = (state.unchecked.len() / (2 * self.cores)).clamp(1, LARGEST_BATCH);
            return Some(Turn::Check(state.unchecked.split_off(state.unchecked.len() - share)));
        }
        let (queue, claim) = self.startable(state)?;
        let Queued { rank: (_, Reverse(node)), task } = state.queues[queue].pop()?;
        let slot = state.free_slots.pop().unwrap_or(state.running);
        state.running += 1;
        state.usage.acquire(&claim);
        Some(Turn::Run { node, task, slot, claim })
    }

    /// Brings in one more thread if there is work for it. That one then does the same.
    fn call_help<'scope>(&'scope self, state: &mut State<W::Task>, scope: &'scope Scope<'scope, '_>) {
        let has_work = self.can_check(state) || self.startable(state).is_some();
        if has_work && !self.changed.notify_one() && state.threads < self.limits.jobs + self.cores {
            let spawned = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || self.serve(scope));
            state.threads += usize::from(spawned.is_ok());
        }
    }

    /// Also checks whatever becomes ready, and gives the tasks that came of it.
    fn take<'scope>(&'scope self, turn: Turn<W::Task>, scope: &'scope Scope<'scope, '_>) -> Vec<Queued<W::Task>> {
        let (mut ready, mut ran) = match turn {
            Turn::Check(nodes) => (nodes, None),
            Turn::Run { node, task, slot, claim } => {
                (Vec::new(), Some((node, self.work.run(node, task, slot, &claim))))
            }
        };
        let (mut queued, mut completed) = (Vec::new(), 0);
        while let Some((node, step)) = ran.take().or_else(|| ready.pop().map(|node| (node, self.work.check(node)))) {
            match step {
                Step::Done => {
                    completed += usize::from(self.graph.action(node).is_some());
                    let is_last =
                        |node: &&NodeId| self.waiting_for[**node as usize].fetch_sub(1, Ordering::AcqRel) == 1;
                    ready.extend(self.graph.dependents(node).iter().filter(is_last));
                }
                Step::Failed | Step::Held => {}
                Step::Queue(priority, task) => queued.push(Queued { rank: (priority, Reverse(node)), task }),
            }
            if self.stop.is_requested() {
                break;
            }
            if ready.len() > 2 * LARGEST_BATCH {
                let mut state = self.state.lock();
                state.unchecked.extend(ready.drain(LARGEST_BATCH..));
                self.call_help(&mut state, scope);
            }
        }
        self.work.completed(completed);
        queued.extend(self.released(false));
        queued
    }

    fn released(&self, is_idle: bool) -> Vec<Queued<W::Task>> {
        let released = self.work.released(is_idle).into_iter();
        released.map(|(node, priority, task)| Queued { rank: (priority, Reverse(node)), task }).collect()
    }
}

#[cfg(test)]
mod tests;
