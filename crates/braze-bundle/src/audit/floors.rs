//! The oldest system that a bundle runs on.

use std::collections::BTreeMap;

use braze_elf::loader::{System, WantedVersion};

use super::bundle::Member;
use super::report::{Finding, Floor, Kind, Severity};
use crate::base::{Base, is_driver};
use crate::names::{list, split_version};

const FAMILIES: [&str; 4] = ["GLIBC", "GLIBCXX", "CXXABI", "GCC"];
const LEVELS: [&str; 4] = ["x86-64-v1", "x86-64-v2", "x86-64-v3", "x86-64-v4"];

/// Whether `text` can be the most that a bundle asks of the system: `GLIBC_2.28`, or `x86-64-v2`.
pub(crate) fn is_limit(text: &str) -> bool {
    let Some((family, _)) = split_version(text) else { return LEVELS.contains(&text) };
    // Any library may have a family of its own, but `glibc_2.28` or `manylinux_2_28` would silently limit nothing.
    let capitals = family.to_uppercase();
    let looks_known = capitals.starts_with("MANYLINUX") || FAMILIES.iter().any(|known| capitals.starts_with(known));
    let is_list = family.contains([',', ' ']);
    FAMILIES.contains(&family) || !(looks_known || is_list)
}

pub(super) fn level_name(level: u32) -> String {
    format!("x86-64-v{level}")
}

fn level_limit(limits: &[String]) -> Option<&String> {
    limits.iter().filter(|limit| LEVELS.contains(&limit.as_str())).min()
}

pub(super) fn allows_level(limits: &[String], level: u32) -> bool {
    level_limit(limits).is_some_and(|limit| level_name(level) <= *limit)
}

pub(super) fn wanted(members: &[Member]) -> impl Iterator<Item = (&Member, &WantedVersion)> {
    let versions = members.iter().flat_map(|member| member.object.wanted_versions.iter().map(move |it| (member, it)));
    versions.filter(|(_, version)| !version.is_weak)
}

pub(super) fn is_bundled(members: &[Member], library: &str) -> bool {
    members.iter().any(|member| member.object.soname.as_deref() == Some(library))
}

pub(super) fn floors(members: &[Member]) -> Vec<Floor> {
    let floor = |family: &str| {
        let numbered = wanted(members).filter_map(|(member, version)| {
            split_version(&version.name).filter(|split| split.0 == family).map(|split| (split.1, member, version))
        });
        let (_, member, version) = numbered.min_by(|left, right| right.0.cmp(&left.0))?;
        let bundled = is_bundled(members, &version.library);
        Some(Floor { version: version.name.clone(), file: member.name.clone(), bundled })
    };
    let levels = members.iter().filter_map(|member| Some((member.x86_64_level()?, member)));
    let level = levels.min_by_key(|(level, _)| std::cmp::Reverse(*level));
    let level =
        level.map(|(level, member)| Floor { version: level_name(level), file: member.name.clone(), bundled: false });
    FAMILIES.into_iter().filter_map(floor).chain(level).collect()
}

/// Each file that only newer processors load. It is an error above a limit, and a warning if there is none.
pub(super) fn cpu_levels(members: &[Member], limits: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for member in members {
        let Some(level) = member.x86_64_level().filter(|&level| !allows_level(limits, level)) else { continue };
        let level = level_name(level);
        let (severity, summary) = match level_limit(limits) {
            Some(limit) => (Severity::Error, format!("needs a processor of level {level}, but the limit is {limit}")),
            None => (Severity::Warning, format!("needs a processor of level {level}")),
        };
        let finding = Finding::new(severity, Kind::CpuLevel, &member.name, summary).about(&[&level]);
        findings.push(
            finding.fix(format!("build it with a lower -march; if all machines have that, pass --max-version={level}")),
        );
    }
    findings
}

/// Each file that asks more of the system than one of `limits`, such as `GLIBC_2.28`, allows.
pub(super) fn too_new(members: &[Member], limits: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (limit, (family, most)) in limits.iter().filter_map(|limit| Some((limit, split_version(limit)?))) {
        let mut by_file: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (member, version) in wanted(members).filter(|(_, version)| !is_bundled(members, &version.library)) {
            if split_version(&version.name).is_some_and(|split| split.0 == family && split.1 > most) {
                by_file.entry(&member.name).or_default().push(&version.name);
            }
        }
        findings.extend(by_file.into_iter().map(|(file, mut names)| {
            names.sort_by_key(|name| split_version(name));
            names.dedup();
            let summary = format!("needs {}, but the limit is {limit}", list(&names));
            let finding = Finding::new(Severity::Error, Kind::VersionTooNew, file, summary).about(&names);
            finding.fix("use a build of it that was made for an older system, or raise the limit")
        }));
    }
    findings
}

/// A bundled copy of a base library is ignored by a process that has loaded the system's already.
pub(super) fn shadowed(members: &[Member], base: &Base, system: &System) -> Vec<Finding> {
    let finding = |copy: &Member| {
        let name = copy.object.soname.as_deref().filter(|name| base.contains(name))?;
        let warning = |summary| Finding::new(Severity::Warning, Kind::ShadowedBase, &copy.name, summary);
        if is_driver(name) {
            let summary = "is part of the GPU driver, and works only with its own kernel module".to_owned();
            return Some(warning(summary).fix("leave it out: the machine has the right one"));
        }
        let (_, own) = system.library(name, copy.object.machine)?;
        let lacking = wanted(members).filter(|(_, version)| version.library == name && !own.satisfies(&version.name));
        let (user, version) = lacking.max_by_key(|(_, version)| split_version(&version.name).map(|split| split.1))?;
        let (user, version) = (&user.name, &version.name);
        let summary = format!(
            "is ignored by a program that has the system's {name} loaded, which lacks the {version} that {user} needs"
        );
        let fix = format!("link the program against this copy, or start it with LD_PRELOAD=BUNDLE/{}", copy.name);
        Some(warning(summary).about(&[version]).fix(fix))
    };
    members.iter().filter_map(finding).collect()
}
