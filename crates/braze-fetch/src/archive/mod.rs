//! Unpacking archives of every kind that repository rules use.

mod destination;
mod entry;
mod formats;
mod tar;

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use braze_core::{Error, Result, error};

use self::destination::Destination;
pub use self::tar::pack;
use crate::compression::Compression;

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
enum Kind {
    Zip,
    SevenZip,
    Ar,
    Tar,
    CompressedTar(Compression),
    /// One compressed file.
    Single(Compression),
}

/// A suffix stands before those that end it.
const SUFFIXES: &[(&[&str], Kind)] = &[
    (&["zip", "jar", "war", "aar", "nupkg", "whl", "conda"], Kind::Zip),
    (&["tar"], Kind::Tar),
    (&["tar.gz", "tgz"], Kind::CompressedTar(Compression::Gzip)),
    (&["tar.xz", "txz"], Kind::CompressedTar(Compression::Xz)),
    (&["tar.zst", "tzst"], Kind::CompressedTar(Compression::Zstd)),
    (&["tar.bz2", "tbz"], Kind::CompressedTar(Compression::Bzip2)),
    (&["tar.br"], Kind::CompressedTar(Compression::Brotli)),
    (&["7z"], Kind::SevenZip),
    (&["ar", "deb"], Kind::Ar),
    (&["gz"], Kind::Single(Compression::Gzip)),
    (&["xz"], Kind::Single(Compression::Xz)),
    (&["zst"], Kind::Single(Compression::Zstd)),
    (&["bz2"], Kind::Single(Compression::Bzip2)),
    (&["br"], Kind::Single(Compression::Brotli)),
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

/// Whether a file of this name is meant to be compressed in this way.
pub(crate) fn is_named_as(name: &str, compression: Compression) -> bool {
    matches!(kind_of(name), Ok(Kind::CompressedTar(named) | Kind::Single(named)) if named == compression)
}

/// Unpacks `archive` into `folder`. The suffix of `name` says what kind it is.
///
/// Nothing is ever written outside `folder`, and no link leads out of it. An entry or a link that climbs out of the
/// archive is an error; a link to a part of the archive that `layout` leaves out is left out too.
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
            Kind::Zip => formats::zip(file, &mut destination)?,
            Kind::SevenZip => formats::seven_zip(file, &mut destination)?,
            Kind::Ar => formats::ar(file, &mut destination)?,
            Kind::Tar => tar::unpack(BufReader::with_capacity(1 << 17, file), &mut destination)?,
            Kind::CompressedTar(compression) => tar::unpack(compression.reader(file)?, &mut destination)?,
            Kind::Single(compression) => formats::single(file, name, compression, &mut destination)?,
        }
        destination.finish()
    };
    unpack().map_err(|cause: io::Error| error!("cannot extract {name}: {cause}"))
}

#[cfg(test)]
mod tests;
