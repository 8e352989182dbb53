//! What the user supplies in place of downloads: sources, changes to their patches, and Python wheels.

use std::path::{Path, PathBuf};

use braze_core::observed::{Observer, PathKind};
use braze_core::{Error, Name, Result, error, name};
use braze_fetch::Url;
use braze_options::stage::Loading;
use braze_options::{Invocation, RepoAssignment, flag};
use indexmap::IndexMap;

use crate::options;

/// A folder, an archive or a single file that stands for a repository's download.
#[derive(Clone, Debug)]
pub struct Supplied {
    pub path: PathBuf,
    /// `--repo_source` names it, rather than `--repo_source_dir` holding it.
    pub is_named: bool,
}

/// The values of braze's own flags, by whichever name they give a repository.
#[derive(Default)]
pub struct Supplies {
    named: IndexMap<Name, PathBuf>,
    /// The entries of the source folders. A name has several if they differ in their suffixes alone.
    listed: IndexMap<Name, Vec<PathBuf>>,
    pub last_folder: Option<PathBuf>,
    skipped_patches: Vec<(Name, String)>,
    added_patches: Vec<(Name, PathBuf)>,
}

/// All that is supplied for one repository.
#[derive(Clone, Debug, Default)]
pub struct Supply {
    pub source: Option<Supplied>,
    pub skipped_patches: Vec<String>,
    pub added_patches: Vec<PathBuf>,
    /// The source is empty, so no patch is applied and no program is run.
    pub is_hollow: bool,
}

impl Supply {
    pub fn hollow(empty_folder: PathBuf) -> Self {
        Self { source: Some(Supplied { path: empty_folder, is_named: true }), is_hollow: true, ..Self::default() }
    }
}

impl Supplies {
    pub fn new(invocation: &Invocation<Loading>, observer: &Observer) -> Result<Self> {
        let flags = &invocation.flags;
        let path = |written: &str| invocation.resolve(written, &invocation.working_directory);
        let mut supplies = Self { named: options::named_folders(invocation, flag::REPO_SOURCE), ..Self::default() };
        for RepoAssignment { repo, value } in &flags[flag::SKIP_PATCH] {
            let patches = value.split(',').filter(|patch| !patch.is_empty());
            supplies.skipped_patches.extend(patches.map(|patch| (*repo, patch.to_owned())));
        }
        for RepoAssignment { repo, value } in &flags[flag::REPO_PATCH] {
            supplies.added_patches.push((*repo, path(value)));
        }
        for folder in options::folders(invocation, flag::REPO_SOURCE_DIR) {
            supplies.add_folder(&folder, observer)?;
            supplies.last_folder = Some(folder);
        }
        Ok(supplies)
    }

    /// Adds the entries of one `--repo_source_dir`, which win over those of earlier ones.
    fn add_folder(&mut self, folder: &Path, observer: &Observer) -> Result<()> {
        let entries = observer.list(folder).map_err(|cause| Error::io("list --repo_source_dir", folder, &cause))?;
        let mut listed = IndexMap::<Name, Vec<PathBuf>>::new();
        for entry in entries {
            let repo = if entry.kind == PathKind::File { without_suffix(&entry.name) } else { entry.name };
            listed.entry(repo).or_default().push(folder.join(entry.name.as_str()));
        }
        self.listed.extend(listed);
        Ok(())
    }

    /// `aliases` are the names of one repository.
    pub fn of(&self, aliases: &[Name]) -> Result<Supply> {
        let skipped = self.skipped_patches.iter().filter(|(repo, _)| aliases.contains(repo));
        let added = self.added_patches.iter().filter(|(repo, _)| aliases.contains(repo));
        Ok(Supply {
            source: self.source(aliases)?,
            skipped_patches: skipped.map(|(_, patch)| patch.clone()).collect(),
            added_patches: added.map(|(_, patch)| patch.clone()).collect(),
            is_hollow: false,
        })
    }

    pub fn source(&self, aliases: &[Name]) -> Result<Option<Supplied>> {
        if let Some(path) = aliases.iter().find_map(|alias| self.named.get(alias)) {
            return Ok(Some(Supplied { path: path.clone(), is_named: true }));
        }
        match aliases.iter().find_map(|alias| self.listed.get(alias)).map(Vec::as_slice) {
            None | Some([]) => Ok(None),
            Some([path]) => Ok(Some(Supplied { path: path.clone(), is_named: false })),
            Some([one, other, ..]) => {
                Err(error!("both {} and {} stand for the repository '{}'", one.display(), other.display(), aliases[0])
                    .with_hint("take one of them out of --repo_source_dir"))
            }
        }
    }

    /// Each name that a flag spells out, with that flag.
    pub fn names(&self) -> Vec<(&'static str, Name)> {
        let mut names: Vec<_> = self.named.keys().map(|repo| ("--repo_source", *repo)).collect();
        names.extend(self.skipped_patches.iter().map(|(repo, _)| ("--skip_patch", *repo)));
        names.extend(self.added_patches.iter().map(|(repo, _)| ("--repo_patch", *repo)));
        names
    }

    /// The names in the source folders.
    pub fn listed_names(&self) -> impl Iterator<Item = Name> {
        self.listed.keys().copied()
    }
}

/// `a.b.tar.gz` is the archive of `a.b`, and `a.txt` the one file of `a`.
fn without_suffix(file: &str) -> Name {
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    name(stem.strip_suffix(".tar").unwrap_or(stem))
}

/// The variables that make pip take packages from `folders`. rules_python hides them unless it is told not to.
pub fn pip_variables(folders: &[PathBuf], uses_index: bool) -> Vec<(&'static str, String)> {
    if folders.is_empty() {
        return Vec::new();
    }
    // pip splits its list at spaces, which a URL cannot have.
    let urls: Vec<String> =
        folders.iter().filter_map(|folder| Url::from_file_path(folder).ok()).map(String::from).collect();
    let mut variables = vec![("RULES_PYTHON_PIP_ISOLATED", "0".to_owned()), ("PIP_FIND_LINKS", urls.join(" "))];
    if !uses_index {
        variables.push(("PIP_NO_INDEX", "1".to_owned()));
    }
    variables
}

/// The wheels at the top of a folder.
pub fn wheels_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut wheels: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    wheels.retain(|path| path.extension().is_some_and(|suffix| suffix == "whl") && path.is_file());
    wheels.sort_unstable();
    wheels
}
