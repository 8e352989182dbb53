//! The process between braze and a command.
//!
//! It runs in braze's memory, on the thread-local storage of the thread that waits for it. So it must not allocate,
//! lock or panic, and that thread must leave `errno` alone meanwhile: it waits through `rustix`, which has none.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{MaybeUninit, zeroed};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, ptr};

use rustix::process::{Pid, WaitOptions};

use crate::signals::Lifeline;
use crate::watch::watch;
use crate::{Finished, Isolation, Status, Stop, checked, isolation, offline};

const STACK_SIZE: usize = 64 << 10;
// The supervisor keeps what it watches next to the three standard descriptors.
pub const INTERRUPT_FD: RawFd = 3;
pub const STOP_FD: RawFd = 4;
pub const SUSPENDED_FD: RawFd = 5;
const KEPT_FDS: usize = 6;

/// See the methods of [`crate::Command`].
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    pub isolation: Option<&'a Isolation>,
    pub stop: Option<&'a Stop>,
    pub timeout: Option<Duration>,
    pub grace: Duration,
    pub is_offline: bool,
    pub has_standard_umask: bool,
    pub spares_servers: bool,
    /// Gets the status of a child that has left servers, which are then watched on.
    pub early_status: Option<&'a OnceLock<io::Result<Status>>>,
}

/// The arguments of `execve`.
pub struct Program<'a> {
    path: &'a CStr,
    /// `/bin/sh`, the program, then the arguments: a script without `#!` needs all three.
    shell_arguments: Vec<*const c_char>,
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
}

impl<'a> Program<'a> {
    pub fn new(path: &'a CStr, arguments: &'a [CString], variables: &'a [CString]) -> Self {
        let pointers =
            |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect::<Vec<_>>();
        let arguments = pointers(arguments);
        let shell_arguments = [&[c"/bin/sh".as_ptr(), path.as_ptr()], &arguments[1..]].concat();
        Self { path, shell_arguments, arguments, variables: pointers(variables) }
    }
}

#[derive(Clone, Copy)]
pub struct StepError {
    /// Completes "cannot ..."; empty for `exec` itself.
    doing: &'static str,
    errno: i32,
}

pub trait Step<T> {
    fn step(self, doing: &'static str) -> Result<T, StepError>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, doing: &'static str) -> Result<T, StepError> {
        self.map_err(|error| StepError { doing, errno: error.into().raw_os_error().unwrap_or(0) })
    }
}

struct Shared<'a> {
    program: Option<&'a Program<'a>>,
    directory: &'a CStr,
    /// What the supervisor's first descriptors are to be.
    descriptors: [RawFd; KEPT_FDS],
    terms: &'a Terms<'a>,
    command_stack: *mut c_void,
    exec_errno: Cell<i32>,
    result: Cell<Result<Finished, StepError>>,
}

pub fn own_peak_memory() -> u64 {
    // SAFETY: an all-zero `rusage` is valid, and the call only fills it.
    unsafe {
        let mut usage = zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64 * 1024
    }
}

/// Without a `program`, this only tries out the isolation. `streams` are the standard three.
pub fn run(
    program: Option<&Program>,
    directory: &CStr,
    streams: [BorrowedFd; 3],
    terms: &Terms,
) -> io::Result<Finished> {
    let Lifeline { interrupt, suspended } = Lifeline::get()?;
    let [stdin, stdout, stderr] = streams;
    let stop = terms.stop.unwrap_or(interrupt);
    let descriptors = [stdin, stdout, stderr, interrupt.watched(), stop.watched(), suspended.as_fd()];
    let mut stacks = Box::<[u128]>::new_uninit_slice(2 * STACK_SIZE / size_of::<u128>());
    let top = stacks.as_mut_ptr_range().end.cast::<c_void>();
    let shared = Shared {
        program,
        directory,
        descriptors: descriptors.map(|fd| fd.as_raw_fd()),
        terms,
        command_stack: top.wrapping_byte_sub(STACK_SIZE),
        exec_errno: Cell::new(0),
        // What stands if the supervisor is killed before it can say.
        result: Cell::new(Ok(Finished::of(Status::Signalled(libc::SIGKILL)))),
    };
    let flags = libc::CLONE_VM | libc::SIGCHLD | terms.isolation.map_or(0, Isolation::clone_flags);
    // SAFETY: the stacks and `shared` outlive the supervisor, which is waited for here. With all signals blocked, no
    // handler of braze runs in it.
    unsafe {
        let mut previous = zeroed();
        libc::pthread_sigmask(libc::SIG_SETMASK, &all_signals(), &mut previous);
        let started = checked(libc::clone(supervise, top, flags, ptr::from_ref(&shared).cast_mut().cast()));
        // This may be braze's only thread, which must still hear Ctrl-C. The handlers leave `errno` alone too.
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, ptr::null_mut());
        let supervisor = Pid::from_raw(started?);
        while let Err(rustix::io::Errno::INTR) = rustix::process::waitpid(supervisor, WaitOptions::empty()) {}
    }
    shared.result.get().map_err(|StepError { doing, errno }| match io::Error::from_raw_os_error(errno) {
        error if doing.is_empty() => error,
        error => io::Error::new(error.kind(), format!("cannot {doing}: {error}")),
    })
}

