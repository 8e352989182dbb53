//! Shared caches and remote execution, behind [`braze_exec::Backend`].
//!
//! A job is described once, as the Remote Execution API does it (`request`, `merkle`), and that digest is its key in
//! each `cache`: a folder (`disk`), an HTTP server (`web`) or a gRPC server (`grpc`), which may run it too. `collect`
//! turns outputs into a result, and `restore` a result into outputs.

mod api;
mod backend;
mod blob;
mod cache;
mod collect;
mod disk;
mod endpoint;
mod fault;
mod grpc;
mod login;
mod merkle;
mod options;
mod outside;
mod request;
mod restore;
mod store;
mod web;

use std::hash::{BuildHasher, RandomState};

pub use backend::Remote;

/// A random one, of version 4.
fn uuid() -> String {
    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    let text = format!("{:016x}{:016x}", high & !0xf000 | 0x4000, low >> 2 | 1 << 63);
    [&text[..8], &text[8..12], &text[12..16], &text[16..20], &text[20..]].join("-")
}
