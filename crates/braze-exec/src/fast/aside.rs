//! Commands that stand beside a compile: they see its inputs, and write only to a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use braze_core::{Artifact, ArtifactKind, Digest, Name, files, name};
use braze_graph::{Action, ActionKind};
use braze_precompile::Compile;

use super::Unshared;
use super::chatter::said_by;
use crate::executor::Executor;
use crate::machine::Ran;
use crate::{Command, Event, Span};

pub const SCRATCH: &str = "bazel-out/_fast_compile";
const TUNABLES: &str = "GLIBC_TUNABLES";
/// From glibc 2.35 on, `malloc` then asks for transparent huge pages, which spares Clang two thirds of its page faults.
const HUGE_PAGES: &str = "glibc.malloc.hugetlb=1";

/// A file of the scratch folder, which goes when nothing needs it any more.
pub struct Scratch {
    pub file: Artifact,
    place: PathBuf,
}

impl Scratch {
    pub fn path(&self) -> &'static str {
        self.file.path().as_str()
    }

    pub fn read(&self) -> Result<Vec<u8>, Unshared> {
        fs::read(&self.place).map_err(|cause| Unshared::Unfit(format!("cannot read {}: {cause}", self.path())))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The whole folder is removed at the end.
        drop(files::remove(&self.place));
    }
}

#[derive(Clone, Copy)]
pub struct Aside<'a> {
    pub executor: &'a Executor<'a>,
}

/// One command.
pub struct Errand<'e> {
    /// Whose inputs, environment and strategy it has.
    pub compile: &'e Arc<Action>,
    pub words: Vec<String>,
    pub more_inputs: &'e [Name],
    pub outputs: &'e [Artifact],
}

impl Aside<'_> {
    /// Named after a compile's object, so that the name is the same in every build.
    pub fn scratch(self, compile: &Action, extension: &str) -> Scratch {
        let object = compile.outputs[0];
        let stem = &Digest::of(object.path().as_str()).to_string()[..24];
        let file = Artifact::generated(SCRATCH, &format!("{stem}.{extension}"), ArtifactKind::File, object.owner());
        Scratch { file, place: self.executor.outputs.place(file) }
    }

    pub fn write(self, file: &Scratch, bytes: &[u8]) -> Result<(), Unshared> {
        self.executor.outputs.write(file.file, bytes).map_err(|error| Unshared::Unfit(error.to_string()))
    }

    /// Tells the listener of work that is for `compile` but is not its command. The span ends with [`Self::end`].
    pub fn begin(self, mnemonic: &str, progress: &str, compile: &Action, output: Artifact, slot: usize) -> Span {
        let action = Arc::new(Action {
            owner: compile.owner.clone(),
            mnemonic: name(mnemonic),
            progress: name(progress),
            inputs: compile.inputs.clone(),
            outputs: vec![output],
            kind: ActionKind::Spawn(Box::default()),
        });
        self.executor.events.on(Event::Started { slot, action: &action });
        Span { action, slot, start: Instant::now(), wall: Duration::ZERO, peak_memory: 0, runner: None }
    }

    pub fn end(self, span: Span, ran: Option<&Ran>) {
        self.executor.events.on(Event::Finished(&Span {
            wall: span.start.elapsed(),
            peak_memory: ran.and_then(|ran| ran.peak_memory).unwrap_or(0),
            runner: ran.map(|ran| ran.served.runner),
            ..span
        }));
    }

    /// Shows it as a command of its own, and takes any word as a refusal if those of `origin` would be shown.
    pub fn run_silent(
        self,
        mnemonic: &str,
        progress: &str,
        origin: &Compile,
        errand: Errand,
        slot: usize,
    ) -> Result<Ran, Unshared> {
        let compile = errand.compile;
        let span = self.begin(mnemonic, progress, errand.compile, errand.outputs[0], slot);
        let ran = self.run(errand, slot);
        self.end(span, ran.as_ref().ok());
        let ran = ran?;
        if origin.is_unheard {
            return Ok(ran);
        }
        let chatter = &self.executor.chatter;
        let said = said_by(&ran);
        if !chatter.covers(&said) {
            let output = self.scratch(compile, &format!("{slot}.empty.ii"));
            let words = origin.scan_nothing(output.path());
            chatter.learn(&self.run(Errand { compile, words, more_inputs: &[], outputs: &[output.file] }, slot)?);
        }
        if chatter.covers(&said) { Ok(ran) } else { Err(refusal(&ran)) }
    }

    /// Fails unless the command succeeds.
    pub fn run(self, errand: Errand, slot: usize) -> Result<Ran, Unshared> {
        let Errand { compile, words, more_inputs, outputs } = errand;
        let spawn = compile.spawn().ok_or(Unshared::Alone)?;
        let mut command = Command { words, environment: Command::environment_of(spawn), param_files: Vec::new() };
        if command.variable(TUNABLES).is_none() {
            command.environment.push((TUNABLES.to_owned(), HUGE_PAGES.to_owned()));
        }
        let job = crate::Job { more_inputs, outputs, ..self.executor.job(compile, spawn, command) };
        job.clear_outputs().map_err(|error| Unshared::Unfit(error.to_string()))?;
        let ran =
            self.executor.machine.run(&job, slot).map_err(|not_run| Unshared::Unfit(not_run.error.to_string()))?;
        if ran.served.status.is_success() { Ok(ran) } else { Err(refusal(&ran)) }
    }
}

pub fn refusal(ran: &Ran) -> Unshared {
    let printed = String::from_utf8_lossy(&ran.served.printed);
    let diagnostic =
        printed.lines().find(|line| ["error:", "warning:", "note:"].iter().any(|word| line.contains(word)));
    Unshared::Refused(diagnostic.or(printed.lines().next()).unwrap_or("nothing, and failed").to_owned())
}
