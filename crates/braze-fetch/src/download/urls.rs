//! Fetching a file that is not at hand: its URLs are tried in turn until one gives the right bytes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use braze_core::{Error, ErrorKind, error, report};
use ureq::Agent;

use super::failure::{AttemptError, Failure, FailureKind};
use super::http::{Get, Received};
use super::mirrors::Mirror;
use super::partial::Partial;
use super::{Downloader, Request, copy};
use crate::compression::Compression;
use crate::net::{self, Tls};
use crate::url::{self, Url};
use crate::{Checksum, archive};

static LISTENER: OnceLock<fn(&str, bool)> = OnceLock::new();

/// Has `listener` told of each URL that is tried from now on, and whether it gave the file. Only the first call counts.
pub fn on_fetch(listener: fn(&str, bool)) {
    LISTENER.get_or_init(|| listener);
}

const WITHOUT_NETWORK: &str = "\nwithout a network, --offline lists all that is lacking, and --repo_source, \
                               --repo_source_dir or --vendor_dir supplies it";

pub struct Fetch<'a> {
    pub downloader: &'a Downloader,
    pub request: &'a Request,
    pub destination: &'a Path,
    /// Is given the file's contents.
    pub draft: &'a Path,
}

/// By URL, or all under `None` when a checksum lets one mirror go on where another stopped.
type Partials = HashMap<Option<String>, Partial>;

fn tell_listener(mirrors: &[Mirror], source: Option<&str>) {
    let Some(listener) = LISTENER.get() else { return };
    for mirror in mirrors {
        let has_succeeded = source == Some(&mirror.url);
        if has_succeeded || !matches!(mirror.error, None | Some(AttemptError::Offline)) {
            listener(&report::mask_passwords(&mirror.url), has_succeeded);
        }
    }
}

