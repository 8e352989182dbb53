//! A stale command's way from the queue to its record: a backend or this machine, its checks, and another try if the
//! kernel killed it.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use braze_core::{Artifact, Error, Name, NameSet, Result, name, report};
use braze_graph::{Action, Spawn};

use crate::build::Build;
use crate::graph::NodeId;
use crate::headers::Inclusions;
use crate::job::requires;
use crate::journal::Cause;
use crate::key::Key;
use crate::local::{Ran, View};
use crate::resources::{Claim, MIB, ran_out_of_memory};
use crate::schedule::{Priority, Step, Urgency};
use crate::state::{ActionRecord, coarse_now_ns};
use crate::{Command, Event, Job, Reason, Span, Status, Strategy, outputs, tree};

pub struct Task {
    pub node: NodeId,
    pub key: Key,
    /// Until it has been put in the journal.
    cause: Option<Cause>,
    /// Whether the backend has yet to see it.
    pub is_for_backend: bool,
    /// How often it has been killed for want of memory.
    kills: u32,
    /// What was set aside for it last, or is to be after a kill.
    memory: u64,
    runner: &'static str,
}

/// After this many kills a command runs alone, and the next one is a failure.
const MOST_KILLS: u32 = 2;

/// Why a task gives up its slot without a result.
pub enum Setback {
    Again(Priority),
    Stopped,
    Failed(Reason, Vec<u8>),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(Reason::Error(error), Vec::new())
    }
}

impl Task {
    pub fn new(build: &Build, node: NodeId, key: Key, cause: Cause) -> Self {
        Self { node, key, cause: Some(cause), is_for_backend: build.backend.is_some(), kills: 0, memory: 0, runner: "" }
    }

