//! A C or C++ library: its code, its headers, and the files that say how to use them.

use std::collections::VecDeque;

use braze_analysis::Target;
use braze_cc::CcInfo;
use braze_cc_rules::cc_info_of;
use braze_core::{Artifact, Depset, Label, Result, paths};
use braze_exec::Layout;
use rustc_hash::FxHashSet;

use super::manifest::Manifest;
use super::usage::{Link, Usage};
use super::{headers, is_shared_library};

pub struct Library {
    label: Label,
    /// Its own, or those of the targets that it only gathers.
    interface: CcInfo,
    /// In the order in which a program links them.
    code: Vec<Code>,
}

enum Code {
    Shared(Artifact),
    Archive { file: Artifact, alwayslink: bool },
    Flag(&'static str),
}

/// The nearest targets that have headers to offer.
fn interfaces(target: Target) -> Result<Vec<CcInfo>> {
    let mut pending = VecDeque::from([target]);
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
    while let Some(target) = pending.pop_front() {
        if !seen.insert(target) {
            continue;
        }
        if let Some(info) = cc_info_of(target)?.filter(|info| !headers::public(&info.compilation).is_empty()) {
            found.push(info);
        } else if let Some(attributes) = target.actual().attributes() {
            pending.extend(attributes.edges("deps").iter().map(|dep| dep.target));
        }
    }
    Ok(found)
}

impl Library {
    pub fn of(target: Target) -> Result<Option<Self>> {
        let Some(rule) = target.rule() else { return Ok(None) };
        let shared = target.files().to_vec().into_iter().find(|file| is_shared_library(*file));
        let own = cc_info_of(target)?;
        let code = match (rule.class.name(), shared, &own) {
            ("cc_binary" | "cc_shared_library", Some(shared), _) => vec![Code::Shared(shared)],
            (_, _, Some(info)) if target.providers.default.executable.is_none() => linked_code(info),
            _ => return Ok(None),
        };
        let interface = CcInfo::merge(&Vec::from_iter(&interfaces(target)?), own.as_ref().as_slice());
        Ok(Some(Self { label: target.label, interface, code }))
    }

    pub fn is_static(&self) -> bool {
        !matches!(self.code[..], [Code::Shared(_)])
    }

    pub fn needs(&self) -> Depset<Artifact> {
        let files = self.code.iter().filter_map(|code| match code {
            Code::Shared(file) | Code::Archive { file, .. } => Some(*file),
            Code::Flag(_) => None,
        });
        Depset::union([files.collect(), self.interface.compilation.headers.clone()])
    }

    /// `requested` are all the libraries that were asked for.
    pub fn add_to(&self, manifest: &mut Manifest, requested: &[Label], layout: &Layout) -> Result<()> {
        for (name, source) in headers::with_names(&self.interface.compilation, &layout.execution_root)? {
            manifest.add_copy(&paths::normalize(&format!("{}/{name}", manifest.folders.include)), &source)?;
        }
        let mut links = Vec::new();
        for code in &self.code {
            links.push(match *code {
                Code::Shared(file) => {
                    manifest.add_linkable_library(&layout.location(file.path()))?;
                    Link::File(file.basename().to_owned())
                }
                Code::Archive { file, alwayslink } => {
                    let name = archive_name(file, requested);
                    manifest.add_copy(&format!("{}/{name}", manifest.folders.lib), &layout.location(file.path()))?;
                    if alwayslink { Link::WholeArchive(name) } else { Link::File(name) }
                }
                Code::Flag(flag) => Link::Flag(flag),
            });
        }
        let name = installed_name(self.label, &self.label.name, requested);
        let defines = self.interface.compilation.defines.to_vec().iter().map(ToString::to_string).collect();
        Usage { name, description: self.label.to_string(), defines, links }.add_to(manifest)
    }
}

fn linked_code(info: &CcInfo) -> Vec<Code> {
    let mut code = Vec::new();
    for input in info.linking.to_vec() {
        for library in &input.libraries {
            let archive = library.archives.pic.or(library.archives.plain);
            let archive = archive.map(|file| Code::Archive { file, alwayslink: library.alwayslink });
            code.extend(archive.or(library.dynamic.map(|dynamic| Code::Shared(dynamic.resolved()))));
        }
        code.extend(input.flags.iter().map(|flag| Code::Flag(flag.as_str())));
    }
    code
}

fn archive_name(archive: Artifact, requested: &[Label]) -> String {
    let name = archive.basename();
    let stem =
        [".pic.a", ".pic.lo", ".a", ".lo"].iter().find_map(|suffix| name.strip_prefix("lib")?.strip_suffix(suffix));
    match stem {
        Some(stem) if !archive.is_source() => format!("lib{}.a", installed_name(archive.owner(), stem, requested)),
        _ => name.to_owned(),
    }
}

/// Many packages have a `base` or a `util`, so only a library that was asked for, and has no namesake, keeps its own name.
fn installed_name(owner: Label, own: &str, requested: &[Label]) -> String {
    if requested.iter().filter(|other| other.name == owner.name).eq([&owner]) {
        return own.replace('/', "_");
    }
    let parts = [owner.repo.trim_end_matches(['~', '+']), &owner.package, own];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_").replace(['/', '~', '+'], "_")
}
