//! The supervisor's loop: waits for the child, and suspends or ends it when it must. See `supervisor` for what code
//! that runs here may not do.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

use libc::{POLLHUP, POLLIN, POLLOUT, pollfd};
use rustix::process::{Pid, Signal, WaitOptions};

use crate::supervisor::{INTERRUPT_FD, STOP_FD, SUSPENDED_FD, Terms};
use crate::{Finished, Status};

struct Watch {
    child: libc::pid_t,
    grace: Duration,
    /// When the child's time, or its grace, runs out.
    deadline: Option<Instant>,
    /// Set once the child has been told to end.
    verdict: Option<Status>,
    suspended_since: Option<Instant>,
}

/// Waits until `child` has ended, by itself or by force, and then kills what it has left behind.
pub fn watch(child: libc::pid_t, signals: RawFd, terms: &Terms) -> Finished {
    let deadline = terms.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let mut watch = Watch { child, grace: terms.grace, deadline, verdict: None, suspended_since: None };
    let finished = loop {
        if watch.wait_for_signal(signals)
            && let Some(finished) = reap(child, signals)
        {
            break finished;
        }
    };
    // SAFETY: a number is not given out again while a process group has it.
    unsafe { libc::kill(-child, libc::SIGKILL) };
    if watch.verdict.is_none() && terms.spares_servers {
        return Finished { has_left_servers: has_children_beyond_group(child), ..finished };
    }
    if let Some(early_status) = terms.early_status
        && watch.verdict.is_none()
        && has_children_beyond_group(child)
    {
        // Nothing else sets it while this process lives, so this takes no lock.
        _ = early_status.set(Ok(finished.status));
        watch.wait_for_servers(signals);
    }
    while kill_children() {}
    Finished { status: watch.verdict.unwrap_or(finished.status), ..finished }
}

/// The group has just been killed.
fn has_children_beyond_group(group: libc::pid_t) -> bool {
    // SAFETY: the status may be null.
    while unsafe { libc::waitpid(-group, std::ptr::null_mut(), 0) } > 0 {}
    has_children()
}

/// Collects those that have ended.
fn has_children() -> bool {
    loop {
        // SAFETY: the status may be null.
        let ended = unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) };
        if ended <= 0 {
            return ended == 0;
        }
    }
}

fn take_signal(signals: RawFd) {
    // SAFETY: all-zero is valid for this C structure, and the size is its own.
    unsafe {
        let mut signal = zeroed::<libc::signalfd_siginfo>();
        libc::read(signals, std::ptr::from_mut(&mut signal).cast(), size_of_val(&signal));
    }
}

impl Watch {
    /// Returns when what the child has left running has ended, or must end.
    fn wait_for_servers(&mut self, signals: RawFd) {
        self.suspended_since = None;
        while has_children() {
            let mut watched = [signals, INTERRUPT_FD, STOP_FD].map(|fd| pollfd { fd, events: POLLIN, revents: 0 });
            // SAFETY: the pointer and the length are the array's.
            let ready = unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, self.milliseconds_left()) };
            if ready != 1 || watched[0].revents == 0 {
                return;
            }
            take_signal(signals);
        }
    }

    /// Waits for one event and acts on it. Says whether it was a signal to the supervisor, such as SIGCHLD.
    fn wait_for_signal(&mut self, signals: RawFd) -> bool {
        // A hang-up is reported whatever is asked for.
        let requests = if self.verdict.is_none() { POLLIN } else { 0 };
        let change = if self.suspended_since.is_none() { POLLIN } else { POLLOUT };
        let watched = [(signals, POLLIN), (INTERRUPT_FD, requests), (STOP_FD, requests), (SUSPENDED_FD, change)];
        let mut watched = watched.map(|(fd, events)| pollfd { fd, events, revents: 0 });
        // SAFETY: the pointer and the length are the array's.
        let ready = unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, self.milliseconds_left()) };
        let [signal, interrupt, stop, suspension] = watched.map(|fd| fd.revents);
        if signal != 0 {
            return true;
        }
        if interrupt & POLLHUP != 0 {
            self.verdict = Some(Status::Stopped);
            self.send(libc::SIGKILL);
        } else if interrupt != 0 || stop != 0 {
            self.end(Status::Stopped);
        } else if suspension != 0 {
            self.follow_suspension();
        } else if ready == 0 {
            self.end(Status::TimedOut);
        }
        false
    }

    /// As `poll` takes it: -1 waits for ever.
    fn milliseconds_left(&self) -> c_int {
        match self.deadline {
            Some(deadline) if self.suspended_since.is_none() => {
                let left = deadline.saturating_duration_since(Instant::now());
                c_int::try_from(left.as_millis() + 1).unwrap_or(c_int::MAX)
            }
            _ => -1,
        }
    }

    fn end(&mut self, verdict: Status) {
        let may_clean_up = self.verdict.is_none() && !self.grace.is_zero();
        self.verdict.get_or_insert(verdict);
        if may_clean_up {
            self.deadline = Instant::now().checked_add(self.grace);
            self.send(libc::SIGTERM);
        } else {
            self.deadline = None;
            self.send(libc::SIGKILL);
        }
    }

    fn follow_suspension(&mut self) {
        if let Some(since) = self.suspended_since.take() {
            self.deadline = self.deadline.and_then(|deadline| deadline.checked_add(since.elapsed()));
            self.send(libc::SIGCONT);
        } else {
            self.suspended_since = Some(Instant::now());
            self.send(libc::SIGSTOP);
        }
    }

    /// Signals the child's process group or, in a process namespace of the command's own, everything in it.
    fn send(&self, signal: c_int) {
        let has_own_namespace = rustix::process::getpid().is_init();
        let all = if has_own_namespace { -1 } else { -self.child };
        // SAFETY: the child has not been waited for, so its number is still its own. It may have left its group.
        unsafe {
            if libc::kill(all, signal) != 0 || signal == libc::SIGKILL {
                libc::kill(self.child, signal);
            }
        }
    }
}

/// Takes one signal, and collects the orphans that have ended. Gives a report once `child` is among them.
fn reap(child: libc::pid_t, signals: RawFd) -> Option<Finished> {
    take_signal(signals);
    // SAFETY: an all-zero `rusage` is valid, and each pointer is valid for its call.
    unsafe {
        let mut status = 0;
        let mut usage = zeroed::<libc::rusage>();
        loop {
            let ended = libc::wait4(-1, &mut status, libc::WNOHANG, &mut usage);
            if ended <= 0 {
                return None;
            }
            if ended == child {
                break;
            }
        }
        let status = if libc::WIFEXITED(status) {
            Status::Exited(libc::WEXITSTATUS(status))
        } else {
            Status::Signalled(libc::WTERMSIG(status))
        };
        Some(Finished { peak_memory: Some(usage.ru_maxrss as u64 * 1024), ..Finished::of(status) })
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
                let killed = rustix::process::kill_process(pid, Signal::KILL);
                killed.and_then(|()| rustix::process::waitpid(Some(pid), WaitOptions::empty())).is_ok()
            }
            Err(_) => false,
        };
    }
    has_killed
}
