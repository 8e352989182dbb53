//! What one build leaves for the next: the digests of files and the results of actions.

mod files;
mod log;

pub use files::{Content, ContentKind, Files, coarse_now_ns};
pub use log::{ActionRecord, History, Log, Success};
