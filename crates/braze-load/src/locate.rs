//! Which folders are packages, and where the file of a label is.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Error, Label, Location, Name, PackageId, RepoMapping, Result, bail, closest, error, name, paths};
use braze_options::flag;
use braze_starlark::{Args, FileKind, Globals, Program, Thread, Value, text};
use parking_lot::Mutex;

use crate::Loader;
use crate::glob::Pattern;

const BUILD_FILE_NAMES: [&str; 2] = ["BUILD.bazel", "BUILD"];

/// A repository's folder, and what the files at its top say about all of its packages.
#[derive(Default)]
pub(crate) struct RepoFiles {
    root: PathBuf,
    /// From .bazelignore.
    ignored_folders: Vec<String>,
    /// From `ignore_directories()`.
    ignored_patterns: Vec<Pattern>,
    /// The arguments of `repo()`. They hold labels, which cannot be read before the repository's mapping is known.
    pub package_defaults: Option<(Location, Vec<(Name, Value)>)>,
}

impl RepoFiles {
    pub fn folder(&self, path: &str) -> PathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.ignored_folders.iter().any(|ignored| paths::strip_folder(path, ignored).is_some())
            || self.ignored_patterns.iter().any(|pattern| ancestors(path).any(|folder| pattern.matches(folder)))
    }
}

/// `a/b`, then `a`.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(paths::dirname(path))).take_while(|path| !path.is_empty())
}

