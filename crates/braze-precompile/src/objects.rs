//! Whether two objects mean the same, when each function and variable has a section of its own.
//!
//! The order of sections, the numbers of local labels and the layout of pools of constants are all free. So a section is
//! its bytes and what they refer to, and a reference is to a name, to a constant, or to another such section.

use std::collections::BTreeMap;

use braze_core::{Digest, Hasher};
use object::{
    File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind, RelocationTarget, Section, SectionKind,
};

/// Fails with the name of the first part that differs.
pub fn compare_objects(one: &[u8], another: &[u8]) -> Result<(), String> {
    if one == another {
        return Ok(());
    }
    let unreadable = |_| "an object that is not ELF".to_owned();
    let one = meanings(one).map_err(unreadable)?;
    let another = meanings(another).map_err(unreadable)?;
    match one.keys().chain(another.keys()).find(|name| one.get(*name) != another.get(*name)) {
        Some(name) => Err(name.clone()),
        None => Ok(()),
    }
}

/// Several sections may have one name, once their numbers are off.
fn meanings(bytes: &[u8]) -> object::Result<BTreeMap<String, Vec<[u8; 32]>>> {
    let file = File::parse(bytes)?;
    let mut meanings: BTreeMap<String, Vec<[u8; 32]>> = BTreeMap::new();
    for section in file.sections() {
        let name = section.name()?;
        let own_kinds = [".text.", ".data.", ".bss.", ".tdata.", ".tbss.", ".rodata.", ".init_array", ".fini_array"];
        if own_kinds.iter().any(|start| name.starts_with(start)) && !is_pool(&section) {
            meanings.entry(without_numbers(name)).or_default().push(meaning(&file, &section)?.0);
        }
    }
    for symbol in file.symbols().filter(|symbol| !symbol.is_local()) {
        let traits = Digest::of([symbol.is_undefined(), symbol.is_weak()].map(u8::from));
        meanings.entry(symbol.name()?.to_owned()).or_default().push(traits.0);
    }
    for alike in meanings.values_mut() {
        alike.sort_unstable();
    }
    Ok(meanings)
}

fn is_pool(section: &Section) -> bool {
    let name = section.name().unwrap_or_default();
    name == ".rodata" || name.contains(".str1.") || name.contains(".str4.") || name.starts_with(".rodata.cst")
}

/// The compiler numbers its clones and labels, as in `f.isra.0` and `.L.str.12`.
fn without_numbers(name: &str) -> String {
    name.split('.').filter(|piece| piece.parse::<u64>().is_err()).collect::<Vec<_>>().join(".")
}

fn meaning(file: &File, section: &Section) -> object::Result<Digest> {
    let mut hasher = Hasher::default();
    hasher.number(section.size()).field(section.data()?);
    for (offset, relocation) in section.relocations() {
        hasher.number(offset);
        add_target(file, &relocation, &mut hasher)?;
    }
    Ok(hasher.finish())
}

fn add_target(file: &File, relocation: &Relocation, hasher: &mut Hasher) -> object::Result<()> {
    let RelocationTarget::Symbol(index) = relocation.target() else { return Ok(()) };
    let symbol = file.symbol_by_index(index)?;
    let Some(index) = symbol.section_index().filter(|_| symbol.is_local()) else {
        hasher.field(symbol.name_bytes()?).number(relocation.addend() as u64);
        return Ok(());
    };
    let section = file.section_by_index(index)?;
    if !is_pool(&section) {
        hasher
            .field(without_numbers(section.name()?))
            .number(symbol.address().wrapping_add_signed(relocation.addend()));
        return Ok(());
    }
    // An offset from the instruction counts from the end of the field that holds it.
    let field = if relocation.kind() == RelocationKind::Relative { relocation.size() / 8 } else { 0 };
    let start = symbol.address().wrapping_add_signed(relocation.addend() + i64::from(field));
    let rest = section.data()?.get(start as usize..).unwrap_or_default();
    let length = match section.name()?.strip_prefix(".rodata.cst").and_then(|size| size.parse().ok()) {
        Some(size) if section.kind() != SectionKind::ReadOnlyString => size,
        _ => memchr::memchr(0, rest).unwrap_or(rest.len()),
    };
    hasher.field(rest.get(..length).unwrap_or(rest));
    Ok(())
}
