//! Checks versions and binds symbols once every file is loaded.

use std::path::{Path, PathBuf};

use super::{Need, Process, WantedSymbol};

/// Something that the loader would stop at. `file` is the one that wants what is lacking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    MissingInterpreter { file: PathBuf, interpreter: String },
    MissingLibrary { file: PathBuf, name: String },
    UnusableLibrary { file: PathBuf, path: PathBuf, reason: String },
    MissingVersion { file: PathBuf, version: String, library: PathBuf },
    UndefinedSymbol { file: PathBuf, symbol: WantedSymbol },
}

impl Failure {
    /// False for a function that is bound lazily: the program starts, and dies if it calls that function.
    pub fn stops_start(&self) -> bool {
        !matches!(self, Failure::UndefinedSymbol { symbol, .. } if symbol.is_lazy)
    }
}

impl Process<'_> {
    /// The index of the file whose definition a symbol of the file at `index` binds to.
    pub fn bind(&self, index: usize, symbol: &WantedSymbol) -> Option<usize> {
        let version = symbol.version.as_ref().map(|version| version.name.as_str());
        let mut others = self.files[index].scope.iter().copied().filter(|&other| other != index);
        others.find(|&other| self.files[other].object.defines(&symbol.name, version))
    }

    /// All that the loader would stop at. While a library is missing, symbols say nothing more and are left out.
    pub fn failures(&self) -> Vec<Failure> {
        let indexes = 0..self.files.len();
        let mut failures: Vec<_> = indexes.clone().flat_map(|index| self.loading_failures(index)).collect();
        if failures.is_empty() {
            failures.extend(indexes.flat_map(|index| self.binding_failures(index)));
        }
        failures
    }

    pub fn loading_failures(&self, index: usize) -> Vec<Failure> {
        let loaded = &self.files[index];
        let file = || loaded.path.clone();
        let absent = |path: &String| loaded.object.is_program() && !self.system.locate(Path::new(path)).is_file();
        let interpreter = loaded.object.interpreter.clone().filter(absent);
        let interpreter = interpreter.map(|interpreter| Failure::MissingInterpreter { file: file(), interpreter });
        let libraries = loaded.object.needed.iter().zip(&loaded.needs).filter_map(|(name, need)| match need.clone() {
            Need::Loaded(_) | Need::AlreadyLoaded(_) => None,
            Need::Unusable { path, reason } => Some(Failure::UnusableLibrary { file: file(), path, reason }),
            Need::Missing => Some(Failure::MissingLibrary { file: file(), name: name.clone() }),
        });
        interpreter.into_iter().chain(libraries).collect()
    }

    pub fn binding_failures(&self, index: usize) -> Vec<Failure> {
        let loaded = &self.files[index];
        let mut failures = Vec::new();
        let mut missing_versions = Vec::new();
        for version in loaded.object.wanted_versions.iter().filter(|version| !version.is_weak) {
            let library = self.find(&version.library).map(|library| &self.files[library]);
            if let Some(library) = library.filter(|library| !library.object.satisfies(&version.name)) {
                let (file, library) = (loaded.path.clone(), library.path.clone());
                failures.push(Failure::MissingVersion { file, version: version.name.clone(), library });
                missing_versions.push(version);
            }
        }
        for symbol in loaded.object.wanted_symbols.iter().filter(|symbol| !symbol.is_weak) {
            let explained = symbol.version.as_ref().is_some_and(|version| missing_versions.contains(&version));
            if !explained && self.bind(index, symbol).is_none() {
                failures.push(Failure::UndefinedSymbol { file: loaded.path.clone(), symbol: symbol.clone() });
            }
        }
        failures
    }
}
