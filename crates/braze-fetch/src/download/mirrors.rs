//! Which URL to try next, and when.
//!
//! Each gets its first attempt before any gets its second, so a dead mirror does not hold up one that works.

use std::time::{Duration, Instant};

use braze_options::stage::Loading;
use braze_options::{FlagValues, flag};

use super::failure::AttemptError;

const USUAL_ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A server that asks for more gets the usual pauses, and the user its wish in the error.
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(120);

/// How hard servers are pressed, and how long they are waited for.
pub struct Patience {
    /// For each URL. Those that bring more of the file do not count.
    attempts: u32,
    /// The least number of retries, which is all that a host gets whose name is not found.
    retries: u32,
    longest_pause: Duration,
    /// Multiplies the time that a server may be silent.
    pub(super) timeout_scaling: f64,
    pub(super) parallel_downloads: usize,
}

impl Patience {
    pub fn of(flags: &FlagValues<Loading>) -> Self {
        let attempts = flags[flag::HTTP_CONNECTOR_ATTEMPTS];
        let longest_pause = flags[flag::HTTP_CONNECTOR_RETRY_MAX_TIMEOUT];
        Self {
            attempts: if attempts > 0 { attempts.unsigned_abs() } else { USUAL_ATTEMPTS },
            retries: flags[flag::EXPERIMENTAL_REPOSITORY_DOWNLOADER_RETRIES].try_into().unwrap_or(0),
            longest_pause: if longest_pause.is_zero() { LONGEST_PAUSE } else { longest_pause },
            timeout_scaling: flags[flag::HTTP_TIMEOUT_SCALING].0,
            parallel_downloads: flags[flag::HTTP_MAX_PARALLEL_DOWNLOADS].try_into().unwrap_or(1),
        }
    }

    /// How long to wait after the last of `failures` in a row; `None` to give up.
    fn pause(&self, error: &AttemptError, failures: u32) -> Option<Duration> {
        let (attempts, requested) = match error {
            AttemptError::Transient { pause, .. } => (self.attempts.max(self.retries.saturating_add(1)), *pause),
            AttemptError::UnknownHost(_) => (self.retries.saturating_add(1), None),
            _ => return None,
        };
        if failures >= attempts {
            return None;
        }
        // Downloads that failed together should not all come back together.
        let jitter = 1.0 + fastrand::f64() / 4.0;
        let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures - 1)).mul_f64(jitter);
        let usual = doubled.min(self.longest_pause);
        Some(usual.max(requested.filter(|pause| *pause <= LONGEST_REQUESTED_PAUSE).unwrap_or_default()))
    }
}

pub struct Mirror {
    pub url: String,
    /// Of its last attempt.
    pub error: Option<AttemptError>,
    /// Whether a file that was put together from parts has been wrong, and is being fetched again from its start.
    pub has_started_over: bool,
    failures: u32,
    /// The most bytes that any attempt has left to go on from.
    furthest: u64,
    /// `None` once it is given up.
    next_attempt: Option<Instant>,
}

impl Mirror {
    pub fn all(urls: impl Iterator<Item = String>) -> Vec<Self> {
        let next_attempt = Some(Instant::now());
        urls.map(|url| Self { url, error: None, has_started_over: false, failures: 0, furthest: 0, next_attempt })
            .collect()
    }

    /// The one whose turn it is, and how long is still to wait for it.
    pub fn next(mirrors: &mut [Self]) -> Option<(&mut Self, Duration)> {
        let waiting = mirrors.iter_mut().filter_map(|mirror| Some((mirror.next_attempt?, mirror)));
        let (time, mirror) = waiting.min_by_key(|(time, _)| *time)?;
        Some((mirror, time.saturating_duration_since(Instant::now())))
    }

    /// `kept` is how much of the file the next attempt need not fetch again.
    pub fn note_failure(&mut self, error: AttemptError, kept: u64, patience: &Patience) {
        if kept > self.furthest && matches!(error, AttemptError::Transient { .. }) {
            // It works, if only in bursts, so it keeps its turn.
            self.furthest = kept;
            self.failures = 0;
        } else {
            self.failures += 1;
            self.next_attempt = patience.pause(&error, self.failures).map(|pause| Instant::now() + pause);
        }
        self.error = Some(error);
    }

    pub fn start_over(&mut self) {
        self.has_started_over = true;
        self.furthest = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BAZELS: Patience =
        Patience { attempts: 8, retries: 0, longest_pause: LONGEST_PAUSE, timeout_scaling: 1.0, parallel_downloads: 8 };

    #[test]
    fn pauses_add_up_to_at_least_bazels_and_heed_the_server() {
        let pauses: Vec<_> = (1..).map_while(|count| BAZELS.pause(&AttemptError::transient(""), count)).collect();
        assert_eq!(pauses.len(), 7);
        assert!((12.69..16.0).contains(&pauses.iter().sum::<Duration>().as_secs_f64()), "{pauses:?}");

        let asking =
            |seconds| AttemptError::Transient { message: String::new(), pause: Some(Duration::from_secs(seconds)) };
        assert_eq!(BAZELS.pause(&asking(30), 1), Some(Duration::from_secs(30)));
        assert!(BAZELS.pause(&asking(3600), 1).unwrap() < Duration::from_secs(1));
        assert_eq!(BAZELS.pause(&AttemptError::permanent(""), 1), None);
    }
}
