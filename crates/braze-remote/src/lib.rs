//! Shared caches and remote execution, behind [`braze_exec::Backend`].
//!
//! A job is described once, as the Remote Execution API does it (`request`, `merkle`), and that digest is its key in
//! each `cache`: a folder (`disk`), an HTTP server (`web`) or a gRPC server (`grpc`), which may run it too. `collect`
//! turns outputs into a result, and `restore` a result into outputs.
//!
//! `event_service` takes the build's events over the same kind of connection.

mod api;
mod backend;
mod background;
mod blob;
mod cache;
mod collect;
mod disk;
mod endpoint;
mod event_service;
mod fault;
mod grpc;
mod identity;
mod merkle;
mod options;
mod outside;
mod request;
mod restore;
mod store;
mod web;

pub use backend::Remote;
pub use event_service::{EventService, Queued};
pub use identity::Identity;