fn all_signals() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        set.assume_init()
    }
}

extern "C" fn supervise(shared: *mut c_void) -> c_int {
    // SAFETY: `run` passes its `Shared` and does not touch it until this process has ended.
    let shared = unsafe { &*shared.cast::<Shared>() };
    shared.result.set(start_and_watch(shared));
    0
}

fn start_and_watch(shared: &Shared) -> Result<Finished, StepError> {
    leave_the_terminal().step("start a process group")?;
    arrange_descriptors(shared.descriptors).step("redirect the output")?;
    if let Some(isolation) = shared.terms.isolation {
        isolation.enter()?;
    }
    rustix::process::chdir(shared.directory).step("enter the working directory")?;
    if shared.program.is_none() {
        return Ok(Finished::of(Status::Exited(0)));
    }
    // Orphans become our children, whatever session they have moved to.
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    restore_default_signals();
    // SAFETY: with `CLONE_VFORK` this process sleeps until the child has left the shared memory and its stack.
    let (signals, child) = unsafe {
        let signals = checked(libc::signalfd(-1, &all_signals(), libc::SFD_CLOEXEC)).step("watch the command")?;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let child = libc::clone(execute, shared.command_stack, flags, ptr::from_ref(shared).cast_mut().cast());
        (signals, checked(child).step("start a process")?)
    };
    let finished = watch(child, signals, shared.terms);
    match shared.exec_errno.get() {
        0 => Ok(finished),
        errno => Err(StepError { doing: "", errno }),
    }
}

/// The terminal's signals and input are braze's alone. A session of its own would do that too, but the kernel gives
/// each session an equal share of the processor, which would undo `nice braze`.
fn leave_the_terminal() -> io::Result<()> {
    // SAFETY: the calls concern only this process, which leads no session. The descriptor is closed with the rest.
    unsafe {
        checked(libc::setpgid(0, 0))?;
        if let Ok(terminal) = checked(libc::open(c"/dev/tty".as_ptr(), libc::O_RDONLY | libc::O_NONBLOCK)) {
            libc::ioctl(terminal, libc::TIOCNOTTY);
        }
    }
    Ok(())
}

/// An ignored signal stays ignored across `exec`, and an ignored SIGCHLD would hide the child's end from the supervisor.
fn restore_default_signals() {
    const SIZE_OF_MASK: usize = 8;
    // All zero is the kernel's `struct sigaction` for the default. The C library would refuse its own two signals.
    let default = [0_u64; 4];
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: this process has its own copy of the handlers, and all signals are blocked.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &default, ptr::null_mut::<c_void>(), SIZE_OF_MASK) };
    }
}

/// Moves `wanted` to the first places, and closes all others.
fn arrange_descriptors(mut wanted: [RawFd; KEPT_FDS]) -> io::Result<()> {
    const OLD_KERNEL_LIMIT: RawFd = 4096;
    let first_free = KEPT_FDS as RawFd;
    // SAFETY: this process has its own copy of the descriptor table.
    unsafe {
        for fd in wanted.iter_mut().filter(|fd| **fd < first_free) {
            *fd = checked(libc::fcntl(*fd, libc::F_DUPFD, first_free))?;
        }
        for (place, fd) in (0..).zip(wanted) {
            checked(libc::dup3(fd, place, if place > libc::STDERR_FILENO { libc::O_CLOEXEC } else { 0 }))?;
        }
        // `close_range` came with Linux 5.9.
        if libc::syscall(libc::SYS_close_range, first_free, c_int::MAX, 0) != 0 {
            for fd in first_free..OLD_KERNEL_LIMIT {
                libc::close(fd);
            }
        }
    }
    Ok(())
}

extern "C" fn execute(shared: *mut c_void) -> c_int {
    const BUSY_RETRIES: u32 = 200;
    // SAFETY: the supervisor passes its `Shared` and sleeps; the argument lists end with null pointers.
    unsafe {
        let shared = &*shared.cast::<Shared>();
        let Some(program) = shared.program else { return 1 };
        libc::setpgid(0, 0);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // When memory runs out the kernel should take a command, which can be tried again, rather than braze.
        let _ = isolation::write_file(c"/proc/self/oom_score_adj", "500");
        if shared.terms.has_standard_umask {
            libc::umask(0o022);
        }
        if shared.terms.is_offline {
            offline::deny_sockets();
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &all_signals(), ptr::null_mut());
        for _ in 0..BUSY_RETRIES {
            libc::execve(program.path.as_ptr(), program.arguments.as_ptr(), program.variables.as_ptr());
            if *libc::__errno_location() == libc::ENOEXEC {
                libc::execve(c"/bin/sh".as_ptr(), program.shell_arguments.as_ptr(), program.variables.as_ptr());
            }
            // Another supervisor may for a moment hold the descriptor that the program was written through.
            if *libc::__errno_location() != libc::ETXTBSY {
                break;
            }
            libc::usleep(5000);
        }
        shared.exec_errno.set(*libc::__errno_location());
    }
    1
}
