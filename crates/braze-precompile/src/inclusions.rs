//! The tree of files that a translation unit includes, from its line markers and `#include` lines.

use braze_core::{Digest, Name, NameMap, name, paths};
use rustc_hash::{FxHashMap, FxHashSet};

/// A file that the unit includes, or a macro that it defines in order to configure such files.
#[derive(Clone, Copy)]
pub struct Part {
    /// The file's path, or the macro's line.
    pub name: Name,
    /// The same as the compiler spells it, perhaps with `./` or `../`.
    pub written: Name,
    /// Tells apart the texts that a file, with all that it includes, has under different macros.
    pub version: u64,
    /// The line that brings it into another file, if it can stand alone there.
    pub line: Option<Name>,
    /// The bytes of its own declarations, weighted by the time that they take.
    pub size: u32,
    /// The index after the last part that it includes.
    pub end: u32,
}

#[derive(Default)]
pub struct OpenFile {
    pub path: Name,
    /// Whether it is the toolchain's.
    pub is_builtin: bool,
    /// Whether the compiler keeps quiet about it.
    pub is_system: bool,
    /// As `#include` finds it from anywhere, with its quotes or brackets.
    spelling: Option<String>,
    /// Its index among the parts, which the source itself lacks.
    part: Option<usize>,
    has_declared: bool,
    /// How many the unit had when the file was entered.
    declarations_before: usize,
    /// Whether a `#define` now is no include guard.
    is_past_guard: bool,
    /// The switches, such as `EIGEN_USE_THREADS`, that it has defined since its last `#include`.
    switches: Vec<Name>,
}

pub struct Inclusions {
    pub file: OpenFile,
    includers: Vec<OpenFile>,
    /// Each before those that it includes.
    parts: Vec<Part>,
    builtin_folders: Vec<String>,
    declarations: usize,
    minds_spellings: bool,
    /// What the `#include` just read has named.
    operand: Option<String>,
    /// The parts that have been read to their end, by their base names.
    closed: FxHashMap<&'static str, Vec<usize>>,
    /// The operands, such as `<time.h>`, that have led to a header of the toolchain.
    builtin_operands: FxHashSet<String>,
}

