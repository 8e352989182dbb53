//! Finds, among the packages, every library that a bundle's files need.

use std::collections::BTreeSet;
use std::rc::Rc;

use braze_core::paths::file_name;
use braze_core::{Error, Result, did_you_mean, error, paths};
use braze_elf::InFile;
use braze_elf::loader::Object;
use braze_elf::read::Machine;

use super::contents::{Contents, Item, LIBRARIES};
use super::{Recipe, Source};
use crate::base::Base;
use crate::names::{HWCAPS, library_stem};
use crate::opened::{Opener, library_names, serves};

/// The files of the packages that are named like libraries, in the packages' order.
struct Candidates<'a>(Vec<(&'a Source, Result<Rc<Object>>)>);

impl<'a> Candidates<'a> {
    fn among(packages: &'a [Source]) -> Self {
        // Toolkits ship empty libraries to link against, under the real ones' names.
        let is_for_everyone = |name: &str| !name.contains("stubs/") && !name.contains(HWCAPS);
        let is_candidate = |source: &&Source| library_stem(&source.name).is_some() && is_for_everyone(&source.name);
        let open = |source: &Source| Ok(Rc::new(Object::open(&source.path).in_file(source.label.as_ref())?));
        Candidates(packages.iter().filter(is_candidate).map(|source| (source, open(source))).collect())
    }

    /// Every file name and SONAME of a library.
    fn names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for (source, object) in &self.0 {
            if let Some(library) = object.as_ref().ok().filter(|object| object.is_library()) {
                names.extend(library.soname.as_deref().into_iter().chain([paths::basename(&source.name)]));
            }
        }
        names
    }

    /// The file of another package that `source` is a link to, or else `source`.
    fn owner_of(&self, source: &'a Source) -> &'a Source {
        let real = source.path.canonicalize().unwrap_or_default();
        if real.ends_with(&source.name) {
            return source;
        }
        let is_target = |other: &&Source| {
            other.package() != source.package()
                && real.ends_with(&other.name)
                && other.path.canonicalize().is_ok_and(|it| it == real)
        };
        self.0.iter().map(|(other, _)| *other).find(is_target).unwrap_or(source)
    }

    /// The first library that has `name` as its file name or its SONAME, and is for `machine` if that is known.
    fn find(&self, name: &str, machine: Option<Machine>) -> Result<Option<(&'a Source, Rc<Object>)>> {
        let mut damage: Option<&Error> = None;
        for (source, object) in &self.0 {
            let has_name = file_name(&source.path) == name;
            match object {
                Ok(object) if !object.is_library() || machine.is_some_and(|it| it != object.machine) => {}
                Ok(object) if has_name || object.soname.as_deref() == Some(name) => {
                    return Ok(Some((self.owner_of(source), object.clone())));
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
        let (candidates, base) = (Candidates::among(packages), Base::new(recipe.base.clone())?);
        for name in &recipe.libraries {
            let machine = self.items.iter().find_map(|item| Some(item.object.as_ref()?.machine));
            if !base.allows_copy(name) {
                return Err(error!("libraries: {name} belongs to the base system")
                    .with_hint("leave it out: the machine has it"));
            }
            let Some(index) = self.supply(name, machine, &candidates)? else {
                let known = candidates.0.iter().map(|(source, _)| paths::basename(&source.name));
                return Err(error!("libraries: no package has {name}").with_optional_hint(did_you_mean(name, known)));
            };
            self.opened.push(self.items[index].path.clone());
            self.add_alias(name, index);
        }
        let mut index = 0;
        while let Some(item) = self.items.get(index) {
            if let Some(object) = item.object.clone() {
                for needed in object.needed.iter().filter(|needed| base.allows_copy(paths::basename(needed))) {
                    let found = self.supply(paths::basename(needed), Some(object.machine), &candidates)?;
                    let own_name = found.map(|found| self.items[found].file_name().to_owned());
                    if let Some(own_name) = own_name.filter(|own_name| own_name != needed) {
                        self.items[index].respelled_needs.insert(needed.clone().into(), own_name.into());
                    }
                }
                self.supply_opened(index, &object, &candidates, &base)?;
            }
            index += 1;
        }
        let is_left_out =
            |name: &&str| base.allows_copy(name) && self.library(name).is_none() && !self.aliases.contains_key(*name);
        self.left_out = candidates.names().into_iter().filter(is_left_out).map(str::to_owned).collect();
        Ok(())
    }

    /// Adds the libraries that the item at `index` is known to open at run time.
    fn supply_opened(&mut self, index: usize, object: &Object, candidates: &Candidates, base: &Base) -> Result<()> {
        let Some(opener) = Opener::of(self.items[index].file_name(), object) else { return Ok(()) };
        let named = library_names(object);
        let is_wanted = |name: &&str| base.allows_copy(name) && opener.patterns().any(|it| serves(name, it, &named));
        for name in candidates.names().into_iter().filter(is_wanted) {
            if let Some(found) = self.supply(name, Some(object.machine), candidates)?.filter(|_| named.contains(name)) {
                self.add_alias(name, found);
            }
        }
        Ok(())
    }

    /// Lets the item at `index` be opened as `name`, as `libomp.so` is as `libiomp5.so`.
    fn add_alias(&mut self, name: &str, index: usize) {
        let own_name = self.items[index].file_name();
        if own_name != name {
            self.aliases.insert(name.to_owned(), own_name.to_owned());
        }
    }

    /// The index of the item that is the library `name`, which is added if need be.
    fn supply(&mut self, name: &str, machine: Option<Machine>, candidates: &Candidates) -> Result<Option<usize>> {
        if let Some(index) = self.library(self.aliases.get(name).map_or(name, String::as_str)) {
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
