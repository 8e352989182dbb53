//! The plan for a command line: the stored one if it still holds, else a new one.

use std::sync::Arc;

use braze_analysis::Analyzer;
use braze_core::observed::Observer;
use braze_core::{Depset, Result, error, report};
use braze_graph::{Frozen, Plan, Snapshot};

use super::Session;
use crate::exit::Outcome;

impl Session<'_> {
    pub fn plan(&self) -> Outcome<Plan> {
        let snapshot = Snapshot::at(&self.base.snapshots(), &self.invocation.analysis_digest());
        if let Some(plan) = self.phases.time("Check the stored plan", || snapshot.load()) {
            return Ok(Plan { packages_loaded: 0, targets_configured: 0, ..plan });
        }
        let observer = Arc::new(Observer::default());
        let mut plan = self.phases.time("Load and analyse", || self.analyse(&observer))?;
        if !self.invocation.flags.bool("build") {
            plan.targets.iter_mut().for_each(|target| target.to_build = Depset::empty());
        }
        self.phases.time("Store the plan", || {
            let frozen = Frozen::of(&plan);
            let observations = observer.observations().filter(|_| plan.errors.is_empty());
            if let Some(Err(cause)) = observations.map(|observations| snapshot.save(&frozen, &observations)) {
                report::warning(format_args!("cannot store the plan, so the next build will analyse again: {cause}"));
            }
            std::mem::forget(plan);
            Ok(frozen.thaw().ok_or_else(|| error!("internal error: the plan cannot be read back"))?)
        })
    }

    fn analyse(&self, observer: &Arc<Observer>) -> Result<Plan> {
        let analyzer = Analyzer::new(self.invocation, observer.clone())?;
        analyzer.plan().map_err(|error| match analyzer.loader.repos.missing_message() {
            Some(missing) if missing != error => {
                report::error(error);
                missing
            }
            _ => error,
        })
    }
}
