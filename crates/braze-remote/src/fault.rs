//! How a request to a cache or a server fails, and when it is worth making again.

use std::fmt;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use prost::Message;

use crate::api;
use crate::options::Options;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// How often a wait looks whether the build is ending.
pub const POLL: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The entry was never there, or has been evicted.
    Missing,
    /// An entry is not what its name or its format promises.
    Corrupt,
    /// The server lacks an input that it was sent.
    LostInput,
    /// The connection or the server failed in a way that may pass.
    Transient,
    /// The server gave up waiting.
    TimedOut,
    /// We gave up waiting.
    Silent,
    Unauthenticated,
    /// The server will not do it, however often it is asked.
    Refused,
    /// A file on this machine could not be read or written.
    Local,
    /// The build is ending.
    Stopped,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
    /// How long the server asked to be left alone.
    pause: Option<Duration>,
}

/// gRPC's status codes, by number.
const CODES: [(&str, Kind); 17] = [
    ("OK", Kind::Transient),
    ("CANCELLED", Kind::Transient),
    ("UNKNOWN", Kind::Transient),
    ("INVALID_ARGUMENT", Kind::Refused),
    ("DEADLINE_EXCEEDED", Kind::TimedOut),
    ("NOT_FOUND", Kind::Missing),
    ("ALREADY_EXISTS", Kind::Transient),
    ("PERMISSION_DENIED", Kind::Refused),
    ("RESOURCE_EXHAUSTED", Kind::Transient),
    ("FAILED_PRECONDITION", Kind::LostInput),
    ("ABORTED", Kind::Transient),
    ("OUT_OF_RANGE", Kind::Refused),
    ("UNIMPLEMENTED", Kind::Refused),
    ("INTERNAL", Kind::Transient),
    ("UNAVAILABLE", Kind::Transient),
    ("DATA_LOSS", Kind::Corrupt),
    ("UNAUTHENTICATED", Kind::Unauthenticated),
];

impl Kind {
    pub fn because(self, message: impl fmt::Display) -> Fault {
        // A server's words reach the terminal.
        let message = message.to_string().replace(char::is_control, " ");
        Fault { kind: self, message, pause: None }
    }
}

impl Fault {
    pub fn local(doing: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Kind::Local.because(braze_core::Error::io(doing, path, &cause))
    }

    /// Unwraps a fault that had to pass through [`io::Read`].
    pub fn of_reader(cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(|cause| Kind::Transient.because(cause))
    }

    pub fn of_connection(cause: io::Error) -> Self {
        if braze_fetch::net::is_tls_failure(&cause) {
            return Kind::Refused.because(format_args!("TLS: {cause}"));
        }
        Self::of_reader(cause)
    }

    pub fn of_http(status: http::StatusCode) -> Self {
        let kind = match status.as_u16() {
            204 | 404 | 410 => Kind::Missing,
            401 => Kind::Unauthenticated,
            408 | 429 | 500 | 502..=504 => Kind::Transient,
            _ => Kind::Refused,
        };
        kind.because(format_args!("the server answered {status}"))
    }

    /// For a fault that has had its retries, so that an outer loop does not multiply them.
    pub fn final_word(self) -> Self {
        if self.kind == Kind::Stopped { self } else { Self { kind: Kind::Refused, ..self } }
    }

    /// For a request whose address must exist, so that "not found" is no miss.
    pub fn missing_as_refused(self) -> Self {
        if self.kind == Kind::Missing { Kind::Refused.because(self) } else { self }
    }

    /// No status at all means success.
    pub fn check(status: Option<&api::Status>) -> Result<()> {
        let Some(status) = status.filter(|status| status.code != 0) else { return Ok(()) };
        let (name, kind) = usize::try_from(status.code).ok().and_then(|code| CODES.get(code)).unwrap_or(&CODES[2]);
        let advice = status.details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"));
        let delay = advice.and_then(|advice| api::RetryInfo::decode(&*advice.value).ok()?.retry_delay);
        let pause =
            delay.and_then(|it| Duration::try_from_secs_f64(it.seconds as f64 + f64::from(it.nanos) / 1e9).ok());
        Err(Self { pause, ..kind.because(format_args!("{name}: {}", status.message)) })
    }
}

impl From<prost::DecodeError> for Fault {
    fn from(cause: prost::DecodeError) -> Self {
        Kind::Corrupt.because(cause)
    }
}

/// What the requests for one action share.
pub struct Context<'a> {
    pub options: &'a Options,
    pub metadata: api::RequestMetadata,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Context<'_> {
    /// Repeats `attempt` while it fails in a way that may pass, with ever longer pauses.
    pub fn retry<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut failures = 0;
        loop {
            let fault = match attempt() {
                Err(fault) if failures < self.options.retries => fault,
                outcome => return outcome,
            };
            match fault.kind {
                Kind::Transient | Kind::TimedOut | Kind::Silent | Kind::LostInput => {}
                // The credentials are fetched anew, once.
                Kind::Unauthenticated if failures == 0 => {}
                _ => return Err(fault),
            }
            // Actions that failed together should not all come back together.
            let jitter = 0.75 + fastrand::f64() / 2.0;
            let usual = (FIRST_PAUSE * (1 << failures.min(16))).min(self.options.longest_pause).mul_f64(jitter);
            self.sleep(fault.pause.map_or(usual, |asked| asked.min(LONGEST_REQUESTED_PAUSE)))?;
            failures += 1;
        }
    }

    /// Asks `poll`, which must return within [`POLL`], until it has an answer, `patience` is over or the build ends.
    pub fn wait<T>(&self, patience: Duration, mut poll: impl FnMut() -> Option<Result<T>>) -> Result<T> {
        let started = Instant::now();
        loop {
            self.go_on()?;
            if let Some(answer) = poll() {
                return answer;
            }
            if started.elapsed() > patience {
                return Err(Kind::Silent.because(format_args!("no answer within {patience:?}")));
            }
        }
    }

    pub fn go_on(&self) -> Result<()> {
        if (self.is_stopped)() { Err(Kind::Stopped.because("the build is ending")) } else { Ok(()) }
    }

    fn sleep(&self, pause: Duration) -> Result<()> {
        let started = Instant::now();
        self.wait(Duration::MAX, || {
            std::thread::sleep(POLL.min(pause.saturating_sub(started.elapsed())));
            (started.elapsed() >= pause).then_some(Ok(()))
        })
    }
}
