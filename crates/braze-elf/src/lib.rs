//! Reads and edits ELF files, and models the loader.

pub mod compressed;
pub mod edit;
mod error;
mod link_inputs;
pub mod loader;
pub mod patchelf;
pub mod read;

pub use error::{Error, Fault, InFile};
pub use link_inputs::{DebugInfo, Symbols, debug_info, demangle, symbols};
