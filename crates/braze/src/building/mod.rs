//! What every command that builds goes through: the lock, the plan, execution and the closing lines.

mod action_graph;
mod coverage;
mod execution_log;
mod page;
mod planning;
mod profile;
mod results;
pub mod settings;
mod sharing;
pub mod starlark_profile;
mod test_summary;

use std::time::{Instant, SystemTime};

use braze_checks::{Checks, kept};
use braze_core::{error, report};
use braze_exec::{Backend, Event, Execution, Layout, Listener, Options, OutputBase, State, Summary};
use braze_explain::Report;
use braze_graph::Plan;
use braze_options::{ConvenienceLinks, Invocation, flag};
use braze_remote::Remote;

use self::action_graph::Dump;
pub use self::action_graph::query_of_last_build;
use self::execution_log::ExecutionLogs;
pub use self::planning::{build_instead, read_workspace};
use self::profile::Phases;
use self::test_summary::Tests;
pub use self::test_summary::test_verdict;
use crate::command_log;
use crate::events::{self, Recorder};
use crate::exit::{Exit, Failure, Outcome};
use crate::terminal::{Messages, Terminal};

/// A command's turn on the output base.
pub struct Session<'a> {
    pub invocation: &'a Invocation,
    base: OutputBase,
    terminal: &'static Terminal,
    phases: Phases,
    remote: Option<Remote>,
}

/// How a build ended. Its errors have been printed.
pub struct Finished {
    pub exit: Exit,
    /// `None` if there was no plan, or it could not be executed at all.
    pub built: Option<Built>,
}

/// A plan, and what came of executing it.
pub struct Built {
    /// Never freed: that would take as long as a small no-op.
    pub plan: &'static Plan,
    pub layout: Layout,
    pub summary: Summary,
    /// Each `bazel-*` link with its target under the execution root.
    links: Vec<(String, String)>,
}

/// Waits for the output base, unless `--noblock_for_lock` says not to. Whoever has it may start children, so from here
/// on Ctrl-Z reaches those too.
pub fn lock(invocation: &Invocation) -> Outcome<OutputBase> {
    braze_exec::handle_signals(braze_exec::OnInterrupt::Exit);
    let locked = OutputBase::lock(&invocation.output_base, invocation.flags[flag::BLOCK_FOR_LOCK]);
    let base = locked.map_err(Failure::environment)?.ok_or_else(|| {
        let error = error!("Another command is running on {}", invocation.output_base.display());
        Failure::new(Exit::LockHeld, error.with_hint("leave out --noblock_for_lock to wait for it"))
    })?;
    events::begin()?;
    Ok(base)
}

/// Passes each event of execution on to all of them.
struct Listeners<'a>(Vec<&'a dyn Listener>);

impl Listener for Listeners<'_> {
    fn on(&self, event: Event) {
        for listener in &self.0 {
            listener.on(event);
        }
    }
}

/// `None` when no links are wanted.
pub fn link_prefix(invocation: &Invocation) -> Option<&str> {
    Some(invocation.flags[flag::SYMLINK_PREFIX].as_str()).filter(|prefix| *prefix != "/")
}

/// Such as `1 target` and `2 targets`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// Executes the plan that `make_plan` gives, which is [`Session::plan`] for the command line's own targets.
pub fn build(invocation: &Invocation, make_plan: impl FnOnce(&Session) -> Outcome<Plan>) -> Outcome<Finished> {
    let started = Instant::now();
    let options = settings::options(invocation).map_err(Failure::usage)?;
    let session = Session {
        invocation,
        remote: Remote::new(invocation).map_err(Failure::usage)?,
        base: lock(invocation)?,
        terminal: Terminal::install(invocation),
        phases: Phases::new(started),
    };
    let began = SystemTime::now();
    let (exit, built) = match session.plan_and_execute(&options, make_plan) {
        Ok(built) => (session.conclude(&built), Some(built)),
        Err(failure) => (session.give_up(&failure), None),
    };
    let nothing = Summary::default();
    let summary = built.as_ref().map_or(&nothing, |built| &built.summary);
    profile::write(invocation, &session.phases, summary);
    crate::commands::write_explanations(invocation, began);
    let failures = session.terminal.take_failures();
    let explanation = match (exit, &built) {
        (Exit::BuildFailed, Some(built)) => failures.explain(built.plan, &built.layout.execution_root),
        (Exit::BuildFailed, None) => failures.explain(&Plan::default(), &invocation.output_base),
        _ => Report::default(),
    };
    page::write_if_asked(&page::Build { invocation, exit, start: started, findings: &explanation.findings, summary });
    if !explanation.findings.is_empty() {
        session.terminal.explain(&explanation);
        // On a full disk the explanation matters more than its copy.
        drop(kept::store(&explanation, &command_log::path_of_last_build(invocation)));
    }
    Ok(Finished { exit, built })
}

