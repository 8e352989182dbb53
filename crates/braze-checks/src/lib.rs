//! Catches failures before they cost hours, and explains those that happen. No check fails a build that would succeed.
//!
//! A check that stops an action prints what the tool would have printed. So one engine explains both.

mod archives;
mod debug_forecast;
mod debug_overflow;
mod definitions;
mod failures;
pub mod kept;
mod link;
mod script;
mod soname;
mod startup;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use braze_core::Artifact;
use braze_exec::Hook;
use braze_graph::{Action, ActionKind, LinkTarget, NoTrees, Plan};
use rustc_hash::FxHashMap;

use crate::debug_forecast::Forecast;
pub use crate::failures::Failures;
use crate::link::Link;

/// The build being checked.
struct Build<'a> {
    plan: &'a Plan,
    execution_root: &'a Path,
    producers: OnceLock<FxHashMap<Artifact, &'a Action>>,
}

impl<'a> Build<'a> {
    fn new(plan: &'a Plan, execution_root: &'a Path) -> Self {
        Self { plan, execution_root, producers: OnceLock::new() }
    }

    fn actions(&self) -> impl Iterator<Item = &'a Action> + use<'a> {
        self.plan.actions.iter().map(|action| &**action)
    }

    fn producer(&self, output: Artifact) -> Option<&'a Action> {
        let outputs_of = |action: &'a Action| action.outputs.iter().map(move |output| (*output, action));
        self.producers.get_or_init(|| self.actions().flat_map(outputs_of).collect()).get(&output).copied()
    }

    /// The file that `file` stands for, through any links that the build makes.
    fn origin(&self, mut file: Artifact) -> Artifact {
        while let Some(action) = self.producer(file)
            && let ActionKind::Symlink(LinkTarget::Artifact { target, .. }) = action.kind
        {
            file = target;
        }
        file
    }

    fn locate(&self, file: Artifact) -> PathBuf {
        self.execution_root.join(file.path().as_str())
    }
}

fn words(action: &Action) -> Option<Vec<String>> {
    action.spawn()?.command.all_words(&NoTrees).ok()
}

pub struct Checks<'a> {
    build: Build<'a>,
    forecast: Forecast,
    /// Then this machine's libraries say nothing of whether a program will start.
    runs_elsewhere: bool,
}

impl<'a> Checks<'a> {
    pub fn new(plan: &'a Plan, execution_root: &'a Path, runs_elsewhere: bool) -> Self {
        Self { build: Build::new(plan, execution_root), forecast: Forecast::default(), runs_elsewhere }
    }
}

impl Hook for Checks<'_> {
    fn before(&self, action: &Action) -> Result<(), String> {
        Link::of(action).map_or(Ok(()), |link| debug_overflow::check(&self.build, &link))
    }

    fn after(&self, action: &Action) -> Result<(), String> {
        if action.mnemonic == "CppCompile" {
            self.forecast.add(&self.build, action);
        }
        let Some(link) = Link::of(action) else { return Ok(()) };
        if self.runs_elsewhere {
            return Ok(());
        }
        soname::check(&self.build, &link);
        startup::check(&self.build, &link)
    }
}
