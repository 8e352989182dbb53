//! Finding a file in the `--distdir` folders by its checksum, whatever it is called.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use braze_core::{Digest, report};
use parking_lot::Mutex;

use super::{Options, cache};
use crate::Checksum;

/// The files of all folders, for each kind of checksum that has been asked for.
#[derive(Default)]
pub struct Index(Mutex<HashMap<&'static str, HashMap<Checksum, PathBuf>>>);

impl Index {
    /// The file's contents are still to be checked.
    pub fn find(&self, wanted: &Checksum, options: &Options) -> Option<PathBuf> {
        self.0.lock().entry(wanted.kind()).or_insert_with(|| by_checksum(wanted, options)).get(wanted).cloned()
    }
}

fn by_checksum(like: &Checksum, options: &Options) -> HashMap<Checksum, PathBuf> {
    let mut files = HashMap::new();
    for entry in options.distdirs.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
        let path = entry.path();
        if let Ok(metadata) = path.metadata()
            && metadata.is_file()
            && let Some(checksum) = checksum_of(&path, &metadata, like, options.cache.as_deref())
        {
            files.insert(checksum, path);
        }
    }
    files
}

/// A file is hashed once, and its checksum is then kept in the repository cache until the file changes.
fn checksum_of(path: &Path, file: &Metadata, like: &Checksum, cache: Option<&Path>) -> Option<Checksum> {
    let state = (like.kind(), path, file.ino(), file.len(), file.modified().ok(), file.ctime(), file.ctime_nsec());
    let note = cache.map(|cache| cache.join("by_file-v1").join(Digest::of(format!("{state:?}")).to_string()));
    if let Some(known) = note.as_deref().and_then(cache::read_note) {
        return Some(known);
    }
    report::progress(format_args!("Computing the checksum of {}", path.display()));
    let checksum = Checksum::of_file(path, Some(like)).ok()?;
    if let Some(note) = note {
        // A cache that cannot be written to only costs time.
        _ = cache::write_note(&note, &checksum);
    }
    Some(checksum)
}
