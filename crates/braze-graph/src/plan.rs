//! All that a command needs from loading and analysis.

use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Artifact, Depset, Error, Label, Name};

use crate::{Action, Environment, Owner, Pairs};

#[derive(Default)]
pub struct Plan {
    /// The execution root's own name, and the main repository's folder in runfiles trees.
    pub workspace_name: Name,
    /// The requested configuration's folder under `bazel-out`, where the `bazel-*` links point.
    pub configuration: Name,
    /// What runs genrules and sets tests up.
    pub shell: Name,
    /// The canonical name and folder of each repository that belongs under `external` in the execution root.
    pub repositories: Vec<(Name, PathBuf)>,
    pub targets: Vec<RequestedTarget>,
    /// The test suites that were replaced, each with its tests.
    pub suites: Vec<(Label, Vec<Label>)>,
    /// Those of the requested targets.
    pub configurations: Vec<Configuration>,
    /// The target that `--run_under` starts with, if it starts with one.
    pub run_under: Option<Program>,
    /// Just the actions that the targets need, each once. No two share an output.
    pub actions: Vec<Arc<Action>>,
    /// What `--keep_going` went past, each once. A plan with errors is never stored.
    pub errors: Vec<Error>,
    pub packages_loaded: usize,
    pub targets_configured: usize,
}

/// A target from the command line, with patterns and test suites expanded.
pub struct RequestedTarget {
    pub label: Label,
    pub request: Request,
    /// Everything to build for it: output groups, runfiles trees and validations.
    pub to_build: Depset<Artifact>,
    /// The files to name when it is done.
    pub to_show: Vec<Artifact>,
    pub program: Option<Program>,
    /// Set for tests that pass the filters, under `braze test` and `braze run`.
    pub test: Option<Test>,
    pub description: Description,
}

/// What build events and reports say of a requested target.
#[derive(Default)]
pub struct Description {
    /// Such as `cc_library rule` or `source file`.
    pub kind: Name,
    pub tags: Vec<Name>,
    /// Empty unless it is a test.
    pub test_size: Name,
    /// The checksum; `None` for a source file.
    pub configuration: Option<Name>,
    /// The requested groups that are not hidden.
    pub output_groups: OutputGroups,
    /// The same for each aspect of the command line, by its name with its parameters.
    pub aspects: Vec<(Name, OutputGroups)>,
    /// The sources below it whose coverage is reported, whether or not a test reaches them.
    pub instrumented: Depset<Artifact>,
}

pub type OutputGroups = Vec<(Name, Depset<Artifact>)>;

pub struct Configuration {
    pub checksum: Name,
    /// Its folder under `bazel-out`.
    pub name: Name,
    pub cpu: Name,
    pub is_tool: bool,
    pub make_variables: Pairs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Build,
    /// A wildcard matched it, but it is not compatible with the platform.
    Skipped {
        is_test: bool,
    },
    /// Its analysis failed, under `--keep_going`.
    Failed,
}

#[derive(Clone)]
pub struct Program {
    pub executable: Artifact,
    /// The `NAME.runfiles` directory.
    pub runfiles: Option<Artifact>,
    /// The `args` attribute, expanded.
    pub arguments: Vec<Name>,
    /// From `env`, `env_inherit` and `RunEnvironmentInfo`.
    pub environment: Environment,
}

/// What a test's rule says. The `--test_*` flags are for execution to add, so changing them needs no new analysis.
#[derive(Clone)]
pub struct Test {
    pub owner: Arc<Owner>,
    /// Where `test.log` and `test.xml` go, under the execution root.
    pub log_directory: Name,
    /// `small`, `medium`, `large` or `enormous`.
    pub size: Name,
    /// `short`, `moderate`, `long` or `eternal`.
    pub timeout: Name,
    /// 0 when it is not sharded.
    pub shard_count: u32,
    pub flaky: bool,
    pub tags: Vec<Name>,
    pub requirements: Pairs,
    pub exec_properties: Pairs,
    /// The environment of the configuration's actions: `PATH` and `--action_env`.
    pub shell_environment: Environment,
    /// Set under `--collect_code_coverage`.
    pub coverage: Option<Coverage>,
}

/// What it takes to collect one test's coverage.
#[derive(Clone)]
pub struct Coverage {
    /// Lists the paths of the sources and of the metadata.
    pub manifest: Artifact,
    /// The files to report on.
    pub sources: Depset<Artifact>,
    /// What compilers have written about them, such as `.gcno` files.
    pub metadata: Depset<Artifact>,
    /// All of those, and the tools.
    pub inputs: Depset<Artifact>,
    /// Names the tools, as in `COVERAGE_GCOV_PATH`.
    pub environment: Pairs,
}
