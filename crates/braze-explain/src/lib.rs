//! Log text in, findings out: what broke a Bazel or braze build, why, and what to type.
//!
//! Text flows one way. `input` unpacks and decodes it, `skim` picks the lines worth reading, and `line` and `locale`
//! clean them. `outline` groups them into a `section` for each of Bazel's own messages (`event`), and notes the signs
//! of each entry in `causes`. `verdict` then tells cause from consequence.

mod account;
mod causes;
mod event;
mod finding;
mod input;
mod line;
mod locale;
mod mask;
mod outline;
mod render;
mod section;
mod setup;
mod skim;
mod symbol;
mod traceback;
mod verdict;

use std::io::{self, Read};

pub use causes::{Scope, debug_overflow_fixes, source_name};
pub use finding::{FailedAction, Finding, Fix, Outcome, Report};

/// Reads a whole log in bounded memory and reports its distinct causes, root cause first.
pub fn explain(log: impl Read) -> io::Result<Report> {
    let mut outline = outline::Outline::default();
    skim::skim(input::decode(log)?, 1, &mut outline)?;
    Ok(verdict::report(outline.finish()))
}

/// A failure, as the build that met it knows it.
pub struct Failure<'a> {
    /// Where `message` starts in the build's log. `output` follows it there.
    pub line: u64,
    pub message: &'a str,
    pub hint: Option<&'a str>,
    pub action: Option<FailedAction>,
    /// What the action's command printed.
    pub output: &'a [u8],
}

/// Explains the failures of a running build, which has no need to find them in a log.
#[derive(Default)]
pub struct Explainer(outline::Outline);

impl Explainer {
    pub fn add(&mut self, failure: Failure) {
        self.0.add_failure(failure);
    }

    pub fn report(self) -> Report {
        verdict::report(self.0.finish())
    }
}
