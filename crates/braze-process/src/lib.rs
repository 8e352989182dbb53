//! Runs a child, isolated if asked, so that nothing it starts outlives its timeout or braze.
//!
//! Each [`Command`] gets a supervisor: a process that shares braze's memory, so starting it copies no page tables
//! however large the graph is. It sets up the namespaces, starts the child, enforces the timeout and kills what is left.

mod command;
mod isolation;
mod mounts;
mod offline;
mod signals;
mod status;
mod supervisor;
mod watch;

use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;

pub use command::{Command, DEFAULT_PATH, Finished, Output, find_program};
pub use isolation::{Isolation, Namespaces, Network, User, View};
pub use mounts::{Mount, unprotected_mounts};
pub use signals::{OnInterrupt, Stop, handle_signals, interrupted};
pub use status::Status;

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| io::Error::other("an argument or variable holds a NUL byte"))
}

/// The result of a C function that sets `errno`.
fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
