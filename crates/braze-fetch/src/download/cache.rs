//! Downloads kept by checksum, in the layout of Bazel's repository cache so that the two can share one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use braze_core::{Digest, files};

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
    files::copy_atomically(file, &entry.join("file"))?;
    if canonical_id.is_empty() { Ok(()) } else { fs::write(id_file(&entry, canonical_id), "") }
}

/// Where the checksum is noted of what a URL gave when it was asked without one.
pub fn url_note(cache: &Path, url: &str) -> PathBuf {
    cache.join("by_url-v1").join(Digest::of(url).to_string())
}

pub fn note_urls(cache: &Path, urls: &[String], checksum: &Checksum) -> io::Result<()> {
    urls.iter().try_for_each(|url| write_note(&url_note(cache, url), checksum))
}

/// A note is a file that holds one checksum.
pub fn write_note(note: &Path, checksum: &Checksum) -> io::Result<()> {
    files::write_atomically(note, |file| file.write_all(checksum.integrity().as_bytes()))
}

pub fn read_note(note: &Path) -> Option<Checksum> {
    Checksum::from_integrity(fs::read_to_string(note).ok()?.trim()).ok()
}
