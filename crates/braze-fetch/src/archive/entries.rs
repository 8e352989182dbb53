//! Reading the entries of each archive format.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::ReadCache;
use object::read::archive::ArchiveFile;
use tar::EntryType;

use super::destination::{Destination, Entry};

fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

pub fn tar(reader: impl Read, destination: &mut Destination) -> io::Result<()> {
    let mut archive = tar::Archive::new(BufReader::with_capacity(1 << 17, reader));
    for member in archive.entries()? {
        let mut member = member?;
        let name = member.path()?.into_owned();
        let target = member.link_name()?.unwrap_or_default().into_owned();
        let (header, size) = (member.header(), member.size());
        let (mode, modified) = (header.mode().unwrap_or(0o644), header.mtime().ok());
        let entry = match header.entry_type() {
            EntryType::Directory => Entry::Folder,
            EntryType::Regular if name.as_os_str().as_bytes().ends_with(b"/") => Entry::Folder,
            EntryType::Symlink => Entry::Symlink(&target),
            EntryType::Link => Entry::HardLink(&target),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Entry::File { contents: &mut Whole(&mut member, size), mode, modified }
            }
            _ => continue,
        };
        destination.add(&name, entry)?;
    }
    // The compression's own checksum comes after the last entry.
    match io::copy(&mut archive.into_inner(), &mut io::sink()) {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(cause),
        _ => Ok(()),
    }
}

/// A reader that fails if it ends with some of the promised bytes still to come.
struct Whole<R>(R, u64);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1 = self.1.saturating_sub(count as u64);
        if count == 0 && self.1 > 0 && !buffer.is_empty() {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the archive is cut short"));
        }
        Ok(count)
    }
}

pub fn zip(file: File, destination: &mut Destination) -> io::Result<()> {
    const LONGEST_LINK: u64 = 4096;
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = path_of(member.name_raw()).to_owned();
        let mut target = Vec::new();
        let entry = if member.is_dir() {
            Entry::Folder
        } else if member.is_symlink() {
            member.take(LONGEST_LINK).read_to_end(&mut target)?;
            Entry::Symlink(path_of(&target))
        } else {
            let mode = member.unix_mode().filter(|mode| mode & 0o777 != 0).unwrap_or(0o755);
            Entry::File { contents: &mut member, mode, modified: None }
        };
        destination.add(&name, entry)?;
    }
    Ok(())
}

pub fn ar(file: File, destination: &mut Destination) -> io::Result<()> {
    let headers = ReadCache::new(file.try_clone()?);
    let members = ArchiveFile::parse(&headers).and_then(|archive| archive.members().collect::<Result<Vec<_>, _>>());
    for member in members.map_err(io::Error::other)? {
        let (offset, size) = member.file_range();
        io::Seek::seek(&mut &file, io::SeekFrom::Start(offset))?;
        let contents = &mut Whole((&file).take(size), size);
        let mode = member.mode().map_or(0o644, |mode| mode as u32);
        destination.add(path_of(member.name()), Entry::File { contents, mode, modified: member.date() })?;
    }
    Ok(())
}
