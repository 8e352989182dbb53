//! How a command ended.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// Ended by an interrupt or a [`crate::Stop`].
    Stopped,
}

impl Status {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }

    /// As a shell gives it in `$?`; `None` if the command did not end by itself.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(signal) => Some(128 + signal),
            Self::TimedOut | Self::Stopped => None,
        }
    }
}

/// As it stands between the brackets of a failure's first line.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "Exit {code}"),
            Self::Signalled(libc::SIGKILL) => f.write_str("Killed"),
            Self::Signalled(libc::SIGSEGV) => f.write_str("Segmentation fault"),
            Self::Signalled(libc::SIGABRT) => f.write_str("Aborted"),
            Self::Signalled(libc::SIGILL) => f.write_str("Illegal instruction"),
            Self::Signalled(libc::SIGTERM) => f.write_str("Terminated"),
            Self::Signalled(signal) => write!(f, "Signal {signal}"),
            Self::TimedOut => f.write_str("Timeout"),
            Self::Stopped => f.write_str("Interrupted"),
        }
    }
}
