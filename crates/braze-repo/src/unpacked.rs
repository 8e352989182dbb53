//! Archives that some output base has unpacked, so that the next one need not.
//!
//! An entry is made of hard links to the first one's files, so it takes no room. Every later output base gets copies,
//! and an edit in one never reaches another. An edit in the first shows in the file's size or time, and ends the entry.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use braze_core::{Digest, files, pool};
use braze_options::stage::Loading;
use braze_options::{Invocation, flag};
use serde::{Deserialize, Serialize};

const FOLDER: &str = "unpacked-v1";
/// In an entry, beside its files, which are named by their place in this list. Its time is that of the last use.
const LIST: &str = "list.json";
const FILES_PER_TASK: usize = 256;

pub struct Unpacked {
    folder: PathBuf,
    /// Zero for no limit.
    max_age: Duration,
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    /// Each after its parent.
    folders: Vec<PathBuf>,
    files: Vec<Listed>,
    /// Each with its text.
    links: Vec<(PathBuf, PathBuf)>,
    /// An archive's absolute links start at the folder that it is unpacked in. Each has the rest of its text.
    rooted_links: Vec<(PathBuf, PathBuf)>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    number: usize,
    path: PathBuf,
    state: FileState,
}

/// Without `ctime`, which changes whenever a link to the file comes or goes.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileState {
    size: u64,
    mode: u32,
    modified: (i64, i64),
}

impl FileState {
    fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.size(), mode: metadata.mode(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

impl Unpacked {
    /// `None` if this cache is turned off, or the repository cache is.
    pub fn of(invocation: &Invocation<Loading>) -> Option<Self> {
        let parent = if invocation.flags.is_explicit(flag::REPO_CONTENTS_CACHE) {
            invocation.workspace_path_flag(flag::REPO_CONTENTS_CACHE)?
        } else {
            crate::cache_folder(invocation)?;
            invocation.output_user_root.clone()
        };
        Some(Self { folder: parent.join(FOLDER), max_age: invocation.flags[flag::REPO_CONTENTS_CACHE_GC_MAX_AGE] })
    }

    /// Makes the new folder `to` as it was stored, to be moved to `root`. After a failure, part of it may be there.
    pub fn restore(&self, key: Digest, to: &Path, root: &Path) -> io::Result<()> {
        let entry = self.folder.join(key.to_string());
        let list: List = serde_json::from_slice(&fs::read(entry.join(LIST))?)?;
        fs::create_dir(to)?;
        for folder in &list.folders {
            fs::create_dir(to.join(folder))?;
        }
        let copy_all = |some: &[Listed]| {
            some.iter()
                .try_for_each(|file| copy(&entry.join(file.number.to_string()), &to.join(&file.path), &file.state))
        };
        pool::map_chunks(&list.files, FILES_PER_TASK, copy_all).into_iter().collect::<io::Result<()>>()?;
        for (path, text) in &list.links {
            symlink(text, to.join(path))?;
        }
        for (path, rest) in &list.rooted_links {
            symlink(root.join(rest), to.join(path))?;
        }
        // Another user's entry is only forgotten sooner.
        drop(File::open(entry.join(LIST)).and_then(|list| list.set_modified(SystemTime::now())));
        Ok(())
    }

    /// `from` has just been unpacked. It must be on the same file system.
    pub fn store(&self, key: Digest, from: &Path) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        self.forget_unused()?;
        let draft = tempfile::tempdir_in(&self.folder)?;
        let (mut list, real_root) = (List::default(), from.canonicalize()?);
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            for found in fs::read_dir(from.join(&folder))? {
                let found = found?;
                let (path, metadata) = (folder.join(found.file_name()), found.metadata()?);
                if metadata.is_dir() {
                    list.folders.push(path.clone());
                    pending.push(path);
                } else if metadata.is_symlink() {
                    let text = fs::read_link(found.path())?;
                    if text.is_relative() {
                        list.links.push((path, text));
                    } else {
                        let rest = text.strip_prefix(from).or(text.strip_prefix(&real_root));
                        list.rooted_links.push((path, rest.map_err(io::Error::other)?.to_owned()));
                    }
                } else {
                    let number = list.files.len();
                    fs::hard_link(found.path(), draft.path().join(number.to_string()))?;
                    list.files.push(Listed { number, path, state: FileState::of(&metadata) });
                }
            }
        }
        fs::write(draft.path().join(LIST), serde_json::to_vec(&list)?)?;
        let entry = self.folder.join(key.to_string());
        files::remove(&entry)?;
        fs::rename(draft.path(), entry)
    }

    fn forget_unused(&self) -> io::Result<()> {
        if self.max_age.is_zero() {
            return Ok(());
        }
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            // A draft that was left behind has no list.
            let used = entry.path().join(LIST).metadata().or_else(|_| entry.metadata()).and_then(|it| it.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > self.max_age)) {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// The kernel shares the blocks where the file system can.
fn copy(from: &Path, to: &Path, state: &FileState) -> io::Result<()> {
    let mut source = File::open(from)?;
    let mut copy = File::create_new(to)?;
    io::copy(&mut source, &mut copy)?;
    // Afterwards, so that an edit during the copy shows too.
    let metadata = source.metadata()?;
    if FileState::of(&metadata) != *state {
        return Err(io::Error::other("the file was changed after it was unpacked"));
    }
    copy.set_permissions(metadata.permissions())?;
    copy.set_modified(metadata.modified()?)
}
