//! Actions as plain data: what analysis hands to execution.

mod action;
mod command_line;
mod plan;
mod runfiles;

pub use action::{Action, ActionKind, Content, Environment, HeaderScan, LinkTarget, Owner, Pairs, Spawn};
pub use command_line::{CommandLine, Expand, Expanded, NoTrees, ParamFile, ParamFormat, Part, Trees};
pub use plan::{Plan, Program, Request, RequestedTarget, Test};
pub use runfiles::{Runfiles, RunfilesTree};
