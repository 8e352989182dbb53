//! What is remembered of a file and of an action, and how each is written.

use std::time::Duration;

use braze_core::observed::Stamp;
use braze_core::{Digest, Name};
use braze_graph::codec::{Reader, Writer};

use crate::key::{Fingerprint, Key};

pub const HEADER: &[u8] = b"braze action log 4\n";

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

impl KnownFile {
    pub fn write(&self, record: &mut Writer) {
        record.stamp(&self.stamp);
        record.digest(&self.digest);
        record.bytes.extend(self.since_ns.to_le_bytes());
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        Some(Self {
            stamp: reader.stamp()?,
            digest: reader.digest()?,
            since_ns: reader.array().map(i64::from_le_bytes)?,
        })
    }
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

    pub(super) fn write(&self, record: &mut Writer, mut path: impl FnMut(&mut Writer, Name)) {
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

    pub(super) fn read(reader: &mut Reader, path: impl FnMut(&mut Reader) -> Option<Name>) -> Option<Self> {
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
