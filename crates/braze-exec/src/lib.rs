//! The scheduler, the sandbox, caches and tests: a [`braze_graph::Plan`] goes in, and its files come out.

mod backend;
mod build;
mod events;
mod graph;
mod headers;
mod internal;
mod job;
pub mod journal;
mod key;
mod layout;
mod local;
mod options;
mod outputs;
mod priority;
mod resources;
mod schedule;
mod spawn;
mod state;
mod status;
mod testing;
mod tree;

pub use backend::{Backend, Served};
pub use braze_process::{OnInterrupt, Status, handle_signals, interrupted};
pub use build::{Execution, execute};
pub use events::{Command, Event, Failure, Hook, Listener, Reason, Span, Summary};
pub use job::{Input, Job};
pub use layout::{Layout, OutputBase};
pub use options::*;
pub use resources::total_memory;
pub use state::{Content, ContentKind, State};
pub use testing::{TestRunResult, Verdict, command_to_run_test};