impl Session<'_> {
    fn plan_and_execute(&self, options: &Options, make_plan: impl FnOnce(&Self) -> Outcome<Plan>) -> Outcome<Built> {
        let Invocation { flags, workspace_root, output_base, .. } = self.invocation;
        let dump = Dump::if_asked(self.invocation).map_err(Failure::usage)?;
        let (plan, state) = std::thread::scope(|scope| {
            let read_state = || self.phases.beside("Read the last build's state", || State::open(output_base));
            if !flags[flag::BUILD] {
                return (make_plan(self), None);
            }
            let reader = std::thread::Builder::new().spawn_scoped(scope, read_state);
            let plan = make_plan(self);
            let state = match reader {
                Ok(reader) => reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                // There was no thread to spare.
                Err(_) => read_state(),
            };
            (plan, Some(state))
        });
        let plan: &Plan = Box::leak(Box::new(plan?));
        for error in &plan.errors {
            self.terminal.error(error);
        }
        results::announce(self.invocation, plan);
        action_graph::remember_request(self.invocation);
        if let Some(dump) = &dump {
            dump.write()?;
        }
        let layout = Layout::new(workspace_root, output_base, plan.workspace_name);
        let mut built = Built { plan, layout, summary: Summary::default(), links: Vec::new() };
        let recorder = Recorder::new(plan, &built.layout, options.tests.as_ref(), self.remote.as_ref());
        let Some(state) = state else {
            if let Some(recorder) = recorder {
                recorder.finish(&built.summary);
            }
            return Ok(built);
        };
        let state = Box::leak(Box::new(state.map_err(Failure::environment)?));
        let layout = &built.layout;
        match (link_prefix(self.invocation), flags[flag::EXPERIMENTAL_CONVENIENCE_SYMLINKS]) {
            (Some(prefix), ConvenienceLinks::Normal) => built.links = layout.link(prefix, &plan.configuration),
            (Some(prefix), ConvenienceLinks::Clean) => self.base.remove_links(workspace_root, prefix)?,
            _ => {}
        }
        events::note_links(&built.links, layout);
        let messages = Messages::new(self.terminal, flags, &layout.execution_root);
        let checks = Checks::new(plan, &layout.execution_root, self.remote.as_ref().is_some_and(Remote::executes));
        let backend = self.remote.as_ref().map(|remote| remote as &dyn Backend);
        let logs = ExecutionLogs::open(self.invocation, plan.workspace_name).map_err(Failure::environment)?;
        let mut listeners = Listeners(vec![&messages, &logs]);
        listeners.0.extend(recorder.as_ref().map(|recorder| recorder as &dyn Listener));
        let execution = Execution { plan, layout, options, state, listener: &listeners, hook: Some(&checks), backend };
        built.summary = self.phases.time("Execute", || braze_exec::execute(&execution))?;
        if let Some(recorder) = &recorder {
            recorder.finish(&built.summary);
        }
        if let Some(remote) = &self.remote {
            remote.finish();
        }
        self.terminal.end_progress();
        logs.finish().and_then(|()| coverage::combine(self.invocation, &built)).map_err(Failure::environment)?;
        results::list_outputs(self, &built);
        if messages.has_cut_a_command() {
            self.terminal.line("Use --verbose_failures to see the command lines of failed build steps.");
        }
        Ok(built)
    }

    /// Prints the closing lines of a build that an error has cut short.
    fn give_up(&self, failure: &Failure) -> Exit {
        self.terminal.error(&failure.error);
        let exit = if braze_exec::interrupted() { Exit::Interrupted } else { failure.exit };
        self.terminal.end_progress();
        results::closing_lines(self, exit, &Summary::default(), 0);
        exit
    }

    /// Prints the closing lines, and the table of tests.
    fn conclude(&self, built: &Built) -> Exit {
        self.terminal.end_progress();
        let exit = if braze_exec::interrupted() {
            report::error("build interrupted");
            Exit::Interrupted
        } else if built.summary.failures > 0 && self.remote.as_ref().is_some_and(Remote::has_failed) {
            Exit::Remote
        } else if built.summary.failures > 0 || !built.plan.errors.is_empty() {
            Exit::BuildFailed
        } else {
            Exit::Success
        };
        let runs_tests = self.invocation.command.runs_tests();
        let tests = (runs_tests && self.invocation.flags[flag::BUILD]).then(|| Tests::of(self.invocation, built));
        let failed_tests = tests.as_ref().map_or(0, Tests::failed);
        results::closing_lines(self, exit, &built.summary, failed_tests);
        if let Some(tests) = &tests {
            tests.print(self.terminal);
        }
        if !runs_tests || exit != Exit::Success {
            return exit;
        }
        match tests {
            None => {
                report::error("--nobuild leaves no tests to run");
                Exit::BuildFailed
            }
            Some(tests) if tests.is_empty() => {
                report::error("No test targets were found, yet testing was requested");
                Exit::NoTests
            }
            Some(_) if failed_tests > 0 => Exit::TestsFailed,
            Some(_) => Exit::Success,
        }
    }
}
