//! Configurations, toolchains, aspects and rules.
//!
//! An [`Analyzer`] turns a label and a configuration into a [`Target`] with providers and actions, and a [`Planner`] a
//! command line into a [`braze_graph::Plan`]. Rules for programming languages come from outside, as a [`Language`].

mod analyse_rule;
mod analyzer;
mod aspects;
mod attributes;
mod checks;
mod compatibility;
pub mod config;
mod context;
mod coverage;
mod dependencies;
mod failures;
pub mod flag_labels;
mod graph;
mod language;
mod plan;
pub mod providers;
mod rules;
mod select;
mod setup;
pub mod starlark;
mod survey;
mod target;
pub mod toolchains;
mod workspace_status;

pub use analyzer::Analyzer;
pub use aspects::Aspect;
pub use attributes::{Attributes, Dependency};
pub use compatibility::Incompatibility;
pub use config::{Config, Configuration};
pub use context::{Expander, PathStyle, RuleContext, RunfilesKind};
pub use coverage::Instrumentation;
pub use graph::Graph;
pub use language::{Language, Languages};
pub use plan::{Attempt, Planner, files_to_show, test_actions, tests_of_suite};
pub use rules::native_rule;
pub use target::{ConfiguredTarget, Details, Role, Target};
pub use workspace_status::workspace_status;
