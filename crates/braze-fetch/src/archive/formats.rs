//! Reading the entries of every format but tar.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use object::read::ReadCache;
use object::read::archive::ArchiveFile;
use sevenz_rust2::{ArchiveReader, Password};

use super::destination::{Destination, LONGEST_PATH};
use super::entry::{Entry, Whole, path_of};
use crate::compression::Compression;

/// What zip and 7z record of an entry: MS-DOS's bits and, in the upper half, the Unix mode if it was made on Unix.
#[derive(Clone, Copy)]
struct Attributes(u32);

impl Attributes {
    const DOS_FOLDER: u32 = 0x10;
    const UNIX_TYPE: u32 = 0o170_000;
    const UNIX_FOLDER: u32 = 0o040_000;
    const UNIX_SYMLINK: u32 = 0o120_000;

    fn unix_mode(self) -> Option<u32> {
        Some(self.0 >> 16).filter(|mode| *mode != 0)
    }

    fn is_folder(self) -> bool {
        match self.unix_mode() {
            Some(mode) => mode & Self::UNIX_TYPE == Self::UNIX_FOLDER,
            None => self.0 & Self::DOS_FOLDER != 0,
        }
    }

    fn is_symlink(self) -> bool {
        self.unix_mode().is_some_and(|mode| mode & Self::UNIX_TYPE == Self::UNIX_SYMLINK)
    }
}

/// In zip and 7z, a link's contents are its target.
fn add_symlink(destination: &mut Destination, name: &Path, contents: &mut dyn Read) -> io::Result<()> {
    let mut target = Vec::new();
    contents.take(LONGEST_PATH as u64).read_to_end(&mut target)?;
    destination.add(name, Entry::Symlink(path_of(&target)))
}

pub fn zip(file: File, destination: &mut Destination) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = path_of(member.name_raw()).to_owned();
        let attributes = Attributes(member.external_attributes());
        if member.is_dir() || attributes.is_folder() {
            destination.add(&name, Entry::Folder)?;
        } else if attributes.is_symlink() {
            add_symlink(destination, &name, &mut member)?;
        } else {
            // Nothing tells the programs in an archive from Windows, so Bazel lets every file run.
            let mode = attributes.unix_mode().unwrap_or(0o755);
            let modified = member.last_modified().and_then(local_time);
            destination.add(&name, Entry::File { contents: &mut member, mode, modified })?;
        }
    }
    Ok(())
}

/// A zip file's times have no zone. Bazel and unzip take this machine's.
fn local_time(time: zip::DateTime) -> Option<SystemTime> {
    let civil = jiff::civil::DateTime::try_from(time).ok()?;
    jiff::tz::TimeZone::system().to_timestamp(civil).ok()?.try_into().ok()
}

pub fn seven_zip(file: File, destination: &mut Destination) -> io::Result<()> {
    const MEMORY_LIMIT_KIB: usize = 2 << 20;
    const HAS_UNIX_MODE: u32 = 0x8000;
    let plain = |cause| match cause {
        sevenz_rust2::Error::Io(cause, _) => cause,
        cause => io::Error::other(cause),
    };
    let mut archive = ArchiveReader::new_with_memory_limit(BufReader::new(file), Password::empty(), MEMORY_LIMIT_KIB)
        .map_err(plain)?;
    let unpack = |member: &sevenz_rust2::ArchiveEntry, contents: &mut dyn Read| {
        let name = Path::new(&member.name);
        let has_mode = member.windows_attributes & HAS_UNIX_MODE != 0;
        let attributes = Attributes(if has_mode { member.windows_attributes } else { 0 });
        if member.name.is_empty() {
            return Err(io::Error::other("an entry has no name").into());
        } else if member.is_directory {
            destination.add(name, Entry::Folder)?;
        } else if attributes.is_symlink() {
            add_symlink(destination, name, contents)?;
        } else {
            let mode = attributes.unix_mode().unwrap_or(0o644);
            let modified = member.has_last_modified_date.then(|| member.last_modified_date.into());
            destination.add(name, Entry::File { contents, mode, modified })?;
        }
        Ok(true)
    };
    archive.for_each_entries(unpack).map_err(plain)
}

pub fn ar(mut file: File, destination: &mut Destination) -> io::Result<()> {
    let headers = ReadCache::new(file.try_clone()?);
    let members = ArchiveFile::parse(&headers).and_then(|archive| archive.members().collect::<Result<Vec<_>, _>>());
    for member in members.map_err(io::Error::other)? {
        let (offset, size) = member.file_range();
        file.seek(SeekFrom::Start(offset))?;
        let contents = &mut Whole::new(&file, size);
        let mode = member.mode().map_or(0o644, |mode| mode as u32);
        let modified = member.date().and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
        destination.add(path_of(member.name()), Entry::File { contents, mode, modified })?;
    }
    Ok(())
}

/// One compressed file. It is named as the archive without its suffix, unless a gzip header has its name.
pub fn single(mut file: File, name: &str, compression: Compression, destination: &mut Destination) -> io::Result<()> {
    let mut name = Path::new(name).with_extension("");
    let mut modified = None;
    if compression == Compression::Gzip {
        if let Some(header) = flate2::read::GzDecoder::new(&file).header() {
            if let Some(recorded) = header.filename().and_then(|path| path_of(path).file_name()) {
                name = recorded.into();
            }
            modified = header.mtime_as_datetime();
        }
        file.rewind()?;
    }
    destination.add(&name, Entry::File { contents: &mut compression.reader(file)?, mode: 0o644, modified })
}
