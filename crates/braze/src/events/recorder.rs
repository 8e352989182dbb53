//! From a plan and the events of its execution to the protocol's events about targets.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use braze_core::{Artifact, Name, NameMap};
use braze_exec::{
    BuiltFiles, Failure, Layout, Listener, OnInterrupt, Runner, Summary, TestGrid, TestOptions, TestRunResult,
};
use braze_graph::{Action, OutputGroups, Plan, Request, RequestedTarget};
use braze_options::{FlagValues, flag};
use braze_query::message::Message;
use braze_remote::Remote;
use parking_lot::Mutex;

use super::files::{self, NamedSets, Namer};
use super::ledger::{Abort, Event};
use super::{STREAM, Stream, actions, ids, invocation, testing};
use crate::building::test_verdict;

const STATUS_FILES: [&str; 2] = ["bazel-out/stable-status.txt", "bazel-out/volatile-status.txt"];

pub struct Recorder<'a> {
    stream: &'static Stream,
    flags: &'static FlagValues,
    plan: &'a Plan,
    namer: Namer<'a>,
    test_options: Option<&'a TestOptions>,
    planned: Instant,
    sets: Mutex<NamedSets>,
    /// For each of the plan's targets.
    progress: Vec<Mutex<Progress>>,
    /// The `FailureDetail` of each failed action, by its first output.
    failures: Mutex<NameMap<Message>>,
}

#[derive(Default)]
struct Progress {
    is_built: bool,
    is_summed_up: bool,
    /// A test may end before the target's last file is there, and its results must follow the target's own event.
    runs: Vec<TestRunResult>,
    sent_runs: usize,
}

impl Listener for Recorder<'_> {
    fn on(&self, event: braze_exec::Event) {
        use braze_exec::Event::*;
        let publishes_all = self.flags[flag::BUILD_EVENT_PUBLISH_ALL_ACTIONS];
        match event {
            Stamped => {
                let root = &self.namer.layout.execution_root;
                let texts = STATUS_FILES.map(|file| std::fs::read_to_string(root.join(file)).unwrap_or_default());
                self.post(invocation::workspace_status(&texts));
            }
            Built(index, built) => {
                self.post_built(&self.plan.targets[index], built);
                self.advance(index, |progress| progress.is_built = true);
            }
            Tested(result) => self.advance(result.target, |progress| progress.runs.push(result.clone())),
            Failed(failure) => self.post_failure(failure),
            Spawned(job, served) if publishes_all && served.status.is_success() && !job.is_test() => {
                let has_made_all = job.outputs.iter().all(|output| job.content(output.path()).is_ok());
                if has_made_all {
                    let event =
                        actions::succeeded(job.action, &job.command.words, &served.printed, served.wall, self.namer);
                    self.post_action(job.action, event);
                }
            }
            Ran(action, Runner::Internal) if publishes_all => {
                self.post_action(action, actions::succeeded(action, &[], &[], Duration::ZERO, self.namer));
            }
            _ => {}
        }
    }
}

impl<'a> Recorder<'a> {
    /// Sends what analysis has found. `None` if nobody wants events.
    pub fn new(
        plan: &'a Plan,
        layout: &'a Layout,
        test_options: Option<&'a TestOptions>,
        remote: Option<&'a Remote>,
    ) -> Option<Self> {
        let stream = STREAM.get()?;
        stream.is_executing.store(true, Ordering::SeqCst);
        let invocation = &stream.wanted.invocation;
        let flags = &invocation.flags;
        let recorder = Self {
            stream,
            flags,
            plan,
            namer: Namer::new(layout, remote, flags),
            test_options,
            planned: Instant::now(),
            sets: Mutex::new(NamedSets::new(flags)),
            progress: plan.targets.iter().map(|_| Mutex::default()).collect(),
            failures: Mutex::default(),
        };
        // What is left of an earlier build's only takes room.
        drop(braze_core::files::remove(&layout.execution_root.join(actions::PRINTED)));
        recorder.post(invocation::expansion(invocation, plan.targets.iter().map(|target| target.label), &plan.suites));
        let root = Message::new().with(1, "local_exec_root", layout.execution_root.display().to_string());
        recorder.post(Event::new(ids::single(23, "workspace"), 25, "workspace_info", root));
        for configuration in &plan.configurations {
            let variables =
                configuration.make_variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
            let payload = Message::new()
                .with(1, "mnemonic", configuration.name.as_str())
                .with(2, "platform_name", configuration.cpu.as_str())
                .with(3, "cpu", configuration.cpu.as_str())
                .with_map(4, "make_variable", variables)
                .with_set(5, "is_tool", configuration.is_tool);
            recorder.post(Event::new(ids::configuration(Some(configuration.checksum)), 17, "configuration", payload));
        }
        for target in plan.targets.iter().filter(|target| target.request != Request::Failed) {
            recorder.post_configured(target);
        }
        stream.ending.lock().reason = Some(if flags[flag::BUILD] { Abort::INCOMPLETE } else { Abort::NO_BUILD });
        Some(recorder)
    }

