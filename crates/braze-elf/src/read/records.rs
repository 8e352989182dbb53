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

/// The file header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub ident: [u8; 16],
    pub kind: u16,
    pub machine: u16,
    pub version: u32,
    pub entry: u64,
    pub segments_offset: u64,
    pub sections_offset: u64,
    pub flags: u32,
    pub header_size: u16,
    pub segment_size: u16,
    pub segment_count: u16,
    pub section_size: u16,
    pub section_count: u16,
    pub section_names: u16,
}

impl Record for Header {
    fn size(encoding: Encoding) -> usize {
        encoding.pick(52, 64)
    }

    fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
        let mut fields = encoding.fields(bytes);
        Header {
            ident: std::array::from_fn(|_| fields.u8()),
            kind: fields.u16(),
            machine: fields.u16(),
            version: fields.u32(),
            entry: fields.word(),
            segments_offset: fields.word(),
            sections_offset: fields.word(),
            flags: fields.u32(),
            header_size: fields.u16(),
            segment_size: fields.u16(),
            segment_count: fields.u16(),
            section_size: fields.u16(),
            section_count: fields.u16(),
            section_names: fields.u16(),
        }
    }

    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        out.extend(self.ident);
        encoding.push(out, 2, self.kind.into());
        encoding.push(out, 2, self.machine.into());
        encoding.push(out, 4, self.version.into());
        for word in [self.entry, self.segments_offset, self.sections_offset] {
            encoding.push(out, encoding.word(), word);
        }
        encoding.push(out, 4, self.flags.into());
        let segments = [self.header_size, self.segment_size, self.segment_count];
        for half in segments.into_iter().chain([self.section_size, self.section_count, self.section_names]) {
            encoding.push(out, 2, half.into());
        }
    }
}

/// A program header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub physical_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Segment {
    pub fn file_range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.file_size)
    }
}

impl Record for Segment {
    fn size(encoding: Encoding) -> usize {
        encoding.pick(32, 56)
    }

    fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
        let mut fields = encoding.fields(bytes);
        let kind = fields.u32();
        let early_flags = encoding.is_64_bit.then(|| fields.u32());
        let [offset, address, physical_address, file_size, memory_size] = std::array::from_fn(|_| fields.word());
        let flags = early_flags.unwrap_or_else(|| fields.u32());
        Segment { kind, flags, offset, address, physical_address, file_size, memory_size, align: fields.word() }
    }

    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        encoding.push(out, 4, self.kind.into());
        if encoding.is_64_bit {
            encoding.push(out, 4, self.flags.into());
        }
        for word in [self.offset, self.address, self.physical_address, self.file_size, self.memory_size] {
            encoding.push(out, encoding.word(), word);
        }
        if !encoding.is_64_bit {
            encoding.push(out, 4, self.flags.into());
        }
        encoding.push(out, encoding.word(), self.align);
    }
}

/// A section header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub name: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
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

impl Record for Section {
    fn size(encoding: Encoding) -> usize {
        encoding.pick(40, 64)
    }

    fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
        let mut fields = encoding.fields(bytes);
        Section {
            name: fields.u32(),
            kind: fields.u32(),
            flags: fields.word(),
            address: fields.word(),
            offset: fields.word(),
            size: fields.word(),
            link: fields.u32(),
            info: fields.u32(),
            align: fields.word(),
            entry_size: fields.word(),
        }
    }

    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        encoding.push(out, 4, self.name.into());
        encoding.push(out, 4, self.kind.into());
        for word in [self.flags, self.address, self.offset, self.size] {
            encoding.push(out, encoding.word(), word);
        }
        encoding.push(out, 4, self.link.into());
        encoding.push(out, 4, self.info.into());
        encoding.push(out, encoding.word(), self.align);
        encoding.push(out, encoding.word(), self.entry_size);
    }
}

/// An entry of the dynamic table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicEntry {
    pub tag: u64,
    pub value: u64,
}

impl DynamicEntry {
    /// Whether the value is an offset into the dynamic strings.
    pub fn is_text(&self) -> bool {
        matches!(self.tag, DT_NEEDED | DT_SONAME | DT_RPATH | DT_RUNPATH | DT_AUXILIARY | DT_FILTER)
            || matches!(self.tag, DT_CONFIG | DT_AUDIT | DT_DEPAUDIT)
    }
}

impl Record for DynamicEntry {
    fn size(encoding: Encoding) -> usize {
        2 * encoding.word()
    }

    fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
        let mut fields = encoding.fields(bytes);
        DynamicEntry { tag: fields.word(), value: fields.word() }
    }

    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        encoding.push(out, encoding.word(), self.tag);
        encoding.push(out, encoding.word(), self.value);
    }
}

/// An entry of a symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: u32,
    pub info: u8,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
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

impl Record for Symbol {
    fn size(encoding: Encoding) -> usize {
        encoding.pick(16, 24)
    }

    fn decode(encoding: Encoding, bytes: &[u8]) -> Self {
        let mut fields = encoding.fields(bytes);
        let name = fields.u32();
        let early_place = (!encoding.is_64_bit).then(|| (fields.word(), fields.word()));
        let (info, other, section) = (fields.u8(), fields.u8(), fields.u16());
        let (value, size) = early_place.unwrap_or_else(|| (fields.word(), fields.word()));
        Symbol { name, info, other, section, value, size }
    }

    fn encode(&self, encoding: Encoding, out: &mut Vec<u8>) {
        let place = [(encoding.word(), self.value), (encoding.word(), self.size)];
        let kind = [(1, self.info.into()), (1, self.other.into()), (2, self.section.into())];
        let (first, second): (&[_], &[_]) = encoding.pick((&place, &kind), (&kind, &place));
        encoding.push(out, 4, self.name.into());
        first.iter().chain(second).for_each(|&(width, value)| encoding.push(out, width, value));
    }
}
