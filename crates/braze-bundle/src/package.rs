//! What a binary package says of itself: its name, its version and its licence.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, error, files, paths, report};
use braze_fetch::{Url, percent_decoded, url_file_name, without_login};
use serde::{Deserialize, Serialize};

/// The directory of an unpacked package that holds [`DESCRIPTION`] and, in [`LICENSES`], copies of its notices.
pub(crate) const FOLDER: &str = ".package";
pub(crate) const DESCRIPTION: &str = "description.json";
pub(crate) const LICENSES: &str = "licenses";

/// What is not known is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Package {
    /// The label that the manifest's files name it by.
    pub label: String,
    pub name: String,
    pub version: String,
    /// The URL of its file, or only the name of a local one.
    pub source: String,
    pub sha256: String,
    /// Its package URL, by which databases of vulnerabilities know it.
    pub purl: String,
    /// As the package words it.
    pub license: String,
    /// From the bundle's root.
    pub license_files: Vec<String>,
}

/// The contents of [`DESCRIPTION`].
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Description {
    pub package: Package,
    /// The other packages of its lock file that its links lead into.
    pub uses: BTreeSet<String>,
}

impl Package {
    fn new(kind: &str, name: &str, version: &str, license: &str) -> Package {
        let escape = |text: &str| text.replace('+', "%2B");
        let purl = format!("pkg:{kind}/{}@{}", escape(&name.to_lowercase()), escape(version));
        Package {
            name: name.to_owned(),
            version: version.to_owned(),
            purl,
            license: license.to_owned(),
            ..Package::default()
        }
    }

    /// From the control file of a Debian package, and its copyright file.
    pub(crate) fn of_deb(control: &str, copyright: &str) -> Option<Package> {
        let version = field(control, "Version").next()?;
        let kind = if version.contains("ubuntu") { "deb/ubuntu" } else { "deb/debian" };
        let licenses: BTreeSet<_> = field(copyright, "License").filter(|name| !name.is_empty()).collect();
        Some(Package::new(kind, field(control, "Package").next()?, version, &Vec::from_iter(licenses).join(", ")))
    }

    /// From a wheel's `METADATA`.
    pub(crate) fn of_wheel(metadata: &str) -> Option<Package> {
        let header: Vec<_> = metadata.lines().take_while(|line| !line.is_empty()).collect();
        let header = header.join("\n");
        let classified = field(&header, "Classifier")
            .filter(|it| it.starts_with("License ::"))
            .filter_map(|it| it.rsplit(":: ").next());
        let license = field(&header, "License-Expression").chain(classified).chain(field(&header, "License")).next();
        let name = field(&header, "Name").next()?.replace('_', "-");
        Some(Package::new("pypi", &name, field(&header, "Version").next()?, license.unwrap_or_default()))
    }

    /// From the `info/index.json` of a conda package.
    pub(crate) fn of_conda(index: &str) -> Option<Package> {
        let index: serde_json::Value = serde_json::from_str(index).ok()?;
        let license = index["license"].as_str().unwrap_or_default();
        Some(Package::new("conda", index["name"].as_str()?, index["version"].as_str()?, license))
    }
}

/// The first line of each value that `name` has in a file of `Name: value` lines.
fn field<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// Whether a file of a package holds terms that must go with copies of it.
pub(crate) fn is_license(path: &str) -> bool {
    const STARTS: [&str; 8] =
        ["licens", "licenc", "copying", "copyright", "notice", "eula", "thirdparty", "third-party"];
    const CODE_ENDINGS: [&str; 7] = [".h", ".hpp", ".c", ".py", ".pyc", ".pyi", ".cmake"];
    let name = paths::basename(path).to_lowercase();
    let is_named_so =
        STARTS.iter().any(|start| name.starts_with(start)) && !CODE_ENDINGS.iter().any(|end| name.ends_with(end));
    is_named_so || path.contains(".dist-info/licenses/") || path.starts_with("info/licenses/")
}

/// A name for the copy of the file at `path` that any label can hold, and that is not among the `taken` ones.
pub(crate) fn license_name(path: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name = plain_name(paths::basename(path));
    if taken.contains(&name) {
        name = plain_name(path);
    }
    while !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}

pub(crate) fn plain_name(text: &str) -> String {
    text.trim_start_matches(['.', '@', '/']).replace(|it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it), "_")
}

/// A URL without the user, password and conda token that it may hold.
pub(crate) fn public_url(text: &str) -> String {
    let Ok(parsed) = Url::parse(text) else { return text.to_owned() };
    let mut public = without_login(&parsed);
    if parsed.scheme() != "file"
        && let Some((before, package)) = report::around_conda_token(parsed.path())
    {
        public.set_path(&format!("{before}/{package}"));
    }
    public.into()
}

pub(crate) fn file_name_of_url(text: &str) -> String {
    percent_decoded(url_file_name(text))
}

impl Description {
    pub fn path_in(package: &Path) -> PathBuf {
        package.join(FOLDER).join(DESCRIPTION)
    }

    pub fn read(file: &Path) -> Result<Description> {
        let text = fs::read(file).map_err(|cause| Error::io("read", file, &cause))?;
        serde_json::from_slice(&text).map_err(|cause| error!("{}: {cause}", file.display()))
    }

    /// Writes it into the directory of an unpacked package.
    pub fn write(&self, package: &Path) -> Result<()> {
        let path = Description::path_in(package);
        files::write_atomically(&path, |file| Ok(serde_json::to_writer_pretty(file, self)?))
            .map_err(|cause| Error::io("write", &path, &cause))
    }
}
