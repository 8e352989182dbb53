//! `build`, `test` and `coverage`.

use braze_options::Invocation;

use crate::building;
use crate::exit::Outcome;

pub fn run(invocation: &Invocation) -> Outcome {
    Ok(building::build(invocation, |session| session.plan())?.exit)
}
