//! The names and paths among a file's constants.

use std::collections::BTreeSet;

use braze_elf::loader::Object;
use braze_elf::read::consts::{PF_W, PF_X};
use memchr::memmem;

const MAX_PATH: usize = 4096;

/// The file's constant data: no code, and no GPU code.
fn constants(object: &Object) -> Vec<&[u8]> {
    let elf = object.elf();
    let sections = elf.named_sections().unwrap_or_default();
    if sections.is_empty() {
        let read_only = elf.loads().filter(|load| load.flags & (PF_W | PF_X) == 0);
        return read_only.filter_map(|load| elf.segment_bytes(load).ok()).collect();
    }
    let constant = sections.iter().filter(|(name, _)| name.starts_with(b".rodata") || name.starts_with(b".lrodata"));
    constant.filter_map(|(_, section)| elf.section_bytes(section).ok()).collect()
}

/// The C strings that hold `needle` and could be paths.
pub(crate) fn strings_with<'a>(object: &'a Object, needle: &str) -> BTreeSet<&'a str> {
    let is_path_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/._+-".contains(byte);
    let mut strings = BTreeSet::new();
    for bytes in constants(object) {
        let mut done = 0;
        for at in memmem::find_iter(bytes, needle) {
            if at < done {
                continue;
            }
            let start = at - bytes[done..at].iter().rev().take(MAX_PATH).take_while(is_path_byte).count();
            done = at + bytes[at..].iter().take_while(is_path_byte).count();
            let starts_string = bytes[..start].last().is_none_or(|byte| !byte.is_ascii_graphic() && *byte != b' ');
            if starts_string && bytes.get(done) == Some(&0) && done - start <= MAX_PATH {
                strings.extend(std::str::from_utf8(&bytes[start..done]));
            }
        }
    }
    strings
}
