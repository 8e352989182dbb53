//! A stale command's way from the queue to its record: a backend or this machine, its checks, and another try if the
//! machine was short of something.

mod command;
mod test;

use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::{Error, Name, Result, name, report};
use braze_graph::{Action, Spawn};
use braze_process::Stop;

use crate::fast::{Chatter, Shortcut, cpp_source};
use crate::job::NeededHere;
use crate::journal::{Cause, Journal};
use crate::key::Key;
use crate::machine::{Machine, NotRun, Ran};
use crate::outputs::Outputs;
use crate::records::Records;
use crate::resources::{Claim, Guesses, MIB, Shortage};
use crate::reuse::Reuse;
use crate::schedule::{Priority, Urgency};
use crate::state::ActionRecord;
use crate::testing::TestRun;
use crate::tools::Tools;
use crate::variables::Variables;
use crate::{Backend, Command, Event, Hook, Job, Limits, Listener, Options, Reason, Runner, Span, Status};

/// After this many shortages a command runs alone, and the next one is a failure.
const MOST_SHORTAGES: u32 = 2;
/// Long enough for idle threads, and for the processes of a command that has failed, to end.
const PAUSE_WHEN_CROWDED: Duration = Duration::from_millis(300);

pub struct Executor<'a> {
    pub options: &'a Options,
    pub records: Records<'a>,
    pub outputs: &'a Outputs<'a>,
    pub tools: &'a Tools<'a>,
    pub journal: &'a Journal,
    pub needed: &'a NeededHere<'a>,
    pub reuse: Reuse<'a>,
    pub variables: &'a Variables,
    pub machine: Machine<'a>,
    pub guesses: Guesses,
    pub chatter: Chatter,
    pub hook: Option<&'a dyn Hook>,
    pub backend: Option<&'a dyn Backend>,
    pub events: &'a dyn Listener,
    pub stop: &'a Stop,
}

/// A command or a test that has to run.
pub struct Task<'a> {
    pub action: &'a Arc<Action>,
    pub spawn: &'a Spawn,
    test: Option<&'a TestRun<'a>>,
    key: Key,
    pub priority: Priority,
    pub shortcut: Option<Shortcut>,
    /// Whether its outputs come from `--fast_compile`.
    is_shared: bool,
    /// Under `--fast_compile`, what its command has printed, once it has succeeded.
    pub said: Option<String>,
    /// Why it has to run; `None` once that is in the journal.
    cause: Option<Cause>,
    /// Whether the backend has yet to see it.
    pub is_for_backend: bool,
    shortages: u32,
    /// What was set aside for it last, or is to be after a kill.
    memory: u64,
    // The rest is about its present turn.
    slot: usize,
    record: ActionRecord,
    runner: Option<Runner>,
}

/// How a task's turn ends.
pub enum Outcome {
    Done,
    Again(Priority),
    Stopped,
    /// With what the command printed.
    Failed(Reason, Vec<u8>),
}

impl From<Reason> for Outcome {
    fn from(reason: Reason) -> Self {
        Self::Failed(reason, Vec::new())
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Reason::from(error).into()
    }
}

