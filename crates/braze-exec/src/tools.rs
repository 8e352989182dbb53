//! The identities of the programs that actions take from the machine.

use std::fs;
use std::sync::Arc;

use braze_core::{Digest, Hasher, Name, name, paths};
use braze_graph::{Part, Spawn};
use braze_process::{DEFAULT_PATH, find_program};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::state::Files;

/// A program with its [`Spawn::helpers`].
type Tool = (Name, Arc<[Name]>);

pub struct Tools<'a> {
    files: &'a Files<'a>,
    known: RwLock<FxHashMap<Tool, Digest>>,
}

impl<'a> Tools<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self { files, known: RwLock::default() }
    }

    /// The zero digest for a program among the inputs, unless it compiles. Keys of shared caches hold the result.
    pub fn identify(&self, spawn: &Spawn) -> Digest {
        let Some(program) = program_of(spawn) else { return Digest::default() };
        let tool = (program, spawn.helpers.clone());
        if let Some(digest) = self.known.read().get(&tool) {
            return *digest;
        }
        *self.known.write().entry(tool).or_insert_with(|| {
            let mut programs = vec![program.to_string()];
            for pattern in spawn.helpers.iter() {
                programs.extend(expand(&paths::join(paths::dirname(&program), pattern)));
            }
            let mut hasher = Hasher::default();
            for path in programs.iter().filter(|path| path.starts_with('/')) {
                if let Ok(content) = self.files.content(name(path)) {
                    content.add_to(&mut hasher);
                }
            }
            hasher.finish()
        })
    }
}

fn program_of(spawn: &Spawn) -> Option<Name> {
    let word = *match spawn.command.parts.first()? {
        Part::Word(word) => word,
        Part::Words(words) => words.first()?,
        _ => return None,
    };
    if !word.contains('/') {
        let search_path = spawn.environment.resolve().get(&name!("PATH")).map_or(DEFAULT_PATH, Name::as_str);
        return Some(name(&find_program(word.as_str(), search_path)?.to_string_lossy()));
    }
    // A wrapper among the inputs still calls the system's compiler.
    (word.starts_with('/') || spawn.header_scan.is_some()).then_some(word)
}

/// The paths that an absolute pattern stands for, sorted. A segment may be `*` or `{one,another}`.
fn expand(pattern: &str) -> Vec<String> {
    let Some(pattern) = pattern.strip_prefix('/') else { return Vec::new() };
    let mut paths = vec![String::new()];
    for segment in pattern.split('/') {
        let mut longer = Vec::new();
        for folder in paths {
            if segment == ".." {
                longer.push(folder.rsplit_once('/').unwrap_or_default().0.to_owned());
            } else if segment == "*" {
                let entries = fs::read_dir(format!("{folder}/")).into_iter().flatten().flatten();
                longer.extend(entries.map(|entry| format!("{folder}/{}", entry.file_name().display())));
            } else if let Some(choices) = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                longer.extend(choices.split(',').map(|choice| format!("{folder}/{choice}")));
            } else {
                longer.push(format!("{folder}/{segment}"));
            }
        }
        paths = longer;
    }
    paths.sort_unstable();
    paths
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_gives_its_paths_in_order() {
        let top = tempfile::tempdir().unwrap();
        for version in ["lib/12", "lib/11"] {
            std::fs::create_dir_all(top.path().join(version)).unwrap();
        }
        let top = top.path().display();
        let expected = ["11/a", "11/b", "12/a", "12/b"].map(|path| format!("{top}/lib/{path}"));
        assert_eq!(super::expand(&format!("{top}/bin/../{{lib,absent}}/*/{{b,a}}")), expected);
    }
}
