//! File operations that several crates need to do in exactly one way.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Replaces the file at `path` with what `fill` writes, and creates its folder if need be.
///
/// Readers see the old file or the new one, never half of it, and a failure leaves the old one.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut draft = Draft::beside(path)?;
    fill(draft.file())?;
    draft.publish(path)
}

/// [`write_atomically`] with the contents of the file `from`, but not its permissions.
pub fn copy_atomically(from: &Path, to: &Path) -> io::Result<()> {
    write_atomically(to, |copy| io::copy(&mut File::open(from)?, copy).map(drop))
}

/// The two halves of [`write_atomically`], for callers that check or edit the new file before it counts.
/// A draft that is dropped unpublished is deleted.
pub struct Draft(NamedTempFile);

impl Draft {
    pub fn beside(destination: &Path) -> io::Result<Self> {
        Self::in_folder(folder_of(destination))
    }

    /// `folder` must be on the file system of the destination.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        // The umask decides who may read it, as for any other new file.
        let permissions = Permissions::from_mode(0o666);
        tempfile::Builder::new().permissions(permissions).tempfile_in(folder).map(Self)
    }

    pub fn file(&mut self) -> &mut File {
        self.0.as_file_mut()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Renames whatever is at [`Self::path`] to `destination`.
    pub fn publish(self, destination: &Path) -> io::Result<()> {
        fs::create_dir_all(folder_of(destination))?;
        // Closed first: nobody can execute a file that is open for writing.
        Ok(self.0.into_temp_path().persist(destination)?)
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}

/// Removes whatever is at `path`, like `rm -rf` but with read-only folders too. It never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        Err(cause) if cause.kind() == ErrorKind::IsADirectory => remove_folder(path),
        result => result,
    }
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    // Outputs are read-only, and tools such as Go leave folders that even their owner may not change.
    make_writable(folder)?;
    for entry in fs::read_dir(folder)? {
        remove(&entry?.path())?;
    }
    fs::remove_dir(folder)
}

/// Lets a folder's owner change it again. Anything that is not a folder is left alone.
pub fn make_writable(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::set_permissions(path, Permissions::from_mode(0o755))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let top = tempfile::tempdir().unwrap();
        let path = top.path().join("new/folder/file");
        write_atomically(&path, |file| file.write_all(b"old")).unwrap();

        let failed = write_atomically(&path, |file| {
            file.write_all(b"half")?;
            Err(io::Error::other("the disk is full"))
        });

        assert!(failed.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn removal_takes_read_only_folders_and_spares_what_links_lead_to() {
        let top = tempfile::tempdir().unwrap();
        let kept = top.path().join("kept");
        let doomed = top.path().join("doomed");
        fs::create_dir_all(kept.join("inside")).unwrap();
        fs::create_dir_all(doomed.join("locked")).unwrap();
        std::os::unix::fs::symlink(&kept, doomed.join("locked/link")).unwrap();
        fs::set_permissions(doomed.join("locked"), Permissions::from_mode(0o500)).unwrap();

        remove(&doomed).unwrap();

        assert!(!doomed.exists() && kept.join("inside").exists());
        remove(&doomed).expect("what is gone already is no error");
    }
}
