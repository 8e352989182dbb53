//! A group's precompiled header.

use std::sync::Arc;

use braze_core::Artifact;
use braze_precompile::{Compiler, GCC_PLUGIN, INSTANTIATE, Templates};

use super::Unshared;
use super::aside::{Aside, Errand, Scratch};
use super::rounds::{Candidate, Header};
use crate::Job;
use crate::machine::Ran;

pub struct Precompiled {
    pub text: Arc<Scratch>,
    pub file: Scratch,
    pub compiler: Compiler,
    pub changes_warnings: bool,
    /// For each compile behind it.
    flags: Vec<String>,
}

impl Precompiled {
    pub fn make(aside: Aside, candidate: &Candidate, instantiates: bool, slot: usize) -> Result<Self, Unshared> {
        let Candidate { header, scanned } = candidate;
        let &Header { leader, compiler, .. } = header;
        let text = scanned.file.clone();
        let file = header.scratch(aside, compiler.extension());
        let precompile = |templates, last_line: &str, plugin: Option<&Scratch>| {
            aside.write(&text, [&header.text, last_line].concat().as_bytes())?;
            let words = header.compile.precompile(text.path(), compiler, templates, &header.defines, file.path());
            let inputs: Vec<_> = [&*text].into_iter().chain(plugin).map(|input| input.file.path()).collect();
            let errand = Errand { compile: leader, words, more_inputs: &inputs, outputs: &[file.file] };
            aside.run_silent("CppPrecompile", "Precompiling the headers of %{input}", &header.compile, errand, slot)
        };
        let instantiate = || match compiler {
            Compiler::Clang(_) => precompile(Templates::InHeader(None), "", None),
            Compiler::Gcc => build_plugin(aside, header, slot)
                .and_then(|plugin| precompile(Templates::InHeader(Some(plugin.path())), INSTANTIATE, Some(&plugin))),
        };
        // An instance may need a class that only the sources complete, and the compiler may take no plugins.
        if !instantiates || instantiate().is_err() {
            precompile(Templates::InEachSource, "", None)?;
        }
        let flags = if compiler == Compiler::Gcc { Vec::new() } else { scanned.contents.respellings() };
        Ok(Self { text, file, compiler, flags, changes_warnings: scanned.contents.changes_warnings() })
    }

    pub fn run_with(
        &self,
        aside: Aside,
        job: &Job,
        words: Vec<String>,
        outputs: &[Artifact],
        slot: usize,
    ) -> Result<Ran, Unshared> {
        let words = [words, self.flags.clone()].concat();
        let more_inputs = &[self.text.file.path(), self.file.file.path()];
        aside.run(Errand { compile: job.action, words, more_inputs, outputs }, slot)
    }
}

fn build_plugin(aside: Aside, header: &Header, slot: usize) -> Result<Scratch, Unshared> {
    let [source, plugin] = ["plugin.cc", "so"].map(|extension| header.scratch(aside, extension));
    aside.write(&source, GCC_PLUGIN.as_bytes())?;
    let words = header.compile.build_plugin(source.path(), plugin.path());
    let errand = Errand { compile: header.leader, words, more_inputs: &[source.file.path()], outputs: &[plugin.file] };
    aside.run(errand, slot)?;
    Ok(plugin)
}
