//! A query may run beside a build on one output base. They take turns on each repository and each module extension.

use std::fs::{self, File};
use std::path::Path;

use braze_core::{Error, ErrorKind, Name, Result, error, pool};

use crate::Repositories;

/// Held while something is checked and, if need be, made.
pub struct Turn(File);

impl Turn {
    pub fn on(output_base: &Path, what: &str) -> Result<Self> {
        let folder = output_base.join("locks");
        let path = folder.join(what);
        let take = || {
            fs::create_dir_all(&folder)?;
            let file = File::options().create(true).append(true).open(&path)?;
            if file.try_lock().is_err() {
                pool::blocking(|| file.lock())?;
            }
            Ok(Self(file))
        };
        take().map_err(|cause| Error::io("lock", &path, &cause))
    }
}

impl Drop for Turn {
    /// Closing the file would not do while a child that is starting has a copy of it.
    fn drop(&mut self) {
        drop(self.0.unlock());
    }
}

impl Repositories {
    /// What a guest gets in place of replacing something that the running command may be using.
    pub(crate) fn in_use(&self, repo: Name, marker: &Path) -> Error {
        // Whatever becomes of the error, the guest then finds that what it has read does not hold.
        self.observer.unsettled(marker);
        error!("@{repo} must be made anew, while another command is using it").with_kind(ErrorKind::InUse)
    }
}
