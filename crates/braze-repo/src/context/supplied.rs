//! A supplied source in the place of a rule's downloads.
//!
//! It stands for the first download. Later ones are made if they can be, as they may be a registry's patches and
//! overlays, and are otherwise looked for in the source.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Digest, Error, Result, error, report};
use braze_fetch::archive::{self, Layout};
use braze_fetch::{Checksum, Request};
use braze_starlark::{Args, Thread};

use super::Work;
use super::download::unpack;
use crate::disk;
use crate::record::Input;

/// Programs with which rules unpack what they have downloaded.
const UNPACKERS: [&str; 4] = ["bsdtar", "gtar", "tar", "unzip"];

/// What has become of the supplied source so far.
#[derive(Default)]
pub struct SourceUse {
    is_taken: bool,
    placeholders: Vec<Placeholder>,
    postponed: Option<PostponedCopy>,
}

/// A file where the rule expects an archive, which the rule is still to unpack.
struct Placeholder {
    file: PathBuf,
    /// What unpacking it gives; `None` if the supplied source is taken to hold that already.
    contents: Option<PathBuf>,
    /// The error if the rule keeps it as a file after all; `None` if it is a real one.
    if_kept: Option<Error>,
}

/// A supplied folder is copied only when the rule goes on from patching, so that a patch which does not fit shows at once.
struct PostponedCopy {
    from: PathBuf,
    to: PathBuf,
    /// Files that the rule has written, patched or deleted meanwhile.
    settled: BTreeSet<PathBuf>,
}

impl Work {
    /// The supplied source, for the first to ask.
    pub(super) fn take_source(&self) -> Result<Option<PathBuf>> {
        let Some(source) = &self.supply.source else { return Ok(None) };
        if std::mem::replace(&mut self.source_use.lock().is_taken, true) {
            return Ok(None);
        }
        let doing = if source.is_named { "read --repo_source" } else { "read --repo_source_dir" };
        source.path.metadata().map_err(|cause| Error::io(doing, &source.path, &cause))?;
        Ok(Some(source.path.clone()))
    }

    pub(super) fn uses_source(&self) -> bool {
        self.source_use.lock().is_taken
    }

    /// For rules that fetch by other means, such as git. Says whether there is a supplied source.
    pub fn copy_given_source(&self, _: &mut Thread, args: Args) -> Result<bool> {
        let output = self.resolve_inside(&args.single("output")?)?;
        let Some(source) = self.take_source()? else { return Ok(false) };
        self.unpack_source(&source, &output, &Layout::default())?;
        Ok(true)
    }

    /// Puts what a supplied folder or archive holds in `output`.
    pub(super) fn unpack_source(&self, source: &Path, output: &Path, layout: &Layout) -> Result<()> {
        self.complete_copy()?;
        if source.is_dir() {
            disk::create_folder(output)?;
            let copy = PostponedCopy { from: source.to_owned(), to: output.to_owned(), settled: BTreeSet::new() };
            self.source_use.lock().postponed = Some(copy);
            return Ok(());
        }
        self.depend_on(Input::Tree(source.to_owned()));
        let name = file_name(source);
        if layout.strip_components > 0 || !layout.renames.is_empty() {
            return unpack(source, &name, output, layout);
        }
        let scratch = self.scratch_folder()?;
        unpack(source, &name, scratch.path(), &Layout::default())?;
        let may_guess = self.supply.source.as_ref().is_some_and(|source| !source.is_named);
        disk::move_entries(&top_of_sources(scratch.path(), &layout.strip_prefix, may_guess), output)
    }

    /// Makes the copy that was postponed. Whatever looks at the repository's files calls this first.
    pub(super) fn complete_copy(&self) -> Result<()> {
        let Some(copy) = self.source_use.lock().postponed.take() else { return Ok(()) };
        self.check_patches()?;
        if !self.supply.is_hollow {
            report::progress(format_args!("Copying {}", copy.from.display()));
        }
        self.depend_on(Input::Tree(copy.from.clone()));
        disk::copy_sources(&copy.from, &copy.to, &copy.settled)
    }

    /// Copies one file ahead of the others, since it is about to be changed.
    pub(super) fn copy_early(&self, file: &Path) -> Result<()> {
        let mut source_use = self.source_use.lock();
        let Some(copy) = &mut source_use.postponed else { return Ok(()) };
        let Ok(relative) = file.strip_prefix(&copy.to) else { return Ok(()) };
        let original = copy.from.join(relative);
        // Only the whole copy has the links of the original.
        if relative.ancestors().any(|part| part != Path::new("") && copy.from.join(part).is_symlink()) {
            drop(source_use);
            return self.complete_copy();
        }
        if copy.settled.insert(file.to_owned()) && original.is_file() {
            drop(source_use);
            self.depend_on(Input::Contents(original.clone()));
            disk::copy_file(&original, file)?;
        }
        Ok(())
    }

