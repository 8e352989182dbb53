//! The scheduler, the sandbox, caches and tests: a [`braze_graph::Plan`] goes in, and its files come out.
//!
//! `build` puts the parts together, and none of them knows it. `schedule` walks the `graph`. For each action, `key`
//! says what it depends on and `reuse` whether one of its `records` still fits. A stale one goes to `internal` if braze
//! does it itself, or to the `executor`, which hands it as a `job` to a `backend` or to this `machine`. C++ compiles
//! may first pass through `fast`. All that happens is told through `events`.

mod backend;
mod build;
mod command;
mod earlier;
mod events;
mod executor;
mod failure;
mod fast;
mod graph;
mod headers;
mod host;
mod inputs;
mod internal;
mod job;
pub mod journal;
mod key;
mod layout;
mod machine;
mod options;
mod outputs;
mod pieces;
mod priority;
mod reach;
mod records;
mod resources;
mod reuse;
mod runfiles;
mod sandbox;
mod schedule;
mod state;
mod status;
mod summary;
mod testing;
mod tools;
mod tree;
mod variables;

pub use backend::{Backend, Hook, Served};
pub use braze_process::{OnInterrupt, Status, handle_signals, interrupted};
pub use build::{Execution, execute};
pub use command::Command;
pub use events::{Event, Listener, Runner, Span};
pub use failure::{Failure, Reason};
pub use fast::{Sharing, Unshared, cpp_source};
pub use host::total_memory;
pub use inputs::{BuiltFiles, Input};
pub use job::Job;
pub use layout::{Layout, OutputBase};
pub use options::*;
pub use state::{Content, ContentKind, State};
pub use summary::Summary;
pub use testing::coverage::{COVERAGE_FILE, CoverageReport};
pub use testing::{Attempt, Case, CaseOutcome, TestGrid, TestRunResult, Verdict, command_to_run_test, time_limit};
