//! How a download fails, and whether to try it again.

use std::io;
use std::path::Path;
use std::time::Duration;

use braze_core::Error;

use crate::Checksum;

/// From what says least against trying again later, to what says most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    /// Every source says that there is no such file.
    NotFound,
    /// The file is not at hand, and the network may not be used.
    Offline,
    Other,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub error: Error,
}

impl Failure {
    pub(super) fn unwritable(path: &Path, cause: &io::Error) -> Self {
        Self { kind: FailureKind::Other, error: Error::io("write to", path, cause) }
    }
}

/// Why one attempt at one URL failed.
#[derive(Debug, thiserror::Error)]
pub enum AttemptError {
    #[error("{0}")]
    NotFound(String),
    #[error("not tried because of --offline")]
    Offline,
    #[error("checksum mismatch: it was {found} but wanted {wanted}")]
    Mismatch { found: Checksum, wanted: Checksum },
    /// Another attempt could end differently.
    #[error("{message}{}", pause.map_or_else(String::new, |pause| format!(", and asks to wait {pause:?}")))]
    Transient {
        message: String,
        /// What the server asked for with `Retry-After`.
        pause: Option<Duration>,
    },
    /// Mostly a sign that there is no network at all, so it is not worth a long wait.
    #[error("{0}")]
    UnknownHost(String),
    #[error("{0}")]
    Permanent(String),
}

impl AttemptError {
    pub fn transient(message: impl ToString) -> Self {
        Self::Transient { message: message.to_string(), pause: None }
    }

    pub fn permanent(message: impl ToString) -> Self {
        Self::Permanent(message.to_string())
    }

    pub fn kind(&self) -> FailureKind {
        match self {
            Self::NotFound(_) => FailureKind::NotFound,
            Self::Offline => FailureKind::Offline,
            _ => FailureKind::Other,
        }
    }
}

/// A file on this machine could not be read or written.
impl From<io::Error> for AttemptError {
    fn from(cause: io::Error) -> Self {
        Self::Permanent(format!("cannot store it: {cause}"))
    }
}
