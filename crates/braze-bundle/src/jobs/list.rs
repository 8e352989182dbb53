//! The job that lists a package's repository again, once it is patched. It prints the paths of the files, as JSON.

use std::path::{Path, PathBuf};

use braze_core::{Result, check_target_name, error};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

#[derive(Deserialize)]
pub struct ListFiles {
    /// The files and directories that the rule itself has put in the current directory.
    skipped: Vec<PathBuf>,
}

impl ListFiles {
    pub fn run(self) -> Result<()> {
        let is_wanted = |entry: &DirEntry| {
            // A patch may add a BUILD file, which takes its directory out of the repository's own package.
            let is_package = ["BUILD", "BUILD.bazel"].iter().any(|name| entry.path().join(name).is_file());
            !is_package && !self.skipped.iter().any(|skipped| entry.path() == Path::new(".").join(skipped))
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(".").min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let path = entry.map_err(|cause| error!("{cause}"))?.into_path();
            let name = path.strip_prefix(".").unwrap_or(&path).to_string_lossy().into_owned();
            if path.is_file() && can_be_label(&name) {
                files.push(name);
            }
        }
        println!("{}", serde_json::Value::from(files));
        Ok(())
    }
}

pub(super) fn can_be_label(name: &str) -> bool {
    name.is_ascii() && check_target_name(name).is_ok()
}
