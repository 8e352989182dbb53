//! The file in which a bundle says what it holds and how to use it.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use braze_elf::{Error, Fault, InFile};
use serde::{Deserialize, Serialize};

use crate::package::Package;

pub const FILE_NAME: &str = "braze-bundle.json";
/// Fields may be added within a version: readers pass over those that they do not know.
pub const VERSION: u32 = 1;
/// Stands for the bundle's directory in the value of a variable.
pub const BUNDLE: &str = "{bundle}";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub version: u32,
    /// The files that a user loads or runs.
    pub entries: Vec<String>,
    /// The libraries that were declared as opened at run time.
    pub opened: Vec<String>,
    /// Libraries expected of the system, beyond the default base.
    pub base: Vec<String>,
    /// The newest symbol versions that may be asked of the system, such as `GLIBC_2.28`.
    pub max_versions: Vec<String>,
    /// Variables to set before loading.
    pub environment: BTreeMap<String, String>,
    /// The names that the bundle's `dlopen` shim redirects, and the files that they lead to.
    pub redirects: BTreeMap<String, String>,
    /// The findings that are accepted, as `KIND:SUBJECT`, and why.
    pub waivers: BTreeMap<String, String>,
    /// The packages that supplied files.
    pub packages: Vec<Package>,
    /// Further names of libraries: the path of each link, and the name of the file beside it.
    pub links: BTreeMap<String, String>,
    pub files: Vec<ManifestFile>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ManifestFile {
    pub path: String,
    /// The label of the file that it was made from.
    pub source: String,
    /// The label of the package that supplied it.
    pub package: String,
    pub sha256: String,
}

impl Manifest {
    /// The manifest of the bundle in `directory`, or an empty one if it has none.
    pub fn read(directory: &Path) -> Result<Manifest, Error> {
        let path = directory.join(FILE_NAME);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Manifest::default()),
            text => text.in_file(&path)?,
        };
        let manifest = serde_json::from_slice::<Manifest>(&text).map_err(|error| error.to_string());
        let manifest = manifest.and_then(|manifest| match manifest.version {
            VERSION => Ok(manifest),
            other => Err(format!("its version is {other}, and this braze reads version {VERSION}")),
        });
        manifest.map_err(|reason| Fault::Refused(format!("not a usable manifest: {reason}"))).in_file(&path)
    }

    pub(crate) fn write(&self, directory: &Path) -> Result<(), Error> {
        let path = directory.join(FILE_NAME);
        let text = serde_json::to_string_pretty(self).map_err(io::Error::from);
        text.and_then(|text| fs::write(&path, text + "\n")).in_file(&path)
    }
}
