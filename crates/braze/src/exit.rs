//! How a command ends. The codes are Bazel's, since scripts test them.

use braze_core::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    BuildFailed = 1,
    Usage = 2,
    TestsFailed = 3,
    NoTests = 4,
    QueryFailed = 7,
    Interrupted = 8,
    LockHeld = 9,
    Remote = 34,
    Environment = 36,
    Internal = 37,
}

impl Exit {
    /// `query --keep_going` went past errors.
    pub const PARTIAL_QUERY: Self = Self::TestsFailed;
}

/// An error that has yet to be printed. A command that has printed its own returns `Ok` with the code.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub error: Error,
}

pub type Outcome<T = Exit> = Result<T, Failure>;

impl Failure {
    pub fn new(exit: Exit, error: Error) -> Self {
        Self { exit, error }
    }

    pub fn usage(error: Error) -> Self {
        Self::new(Exit::Usage, error)
    }

    pub fn environment(error: Error) -> Self {
        Self::new(Exit::Environment, error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Exit::BuildFailed, error)
    }
}
