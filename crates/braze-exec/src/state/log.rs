//! The action log: a `table`, and the records that builds have appended since. The newest record of a path wins.
//!
//! The table and each record have a checksum, and reading stops at the first bad one. So a kill or a full disk costs at
//! most the record that was being written. A path is spelt out once and is a number from then on, since every compile
//! lists much the same few hundred headers.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use braze_core::{Error, Name, NameMap, Result, files, report};
use braze_graph::codec::{Reader, Writer};
use parking_lot::Mutex;

use super::record::{ActionRecord, HEADER, KnownFile};
use super::table::Table;

const PATH: u64 = 1;
const FILE: u64 = 2;
const ACTION: u64 = 3;
/// The table is written anew when it is less than this many times the size of what follows it.
const TABLE_TO_REST: usize = 8;

/// What earlier builds recorded.
#[derive(Default)]
pub struct History {
    table: Table,
    // The rest is what was appended. These paths have the numbers after the table's.
    paths: Vec<Name>,
    files: NameMap<KnownFile>,
    actions: NameMap<ActionRecord>,
    /// Where the table ends, and where the last good record does. Both are 0 without a good table.
    table_end: usize,
    end: usize,
}

pub struct Log {
    path: PathBuf,
    pub history: History,
    appender: Mutex<Appender>,
}

struct Appender {
    /// `None` after a failed write: whatever followed a torn record would never be read.
    file: Option<File>,
    /// Of the paths that are not in the table, and of those that have been looked up there.
    numbers: NameMap<usize>,
    next_number: usize,
    unwritten: Writer,
    length: usize,
}

impl History {
    /// Changes nothing, so it needs no lock.
    pub fn read(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap_or_default();
        let mut reader = Reader::new(bytes.strip_prefix(HEADER).unwrap_or_default());
        let Some(table) = reader.sealed() else { return Self::default() };
        let start = table.as_ptr().addr() - bytes.as_ptr().addr();
        let place = start..start + table.len();
        let appended = reader.rest.to_vec();
        let table_end = bytes.len() - appended.len();
        let mut history = Self { table: Table::new(bytes, place), table_end, end: table_end, ..Self::default() };
        let mut reader = Reader::new(&appended);
        while reader.sealed().and_then(|record| history.add(record)).is_some() {
            history.end = table_end + appended.len() - reader.rest.len();
        }
        history
    }

    fn add(&mut self, record: &[u8]) -> Option<()> {
        let reader = &mut Reader::new(record);
        let path = |reader: &mut Reader| {
            let number = reader.count()?;
            self.table.path(number).or_else(|| self.paths.get(number.checked_sub(self.table.len())?).copied())
        };
        match reader.number()? {
            PATH => self.paths.push(Name::from(reader.text()?)),
            FILE => _ = self.files.insert(path(reader)?, KnownFile::read(reader)?),
            ACTION => _ = self.actions.insert(path(reader)?, ActionRecord::read(reader, path)?),
            _ => return None,
        }
        Some(())
    }

    pub fn file(&self, path: Name) -> Option<KnownFile> {
        self.files.get(&path).copied().or_else(|| self.table.file(self.table.number(path)?))
    }

    pub fn action(&self, first_output: Name) -> Option<ActionRecord> {
        self.actions.get(&first_output).cloned().or_else(|| self.table.action(self.table.number(first_output)?))
    }

    /// All files, and all actions by their first outputs.
    pub fn into_maps(self) -> (NameMap<KnownFile>, NameMap<ActionRecord>) {
        let mut files = NameMap::default();
        let mut actions = NameMap::default();
        for number in 0..self.table.len() {
            files.extend(self.table.path(number).zip(self.table.file(number)));
            actions.extend(self.table.path(number).zip(self.table.action(number)));
        }
        files.extend(self.files);
        actions.extend(self.actions);
        (files, actions)
    }
}

