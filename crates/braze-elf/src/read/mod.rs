//! Reads ELF files as the loader does: through the program headers, so that section headers are optional.
//!
//! A file is mapped, not read, so only the pages that a caller asks about are ever touched.

pub mod consts;
mod demands;
mod dynamic;
mod encoding;
pub(crate) mod hash;
mod records;
mod references;
mod relocations;
mod versions;

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memmap2::Mmap;

use self::consts::*;
pub use self::dynamic::Dynamic;
pub use self::encoding::Encoding;
pub(crate) use self::records::Record;
pub use self::records::{DynamicEntry, Header, Section, Segment, Symbol};
pub use self::references::{Holder, Reference};
pub(crate) use self::relocations::RelocationTable;
pub use self::versions::{NeededVersion, VersionDefinition, VersionNeed};
use crate::Fault;

pub const MAGIC: &[u8] = b"\x7fELF";

/// The bytes of a regular file, mapped read-only.
pub struct Mapped {
    map: Mmap,
    /// Device and inode.
    pub(crate) identity: (u64, u64),
}

impl Mapped {
    pub fn open(path: &Path) -> Result<Mapped, Fault> {
        Ok(Mapped::with_file(path)?.0)
    }

    pub(crate) fn with_file(path: &Path) -> Result<(Mapped, File), Fault> {
        // Opening a pipe would block, so look first.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            let reason = if metadata.is_dir() { "it is a directory" } else { "it is a device or a pipe" };
            return Err(Fault::NotElf(reason));
        }
        let file = File::open(path)?;
        Ok((Mapped { map: map_read_only(&file)?, identity: (metadata.dev(), metadata.ino()) }, file))
    }
}

#[allow(unsafe_code)]
fn map_read_only(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapping is only read, through bounds-checked slices. As for any linker, a file must not be
    // truncated while it is being read; our own edits replace files and never write into them.
    unsafe { Mmap::map(file) }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

/// What a file runs on. Files of different machines cannot share a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    pub code: u16,
    pub encoding: Encoding,
}

impl Machine {
    /// The name that Debian's library directories start with.
    pub fn name(self) -> &'static str {
        let Encoding { is_64_bit, is_big_endian } = self.encoding;
        match self.code {
            EM_X86_64 => "x86_64",
            EM_386 => "i386",
            EM_AARCH64 => "aarch64",
            EM_ARM => "arm",
            EM_PPC => "powerpc",
            EM_PPC64 if is_big_endian => "powerpc64",
            EM_PPC64 => "powerpc64le",
            EM_S390 => "s390x",
            EM_RISCV if is_64_bit => "riscv64",
            EM_LOONGARCH => "loongarch64",
            EM_MIPS => "mips",
            _ => "unknown",
        }
    }

    pub fn is_gpu_code(code: u16) -> bool {
        matches!(code, EM_AMDGPU | EM_CUDA)
    }
}

