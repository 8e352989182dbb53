//! `runtime`: exports the rules of `@braze`, and does their work.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use braze_core::{Error, Result, error, report};
use braze_repo::bundled;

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
        (Some("export"), [directory]) => export(directory.as_ref())?,
        (Some("dlopen"), libraries) => braze_bundle::audit::dlopen_all(libraries).map_err(Error::new)?,
        (Some("--help" | "-h"), _) => return stdout::print(USAGE),
        _ => return Err(Failure::usage(error!("expected 'export DIR'").with_hint("see 'braze runtime --help'"))),
    }
    Ok(Exit::Success)
}

/// Writes the repository `@braze` as a directory, for Bazel.
fn export(directory: &Path) -> Result<()> {
    if fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(
            error!("{} is not empty", directory.display()).with_hint("name a new directory, or remove this one")
        );
    }
    let write = || {
        for (path, contents) in bundled::files("braze") {
            let path = directory.join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, contents)?;
        }
        fs::create_dir_all(directory.join("bin"))?;
        fs::copy(std::env::current_exe()?, directory.join("bin/braze"))
    };
    write().map_err(|cause| Error::io("write", directory, &cause))?;
    report::info(format_args!(
        "Add to MODULE.bazel:\n  bazel_dep(name = \"braze\")\n  local_path_override(module_name = \"braze\", path = {directory:?})"
    ));
    Ok(())
}
