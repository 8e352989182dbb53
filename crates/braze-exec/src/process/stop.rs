//! Ending every running command at once: on a failure, on Ctrl-C, or because braze itself died.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use rustix::pipe::{PipeFlags, pipe_with};

/// A pipe that every supervisor watches. A byte in it stops them, and so does the hang-up when braze is killed.
pub struct Stop {
    watched: OwnedFd,
    trigger: OwnedFd,
    requested: AtomicBool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// The trigger of the [`Stop`] that a signal pulls, or -1.
static TRIGGER: AtomicI32 = AtomicI32::new(-1);

impl Stop {
    pub fn new() -> io::Result<Self> {
        let (watched, trigger) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        Ok(Self { watched, trigger, requested: AtomicBool::new(false) })
    }

    pub fn request(&self) {
        if !self.requested.swap(true, Ordering::SeqCst) {
            // Only a full pipe could refuse, and that stops them as well.
            let _ = rustix::io::write(&self.trigger, &[0]);
        }
    }

    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst) || interrupted()
    }
}

impl AsFd for Stop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.watched.as_fd()
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        let _ = TRIGGER.compare_exchange(self.trigger.as_raw_fd(), -1, Ordering::SeqCst, Ordering::SeqCst);
    }
}

/// Whether the user has asked braze to end.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// From now on Ctrl-C and its kin pull `stop`. Without one, or the second time, they end braze with exit code 8.
pub fn watch_for_interrupts(stop: Option<&Stop>) {
    TRIGGER.store(stop.map_or(-1, |stop| stop.trigger.as_raw_fd()), Ordering::SeqCst);
    let handler = on_signal as extern "C" fn(i32) as libc::sighandler_t;
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler makes only calls that are safe in one.
        unsafe {
            // A build under `nohup` must stay deaf to the hang-up.
            if libc::signal(signal, handler) == libc::SIG_IGN && signal == libc::SIGHUP {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

extern "C" fn on_signal(_: i32) {
    const EXIT_INTERRUPTED: i32 = 8;
    let trigger = TRIGGER.load(Ordering::SeqCst);
    if INTERRUPTED.swap(true, Ordering::SeqCst) || trigger < 0 {
        let message = b"ERROR: build interrupted\n";
        // SAFETY: both calls are safe in a handler, and all state on disk survives an end at any moment.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(EXIT_INTERRUPTED)
        }
    }
    // SAFETY: a `Stop` withdraws its descriptor before closing it.
    let _ = rustix::io::write(unsafe { BorrowedFd::borrow_raw(trigger) }, &[0]);
}
