//! What a file asks of the processor and of the process, beyond libraries and symbols.

use super::consts::*;
use super::{Elf, within};

impl Elf<'_> {
    /// The x86-64 level, from 2 to 4, that the file is marked as needing. The loader refuses it on a lesser processor.
    pub fn x86_64_level(&self) -> Option<u32> {
        if self.header.machine != EM_X86_64 {
            return None;
        }
        let notes = self.segments.iter().filter(|segment| matches!(segment.kind, PT_GNU_PROPERTY | PT_NOTE));
        let mut notes = notes.filter_map(|segment| self.segment_bytes(segment).ok());
        let levels = notes.find_map(|note| self.gnu_property(note, GNU_PROPERTY_X86_ISA_1_NEEDED))?;
        Some((levels & 0xf).checked_ilog2()? + 1).filter(|level| *level > 1)
    }

    /// The value of a property of four bytes, if `note` starts with the note that holds the properties.
    fn gnu_property(&self, note: &[u8], wanted: u64) -> Option<u64> {
        let number = |bytes, offset| self.encoding.get_at(bytes, offset, 4);
        if number(note, 8)? != NT_GNU_PROPERTY_TYPE_0 || note.get(12..16)? != b"GNU\0" {
            return None;
        }
        let mut properties = within(note, 16, number(note, 4)?)?;
        while number(properties, 0)? != wanted {
            properties = properties.get(8 + number(properties, 4)?.next_multiple_of(8) as usize..)?;
        }
        number(properties, 8)
    }

    /// On x86, a file that does not say gets an executable stack.
    pub fn needs_executable_stack(&self) -> bool {
        match self.segment(PT_GNU_STACK) {
            Some(stack) => stack.flags & PF_X != 0,
            None => matches!(self.header.machine, EM_X86_64 | EM_386),
        }
    }

    /// The bytes that its thread-local variables take in the block that every thread has from its start.
    pub fn static_tls_size(&self) -> u64 {
        let Some(variables) = self.segment(PT_TLS) else { return 0 };
        let Ok(Some(dynamic)) = self.dynamic() else { return 0 };
        // Linkers for AArch64 do not set the flag.
        let has_offsets = || {
            self.header.machine == EM_AARCH64 && dynamic.relocations.iter().any(|it| it.has_kind(R_AARCH64_TLS_TPREL))
        };
        if dynamic.has_flag(DT_FLAGS, DF_STATIC_TLS) || has_offsets() { variables.memory_size } else { 0 }
    }
}
