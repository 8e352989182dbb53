//! Tests that run the real binary, one module a topic.

mod checks;
mod daily;
mod cc;
mod cc_toolchains;
mod elf;
mod execution;
mod explain;
mod harness;
mod install;
mod layout;
mod loading;
mod options;
mod remote;
mod repositories;
mod queries;
