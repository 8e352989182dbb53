//! The few ways in which repositories are written to disk. None of them writes through a link that it replaces.

use std::collections::BTreeSet;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use braze_core::{Error, Result, files};

fn create(path: &Path, mode: u32) -> io::Result<fs::File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        _ => fs::File::options().write(true).create_new(true).mode(mode).open(path),
    }
}

pub fn write(path: &Path, contents: &[u8], executable: bool) -> Result<()> {
    let mode = if executable { 0o777 } else { 0o666 };
    let written = create(path, mode).and_then(|mut file| io::Write::write_all(&mut file, contents));
    written.map_err(|cause| Error::io("write", path, &cause))
}

pub fn link(target: &Path, link: &Path) -> Result<()> {
    let made = link.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(target, link));
    made.map_err(|cause| Error::io("create the link", link, &cause))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| Error::io("create", path, &cause))
}

/// Removes a file, a link or a whole folder, and says whether there was one.
pub fn remove(path: &Path) -> Result<bool> {
    let was_there = path.symlink_metadata().is_ok();
    files::remove(path).map_err(|cause| Error::io("remove", path, &cause))?;
    Ok(was_there)
}

pub fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder).and_then(Iterator::collect).map_err(|cause| Error::io("list", folder, &cause))
}

/// Moves what is in `from` to `to`, in the place of files of the same name there.
pub fn move_entries(from: &Path, to: &Path) -> Result<()> {
    create_folder(to)?;
    for entry in entries(from)? {
        let (old, new) = (entry.path(), to.join(entry.file_name()));
        if old.is_dir() && !old.is_symlink() && new.is_dir() && !new.is_symlink() {
            move_entries(&old, &new)?;
        } else {
            remove(&new)?;
            fs::rename(&old, &new).map_err(|cause| Error::io("move", &old, &cause))?;
        }
    }
    Ok(())
}

/// Copies a tree of sources, without `.git` and without the copies that are `left_out`.
/// The copies are writable, so that patches can change them.
pub fn copy_sources(from: &Path, to: &Path, left_out: &BTreeSet<PathBuf>) -> Result<()> {
    create_folder(to)?;
    for entry in entries(from)? {
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        // The output base may lie inside the sources.
        if entry.file_name() == ".git" || to.starts_with(&source) || left_out.contains(&copy) {
            continue;
        }
        let unreadable = |cause| Error::io("copy", &source, &cause);
        let kind = entry.file_type().map_err(unreadable)?;
        if kind.is_dir() {
            copy_sources(&source, &copy, left_out)?;
        } else if kind.is_symlink() {
            link(&fs::read_link(&source).map_err(unreadable)?, &copy)?;
        } else if kind.is_file() {
            copy_file(&source, &copy)?;
        }
    }
    Ok(())
}

pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut source = fs::File::open(from)?;
        let mode = std::os::unix::fs::MetadataExt::mode(&source.metadata()?) & 0o777 | 0o600;
        io::copy(&mut source, &mut create(to, mode)?)
    };
    copy().map(drop).map_err(|cause| Error::io("copy", from, &cause))
}

/// Tries to move a folder into `bin`, and empties that in the background. What is left there goes the next time.
///
/// A `local` repository is made again whenever loading runs, and to remove LLVM's takes longer than to make it.
pub fn discard(folder: &Path, bin: &Path) {
    let moved = fs::create_dir_all(bin).and_then(|()| fs::rename(folder, tempfile::tempdir_in(bin)?.keep()));
    if moved.is_ok() {
        let entries: Vec<_> = fs::read_dir(bin).into_iter().flatten().flatten().collect();
        drop(std::thread::Builder::new().spawn(move || {
            for entry in entries {
                drop(files::remove(&entry.path()));
            }
        }));
    }
}
