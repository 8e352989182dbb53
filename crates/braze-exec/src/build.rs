//! One build: its parts put together, and what becomes of each node of the graph.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use braze_core::{Artifact, Depset, Error, Result, error};
use braze_graph::{Action, ActionKind, Plan, Request, Spawn, Workload};
use braze_options::FastCompile;
use braze_process::{OnInterrupt, Stop, handle_signals};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::earlier::Earlier;
use crate::executor::{Executor, Outcome};
use crate::fast::{Chatter, FastCompiles, Released, Turn};
use crate::graph::{Graph, Node, NodeId};
use crate::headers::Headers;
use crate::inputs::Inputs;
use crate::internal::Internal;
use crate::job::NeededHere;
use crate::journal::{Cause, Journal};
use crate::key::Keys;
use crate::machine::Machine;
use crate::outputs::Outputs;
use crate::pieces::{self, Pieces};
use crate::priority::{self, Priorities};
use crate::records::Records;
use crate::resources::{Claim, Guesses};
use crate::reuse::Reuse;
use crate::schedule::{self, Priority, Step, Work};
use crate::state::{ActionRecord, Files, State};
use crate::status::WorkspaceStatus;
use crate::summary::Tally;
use crate::testing::Tests;
use crate::tools::Tools;
use crate::variables::Variables;
use crate::{Backend, BuiltFiles, Event, Failure, Hook, Layout, Listener, Options, Reason, Runner, Summary};

pub struct Execution<'a> {
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    pub options: &'a Options,
    pub state: &'a State,
    pub listener: &'a dyn Listener,
    pub hook: Option<&'a dyn Hook>,
    pub backend: Option<&'a dyn Backend>,
}

struct Build<'a> {
    layout: &'a Layout,
    options: &'a Options,
    graph: &'a Graph<'a>,
    tests: &'a Tests<'a>,
    /// The plan's targets, by the node of the files that each needs.
    targets: FxHashMap<NodeId, Vec<usize>>,
    keys: &'a Keys<'a>,
    records: Records<'a>,
    journal: &'a Journal,
    priorities: Priorities<'a>,
    status: WorkspaceStatus<'a>,
    internal: Internal<'a>,
    executor: &'a Executor<'a>,
    fast: Option<FastCompiles<'a>>,
    events: &'a dyn Listener,
    stop: &'a Stop,
    pieces: Pieces,
    released: &'a Released<'a>,
    up_to_date: AtomicUsize,
    failed: Mutex<FxHashSet<NodeId>>,
    /// Each is reported once, however many sets have it.
    missing: Mutex<FxHashSet<Artifact>>,
}

/// Brings the plan's targets up to date and runs its tests. Failed actions go to the listener and the summary.
pub fn execute(execution: &Execution) -> Result<Summary> {
    let &Execution { plan, layout, options, state, listener, hook, backend } = execution;
    let started = Instant::now();
    layout.prepare(&plan.repositories)?;
    let unusable = |cause| Error::io("use", &layout.execution_root, &cause);
    let stop = &Stop::new().map_err(unusable)?;
    let tests = &Tests::new(plan, options.tests.as_ref());
    let wanted = plan.targets.iter().map(|target| &target.to_build);
    let graph = keep(Graph::new(plan.actions.iter().chain(tests.actions()).collect(), wanted));
    let files = keep(Files::new(layout, state).map_err(unusable)?);
    let inputs = Inputs { graph, files };
    let records = Records { state, inputs };
    let outputs = &Outputs::new(files);
    let tools = &Tools::new(files);
    let journal = &Journal::new(&layout.output_base, state.started_ns);
    let events = &Tally::new(listener);
    let headers = &Headers::new(files);
    let variables = &Variables::read(layout);
    let earlier = &Earlier::new(layout, outputs, options.earlier_results_size);
    let is_fast = options.fast_compile != FastCompile::Off;
    let executor = &Executor {
        options,
        records,
        outputs,
        tools,
        journal,
        needed: &NeededHere::new(plan),
        reuse: Reuse { records, headers, earlier, accepts_shared: is_fast },
        variables,
        machine: Machine::new(layout, options, &plan.repositories),
        guesses: Guesses::default(),
        chatter: Chatter::default(),
        hook,
        backend,
        events,
        stop,
    };
    let released = keep(Released::default());
    let build = Build {
        layout,
        options,
        graph,
        tests,
        targets: targets_by_node(plan, graph),
        keys: &Keys::new(inputs, tools, layout, options.links_runfiles, backend.and_then(Backend::settings)),
        records,
        journal,
        priorities: Priorities::new(records),
        status: WorkspaceStatus { layout, options, files, outputs, stop, events },
        internal: Internal { layout, files, outputs, links_runfiles: options.links_runfiles },
        executor,
        fast: is_fast.then(|| FastCompiles::new(options.fast_compile, executor, graph, released)),
        events,
        stop,
        pieces: Pieces::default(),
        released,
        up_to_date: AtomicUsize::new(0),
        failed: Mutex::default(),
        missing: Mutex::default(),
    };
    variables.warn_of_changes(records);
    events.on(Event::Planned(graph.actions.len()));
    handle_signals(OnInterrupt::StopCommands);
    let summary = build.status.write_if_only_asked_for(plan).and_then(|()| {
        let setup = started.elapsed();
        let in_lock = schedule::run(graph, &build, &options.limits, stop);
        build.summarize(plan, Summary { setup, in_lock, ..events.take() })
    });
    handle_signals(OnInterrupt::Exit);
    files.let_outputs_settle();
    state.log.close();
    journal.flush();
    variables.store();
    if let Some(fast) = &build.fast {
        fast.finish();
    }
    executor.machine.finish();
    summary
}

