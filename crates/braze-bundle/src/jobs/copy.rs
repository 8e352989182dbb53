//! The job of `copy_to_directory`.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, bail, error, paths};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::globs::Globs;

/// The fields are the rule's attributes.
#[derive(Deserialize)]
pub struct Copy {
    srcs: Vec<Source>,
    include_external_repositories: Globs,
    include_srcs_packages: Globs,
    exclude_srcs_packages: Globs,
    root_paths: Globs,
    include_srcs_patterns: Globs,
    exclude_srcs_patterns: Globs,
    prefixes: Globs,
    replacements: Vec<String>,
    allow_overwrites: bool,
    preserve_mtime: bool,
    verbose: bool,
    output: PathBuf,
}

/// A file or a directory.
#[derive(Deserialize)]
struct Source {
    path: PathBuf,
    /// Its path within its repository.
    name: String,
    repository: String,
    /// Whether the repository is neither the main one nor the target's own.
    is_foreign: bool,
    package: String,
    hardlink: bool,
}

struct Chosen<'a> {
    source: &'a Source,
    path: PathBuf,
    name: String,
    metadata: Metadata,
}

impl Chosen<'_> {
    /// A source file and its copy among the outputs count as one.
    fn is_same(&self, other: &Chosen) -> bool {
        self.source.repository == other.source.repository
            && self.name == other.name
            && self.metadata.len() == other.metadata.len()
    }
}

impl Copy {
    pub fn run(self) -> Result<()> {
        fs::create_dir_all(&self.output).map_err(|cause| Error::io("create", &self.output, &cause))?;
        for (place, file) in self.choose()? {
            let to = self.output.join(&place);
            let verb = self
                .transfer(&file, &to)
                .map_err(|cause| error!("cannot copy {} to {place}: {cause}", file.path.display()))?;
            if self.verbose {
                println!("{verb} {} => {place}", file.path.display());
            }
        }
        Ok(())
    }

    fn choose(&self) -> Result<BTreeMap<String, Chosen<'_>>> {
        let mut chosen = BTreeMap::new();
        for source in self.srcs.iter().filter(|source| self.admits(source)) {
            for file in files_of(source) {
                let file = file?;
                let Some(place) = self.place(&file.name)? else { continue };
                if let Some(earlier) = chosen.get(&place).filter(|it| !self.allow_overwrites && !file.is_same(it)) {
                    let error =
                        error!("both {} and {} would become {place}", earlier.path.display(), file.path.display());
                    return Err(error.with_hint("with `allow_overwrites = True` the later one wins"));
                }
                chosen.insert(place, file);
            }
        }
        Ok(chosen)
    }

    fn admits(&self, source: &Source) -> bool {
        (!source.is_foreign || self.include_external_repositories.matches(&source.repository))
            && self.include_srcs_packages.matches(&source.package)
            && !self.exclude_srcs_packages.matches(&source.package)
    }

    /// Where the file at `name` of its repository goes, unless it is left out.
    fn place(&self, name: &str) -> Result<Option<String>> {
        let directory = paths::dirname(name);
        let root = self.root_paths.longest_start(directory).map_or(0, |(_, rest)| directory.len() - rest.len());
        let path = name[root..].trim_start_matches('/');
        if !self.include_srcs_patterns.matches(path) || self.exclude_srcs_patterns.matches(path) {
            return Ok(None);
        }
        let replaced =
            self.prefixes.longest_start(path).and_then(|(key, rest)| Some((self.replacements.get(key)?, rest)));
        let replaced = replaced.map_or(path.to_owned(), |(start, rest)| format!("{start}{rest}"));
        let place = paths::normalize(replaced.trim_start_matches('/'));
        if paths::escapes(&place) || ["", "."].contains(&place.as_str()) {
            bail!("replace_prefixes turns {path} into '{replaced}', which is no file inside the directory");
        }
        Ok(Some(place))
    }

    fn transfer(&self, file: &Chosen, to: &Path) -> io::Result<&'static str> {
        to.parent().map(fs::create_dir_all).transpose()?;
        if file.source.hardlink && fs::hard_link(file.path.canonicalize()?, to).is_ok() {
            return Ok("hardlink");
        }
        // The kernel shares the blocks where the file system can.
        fs::copy(&file.path, to)?;
        fs::set_permissions(to, PermissionsExt::from_mode(0o755))?;
        if self.preserve_mtime {
            File::open(to)?.set_modified(file.metadata.modified()?)?;
        }
        Ok("copy")
    }
}

fn files_of(source: &Source) -> impl Iterator<Item = Result<Chosen<'_>>> {
    let entries = WalkDir::new(&source.path).follow_links(true).sort_by_file_name().into_iter();
    entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir())).map(move |entry| {
        let entry = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
        let (metadata, path) = entry.map_err(|cause| match (cause.path(), cause.io_error()) {
            (Some(path), Some(_)) if path.is_symlink() => error!("{} is a link that leads nowhere", path.display()),
            _ => error!("cannot read {}: {cause}", source.path.display()),
        })?;
        let name = paths::join(&source.name, &path.strip_prefix(&source.path).unwrap_or(&path).to_string_lossy());
        Ok(Chosen { source, path, name, metadata })
    })
}
