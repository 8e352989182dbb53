//! The few ways in which repositories are written to disk. None of them writes through a link that it replaces.

use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use braze_core::{Error, Result};

fn vacate(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        _ => Ok(()),
    }
}

pub fn write(path: &Path, contents: &[u8], executable: bool) -> Result<()> {
    let mode = if executable { 0o777 } else { 0o666 };
    let create = |()| fs::File::options().write(true).create_new(true).mode(mode).open(path);
    let written = vacate(path).and_then(create).and_then(|mut file| io::Write::write_all(&mut file, contents));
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
    let removed = match path.symlink_metadata() {
        Err(_) => return Ok(false),
        // Tools such as Go leave folders that even their owner may not change.
        Ok(found) if found.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path)))
        }
        Ok(_) => fs::remove_file(path),
    };
    removed.map(|()| true).map_err(|cause| Error::io("remove", path, &cause))
}

fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Copies a tree of sources, without `.git`. The copies are writable, so that patches can change them.
pub fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    create_folder(to)?;
    for entry in fs::read_dir(from).map_err(|cause| Error::io("list", from, &cause))? {
        let entry = entry.map_err(|cause| Error::io("list", from, &cause))?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        let unreadable = |cause| Error::io("copy", &source, &cause);
        match entry.metadata().map_err(unreadable)? {
            _ if entry.file_name() == ".git" || to.starts_with(&source) => {}
            found if found.is_dir() => copy_sources(&source, &copy)?,
            found if found.is_symlink() => link(&fs::read_link(&source).map_err(unreadable)?, &copy)?,
            found if found.is_file() => copy_file(&source, &copy)?,
            _ => {}
        }
    }
    Ok(())
}

pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut source = fs::File::open(from)?;
        let mode = std::os::unix::fs::MetadataExt::mode(&source.metadata()?) & 0o777 | 0o600;
        vacate(to)?;
        io::copy(&mut source, &mut fs::File::options().write(true).create_new(true).mode(mode).open(to)?)
    };
    copy().map(drop).map_err(|cause| Error::io("copy", from, &cause))
}
