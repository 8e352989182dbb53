//! The job of the repository rules for binary packages. It prints the paths of the files, as JSON.

use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, check_target_name, error, report};
use braze_fetch::archive::{Layout, extract, extract_chosen};
use serde::Deserialize;
use walkdir::WalkDir;

use super::globs::Globs;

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
        extract_chosen(&payload, &name, &self.output, &layout, &|path| self.wants(path))
            .map_err(|it| it.context(&self.name))?;
        let files = self.files(scratch)?;
        if self.kind == "conda" && !self.is_tar() {
            self.report_build_prefixes(scratch)?;
        }
        println!("{}", serde_json::Value::from(files));
        Ok(())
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

    /// What can be a target. Links that dangle, as those into other packages do, cannot.
    fn files(&self, scratch: &Path) -> Result<Vec<String>> {
        let walk = WalkDir::new(&self.output).min_depth(1).sort_by_file_name().into_iter();
        let (mut files, mut unnameable) = (Vec::new(), Vec::new());
        for entry in walk.filter_entry(|entry| entry.path() != self.output.join(scratch)) {
            let path = entry.map_err(|cause| error!("{}: {cause}", self.name))?.into_path();
            let name = path.strip_prefix(&self.output).unwrap_or(&path).to_string_lossy().into_owned();
            if path.is_file() {
                let can_be_label = name.is_ascii() && check_target_name(&name).is_ok();
                if can_be_label { &mut files } else { &mut unnameable }.push(name);
            }
        }
        if let Some(first) = unnameable.first() {
            report::warning(format_args!(
                "{}: no label can name {} of its files, such as {first}",
                self.name,
                unnameable.len()
            ));
        }
        Ok(files)
    }

    /// conda's installer would write the install directory into these. A cache's path must never get there.
    fn report_build_prefixes(&self, scratch: &Path) -> Result<()> {
        let ((archive, name), folder) = (self.member(scratch, "info-")?, scratch.join("info"));
        extract_chosen(&archive, &name, &folder, &Layout::default(), &|path| path == "info/paths.json")?;
        let listing = fs::read(folder.join("info/paths.json")).unwrap_or_default();
        let listing: serde_json::Value = serde_json::from_slice(&listing).unwrap_or_default();
        let entries = listing["paths"].as_array().into_iter().flatten();
        let marked = entries.filter(|entry| entry["prefix_placeholder"].is_string() && entry["file_mode"] == "binary");
        let paths = marked.filter_map(|entry| entry["_path"].as_str());
        let paths: Vec<_> = paths.filter(|path| self.output.join(path).exists()).collect();
        if !paths.is_empty() {
            report::warning(format_args!(
                "{}: conda's build directory stays written in {}",
                self.name,
                paths.join(", ")
            ));
        }
        Ok(())
    }
}
