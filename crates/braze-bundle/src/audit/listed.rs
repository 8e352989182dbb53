//! Files that a directory's own records list, and that are gone. Nothing else tells of a library whose name is
//! put together at run time.

use std::fs;

use braze_core::paths;
use serde::Deserialize;

use super::bundle::Bundle;
use super::report::{Finding, Kind, Severity};
use crate::manifest;
use crate::names::{library_stem, list};

/// A conda environment has one of these in `conda-meta` for each package.
#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    files: Vec<String>,
}

pub(super) fn findings(bundle: &Bundle) -> Vec<Finding> {
    if !bundle.is_directory {
        return Vec::new();
    }
    let packed = bundle.manifest.files.iter().map(|file| &file.path).chain(bundle.manifest.links.keys());
    let mut findings = Vec::from_iter(gone(bundle, manifest::FILE_NAME, packed, "pack the bundle again".to_owned()));
    for entry in fs::read_dir(bundle.root.join("conda-meta")).into_iter().flatten().flatten() {
        let text = fs::read(entry.path()).unwrap_or_default();
        let Ok(record) = serde_json::from_slice::<CondaRecord>(&text) else { continue };
        let fix = format!("install {} again", record.name);
        findings.extend(gone(bundle, &bundle.name_of(&entry.path()), record.files.iter(), fix));
    }
    findings
}

fn gone<'a>(bundle: &Bundle, record: &str, listed: impl Iterator<Item = &'a String>, fix: String) -> Option<Finding> {
    let libraries = listed.filter(|path| library_stem(paths::basename(path)).is_some());
    let gone: Vec<_> = libraries.filter(|path| bundle.root.join(path).symlink_metadata().is_err()).collect();
    if gone.is_empty() {
        return None;
    }
    let summary = format!("lists {}, which the bundle no longer has", list(&gone));
    Some(Finding::new(Severity::Error, Kind::MissingLibrary, record, summary).about(&gone).fix(fix))
}
