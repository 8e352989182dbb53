//! `runtime`: the work behind the rules of `@braze//runtime`, each of which describes a job in a JSON file.

mod bundle;
mod copy;
mod export;
mod globs;
mod unpack;

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use braze_core::{Error, Result, error};
use serde::Deserialize;

use crate::exit::{Exit, Failure, Outcome};
use crate::stdout;

const USAGE: &str = "\
Usage: braze runtime export DIR

Writes the repository @braze, with a copy of this program, into the new directory DIR, for use with Bazel.
The rules in it call 'braze runtime job FILE' to do their work.
";

/// The same number is in `runtime/job.bzl`.
const JOB_VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Bundle(bundle::Bundle),
    BundleShimSource(bundle::BundleShimSource),
    Copy(Box<copy::Copy>),
    FinishShim(bundle::FinishShim),
    ShimSource(bundle::ShimSource),
    Unpack(unpack::Unpack),
}

pub fn run(arguments: &[OsString]) -> Outcome {
    match (arguments.first().and_then(|word| word.to_str()), arguments.get(1..).unwrap_or_default()) {
        (Some("job"), [file]) => match read_job(file.as_ref())? {
            Job::Bundle(job) => job.run()?,
            Job::BundleShimSource(job) => job.run()?,
            Job::Copy(job) => job.run()?,
            Job::FinishShim(job) => job.run()?,
            Job::ShimSource(job) => job.run()?,
            Job::Unpack(job) => job.run()?,
        },
        (Some("export"), [directory]) => export::run(directory.as_ref())?,
        (Some("dlopen"), libraries) => braze_elf::audit::dlopen_all(libraries).map_err(Error::new)?,
        (Some("--help" | "-h"), _) => return stdout::print(USAGE),
        _ => return Err(Failure::usage(error!("expected 'export DIR'").with_hint("see 'braze runtime --help'"))),
    }
    Ok(Exit::Success)
}

fn read_job(file: &Path) -> Result<Job> {
    let text = fs::read(file).map_err(|cause| Error::io("read", file, &cause))?;
    let unusable = |cause| error!("{} is not a job: {cause}", file.display());
    let job: serde_json::Value = serde_json::from_slice(&text).map_err(unusable)?;
    if job["version"] != JOB_VERSION {
        let error = error!("{} is from the rules of another version of braze", file.display());
        return Err(error.with_hint("write the repository anew with 'braze runtime export DIR'"));
    }
    serde_json::from_value(job).map_err(unusable)
}
