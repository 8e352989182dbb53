//! Asks micromamba, or a program with its command line, what a new environment would hold.

use std::path::Path;

use braze_core::Result;
use braze_process::Command;
use serde::Deserialize;

use super::{Entry, Resolver, ask, read_json};

pub(crate) struct Conda {
    pub program: String,
    pub channels: Vec<String>,
    pub specs: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    actions: Actions,
}

#[derive(Deserialize)]
struct Actions {
    #[serde(rename = "FETCH")]
    fetch: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    name: String,
    version: String,
    url: String,
    sha256: Option<String>,
    #[serde(rename = "fn")]
    file_name: String,
}

impl Conda {
    fn create(&self, scratch: &Path, mode: &str) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.args(["create", "--yes", "--json", mode, "--prefix"]).args([scratch.join("environment")]);
        let default = ["conda-forge".to_owned()];
        for channel in if self.channels.is_empty() { &default[..] } else { &self.channels } {
            command.args(["--channel", channel]);
        }
        // With an empty cache, every package is listed as one to fetch.
        ask(&self.program, command.args(&self.specs).env("CONDA_PKGS_DIRS", scratch.join("cache")))
    }
}

impl Resolver for Conda {
    fn resolve(&self, scratch: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let answer: Answer = read_json(&self.program, &self.create(scratch, "--dry-run")?)?;
        let records = answer.actions.fetch.iter().filter(|record| is_wanted(&record.name));
        records.map(|it| Entry::new(&it.name, &it.version, &it.url, it.sha256.as_deref(), &it.file_name)).collect()
    }

    fn download(&self, _: &[Entry], scratch: &Path) -> Result<()> {
        self.create(scratch, "--download-only").map(drop)
    }
}
