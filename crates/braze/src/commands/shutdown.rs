//! `shutdown`, for scripts that stop Bazel's server.

use braze_core::{Error, Result, files};
use braze_options::Invocation;

use crate::exit::{Exit, Outcome};

pub fn run(invocation: &Invocation) -> Outcome {
    end_server_life(invocation)?;
    Ok(Exit::Success)
}

/// There is no server, but what would end with it must: the answers of `local` repository rules.
pub fn end_server_life(invocation: &Invocation) -> Result<()> {
    let file = invocation.output_base.join(braze_repo::SERVER_LIFE);
    files::remove(&file).map_err(|cause| Error::io("remove", &file, &cause))
}
