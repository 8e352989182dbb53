//! The work behind the rules of `@braze//runtime`, each of which describes a job in a JSON file.

mod archive;
mod bundle;
mod copy;
mod describe;
mod links;
mod unpack;

use std::fs;
use std::path::Path;

use braze_core::{Error, Result, error};
use serde::Deserialize;

/// The same number is in `runtime/job.bzl`.
const JOB_VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Archive(archive::Archive),
    Bundle(Box<bundle::Bundle>),
    BundleShimSource(Box<bundle::BundleShimSource>),
    Copy(Box<copy::Copy>),
    FinishShim(bundle::FinishShim),
    JoinPackages(links::JoinPackages),
    ShimSource(bundle::ShimSource),
    Unpack(Box<unpack::Unpack>),
}

pub fn run(file: &Path) -> Result<()> {
    match read_job(file)? {
        Job::Archive(job) => job.run(),
        Job::Bundle(job) => job.run(),
        Job::BundleShimSource(job) => job.run(),
        Job::Copy(job) => job.run(),
        Job::FinishShim(job) => job.run(),
        Job::JoinPackages(job) => job.run(),
        Job::ShimSource(job) => job.run(),
        Job::Unpack(job) => job.run(),
    }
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
