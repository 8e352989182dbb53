//! `glob()` and `subpackages()`: one walk of a package's folders for all the patterns of a call.

mod pattern;

use std::path::Path;

use braze_core::observed::{DirEntry, PathKind};
use braze_core::{PackageId, Result, bail, error, name, paths};

pub(crate) use self::pattern::Pattern;
use self::pattern::{ANY_DEPTH, is_literal};
use crate::Loader;
use crate::listing::LinkTrail;
use crate::locate::RepoFiles;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Files,
    FilesAndFolders,
    Subpackages,
}

pub(crate) struct Glob {
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    pub wanted: Wanted,
    pub allow_empty: bool,
}

/// A pattern that has matched so far, and the segment that must match next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    pattern: usize,
    segment: usize,
}

struct Walk<'a> {
    loader: &'static Loader,
    repo: &'static RepoFiles,
    package: PackageId,
    glob: &'a Glob,
    has_matched: Vec<bool>,
    found: Vec<String>,
}

impl Glob {
    /// Sorted paths, relative to the package.
    pub fn run(&self, loader: &'static Loader, package: PackageId) -> Result<Vec<String>> {
        if let Some(pattern) = self.include.iter().find(|pattern| pattern.text.contains('?')) {
            bail!("glob pattern '{}' contains forbidden '?' wildcard", pattern.text);
        }
        let repo = loader.repo_files(package.repo)?;
        let has_matched = vec![false; self.include.len()];
        let mut walk = Walk { loader, repo, package, glob: self, has_matched, found: Vec::new() };
        let mut cursors = Vec::new();
        (0..self.include.len()).for_each(|pattern| walk.add(&mut cursors, Cursor { pattern, segment: 0 }));
        walk.visit(&repo.folder(&package.path), "", &cursors, &LinkTrail::default())?;

        let Walk { has_matched, mut found, .. } = walk;
        found.retain(|path| !self.exclude.iter().any(|pattern| pattern.matches(path)));
        found.sort_unstable();
        let function = if self.wanted == Wanted::Subpackages { "subpackages" } else { "glob" };
        let problem = match has_matched.iter().position(|matched| !matched) {
            _ if self.allow_empty => return Ok(found),
            Some(index) => format!("{function} pattern '{}' didn't match anything", self.include[index].text),
            None if found.is_empty() => format!("all files in the {function} have been excluded"),
            None => return Ok(found),
        };
        Err(error!("{problem}, but allow_empty is set to False")
            .with_hint("fix the pattern, or add allow_empty = True"))
    }
}

impl<'a> Walk<'a> {
    /// `None` when the whole pattern has matched.
    fn segment(&self, cursor: Cursor) -> Option<&'a str> {
        self.glob.include[cursor.pattern].segments.get(cursor.segment).map(String::as_str)
    }

    /// Adds `cursor`, and those that it becomes when `**` matches nothing.
    fn add(&self, cursors: &mut Vec<Cursor>, mut cursor: Cursor) {
        cursors.push(cursor);
        while self.segment(cursor) == Some(ANY_DEPTH) {
            cursor.segment += 1;
            cursors.push(cursor);
        }
    }

    fn visit(&mut self, folder: &Path, relative: &str, cursors: &[Cursor], trail: &LinkTrail) -> Result<()> {
        let segments = || cursors.iter().filter_map(|cursor| self.segment(*cursor));
        let looked_up: Vec<DirEntry>;
        let entries = if segments().all(is_literal) {
            let mut names: Vec<&str> = segments().collect();
            names.sort_unstable();
            names.dedup();
            let kind = |entry| self.loader.listings.kind(folder, entry);
            let look_up = |entry| DirEntry { name: name(entry), kind: kind(entry), is_symlink: false };
            looked_up = names.into_iter().map(look_up).collect();
            &looked_up[..]
        } else {
            self.loader.listings.get(folder)?
        };
        let mut next = Vec::new();
        for entry in entries.iter().filter(|entry| entry.kind != PathKind::Missing) {
            self.advance(cursors, entry, &mut next);
            match entry.kind {
                _ if next.is_empty() => {}
                PathKind::Directory => self.enter(folder, &paths::join(relative, &entry.name), entry, &next, trail)?,
                _ if self.glob.wanted == Wanted::Subpackages => {}
                _ => self.accept(&next, || paths::join(relative, &entry.name)),
            }
        }
        Ok(())
    }

    fn advance(&self, cursors: &[Cursor], entry: &DirEntry, next: &mut Vec<Cursor>) {
        next.clear();
        for &cursor in cursors {
            let following = Cursor { segment: cursor.segment + 1, ..cursor };
            match self.segment(cursor) {
                Some(ANY_DEPTH) if entry.kind == PathKind::Directory => self.add(next, cursor),
                Some(segment) if segment != ANY_DEPTH && !pattern::matches(segment, &entry.name) => {}
                Some(_) if entry.kind == PathKind::Directory => self.add(next, following),
                Some(_) if self.segment(following).is_none() => next.push(following),
                _ => {}
            }
        }
        next.sort_unstable();
        next.dedup();
    }

    fn enter(&mut self, parent: &Path, path: &str, entry: &DirEntry, next: &[Cursor], trail: &LinkTrail) -> Result<()> {
        let id = PackageId::new(self.package.repo, paths::join(&self.package.path, path).as_str());
        if self.repo.ignores(&id.path) || self.loader.in_nested_repo(id).is_some() {
            return Ok(());
        }
        let folder = parent.join(entry.name.as_str());
        let is_recursive = next.iter().any(|cursor| self.segment(*cursor) == Some(ANY_DEPTH));
        if is_recursive {
            // It will be listed anyway, which also tells whether it has a BUILD file.
            self.loader.listings.get(&folder)?;
        }
        let is_package = self.loader.is_package(id)?;
        if self.glob.wanted == if is_package { Wanted::Subpackages } else { Wanted::FilesAndFolders } {
            self.accept(next, || path.to_owned());
        }
        if is_package {
            Ok(())
        } else if is_recursive && entry.is_symlink {
            self.visit(&folder, path, next, &trail.follow(parent, &entry.name)?)
        } else {
            self.visit(&folder, path, next, trail)
        }
    }

    fn accept(&mut self, cursors: &[Cursor], path: impl FnOnce() -> String) {
        let mut is_match = false;
        for cursor in cursors {
            if self.segment(*cursor).is_none() {
                self.has_matched[cursor.pattern] = true;
                is_match = true;
            }
        }
        self.found.extend(is_match.then(path));
    }
}
