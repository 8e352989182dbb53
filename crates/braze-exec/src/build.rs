//! One build: which actions are stale, in what order they go, and what is remembered of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use braze_core::{Artifact, Depset, Digest, Error, Hasher, Name, Result, error};
use braze_graph::{Action, ActionKind, Plan, Request, RequestedTarget, Trees};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Node, NodeId};
use crate::journal::{Cause, Journal};
use crate::key::{Fingerprint, Key, SetKey, Tools, fingerprint};
use crate::local::Machine;
use crate::outputs::Folders;
use crate::priority::Priorities;
use crate::resources::{Claim, Guesses, allow_jobs};
use crate::schedule::{self, Step, Work};
use crate::spawn::Task;
use crate::state::{ActionRecord, Files, State, Success};
use crate::testing::Tests;
use crate::{
    Backend, Event, Failure, Hook, Layout, Listener, Options, Reason, Span, Summary, internal, priority, status,
};
use braze_process::{OnInterrupt, Stop, handle_signals};

pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    pub options: &'a Options,
    pub state: &'a State,
    pub listener: &'a dyn Listener,
    pub hook: Option<&'a dyn Hook>,
    pub backend: Option<&'a dyn Backend>,
}

pub struct Build<'a> {
    execution: &'a Execution<'a>,
    pub graph: Graph<'a>,
    pub files: Files<'a>,
    pub tools: Tools,
    pub folders: Folders<'a>,
    pub machine: Machine<'a>,
    pub guesses: Guesses,
    pub priorities: Priorities,
    pub tests: &'a Tests<'a>,
    pub journal: Journal,
    pub stop: &'a Stop,
    /// Of the workspace's and the output base's paths, which links spell out.
    pub place: Digest,
    pub tally: Mutex<Tally>,
    /// For [`crate::Job::is_needed_here`].
    pub needed_here: OnceLock<[braze_core::NameSet; 2]>,
    /// By node; actions' places stay empty.
    set_keys: Vec<OnceLock<SetKey>>,
    done: AtomicUsize,
    up_to_date: AtomicUsize,
}

#[derive(Default)]
pub struct Tally {
    pub spans: Vec<(NodeId, Span)>,
    processes: Vec<(&'static str, usize)>,
    failed: Vec<NodeId>,
    missing: FxHashSet<Artifact>,
}

impl Tally {
    pub fn count(&mut self, runner: &'static str) {
        match self.processes.iter_mut().find(|(known, _)| *known == runner) {
            Some((_, count)) => *count += 1,
            None => self.processes.push((runner, 1)),
        }
    }
}

impl<'a> std::ops::Deref for Build<'a> {
    type Target = Execution<'a>;

    fn deref(&self) -> &Execution<'a> {
        self.execution
    }
}

/// Brings the plan's targets up to date and runs its tests. Failed actions go to the listener and the summary.
pub fn execute(execution: &Execution) -> Result<Summary> {
    let Execution { plan, layout, options, state, listener, .. } = execution;
    let started = Instant::now();
    allow_jobs(options.limits.jobs);
    layout.prepare(&plan.repositories)?;
    let unusable = |cause| Error::io("use", &layout.execution_root, &cause);
    let (stop, tests) = (Stop::new().map_err(unusable)?, Tests::new(plan, options.tests.as_ref()));
    let wanted = plan.targets.iter().map(|target| &target.to_build);
    let graph = Graph::new(plan.actions.iter().chain(tests.actions()).collect(), wanted);
    let [workspace, output_base] =
        [&layout.workspace, &layout.output_base].map(|path| path.as_os_str().as_encoded_bytes());
    let build = Build {
        execution,
        files: Files::new(layout, state).map_err(unusable)?,
        tools: Tools::default(),
        folders: Folders::new(&layout.execution_root),
        machine: Machine::new(layout, options),
        guesses: Guesses::default(),
        priorities: Priorities::default(),
        tests: &tests,
        journal: Journal::new(&layout.output_base, state.started_ns),
        stop: &stop,
        place: Hasher::default().field(workspace).field(output_base).finish(),
        tally: Mutex::default(),
        needed_here: OnceLock::new(),
        set_keys: graph.nodes().map(|_| OnceLock::new()).collect(),
        done: AtomicUsize::new(0),
        up_to_date: AtomicUsize::new(0),
        graph,
    };
    // Preparing the execution root counts, so that even a no-op has the summary line that scripts expect.
    build.tally.lock().count("internal");
    listener.on(Event::Planned(build.graph.actions.len()));
    handle_signals(OnInterrupt::StopCommands);
    let summary = status::write_if_only_asked_for(&build).and_then(|()| {
        let setup = started.elapsed();
        build.summarize(setup, schedule::run(&build.graph, &build, &options.limits, &stop))
    });
    handle_signals(OnInterrupt::Exit);
    build.files.let_outputs_settle();
    state.log.flush();
    build.journal.flush();
    // The process is about to end, and freeing the graph would take as long as a small no-op.
    std::mem::forget(build);
    summary
}

