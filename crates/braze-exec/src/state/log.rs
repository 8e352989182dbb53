//! The action log: read whole at the start, then only appended to. The newest record of a path wins.
//!
//! Each record has a checksum, and reading stops at the first bad one. So a kill or a full disk costs at most the
//! record that was being written. A path is spelt out once and is a number from then on, since every compile lists
//! much the same few hundred headers.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use braze_core::observed::Stamp;
use braze_core::{Digest, Error, Name, NameMap, Result, files, report};
use braze_graph::codec::{Reader, Writer};
use parking_lot::Mutex;

use crate::key::{Fingerprint, Key};

const HEADER: &[u8] = b"braze action log 3\n";
const PATH: u64 = 1;
const FILE: u64 = 2;
const ACTION: u64 = 3;
/// The log is rewritten when it holds this many times the records that still count.
const WASTE_FACTOR: usize = 3;

/// The last run of an action.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ActionRecord {
    /// `None` if it failed, or if its result must not be reused.
    pub success: Option<Success>,
    pub failed: bool,
    pub wall: Duration,
    /// In bytes; 0 when small or unknown.
    pub peak_memory: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Success {
    pub key: Key,
    /// The paths that turned out to matter when it ran.
    pub discovered: Vec<Name>,
    pub discovered_state: Fingerprint,
    /// For a compile, stands for the inputs whose coming or going it would notice. `None` if that is all of them.
    pub findable: Option<Fingerprint>,
    pub output_state: Fingerprint,
    /// When its build started.
    pub at_ns: i64,
}

#[derive(Clone, Copy)]
pub struct KnownFile {
    /// While the file has this stamp it has the digest. All zero if it had no stamp that could be trusted.
    pub stamp: Stamp,
    pub digest: Digest,
    /// When the build started that first saw this digest.
    pub since_ns: i64,
}

/// What earlier builds recorded.
#[derive(Default)]
pub struct History {
    pub files: NameMap<KnownFile>,
    /// By first output.
    pub actions: NameMap<ActionRecord>,
}

pub struct Log {
    path: PathBuf,
    appender: Mutex<Appender>,
}

#[derive(Default)]
struct Appender {
    /// `None` after a failed write: whatever followed a torn record would never be read.
    file: Option<File>,
    paths: Vec<Name>,
    /// The inverse of `paths`, filled at the first write, which a no-op never makes.
    numbers: NameMap<usize>,
    unwritten: Writer,
}

impl History {
    /// Changes nothing, so it needs no lock.
    pub fn read(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap_or_default();
        let (mut paths, mut history) = (Vec::new(), Self::default());
        let mut reader = Reader::new(bytes.strip_prefix(HEADER).unwrap_or_default());
        while reader.sealed().and_then(|record| read_record(record, &mut paths, &mut history)).is_some() {}
        history
    }
}

impl Log {
    pub fn open(path: &Path) -> Result<(Self, History)> {
        let bytes = fs::read(path).unwrap_or_default();
        let (mut appender, mut history) = (Appender::default(), History::default());
        let mut reader = Reader::new(bytes.strip_prefix(HEADER).unwrap_or_default());
        let (mut records, mut good_length) = (0, HEADER.len());
        while reader.sealed().and_then(|record| read_record(record, &mut appender.paths, &mut history)).is_some() {
            records += 1;
            good_length = bytes.len() - reader.rest.len();
        }
        let live = appender.paths.len() + history.files.len() + history.actions.len();
        let opened = if records == 0 || records > WASTE_FACTOR * live {
            Appender::rewrite(path, &history)
        } else {
            appender.resume(path, good_length, bytes.len())
        };
        let appender = opened.map_err(|error| Error::io("write", path, &error))?;
        Ok((Self { path: path.to_owned(), appender: Mutex::new(appender) }, history))
    }

    pub fn add_file(&self, path: Name, file: &KnownFile) {
        self.appender.lock().add_file(path, file);
    }

    pub fn add_action(&self, first_output: Name, record: &ActionRecord) {
        self.appender.lock().add_action(first_output, record);
    }

    /// Nothing reaches the disk before this.
    pub fn flush(&self) {
        if let Err(error) = self.appender.lock().flush() {
            report::warning(
                Error::io("write", &self.path, &error)
                    .with_hint("work from here on will be repeated by the next build"),
            );
        }
    }
}

fn read_record(record: &[u8], paths: &mut Vec<Name>, history: &mut History) -> Option<()> {
    let reader = &mut Reader::new(record);
    let path = |reader: &mut Reader| paths.get(reader.count()?).copied();
    match reader.number()? {
        PATH => paths.push(Name::from(reader.text()?)),
        FILE => {
            let (path, stamp, digest) = (path(reader)?, reader.stamp()?, reader.digest()?);
            history.files.insert(path, KnownFile { stamp, digest, since_ns: reader.array().map(i64::from_le_bytes)? });
        }
        ACTION => {
            let first_output = path(reader)?;
            history.actions.insert(first_output, ActionRecord::read(reader, path)?);
        }
        _ => return None,
    }
    Some(())
}

