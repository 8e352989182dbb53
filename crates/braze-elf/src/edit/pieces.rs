//! The parts of a file that can move: those that only headers and the dynamic table point to.

use std::ops::Range;

use crate::Fault;
use crate::read::consts::*;
use crate::read::{Dynamic, Elf, Record, Section, Segment, Symbol, within};

/// Owners whose notes hold no addresses, and which no code finds except through the headers.
const MOVABLE_NOTE_OWNERS: [&[u8]; 6] = [b"GNU", b"Go", b"FDO", b"Android", b"FreeBSD", b"NetBSD"];

/// What a piece is. Pieces are appended in this order: those that can grow come last, so the others stay put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    ProgramHeaders,
    Notes,
    /// What the dynamic entry with this tag points to.
    Table(u64),
    Strings,
    Interpreter,
    Dynamic,
}

/// A stretch of the file, and where it is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Extent {
    pub offset: u64,
    pub address: u64,
    pub size: u64,
}

impl Extent {
    pub fn range(self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }
}

pub(super) struct Piece {
    pub role: Role,
    pub align: u64,
    pub old: Extent,
    pub new: Extent,
    pub moves: bool,
    /// The new contents are this many bytes of the old ones, and then `tail`.
    pub kept: u64,
    pub tail: Vec<u8>,
}

/// Every piece of a file, the program headers first.
pub(super) struct Pieces(pub Vec<Piece>);

impl Pieces {
    pub fn find(elf: &Elf, sections: &[Section]) -> Result<Pieces, Fault> {
        let word = elf.encoding.word() as u64;
        let mut pieces = Pieces(Vec::new());
        let headers_size = (elf.segments.len() * Segment::size(elf.encoding)) as u64;
        let address = elf.segment(PT_PHDR).map_or(0, |segment| segment.address);
        let headers = Extent { offset: elf.header.segments_offset, address, size: headers_size };
        pieces.add(Role::ProgramHeaders, word, headers);
        for segment in elf.segments.iter().filter(|segment| segment.file_size > 0) {
            let extent = Extent { offset: segment.offset, address: segment.address, size: segment.file_size };
            match segment.kind {
                PT_INTERP => elf.segment_bytes(segment).map(|_| pieces.add(Role::Interpreter, 1, extent))?,
                PT_NOTE if is_movable_note(elf, segment) => pieces.add(Role::Notes, segment.align.max(4), extent),
                _ => {}
            }
        }
        if let Some(dynamic) = elf.dynamic()? {
            let size = dynamic.table.bytes.len() as u64;
            pieces.add(Role::Dynamic, word, Extent { offset: dynamic.table.offset, address: dynamic.address, size });
            pieces.add_tables(elf, &dynamic, sections)?;
        }
        Ok(pieces)
    }

    fn add_tables(&mut self, elf: &Elf, dynamic: &Dynamic, sections: &[Section]) -> Result<(), Fault> {
        let word = elf.encoding.word() as u64;
        let symbol_count = dynamic.symbol_count(elf)?;
        let sizes = [
            (DT_HASH, dynamic.sysv_hash.as_ref().map_or(0, |hash| hash.table.bytes.len() as u64)),
            (DT_GNU_HASH, dynamic.gnu_hash.as_ref().map_or(0, |hash| hash.size())),
            (DT_SYMTAB, symbol_count * Symbol::size(elf.encoding) as u64),
            (DT_VERSYM, symbol_count * 2),
            (DT_VERDEF, dynamic.sized_version_definitions()?.1),
            (DT_VERNEED, dynamic.sized_version_needs()?.1),
            (DT_STRTAB, dynamic.strings.bytes.len() as u64),
        ];
        for (tag, size) in sizes {
            let Some(address) = dynamic.value(tag) else { continue };
            let table = elf.table_at(address)?;
            // A section may pad its table, and must move whole.
            let padded = sections.iter().filter(|section| section.offset == table.offset).map(Section::file_size);
            let size = table.part(0, padded.fold(size, u64::max))?.bytes.len() as u64;
            let (role, align) = if tag == DT_STRTAB { (Role::Strings, 1) } else { (Role::Table(tag), word) };
            self.add(role, align, Extent { offset: table.offset, address, size });
        }
        Ok(())
    }

    fn add(&mut self, role: Role, align: u64, old: Extent) {
        self.0.push(Piece { role, align, old, new: old, moves: false, kept: old.size, tail: Vec::new() });
    }

    pub fn get(&self, role: Role) -> Option<&Piece> {
        self.0.iter().find(|piece| piece.role == role)
    }

    pub fn program_headers(&mut self) -> &mut Piece {
        &mut self.0[0]
    }

    /// Gives a piece new contents. It must move if they are larger than the old ones.
    pub fn replace(&mut self, role: Role, kept: u64, tail: Vec<u8>) {
        if let Some(piece) = self.0.iter_mut().find(|piece| piece.role == role) {
            piece.new.size = kept + tail.len() as u64;
            piece.moves |= piece.new.size > piece.old.size;
            (piece.kept, piece.tail) = (kept, tail);
        }
    }

    /// The piece that held the byte at `offset`.
    pub fn holding(&self, offset: u64) -> Option<&Piece> {
        self.0.iter().find(|piece| piece.old.range().contains(&offset))
    }

    /// The parts of `range` that no piece held.
    pub fn gaps(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut held: Vec<_> = self.0.iter().map(|piece| piece.old.range()).collect();
        held.sort_by_key(|held| held.start);
        let mut gaps = Vec::new();
        let mut at = range.start;
        for held in held.into_iter().chain(std::iter::once(range.end..range.end)) {
            gaps.push(at..held.start.min(range.end));
            at = at.max(held.end);
        }
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }
}

fn is_movable_note(elf: &Elf, segment: &Segment) -> bool {
    let is_loaded = elf.table_at(segment.address).is_ok_and(|table| table.offset == segment.offset);
    let known = |owners: Vec<&[u8]>| owners.iter().all(|owner| MOVABLE_NOTE_OWNERS.contains(owner));
    is_loaded && matches!(segment.align, 0 | 1 | 2 | 4 | 8) && note_owners(elf, segment).is_some_and(known)
}

/// Who wrote each note of a segment, unless the segment makes no sense.
pub(super) fn note_owners<'a>(elf: &Elf<'a>, segment: &Segment) -> Option<Vec<&'a [u8]>> {
    const HEADER_SIZE: u64 = 12;
    let notes = elf.segment_bytes(segment).ok()?;
    let mut owners = Vec::new();
    let mut at = 0;
    while let Some(header) = within(notes, at, HEADER_SIZE) {
        let mut fields = elf.encoding.fields(header);
        let (owner_size, size) = (u64::from(fields.read::<u32>()), u64::from(fields.read::<u32>()));
        if owner_size == 0 {
            // Padding, where notes of mixed alignment share the segment.
            at += 4;
            continue;
        }
        owners.push(within(notes, at + HEADER_SIZE, owner_size)?.split(|&byte| byte == 0).next()?);
        at += HEADER_SIZE + owner_size.next_multiple_of(4) + size.next_multiple_of(4);
    }
    Some(owners)
}
