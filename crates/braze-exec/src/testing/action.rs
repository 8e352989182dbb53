//! The action that runs a test: its command, its environment and the files that it may write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use braze_core::{Artifact, ArtifactKind, Depset, Digest, Label, Name, Order, name, paths, shell};
use braze_graph::{
    Action, ActionKind, CommandLine, Coverage, Environment, Part, Plan, Program, RequestedTarget, Spawn, Test, Workload,
};
use braze_options::{PerTest, Sharding, TestCaching};

use super::{Attempt, TestRunResult, Verdict, coverage};
use crate::{Layout, SIZES, Status, TIMEOUTS, TestOptions};

const SETUP: &str = include_str!("setup.sh");
const ATTEMPTS_WHEN_FLAKY: u32 = 3;

/// What a test may write beside its log, with the variable that tells it where.
const FILES: [(&str, &str); 7] = [
    ("XML_OUTPUT_FILE", "test.xml"),
    ("TEST_PREMATURE_EXIT_FILE", "test.exited_prematurely"),
    ("TEST_WARNINGS_OUTPUT_FILE", "test.warnings"),
    ("TEST_INFRASTRUCTURE_FAILURE_FILE", "test.infrastructure_failure"),
    ("TEST_UNUSED_RUNFILES_LOG_FILE", "test.unused_runfiles_log"),
    ("TEST_LOGSPLITTER_OUTPUT_FILE", "test.raw_splitlogs/test.splitlogs"),
    ("TEST_SHARD_STATUS_FILE", "test.shard"),
];
const DIRECTORIES: [(&str, &str); 2] = [
    ("TEST_UNDECLARED_OUTPUTS_DIR", "test.outputs"),
    ("TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR", "test.outputs_manifest"),
];

pub struct TestRun<'a> {
    /// Its outputs are `test.log` and `test.xml`, which are there after every run, and perhaps `coverage.dat`.
    pub action: Arc<Action>,
    pub options: &'a TestOptions,
    pub accepts_cached: bool,
    pub is_sharded: bool,
    pub attempts: u32,
    pub timeout: Duration,
    /// What it claims of the machine unless its tags say otherwise.
    pub default_resources: Vec<(Name, f64)>,
    /// Under the execution root.
    pub folder: String,
    /// Under the execution root, or absolute.
    pub scratch: String,
    /// As `test.xml` names it.
    pub case_name: String,
    pub coverage: Option<Coverage>,
    position: Position,
    title: String,
}

/// Which run of which shard of which of the plan's targets, each counted from 0.
#[derive(Clone, Copy)]
struct Position {
    target: usize,
    run: u32,
    runs: u32,
    shard: u32,
    shards: u32,
}

fn count_for(label: Label, settings: &[PerTest]) -> Option<u32> {
    let text = std::cell::LazyCell::new(|| label.to_string());
    settings.iter().rfind(|setting| setting.filter.takes(&text))?.count
}

pub fn time_limit(test: &Test, options: &TestOptions) -> Duration {
    let class = TIMEOUTS.iter().position(|(class, _)| test.timeout == *class).unwrap_or(1);
    if test.coverage.is_some() && options.timeouts[class].is_none() {
        return coverage::TIMEOUTS[class];
    }
    options.timeout(class)
}

/// How many times one test is started.
pub struct TestGrid {
    pub runs: u32,
    pub shards: u32,
}

impl TestGrid {
    pub fn of(label: Label, test: &Test, options: &TestOptions) -> Self {
        let shards = match options.sharding {
            Sharding::Explicit => test.shard_count.max(1),
            Sharding::Disabled => 1,
            Sharding::Forced(count) => count,
        };
        Self { runs: count_for(label, &options.runs).unwrap_or(1), shards }
    }
}

impl<'a> TestRun<'a> {
    /// None for a target that is not to be tested.
    pub fn all_of(plan: &Plan, index: usize, target: &RequestedTarget, options: &'a TestOptions) -> Vec<Self> {
        let (Some(test), Some(program)) = (&target.test, &target.program) else { return Vec::new() };
        let TestGrid { runs, shards } = TestGrid::of(target.label, test, options);
        let mut all = Vec::new();
        for run in 0..runs {
            for shard in 0..shards {
                let position = Position { target: index, run, runs, shard, shards };
                all.push(Self::new(plan, test, program, options, position));
            }
        }
        all
    }

