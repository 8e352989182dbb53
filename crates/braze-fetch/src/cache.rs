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
    copy_atomically(file, &entry.join("file"))?;
    if canonical_id.is_empty() { Ok(()) } else { fs::write(id_file(&entry, canonical_id), "") }
}

/// Where the copy of a URL whose contents never change is kept.
pub fn by_url(cache: &Path, url: &str) -> PathBuf {
    cache.join("by_url-v1").join(Digest::of(url).to_string())
}

/// Other processes use the cache too, and must never see half a file.
pub fn copy_atomically(from: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    let partial = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(from, partial.path())?;
    partial.persist(to).map(drop).map_err(io::Error::from)
}
