//! Making room for an action's outputs, and taking them in afterwards.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::files::{self, Draft};
use braze_core::{Artifact, ArtifactKind, Error, Result, error, paths};
use parking_lot::RwLock;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::Reason;
use crate::state::{Content, ContentKind, Files};
use crate::tree::ensure_directory;

/// Bazel leaves every output executable and read-only, and rules count on the first.
const OUTPUT_MODE: u32 = 0o555;

/// What is under `bazel-out`.
pub struct Outputs<'a> {
    files: &'a Files<'a>,
    made_folders: RwLock<FxHashSet<&'static str>>,
}

impl<'a> Outputs<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self { files, made_folders: RwLock::default() }
    }

    pub fn place(&self, output: Artifact) -> PathBuf {
        self.files.root.join(output.path())
    }

    /// Removes the old outputs. A generated directory starts out empty.
    pub fn clear(&self, outputs: &[Artifact]) -> Result<()> {
        for &output in outputs {
            let path = self.place(output);
            let failed = |cause| Error::io("make room for", &path, &cause);
            self.make_parent(output).and_then(|()| files::remove(&path)).map_err(failed)?;
            if output.is_tree() {
                fs::create_dir(&path).and_then(|()| files::make_writable(&path)).map_err(failed)?;
            }
        }
        Ok(())
    }

    /// An earlier build's output may be in the way, and if that is a link nothing must be written through it.
    pub fn make_parent(&self, output: Artifact) -> io::Result<()> {
        let parent = paths::dirname(output.path().as_str());
        if self.made_folders.read().contains(parent) {
            return Ok(());
        }
        let mut made = self.made_folders.write();
        for folder in parent.match_indices('/').map(|(slash, _)| &parent[..slash]).chain([parent]) {
            if !made.contains(folder) {
                ensure_directory(&self.files.root.join(folder))?;
                made.insert(folder);
            }
        }
        Ok(())
    }

    pub fn write(&self, output: Artifact, bytes: &[u8]) -> Result<()> {
        self.clear(&[output])?;
        let path = self.place(output);
        let created = File::options().write(true).create_new(true).mode(OUTPUT_MODE).open(&path);
        let written = created.and_then(|mut file| file.write_all(bytes)).and_then(|()| self.learn(output));
        written.map(drop).map_err(|cause| Error::io("write", &path, &cause))
    }

    /// Does not adopt it.
    pub fn link(&self, output: Artifact, text: &Path) -> Result<()> {
        let path = self.place(output);
        let cleared = self.make_parent(output).and_then(|()| files::remove(&path));
        cleared.and_then(|()| symlink(text, &path)).map_err(|cause| Error::io("create the link", &path, &cause))
    }

    /// Checks that a command has made `output`, and learns its content.
    pub fn adopt(&self, output: Artifact) -> Result<(), Reason> {
        let path = self.place(output);
        let short = output.root_relative();
        let error = match self.learn(output) {
            Ok(content) if output.is_tree() && content.kind != ContentKind::Directory => {
                error!("declared output '{short}' is not a directory")
            }
            Ok(_) => return Ok(()),
            Err(cause) => match cause.kind() {
                io::ErrorKind::NotFound if path.is_symlink() => {
                    error!("declared output '{short}' is a dangling symbolic link")
                }
                io::ErrorKind::NotFound => return Err(Reason::MissingOutput(output)),
                io::ErrorKind::InvalidInput if output.kind() == ArtifactKind::Symlink => {
                    error!("declared output '{short}' is not a symbolic link")
                }
                _ => Error::io("read the output", &path, &cause),
            },
        };
        Err(error.into())
    }

    fn learn(&self, output: Artifact) -> io::Result<Content> {
        seal(&self.place(output))?;
        self.files.output(output, true)
    }

    /// Where the links at and in `outputs` end. A declared link stands for its text, and is not followed.
    pub fn link_destinations(&self, outputs: &[Artifact]) -> Vec<PathBuf> {
        let mut destinations = Vec::new();
        for &output in outputs.iter().filter(|output| output.kind() != ArtifactKind::Symlink) {
            for entry in WalkDir::new(self.place(output)).follow_root_links(false).into_iter().flatten() {
                if entry.path_is_symlink() {
                    destinations.extend(entry.path().canonicalize());
                }
            }
        }
        destinations
    }
}

fn seal(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_dir() {
        // Folders stay writable, or a plain `rm -r` could not remove the output base.
        files::make_writable(path)?;
        for entry in fs::read_dir(path)? {
            seal(&entry?.path())?;
        }
    } else if metadata.is_file() && metadata.mode() & 0o7777 != OUTPUT_MODE {
        // Another name of the same file may be a source.
        if metadata.nlink() > 1 {
            let copy = Draft::beside(path)?;
            fs::copy(path, copy.path())?;
            copy.publish(path)?;
        }
        fs::set_permissions(path, Permissions::from_mode(OUTPUT_MODE))?;
    }
    Ok(())
}
