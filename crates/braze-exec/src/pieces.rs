//! An action that compiles a generated directory, cut into one action for each source that it turns out to hold.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Error, Order, Result, files, name, shell};
use braze_graph::{Action, ActionKind, CommandLine, HeaderScan, Spawn, Workload};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use crate::graph::NodeId;
use crate::outputs::Outputs;
use crate::state::Files;
use crate::tree::ensure_directory;

/// For each action that has been cut, how many of its pieces have yet to run.
#[derive(Default)]
pub struct Pieces(Mutex<FxHashMap<NodeId, usize>>);

impl Pieces {
    pub fn expect(&self, node: NodeId, count: usize) {
        self.0.lock().insert(node, count);
    }

    /// Gives how many are left; `None` if the node was not cut.
    pub fn end_one(&self, node: NodeId) -> Option<usize> {
        let mut all = self.0.lock();
        let left = all.get_mut(&node)?;
        *left -= 1;
        Some(*left)
    }
}

pub fn cut(whole: &Action, spawn: &Spawn, files: &Files) -> Result<Vec<Arc<Action>>> {
    let Some(&sources) = whole.inputs.any_element() else { return Ok(Vec::new()) };
    let mut pieces = Vec::new();
    for [source, result, line] in spawn.command.all_words(files)?.as_chunks().0 {
        let source = sources.child(source);
        let mut outputs = vec![whole.outputs[0].child(result)];
        let mut words = shell::split(line)?;
        // Nothing lists what the assembler reads.
        let scan = spawn.header_scan.as_ref().filter(|_| !matches!(source.extension(), "s" | "asm"));
        let header_scan = scan.map(|scan| {
            let folder = scan.dependency_file;
            let path = format!("{}/{result}.d", folder.root_relative());
            let dependency_file = Artifact::generated(folder.root(), &path, ArtifactKind::File, folder.owner());
            words.extend(["-MD".to_owned(), "-MF".to_owned(), dependency_file.path().to_string()]);
            outputs.push(dependency_file);
            HeaderScan { dependency_file, ..scan.clone() }
        });
        let command = CommandLine::from_words(words);
        pieces.push(Arc::new(Action {
            owner: whole.owner.clone(),
            mnemonic: name(whole.mnemonic.trim_end_matches("ActionTemplate")),
            progress: name!("Compiling %{input}"),
            inputs: Depset::from_parts(Order::Default, vec![source], vec![whole.inputs.clone()]),
            outputs,
            kind: ActionKind::Spawn(Box::new(Spawn {
                command,
                header_scan,
                workload: Workload::Compile,
                ..spawn.clone()
            })),
        }));
    }
    Ok(pieces)
}

/// Leaves the directories with nothing but the results of `pieces`.
pub fn make_room(whole: &Action, pieces: &[Arc<Action>], outputs: &Outputs) -> Result<()> {
    let results: FxHashSet<PathBuf> = pieces.iter().map(|piece| outputs.place(piece.outputs[0])).collect();
    let folders: FxHashSet<_> = results.iter().flat_map(|result| result.ancestors().skip(1)).collect();
    for &directory in &whole.outputs {
        let place = outputs.place(directory);
        let tidy = || -> io::Result<()> {
            outputs.make_parent(directory)?;
            ensure_directory(&place)?;
            for entry in WalkDir::new(&place).min_depth(1).contents_first(true) {
                let entry = entry?;
                let is_wanted =
                    results.contains(entry.path()) || entry.file_type().is_dir() && folders.contains(entry.path());
                if !is_wanted {
                    files::remove(entry.path())?;
                }
            }
            Ok(())
        };
        tidy().map_err(|cause| Error::io("make room in", &place, &cause))?;
    }
    Ok(())
}

/// Learns the directories' contents, once all pieces are done.
pub fn join(whole: &Action, files: &Files) -> Result<()> {
    for &directory in &whole.outputs {
        let failed = |cause| Error::io("read the output", &files.root.join(directory.path()), &cause);
        files.output(directory, false).map_err(failed)?;
    }
    Ok(())
}
