//! The job of the repository rules for binary packages. It prints the paths of the files, as JSON.

use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Digest, Error, Result, error, report};
use braze_fetch::archive::{Layout, extract, extract_chosen};
use serde::Deserialize;
use walkdir::WalkDir;

use super::describe::{Records, is_record};
use super::list::can_be_label;
use crate::globs::Globs;
use crate::package::{Package, file_name_of_url, public_url};

#[derive(Deserialize)]
pub struct Unpack {
    /// Alone in a directory that can be written to.
    archive: PathBuf,
    /// What the archive is called where it came from.
    name: String,
    /// `deb`, `conda`, or any suffix of an archive.
    kind: String,
    strip_prefix: String,
    includes: Globs,
    excludes: Globs,
    output: PathBuf,
    /// Present if the package is to be described: its name, version and source, as far as the rule knows them.
    package: Option<Package>,
}

impl Unpack {
    pub fn run(self) -> Result<()> {
        let scratch = self.archive.parent().unwrap_or(Path::new("."));
        let (payload, name) = match self.kind.as_str() {
            _ if self.is_tar() => (self.archive.clone(), self.name.clone()),
            "deb" => self.member(scratch, "data.tar")?,
            "conda" => self.member(scratch, "pkg-")?,
            _ => (self.archive.clone(), self.name_with_suffix()),
        };
        let layout = Layout { strip_prefix: self.strip_prefix.clone(), ..Layout::default() };
        // Unpacking can take a minute, so the records are taken in the same pass, and removed later if unwanted.
        let is_extra = |path: &Path| self.package.is_some() && !self.wants(path) && is_record(&path.to_string_lossy());
        extract_chosen(&payload, &name, &self.output, &layout, &|path| self.wants(path) || is_extra(path))
            .map_err(|it| it.context(&self.name))?;
        let info = self.unpack_info(scratch)?;
        let mut records = Records::default();
        if self.package.is_some() {
            records.gather(&self.output, Some(scratch))?;
            if let Some(info) = &info {
                records.gather(info, None)?;
            }
            if !records.has_license() && !self.strip_prefix.is_empty() {
                let outside = scratch.join("outside");
                extract_chosen(&payload, &name, &outside, &Layout::default(), &|path| {
                    is_record(&path.to_string_lossy())
                })?;
                records.gather(&outside, None)?;
            }
        }
        let files = self.files(scratch, &is_extra)?;
        if let Some(info) = &info {
            self.report_build_prefixes(info);
        }
        if let Some(known) = &self.package {
            records.write(self.completed(known)?, &self.output)?;
        }
        println!("{}", serde_json::Value::from(files));
        Ok(())
    }

    /// Unpacks the second inner archive, in which a package describes itself, if there is one. Returns its directory.
    fn unpack_info(&self, scratch: &Path) -> Result<Option<PathBuf>> {
        let member = match self.kind.as_str() {
            _ if self.is_tar() => None,
            "deb" => self.member(scratch, "control.tar").ok(),
            "conda" => Some(self.member(scratch, "info-")?),
            _ => None,
        };
        let Some((archive, name)) = member else { return Ok(None) };
        let directory = scratch.join("info");
        let is_wanted = |path: &Path| {
            let is_listed = ["control", "info/index.json", "info/paths.json"].iter().any(|name| path == *name);
            is_listed || path.starts_with("info/licenses")
        };
        extract_chosen(&archive, &name, &directory, &Layout::default(), &is_wanted)?;
        Ok(Some(directory))
    }

    fn completed(&self, known: &Package) -> Result<Package> {
        let sha256 = Digest::of_file(&self.archive).map_err(|cause| Error::io("read", &self.archive, &cause))?;
        // A path of this machine would tell a bundle's users nothing, and differ from one build to the next.
        let is_local = known.source.starts_with("file:");
        let mut source = if is_local { file_name_of_url(&known.source) } else { public_url(&known.source) };
        // A bundle is passed on, and the query of a URL often holds a token or a signature.
        source.truncate(source.find('?').unwrap_or(source.len()));
        Ok(Package { source, sha256: sha256.to_string(), ..known.clone() })
    }

    /// As conda's older packages are.
    fn is_tar(&self) -> bool {
        self.name.contains(".tar.")
    }

    /// A URL need not end in the kind of its file.
    fn name_with_suffix(&self) -> String {
        let suffix = format!(".{}", self.kind);
        format!("{}{suffix}", self.name.trim_end_matches(&suffix))
    }

    /// The path and the name of the package's inner archive whose name starts with `start`.
    fn member(&self, scratch: &Path, start: &str) -> Result<(PathBuf, String)> {
        let members = scratch.join("members");
        if !members.exists() {
            extract(&self.archive, &self.name_with_suffix(), &members, &Layout::default())?;
        }
        let entries = fs::read_dir(&members).map_err(|cause| Error::io("list", &members, &cause))?;
        let name =
            entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).find(|it| it.starts_with(start));
        let name =
            name.ok_or_else(|| error!("{} is no .{} package: it has no member {start}*", self.name, self.kind))?;
        Ok((members.join(&name), name))
    }

    /// A BUILD file inside a package would take the files below it out of the repository's own.
    fn wants(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let is_included = self.includes.is_empty() || self.includes.matches(&text);
        is_included && !self.excludes.matches(&text) && !path.ends_with("BUILD") && !path.ends_with("BUILD.bazel")
    }

    /// What can be a target. Links that dangle, as those into other packages do, cannot. Removes what `is_extra`.
    fn files(&self, scratch: &Path, is_extra: &dyn Fn(&Path) -> bool) -> Result<Vec<String>> {
        let walk = WalkDir::new(&self.output).min_depth(1).sort_by_file_name().into_iter();
        let (mut files, mut unnameable) = (Vec::new(), Vec::new());
        for entry in walk.filter_entry(|entry| entry.path() != self.output.join(scratch)) {
            let path = entry.map_err(|cause| error!("{}: {cause}", self.name))?.into_path();
            let name = path.strip_prefix(&self.output).unwrap_or(&path).to_string_lossy().into_owned();
            if is_extra(name.as_ref()) && !path.is_dir() {
                fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
            } else if path.is_file() && can_be_label(&name) {
                files.push(name);
            } else if path.is_file() {
                unnameable.push(name);
            }
        }
        if let Some(first) = unnameable.first() {
            let count = unnameable.len();
            report::warning(format_args!("{}: no label can name {count} of its files, such as {first}", self.name));
        }
        Ok(files)
    }

    /// conda's installer would write the install directory into these. A cache's path must never get there.
    fn report_build_prefixes(&self, info: &Path) {
        let listing = fs::read(info.join("info/paths.json")).unwrap_or_default();
        let listing: serde_json::Value = serde_json::from_slice(&listing).unwrap_or_default();
        let entries = listing["paths"].as_array().into_iter().flatten();
        let marked = entries.filter(|entry| entry["prefix_placeholder"].is_string() && entry["file_mode"] == "binary");
        let paths = marked.filter_map(|entry| entry["_path"].as_str());
        let paths: Vec<_> = paths.filter(|path| self.output.join(path).exists()).collect();
        if !paths.is_empty() {
            let paths = paths.join(", ");
            report::warning(format_args!("{}: conda's build directory stays written in {paths}", self.name));
        }
    }
}
