//! Applying patches without the `patch` program: hunks may have moved, and some of their context may differ.

mod parse;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use braze_core::{Error, Location, Result, bail, error, paths};

use self::parse::{FilePatch, Hunk};

/// How many lines of context at each end of a hunk may be ignored, as in GNU patch.
const MAX_FUZZ: usize = 2;

/// Applies the patch in `file` to `folder`, dropping `strip` leading folders from the names in it.
pub fn apply(file: &Path, folder: &Path, strip: usize) -> Result<()> {
    let text = fs::read(file).map_err(|cause| Error::io("read the patch", file, &cause))?;
    let place = Location::whole_file(file);
    let patches = parse::parse(&text).map_err(|(line, problem)| Error::new(problem).at(Location { line, ..place }))?;
    if patches.is_empty() && text.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"***************")) {
        return Err(error!("this is not a unified diff").with_hint("set patch_tool = \"patch\"").at(place));
    }
    let tree = Tree { root: folder.canonicalize().map_err(|cause| Error::io("patch", folder, &cause))?, strip, place };
    patches.iter().try_for_each(|patch| tree.apply(patch).map_err(|error| error.at(place)))
}

/// Applies to `contents` the parts of a patch that change the file called `name`, and ignores the others.
pub fn apply_to_one(patch: &[u8], place: Location, name: &str, contents: Vec<u8>, strip: usize) -> Result<Vec<u8>> {
    let at = |line| Location { line, ..place };
    let patches = parse::parse(patch).map_err(|(line, problem)| Error::new(problem).at(at(line)))?;
    let is_named = |written: &Option<String>| {
        written.as_ref().is_some_and(|path| path.splitn(strip + 1, '/').nth(strip) == Some(name))
    };
    patches.iter().filter(|patch| is_named(&patch.old_name) && is_named(&patch.new_name)).try_fold(
        contents,
        |old, patch| {
            apply_hunks(&old, &patch.hunks).map_err(|hunk| {
                error!("this hunk does not match {name} near line {}", hunk.start + 1).at(at(hunk.line))
            })
        },
    )
}

struct Tree {
    root: PathBuf,
    strip: usize,
    place: Location,
}

impl Tree {
    fn apply(&self, patch: &FilePatch) -> Result<()> {
        let (source, target) = self.files(patch)?;
        let (old, old_mode) = match &source {
            Some(path) => {
                let read = || Ok((fs::read(path)?, fs::metadata(path)?.permissions().mode()));
                read().map_err(|cause| Error::io("read", path, &cause))?
            }
            None => (Vec::new(), 0o644),
        };
        let new = apply_hunks(&old, &patch.hunks).map_err(|hunk| {
            let file = source.as_deref().and_then(|path| path.strip_prefix(&self.root).ok()).unwrap_or(&self.root);
            error!("this hunk does not match {} near line {}", file.display(), hunk.start + 1)
                .at(Location { line: hunk.line, ..self.place })
                .with_hint("the patch may be for another version of the sources, or be applied already")
        })?;
        if let Some(source) = source.filter(|_| !patch.is_copy) {
            fs::remove_file(&source).map_err(|cause| Error::io("replace", &source, &cause))?;
        }
        target.map_or(Ok(()), |path| write(&path, &new, patch.mode.unwrap_or(old_mode)))
    }

    /// The file to read, unless the patch creates one, and the file to write, unless it deletes one.
    fn files(&self, patch: &FilePatch) -> Result<(Option<PathBuf>, Option<PathBuf>)> {
        if let Some((old, new)) = &patch.rename {
            let strip = self.strip.saturating_sub(1);
            return Ok((self.path(old, strip)?, self.path(new, strip)?));
        }
        let path = |name: &Option<String>| name.as_ref().map_or(Ok(None), |name| self.path(name, self.strip));
        let (old, new) = (path(&patch.old_name)?, path(&patch.new_name)?);
        let existing = [&old, &new].into_iter().flatten().find(|path| path.is_file()).cloned();
        let only_adds = patch.hunks.iter().all(|hunk| hunk.lines.iter().all(|(marker, _)| *marker == b'+'));
        match existing {
            _ if patch.old_name.is_none() && new.is_some() => Ok((None, new)),
            Some(path) => Ok((Some(path.clone()), patch.new_name.is_some().then_some(path))),
            None if only_adds && !patch.hunks.is_empty() && new.is_some() => Ok((None, new)),
            None => {
                let name = patch.old_name.as_deref().or(patch.new_name.as_deref()).unwrap_or_default();
                let fits = |strip: &usize| self.path(name, *strip).ok().flatten().is_some_and(|path| path.is_file());
                let hint = (0..=name.matches('/').count()).find(fits).map(|strip| {
                    format!("it would be found with patch_args = [\"-p{strip}\"], which is patch_strip = {strip}")
                });
                Err(error!("cannot find the file to patch, '{name}'").with_optional_hint(hint))
            }
        }
    }

