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
    let unlinked = base.remove_links(workspace, building::link_prefix(invocation).unwrap_or_default());
    let cleaned = unlinked.and_then(|()| base.clean(workspace, invocation.flags[flag::EXPUNGE]));
    cleaned.map(|()| Exit::Success).map_err(|error| Failure::new(Exit::Environment, error))
}
