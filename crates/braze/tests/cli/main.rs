//! Tests that run the real binary, one module a topic.

mod analysis;
mod analysis_flags;
mod bazel_tools;
mod cc;
mod cc_toolchains;
mod checks;
mod conformance;
mod daily;
mod editors;
mod elf;
mod execution;
mod explain;
mod fixes;
mod harness;
mod install;
mod java;
mod layout;
mod loading;
mod manual;
mod options;
mod queries;
mod remote;
mod repositories;
mod rule_sets;
mod rules_cc;
mod wire;
