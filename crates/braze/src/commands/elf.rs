//! The commands for ELF files, bundles, wheels and packages, which know nothing of builds.

use std::ffi::OsString;
use std::io;

use braze_bundle::commands::{self, Answer, Refusal};

use crate::exit::{Exit, Failure, Outcome};
use crate::stdout;

pub fn audit(arguments: &[OsString]) -> Outcome {
    answer(commands::audit(arguments))
}

pub fn repair(arguments: &[OsString]) -> Outcome {
    answer(commands::repair(arguments))
}

pub fn slim(arguments: &[OsString]) -> Outcome {
    answer(commands::slim(arguments))
}

pub fn lock(arguments: &[OsString]) -> Outcome {
    answer(commands::lock(arguments))
}

/// The output is gathered first, so that a reader who leaves early changes neither the work nor the verdict.
pub fn patchelf(arguments: &[OsString]) -> Outcome {
    let mut output = Vec::new();
    let code = braze_elf::patchelf::main(arguments, &mut output, &mut io::stderr());
    stdout::write(|out| out.write_all(&output))?;
    Ok(if matches!(code, Ok(0)) { Exit::Success } else { Exit::BuildFailed })
}

fn answer(result: Result<Answer, Refusal>) -> Outcome {
    let answer = result.map_err(|refusal| match refusal {
        Refusal::Usage(error) => Failure::usage(error),
        Refusal::Failed(error) => error.into(),
    })?;
    stdout::print(&answer.text)?;
    Ok(if answer.is_good { Exit::Success } else { Exit::BuildFailed })
}
