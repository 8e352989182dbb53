//! The work behind the rules of `@braze//runtime`, each of which describes a job in a JSON file.

mod archive;
mod bundle;
mod copy;
mod describe;
mod links;
mod list;
mod unpack;

use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, error};
use serde::Deserialize;

use crate::pack::{Recipe, Shim};

/// The same number is in `runtime/job.bzl`.
const JOB_VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Archive(archive::Archive),
    Bundle(Box<bundle::Bundle>),
    BundleShimSource { recipe: Box<Recipe>, output: PathBuf },
    Copy(Box<copy::Copy>),
    FinishShim { shim: Shim, compiled: PathBuf, output: PathBuf },
    JoinPackages(links::JoinPackages),
    ListFiles(list::ListFiles),
    ShimSource { shim: Shim, libraries: Vec<PathBuf>, output: PathBuf },
    Unpack(Box<unpack::Unpack>),
}

pub fn run(file: &Path) -> Result<()> {
    match read_job(file)? {
        Job::Archive(job) => job.run(),
        Job::Bundle(job) => job.run(),
        Job::BundleShimSource { recipe, output } => recipe.shim()?.write_source(&output),
        Job::Copy(job) => job.run(),
        Job::FinishShim { shim, compiled, output } => shim.finish(&compiled, &output),
        Job::JoinPackages(job) => job.run(),
        Job::ListFiles(job) => job.run(),
        Job::ShimSource { mut shim, libraries, output } => {
            shim.add_libraries(&libraries)?;
            shim.write_source(&output)
        }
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
