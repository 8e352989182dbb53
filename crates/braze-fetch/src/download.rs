//! Getting one file: from a cache, a distribution folder or the first URL that has it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, pool, report};

use crate::{Checksum, Rewriter, cache, http, url};

/// Looks up a variable of the environment.
pub type Variables = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub struct Options {
    /// Never open a socket.
    pub offline: bool,
    /// Folders that hold archives under the last part of their URL.
    pub distdirs: Vec<PathBuf>,
    pub cache: Option<PathBuf>,
    /// Further caches, which are never written.
    pub read_only_caches: Vec<PathBuf>,
    pub rewriter: Rewriter,
    pub retries: u32,
    pub timeout_scaling: f64,
    /// Gives the proxies, and the place of `.netrc`.
    pub variables: Variables,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Mirrors of one file, in the order to try them.
    pub urls: Vec<String>,
    pub checksum: Option<Checksum>,
    /// If not empty, a cached file counts only if it was downloaded under the same id.
    pub canonical_id: String,
    pub headers: Vec<(String, String)>,
    /// The `Authorization` header for each URL that has one.
    pub authorization: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Every source says that there is no such file.
    NotFound,
    /// The file is not at hand, and the network may not be used.
    Offline,
    Other,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub error: Error,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: String) -> Self {
        Self { kind, error: Error::new(message) }
    }

    fn io(doing: &str, path: &Path, cause: &io::Error) -> Self {
        let kind = if cause.kind() == io::ErrorKind::NotFound { FailureKind::NotFound } else { FailureKind::Other };
        Self { kind, error: Error::io(doing, path, cause) }
    }
}

pub struct Downloader {
    options: Options,
}

impl Downloader {
    pub fn new(options: Options) -> Self {
        Self { options }
    }

    /// Puts the file at `destination`, whole and checked or not at all, and returns its checksum.
    pub fn download(&self, request: &Request, destination: &Path) -> Result<Checksum, Failure> {
        let folder = destination.parent().unwrap_or(destination);
        let create = || fs::create_dir_all(folder).and_then(|()| new_partial_file(folder));
        let partial = create().map_err(|cause| Failure::io("write to", folder, &cause))?;
        let checksum = match self.copy_at_hand(request, &partial) {
            Some(checksum) => checksum,
            None => pool::blocking(|| self.copy_from_urls(request, &partial))?,
        };
        partial.persist(destination).map_err(|cause| Failure::io("write", destination, &cause.error))?;
        Ok(checksum)
    }

    /// The contents of a URL that never changes, such as a file of a registry. A copy is kept for the next time.
    pub fn read_immutable(&self, url: &str, checksum: Option<Checksum>) -> Result<Vec<u8>, Failure> {
        let kept = self.options.cache.as_ref().map(|cache| cache::by_url(cache, url));
        let is_right =
            |kept: &&PathBuf| checksum.is_none() || Checksum::of_file(kept, checksum.as_ref()).ok() == checksum;
        if let Some(bytes) = kept.as_ref().filter(is_right).and_then(|kept| fs::read(kept).ok()) {
            return Ok(bytes);
        }
        let scratch = tempfile::tempdir().map_err(|cause| Failure::io("write to", &std::env::temp_dir(), &cause))?;
        let file = scratch.path().join("file");
        self.download(&Request { urls: vec![url.to_owned()], checksum, ..Request::default() }, &file)?;
        if let Some(kept) = kept {
            warn_if_not_kept(cache::copy_atomically(&file, &kept), &kept);
        }
        fs::read(&file).map_err(|cause| Failure::io("read", &file, &cause))
    }

