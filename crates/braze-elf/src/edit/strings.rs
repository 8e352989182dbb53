//! The dynamic string table under edit.
//!
//! Linkers let strings share their tails, so a string is only overwritten as far as nothing else points into it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::output::Patch;
use crate::Fault;
use crate::read::{Table, text_at};

/// The old table, and the strings added to it. Until [`Self::settle`], an added string has an offset past the end.
pub(super) struct Strings<'a> {
    table: Table<'a>,
    added: Vec<Vec<u8>>,
}

/// The new table: the first `kept` bytes of the old one, with `patches` applied, and then `tail`.
pub(super) struct Settled {
    pub kept: u64,
    pub tail: Vec<u8>,
    pub patches: Vec<Patch>,
    final_offsets: FxHashMap<u32, u32>,
}

impl Settled {
    pub fn final_offset(&self, offset: u32) -> u32 {
        self.final_offsets.get(&offset).copied().unwrap_or(offset)
    }
}

impl<'a> Strings<'a> {
    pub fn new(table: Table<'a>) -> Result<Strings<'a>, Fault> {
        if table.bytes.len() > i32::MAX as usize {
            return Err(Fault::Refused(
                "its symbol names take more than 2 GiB, the most that can be edited".to_owned(),
            ));
        }
        Ok(Strings { table, added: Vec::new() })
    }

    /// The string at an offset that was checked when the file was read, or that [`Self::add`] gave.
    pub fn get(&self, offset: u32) -> &[u8] {
        match (offset as usize).checked_sub(self.table.bytes.len()) {
            Some(index) => self.added.get(index).map_or(&[], Vec::as_slice),
            None => text_at(self.table.bytes, offset.into()).unwrap_or_default(),
        }
    }

    pub fn add(&mut self, text: &[u8]) -> u32 {
        self.added.push(text.to_vec());
        (self.table.bytes.len() + self.added.len() - 1) as u32
    }

    pub fn has_additions(&self) -> bool {
        !self.added.is_empty()
    }

    /// Erases the `released` strings and places the added ones. `used` holds every offset still in use, sorted.
    pub fn settle(&self, released: &[u32], used: &[u32]) -> Settled {
        let size = self.table.bytes.len();
        let mut holes: Vec<_> = released.iter().filter_map(|&offset| self.unshared_part(offset, used)).collect();
        holes.sort_by_key(|hole| hole.start);
        holes.dedup_by(|later, earlier| later.start < earlier.end);
        let patch = |at: usize, bytes| Patch { offset: self.table.offset + at as u64, bytes };
        let mut patches: Vec<_> = holes.iter().map(|hole| patch(hole.start, vec![0; hole.len()])).collect();
        let mut kept = size;
        while let Some(last) = holes.pop_if(|hole| hole.end == kept) {
            kept = last.start;
        }

        let mut tail = Vec::new();
        let mut placed: FxHashMap<&[u8], usize> = FxHashMap::default();
        let mut final_offsets = FxHashMap::default();
        for &offset in used.iter().filter(|&&offset| offset as usize >= size) {
            let text = self.get(offset);
            let at = *placed.entry(text).or_insert_with(|| {
                let bytes = [text, b"\0"].concat();
                let Some(hole) = holes.iter_mut().find(|hole| hole.len() >= bytes.len()) else {
                    tail.extend(&bytes);
                    return kept + tail.len() - bytes.len();
                };
                let at = hole.start;
                hole.start += bytes.len();
                patches.push(patch(at, bytes));
                at
            });
            final_offsets.insert(offset, at as u32);
        }
        Settled { kept: kept as u64, tail, patches, final_offsets }
    }

    /// The bytes of the string at `offset`, with its NUL, that no string in use shares.
    fn unshared_part(&self, offset: u32, used: &[u32]) -> Option<Range<usize>> {
        let start = offset as usize;
        // The first byte is the empty string of every nameless symbol, and a string that is only the tail of
        // another must leave that one's NUL.
        if *self.table.bytes.get(start.checked_sub(1)?)? != 0 {
            return None;
        }
        let end = start + self.get(offset).len() + 1;
        let next_used = used.get(used.partition_point(|&other| other < offset)).map_or(end, |&next| next as usize);
        Some(start..end.min(next_used)).filter(|hole| !hole.is_empty())
    }
}
