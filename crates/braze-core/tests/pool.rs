//! The promises of the pool that loading and analysis rest on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use braze_core::pool;

/// There is one pool in a process, so the tests take turns.
fn empty_pool() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    pool::settle();
    turn
}

/// Lends this thread's core while it waits, so that tasks run on a machine with one core too.
fn receive<T>(receiver: &Receiver<T>) -> T {
    pool::blocking(|| receiver.recv_timeout(Duration::from_secs(60)).expect("a task should have run"))
}

#[test]
fn no_more_tasks_run_at_once_than_there_are_cores() {
    let _turn = empty_pool();
    let running = Arc::new(AtomicUsize::new(0));
    let (sender, receiver) = channel();
    let tasks = 10 * pool::cores();
    for _ in 0..tasks {
        let (running, sender) = (running.clone(), sender.clone());
        pool::spawn(move || {
            let at_once = running.fetch_add(1, Ordering::SeqCst) + 1;
            std::thread::sleep(Duration::from_millis(2));
            running.fetch_sub(1, Ordering::SeqCst);
            sender.send(at_once).unwrap();
        });
    }
    for _ in 0..tasks {
        assert!(receive(&receiver) <= pool::cores());
    }
}

#[test]
fn a_task_that_waits_lends_its_core() {
    let _turn = empty_pool();
    // Each task waits for the next, and there are more of them than cores.
    let (mut sender, first) = channel();
    for _ in 0..2 * pool::cores() + 1 {
        let (next_sender, next) = channel();
        pool::spawn(move || sender.send(receive::<usize>(&next) + 1).unwrap());
        sender = next_sender;
    }
    pool::spawn(move || sender.send(0).unwrap());
    assert_eq!(receive(&first), 2 * pool::cores() + 1);
}

#[test]
fn after_settling_nothing_runs() {
    let _turn = empty_pool();
    let started = Arc::new(AtomicUsize::new(0));
    let finished = Arc::new(AtomicUsize::new(0));
    let (sender, receiver) = channel();
    for _ in 0..100 * pool::cores() {
        let (started, finished, sender) = (started.clone(), finished.clone(), sender.clone());
        pool::spawn(move || {
            started.fetch_add(1, Ordering::SeqCst);
            sender.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(5));
            finished.fetch_add(1, Ordering::SeqCst);
        });
    }
    receive(&receiver);

    pool::settle();

    assert_eq!(started.load(Ordering::SeqCst), finished.load(Ordering::SeqCst));
    assert_eq!(Arc::strong_count(&started), 1, "the tasks that had not started are dropped");
}

#[test]
fn a_task_that_panics_costs_no_core() {
    let _turn = empty_pool();
    for _ in 0..2 * pool::cores() {
        pool::spawn(|| std::panic::resume_unwind(Box::new("a bug in a task")));
    }
    let (sender, receiver) = channel();
    pool::spawn(move || sender.send("still working").unwrap());
    assert_eq!(receive(&receiver), "still working");
}

#[test]
fn chunks_come_back_in_order() {
    let numbers: Vec<usize> = (0..1000).collect();
    for size in [1, 7, 1000, 5000] {
        assert_eq!(pool::map_chunks(&numbers, size, <[usize]>::to_vec).concat(), numbers);
    }
    assert_eq!(pool::map_chunks(&numbers[..0], 7, <[usize]>::len), [0; 0]);
}