    fn action<'a>(&self, build: &Build<'a>) -> (&'a Arc<Action>, &'a Spawn) {
        let action = build.graph.actions[self.node as usize];
        (action, action.spawn().expect("only commands are queued"))
    }

    pub fn claim(&self, build: &Build) -> Claim {
        if self.is_for_backend {
            return Claim { is_elsewhere: true, ..Claim::default() };
        }
        let (action, spawn) = self.action(build);
        let mut claim = Claim::declared_by(spawn);
        let learnt = build.last_run(action).map(|record| record.peak_memory).filter(|&peak| peak > 0);
        claim.memory =
            claim.memory.max(self.memory).max(learnt.unwrap_or_else(|| build.guesses.guess(action.mnemonic)));
        claim.is_alone =
            self.kills >= MOST_KILLS || requires(spawn, "exclusive") || requires(spawn, "exclusive-if-local");
        if let Some(test) = build.tests.run_at(self.node) {
            claim.is_alone |= test.options.exclusive;
            claim.named.push((name(crate::Limits::TESTS), 1.0));
        }
        claim
    }

    pub fn run(mut self, build: &Build, slot: usize, claim: &Claim) -> Step<Self> {
        self.memory = claim.memory;
        let (action, spawn) = self.action(build);
        let start = Instant::now();
        build.listener.on(Event::Running { slot, action });
        let mut record = ActionRecord::default();
        let result =
            self.job(build, action, spawn).map_err(Setback::from).and_then(|job| match build.tests.run_at(self.node) {
                Some(test) => test.run(&mut self, job, slot, &mut record),
                None => self.run_command(&job, slot, &mut record),
            });
        build.listener.on(Event::Idle { slot });
        let span = Span {
            action: action.clone(),
            slot,
            start,
            wall: start.elapsed(),
            peak_memory: record.peak_memory,
            runner: std::mem::take(&mut self.runner),
        };
        build.tally.lock().spans.push((self.node, span));
        let step = match result {
            Ok(()) => Step::Done,
            Err(Setback::Again(priority)) => return Step::Queue(priority, self),
            Err(Setback::Stopped) => return Step::Failed,
            Err(Setback::Failed(reason, printed)) => {
                // Half a file under an output's name would mislead whoever looks there.
                let broken = action.outputs.iter().filter(|_| build.tests.run_at(self.node).is_none());
                broken.for_each(|output| drop(tree::remove(&build.layout.execution_root.join(output.path()))));
                (record.failed, record.success) = (true, None);
                build.fail(self.node, reason, printed)
            }
        };
        build.state.log.add_action(action.outputs[0].path(), &record);
        build.state.log.flush();
        step
    }

    fn job<'a>(&mut self, build: &'a Build<'a>, action: &'a Arc<Action>, spawn: &'a Spawn) -> Result<Job<'a>> {
        let command = Command::of(action, spawn, build)?;
        if let Some(cause) = self.cause.take() {
            build.journal.add(build, action, cause, Some(&command));
            build.listener.on(Event::Command(action, &command));
        }
        let timeout =
            spawn.requirements.iter().find(|(name, _)| name == "timeout").and_then(|(_, seconds)| seconds.parse().ok());
        Ok(Job {
            action,
            spawn,
            command,
            outputs: &action.outputs,
            timeout: timeout.map(std::time::Duration::from_secs),
            tool: build.tools.identify(action, spawn, &build.files),
            accepts_cached: build.tests.accepts_cached(self.node),
            log: None,
            build,
        })
    }

    /// Has the backend do the job, or sends the task back to wait for room on this machine.
    pub fn ask_backend(&mut self, job: &Job) -> Result<Option<Ran>, Setback> {
        let build = job.build;
        let Some(backend) = build.backend.filter(|_| self.is_for_backend) else { return Ok(None) };
        let served = backend.serve(job);
        if build.stop.is_requested() {
            return Err(Setback::Stopped);
        }
        match served? {
            Some(served) => Ok(Some(Ran { served, peak_memory: None, root: build.layout.execution_root.clone() })),
            None => {
                self.is_for_backend = false;
                Err(Setback::Again(build.priorities.again(self.node)))
            }
        }
    }

    fn run_command(&mut self, job: &Job, slot: usize, record: &mut ActionRecord) -> Result<(), Setback> {
        let Job { build, action, command, .. } = job;
        let refused =
            |printed: String| Setback::Failed(Reason::Command(command.clone(), Status::Refused), printed.into());
        build.folders.clear(job.outputs)?;
        build.hook.map_or(Ok(()), |hook| hook.before(action, command)).map_err(refused)?;
        let started_ns = coarse_now_ns();
        let (ran, inclusions) = match self.ask_backend(job)? {
            Some(ran) => with_inclusions(job, ran),
            None => run_here(job, slot)?,
        };
        self.account(job, &ran, record)?;
        let printed = ran.served.printed;
        let objection = inclusions.as_ref().and_then(|found| found.as_ref().ok()?.objection(action));
        if !ran.served.status.is_success() {
            let reason = objection.map_or_else(|| Reason::Command(command.clone(), ran.served.status), Reason::Error);
            return Err(Setback::Failed(reason, printed));
        }
        let away = ran.served.away;
        away.iter().for_each(|(output, content)| build.files.define_as(output.path(), *content));
        let mut present = job.outputs.iter().filter(|output| away.iter().all(|(left, _)| left != *output));
        let adopted = present.try_for_each(|&output| outputs::adopt(job.execution_root(), &build.files, output));
        let discovered = adopted.and_then(|()| objection.map_or_else(|| discovered(job, inclusions), Err));
        let discovered = discovered.map_err(|error| Setback::Failed(Reason::Error(error), printed.clone()))?;
        if !printed.is_empty() {
            build.listener.on(Event::Output(action, &printed));
        }
        build.hook.map_or(Ok(()), |hook| hook.after(action, command)).map_err(refused)?;
        // The toolchain's headers are first looked at now, which would miss an edit during the compile.
        let is_older = |path: &Name| !path.starts_with('/') || build.files.is_older_than(*path, started_ns);
        record.success = build.success(action, self.key, discovered).filter(|it| it.discovered.iter().all(is_older));
        self.conclude(job, &printed, record);
        Ok(())
    }

    /// Notes what a run has cost. A run that the build's end or the kernel cut short is a setback.
    pub fn account(&mut self, job: &Job, ran: &Ran, record: &mut ActionRecord) -> Result<(), Setback> {
        let Job { build, action, .. } = job;
        if ran.status() == Status::Stopped {
            return Err(Setback::Stopped);
        }
        (record.wall, self.runner) = (ran.served.wall, ran.served.runner);
        if self.is_for_backend {
            return Ok(());
        }
        record.peak_memory = ran.peak_memory.unwrap_or(0);
        if job.log.is_some() || self.kills >= MOST_KILLS || !ran_out_of_memory(ran.status(), &ran.served.printed) {
            ran.peak_memory.inspect(|&peak| build.guesses.learn(action.mnemonic, peak));
            return Ok(());
        }
        // From its own claim and not from today's guess, which each of a wave of kills would double again.
        let doubled = 2 * record.peak_memory.max(self.memory);
        build.guesses.learn(action.mnemonic, doubled.max(build.guesses.guess(action.mnemonic)));
        self.memory = doubled.max(build.options.limits.memory() / 4);
        self.kills += 1;
        let company = match self.kills {
            MOST_KILLS => "alone".to_owned(),
            _ => format!("with {} MiB set aside", self.memory.min(build.options.limits.memory()) / MIB),
        };
        report::warning(format_args!(
            "{} was killed, probably for want of memory. It will run again {company}.",
            action.describe()
        ));
        let chain = build.priorities.again(self.node).chain;
        Err(Setback::Again(Priority { urgency: Urgency::Killed, chain }))
    }

    /// Counts a job that has ended, and shares it if it is worth remembering.
    pub fn conclude(&self, job: &Job, printed: &[u8], record: &ActionRecord) {
        job.build.tally.lock().count(self.runner);
        if let (Some(backend), Some(success), false) = (job.build.backend, &record.success, self.is_for_backend) {
            let outside: Vec<Name> = success.discovered.iter().copied().filter(|path| path.starts_with('/')).collect();
            backend.store(job, printed, &outside);
        }
    }
}

