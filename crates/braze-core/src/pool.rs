//! Threads that work ahead of need.
//!
//! Whoever needs a value computes it on the spot (see [`crate::OnceMap`]), so nothing depends on a task here ever
//! running. Tasks only get there first, on cores that would be idle.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

type Task = Box<dyn FnOnce() + Send>;

/// A waiting thread gives its core to another, up to this many threads for each core.
const THREADS_PER_CORE: usize = 8;
/// After this an idle thread ends, since it counts against the limit on processes that commands need.
const LONGEST_IDLE: Duration = Duration::from_millis(200);
const STACK_SIZE: usize = 16 << 20;

#[derive(Default)]
struct State {
    queue: VecDeque<Task>,
    threads: usize,
    idle: usize,
    /// Tasks that have started, whether they are using a core or waiting.
    started: usize,
    /// Threads, of the pool or not, inside [`blocking`].
    blocked: usize,
}

struct Pool {
    cores: usize,
    state: Mutex<State>,
    work_ready: Condvar,
    all_done: Condvar,
}

static POOL: LazyLock<Pool> = LazyLock::new(|| Pool {
    cores: std::thread::available_parallelism().map_or(1, usize::from),
    state: Mutex::default(),
    work_ready: Condvar::new(),
    all_done: Condvar::new(),
});

thread_local! {
    static IS_BLOCKED: Cell<bool> = const { Cell::new(false) };
}

impl Pool {
    /// The thread that asked for the work counts as one busy core.
    fn has_free_core(&self, state: &State) -> bool {
        state.started + 1 < self.cores + state.blocked
    }

    fn wake_one(&'static self, state: &mut State) {
        if state.queue.is_empty() || !self.has_free_core(state) {
            return;
        }
        if state.idle > 0 {
            self.work_ready.notify_one();
        } else if state.threads == state.started && state.threads < self.cores * THREADS_PER_CORE {
            let spawned = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| self.work());
            state.threads += usize::from(spawned.is_ok());
        }
    }

    fn work(&'static self) {
        let mut state = self.state.lock();
        loop {
            let task = if self.has_free_core(&state) { state.queue.pop_front() } else { None };
            let Some(task) = task else {
                state.idle += 1;
                let has_timed_out = self.work_ready.wait_for(&mut state, LONGEST_IDLE).timed_out();
                state.idle -= 1;
                if has_timed_out && state.queue.is_empty() {
                    state.threads -= 1;
                    return;
                }
                continue;
            };
            state.started += 1;
            self.wake_one(&mut state);
            // The panic has been printed, and whoever needs the task's value meets it as an error.
            MutexGuard::unlocked(&mut state, || drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(task))));
            state.started -= 1;
            if state.started == 0 {
                self.all_done.notify_all();
            }
        }
    }
}

pub fn cores() -> usize {
    POOL.cores
}

/// Runs `task` when a core is free, or never.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    let mut state = POOL.state.lock();
    state.queue.push_back(Box::new(task));
    POOL.wake_one(&mut state);
}

/// Maps each run of `size` items, on all cores and on threads of its own. The results are in order.
pub fn map_chunks<T: Sync, R: Send>(items: &[T], size: usize, map: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    map_on_threads(cores(), items.chunks(size), map)
}

/// Maps the items on at most `threads` threads, of which this is one. The results are in order.
pub fn map_on_threads<T, R: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    map: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.min(items.len());
    let items = Mutex::new(items.enumerate());
    let results = Mutex::new(Vec::new());
    let work = || {
        for (index, item) in std::iter::from_fn(|| items.lock().next()) {
            let result = map(item);
            results.lock().push((index, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // With fewer threads it only takes longer.
            let _ = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        }
        work();
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Lends this thread's core to other tasks while `wait` waits for a process, the network or another thread.
pub fn blocking<T>(wait: impl FnOnce() -> T) -> T {
    struct Resume;
    impl Drop for Resume {
        fn drop(&mut self) {
            IS_BLOCKED.set(false);
            POOL.state.lock().blocked -= 1;
        }
    }

    if IS_BLOCKED.replace(true) {
        return wait();
    }
    let _resume = Resume;
    {
        let mut state = POOL.state.lock();
        state.blocked += 1;
        POOL.wake_one(&mut state);
    }
    wait()
}

/// Drops the tasks that have not started and waits for the others, so that nothing changes behind the caller's back.
pub fn settle() {
    let mut state = POOL.state.lock();
    loop {
        state.queue.clear();
        if state.started == 0 {
            return;
        }
        POOL.all_done.wait(&mut state);
    }
}
