//! What a test has left in `TEST_UNDECLARED_OUTPUTS_DIR`, and what it has said about that.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use braze_core::files;
use walkdir::WalkDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// How files of some types start.
const SIGNATURES: [(&[u8], &str); 11] = [
    (b"\x89PNG", "image/png"),
    (b"\xff\xd8\xff", "image/jpeg"),
    (b"GIF8", "image/gif"),
    (b"%PDF", "application/pdf"),
    (b"PK\x03\x04", "application/zip"),
    (b"\x1f\x8b", "application/gzip"),
    (b"<svg", "image/svg+xml"),
    (b"<?xml", "text/xml"),
    (b"<html", "text/html"),
    (b"<!doctype html", "text/html"),
    (b"{\"", "application/json"),
];

/// Writes `MANIFEST` in `annotations`, with the path, size and media type of each file in `outputs`, if there are any.
pub fn write_manifest(outputs: &Path, annotations: &Path) -> io::Result<()> {
    let mut lines = Vec::new();
    for entry in WalkDir::new(outputs).follow_links(true).into_iter().flatten() {
        if let Some(file) = entry.path().metadata().ok().filter(fs::Metadata::is_file) {
            let path = entry.path().strip_prefix(outputs).unwrap_or(entry.path());
            lines.push(format!("{}\t{}\t{}\n", path.display(), file.len(), media_type(entry.path())));
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    lines.sort_unstable();
    files::write_atomically(&annotations.join("MANIFEST"), |file| file.write_all(lines.concat().as_bytes()))
}

fn media_type(path: &Path) -> &'static str {
    const UNKNOWN: &str = "application/octet-stream";
    let mut start = Vec::new();
    if File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_err() {
        return UNKNOWN;
    }
    let starts_with =
        |signature: &[u8]| start.get(..signature.len()).is_some_and(|it| it.eq_ignore_ascii_case(signature));
    match SIGNATURES.iter().find(|(signature, _)| starts_with(signature)) {
        Some((_, known)) => known,
        None if start.is_empty() => "inode/x-empty",
        None if start.contains(&0) => UNKNOWN,
        None => "text/plain",
    }
}

/// Replaces the `.part` files of `folder` by `ANNOTATIONS`, and its `.pb` files by `ANNOTATIONS.pb`.
pub fn join_annotations(folder: &Path) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort_unstable();
    for (extension, joined) in [("part", "ANNOTATIONS"), ("pb", "ANNOTATIONS.pb")] {
        let mut contents = Vec::new();
        for part in entries.iter().filter(|path| path.extension().is_some_and(|it| it == extension) && path.is_file()) {
            contents.extend(fs::read(part)?);
            fs::remove_file(part)?;
        }
        if !contents.is_empty() {
            files::write_atomically(&folder.join(joined), |file| file.write_all(&contents))?;
        }
    }
    Ok(())
}

/// Replaces all that is in `folder`, if there is anything, by `outputs.zip`, where scripts for Bazel 7 and older look.
pub fn pack(folder: &Path) -> io::Result<()> {
    if !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(());
    }
    let packed = folder.with_extension("zip");
    let mut archive = ZipWriter::new(File::create(&packed)?);
    // Dangling links, and links that lead in a circle, are left out.
    for entry in WalkDir::new(folder).follow_links(true).into_iter().flatten() {
        let path = entry.into_path();
        if let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) {
            let options = SimpleFileOptions::default().unix_permissions(file.mode()).large_file(file.len() >= 1 << 31);
            archive.start_file(path.strip_prefix(folder).unwrap_or(&path).display().to_string(), options)?;
            io::copy(&mut File::open(&path)?, &mut archive)?;
        }
    }
    archive.finish()?;
    files::remove(folder)?;
    fs::create_dir(folder)?;
    fs::rename(packed, folder.join("outputs.zip"))
}
