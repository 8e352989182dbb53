//! Adds up the DWARF that goes into a link. 32-bit offsets cannot reach past 4 GiB of any one section.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use braze_core::{Artifact, Label, report};
use braze_elf::{DebugInfo, Symbols};
use braze_explain::{Finding, Fix, Scope, debug_overflow_fixes};
use rustc_hash::FxHashMap;

use crate::Build;
use crate::link::{Inclusion, Link};

pub const REACH: u64 = 1 << 32;
/// Smaller inputs cannot overflow even if they are compressed, and are not opened.
pub const HARMLESS_BYTES: u64 = REACH / 16;
const TARGETS_SHOWN: usize = 3;

/// The sections that linkers copy as they are and that `.debug_info` points into. Strings are merged, so their size in
/// the output is unknown.
pub const COPIED_SECTIONS: [&str; 9] = [
    ".debug_info",
    ".debug_abbrev",
    ".debug_addr",
    ".debug_line",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str_offsets",
];
/// Only these point into `.debug_info` from outside. Without them it may grow past 4 GiB unharmed.
const INDEXES: [&str; 4] = [".debug_aranges", ".debug_names", ".debug_pubnames", ".debug_gnu_pubnames"];

pub struct Piece {
    pub file: Artifact,
    pub debug: DebugInfo,
}

impl Piece {
    pub fn read(build: &Build, file: Artifact) -> Option<Piece> {
        Some(Piece { file, debug: braze_elf::debug_info(&build.locate(file)).ok()? })
    }

    /// lld puts 64-bit DWARF last, where it is in nobody's way.
    fn size(&self, section: &str) -> u64 {
        if self.debug.has_dwarf64 { 0 } else { self.debug.sections.get(section).copied().unwrap_or(0) }
    }

    fn has_narrow_offset_into(&self, section: &str) -> bool {
        let is_indexed = || INDEXES.iter().any(|index| self.size(index) > 0);
        self.debug.has_dwarf32 && self.size(section) > 0 && (section != ".debug_info" || is_indexed())
    }
}

pub fn file_size(build: &Build, file: Artifact) -> u64 {
    build.locate(file).metadata().map_or(0, |metadata| metadata.len())
}

pub fn gibibytes(bytes: u64) -> String {
    format!("{:.2} GiB", bytes as f64 / f64::from(1 << 30))
}

/// Stops a link that is sure to overflow, and warns of one that may.
pub fn check(build: &Build, link: &Link) -> Result<(), String> {
    if link.strips_debug_info() {
        return Ok(());
    }
    let inputs = link.static_inputs();
    if inputs.iter().map(|(file, _)| file_size(build, *file)).sum::<u64>() < HARMLESS_BYTES {
        return Ok(());
    }
    let (pieces, inclusions): (Vec<Piece>, Vec<Inclusion>) =
        inputs.iter().filter_map(|(file, inclusion)| Some((Piece::read(build, *file)?, *inclusion))).unzip();
    let weights = Weights::of(&pieces, &COPIED_SECTIONS);
    if weights.total < REACH || !pieces.iter().any(|piece| piece.has_narrow_offset_into(weights.section)) {
        return Ok(());
    }
    let (section, size) = (weights.section, gibibytes(weights.total));
    if keeps_all_debug_info(link) {
        let needed = surely_needed(build, link, &pieces, &inclusions);
        let placed =
            |keep: &dyn Fn(usize) -> bool| (0..pieces.len()).filter(|i| keep(*i)).map(|i| &pieces[i]).collect();
        let in_order = placed(&|index| inclusions[index] == Inclusion::Always);
        if overflows_in_order(in_order, section) || overflows_in_any_order(placed(&|index| needed[index]), section) {
            return Err(format!("error: relocation overflow is certain: {section} would hold {size}. Not linking."));
        }
    }
    let output = link.output().root_relative();
    report::warning(format_args!("The link of {output} may overflow: its inputs hold {size} of {section}."));
    Ok(())
}

/// Says who fills the section of a link that has overflowed.
pub fn add_to(finding: &mut Finding, build: &Build, link: &Link) {
    let pieces: Vec<Piece> = link.static_inputs().iter().filter_map(|(file, _)| Piece::read(build, *file)).collect();
    let in_strings = finding.evidence.contains(".debug_str'") || finding.evidence.ends_with(".debug_str");
    let weights = Weights::of(&pieces, if in_strings { &[".debug_str"] } else { &COPIED_SECTIONS });
    finding.details.push(format!("The inputs hold {} of `{}`.", gibibytes(weights.total), weights.section));
    finding.details.push(weights.heaviest());
    finding.fixes = weights.fixes(link.action.owner.is_tool);
}

/// GNU ld drops the debug information of objects whose code it has collected.
fn keeps_all_debug_info(link: &Link) -> bool {
    let is_modern = link.linker().is_some_and(|linker| ["gold", "lld", "mold"].iter().any(|it| linker.ends_with(it)));
    let rearranges = link.has_option(&["r", "relocatable", "T", "script", "flto", "noinhibit-exec"]);
    !rearranges && (is_modern || !link.has_option(&["gc-sections"]))
}

