//! What a file may open at run time, as far as its strings tell.

use braze_core::paths;
use braze_elf::loader::{Object, Search};

use super::bundle::Member;
use super::report::Severity::{Note, Warning};
use super::report::{Finding, Kind};
use super::scene::Scene;
use crate::names::{library_stem, list};
use crate::opened::{calls_dlopen, calls_shim, is_shim_function, library_paths};
use crate::strings::strings_with;

const DATA_DIRECTORIES: [&str; 3] = ["/usr/share/", "/usr/local/share/", "/opt/"];
/// conda pads its build prefix with this, so that an installer can write the real one over it.
const CONDA_PADDING: &str = "_placehold";
/// What every system has, and source files, which only messages name.
const HARMLESS_PARTS: [&str; 4] = ["/share/locale", "/share/zoneinfo", "/include/", "/src/"];
const SOURCE_ENDINGS: [&str; 6] = [".c", ".cc", ".cpp", ".h", ".hpp", ".rs"];

impl Scene<'_> {
    /// The libraries that the file at `index` names only in strings, and would not find in the bundle.
    pub fn opened_by_name(&self, index: usize) -> Vec<Finding> {
        let offered = &self.options.offered;
        let (object, file) = (&self.process.files[index].object, self.name(index));
        let (has_shim, can_open) = (calls_shim(object), calls_dlopen(object));
        if (!can_open && offered.is_empty()) || shim_function(object).is_some() {
            return Vec::new();
        }
        let is_found = |name: &str| {
            (has_shim && self.bundle.manifest.redirects.contains_key(paths::basename(name)))
                || self.process.find(name).is_some()
                || matches!(self.process.search(index, name), Search::Found(own, _) if own.follows_origin)
        };
        let is_library =
            |name: &str| library_stem(paths::basename(name)).is_some_and(|it| it.len() > 3 && it.starts_with("lib"));
        let (mut findings, mut unproven, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for name in library_paths(object).filter(|name| !self.base.contains(name) && !is_found(name)) {
            if offered.iter().any(|offered| offered == paths::basename(name)) {
                left_out.push(paths::basename(name));
                continue;
            }
            // A file that cannot open a library may still hand its name to one that can, but few do.
            if !can_open || !is_library(name) {
                continue;
            }
            let relatives = self.bundle.relatives(name);
            let copy = self.bundle.members.iter().find(|member| member.path.ends_with(name));
            let (summary, fix) = match copy {
                // A hand-written shim may well know this name.
                _ if relatives.is_empty() || (has_shim && self.bundle.manifest.redirects.is_empty()) => {
                    unproven.push(name);
                    continue;
                }
                Some(copy) => (format!("would not find {}", copy.name), self.set_search_path(index, &[&copy.path])),
                None if name.ends_with(".so") => (
                    format!("the bundle's file is {}", list(&relatives)),
                    "redirect its dlopen with a dlopen_shim".to_owned(),
                ),
                None => {
                    (format!("the bundle has {}", list(&relatives)), format!("add {name} too, if that code is used"))
                }
            };
            let summary = format!("may open {name} at run time, but {summary}");
            findings.push(Finding::new(Warning, Kind::Unproven, &file, summary).about(&[name]).fix(fix));
        }
        if !left_out.is_empty() {
            let summary = format!("may open {} at run time, which the packages have", list(&left_out));
            let finding = Finding::new(Warning, Kind::Unproven, &file, summary).about(&left_out);
            findings.push(finding.fix("name those that your use needs in `libraries`, or waive this"));
        }
        if !unproven.is_empty() {
            let summary = format!("may open {} at run time", list(&unproven));
            let finding = Finding::new(Note, Kind::Unproven, &file, summary).about(&unproven);
            findings.push(finding.fix("add those that your use needs, and try it with --load -- COMMAND"));
        }
        findings
    }

    /// A shim does nothing for a file that names it but was not edited to call it.
    pub fn idle_shim(&self, index: usize) -> Option<Finding> {
        let object = &self.process.files[index].object;
        let libraries = self.needs(index).filter_map(|(name, need)| Some((name, &self.process.files[need.file()?])));
        let mut shims = libraries.filter_map(|(name, library)| Some((name, shim_function(&library.object)?)));
        let (shim, function) = shims.find(|(_, function)| !object.imports(function))?;
        let (summary, fix) = if object.imports("dlopen") {
            let rename = self.patchelf(index, &["--rename-dynamic-symbols", "NAMES"]);
            let fix = format!("put 'dlopen {function}' in a file NAMES; {rename}");
            (format!("needs the shim {shim}, but still calls dlopen and not {function}"), fix)
        } else {
            let remove = self.patchelf(index, &["--remove-needed", shim]);
            let fix = format!("see whether the edit was meant for another file; {remove}");
            (format!("needs the shim {shim}, but has no dlopen for it to redirect"), fix)
        };
        Some(Finding::new(Warning, Kind::IdleEdit, &self.name(index), summary).about(&[shim]).fix(fix))
    }
}

/// The function that a small library offers in place of `dlopen`.
fn shim_function(object: &Object) -> Option<String> {
    const MOST_EXPORTS: usize = 16;
    let exports = Some(object).filter(|object| object.imports("dlopen"))?.exports();
    let names = exports.iter().filter(|_| exports.len() <= MOST_EXPORTS).filter_map(|name| str::from_utf8(name).ok());
    names.map(str::to_owned).find(|name| is_shim_function(name))
}

/// The absolute paths that a file has for its data.
pub(super) fn embedded_paths(member: &Member) -> Vec<Finding> {
    let matters = |path: &&str| {
        !HARMLESS_PARTS.iter().any(|part| path.contains(part)) && !SOURCE_ENDINGS.iter().any(|end| path.ends_with(end))
    };
    // A build prefix is an absolute path, unlike a word such as `prefix_placeholder`.
    let padded = strings_with(&member.object, CONDA_PADDING).into_iter().filter(|path| path.starts_with('/'));
    let in_prefix = padded.filter(matters).map(|path| {
        let padding = path.rfind(CONDA_PADDING).unwrap_or(0);
        format!("PREFIX{}", path[padding..].find('/').map_or("", |slash| &path[padding + slash..]))
    });
    let fixed = DATA_DIRECTORIES.iter().flat_map(|directory| {
        strings_with(&member.object, directory).into_iter().filter(move |path| path.starts_with(directory))
    });
    let kinds = [
        (in_prefix.collect::<Vec<_>>(), ", where PREFIX is the directory that conda built it in"),
        (fixed.filter(matters).map(str::to_owned).collect(), ", outside the bundle"),
    ];
    let finding = |(paths, place): (Vec<String>, &str)| {
        let summary = format!("may read {}{place}", list(&paths));
        let finding = Finding::new(Note, Kind::EmbeddedPath, &member.name, summary).about(&paths);
        finding.fix("if it needs that data, bundle it and point to it with the library's own variable or option")
    };
    kinds.into_iter().filter(|(paths, _)| !paths.is_empty()).map(finding).collect()
}
