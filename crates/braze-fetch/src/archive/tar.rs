//! Reading tar files, and writing the one kind that braze needs.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use tar::EntryType;
use walkdir::WalkDir;

use super::destination::Destination;
use super::entry::{Entry, Whole, path_of};
use crate::compression::TrailingBytes;

const BLOCK_BYTES: u64 = 512;

pub fn unpack(reader: impl Read, destination: &mut Destination) -> io::Result<()> {
    let mut archive = tar::Archive::new(reader);
    for member in archive.entries()? {
        unpack_member(member?, destination)?;
    }
    // The compression's own checksum comes after the last entry.
    match io::copy(&mut archive.into_inner(), &mut io::sink()) {
        Err(cause) if !cause.get_ref().is_some_and(|inner| inner.is::<TrailingBytes>()) => Err(cause),
        _ => Ok(()),
    }
}

fn unpack_member(mut member: tar::Entry<impl Read>, destination: &mut Destination) -> io::Result<()> {
    let name = member.path()?.into_owned();
    let target = member.link_name()?.unwrap_or_default().into_owned();
    match member.header().entry_type() {
        EntryType::Directory => destination.add(&name, Entry::Folder),
        EntryType::Regular if name.as_os_str().as_bytes().ends_with(b"/") => destination.add(&name, Entry::Folder),
        EntryType::Symlink => destination.add(&name, Entry::Symlink(&target)),
        EntryType::Link => destination.add(&name, Entry::HardLink(&target)),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            unpack_file(&mut member, &name, destination)
        }
        // As in Bazel, these become empty files.
        EntryType::Block | EntryType::Char | EntryType::Fifo => unpack_file(&mut member, &name, destination),
        _ => Ok(()),
    }
}

fn unpack_file(member: &mut tar::Entry<impl Read>, name: &Path, destination: &mut Destination) -> io::Result<()> {
    let mut pax = HashMap::new();
    for record in member.pax_extensions()?.into_iter().flatten().flatten() {
        pax.insert(record.key().unwrap_or_default().to_owned(), record.value_bytes().to_vec());
    }
    let pax_text = |key: &str| str::from_utf8(pax.get(key)?).ok();
    let exact_time = pax_text("mtime").and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    let time = exact_time.or(member.header().mtime().ok().map(Duration::from_secs));
    let modified = time.and_then(|time| UNIX_EPOCH.checked_add(time));
    let mode = member.header().mode().unwrap_or(0o644);
    let size = member.size();
    let mut stored = Whole::new(member, size);

    if pax.contains_key("GNU.sparse.size") {
        return Err(io::Error::other(format!("'{}' is a sparse file in a format before 1.0", name.display())));
    }
    let real_size = pax_text("GNU.sparse.realsize").and_then(|text| text.parse().ok());
    match pax.get("GNU.sparse.name").zip(real_size) {
        Some((real_name, real_size)) => {
            let contents = &mut Sparse::new(stored, real_size)?;
            destination.add(path_of(real_name), Entry::File { contents, mode, modified })
        }
        None => destination.add(name, Entry::File { contents: &mut stored, mode, modified }),
    }
}

/// A sparse file in the pax format 1.0, which bsdtar writes unasked: a map of the parts that hold data, then those.
struct Sparse<R> {
    stored: R,
    position: u64,
    /// The parts still to come, then an empty one at the file's end.
    parts: VecDeque<std::ops::Range<u64>>,
}

impl<R: Read> Sparse<R> {
    fn new(mut stored: R, size: u64) -> io::Result<Self> {
        let damaged = || io::Error::other("the map of a sparse file is damaged");
        let mut map_bytes = 0;
        let mut number = || -> io::Result<u64> {
            let mut value = 0_u64;
            loop {
                let mut byte = [0];
                stored.read_exact(&mut byte)?;
                map_bytes += 1;
                if byte == *b"\n" {
                    return Ok(value);
                }
                let digit = char::from(byte[0]).to_digit(10).ok_or_else(damaged)?;
                value = value.saturating_mul(10).saturating_add(digit.into());
            }
        };
        let mut parts = VecDeque::new();
        let mut end = 0;
        for _ in 0..number()? {
            let start = number()?;
            let part = start..start.saturating_add(number()?);
            if part.start < end || part.end > size {
                return Err(damaged());
            }
            end = part.end;
            parts.push_back(part);
        }
        parts.push_back(size..size);
        let padding = u64::next_multiple_of(map_bytes, BLOCK_BYTES) - map_bytes;
        io::copy(&mut stored.by_ref().take(padding), &mut io::sink())?;
        Ok(Self { stored, position: 0, parts })
    }
}

impl<R: Read> Read for Sparse<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.parts.pop_front_if(|part| part.end == self.position).is_some() {}
        let count = match self.parts.front() {
            None => 0,
            Some(part) if self.position < part.start => io::repeat(0).take(part.start - self.position).read(buffer)?,
            Some(part) => {
                let left = part.end - self.position;
                Whole::new(&mut self.stored, left).read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

/// Writes a tar file of `folder` that depends only on the names, contents and executable bits in it.
pub fn pack(folder: &Path, archive: &Path) -> io::Result<()> {
    let mut builder = tar::Builder::new(io::BufWriter::new(File::create(archive)?));
    builder.follow_symlinks(false);
    builder.mode(tar::HeaderMode::Deterministic);
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.map_err(|cause| cause.into_io_error().expect("no link is followed, so none can loop"))?;
        builder.append_path_with_name(entry.path(), entry.path().strip_prefix(folder).map_err(io::Error::other)?)?;
    }
    builder.into_inner()?.flush()
}