    fn path(&self, name: &str, strip: usize) -> Result<Option<PathBuf>> {
        let Some(stripped) = name.splitn(strip + 1, '/').nth(strip) else { return Ok(None) };
        let relative = paths::normalize(if strip == 0 { stripped } else { stripped.trim_start_matches('/') });
        let path = self.root.join(&relative);
        let real_folder = path.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
        if paths::escapes(&relative) || !real_folder.is_some_and(|folder| folder.starts_with(&self.root)) {
            bail!("the patch names '{name}', which is outside the repository");
        }
        Ok(Some(path))
    }
}

/// Replaces whatever is at `path`: a link there may lead to a file of the user's.
fn write(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        fs::write(path, contents)?;
        fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o777 | 0o600))
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// The new contents, or the first hunk that fits nowhere.
fn apply_hunks<'a>(old: &[u8], hunks: &'a [Hunk<'a>]) -> Result<Vec<u8>, &'a Hunk<'a>> {
    let old: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let mut new: Vec<&[u8]> = Vec::new();
    let (mut done, mut drift) = (0, 0_isize);
    for hunk in hunks {
        let fit = |fuzz| {
            let (skipped, lines) = without_context(&hunk.lines, fuzz)?;
            let expected = hunk.start.saturating_add(skipped);
            Some((expected, locate(&old, done, expected.saturating_add_signed(drift), lines)?, lines))
        };
        let (expected, found, lines) = (0..=MAX_FUZZ).find_map(fit).ok_or(hunk)?;
        drift = found.wrapping_sub(expected).cast_signed();
        new.extend(&old[done..found]);
        done = found;
        for (marker, text) in lines {
            new.extend(match marker {
                b' ' => Some(old[done]),
                b'+' => Some(*text),
                _ => None,
            });
            done += usize::from(*marker != b'+');
        }
    }
    new.extend(&old[done..]);
    let unended = |index: usize, line: &[u8]| index + 1 < new.len() && !line.ends_with(b"\n");
    let ended = new.iter().enumerate().map(|(index, line)| [*line, if unended(index, line) { b"\n" } else { b"" }]);
    Ok(ended.flatten().flatten().copied().collect())
}

type Line<'a> = (u8, &'a [u8]);

/// Drops up to `fuzz` lines of context from each end, and says how many from the first. Some old line must remain.
fn without_context<'a, 'b>(lines: &'b [Line<'a>], fuzz: usize) -> Option<(usize, &'b [Line<'a>])> {
    let is_context = |line: &&Line| line.0 == b' ';
    let first = lines.iter().take(fuzz).take_while(is_context).count();
    let last = lines[first..].iter().rev().take(fuzz).take_while(is_context).count();
    let kept = &lines[first..lines.len() - last];
    (fuzz == 0 || kept.iter().any(|line| line.0 != b'+')).then_some((first, kept))
}

/// The place nearest to `expected`, and not before `earliest`, where the old side of `lines` stands.
fn locate(old: &[&[u8]], earliest: usize, expected: usize, lines: &[Line]) -> Option<usize> {
    fn content(line: &[u8]) -> &[u8] {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }
    let wanted: Vec<_> = lines.iter().filter(|line| line.0 != b'+').map(|line| content(line.1)).collect();
    let matches = |at: &usize| old[*at..].iter().zip(&wanted).all(|(line, wanted)| content(line) == *wanted);
    (earliest..=old.len().checked_sub(wanted.len())?).filter(matches).min_by_key(|at| at.abs_diff(expected))
}

#[cfg(test)]
mod tests;
