//! The process between braze and a command.
//!
//! It runs in braze's memory, on the thread-local storage of the thread that waits for it. So it must not allocate,
//! lock or panic, and that thread must leave `errno` alone meanwhile: it waits through `rustix`, which has none.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::{MaybeUninit, zeroed};
use std::os::fd::RawFd;
use std::time::{Duration, Instant};
use std::{io, ptr};

use rustix::process::{Pid, WaitOptions};

use super::{Isolation, Status};

const STACK_SIZE: usize = 64 << 10;
/// Where the supervisor keeps the pipe of [`super::Stop`], next to the three standard descriptors.
const STOP_FD: RawFd = 3;
/// How long a command may clean up after its time has run out.
const GRACE: Duration = Duration::from_secs(5);

pub struct Job<'a> {
    /// `None` only tries out the isolation.
    pub command: Option<Command<'a>>,
    pub directory: &'a CStr,
    /// Standard output, standard error and the stop pipe.
    pub descriptors: [RawFd; 3],
    pub isolation: Option<&'a Isolation>,
    pub timeout: Option<Duration>,
}

pub struct Command<'a> {
    program: &'a CStr,
    /// `/bin/sh`, the program, then the arguments: a script without `#!` needs all three.
    shell_arguments: Vec<*const c_char>,
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
}

impl<'a> Command<'a> {
    pub fn new(program: &'a CStr, arguments: &'a [CString], variables: &'a [CString]) -> Self {
        let pointers =
            |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect::<Vec<_>>();
        let arguments = pointers(arguments);
        let shell_arguments = [&[c"/bin/sh".as_ptr(), program.as_ptr()], &arguments[1..]].concat();
        Self { program, shell_arguments, arguments, variables: pointers(variables) }
    }
}

#[derive(Clone, Copy)]
pub struct Report {
    pub status: Status,
    pub peak_memory: u64,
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
    job: &'a Job<'a>,
    command_stack: *mut c_void,
    exec_errno: Cell<i32>,
    result: Cell<Result<Report, StepError>>,
}

pub fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub fn own_peak_memory() -> u64 {
    // SAFETY: an all-zero `rusage` is valid, and the call only fills it.
    unsafe {
        let mut usage = zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64 * 1024
    }
}

