//! How to execute: everything that flags decide and that needs no new analysis.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use braze_core::{Name, Pattern, Result, error};
use braze_graph::Action;
use braze_options::{FastCompile, PerTest, Sharding, TestCaching};

#[derive(Default)]
pub struct Options {
    pub keep_going: bool,
    pub limits: Limits,
    pub strategies: Strategies,
    pub sandbox: SandboxOptions,
    /// `None` builds tests without running them.
    pub tests: Option<TestOptions>,
    pub workspace_status_command: Option<String>,
    pub embed_label: String,
    /// Writes the files of the workspace's status even if no action reads them.
    pub writes_status: bool,
    pub fast_compile: FastCompile,
    /// The targets whose commands' output is shown if they succeed; `None` for all.
    pub output_filter: Option<Pattern>,
    /// In bytes.
    pub earlier_results_size: u64,
    /// Without it every action runs, whatever is remembered of it.
    pub uses_action_cache: bool,
    /// Without it a runfiles tree gets its links only when something runs in it.
    pub links_runfiles: bool,
    /// Leaves params files in the execution root even if the command runs elsewhere.
    pub keeps_param_files: bool,
    /// Between a test's SIGTERM and its SIGKILL.
    pub termination_grace: Duration,
}

/// Whether `--output_filter` leaves out what the action prints if it succeeds.
pub fn is_unheard(action: &Action, output_filter: Option<&Pattern>) -> bool {
    output_filter.is_some_and(|filter| !filter.matches_or_warn(&action.owner.label.to_string()))
}

/// What may be in use at once. One action is always allowed, whatever it asks for.
#[derive(Clone, Debug)]
pub struct Limits {
    pub jobs: usize,
    pub cpus: f64,
    /// In bytes. Left empty, it is measured when first needed: after any wait for the lock, and after analysis.
    pub memory: OnceLock<u64>,
    /// Resources that actions claim with `resources:NAME:AMOUNT`.
    pub named: Vec<(Name, f64)>,
}

impl Limits {
    /// The named resource of which each test takes one.
    pub const TESTS: &str = "local tests";

    pub fn memory(&self) -> u64 {
        *self.memory.get_or_init(|| crate::host::available_memory() / 10 * 9)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { jobs: braze_core::pool::cores(), cpus: f64::INFINITY, memory: OnceLock::new(), named: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// A tree of the declared inputs, in namespaces where the machine allows them.
    Sandboxed,
    /// The same tree without namespaces.
    ProcessWrapper,
    Local,
}

impl Strategy {
    /// The first that braze has of a list in order of preference; `None` for an empty list.
    pub fn choose<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Option<Choice>> {
        let mut choice = Choice { here: None, may_be_remote: false };
        let mut first_lacking = None;
        for name in names {
            match name {
                "sandboxed" | "linux-sandbox" => choice.here = Some(Self::Sandboxed),
                "processwrapper-sandbox" => choice.here = Some(Self::ProcessWrapper),
                "local" | "standalone" => choice.here = Some(Self::Local),
                // A worker's tool also runs once per action, with the same result.
                "worker" | "" => {}
                "remote" | "dynamic" => choice.may_be_remote = true,
                lacking => first_lacking = first_lacking.or(Some(lacking)),
            }
            if choice.here.is_some() {
                return Ok(Some(choice));
            }
        }
        if let Some(name) = first_lacking {
            return Err(error!("'{name}' is not a strategy that is available here")
                .with_hint("use sandboxed, linux-sandbox, processwrapper-sandbox or local"));
        }
        Ok(choice.may_be_remote.then_some(choice))
    }
}

/// What a list of strategies comes to.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    here: Option<Strategy>,
    /// Whether a remote executor, if there is one, comes before that.
    may_be_remote: bool,
}

/// In each list the last match wins.
#[derive(Default)]
pub struct Strategies {
    pub default: Option<Choice>,
    pub by_mnemonic: Vec<(String, Choice)>,
    pub by_description: Vec<(Pattern, Choice)>,
}

impl Strategies {
    pub(crate) fn here(&self, action: &Action) -> Strategy {
        self.of(action).find_map(|choice| choice.here).unwrap_or(Strategy::Sandboxed)
    }

