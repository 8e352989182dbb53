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
mod process;
mod resources;
mod schedule;
mod spawn;
mod state;
mod status;
mod testing;
mod tree;

pub use backend::{Backend, Served};
pub use build::{Execution, execute};
pub use events::{Command, Event, Failure, Hook, Listener, Reason, Span, Summary};
pub use job::{Input, Job};
pub use layout::{Layout, OutputBase};
pub use options::*;
pub use process::{Status, interrupted, watch_for_interrupts};
pub use resources::total_memory;
pub use state::{Content, ContentKind, State};
pub use testing::{TestRunResult, Verdict, command_to_run_test};
