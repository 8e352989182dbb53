//! Reading the files of module registries.

use std::io;
use std::path::PathBuf;

use braze_core::{Digest, Error, Result, error, name};
use braze_fetch::{Checksum, FailureKind, Request};
use braze_options::{LockfileMode, flag};
use serde::de::DeserializeOwned;

use super::Key;
use super::lockfile::Lockfile;
use crate::options::Refetch;
use crate::{Download, Repositories, disk};

const MAX_FILE_SIZE: u64 = 16 << 20;

pub enum Answer {
    Found(Vec<u8>),
    Absent,
    /// Not at hand under `--offline`.
    Unknown(Download),
}

/// The URL of one of a module's files.
pub fn module_url(registry: &str, key: Key, file: &str) -> String {
    format!("{registry}/modules/{}/{}/{file}", key.name, key.version)
}

pub struct Registries {
    repos: &'static Repositories,
    pub lockfile: Lockfile,
}

impl Registries {
    pub fn new(repos: &'static Repositories) -> Result<Self> {
        Ok(Self { repos, lockfile: Lockfile::read(repos)? })
    }

    /// A server is asked once for each file. Its answer is kept in the output base, as Bazel keeps it in the lock file.
    pub fn read(&self, url: &str, owner: Key) -> Result<Answer> {
        let repos = self.repos;
        if let Some(path) = braze_fetch::local_path(url) {
            return match self.repos.observer.read(&path) {
                Ok(contents) => Ok(Answer::Found(contents)),
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                    Ok(Answer::Absent)
                }
                Err(cause) => Err(Error::io("read", &path, &cause)),
            };
        }
        let refreshes =
            repos.options.flags[flag::LOCKFILE_MODE] == LockfileMode::Refresh || repos.options.refetch == Refetch::All;
        let refreshes = refreshes && !repos.options.offline;
        let checksum = match self.lockfile.contents.registry_file_hashes.get(url).map(String::as_str) {
            Some("not found") if !refreshes => return Ok(Answer::Absent),
            locked => locked.and_then(|hex| Checksum::from_sha256(hex).ok()),
        };
        let request = Request { urls: vec![url.to_owned()], checksum, is_for_registry: true, ..Request::default() };
        let download =
            |outcome: Result<&Checksum, FailureKind>| Download::new(name(&owner.to_string()), &request, outcome);
        let kept = repos.options.output_base.join("registries-v1").join(Digest::of(url).to_string());
        let absent = self.absence_file(url);
        let is_right = |digest: Digest| request.checksum.as_ref().is_none_or(|locked| *locked == digest.into());
        if refreshes || !Digest::of_file(&kept).is_ok_and(is_right) {
            if absent.exists() && !refreshes && request.checksum.is_none() {
                return Ok(Answer::Absent);
            }
            match repos.downloader.download(&request, &kept) {
                Ok(_) => disk::remove(&absent).map(drop)?,
                // A module that is missing today may be published tomorrow, unless another registry has it.
                Err(failure) if failure.kind == FailureKind::NotFound => return Ok(Answer::Absent),
                Err(failure) if failure.kind == FailureKind::Offline => {
                    let vendored = self.vendored_by_bazel(url).filter(|contents| is_right(Digest::of(contents)));
                    return Ok(vendored.map_or_else(|| Answer::Unknown(download(Err(failure.kind))), Answer::Found));
                }
                Err(failure) => return Err(failure.error),
            }
        }
        if kept.metadata().is_ok_and(|found| found.len() > MAX_FILE_SIZE) {
            disk::remove(&kept)?;
            return Err(error!("{url} is larger than {} MiB", MAX_FILE_SIZE >> 20));
        }
        let contents = self.repos.observer.read(&kept).map_err(|cause| Error::io("read", &kept, &cause))?;
        repos.downloads.note(&[download(Ok(&Digest::of(&contents).into()))]);
        Ok(Answer::Found(contents))
    }

    fn vendored_by_bazel(&self, url: &str) -> Option<Vec<u8>> {
        let (folder, (_, place)) = (self.repos.options.vendor_dir.as_ref()?, url.split_once("://")?);
        self.repos.observer.read(&folder.join("_registries").join(place)).ok()
    }

    fn absence_file(&self, url: &str) -> PathBuf {
        self.repos.options.output_base.join(format!("registries-v1/{}.absent", Digest::of(url)))
    }

    /// Spares later runs the question, once the build is known to work without the file.
    pub fn remember_absence(&self, url: &str) -> Result<()> {
        let file = self.absence_file(url);
        if braze_fetch::local_path(url).is_some() || file.exists() { Ok(()) } else { disk::write(&file, b"", false) }
    }

    pub fn forget_absence(&self, url: &str) -> Result<()> {
        disk::remove(&self.absence_file(url)).map(drop)
    }

    /// A file that a registry need not have.
    pub fn read_optional<T: DeserializeOwned + Default>(&self, url: &str, owner: Key) -> Result<T> {
        match self.read(url, owner)? {
            Answer::Found(contents) if !contents.trim_ascii().is_empty() => parse_json(url, &contents),
            Answer::Absent => self.remember_absence(url).map(|()| T::default()),
            _ => Ok(T::default()),
        }
    }

    /// Why the module's owners have withdrawn this version, if they have.
    pub fn yanked_reason(&self, registry: &str, key: Key) -> Option<String> {
        #[derive(Default, serde::Deserialize)]
        #[serde(default)]
        struct Metadata {
            yanked_versions: std::collections::HashMap<String, String>,
        }
        if self.lockfile.contents.registry_file_hashes.contains_key(&module_url(registry, key, "source.json")) {
            return self.lockfile.contents.selected_yanked_versions.get(&key.to_string()).cloned();
        }
        let metadata: Metadata =
            self.read_optional(&format!("{registry}/modules/{}/metadata.json", key.name), key).ok()?;
        metadata.yanked_versions.get(key.version.0.as_str()).cloned()
    }
}

/// As for Bazel, a member that is `null` is not there.
pub fn parse_json<T: DeserializeOwned>(url: &str, contents: &[u8]) -> Result<T> {
    let parse = || {
        let mut members: serde_json::Map<_, _> = serde_json::from_reader(braze_core::text::decoder(contents))?;
        members.retain(|_, value| !value.is_null());
        serde_json::from_value(members.into())
    };
    parse().map_err(|cause| error!("cannot understand {url}: {cause}"))
}
