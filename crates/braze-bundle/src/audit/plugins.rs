//! What a library gets from the process that opens it, and what must be there for it to open.

use std::collections::BTreeSet;
use std::rc::Rc;

use braze_core::paths::file_name;
use braze_elf::loader::{Object, Process, WantedSymbol};

use super::bundle::{Bundle, Member};
use super::report::{Finding, Kind, Severity};
use super::scene::Scene;
use crate::base::Base;
use crate::opened::{Opener, has_pattern, serves};

/// MKL's layers need no library, by design: the program links those that it wants, with libm and an OpenMP runtime.
const MKL_LAYERS: [&str; 2] = ["libmkl_*", "libiomp5"];
/// What some layers take from the program that has chosen them.
const MKL_PROGRAM_SYMBOLS: [&str; 6] = ["MPI_", "PMPI_", "ompi_", "GOMP_", "omp_", "__atomic_"];

/// CPython reserves the names that start with `Py` or `_Py`, and a capital or an underscore follows in all.
fn is_cpython_symbol(name: &str) -> bool {
    let rest = name.strip_prefix('_').unwrap_or(name).strip_prefix("Py");
    rest.is_some_and(|rest| rest.starts_with(|next: char| next == '_' || next.is_ascii_uppercase()))
}

fn uses_cpython(object: &Object) -> bool {
    object.wanted_symbols.iter().any(|symbol| is_cpython_symbol(&symbol.name))
}

fn is_mkl(object: &Object) -> bool {
    object.soname.as_deref().is_some_and(|name| has_pattern(name, MKL_LAYERS[0]))
}

impl Scene<'_> {
    /// Whether a symbol that the modelled process lacks would be there in a real one.
    pub fn is_supplied(&self, index: usize, symbol: &WantedSymbol) -> bool {
        if is_mkl(&self.process.files[index].object) && MKL_PROGRAM_SYMBOLS.iter().any(|it| symbol.name.starts_with(it))
        {
            return true;
        }
        if self.entry_object().is_program() {
            return false;
        }
        // Extension modules must not link against libpython.
        if is_cpython_symbol(&symbol.name) && self.options.loaded_by.is_none() {
            return true;
        }
        let version = symbol.version.as_ref().map(|version| version.name.as_str());
        self.peers.get_or_init(|| self.find_peers()).iter().any(|peer| peer.defines(&symbol.name, version))
    }

    /// Whether something is known to open the entry, as opposed to linking against it.
    pub fn is_plugin(&self) -> bool {
        uses_cpython(self.entry_object()) || !self.bundle.openers_of(self.entry_object()).is_empty()
    }

    /// The files that are loaded by the time that the entry is opened. Whether `dlopen` was given `RTLD_GLOBAL`
    /// cannot be seen, so all count.
    fn find_peers(&self) -> Vec<Rc<Object>> {
        let entry = self.entry_object();
        let mut members = self.bundle.context_of(entry);
        if is_mkl(entry) {
            let is_layer =
                |member: &&Member| member.names().any(|name| MKL_LAYERS.iter().any(|it| has_pattern(&name, it)));
            members.extend(self.bundle.members.iter().filter(is_layer));
        }
        let mut process = Process::empty(self.process.system, &|_, _| None);
        for member in members {
            // Each has been opened before, which is all that could fail.
            let _ = process.dlopen(&member.path);
        }
        let mut peers: Vec<_> = process.files.into_iter().map(|file| file.object).collect();
        if is_mkl(entry) || uses_cpython(entry) {
            peers.extend(self.process.system.library("libm.so.6", entry.machine).map(|(_, libm)| libm));
        }
        peers
    }
}

impl Bundle {
    fn opens(&self, opener: &Member, library: &Member) -> bool {
        let known = Opener::of(&file_name(&opener.path), &opener.object).into_iter().flat_map(Opener::patterns);
        let known: Vec<_> = known.collect();
        let is_named =
            |name: String| opener.opened_names().contains(&name) || known.iter().any(|it| has_pattern(&name, it));
        let is_declared = self.manifest.opened.contains(&library.name) && self.manifest.entries.contains(&opener.name);
        opener.path != library.path && (is_declared || library.names().any(is_named))
    }

    fn openers_of(&self, library: &Object) -> Vec<&Member> {
        let Some(library) = self.members.iter().find(|member| member.object.identity == library.identity) else {
            return Vec::new();
        };
        self.members.iter().filter(|member| self.opens(member, library)).collect()
    }

    /// The openers of `library`, all that bring those in, and the other libraries that any of them opens.
    fn context_of(&self, library: &Object) -> Vec<&Member> {
        let mut context = self.openers_of(library);
        let mut seen: BTreeSet<_> = context.iter().map(|member| &member.name).collect();
        let mut next = 0;
        while let Some(&current) = context.get(next) {
            let names: Vec<_> = current.names().collect();
            let brings_in = |member: &Member| {
                member.object.needed.iter().any(|it| names.contains(it)) || self.opens(member, current)
            };
            context.extend(self.members.iter().filter(|member| brings_in(member) && seen.insert(&member.name)));
            next += 1;
        }
        let is_opened = |member: &&Member| context.iter().any(|opener| self.opens(opener, member));
        let opened: Vec<_> = self.members.iter().filter(is_opened).collect();
        [context, opened].concat()
    }
}

/// The libraries that a member is known not to work without, and that the bundle lacks.
pub(super) fn missing_at_run_time(bundle: &Bundle, base: &Base) -> Vec<Finding> {
    let mut findings = Vec::new();
    let present: Vec<_> = bundle.members.iter().flat_map(Member::names).collect();
    for member in bundle.members.iter().filter(|_| bundle.is_directory) {
        let Some(opener) = Opener::of(&file_name(&member.path), &member.object) else { continue };
        for pattern in opener.required {
            let named = member.opened_names();
            let is_linked = member.object.needed.iter().any(|name| has_pattern(name, pattern));
            if is_linked || base.declares_some(pattern) || present.iter().any(|name| serves(name, pattern, named)) {
                continue;
            }
            let name =
                named.iter().rfind(|name| has_pattern(name, pattern)).cloned().unwrap_or(format!("{pattern}.so"));
            let summary = format!("opens {name} at run time, without which it {}", opener.consequence);
            let finding = Finding::new(Severity::Error, Kind::MissingLibrary, &member.name, summary);
            findings.push(finding.about(&[&name]).fix(bundle.how_to_supply(&name)));
        }
    }
    findings
}
