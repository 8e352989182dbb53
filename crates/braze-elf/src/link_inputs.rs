//! What a link would take from its inputs: their symbols, and the weight of their debugging information.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::archive::ArchiveFile;

use crate::error::InFile;
use crate::read::consts::*;
use crate::read::{Elf, MAGIC, Mapped, Record, Section, Symbol, lossy, text_at};
use crate::{Error, Fault};

/// The global symbols of an object, an archive, a shared library or a program, by their mangled names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    /// Those of `defined` whose visibility keeps a shared library from exporting them.
    pub hidden: BTreeSet<String>,
    /// Needed and not weak. In an archive, what another member defines does not count.
    pub undefined: BTreeSet<String>,
}

/// Reads the symbol table of an object or of each member of an archive, and the dynamic one of a linked file.
pub fn symbols(path: &Path) -> Result<Symbols, Error> {
    let mut found = Symbols::default();
    for_each_object(path, |elf| {
        let (symbols, strings) = symbol_table(elf)?;
        for symbol in symbols.iter().filter(|symbol| !symbol.is_local()) {
            let name = lossy(text_at(strings, symbol.name.into())?);
            if symbol.is_defined() {
                found.hidden.extend(symbol.is_hidden().then(|| name.clone()));
                found.defined.insert(name);
            } else if !symbol.is_weak() {
                found.undefined.insert(name);
            }
        }
        Ok(())
    })?;
    found.undefined.retain(|name| !found.defined.contains(name));
    Ok(found)
}

fn symbol_table<'a>(elf: &Elf<'a>) -> Result<(Vec<Symbol>, &'a [u8]), Fault> {
    if let Some(dynamic) = elf.dynamic()? {
        return Ok((dynamic.all_symbols(elf)?, dynamic.strings.bytes));
    }
    let sections = elf.sections()?;
    let Some(table) = sections.iter().find(|section| section.kind == SHT_SYMTAB) else { return Ok((Vec::new(), &[])) };
    let strings = sections.get(table.link as usize).ok_or(Fault::Damaged("its symbol names are missing"))?;
    Ok((Symbol::decode_all(elf.encoding, elf.section_bytes(table)?).collect(), elf.section_bytes(strings)?))
}

/// The DWARF in an object, in all members of an archive, or in a linked file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugInfo {
    /// The size of each `.debug_*` section before any compression, which is what a link adds up.
    /// Sections in groups are left out, as a link keeps only one copy of each.
    pub sections: BTreeMap<String, u64>,
    /// Whether some object's first unit has 32-bit offsets, which cannot reach past 4 GiB.
    pub has_dwarf32: bool,
    pub has_dwarf64: bool,
}

/// Reads only section headers and the first bytes of each `.debug_info`.
pub fn debug_info(path: &Path) -> Result<DebugInfo, Error> {
    let mut info = DebugInfo::default();
    for_each_object(path, |elf| {
        for (name, section) in elf.named_sections()? {
            if !name.starts_with(b".debug_") || name.ends_with(b".dwo") || section.flags & SHF_GROUP != 0 {
                continue;
            }
            let size = info.sections.entry(lossy(name)).or_default();
            *size = size.saturating_add(uncompressed_size(elf, &section)?);
            if name == b".debug_info" {
                match first_length(elf, &section)? {
                    Some([0xff, 0xff, 0xff, 0xff]) => info.has_dwarf64 = true,
                    Some([0, 0, 0, 0]) | None => {}
                    Some(_) => info.has_dwarf32 = true,
                }
            }
        }
        Ok(())
    })?;
    Ok(info)
}

fn uncompressed_size(elf: &Elf, section: &Section) -> Result<u64, Fault> {
    if section.flags & SHF_COMPRESSED == 0 {
        return Ok(section.size);
    }
    let word = elf.encoding.word();
    let size = elf.encoding.get_at(elf.section_bytes(section)?, word, word);
    size.ok_or(Fault::Damaged("a compressed section has no header"))
}

/// The first four bytes of a section, which in DWARF tell the two formats apart.
fn first_length(elf: &Elf, section: &Section) -> Result<Option<[u8; 4]>, Fault> {
    let bytes = elf.section_bytes(section)?;
    if section.flags & SHF_COMPRESSED == 0 {
        return Ok(bytes.first_chunk().copied());
    }
    let stream = bytes.get(3 * elf.encoding.word()..).unwrap_or_default();
    Ok(crate::compressed::head(stream, 4).first_chunk().copied())
}

/// Visits the file itself, or each ELF member if it is an archive. Members such as LLVM bitcode are passed over.
fn for_each_object(path: &Path, mut visit: impl FnMut(&Elf) -> Result<(), Fault>) -> Result<(), Error> {
    let file = Mapped::open(path).in_file(path)?;
    let mut visit_bytes = |bytes: &[u8]| visit(&Elf::parse(bytes)?);
    if !file.starts_with(b"!<") {
        return visit_bytes(&file).in_file(path);
    }
    let damaged = |error| Fault::Refused(format!("damaged archive: {error}"));
    for member in ArchiveFile::parse(&*file).map_err(damaged).in_file(path)?.members() {
        let member = member.map_err(damaged).in_file(path)?;
        let outside;
        let bytes = if member.is_thin() {
            let member_path = path.with_file_name(OsStr::from_bytes(member.name()));
            outside = Mapped::open(&member_path).in_file(&member_path)?;
            &outside
        } else {
            member.data(&*file).map_err(damaged).in_file(path)?
        };
        if bytes.starts_with(MAGIC) {
            visit_bytes(bytes).in_file(path)?;
        }
    }
    Ok(())
}

/// A C++ symbol as the source spells it. Any other name comes back as it is.
pub fn demangle(name: &str) -> String {
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.to_owned())
}
