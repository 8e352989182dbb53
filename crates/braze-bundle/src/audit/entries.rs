//! Finds the files that a user would load or run, and models the loading of each.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use braze_elf::loader::{Object, Process, System};
use braze_elf::{Error, Fault, InFile};
use rustc_hash::FxHashSet;

use super::Options;
use super::bundle::{Bundle, Member, settled};
use super::report::{Entry, Finding, Kind, Place, Severity};
use super::scene::Scene;
use crate::base::Base;

/// How many of the largest entries a library is tried after, when it does not load alone.
const MOST_PREDECESSORS: usize = 4;

pub(super) struct Setting<'a> {
    pub bundle: &'a Bundle,
    pub base: &'a Base,
    pub system: &'a System,
    pub options: &'a Options,
}

/// An entry that others may be loaded after.
struct Predecessor<'a> {
    scene: Scene<'a>,
    broken_files: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub entries: Vec<Entry>,
    pub findings: Vec<Finding>,
    /// Each file of the bundle that was loaded, once.
    pub loaded: Vec<Member>,
    pub host_libraries: BTreeMap<String, BTreeSet<PathBuf>>,
    seen: FxHashSet<(u64, u64)>,
}

impl Setting<'_> {
    pub fn load_all(&self) -> Result<Outcome, Error> {
        let fallback = |object: &Object, name: &str| self.bundle.find(name, object.machine, self.system);
        let empty = Process::empty(self.system, &fallback);
        let declared = self.options.entries.iter().map(|name| self.member(name)).collect::<Result<Vec<_>, _>>()?;
        let members = &self.bundle.members;
        let needed: BTreeSet<_> = members.iter().flat_map(|member| &member.object.needed).collect();
        let tops = members.iter().filter(|member| !needed.contains(&member.library_name()));
        let mut tops = tops.map(|top| Ok((top, self.alone(&empty, top)?))).collect::<Result<Vec<_>, Error>>()?;
        tops.sort_by_key(|(top, scene)| (!top.object.is_program(), Reverse(scene.bundled().count())));

        let mut outcome = Outcome::default();
        let mut earlier = Vec::new();
        // Libraries that only need one another have no top, so every member gets its turn.
        let others = tops.iter().map(|(top, _)| *top).chain(members).map(|member| (member, false));
        for (member, is_declared) in declared.iter().map(|member| (member, true)).chain(others) {
            if !is_declared && outcome.seen.contains(&member.object.identity) {
                continue;
            }
            let scene = self.alone(&empty, member)?;
            let may_follow = !is_declared && member.object.is_library();
            let broken_files = outcome.add(member, &scene, if may_follow { &earlier } else { &[] });
            if earlier.len() < MOST_PREDECESSORS {
                earlier.push(Predecessor { scene, broken_files });
            }
        }
        Ok(outcome)
    }

    fn member(&self, name: &str) -> Result<Member, Error> {
        let path = self.bundle.root.join(name);
        let object = self.system.open(&path).in_file(&path)?;
        if !self.bundle.holds(&path) || !(object.is_program() || object.is_library()) {
            return Err(Fault::Refused("an entry must be a program or a library of the bundle".to_owned()))
                .in_file(&path);
        }
        Ok(Member::new(path.clone(), self.bundle.name_of(&path), object))
    }

    /// A process that has loaded `member`: as its program, or else from a program that needs only libc.
    fn alone<'s>(&'s self, empty: &Process<'s>, member: &Member) -> Result<Scene<'s>, Error> {
        let Setting { bundle, base, system, options } = *self;
        let mut process = empty.clone();
        if member.object.is_library() {
            let libc = system.library("libc.so.6", member.object.machine).map(|(path, _)| system.locate(&path));
            options.loaded_by.clone().or(libc).map(|program| process.exec(&program)).transpose()?;
        }
        let places = vec![Place::Base; process.files.len()];
        let scene = Scene { bundle, base, options, process, places, entry: 0, peers: OnceCell::new() };
        scene.with(&member.path, member.object.is_program())
    }
}

impl Outcome {
    /// Takes the findings of `alone`, unless the library has errors there that loading one of `earlier` first cures.
    /// Returns the files that have errors in `alone`.
    fn add(&mut self, member: &Member, alone: &Scene, earlier: &[Predecessor]) -> BTreeSet<String> {
        let findings = alone.findings();
        let errors: Vec<_> = findings.iter().filter(|finding| finding.is_error()).collect();
        let broken_files = errors.iter().map(|error| error.file.clone()).collect();
        for first in earlier {
            // An error that both share is not cured, only reported there.
            let is_own =
                |error: &&&Finding| error.kind != Kind::HostLibrary && !first.broken_files.contains(&error.file);
            let Some(error) = errors.iter().find(is_own) else { continue };
            let Ok(scene) = first.scene.with(&member.path, false) else { continue };
            let (findings, after) = (scene.findings(), first.scene.name(first.scene.entry));
            if !findings.iter().any(Finding::is_error) {
                let summary = format!("loads only after {after}; alone, {} {}", error.file, error.summary);
                let finding = Finding::new(Severity::Warning, Kind::LoadOrder, &member.name, summary);
                self.findings.push(finding.about(&[&after]).fix(&error.fix));
                self.record(member, &scene, findings, Some(after));
                return broken_files;
            }
        }
        self.record(member, alone, findings, None);
        broken_files
    }

    fn record(&mut self, member: &Member, scene: &Scene, findings: Vec<Finding>, after: Option<String>) {
        let supplied = if scene.options.load.is_some() { scene.supplied_symbols() } else { BTreeSet::new() };
        self.entries.push(Entry { path: member.name.clone(), after, needs: scene.tree(scene.entry), supplied });
        self.findings.extend(findings);
        self.findings.extend(scene.replaceable());
        for index in scene.bundled() {
            let file = &scene.process.files[index];
            if self.seen.insert(file.object.identity) {
                self.loaded.push(Member::new(settled(&file.path), scene.name(index), file.object.clone()));
                self.findings.extend(scene.opened_by_name(index));
                self.findings.extend(scene.idle_shim(index));
            }
        }
        for (name, need) in scene.bundled().chain(scene.files_in(Place::Host)).flat_map(|index| scene.needs(index)) {
            if let Some(found) = need.file().filter(|&found| scene.places[found] == Place::Host) {
                let path = &scene.process.files[found].path;
                self.host_libraries.entry(name.to_owned()).or_default().extend(path.canonicalize());
            }
        }
    }
}