impl Work for Build<'_> {
    type Task = Task;

    fn check(&self, node: NodeId) -> Step<Task> {
        match self.graph.node(node) {
            Node::Set(set) => self.check_set(node, set),
            Node::Action(action) => self
                .check_action(node, action)
                .unwrap_or_else(|error| self.fail(node, Reason::Error(error), Vec::new())),
        }
    }

    fn claim(&self, task: &Task) -> Claim {
        task.claim(self)
    }

    fn run(&self, task: Task, slot: usize, claim: &Claim) -> Step<Task> {
        task.run(self, slot, claim)
    }

    fn completed(&self, actions: usize) {
        if actions > 0 {
            self.done.fetch_add(actions, Ordering::Relaxed);
            self.listener.on(Event::Completed(actions));
        }
    }
}

impl Trees for Build<'_> {
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>> {
        let inside = self.files.listing(tree.path())?;
        Some(inside.iter().map(|file| tree.child(&file[tree.path().len() + 1..])).collect())
    }
}

impl Build<'_> {
    fn set_key(&self, node: NodeId) -> Option<SetKey> {
        self.set_keys[node as usize].get().copied()
    }

    fn check_set(&self, node: NodeId, set: &Depset<Artifact>) -> Step<Task> {
        let children = self.graph.needs(node)[..set.children().len()].iter().filter_map(|&child| self.set_key(child));
        match SetKey::of(set, children, &self.files) {
            Ok(key) => {
                self.set_keys[node as usize].get_or_init(|| key);
                Step::Done
            }
            Err(unreadable) => {
                self.tally.lock().failed.push(node);
                for (file, cause) in unreadable.into_iter().filter(|(file, _)| self.tally.lock().missing.insert(*file))
                {
                    self.fail(node, Reason::Error(self.missing_input(file, &cause)), Vec::new());
                }
                Step::Failed
            }
        }
    }

    fn missing_input(&self, file: Artifact, cause: &std::io::Error) -> Error {
        let place = self.layout.location(file.path());
        if cause.kind() != std::io::ErrorKind::NotFound {
            return Error::io("read the input", &place, cause);
        }
        let hint = format!("create {}, or take it out of the rule that names it", place.display());
        error!("missing input file '{}'", file.owner()).with_hint(hint)
    }

    fn check_action(&self, node: NodeId, action: &Arc<Action>) -> Result<Step<Task>> {
        let mut sets = self.graph.needs(node).iter().filter_map(|&set| self.set_key(set));
        let inputs = sets.next().unwrap_or_default();
        let key = Key::of(self, action, inputs, sets.next())?;
        if let ActionKind::Runfiles(_) = action.kind {
            internal::define_runfiles(self, action, &key, inputs);
        }
        let cause = match &action.kind {
            ActionKind::Fail(error) => return Err(error.clone()),
            ActionKind::WorkspaceStatus => return status::perform(self, action).map(|()| Step::Done),
            _ => self.staleness(node, action, &key),
        };
        let Some(cause) = cause else {
            self.up_to_date.fetch_add(1, Ordering::Relaxed);
            self.tests.note_cached(self, node);
            return Ok(Step::Done);
        };
        if action.spawn().is_some() {
            return Ok(Step::Queue(self.priorities.of(self, node, action), Task::new(self, node, key, cause)));
        }
        self.journal.add(self, action, cause, None);
        let discovered = internal::perform(self, action)?;
        self.tally.lock().count("internal");
        let success = self.success(action, key, discovered);
        self.state.log.add_action(action.outputs[0].path(), &ActionRecord { success, ..ActionRecord::default() });
        Ok(Step::Done)
    }

    pub fn last_run(&self, action: &Action) -> Option<&ActionRecord> {
        self.state.history.actions.get(&action.outputs[0].path())
    }

    /// Why the action must run, if it must.
    fn staleness(&self, node: NodeId, action: &Action, key: &Key) -> Option<Cause> {
        let Some(record) = self.last_run(action) else { return Some(Cause::New) };
        let Some(last) = &record.success else {
            return Some(if record.failed { Cause::Failed } else { Cause::Unsure });
        };
        let differences = [
            (key.inputs.names != last.key.inputs.names, Cause::InputList),
            (key.recipe != last.key.recipe, Cause::Recipe),
            (key.environment != last.key.environment, Cause::Environment),
            (key.tool != last.key.tool, Cause::Tool),
            (key.inputs.contents != last.key.inputs.contents, Cause::Inputs),
            (!self.tests.accepts_cached(node), Cause::Uncached),
        ];
        if let Some((_, cause)) = differences.into_iter().find(|(differs, _)| *differs) {
            Some(cause)
        } else if self.discovered_state(action, &last.discovered) != Some(last.discovered_state) {
            Some(if action.spawn().is_some() { Cause::Inputs } else { Cause::Outputs })
        } else {
            (self.output_state(action, |output| self.files.output(output, false).ok()) != Some(last.output_state))
                .then_some(Cause::Outputs)
        }
    }

    /// A command's discovered paths are the inputs that mattered. A runfiles tree's are its folders and files.
    fn discovered_state(&self, action: &Action, discovered: &[Name]) -> Option<Fingerprint> {
        if discovered.is_empty() {
            return Some(0);
        }
        let hasher = &mut Hasher::default();
        for &path in discovered {
            match action.spawn() {
                Some(_) => self.files.content(path).ok()?.add_to(hasher),
                None => self
                    .files
                    .own_stamp(path)
                    .map(|stamp| _ = hasher.number(stamp.inode).number(stamp.ctime_ns as u64))
                    .ok()?,
            }
        }
        Some(fingerprint(hasher))
    }

    fn output_state(&self, action: &Action, look: impl Fn(Artifact) -> Option<crate::Content>) -> Option<Fingerprint> {
        let hasher = &mut Hasher::default();
        for &output in action.outputs.iter().filter(|output| output.kind() != braze_core::ArtifactKind::Runfiles) {
            look(output)?.add_to(hasher);
        }
        Some(fingerprint(hasher))
    }

    /// What to remember of an action that has just succeeded; `None` if an input has changed under it.
    pub fn success(&self, action: &Action, key: Key, discovered: Vec<Name>) -> Option<Success> {
        let discovered_state = self.discovered_state(action, &discovered)?;
        let is_sure = match &action.kind {
            ActionKind::Spawn(spawn) => {
                let read = spawn.header_scan.as_ref().map_or(&action.inputs, |scan| &scan.mandatory_inputs);
                self.is_unchanged(read) && discovered.iter().all(|&path| self.files.is_unchanged(path))
            }
            ActionKind::Template { .. } => self.is_unchanged(&action.inputs),
            _ => true,
        };
        Some(Success {
            key,
            discovered_state: is_sure.then_some(discovered_state)?,
            output_state: self.output_state(action, |output| self.files.content(output.path()).ok())?,
            discovered,
            at_ns: self.state.started_ns,
        })
    }

    fn is_unchanged(&self, inputs: &Depset<Artifact>) -> bool {
        self.leaves(inputs).into_iter().all(|file| self.files.is_unchanged(file.path()))
    }

    /// The inputs, with the files of each runfiles tree in place of the tree.
    pub fn leaves(&self, inputs: &Depset<Artifact>) -> Vec<Artifact> {
        let (mut leaves, mut pending, mut seen) = (Vec::new(), vec![inputs], FxHashSet::default());
        while let Some(set) = pending.pop() {
            set.visit_unseen(&mut seen, |&file| match file.kind() {
                braze_core::ArtifactKind::Runfiles => {
                    pending.extend(self.graph.producer(file).map(|tree| &tree.inputs))
                }
                _ => leaves.push(file),
            });
        }
        leaves
    }

    pub fn fail(&self, node: NodeId, reason: Reason, output: Vec<u8>) -> Step<Task> {
        if crate::interrupted() {
            return Step::Failed;
        }
        if !self.options.keep_going {
            self.stop.request();
        }
        self.tally.lock().failed.push(node);
        let failure = Failure { action: self.graph.reader(node).cloned(), reason, output };
        self.listener.on(Event::Failed(&failure));
        Step::Failed
    }

    fn summarize(&self, setup: Duration, in_lock: Duration) -> Result<Summary> {
        let Tally { spans, processes, failed, .. } = std::mem::take(&mut *self.tally.lock());
        let failures = failed.iter().collect::<FxHashSet<_>>().len();
        if failures == 0 && !self.stop.is_requested() && self.done.load(Ordering::Relaxed) < self.graph.actions.len() {
            let cycle = self.graph.cycle();
            let outputs: Vec<_> =
                cycle.iter().chain(cycle.first()).map(|action| action.outputs[0].to_string()).collect();
            let error = error!("cycle in the action graph: {}", outputs.join(" needs "));
            return Err(cycle.iter().fold(error, |error, action| error.at(action.owner.location)));
        }
        let is_built = |set| self.graph.node_of(set).and_then(|node| self.set_key(node)).is_some();
        let blocked = self.graph.with_all_dependents(failed);
        let has_failed = |target: &RequestedTarget| {
            target.request == Request::Failed
                || self.graph.node_of(&target.to_build).is_some_and(|node| blocked.contains(&node))
        };
        Ok(Summary {
            failed: self.plan.targets.iter().map(has_failed).collect(),
            built: self
                .plan
                .targets
                .iter()
                .map(|target| target.request == Request::Build && is_built(&target.to_build))
                .collect(),
            tests: self.tests.results(),
            failures,
            setup,
            in_lock,
            up_to_date: self.up_to_date.load(Ordering::Relaxed),
            processes,
            critical_path: priority::critical_path(&self.graph, &spans),
            spans: spans.into_iter().map(|(_, span)| span).collect(),
        })
    }

    /// The time that an action took when it last ran.
    pub fn last_wall(&self, action: &Action) -> Option<Duration> {
        self.last_run(action).map(|record| record.wall)
    }
}