/// An ELF file whose header and program headers have been checked against its size.
pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub header: Header,
    pub segments: Vec<Segment>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>, Fault> {
        let encoding = encoding_of(bytes)?;
        let header = Header::decode(encoding, slice(bytes, 0, Header::size(encoding) as u64, "its header")?);
        let mut segments = Vec::new();
        if header.segment_count > 0 {
            if usize::from(header.segment_size) != Segment::size(encoding) {
                return Err(Fault::Damaged("its program headers have the wrong size"));
            }
            let size = u64::from(header.segment_count) * u64::from(header.segment_size);
            let table = slice(bytes, header.segments_offset, size, "its program header table")?;
            segments.extend(Segment::decode_all(encoding, table));
        }
        for segment in segments.iter().filter(|segment| segment.kind == PT_LOAD) {
            slice(bytes, segment.offset, segment.file_size, "a segment")?;
            if segment.file_size > segment.memory_size || segment.address.checked_add(segment.memory_size).is_none() {
                return Err(Fault::Damaged("a segment has an impossible size"));
            }
        }
        Ok(Elf { bytes, encoding, header, segments })
    }

    pub fn machine(&self) -> Machine {
        Machine { code: self.header.machine, encoding: self.encoding }
    }

    pub fn segment(&self, kind: u32) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == PT_LOAD)
    }

    pub fn segment_bytes(&self, segment: &Segment) -> Result<&'a [u8], Fault> {
        slice(self.bytes, segment.offset, segment.file_size, "a segment")
    }

    /// The program that the kernel starts in order to load this one.
    pub fn interpreter(&self) -> Result<Option<&'a [u8]>, Fault> {
        let segment = self.segment(PT_INTERP).filter(|segment| segment.file_size > 0);
        segment.map(|segment| text_at(self.segment_bytes(segment)?, 0)).transpose()
    }

    /// The dynamic table, which static programs and object files lack.
    pub fn dynamic(&self) -> Result<Option<Dynamic<'a>>, Fault> {
        if self.is_debug_only() {
            return Ok(None);
        }
        if let Some(segment) = self.segment(PT_DYNAMIC) {
            return Dynamic::parse(self, segment.address, segment.file_size).map(Some);
        }
        // A linker script can leave it without a program header. The loader refuses such a file, but tools read it.
        let section = self.sections().unwrap_or_default().into_iter().find(|section| section.kind == SHT_DYNAMIC);
        section.map(|section| Dynamic::parse(self, section.address, section.size)).transpose()
    }

    /// Whether it is what `objcopy --only-keep-debug` leaves: the headers, without what they describe.
    pub fn is_debug_only(&self) -> bool {
        self.segment(PT_DYNAMIC).is_some_and(|segment| segment.file_size == 0)
    }

    /// Where in the file the byte at `address` lies, and what follows it in its segment.
    pub(crate) fn table_at(&self, address: u64) -> Result<Table<'a>, Fault> {
        let holds = |load: &&Segment| (load.address..load.address + load.file_size).contains(&address);
        let load = self.loads().find(holds).ok_or(Fault::Damaged("a dynamic table lies outside every segment"))?;
        let start = address - load.address;
        Ok(Table { offset: load.offset + start, bytes: &self.segment_bytes(load)?[start as usize..] })
    }

    pub fn sections(&self) -> Result<Vec<Section>, Fault> {
        let Header { sections_offset, section_size, section_count, .. } = self.header;
        if sections_offset == 0 {
            return Ok(Vec::new());
        }
        if usize::from(section_size) != Section::size(self.encoding) {
            return Err(Fault::Damaged("its section headers have the wrong size"));
        }
        let table = |count: u64| {
            slice(self.bytes, sections_offset, count.saturating_mul(section_size.into()), "its section header table")
        };
        // A count too large for the file header is kept in the first section header.
        let count = match section_count {
            0 => Section::decode(self.encoding, table(1)?).size,
            count => count.into(),
        };
        Ok(Section::decode_all(self.encoding, table(count)?).collect())
    }

    /// Every section with its name.
    pub fn named_sections(&self) -> Result<Vec<(&'a [u8], Section)>, Fault> {
        let sections = self.sections()?;
        let index = match (self.header.section_names, sections.first()) {
            (SHN_UNDEF, _) | (_, None) => return Ok(Vec::new()),
            (SHN_XINDEX, Some(first)) => first.link as usize,
            (index, _) => index.into(),
        };
        let names = self.section_bytes(sections.get(index).ok_or(Fault::Damaged("its section names are missing"))?)?;
        sections.into_iter().map(|section| Ok((text_at(names, section.name.into())?, section))).collect()
    }

    pub fn section_bytes(&self, section: &Section) -> Result<&'a [u8], Fault> {
        slice(self.bytes, section.offset, section.file_size(), "a section")
    }
}

/// Bytes of the file, and where they start in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Table<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
}

impl<'a> Table<'a> {
    /// The `size` bytes that begin `start` bytes in.
    pub fn part(self, start: u64, size: u64) -> Result<Table<'a>, Fault> {
        let bytes = within(self.bytes, start, size).ok_or(Fault::Damaged("a dynamic table overruns its segment"))?;
        Ok(Table { offset: self.offset + start, bytes })
    }
}

fn encoding_of(bytes: &[u8]) -> Result<Encoding, Fault> {
    if !bytes.starts_with(MAGIC) {
        return Err(Fault::NotElf(describe_other(bytes)));
    }
    match slice(bytes, 0, 6, "its header")?[4..] {
        [class @ 1..=2, order @ 1..=2] => Ok(Encoding { is_64_bit: class == 2, is_big_endian: order == 2 }),
        _ => Err(Fault::Damaged("its word size or byte order is unknown")),
    }
}

/// Names the things that are commonly mistaken for a library or a program.
fn describe_other(bytes: &[u8]) -> &'static str {
    let start = &bytes[..bytes.len().min(512)];
    let holds = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    match start {
        [] => "it is empty",
        [b'#', b'!', ..] => "it is a script",
        [b'!', b'<', ..] => "it is a static archive",
        _ if holds("git-lfs") => "it is a Git LFS pointer",
        _ if holds("GROUP") || holds("INPUT") => "it is a linker script",
        _ => "it does not start with the ELF signature",
    }
}

/// The `size` bytes at `offset`, if `bytes` reaches that far.
pub fn within(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

fn slice<'a>(file: &'a [u8], offset: u64, size: u64, part: &'static str) -> Result<&'a [u8], Fault> {
    let truncated = Fault::Truncated { part, end: offset.saturating_add(size), size: file.len() as u64 };
    if size == 0 { Ok(&[]) } else { within(file, offset, size).ok_or(truncated) }
}

/// The NUL-terminated string at `offset` of a string table.
pub(crate) fn text_at(strings: &[u8], offset: u64) -> Result<&[u8], Fault> {
    let rest = usize::try_from(offset).ok().and_then(|offset| strings.get(offset..)).unwrap_or_default();
    let length = memchr::memchr(0, rest).ok_or(Fault::Damaged("a name lies outside its string table"))?;
    Ok(&rest[..length])
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