    /// Sends what only the end of execution tells: the targets that failed, and the tests that did not all run.
    pub fn finish(&self, summary: &Summary) {
        // Execution has left Ctrl-C to end braze at once, which would cut the stream short.
        braze_exec::handle_signals(OnInterrupt::StopCommands);
        for (index, target) in self.plan.targets.iter().enumerate() {
            if target.request != Request::Build {
                continue;
            }
            if summary.failed.get(index) == Some(&true) {
                self.post_unbuilt(target, summary.causes[index].as_deref());
            }
            let progress = self.progress[index].lock();
            if progress.is_built && !progress.is_summed_up && !braze_exec::interrupted() {
                self.post_summaries(target, &progress.runs);
            }
        }
        let metrics = actions::metrics(self.plan, summary, self.stream.wanted, self.planned);
        self.stream.ending.lock().metrics = Some(metrics);
    }

    fn post(&self, event: Event) {
        self.stream.ledger.lock().post(event);
    }

    fn post_configured(&self, target: &RequestedTarget) {
        let (id, about) = (id_of(target), &target.description);
        if about.configuration.is_none() {
            self.post(Event::new(ids::configuration(None), 17, "configuration", Message::new()));
        }
        let payload = Message::new()
            .with(1, "target_kind", about.kind.as_str())
            .with_some(2, "test_size", testing::size(&about.test_size))
            .with_all(3, "tag", about.tags.iter().map(Name::as_str));
        self.post(Event::new(ids::configured(id.label, ""), 18, "configured", payload).announcing([id.completed("")]));
        for (aspect, _) in &about.aspects {
            let class = aspect.split('[').next().unwrap_or(aspect);
            let event = Event::new(ids::configured(id.label, class), 18, "configured", Message::new());
            self.post(event.announcing([id.completed(aspect)]));
        }
        if let Request::Skipped { .. } = target.request {
            let description = format!("Target {} build was skipped.", id.label);
            self.post(Event::aborted(id.completed(""), Abort::SKIPPED, &description));
        }
    }

    fn post_built(&self, target: &RequestedTarget, built: BuiltFiles) {
        let (id, about) = (id_of(target), &target.description);
        let mut payload = self.with_outputs(&about.output_groups, built);
        let mut children = Vec::new();
        let mut tags: Vec<&'static str> = about.tags.iter().map(Name::as_str).collect();
        if let (Some(test), Some(options)) = (&target.test, self.test_options) {
            let grid = TestGrid::of(target.label, test, options);
            for run in 0..grid.runs {
                children.extend((0..grid.shards).map(|shard| id.test_result(run, shard, 0)));
            }
            children.push(id.test_summary());
            let timeout = braze_exec::time_limit(test, options);
            payload =
                payload.with(7, "test_timeout_seconds", timeout.as_secs() as i64).with(10, "test_timeout", timeout);
            let is_local = test.requirements.iter().any(|(name, _)| name == "local");
            tags.extend([test.size.as_str(), test.timeout.as_str()]);
            tags.extend([if test.flaky { "flaky" } else { "noflaky" }, if is_local { "local" } else { "nolocal" }]);
        }
        children.extend(self.summary_id(id));
        self.post(Event::new(id.completed(""), 8, "completed", payload.with_all(3, "tag", tags)).announcing(children));
        for (aspect, groups) in &about.aspects {
            self.post(Event::new(id.completed(aspect), 8, "completed", self.with_outputs(groups, built)));
        }
    }

