//! One step of a build.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Error, Label, Location, Name};

use crate::{CommandLine, ParamFormat, RunfilesTree};

/// Names with values, shared between actions.
pub type Pairs = Arc<[(Name, Name)]>;

pub struct Action {
    pub owner: Arc<Owner>,
    pub mnemonic: Name,
    /// What the user reads; see [`Action::describe`].
    pub progress: Name,
    /// Everything that it may read, tools included.
    pub inputs: Depset<Artifact>,
    /// Never empty; the first one names the action.
    pub outputs: Vec<Artifact>,
    pub kind: ActionKind,
}

/// The configured target that declared an action.
#[derive(Debug)]
pub struct Owner {
    pub label: Label,
    pub location: Location,
    pub rule_class: Name,
    /// The folder under `bazel-out`, such as `k8-opt`.
    pub configuration: Name,
    pub configuration_checksum: Name,
    /// Whether it is built to run during the build.
    pub is_tool: bool,
    pub execution_platform: Option<Label>,
    /// Whether that platform has exec properties, which displace `--remote_default_exec_properties`.
    pub platform_has_properties: bool,
}

pub enum ActionKind {
    Spawn(Box<Spawn>),
    Write {
        content: Content,
        executable: bool,
    },
    /// Copies its only input, replacing each key in turn with its value.
    Template {
        substitutions: Vec<(Name, Name)>,
        executable: bool,
    },
    Symlink(LinkTarget),
    /// Its outputs are the `NAME.runfiles` directory, `NAME.runfiles_manifest` and the `MANIFEST` in the directory.
    Runfiles(Box<RunfilesTree>),
    /// Its outputs are `stable-status.txt` and `volatile-status.txt`; or, with one of those as its input, a C header.
    WorkspaceStatus,
    /// For a target that may be analysed but not built.
    Fail(Error),
}

pub enum Content {
    Bytes(Vec<u8>),
    Arguments(CommandLine, ParamFormat),
}

pub enum LinkTarget {
    Artifact {
        target: Artifact,
        must_be_executable: bool,
    },
    /// The link's text, as it is.
    Path(Name),
}

#[derive(Clone, Default)]
pub struct Spawn {
    /// The program and its arguments, run in the execution root.
    pub command: CommandLine,
    pub environment: Environment,
    /// Such as `no-sandbox`, `local` and `cpu:4`, sorted.
    pub requirements: Pairs,
    /// For remote execution, sorted.
    pub exec_properties: Pairs,
    pub header_scan: Option<HeaderScan>,
    /// An output that lists inputs which did not matter.
    pub unused_inputs_list: Option<Artifact>,
    pub workload: Workload,
    /// Programs of the machine that the command's own program starts, and that may be upgraded apart from it. Each is
    /// absolute, or relative to that program's folder. A segment may be `*` or `{one,another}`.
    pub helpers: Arc<[Name]>,
}

/// What the scheduler expects of a command that has never run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Workload {
    #[default]
    Light,
    /// Its first input is its source, and it shares most of the others with other compiles.
    Compile,
    Link,
    Test,
    /// Stands for a compile of each file in its first input, a generated directory, into its first output. It has three
    /// words for each: the source's and the result's paths within those, and the command as a shell would take it.
    /// The `.d` file of its header scan is no output, but the folder for theirs.
    CompileEach,
}

impl Spawn {
    /// The value of an execution requirement, which is usually empty.
    pub fn requirement(&self, name: &str) -> Option<Name> {
        self.requirements.iter().find(|(known, _)| known == name).map(|(_, value)| *value)
    }

    pub fn requires(&self, name: &str) -> bool {
        self.requirement(name).is_some()
    }

    pub fn is_cacheable(&self) -> bool {
        !self.requires("local") && !self.requires("no-cache")
    }

    pub fn is_remote_cacheable(&self) -> bool {
        self.is_cacheable() && !self.requires("no-remote") && !self.requires("no-remote-cache")
    }

    pub fn is_remotable(&self) -> bool {
        !self.requires("local") && !self.requires("no-remote") && !self.requires("no-remote-exec")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    /// Sorted by name.
    pub fixed: Pairs,
    /// Variables taken from braze's own environment when the action runs; they win over `fixed`.
    pub inherited: Arc<[Name]>,
}

impl Environment {
    /// The same with these variables fixed, whatever it said about them. The last of one name wins.
    #[must_use]
    pub fn with_variables(&self, variables: impl IntoIterator<Item = (Name, Name)>) -> Self {
        let added: BTreeMap<Name, Name> = variables.into_iter().collect();
        if added.is_empty() {
            return self.clone();
        }
        let inherited: BTreeSet<Name> = self.inherited.iter().copied().filter(|key| !added.contains_key(key)).collect();
        let fixed: BTreeMap<Name, Name> = self.fixed.iter().copied().chain(added).collect();
        Self { fixed: fixed.into_iter().collect(), inherited: inherited.into_iter().collect() }
    }

    /// The variables as an action gets them now.
    pub fn resolve(&self) -> BTreeMap<Name, Name> {
        let inherit = |&name: &Name| Some((name, Name::from(&std::env::var_os(name)?.to_string_lossy())));
        self.fixed.iter().copied().chain(self.inherited.iter().filter_map(inherit)).collect()
    }
}

/// How to learn which headers a compile really read.
#[derive(Clone)]
pub struct HeaderScan {
    /// The `.d` file, which is one of the outputs.
    pub dependency_file: Artifact,
    /// The inputs that matter whether or not the `.d` file names them.
    pub mandatory_inputs: Depset<Artifact>,
    /// Folders of the toolchain whose headers need no declaration.
    pub builtin_include_dirs: Arc<[Name]>,
}

impl Action {
    /// The progress message with `%{label}`, `%{input}` and `%{output}` filled in.
    pub fn describe(&self) -> String {
        let short = |artifact: Option<&Artifact>| artifact.map_or("", |artifact| artifact.root_relative());
        self.progress
            .replace("%{label}", &self.owner.label.to_string())
            .replace("%{input}", short(self.inputs.any_element()))
            .replace("%{output}", short(self.outputs.first()))
    }

    pub fn runfiles_directory(&self) -> Option<Artifact> {
        self.outputs.iter().copied().find(|output| output.kind() == ArtifactKind::Runfiles)
    }

    pub fn spawn(&self) -> Option<&Spawn> {
        match &self.kind {
            ActionKind::Spawn(spawn) => Some(spawn),
            _ => None,
        }
    }
}
