//! What `explain` answers. The field names are the JSON format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// One for each distinct cause, root cause first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub outcome: Outcome,
}

/// How the last build in a log ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Unknown,
    Succeeded,
    TestsFailed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// A stable id, such as `warning-as-error`.
    pub cause: String,
    /// Where `evidence` stands in the log, counted from 1.
    pub line: u64,
    pub evidence: String,
    pub target: Option<String>,
    pub summary: String,
    /// The narrowest sure fix comes first.
    pub fixes: Vec<Fix>,
    /// The symbols, headers, warnings or other names that the messages are about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<String>,
    /// Further facts, one a line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<FailedAction>,
    /// Whether it tells more than the failure's own message, so that a build should end with it.
    #[serde(skip)]
    pub adds_to_message: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub text: String,
    pub flags: Vec<String>,
}

impl Fix {
    pub fn advice(text: impl Into<String>) -> Fix {
        Fix { text: text.into(), flags: Vec::new() }
    }

    pub fn flags(text: impl Into<String>, flags: impl IntoIterator<Item = impl Into<String>>) -> Fix {
        Fix { text: text.into(), flags: flags.into_iter().map(Into::into).collect() }
    }
}

/// A failed action, as far as the log's text describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FailedAction {
    /// Such as `Compiling src/table.c`.
    pub description: String,
    pub target: Option<String>,
    /// The folder under `external/` that the target is in.
    pub repository: Option<String>,
    /// The folder under `bazel-out/`, such as `k8-opt`.
    pub configuration: Option<String>,
    /// Whether it builds a tool for the build itself, which only `--host_` flags reach.
    pub for_tool: bool,
    /// Such as `Exit 1` or `Killed`.
    pub status: Option<String>,
    pub tool: Option<String>,
    pub command: Option<String>,
    pub environment: BTreeMap<String, String>,
}
