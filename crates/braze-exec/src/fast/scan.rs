//! Preprocessing a source: plainly, by braze or by the compiler, and behind a shared header.

use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{name, paths};
use braze_graph::Action;
use braze_precompile::{
    Compile, Difference, Preprocessor, Probed, Reading, SharedHeader, Surroundings, Unit, is_read_once,
};

use super::aside::{Errand, SCRATCH, Scratch};
use super::rounds::Header;
use super::{FastCompiles, Member, Unshared};
use crate::headers::declares_all;
use crate::key::environment_fingerprint;
use crate::state::coarse_now_ns;

/// What preprocessing a source plainly has given.
pub struct Scan {
    pub unit: Unit,
    pub listing: Listing,
    is_by_compiler: bool,
}

/// The plain command's `.d` file.
pub struct Listing {
    pub file: Scratch,
    /// Where the command ran.
    pub root: PathBuf,
    pub started_ns: i64,
}

pub struct ScannedHeader {
    pub file: Arc<Scratch>,
    stand_in: Scratch,
    pub contents: SharedHeader,
}

impl FastCompiles<'_> {
    fn reading<'r>(&'r self, action: &'r Action, compile: &'r Compile) -> Reading<'r> {
        let scan = action.spawn().and_then(|spawn| spawn.header_scan.as_ref());
        Reading {
            compile,
            builtin_folders: scan.map_or(&[], |scan| &scan.builtin_include_dirs),
            catalogue: &self.catalogue,
        }
    }

    /// `None` leaves it to the compiler.
    pub(super) fn scan_by_ourselves(&self, member: &Member, preprocessor: &Preprocessor, slot: usize) -> Option<Scan> {
        let file = self.aside.scratch(member.task.action, "d");
        let span = self.aside.begin("CppScan", "Reading %{input}", member.task.action, file.file, slot);
        let scan = self.preprocess(member, preprocessor, file, slot);
        self.aside.end(span, None);
        scan
    }

    /// Writes the list of headers to `file`.
    fn preprocess(&self, member: &Member, preprocessor: &Preprocessor, file: Scratch, slot: usize) -> Option<Scan> {
        let action = member.task.action;
        let started_ns = coarse_now_ns();
        let reading = self.reading(action, &member.compile);
        let surroundings = Surroundings {
            target: name(&action.owner.label.to_string()),
            environment: environment_fingerprint(&member.task.spawn.environment),
        };
        let preprocessed =
            preprocessor.preprocess(reading, surroundings, &|text| self.probe(member, text, slot)).ok()?;
        // What the compiler makes of an undeclared file depends on its sandbox.
        if !declares_all(action, reading.builtin_folders, &preprocessed.files) {
            return None;
        }
        self.aside.write(&file, preprocessed.dependency_file(&member.compile).as_bytes()).ok()?;
        let listing = Listing { file, root: self.executor.records.inputs.files.root.to_owned(), started_ns };
        Some(Scan { unit: Unit::read(&preprocessed.text, reading), listing, is_by_compiler: false })
    }

    fn probe(&self, member: &Member, text: &str, slot: usize) -> Option<Probed> {
        let compile = member.task.action;
        let [questions, output] = ["probe.cc", "ii"].map(|extension| self.aside.scratch(compile, extension));
        self.aside.write(&questions, text.as_bytes()).ok()?;
        let words = member.compile.probe(questions.path(), output.path());
        let errand = Errand { compile, words, more_inputs: &[questions.file.path()], outputs: &[output.file] };
        let printed = self.aside.run(errand, slot).ok()?.served.printed;
        Some(Probed { output: output.read().ok()?, printed })
    }

    pub(super) fn scan_by_compiler(&self, member: &Member, slot: usize) -> Result<Scan, Unshared> {
        let compile = member.task.action;
        let [output, list] = ["ii", "scanned.d"].map(|extension| self.aside.scratch(compile, extension));
        let words = member.compile.scan(output.path(), list.path());
        let errand = Errand { compile, words, more_inputs: &[], outputs: &[output.file, list.file] };
        let started_ns = coarse_now_ns();
        let ran = self.aside.run_silent("CppScan", "Scanning %{input}", &member.compile, errand, slot)?;
        let unit = Unit::read(&output.read()?, self.reading(compile, &member.compile));
        if unit.compiler.is_none() {
            return Err(Unshared::Unfit("its compiler is not GCC or Clang".to_owned()));
        }
        Ok(Scan { unit, listing: Listing { file: list, root: ran.root, started_ns }, is_by_compiler: true })
    }

    pub(super) fn scan_header(&self, header: &Header, slot: usize) -> Result<ScannedHeader, Unshared> {
        let Header { leader, compile, compiler, defines, .. } = header;
        let [file, stand_in, output] =
            ["h", "stand-in.h", "h.ii"].map(|extension| header.scratch(self.aside, extension));
        self.aside.write(&file, header.text.as_bytes())?;
        let preprocess = |words| {
            let errand = Errand { compile: leader, words, more_inputs: &[file.file.path()], outputs: &[output.file] };
            self.aside.run_silent("CppScan", "Scanning the headers that %{input} shares", compile, errand, slot)?;
            output.read()
        };
        let text = preprocess(compile.scan_header(file.path(), *compiler, defines, output.path()))?;
        let macros = preprocess(compile.list_macros(file.path(), defines, output.path()))?;
        let contents = SharedHeader::read(&text, &macros, self.reading(leader, compile)).map_err(Unshared::Changed)?;
        let root = self.executor.records.inputs.files.root;
        let mut once_files = Vec::new();
        for path in contents.files().filter(|path| std::fs::read(root.join(path)).is_ok_and(|text| is_read_once(&text)))
        {
            once_files.push(if path.starts_with('/') { path.to_string() } else { paths::relative_to(&path, SCRATCH) });
        }
        self.aside.write(&stand_in, &contents.stand_in(&once_files))?;
        Ok(ScannedHeader { file: Arc::new(file), stand_in, contents })
    }

    pub(super) fn compare(
        &self,
        member: &mut Member,
        header: &Header,
        scanned: &ScannedHeader,
        slot: usize,
    ) -> Result<(), Unshared> {
        let ScannedHeader { stand_in, contents, .. } = scanned;
        contents.check_defines(&member.compile, &header.defines).map_err(Unshared::Changed)?;
        let compile = member.task.action;
        let output = self.aside.scratch(compile, "behind.ii");
        let words = member.compile.scan_behind(stand_in.path(), header.compiler, output.path());
        let errand = Errand { compile, words, more_inputs: &[stand_in.file.path()], outputs: &[output.file] };
        self.aside.run_silent("CppScan", "Scanning %{input} behind shared headers", &member.compile, errand, slot)?;
        let reading = self.reading(compile, &member.compile);
        let rest = SharedHeader::read_rest(&output.read()?, reading).map_err(Unshared::Changed)?;
        let plain = member.scan.as_ref().ok_or(Unshared::Alone)?;
        let mut verdict = contents.compare(&plain.unit, &rest, &self.catalogue);
        // Where the compiler has read something else than braze, it has the last word.
        let is_in_doubt = matches!(verdict, Err(Difference::Text(_))) || !contents.has_files_within(&plain.unit, &rest);
        if is_in_doubt && !plain.is_by_compiler {
            let plain = self.scan_by_compiler(member, slot)?;
            verdict = contents.compare(&plain.unit, &rest, &self.catalogue);
            member.scan = Some(plain);
        }
        verdict.map_err(Unshared::Changed)
    }
}
