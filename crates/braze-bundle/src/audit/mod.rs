//! Judges whether a bundle is whole, against a declared base system, without running any of it.

mod bundle;
mod conda;
mod data;
mod demands;
mod embedded;
mod empty_root;
mod entries;
mod floors;
mod libraries;
mod listed;
mod load;
mod manylinux;
mod plugins;
mod render;
mod report;
mod scene;
mod symbols;
mod waivers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use braze_core::Result;
use braze_elf::loader::System;

use self::bundle::{Bundle, Member};
use self::entries::Setting;
pub(crate) use self::floors::is_limit;
pub use self::load::dlopen_all;
pub use self::manylinux::Tag;
pub(crate) use self::render::size_text;
pub use self::report::{Dependency, Entry, FileReport, Finding, Floor, Kind, Place, Report, Run, Severity};
pub use self::waivers::Waiver;
use crate::base::Base;
use crate::gpu;
use crate::manifest::{Manifest, ManifestFile};

const REPORT_VERSION: u32 = 1;

/// The lists add to those of the bundle's manifest.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The files that users load or run, from the bundle's root. Each must work in a process of its own.
    pub entries: Vec<String>,
    pub base: Vec<String>,
    pub max_versions: Vec<String>,
    pub waivers: Vec<Waiver>,
    /// Where the base system is unpacked, if it is not this machine's.
    pub root: Option<PathBuf>,
    /// Directories of this machine to look in, as if they were in `LD_LIBRARY_PATH`.
    pub library_path: Vec<PathBuf>,
    /// The program that loads the bundle's libraries, and whose symbols they may use.
    pub loaded_by: Option<PathBuf>,
    /// The names of the libraries that the bundle's packages have, and that it did not take.
    pub offered: Vec<String>,
    /// Present for an unpacked wheel: the platforms that it claims to run on.
    pub wheel_tags: Option<Vec<Tag>>,
    /// Also load the bundle for real, in an empty root, and then run this command there unless it is empty.
    pub load: Option<Vec<OsString>>,
}

impl Options {
    /// These options, and what a manifest and the policies for wheels add to them.
    fn completed(&self, manifest: &Manifest) -> Result<Options> {
        let mut options = self.clone();
        options.entries = [&manifest.entries[..], &self.entries].concat();
        options.base.extend_from_slice(&manifest.base);
        options.max_versions.extend_from_slice(&manifest.max_versions);
        for (key, reason) in &manifest.waivers {
            options.waivers.push(Waiver::new(key, reason)?);
        }
        if self.wheel_tags.is_some() {
            options.base.extend(manylinux::SYSTEM_LIBRARIES.map(str::to_owned));
        }
        Ok(options)
    }
}

pub fn audit(path: &Path, options: &Options) -> Result<Report> {
    let mut system = options.root.as_deref().map_or_else(System::host, System::at);
    system.library_path.clone_from(&options.library_path);
    let mut findings = Vec::new();
    let bundle = Bundle { is_wheel: options.wheel_tags.is_some(), ..Bundle::read(path, &system, &mut findings)? };
    let mut options = options.completed(&bundle.manifest)?;
    let desktop_libraries = conda::left_to_the_machine(&bundle, &Base::new(options.base.clone())?);
    options.base.extend_from_slice(&desktop_libraries);
    let options = &options;
    let base = Base::new(options.base.clone())?;
    let setting = Setting { bundle: &bundle, base: &base, system: &system, options };
    let outcome = setting.load_all()?;

    let mut members = outcome.loaded;
    members.sort_by(|left, right| left.name.cmp(&right.name));
    let listed = |name: &str| bundle.manifest.files.iter().find(|file| file.path == name);
    let files: Vec<_> = members.iter().map(|member| file_report(member, listed(&member.name))).collect();
    findings.extend(outcome.findings);
    findings.extend(plugins::missing_at_run_time(&bundle, &base));
    findings.extend(listed::findings(&bundle));
    findings.extend(conda::findings(&members, &desktop_libraries));
    findings.extend(floors::too_new(&members, &options.max_versions));
    findings.extend(floors::cpu_levels(&members, &options.max_versions));
    findings.extend(floors::shadowed(&members, &base, &system));
    findings.extend(members.iter().flat_map(embedded::embedded_paths));
    findings.extend(data::findings(&bundle, &files));

    let mut tag = None;
    if let Some(claims) = &options.wheel_tags {
        tag = manylinux::judge(&members, claims, &options.max_versions, &mut findings);
    }
    let mut runs = Vec::new();
    if let Some(command) = &options.load {
        runs = setting.try_loading(&members, &outcome.entries, command)?;
        findings.extend(runs.iter().filter(|run| !run.passed).map(load::failure));
    }
    waivers::apply(&options.waivers, &mut findings);
    findings.iter_mut().for_each(|finding| finding.source = listed(&finding.file).map(|file| file.source.clone()));
    findings.sort();
    findings.dedup();
    Ok(Report {
        version: REPORT_VERSION,
        whole: !findings.iter().any(Finding::is_error),
        tag,
        entries: outcome.entries,
        files,
        floors: floors::floors(&members),
        kernel_files: data::kernel_files(&bundle),
        findings,
        runs,
        host_libraries: outcome.host_libraries,
    })
}

fn file_report(member: &Member, listed: Option<&ManifestFile>) -> FileReport {
    FileReport {
        path: member.name.clone(),
        size: member.object.elf().bytes.len() as u64,
        soname: member.object.soname.clone(),
        source: listed.map(|file| file.source.clone()),
        package: listed.map(|file| file.package.clone()),
        gpu_code: gpu::code_sizes(member.object.elf()),
    }
}
