//! Downloads kept by checksum, in the layout of Bazel's repository cache so that the two can share one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use braze_core::Digest;

use crate::Checksum;

fn entry(cache: &Path, checksum: &Checksum) -> PathBuf {
    cache.join("content_addressable").join(checksum.kind()).join(checksum.hex())
}

/// The file that says that the entry was once downloaded under `canonical_id`.
fn id_file(entry: &Path, canonical_id: &str) -> PathBuf {
    entry.join(format!("id-{}", Digest::of(canonical_id)))
}

/// Where the file would be. Its contents are still to be checked.
pub fn find(cache: &Path, checksum: &Checksum, canonical_id: &str) -> Option<PathBuf> {
    let entry = entry(cache, checksum);
    (canonical_id.is_empty() || id_file(&entry, canonical_id).exists()).then(|| entry.join("file"))
}

pub fn store(cache: &Path, checksum: &Checksum, canonical_id: &str, file: &Path) -> io::Result<()> {
    let entry = entry(cache, checksum);
    write_atomically(&mut fs::File::open(file)?, &entry.join("file"))?;
    if canonical_id.is_empty() { Ok(()) } else { fs::write(id_file(&entry, canonical_id), "") }
}

fn url_file(cache: &Path, url: &str) -> PathBuf {
    cache.join("by_url-v1").join(Digest::of(url).to_string())
}

/// Remembers what a URL gave when it was asked without a checksum.
pub fn note_url(cache: &Path, url: &str, checksum: &Checksum) -> io::Result<()> {
    write_atomically(&mut checksum.integrity().as_bytes(), &url_file(cache, url))
}

pub fn checksum_of_url(cache: &Path, url: &str) -> Option<Checksum> {
    Checksum::from_integrity(fs::read_to_string(url_file(cache, url)).ok()?.trim()).ok()
}

/// Other processes use the cache too, and must never see half a file.
fn write_atomically(contents: &mut impl io::Read, to: &Path) -> io::Result<()> {
    let partial = new_partial_file(to.parent().unwrap_or(to))?;
    io::copy(contents, &mut fs::File::create(&partial)?)?;
    partial.persist(to).map_err(io::Error::from)
}

/// An empty file in `folder` that is removed unless it is kept under another name.
pub fn new_partial_file(folder: &Path) -> io::Result<tempfile::TempPath> {
    fs::create_dir_all(folder)?;
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    Ok(tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?.into_temp_path())
}
