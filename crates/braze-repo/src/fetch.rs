//! Making the folder of a repository, unless it is there already and nothing that it was made from has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Digest, Error, Frame, Hasher, Location, Name, Result, error, name, report};

use crate::context::{RepositoryCtx, Work};
use crate::options::Refetch;
use crate::record::{Input, Record};
use crate::rule::Spec;
use crate::{Repositories, bundled, disk};

/// Where a repository comes from.
#[derive(Clone)]
pub enum Source {
    Rule(Arc<Spec>),
    /// A folder of the user's, and the flag or line that names it.
    Folder(PathBuf, String),
    Bundled(&'static str),
}

impl Source {
    /// braze's own in place of one that the workspace asks for.
    pub fn stand_by(declared: &str, folder: &'static str) -> Self {
        report::warning(format_args!(
            "@{declared} is not at hand under --offline, so braze's own is used in its place"
        ));
        Self::Bundled(folder)
    }
}

pub struct Fetched {
    pub root: PathBuf,
    /// Changes whenever the repository is made from something else.
    pub key: Digest,
    /// Its folder in `bundled`, if it is braze's own.
    pub bundle: Option<&'static str>,
}

impl Repositories {
    /// The folder of a repository, which is fetched if need be.
    pub fn root(&'static self, repo: Name) -> Result<PathBuf> {
        if repo.is_empty() {
            return Ok(self.options.workspace_root.clone());
        }
        Ok(self.fetch(repo)?.root.clone())
    }

    pub(crate) fn fetch(&'static self, repo: Name) -> Result<Arc<Fetched>> {
        self.fetched.get(&repo, || {
            let fetched = self.source(repo).and_then(|source| self.make(repo, &source));
            let is_lacking = fetched.is_err() && self.downloads.is_missing_for(repo);
            let Some(fallback) = is_lacking.then(|| self.fallback(repo)).flatten() else {
                return fetched.map(Arc::new);
            };
            self.downloads.forget_missing(repo);
            self.make(repo, &fallback).map(Arc::new)
        })
    }

    fn make(&'static self, repo: Name, source: &Source) -> Result<Fetched> {
        let folder = self.options.folder_of(repo);
        let marker = folder.with_file_name(format!("@{repo}.marker"));
        let key = self.key(repo, source)?;
        let is_kept = !self.must_refetch(source) && folder.is_dir();
        let record = match is_kept.then(|| Record::read_current(&marker, key, self)).flatten() {
            Some(record) => record,
            None => {
                // Without its marker a folder counts for nothing, so an interruption at any point is harmless.
                disk::remove(&marker)?;
                disk::remove(&folder)?;
                let mut record = self.fill(repo, source, &folder).inspect_err(|_| drop(disk::remove(&folder)))?;
                record.write(&marker, key)?;
                record
            }
        };
        // A stored graph must not outlive a change that a run with other flags makes to this folder.
        self.observer.read(&marker).map_err(|cause| Error::io("read", &marker, &cause))?;
        self.downloads.note(&record.downloads);
        let root = folder.read_link().unwrap_or(folder);
        self.observer.kind(&root);
        let bundle = if let Source::Bundled(folder) = source { Some(*folder) } else { None };
        Ok(Fetched { root, key: record.digest(), bundle })
    }

    fn must_refetch(&self, source: &Source) -> bool {
        let refetch = self.options.refetch;
        match source {
            Source::Rule(spec) => {
                spec.rule.is_local
                    || refetch == Refetch::All
                    || (refetch == Refetch::Configuring && spec.rule.configures)
            }
            _ => refetch == Refetch::All,
        }
    }

    fn key(&'static self, repo: Name, source: &Source) -> Result<Digest> {
        let mut hasher = Hasher::default();
        match source {
            Source::Folder(path, _) => hasher.field(path.as_os_str().as_encoded_bytes()),
            Source::Bundled(folder) => {
                hasher.field(folder).digest(&bundled::digest()).field(program()?.as_os_str().as_encoded_bytes())
            }
            Source::Rule(spec) => {
                let code = spec.rule.name.file().map(|file| self.code_digest(file)).transpose()?;
                let options = &self.options;
                hasher.digest(&code.unwrap_or_default()).field(spec.rule.name.name());
                let given = self.given_source(repo);
                hasher.field(format!("{:?}", (&spec.values, given, options.semantics(), &options.workspace_root)))
            }
        };
        Ok(hasher.finish())
    }

    fn fill(&'static self, repo: Name, source: &Source, folder: &Path) -> Result<Record> {
        match source {
            Source::Folder(path, origin) if self.observer.kind(path) != PathKind::Directory => {
                Err(error!("{origin} names {} for the repository '{repo}', which is not a folder", path.display()))
            }
            Source::Folder(path, _) => disk::link(path, folder).map(|()| Record::default()),
            Source::Bundled(bundle) => bundled::unpack(bundle, folder, &program()?).map(|()| Record::default()),
            Source::Rule(spec) => self.run_rule(repo, spec, folder),
        }
    }

    fn run_rule(&'static self, repo: Name, spec: &Spec, folder: &Path) -> Result<Record> {
        report::progress(format_args!("Fetching repository {repo}"));
        disk::create_folder(folder)?;
        let work = Work::new(self, repo, folder, self.given_source(repo));
        for variable in &spec.rule.environ {
            work.depend_on(Input::Variable(variable.clone()));
        }
        let ctx = RepositoryCtx::new(work.clone(), spec);
        let outcome = self.loader().thread().call(&spec.rule.implementation, [ctx.into()], Vec::new());
        let what = format!("error during the fetch of repository '{repo}'");
        work.finish(outcome.map(drop), |error| blame(error, &what, spec.rule.name.name(), spec.location))
    }
}

/// Says what failed, and where it was declared. The inside of braze's own rules is of no use to the reader.
pub fn blame(error: Error, what: &str, kind: &str, declared: Location) -> Error {
    let is_ours = |location: Location| location.file.contains("/external/bazel_tools/");
    let mut blamed = error!("{what}: {}", error.message()).with_optional_hint(error.hint().map(str::to_owned));
    let frames: Vec<_> = error.frames().iter().filter(|frame| !is_ours(frame.location)).copied().collect();
    let place = error.location().filter(|location| !is_ours(*location)).or(frames.first().map(|frame| frame.location));
    if let Some(place) = place {
        let declaration = Frame { function: name(kind), location: declared };
        blamed = frames.into_iter().chain([declaration]).fold(blamed.at(place), Error::with_frame);
    }
    blamed.at(declared)
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|cause| error!("cannot find the running program: {cause}"))
}