pub fn run(job: &Job) -> io::Result<Report> {
    let mut stacks = Box::<[u128]>::new_uninit_slice(2 * STACK_SIZE / size_of::<u128>());
    let top = stacks.as_mut_ptr_range().end.cast::<c_void>();
    let shared = Shared {
        job,
        command_stack: top.wrapping_byte_sub(STACK_SIZE),
        exec_errno: Cell::new(0),
        // What stands if the supervisor is killed before it can say.
        result: Cell::new(Ok(Report { status: Status::Signalled(libc::SIGKILL), peak_memory: 0 })),
    };
    let flags = libc::CLONE_VM | libc::SIGCHLD | job.isolation.map_or(0, Isolation::clone_flags);
    // SAFETY: the stacks and `shared` outlive the supervisor, which is waited for here. With all signals blocked, no
    // handler of braze runs in it.
    unsafe {
        let mut previous = zeroed();
        libc::pthread_sigmask(libc::SIG_SETMASK, &all_signals(), &mut previous);
        let started = checked(libc::clone(supervise, top, flags, ptr::from_ref(&shared).cast_mut().cast()));
        if let Ok(pid) = started {
            while let Err(rustix::io::Errno::INTR) = rustix::process::waitpid(Pid::from_raw(pid), WaitOptions::empty())
            {
            }
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, ptr::null_mut());
        started?;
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

fn start_and_watch(shared: &Shared) -> Result<Report, StepError> {
    let job = shared.job;
    leave_the_terminal().step("start a process group")?;
    arrange_descriptors(job.descriptors).step("redirect the output")?;
    job.isolation.map_or(Ok(()), Isolation::enter)?;
    rustix::process::chdir(job.directory).step("enter the working directory")?;
    if job.command.is_none() {
        return Ok(Report { status: Status::Exited(0), peak_memory: 0 });
    }
    let must_collect_strays = !job.isolation.is_some_and(Isolation::has_own_processes);
    if must_collect_strays {
        // Orphans then become our children, whatever session they have moved to.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    }
    // SAFETY: with `CLONE_VFORK` this process sleeps until the child has left the shared memory and its stack.
    let (signals, child) = unsafe {
        let signals = checked(libc::signalfd(-1, &all_signals(), libc::SFD_CLOEXEC)).step("watch the command")?;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let child = libc::clone(execute, shared.command_stack, flags, ptr::from_ref(shared).cast_mut().cast());
        (signals, checked(child).step("start a process")?)
    };
    let report = watch(child, signals, job.timeout);
    // A command that ends by itself may leave a server behind on purpose, as sccache does.
    if must_collect_strays && matches!(report.status, Status::Stopped | Status::TimedOut) {
        while kill_children() {}
    }
    match shared.exec_errno.get() {
        0 => Ok(report),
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

fn arrange_descriptors([stdout, stderr, stop]: [RawFd; 3]) -> io::Result<()> {
    const OLD_KERNEL_LIMIT: RawFd = 4096;
    // SAFETY: this process has its own copy of the descriptor table.
    unsafe {
        let stop = checked(libc::fcntl(stop, libc::F_DUPFD, STOP_FD + 1))?;
        checked(libc::dup2(stdout, 1))?;
        checked(libc::dup2(stderr, 2))?;
        checked(libc::dup2(checked(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY))?, 0))?;
        checked(libc::dup3(stop, STOP_FD, libc::O_CLOEXEC))?;
        if libc::syscall(libc::SYS_close_range, STOP_FD + 1, c_int::MAX, 0) != 0 {
            (STOP_FD + 1..OLD_KERNEL_LIMIT).for_each(|fd| _ = libc::close(fd));
        }
    }
    Ok(())
}

extern "C" fn execute(shared: *mut c_void) -> c_int {
    const BUSY_RETRIES: u32 = 200;
    // SAFETY: the supervisor passes its `Shared` and sleeps; the argument lists end with null pointers.
    unsafe {
        let shared = &*shared.cast::<Shared>();
        let Some(command) = &shared.job.command else { return 1 };
        libc::setpgid(0, 0);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // When memory runs out the kernel should take a command, which can be tried again, rather than braze.
        let _ = super::isolation::write_file(c"/proc/self/oom_score_adj", "500");
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_UNBLOCK, &all_signals(), ptr::null_mut());
        for _ in 0..BUSY_RETRIES {
            libc::execve(command.program.as_ptr(), command.arguments.as_ptr(), command.variables.as_ptr());
            if *libc::__errno_location() == libc::ENOEXEC {
                libc::execve(c"/bin/sh".as_ptr(), command.shell_arguments.as_ptr(), command.variables.as_ptr());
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

/// Waits until `child` has ended, by itself or by force, and then kills the rest of its process group.
fn watch(child: libc::pid_t, signals: RawFd, timeout: Option<Duration>) -> Report {
    let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut verdict = None;
    // SAFETY: all-zero is valid for these C structures, and each pointer is valid for its call.
    unsafe {
        let (mut status, mut usage) = (0, zeroed::<libc::rusage>());
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() + 1);
            let stop = if verdict == Some(Status::Stopped) { -1 } else { STOP_FD };
            let mut watched = [signals, stop].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
            let ready = libc::poll(watched.as_mut_ptr(), 2, left.map_or(-1, |ms| ms.min(c_int::MAX as u128) as c_int));
            if watched[0].revents != 0 {
                let mut signal = zeroed::<libc::signalfd_siginfo>();
                libc::read(signals, ptr::from_mut(&mut signal).cast(), size_of_val(&signal));
                // As the first process of a namespace, this one inherits every orphan.
                let mut ended = || libc::wait4(-1, &mut status, libc::WNOHANG, &mut usage);
                if std::iter::repeat_with(&mut ended).take_while(|&pid| pid > 0).any(|pid| pid == child) {
                    break;
                }
            } else if watched[1].revents != 0 {
                verdict = Some(Status::Stopped);
                kill_group(child, libc::SIGKILL);
            } else if ready == 0 {
                kill_group(child, if verdict.is_none() { libc::SIGTERM } else { libc::SIGKILL });
                verdict.get_or_insert(Status::TimedOut);
                deadline = Instant::now().checked_add(GRACE);
            }
        }
        libc::kill(-child, libc::SIGKILL);
        let natural = match libc::WIFEXITED(status) {
            true => Status::Exited(libc::WEXITSTATUS(status)),
            false => Status::Signalled(libc::WTERMSIG(status)),
        };
        Report { status: verdict.unwrap_or(natural), peak_memory: usage.ru_maxrss as u64 * 1024 }
    }
}

/// Says whether there were any. Their own children are ours next.
fn kill_children() -> bool {
    let mut listing = [0; 1024];
    let file = rustix::fs::open(c"/proc/thread-self/children", rustix::fs::OFlags::RDONLY, rustix::fs::Mode::empty());
    let length = file.and_then(|file| rustix::io::read(file, &mut listing)).unwrap_or(0);
    let numbers = str::from_utf8(&listing[..length]).unwrap_or_default().split_ascii_whitespace();
    let mut has_killed = false;
    for pid in numbers.filter_map(|number| Pid::from_raw(number.parse::<u32>().ok()?.try_into().ok()?)) {
        // Only a child of ours can be waited for, so no misread number is ever signalled.
        has_killed |= match rustix::process::waitpid(Some(pid), WaitOptions::NOHANG) {
            Ok(Some(_)) => true,
            Ok(None) => {
                let killed = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
                killed.and_then(|()| rustix::process::waitpid(Some(pid), WaitOptions::empty())).is_ok()
            }
            Err(_) => false,
        };
    }
    has_killed
}

fn kill_group(leader: libc::pid_t, signal: c_int) {
    // SAFETY: `leader` has not been waited for, so its number is still its own. It may have left its group.
    unsafe {
        if libc::kill(-leader, signal) != 0 || signal == libc::SIGKILL {
            libc::kill(leader, signal);
        }
    }
}
