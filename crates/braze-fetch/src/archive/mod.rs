//! Unpacking archives of every kind that repository rules use.

mod destination;
mod entries;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use braze_core::{Error, Result, error};

use self::destination::{Destination, Entry};

/// Which entries go where.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Only what lies in this folder of the archive is unpacked, and without it.
    pub strip_prefix: String,
    /// How many leading folders to drop from every name.
    pub strip_components: usize,
    /// Old and new names of entries, applied before anything is stripped.
    pub renames: Vec<(String, String)>,
}

pub type Choice<'a> = &'a dyn Fn(&Path) -> bool;

#[derive(Clone, Copy, Debug)]
enum Compression {
    None,
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Zip,
    Ar,
    Tar(Compression),
    /// One compressed file.
    Single(Compression),
}

/// A suffix stands before those that end it.
const SUFFIXES: &[(&[&str], Kind)] = &[
    (&["zip", "jar", "war", "aar", "nupkg", "whl", "conda"], Kind::Zip),
    (&["tar"], Kind::Tar(Compression::None)),
    (&["tar.gz", "tgz"], Kind::Tar(Compression::Gzip)),
    (&["tar.xz", "txz"], Kind::Tar(Compression::Xz)),
    (&["tar.zst", "tzst"], Kind::Tar(Compression::Zstd)),
    (&["tar.bz2", "tbz"], Kind::Tar(Compression::Bzip2)),
    (&["ar", "deb"], Kind::Ar),
    (&["gz"], Kind::Single(Compression::Gzip)),
    (&["xz"], Kind::Single(Compression::Xz)),
    (&["zst"], Kind::Single(Compression::Zstd)),
    (&["bz2"], Kind::Single(Compression::Bzip2)),
];

fn kind_of(name: &str) -> Result<Kind> {
    let has_suffix = |suffix: &&str| name.strip_suffix(suffix).is_some_and(|stem| stem.ends_with('.'));
    SUFFIXES.iter().find(|(suffixes, _)| suffixes.iter().any(has_suffix)).map(|(_, kind)| *kind).ok_or_else(|| {
        let known: Vec<_> = SUFFIXES.iter().flat_map(|(suffixes, _)| *suffixes).copied().collect();
        error!("cannot tell from its name what kind of archive '{name}' is")
            .with_hint(format!("set `type` to one of {}", known.join(", ")))
    })
}

/// Fails unless a file of this name can be unpacked.
pub fn check_name(name: &str) -> Result<()> {
    kind_of(name).map(drop)
}

/// Unpacks `archive` into `folder`. The suffix of `name` says what kind it is.
///
/// Nothing is ever written outside `folder`: an entry or a link that would lead there is an error.
pub fn extract(archive: &Path, name: &str, folder: &Path, layout: &Layout) -> Result<()> {
    extract_chosen(archive, name, folder, layout, &|_| true)
}

/// Like [`extract`], but writes only the entries whose places in `folder` are `chosen`.
pub fn extract_chosen(archive: &Path, name: &str, folder: &Path, layout: &Layout, chosen: Choice) -> Result<()> {
    let kind = kind_of(name)?;
    let file = File::open(archive).map_err(|cause| Error::io("read", archive, &cause))?;
    let unpack = || {
        let mut destination = Destination::new(folder, layout, chosen)?;
        match kind {
            Kind::Zip => entries::zip(file, &mut destination)?,
            Kind::Ar => entries::ar(file, &mut destination)?,
            Kind::Tar(compression) => entries::tar(decompress(file, compression)?, &mut destination)?,
            Kind::Single(compression) => {
                let contents = &mut decompress(file, compression)?;
                let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
                destination.add(Path::new(stem), Entry::File { contents, mode: 0o644, modified: None })?;
            }
        }
        destination.finish()
    };
    unpack().map_err(|cause: io::Error| error!("cannot extract {name}: {cause}"))
}

/// Writes a tar file of `folder` that depends only on the names, contents and executable bits in it.
pub fn pack(folder: &Path, archive: &Path) -> io::Result<()> {
    fn add(builder: &mut tar::Builder<impl io::Write>, root: &Path, folder: &Path) -> io::Result<()> {
        let names = root.join(folder).read_dir()?.map(|entry| Ok(entry?.file_name()));
        for name in names.collect::<io::Result<std::collections::BTreeSet<_>>>()? {
            let (name, path) = (folder.join(&name), root.join(folder).join(&name));
            builder.append_path_with_name(&path, &name)?;
            if path.symlink_metadata()?.is_dir() {
                add(builder, root, &name)?;
            }
        }
        Ok(())
    }
    let mut builder = tar::Builder::new(io::BufWriter::new(File::create(archive)?));
    builder.follow_symlinks(false);
    builder.mode(tar::HeaderMode::Deterministic);
    add(&mut builder, folder, Path::new(""))?;
    io::Write::flush(&mut builder.into_inner()?)
}

fn decompress(file: File, compression: Compression) -> io::Result<Box<dyn Read>> {
    let file = BufReader::with_capacity(1 << 17, file);
    Ok(match compression {
        Compression::None => Box::new(file),
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Compression::Xz => Box::new(lzma_rust2::XzReader::new(file, true)),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
    })
}

#[cfg(test)]
mod tests;
