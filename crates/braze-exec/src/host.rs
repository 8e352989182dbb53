//! What this machine, its control groups and its limits let a build use.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// How many of `wanted` commands can run at once within the limits on open files and processes; at least one.
///
/// The soft limit on open files, usually about a thousand, is raised as far as that takes.
pub fn allow_jobs(wanted: usize) -> usize {
    // What braze needs by itself, and for each command: its thread, its supervisor and a compiler's processes.
    const OWN_FILES: u64 = 32;
    const FILES_PER_JOB: u64 = 8;
    const OWN_PROCESSES: u64 = 8;
    const PROCESSES_PER_JOB: u64 = 8;
    let limit = getrlimit(Resource::Nofile);
    let needed = 256 + FILES_PER_JOB * wanted as u64;
    if limit.current.is_some_and(|current| current < needed) {
        // If it stays low, fewer commands run.
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: Some(needed.min(limit.maximum.unwrap_or(needed))), ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let mut processes = getrlimit(Resource::Nproc).current.unwrap_or(u64::MAX);
    for (folder, _) in control_group_folders("pids") {
        processes = processes.min(number_in(&folder.join("pids.max")).unwrap_or(u64::MAX));
    }
    let by_files = files.saturating_sub(OWN_FILES) / FILES_PER_JOB;
    let by_processes = processes.saturating_sub(OWN_PROCESSES) / PROCESSES_PER_JOB;
    (wanted as u64).min(by_files).min(by_processes).max(1) as usize
}

/// The bytes of memory that this process and its children may have at most.
pub fn total_memory() -> u64 {
    let host = field(Path::new("/proc/meminfo"), "MemTotal:").map_or(u64::MAX, |kibibytes| kibibytes << 10);
    control_groups().iter().map(|group| group.limit).fold(host, u64::min)
}

/// The bytes that they can still take without anything being killed.
pub fn available_memory() -> u64 {
    let host = field(Path::new("/proc/meminfo"), "MemAvailable:").map_or(u64::MAX, |kibibytes| kibibytes << 10);
    let left = |group: &ControlGroup| {
        let statistics = group.folder.join("memory.stat");
        group.limit.saturating_sub(group.version.in_use.iter().filter_map(|name| field(&statistics, name)).sum())
    };
    control_groups().iter().map(left).fold(host, u64::min)
}

struct ControlGroup {
    folder: PathBuf,
    limit: u64,
    version: &'static Version,
}

struct Version {
    limits: &'static [&'static str],
    /// Lines of `memory.stat`. Cached files are not among them, since the kernel drops those first.
    in_use: [&'static str; 2],
}

const VERSION_1: Version = Version { limits: &["memory.limit_in_bytes"], in_use: ["total_rss", "total_shmem"] };
const VERSION_2: Version = Version { limits: &["memory.max", "memory.high"], in_use: ["anon", "shmem"] };

/// Those that limit our memory.
fn control_groups() -> Vec<ControlGroup> {
    /// Version 1 writes "no limit" as a huge number.
    const UNLIMITED: u64 = 1 << 60;
    let mut groups = Vec::new();
    for (folder, version) in control_group_folders("memory") {
        let limit = version.limits.iter().filter_map(|file| number_in(&folder.join(file))).min();
        if let Some(limit @ ..UNLIMITED) = limit {
            groups.push(ControlGroup { folder, limit, version });
        }
    }
    groups
}

/// The folders of our own group for `controller`, and of all above it.
fn control_group_folders(controller: &str) -> Vec<(PathBuf, &'static Version)> {
    let top = Path::new("/sys/fs/cgroup");
    let mut folders = Vec::new();
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (version, top, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (&VERSION_2, top.to_owned(), path),
            [_, names, path] if names.split(',').any(|name| name == controller) => {
                (&VERSION_1, top.join(controller), path)
            }
            _ => continue,
        };
        folders.extend(Path::new(path.trim_start_matches('/')).ancestors().map(|below| (top.join(below), version)));
    }
    folders
}

fn number_in(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The number after `name` in a file of such lines.
fn field(path: &Path, name: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|first| *first == name).and(words.next()?.parse().ok())
    })
}
