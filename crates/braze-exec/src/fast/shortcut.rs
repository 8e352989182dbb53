//! A quicker way to a compile's outputs, which the executor tries before the plain command.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use braze_core::{Artifact, Error, report};
use braze_precompile::Compile;
use memchr::memmem;

use super::aside::{Aside, Errand, SCRATCH, refusal};
use super::chatter::said_by;
use super::precompiled::Precompiled;
use super::scan::Listing;
use super::{Sharing, Unshared};
use crate::executor::Executor;
use crate::machine::Ran;
use crate::{Event, Job, Runner, Served, Status};

pub struct Shortcut {
    pub(super) means: Means,
    pub(super) listing: Listing,
}

pub enum Means {
    Header { precompiled: Arc<Precompiled>, compile: Arc<Compile>, verifies: bool },
    Object(Artifact),
}

impl Shortcut {
    /// Since then the toolchain's headers must not have changed.
    pub fn started_ns(&self) -> i64 {
        self.listing.started_ns
    }

    /// `None` if the plain command has to run after all.
    pub fn take(self, executor: &Executor, job: &Job, slot: usize) -> Option<Ran> {
        let (sharing, ran) = match self.make_outputs(Aside { executor }, job, slot) {
            Ok((sharing, ran)) => (sharing, Some(Ran { root: self.listing.root, ..ran })),
            Err(reason) => (Sharing::Plain(reason), None),
        };
        if !job.is_cancelled() {
            executor.events.on(Event::Compiled(job.action, &sharing));
        }
        ran
    }

    fn make_outputs(&self, aside: Aside, job: &Job, slot: usize) -> Result<(Sharing, Ran), Unshared> {
        let copy = |from: Artifact, to: Artifact| {
            let [from, to] = [from, to].map(|file| job.output_tree.place(file));
            fs::copy(from, &to).map_err(|cause| Unshared::Unfit(Error::io("write", &to, &cause).to_string()))
        };
        let made = match &self.means {
            Means::Header { precompiled, compile, verifies } => {
                if *verifies {
                    verify(aside, job, precompiled, compile, slot)?;
                }
                let words = compile.compile_behind(precompiled.file.path(), precompiled.compiler);
                let mut ran = precompiled.run_with(aside, job, words, job.outputs, slot)?;
                // The plain command would name other files as the includers.
                let names_header = memmem::find(&ran.served.printed, SCRATCH.as_bytes()).is_some();
                if compile.is_unheard {
                    // Or a cache could show its warnings to another build.
                    ran.served.printed.clear();
                } else if names_header || precompiled.changes_warnings && !aside.executor.chatter.covers(&said_by(&ran))
                {
                    return Err(refusal(&ran));
                }
                (Sharing::Header { header: precompiled.text.file.path(), is_verified: *verifies }, ran)
            }
            Means::Object(object) => {
                let start = Instant::now();
                copy(*object, job.outputs[0])?;
                let (printed, away) = Default::default();
                let served = Served {
                    status: Status::Exited(0),
                    printed,
                    wall: start.elapsed(),
                    runner: Runner::Internal,
                    away,
                };
                (Sharing::Object, Ran { served, peak_memory: None, root: self.listing.root.clone() })
            }
        };
        if let Some(scan) = &job.spawn.header_scan {
            copy(self.listing.file.file, scan.dependency_file)?;
        }
        Ok(made)
    }
}

/// Compiles the source both ways, with each function in a section of its own, and compares the objects.
fn verify(aside: Aside, job: &Job, precompiled: &Precompiled, compile: &Compile, slot: usize) -> Result<(), Unshared> {
    let object = aside.scratch(job.action, "o");
    let trial = compile.for_comparing(object.path());
    aside.run(Errand { compile: job.action, words: trial.plain(), more_inputs: &[], outputs: &[object.file] }, slot)?;
    let plain = object.read()?;
    let words = trial.compile_behind(precompiled.file.path(), precompiled.compiler);
    precompiled.run_with(aside, job, words, &[object.file], slot)?;
    let Err(part) = braze_precompile::compare_objects(&plain, &object.read()?) else { return Ok(()) };
    report::warning(format_args!(
        "--fast_compile would change {part} in {}, which is compiled plainly instead\n\
         hint: the compiler may only have chosen other instructions. If the program behaves otherwise, leave the flag out",
        compile.source
    ));
    Err(Unshared::Unequal(part))
}
