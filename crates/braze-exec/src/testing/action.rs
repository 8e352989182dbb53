//! The action that runs a test: its command, its environment and the files that it may write.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use braze_core::{Artifact, ArtifactKind, Depset, Digest, Label, Name, Order, name, paths, shell};
use braze_graph::{Action, ActionKind, CommandLine, Environment, Part, Plan, Program, RequestedTarget, Spawn, Test};
use braze_options::{PerTest, Sharding, TestCaching};

use super::{TestRunResult, Verdict};
use crate::TestOptions;

const SETUP: &str = include_str!("setup.sh");
/// With the seconds that each allows.
const TIMEOUTS: [(&str, u64); 4] = [("short", 60), ("moderate", 300), ("long", 900), ("eternal", 3600)];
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
    /// Its outputs are `test.log` and `test.xml`, which are there after every run.
    pub action: Arc<Action>,
    pub options: &'a TestOptions,
    pub accepts_cached: bool,
    pub is_sharded: bool,
    pub attempts: u32,
    pub timeout: Duration,
    /// Under the execution root.
    pub folder: String,
    /// Under the execution root, or absolute.
    pub scratch: String,
    /// As `test.xml` names it.
    pub case_name: String,
    target: usize,
    siblings: usize,
    title: String,
}

fn count_for(label: Label, settings: &[PerTest]) -> Option<u32> {
    let text = std::cell::LazyCell::new(|| label.to_string());
    settings.iter().rfind(|setting| setting.filter.takes(&text))?.count
}

impl<'a> TestRun<'a> {
    /// None for a target that is not to be tested.
    pub fn all_of(plan: &Plan, index: usize, target: &RequestedTarget, options: &'a TestOptions) -> Vec<Self> {
        let (Some(test), Some(program)) = (&target.test, &target.program) else { return Vec::new() };
        let shards = match options.sharding {
            Sharding::Explicit => test.shard_count,
            Sharding::Disabled => 0,
            Sharding::Forced(count) => count,
        };
        let (shards, runs) = (shards.max(1), count_for(target.label, &options.runs).unwrap_or(1));
        let class = TIMEOUTS.iter().position(|(class, _)| test.timeout == *class).unwrap_or(1);
        let timeout = options.timeouts[class].unwrap_or(Duration::from_secs(TIMEOUTS[class].1));
        let is_external = test.tags.iter().any(|tag| tag == "external");
        let one = |run: u32, shard: u32| {
            let numbered =
                [("shard", shard + 1, shards), ("run", run + 1, runs)].into_iter().filter(|(.., of)| *of > 1);
            let numbered: Vec<_> = numbered.map(|(what, number, of)| format!("{what} {number} of {of}")).collect();
            let folder = paths::join(&test.log_directory, &numbered.join(" ").replace(' ', "_"));
            let title = if numbered.is_empty() {
                target.label.to_string()
            } else {
                format!("{} ({})", target.label, numbered.join(", "))
            };
            let scratch_root = options.temporary_root.as_ref().map_or("_tmp".into(), |root| root.to_string_lossy());
            let scratch = format!("{scratch_root}/{}", &Digest::of(&folder).to_string()[..16]);
            let mut variables = vec![("TEST_TMPDIR", scratch.clone()), ("TEST_TIMEOUT", timeout.as_secs().to_string())];
            let places = FILES.iter().chain(&DIRECTORIES).filter(|(_, file)| shards > 1 || *file != "test.shard");
            variables.extend(places.map(|(variable, file)| (*variable, format!("{folder}/{file}"))));
            if shards > 1 {
                variables.extend(["TEST_SHARD_INDEX", "GTEST_SHARD_INDEX"].map(|name| (name, shard.to_string())));
                variables.extend(["TEST_TOTAL_SHARDS", "GTEST_TOTAL_SHARDS"].map(|name| (name, shards.to_string())));
            }
            if runs > 1 {
                variables.extend(["TEST_RUN_NUMBER", "TEST_RANDOM_SEED"].map(|name| (name, (run + 1).to_string())));
            }
            let spawn = Spawn {
                command: command(plan, program, options),
                environment: environment(plan, test, program, options, variables),
                requirements: requirements(test, options),
                exec_properties: test.exec_properties.clone(),
                ..Spawn::default()
            };
            let programs = [program].into_iter().chain(&plan.run_under);
            let files = programs.flat_map(|program| [Some(program.executable), program.runfiles]).flatten().collect();
            let action = Action {
                owner: test.owner.clone(),
                mnemonic: name!("TestRunner"),
                progress: name(&format!("Testing {title}")),
                inputs: Depset::new(Order::Default, files, Vec::new()),
                outputs: ["test.log", "test.xml"]
                    .map(|file| Artifact::generated(&folder, file, ArtifactKind::File, target.label))
                    .into(),
                kind: ActionKind::Spawn(Box::new(spawn)),
            };
            let in_shard = if shards > 1 { format!("_shard_{}/{shards}", shard + 1) } else { String::new() };
            Self {
                action: Arc::new(action),
                options,
                accepts_cached: !is_external
                    && (options.caching == TestCaching::Always || options.caching == TestCaching::Auto && runs == 1),
                is_sharded: shards > 1,
                attempts: count_for(target.label, &options.attempts).unwrap_or(if test.flaky {
                    ATTEMPTS_WHEN_FLAKY
                } else {
                    1
                }),
                timeout,
                folder,
                scratch,
                case_name: format!("{}{in_shard}", program.executable.short_path().trim_start_matches("../")),
                target: index,
                siblings: runs as usize * shards as usize,
                title,
            }
        };
        (0..runs)
            .flat_map(|run| (0..shards).map(move |shard| (run, shard)))
            .map(|(run, shard)| one(run, shard))
            .collect()
    }

    pub fn log(&self) -> Artifact {
        self.action.outputs[0]
    }

    /// All that the test itself may write.
    pub fn possible_outputs(&self) -> Vec<Artifact> {
        let artifact = |file, kind| Artifact::generated(&self.folder, file, kind, self.action.owner.label);
        let files = FILES.iter().map(|(_, file)| artifact(file, ArtifactKind::File));
        files.chain(DIRECTORIES.iter().map(|(_, folder)| artifact(folder, ArtifactKind::Tree))).collect()
    }

    pub fn result(&self, verdict: Verdict, attempts: Vec<(Duration, PathBuf)>) -> TestRunResult {
        let Self { target, siblings, .. } = *self;
        let (label, title) = (self.action.owner.label, self.title.clone());
        TestRunResult { target, label, title, siblings, verdict, is_cached: false, attempts }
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
    let start = ["/bin/bash", "-c", SETUP, "test", &under, &in_runfiles(program)].map(name);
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
    all.extend(described.chain(of_run).map(|(variable, value)| (name(variable), name(&value))));
    Environment { fixed: all.into_iter().collect(), ..Environment::default() }
}

fn requirements(test: &Test, options: &TestOptions) -> braze_graph::Pairs {
    let mut all: BTreeMap<Name, Name> = test.requirements.iter().copied().collect();
    let is_for_scheduling =
        |tag: &&Name| ["exclusive", "cpu:", "resources:"].iter().any(|start| tag.starts_with(start));
    let tags = test.tags.iter().filter(is_for_scheduling).copied().chain(options.streamed.then(|| name!("local")));
    all.extend(tags.map(|tag| (tag, name!(""))));
    all.into_iter().collect()
}
