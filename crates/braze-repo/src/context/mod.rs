//! What a running repository rule or module extension can do: `repository_ctx`, and the part that `module_ctx` shares.

mod checkout;
mod download;
mod execute;
mod files;
mod no_network;
mod path;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Error, Label, Name, Result, bail, error, name, paths, report};
use braze_starlark::{Args, Object, Struct, Thread, Value, methods};
use indexmap::IndexMap;
use parking_lot::Mutex;

use self::path::RepoPath;
use super::record::{Input, Record};
use super::rule::{self, Spec};
use super::{Availability, Download, bundled, disk};
use crate::Repositories;

/// One run of a repository rule or module extension.
pub struct Work {
    pub repos: &'static Repositories,
    /// The canonical name of the repository, or the prefix of those of the extension.
    owner: Name,
    folder: PathBuf,
    /// From `--repo_source`, until it has replaced a download.
    given_source: Mutex<Option<PathBuf>>,
    /// A download that was not made, and the folder that stands for its contents.
    replaced_archive: Mutex<Option<(PathBuf, PathBuf)>>,
    inputs: Mutex<IndexMap<Input, String>>,
    downloads: Mutex<Vec<Download>>,
    pending: Mutex<Vec<Arc<download::Pending>>>,
    /// Why another repository, which this one needs, could not be fetched.
    upstream_failure: Mutex<Option<Error>>,
}

impl Work {
    pub fn new(repos: &'static Repositories, owner: Name, folder: &Path, given_source: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            repos,
            owner,
            folder: folder.to_owned(),
            given_source: Mutex::new(given_source),
            replaced_archive: Mutex::default(),
            inputs: Mutex::default(),
            downloads: Mutex::default(),
            pending: Mutex::default(),
            upstream_failure: Mutex::default(),
        })
    }

    /// Waits for downloads that nobody waited for. `blame` words a failure that is this run's own.
    pub fn finish(&self, outcome: Result<()>, blame: impl FnOnce(Error) -> Error) -> Result<Record> {
        let pending = std::mem::take(&mut *self.pending.lock());
        let waited: Vec<_> = pending.iter().map(|pending| pending.outcome().map(drop)).collect();
        let mut outcome =
            waited.into_iter().fold(outcome, Result::and).and(disk::remove(&self.scratch_root()).map(drop));
        if let Some(unused) = self.given_source.lock().take().filter(|_| outcome.is_ok()) {
            outcome = Err(error!("it downloads nothing that --repo_source could replace").with_hint(format!(
                "pass --override_repository={}={}",
                self.owner,
                unused.display()
            )));
        }
        let downloads = std::mem::take(&mut *self.downloads.lock());
        if let Err(error) = outcome {
            self.repos.downloads.note(&downloads);
            return Err(self.upstream_failure.lock().take().unwrap_or_else(|| blame(error)));
        }
        let mut record = Record::default();
        record.inputs = std::mem::take(&mut *self.inputs.lock()).into_iter().collect();
        record.downloads =
            downloads.into_iter().filter(|download| download.availability == Availability::Present).collect();
        Ok(record)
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
            let state = input.state(self.repos);
            self.inputs.lock().insert(input, state);
        }
    }

    /// Depends on what `input` makes of `path`, unless the path is this run's own doing.
    fn depend_on_path(&self, path: &Path, input: fn(PathBuf) -> Input) {
        if !path.starts_with(&self.folder) {
            self.depend_on(input(path.to_owned()));
        }
    }

    /// The file that a string, a `Label` or a `path` names.
    fn resolve(&self, value: &Value) -> Result<PathBuf> {
        match (value, value.downcast::<RepoPath>()) {
            (Value::Str(text), _) => Ok(paths::normalize(&paths::join(&self.folder.to_string_lossy(), text)).into()),
            (Value::Label(label), _) => self.resolve_label(*label),
            (_, Some(path)) => Ok(path.path.clone()),
            _ => bail!("got {}, want a string, Label or path", value.type_name()),
        }
    }

    /// [`Work::resolve`] for a file that is to be written.
    fn resolve_inside(&self, value: &Value) -> Result<PathBuf> {
        let path = self.resolve(value)?;
        if !path.starts_with(&self.folder) {
            bail!("cannot write outside of the repository directory: {}", path.display());
        }
        Ok(path)
    }

    fn resolve_label(&self, label: Label) -> Result<PathBuf> {
        if label.repo == self.owner {
            return Ok(self.folder.join(label.path_in_repo()));
        }
        let root = self.repos.root(label.repo);
        let root = root.inspect_err(|failure| *self.upstream_failure.lock() = Some(failure.clone()))?;
        if !label.repo.is_empty() {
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
        Ok(self.path_value(self.resolve(&args.single("path")?)?))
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
        let arch = match bundled::host_cpu() {
            "x86_64" => "amd64",
            "x86_32" => "i386",
            other => other,
        };
        let environ = Value::dict(self.repos.options.environment()).frozen();
        Struct::new([("name", "linux".into()), ("arch", arch.into()), ("environ", environ)]).into()
    }
}

pub struct RepositoryCtx {
    work: Arc<Work>,
    original_name: Name,
    attr: Value,
    os: Value,
}

impl RepositoryCtx {
    pub fn new(work: Arc<Work>, spec: &Spec) -> Self {
        let declared = rule::with_defaults(&spec.rule.attrs, &spec.values).filter(|(attr, _)| attr.name != "name");
        let fields = declared.map(|(attr, value)| (attr.name, value.to_value()));
        let attr = Value::from(Struct::new(fields.chain([(name("name"), work.owner.into())]))).frozen();
        Self { os: work.os(), work, original_name: spec.name, attr }
    }

    /// What it says is about sharing results between workspaces, which braze does not do.
    fn repo_metadata(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        args.ignore(&["reproducible", "attrs_for_reproducibility"]);
        args.finish().map(|()| Struct::new::<Name>([]).into())
    }
}

impl Deref for RepositoryCtx {
    type Target = Arc<Work>;

    fn deref(&self) -> &Arc<Work> {
        &self.work
    }
}

impl Object for RepositoryCtx {
    fn type_name(&self) -> &'static str {
        "repository_ctx"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        Ok(Some(match field.as_str() {
            "attr" => self.attr.clone(),
            "name" => self.owner.into(),
            "original_name" => self.original_name.into(),
            "os" => self.os.clone(),
            "workspace_root" => self.path_value(self.repos.options.workspace_root.clone()),
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        ["attr", "name", "original_name", "os", "workspace_root"].map(name).into()
    }

    methods!(
        _copy_given_source = copy_given_source,
        _keep_checkout = keep_checkout,
        _restore_checkout = restore_checkout,
        delete,
        download,
        download_and_extract,
        execute,
        extract,
        file,
        getenv,
        patch,
        path,
        read,
        rename,
        repo_metadata,
        report_progress,
        symlink,
        template,
        watch,
        watch_tree,
        which,
    );
}
