//! Checks that each needed library is found, and found in the bundle.

use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::shell::quote;
use braze_elf::loader::{Failure, Need, Search, Via, after_origin};

use super::bundle::{damaged, settled};
use super::report::Severity::{Error, Note, Warning};
use super::report::{Finding, Kind, Place};
use super::scene::Scene;
use crate::names::{list, origin_path};

impl Scene<'_> {
    pub fn search_findings(&self, index: usize) -> Vec<Finding> {
        let mut findings: Vec<_> = self.needs(index).filter_map(|(name, need)| self.judge(index, name, need)).collect();
        findings.extend(self.unreachable(index));
        findings.extend(self.found_by_order(index));
        findings.extend(self.outside_search_path(index));
        findings.extend(self.interpreter(index));
        findings
    }

    /// What the libraries that are taken from this machine need in their turn.
    pub fn indirect_host_libraries(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for index in self.files_in(Place::Host) {
            for (name, need) in self.needs(index) {
                let is_first_from_host = matches!(need, Need::Loaded(found) if self.places[*found] == Place::Host);
                if is_first_from_host || need.file().is_none() {
                    findings.extend(self.judge(index, name, need));
                }
            }
        }
        findings
    }

    fn judge(&self, index: usize, name: &str, need: &Need) -> Option<Finding> {
        let finding = |severity, kind, summary| Finding::new(severity, kind, &self.name(index), summary).about(&[name]);
        let found = match need {
            Need::Missing if self.base.contains(name) => return None,
            Need::Missing => return Some(self.missing(index, name)),
            Need::Unusable { path, reason } => return Some(damaged(&self.bundle.name_of(path), reason)),
            Need::Loaded(found) | Need::AlreadyLoaded(found) => *found,
        };
        let file = &self.process.files[found];
        let (found_name, is_first) = (self.name(found), matches!(need, Need::Loaded(_)));
        match self.places[found] {
            Place::Host => Some(self.on_host(index, name, &file.path)),
            Place::Bundle if is_first && file.via == Via::Fallback && self.is_misnamed(name, found) => {
                let summary = format!("needs {name}, but the file with that SONAME is called {found_name}");
                let fix = format!("rename it to {name}: the loader goes by the file's name, not by its SONAME");
                Some(finding(Error, Kind::MisnamedLibrary, summary).fix(fix))
            }
            Place::Bundle if is_first && file.via != Via::Fallback && !file.follows_origin => {
                let summary = format!("finds {found_name} by an absolute path, which breaks when the bundle is moved");
                let fix = if name.contains('/') {
                    self.patchelf(index, &["--replace-needed", name, &file_name(&file.path)])
                } else {
                    self.search_path_fix(index, &[found])
                };
                Some(finding(Error, Kind::FixedPath, summary).fix(fix))
            }
            Place::Bundle if !is_first => {
                let Search::Found(own, object) = self.process.search(index, name) else { return None };
                let own_name = self.bundle.name_of(&own.path);
                let summary = format!("would find {own_name}, but gets {found_name}, which was loaded first");
                let is_other_copy = own.follows_origin && object.identity != file.object.identity;
                is_other_copy
                    .then(|| finding(Warning, Kind::LoadOrder, summary).fix(format!("keep one copy of {name}")))
            }
            _ => None,
        }
    }

    fn is_misnamed(&self, name: &str, found: usize) -> bool {
        !name.contains('/') && file_name(&self.process.files[found].path) != name
    }

    fn missing(&self, index: usize, name: &str) -> Finding {
        let mut summary = format!("needs {name}, which is neither in the bundle nor in the base system");
        let relatives = self.bundle.relatives(name);
        if relatives.iter().any(|relative| relative == name) {
            summary = format!("needs {name}, but the bundle's is for another architecture");
        } else if !relatives.is_empty() {
            summary += &format!("; the bundle has {}, another version", list(&relatives));
        }
        Finding::new(Error, Kind::MissingLibrary, &self.name(index), summary)
            .about(&[name])
            .fix(self.bundle.how_to_supply(name))
    }

    fn on_host(&self, index: usize, name: &str, path: &Path) -> Finding {
        let mut summary = format!("takes {name} from this machine ({}), where others may lack it", path.display());
        let mut fix = self.bundle.how_to_supply(name);
        let object = &self.process.files[index].object;
        if let Some(copy) =
            self.bundle.find(name, object.machine, self.process.system).filter(|_| self.bundle.is_directory)
        {
            summary =
                format!("takes {name} from this machine ({}), not {}", path.display(), self.bundle.name_of(&copy));
            fix = match file_name(&copy) == name {
                true => self.set_search_path(index, &[&copy]),
                false => format!("rename {} to {name}", self.bundle.name_of(&copy)),
            };
        }
        Finding::new(Error, Kind::HostLibrary, &self.name(index), summary).about(&[name]).fix(fix)
    }

    /// The bundled libraries that the file's own search does not find, whether or not they are loaded anyway.
    fn out_of_reach(&self, index: usize) -> impl Iterator<Item = (&str, usize)> {
        let found = self.needs(index).filter_map(|(name, need)| Some((name, need.file()?)));
        found.filter(move |&(name, found)| {
            let finds_own = matches!(self.process.search(index, name), Search::Found(own, _) if own.via != Via::System);
            self.places[found] == Place::Bundle
                && !self.is_misnamed(name, found)
                && !finds_own
                && !self.base.contains(name)
        })
    }

    fn unreachable(&self, index: usize) -> Option<Finding> {
        let unfound = self.out_of_reach(index).filter(|&(_, found)| self.process.files[found].via == Via::Fallback);
        let (names, files): (Vec<_>, Vec<_>) = unfound.unzip();
        let file = &self.process.files[index];
        let requester = file.requester.filter(|&requester| self.process.files[requester].object.runpath.is_some());
        let why = match (file.object.runpath.as_ref().or(file.object.rpath.as_ref()), requester) {
            (Some(path), _) => format!("its search path is '{path}'"),
            (None, Some(requester)) => {
                format!("it has no search path, and the RUNPATH of {} serves only that file", self.name(requester))
            }
            (None, None) => "it has no search path".to_owned(),
        };
        let summary = format!("does not find the bundle's {}: {why}", list(&names));
        let finding = Finding::new(Error, Kind::UnreachableLibrary, &self.name(index), summary).about(&names);
        (!names.is_empty()).then(|| finding.fix(self.search_path_fix(index, &files)))
    }

    fn found_by_order(&self, index: usize) -> Option<Finding> {
        let lucky = self.out_of_reach(index).filter(|&(_, found)| self.process.files[found].via != Via::Fallback);
        let (names, files): (Vec<_>, Vec<_>) = lucky.unzip();
        let summary = format!("gets {} only because another file asked first", list(&names));
        let finding = Finding::new(Note, Kind::LoadOrder, &self.name(index), summary).about(&names);
        (!names.is_empty()).then(|| finding.fix(self.search_path_fix(index, &files)))
    }

    fn search_path_fix(&self, index: usize, libraries: &[usize]) -> String {
        self.set_search_path(index, &libraries.iter().map(|&found| &self.process.files[found].path).collect::<Vec<_>>())
    }

    /// The command that lets the file at `index` find `libraries`, and all that it finds in the bundle already.
    pub fn set_search_path(&self, index: usize, libraries: &[&PathBuf]) -> String {
        let file = &self.process.files[index];
        let old = file.object.runpath.iter().chain(&file.object.rpath).flat_map(|path| path.split(':'));
        let mut entries: Vec<String> = old.filter(|entry| after_origin(entry).is_some()).map(str::to_owned).collect();
        for entry in libraries.iter().map(|library| origin_path(&settled(&file.path), &settled(library))) {
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
        self.patchelf(index, &["--force-rpath", "--set-rpath", &entries.join(":")])
    }

    fn outside_search_path(&self, index: usize) -> Option<Finding> {
        let file = &self.process.files[index];
        let path = file.object.runpath.as_ref().or(file.object.rpath.as_ref()).filter(|path| !path.is_empty())?;
        let depth = self.name(index).matches('/').count();
        let leaves =
            |rest: &str| self.bundle.is_directory && rest.split('/').filter(|part| *part == "..").count() > depth;
        let outside: Vec<_> = path.split(':').filter(|entry| after_origin(entry).is_none_or(leaves)).collect();
        let shown: Vec<_> = outside.iter().map(|entry| format!("'{entry}'")).collect();
        let summary = format!("searches {}, outside the bundle", list(&shown));
        let finding = Finding::new(Warning, Kind::OutsideSearchPath, &self.name(index), summary).about(&outside);
        (!outside.is_empty()).then(|| finding.fix("set a search path that stays inside, such as '$ORIGIN'"))
    }

    fn interpreter(&self, index: usize) -> Option<Finding> {
        let object = &self.process.files[index].object;
        let interpreter = object.interpreter.as_ref().filter(|_| object.is_program())?;
        let (_, libc) = self.process.system.library("libc.so.6", object.machine)?;
        let failures = self.process.loading_failures(index);
        let is_absent = failures.iter().any(|failure| matches!(failure, Failure::MissingInterpreter { .. }));
        let summary = format!("is started by {interpreter}, which is not the base system's loader");
        let fix =
            format!("braze patchelf --set-interpreter {} {}", libc.interpreter.as_ref()?, quote(&self.name(index)));
        let finding = Finding::new(Error, Kind::FixedPath, &self.name(index), summary).about(&[interpreter]).fix(fix);
        (is_absent || !interpreter.trim_start_matches("/usr").starts_with("/lib")).then_some(finding)
    }

    /// One finding for all the libraries that the environment could replace.
    pub fn replaceable(&self) -> Option<Finding> {
        let by_runpath: Vec<_> =
            self.bundled().filter(|&index| self.process.files[index].via == Via::Runpath).collect();
        let requester = self.process.files[*by_runpath.first()?].requester?;
        let names: Vec<_> = by_runpath.iter().map(|&index| file_name(&self.process.files[index].path)).collect();
        let summary = format!("LD_LIBRARY_PATH can replace {}, since it beats RUNPATH", list(&names));
        let finding = Finding::new(Warning, Kind::Replaceable, &self.name(self.entry), summary).about(&names);
        Some(finding.fix(format!("use RPATH, which beats it: {}", self.set_search_path(requester, &[]))))
    }
}
