//! `clean`.

use braze_core::error;
use braze_options::{Invocation, flag};

use crate::building;
use crate::exit::{Exit, Failure, Outcome};

pub fn run(invocation: &Invocation) -> Outcome {
    if let Some(word) = invocation.targets.first() {
        return Err(Failure::usage(
            error!("clean takes no targets, but got '{word}'").with_hint("it removes all outputs"),
        ));
    }
    let base = building::lock(invocation)?;
    let workspace = &invocation.workspace_root;
    let prefix = building::link_prefix(invocation).unwrap_or_default();
    base.remove_links(workspace, prefix).map_err(Failure::environment)?;
    base.clean(workspace, invocation.flags[flag::EXPUNGE]).map_err(Failure::environment)?;
    Ok(Exit::Success)
}
