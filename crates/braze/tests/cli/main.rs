//! Tests that run the real binary, one module a topic.

mod harness;
mod layout;
mod options;