    /// Answers the rule's first `download`. The result is `false` if that must be an extra file, to be had as usual.
    pub(super) fn supply_first_file(&self, source: &Path, request: &Request, output: &Path) -> Result<bool> {
        if source.is_file() {
            self.copy_supplied_file(source, output)?;
            if wants_archive_named(source) {
                let archive = Placeholder { file: output.to_owned(), contents: Some(source.to_owned()), if_kept: None };
                self.source_use.lock().placeholders.push(archive);
            }
            return Ok(true);
        }
        let is_archive = wants_archive(request, output);
        let only_file = only_entry(source).filter(|file| file.is_file() && is_archive == wants_archive_named(file));
        if let Some(file) = self.find_in_source(request, output).or(only_file) {
            self.copy_supplied_file(&file, output)?;
            return Ok(true);
        }
        if !is_archive && self.repos.downloader.download(request, output).is_ok() {
            // The source stands for a download that is still to come.
            self.source_use.lock().is_taken = false;
            return Ok(false);
        }
        self.write_placeholder(output, Some(source.to_owned()))?;
        Ok(true)
    }

    /// The supplied copy of a later download, if it is the very file that the rule pins.
    pub(super) fn find_pinned_in_source(&self, request: &Request, output: &Path) -> Option<PathBuf> {
        let wanted = request.checksum.as_ref()?;
        let file = self.find_in_source(request, output)?;
        Checksum::of_file(&file, Some(wanted)).is_ok_and(|found| found == *wanted).then_some(file)
    }

    /// Answers a later `download` that has failed, and says whether it could.
    pub(super) fn cover_file(&self, request: &Request, output: &Path) -> Result<bool> {
        if !self.uses_source() {
            return Ok(false);
        }
        match self.find_in_source(request, output) {
            Some(file) => self.copy_supplied_file(&file, output)?,
            // It came with a supplied archive.
            None if output.is_file() && self.supply.source.as_ref().is_some_and(|source| source.path.is_file()) => {}
            None if wants_archive(request, output) => self.write_placeholder(output, None)?,
            None => return Ok(false),
        }
        self.warn_of_cover(request);
        Ok(true)
    }

    /// Answers a later `download_and_extract` that has failed, and says whether it could.
    pub(super) fn cover_archive(&self, request: &Request, output: &Path, layout: &Layout) -> Result<bool> {
        let Some(source) = self.supply.source.as_ref().filter(|_| self.uses_source()) else { return Ok(false) };
        if let Some(file) = self.find_in_source(request, &self.folder) {
            self.unpack_source(&file, output, layout)?;
        } else if !disk::has_entries(output) {
            let part = source.path.join(output.strip_prefix(&self.folder).unwrap_or(output));
            if !disk::has_entries(&part) {
                return Ok(false);
            }
            self.unpack_source(&part, output, layout)?;
        }
        self.warn_of_cover(request);
        Ok(true)
    }

    fn warn_of_cover(&self, request: &Request) {
        let name = request.urls.first().map_or("a download", |url| braze_fetch::url_file_name(url));
        report::warning(format_args!(
            "@{}: {name} is not at hand, and is taken to be in the supplied source",
            self.owner
        ));
    }

    /// A file of a supplied folder: at the place that the rule wants it, or at the top under either of its names.
    fn find_in_source(&self, request: &Request, output: &Path) -> Option<PathBuf> {
        let folder = &self.supply.source.as_ref()?.path;
        let relative = output.strip_prefix(&self.folder).ok()?;
        let mut candidates = vec![folder.join(relative)];
        candidates.extend(relative.file_name().map(|name| folder.join(name)));
        candidates.extend(request.urls.iter().map(|url| folder.join(braze_fetch::url_file_name(url))));
        candidates.into_iter().find(|candidate| {
            self.depend_on(Input::Kind(candidate.clone()));
            candidate.is_file()
        })
    }

    pub(super) fn copy_supplied_file(&self, file: &Path, output: &Path) -> Result<()> {
        self.depend_on(Input::Tree(file.to_owned()));
        disk::copy_file(file, output)
    }

