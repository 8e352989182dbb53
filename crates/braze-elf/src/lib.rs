//! Reads and edits ELF files, and models the loader.

pub mod audit;
mod base;
mod compressed;
pub mod edit;
mod error;
pub mod gpu_code;
mod gpu_data;
mod link_inputs;
pub mod loader;
pub mod manifest;
mod names;
pub mod pack;
pub mod patchelf;
pub mod read;

pub use error::{Error, Fault};
pub use link_inputs::{DebugInfo, Symbols, debug_info, demangle, symbols};
