//! Getting one file: from a cache, a distribution folder or the first URL that has it.

mod cache;
mod distdir;
mod failure;
mod http;
mod mirrors;
mod partial;
mod progress;
mod rewrite;
mod urls;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use braze_core::files::Draft;
use braze_core::{Error, Result, pool, report};
use parking_lot::Mutex;

use self::failure::AttemptError;
pub use self::failure::{Failure, FailureKind};
pub use self::mirrors::Patience;
use self::progress::Transfers;
pub use self::rewrite::Rewriter;
pub use self::urls::on_fetch;
use crate::net::Credentials;
use crate::{Checksum, archive, url};

pub struct Options {
    /// Never open a socket.
    pub offline: bool,
    /// Folders that hold files under any name, or as [`Downloader::vendor`] stores them.
    pub distdirs: Vec<PathBuf>,
    pub cache: Option<PathBuf>,
    pub rewriter: Rewriter,
    pub patience: Patience,
    pub credentials: Credentials,
    /// Gives the proxies.
    pub variables: HashMap<String, String>,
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
    /// There is no warning about plain `http`: the user chose the registry, and cannot pin its files.
    pub is_for_registry: bool,
}

pub struct Downloader {
    options: Options,
    distdirs: distdir::Index,
    /// Made for the first request to a server.
    agent: OnceLock<Result<ureq::Agent>>,
    transfers: Transfers,
    /// The hosts whose plain `http` the user has been warned of.
    plain_hosts: Mutex<HashSet<String>>,
}

impl Downloader {
    pub fn new(options: Options) -> Self {
        Self {
            distdirs: distdir::Index::default(),
            agent: OnceLock::new(),
            transfers: Transfers::new(options.patience.parallel_downloads),
            plain_hosts: Mutex::default(),
            options,
        }
    }

    pub fn distdirs(&self) -> &[PathBuf] {
        &self.options.distdirs
    }

    /// The files on this machine that the URLs name, once `--downloader_config` has rewritten them.
    pub fn local_files(&self, request: &Request) -> Vec<PathBuf> {
        let urls = request.urls.iter().flat_map(|url| self.options.rewriter.rewrite(url));
        urls.filter_map(|url| url::local_path(&url)).collect()
    }

    /// Puts the file at `destination`, whole and checked or not at all, and returns its checksum.
    pub fn download(&self, request: &Request, destination: &Path) -> Result<Checksum, Failure> {
        let unwritable = |cause| Failure::unwritable(destination, &cause);
        let draft = Draft::beside(destination).map_err(unwritable)?;
        let checksum = match self.copy_at_hand(request, draft.path()) {
            Some(checksum) => checksum,
            None => {
                let fetch = urls::Fetch { downloader: self, request, destination, draft: draft.path() };
                let checksum = pool::blocking(|| fetch.run())?;
                self.keep(request, &checksum, draft.path());
                checksum
            }
        };
        draft.publish(destination).map_err(unwritable)?;
        Ok(checksum)
    }

    /// Stores a file in `folder` so that, as one of the [`Options::distdirs`], it answers the same request.
    ///
    /// `is_pinned` says whether the checksum was the asker's, or is only what the download turned out to have.
    pub fn vendor(&self, request: &Request, is_pinned: bool, folder: &Path) -> Result<(), Failure> {
        let unwritable = |cause| Failure::unwritable(folder, &cause);
        let scratch = fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder)).map_err(unwritable)?;
        let file = scratch.path().join("file");
        let checksum = self.download(request, &file)?;
        // Under its own name an archive is easy to find, and Bazel's --distdir finds it too.
        let name = request.urls.first().map(|url| url::file_name(url)).filter(|name| archive::check_name(name).is_ok());
        let is_free = |path: &PathBuf| {
            !path.exists() || Checksum::of_file(path, Some(&checksum)).is_ok_and(|there| there == checksum)
        };
        match name.map(|name| folder.join(name)).filter(is_free) {
            Some(path) => fs::rename(&file, path).map_err(unwritable)?,
            None => cache::store(folder, &checksum, "", &file).map_err(unwritable)?,
        }
        if !is_pinned {
            cache::note_urls(folder, &request.urls, &checksum).map_err(unwritable)?;
        }
        Ok(())
    }

    /// Keeps a file that was got by other means as the answer to `request`.
    pub fn adopt(&self, request: &Request, file: &Path) -> io::Result<Checksum> {
        Checksum::of_file(file, None).inspect(|checksum| self.keep(request, checksum, file))
    }

    fn copy_at_hand(&self, request: &Request, draft: &Path) -> Option<Checksum> {
        let wanted = request.checksum.clone().or_else(|| self.remembered_checksum(request))?;
        let checksum_of_copy = |file: &Path| copy(file, draft).and_then(|()| Checksum::of_file(draft, Some(&wanted)));
        let mut misfits = Vec::new();
        for file in self.likely_places(request, &wanted).into_iter().filter(|file| file.is_file()) {
            match checksum_of_copy(&file) {
                Ok(found) if found == wanted => return Some(wanted),
                Ok(found) => misfits.push((file, found)),
                Err(_) => {}
            }
        }
        if let Some(file) = self.distdirs.find(&wanted, &self.options)
            && checksum_of_copy(&file).is_ok_and(|found| found == wanted)
        {
            return Some(wanted);
        }
        for (file, found) in misfits {
            let mismatch = AttemptError::Mismatch { found, wanted: wanted.clone() };
            report::warning(format_args!("{} is not used: {mismatch}", file.display()));
        }
        None
    }

    /// A file without a checksum is known only by its URL: in a vendored folder, or offline as it was last seen.
    fn remembered_checksum(&self, request: &Request) -> Option<Checksum> {
        // A mirror on this machine may have changed since.
        if self.local_files(request).iter().any(|file| file.is_file()) {
            return None;
        }
        let options = &self.options;
        let mut stores = options.distdirs.iter().chain(options.cache.iter().filter(|_| options.offline));
        let remote = || request.urls.iter().filter(|url| url::local_path(url).is_none());
        stores.find_map(|store| remote().find_map(|url| cache::read_note(&cache::url_note(store, url))))
    }

    /// Where the file can be found without reading any other.
    fn likely_places(&self, request: &Request, wanted: &Checksum) -> Vec<PathBuf> {
        // With no way to download it again, a file with the right checksum is right under any id.
        let id = if self.options.offline { "" } else { &request.canonical_id };
        let mut places = Vec::from_iter(self.options.cache.as_ref().and_then(|cache| cache::find(cache, wanted, id)));
        for folder in &self.options.distdirs {
            places.extend(request.urls.iter().map(|url| folder.join(url::file_name(url))));
            places.extend(cache::find(folder, wanted, ""));
        }
        places.dedup();
        places
    }

    fn keep(&self, request: &Request, checksum: &Checksum, file: &Path) {
        let Some(cache) = &self.options.cache else { return };
        let mut stored = cache::store(cache, checksum, &request.canonical_id, file);
        if stored.is_ok() && request.checksum.is_none() {
            stored = cache::note_urls(cache, &request.urls, checksum);
        }
        if let Err(cause) = stored {
            report::warning(Error::io("keep a download in", cache, &cause));
        }
    }
}

/// Copies the contents alone: a read-only source must not make a read-only download.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?).map(drop)
}
