//! Dynamic relocations, as far as they name symbols.

use std::ops::Range;

use super::consts::*;
use super::dynamic::value_of;
use super::{DynamicEntry, Elf, Machine, Table};
use crate::Fault;

/// A table of relocations, less the leading ones that are known to name no symbol.
pub(crate) struct RelocationTable<'a> {
    machine: Machine,
    pub table: Table<'a>,
    pub entry_size: usize,
    pub is_plt: bool,
}

impl<'a> RelocationTable<'a> {
    pub(super) fn find_all(elf: &Elf<'a>, entries: &[DynamicEntry]) -> Result<Vec<Self>, Fault> {
        let value = |tag| value_of(entries, tag).unwrap_or(0);
        let kinds = [
            (DT_RELA, DT_RELASZ, value(DT_RELACOUNT), true),
            (DT_REL, DT_RELSZ, value(DT_RELCOUNT), false),
            (DT_JMPREL, DT_PLTRELSZ, 0, value(DT_PLTREL) == DT_RELA),
        ];
        let mut tables = Vec::new();
        for (tag, size_tag, relative_count, has_addend) in kinds {
            let (address, mut size) = (value(tag), value(size_tag));
            // Some linkers count the PLT's relocations as the tail of the others.
            let plt_start = value(DT_JMPREL).wrapping_sub(address);
            if tag != DT_JMPREL && plt_start.checked_add(value(DT_PLTRELSZ)) == Some(size) {
                size = plt_start;
            }
            let entry_size = elf.encoding.word() * if has_addend { 3 } else { 2 };
            let skipped = relative_count.saturating_mul(entry_size as u64);
            if size > skipped {
                let table = elf.table_at(address)?.part(skipped, size - skipped)?;
                tables.push(RelocationTable { machine: elf.machine(), table, entry_size, is_plt: tag == DT_JMPREL });
            }
        }
        Ok(tables)
    }

    /// Where an entry keeps its symbol index, and where its type.
    pub fn fields(&self) -> (Range<usize>, Range<usize>) {
        let encoding = self.machine.encoding;
        match (encoding.is_64_bit, encoding.is_big_endian) {
            (true, _) if self.machine.code == EM_MIPS => (8..12, 15..16),
            (true, true) => (8..12, 12..16),
            (true, false) => (12..16, 8..12),
            (false, true) => (4..7, 7..8),
            (false, false) => (5..8, 4..5),
        }
    }

    pub fn has_kind(&self, wanted: u32) -> bool {
        let (_, kind) = self.fields();
        let mut entries = self.table.bytes.chunks_exact(self.entry_size);
        entries.any(|entry| self.machine.encoding.get(&entry[kind.clone()]) == wanted.into())
    }

    /// The symbol index and the type of each entry that has a symbol.
    pub fn symbolic(&self) -> impl Iterator<Item = (u32, u32)> {
        let (symbol, kind) = self.fields();
        let field = |entry: &[u8], range: &Range<usize>| self.machine.encoding.get(&entry[range.clone()]) as u32;
        let entries = self.table.bytes.chunks_exact(self.entry_size);
        entries.map(move |entry| (field(entry, &symbol), field(entry, &kind))).filter(|&(symbol, _)| symbol != 0)
    }

    /// The relocation by which a program takes a copy of a library's variable.
    pub fn copy_kind(&self) -> Option<u32> {
        match self.machine.code {
            EM_X86_64 | EM_386 => Some(5),
            EM_AARCH64 => Some(1024),
            EM_ARM => Some(20),
            EM_PPC | EM_PPC64 => Some(19),
            EM_S390 => Some(9),
            EM_RISCV | EM_LOONGARCH => Some(4),
            _ => None,
        }
    }
}
