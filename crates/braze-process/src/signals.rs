//! How every running command learns at once of a failure, Ctrl-C, Ctrl-Z or the death of braze.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::pipe::{PipeFlags, pipe_with};

use crate::checked;

/// Ends the commands that were given it: their supervisors watch its pipe for a byte.
pub struct Stop {
    watched: OwnedFd,
    trigger: OwnedFd,
    requested: AtomicBool,
}

/// What every supervisor watches.
pub(crate) struct Lifeline {
    /// Requested on an interrupt. Its pipe hangs up when braze ends, however that happens.
    pub interrupt: Stop,
    /// An eventfd that is either full or empty: readable while braze is suspended, and writable while it is not.
    pub suspended: OwnedFd,
}

/// What Ctrl-C and its kin do. The second always ends braze at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnInterrupt {
    Exit,
    /// Stops all commands and sets [`interrupted`].
    StopCommands,
}

static LIFELINE: OnceLock<Lifeline> = OnceLock::new();
static EXITS_ON_INTERRUPT: AtomicBool = AtomicBool::new(true);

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

    pub(crate) fn watched(&self) -> BorrowedFd<'_> {
        self.watched.as_fd()
    }
}

impl Lifeline {
    pub fn get() -> io::Result<&'static Self> {
        if let Some(lifeline) = LIFELINE.get() {
            return Ok(lifeline);
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let suspended =
            unsafe { OwnedFd::from_raw_fd(checked(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK))?) };
        let interrupt = Stop::new()?;
        Ok(LIFELINE.get_or_init(|| Self { interrupt, suspended }))
    }
}

/// Whether the user has asked braze to end.
pub fn interrupted() -> bool {
    LIFELINE.get().is_some_and(|lifeline| lifeline.interrupt.requested.load(Ordering::SeqCst))
}

/// From now on Ctrl-Z suspends the commands along with braze, and Ctrl-C does as told. The exit code for it is 8.
pub fn handle_signals(on_interrupt: OnInterrupt) {
    let exits = on_interrupt == OnInterrupt::Exit || Lifeline::get().is_err();
    EXITS_ON_INTERRUPT.store(exits, Ordering::SeqCst);
    set_handler(libc::SIGINT, interrupt);
    set_handler(libc::SIGTERM, interrupt);
    // A build under `nohup` must stay deaf to the hang-up, and one without job control to the suspension.
    for (signal, handler) in [(libc::SIGHUP, interrupt as extern "C" fn(c_int)), (libc::SIGTSTP, suspend)] {
        if set_handler(signal, handler) == libc::SIG_IGN {
            // SAFETY: ignoring a signal runs no code.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
    }
}

/// Gives the previous handler.
fn set_handler(signal: c_int, handler: extern "C" fn(c_int)) -> libc::sighandler_t {
    // SAFETY: both handlers make only calls that are safe in one, and an all-zero set is valid.
    unsafe {
        let previous = libc::signal(signal, handler as libc::sighandler_t);
        let mut only_this = std::mem::zeroed();
        libc::sigaddset(&mut only_this, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only_this, std::ptr::null_mut());
        previous
    }
}

extern "C" fn interrupt(_: c_int) {
    const EXIT_INTERRUPTED: c_int = 8;
    if let Some(lifeline) = LIFELINE.get()
        && !EXITS_ON_INTERRUPT.load(Ordering::SeqCst)
        && !interrupted()
    {
        return lifeline.interrupt.request();
    }
    let message = b"ERROR: build interrupted\n";
    // SAFETY: both calls are safe in a handler, and all state on disk survives an end at any moment.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(EXIT_INTERRUPTED)
    }
}

extern "C" fn suspend(_: c_int) {
    const FULL: u64 = u64::MAX - 1;
    let lifeline = LIFELINE.get();
    if let Some(lifeline) = lifeline {
        let _ = rustix::io::write(&lifeline.suspended, &FULL.to_ne_bytes());
    }
    // SAFETY: `raise` is safe in a handler. It returns when braze is continued.
    unsafe { libc::raise(libc::SIGSTOP) };
    if let Some(lifeline) = lifeline {
        let _ = rustix::io::read(&lifeline.suspended, &mut [0; size_of::<u64>()]);
    }
}
