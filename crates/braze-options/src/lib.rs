//! The command line, rc files and the table of flags.
//!
//! [`Invocation::parse`] reads all of them. What a flag does is the business of the crate that reads its value, through
//! a handle from [`flag`].

mod command;
mod definition;
pub mod flag;
mod given;
mod handle;
mod invocation;
mod parser;
mod rc;
mod site;
mod table;
mod types;
mod values;
mod workspace;

pub use command::{Command, Commands};
pub use definition::{Definition, Flag, Handling, Kind, Stage};
pub use given::{Given, without_secrets};
pub use handle::{Handle, stage};
pub use invocation::{Environment, Invocation, canonical_flags, command_position};
pub use parser::StarlarkFlag;
pub use types::*;
pub use values::{ConfigFlags, FlagValue, FlagValues};