    fn new(plan: &Plan, test: &Test, program: &Program, options: &'a TestOptions, position: Position) -> Self {
        let label = plan.targets[position.target].label;
        let timeout = time_limit(test, options);
        let numbering = position.numbering();
        let folder = paths::join(&test.log_directory, &numbering.join(" ").replace(' ', "_"));
        let title =
            if numbering.is_empty() { label.to_string() } else { format!("{label} ({})", numbering.join(", ")) };
        let scratch_root =
            options.temporary_root.as_ref().map_or(Layout::SCRATCH.into(), |root| root.to_string_lossy());
        let scratch = format!("{scratch_root}/{}", &Digest::of(&folder).to_string()[..16]);
        let mut variables = position.variables(&folder);
        variables.extend([("TEST_TMPDIR", scratch.clone()), ("TEST_TIMEOUT", timeout.as_secs().to_string())]);
        if let Some(wanted) = &test.coverage {
            variables.extend(coverage::variables(wanted, &folder));
        }
        let spawn = Spawn {
            command: command(plan, program, options),
            environment: environment(plan, test, program, options, variables),
            requirements: requirements(test, options),
            exec_properties: test.exec_properties.clone(),
            workload: Workload::Test,
            ..Spawn::default()
        };
        let programs = [program].into_iter().chain(&plan.run_under);
        let files = programs.flat_map(|program| [Some(program.executable), program.runfiles]).flatten().collect();
        let output = |file| Artifact::generated(&folder, file, ArtifactKind::File, label);
        let mut outputs = vec![output("test.log"), output("test.xml")];
        let mut for_coverage = Vec::new();
        if let Some(wanted) = &test.coverage {
            outputs.push(output(coverage::COVERAGE_FILE));
            for_coverage.push(wanted.inputs.clone());
        }
        let action = Action {
            owner: test.owner.clone(),
            mnemonic: name!("TestRunner"),
            progress: name(&format!("Testing {title}")),
            inputs: Depset::new(Order::Default, files, for_coverage),
            outputs,
            kind: ActionKind::Spawn(Box::new(spawn)),
        };
        let is_cacheable = match options.caching {
            TestCaching::Always => true,
            TestCaching::Auto => position.runs == 1,
            TestCaching::Never => false,
        };
        let usual_attempts = if test.flaky { ATTEMPTS_WHEN_FLAKY } else { 1 };
        let mut case_name = program.executable.short_path().trim_start_matches("../").to_owned();
        if position.shards > 1 {
            case_name += &format!("_shard_{}/{}", position.shard + 1, position.shards);
        }
        let size = SIZES.iter().position(|size| test.size == *size).unwrap_or(1);
        Self {
            action: Arc::new(action),
            options,
            accepts_cached: is_cacheable && !test.tags.contains(&name!("external")),
            is_sharded: position.shards > 1,
            attempts: count_for(label, &options.attempts).unwrap_or(usual_attempts),
            timeout,
            default_resources: options.default_resources.iter().map(|(name, by_size)| (*name, by_size[size])).collect(),
            folder,
            scratch,
            case_name,
            coverage: test.coverage.clone(),
            position,
            title,
        }
    }

    pub fn log(&self) -> Artifact {
        self.action.outputs[0]
    }

    /// All that the test itself may write.
    pub fn possible_outputs(&self) -> Vec<Artifact> {
        let artifact = |file, kind| Artifact::generated(&self.folder, file, kind, self.action.owner.label);
        let files = FILES.iter().map(|(_, file)| artifact(file, ArtifactKind::File));
        let mut folders = DIRECTORIES.map(|(_, folder)| folder).to_vec();
        if self.coverage.is_some() {
            folders.push(coverage::RAW_FOLDER);
        }
        files.chain(folders.into_iter().map(|folder| artifact(folder, ArtifactKind::Tree))).collect()
    }

    pub fn result(&self, verdict: Verdict, attempts: Vec<Attempt>) -> TestRunResult {
        let Position { target, run, runs, shard, shards } = self.position;
        TestRunResult {
            target,
            label: self.action.owner.label,
            run,
            shard,
            title: self.title.clone(),
            siblings: runs as usize * shards as usize,
            verdict,
            is_cached: false,
            attempts,
        }
    }

    /// For a pass that is still up to date.
    pub fn cached_result(&self, wall: Duration, layout: &Layout) -> TestRunResult {
        let attempt =
            Attempt { wall, log: layout.location(self.log().path()), status: Status::Exited(0), runner: None };
        TestRunResult { is_cached: true, ..self.result(Verdict::Passed, vec![attempt]) }
    }
}

impl Position {
    /// Such as `shard 1 of 3` and `run 2 of 5`, where there is more than one.
    fn numbering(self) -> Vec<String> {
        let mut parts = Vec::new();
        for (what, index, count) in [("shard", self.shard, self.shards), ("run", self.run, self.runs)] {
            if count > 1 {
                parts.push(format!("{what} {} of {count}", index + 1));
            }
        }
        parts
    }

