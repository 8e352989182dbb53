//! Decides where the pieces that no longer fit go, and makes the headers say so.

use std::ops::Range;

use super::output::{Copy, Patch, Plan};
use super::pieces::{Extent, Piece, Pieces, Role};
use super::shrink::Shrinking;
use crate::Fault;
use crate::read::consts::*;
use crate::read::{Elf, Header, Record, Section, Segment, within};

/// No piece needs more alignment than this, so a shorter gap between two pieces is only padding.
const MAX_PIECE_ALIGN: u64 = 16;

pub(super) struct Layout<'a> {
    elf: &'a Elf<'a>,
    pub pieces: Pieces,
    segments: Vec<Segment>,
    sections: Vec<Section>,
    /// Where the ELF image ended. What follows is a payload, which stays at the end of the file.
    old_end: u64,
    /// How much of the old file is copied as it is.
    kept: u64,
    sections_offset: u64,
    new_end: u64,
    /// An earlier edit's segment that is being rebuilt.
    abandoned: Range<u64>,
    /// Offsets here do not yet reflect its cuts.
    shrinking: Shrinking,
}

impl<'a> Layout<'a> {
    pub fn new(
        elf: &'a Elf<'a>,
        pieces: Pieces,
        segments: Vec<Segment>,
        sections: Vec<Section>,
        shrinking: Shrinking,
    ) -> Result<Self, Fault> {
        let section_table_size = (sections.len() * Section::size(elf.encoding)) as u64;
        let mut end = (Header::size(elf.encoding) as u64).max(elf.header.sections_offset + section_table_size);
        for section in sections.iter().filter(|section| section.file_size() > 0) {
            end = end.max(elf.section_bytes(section)?.len() as u64 + section.offset);
        }
        for segment in elf.segments.iter().filter(|segment| segment.kind != PT_NULL && segment.file_size > 0) {
            end = end.max(elf.segment_bytes(segment)?.len() as u64 + segment.offset);
        }
        let end = pieces.0.iter().map(|piece| piece.old.range().end).fold(end, u64::max).min(elf.bytes.len() as u64);
        let (sections_offset, abandoned) = (elf.header.sections_offset, 0..0);
        Ok(Layout {
            elf,
            pieces,
            segments,
            sections,
            old_end: end,
            kept: end,
            sections_offset,
            new_end: end,
            abandoned,
            shrinking,
        })
    }

    /// Gives every piece its new extent, appending a segment if any must move.
    pub fn place(&mut self, page_size: u64) -> Result<(), Fault> {
        let mut left_behind = None;
        if self.segments.len() > self.elf.segments.len() || self.any_moves() {
            self.segments.retain(|segment| segment.kind != PT_NULL);
            if self.segments.len() > self.elf.segments.len() || self.any_moves() {
                self.abandon_earlier_segment();
                self.grow_program_headers()?;
                left_behind = self.section_for_old_table();
                self.append_segment(page_size, left_behind.is_some())?;
            }
        }
        self.follow_pieces();
        self.sections.extend(left_behind);
        Ok(())
    }

    fn any_moves(&self) -> bool {
        self.pieces.0.iter().any(|piece| piece.moves)
    }

    /// A last segment that holds nothing but pieces can be rebuilt, whichever tool made it.
    fn abandon_earlier_segment(&mut self) {
        let Some(index) = self.segments.iter().rposition(|segment| segment.kind == PT_LOAD) else { return };
        let last = self.segments[index];
        let range = last.file_range();
        let inside = |piece: &Piece| range.contains(&piece.old.offset);
        let is_padding = |gap: &Range<u64>| gap.end - gap.start < MAX_PIECE_ALIGN;
        let is_all_pieces = last.file_size == last.memory_size
            && self.pieces.gaps(range.clone()).iter().all(|gap| self.is_unused(gap, is_padding(gap)));
        // A linker may give the dynamic table a segment of its own, and code may know its address.
        let is_ours = self.pieces.0.iter().any(|piece| inside(piece) && piece.role != Role::Dynamic);
        if is_all_pieces && is_ours {
            self.pieces.0.iter_mut().filter(|piece| inside(piece)).for_each(|piece| piece.moves = true);
            self.segments.remove(index);
            if range.end == self.old_end {
                self.kept = range.start;
            }
            self.abandoned = range;
        }
    }