fn targets_by_node(plan: &Plan, graph: &Graph) -> FxHashMap<NodeId, Vec<usize>> {
    let mut targets: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
    for (index, target) in plan.targets.iter().enumerate() {
        if let (Request::Build, Some(node)) = (target.request, graph.node_of(&target.to_build)) {
            targets.entry(node).or_default().push(index);
        }
    }
    targets
}

/// The process is about to end, and freeing the large parts would take as long as a small no-op.
fn keep<'a, T>(part: T) -> &'a T {
    Box::leak(Box::new(part))
}

impl<'a> Work for Build<'a> {
    type Task = Turn<'a>;

    fn check(&self, node: NodeId) -> Step<Turn<'a>> {
        match self.graph.node(node) {
            Node::Set(set) => self.check_set(node, set),
            Node::Action(action) => {
                let step = match action.spawn().filter(|spawn| spawn.workload == Workload::CompileEach) {
                    Some(spawn) => self.check_pieces(node, action, spawn),
                    None => self.check_action(node, action),
                };
                let step = step.unwrap_or_else(|reason| self.fail(node, reason, Vec::new()));
                self.route(node, step, None)
            }
        }
    }

    fn claim(&self, turn: &Turn<'a>) -> Claim {
        match turn {
            Turn::Command(task) => self.executor.claim(task),
            Turn::Stage(member, _) => self.executor.claim(&member.task),
        }
    }

    fn run(&self, node: NodeId, turn: Turn<'a>, slot: usize, claim: &Claim) -> Step<Turn<'a>> {
        let mut task = match turn {
            Turn::Command(task) => task,
            Turn::Stage(member, stage) => {
                if let Some(fast) = &self.fast {
                    fast.run(*member, stage, slot);
                }
                return Step::Held;
            }
        };
        let outcome = self.executor.run(&mut task, slot, claim);
        let said = task.said.take();
        let step = match outcome {
            Outcome::Done => self.end_piece(node).unwrap_or_else(|reason| self.fail(node, reason, Vec::new())),
            Outcome::Again(priority) => Step::Queue(priority, Turn::Command(task)),
            Outcome::Stopped => Step::Failed,
            Outcome::Failed(reason, printed) => self.fail(node, reason, printed),
        };
        self.route(node, step, said.as_deref())
    }

    fn released(&self, is_idle: bool) -> Vec<(NodeId, Priority, Turn<'a>)> {
        if is_idle && let Some(fast) = &self.fast {
            fast.stop_waiting();
        }
        std::mem::take(&mut self.released.lock())
    }

    fn completed(&self, actions: usize) {
        if actions > 0 {
            self.events.on(Event::Completed(actions));
        }
    }
}

impl<'a> Build<'a> {
    /// Lets `--fast_compile` see what becomes of an action, and take it aside if it is to run here.
    fn route(&self, node: NodeId, step: Step<Turn<'a>>, said: Option<&str>) -> Step<Turn<'a>> {
        let Some(fast) = &self.fast else { return step };
        match step {
            Step::Queue(priority, Turn::Command(task)) if !task.is_for_backend => {
                fast.admit(node, task).map_or(Step::Held, |task| Step::Queue(priority, Turn::Command(task)))
            }
            Step::Done | Step::Failed => {
                fast.ended(node, said);
                step
            }
            _ => step,
        }
    }

    fn check_set(&self, node: NodeId, set: &Depset<Artifact>) -> Step<Turn<'a>> {
        let Err(unreadable) = self.keys.add_set(node, set) else {
            for &target in self.targets.get(&node).into_iter().flatten() {
                self.events.on(Event::Built(target, BuiltFiles(self.records.inputs)));
            }
            return Step::Done;
        };
        self.failed.lock().insert(node);
        for (file, cause) in unreadable {
            if !self.missing.lock().insert(file) {
                continue;
            }
            let place = self.layout.location(file.path());
            let reason = match cause.kind() {
                io::ErrorKind::NotFound => Reason::MissingInput { file, place },
                _ => Error::io("read the input", &place, &cause).into(),
            };
            self.fail(node, reason, Vec::new());
        }
        Step::Failed
    }

