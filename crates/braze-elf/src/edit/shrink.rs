//! Edits that make a file smaller: a section is given less to hold, or is removed.
//!
//! No address changes. What a section frees at its end is cut out of the file, and its segment is split there, so
//! that the rest is loaded where it was.

use std::fs::File;
use std::ops::Range;
use std::rc::Rc;

use super::Editor;
use super::output::{Copy, Patch, Plan};
use crate::Fault;
use crate::read::consts::*;
use crate::read::{Elf, Header, Reference, Section, Segment};

/// Where nothing that is loaded follows a cut, it need only keep the alignment of tables.
const TABLE_ALIGN: u64 = 64;

/// A piece of a section's new contents.
pub enum Fill {
    Bytes(Vec<u8>),
    /// A range of the file that is being edited.
    Old(Range<u64>),
    From(Rc<File>, Range<u64>),
}

impl Fill {
    pub fn size(&self) -> u64 {
        match self {
            Fill::Bytes(bytes) => bytes.len() as u64,
            Fill::Old(range) | Fill::From(_, range) => range.end - range.start,
        }
    }
}

/// All offsets are those of the old file.
#[derive(Default)]
pub(super) struct Shrinking {
    /// What is not copied from the old file.
    dropped: Vec<Range<u64>>,
    /// The parts of `dropped` that nothing refills.
    freed: Vec<Range<u64>>,
    /// The parts of `freed` that are closed up, in order.
    cuts: Vec<Range<u64>>,
    fills: Vec<(u64, Fill)>,
    addresses: Vec<Patch>,
    /// The new section headers, by index.
    sections: Vec<(usize, Section)>,
}

impl Editor<'_> {
    /// Gives the section at `index` new contents, each at its distance from the start. The gaps hold zeros.
    pub fn refill_section(&mut self, index: usize, fills: Vec<(u64, Fill)>) -> Result<(), Fault> {
        let section = self.sections[index];
        let size = fills.iter().map(|(start, fill)| start + fill.size()).max().unwrap_or(0);
        if size > self.elf.section_bytes(&section)?.len() as u64 {
            return Err(Fault::Damaged("the contents of a section overlap"));
        }
        let shrinking = &mut self.shrinking;
        shrinking.dropped.push(section.file_range());
        shrinking.freed.push(section.offset + size..section.file_range().end);
        shrinking.fills.extend(fills.into_iter().map(|(start, fill)| (section.offset + start, fill)));
        shrinking.sections.push((index, Section { size, ..section }));
        Ok(())
    }

    /// Makes a pointer or a symbol lead to `address`.
    pub fn redirect(&mut self, reference: &Reference, address: u64) {
        for &offset in &reference.offsets {
            let mut bytes = Vec::new();
            self.elf.encoding.push(&mut bytes, address);
            self.shrinking.addresses.push(Patch { offset, bytes });
        }
    }

    /// Removes the debugging information and the symbols that the loader does not read.
    ///
    /// Their headers stay as inactive ones, since other sections and the dynamic symbols count sections.
    pub fn strip(&mut self) -> Result<(), Fault> {
        for (index, (name, section)) in self.elf.named_sections()?.into_iter().enumerate() {
            let is_debug = matches!(section.kind, SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_REL | SHT_RELA)
                || [&b".strtab"[..], b".debug_", b".zdebug_", b".gdb_index"].iter().any(|it| name.starts_with(it));
            let holds_names = index == usize::from(self.header.section_names);
            let is_loaded = self.elf.loads().any(|load| overlap(&load.file_range(), &section.file_range()));
            if is_debug && !holds_names && !is_loaded && section.flags & SHF_ALLOC == 0 {
                self.elf.section_bytes(&section)?;
                self.shrinking.dropped.push(section.file_range());
                self.shrinking.freed.push(section.file_range());
                self.shrinking.sections.push((index, Section::default()));
            }
        }
        Ok(())
    }
}

