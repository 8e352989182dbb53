//! Tests that run the real binary, one module a topic.

mod checks;
mod elf;
mod execution;
mod explain;
mod harness;
mod layout;
mod loading;
mod options;
mod remote;
mod repositories;
