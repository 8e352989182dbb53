//! `canonicalize-flags`, for scripts that compare command lines or keep them as keys.

use braze_core::error;
use braze_options::{Command, Invocation, canonical_flags, flag};

use crate::exit::{Failure, Outcome};
use crate::stdout;

pub fn run(invocation: &Invocation) -> Outcome {
    let name = &invocation.flags[flag::FOR_COMMAND];
    let unknown = || error!("Not a valid command: '{name}'").with_hint("'braze help' lists the commands");
    let command = Command::named(name).ok_or_else(|| Failure::usage(unknown()))?;
    let flags = canonical_flags(command, &invocation.targets, invocation.dialect).map_err(Failure::usage)?;
    stdout::print(&flags.iter().map(|given| format!("--{}={}\n", given.name, given.value)).collect::<String>())
}
