//! The passes with which an offline build that has failed finds all that it lacks.

use std::sync::Arc;

use braze_core::pool;
use braze_options::{Command, Invocation, flag};
use braze_repo::{Repositories, SurveyPass, Surveyor};

use crate::{Analyzer, Languages, Planner};

pub fn surveyor(invocation: &Invocation, languages: Languages) -> Surveyor {
    let mut invocation = invocation.clone();
    invocation.flags.set(flag::BUILD, false);
    invocation.flags.set(flag::KEEP_GOING, true);
    // The words after these commands are no target patterns.
    let has_patterns = !matches!(
        invocation.command,
        Command::Aquery | Command::Cquery | Command::Info | Command::Mod | Command::Query
    );
    Box::new(move |assumptions| {
        let analyzer = Analyzer::assemble(&invocation, Arc::default(), languages).ok()?;
        let repos = Repositories::of(analyzer.loader);
        repos.assume(assumptions);
        let is_prepared = analyzer.loader.prepare().is_ok();
        let has_targets = is_prepared && has_patterns && !invocation.targets.is_empty();
        let has_analysed = has_targets && Planner::new(analyzer).plan().is_ok();
        pool::settle();
        Some(SurveyPass { repos, has_analysed })
    })
}