    pub(crate) fn allow_remote(&self, action: &Action) -> bool {
        self.of(action).next().is_none_or(|choice| choice.may_be_remote)
    }

    /// Those that apply to `action`, the most specific first.
    fn of(&self, action: &Action) -> impl Iterator<Item = Choice> {
        let by_description =
            self.by_description.iter().rfind(|(pattern, _)| pattern.matches_or_warn(&action.describe()));
        let by_mnemonic = self.by_mnemonic.iter().rfind(|(mnemonic, _)| action.mnemonic == *mnemonic);
        [by_description.map(|(_, it)| *it), by_mnemonic.map(|(_, it)| *it), self.default].into_iter().flatten()
    }
}

#[derive(Default)]
pub struct SandboxOptions {
    pub block_network: bool,
    pub writable_paths: Vec<PathBuf>,
    /// Folders that each action finds empty, and has to itself.
    pub private_paths: Vec<PathBuf>,
    /// Files and folders that actions find empty.
    pub blocked_paths: Vec<PathBuf>,
    /// Each first path is also seen, read-only, at the second.
    pub mount_pairs: Vec<(PathBuf, PathBuf)>,
    /// Gives every action a tree of its own, and keeps it.
    pub debug: bool,
    /// Where the sandboxes are made, if not in the output base.
    pub base: Option<PathBuf>,
    pub has_private_tmp: bool,
    /// Shows actions nothing of the machine but the mount pairs and the writable paths.
    pub is_hermetic: bool,
    /// Whether an action without a network has a loopback interface.
    pub has_loopback: bool,
    pub fakes_hostname: bool,
    pub fakes_username: bool,
    /// Does not say what the sandbox cannot do on this machine.
    pub is_quiet: bool,
}

impl SandboxOptions {
    /// Whether something was asked for that a tree of links alone cannot give.
    pub(crate) fn needs_namespaces(&self) -> bool {
        let changes_paths = !self.private_paths.is_empty() || !self.blocked_paths.is_empty();
        let moves_paths = self.mount_pairs.iter().any(|(source, target)| source != target);
        changes_paths
            || moves_paths
            || self.is_hermetic
            || self.block_network
            || self.fakes_hostname
            || self.fakes_username
    }
}

#[derive(Default)]
pub struct TestOptions {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub filter: Option<String>,
    pub fail_fast: bool,
    /// For short, moderate, long and eternal tests; `None` keeps the usual limit.
    pub timeouts: [Option<Duration>; 4],
    pub runs: Vec<PerTest>,
    pub attempts: Vec<PerTest>,
    pub caching: TestCaching,
    pub sharding: Sharding,
    /// Fails a sharded test that does not touch `TEST_SHARD_STATUS_FILE`.
    pub check_sharding: bool,
    /// Shell text to put before each test's command.
    pub run_under: Option<String>,
    pub temporary_root: Option<PathBuf>,
    pub stop_at_first_failure: bool,
    /// Runs every test alone.
    pub exclusive: bool,
    /// Copies each test's output to standard output as it comes.
    pub streamed: bool,
    pub zips_outputs: bool,
    /// Each with an amount for each of the [`SIZES`].
    pub default_resources: Vec<(Name, [f64; 4])>,
    /// Without it, tests tagged `exclusive` run outside the sandbox.
    pub sandboxes_exclusive: bool,
}

/// The classes of a test's `size`.
pub const SIZES: [&str; 4] = ["small", "medium", "large", "enormous"];
/// The classes of a test's `timeout`, with the seconds that each usually allows.
pub const TIMEOUTS: [(&str, u64); 4] = [("short", 60), ("moderate", 300), ("long", 900), ("eternal", 3600)];

impl TestOptions {
    /// `class` is a place in [`TIMEOUTS`].
    pub fn timeout(&self, class: usize) -> Duration {
        self.timeouts[class].unwrap_or(Duration::from_secs(TIMEOUTS[class].1))
    }
}
