//! What the machine has, what each command takes of it, and what fits.

use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Name, NameMap, name};
use braze_graph::Spawn;
use parking_lot::Mutex;

use crate::{Limits, Status};

pub const MIB: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// It runs on another machine, and takes nothing here but one of `--jobs`.
    pub is_elsewhere: bool,
    pub is_alone: bool,
    pub cpus: f64,
    pub memory: u64,
    pub named: Vec<(Name, f64)>,
}

impl Claim {
    /// Reads `cpu:N` and `resources:NAME:AMOUNT`, the latter also from exec properties.
    pub fn declared_by(spawn: &Spawn) -> Self {
        let mut claim = Self { cpus: 1.0, ..Self::default() };
        for (key, value) in spawn.requirements.iter().chain(&*spawn.exec_properties) {
            let Some(resource) = key.strip_prefix("resources:").or(key.starts_with("cpu:").then_some(key)) else {
                continue;
            };
            let (resource, amount) = resource.split_once(':').unwrap_or((resource, value));
            match (resource, amount.parse::<f64>().ok().filter(|amount| amount.is_finite() && *amount >= 0.0)) {
                ("cpu", Some(cpus)) => claim.cpus = cpus,
                ("memory", Some(mebibytes)) => claim.memory = (mebibytes * MIB as f64) as u64,
                (_, Some(amount)) => claim.named.push((name(resource), amount)),
                (_, None) => {}
            }
        }
        claim
    }
}

/// The sum of the claims of the commands that run here.
#[derive(Default)]
pub struct Usage {
    commands: usize,
    is_exclusive: bool,
    cpus: f64,
    memory: u128,
    /// What the commands that outlived the last kill take beyond their claims, and how many of them still run.
    unclaimed: (u128, usize),
    named: NameMap<f64>,
}

pub enum Fit {
    Now,
    /// Nothing may overtake it, or a large command would wait for ever behind small ones.
    Next,
    StepAside,
}

impl Usage {
    pub fn fit(&self, claim: &Claim, limits: &Limits) -> Fit {
        /// Sums of fractions are not exact.
        const SLACK: f64 = 1e-6;
        let is_short = |(resource, amount): &(Name, f64)| {
            let used = self.named.get(resource).copied().unwrap_or(0.0);
            let limit = limits.named.iter().rfind(|(limited, _)| limited == resource);
            used > SLACK && limit.is_some_and(|(_, limit)| used + amount > limit + SLACK)
        };
        if claim.is_elsewhere || self.commands == 0 {
            Fit::Now
        } else if claim.named.iter().any(is_short) {
            Fit::StepAside
        } else if self.is_exclusive
            || claim.is_alone
            || self.cpus + claim.cpus > limits.cpus + SLACK
            || self.memory + self.unclaimed.0 + u128::from(claim.memory) > limits.memory().into()
        {
            Fit::Next
        } else {
            Fit::Now
        }
    }

    pub fn acquire(&mut self, claim: &Claim) {
        self.commands += usize::from(!claim.is_elsewhere);
        self.is_exclusive |= claim.is_alone;
        self.cpus += claim.cpus;
        self.memory += u128::from(claim.memory);
        claim.named.iter().for_each(|(resource, amount)| *self.named.entry(*resource).or_default() += amount);
    }

    pub fn release(&mut self, claim: &Claim) {
        self.commands -= usize::from(!claim.is_elsewhere);
        self.is_exclusive &= !claim.is_alone;
        self.cpus -= claim.cpus;
        self.memory -= u128::from(claim.memory);
        claim.named.iter().for_each(|(resource, amount)| *self.named.entry(*resource).or_default() -= amount);
        if let ((memory, commands @ 1..), false) = (self.unclaimed, claim.is_elsewhere) {
            self.unclaimed = (memory - memory / commands as u128, commands - 1);
        }
    }

