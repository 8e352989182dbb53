//! `version`, in the forms that configure scripts parse.

use braze_options::{Invocation, flag};

use crate::exit::Outcome;
use crate::stdout;

const OURS: &str = env!("CARGO_PKG_VERSION");

pub fn run(invocation: &Invocation) -> Outcome {
    let bazel = invocation.dialect.version;
    stdout::print(&match invocation.flags[flag::GNU_FORMAT] {
        true if crate::invoked_as("bazel") => format!("bazel {bazel}\n"),
        true => format!("braze {OURS}, as bazel {bazel}\n"),
        false => format!("Braze version: {OURS}\nBuild label: {bazel}\n"),
    })
}