impl Inclusions {
    pub fn new<'a>(source: &str, builtin_folders: impl Iterator<Item = &'a str>) -> Self {
        let spelling = Some(format!("\"{source}\""));
        Self {
            file: OpenFile { path: name(source), spelling, is_past_guard: true, ..OpenFile::default() },
            includers: Vec::new(),
            parts: Vec::new(),
            builtin_folders: builtin_folders.map(paths::normalize).collect(),
            declarations: 0,
            minds_spellings: false,
            operand: None,
            closed: FxHashMap::default(),
            builtin_operands: FxHashSet::default(),
        }
    }

    /// For a unit in which the spelling of a file's path may show.
    pub fn mind_spellings(&mut self) {
        self.minds_spellings = true;
        // A shared header would reach the source's neighbours by a path with `./` before it.
        self.file.spelling = None;
    }

    pub fn is_in_header(&self) -> bool {
        self.file.part.is_some()
    }

    /// The file may not be entered after all, because of its guard.
    pub fn include(&mut self, line: &str) {
        self.note_skipped_file();
        let operand = line.strip_prefix("#include ").map(|rest| rest.trim_end_matches("/* clang -E -dI */").trim());
        let is_whole = |it: &&str| it.len() > 2 && it.starts_with(['"', '<']) && it.ends_with(['"', '>']);
        self.operand = operand.filter(is_whole).map(str::to_owned);
        for line in self.file.switches.drain(..) {
            self.parts.push(Part {
                name: line,
                written: line,
                version: 0,
                line: Some(line),
                size: 0,
                end: self.parts.len() as u32 + 1,
            });
        }
    }

    pub fn define(&mut self, line: &[u8]) {
        let Some(definition) = line.strip_prefix(b"#define ").filter(|_| !self.file.is_builtin) else { return };
        let macro_name = definition.strip_suffix(b" 1").unwrap_or(definition);
        if self.file.is_past_guard && !macro_name.iter().any(|byte| b" (".contains(byte)) {
            self.file.switches.push(name(&String::from_utf8_lossy(line)));
        }
        self.file.is_past_guard = true;
    }

    /// `is_at_top` says that no declaration or namespace is open.
    pub fn enter(&mut self, written_path: &str, is_system: bool, is_at_top: bool) {
        let path = name(&paths::normalize(written_path));
        let is_builtin = self.builtin_folders.iter().any(|folder| paths::strip_folder(&path, folder).is_some());
        if is_builtin {
            self.builtin_operands.extend(self.operand.clone());
        }
        let spelling = self.operand.take().and_then(|operand| self.spelling(operand, path));
        // A header that declares something and then includes another has usually prepared for it.
        let is_prepared_for = self.file.has_declared && self.is_in_header();
        let line = spelling
            .as_ref()
            .filter(|spelling| is_at_top && (is_builtin || !is_prepared_for) && stands_alone(spelling));
        let line = line.map(|spelling| name(&format!("#include {spelling}")));
        let part = Some(self.parts.len());
        let is_respelt = written_path != path.as_str() && spelling.is_some();
        let version = u64::from(self.minds_spellings && is_respelt && !is_builtin);
        self.parts.push(Part {
            name: path,
            written: name(written_path),
            version,
            line,
            size: 0,
            end: self.parts.len() as u32 + 1,
        });
        let declarations_before = self.declarations;
        let file = OpenFile { path, spelling, part, is_builtin, is_system, declarations_before, ..OpenFile::default() };
        self.includers.push(std::mem::replace(&mut self.file, file));
    }

    pub fn leave(&mut self) {
        self.note_skipped_file();
        let Some(includer) = self.includers.pop() else { return };
        let file = std::mem::replace(&mut self.file, includer);
        let Some(index) = file.part else { return };
        self.parts[index].end = self.parts.len() as u32;
        if !file.is_builtin {
            let alike = self.closed.entry(paths::basename(file.path.as_str())).or_default();
            let earlier = alike.iter().rfind(|&&earlier| self.parts[earlier].name == file.path);
            // A file such as Eigen's `Tensor` has no guard, and is empty the next time because its parts have. Its
            // includers then must not differ by which of them came first.
            if let Some(&earlier) = earlier.filter(|_| file.declarations_before == self.declarations) {
                self.parts[index].version = self.parts[earlier].version;
            }
            alike.push(index);
            self.add_version_of(index);
            // It can be shared only together with its includer.
            if let Some(includer) = self.file.part.filter(|_| self.parts[index].line.is_none()) {
                self.parts[includer].size += std::mem::take(&mut self.parts[index].size);
            }
        }
    }

    /// The last `#include` may have entered nothing. A wrong guess at its file only costs some sharing.
    fn note_skipped_file(&mut self) {
        let Some(operand) = self.operand.take() else { return };
        let path = &operand[1..operand.len() - 1];
        let Some(alike) = self.closed.get(paths::basename(path)) else { return };
        let neighbour = paths::normalize(&paths::join(paths::dirname(&self.file.path), path));
        let is_exact = |index: &&usize| [path, &neighbour].contains(&self.parts[**index].name.as_str());
        let is_below =
            |index: &&usize| self.parts[**index].name.strip_suffix(path).is_some_and(|rest| rest.ends_with('/'));
        let below = alike.iter().rfind(is_below).filter(|_| !self.builtin_operands.contains(&operand));
        if let Some(&index) = alike.iter().rfind(is_exact).or(below) {
            self.add_version_of(index);
        }
    }

    fn add_version_of(&mut self, included: usize) {
        if let Some(index) = self.file.part.filter(|_| !self.file.is_builtin) {
            self.parts[index].version = self.parts[index].version.wrapping_add(self.parts[included].version);
        }
    }

    pub fn add_declaration(&mut self, digest: &Digest, size: usize) {
        self.file.has_declared = true;
        self.declarations += 1;
        let Some(index) = self.file.part else { return };
        let part = &mut self.parts[index];
        part.size = part.size.saturating_add(size as u32);
        // The C library's headers hand their typedefs to whichever of them comes first.
        if !self.file.is_builtin {
            part.version = part.version.wrapping_add(u64::from_le_bytes(digest.0.as_chunks().0[0]));
        }
    }

    pub fn finish(mut self) -> Box<[Part]> {
        // A file without a guard is a fragment. One whose guard the compiler does not know is only empty the next time.
        let mut entries: NameMap<Vec<usize>> = NameMap::default();
        for (index, part) in self.parts.iter().enumerate().filter(|(_, part)| !part.name.starts_with('#')) {
            entries.entry(part.name).or_default().push(index);
        }
        for indices in entries.values().filter(|indices| indices.len() > 1) {
            let is_empty =
                |index: usize| self.parts[index..self.parts[index].end as usize].iter().all(|part| part.size == 0);
            let is_guarded = !is_empty(indices[0]) && indices[1..].iter().all(|&index| is_empty(index));
            for &index in &indices[usize::from(is_guarded)..] {
                self.parts[index].line = None;
            }
        }
        self.parts.into()
    }

    /// A file that was found beside its includer is spelt as that one's neighbour.
    fn spelling(&self, operand: String, path: Name) -> Option<String> {
        let neighbour = |of: &str| paths::normalize(&paths::join(paths::dirname(of), &operand[1..operand.len() - 1]));
        if operand.starts_with('<') || neighbour(&self.file.path) != *path {
            return Some(operand);
        }
        // An umbrella header, such as Eigen's, includes its parts from a folder below it, and GCC's its own beside it.
        if self.file.is_builtin || self.file.part.is_some() && operand.contains('/') {
            return None;
        }
        let includer = self.file.spelling.as_ref()?;
        let last = includer.len() - 1;
        Some([&includer[..1], &neighbour(&includer[1..last]), &includer[last..]].concat())
    }
}

/// Fragments, and the inner parts of standard libraries, count on what their includers have done.
fn stands_alone(spelling: &str) -> bool {
    const INNER: [&str; 9] = ["bits/", "ext/", "debug/", "backward/", "pstl/", "tr1/", "gnu/", "asm", "__"];
    const FRAGMENTS: [&str; 7] = [".inc", ".def", ".tcc", ".ipp", ".inl", ".gen", "intrin.h"];
    let path = &spelling[1..spelling.len() - 1];
    let is_inner = spelling.starts_with('<') && INNER.iter().any(|start| path.starts_with(start));
    matches!(path, "immintrin.h" | "x86intrin.h") || !is_inner && !FRAGMENTS.iter().any(|end| path.ends_with(end))
}
