//! The dynamic table, and the strings and symbols that it leads to.

use super::consts::*;
use super::hash::{GnuHash, SysvHash};
use super::{DynamicEntry, Elf, Encoding, Machine, Record, RelocationTable, Symbol, Table, text_at};
use crate::Fault;

/// Everything that the loader reads from a file once it has mapped it.
pub struct Dynamic<'a> {
    pub machine: Machine,
    /// The entries before the first `DT_NULL`.
    pub entries: Vec<DynamicEntry>,
    pub(crate) address: u64,
    pub(crate) table: Table<'a>,
    pub(crate) strings: Table<'a>,
    // The next four have no recorded size, so each runs to the end of its segment.
    pub(crate) symbols: Table<'a>,
    pub(crate) symbol_versions: Option<Table<'a>>,
    pub(crate) needs: Option<Table<'a>>,
    pub(crate) definitions: Option<Table<'a>>,
    pub(crate) gnu_hash: Option<GnuHash<'a>>,
    pub(crate) sysv_hash: Option<SysvHash<'a>>,
    pub(crate) relocations: Vec<RelocationTable<'a>>,
}

impl<'a> Dynamic<'a> {
    pub(super) fn parse(elf: &Elf<'a>, address: u64, size: u64) -> Result<Dynamic<'a>, Fault> {
        let machine = elf.machine();
        let table = elf.table_at(address)?.part(0, size)?;
        let entries = DynamicEntry::decode_all(elf.encoding, table.bytes);
        let entries: Vec<_> = entries.take_while(|entry| entry.tag != DT_NULL).collect();
        let table_of = |tag| value_of(&entries, tag).map(|address| elf.table_at(address)).transpose();
        let strings = table_of(DT_STRTAB)?.ok_or(Fault::Damaged("its dynamic table names no strings"))?;
        Ok(Dynamic {
            machine,
            address,
            table,
            strings: strings.part(0, value_of(&entries, DT_STRSZ).unwrap_or(0))?,
            symbols: table_of(DT_SYMTAB)?.unwrap_or_default(),
            symbol_versions: table_of(DT_VERSYM)?,
            needs: table_of(DT_VERNEED)?,
            definitions: table_of(DT_VERDEF)?,
            gnu_hash: table_of(DT_GNU_HASH)?.map(|table| GnuHash::parse(elf.encoding, table)).transpose()?.flatten(),
            sysv_hash: table_of(DT_HASH)?.map(|table| SysvHash::parse(machine, table)).transpose()?,
            relocations: RelocationTable::find_all(elf, &entries)?,
            entries,
        })
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.machine.encoding
    }

    pub fn value(&self, tag: u64) -> Option<u64> {
        value_of(&self.entries, tag)
    }

    pub fn has_flag(&self, tag: u64, flag: u64) -> bool {
        self.value(tag).is_some_and(|flags| flags & flag != 0)
    }

    /// Whether functions are bound at start-up rather than at their first call.
    pub fn binds_now(&self) -> bool {
        self.value(DT_BIND_NOW).is_some() || self.has_flag(DT_FLAGS, DF_BIND_NOW) || self.has_flag(DT_FLAGS_1, DF_1_NOW)
    }

    pub fn text(&self, offset: u64) -> Result<&'a [u8], Fault> {
        text_at(self.strings.bytes, offset)
    }

    /// The string that the entry with this tag names, such as `DT_SONAME`.
    pub fn text_of(&self, tag: u64) -> Result<Option<&'a [u8]>, Fault> {
        self.value(tag).map(|offset| self.text(offset)).transpose()
    }

    pub fn needed(&self) -> Result<Vec<&'a [u8]>, Fault> {
        self.entries.iter().filter(|entry| entry.tag == DT_NEEDED).map(|entry| self.text(entry.value)).collect()
    }

    pub fn symbol(&self, index: u32) -> Result<Symbol, Fault> {
        let size = Symbol::size(self.encoding()) as u64;
        Ok(Symbol::decode(self.encoding(), self.symbols.part(u64::from(index) * size, size)?.bytes))
    }

    /// The symbol's entry in `.gnu.version`, if the file has that table.
    pub fn version_index(&self, index: u32) -> Result<Option<u16>, Fault> {
        let entry = self.symbol_versions.map(|table| table.part(u64::from(index) * 2, 2)).transpose()?;
        Ok(entry.map(|entry| self.encoding().get(entry.bytes) as u16))
    }

    /// All dynamic symbols, the empty first one included.
    pub fn all_symbols(&self, elf: &Elf) -> Result<Vec<Symbol>, Fault> {
        let size = self.symbol_count(elf)?.saturating_mul(Symbol::size(self.encoding()) as u64);
        Ok(Symbol::decode_all(self.encoding(), self.symbols.part(0, size)?.bytes).collect())
    }

    /// The dynamic table does not say how many symbols there are, so ask whatever does.
    pub(crate) fn symbol_count(&self, elf: &Elf) -> Result<u64, Fault> {
        let sections = elf.sections().unwrap_or_default();
        if let Some(section) = sections.iter().find(|section| section.kind == SHT_DYNSYM) {
            return Ok(section.size / Symbol::size(self.encoding()) as u64);
        }
        if let Some(hash) = &self.sysv_hash {
            return Ok(hash.symbol_count);
        }
        if let (EM_MIPS, Some(count)) = (self.machine.code, self.value(DT_MIPS_SYMTABNO)) {
            return Ok(count);
        }
        let hashed = self.gnu_hash.as_ref().map_or(0, GnuHash::symbol_count);
        let relocated = self.relocations.iter().flat_map(|table| table.symbolic()).map(|(symbol, _)| symbol).max();
        Ok(hashed.max(relocated.map_or(0, |last| u64::from(last) + 1)))
    }

    /// Whether the hash table leads to a definition of `name` whose index `accept` takes.
    pub fn defines(&self, name: &[u8], mut accept: impl FnMut(u32) -> bool) -> bool {
        let matches = |index| {
            self.symbol(index).is_ok_and(|symbol| {
                let exported = symbol.is_defined() && !symbol.is_local() && !symbol.is_hidden();
                exported && self.text(symbol.name.into()).is_ok_and(|text| text == name) && accept(index)
            })
        };
        match (&self.gnu_hash, &self.sysv_hash) {
            (Some(hash), _) => hash.candidates(name).any(matches),
            (None, Some(hash)) => hash.candidates(name).any(matches),
            (None, None) => false,
        }
    }
}

/// The last entry with a tag is the one that the loader keeps.
pub(super) fn value_of(entries: &[DynamicEntry], tag: u64) -> Option<u64> {
    entries.iter().rfind(|entry| entry.tag == tag).map(|entry| entry.value)
}
