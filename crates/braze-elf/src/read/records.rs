//! The fixed-size records of an ELF file, to and from bytes.

use std::ops::Range;

use super::consts::*;
use super::encoding::Encoding;

/// A record whose size and field order depend on the file's word size.
pub(crate) trait Record: Sized {
    fn size(encoding: Encoding) -> usize;
    fn decode(encoding: Encoding, bytes: &[u8]) -> Self;
    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>);

    fn decode_all(encoding: Encoding, table: &[u8]) -> impl Iterator<Item = Self> {
        table.chunks_exact(Self::size(encoding)).map(move |bytes| Self::decode(encoding, bytes))
    }

    fn encode_all(encoding: Encoding, records: &[Self]) -> Vec<u8> {
        let mut out = Vec::with_capacity(records.len() * Self::size(encoding));
        records.iter().for_each(|record| record.encode(encoding, &mut out));
        out
    }
}

/// Declares a record by its fields, in the order that a file of 64 bits has them in. A `u64` is a word.
/// If a file of 32 bits has another order, that follows.
macro_rules! record {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty,)+ }) => {
        record! { $(#[$doc])* struct $name { $($field: $type,)+ } in 32 bits: $($field),+ }
    };
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty,)+ } in 32 bits: $($narrow:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $(pub $field: $type,)+
        }

        impl Record for $name {
            fn size(encoding: Encoding) -> usize {
                0 $(+ encoding.width_of::<$type>())+
            }

            fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
                let mut fields = encoding.fields(bytes);
                if encoding.is_64_bit {
                    Self { $($field: fields.read()),+ }
                } else {
                    Self { $($narrow: fields.read()),+ }
                }
            }

            fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
                if encoding.is_64_bit {
                    $(encoding.push(out, self.$field);)+
                } else {
                    $(encoding.push(out, self.$narrow);)+
                }
            }
        }
    };
}
pub(super) use record;

record! {
    /// The file header.
    struct Header {
        magic: u32,
        class: u8,
        byte_order: u8,
        ident_version: u8,
        os_abi: u8,
        abi_version_and_padding: u32,
        padding: u32,
        kind: u16,
        machine: u16,
        version: u32,
        entry: u64,
        segments_offset: u64,
        sections_offset: u64,
        flags: u32,
        header_size: u16,
        segment_size: u16,
        segment_count: u16,
        section_size: u16,
        section_count: u16,
        section_names: u16,
    }
}

record! {
    /// A program header.
    struct Segment {
        kind: u32,
        flags: u32,
        offset: u64,
        address: u64,
        physical_address: u64,
        file_size: u64,
        memory_size: u64,
        align: u64,
    }
    in 32 bits: kind, offset, address, physical_address, file_size, memory_size, flags, align
}

impl Segment {
    pub fn file_range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.file_size)
    }
}

record! {
    /// A section header.
    struct Section {
        name: u32,
        kind: u32,
        flags: u64,
        address: u64,
        offset: u64,
        size: u64,
        link: u32,
        info: u32,
        align: u64,
        entry_size: u64,
    }
}

impl Section {
    /// How many bytes of the file the section takes.
    pub fn file_size(&self) -> u64 {
        if self.kind == SHT_NOBITS || self.kind == 0 { 0 } else { self.size }
    }

    pub fn file_range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.file_size())
    }
}

record! {
    /// An entry of the dynamic table.
    struct DynamicEntry {
        tag: u64,
        value: u64,
    }
}

impl DynamicEntry {
    /// Whether the value is an offset into the dynamic strings.
    pub fn is_text(&self) -> bool {
        matches!(self.tag, DT_NEEDED | DT_SONAME | DT_RPATH | DT_RUNPATH | DT_AUXILIARY | DT_FILTER)
            || matches!(self.tag, DT_CONFIG | DT_AUDIT | DT_DEPAUDIT)
    }
}

record! {
    /// An entry of a symbol table.
    struct Symbol {
        name: u32,
        info: u8,
        other: u8,
        section: u16,
        value: u64,
        size: u64,
    }
    in 32 bits: name, value, size, info, other, section
}

impl Symbol {
    pub fn is_defined(&self) -> bool {
        self.section != SHN_UNDEF
    }

    pub fn is_section(&self) -> bool {
        self.info & 0xf == STT_SECTION
    }

    pub fn is_weak(&self) -> bool {
        self.info >> 4 == STB_WEAK
    }

    pub fn is_local(&self) -> bool {
        self.info >> 4 == STB_LOCAL
    }

    /// Whether the symbol's visibility is hidden or internal, which keeps it inside one linked file.
    pub fn is_hidden(&self) -> bool {
        matches!(self.other & 3, 1 | 2)
    }
}
