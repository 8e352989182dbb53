//! Symbol versions: those that a file needs from others, and those that it defines.

use super::consts::*;
use super::records::record;
use super::{Dynamic, Encoding, Record, Table};
use crate::Fault;

/// The versions that a file needs from one library. Names are offsets into the dynamic strings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionNeed {
    pub file: u32,
    pub versions: Vec<NeededVersion>,
}

record! {
    /// `index` is what `.gnu.version` calls it.
    struct NeededVersion {
        hash: u32,
        flags: u16,
        index: u16,
        name: u32,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionDefinition {
    /// Whether it only names the file, and is no version.
    pub is_base: bool,
    pub index: u16,
    /// Its own name, then those of its parents.
    pub names: Vec<u32>,
}

/// The size of both kinds of record in the table of needs.
const NEED_SIZE: u64 = 16;
const DEFINITION_SIZE: u64 = 20;
const DEFINITION_NAME_SIZE: u64 = 8;

/// Follows lists whose records end in the distance to the next one.
struct Walker<'a> {
    encoding: Encoding,
    table: Table<'a>,
    records_left: u32,
    end: u64,
}

impl<'a> Walker<'a> {
    fn new(encoding: Encoding, table: Table<'a>) -> Self {
        // Version indexes have 15 bits, so more records than this mean that lists overlap.
        Walker { encoding, table, records_left: 1 << 17, end: 0 }
    }

    fn list(&mut self, mut at: u64, size: u64) -> Result<Vec<(u64, &'a [u8])>, Fault> {
        let mut records = Vec::new();
        loop {
            self.records_left = self.records_left.checked_sub(1).ok_or(Fault::Damaged("its versions never end"))?;
            let record = self.table.part(at, size)?.bytes;
            records.push((at, record));
            self.end = self.end.max(at + size);
            match self.encoding.get(&record[record.len() - 4..]) {
                0 => return Ok(records),
                distance => at += distance,
            }
        }
    }
}

impl Dynamic<'_> {
    pub fn version_needs(&self) -> Result<Vec<VersionNeed>, Fault> {
        Ok(self.sized_version_needs()?.0)
    }

    /// The needs, and the size of their table.
    pub(crate) fn sized_version_needs(&self) -> Result<(Vec<VersionNeed>, u64), Fault> {
        let encoding = self.encoding();
        let Some(table) = self.needs else { return Ok((Vec::new(), 0)) };
        let mut walker = Walker::new(encoding, table);
        let mut needs = Vec::new();
        for (at, record) in walker.list(0, NEED_SIZE)? {
            let mut fields = encoding.fields(&record[4..]);
            let (file, first) = (fields.read(), fields.read::<u32>());
            let records = walker.list(at + u64::from(first), NEED_SIZE)?;
            let versions = records.into_iter().map(|(_, record)| NeededVersion::decode(encoding, record)).collect();
            needs.push(VersionNeed { file, versions });
        }
        Ok((needs, walker.end))
    }

    pub fn version_definitions(&self) -> Result<Vec<VersionDefinition>, Fault> {
        Ok(self.sized_version_definitions()?.0)
    }

    /// The definitions, and the size of their table.
    pub(crate) fn sized_version_definitions(&self) -> Result<(Vec<VersionDefinition>, u64), Fault> {
        let encoding = self.encoding();
        let Some(table) = self.definitions else { return Ok((Vec::new(), 0)) };
        let mut walker = Walker::new(encoding, table);
        let mut definitions = Vec::new();
        for (at, record) in walker.list(0, DEFINITION_SIZE)? {
            let mut fields = encoding.fields(&record[2..]);
            let (is_base, index) = (fields.read::<u16>() & VER_FLG_BASE != 0, fields.read());
            let names = walker.list(at + encoding.get(&record[12..16]), DEFINITION_NAME_SIZE)?;
            let names = names.into_iter().map(|(_, record)| encoding.fields(record).read::<u32>()).collect();
            definitions.push(VersionDefinition { is_base, index, names });
        }
        Ok((definitions, walker.end))
    }
}

impl VersionNeed {
    pub(crate) fn encode_all(encoding: Encoding, needs: &[VersionNeed]) -> Vec<u8> {
        let mut out = Vec::new();
        for (position, need) in needs.iter().enumerate() {
            let count = need.versions.len();
            let next = if position + 1 == needs.len() { 0 } else { NEED_SIZE as usize * (1 + count) };
            encoding.push(&mut out, VER_NEED_CURRENT);
            encoding.push(&mut out, count as u16);
            for field in [need.file, NEED_SIZE as u32, next as u32] {
                encoding.push(&mut out, field);
            }
            for (position, version) in need.versions.iter().enumerate() {
                version.encode(encoding, &mut out);
                encoding.push(&mut out, if position + 1 == count { 0 } else { NEED_SIZE as u32 });
            }
        }
        out
    }
}