    /// Whether a gap between pieces holds nothing. Without section headers, only padding is known to.
    fn is_unused(&self, gap: &Range<u64>, is_padding: bool) -> bool {
        let overlaps = |section: &Section| {
            section.file_size() > 0 && section.offset < gap.end && gap.start < section.offset + section.file_size()
        };
        let is_zero = || within(self.elf.bytes, gap.start, gap.end - gap.start).is_some_and(is_all_zero);
        (is_padding || !self.sections.is_empty()) && !self.sections.iter().any(overlaps) && is_zero()
    }

    /// Makes room for one more program header than there are now.
    ///
    /// Old kernels and `strip` expect the table at the start of the file, so it grows in place and what was in its
    /// way moves out. Only when that is code or data does the table move instead.
    fn grow_program_headers(&mut self) -> Result<(), Fault> {
        if self.segments.len() + 2 >= usize::from(u16::MAX) {
            return Err(Fault::Refused("it has too many segments to take another".to_owned()));
        }
        let size = ((self.segments.len() + 1) * Segment::size(self.elf.encoding)) as u64;
        let old = self.pieces.program_headers().old;
        self.pieces.program_headers().new.size = size;
        let wanted = old.range().end..old.offset.saturating_add(size);
        if self.pieces.program_headers().moves || wanted.is_empty() {
            return Ok(());
        }
        let covers =
            |load: &Segment| load.offset <= old.offset && wanted.end <= load.offset.saturating_add(load.file_size);
        let precedes_piece =
            |gap: &Range<u64>| (gap.end..gap.start + MAX_PIECE_ALIGN).any(|at| self.pieces.holding(at).is_some());
        let is_free = |gap: &Range<u64>| self.is_unused(gap, precedes_piece(gap));
        let in_the_way = |piece: &Piece| piece.old.offset < wanted.end && wanted.start < piece.old.range().end;
        let evicts_dynamic = self.pieces.get(Role::Dynamic).is_some_and(in_the_way);
        if self.elf.loads().any(covers) && !evicts_dynamic && self.pieces.gaps(wanted.clone()).iter().all(is_free) {
            self.pieces.0.iter_mut().filter(|piece| in_the_way(piece)).for_each(|piece| piece.moves = true);
        } else {
            self.move_program_headers();
        }
        Ok(())
    }

    /// Without a header that points to the table, glibc would guess its address from its offset.
    fn move_program_headers(&mut self) {
        let (encoding, headers) = (self.elf.encoding, self.pieces.program_headers());
        headers.moves = true;
        if self.elf.segment(PT_PHDR).is_none() {
            headers.new.size += Segment::size(encoding) as u64;
            let (offset, file_size, align) = (headers.old.offset, headers.old.size, headers.align);
            self.segments
                .insert(0, Segment { kind: PT_PHDR, flags: PF_R, offset, file_size, align, ..Segment::default() });
        }
    }

    /// Code may read the dynamic table at its old address, and `strip` keeps only what lies in a section.
    fn section_for_old_table(&self) -> Option<Section> {
        const MOST_SECTIONS: u16 = 0xfeff;
        let table = self.pieces.get(Role::Dynamic).filter(|it| it.moves && !self.abandoned.contains(&it.old.offset))?;
        let own = self.sections.iter().find(|section| section.offset == table.old.offset && section.file_size() > 0)?;
        // Its name is the tail of the table's own: `dynamic`.
        let section = Section { name: own.name.checked_add(1)?, kind: SHT_PROGBITS, link: 0, entry_size: 0, ..*own };
        (1..MOST_SECTIONS).contains(&self.elf.header.section_count).then_some(section)
    }

