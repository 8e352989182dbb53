//! A cache in a folder, laid out as Bazel's is, which any number of builds may use at once.
//!
//! Files appear by renaming and are verified when read, so nothing is locked or synced: whatever is damaged or has been
//! collected meanwhile is a miss.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use braze_core::Digest;
use braze_core::files::{Draft, remove};
use prost::Message;

use crate::api::ActionResult;
use crate::blob::{Blob, Key};
use crate::fault::{Context, Fault, Kind, Result};
use crate::store::{Sink, Store};

const RESULTS: &str = "ac";
const CONTENTS: &str = "cas";
const UNFINISHED: &str = "tmp";
/// A result is not named by its content, so it ends in its own digest: field 2047, which other readers skip.
const SEAL_HEADER: [u8; 3] = [0xfa, 0x7f, 32];
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Disk {
    pub folder: PathBuf,
    pub max_bytes: Option<u64>,
    pub max_age: Option<Duration>,
}

impl Disk {
    fn path(&self, kind: &str, key: Key) -> PathBuf {
        let name = key.digest.to_string();
        self.folder.join(kind).join(&name[..2]).join(name)
    }

    /// Marks the entry as lately used.
    fn open(&self, kind: &str, key: Key) -> Result<File> {
        let path = self.path(kind, key);
        let file = File::open(&path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                Kind::Missing.because(format_args!("{key} is not in the cache"))
            }
            _ => Kind::Corrupt.because(braze_core::Error::io("read", &path, &cause)),
        })?;
        // A cache that belongs to somebody else can still be read.
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    fn create(&self, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let failed = Fault::local("write", path);
        let mut draft = Draft::in_folder(&self.folder.join(UNFINISHED)).map_err(&failed)?;
        fill(draft.file())?;
        draft.publish(path).map_err(failed)
    }

    /// Removes the least lately used entries, until the cache is within its limits.
    pub fn collect(&self) -> io::Result<()> {
        let Self { folder, max_bytes, max_age } = self;
        let is_older = |time: SystemTime, age: Duration| time.elapsed().is_ok_and(|elapsed| elapsed > age);
        for (time, _, path) in files_in(&folder.join(UNFINISHED)) {
            if is_older(time, ABANDONED_AFTER) {
                remove(&path)?;
            }
        }
        if max_bytes.is_none() && max_age.is_none() {
            return Ok(());
        }
        let shards =
            [RESULTS, CONTENTS].into_iter().flat_map(|kind| fs::read_dir(folder.join(kind))).flatten().flatten();
        let mut entries: Vec<_> = shards.flat_map(|shard| files_in(&shard.path())).collect();
        // The folder may have been named by mistake, and hold something else.
        entries.retain(|(_, _, path)| path.file_name().and_then(|name| Digest::from_hex(name.to_str()?)).is_some());
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (time, size, path) in entries {
            if max_bytes.is_some_and(|limit| total > limit) || max_age.is_some_and(|age| is_older(time, age)) {
                remove(&path)?;
                total -= size;
            }
        }
        Ok(())
    }
}

fn files_in(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect()
}

/// Covers the action too, so that an entry cannot stand in for another.
fn seal(action: Key, result: &[u8]) -> Vec<u8> {
    let digest = braze_core::Hasher::default().digest(&action.digest).raw(result).finish();
    [&SEAL_HEADER[..], &digest.0].concat()
}

impl Store for Disk {
    fn result(&self, _: &Context, action: Key) -> Result<ActionResult> {
        let mut bytes = Vec::new();
        self.open(RESULTS, action)?.read_to_end(&mut bytes).map_err(|cause| Kind::Corrupt.because(cause))?;
        let (result, found) = bytes.split_at(bytes.len().saturating_sub(SEAL_HEADER.len() + size_of::<Digest>()));
        if found != seal(action, result) {
            return Err(Kind::Corrupt.because(format_args!("the result of {action} is damaged")));
        }
        Ok(ActionResult::decode(result)?)
    }

    fn set_result(&self, _: &Context, action: Key, result: &ActionResult) -> Result<()> {
        let (path, mut bytes) = (self.path(RESULTS, action), result.encode_to_vec());
        bytes.extend(seal(action, &bytes));
        self.create(&path, |file| file.write_all(&bytes).map_err(Fault::local("write", &path)))
    }

    fn missing(&self, _: &Context, keys: &[Key]) -> Result<Vec<Key>> {
        let has =
            |key: Key| self.open(CONTENTS, key).is_ok_and(|file| file.metadata().is_ok_and(|it| it.len() == key.size));
        Ok(keys.iter().copied().filter(|key| !has(*key)).collect())
    }

    fn get(&self, context: &Context, keys: &[Key], sink: Sink) -> Result<()> {
        keys.iter().enumerate().try_for_each(|(index, key)| {
            context.go_on()?;
            let read = sink(index, &mut self.open(CONTENTS, *key)?);
            read.map_err(|fault| if fault.kind == Kind::Transient { Kind::Corrupt.because(fault) } else { fault })
        })
    }

    fn put(&self, context: &Context, blobs: &[&Blob]) -> Result<()> {
        blobs.iter().try_for_each(|blob| {
            context.go_on()?;
            let path = self.path(CONTENTS, blob.key);
            self.create(&path, |file| blob.open()?.write_to(file, &path))
        })
    }
}