    /// Leaves an empty file, which the rule must go on to unpack.
    fn write_placeholder(&self, output: &Path, contents: Option<PathBuf>) -> Result<()> {
        disk::write(output, b"", false)?;
        let name = file_name(output);
        let folder = self.supply.source.as_ref().map(|source| source.path.clone()).unwrap_or_default();
        let error =
            error!("its rule keeps the download {name} as a file, and the supplied source has none of that name");
        let if_kept = Some(error.with_hint(format!("put the file in {}", folder.display())));
        self.source_use.lock().placeholders.push(Placeholder { file: output.to_owned(), contents, if_kept });
        Ok(())
    }

    /// Does what unpacking `file` means if it is a placeholder, and says whether it is.
    pub(super) fn unpack_placeholder(&self, file: &Path, output: &Path, layout: &Layout) -> Result<bool> {
        let mut source_use = self.source_use.lock();
        let Some(placeholder) = source_use.placeholders.iter_mut().rfind(|known| known.file == file) else {
            return Ok(false);
        };
        placeholder.if_kept = None;
        let contents = placeholder.contents.clone();
        drop(source_use);
        if let Some(source) = contents {
            self.unpack_source(&source, output, layout)?;
        }
        Ok(true)
    }

    /// The same for a command that hands an empty placeholder to `tar` or its kin.
    pub(super) fn unpack_in_place_of(&self, command: &[OsString], directory: &Path) -> Result<bool> {
        // A shell gets the whole command as one word.
        let line = command.join(" ".as_ref()).to_string_lossy().into_owned();
        let words: Vec<&str> = line.split([' ', '=', '\'', '"']).collect();
        if !words.iter().any(|word| UNPACKERS.contains(&braze_core::paths::basename(word))) {
            return Ok(false);
        }
        let is_empty = |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        let Some(file) = words.iter().map(|word| directory.join(word)).find(is_empty) else { return Ok(false) };
        let output = words.windows(2).find(|pair| ["-C", "--directory", "-d"].contains(&pair[0]));
        let output = output.map_or(directory.to_owned(), |pair| directory.join(pair[1]));
        Ok(output.starts_with(&self.folder) && self.unpack_placeholder(&file, &output, &Layout::default())?)
    }

    /// When the rule has ended: fails if the supplied source has not done its job.
    pub(super) fn finish_source(&self) -> Result<()> {
        self.complete_copy()?;
        let source_use = self.source_use.lock();
        if let Some(error) = source_use.placeholders.iter().find_map(|placeholder| placeholder.if_kept.clone()) {
            return Err(error);
        }
        let Some(unused) = self.supply.source.as_ref().filter(|_| !source_use.is_taken) else { return Ok(()) };
        if unused.is_named {
            let hint = format!("pass --override_repository={}={}", self.owner, unused.path.display());
            return Err(error!("it downloads nothing that --repo_source could replace").with_hint(hint));
        }
        report::warning(error!("{} is not used, as @{} downloads nothing", unused.path.display(), self.owner));
        Ok(())
    }
}

/// What the rule is told of a download that was supplied: a rule that checks it again must find its own pin.
pub fn claimed_checksum(request: &Request) -> Checksum {
    request.checksum.clone().unwrap_or(Digest::default().into())
}

fn wants_archive(request: &Request, output: &Path) -> bool {
    let mut names = request.urls.iter().map(|url| Path::new(braze_fetch::url_file_name(url)));
    wants_archive_named(output) || names.any(wants_archive_named)
}

fn wants_archive_named(file: &Path) -> bool {
    archive::check_name(&file_name(file)).is_ok()
}

fn only_entry(folder: &Path) -> Option<PathBuf> {
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let first = entries.next()?;
    entries.next().is_none().then(|| first.path())
}

/// The folder of an unpacked archive that `prefix` means. Another version's archive has another name for it.
fn top_of_sources(unpacked: &Path, prefix: &str, may_guess: bool) -> PathBuf {
    let prefix = braze_core::paths::normalize(prefix.trim_start_matches('/'));
    let only_folder = only_entry(unpacked).filter(|entry| entry.is_dir());
    if prefix.is_empty() {
        // A rule set's release has no top folder, and an archive of its git tag has.
        let is_repository = |folder: &PathBuf| {
            ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"].iter().any(|marker| folder.join(marker).is_file())
        };
        return only_folder.filter(|folder| may_guess && is_repository(folder)).unwrap_or(unpacked.to_owned());
    }
    if !braze_core::paths::escapes(&prefix) && unpacked.join(&prefix).is_dir() {
        return unpacked.join(prefix);
    }
    let top = only_folder.unwrap_or(unpacked.to_owned());
    let inner = prefix.split_once('/').map(|(_, inner)| top.join(inner));
    inner.filter(|inner| !braze_core::paths::escapes(&prefix) && inner.is_dir()).unwrap_or(top)
}
