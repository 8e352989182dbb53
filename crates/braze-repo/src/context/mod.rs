//! What a running repository rule or module extension can do: `repository_ctx`, and the part that `module_ctx` shares.

mod checkout;
mod download;
mod execute;
mod files;
mod patching;
mod path;
mod repository_ctx;
pub mod resolved;
mod supplied;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Error, ErrorKind, Label, Name, Result, bail, error, paths, report};
use braze_starlark::{Args, Struct, Thread, Value};
use indexmap::IndexMap;
use parking_lot::Mutex;

use self::path::RepoPath;
pub use self::repository_ctx::RepositoryCtx;
use crate::record::{Input, Record, Sighting};
use crate::supply::Supply;
use crate::{Availability, Download, Repositories, bundled, disk};

/// One run of a repository rule or module extension.
pub struct Work {
    pub repos: &'static Repositories,
    /// The canonical name of the repository, or the prefix of those of the extension.
    owner: Name,
    folder: PathBuf,
    supply: Supply,
    source_use: Mutex<supplied::SourceUse>,
    patches: Mutex<patching::Patches>,
    inputs: Mutex<IndexMap<Input, Sighting>>,
    downloads: Mutex<Vec<Download>>,
    pending: Mutex<Vec<Arc<download::Pending>>>,
    /// Why another repository, which this one needs, could not be fetched.
    upstream_failure: Mutex<Option<Error>>,
    /// The last program that was run, if `--offline` may be why it failed.
    cut_off_program: Mutex<Option<OsString>>,
}

impl Work {
    pub fn new(repos: &'static Repositories, owner: Name, folder: &Path, supply: Supply) -> Arc<Self> {
        Arc::new(Self {
            repos,
            owner,
            folder: folder.to_owned(),
            supply,
            source_use: Mutex::default(),
            patches: Mutex::default(),
            inputs: Mutex::default(),
            downloads: Mutex::default(),
            pending: Mutex::default(),
            upstream_failure: Mutex::default(),
            cut_off_program: Mutex::default(),
        })
    }

    /// Ends the run, whose code gave `outcome`. `blame` words a failure that is this run's own.
    pub fn finish(&self, mut outcome: Result<()>, blame: impl FnOnce(Error) -> Error) -> Result<Record> {
        // Downloads that nobody waited for must end in any case.
        for pending in std::mem::take(&mut *self.pending.lock()) {
            let waited = pending.outcome().map(drop);
            outcome = outcome.and(waited);
        }
        // What goes wrong after a patch that did not fit may well come from that.
        outcome = self.check_upstream().and(self.check_patches()).and(outcome);
        outcome = outcome.and_then(|()| self.finish_source()).and_then(|()| self.finish_patches());
        let cleaned = disk::remove(&self.scratch_root());

        let mut downloads = std::mem::take(&mut *self.downloads.lock());
        if let Err(error) = outcome.and(cleaned) {
            self.repos.downloads.note(&downloads);
            self.check_upstream()?;
            let is_lacking = downloads.iter().any(Download::is_missing);
            let error = if is_lacking && !self.has_misfits() { error.with_kind(ErrorKind::Offline) } else { error };
            return Err(blame(self.with_offline_hint(error)));
        }
        downloads.retain(|download| download.availability == Availability::Present);
        let mut record = Record::default();
        record.downloads = downloads;
        for (input, sighting) in std::mem::take(&mut *self.inputs.lock()) {
            let state = sighting.settle(&input, self.repos);
            record.inputs.push((input, state));
        }
        Ok(record)
    }

    fn with_offline_hint(&self, error: Error) -> Error {
        let Some(program) = self.cut_off_program.lock().clone().filter(|_| error.hint().is_none()) else {
            return error;
        };
        error.with_hint(format!(
            "--offline kept {} from the network: leave that flag out, or supply the finished repository with \
             --override_repository={}=DIR",
            program.display(),
            self.owner
        ))
    }

    pub fn was_cut_off(&self) -> bool {
        self.cut_off_program.lock().is_some()
    }

    pub fn note_download(&self, download: Download) {
        self.downloads.lock().push(download);
    }

    fn check_upstream(&self) -> Result<()> {
        self.upstream_failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Beside the repository, so that nothing is left in it. What an interrupted run leaves here goes with the next.
    fn scratch_root(&self) -> PathBuf {
        self.folder.with_file_name(format!("@{}.scratch", self.owner))
    }

    fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        let root = self.scratch_root();
        disk::create_folder(&root)?;
        tempfile::tempdir_in(&root).map_err(|cause| Error::io("write to", &root, &cause))
    }

    pub fn depend_on(&self, input: Input) {
        if !self.inputs.lock().contains_key(&input) {
            let sighting = Sighting::of(&input, self.repos);
            self.inputs.lock().entry(input).or_insert(sighting);
        }
    }

