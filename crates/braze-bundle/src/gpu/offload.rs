//! Clang's offload bundle, as HIP uses it: a table of names, offsets and sizes, and then the parts.
//!
//! A compressed one is a header, and then a whole plain one as a single stream.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::rc::Rc;

use braze_elf::compressed;
use braze_elf::edit::Fill;
use braze_elf::read::{lossy, within};
use md5::{Digest, Md5};
use memchr::memmem;

use super::{Container, Format, Part, Target, number};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// Enough for the table of a container with hundreds of architectures.
const TABLE_LIMIT: u64 = 32 * 1024;
/// Clang aligns parts to this, so that they can be mapped.
const PAGE: u64 = 4096;

/// What the header of a compressed bundle says.
#[derive(Clone, Copy)]
pub(super) struct Compressed {
    version: u16,
    pub full_size: u64,
}

impl Compressed {
    /// Version 1 gives only the full size. Version 2 puts the container's own first, and version 3 widens both.
    fn header(self, method: &[u8], size: u64, hash: &[u8]) -> Vec<u8> {
        let sizes = match self.version {
            1 => (self.full_size as u32).to_le_bytes().to_vec(),
            2 => [size as u32, self.full_size as u32].map(u32::to_le_bytes).concat(),
            _ => [size, self.full_size].map(u64::to_le_bytes).concat(),
        };
        [COMPRESSED_MAGIC, &self.version.to_le_bytes(), method, &sizes, hash].concat()
    }

    fn header_size(self) -> usize {
        self.header(&[0; 2], 0, &[0; 8]).len()
    }
}

pub(super) fn read(bytes: &[u8]) -> Option<Container<'_>> {
    if !bytes.starts_with(COMPRESSED_MAGIC) {
        let (parts, size) = read_table(bytes)?;
        return Some(Container { start: 0, bytes: within(bytes, 0, size)?, format: Format::Offload, parts });
    }
    let version = number(bytes, 4, 2)? as u16;
    let (size, full_size) = match version {
        1 => (20 + stream_size(bytes.get(20..)?)? as u64, number(bytes, 8, 4)?),
        2 => (number(bytes, 8, 4)?, number(bytes, 12, 4)?),
        3 => (number(bytes, 8, 8)?, number(bytes, 16, 8)?),
        _ => return None,
    };
    let header = Compressed { version, full_size };
    let bytes = within(bytes, 0, size)?;
    let (parts, end) = read_table(&compressed::head(bytes.get(header.header_size()..)?, TABLE_LIMIT))?;
    (end <= full_size).then_some(Container { start: 0, bytes, format: Format::CompressedOffload(header), parts })
}

/// A zlib stream does not tell its size, so it is taken to last until the next container.
fn stream_size(stream: &[u8]) -> Option<usize> {
    if compressed::is_zstd(stream) {
        return zstd::zstd_safe::find_frame_compressed_size(stream).ok();
    }
    Some(memmem::find(stream, COMPRESSED_MAGIC).unwrap_or(stream.len()))
}

/// The parts of a plain bundle in the order of their offsets, and its size.
fn read_table(bytes: &[u8]) -> Option<(Vec<Part>, u64)> {
    let count = number(bytes.strip_prefix(MAGIC)?, 0, 8)?;
    let mut at = MAGIC.len() + 8;
    let mut parts = Vec::new();
    for _ in 0..count {
        let start = number(bytes, at, 8)?;
        let range = start..start.checked_add(number(bytes, at + 8, 8)?)?;
        let name = within(bytes, at as u64 + 24, number(bytes, at + 16, 8)?)?;
        at += 24 + name.len();
        let target = memmem::find(name, b"gfx").map(|start| Target::Amd(lossy(&name[start..])));
        parts.push(Part { target, range, name: name.to_vec() });
    }
    parts.sort_by_key(|part| (part.range.start, part.range.end));
    let size = parts.iter().map(|part| part.range.end).fold(at as u64, u64::max);
    Some((parts, size))
}

/// A plain bundle of some parts.
struct Layout {
    table: Vec<u8>,
    starts: Vec<u64>,
    size: u64,
}

fn lay_out(parts: &[&Part]) -> Layout {
    let mut table = [MAGIC, &(parts.len() as u64).to_le_bytes()].concat();
    let mut size = (table.len() + parts.iter().map(|part| 24 + part.name.len()).sum::<usize>()) as u64;
    let mut starts = Vec::new();
    for part in parts {
        let align = 1 << (part.range.start | PAGE).trailing_zeros();
        let start = size.next_multiple_of(align);
        table.extend([start, part.size(), part.name.len() as u64].map(u64::to_le_bytes).concat());
        table.extend(&part.name);
        starts.push(start);
        size = start + part.size();
    }
    Layout { table, starts, size }
}

/// A container of the `kept` parts of the plain one at `offset` of the file.
pub(super) fn rebuild(offset: u64, kept: &[&Part]) -> Vec<(u64, Fill)> {
    let Layout { table, starts, .. } = lay_out(kept);
    let parts = kept.iter().map(|part| Fill::Old(offset + part.range.start..offset + part.range.end));
    starts.into_iter().zip(parts).chain([(0, Fill::Bytes(table))]).collect()
}

/// A container of the `kept` parts of a compressed one. Its stream is appended to `spool`, so no part is in memory.
pub(super) fn recompress(
    old: &[u8],
    header: Compressed,
    kept: &[&Part],
    spool: &Rc<File>,
) -> io::Result<Vec<(u64, Fill)>> {
    let layout = lay_out(kept);
    let stream = &old[header.header_size()..];
    let mut file = &**spool;
    let start = file.stream_position()?;
    let hash = if compressed::is_zstd(stream) {
        let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.set_pledged_src_size(Some(layout.size))?;
        // The code for two architectures is much alike, and megabytes apart.
        encoder.long_distance_matching(kept.iter().filter(|part| part.target.is_some()).count() > 1)?;
        let hash = copy_parts(stream, kept, &layout, &mut encoder)?;
        encoder.finish()?;
        hash
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(file, flate2::Compression::default());
        let hash = copy_parts(stream, kept, &layout, &mut encoder)?;
        encoder.finish()?;
        hash
    };
    let end = file.stream_position()?;
    let header_size = header.header_size() as u64;
    let header =
        Compressed { full_size: layout.size, ..header }.header(&old[6..8], header_size + end - start, &hash[..8]);
    Ok(vec![(0, Fill::Bytes(header)), (header_size, Fill::From(spool.clone(), start..end))])
}

/// Writes the plain bundle of `layout`. Returns its MD5, by whose start ROCm's cache of unpacked code knows it.
fn copy_parts(stream: &[u8], parts: &[&Part], layout: &Layout, out: &mut dyn Write) -> io::Result<[u8; 16]> {
    let mut old = compressed::reader(stream)?;
    let mut out = Hashing { out, hash: Md5::new() };
    out.write_all(&layout.table)?;
    let mut read = 0;
    let mut written = layout.table.len() as u64;
    for (part, start) in parts.iter().zip(&layout.starts) {
        let skipped = part.range.start.checked_sub(read).ok_or_else(|| io::Error::other("its parts overlap"))?;
        io::copy(&mut old.by_ref().take(skipped), &mut io::sink())?;
        io::copy(&mut io::repeat(0).take(start - written), &mut out)?;
        if io::copy(&mut old.by_ref().take(part.size()), &mut out)? != part.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        read = part.range.end;
        written = start + part.size();
    }
    Ok(out.hash.finalize().into())
}

struct Hashing<'a> {
    out: &'a mut dyn Write,
    hash: Md5,
}

impl Write for Hashing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.hash.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
