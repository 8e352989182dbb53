//! Rewrites a library's containers with only the wanted parts, and moves them together.

use std::fs::File;
use std::ops::Range;
use std::rc::Rc;

use braze_elf::Fault;
use braze_elf::edit::{Editor, Fill};
use braze_elf::read::{Elf, Holder, Reference};

use super::{CodeSection, Container, Format, Gpus, code_sections, fatbin, offload};

/// The sections of the records that the start-up code hands to the GPU runtime, one for each container.
const WRAPPER_SECTIONS: [&[u8]; 2] = [b".hipFatBinSegment", b".nvFatBinSegment"];
const WRAPPER_SIZE: usize = 24;
/// A wrapper has a signature and a version before its pointer.
const WRAPPER_POINTER: u64 = 8;

/// How far a container can be changed, given who knows its address.
#[derive(Clone, Copy, PartialEq)]
enum Freedom {
    /// Only wrappers lead to it, and those can be edited.
    Movable,
    /// Machine code or another file may have its address.
    Pinned,
    /// Something leads into the middle of it.
    Frozen,
}

impl Gpus {
    /// Leaves out of a file the code that none of these GPUs would run.
    pub(crate) fn slim(&self, editor: &mut Editor) -> Result<(), Fault> {
        for section in code_sections(editor.original()) {
            if section.containers.iter().any(|container| self.choose(&container.parts).len() < container.parts.len()) {
                self.repack(&section, editor)?;
            }
        }
        Ok(())
    }

    fn repack(&self, section: &CodeSection, editor: &mut Editor) -> Result<(), Fault> {
        let header = section.header;
        let addresses = header.address
            ..header.address.checked_add(header.size).ok_or(Fault::Damaged("a section has an impossible size"))?;
        let wrappers = wrapper_pointers(editor.original())?;
        let mut references = editor.original().references_into(&addresses, &wrappers)?;
        references.sort_by_key(|reference| reference.target);

        let spool = Rc::new(tempfile::tempfile()?);
        let mut fills = Vec::new();
        let mut end = 0;
        for container in &section.containers {
            let address = header.address + container.start;
            let references = references_into(&references, address..address + container.bytes.len() as u64);
            let freedom = freedom(address, references, &wrappers);
            let mut start = container.start;
            if freedom == Freedom::Movable {
                // As aligned as it was, so that it never moves past where it began.
                let align = 1 << (address | header.align.clamp(8, 1 << 16)).trailing_zeros();
                start = (header.address + end).next_multiple_of(align) - header.address;
                for reference in references.iter().filter(|reference| reference.target == address) {
                    editor.redirect(reference, header.address + start);
                }
            }
            let offset = header.offset + container.start;
            let slimmed = if freedom == Freedom::Frozen { None } else { self.rebuild(container, offset, &spool)? };
            let contents =
                slimmed.unwrap_or_else(|| vec![(0, Fill::Old(offset..offset + container.bytes.len() as u64))]);
            end = start + extent(&contents);
            fills.extend(contents.into_iter().map(|(at, fill)| (start + at, fill)));
        }
        editor.refill_section(section.index, fills)
    }

    /// The new contents of the container at `offset` of the file, if they are smaller than the old ones.
    fn rebuild(&self, container: &Container, offset: u64, spool: &Rc<File>) -> Result<Option<Vec<(u64, Fill)>>, Fault> {
        let kept = self.choose(&container.parts);
        if kept.len() == container.parts.len() {
            return Ok(None);
        }
        let contents = match container.format {
            Format::Unknown => return Ok(None),
            Format::Fatbin => fatbin::rebuild(offset, &kept),
            Format::Offload => offload::rebuild(offset, &kept),
            Format::CompressedOffload(header) => offload::recompress(container.bytes, header, &kept, spool)
                .map_err(|cause| Fault::Refused(format!("cannot repack the GPU code at byte {offset}: {cause}")))?,
        };
        Ok((extent(&contents) < container.bytes.len() as u64).then_some(contents))
    }
}

/// The addresses of the wrappers' pointers, in order.
fn wrapper_pointers(elf: &Elf) -> Result<Vec<u64>, Fault> {
    let mut pointers = Vec::new();
    for (name, section) in elf.named_sections()? {
        if WRAPPER_SECTIONS.contains(&name) {
            let starts = (0..elf.section_bytes(&section)?.len() as u64).step_by(WRAPPER_SIZE);
            pointers.extend(starts.map(|start| section.address.wrapping_add(start + WRAPPER_POINTER)));
        }
    }
    pointers.sort_unstable();
    Ok(pointers)
}

/// `references` are sorted by their targets.
fn references_into(references: &[Reference], addresses: Range<u64>) -> &[Reference] {
    let first_at = |address| references.partition_point(|reference| reference.target < address);
    &references[first_at(addresses.start)..first_at(addresses.end)]
}

fn freedom(address: u64, references: &[Reference], wrappers: &[u64]) -> Freedom {
    let used: Vec<_> = references.iter().filter(|reference| reference.holder != Holder::DebugSymbol).collect();
    let is_wrapper =
        |reference: &&Reference| matches!(reference.holder, Holder::Pointer(at) if wrappers.binary_search(&at).is_ok());
    if used.iter().any(|reference| reference.target != address) {
        Freedom::Frozen
    } else if !used.is_empty() && used.iter().all(is_wrapper) {
        Freedom::Movable
    } else {
        Freedom::Pinned
    }
}

fn extent(contents: &[(u64, Fill)]) -> u64 {
    contents.iter().map(|(start, fill)| start + fill.size()).max().unwrap_or(0)
}
