//! Says before a build starts that a changed variable, such as `PATH`, will run much of it again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use braze_core::{Digest, Name, report, shell};
use braze_graph::Spawn;
use parking_lot::Mutex;

use crate::Layout;
use crate::key::environment_fingerprint;
use crate::records::Records;

const MANY_ACTIONS: usize = 100;

/// The variables that commands took from braze's environment, as they were when the last of them ran.
pub struct Variables {
    file: PathBuf,
    known: BTreeMap<String, String>,
    inherited: Mutex<BTreeSet<Name>>,
}

/// Only search paths are kept as they are. Any other value may be a secret.
fn is_search_path(name: &str) -> bool {
    name.ends_with("PATH")
}

fn present_value(name: &str) -> String {
    let value = std::env::var_os(name).unwrap_or_default();
    if is_search_path(name) { value.to_string_lossy().into() } else { Digest::of(value.as_encoded_bytes()).to_string() }
}

impl Variables {
    pub fn read(layout: &Layout) -> Self {
        let file = layout.state().join("variables-1");
        let text = fs::read_to_string(&file).unwrap_or_default();
        let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
        let known = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self { file, known, inherited: Mutex::default() }
    }

    pub fn warn_of_changes(&self, records: Records) {
        for (name, old) in self.known.iter().filter(|(name, old)| present_value(name) != **old) {
            let mut stale = Vec::new();
            for action in &records.inputs.graph.actions {
                if let Some(spawn) = action.spawn().filter(|it| it.environment.inherited.iter().any(|own| own == name))
                    && let Some(last) = records.last_run(action).and_then(|last| last.success)
                    && last.key.environment != environment_fingerprint(&spawn.environment)
                {
                    stale.push(action);
                }
            }
            if stale.len() < MANY_ACTIONS {
                continue;
            }
            let value = if is_search_path(name) { shell::quote(old) } else { "OLD_VALUE".into() };
            let mut flags = format!("--action_env={name}={value}");
            if stale.iter().any(|action| action.owner.is_tool) {
                flags += &format!(" --host_action_env={name}={value}");
            }
            report::warning(format_args!(
                "{name} has changed since the last build, so {} actions are out of date\n\
                 hint: to keep their results, stop now and set {name} as it was, or add {flags}",
                stale.len()
            ));
        }
    }

    pub fn note(&self, spawn: &Spawn) {
        self.inherited.lock().extend(spawn.environment.inherited.iter());
    }

    pub fn store(&self) {
        let mut known = self.known.clone();
        for name in self.inherited.lock().iter() {
            known.insert(name.to_string(), present_value(name));
        }
        if known != self.known {
            // Without it the next build only lacks a warning.
            drop(fs::write(
                &self.file,
                known.iter().map(|(name, value)| format!("{name}={value}\0")).collect::<String>(),
            ));
        }
    }
}
