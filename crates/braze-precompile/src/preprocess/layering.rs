//! Clang's `layering_check`. The compiler would read the map of all system headers again for each source.
//!
//! This knows only the maps that Bazel writes, and only what surely passes. Anything else is left to the compiler.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::{Name, NameMap, name, paths};
use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use super::files::Identity;
use super::{GaveUp, Result};
use crate::Compile;

const UNKNOWN: GaveUp = GaveUp("a module map of another kind");

#[derive(Default)]
struct ModuleMap {
    name: String,
    public: FxHashSet<Identity>,
    private: FxHashSet<Identity>,
    uses: FxHashSet<String>,
}

/// Each is read once.
pub struct ModuleMaps {
    root: PathBuf,
    /// By whether their paths start at the execution root, and then by their own.
    known: [RwLock<NameMap<Option<Arc<ModuleMap>>>>; 2],
}

/// What one compile may include.
pub struct Layering {
    own: Arc<ModuleMap>,
    used: Vec<Arc<ModuleMap>>,
    pub files: Vec<Name>,
}

impl ModuleMaps {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), known: Default::default() }
    }

    /// `None` if the compile has no such flags.
    pub fn layering(&self, compile: &Compile) -> Result<Option<Layering>> {
        let Some(flags) = compile.module_flags() else { return Ok(None) };
        let files: Vec<Name> = flags.maps.into_iter().map(name).collect();
        let mut used = Vec::new();
        for &file in &files {
            used.push(self.get(file, flags.home_is_cwd).ok_or(UNKNOWN)?);
        }
        let own = used.iter().find(|map| Some(map.name.as_str()) == flags.name).ok_or(UNKNOWN)?.clone();
        used.retain(|map| own.uses.contains(&map.name));
        Ok(Some(Layering { own, used, files }))
    }

    fn get(&self, path: Name, home_is_cwd: bool) -> Option<Arc<ModuleMap>> {
        let known = &self.known[usize::from(home_is_cwd)];
        if let Some(map) = known.read().get(&path) {
            return map.clone();
        }
        let home = self.root.join(if home_is_cwd { "" } else { paths::dirname(&path) });
        let text = fs::read_to_string(self.root.join(path)).ok();
        let map = text.and_then(|text| ModuleMap::read(&text, &home)).map(Arc::new);
        known.write().insert(path, map.clone());
        map
    }
}

impl ModuleMap {
    fn read(text: &str, home: &Path) -> Option<Self> {
        let mut map = Self::default();
        for line in text.lines().map(str::trim) {
            let pieces: Vec<&str> = line.split('"').collect();
            match pieces[..] {
                _ if line.contains('\\') => return None,
                ["" | "}" | "export *"] | ["extern module ", _, " ", _, ""] => {}
                ["module ", name, " {" | " [system] {"] if map.name.is_empty() => map.name = name.to_owned(),
                ["use ", name, ""] => _ = map.uses.insert(name.to_owned()),
                [role @ ("textual header " | "private textual header "), path, ""] => {
                    let headers = if role.starts_with("private") { &mut map.private } else { &mut map.public };
                    // Clang does not mind one that is missing.
                    headers.extend(fs::metadata(home.join(path)).map(|file| (file.dev(), file.ino())));
                }
                _ => return None,
            }
        }
        Some(map)
    }

    fn has(&self, file: Identity) -> bool {
        self.public.contains(&file) || self.private.contains(&file)
    }
}

impl Layering {
    /// Beside the source, these are the files whose includes are checked.
    pub fn is_own(&self, file: Identity) -> bool {
        self.own.has(file)
    }

    pub fn allows(&self, included: Identity) -> bool {
        self.own.has(included) || self.used.iter().any(|map| map.public.contains(&included))
    }
}