    /// Makes room for one more section header at the end of what is kept. Returns where that room ends.
    fn grow_section_headers(&mut self) -> u64 {
        let entry_size = Section::size(self.elf.encoding) as u64;
        let size = self.sections.len() as u64 * entry_size;
        if self.sections_offset + size != self.kept {
            self.sections_offset = self.kept.next_multiple_of(MAX_PIECE_ALIGN);
        }
        self.sections_offset + size + entry_size
    }

    fn append_segment(&mut self, page_size: u64, adds_section: bool) -> Result<(), Fault> {
        if !self.any_moves() {
            return Ok(());
        }
        let free_offset = if adds_section { self.grow_section_headers() } else { self.kept };
        let cut_size = self.shrinking.cut_size();
        let (final_offset, address) = self.segment_start(free_offset.saturating_sub(cut_size), page_size)?;
        let offset = final_offset + cut_size;
        let mut moving: Vec<_> = self.pieces.0.iter_mut().filter(|piece| piece.moves).collect();
        moving.sort_by_key(|piece| piece.role);
        let mut size = 0u64;
        for piece in &mut moving {
            size = size.next_multiple_of(piece.align);
            piece.new = Extent { offset: offset + size, address: address + size, size: piece.new.size };
            size += piece.new.size;
        }
        if !self.elf.encoding.is_64_bit && offset.max(address) + size > u32::MAX.into() {
            return Err(no_room());
        }
        // The loader writes to the dynamic table.
        let flags = if moving.iter().any(|piece| piece.role == Role::Dynamic) { PF_R | PF_W } else { PF_R };
        let (physical_address, file_size, memory_size, align) = (address, size, size, page_size);
        let load = Segment { kind: PT_LOAD, flags, offset, address, physical_address, file_size, memory_size, align };
        let after_loads = self.segments.iter().rposition(|segment| segment.kind == PT_LOAD).map_or(0, |last| last + 1);
        self.segments.insert(after_loads, load);
        self.new_end = offset + size;
        Ok(())
    }

    /// The offset and the address of the appended segment.
    fn segment_start(&self, free_offset: u64, page_size: u64) -> Result<(u64, u64), Fault> {
        let loads = || self.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let memory_end = loads().map(|load| load.address + load.memory_size).max().filter(|&end| end < 7 << 61);
        let free_address = memory_end.ok_or_else(no_room)?.next_multiple_of(page_size);
        if !self.pieces.get(Role::ProgramHeaders).is_some_and(|headers| headers.moves) {
            let offset = free_offset.next_multiple_of(MAX_PIECE_ALIGN);
            return Ok((offset, free_address + offset % page_size));
        }
        // GNU strip packs a segment that starts with the program headers right behind the one before it, whatever
        // its address. So start at that same place in a page.
        let last_end = loads().next_back().map_or(0, |last| last.address + last.file_size);
        let in_page = last_end.next_multiple_of(self.elf.encoding.word() as u64) % page_size;
        let offset = free_offset.next_multiple_of(page_size);
        if self.elf.header.kind == ET_DYN && self.elf.segment(PT_INTERP).is_none() {
            return Ok((offset + in_page, free_address + in_page));
        }
        // Linux before 5.18 finds a program's headers by adding their offset to the first segment's address.
        let base = loads().next().and_then(|first| first.address.checked_sub(first.offset)).ok_or_else(no_room)?;
        let offset = offset.max(free_address.saturating_sub(base).next_multiple_of(page_size));
        Ok((offset + in_page, base + offset + in_page))
    }

