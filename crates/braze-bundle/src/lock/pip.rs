//! Asks pip, through its installation report.

use std::collections::BTreeMap;
use std::path::Path;

use braze_core::Result;
use braze_process::Command;
use serde::Deserialize;

use super::{Entry, Resolver, ask, read_json};
use crate::package::file_name_of_url;

pub(crate) struct Pip {
    pub python: String,
    pub requirements: Vec<String>,
}

#[derive(Deserialize)]
struct Report {
    install: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
    download_info: Download,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    version: String,
}

#[derive(Deserialize)]
struct Download {
    url: String,
    #[serde(default)]
    archive_info: Archive,
}

#[derive(Default, Deserialize)]
struct Archive {
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    /// `sha256=...`, which is all that pip gives before version 23.1.
    hash: Option<String>,
}

impl Archive {
    fn sha256(&self) -> Option<&str> {
        self.hashes.get("sha256").map(String::as_str).or_else(|| self.hash.as_ref()?.strip_prefix("sha256="))
    }
}

impl Pip {
    fn command(&self, verb: &str) -> Command<'_> {
        let mut command = Command::new(&self.python);
        // A source package would have to be built, and could give other bytes each time.
        command.args(["-m", "pip", verb, "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]);
        command
    }
}

impl Resolver for Pip {
    fn resolve(&self, scratch: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let mut command = self.command("install");
        // With a target, pip does not mind that the system's Python is managed by another.
        command.args(["--dry-run", "--ignore-installed", "--report=-", "--target"]).args([scratch]);
        let report: Report = read_json("pip", &ask("pip", command.args(&self.requirements))?)?;
        let mut entries = Vec::new();
        for Item { metadata, download_info } in report.install {
            let name = self.normalized(&metadata.name);
            if is_wanted(&name) {
                let sha256 = download_info.archive_info.sha256();
                let url = &download_info.url;
                entries.push(Entry::new(&name, &metadata.version, url, sha256, &file_name_of_url(url))?);
            }
        }
        Ok(entries)
    }

    fn normalized(&self, name: &str) -> String {
        name.to_lowercase().replace(['_', '.'], "-")
    }

    fn download(&self, entries: &[Entry], scratch: &Path) -> Result<()> {
        let urls = entries.iter().flat_map(|entry| &entry.urls);
        ask("pip", self.command("download").args(["--no-deps", "--dest"]).args([scratch]).args(urls)).map(drop)
    }
}