impl Shrinking {
    /// Decides what is cut out, and splits the segments there. `align` is that of the segments.
    pub fn choose_cuts(&mut self, elf: &Elf, segments: &mut Vec<Segment>, align: u64) -> Result<(), Fault> {
        self.dropped.retain(|range| !range.is_empty());
        self.dropped.sort_by_key(|range| range.start);
        if self.dropped.windows(2).any(|pair| overlap(&pair[0], &pair[1])) {
            return Err(Fault::Damaged("its sections overlap"));
        }
        self.freed.sort_by_key(|range| range.start);
        for freed in &self.freed {
            // A cut must leave each later segment at the same place within its pages.
            let step = if elf.loads().any(|load| load.file_range().end > freed.start) { align } else { TABLE_ALIGN };
            let cut = freed.start..freed.end - (freed.end - freed.start) % step;
            if !cut.is_empty() && split_segment(segments, &cut, freed.end) {
                self.cuts.push(cut);
            }
        }
        Ok(())
    }

    /// How many bytes the cuts take out.
    pub fn cut_size(&self) -> u64 {
        self.cuts.iter().map(|cut| cut.end - cut.start).sum()
    }

    fn new_offset(&self, old: u64) -> u64 {
        old - self.cuts.iter().map(|cut| old.clamp(cut.start, cut.end) - cut.start).sum::<u64>()
    }

    pub fn adjust_segments(&self, segments: &mut [Segment]) {
        for segment in segments {
            segment.offset = self.new_offset(segment.offset);
        }
    }

    pub fn adjust_sections(&self, sections: &mut [Section]) {
        for &(index, section) in &self.sections {
            sections[index] = section;
        }
        for section in sections {
            section.offset = self.new_offset(section.offset);
        }
    }

    pub fn adjust_header(&self, header: &mut Header) {
        header.segments_offset = self.new_offset(header.segments_offset);
        header.sections_offset = self.new_offset(header.sections_offset);
    }

    /// Takes the dropped ranges out of a plan, adds the fills, and closes the cuts.
    pub fn adjust_plan(mut self, plan: &mut Plan) {
        plan.copies = plan.copies.drain(..).flat_map(|copy| self.around_dropped(copy)).collect();
        plan.patches.append(&mut self.addresses);
        plan.patches.retain(|patch| !self.dropped.iter().any(|range| range.contains(&patch.offset)));
        for (to, fill) in self.fills.drain(..) {
            let size = fill.size();
            match fill {
                Fill::Bytes(bytes) => plan.patches.push(Patch { offset: to, bytes }),
                Fill::Old(range) => plan.copies.push(Copy::new(range.start, to, size)),
                Fill::From(file, range) => plan.copies.push(Copy { source: Some(file), from: range.start, to, size }),
            }
        }
        for copy in &mut plan.copies {
            copy.to = self.new_offset(copy.to);
        }
        for patch in &mut plan.patches {
            patch.offset = self.new_offset(patch.offset);
        }
        plan.size = self.new_offset(plan.size);
        plan.drops_bytes = !self.dropped.is_empty();
    }

    fn around_dropped(&self, copy: Copy) -> Vec<Copy> {
        let whole = copy.from..copy.from + copy.size;
        let part = |start: u64, end: u64| Copy::new(start, copy.to + (start - copy.from), end.saturating_sub(start));
        let mut parts = Vec::new();
        let mut start = whole.start;
        for dropped in self.dropped.iter().filter(|dropped| overlap(dropped, &whole)) {
            parts.push(part(start, dropped.start));
            start = dropped.end;
        }
        parts.push(part(start, whole.end));
        parts
    }
}

/// Ends the segment that holds `cut` at its start, and begins another at `resume`. Returns whether the cut is possible.
fn split_segment(segments: &mut Vec<Segment>, cut: &Range<u64>, resume: u64) -> bool {
    let touched: Vec<_> = (0..segments.len()).filter(|&index| overlap(&segments[index].file_range(), cut)).collect();
    let &[index] = touched.as_slice() else { return touched.is_empty() };
    let load = segments[index];
    if load.kind != PT_LOAD || cut.start <= load.offset || resume > load.file_range().end {
        return false;
    }
    let kept = cut.start - load.offset;
    segments[index] = Segment { file_size: kept, memory_size: kept, ..load };
    let skipped = resume - load.offset;
    if skipped < load.memory_size {
        let rest = Segment {
            offset: resume,
            address: load.address + skipped,
            physical_address: load.physical_address.wrapping_add(skipped),
            file_size: load.file_size - skipped,
            memory_size: load.memory_size - skipped,
            ..load
        };
        segments.insert(index + 1, rest);
    }
    true
}

fn overlap(left: &Range<u64>, right: &Range<u64>) -> bool {
    left.start.max(right.start) < left.end.min(right.end)
}
