//! `fetch --list`: the downloads of a build, for a packager or a script.

use braze_core::{Result, error};
use braze_options::{Invocation, flag};
use braze_repo::{Availability, Download};
use serde_json::json;

use crate::exit::Outcome;
use crate::stdout;

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let flags = &invocation.flags;
        match flags[flag::OUTPUT].as_deref().unwrap_or(flags[flag::FORMAT].word()) {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            other => Err(error!("fetch --list has no format '{other}'").with_hint("choose text or json")),
        }
    }
}

/// `is_complete` is false if a file that was not to be had may name others.
pub fn print(downloads: &[Download], is_complete: bool, format: Format) -> Outcome {
    let (registry_files, archives): (Vec<_>, Vec<_>) =
        downloads.iter().partition(|download| download.is_registry_file());
    match format {
        Format::Text => {
            let lacking = registry_files.into_iter().filter(|file| file.availability != Availability::Present);
            let line = |file: &Download| format!("{} {} {}\n", file.owner, file.checksum_text(), file.urls.join(" "));
            stdout::print(&archives.into_iter().chain(lacking).map(line).collect::<String>())
        }
        Format::Json => {
            let describe = |all: Vec<&Download>| all.into_iter().map(to_json).collect::<Vec<_>>();
            let list = json!({
                "version": 1,
                "complete": is_complete,
                "archives": describe(archives),
                "registry_files": describe(registry_files),
            });
            stdout::print(&format!("{list:#}\n"))
        }
    }
}

fn to_json(download: &Download) -> serde_json::Value {
    let sha256 = download.checksum().filter(|checksum| checksum.kind() == "sha256").map(|checksum| checksum.hex());
    json!({
        "name": download.owner.as_str(),
        "urls": download.urls,
        "sha256": sha256,
        "integrity": download.integrity,
        "pinned": download.is_pinned,
        "present": download.availability == Availability::Present,
    })
}