    /// Prepares a look at `path`: it is this run's own, which must be complete, or an input.
    fn look_at(&self, path: &Path, input: fn(PathBuf) -> Input) -> Result<()> {
        if path.starts_with(&self.folder) {
            return self.complete_copy();
        }
        self.depend_on(input(path.to_owned()));
        Ok(())
    }

    /// The file that a string, a `Label` or a `path` names. If it is a supplied one, it may not be there yet.
    fn locate(&self, value: &Value) -> Result<PathBuf> {
        match (value, value.downcast::<RepoPath>()) {
            (Value::Str(text), _) => Ok(paths::normalize(&paths::join(&self.folder.to_string_lossy(), text)).into()),
            (Value::Label(label), _) => self.locate_label(*label),
            (_, Some(path)) => Ok(path.path.clone()),
            _ => bail!("got {}, want a string, Label or path", value.type_name()),
        }
    }

    /// [`Work::locate`] for a file that is to be written.
    fn locate_inside(&self, value: &Value) -> Result<PathBuf> {
        let path = self.locate(value)?;
        if !path.starts_with(&self.folder) {
            bail!("cannot write outside of the repository directory: {}", path.display());
        }
        Ok(path)
    }

    /// [`Work::locate`], with the file as the rule expects to find it.
    fn resolve(&self, value: &Value) -> Result<PathBuf> {
        let path = self.locate(value)?;
        if path.starts_with(&self.folder) {
            self.complete_copy()?;
        }
        Ok(path)
    }

    fn resolve_inside(&self, value: &Value) -> Result<PathBuf> {
        self.complete_copy()?;
        self.locate_inside(value)
    }

    /// The folder of another repository. `None` if it is not at hand: the rule then goes on to name what else it needs,
    /// and fails before it runs a program.
    fn upstream_root(&self, repo: Name) -> Result<Option<PathBuf>> {
        let root = if self.repos.stand_ins.is_assumed(repo) {
            Err(error!("@{repo} is not at hand").with_kind(ErrorKind::Offline))
        } else {
            self.repos.root(repo)
        };
        let failure = match root {
            Ok(root) => return Ok(Some(root)),
            Err(failure) => failure,
        };
        self.repos.stand_ins.note_need(repo);
        self.upstream_failure.lock().get_or_insert(failure.clone());
        if failure.kind() == ErrorKind::Offline { Ok(None) } else { Err(failure) }
    }

    fn locate_label(&self, label: Label) -> Result<PathBuf> {
        if label.repo == self.owner {
            return Ok(self.folder.join(label.path_in_repo()));
        }
        let Some(root) = self.upstream_root(label.repo)? else {
            return Ok(self.scratch_root().join(label.repo.as_str()).join(label.path_in_repo()));
        };
        if !label.repo.is_empty() {
            self.repos.stand_ins.note_need(label.repo);
            self.depend_on(Input::Repository(label.repo));
        }
        let (package, observer) = (root.join(label.package.as_str()), &self.repos.observer);
        let mut path = package.join(label.name.as_str());
        if label.repo.is_empty() && label.package == "external" {
            // A bare file name in WORKSPACE.
            if observer.kind(&path) == PathKind::Missing {
                path = root.join(label.name.as_str());
            }
        } else if !["BUILD.bazel", "BUILD"].iter().any(|file| observer.kind(&package.join(file)) == PathKind::File) {
            return Err(error!("unable to load package for {label}: no BUILD file in {}", package.display())
                .with_hint("add one there; it may be empty"));
        }
        self.depend_on(Input::Contents(path.clone()));
        Ok(path)
    }

    pub fn path(self: &Arc<Self>, _: &mut Thread, args: Args) -> Result<Value> {
        Ok(self.path_value(self.locate(&args.single("path")?)?))
    }

    fn path_value(self: &Arc<Self>, path: PathBuf) -> Value {
        RepoPath { path, work: self.clone() }.into()
    }

    pub fn getenv(&self, _: &mut Thread, mut args: Args) -> Result<Option<String>> {
        let (variable, default): (String, _) = (args.required("name")?, args.optional("default")?);
        args.finish()?;
        let value = self.repos.options.variable(&variable, &self.repos.observer);
        self.depend_on(Input::Variable(variable));
        Ok(value.or(default))
    }

    pub fn report_progress(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        report::progress(format_args!("Fetching {}: {}", self.owner, args.or_default::<String>("status")?));
        args.finish()
    }

    /// The `os` field. Its words are Java's, which is what rules compare them with.
    pub fn os(&self) -> Value {
        let environ = Value::dict(self.repos.options.environment());
        Struct::new([("name", "linux".into()), ("arch", java_arch().into()), ("environ", environ)]).into()
    }
}

/// This machine's processor, as Java names it.
pub fn java_arch() -> &'static str {
    match bundled::host_cpu() {
        "x86_64" => "amd64",
        "x86_32" => "i386",
        other => other,
    }
}
