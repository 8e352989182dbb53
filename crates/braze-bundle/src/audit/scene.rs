//! One modelled process, seen from the bundle: which of its files are the bundle's, and which the system's.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use braze_core::paths::file_name;
use braze_core::shell;
use braze_elf::Error;
use braze_elf::loader::{Need, Object, Process, Via};

use super::Options;
use super::bundle::Bundle;
use super::report::{Dependency, Finding, Place};
use crate::base::Base;

#[derive(Clone)]
pub(super) struct Scene<'a> {
    pub bundle: &'a Bundle,
    pub base: &'a Base,
    pub options: &'a Options,
    pub process: Process<'a>,
    /// Where each file of the process comes from.
    pub places: Vec<Place>,
    /// The file that was loaded last by its path. Those from here on came with it.
    pub entry: usize,
    /// What else a real process would hold when the entry is opened.
    pub peers: OnceCell<Vec<Rc<Object>>>,
}

impl<'a> Scene<'a> {
    /// This scene after `entry` has been started or loaded in it.
    pub fn with(&self, entry: &Path, is_program: bool) -> Result<Scene<'a>, Error> {
        let mut scene = Scene { peers: OnceCell::new(), ..self.clone() };
        scene.entry = if is_program { scene.process.exec(entry)? } else { scene.process.dlopen(entry)? };
        for index in scene.places.len()..scene.process.files.len() {
            scene.places.push(scene.place_of(index));
        }
        Ok(scene)
    }

    fn place_of(&self, index: usize) -> Place {
        let file = &self.process.files[index];
        let requester = file.requester.filter(|_| index != self.entry).map(|requester| self.places[requester]);
        let is_bundled = match requester {
            None => true,
            Some(_) if self.bundle.is_directory => self.bundle.holds(&file.path),
            Some(place) => place == Place::Bundle && (file.follows_origin || file.via == Via::Fallback),
        };
        if is_bundled {
            Place::Bundle
        } else if requester == Some(Place::Base) || self.base.contains(&file_name(&file.path)) {
            Place::Base
        } else {
            Place::Host
        }
    }

    /// The bundle's files that came with the entry, which is the first of them.
    pub fn bundled(&self) -> impl Iterator<Item = usize> {
        self.files_in(Place::Bundle)
    }

    pub fn files_in(&self, place: Place) -> impl Iterator<Item = usize> {
        (self.entry..self.places.len()).filter(move |&index| self.places[index] == place)
    }

    pub fn entry_object(&self) -> &Object {
        &self.process.files[self.entry].object
    }

    pub fn name(&self, index: usize) -> String {
        self.bundle.name_of(&self.process.files[index].path)
    }

    /// The command that edits the file at `index`.
    pub fn patchelf(&self, index: usize, options: &[&str]) -> String {
        format!("braze patchelf {} {}", shell::join(options), shell::quote(&self.name(index)))
    }

    /// Each library that the file at `index` names, and what became of it.
    pub fn needs(&self, index: usize) -> impl Iterator<Item = (&str, &Need)> {
        let file = &self.process.files[index];
        file.object.needed.iter().map(String::as_str).zip(&file.needs)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let per_file = self.bundled().flat_map(|index| [self.search_findings(index), self.symbol_findings(index)]);
        per_file.chain([self.indirect_host_libraries(), self.two_majors(), self.dlopen_findings()]).flatten().collect()
    }

    /// The libraries that the file at `index` is the first to bring in.
    pub fn tree(&self, index: usize) -> Vec<Dependency> {
        let dependency = |(name, need): (&str, &Need)| {
            let leaf = |place| Dependency { name: name.to_owned(), place, path: None, via: None, needs: Vec::new() };
            match *need {
                Need::Loaded(loaded) => Some(Dependency {
                    path: Some(self.name(loaded)),
                    via: via_name(self.process.files[loaded].via),
                    needs: if self.places[loaded] == Place::Base { Vec::new() } else { self.tree(loaded) },
                    ..leaf(self.places[loaded])
                }),
                Need::AlreadyLoaded(_) => None,
                Need::Missing if self.base.contains(name) => Some(leaf(Place::Base)),
                Need::Missing | Need::Unusable { .. } => Some(leaf(Place::Missing)),
            }
        };
        self.needs(index).filter_map(dependency).collect()
    }
}

fn via_name(via: Via) -> Option<&'static str> {
    match via {
        Via::Path => Some("path"),
        Via::Rpath => Some("rpath"),
        Via::LibraryPath => Some("LD_LIBRARY_PATH"),
        Via::Runpath => Some("runpath"),
        Via::System => Some("system"),
        Via::Fallback => None,
    }
}
