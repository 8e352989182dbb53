//! Checks that versions exist, and that symbols bind, each to the library that it was built against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use braze_core::paths::file_name;
use braze_elf::demangle;
use braze_elf::loader::{Failure, WantedSymbol};

use super::report::Severity::{Error, Note, Warning};
use super::report::{Finding, Kind, Place};
use super::scene::Scene;
use crate::base::might_define;
use crate::names::{library_stem, list, split_version};

/// How many leading bytes two symbols must share to suggest that they belong to one library.
const KINSHIP: usize = 4;

impl Scene<'_> {
    pub fn symbol_findings(&self, index: usize) -> Vec<Finding> {
        let mut versions: BTreeMap<_, Vec<String>> = BTreeMap::new();
        let mut undefined = Vec::new();
        for failure in self.process.binding_failures(index) {
            match failure {
                Failure::MissingVersion { version, library, .. } => versions.entry(library).or_default().push(version),
                Failure::UndefinedSymbol { symbol, .. } => undefined.push(symbol),
                _ => {}
            }
        }
        let absent_for = |file| self.needs(file).filter(|(_, need)| need.file().is_none()).map(|(name, _)| name);
        // A symbol can come from any library of the process, so also from one that another file lacks.
        let absent: Vec<_> = (self.entry..self.places.len()).flat_map(absent_for).collect();
        let could_come_from = |symbol: &WantedSymbol, library: &str| match &symbol.version {
            Some(version) => version.library == library,
            None => !self.base.contains(library) || might_define(library, &symbol.name),
        };
        undefined.retain(|symbol| !absent.iter().any(|library| could_come_from(symbol, library)));
        undefined.retain(|symbol| !self.is_supplied(index, symbol));
        undefined.sort_by(|left, right| left.name.cmp(&right.name));
        // What a wheel asks of the system decides its tag, whatever this machine has.
        versions.retain(|library, _| !self.bundle.is_wheel || self.bundle.holds(library));

        let versions = versions.into_iter().map(|(library, names)| self.missing_versions(index, &library, names));
        let assumed: Vec<_> = absent_for(index).filter(|name| self.base.contains(name)).collect();
        versions.chain(self.undefined(index, undefined)).chain(self.assumed(index, &assumed)).collect()
    }

    /// The symbols that the entry and its libraries get from the process that opens it.
    pub fn supplied_symbols(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for index in self.bundled() {
            for failure in self.process.binding_failures(index) {
                if let Failure::UndefinedSymbol { symbol, .. } = failure
                    && self.is_supplied(index, &symbol)
                {
                    names.insert(symbol.name);
                }
            }
        }
        names
    }

    fn missing_versions(&self, index: usize, library: &Path, mut names: Vec<String>) -> Finding {
        names.sort_by(|left, right| split_version(left).cmp(&split_version(right)));
        let library_name = file_name(library);
        let (owner, fix) = if self.bundle.is_directory && self.bundle.holds(library) {
            ("the bundle's", format!("bundle a newer {library_name}"))
        } else if matches!(library_stem(&library_name), Some("libstdc++" | "libgcc_s")) {
            ("the base system's", format!("bundle a newer {library_name}, or use packages built for an older system"))
        } else {
            ("the base system's", "use packages built for an older system, or name a newer base with --root".to_owned())
        };
        let summary = format!("needs {}, which {owner} {library_name} lacks", list(&names));
        Finding::new(Error, Kind::MissingVersion, &self.name(index), summary).about(&names).fix(fix)
    }

    fn assumed(&self, index: usize, libraries: &[&str]) -> Option<Finding> {
        let summary = format!("its use of {} is unchecked: the base system here lacks that", list(libraries));
        let finding = Finding::new(Note, Kind::Unproven, &self.name(index), summary).about(libraries);
        (!libraries.is_empty())
            .then(|| finding.fix("audit on a machine that has it, or name such a system with --root"))
    }

    /// One finding for each remedy.
    fn undefined(&self, index: usize, symbols: Vec<WantedSymbol>) -> Vec<Finding> {
        if symbols.is_empty() {
            return Vec::new();
        }
        let libraries = self.needs(index).filter_map(|(_, need)| need.file());
        let libraries = libraries.filter(|&library| self.places[library] != Place::Base).map(|library| {
            let mut exports = self.process.files[library].object.exports();
            exports.sort_unstable();
            (library, exports)
        });
        let libraries: Vec<_> = libraries.collect();
        let mut by_fix: BTreeMap<String, Vec<&WantedSymbol>> = BTreeMap::new();
        for symbol in &symbols {
            by_fix.entry(self.remedy(index, symbol, &libraries)).or_default().push(symbol);
        }
        let finding = |(fix, symbols): (String, Vec<&WantedSymbol>)| {
            let shown = symbols.iter().map(|symbol| match &symbol.version {
                Some(version) => format!("{}@{}", demangle(&symbol.name), version.name),
                None => demangle(&symbol.name),
            });
            let is_lazy = symbols.iter().all(|symbol| symbol.is_lazy);
            let when = if is_lazy { "fails under RTLD_NOW, or else at the first call" } else { "cannot be loaded" };
            let summary = format!("{when}: nothing defines {}", list(&shown.collect::<Vec<_>>()));
            let names: Vec<_> = symbols.iter().map(|symbol| &symbol.name).collect();
            Finding::new(Error, Kind::UndefinedSymbol, &self.name(index), summary).about(&names).fix(fix)
        };
        by_fix.into_iter().map(finding).collect()
    }

    /// `libraries` are those that the file needs, each with its sorted exports.
    fn remedy(&self, index: usize, symbol: &WantedSymbol, libraries: &[(usize, Vec<&[u8]>)]) -> String {
        let name = symbol.name.as_str();
        if let Some(owner) = self.process.bind(index, &WantedSymbol { version: None, ..symbol.clone() }) {
            let clear = self.patchelf(index, &["--clear-symbol-version", name]);
            return format!("{} has it under another version: {clear}", self.name(owner));
        }
        let mut members = self.bundle.members.iter().filter(|member| member.object.is_library());
        if let Some(member) = members.find(|member| member.object.defines(name, None)) {
            let add = self.patchelf(index, &["--add-needed", &member.library_name()]);
            return format!("{} defines it, but is not loaded: {add}", member.name);
        }
        let kin = libraries.iter().map(|(library, exports)| (kinship(name.as_bytes(), exports), *library)).max();
        let kin = kin.filter(|(shared, _)| *shared >= KINSHIP).map(|(_, library)| self.name(library));
        match symbol.version.as_ref().map(|version| version.library.clone()).or(kin) {
            Some(library) => {
                format!("{library} seems to be older than the one that it was built against; use a newer one")
            }
            None => {
                "add the library that defines it; if the loading program does, name that with --loaded-by".to_owned()
            }
        }
    }

    /// Two major versions of one library share their symbols' names, and the first one loaded takes all callers.
    pub fn two_majors(&self) -> Vec<Finding> {
        let mut by_stem: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, file) in self.process.files.iter().enumerate() {
            if let Some(stem) = file.object.soname.as_deref().and_then(library_stem) {
                by_stem.entry(stem).or_default().push(index);
            }
        }
        let rivals = by_stem.into_values().filter(|rivals| rivals.len() > 1);
        rivals.flat_map(|rivals| self.bundled().filter_map(move |index| self.misbound(index, &rivals))).collect()
    }

    fn misbound(&self, index: usize, rivals: &[usize]) -> Option<Finding> {
        let needed: BTreeSet<_> = self.needs(index).filter_map(|(_, need)| need.file()).collect();
        let wanted = *rivals.iter().rfind(|rival| needed.contains(rival)).filter(|&&wanted| wanted != rivals[0])?;
        let symbols = self.process.files[index].object.wanted_symbols.iter();
        let strays = symbols.filter(|symbol| {
            self.process.bind(index, symbol).is_some_and(|owner| rivals.contains(&owner) && !needed.contains(&owner))
        });
        let strays: Vec<_> = strays.map(|symbol| &symbol.name).collect();
        let [wanted, first] = [wanted, rivals[0]].map(|rival| file_name(&self.process.files[rival].path));
        let (severity, summary) = match strays.len() {
            0 => (Warning, format!("brings in {wanted}, although {first} is loaded too")),
            _ => (Error, format!("was built against {wanted}, but gets {} from {first}", list(&strays))),
        };
        let finding = Finding::new(severity, Kind::TwoMajors, &self.name(index), summary).about(&strays);
        Some(finding.fix(format!("use a build of it that was made for {first}")))
    }
}

/// The longest start that `name` shares with any of the sorted `exports`.
fn kinship(name: &[u8], exports: &[&[u8]]) -> usize {
    let at = exports.partition_point(|export| *export < name);
    let neighbours = exports.iter().skip(at.saturating_sub(1)).take(2);
    neighbours.map(|export| export.iter().zip(name).take_while(|(a, b)| a == b).count()).max().unwrap_or(0)
}
