//! What is remembered of each action's last run, and whether that still holds.

use braze_core::{Artifact, ArtifactKind, Depset, Hasher, Name};
use braze_graph::{Action, ActionKind};

use crate::inputs::Inputs;
use crate::key::{Fingerprint, Key, fingerprint};
use crate::state::{ActionRecord, Content, State, Success};

#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub state: &'a State,
    pub inputs: Inputs<'a>,
}

impl Records<'_> {
    /// By an earlier build: what this one adds is not seen.
    pub fn last_run(self, action: &Action) -> Option<ActionRecord> {
        self.state.log.history.action(action.outputs[0].path())
    }

    pub fn add(self, action: &Action, record: &ActionRecord) {
        self.state.log.add_action(action.outputs[0].path(), record);
    }

    /// Whether the paths that turned out to matter are as they were.
    pub fn has_discovered(self, action: &Action, last: &Success) -> bool {
        self.discovered_state(action, &last.discovered) == Some(last.discovered_state)
    }

    pub fn has_outputs(self, action: &Action, last: &Success) -> bool {
        output_state(action, |output| self.inputs.files.output(output, false).ok()) == Some(last.output_state)
    }

    /// What to remember of an action that has just succeeded; `None` if an input has changed under it.
    pub fn success(self, action: &Action, key: Key, discovered: Vec<Name>) -> Option<Success> {
        let files = self.inputs.files;
        let discovered_state = self.discovered_state(action, &discovered)?;
        let is_sure = match &action.kind {
            ActionKind::Spawn(_) => {
                self.is_unchanged(always_read(action)) && discovered.iter().all(|&path| files.is_unchanged(path))
            }
            ActionKind::Template { .. } => self.is_unchanged(&action.inputs),
            _ => true,
        };
        if !is_sure {
            return None;
        }
        let output_state = output_state(action, |output| files.content(output.path()).ok())?;
        Some(Success { key, discovered, discovered_state, findable: None, output_state, at_ns: self.state.started_ns })
    }

    /// The inputs that differ from the action's last success, sorted. Good enough to explain, not to decide.
    pub fn changed_inputs(self, action: &Action) -> Vec<Name> {
        let Some(last) = self.last_run(action).and_then(|record| record.success) else { return Vec::new() };
        let mut changed: Vec<Name> = self.inputs.leaves(always_read(action)).iter().map(|file| file.path()).collect();
        if action.spawn().is_some() {
            changed.extend(&last.discovered);
        }
        changed.retain(|&path| self.inputs.files.has_changed_since(path, last.at_ns));
        changed.sort_unstable();
        changed.dedup();
        changed
    }

    /// A command's discovered paths are the inputs that mattered. A runfiles tree's are its folders and files.
    fn discovered_state(self, action: &Action, discovered: &[Name]) -> Option<Fingerprint> {
        if discovered.is_empty() {
            return Some(0);
        }
        let hasher = &mut Hasher::default();
        for &path in discovered {
            if action.spawn().is_some() {
                self.inputs.files.content(path).ok()?.add_to(hasher);
            } else {
                let stamp = self.inputs.files.own_stamp(path).ok()?;
                hasher.number(stamp.inode).number(stamp.ctime_ns as u64);
            }
        }
        Some(fingerprint(hasher))
    }

    fn is_unchanged(self, inputs: &Depset<Artifact>) -> bool {
        self.inputs.leaves(inputs).into_iter().all(|file| self.inputs.files.is_unchanged(file.path()))
    }
}

/// The inputs, without those that a compile reads only if its source includes them.
fn always_read(action: &Action) -> &Depset<Artifact> {
    match action.spawn().and_then(|spawn| spawn.header_scan.as_ref()) {
        Some(scan) => &scan.mandatory_inputs,
        None => &action.inputs,
    }
}

fn output_state(action: &Action, look: impl Fn(Artifact) -> Option<Content>) -> Option<Fingerprint> {
    let hasher = &mut Hasher::default();
    for &output in action.outputs.iter().filter(|output| output.kind() != ArtifactKind::Runfiles) {
        look(output)?.add_to(hasher);
    }
    Some(fingerprint(hasher))
}
