//! Writes the lock file of `locked_packages` from the answers of apt, conda and pip.

mod apt;
mod conda;
mod pip;

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};

use braze_core::{Digest, Error, Result, bail, error, files, paths, report};
use braze_process::Command;
use serde::Serialize;
use walkdir::WalkDir;

use self::apt::Apt;
use self::conda::Conda;
use self::pip::Pip;
use crate::globs::Globs;
use crate::package::public_url;

const LOCK_VERSION: u32 = 1;

pub(crate) struct Locking {
    pub output: PathBuf,
    /// Patterns of the names of packages.
    pub excluded: Vec<String>,
    /// Where to keep the packages' files.
    pub downloads: Option<PathBuf>,
    pub apt: Apt,
    pub conda: Conda,
    pub pip: Pip,
}

impl Default for Locking {
    fn default() -> Locking {
        Locking {
            output: "packages.lock.json".into(),
            excluded: Vec::new(),
            downloads: None,
            apt: Apt::default(),
            conda: Conda { program: "micromamba".to_owned(), channels: Vec::new(), specs: Vec::new() },
            pip: Pip { python: "python3".to_owned(), requirements: Vec::new() },
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Entry {
    pub name: String,
    pub version: String,
    urls: [String; 1],
    /// Of the downloaded file, from the lock file's directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    sha256: String,
    /// What the resolver calls the file when it downloads it.
    #[serde(skip)]
    file_name: String,
}

impl Entry {
    fn new(name: &str, version: &str, url: &str, sha256: Option<&str>, file_name: &str) -> Result<Entry> {
        let Some(sha256) = sha256.and_then(Digest::from_hex) else {
            return Err(error!("the index gives no SHA-256 for {name}")
                .with_hint(format!("leave it out with --exclude={name}")));
        };
        let (name, version, file_name) = (name.to_owned(), version.to_owned(), file_name.to_owned());
        Ok(Entry { name, version, urls: [public_url(url)], path: None, sha256: sha256.to_string(), file_name })
    }
}

/// A package manager that has been given some names.
pub(crate) trait Resolver {
    /// The packages that an empty system would get, but for those that `is_wanted` refuses.
    fn resolve(&self, scratch: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>>;

    /// The one spelling of a name, or of a pattern of names, among those that mean the same.
    fn normalized(&self, name: &str) -> String {
        name.to_owned()
    }

    /// Puts the files of `entries` somewhere below `scratch`.
    fn download(&self, entries: &[Entry], scratch: &Path) -> Result<()>;
}

impl Locking {
    pub fn resolvers(&self) -> Vec<&dyn Resolver> {
        let all: [(&dyn Resolver, _); 3] =
            [(&self.apt, &self.apt.names), (&self.conda, &self.conda.specs), (&self.pip, &self.pip.requirements)];
        all.into_iter().filter(|(_, names)| !names.is_empty()).map(|(resolver, _)| resolver).collect()
    }

    /// Returns what it has locked. The file is written last, and whole.
    pub fn run(&self) -> Result<Vec<Entry>> {
        let has_matched = vec![Cell::new(false); self.excluded.len()];
        let mut all: Vec<Entry> = Vec::new();
        for resolver in self.resolvers() {
            let scratch =
                tempfile::tempdir().map_err(|cause| error!("cannot create a temporary directory: {cause}"))?;
            let mut excluded = Vec::new();
            for pattern in &self.excluded {
                excluded.push(Globs::try_from(vec![resolver.normalized(pattern)])?);
            }
            let is_wanted = |name: &str| {
                let mut is_excluded = false;
                for (pattern, has_matched) in excluded.iter().zip(&has_matched) {
                    if pattern.matches(name) {
                        has_matched.set(true);
                        is_excluded = true;
                    }
                }
                !is_excluded
            };
            let mut entries = resolver.resolve(scratch.path(), &is_wanted)?;
            entries.sort_by(|left, right| left.name.cmp(&right.name));
            if let Some(directory) = self.downloads.as_ref().filter(|_| !entries.is_empty()) {
                resolver.download(&entries, scratch.path())?;
                for entry in &mut entries {
                    entry.path = Some(self.keep(entry, scratch.path(), directory)?);
                }
            }
            for mut entry in entries {
                // Each package is unpacked into a directory of its name, and two managers may both have a `zstd`.
                while all.iter().any(|earlier| earlier.name == entry.name) {
                    entry.name.push('_');
                }
                all.push(entry);
            }
        }
        for (pattern, has_matched) in self.excluded.iter().zip(&has_matched) {
            if !has_matched.get() {
                report::warning(format_args!("--exclude={pattern} matches no package"));
            }
        }
        let lock = serde_json::json!({"version": LOCK_VERSION, "packages": all});
        files::write_atomically(&self.output, |file| writeln!(file, "{lock:#}"))
            .map_err(|cause| Error::io("write", &self.output, &cause))?;
        Ok(all)
    }

    /// Copies a downloaded file into `directory`, and returns its path from the lock file.
    fn keep(&self, entry: &Entry, scratch: &Path, directory: &Path) -> Result<String> {
        let mut files = WalkDir::new(scratch).into_iter().flatten();
        let Some(file) = files.find(|file| file.file_name() == entry.file_name.as_str() && file.path().is_file())
        else {
            bail!("{} was not downloaded", entry.file_name);
        };
        let digest = Digest::of_file(file.path()).map_err(|cause| Error::io("read", file.path(), &cause))?;
        if digest.to_string() != entry.sha256 {
            bail!("{} has the SHA-256 {digest}, but the index gave {}", entry.file_name, entry.sha256);
        }
        let kept = directory.join(&entry.file_name);
        let copy = || {
            files::copy_atomically(file.path(), &kept)?;
            let [kept, lock] = [std::path::absolute(&kept)?, std::path::absolute(&self.output)?];
            let [kept, lock] = [kept, lock].map(|path| paths::normalize(&path.to_string_lossy()));
            Ok(paths::relative_to(&kept, paths::dirname(&lock)))
        };
        copy().map_err(|cause| Error::io("write", &kept, &cause))
    }
}

/// What a resolver prints. If it fails, its own words are the error.
fn ask(program: &str, command: &Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(|cause| error!("cannot run {program}: {cause}").with_hint("install it"))?;
    if output.status.is_success() {
        return Ok(output.stdout);
    }
    let said = [output.stdout, output.stderr].concat();
    Err(error!("{program} failed ({}):\n{}", output.status, String::from_utf8_lossy(&said).trim()))
}

fn read_json<T: serde::de::DeserializeOwned>(program: &str, answer: &[u8]) -> Result<T> {
    serde_json::from_slice(answer).map_err(|cause| error!("cannot read the answer of {program}: {cause}"))
}
