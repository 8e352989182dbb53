//! What each command takes of the machine, and what fits.

use braze_core::{Name, NameMap, name};
use braze_graph::{Action, Spawn, Workload};
use parking_lot::Mutex;

use crate::{Limits, Status};

pub const MIB: u64 = 1 << 20;
/// Sums of fractions are not exact.
const SLACK: f64 = 1e-6;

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
    /// Reads `exclusive`, `cpu:N` and `resources:NAME:AMOUNT`, the last also from exec properties. Where they say
    /// nothing, the `defaults` hold.
    pub fn declared_by(spawn: &Spawn, defaults: &[(Name, f64)]) -> Self {
        let is_alone = spawn.requires("exclusive") || spawn.requires("exclusive-if-local");
        let mut claim = Self { cpus: 1.0, is_alone, ..Self::default() };
        for (resource, amount) in defaults {
            claim.set(resource, *amount);
        }
        for (key, value) in spawn.requirements.iter().chain(&*spawn.exec_properties) {
            let Some(resource) = key.strip_prefix("resources:").or(key.starts_with("cpu:").then_some(key)) else {
                continue;
            };
            let (resource, amount) = resource.split_once(':').unwrap_or((resource, value));
            if let Ok(amount @ 0.0..f64::INFINITY) = amount.parse() {
                claim.set(resource, amount);
            }
        }
        claim
    }

    fn set(&mut self, resource: &str, amount: f64) {
        match resource {
            "cpu" => self.cpus = amount,
            "memory" => self.memory = (amount * MIB as f64) as u64,
            _ => {
                self.named.retain(|(known, _)| known != resource);
                self.named.push((name(resource), amount));
            }
        }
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
    /// It lacks a named resource, and commands that do not need that may overtake it.
    StepAside,
}

impl Usage {
    pub fn fit(&self, claim: &Claim, limits: &Limits) -> Fit {
        if claim.is_elsewhere || self.commands == 0 {
            Fit::Now
        } else if self.lacks(&claim.named, limits) {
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

    /// Whether the running commands leave too little of one of these resources.
    pub fn lacks(&self, named: &[(Name, f64)], limits: &Limits) -> bool {
        let is_short = |(resource, amount): &(Name, f64)| {
            let used = self.named.get(resource).copied().unwrap_or(0.0);
            let limit = limits.named.iter().rfind(|(limited, _)| limited == resource);
            used > SLACK && limit.is_some_and(|(_, limit)| used + amount > limit + SLACK)
        };
        self.commands > 0 && named.iter().any(is_short)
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
    pub fn guess(&self, action: &Action) -> u64 {
        self.0.lock().get(&action.mnemonic).map_or_else(|| Self::at_first(action), |&guess| guess as u64)
    }

    /// Too low a guess costs killed commands and too high a one only idle cores, so it rises fast and falls slowly.
    pub fn learn(&self, action: &Action, peak: u64) {
        let mut guesses = self.0.lock();
        let guess = guesses.entry(action.mnemonic).or_insert(Self::at_first(action) as f64);
        *guess += (peak as f64 - *guess) * if peak as f64 > *guess { 0.5 } else { 0.05 };
    }

    fn at_first(action: &Action) -> u64 {
        match action.spawn().map(|spawn| spawn.workload) {
            Some(Workload::Compile | Workload::Link) => 300 * MIB,
            _ => 16 * MIB,
        }
    }
}

/// What a command failed for want of, although it might succeed with less company.
pub enum Shortage {
    Memory,
    Processes,
}

impl Shortage {
    /// How GCC, Clang, `collect2`, nvcc and allocators tell that a child was killed or memory ran out.
    const SIGNS_OF_MEMORY: &[&str] = &[
        "Killed signal terminated program",
        "internal compiler error: Killed",
        "unable to execute command: Killed",
        "terminated with signal 9",
        "died due to signal 9",
        "virtual memory exhausted",
        "out of memory allocating",
        "LLVM ERROR: out of memory",
    ];
    /// The C library's words for `EAGAIN`, and those of dash and Python.
    const SIGNS_OF_PROCESSES: &[&str] = &["Resource temporarily unavailable", "Cannot fork", "can't start new thread"];

    pub fn shown_by(status: Status, printed: &[u8]) -> Option<Self> {
        let says = |signs: &[&str]| signs.iter().any(|sign| memchr::memmem::find(printed, sign.as_bytes()).is_some());
        match status {
            Status::Signalled(libc::SIGKILL) => Some(Self::Memory),
            // As shells pass it on, and as wrappers in Python do.
            Status::Exited(code) if code == 128 + libc::SIGKILL || code == 256 - libc::SIGKILL => Some(Self::Memory),
            Status::Exited(1..) if says(Self::SIGNS_OF_MEMORY) => Some(Self::Memory),
            Status::Exited(1..) | Status::Signalled(_) if says(Self::SIGNS_OF_PROCESSES) => Some(Self::Processes),
            _ => None,
        }
    }
}
