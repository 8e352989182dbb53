//! Git checkouts as downloads, so that they can be listed, vendored and used offline. Only `git_worker.bzl` calls these.

use std::fs;
use std::path::PathBuf;

use braze_core::{Error, Result};
use braze_fetch::{FailureKind, Request, archive};
use braze_starlark::{Args, Thread};

use super::Work;
use crate::Download;

const ARCHIVE: &str = "checkout.tar";

impl Work {
    /// The folder of the checkout, and a request with a URL of the form `git+REMOTE#REFERENCE`.
    fn checkout(&self, mut args: Args) -> Result<(PathBuf, Request)> {
        let (folder, url) = (self.resolve_inside(&args.required("folder")?)?, args.required("url")?);
        args.finish().map(|()| (folder, Request { urls: vec![url], ..Request::default() }))
    }

    /// Unpacks a stored checkout, and says whether there was one.
    pub fn restore_checkout(&self, _: &mut Thread, args: Args) -> Result<bool> {
        let ((folder, request), scratch) = (self.checkout(args)?, self.scratch_folder()?);
        let file = scratch.path().join(ARCHIVE);
        let outcome = self.repos.downloader.download(&request, &file);
        match outcome.as_ref().map_err(|failure| failure.kind) {
            Err(FailureKind::NotFound | FailureKind::Other) => return Ok(false),
            known => self.downloads.lock().push(Download::new(self.owner, &request, known)),
        }
        outcome.map_err(|failure| Error::new(failure.error.message()))?;
        archive::extract(&file, ARCHIVE, &folder, &archive::Layout::default()).map(|()| true)
    }

    pub fn keep_checkout(&self, _: &mut Thread, args: Args) -> Result<()> {
        let ((folder, request), scratch) = (self.checkout(args)?, self.scratch_folder()?);
        let file = scratch.path().join(ARCHIVE);
        // The history is no part of it, but the rule may still want to ask git.
        let (history, aside) = (folder.join(".git"), scratch.path().join("history"));
        let packed = fs::rename(&history, &aside)
            .and_then(|()| archive::pack(&folder, &file))
            .and_then(|()| fs::rename(&aside, &history));
        let kept = packed.and_then(|()| self.repos.downloader.adopt(&request, &file));
        let checksum = kept.map_err(|cause| Error::io("keep a copy of", &folder, &cause))?;
        self.downloads.lock().push(Download::new(self.owner, &request, Ok(&checksum)));
        Ok(())
    }
}
