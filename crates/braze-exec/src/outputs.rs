//! Making room for an action's outputs, and taking them in afterwards.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use braze_core::{Artifact, ArtifactKind, Error, Result, error, paths};
use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use crate::state::Files;
use crate::{ContentKind, tree};

/// Bazel leaves every output executable and read-only, and rules count on the first.
pub const OUTPUT_MODE: u32 = 0o555;

/// The folders under the execution root that outputs go in.
pub struct Folders<'a> {
    root: &'a Path,
    made: RwLock<FxHashSet<&'static str>>,
}

impl<'a> Folders<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, made: RwLock::default() }
    }

    /// Removes the old outputs. A generated directory starts out empty.
    pub fn clear(&self, outputs: &[Artifact]) -> Result<()> {
        outputs.iter().try_for_each(|&output| {
            let path = self.root.join(output.path());
            let cleared = self.make_parent(output).and_then(|()| tree::remove(&path));
            let ready = cleared.and_then(|()| if output.is_tree() { fs::create_dir(&path) } else { Ok(()) });
            ready.map_err(|cause| Error::io("make room for", &path, &cause))
        })
    }

    /// An earlier build's output may be in the way, and if that is a link nothing must be written through it.
    pub fn make_parent(&self, output: Artifact) -> io::Result<()> {
        let parent = paths::dirname(output.path().as_str());
        if self.made.read().contains(parent) {
            return Ok(());
        }
        let mut made = self.made.write();
        for folder in parent.match_indices('/').map(|(slash, _)| &parent[..slash]).chain([parent]) {
            let path = self.root.join(folder);
            if !made.contains(folder) && !path.symlink_metadata().is_ok_and(|present| present.is_dir()) {
                tree::remove(&path)?;
                fs::create_dir(&path)?;
            }
            made.insert(folder);
        }
        Ok(())
    }
}

/// Checks that a command has made `output`, and learns its content.
pub fn adopt(root: &Path, files: &Files, output: Artifact) -> Result<()> {
    let path = root.join(output.path());
    let short = output.root_relative();
    let content = seal(&path).and_then(|()| files.output(output, true)).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound if path.is_symlink() => error!("declared output '{short}' is a dangling symbolic link"),
        io::ErrorKind::NotFound => error!("declared output '{short}' was not created")
            .with_hint(format!("the command must write {output}, relative to the folder that it starts in")),
        io::ErrorKind::InvalidInput if output.kind() == ArtifactKind::Symlink => {
            error!("declared output '{short}' is not a symbolic link")
        }
        _ => Error::io("read the output", &path, &cause),
    })?;
    if output.is_tree() && content.kind != ContentKind::Directory {
        return Err(error!("declared output '{short}' is not a directory"));
    }
    Ok(())
}

fn seal(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_dir() {
        // Folders stay writable, or a plain `rm -r` could not remove the output base.
        fs::set_permissions(path, Permissions::from_mode(0o755))?;
        fs::read_dir(path)?.try_for_each(|entry| seal(&entry?.path()))
    } else if metadata.is_file() && metadata.mode() & 0o7777 != OUTPUT_MODE {
        // Another name of the same file may be a source.
        if metadata.nlink() > 1 {
            let mut original = fs::File::open(path)?;
            fs::remove_file(path)?;
            io::copy(&mut original, &mut fs::File::create(path)?)?;
        }
        fs::set_permissions(path, Permissions::from_mode(OUTPUT_MODE))
    } else {
        Ok(())
    }
}
