//! Applying patches without the `patch` program.

mod hunks;
mod parse;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use braze_core::{Error, Location, Result, error, files, paths, report};

use self::parse::{FilePatch, Hunk};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The patch is sound, but these are not the sources that it was made for.
    #[error(transparent)]
    Misfit(Error),
    /// The patch cannot be understood, or a file cannot be read or written.
    #[error(transparent)]
    Other(#[from] Error),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Misfit(error) | Failure::Other(error) => error,
        }
    }
}

/// Applies the patch in `file` to `folder`, dropping `strip` leading folders from the names in it.
/// If any part of it does not fit, nothing is written.
pub fn apply(file: &Path, folder: &Path, strip: usize) -> Result<(), Failure> {
    apply_to_folder(file, folder, strip, false)
}

/// The same for another version of the sources, which may have gained a file that the patch creates. It is replaced.
pub fn apply_to_other_version(file: &Path, folder: &Path, strip: usize) -> Result<(), Failure> {
    apply_to_folder(file, folder, strip, true)
}

fn apply_to_folder(file: &Path, folder: &Path, strip: usize, is_other_version: bool) -> Result<(), Failure> {
    let root = folder.canonicalize().map_err(|cause| Error::io("patch", folder, &cause))?;
    let mut tree = Tree { root, is_other_version, changes: BTreeMap::new() };
    let text = read(file)?;
    let place = Location::whole_file(file);
    for patch in parse::parse(&text, place)? {
        tree.apply_to_file(&patch, strip, place)?;
    }
    warn_of_lost_changes(&text, place);
    Ok(tree.write()?)
}

/// Bazel does not make these changes either. The lines of a hunk start with a marker, so none passes for one.
fn warn_of_lost_changes(patch: &[u8], place: Location) {
    for (line, text) in (1..).zip(patch.split(|byte| *byte == b'\n')) {
        let text = text.trim_ascii_end();
        let warning = if text.starts_with(b"Binary files ") && text.ends_with(b" differ") {
            error!("the patch names a binary file, but does not hold its contents")
        } else if text == b"new file mode 120000" {
            error!("the symbolic link that this patch creates becomes a regular file")
                .with_hint("make it with patch_cmds, or set patch_tool = \"patch\"")
        } else {
            continue;
        };
        report::warning(warning.at(Location { line, ..place }));
    }
}

/// The files that the patch in `file` may read, create or delete, relative to the folder that it is applied to.
pub fn touched_files(file: &Path, strip: usize) -> Result<BTreeSet<String>> {
    let text = read(file)?;
    let mut names = BTreeSet::new();
    for patch in parse::parse(&text, Location::whole_file(file))? {
        let (old, new) = patch.names(strip);
        names.extend(old.into_iter().chain(new));
    }
    Ok(names)
}

/// Applies to `contents` the parts of a patch that change the file called `name`, and ignores the others.
pub fn apply_to_one(patch: &[u8], place: Location, name: &str, mut contents: Vec<u8>, strip: usize) -> Result<Vec<u8>> {
    let text = decoded(patch).map_err(|cause| error!("{cause}").at(place))?;
    for patch in parse::parse(&text, place)? {
        let (old, new) = patch.names(strip);
        if old.as_deref() == Some(name) && new.as_deref() == Some(name) {
            contents = hunks::apply(&contents, &patch.hunks).map_err(|hunk| mismatch(hunk, name, place))?;
        }
    }
    Ok(contents)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::File::open(file).and_then(decoded).map_err(|cause| Error::io("read the patch", file, &cause))
}