    /// What tells a test which run it is, and where in `folder` to write.
    fn variables(self, folder: &str) -> Vec<(&'static str, String)> {
        let mut variables = Vec::new();
        for (variable, file) in FILES.into_iter().chain(DIRECTORIES) {
            if self.shards > 1 || file != "test.shard" {
                variables.push((variable, format!("{folder}/{file}")));
            }
        }
        if self.shards > 1 {
            variables.extend(["TEST_SHARD_INDEX", "GTEST_SHARD_INDEX"].map(|name| (name, self.shard.to_string())));
            variables.extend(["TEST_TOTAL_SHARDS", "GTEST_TOTAL_SHARDS"].map(|name| (name, self.shards.to_string())));
        }
        if self.runs > 1 {
            variables.extend(["TEST_RUN_NUMBER", "TEST_RANDOM_SEED"].map(|name| (name, (self.run + 1).to_string())));
        }
        variables
    }
}

fn command(plan: &Plan, program: &Program, options: &TestOptions) -> CommandLine {
    let in_runfiles =
        |program: &Program| paths::normalize(&format!("{}/{}", plan.workspace_name, program.executable.short_path()));
    let mut under = options.run_under.clone().unwrap_or_default();
    if let Some(wrapper) = &plan.run_under {
        // It lies beside its own runfiles rather than among the test's.
        let arguments = under.split_once(char::is_whitespace).map_or("", |(_, arguments)| arguments);
        let from_runfiles = paths::relative_to(&wrapper.executable.path(), &runfiles_of(program));
        under = format!("\"$TEST_SRCDIR\"/{} {arguments}", shell::quote(&from_runfiles));
    }
    let start = [plan.shell.as_str(), "-c", SETUP, "test", &under, &in_runfiles(program)].map(name);
    let words = start
        .into_iter()
        .chain(program.arguments.iter().copied())
        .chain(options.arguments.iter().map(|word| name(word)));
    CommandLine { parts: words.map(Part::Word).collect() }
}

fn runfiles_of(program: &Program) -> String {
    program.runfiles.map_or_else(|| format!("{}.runfiles", program.executable), |tree| tree.to_string())
}

/// Later sources win: the defaults, the configuration's variables, `--test_env`, the rule's, and what describes the run.
fn environment(
    plan: &Plan,
    test: &Test,
    program: &Program,
    options: &TestOptions,
    of_run: Vec<(&str, String)>,
) -> Environment {
    let runfiles = name(&runfiles_of(program));
    let mut all = BTreeMap::from([
        (name!("TZ"), name!("UTC")),
        (name!("RUN_UNDER_RUNFILES"), name!("1")),
        (name!("BAZEL_TEST"), name!("1")),
    ]);
    all.extend(
        ["TEST_SRCDIR", "RUNFILES_DIR", "JAVA_RUNFILES", "PYTHON_RUNFILES"].map(|variable| (name(variable), runfiles)),
    );
    all.extend(test.shell_environment.resolve());
    all.extend(options.environment.iter().map(|(variable, value)| (name(variable), name(value))));
    all.extend(program.environment.resolve());
    let described = [
        ("TEST_TARGET", Some(test.owner.label.to_string())),
        ("TEST_SIZE", Some(test.size.to_string())),
        ("TEST_WORKSPACE", Some(plan.workspace_name.to_string())),
        ("TEST_BINARY", Some(program.executable.short_path().into_owned())),
        ("TESTBRIDGE_TEST_ONLY", options.filter.clone()),
        ("TESTBRIDGE_TEST_RUNNER_FAIL_FAST", options.fail_fast.then(|| "1".to_owned())),
    ];
    let described = described.into_iter().filter_map(|(variable, value)| Some((variable, value?)));
    // Runs differ in their seed unless the user has chosen one.
    let has_seed = all.contains_key(&name!("TEST_RANDOM_SEED"));
    let of_run = of_run.into_iter().filter(|(variable, _)| !has_seed || *variable != "TEST_RANDOM_SEED");
    all.extend(described.chain(of_run).map(|(variable, value)| (name(variable), name(&value))));
    Environment { fixed: all.into_iter().collect(), ..Environment::default() }
}

fn requirements(test: &Test, options: &TestOptions) -> braze_graph::Pairs {
    let mut all: BTreeMap<Name, Name> = test.requirements.iter().copied().collect();
    let is_for_scheduling =
        |tag: &&Name| ["exclusive", "cpu:", "resources:"].iter().any(|start| tag.starts_with(start));
    let tags = test.tags.iter().filter(is_for_scheduling).copied();
    all.extend(tags.map(|tag| (tag, name!(""))));
    if options.streamed || !options.sandboxes_exclusive && all.contains_key(&name!("exclusive")) {
        all.insert(name!("local"), name!(""));
    }
    // A server would run it beside other tests.
    if all.contains_key(&name!("exclusive")) {
        all.insert(name!("no-remote-exec"), name!(""));
    }
    all.into_iter().collect()
}
