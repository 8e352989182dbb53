//! `audit` and `patchelf`.

use std::ffi::OsString;
use std::io::{self, Write};

use crate::exit::{Exit, Outcome};
use crate::stdout;

type Tool = fn(&[OsString], &mut dyn Write, &mut dyn Write) -> io::Result<u8>;

pub fn audit(arguments: &[OsString]) -> Outcome {
    run(braze_bundle::audit::main, arguments)
}

pub fn patchelf(arguments: &[OsString]) -> Outcome {
    run(braze_elf::patchelf::main, arguments)
}

/// The output is gathered first, so that a reader who leaves early changes neither the work nor the verdict.
fn run(tool: Tool, arguments: &[OsString]) -> Outcome {
    let mut output = Vec::new();
    let code = tool(arguments, &mut output, &mut io::stderr());
    stdout::write(|out| out.write_all(&output))?;
    Ok(match code {
        Ok(0) => Exit::Success,
        Ok(2) => Exit::Usage,
        _ => Exit::BuildFailed,
    })
}
