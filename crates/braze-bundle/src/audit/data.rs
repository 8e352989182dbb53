//! Checks the data files of GPU libraries.

use std::collections::{BTreeMap, BTreeSet};

use super::bundle::{Bundle, Member};
use super::report::{FileReport, Finding, Kind, Severity};
use crate::gpu::data::{LIBRARY_DATA, LibraryData};
use crate::names::{gfx_in, library_stem, list};

/// Bytes of data files by architecture.
pub(super) fn kernel_files(bundle: &Bundle) -> BTreeMap<String, u64> {
    let mut sizes = BTreeMap::new();
    for (architecture, size) in bundle.files.iter().filter_map(|(path, size)| Some((gfx_in(path)?, size))) {
        *sizes.entry(architecture.to_owned()).or_default() += size;
    }
    sizes
}

pub(super) fn findings(bundle: &Bundle, reports: &[FileReport]) -> Vec<Finding> {
    let files: Vec<_> = bundle.files.iter().map(|(path, _)| path.as_str()).collect();
    let compiled = reports.iter().flat_map(|report| report.gpu_code.keys());
    let compiled: BTreeSet<_> = compiled.filter_map(|architecture| gfx_in(architecture)).collect();
    let mut findings = Vec::new();
    for data in LIBRARY_DATA.iter().filter(|_| bundle.is_directory) {
        let is_owner = |member: &&Member| library_stem(&member.library_name()) == Some(data.library_stem);
        if let Some(library) = bundle.members.iter().find(is_owner) {
            let directory = data.find(&files);
            findings.extend(misplaced(bundle, library, data, directory));
            findings.extend(directory.map(|directory| gaps(library, directory, &files, &compiled)).unwrap_or_default());
        }
    }
    findings
}

fn misplaced(bundle: &Bundle, library: &Member, data: &LibraryData, directory: Option<&str>) -> Option<Finding> {
    let LibraryData { what, default_place, variable, .. } = data;
    let finding = |summary| Finding::new(Severity::Warning, Kind::MissingData, &library.name, summary);
    let Some(directory) = directory else {
        let fix = format!("put them in {default_place}, from the library's directory");
        return Some(finding(format!("the bundle lacks {what}")).fix(fix));
    };
    let is_found =
        library.path.with_file_name(default_place).is_dir() || bundle.manifest.environment.contains_key(*variable);
    let finding = finding(format!("{what} are in {directory}, where it may not look")).about(&[directory]);
    (!is_found).then(|| finding.fix(format!("set {variable}=BUNDLE/{directory} before loading")))
}

/// What a filter by architecture has dropped, although the rest of the bundle has use for it.
fn gaps(library: &Member, directory: &str, files: &[&str], compiled: &BTreeSet<&str>) -> Vec<Finding> {
    let architectures = |marker: &str| -> BTreeSet<&str> {
        let inside = files.iter().filter_map(|file| file.strip_prefix(directory));
        inside.filter(|file| file.contains(marker)).filter_map(gfx_in).collect()
    };
    let present = architectures("");
    let without_helpers: Vec<_> =
        architectures("TensileLibrary_lazy_").difference(&architectures("Kernels.so-")).copied().collect();
    let without_any: Vec<_> = compiled.difference(&present).copied().filter(|_| !present.is_empty()).collect();
    let finding = |severity, names: &[&str], what: &str| {
        let summary = format!("{directory} has no {what} for {}", list(names));
        Finding::new(severity, Kind::MissingData, &library.name, summary).about(names)
    };
    let mut findings = Vec::new();
    if !without_helpers.is_empty() {
        let fix = "select the files with gfx_filter, which keeps those";
        findings.push(finding(Severity::Warning, &without_helpers, "Kernels.so-000 file").fix(fix));
    }
    if !without_any.is_empty() {
        let fix = "the bundle has code for those GPUs; add the files if it is to run on them";
        findings.push(finding(Severity::Note, &without_any, "files").fix(fix));
    }
    findings
}
