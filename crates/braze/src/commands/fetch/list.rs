//! `fetch --list`: the downloads of a build, for a packager or a script.

use braze_core::{Result, error};
use braze_options::{Invocation, flag};
use braze_repo::{Availability, Download};
use serde_json::json;

use crate::exit::Outcome;
use crate::stdout;

pub fn wants_json(invocation: &Invocation) -> Result<bool> {
    let flags = &invocation.flags;
    match flags[flag::OUTPUT].as_deref().unwrap_or(flags[flag::FORMAT].word()) {
        "text" => Ok(false),
        "json" => Ok(true),
        other => Err(error!("fetch --list has no format '{other}'").with_hint("choose text or json")),
    }
}

/// `is_complete` is false if a file that was not to be had may name others.
pub fn print(downloads: &[Download], is_complete: bool, is_json: bool) -> Outcome {
    let (registry_files, archives): (Vec<_>, Vec<_>) =
        downloads.iter().partition(|download| download.is_registry_file());
    if is_json {
        let list = json!({
            "version": 1,
            "complete": is_complete,
            "archives": Vec::from_iter(archives.into_iter().map(to_json)),
            "registry_files": Vec::from_iter(registry_files.into_iter().map(to_json)),
        });
        return stdout::print(&format!("{list:#}\n"));
    }
    let lacking = registry_files.into_iter().filter(|file| file.availability != Availability::Present);
    let line = |file: &Download| format!("{} {} {}\n", file.owner, file.checksum_text(), file.urls.join(" "));
    stdout::print(&archives.into_iter().chain(lacking).map(line).collect::<String>())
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
