//! Actions as plain data: what analysis hands to execution.

mod action;
pub mod codec;
mod command_line;
mod plan;
mod runfiles;
mod snapshot;

pub use action::{Action, ActionKind, Content, Environment, HeaderScan, LinkTarget, Owner, Pairs, Spawn, Workload};
pub use command_line::{CommandLine, Expand, Expanded, NoTrees, ParamFile, ParamFormat, Part, Trees};
pub use plan::{Configuration, Coverage, Description, OutputGroups, Plan, Program, Request, RequestedTarget, Test};
pub use runfiles::{Runfiles, RunfilesTree};
pub use snapshot::Snapshot;