    /// A kill shows that the running commands fill the memory, whatever they claimed. Each frees its share as it ends.
    pub fn find_full(&mut self, limits: &Limits) {
        if self.commands > 0 {
            self.unclaimed = (u128::from(limits.memory()).saturating_sub(self.memory), self.commands);
        }
    }
}

/// Guesses the memory of a command that has never run from those of its mnemonic that have, in this build.
#[derive(Default)]
pub struct Guesses(Mutex<NameMap<f64>>);

impl Guesses {
    pub fn guess(&self, mnemonic: Name) -> u64 {
        self.0.lock().get(&mnemonic).map_or_else(|| Self::at_first(mnemonic), |&guess| guess as u64)
    }

    /// Too low a guess costs killed commands and too high a one only idle cores, so it rises fast and falls slowly.
    pub fn learn(&self, mnemonic: Name, peak: u64) {
        let mut guesses = self.0.lock();
        let guess = guesses.entry(mnemonic).or_insert(Self::at_first(mnemonic) as f64);
        *guess += (peak as f64 - *guess) * if peak as f64 > *guess { 0.5 } else { 0.05 };
    }

    fn at_first(mnemonic: Name) -> u64 {
        if mnemonic == "CppCompile" || mnemonic == "CppLink" { 300 * MIB } else { 16 * MIB }
    }
}

/// Whether a command looks as if the kernel had killed it, or one of its children, for want of memory.
pub fn ran_out_of_memory(status: Status, printed: &[u8]) -> bool {
    /// How GCC, Clang, `collect2`, nvcc and allocators tell of it.
    const SIGNS: [&str; 8] = [
        "Killed signal terminated program",
        "internal compiler error: Killed",
        "unable to execute command: Killed",
        "terminated with signal 9",
        "died due to signal 9",
        "virtual memory exhausted",
        "out of memory allocating",
        "LLVM ERROR: out of memory",
    ];
    match status {
        Status::Signalled(signal) => signal == libc::SIGKILL,
        // As shells pass it on, and as wrappers in Python do.
        Status::Exited(code) if code == 128 + libc::SIGKILL || code == 256 - libc::SIGKILL => true,
        Status::Exited(1..) => SIGNS.iter().any(|sign| memchr::memmem::find(printed, sign.as_bytes()).is_some()),
        _ => false,
    }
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
    top: &'static str,
    limits: &'static [&'static str],
    /// Lines of `memory.stat`. Cached files are not among them, since the kernel drops those first.
    in_use: [&'static str; 2],
}

const VERSION_1: Version =
    Version { top: "/sys/fs/cgroup/memory", limits: &["memory.limit_in_bytes"], in_use: ["total_rss", "total_shmem"] };
const VERSION_2: Version =
    Version { top: "/sys/fs/cgroup", limits: &["memory.max", "memory.high"], in_use: ["anon", "shmem"] };

/// Those that limit our memory: our own and any above it.
fn control_groups() -> Vec<ControlGroup> {
    /// Version 1 writes "no limit" as a huge number.
    const UNLIMITED: u64 = 1 << 60;
    let mut groups = Vec::new();
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (version, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (&VERSION_2, path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => (&VERSION_1, path),
            _ => continue,
        };
        for below in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = Path::new(version.top).join(below);
            let read = |file: &&str| fs::read_to_string(folder.join(file)).ok()?.trim().parse().ok();
            let limit = version.limits.iter().filter_map(read).min().filter(|&limit| limit < UNLIMITED);
            groups.extend(limit.map(|limit| ControlGroup { folder, limit, version }));
        }
    }
    groups
}

/// The number after `name` in a file of such lines.
fn field(path: &Path, name: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|first| *first == name).and(words.next()?.parse().ok())
    })
}

/// Every running command holds a few descriptors, and the usual soft limit is about a thousand.
pub fn allow_jobs(jobs: usize) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let (limit, wanted) = (getrlimit(Resource::Nofile), 256 + 8 * jobs as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        // If it stays low, the command that finds no descriptor says so.
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: Some(wanted.min(limit.maximum.unwrap_or(wanted))), ..limit });
    }
}
