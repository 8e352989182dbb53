//! Writes an edited file: the kernel copies what is unchanged, and the changes are written over that.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::rc::Rc;

use braze_core::files::Draft;
use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};

use crate::Fault;
use crate::read::within;

/// The most that Linux allows for an extended attribute, and for the list of their names.
const MAX_ATTRIBUTE_SIZE: usize = 64 * 1024;

pub(super) struct Patch {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

pub(super) struct Copy {
    /// Absent for the old file.
    pub source: Option<Rc<File>>,
    pub from: u64,
    pub to: u64,
    pub size: u64,
}

impl Copy {
    pub fn new(from: u64, to: u64, size: u64) -> Copy {
        Copy { source: None, from, to, size }
    }
}

/// The new file: first the copies from the old one, then the patches in order.
#[derive(Default)]
pub(super) struct Plan {
    pub size: u64,
    pub copies: Vec<Copy>,
    pub patches: Vec<Patch>,
    /// Whether some of the old file is left out.
    pub drops_bytes: bool,
}

impl Plan {
    /// Whether the new file is sure to equal the old one.
    pub fn reproduces(&self, old: &[u8]) -> bool {
        let is_present = |patch: &Patch| within(old, patch.offset, patch.bytes.len() as u64) == Some(&patch.bytes);
        self.size == old.len() as u64
            && !self.drops_bytes
            && self.copies.iter().all(|copy| copy.from == copy.to)
            && self.patches.iter().all(is_present)
    }

    pub fn write(&self, old: &File, destination: &Path) -> Result<(), Fault> {
        // Edit what a link points to; replacing the link would leave the library's other names unedited.
        let destination = destination.canonicalize().or_else(|_| std::path::absolute(destination))?;
        // Scripts try an edit this way.
        if destination == Path::new("/dev/null") {
            return Ok(());
        }
        if destination.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Fault::Refused("the output must be a regular file".to_owned()));
        }
        let directory = destination.parent().unwrap_or(Path::new("/"));
        let draft = Draft::in_folder(directory);
        let mut draft = draft.map_err(|error| {
            Fault::Refused(format!("cannot create the new file in {}: {}", directory.display(), error.kind()))
        })?;
        let new = draft.file();
        // The input may be for its owner alone.
        new.set_permissions(PermissionsExt::from_mode(0o600))?;
        for copy in self.copies.iter().filter(|copy| copy.size > 0) {
            let mut source = copy.source.as_deref().unwrap_or(old);
            source.seek(SeekFrom::Start(copy.from))?;
            new.seek(SeekFrom::Start(copy.to))?;
            if io::copy(&mut source.take(copy.size), new)? != copy.size {
                return Err(Fault::Refused("the input changed while it was being edited".to_owned()));
            }
        }
        for patch in &self.patches {
            new.write_all_at(&patch.bytes, patch.offset)?;
        }
        new.set_len(self.size)?;
        inherit_metadata(old, new, destination.metadata().ok())?;
        Ok(draft.publish(&destination)?)
    }
}

/// A file edited in place keeps its owner, mode and capabilities. A copy gets only the permission bits.
fn inherit_metadata(old: &File, new: &File, replaced: Option<Metadata>) -> io::Result<()> {
    let metadata = old.metadata()?;
    let is_in_place = replaced.is_some_and(|it| (it.dev(), it.ino()) == (metadata.dev(), metadata.ino()));
    // Only root may give a file away. Under another owner, set-user-ID would grant other rights, so it goes.
    let keeps_owner = is_in_place && fchown(new, Some(metadata.uid()), Some(metadata.gid())).is_ok();
    if is_in_place {
        copy_extended_attributes(old, new);
    }
    new.set_permissions(PermissionsExt::from_mode(metadata.mode() & if keeps_owner { 0o7777 } else { 0o777 }))
}

/// As far as the file system and our rights allow.
fn copy_extended_attributes(old: &File, new: &File) {
    let (mut names, mut value) = (vec![0u8; MAX_ATTRIBUTE_SIZE], vec![0u8; MAX_ATTRIBUTE_SIZE]);
    let size = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..size].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let _ = fgetxattr(old, name, &mut value[..])
            .and_then(|size| fsetxattr(new, name, &value[..size], XattrFlags::empty()));
    }
}
