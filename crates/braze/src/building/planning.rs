//! The plan for a command line: the stored one if it still holds, else a new one.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use braze_analysis::config::settings;
use braze_analysis::{Analyzer, Planner, Target};
use braze_core::observed::{FlagDigests, Observation, Observer};
use braze_core::{Artifact, Depset, Result, error, pool};
use braze_exec::OutputBase;
use braze_graph::{Plan, Snapshot};
use braze_options::{Invocation, flag};

use super::{Finished, Session};
use crate::exit::{Exit, Failure, Outcome};

impl Session<'_> {
    pub fn plan(&self) -> Outcome<Plan> {
        let request = self.invocation.for_analysis();
        let snapshot = Snapshot::at(&self.base.snapshots(), &request.digest());
        let invocation = self.invocation.clone();
        let analyse_later = move || analyse(&invocation, Arc::default(), |analyzer| Planner::new(analyzer).plan());
        let load = || snapshot.load(request.flags.observable(), analyse_later);
        if let Some(plan) = self.phases.time("Check the stored plan", load) {
            return Ok(Plan { packages_loaded: 0, targets_configured: 0, ..plan });
        }
        let observer = Arc::new(Observer::default());
        // Only the workspace knows the flags that it declares, so their misuse shows this late.
        let mut exit = Exit::BuildFailed;
        let work = |analyzer: &'static Analyzer| {
            if let Some(refusal) = analyzer.refusal_of_flags()? {
                exit = Exit::Usage;
                return Err(refusal);
            }
            settings::of_command_line(analyzer.loader, analyzer.invocation).inspect_err(|_| exit = Exit::Usage)?;
            Planner::new(analyzer).plan()
        };
        let plan = self.phases.time("Load and analyse", || analyse(self.invocation, observer.clone(), work));
        let mut plan = ManuallyDrop::new(plan.map_err(|error| Failure::new(exit, error))?);
        if !self.invocation.flags[flag::BUILD] {
            plan.targets.iter_mut().for_each(|target| target.to_build = Depset::empty());
        }
        let store = || snapshot.store(&plan, plan.errors.is_empty().then(|| observer.observations()));
        let stored = self.phases.time("Store the plan", store);
        stored.ok_or_else(|| Failure::new(Exit::Internal, error!("internal error: the plan cannot be read back")))
    }
}

/// Builds what `choose` gives for each of the command line's targets, in place of their outputs.
///
/// It is also told whether a pattern named the target, rather than a wildcard.
pub fn build_instead(
    invocation: &Invocation,
    mut choose: impl FnMut(&'static Analyzer, Target, bool) -> Depset<Artifact>,
) -> Outcome<Finished> {
    let mut invocation = invocation.clone();
    invocation.flags.set(flag::SHOW_RESULT, 0);
    let plan = |analyzer: &'static Analyzer| {
        if let Some(refusal) = analyzer.refusal_of_flags()? {
            return Ok(Err(Failure::usage(refusal)));
        }
        Planner::new(analyzer)
            .plan_with(&mut |requested, target, is_explicit| requested.to_build = choose(analyzer, target, is_explicit))
            .map(Ok)
    };
    super::build(&invocation, |_| analyse(&invocation, Arc::default(), plan)?)
}

/// Reads the workspace and does `work` on it. If that fails for want of downloads, the error names them all.
pub fn analyse<T>(
    invocation: &Invocation,
    observer: Arc<Observer>,
    work: impl FnOnce(&'static Analyzer) -> Result<T>,
) -> Result<T> {
    let analyzer = Analyzer::new(invocation, observer, crate::LANGUAGES)?;
    let result = work(analyzer).map_err(|error| analyzer.loader.repos.explain_failure(error));
    crate::events::note_attempt(&analyzer.attempt.lock());
    crate::commands::remember_configurations(invocation, &analyzer.configurations.all());
    result
}

/// The same for a command that builds nothing, and so need not wait for one that is running.
///
/// Beside such a command it may fetch what is missing. It waits only to replace a repository, or if one was replaced
/// while it was reading.
pub fn read_workspace<T>(invocation: &Invocation, work: impl Fn(&'static Analyzer) -> Result<T>) -> Outcome<Result<T>> {
    braze_exec::handle_signals(braze_exec::OnInterrupt::Exit);
    let base = OutputBase::lock(&invocation.output_base, false).map_err(Failure::environment)?;
    crate::events::begin()?;
    if base.is_some() {
        return Ok(analyse(invocation, Arc::default(), work));
    }
    let mut guest = invocation.clone();
    guest.is_guest = true;
    let observer = Arc::new(Observer::default());
    let result = analyse(&guest, observer.clone(), &work);
    pool::settle();
    let is_in_base = |fact: &&Observation| fact.path().is_some_and(|path| path.starts_with(&invocation.output_base));
    if observer.observations().iter().filter(is_in_base).all(|fact| fact.still_holds(&FlagDigests::new())) {
        return Ok(result);
    }
    let _lock = super::lock(invocation)?;
    Ok(analyse(invocation, Arc::default(), work))
}
