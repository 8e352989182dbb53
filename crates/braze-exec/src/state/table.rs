//! The records at the start of the action log, in a hash table that is used as it lies on disk.
//!
//! A no-op asks once for each path. To intern all paths first and fill a table in memory would take a third of its time.
//!
//! The table is the number of its paths, then slots that hold a path's number plus one, then where each path's entry
//! starts, then the entries. An entry is the path, its file's record and its action's, each of which may be empty.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use braze_core::{Name, NameMap, name};
use braze_graph::codec::{Reader, Writer};
use rustc_hash::FxBuildHasher;

use super::record::{ActionRecord, KnownFile};

const WORD: usize = size_of::<u64>();

#[derive(Default)]
pub struct Table {
    bytes: Vec<u8>,
    place: Range<usize>,
    /// By number; each is interned when it is first needed.
    paths: Vec<OnceLock<Name>>,
}

fn slot_count(paths: usize) -> usize {
    (2 * paths).next_power_of_two()
}

/// The slots in which a path may be, in order.
fn slots(path: &str, paths: usize) -> impl Iterator<Item = usize> {
    let count = slot_count(paths);
    let first = FxBuildHasher.hash_one(path) as usize % count;
    (first..count).chain(0..first)
}

impl Table {
    /// The table is at `place` in `bytes`, and its checksum has been checked.
    pub fn new(bytes: Vec<u8>, place: Range<usize>) -> Self {
        let mut table = Self { bytes, place, paths: Vec::new() };
        table.paths.resize_with(table.word(0).unwrap_or(0), OnceLock::new);
        table
    }

    pub fn write(files: &NameMap<KnownFile>, actions: &NameMap<ActionRecord>) -> Vec<u8> {
        let discovered = actions.values().flat_map(|action| &action.success).flat_map(|success| &success.discovered);
        let mut paths = Vec::new();
        let mut numbers = NameMap::default();
        for &path in files.keys().chain(actions.keys()).chain(discovered) {
            numbers.entry(path).or_insert_with(|| {
                paths.push(path);
                paths.len() - 1
            });
        }
        let mut words = vec![0; 1 + slot_count(paths.len())];
        words[0] = paths.len();
        let mut entries = Writer::default();
        for (number, path) in paths.iter().enumerate() {
            if let Some(free) = slots(path, paths.len()).find(|&slot| words[1 + slot] == 0) {
                words[1 + free] = number + 1;
            }
            words.push(entries.bytes.len());
            let mut file = Writer::default();
            if let Some(known) = files.get(path) {
                known.write(&mut file);
            }
            let mut action = Writer::default();
            if let Some(record) = actions.get(path) {
                record.write(&mut action, |record, path| record.count(numbers[&path]));
            }
            for part in [path.as_bytes(), &file.bytes, &action.bytes] {
                entries.blob(part);
            }
        }
        words.into_iter().flat_map(|word| (word as u64).to_le_bytes()).chain(entries.bytes).collect()
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    fn word(&self, index: usize) -> Option<usize> {
        let bytes = self.bytes[self.place.clone()].get(index * WORD..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes) as usize)
    }

    fn entry(&self, number: usize) -> Option<[&[u8]; 3]> {
        let starts = 1 + slot_count(self.len());
        let start = (starts + self.len()) * WORD + self.word(starts + number)?;
        let mut reader = Reader::new(self.bytes[self.place.clone()].get(start..)?);
        Some([reader.blob()?, reader.blob()?, reader.blob()?])
    }

    pub fn number(&self, path: Name) -> Option<usize> {
        for slot in slots(&path, self.len()) {
            let number = self.word(1 + slot)?.checked_sub(1)?;
            if self.entry(number)?[0] == path.as_bytes() {
                return Some(number);
            }
        }
        None
    }

    pub fn path(&self, number: usize) -> Option<Name> {
        let known = self.paths.get(number)?;
        if let Some(&path) = known.get() {
            return Some(path);
        }
        let text = str::from_utf8(self.entry(number)?[0]).ok()?;
        Some(*known.get_or_init(|| name(text)))
    }

    pub fn file(&self, number: usize) -> Option<KnownFile> {
        KnownFile::read(&mut Reader::new(self.entry(number)?[1]))
    }

    pub fn action(&self, number: usize) -> Option<ActionRecord> {
        ActionRecord::read(&mut Reader::new(self.entry(number)?[2]), |reader| self.path(reader.count()?))
    }
}