impl Loader {
    pub(crate) fn repo_files(&'static self, repo: Name) -> Result<&'static RepoFiles> {
        self.repo_files.get(&repo, || {
            let root = self.repos.root(repo)?;
            let mut files = self.read_repo_file(repo, &root.join("REPO.bazel"))?;
            files.ignored_folders = self.read_ignore_file(&root.join(".bazelignore"))?;
            Ok(&*Box::leak(Box::new(RepoFiles { root, ..files })))
        })
    }

    pub(crate) fn read_if_present(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.observer.read(path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(cause) => Err(Error::io("read", path, &cause)),
        }
    }

    /// `None` if there is no such file.
    pub(crate) fn parse_file(&self, path: &Path, kind: FileKind) -> Result<Option<Program>> {
        let parse = |source: Vec<u8>| braze_starlark::parse(name(&path.to_string_lossy()), &source, kind);
        self.read_if_present(path)?.map(parse).transpose()
    }

    fn read_ignore_file(&self, path: &Path) -> Result<Vec<String>> {
        let bytes = self.read_if_present(path)?.unwrap_or_default();
        let whole_file = Location::whole_file(path);
        let mut folders = Vec::new();
        for (line, number) in text::from_source(whole_file.file, &bytes)?.lines().zip(1..) {
            let folder = paths::normalize(line.trim_end());
            if folder.starts_with('/') {
                let error = error!("'{folder}' is an absolute path").with_hint("write it relative to this file");
                return Err(error.at(Location { line: number, ..whole_file }));
            }
            folders.extend((!folder.is_empty() && !line.starts_with('#')).then_some(folder));
        }
        Ok(folders)
    }

    fn read_repo_file(&self, repo: Name, path: &Path) -> Result<RepoFiles> {
        if self.options.semantics.dialect.major < 7 {
            return Ok(RepoFiles::default());
        }
        let Some(program) = self.parse_file(path, FileKind::Module)? else { return Ok(RepoFiles::default()) };
        let files = Arc::new(Mutex::new(RepoFiles::default()));
        let (for_repo, for_ignore) = (files.clone(), files.clone());
        let mut globals = Globals::new();
        globals.function("repo", move |thread: &mut Thread, args: Args| {
            let defaults = args.into_kwargs()?.into_iter().map(|(key, value)| (key, value.frozen())).collect();
            match for_repo.lock().package_defaults.replace((thread.location(), defaults)) {
                Some(_) => bail!("'repo' can only be called once in the REPO.bazel file"),
                None => Ok(()),
            }
        });
        globals.function("ignore_directories", move |_: &mut Thread, args: Args| {
            let patterns = args.single::<Vec<String>>("dirs")?.into_iter().map(Pattern::parse);
            for_ignore.lock().ignored_patterns.extend(patterns.collect::<Result<Vec<_>>>()?);
            Ok(())
        });
        let label = Label::new(repo, "", "REPO.bazel");
        let refuse_load = &mut |_: &_| bail!("REPO.bazel files may not load anything");
        program.evaluate(&mut self.thread(), label, RepoMapping::identity(), &globals, refuse_load)?;
        Ok(std::mem::take(&mut files.lock()))
    }

    /// The name of the package's BUILD file; `None` if there is no such package.
    pub(crate) fn build_file_name(&'static self, id: PackageId) -> Result<Option<&'static str>> {
        // Outside the map, so that a repository that is being fetched is in no cycle with its own packages.
        let repo = self.repo_files(id.repo)?;
        self.build_files.get(&id, || {
            if repo.ignores(&id.path) || self.is_deleted(id) {
                return Ok(None);
            }
            let folder = repo.folder(&id.path);
            Ok(BUILD_FILE_NAMES.into_iter().find(|file| self.listings.kind(&folder, file) == PathKind::File))
        })
    }

    pub fn is_package(&'static self, id: PackageId) -> Result<bool> {
        Ok(self.build_file_name(id)?.is_some())
    }

    /// The package's real name, if its folder belongs to a `local_repository()` inside the workspace.
    pub(crate) fn in_nested_repo(&'static self, id: PackageId) -> Option<PackageId> {
        let nested = id.repo.is_empty().then(|| self.nested_repos.get_or_init(|| self.repos.nested()))?;
        nested.iter().find_map(|(top, repo)| {
            let below = paths::strip_folder(&id.path, top)?;
            let folder = self.repo_files(id.repo).ok()?.folder(top);
            let is_there = |file: &&str| self.listings.kind(&folder, file) == PathKind::File;
            ["WORKSPACE", "WORKSPACE.bazel"].iter().any(is_there).then(|| PackageId::new(*repo, below))
        })
    }

    fn is_deleted(&self, id: PackageId) -> bool {
        self.options.flags[flag::DELETED_PACKAGES].iter().any(|written| {
            let (repo, path) = written.split_once("//").unwrap_or(("", written));
            !written.is_empty() && id.path == path.trim_end_matches('/') && id.repo == repo.trim_start_matches('@')
        })
    }

    pub(crate) fn no_such_package(&'static self, id: PackageId) -> Error {
        let repo = match self.repo_files(id.repo) {
            Ok(repo) => repo,
            Err(error) => return error,
        };
        let shown = if id.repo.is_empty() { id.path.to_string() } else { id.to_string() };
        let (problem, hint) = if self.is_deleted(id) {
            ("Package is considered deleted due to --deleted_packages".to_owned(), "take it out of that flag".into())
        } else if repo.ignores(&id.path) {
            ("its folder is ignored".to_owned(), "take it out of .bazelignore or REPO.bazel".into())
        } else {
            let problem = format!("BUILD file not found in {}", repo.folder(&id.path).display());
            (problem, self.missing_package_hint(repo, id))
        };
        error!("no such package '{shown}': {problem}").with_hint(hint)
    }

    fn missing_package_hint(&'static self, repo: &RepoFiles, id: PackageId) -> String {
        let (parent, typed) = (paths::dirname(&id.path), paths::basename(&id.path));
        let siblings = self.listings.get(&repo.folder(parent)).unwrap_or_default().iter();
        let folders = siblings.filter(|entry| entry.kind == PathKind::Directory).map(|entry| entry.name.as_str());
        match closest(typed, folders) {
            Some(meant) if meant != typed => {
                format!("did you mean '{}'?", PackageId::new(id.repo, paths::join(parent, meant).as_str()))
            }
            None if !typed.is_empty() => "there is no such folder; check the label".to_owned(),
            _ => "add a BUILD file to the folder, even an empty one, to make it a package".to_owned(),
        }
    }

    /// The label that the same file has in the subpackage that it really belongs to.
    pub(crate) fn relabel_in_subpackage(&'static self, label: Label) -> Option<Label> {
        ancestors(paths::dirname(&label.name)).find_map(|folder| {
            let id = PackageId::new(label.repo, paths::join(&label.package, folder).as_str());
            self.is_package(id).ok()?.then(|| id.label(&label.name[folder.len() + 1..]))
        })
    }

    pub(crate) fn check_not_in_subpackage(&'static self, label: Label) -> Result<()> {
        let Some(owned) = self.relabel_in_subpackage(label) else { return Ok(()) };
        let error = error!("Label '{label}' is invalid because '{}' is a subpackage", owned.package_id());
        Err(error.with_hint(format!("perhaps you meant to put the colon here: '{owned}'?")))
    }

    /// Where a package would be, whether or not it exists.
    pub fn package_folder(&'static self, id: PackageId) -> Result<PathBuf> {
        Ok(self.repo_files(id.repo)?.folder(&id.path))
    }

    /// Where the source file of this label would be. Its package must exist, but is not loaded.
    pub fn source_path(&'static self, label: Label) -> Result<PathBuf> {
        if !self.is_package(label.package_id())? {
            return Err(self.no_such_package(label.package_id()));
        }
        Ok(self.repo_files(label.repo)?.folder(&label.path_in_repo()))
    }
}