    /// A successful `TargetComplete`. The sets that it names are sent first.
    fn with_outputs(&self, groups: &OutputGroups, built: BuiltFiles) -> Message {
        let expand = |file: Artifact| self.namer.expand(file, built);
        let (mut listed, mut important, mut directories) = (Vec::new(), Vec::new(), Vec::new());
        for (name, files) in groups {
            let number = self.sets.lock().post(files, &expand, &mut self.stream.ledger.lock());
            let set = ids::of_named_set(number);
            listed.push(Message::new().with(1, "name", name.as_str()).with_all(3, "file_sets", [set]));
            if name != "default" {
                continue;
            }
            for file in files.to_vec().into_iter().filter(|file| !file.is_source()) {
                if self.flags[flag::LEGACY_IMPORTANT_OUTPUTS] {
                    important.extend(expand(file));
                }
                if file.is_tree() {
                    let digest = built.content(file).ok().map(|content| content.digest.to_string());
                    directories.push(files::named(file, file.path()).with_some(5, "digest", digest));
                }
            }
        }
        Message::new()
            .with(1, "success", true)
            .with_all(2, "output_group", listed)
            .with_all(4, "important_output", important)
            .with_all(8, "directory_output", directories)
    }

    fn post_unbuilt(&self, target: &RequestedTarget, cause: Option<&Action>) {
        let id = id_of(target);
        let detail = cause.and_then(|action| self.failures.lock().get(&action.outputs[0].path()).cloned());
        let children = cause.filter(|_| detail.is_some()).map(actions::id).into_iter().chain(self.summary_id(id));
        let payload = Message::new().with_all(3, "tag", target.description.tags.iter().map(Name::as_str));
        let payload = payload.with_some(9, "failure_detail", detail);
        self.post(Event::new(id.completed(""), 8, "completed", payload).announcing(children));
        for (aspect, _) in &target.description.aspects {
            self.post(Event::new(id.completed(aspect), 8, "completed", Message::new()));
        }
        if let Some(summary) = self.summary_id(id) {
            self.post(Event::new(summary, 28, "target_summary", Message::new()));
        }
    }

    fn post_failure(&self, failure: &Failure) {
        self.stream.ending.lock().first_error.get_or_insert_with(|| actions::describe_failure(failure));
        if let Some(action) = &failure.action {
            self.failures.lock().insert(action.outputs[0].path(), actions::failure_detail(failure));
            self.post_action(action, actions::failed(action, failure, self.namer));
        }
    }

    /// Its configuration may be one that no requested target has.
    fn post_action(&self, action: &Action, event: Event) {
        let owner = &action.owner;
        let payload =
            Message::new().with(1, "mnemonic", owner.configuration.as_str()).with_set(5, "is_tool", owner.is_tool);
        self.post(Event::new(ids::configuration(Some(owner.configuration_checksum)), 17, "configuration", payload));
        self.post(event);
    }

    /// Notes what has happened to a target, and sends what that allows.
    fn advance(&self, index: usize, change: impl FnOnce(&mut Progress)) {
        let target = &self.plan.targets[index];
        let mut progress = self.progress[index].lock();
        change(&mut progress);
        if !progress.is_built {
            return;
        }
        for result in &progress.runs[progress.sent_runs..] {
            for event in testing::results(id_of(target), result, self.namer) {
                self.post(event);
            }
        }
        progress.sent_runs = progress.runs.len();
        if self.grid(target).is_none_or(|grid| progress.runs.len() == (grid.runs * grid.shards) as usize) {
            self.post_summaries(target, &progress.runs);
            progress.is_summed_up = true;
        }
    }

    fn post_summaries(&self, target: &RequestedTarget, runs: &[TestRunResult]) {
        let id = id_of(target);
        let overall = test_verdict(runs, self.flags);
        if let Some(grid) = self.grid(target) {
            self.post(testing::summary(id, &grid, runs, overall, self.namer));
        }
        if let Some(summary) = self.summary_id(id) {
            let payload = Message::new().with(1, "overall_build_success", true);
            let payload = payload.with_some(2, "overall_test_status", overall.map(testing::status));
            self.post(Event::new(summary, 28, "target_summary", payload));
        }
    }

    /// `None` unless the target is tested.
    fn grid(&self, target: &RequestedTarget) -> Option<TestGrid> {
        Some(TestGrid::of(target.label, target.test.as_ref()?, self.test_options?))
    }

    fn summary_id(&self, id: ids::Target) -> Option<Message> {
        self.flags[flag::EXPERIMENTAL_BEP_TARGET_SUMMARY].then(|| id.summary())
    }
}

fn id_of(target: &RequestedTarget) -> ids::Target {
    ids::Target { label: target.label, checksum: target.description.configuration }
}