impl ActionRecord {
    /// By itself, with its paths spelt out.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut record = Writer::default();
        self.write(&mut record, |record, path| record.blob(path.as_str()));
        let mut sealed = Writer { bytes: HEADER.to_vec() };
        sealed.sealed(&record.bytes);
        sealed.bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let record = Reader::new(bytes.strip_prefix(HEADER)?).sealed()?;
        Self::read(&mut Reader::new(record), |reader| reader.text().map(Name::from))
    }

    fn write(&self, record: &mut Writer, mut path: impl FnMut(&mut Writer, Name)) {
        record.flag(self.failed);
        record.number(self.wall.as_millis() as u64);
        record.number(self.peak_memory);
        record.flag(self.success.is_some());
        let Some(success) = &self.success else { return };
        let states = [success.discovered_state, success.output_state, success.findable.unwrap_or(0)];
        let parts = success.key.parts().into_iter().chain(states);
        record.bytes.extend(parts.flat_map(Fingerprint::to_le_bytes).chain(success.at_ns.to_le_bytes()));
        record.count(success.discovered.len());
        for &discovered in &success.discovered {
            path(record, discovered);
        }
    }

    fn read(reader: &mut Reader, path: impl FnMut(&mut Reader) -> Option<Name>) -> Option<Self> {
        let failed = reader.flag()?;
        let wall = Duration::from_millis(reader.number()?);
        let peak_memory = reader.number()?;
        let success = if reader.flag()? { Some(read_success(reader, path)?) } else { None };
        Some(Self { success, failed, wall, peak_memory })
    }
}

fn read_success(reader: &mut Reader, path: impl FnMut(&mut Reader) -> Option<Name>) -> Option<Success> {
    let mut part = || reader.array().map(Fingerprint::from_le_bytes);
    Some(Success {
        key: Key::from_parts([part()?, part()?, part()?, part()?, part()?]),
        discovered_state: part()?,
        output_state: part()?,
        findable: Some(part()?).filter(|&findable| findable != 0),
        at_ns: reader.array().map(i64::from_le_bytes)?,
        discovered: reader.list(path)?,
    })
}

impl Appender {
    fn resume(mut self, path: &Path, good_length: usize, length: usize) -> io::Result<Self> {
        let file = File::options().append(true).open(path)?;
        if good_length < length {
            file.set_len(good_length as u64)?;
        }
        self.file = Some(file);
        Ok(self)
    }

    fn rewrite(path: &Path, history: &History) -> io::Result<Self> {
        let mut appender = Self::default();
        for (path, file) in &history.files {
            appender.add_file(*path, file);
        }
        for (path, record) in &history.actions {
            appender.add_action(*path, record);
        }
        let bytes = [HEADER, &std::mem::take(&mut appender.unwritten.bytes)].concat();
        files::write_atomically(path, |file| file.write_all(&bytes))?;
        appender.resume(path, bytes.len(), bytes.len())
    }

    fn number_of(&mut self, path: Name) -> usize {
        if self.numbers.is_empty() {
            self.numbers = self.paths.iter().copied().zip(0..).collect();
        }
        *self.numbers.entry(path).or_insert_with(|| {
            let mut record = Writer::default();
            record.number(PATH);
            record.blob(path.as_str());
            self.unwritten.sealed(&record.bytes);
            self.paths.push(path);
            self.paths.len() - 1
        })
    }

    fn add_file(&mut self, path: Name, file: &KnownFile) {
        let mut record = Writer::default();
        record.number(FILE);
        record.count(self.number_of(path));
        record.stamp(&file.stamp);
        record.digest(&file.digest);
        record.bytes.extend(file.since_ns.to_le_bytes());
        self.unwritten.sealed(&record.bytes);
    }

    fn add_action(&mut self, first_output: Name, action: &ActionRecord) {
        let mut record = Writer::default();
        record.number(ACTION);
        record.count(self.number_of(first_output));
        action.write(&mut record, |record, path| record.count(self.number_of(path)));
        self.unwritten.sealed(&record.bytes);
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.file.as_mut().map_or(Ok(()), |file| file.write_all(&self.unwritten.bytes));
        self.unwritten.bytes.clear();
        written.inspect_err(|_| self.file = None)
    }
}

#[cfg(test)]
mod tests {
    use braze_core::name;

    use super::*;

    fn record(number: u8) -> (Name, ActionRecord) {
        let success = Success { output_state: number.into(), discovered: vec![name("a.h")], ..Success::default() };
        (name(&format!("out{number}")), ActionRecord { success: Some(success), ..ActionRecord::default() })
    }

    #[test]
    fn damage_at_any_byte_keeps_what_came_before_and_invents_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let (log, _) = Log::open(&path).unwrap();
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
                let (reopened, _) = Log::open(&path).unwrap();
                reopened.add_action(output, &later);
                reopened.flush();
                let intact = ends.iter().filter(|&&end| end <= place).count() as u8;
                assert_eq!(Log::open(&path).unwrap().1.actions, (0..intact).chain([9]).map(record).collect());
            }
        }
    }
}
