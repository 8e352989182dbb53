//! A model of glibc's dynamic loader, which runs nothing.
//!
//! ```ignore
//! let system = System::host();
//! let failures = Process::start(&system, program)?.failures();
//! let starts = !failures.iter().any(Failure::stops_start);
//! ```

mod bind;
mod object;
mod search;
mod system;

use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use self::bind::Failure;
pub use self::object::{Object, WantedSymbol, WantedVersion};
pub use self::search::{Candidate, Search, after_origin};
pub use self::system::System;
use crate::Error;
use crate::error::InFile;

/// How a file came to be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// By its path: the program, the argument of `dlopen`, or a needed name with a slash.
    Path,
    Rpath,
    LibraryPath,
    Runpath,
    /// From the system's cache or directories.
    System,
    /// The loader would have failed, but a [`Fallback`] supplied the file.
    Fallback,
}

/// A file in the modelled process.
#[derive(Clone)]
pub struct Loaded {
    pub path: PathBuf,
    pub object: Rc<Object>,
    /// The index of the file that first asked for it.
    pub requester: Option<usize>,
    pub via: Via,
    pub follows_origin: bool,
    /// What became of each name in `object.needed`.
    pub needs: Vec<Need>,
    /// The names that it was asked for by. A later request for one of them, or for its SONAME, is not searched.
    names: Vec<String>,
    /// The files that its symbols are looked up in, in order.
    scope: Rc<[usize]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// This request brought in the file at the index.
    Loaded(usize),
    AlreadyLoaded(usize),
    Unusable {
        path: PathBuf,
        reason: String,
    },
    Missing,
}

impl Need {
    pub fn file(&self) -> Option<usize> {
        match *self {
            Need::Loaded(index) | Need::AlreadyLoaded(index) => Some(index),
            Need::Unusable { .. } | Need::Missing => None,
        }
    }
}

/// Offers a file for a name that the loader cannot find, so that a check can go on past the first fault.
pub type Fallback<'a> = &'a dyn Fn(&Object, &str) -> Option<PathBuf>;

/// The files that one process would have mapped, in the order of loading.
#[derive(Clone)]
pub struct Process<'a> {
    pub system: &'a System,
    fallback: Fallback<'a>,
    pub files: Vec<Loaded>,
    /// The program and all that it needs, which every later library can bind to.
    global_scope: Rc<[usize]>,
}

impl<'a> Process<'a> {
    pub fn empty(system: &'a System, fallback: Fallback<'a>) -> Process<'a> {
        Process { system, fallback, files: Vec::new(), global_scope: Rc::default() }
    }

    /// Loads a program, or a library as if it were one, with all that it needs.
    pub fn start(system: &'a System, program: &Path) -> Result<Process<'a>, Error> {
        let mut process = Process::empty(system, &|_, _| None);
        process.exec(program)?;
        Ok(process)
    }

    /// Makes `program` the main program of an empty process.
    pub fn exec(&mut self, program: &Path) -> Result<usize, Error> {
        // The kernel reports a program's real path, and that is what its `$ORIGIN` means.
        let index = self.dlopen(&program.canonicalize().in_file(program)?)?;
        self.global_scope = self.files[index].scope.clone();
        Ok(index)
    }

    /// Loads a library by its path, as the main program would, and returns its index.
    pub fn dlopen(&mut self, library: &Path) -> Result<usize, Error> {
        let path = std::path::absolute(library).in_file(library)?;
        let object = self.system.open(&path).in_file(library)?;
        let first_new = self.files.len();
        let caller = self.global_scope.first().copied();
        let root = self.add(Candidate { path, via: Via::Path, follows_origin: false }, object, caller);
        let reached = self.load_breadth_first(root, first_new);
        let scope: Rc<[usize]> = self.global_scope.iter().copied().chain(reached).collect();
        self.files[first_new..].iter_mut().for_each(|file| file.scope = scope.clone());
        Ok(root)
    }

    fn load_breadth_first(&mut self, root: usize, first_new: usize) -> Vec<usize> {
        let mut reached = vec![root];
        let mut position = 0;
        while let Some(&index) = reached.get(position) {
            if index >= first_new {
                let object = self.files[index].object.clone();
                self.files[index].needs = object.needed.iter().map(|name| self.load(index, name)).collect();
            }
            for dependency in self.files[index].needs.iter().filter_map(Need::file) {
                if !reached.contains(&dependency) {
                    reached.push(dependency);
                }
            }
            position += 1;
        }
        reached
    }

    /// The loaded file that answers to `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        let answers = |file: &Loaded| file.names.iter().chain(&file.object.soname).any(|known| known == name);
        self.files.iter().position(answers)
    }

    fn load(&mut self, requester: usize, name: &str) -> Need {
        if let Some(index) = self.find(name) {
            return Need::AlreadyLoaded(index);
        }
        let found = match self.interpreter_named(name).unwrap_or_else(|| self.search(requester, name)) {
            Search::Found(candidate, object) => Some((candidate, object)),
            Search::Unusable(path, reason) => return Need::Unusable { path, reason },
            Search::NotFound => self.fall_back(requester, name),
        };
        let Some((candidate, object)) = found else { return Need::Missing };
        let count = self.files.len();
        let index = self.add(candidate, object, Some(requester));
        self.files[index].names.push(name.to_owned());
        if index == count { Need::Loaded(index) } else { Need::AlreadyLoaded(index) }
    }

    /// The loader is in the process from the start, so libc's request for it needs no search.
    fn interpreter_named(&self, name: &str) -> Option<Search> {
        let path = self.system.locate(Path::new(self.files.first()?.object.interpreter.as_ref()?));
        let object = self.system.open(&path).ok().filter(|object| object.soname.as_deref() == Some(name))?;
        Some(Search::Found(Candidate { path, via: Via::System, follows_origin: false }, object))
    }

    fn fall_back(&self, requester: usize, name: &str) -> Option<(Candidate, Rc<Object>)> {
        let path = (self.fallback)(&self.files[requester].object, name)?;
        let object = self.system.open(&path).ok()?;
        Some((Candidate { path, via: Via::Fallback, follows_origin: false }, object))
    }

    fn add(&mut self, candidate: Candidate, object: Rc<Object>, requester: Option<usize>) -> usize {
        self.files.iter().position(|file| file.object.identity == object.identity).unwrap_or_else(|| {
            let Candidate { path, via, follows_origin } = candidate;
            let (needs, names, scope) = Default::default();
            self.files.push(Loaded { path, object, requester, via, follows_origin, needs, names, scope });
            self.files.len() - 1
        })
    }
}