impl Fetch<'_> {
    pub fn run(&self) -> Result<Checksum, Failure> {
        let options = &self.downloader.options;
        let mut mirrors = Mirror::all(self.request.urls.iter().flat_map(|url| options.rewriter.rewrite(url)));
        let mut partials = Partials::new();
        while let Some((mirror, pause)) = Mirror::next(&mut mirrors) {
            if let Some(error) = mirror.error.as_ref().filter(|_| !pause.is_zero()) {
                report::progress(format_args!("Trying {} again in {pause:.1?}: {error}", mirror.url));
            }
            std::thread::sleep(pause);
            match self.attempt(mirror, &mut partials) {
                Ok(checksum) => {
                    let source = mirror.url.clone();
                    tell_listener(&mirrors, Some(&source));
                    return Ok(checksum);
                }
                Err(error) => {
                    let kept = partials.get(&self.partial_key(mirror)).map_or(0, Partial::kept);
                    mirror.note_failure(error, kept, &options.patience);
                }
            }
        }
        tell_listener(&mirrors, None);
        Err(self.summarize(&mirrors))
    }

    fn partial_key(&self, mirror: &Mirror) -> Option<String> {
        self.request.checksum.is_none().then(|| mirror.url.clone())
    }

    fn attempt(&self, mirror: &mut Mirror, partials: &mut Partials) -> Result<Checksum, AttemptError> {
        let options = &self.downloader.options;
        if let Some(file) = url::local_path(&mirror.url) {
            return self.copy_local(&file);
        }
        if options.offline {
            return Err(AttemptError::Offline);
        }
        let url = Url::parse(&mirror.url).map_err(|cause| AttemptError::Permanent(format!("not a URL: {cause}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(AttemptError::permanent("only http, https and file URLs are supported"));
        }
        let partial = match partials.entry(self.partial_key(mirror)) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(vacant) => {
                let scratch = self.draft.parent().unwrap_or(self.draft);
                let checksum = self.request.checksum.as_ref();
                vacant.insert(Partial::open(options.cache.as_deref(), &mirror.url, checksum, scratch)?)
            }
        };
        let agent = self.downloader.agent.get_or_init(|| net::agent(Agent::config_builder(), &Tls::default()));
        let agent = agent.as_ref().map_err(AttemptError::permanent)?;
        let get = Get { agent, options, request: self.request, url: &url };
        let received = get.complete(partial, &mut self.downloader.transfers.start(&mirror.url))?;

        let outcome = self.finish(&partial.path, &url, &received);
        partial.clear()?;
        match outcome {
            // The first part may have been of another file.
            Err(error) if received.was_resumed && !mirror.has_started_over => {
                mirror.start_over();
                Err(AttemptError::transient(error))
            }
            outcome => outcome.inspect(|_| self.warn_if_unprotected(&mirror.url, received)),
        }
    }

    fn copy_local(&self, file: &Path) -> Result<Checksum, AttemptError> {
        copy(file, self.draft).map_err(|cause| {
            let message = Error::io("read", file, &cause).to_string();
            match cause.kind() {
                io::ErrorKind::NotFound => AttemptError::NotFound(message),
                _ => AttemptError::Permanent(message),
            }
        })?;
        self.verify()
    }

    /// Makes the draft from all the bytes of an answer.
    fn finish(&self, bytes: &Path, url: &Url, received: &Received) -> Result<Checksum, AttemptError> {
        copy(bytes, self.draft)?;
        let as_sent = self.verify();
        let Some(encoding) = received.encoding else { return as_sent };
        // Servers also announce `Content-Encoding: gzip` for a .tar.gz that they send as it is.
        let is_meant_as_sent = match self.request.checksum {
            Some(_) => as_sent.is_ok(),
            None => {
                let names = [url.path(), received.from.path(), &self.destination.to_string_lossy()];
                names.iter().any(|name| archive::is_named_as(name, encoding))
            }
        };
        if is_meant_as_sent {
            return as_sent;
        }
        self.decode(bytes, encoding)
            .map_err(|cause| AttemptError::Permanent(format!("cannot undo its Content-Encoding: {cause}")))?;
        self.verify()
    }

    fn decode(&self, bytes: &Path, encoding: Compression) -> io::Result<u64> {
        io::copy(&mut encoding.reader(File::open(bytes)?)?, &mut File::create(self.draft)?)
    }

    fn verify(&self) -> Result<Checksum, AttemptError> {
        let found = Checksum::of_file(self.draft, self.request.checksum.as_ref())?;
        match &self.request.checksum {
            Some(wanted) if *wanted != found => Err(AttemptError::Mismatch { found, wanted: wanted.clone() }),
            _ => Ok(found),
        }
    }

    fn warn_if_unprotected(&self, url: &str, received: Received) {
        if !self.request.is_for_registry
            && self.request.checksum.is_none()
            && let Some(host) = received.plain_host
            && self.downloader.plain_hosts.lock().insert(host)
        {
            report::warning(
                error!("{url} came over plain http and has no checksum, so anybody on the way could have changed it")
                    .with_hint("use https, or pin its checksum"),
            );
        }
    }

    fn summarize(&self, mirrors: &[Mirror]) -> Failure {
        if let Some(checksum) = self.request.checksum.as_ref().filter(|_| self.request.urls.is_empty()) {
            let error = error!("the file with the checksum {checksum} is not at hand, and no URL is given for it")
                .with_hint("put it in a folder, and pass --distdir=FOLDER");
            return Failure { kind: FailureKind::Other, error };
        }
        let errors = || mirrors.iter().filter_map(|mirror| Some((&mirror.url, mirror.error.as_ref()?)));
        let Some(kind) = errors().map(|(_, error)| error.kind()).max() else {
            let message = self.downloader.options.rewriter.all_blocked_message.as_deref();
            let why = message.unwrap_or("--downloader_config blocks every URL");
            let error = error!("cannot download {}: {why}", self.request.urls.join(" or "));
            return Failure { kind: FailureKind::Other, error };
        };
        let is_mismatch = errors().any(|(_, error)| matches!(error, AttemptError::Mismatch { .. }));
        let mut hint = match &self.request.checksum {
            Some(_) if is_mismatch => "if the file has changed for a good reason, update its checksum".to_owned(),
            Some(checksum) => {
                format!("put the file with the checksum {checksum} in a folder, and pass --distdir=FOLDER")
            }
            None => "give it a checksum, and it can be taken from --distdir or the repository cache".to_owned(),
        };
        if !is_mismatch && !self.downloader.options.offline {
            hint += WITHOUT_NETWORK;
        }
        let name = self.request.urls.first().map_or("", |url| url::file_name(url));
        let reasons: String = errors().map(|(url, error)| format!("\n  {url}: {error}")).collect();
        let mut error = error!("cannot download {name}:{reasons}").with_hint(hint);
        if kind == FailureKind::Offline {
            error = error.with_kind(ErrorKind::Offline);
        }
        Failure { kind, error }
    }
}