/// Replaces the log by one that has all in its table.
fn rewrite(path: &Path) -> io::Result<()> {
    let (files, actions) = History::read(path).into_maps();
    let mut log = Writer { bytes: HEADER.to_vec() };
    log.sealed(&Table::write(&files, &actions));
    files::write_atomically(path, |file| file.write_all(&log.bytes))
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io("write", path, &cause);
        let mut history = History::read(path);
        if history.end == 0 {
            rewrite(path).map_err(failed)?;
            history = History::read(path);
        }
        let file = File::options().append(true).open(path).map_err(failed)?;
        if file.metadata().map_err(failed)?.len() > history.end as u64 {
            file.set_len(history.end as u64).map_err(failed)?;
        }
        let numbers = history.paths.iter().copied().zip(history.table.len()..).collect();
        let next_number = history.table.len() + history.paths.len();
        let appender =
            Appender { file: Some(file), numbers, next_number, unwritten: Writer::default(), length: history.end };
        Ok(Self { path: path.to_owned(), history, appender: Mutex::new(appender) })
    }

    pub fn add_file(&self, path: Name, file: &KnownFile) {
        let appender = &mut self.appender.lock();
        let mut record = Writer::default();
        record.number(FILE);
        record.count(self.number_of(path, appender));
        file.write(&mut record);
        appender.unwritten.sealed(&record.bytes);
    }

    pub fn add_action(&self, first_output: Name, action: &ActionRecord) {
        let appender = &mut self.appender.lock();
        let mut record = Writer::default();
        record.number(ACTION);
        record.count(self.number_of(first_output, appender));
        action.write(&mut record, |record, path| record.count(self.number_of(path, appender)));
        appender.unwritten.sealed(&record.bytes);
    }

    fn number_of(&self, path: Name, appender: &mut Appender) -> usize {
        *appender.numbers.entry(path).or_insert_with(|| {
            if let Some(number) = self.history.table.number(path) {
                return number;
            }
            let mut record = Writer::default();
            record.number(PATH);
            record.blob(path.as_str());
            appender.unwritten.sealed(&record.bytes);
            let number = appender.next_number;
            appender.next_number += 1;
            number
        })
    }

    /// Nothing reaches the disk before this.
    pub fn flush(&self) {
        let Appender { file, unwritten, length, .. } = &mut *self.appender.lock();
        if let Some(Err(cause)) = file.as_mut().map(|file| file.write_all(&unwritten.bytes)) {
            *file = None;
            let error = Error::io("write", &self.path, &cause);
            report::warning(error.with_hint("work from here on will be repeated by the next build"));
        }
        *length += unwritten.bytes.len();
        unwritten.bytes.clear();
    }

    /// Nothing that is added after this is kept.
    pub fn close(&self) {
        self.flush();
        let mut appender = self.appender.lock();
        let appended = appender.length - self.history.table_end;
        if appender.file.take().is_some() && appended * TABLE_TO_REST > self.history.table_end {
            // If it fails, the log is as it was, and only slower to read.
            drop(rewrite(&self.path));
        }
    }
}

#[cfg(test)]
mod tests {
    use braze_core::name;

    use super::*;
    use crate::state::Success;

    fn record(number: u8) -> (Name, ActionRecord) {
        let success = Success { output_state: number.into(), discovered: vec![name("a.h")], ..Success::default() };
        (name(&format!("out{number}")), ActionRecord { success: Some(success), ..ActionRecord::default() })
    }

    #[test]
    fn damage_at_any_byte_keeps_what_came_before_and_invents_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let log = Log::open(&path).unwrap();
        let append = |(output, record)| {
            log.add_action(output, &record);
            log.flush();
            fs::metadata(&path).unwrap().len() as usize
        };
        let ends: Vec<_> = (0..3).map(record).map(append).collect();
        let whole = fs::read(&path).unwrap();
        for place in 0..whole.len() {
            let mut garbled = whole.clone();
            garbled[place] ^= 0x15;
            for damaged in [&whole[..place], &garbled] {
                fs::write(&path, damaged).unwrap();
                let (output, later) = record(9);
                let reopened = Log::open(&path).unwrap();
                reopened.add_action(output, &later);
                reopened.flush();
                let intact = ends.iter().filter(|&&end| end <= place).count() as u8;
                assert_eq!(History::read(&path).into_maps().1, (0..intact).chain([9]).map(record).collect());
            }
        }
    }

    #[test]
    fn the_newest_record_wins_whether_it_is_in_the_table_or_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut random = fastrand::Rng::with_seed(1);
        let mut expected = NameMap::default();
        for build in 0..200 {
            let log = Log::open(&path).unwrap();
            for number in 0..=u8::MAX {
                let (output, _) = record(number);
                assert_eq!(log.history.action(output).as_ref(), expected.get(&output));
            }
            for _ in 0..random.usize(..6) {
                let (output, mut action) = record(random.u8(..));
                action.peak_memory = build;
                action.success.as_mut().unwrap().discovered.push(record(random.u8(..)).0);
                log.add_action(output, &action);
                expected.insert(output, action);
            }
            if random.bool() { log.close() } else { log.flush() }
        }
        assert!(History::read(&path).table.len() > 100);
    }
}
