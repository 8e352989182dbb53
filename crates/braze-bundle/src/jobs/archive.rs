//! The job that writes a bundle as a tar file, whose bytes depend only on the bundle's.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Error, Result, bail};
use braze_elf::read::MAGIC;
use serde::Deserialize;
use tar::{EntryType, Header};
use walkdir::WalkDir;

use crate::manifest::Manifest;

#[derive(Deserialize)]
pub struct Archive {
    bundle: PathBuf,
    /// Its ending says how it is compressed.
    output: PathBuf,
}

impl Archive {
    pub fn run(self) -> Result<()> {
        let manifest = Manifest::read(&self.bundle)?;
        let create = || File::create(&self.output).map(BufWriter::new);
        let name = file_name(&self.output);
        let written = if name.ends_with(".tar.zst") {
            create().and_then(|file| self.write_tar(&manifest, zstd_encoder(file)?)?.finish())
        } else if name.ends_with(".tar.gz") || name.ends_with(".tgz") {
            let encoder = |file| flate2::write::GzEncoder::new(file, flate2::Compression::default());
            create().and_then(|file| self.write_tar(&manifest, encoder(file))?.finish())
        } else if name.ends_with(".tar") {
            create().and_then(|file| self.write_tar(&manifest, file))
        } else {
            bail!("archive: {name} must end in .tar.zst, .tar.gz or .tar");
        };
        written.and_then(|mut file| file.flush()).map_err(|cause| Error::io("write", &self.output, &cause))
    }

    /// In a sandbox every input is a link, so only the manifest tells which are meant to be.
    fn write_tar<W: Write>(&self, manifest: &Manifest, out: W) -> io::Result<W> {
        let mut builder = tar::Builder::new(out);
        let top = PathBuf::from(file_name(&self.bundle));
        for entry in WalkDir::new(&self.bundle).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            let inside = entry.path().strip_prefix(&self.bundle).unwrap_or(entry.path());
            let name = top.join(inside);
            if let Some(target) = manifest.links.get(&*inside.to_string_lossy()) {
                builder.append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target)?;
            } else if entry.file_type().is_dir() {
                builder.append_data(&mut header(EntryType::Directory, 0o755, 0), name, io::empty())?;
            } else {
                let mode = if can_run(entry.path())? { 0o755 } else { 0o644 };
                let mut header = header(EntryType::Regular, mode, entry.metadata()?.len());
                builder.append_data(&mut header, name, File::open(entry.path())?)?;
            }
        }
        builder.into_inner()
    }
}

fn zstd_encoder<W: Write>(out: W) -> io::Result<zstd::Encoder<'static, W>> {
    let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    // GPU libraries repeat much of their code, megabytes apart.
    encoder.long_distance_matching(true)?;
    encoder.include_checksum(true)?;
    Ok(encoder)
}

/// The owner is root and the time is 1970.
fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

/// A build marks all its outputs executable, so the contents must tell.
fn can_run(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start == MAGIC || start.starts_with(b"#!"))
}
