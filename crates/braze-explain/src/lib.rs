//! Log text in, findings out: what broke a Bazel or braze build, why, and what to type.
//!
//! Text flows one way. `input` undoes compression and UTF-16, `skim` picks the lines worth reading and `line` and
//! `locale` clean them. `outline` groups them by Bazel's own messages (`event`) and notes the signs of each entry in `causes`.
//! `verdict` then tells cause from consequence.

mod causes;
mod event;
mod finding;
mod input;
mod line;
mod locale;
mod mask;
mod outline;
mod render;
mod skim;
mod symbol;
mod verdict;

use std::io::{self, Read};

pub use causes::{Scope, debug_overflow_fixes};
pub use finding::{FailedAction, Finding, Fix, Outcome, Report};
pub use symbol::demangle;

/// Reads a whole log in bounded memory and reports its distinct causes, root cause first.
pub fn explain(log: impl Read) -> io::Result<Report> {
    let mut outline = outline::Outline::default();
    skim::skim(input::decode(log)?, &mut outline)?;
    Ok(verdict::report(outline.finish()))
}
