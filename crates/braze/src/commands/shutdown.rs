//! `shutdown`, for scripts that stop Bazel's server.

use braze_options::Invocation;

use crate::exit::{Exit, Outcome};

pub fn run(_: &Invocation) -> Outcome {
    Ok(Exit::Success)
}
