//! The lines of a log under one of Bazel's messages, reduced to the signs that they show.

use crate::account::Account;
use crate::causes::{Cause, Rank, Role, Sighting, Sign};
use crate::finding::FailedAction;
use crate::line::{excerpt, with_plain_quotes};
use crate::traceback::Traceback;

pub const EVIDENCE_BYTES: usize = 4096;
pub const CONTEXT_BYTES: usize = 512;
const CONTEXT_LINES: usize = 12;
const SUBJECTS_PER_SIGNAL: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Under no heading: a wrapper's output, or an excerpt.
    #[default]
    Loose,
    Output,
    /// What a failed test printed.
    Test,
    Error,
    Action,
}

/// The best evidence for one cause within one section.
#[derive(Clone)]
pub struct Signal {
    pub cause: &'static Cause,
    pub sign: Option<&'static Sign>,
    pub rank: Rank,
    pub line: u64,
    pub evidence: String,
    /// What the section's messages are about: symbols, headers, warnings.
    pub subjects: Vec<String>,
    /// The lines after the evidence.
    pub context: Vec<String>,
    /// The innermost frame of the traceback above the evidence.
    pub frame: Option<String>,
}

#[derive(Default)]
pub struct Section {
    pub kind: Kind,
    /// Sections with no milestone between them share an epoch.
    pub epoch: u64,
    pub line: u64,
    pub heading: String,
    pub action: Option<FailedAction>,
    /// The repository that was being fetched.
    pub repository: Option<String>,
    pub signals: Vec<Signal>,
    /// The next step that braze gave with its error.
    pub hint: Option<String>,
    pub account: Option<Account>,
    pub traceback: Traceback,
    /// Whether a message of Bazel's followed, which shows that the log was not cut here.
    pub is_whole: bool,
    /// Whether Bazel went on to say that the target failed, so that this is the end of an action's output.
    pub precedes_failure: bool,
    pub is_fenced: bool,
    pub lines: usize,
    pub sightings: usize,
}

impl Section {
    pub fn is_failure(&self) -> bool {
        matches!(self.kind, Kind::Action | Kind::Error)
    }

    /// The highest rank wins, and then the earliest: later messages tend to follow from it.
    pub fn strongest(&self) -> Option<&Signal> {
        // Under no heading, whatever comes later may be another program's.
        let is_fatal = |signal: &&Signal| match signal.cause.role {
            _ if signal.rank < Rank::General => false,
            Role::Code | Role::Loader => true,
            role => role == Role::Plain && self.kind == Kind::Loose,
        };
        let last_fatal = self.signals.iter().filter(is_fatal).map(|signal| signal.line).max().unwrap_or(0);
        let was_survived = |signal: &Signal| signal.cause.role == Role::Survivable && signal.line < last_fatal;
        self.signals
            .iter()
            .filter(|signal| !was_survived(signal))
            .min_by_key(|signal| (std::cmp::Reverse(signal.rank), signal.line))
    }

    /// Takes the line as the section's account, if it is the best so far.
    pub fn consider(&mut self, line: u64, text: &str) {
        // The heading of a failed command only says that it failed.
        let is_heading = self.line == line
            && self.action.as_ref().is_some_and(|action| action.status.is_some() || action.tool.is_some());
        if self.kind != Kind::Test && !is_heading {
            Account::consider(&mut self.account, line, text, self.traceback.frame.as_deref());
        }
        if self.line == 0 && self.has_error() {
            self.line = line;
        }
    }

    /// Whether its account can be trusted without a heading.
    pub fn has_error(&self) -> bool {
        self.account
            .as_ref()
            .is_some_and(|account| account.is_error() || self.precedes_failure && account.is_complaint())
    }

    /// Adds a line to what follows each signal so far.
    pub fn add_context(&mut self, text: &str) {
        for signal in self.signals.iter_mut().filter(|signal| signal.context.len() < CONTEXT_LINES) {
            signal.context.push(with_plain_quotes(excerpt(text, 0, CONTEXT_BYTES)).into_owned());
        }
    }

    pub fn note(&mut self, sighting: Sighting, line: u64, text: &str) {
        self.sightings += 1;
        if self.line == 0 {
            self.line = line;
        }
        // An inner frame of a traceback says more than those around it.
        if text.starts_with("File \"") {
            self.signals.retain(|signal| !signal.evidence.starts_with("File \""));
        }
        let Sighting { cause, sign, rank, subject, position } = sighting;
        let known = self.signals.iter().position(|signal| signal.cause.id == cause.id);
        let index = known.filter(|index| self.signals[*index].rank >= rank).unwrap_or_else(|| {
            let evidence = excerpt(text, position, EVIDENCE_BYTES).to_owned();
            self.signals.retain(|signal| signal.cause.id != cause.id);
            let frame = self.traceback.frame.clone();
            let signal = Signal { cause, sign, rank, line, evidence, subjects: Vec::new(), context: Vec::new(), frame };
            self.signals.push(signal);
            self.signals.len() - 1
        });
        let Signal { subjects, rank: best, .. } = &mut self.signals[index];
        if let Some(subject) = subject
            && rank == *best
            && subjects.len() < SUBJECTS_PER_SIGNAL
            && !subjects.contains(&subject)
        {
            subjects.push(subject);
        }
    }
}