fn overflows_in_order(pieces: Vec<&Piece>, section: &str) -> bool {
    let before_last = pieces.iter().rposition(|piece| piece.has_narrow_offset_into(section)).unwrap_or(0);
    pieces[..before_last].iter().map(|piece| piece.size(section)).sum::<u64>() >= REACH
}

/// The best case puts the largest piece last.
fn overflows_in_any_order(pieces: Vec<&Piece>, section: &str) -> bool {
    let sizes = pieces.iter().filter(|piece| piece.has_narrow_offset_into(section)).map(|piece| piece.size(section));
    sizes.clone().sum::<u64>() - sizes.max().unwrap_or(0) >= REACH
}

/// Which pieces every linker takes: those given outright, and each that is the only one to define what they need.
fn surely_needed(build: &Build, link: &Link, pieces: &[Piece], inclusions: &[Inclusion]) -> Vec<bool> {
    let files = pieces.iter().map(|piece| piece.file).chain(link.shared_libraries());
    let symbols: Vec<Symbols> = files.map(|file| braze_elf::symbols(&build.locate(file)).unwrap_or_default()).collect();
    let mut only_definer: FxHashMap<&str, Option<usize>> = FxHashMap::default();
    for (index, of_file) in symbols.iter().enumerate() {
        for name in &of_file.defined {
            only_definer.entry(name).and_modify(|definer| *definer = None).or_insert(Some(index));
        }
    }
    let mut needed: Vec<bool> = inclusions.iter().map(|inclusion| *inclusion == Inclusion::Always).collect();
    let mut waiting: Vec<usize> = (0..pieces.len()).filter(|index| needed[*index]).collect();
    while let Some(user) = waiting.pop() {
        for definer in symbols[user].undefined.iter().filter_map(|name| *only_definer.get(name.as_str())?) {
            if inclusions.get(definer) == Some(&Inclusion::IfNeeded) && !std::mem::replace(&mut needed[definer], true) {
                waiting.push(definer);
            }
        }
    }
    needed
}

/// The largest debug section of some pieces, and who fills it.
pub struct Weights {
    pub section: &'static str,
    pub total: u64,
    /// The heaviest first.
    targets: Vec<(Label, u64)>,
}

impl Weights {
    pub fn of<'a>(pieces: impl IntoIterator<Item = &'a Piece> + Clone, sections: &[&'static str]) -> Weights {
        let total = |section: &str| pieces.clone().into_iter().map(|piece| piece.size(section)).sum::<u64>();
        let section = sections.iter().copied().max_by_key(|section| total(section)).unwrap_or_default();
        let targets = heaviest_first(pieces.clone().into_iter().map(|piece| (piece.file.owner(), piece.size(section))));
        Weights { section, total: total(section), targets }
    }

    pub fn heaviest(&self) -> String {
        let shown =
            self.targets.iter().take(TARGETS_SHOWN).map(|(label, size)| format!("{label} {}", gibibytes(*size)));
        format!("Heaviest: {}.", shown.collect::<Vec<_>>().join(", "))
    }

    pub fn fixes(&self, for_tool: bool) -> Vec<Fix> {
        let mut fixes = debug_overflow_fixes(for_tool);
        let (filters, left) = self.fewest_to_strip();
        if !filters.is_empty() {
            let flags = filters.into_iter().map(|files| Scope { files, for_tool }.per_file_copt("-g0"));
            fixes.push(Fix::flags(format!("Leave out the heaviest, which brings it to {}.", gibibytes(left)), flags));
        }
        fixes
    }

    /// Whole dependencies go first, as it is the project's own code that one wants to debug.
    fn fewest_to_strip(&self) -> (Vec<String>, u64) {
        let (own, external): (Vec<_>, Vec<_>) = self.targets.iter().partition(|(label, _)| label.repo.is_empty());
        let repositories = heaviest_first(external.into_iter().map(|(label, size)| (label.repo.as_str(), size)));
        let repositories = repositories.into_iter().map(|(name, size)| (Scope::repository_files(name), size));
        let own = own.into_iter().map(|(label, size)| (Scope::target_files(&label.to_string()), size));
        let mut left = self.total;
        let mut filters = Vec::new();
        for (filter, size) in repositories.chain(own).filter(|(_, size)| *size > 0) {
            if left >= REACH {
                left -= size;
                filters.push(filter);
            }
        }
        (filters, left)
    }
}

fn heaviest_first<Key: Ord>(sizes: impl Iterator<Item = (Key, u64)>) -> Vec<(Key, u64)> {
    let mut totals = BTreeMap::new();
    for (key, size) in sizes {
        *totals.entry(key).or_default() += size;
    }
    let mut totals: Vec<(Key, u64)> = totals.into_iter().collect();
    totals.sort_by_key(|(_, size)| Reverse(*size));
    totals
}
