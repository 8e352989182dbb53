//! Decides which files a bundle holds, and where.

use std::collections::BTreeMap;
use std::fs;
use std::rc::Rc;

use braze_core::paths::file_name;
use braze_core::{Error, Result, bail, error, paths};
use braze_elf::InFile;
use braze_elf::loader::Object;
use walkdir::WalkDir;

use super::{Recipe, Source};
use crate::gpu::data::LIBRARY_DATA;
use crate::manifest;
use crate::names::library_stem;
use crate::package::Package;

pub(super) const LIBRARIES: &str = "lib";
const PROGRAMS: &str = "bin";

pub(super) struct Item {
    /// From the bundle's root.
    pub path: String,
    pub source: Source,
    /// Absent for data.
    pub object: Option<Rc<Object>>,
    /// The needed libraries that the bundle holds under another name.
    pub respelled_needs: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Item {
    pub fn file_name(&self) -> &str {
        paths::basename(&self.path)
    }

    pub fn is_library(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.is_library())
    }

    pub fn calls_dlopen(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object.imports("dlopen"))
    }
}

/// The roots come first.
#[derive(Default)]
pub(super) struct Contents {
    pub items: Vec<Item>,
    /// The paths of the recipe's `libraries`.
    pub opened: Vec<String>,
    /// Further names that libraries are opened by, each with the name of the file.
    pub aliases: BTreeMap<String, String>,
    /// The names of the libraries that the packages have, and that were not taken.
    pub left_out: Vec<String>,
    pub packages: Vec<Package>,
    by_path: BTreeMap<String, usize>,
    root_count: usize,
}

impl Contents {
    pub fn choose(recipe: &Recipe) -> Result<Contents> {
        let packages = expand(&recipe.packages)?;
        let mut contents = Contents::default();
        for root in expand(&recipe.roots)? {
            contents.add_root(root)?;
        }
        contents.root_count = contents.items.len();
        if contents.root_count == 0 && recipe.libraries.is_empty() {
            bail!("the roots hold no file, and `libraries` names none");
        }
        for (from, to) in &recipe.data {
            contents.add_data(&packages, from, to)?;
        }
        contents.close(recipe, &packages)?;
        contents.add_known_data(&packages)?;
        contents.packages = contents.add_licenses(&packages, &recipe.records)?;
        Ok(contents)
    }

    /// The paths of what users run or load: the roots or, without any, the recipe's `libraries`.
    pub fn entries(&self) -> Vec<String> {
        let roots = self.items[..self.root_count].iter().map(|root| root.path.clone());
        if self.root_count == 0 { self.opened.clone() } else { roots.collect() }
    }

    /// Returns the index of the item at `path`.
    pub fn add(&mut self, path: String, source: Source, object: Option<Rc<Object>>) -> Result<usize> {
        if let Some(&index) = self.by_path.get(&path) {
            let other = &self.items[index].source;
            if fs::canonicalize(&other.path).ok() != fs::canonicalize(&source.path).ok() {
                bail!("both {} and {} would become {path}", other.label, source.label);
            }
            return Ok(index);
        }
        self.by_path.insert(path.clone(), self.items.len());
        self.items.push(Item { path, source, object, respelled_needs: BTreeMap::new() });
        Ok(self.items.len() - 1)
    }

    fn add_root(&mut self, root: Source) -> Result<()> {
        let hint = "a root is a program or a shared library; other files go in `packages` and `data`";
        let object =
            Object::open(&root.path).in_file(root.label.as_ref()).map_err(|it| Error::from(it).with_hint(hint))?;
        if !object.is_program() && !object.is_library() {
            return Err(error!("{}: neither a program nor a shared library", root.label).with_hint(hint));
        }
        let path = paths::join(if object.is_program() { PROGRAMS } else { LIBRARIES }, &file_name(&root.path));
        self.add(path, root, Some(object.into())).map(drop)
    }

    /// Adds each file of the packages whose path has the parts `from`, with `to` in place of all up to their end.
    fn add_data(&mut self, packages: &[Source], from: &str, to: &str) -> Result<()> {
        let parts = format!("/{}/", from.trim_matches('/'));
        let rest = |source: &Source| Some(format!("/{}/", source.name).split_once(&parts)?.1.to_owned());
        let found: Vec<_> = packages.iter().filter_map(|source| Some((source, rest(source)?))).collect();
        if found.is_empty() {
            let hint = "a key is whole parts of a path, such as 'nvvm/libdevice' or 'bin/ptxas'";
            return Err(error!("data: no file of the packages has '{from}' in its path").with_hint(hint));
        }
        for (source, rest) in found {
            let rest = if rest.is_empty() && to.ends_with('/') { paths::basename(&source.name) } else { &rest };
            let path = paths::normalize(&format!("./{to}/{rest}"));
            if to.starts_with('/') || paths::escapes(&path) || ["", ".", manifest::FILE_NAME].contains(&&*path) {
                bail!("data: '{to}' is no place for {} inside the bundle", source.name);
            }
            let object = Object::open(&source.path).ok().filter(|object| object.is_program() || object.is_library());
            self.add(path, source.clone(), object.map(Rc::new))?;
        }
        Ok(())
    }

    /// Adds the data that a bundled library cannot work without, unless the recipe has placed it.
    fn add_known_data(&mut self, packages: &[Source]) -> Result<()> {
        let offered: Vec<_> = packages.iter().map(|source| source.name.as_str()).collect();
        for data in &LIBRARY_DATA {
            let is_wanted = self.items.iter().any(|item| library_stem(item.file_name()) == Some(data.library_stem));
            let placed: Vec<_> = self.by_path.keys().map(String::as_str).collect();
            if let Some(directory) = data.find(&offered).filter(|_| is_wanted && data.find(&placed).is_none()) {
                self.add_data(packages, directory, &paths::join(LIBRARIES, data.default_place))?;
            }
        }
        Ok(())
    }
}

/// Replaces each directory by its files.
fn expand(sources: &[Source]) -> Result<Vec<Source>> {
    let mut files = Vec::new();
    for source in sources {
        for entry in WalkDir::new(&source.path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|cause| error!("cannot read {}: {cause}", source.label))?;
            if entry.file_type().is_file() {
                let below = entry.path().strip_prefix(&source.path).unwrap_or(entry.path()).to_string_lossy();
                let name = paths::join(&source.name, &below);
                files.push(Source { path: entry.path().to_owned(), name, label: source.label.clone() });
            }
        }
    }
    Ok(files)
}
