//! A command with its words and variables worked out.

use std::path::PathBuf;

use braze_core::Result;
use braze_graph::{Action, Spawn, Trees};
use braze_process::{DEFAULT_PATH, find_program};

/// A command as it runs in the execution root.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    /// Sorted by name.
    pub environment: Vec<(String, String)>,
    /// Paths under the execution root, with their text.
    pub param_files: Vec<(String, String)>,
}

impl Command {
    pub fn of(action: &Action, spawn: &Spawn, trees: &dyn Trees) -> Result<Self> {
        let expanded = spawn.command.expand(trees, action.outputs[0])?;
        Ok(Self { words: expanded.words, environment: Self::environment_of(spawn), param_files: expanded.param_files })
    }

    pub(crate) fn environment_of(spawn: &Spawn) -> Vec<(String, String)> {
        spawn.environment.resolve().iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The words, and the lines of the params files.
    pub fn all_words(&self) -> impl Iterator<Item = &str> {
        let in_files = self.param_files.iter().flat_map(|(_, text)| text.lines());
        self.words.iter().map(String::as_str).chain(in_files)
    }

    pub(crate) fn search_path(&self) -> &str {
        self.variable("PATH").unwrap_or(DEFAULT_PATH)
    }

    pub(crate) fn program(&self) -> Option<PathBuf> {
        find_program(self.words.first()?, self.search_path())
    }
}
