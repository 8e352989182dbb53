//! An entry of an archive, whatever the format.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;

pub enum Entry<'a> {
    Folder,
    File {
        contents: &'a mut dyn Read,
        mode: u32,
        modified: Option<SystemTime>,
    },
    Symlink(&'a Path),
    /// The name of an earlier entry.
    HardLink(&'a Path),
}

pub fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

/// Reads exactly the promised number of bytes, or fails.
pub struct Whole<R>(io::Take<R>);

impl<R: Read> Whole<R> {
    pub fn new(reader: R, size: u64) -> Self {
        Self(reader.take(size))
    }
}

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if count == 0 && self.0.limit() > 0 && !buffer.is_empty() {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the archive is cut short"));
        }
        Ok(count)
    }
}
