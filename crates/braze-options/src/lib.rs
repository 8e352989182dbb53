//! The command line, rc files and the table of flags.
//!
//! [`Invocation::parse`] reads all of them. What a flag does is the business of the crate that asks for its value.

mod command;
mod flag;
mod invocation;
mod parser;
mod rc;
mod table;
mod values;
mod workspace;

pub use command::{Command, Commands};
pub use flag::{Flag, Handling, Kind, Stage};
pub use invocation::{Environment, Invocation, command_position};
pub use parser::StarlarkFlag;
pub use values::{FlagValue, FlagValues};
