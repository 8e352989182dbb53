//! Edits to the dynamic table and to the symbols and versions that it leads to.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::output::Patch;
use super::pieces::{Pieces, Role};
use super::rename::SymbolTable;
use super::strings::Strings;
use crate::Fault;
use crate::read::consts::*;
use crate::read::{Dynamic, DynamicEntry, Elf, Mapped, Record, Section, VersionNeed, lossy};

/// Room left in a dynamic table that had to move, so that the next few entries need no second move.
const SPARE_ENTRIES: usize = 4;

/// The two tags that can hold a search path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchPathKind {
    /// Serves indirect dependencies too, and beats `LD_LIBRARY_PATH`.
    Rpath,
    Runpath,
}

/// Edits a file's names, search path and symbols. An edit that matches nothing leaves a warning.
pub struct DynamicEditor<'a> {
    elf: &'a Elf<'a>,
    old: Dynamic<'a>,
    entries: Vec<DynamicEntry>,
    needs: Vec<VersionNeed>,
    strings: Strings<'a>,
    symbols: SymbolTable,
    warnings: Vec<String>,
}

impl<'a> DynamicEditor<'a> {
    pub(super) fn new(elf: &'a Elf<'a>, old: Dynamic<'a>) -> Result<Self, Fault> {
        let editor = DynamicEditor {
            elf,
            entries: old.entries.clone(),
            needs: old.version_needs()?,
            strings: Strings::new(old.strings)?,
            symbols: SymbolTable::read(elf, &old)?,
            warnings: Vec::new(),
            old,
        };
        for entry in editor.entries.iter().filter(|entry| entry.is_text()) {
            editor.old.text(entry.value)?;
        }
        match editor.used_strings()?.last() {
            Some(&last) => editor.old.text(last.into()).map(|_| editor),
            None => Ok(editor),
        }
    }

    fn text(&self, entry: &DynamicEntry) -> &[u8] {
        self.strings.get(entry.value as u32)
    }

    fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().filter(|entry| entry.tag == DT_NEEDED).map(|entry| self.text(entry))
    }

    /// Makes `text` the value of the only entry with one of `tags`, which gets the first of them.
    fn set_text(&mut self, tags: &[u64], text: &[u8]) {
        let old = self.entries.iter().position(|entry| tags.contains(&entry.tag));
        let same = old.map(|index| self.entries[index]).filter(|entry| self.text(entry) == text);
        let value = same.map_or_else(|| self.strings.add(text).into(), |entry| entry.value);
        self.entries.retain(|entry| !tags.contains(&entry.tag));
        self.entries.insert(old.unwrap_or(0), DynamicEntry { tag: tags[0], value });
    }

    pub fn set_soname(&mut self, name: &[u8]) {
        if self.elf.header.kind == ET_DYN {
            self.set_text(&[DT_SONAME], name);
        } else {
            self.warnings.push("it is a program, which has no SONAME to set".to_owned());
        }
    }

    /// The search path that the loader uses.
    fn search_path(&self) -> Option<&[u8]> {
        let find = |tag| self.entries.iter().rfind(|entry| entry.tag == tag);
        find(DT_RUNPATH).or_else(|| find(DT_RPATH)).map(|entry| self.text(entry))
    }

    pub fn set_search_path(&mut self, path: &[u8], kind: SearchPathKind) {
        match kind {
            SearchPathKind::Rpath => self.set_text(&[DT_RPATH, DT_RUNPATH], path),
            SearchPathKind::Runpath => self.set_text(&[DT_RUNPATH, DT_RPATH], path),
        }
    }

    pub fn extend_search_path(&mut self, path: &[u8], kind: SearchPathKind) {
        let parts: Vec<&[u8]> = self.search_path().into_iter().chain([path]).filter(|part| !part.is_empty()).collect();
        self.set_search_path(&parts.join(&b':'), kind);
    }

    pub fn remove_search_path(&mut self) {
        if self.search_path().is_none() {
            self.warnings.push("it has no search path to remove".to_owned());
        }
        self.entries.retain(|entry| !matches!(entry.tag, DT_RPATH | DT_RUNPATH));
    }

    /// Drops the absolute directories that supply no needed library, or that start with none of `allowed_prefixes`.
    pub fn shrink_search_path(&mut self, allowed_prefixes: &[&[u8]], kind: SearchPathKind) {
        let Some(path) = self.search_path() else { return };
        let mut unfound: Vec<_> = self.needed().collect();
        let mut supplies_any = |directory: &[u8]| {
            let count = unfound.len();
            unfound
                .retain(|name| !self.can_load(&Path::new(OsStr::from_bytes(directory)).join(OsStr::from_bytes(name))));
            unfound.len() < count
        };
        let allowed = |directory: &[u8]| {
            allowed_prefixes.is_empty() || allowed_prefixes.iter().any(|prefix| directory.starts_with(prefix))
        };
        let directories = path.split(|&byte| byte == b':');
        let kept = directories.filter(|entry| !entry.starts_with(b"/") || (allowed(entry) && supplies_any(entry)));
        let shrunk = kept.collect::<Vec<_>>().join(&b':');
        self.set_search_path(&shrunk, kind);
    }

    fn can_load(&self, library: &Path) -> bool {
        Mapped::open(library).is_ok_and(|file| Elf::parse(&file).is_ok_and(|elf| elf.machine() == self.old.machine))
    }

    /// Puts `name` before all other needed libraries, so that its symbols win.
    pub fn add_needed(&mut self, name: &[u8]) {
        self.entries.insert(0, DynamicEntry { tag: DT_NEEDED, value: self.strings.add(name).into() });
    }

    /// Also forgets the versions needed from `name`: the loader aborts if they name a library that is absent.
    pub fn remove_needed(&mut self, name: &[u8]) {
        self.expect_needed(name, "remove");
        self.entries.retain(|entry| entry.tag != DT_NEEDED || self.strings.get(entry.value as u32) != name);
        for need in self.needs.extract_if(.., |need| self.strings.get(need.file) == name) {
            need.versions.iter().for_each(|version| self.symbols.forget_version(version.index));
        }
    }

    /// Replaces all at once, in the versions that are needed too.
    pub fn replace_needed(&mut self, names: &BTreeMap<Vec<u8>, Vec<u8>>) {
        names.keys().for_each(|old| self.expect_needed(old, "replace"));
        let mut replaced = |offset| names.get(self.strings.get(offset)).map_or(offset, |new| self.strings.add(new));
        for entry in self.entries.iter_mut().filter(|entry| entry.tag == DT_NEEDED) {
            entry.value = replaced(entry.value as u32).into();
        }
        self.needs.iter_mut().for_each(|need| need.file = replaced(need.file));
    }

    fn expect_needed(&mut self, name: &[u8], verb: &str) {
        if self.needed().all(|needed| needed != name) {
            let needed: Vec<_> = self.needed().map(lossy).collect();
            let needed = if needed.is_empty() { "no library".to_owned() } else { needed.join(", ") };
            self.warnings.push(format!("there is no needed library '{}' to {verb}; it needs {needed}", lossy(name)));
        }
    }

    /// Keeps the loader from searching the system's directories for this file's libraries.
    pub fn forbid_default_libraries(&mut self) {
        self.entry(DT_FLAGS_1).value |= DF_1_NODEFLIB;
    }

    pub fn add_debug_tag(&mut self) {
        self.entry(DT_DEBUG);
    }

    fn entry(&mut self, tag: u64) -> &mut DynamicEntry {
        let index = self.entries.iter().rposition(|entry| entry.tag == tag).unwrap_or_else(|| {
            self.entries.push(DynamicEntry { tag, value: 0 });
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }

    /// Lets the symbol `name` bind to any version.
    pub fn clear_symbol_version(&mut self, name: &[u8]) {
        if !self.symbols.clear_version(&self.strings, name) {
            self.warnings.push(format!("there is no dynamic symbol '{}' whose version could be cleared", lossy(name)));
        }
    }

    /// Renames all at once, so that two symbols can swap names. Each keeps its version.
    pub fn rename_symbols(&mut self, names: &BTreeMap<Vec<u8>, Vec<u8>>) {
        for name in self.symbols.rename(&mut self.strings, names) {
            self.warnings.push(format!("there is no dynamic symbol '{}' to rename", lossy(name)));
        }
    }

    /// Whether the loader might now find other libraries than before.
    pub(super) fn changes_search(&self) -> bool {
        let searches = |entry: &&DynamicEntry| matches!(entry.tag, DT_NEEDED | DT_RPATH | DT_RUNPATH);
        let search_entries = self.entries.iter().filter(searches);
        self.strings.has_additions() || search_entries.ne(self.old.entries.iter().filter(searches))
    }

    /// Every offset into the strings that the file now holds, sorted.
    fn used_strings(&self) -> Result<Vec<u32>, Fault> {
        let entries = self.entries.iter().filter(|entry| entry.is_text()).map(|entry| entry.value as u32);
        let needs = self.needs.iter().flat_map(|need| need.versions.iter().map(|it| it.name).chain([need.file]));
        let definitions = self.old.version_definitions()?.into_iter().flat_map(|definition| definition.names);
        let mut used: Vec<u32> = entries.chain(needs).chain(definitions).chain(self.symbols.names()).collect();
        used.sort_unstable();
        Ok(used)
    }

    /// Gives every table its final size, and all but the dynamic one their final contents.
    pub(super) fn settle_tables(
        &mut self,
        pieces: &mut Pieces,
        patches: &mut Vec<Patch>,
        sections: &mut [Section],
    ) -> Result<(), Fault> {
        let old_texts = self.old.entries.iter().filter(|entry| entry.is_text()).map(|entry| entry.value as u32);
        let mut strings = self.strings.settle(&old_texts.collect::<Vec<_>>(), &self.used_strings()?);
        patches.append(&mut strings.patches);
        patches.extend(self.symbols.patches(&self.old, &self.strings, &strings)?);
        for entry in self.entries.iter_mut().filter(|entry| entry.is_text()) {
            entry.value = strings.final_offset(entry.value as u32).into();
        }
        self.needs.iter_mut().for_each(|need| need.file = strings.final_offset(need.file));
        if strings.kept < self.old.strings.bytes.len() as u64 || !strings.tail.is_empty() {
            pieces.replace(Role::Strings, strings.kept, strings.tail);
        }
        if self.needs != self.old.version_needs()? {
            self.settle_needs(pieces, sections);
        }
        let entry_size = DynamicEntry::size(self.elf.encoding);
        if (self.entries.len() + 1) * entry_size > self.old.table.bytes.len() {
            pieces.replace(Role::Dynamic, 0, vec![0; (self.entries.len() + 1 + SPARE_ENTRIES) * entry_size]);
        }
        Ok(())
    }

    fn settle_needs(&mut self, pieces: &mut Pieces, sections: &mut [Section]) {
        let count = self.needs.len();
        pieces.replace(Role::Table(DT_VERNEED), 0, VersionNeed::encode_all(self.elf.encoding, &self.needs));
        self.entry(DT_VERNEEDNUM).value = count as u64;
        // An empty list cannot be expressed, and the loader crashes on symbol versions that no list explains.
        let drops_versions = count == 0 && self.old.definitions.is_none();
        self.entries.retain(|entry| match entry.tag {
            DT_VERNEED | DT_VERNEEDNUM => count > 0,
            DT_VERSYM => !drops_versions,
            _ => true,
        });
        for section in sections {
            if (section.kind == SHT_GNU_VERNEED && count == 0) || (section.kind == SHT_GNU_VERSYM && drops_versions) {
                *section = Section { kind: SHT_PROGBITS, link: 0, info: 0, entry_size: 0, ..*section };
            } else if section.kind == SHT_GNU_VERNEED {
                section.info = count as u32;
            }
        }
    }

    /// Writes the dynamic table, now that every piece has its place. Returns the warnings.
    pub(super) fn write_table(mut self, pieces: &mut Pieces, patches: &mut Vec<Patch>) -> Vec<String> {
        let encoding = self.elf.encoding;
        let mut left_behind = self.old.entries.clone();
        for entry in self.entries.iter_mut().chain(&mut left_behind) {
            let is_strings = matches!(entry.tag, DT_STRTAB | DT_STRSZ);
            let described = pieces.get(if is_strings { Role::Strings } else { Role::Table(entry.tag) });
            if let Some(piece) = described.filter(|piece| piece.new != piece.old) {
                entry.value = if entry.tag == DT_STRSZ { piece.new.size } else { piece.new.address };
            }
        }
        if let Some(piece) = pieces.get(Role::Dynamic) {
            let (old, new) = (piece.old, piece.new);
            self.follow_mips_debug_map(old.address.wrapping_sub(new.address));
            if piece.moves {
                // Code that reads `_DYNAMIC` still finds the old table, so keep that one true.
                patches.push(Patch { offset: old.offset, bytes: DynamicEntry::encode_all(encoding, &left_behind) });
            }
            if piece.moves || self.entries != self.old.entries {
                let mut table = DynamicEntry::encode_all(encoding, &self.entries);
                table.resize(new.size as usize, 0);
                pieces.replace(Role::Dynamic, 0, table);
            }
        }
        self.warnings
    }

    /// On MIPS one entry holds a distance from itself, and so changes when it moves.
    fn follow_mips_debug_map(&mut self, table_shift: u64) {
        let position = |entries: &[DynamicEntry]| entries.iter().position(|entry| entry.tag == DT_MIPS_RLD_MAP_REL);
        if let (EM_MIPS, Some(old), Some(new)) =
            (self.elf.header.machine, position(&self.old.entries), position(&self.entries))
        {
            let entry_shift = (old as i64 - new as i64) * DynamicEntry::size(self.elf.encoding) as i64;
            let value = &mut self.entries[new].value;
            *value = value.wrapping_add(table_shift).wrapping_add_signed(entry_shift);
        }
    }
}
