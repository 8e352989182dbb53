//! Storing what a run has downloaded, for a machine without a network.

use std::collections::BTreeSet;
use std::path::Path;

use braze_core::{Error, Result, files};
use braze_fetch::Request;

use crate::{Availability, Repositories, disk, supply};

impl Repositories {
    /// Fills `folder` so that `--vendor_dir` can name it, and says how many files that took.
    /// The wheels that pip got go to `--wheel_dir` if there is one.
    pub fn vendor(&self, folder: &Path) -> Result<usize> {
        disk::create_folder(folder)?;
        let mut stored = BTreeSet::new();
        for download in self.downloads.all() {
            if download.availability != Availability::Present || self.vendor_file.ignored.contains(&download.owner) {
                continue;
            }
            let request = Request { urls: download.urls.clone(), checksum: download.checksum(), ..Request::default() };
            self.downloader.vendor(&request, download.is_pinned, folder).map_err(|failure| failure.error)?;
            stored.insert(download.urls);
        }

        let wheel_folder = self.options.wheel_folders.last().map_or(folder, |last| last);
        let mut wheels = BTreeSet::new();
        for (repo, fetched) in self.fetched.successes() {
            if !fetched.has_wheels || self.vendor_file.ignored.contains(&repo) {
                continue;
            }
            for wheel in supply::wheels_in(&fetched.root) {
                let copy = wheel_folder.join(wheel.file_name().unwrap_or_default());
                files::copy_atomically(&wheel, &copy).map_err(|cause| Error::io("write", &copy, &cause))?;
                wheels.insert(copy);
            }
        }
        Ok(stored.len() + wheels.len())
    }
}
