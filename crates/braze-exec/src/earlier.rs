//! The results that builds have replaced, so that going back to earlier flags or sources runs nothing.
//!
//! Outputs are moved here instead of being deleted, which costs a clean build nothing. An entry is a folder with the
//! action's record and its outputs by number. It is verified on its way back, so nothing needs to be atomic.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use braze_core::{Hasher, files};
use braze_graph::{Action, Spawn};
use parking_lot::Mutex;
use walkdir::WalkDir;

use crate::Layout;
use crate::key::{Key, fingerprint};
use crate::outputs::Outputs;
use crate::state::ActionRecord;

const RECORD: &str = "record";
const SIZE: &str = "size";
/// What a file takes of the disk at least.
const BLOCK: u64 = 4096;

pub struct Earlier<'a> {
    folder: PathBuf,
    outputs: &'a Outputs<'a>,
    limit: u64,
    /// An upper bound on the bytes of all entries. It is kept in a file, since adding them up would slow every build.
    size: Mutex<Option<u64>>,
}

pub struct Entry {
    folder: PathBuf,
    pub record: ActionRecord,
}

impl<'a> Earlier<'a> {
    pub fn new(layout: &Layout, outputs: &'a Outputs<'a>, limit: u64) -> Self {
        Self { folder: layout.state().join("earlier-1"), outputs, limit, size: Mutex::default() }
    }

    /// The folder of the entries that may fit `key`. The recipe and the inputs' names are not in its name, since they
    /// may differ in a result that still fits.
    fn shelf(&self, action: &Action, key: &Key) -> PathBuf {
        let mut hasher = Hasher::default();
        hasher.field(action.outputs[0].path().as_str());
        for part in [key.environment, key.tool, key.inputs.contents] {
            hasher.raw(&part.to_le_bytes());
        }
        self.folder.join(format!("{:032x}", fingerprint(&mut hasher)))
    }

    fn takes(&self, action: &Action) -> bool {
        self.limit > 0 && action.spawn().is_some_and(Spawn::is_cacheable)
    }

    pub fn entries(&self, action: &Action, key: &Key) -> Vec<Entry> {
        let mut entries = Vec::new();
        if self.takes(action) {
            for found in fs::read_dir(self.shelf(action, key)).into_iter().flatten().flatten() {
                let record = fs::read(found.path().join(RECORD)).ok().and_then(|it| ActionRecord::from_bytes(&it));
                entries.extend(record.map(|record| Entry { folder: found.path(), record }));
            }
        }
        entries
    }

    /// Takes away the outputs that `last` has made. Whatever fails here only means that an action runs again.
    pub fn put_away(&self, action: &Action, last: &ActionRecord) {
        let Some(success) = last.success.as_ref().filter(|_| self.takes(action)) else { return };
        let variant =
            success.key.recipe ^ success.key.inputs.names.rotate_left(1) ^ success.discovered_state.rotate_left(2);
        let folder = self.shelf(action, &success.key).join(format!("{variant:032x}"));
        let moved = self.move_in(action, last, &folder).map(|()| size_of_tree(&folder));
        match moved {
            Ok(size) if size <= self.limit / 2 => self.grow(size),
            _ => drop(remove_entry(&folder)),
        }
    }

    fn move_in(&self, action: &Action, last: &ActionRecord, folder: &Path) -> io::Result<()> {
        files::remove(folder)?;
        fs::create_dir_all(folder)?;
        for (index, &output) in action.outputs.iter().enumerate() {
            // A link that an earlier build has left among the output's folders must not be followed.
            self.outputs.make_parent(output)?;
            fs::rename(self.outputs.place(output), folder.join(index.to_string()))?;
        }
        fs::write(folder.join(RECORD), last.to_bytes())
    }

    /// Says whether all outputs are in place again. The entry is gone either way.
    pub fn bring_back(&self, action: &Action, entry: &Entry) -> bool {
        let mut is_whole = self.outputs.clear(&action.outputs).is_ok();
        for (index, &output) in action.outputs.iter().enumerate() {
            is_whole = is_whole
                && fs::rename(entry.folder.join(index.to_string()), self.outputs.place(output)).is_ok()
                && self.outputs.adopt(output).is_ok();
        }
        drop(remove_entry(&entry.folder));
        is_whole
    }

    fn grow(&self, added: u64) {
        let mut size = self.size.lock();
        let counted = || fs::read_to_string(self.folder.join(SIZE)).ok()?.parse().ok();
        let total = match size.or_else(counted) {
            Some(before) if before + added <= self.limit => before + added,
            _ => self.trim(),
        };
        *size = Some(total);
        drop(fs::write(self.folder.join(SIZE), total.to_string()));
    }

    /// Removes the oldest entries until a quarter of the limit is free, so that this is seldom needed.
    /// Gives the size of those that are left.
    fn trim(&self) -> u64 {
        let mut entries = Vec::new();
        for found in WalkDir::new(&self.folder).min_depth(2).max_depth(2).into_iter().flatten() {
            let time = found.metadata().ok().and_then(|it| it.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
            entries.push((time, size_of_tree(found.path()), found.into_path()));
        }
        entries.sort_unstable();
        let mut total = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, folder) in entries {
            if total > self.limit / 4 * 3 && remove_entry(&folder).is_ok() {
                total -= size;
            }
        }
        total
    }
}

/// Removes its shelf too, if that is empty now.
fn remove_entry(folder: &Path) -> io::Result<()> {
    files::remove(folder)?;
    drop(folder.parent().map(fs::remove_dir));
    Ok(())
}

fn size_of_tree(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.map(|entry| entry.metadata().map_or(0, |metadata| metadata.len()).max(BLOCK)).sum()
}
