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

pub use backend::Remote;
