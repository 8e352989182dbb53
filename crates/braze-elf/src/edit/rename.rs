//! The dynamic symbols under edit, and the tables that must follow when one is renamed.

use std::collections::{BTreeMap, BTreeSet};

use super::output::Patch;
use super::strings::{Settled, Strings};
use crate::Fault;
use crate::read::consts::*;
use crate::read::{Dynamic, Elf, Record, RelocationTable, Symbol};

/// How many relocations are compared and rewritten together.
const RELOCATIONS_PER_PATCH: usize = 1024;

pub(super) struct SymbolTable {
    symbols: Vec<Symbol>,
    /// Empty in a file without symbol versions.
    versions: Vec<u16>,
    versions_changed: bool,
    /// The former name of each renamed symbol, by index.
    renamed: BTreeMap<usize, u32>,
}

impl SymbolTable {
    pub fn read(elf: &Elf, dynamic: &Dynamic) -> Result<SymbolTable, Fault> {
        let symbols = dynamic.all_symbols(elf)?;
        let versions = (0..symbols.len() as u32).filter_map(|index| dynamic.version_index(index).transpose());
        let versions = versions.collect::<Result<_, _>>()?;
        Ok(SymbolTable { symbols, versions, versions_changed: false, renamed: BTreeMap::new() })
    }

    pub fn names(&self) -> impl Iterator<Item = u32> {
        self.symbols.iter().map(|symbol| symbol.name)
    }

    pub fn forget_version(&mut self, index: u16) {
        for version in self.versions.iter_mut().filter(|version| **version & !VERSYM_HIDDEN == index) {
            *version = VER_NDX_GLOBAL;
            self.versions_changed = true;
        }
    }

    /// Returns whether any symbol is, or was before its renaming, called `name`.
    pub fn clear_version(&mut self, strings: &Strings, name: &[u8]) -> bool {
        let mut found = false;
        for (index, symbol) in self.symbols.iter().enumerate() {
            if self.renamed.get(&index).into_iter().chain([&symbol.name]).any(|&known| strings.get(known) == name) {
                found = true;
                if let Some(version) = self.versions.get_mut(index) {
                    *version = VER_NDX_GLOBAL;
                    self.versions_changed = true;
                }
            }
        }
        found
    }

    /// Returns the old names that no symbol has.
    pub fn rename<'n>(&mut self, strings: &mut Strings, names: &'n BTreeMap<Vec<u8>, Vec<u8>>) -> BTreeSet<&'n [u8]> {
        let mut unmatched: BTreeSet<_> = names.keys().map(Vec::as_slice).collect();
        if names.is_empty() {
            return unmatched;
        }
        for (index, symbol) in self.symbols.iter_mut().enumerate().skip(1) {
            if let Some((old, new)) = names.get_key_value(strings.get(symbol.name)) {
                unmatched.remove(old.as_slice());
                self.renamed.entry(index).or_insert(symbol.name);
                symbol.name = strings.add(new);
            }
        }
        unmatched
    }

    /// The changes to the symbols, their versions, the hash tables and the relocations. None changes in size.
    pub fn patches(&self, old: &Dynamic, strings: &Strings, settled: &Settled) -> Result<Vec<Patch>, Fault> {
        let encoding = old.encoding();
        let mut patches = Vec::new();
        // The old index of the symbol that each position will hold.
        let mut order: Vec<usize> = (0..self.symbols.len()).collect();
        if let Some(&last_renamed) = self.renamed.keys().next_back() {
            patches.extend(self.rehash(old, strings, last_renamed, &mut order)?);
        }
        let reordered = !order.is_sorted();
        if reordered {
            patches.extend(renumber_relocations(old, &order)?);
        }
        let encode = |index: usize| {
            let symbol = self.symbols[index];
            Symbol::encode_all(encoding, &[Symbol { name: settled.final_offset(symbol.name), ..symbol }])
        };
        let symbols_at = |index: usize| old.symbols.offset + (index * Symbol::size(encoding)) as u64;
        if reordered {
            patches.push(Patch { offset: symbols_at(0), bytes: order.iter().copied().flat_map(encode).collect() });
        } else {
            patches.extend(self.renamed.keys().map(|&index| Patch { offset: symbols_at(index), bytes: encode(index) }));
        }
        if let Some(table) = old.symbol_versions.filter(|_| reordered || self.versions_changed) {
            let mut bytes = Vec::new();
            order.iter().for_each(|&index| encoding.push(&mut bytes, self.versions[index]));
            patches.push(Patch { offset: table.offset, bytes });
        }
        Ok(patches)
    }

    /// Rebuilds the hash tables, sorting `order` as the GNU one demands.
    fn rehash(
        &self,
        old: &Dynamic,
        strings: &Strings,
        last_renamed: usize,
        order: &mut [usize],
    ) -> Result<Vec<Patch>, Fault> {
        if old.machine.code == EM_MIPS && old.value(DT_MIPS_XHASH).is_some() {
            return Err(Fault::Refused("symbols cannot be renamed in a file with a .MIPS.xhash table".to_owned()));
        }
        let name = |&index: &usize| strings.get(self.symbols[index].name);
        let mut patches = Vec::new();
        if let Some(hash) = &old.gnu_hash {
            let hashed = hash.first_symbol as usize..hash.symbol_count() as usize;
            if !hashed.is_empty() && last_renamed >= hashed.start {
                let hashed = order.get_mut(hashed).ok_or(Fault::Damaged("its hash table has too many symbols"))?;
                hashed.sort_by_cached_key(|index| hash.bucket_of(name(index)));
                let bytes = hash.rebuild(&hashed.iter().map(name).collect::<Vec<_>>());
                patches.push(Patch { offset: hash.offset, bytes });
            }
        }
        if let Some(hash) = &old.sysv_hash {
            let bytes = hash.rebuild(&order.iter().map(name).collect::<Vec<_>>());
            patches.push(Patch { offset: hash.table.offset, bytes });
        }
        Ok(patches)
    }
}

fn renumber_relocations(old: &Dynamic, order: &[usize]) -> Result<Vec<Patch>, Fault> {
    if old.value(DT_ANDROID_REL).or(old.value(DT_ANDROID_RELA)).is_some() {
        return Err(Fault::Refused("defined symbols cannot be renamed in a file with packed relocations".to_owned()));
    }
    let mut new_indexes = vec![0; order.len()];
    order.iter().enumerate().for_each(|(new, &old)| new_indexes[old] = new as u64);
    let mut patches = Vec::new();
    for relocations @ RelocationTable { table, entry_size, .. } in &old.relocations {
        let (symbol_field, _) = relocations.fields();
        let chunk_size = entry_size * RELOCATIONS_PER_PATCH;
        for (number, chunk) in table.bytes.chunks(chunk_size).enumerate() {
            let mut bytes = chunk.to_vec();
            for entry in bytes.chunks_exact_mut(*entry_size) {
                let field = &mut entry[symbol_field.clone()];
                let new = new_indexes.get(old.encoding().get(field) as usize);
                old.encoding().set(field, *new.ok_or(Fault::Damaged("a relocation names a symbol that is absent"))?);
            }
            if bytes != chunk {
                patches.push(Patch { offset: table.offset + (number * chunk_size) as u64, bytes });
            }
        }
    }
    Ok(patches)
}