/// PowerShell saves the output of `git diff` as UTF-16.
fn decoded(patch: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    braze_core::text::decoder(patch).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn mismatch(hunk: &Hunk, name: &str, place: Location) -> Error {
    error!("this hunk does not match {name} near line {}", hunk.start.saturating_add(1))
        .at(Location { line: hunk.line, ..place })
        .with_hint("the patch may be for another version of the sources, or be applied already")
}

/// A folder as it would be after a patch. Nothing is written before [`Tree::write`].
struct Tree {
    root: PathBuf,
    is_other_version: bool,
    /// By relative name; `None` for a file that is deleted.
    changes: BTreeMap<String, Option<Contents>>,
}

#[derive(Clone)]
struct Contents {
    bytes: Vec<u8>,
    mode: u32,
}

impl Tree {
    /// Files are replaced, never written through: a link there may lead to a file of the user's.
    fn write(self) -> Result<()> {
        for (name, contents) in self.changes {
            let path = self.root.join(name);
            let written = match contents {
                Some(contents) => files::write_atomically(&path, |file| {
                    file.write_all(&contents.bytes)?;
                    file.set_permissions(Permissions::from_mode(contents.mode & 0o777 | 0o400))
                }),
                None if path.symlink_metadata().is_ok() => fs::remove_file(&path),
                None => Ok(()),
            };
            written.map_err(|cause| Error::io("write", &path, &cause))?;
        }
        Ok(())
    }

    fn apply_to_file(&mut self, patch: &FilePatch, strip: usize, place: Location) -> Result<(), Failure> {
        let (old, new) = patch.names(strip);
        if let Some(name) = old.iter().chain(&new).find(|name| !self.is_inside(name)) {
            return Err(error!("the patch names '{name}', which is outside the repository").at(place).into());
        }
        let Some((mut source, target)) = self.source_and_target(patch, old, new) else {
            return Err(Failure::Misfit(self.missing_file(patch).at(place)));
        };
        if let Some(name) = &target
            && source.is_none()
            && !self.is_other_version
            && self.has(name)
        {
            let warning =
                error!("the patch creates '{name}', which exists; as in Bazel, its lines stay below the new ones");
            report::warning(warning.at(place));
            source = Some(name.clone());
        }
        let before = match &source {
            Some(name) => self.contents(name).map_err(|cause| Error::io("read", &self.root.join(name), &cause))?,
            None => Contents { bytes: Vec::new(), mode: 0o644 },
        };
        let name = source.as_deref().or(target.as_deref()).unwrap_or_default();
        let bytes =
            hunks::apply(&before.bytes, &patch.hunks).map_err(|hunk| Failure::Misfit(mismatch(hunk, name, place)))?;
        if let Some(source) = source
            && !patch.is_copy
        {
            self.changes.insert(source, None);
        }
        if let Some(target) = target {
            self.changes.insert(target, Some(Contents { bytes, mode: patch.mode.unwrap_or(before.mode) }));
        }
        Ok(())
    }

    /// The file to read, unless the patch creates one, and the file to write, unless it deletes one.
    fn source_and_target(
        &self,
        patch: &FilePatch,
        old: Option<String>,
        new: Option<String>,
    ) -> Option<(Option<String>, Option<String>)> {
        if patch.rename.is_some() {
            return Some((Some(old.filter(|old| self.has(old))?), Some(new?)));
        }
        if patch.old_name.is_none() && new.is_some() {
            return Some((None, new));
        }
        // One of the two names is often that of a backup, such as `f.orig`.
        if let Some(existing) = old.iter().chain(&new).find(|name| self.has(name)) {
            return Some((Some(existing.clone()), patch.new_name.is_some().then(|| existing.clone())));
        }
        let only_adds = patch.hunks.iter().all(|hunk| hunk.lines.iter().all(|(marker, _)| *marker == b'+'));
        (only_adds && !patch.hunks.is_empty() && new.is_some()).then_some((None, new))
    }

    fn missing_file(&self, patch: &FilePatch) -> Error {
        let name = patch.old_name.as_deref().or(patch.new_name.as_deref()).unwrap_or_default();
        let fits = |strip: &usize| parse::stripped(name, *strip).is_some_and(|name| self.has(&name));
        let hint = (0..=name.matches('/').count()).find(fits).map(|strip| {
            format!("it would be found with patch_args = [\"-p{strip}\"], which is patch_strip = {strip}")
        });
        error!("cannot find the file to patch, '{name}'").with_optional_hint(hint)
    }

    fn is_inside(&self, name: &str) -> bool {
        let real_folder = self.root.join(name).ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
        !paths::escapes(name) && real_folder.is_some_and(|folder| folder.starts_with(&self.root))
    }

    fn has(&self, name: &str) -> bool {
        match self.changes.get(name) {
            Some(change) => change.is_some(),
            None => self.is_inside(name) && self.root.join(name).is_file(),
        }
    }

    fn contents(&self, name: &str) -> io::Result<Contents> {
        if let Some(Some(changed)) = self.changes.get(name) {
            return Ok(changed.clone());
        }
        let path = self.root.join(name);
        Ok(Contents { bytes: fs::read(&path)?, mode: fs::metadata(&path)?.permissions().mode() })
    }
}

#[cfg(test)]
mod tests;
