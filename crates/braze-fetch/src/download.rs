//! Getting one file: from a cache, a distribution folder or the first URL that has it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, pool, report};

use crate::{Checksum, Rewriter, archive, cache, http, url};

/// Part of every message about a download that is lacking offline.
pub const NOT_TRIED: &str = "not tried because of --offline";
const MISMATCH: &str = "checksum mismatch";

/// Looks up a variable of the environment.
pub type Variables = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub struct Options {
    /// Never open a socket.
    pub offline: bool,
    /// Folders that hold archives under the last part of their URL, or as [`Downloader::vendor`] stores them.
    pub distdirs: Vec<PathBuf>,
    pub cache: Option<PathBuf>,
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

    pub fn distdirs(&self) -> &[PathBuf] {
        &self.options.distdirs
    }

    /// Puts the file at `destination`, whole and checked or not at all, and returns its checksum.
    pub fn download(&self, request: &Request, destination: &Path) -> Result<Checksum, Failure> {
        let folder = destination.parent().unwrap_or(destination);
        let partial = cache::new_partial_file(folder).map_err(|cause| Failure::io("write to", folder, &cause))?;
        let checksum = match self.copy_at_hand(request, &partial) {
            Some(checksum) => checksum,
            None => pool::blocking(|| self.copy_from_urls(request, &partial))?,
        };
        partial.persist(destination).map_err(|cause| Failure::io("write", destination, &cause.error))?;
        Ok(checksum)
    }

    /// Stores a file in `folder` so that, as one of the [`Options::distdirs`], it answers the same request.
    ///
    /// `is_pinned` says whether the checksum was the asker's, or is only what the download turned out to have.
    pub fn vendor(&self, request: &Request, is_pinned: bool, folder: &Path) -> Result<(), Failure> {
        let unwritable = |cause| Failure::io("write to", folder, &cause);
        let scratch = fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder)).map_err(unwritable)?;
        let file = scratch.path().join("file");
        let checksum = self.download(request, &file)?;
        // Under its own name an archive is easy to find, and Bazel's --distdir finds it too.
        let name = request.urls.first().map(|url| url::file_name(url)).filter(|name| archive::check_name(name).is_ok());
        let is_free = |path: &PathBuf| {
            !path.exists() || Checksum::of_file(path, Some(&checksum)).is_ok_and(|there| there == checksum)
        };
        match name.map(|name| folder.join(name)).filter(is_free) {
            Some(path) => fs::rename(&file, path),
            None => cache::store(folder, &checksum, "", &file),
        }
        .map_err(unwritable)?;
        request
            .urls
            .iter()
            .filter(|_| !is_pinned)
            .try_for_each(|url| cache::note_url(folder, url, &checksum))
            .map_err(unwritable)
    }

    /// A file without a checksum is known only by its URL: in a vendored folder, or offline as it was last seen.
    fn copy_at_hand(&self, request: &Request, partial: &Path) -> Option<Checksum> {
        let options = &self.options;
        let remembered = || {
            let mut stores = options.distdirs.iter().chain(options.cache.iter().filter(|_| options.offline));
            let remote = || request.urls.iter().filter(|url| url::local_path(url).is_none());
            stores.find_map(|store| remote().find_map(|url| cache::checksum_of_url(store, url)))
        };
        let wanted = request.checksum.clone().or_else(remembered)?;
        // With no way to download it again, a file with the right checksum is right under any id.
        let id = if options.offline { "" } else { &request.canonical_id };
        let cached = options.cache.iter().filter_map(|cache| cache::find(cache, &wanted, id));
        let names = || request.urls.iter().map(|url| url::file_name(url)).filter(|name| !name.is_empty());
        let distributed = options.distdirs.iter().flat_map(|folder| {
            let vendored = cache::find(folder, &wanted, "");
            names().map(|name| folder.join(name)).chain(vendored)
        });
        let mut misfits = Vec::new();
        let mut is_right = |file: &PathBuf| {
            let copied =
                file.is_file().then(|| copy(file, partial).and_then(|()| Checksum::of_file(partial, Some(&wanted))));
            let found = copied.and_then(Result::ok);
            misfits.extend(found.clone().filter(|found| *found != wanted).map(|found| (file.clone(), found)));
            found.as_ref() == Some(&wanted)
        };
        if cached.chain(distributed).any(|file| is_right(&file)) {
            return Some(wanted);
        }
        misfits.dedup();
        for (file, found) in misfits {
            report::warning(format_args!("{} is not used: {}", file.display(), mismatch(&found, &wanted)));
        }
        None
    }

    /// Keeps a file that was got by other means as the answer to `request`.
    pub fn adopt(&self, request: &Request, file: &Path) -> io::Result<Checksum> {
        Checksum::of_file(file, None).inspect(|checksum| self.keep(request, checksum, file))
    }

    fn keep(&self, request: &Request, checksum: &Checksum, file: &Path) {
        let Some(cache) = &self.options.cache else { return };
        let mut unpinned = request.urls.iter().filter(|_| request.checksum.is_none());
        let stored = cache::store(cache, checksum, &request.canonical_id, file);
        if let Err(cause) = stored.and_then(|()| unpinned.try_for_each(|url| cache::note_url(cache, url, checksum))) {
            report::warning(Error::io("keep a download in", cache, &cause));
        }
    }

    fn copy_from_urls(&self, request: &Request, partial: &Path) -> Result<Checksum, Failure> {
        let mut failures = Vec::new();
        for url in request.urls.iter().flat_map(|url| self.options.rewriter.rewrite(url)) {
            match self.copy_from_url(&url, request, partial).and_then(|()| verify(request, partial)) {
                Ok(checksum) => {
                    self.keep(request, &checksum, partial);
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
        if self.options.offline {
            return Err(Failure::new(FailureKind::Offline, NOT_TRIED.to_owned()));
        }
        if !matches!(url::split(url), Some(("http" | "https", _, _))) {
            return Err(Failure::new(FailureKind::Other, "only http, https and file URLs are supported".to_owned()));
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
            Some(_) if reasons.contains(MISMATCH) => {
                "if the file has changed for a good reason, update its checksum".to_owned()
            }
            Some(checksum) => {
                format!("put the file with the checksum {checksum} in a folder, and pass --distdir=FOLDER")
            }
            None => "give it a checksum, and it can be taken from --distdir or the repository cache".to_owned(),
        };
        Failure { kind, error: Error::new(format!("cannot download {name}:{reasons}")).with_hint(hint) }
    }
}

/// Copies the contents alone: a read-only source must not make a read-only download.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?).map(drop)
}

fn verify(request: &Request, file: &Path) -> Result<Checksum, Failure> {
    let found =
        Checksum::of_file(file, request.checksum.as_ref()).map_err(|cause| Failure::io("read", file, &cause))?;
    match &request.checksum {
        Some(wanted) if *wanted != found => Err(Failure::new(FailureKind::Other, mismatch(&found, wanted))),
        _ => Ok(found),
    }
}

fn mismatch(found: &Checksum, wanted: &Checksum) -> String {
    format!("{MISMATCH}: it was {found} but wanted {wanted}")
}
