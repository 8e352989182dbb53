//! The files that a program finds beside itself when it runs.

use std::collections::{BTreeMap, BTreeSet};

use braze_core::{Artifact, Depset, Name};

#[derive(Clone, Default)]
pub struct Runfiles {
    /// Each at its short path.
    pub files: Depset<Artifact>,
    /// Paths from the main repository's folder in the tree.
    pub symlinks: Depset<(Name, Artifact)>,
    /// Paths from the top of the tree.
    pub root_symlinks: Depset<(Name, Artifact)>,
    /// Whether every folder above a Python file gets an empty `__init__.py` if it has none.
    pub python_init_files: bool,
}

impl Runfiles {
    pub fn of(files: Depset<Artifact>) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.symlinks.is_empty() && self.root_symlinks.is_empty()
    }

    pub fn merge<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        Self {
            files: Depset::union(parts.iter().map(|part| part.files.clone())),
            symlinks: Depset::union(parts.iter().map(|part| part.symlinks.clone())),
            root_symlinks: Depset::union(parts.iter().map(|part| part.root_symlinks.clone())),
            python_init_files: parts.iter().any(|part| part.python_init_files),
        }
    }

    #[must_use]
    pub fn with_files(&self, files: Depset<Artifact>) -> Self {
        Self { files: Depset::union([self.files.clone(), files]), ..self.clone() }
    }

    /// Every file that the tree links to.
    pub fn artifacts(&self) -> Depset<Artifact> {
        let links = [&self.symlinks, &self.root_symlinks].into_iter().flat_map(Depset::to_vec);
        Depset::union([self.files.clone(), links.map(|(_, target)| target).collect()])
    }

    /// The paths, from the main repository's folder, of the empty files that the tree gets.
    pub fn empty_files(&self) -> Vec<String> {
        if self.python_init_files { missing_init_files(&self.by_short_path()) } else { Vec::new() }
    }

    fn by_short_path(&self) -> BTreeMap<String, Artifact> {
        let links = self.symlinks.to_vec().into_iter().map(|(path, target)| (path.to_string(), target));
        links.chain(self.files.to_vec().into_iter().map(|file| (file.short_path().into_owned(), file))).collect()
    }
}

fn missing_init_files(present: &BTreeMap<String, Artifact>) -> Vec<String> {
    let mut missing = BTreeSet::new();
    for module in present.keys().filter(|path| [".py", ".so", ".pyc"].iter().any(|suffix| path.ends_with(suffix))) {
        for (slash, _) in module.match_indices('/') {
            let folder = &module[..slash];
            let init = format!("{folder}/__init__.py");
            let is_present = present.contains_key(&init) || present.contains_key(&format!("{init}c"));
            if !is_present && !folder.ends_with("__pycache__") {
                missing.insert(init);
            }
        }
    }
    missing.into_iter().collect()
}

/// The layout of one `NAME.runfiles` directory.
#[derive(Clone)]
pub struct RunfilesTree {
    pub runfiles: Runfiles,
    /// The main repository's folder in the tree.
    pub workspace_name: Name,
    /// Linked as `_repo_mapping`.
    pub repo_mapping: Option<Artifact>,
    /// Whether other repositories also appear under `WORKSPACE_NAME/external`.
    pub legacy_external: bool,
}

impl RunfilesTree {
    /// Each path in the tree with the file that it links to; `None` for an empty file.
    pub fn entries(&self) -> BTreeMap<String, Option<Artifact>> {
        let files = self.runfiles.by_short_path();
        // A linked directory already brings what is below it, and nothing may be written through it.
        let is_obscured = |path: &str| path.match_indices('/').any(|(slash, _)| files.contains_key(&path[..slash]));
        let empty = self.runfiles.empty_files();
        let all = files.iter().map(|(path, file)| (path, Some(*file))).chain(empty.iter().map(|path| (path, None)));
        let mut entries = BTreeMap::new();
        for (path, target) in all.filter(|(path, _)| !is_obscured(path)) {
            if let Some(external) = path.strip_prefix("../") {
                entries.insert(external.to_owned(), target);
                if self.legacy_external {
                    entries.insert(format!("{}/external/{external}", self.workspace_name), target);
                }
            } else {
                entries.insert(format!("{}/{path}", self.workspace_name), target);
            }
        }
        entries.extend(self.runfiles.root_symlinks.to_vec().into_iter().map(|(path, to)| (path.to_string(), Some(to))));
        entries.extend(self.repo_mapping.map(|mapping| ("_repo_mapping".to_owned(), Some(mapping))));
        entries
    }
}
