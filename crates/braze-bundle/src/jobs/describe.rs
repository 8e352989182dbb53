//! Records what an unpacked package says of itself, and keeps copies of its licences, for the bundles that use it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use braze_core::paths::file_name;
use braze_core::{Error, Result, error, paths, text};
use walkdir::WalkDir;

use crate::package::{self, Description, Package, is_license, license_name};

/// Whether a file of a package is of use to [`Records::gather`].
pub fn is_record(path: &str) -> bool {
    is_license(path) || is_documentation(path) || path.ends_with(".dist-info/METADATA") || path == "info/index.json"
}

/// Debian lets this directory be a link to another package's.
fn is_documentation(path: &str) -> bool {
    paths::dirname(path) == "usr/share/doc"
}

/// What the records below some directories tell.
#[derive(Default)]
pub struct Records {
    description: Description,
    /// The path of each in its package, and its text.
    licenses: Vec<(String, Vec<u8>)>,
    control: Option<String>,
}

impl Records {
    pub fn has_license(&self) -> bool {
        !self.licenses.is_empty() || !self.description.uses.is_empty()
    }

    /// Reads the records that a directory of the package's files holds, but none in its subdirectory `skipped`.
    pub fn gather(&mut self, directory: &Path, skipped: Option<&Path>) -> Result<()> {
        let skipped = skipped.map(|skipped| directory.join(skipped));
        let walk = WalkDir::new(directory).min_depth(1).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| Some(entry.path()) != skipped.as_deref()) {
            let path = entry.map_err(|cause| error!("{cause}"))?.into_path();
            let name = path.strip_prefix(directory).unwrap_or(&path).to_string_lossy().into_owned();
            let unreadable = |cause| Error::io("read", &path, &cause);
            let read_text = || text::read_file(&path).map_err(unreadable);
            if is_documentation(&name) && !path.exists() {
                self.description.uses.insert(file_name(&fs::read_link(&path).map_err(unreadable)?));
            } else if !path.is_file() {
                continue;
            } else if is_license(&name) {
                self.licenses.push((name, fs::read(&path).map_err(unreadable)?));
            } else if name.split_once('/').is_some_and(|(top, rest)| top.ends_with(".dist-info") && rest == "METADATA")
            {
                self.description.package = Package::of_wheel(&read_text()?).unwrap_or_default();
            } else if name == "info/index.json" {
                self.description.package = Package::of_conda(&read_text()?).unwrap_or_default();
            } else if name == "control" {
                self.control = Some(read_text()?);
            }
        }
        Ok(())
    }

    /// Writes [`package::FOLDER`] in `output`. `known` has the source and the hash, and what the lock file has said.
    pub fn write(mut self, known: Package, output: &Path) -> Result<()> {
        let copyright = self.licenses.iter().find(|(path, _)| path.ends_with("/copyright"));
        let copyright = copyright.map(|(_, text)| String::from_utf8_lossy(text)).unwrap_or_default();
        let of_deb = self.control.and_then(|control| Package::of_deb(&control, &copyright));
        let own = of_deb.unwrap_or(self.description.package);
        let package =
            if own.name.is_empty() { known } else { Package { source: known.source, sha256: known.sha256, ..own } };
        self.description.package = package;

        let folder = output.join(package::FOLDER);
        let licenses = folder.join(package::LICENSES);
        fs::create_dir_all(&licenses).map_err(|cause| Error::io("create", &licenses, &cause))?;
        let mut taken = BTreeSet::new();
        for (path, text) in &self.licenses {
            let copy = licenses.join(license_name(path, &mut taken));
            fs::write(&copy, text).map_err(|cause| Error::io("write", &copy, &cause))?;
        }
        self.description.write(output)
    }
}