    /// Points the headers that describe a piece, or a part of one, at its new extent.
    fn follow_pieces(&mut self) {
        self.pieces.program_headers().new.size = (self.segments.len() * Segment::size(self.elf.encoding)) as u64;
        let follow = |offset: u64, size: u64| {
            let piece = self.pieces.holding(offset).filter(|piece| size > 0 && piece.new != piece.old)?;
            let start = offset - piece.old.offset;
            let size = if start == 0 && piece.new.size != piece.old.size { piece.new.size } else { size };
            Some(Extent { offset: piece.new.offset + start, address: piece.new.address.wrapping_add(start), size })
        };
        for segment in &mut self.segments {
            let describes_piece = matches!(segment.kind, PT_PHDR | PT_INTERP | PT_NOTE | PT_GNU_PROPERTY | PT_DYNAMIC);
            if let Some(Extent { offset, address, size }) =
                follow(segment.offset, segment.file_size).filter(|_| describes_piece)
            {
                (segment.offset, segment.address, segment.physical_address) = (offset, address, address);
                (segment.file_size, segment.memory_size) = (size, size);
            }
        }
        for section in self.sections.iter_mut().filter(|section| section.flags & SHF_ALLOC != 0) {
            if let Some(new) = follow(section.offset, section.file_size()) {
                (section.offset, section.address, section.size) = (new.offset, new.address, new.size);
            }
        }
    }

    pub fn payload_warning(&self) -> Option<String> {
        let payload = &self.elf.bytes[self.old_end as usize..];
        (self.new_end != self.old_end && !is_all_zero(payload)).then(|| {
            let (size, old, new) = (payload.len(), self.old_end, self.new_end);
            format!("the {size} bytes appended to it are still at its end, so their offset went from {old} to {new}")
        })
    }

    /// `patches` are given by their offsets in the old file, and follow the pieces that they lie in.
    pub fn into_plan(mut self, mut header: Header, patches: Vec<Patch>) -> Plan {
        let encoding = self.elf.encoding;
        let payload_size = self.elf.bytes.len() as u64 - self.old_end;
        let mut plan = Plan { size: self.new_end + payload_size, ..Plan::default() };
        plan.copies.push(Copy::new(0, 0, self.kept));
        plan.copies.push(Copy::new(self.old_end, self.new_end, payload_size));
        for patch in patches {
            let moved = self.pieces.holding(patch.offset).filter(|piece| piece.moves);
            if let Some(piece) = moved.filter(|piece| patch.offset - piece.old.offset < piece.kept) {
                let offset = patch.offset - piece.old.offset + piece.new.offset;
                plan.patches.push(Patch { offset, bytes: patch.bytes.clone() });
            }
            if !self.abandoned.contains(&patch.offset) {
                plan.patches.push(patch);
            }
        }
        if !self.abandoned.is_empty() && self.abandoned.end <= self.kept {
            plan.patches.push(Patch { offset: self.abandoned.start, bytes: vec![0; self.abandoned.clone().count()] });
        }

        self.shrinking.adjust_segments(&mut self.segments);
        self.shrinking.adjust_sections(&mut self.sections);

        // The program headers go last, as they may grow over what the other pieces have left behind.
        let headers = self.pieces.program_headers();
        (headers.kept, headers.tail) = (0, Segment::encode_all(encoding, &self.segments));
        (header.segments_offset, header.segment_count) = (headers.new.offset, self.segments.len() as u16);
        for Piece { role, old, new, moves, kept, mut tail, .. } in self.pieces.0.into_iter().rev() {
            if moves {
                plan.copies.push(Copy::new(old.offset, new.offset, kept));
            } else if old.size > new.size {
                tail.resize((old.size - kept) as usize, 0);
            }
            if moves && role == Role::Interpreter && old.offset < self.kept {
                plan.patches.push(Patch { offset: old.offset, bytes: vec![0; old.size as usize] });
            }
            plan.patches.push(Patch { offset: new.offset + kept, bytes: tail });
        }
        if header.section_count > 0 && !self.sections.is_empty() {
            (header.sections_offset, header.section_count) = (self.sections_offset, self.sections.len() as u16);
        }
        let sections = Section::encode_all(encoding, &self.sections);
        plan.patches.push(Patch { offset: header.sections_offset, bytes: sections });
        self.shrinking.adjust_header(&mut header);
        plan.patches.push(Patch { offset: 0, bytes: Header::encode_all(encoding, &[header]) });
        self.shrinking.adjust_plan(&mut plan);
        plan
    }
}

fn is_all_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn no_room() -> Fault {
    Fault::Refused("its address space has no room for another segment".to_owned())
}
