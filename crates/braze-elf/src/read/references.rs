//! The places in a linked file that hold an address. Only files of 64 bits are understood.

use std::collections::BTreeMap;
use std::ops::Range;

use super::consts::*;
use super::{Dynamic, Elf, Record, Symbol, Table, within};
use crate::Fault;

const WORD: u64 = 8;
const RELA_SIZE: u64 = 3 * WORD;

/// Something that holds the address `target`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub target: u64,
    pub holder: Holder,
    /// Where in the file the address is written.
    pub(crate) offsets: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// A pointer, which lies at this address.
    Pointer(u64),
    DynamicSymbol,
    /// A symbol that the loader does not read.
    DebugSymbol,
}

impl Elf<'_> {
    /// The relocated pointers and the symbols that lead into `targets`. Addresses in machine code cannot be found.
    ///
    /// A program at a fixed address has no relocations, so `known_pointers` names the addresses of some pointers.
    pub fn references_into(&self, targets: &Range<u64>, known_pointers: &[u64]) -> Result<Vec<Reference>, Fault> {
        if !self.encoding.is_64_bit {
            return Ok(Vec::new());
        }
        let dynamic = self.dynamic()?;
        let mut pointers = BTreeMap::new();
        let packed = dynamic.as_ref().map_or(Ok(Vec::new()), |dynamic| self.packed_relocations(dynamic))?;
        for &address in known_pointers.iter().chain(&packed) {
            let word = self.table_at(address)?.part(0, WORD)?;
            let target = self.encoding.get(word.bytes);
            if targets.contains(&target) {
                let offsets = vec![word.offset];
                pointers.insert(address, Reference { target, holder: Holder::Pointer(address), offsets });
            }
        }
        if let Some(dynamic) = &dynamic {
            pointers.extend(self.pointers_with_addends(dynamic, targets)?);
        }
        let mut references: Vec<_> = pointers.into_values().collect();
        references.extend(self.symbols_in(targets)?);
        Ok(references)
    }

    /// The table whose address and size the entries with these tags give; empty if there is none.
    fn sized_table(&self, dynamic: &Dynamic, tag: u64, size_tag: u64) -> Result<Table<'_>, Fault> {
        match (dynamic.value(tag), dynamic.value(size_tag)) {
            (Some(address), Some(size @ 1..)) => self.table_at(address)?.part(0, size),
            _ => Ok(Table::default()),
        }
    }

    fn pointers_with_addends(&self, dynamic: &Dynamic, targets: &Range<u64>) -> Result<Vec<(u64, Reference)>, Fault> {
        let table = self.sized_table(dynamic, DT_RELA, DT_RELASZ)?;
        let mut pointers = Vec::new();
        for (index, entry) in (0..).zip(table.bytes.chunks_exact(RELA_SIZE as usize)) {
            let mut fields = self.encoding.fields(entry);
            let address: u64 = fields.read();
            let symbol = fields.read::<u64>() >> 32;
            let target: u64 = fields.read();
            if symbol == 0 && targets.contains(&target) {
                // Most linkers write the addend into the pointer too, where tools that do not relocate read it.
                let offsets =
                    vec![table.offset + index * RELA_SIZE + 2 * WORD, self.table_at(address)?.part(0, WORD)?.offset];
                pointers.push((address, Reference { target, holder: Holder::Pointer(address), offsets }));
            }
        }
        Ok(pointers)
    }

    /// The addresses in `DT_RELR`: an even entry is one, and an odd one is a bitmap of the next 63 words.
    fn packed_relocations(&self, dynamic: &Dynamic) -> Result<Vec<u64>, Fault> {
        let mut addresses = Vec::new();
        let mut last = 0u64;
        for entry in self.sized_table(dynamic, DT_RELR, DT_RELRSZ)?.bytes.chunks_exact(WORD as usize) {
            let entry = self.encoding.get(entry);
            if entry & 1 == 0 {
                addresses.push(entry);
                last = entry;
            } else {
                addresses.extend((1..64).filter(|bit| entry >> bit & 1 == 1).map(|bit| last.wrapping_add(bit * WORD)));
                last = last.wrapping_add(63 * WORD);
            }
        }
        Ok(addresses)
    }

    fn symbols_in(&self, targets: &Range<u64>) -> Result<Vec<Reference>, Fault> {
        let mut references = Vec::new();
        for table in self.sections()? {
            let holder = match table.kind {
                SHT_DYNSYM => Holder::DynamicSymbol,
                SHT_SYMTAB => Holder::DebugSymbol,
                _ => continue,
            };
            let bytes = within(self.bytes, table.offset, table.size).unwrap_or_default();
            for (index, symbol) in Symbol::decode_all(self.encoding, bytes).enumerate() {
                if symbol.is_defined() && !symbol.is_section() && targets.contains(&symbol.value) {
                    let offset = table.offset + (index * Symbol::size(self.encoding)) as u64 + WORD;
                    references.push(Reference { target: symbol.value, holder, offsets: vec![offset] });
                }
            }
        }
        Ok(references)
    }
}
