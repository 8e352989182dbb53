//! Judges whether a bundle is whole, against a declared base system, without running any of it.

mod bundle;
mod command;
mod data;
mod embedded;
mod empty_root;
mod entries;
mod floors;
mod libraries;
mod load;
mod render;
mod report;
mod scene;
mod symbols;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use braze_elf::Error;
use braze_elf::loader::System;

use self::bundle::{Bundle, Member};
pub use self::command::main;
use self::entries::Setting;
pub use self::load::dlopen_all;
pub use self::report::{Dependency, Entry, FileReport, Finding, Floor, Kind, Place, Report, Run, Severity};
use crate::base::Base;
use crate::gpu_code::gpu_code;
use crate::manifest::ManifestFile;

const REPORT_VERSION: u32 = 1;

/// The lists add to those of the bundle's manifest.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The files that users load or run, from the bundle's root. Each must work in a process of its own.
    pub entries: Vec<String>,
    pub base: Vec<String>,
    pub max_versions: Vec<String>,
    /// Where the base system is unpacked, if it is not this machine's.
    pub root: Option<PathBuf>,
    /// The program that loads the bundle's libraries, and whose symbols they may use.
    pub loaded_by: Option<PathBuf>,
    /// Also load the bundle for real, in an empty root, and then run this command there unless it is empty.
    pub load: Option<Vec<OsString>>,
}

pub fn audit(path: &Path, options: &Options) -> Result<Report, Error> {
    let system = options.root.as_deref().map_or_else(System::host, System::at);
    let mut findings = Vec::new();
    let bundle = Bundle::read(path, &system, &mut findings)?;
    let manifest = &bundle.manifest;
    let base = Base { declared: [&manifest.base[..], &options.base].concat() };
    let declared = [&manifest.entries[..], &options.entries].concat();
    let loaded_by = options.loaded_by.as_ref();
    let outcome =
        Setting { bundle: &bundle, base: &base, system: &system, declared: &declared, loaded_by }.load_all()?;

    let mut members = outcome.loaded;
    members.sort_by(|left, right| left.name.cmp(&right.name));
    let listed = |name: &str| manifest.files.iter().find(|file| file.path == name);
    let files: Vec<_> = members.iter().map(|member| file_report(member, listed(&member.name))).collect();
    findings.extend(outcome.findings);
    findings.extend(floors::too_new(&members, &[&manifest.max_versions[..], &options.max_versions].concat()));
    findings.extend(floors::shadowed(&members, &base, &system));
    findings.extend(members.iter().flat_map(embedded::embedded_paths));
    findings.extend(data::findings(&bundle, &files));

    let mut runs = Vec::new();
    if let Some(command) = &options.load {
        let trial = load::Trial { bundle: &bundle, members: &members, base: &base, system: &system };
        runs = trial.run(&outcome.entries, command, &mut findings)?;
    }
    findings.iter_mut().for_each(|finding| finding.source = listed(&finding.file).map(|file| file.source.clone()));
    findings.sort();
    findings.dedup();
    Ok(Report {
        version: REPORT_VERSION,
        whole: !findings.iter().any(Finding::is_error),
        entries: outcome.entries,
        files,
        floors: floors::floors(&members),
        kernel_files: data::kernel_files(&bundle),
        findings,
        runs,
    })
}

fn file_report(member: &Member, listed: Option<&ManifestFile>) -> FileReport {
    FileReport {
        path: member.name.clone(),
        size: member.object.elf().bytes.len() as u64,
        soname: member.object.soname.clone(),
        source: listed.map(|file| file.source.clone()),
        package: listed.map(|file| file.package.clone()),
        gpu_code: gpu_code(member.object.elf()),
    }
}
