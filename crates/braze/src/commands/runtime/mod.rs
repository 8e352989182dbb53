//! `runtime`: exports the rules of `@braze`, and does their work.

mod export;

use std::ffi::OsString;

use braze_core::{Error, error};

use crate::exit::{Exit, Failure, Outcome};
use crate::stdout;

const USAGE: &str = "\
Usage: braze runtime export DIR

Writes the repository @braze, with a copy of this program, into the new directory DIR, for use with Bazel.
The rules in it call 'braze runtime job FILE' to do their work.
";

pub fn run(arguments: &[OsString]) -> Outcome {
    match (arguments.first().and_then(|word| word.to_str()), arguments.get(1..).unwrap_or_default()) {
        (Some("job"), [file]) => braze_bundle::jobs::run(file.as_ref())?,
        (Some("export"), [directory]) => export::run(directory.as_ref())?,
        (Some("dlopen"), libraries) => braze_bundle::audit::dlopen_all(libraries).map_err(Error::new)?,
        (Some("--help" | "-h"), _) => return stdout::print(USAGE),
        _ => return Err(Failure::usage(error!("expected 'export DIR'").with_hint("see 'braze runtime --help'"))),
    }
    Ok(Exit::Success)
}