impl<'a> Executor<'a> {
    pub fn task(
        &self,
        action: &'a Arc<Action>,
        spawn: &'a Spawn,
        test: Option<&'a TestRun<'a>>,
        key: Key,
        cause: Cause,
        priority: Priority,
    ) -> Task<'a> {
        Task {
            action,
            spawn,
            test,
            key,
            priority,
            shortcut: None,
            is_shared: false,
            said: None,
            cause: Some(cause),
            is_for_backend: self.backend.is_some(),
            shortages: 0,
            memory: 0,
            slot: 0,
            record: ActionRecord::default(),
            runner: None,
        }
    }

    pub fn claim(&self, task: &Task) -> Claim {
        if task.is_for_backend {
            return Claim { is_elsewhere: true, ..Claim::default() };
        }
        let defaults = task.test.map_or(&[][..], |test| &test.default_resources);
        let mut claim = Claim::declared_by(task.spawn, defaults);
        let expected = match self.records.last_run(task.action) {
            Some(record) if record.peak_memory > 0 => record.peak_memory,
            _ => self.guesses.guess(task.action),
        };
        claim.memory = claim.memory.max(task.memory).max(expected);
        claim.is_alone |= task.shortages >= MOST_SHORTAGES;
        if let Some(test) = task.test {
            claim.is_alone |= test.options.exclusive;
            claim.named.push((name(Limits::TESTS), 1.0));
        }
        claim
    }

    pub fn run(&self, task: &mut Task<'a>, slot: usize, claim: &Claim) -> Outcome {
        task.slot = slot;
        task.memory = claim.memory;
        let start = Instant::now();
        self.events.on(Event::Started { slot, action: task.action });
        let outcome = self.take_turn(task).err().unwrap_or(Outcome::Done);
        let mut record = std::mem::take(&mut task.record);
        self.events.on(Event::Finished(&Span {
            action: task.action.clone(),
            slot,
            start,
            wall: start.elapsed(),
            peak_memory: record.peak_memory,
            runner: task.runner.take(),
        }));
        match outcome {
            Outcome::Again(_) | Outcome::Stopped => return outcome,
            Outcome::Failed(..) => record = ActionRecord { failed: true, success: None, ..record },
            Outcome::Done => {}
        }
        self.records.add(task.action, &record);
        self.records.state.log.flush();
        outcome
    }

    fn take_turn(&self, task: &mut Task<'a>) -> Result<(), Outcome> {
        let Task { action, spawn, test, .. } = *task;
        let command = Command::of(action, spawn, self.records.inputs.files)?;
        let mut job = self.job(action, spawn, command);
        // Where the last result linked out of the build, a cache may hold a copy of what the link once led to.
        if task.is_for_backend && test.is_none() && job.links_outside() {
            job.accepts_cached = false;
        }
        if let Some(cause) = task.cause.take() {
            self.journal.add(action, cause, &self.records.changed_inputs(action), Some(&job.command));
            self.events.on(Event::Command(action, &job.command));
            self.variables.note(spawn);
            if test.is_none() && cause != Cause::Outputs {
                self.reuse.put_away(action);
            }
        }
        let Some(test) = test else { return self.run_command(task, job) };
        job.accepts_cached = test.accepts_cached;
        job.may_run_elsewhere &= !test.options.streamed;
        self.run_test(task, test, job)
    }

    pub fn job<'j>(&'j self, action: &'j Arc<Action>, spawn: &'j Spawn, command: Command) -> Job<'j> {
        Job {
            action,
            spawn,
            command,
            outputs: &action.outputs,
            timeout: spawn.requirement("timeout").and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs),
            tool: self.tools.identify(spawn),
            accepts_cached: true,
            may_run_elsewhere: self.options.strategies.allow_remote(action),
            log: None,
            more_inputs: &[],
            inputs: self.records.inputs,
            output_tree: self.outputs,
            needed: self.needed,
            stop: self.stop,
        }
    }

    /// Runs the job once, on the backend if that has yet to see it, and notes what it has cost.
    fn attempt(&self, task: &mut Task, job: &Job) -> Result<Ran, Outcome> {
        let ran = match self.backend {
            Some(backend) if task.is_for_backend => self.ask(backend, task, job)?,
            _ => self.run_here(task, job)?,
        };
        if let Some(peak) = ran.peak_memory {
            task.record.peak_memory = peak;
            self.guesses.learn(task.action, peak);
        }
        task.record.wall = ran.served.wall;
        task.runner = Some(ran.served.runner);
        Ok(ran)
    }

    /// A job that the backend leaves to this machine goes back to wait for room here.
    fn ask(&self, backend: &dyn Backend, task: &mut Task, job: &Job) -> Result<Ran, Outcome> {
        let mut served = backend.serve(job);
        if matches!(served, Ok(None)) && self.reuse.accepts_shared && cpp_source(job.action, job.spawn).is_some() {
            served = backend.serve(&Job { may_run_elsewhere: false, ..job.as_shared() });
            task.is_shared = matches!(served, Ok(Some(_)));
        }
        if self.stop.is_requested() {
            return Err(Outcome::Stopped);
        }
        let Some(served) = served? else {
            task.is_for_backend = false;
            return Err(Outcome::Again(task.priority));
        };
        Ok(Ran { served, peak_memory: None, root: job.execution_root().to_owned() })
    }

    fn run_here(&self, task: &mut Task, job: &Job) -> Result<Ran, Outcome> {
        if let Some(shortcut) = task.shortcut.take() {
            if let Some(ran) = shortcut.take(self, job, task.slot) {
                task.is_shared = true;
                return Ok(ran);
            }
            job.clear_outputs()?;
        }
        let may_retry = task.shortages < MOST_SHORTAGES;
        let ran = match self.machine.run(job, task.slot) {
            Ok(ran) => ran,
            Err(NotRun { is_crowded: true, .. }) if may_retry => return Err(retry_alone(task)),
            Err(NotRun { error, .. }) => return Err(error.into()),
        };
        if ran.served.status == Status::Stopped {
            return Err(Outcome::Stopped);
        }
        match Shortage::shown_by(ran.served.status, &ran.served.printed) {
            Some(Shortage::Memory) if may_retry && !job.is_test() => Err(self.retry_with_more_memory(task, &ran)),
            Some(Shortage::Processes) if may_retry => Err(retry_alone(task)),
            _ => Ok(ran),
        }
    }

    fn retry_with_more_memory(&self, task: &mut Task, killed: &Ran) -> Outcome {
        let limit = self.options.limits.memory();
        task.record.peak_memory = killed.peak_memory.unwrap_or(0);
        // From its own claim and not from today's guess, which each of a wave of kills would double again.
        let doubled = 2 * task.record.peak_memory.max(task.memory);
        self.guesses.learn(task.action, doubled.max(self.guesses.guess(task.action)));
        task.memory = doubled.max(limit / 4);
        task.shortages += 1;
        let company = match task.shortages {
            MOST_SHORTAGES => "alone".to_owned(),
            _ => format!("with {} MiB set aside", task.memory.min(limit) / MIB),
        };
        report::warning(format_args!(
            "{} was killed, probably for want of memory. It will run again {company}.",
            task.action.describe()
        ));
        Outcome::Again(Priority { urgency: Urgency::Killed, ..task.priority })
    }

    /// Offers a result from this machine to the backend, if it is worth remembering.
    fn share(&self, task: &Task, job: &Job, printed: &[u8]) {
        if let Some(backend) = self.backend
            && let Some(success) = &task.record.success
            && !task.is_for_backend
            && !job.links_outside()
        {
            let outside: Vec<Name> = success.discovered.iter().copied().filter(|path| path.starts_with('/')).collect();
            // An undeclared source is in no key, and has another path in every other workspace.
            if !outside.iter().any(|path| std::path::Path::new(path.as_str()).starts_with(job.execution_root())) {
                let shared = task.is_shared.then(|| job.as_shared());
                backend.store(shared.as_ref().unwrap_or(job), printed, &outside);
            }
        }
    }
}

/// For a command that found no process or descriptor to spare.
fn retry_alone(task: &mut Task) -> Outcome {
    task.shortages = MOST_SHORTAGES;
    std::thread::sleep(PAUSE_WHEN_CROWDED);
    Outcome::Again(task.priority)
}
