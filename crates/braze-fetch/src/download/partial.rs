//! The bytes that a server has sent so far. They lie in the repository cache, so that a later run can go on from them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use braze_core::{Digest, files};

use crate::Checksum;

pub struct Partial {
    pub path: PathBuf,
    file: File,
    /// A checksum tells whether parts from different answers belong together. Without one, only the server can.
    pub is_pinned: bool,
    outlives_the_run: bool,
}

impl Partial {
    /// If there is no cache, or another download holds the same file there, it lies in `scratch` for this run only.
    pub fn open(cache: Option<&Path>, url: &str, checksum: Option<&Checksum>, scratch: &Path) -> io::Result<Self> {
        let is_pinned = checksum.is_some();
        let name = Digest::of(checksum.map_or_else(|| url.to_owned(), Checksum::integrity)).to_string();
        if let Some(path) = cache.map(|cache| cache.join("partial-v1").join(name))
            && let Ok(file) = claim(&path)
        {
            return Ok(Self { path, file, is_pinned, outlives_the_run: true });
        }
        let (file, path) = tempfile::Builder::new().append(true).tempfile_in(scratch)?.keep()?;
        Ok(Self { path, file, is_pinned, outlives_the_run: false })
    }

    /// The entity tag or date by which the server knows the version that these bytes are of.
    pub fn validator(&self) -> Option<String> {
        fs::read_to_string(self.validator_file()).ok().filter(|validator| !validator.is_empty())
    }

    pub fn set_validator(&mut self, validator: &str) -> io::Result<()> {
        fs::write(self.validator_file(), validator)
    }

    fn validator_file(&self) -> PathBuf {
        self.path.with_added_extension("validator")
    }

    /// How many bytes need not be asked for again.
    pub fn kept(&self) -> u64 {
        if self.is_pinned || self.validator().is_some() { self.file.metadata().map_or(0, |it| it.len()) } else { 0 }
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.file.set_len(0)?;
        files::remove(&self.validator_file())
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if !self.outlives_the_run || self.kept() == 0 {
            _ = fs::remove_file(self.validator_file());
            _ = fs::remove_file(&self.path);
        }
    }
}

fn claim(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let file = File::options().create(true).append(true).open(path)?;
    file.try_lock()?;
    // Its last holder may have deleted it between our opening and our locking.
    if file.metadata()?.nlink() == 0 {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(file)
}