    /// Only a file with a known checksum can be recognised without asking its server.
    fn copy_at_hand(&self, request: &Request, partial: &Path) -> Option<Checksum> {
        let (options, wanted) = (&self.options, request.checksum.as_ref()?);
        // With no way to download it again, a file with the right checksum is right under any id.
        let id = if options.offline { "" } else { &request.canonical_id };
        let caches = options.cache.iter().chain(&options.read_only_caches);
        let cached = caches.filter_map(|cache| cache::find(cache, wanted, id));
        let names = || request.urls.iter().map(|url| url::file_name(url)).filter(|name| !name.is_empty());
        let distributed = options.distdirs.iter().flat_map(|folder| {
            let vendored = cache::find(folder, wanted, "");
            names().map(|name| folder.join(name)).chain(vendored)
        });
        let is_right =
            |file: &PathBuf| file.is_file() && copy(file, partial).is_ok() && verify(request, partial).is_ok();
        cached.chain(distributed).find(is_right).map(|_| wanted.clone())
    }

    fn copy_from_urls(&self, request: &Request, partial: &Path) -> Result<Checksum, Failure> {
        let mut failures = Vec::new();
        for url in request.urls.iter().flat_map(|url| self.options.rewriter.rewrite(url)) {
            match self.copy_from_url(&url, request, partial).and_then(|()| verify(request, partial)) {
                Ok(checksum) => {
                    if let Some(cache) = &self.options.cache {
                        warn_if_not_kept(cache::store(cache, &checksum, &request.canonical_id, partial), cache);
                    }
                    return Ok(checksum);
                }
                Err(failure) => failures.push((url, failure)),
            }
        }
        Err(self.summarize(request, &failures))
    }

    fn copy_from_url(&self, url: &str, request: &Request, partial: &Path) -> Result<(), Failure> {
        if let Some(file) = url::local_path(url) {
            return copy(&file, partial).map_err(|cause| Failure::io("read", &file, &cause));
        }
        if !matches!(url::split(url), Some(("http" | "https", _, _))) {
            return Err(Failure::new(FailureKind::Other, "only http, https and file URLs are supported".to_owned()));
        }
        if self.options.offline {
            return Err(Failure::new(FailureKind::Offline, "not tried because of --offline".to_owned()));
        }
        report::progress(format_args!("Downloading {url}"));
        let get =
            http::Get { options: &self.options, headers: &request.headers, authorization: &request.authorization };
        get.to_file(url, partial)
    }

    fn summarize(&self, request: &Request, failures: &[(String, Failure)]) -> Failure {
        let name = request.urls.first().map_or("", |url| url::file_name(url));
        let reasons: String = failures.iter().map(|(url, failure)| format!("\n  {url}: {}", failure.error)).collect();
        let any = |kind| failures.iter().any(|(_, failure)| failure.kind == kind);
        let kind =
            [FailureKind::Other, FailureKind::Offline, FailureKind::NotFound].into_iter().find(|kind| any(*kind));
        let Some(kind) = kind else {
            let why =
                self.options.rewriter.all_blocked_message.as_deref().unwrap_or("--downloader_config blocks every URL");
            return Failure::new(FailureKind::Other, format!("cannot download {}: {why}", request.urls.join(" or ")));
        };
        let hint = match &request.checksum {
            Some(checksum) => {
                format!("put the file with the checksum {checksum} in a folder, and pass --distdir=FOLDER")
            }
            None => "give it a checksum, and it can be taken from --distdir or the repository cache".to_owned(),
        };
        Failure { kind, error: Error::new(format!("cannot download {name}:{reasons}")).with_hint(hint) }
    }
}

fn new_partial_file(folder: &Path) -> io::Result<tempfile::TempPath> {
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    Ok(tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?.into_temp_path())
}

/// Copies the contents alone: a read-only source must not make a read-only download.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?).map(drop)
}

fn verify(request: &Request, file: &Path) -> Result<Checksum, Failure> {
    let found =
        Checksum::of_file(file, request.checksum.as_ref()).map_err(|cause| Failure::io("read", file, &cause))?;
    match &request.checksum {
        Some(wanted) if *wanted != found => {
            Err(Failure::new(FailureKind::Other, format!("wrong checksum: it was {found} but wanted {wanted}")))
        }
        _ => Ok(found),
    }
}

fn warn_if_not_kept(outcome: io::Result<()>, place: &Path) {
    if let Err(cause) = outcome {
        report::warning(Error::io("keep a download in", place, &cause));
    }
}