    fn check_action(&self, node: NodeId, action: &'a Arc<Action>) -> Result<Step<Turn<'a>>, Reason> {
        let key = self.keys.of_action(node, action)?;
        match &action.kind {
            ActionKind::Fail(error) => return Err(error.clone().into()),
            ActionKind::WorkspaceStatus => return Ok(self.status.perform(action).map(|()| Step::Done)?),
            _ => {}
        }
        let test = self.tests.run_at(node);
        let key = test.map_or(key, |test| key.for_test(test.options));
        let accepts_cached = test.is_none_or(|test| test.accepts_cached);
        let accepts_cached = accepts_cached && self.options.uses_action_cache;
        let Some(cause) = self.executor.reuse.staleness(action, &key, accepts_cached) else {
            self.up_to_date.fetch_add(1, Ordering::Relaxed);
            if let (Some(test), Some(last)) = (test, self.records.last_run(action)) {
                self.events.on(Event::Tested(&test.cached_result(last.wall, self.layout)));
            }
            return Ok(Step::Done);
        };
        if let Some(spawn) = action.spawn() {
            if accepts_cached && test.is_none() && cause != Cause::New && self.executor.reuse.go_back(action, &key) {
                self.events.on(Event::Ran(action, Runner::EarlierResult));
                return Ok(Step::Done);
            }
            let priority = self.priorities.of(node, action, spawn);
            let task = self.executor.task(action, spawn, test, key, cause, priority);
            return Ok(Step::Queue(priority, Turn::Command(Box::new(task))));
        }
        self.journal.add(action, cause, &self.records.changed_inputs(action), None);
        let watched = self.internal.perform(action)?;
        self.events.on(Event::Ran(action, Runner::Internal));
        let success = self.records.success(action, key, watched);
        self.records.add(action, &ActionRecord { success, ..ActionRecord::default() });
        Ok(Step::Done)
    }

    fn check_pieces(&self, node: NodeId, whole: &Action, spawn: &Spawn) -> Result<Step<Turn<'a>>, Reason> {
        let pieces = keep(pieces::cut(whole, spawn, self.records.inputs.files)?);
        pieces::make_room(whole, pieces, self.executor.outputs)?;
        let mut stale = Vec::new();
        for piece in pieces {
            if let Step::Queue(priority, turn) = self.check_action(node, piece)? {
                stale.push((node, priority, turn));
            }
        }
        // This check counts as a piece, so that the node also ends when none is stale.
        self.pieces.expect(node, stale.len() + 1);
        self.released.lock().extend(stale);
        self.end_piece(node)
    }

    /// For a command that has succeeded. A node that was cut into pieces is done with its last.
    fn end_piece(&self, node: NodeId) -> Result<Step<Turn<'a>>, Reason> {
        match (self.pieces.end_one(node), self.graph.action(node)) {
            (Some(1..), _) => return Ok(Step::Held),
            (Some(0), Some(whole)) => pieces::join(whole, self.records.inputs.files)?,
            _ => {}
        }
        Ok(Step::Done)
    }

    fn fail(&self, node: NodeId, reason: Reason, output: Vec<u8>) -> Step<Turn<'a>> {
        if crate::interrupted() {
            return Step::Failed;
        }
        if !self.options.keep_going {
            self.stop.request();
        }
        self.failed.lock().insert(node);
        let failure = Failure { action: self.graph.reader(node).cloned(), reason, output };
        self.events.on(Event::Failed(&failure));
        Step::Failed
    }

    /// Adds what only the graph can tell.
    fn summarize(&self, plan: &Plan, mut summary: Summary) -> Result<Summary> {
        let failed = std::mem::take(&mut *self.failed.lock());
        if failed.is_empty() && !self.stop.is_requested() && summary.completed < self.graph.actions.len() {
            return Err(self.cycle_error());
        }
        summary.failures = failed.len();
        summary.up_to_date = self.up_to_date.load(Ordering::Relaxed);
        summary.critical_path = priority::critical_path(self.graph, &summary.spans);
        let blocked = self.graph.blocked_by(failed);
        for target in &plan.targets {
            let node = self.graph.node_of(&target.to_build);
            let is_whole = node.is_some_and(|node| self.keys.of_set(node).is_some());
            let cause = node.and_then(|node| blocked.get(&node));
            summary.built.push(target.request == Request::Build && is_whole);
            summary.failed.push(target.request == Request::Failed || cause.is_some());
            summary.causes.push(cause.and_then(|&node| self.graph.reader(node)).cloned());
        }
        Ok(summary)
    }

    fn cycle_error(&self) -> Error {
        let cycle = self.graph.cycle();
        let outputs: Vec<_> = cycle.iter().chain(cycle.first()).map(|action| action.outputs[0].to_string()).collect();
        let error = error!("cycle in the action graph: {}", outputs.join(" needs "));
        cycle.iter().fold(error, |error, action| error.at(action.owner.location))
    }
}
