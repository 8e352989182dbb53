//! Finds, among the packages, every library that a bundle's files need.

use std::rc::Rc;

use braze_core::{Error, Result, did_you_mean, error, paths};
use braze_elf::InFile;
use braze_elf::loader::Object;
use braze_elf::read::Machine;

use super::contents::{Contents, Item, LIBRARIES};
use super::{Recipe, Source};
use crate::names::{file_name, library_stem};

/// The files of the packages that are named like libraries, in the packages' order.
struct Candidates<'a>(Vec<(&'a Source, Result<Rc<Object>>)>);

impl<'a> Candidates<'a> {
    fn among(packages: &'a [Source]) -> Self {
        // Toolkits ship empty libraries to link against, under the real ones' names.
        let is_candidate = |source: &&Source| library_stem(&source.name).is_some() && !source.name.contains("stubs/");
        let open = |source: &Source| Ok(Rc::new(Object::open(&source.path).in_file(source.label.as_ref())?));
        Candidates(packages.iter().filter(is_candidate).map(|source| (source, open(source))).collect())
    }

    /// The first library that has `name` as its file name or its SONAME.
    fn find(&self, name: &str, machine: Machine) -> Result<Option<(&'a Source, Rc<Object>)>> {
        let mut damage: Option<&Error> = None;
        for (source, object) in &self.0 {
            let has_name = file_name(&source.path) == name;
            match object {
                Ok(object) if !object.is_library() || object.machine != machine => {}
                Ok(object) if has_name || object.soname.as_deref() == Some(name) => {
                    return Ok(Some((source, object.clone())));
                }
                Err(error) if has_name => damage = damage.or(Some(error)),
                _ => {}
            }
        }
        damage.cloned().map_or(Ok(None), Err)
    }
}

impl Contents {
    /// Adds what is needed, breadth first. A library that no package has is left for the audit to name.
    pub(super) fn close(&mut self, recipe: &Recipe, packages: &[Source]) -> Result<()> {
        let (candidates, base) = (Candidates::among(packages), recipe.base());
        let machine = self.items.iter().find_map(|item| Some(item.object.as_ref()?.machine));
        for (name, machine) in recipe.libraries.iter().filter_map(|name| Some((name, machine?))) {
            if !base.allows_copy(name) {
                return Err(error!("libraries: {name} belongs to the base system")
                    .with_hint("leave it out: the machine has it"));
            }
            if self.supply(name, machine, &candidates)?.is_none() {
                let known = candidates.0.iter().map(|(source, _)| paths::basename(&source.name));
                return Err(error!("libraries: no package has {name}").with_optional_hint(did_you_mean(name, known)));
            }
        }
        let mut index = 0;
        while let Some(item) = self.items.get(index) {
            if let Some(object) = item.object.clone() {
                for needed in object.needed.iter().filter(|needed| base.allows_copy(paths::basename(needed))) {
                    let found = self.supply(paths::basename(needed), object.machine, &candidates)?;
                    let own_name = found.map(|found| self.items[found].file_name().to_owned());
                    if let Some(own_name) = own_name.filter(|own_name| own_name != needed) {
                        self.items[index].respelled_needs.insert(needed.clone().into(), own_name.into());
                    }
                }
            }
            index += 1;
        }
        Ok(())
    }

    /// The index of the item that is the library `name`, which is added if need be.
    fn supply(&mut self, name: &str, machine: Machine, candidates: &Candidates) -> Result<Option<usize>> {
        if let Some(index) = self.library(name) {
            return Ok(Some(index));
        }
        let Some((source, object)) = candidates.find(name, machine)? else { return Ok(None) };
        let own_name = object.soname.as_deref().map_or(name, paths::basename).to_owned();
        match self.library(&own_name) {
            Some(index) => Ok(Some(index)),
            None => self.add(paths::join(LIBRARIES, &own_name), source.clone(), Some(object)).map(Some),
        }
    }

    fn library(&self, name: &str) -> Option<usize> {
        let answers = |item: &Item| {
            let soname = item.object.as_ref().and_then(|object| object.soname.as_deref());
            paths::dirname(&item.path) == LIBRARIES && (item.file_name() == name || soname == Some(name))
        };
        self.items.iter().position(answers)
    }
}