/// `None` for a command that lists no headers.
type Scanned = (Ran, Option<Result<Inclusions>>);

fn with_inclusions(job: &Job, ran: Ran) -> Scanned {
    let read = |scan| Inclusions::read(job.build, job.action, scan, &ran.root);
    let inclusions = job.spawn.header_scan.as_ref().map(read);
    (ran, inclusions)
}

/// A compile has thousands of inputs to link into a tree. So it first runs among all the files there are, and only
/// if it has read one that it should not, or has failed without saying what it read, again among its own.
fn run_here(job: &Job, slot: usize) -> Result<Scanned> {
    let Build { machine, folders, .. } = job.build;
    let strategy = machine.strategy(job);
    let run = |view| machine.run(job, strategy, view, slot).map(|ran| with_inclusions(job, ran));
    if strategy == Strategy::Local {
        return run(View::Everything);
    }
    let is_quick = job.spawn.header_scan.is_some() && !hides_headers(job);
    if !is_quick || job.build.backend.is_some() || job.build.options.sandbox.debug {
        return run(View::DeclaredInputs);
    }
    let (quick, inclusions) = run(View::Everything)?;
    let is_sound = matches!(&inclusions, Some(Ok(found)) if found.undeclared.is_empty());
    if is_sound || quick.status() == Status::Stopped || ran_out_of_memory(quick.status(), &quick.served.printed) {
        return Ok((quick, inclusions));
    }
    folders.clear(job.outputs)?;
    let (exact, exact_inclusions) = run(View::DeclaredInputs)?;
    // "Undeclared" says more than the compiler's "no such file".
    let inclusions = if exact.status().is_success() { exact_inclusions } else { inclusions };
    Ok((exact, inclusions))
}

/// `-MMD` leaves whatever `-isystem` finds out of the `.d` file.
fn hides_headers(job: &Job) -> bool {
    let Command { words, param_files, .. } = &job.command;
    words.iter().any(|word| word == "-MMD")
        || param_files.iter().any(|(_, text)| text.lines().any(|word| word == "-MMD"))
}

/// The inputs whose contents matter although the key leaves them out.
fn discovered(job: &Job, inclusions: Option<Result<Inclusions>>) -> Result<Vec<Name>> {
    let all_inputs = || job.action.inputs.to_vec().into_iter().map(Artifact::path);
    if let Some(inclusions) = inclusions {
        let mut read = inclusions?.allowed;
        if hides_headers(job) {
            read.extend(all_inputs());
        }
        return Ok(read);
    }
    let Some(list) = job.spawn.unused_inputs_list else { return Ok(Vec::new()) };
    let path = job.execution_root().join(list.path());
    let text = fs::read(&path).map_err(|cause| Error::io("read the list of unused inputs", &path, &cause))?;
    let unused: NameSet = String::from_utf8_lossy(&text).lines().map(|line| name(line.trim())).collect();
    let trees = job.build.leaves(&job.action.inputs).into_iter().map(Artifact::path);
    Ok(all_inputs().chain(trees).filter(|input| !unused.contains(input)).collect())
}
