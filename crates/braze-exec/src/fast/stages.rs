//! The stages between a wave's meeting and its compiles.

use std::collections::BTreeMap;
use std::sync::Arc;

use braze_core::Digest;
use braze_graph::Action;
use braze_options::FastCompile;
use braze_precompile::{Preprocessor, SMALLEST_GROUP};
use parking_lot::Mutex;

use super::precompiled::Precompiled;
use super::rounds::{Candidate, Header, Round};
use super::scan::Scan;
use super::shortcut::{Means, Shortcut};
use super::waves::Meeting;
use super::{FastCompiles, Member, Unshared};
use crate::graph::NodeId;
use crate::schedule::{Priority, Urgency};

/// Under `--fast_compile=verify`, the first source of each group and one in this many of the rest.
const VERIFIED_ONE_IN: usize = 8;
/// Fewer sources gain less from sharing the standard library than it costs to scan them and precompile it.
const FEWEST_FOR_STANDARD_LIBRARY: usize = 12;
/// Unless their declared headers, counted for each source, come to this many bytes.
const LEAST_DECLARED: u64 = 800_000;

pub enum Stage<'a> {
    Scan(Arc<Scanning<'a>>),
    /// The first of a group does this for all. It comes with the others.
    ScanHeader(Vec<Member<'a>>, Header<'a>, Arc<Round<'a>>),
    Compare(Arc<Candidate<'a>>, Arc<Round<'a>>),
    /// Also by the first for all.
    Precompile {
        others: Vec<Member<'a>>,
        candidate: Arc<Candidate<'a>>,
        instantiates: bool,
    },
}

pub struct Scanning<'a> {
    preprocessor: Preprocessor,
    /// Sorted. The tools' compiles that may take a target's object: the compiler must agree that the two are alike.
    for_compiler: Vec<NodeId>,
    meeting: Mutex<Meeting<Member<'a>>>,
}

impl Member<'_> {
    fn is_for_tool(&self) -> bool {
        self.task.action.owner.is_tool
    }

    /// The same for a generated source in every configuration.
    fn source(&self) -> &'static str {
        self.task.action.inputs.any_element().map_or("", |source| source.root_relative())
    }

    fn may_take_object_of(&self, target: &Self) -> bool {
        let has_only_object = |member: &Self| member.task.action.outputs.len() == 2;
        self.is_for_tool()
            && !target.is_for_tool()
            && has_only_object(self)
            && has_only_object(target)
            && self.task.action.owner.execution_platform == target.task.action.owner.execution_platform
            && self.compile.may_take_object_of(&target.compile)
    }
}

pub fn sort(members: &mut [Member]) {
    members.sort_by_key(|member| (member.source(), member.task.action.outputs[0].path().as_str()));
}

pub fn most_urgent<'m, 'a: 'm>(members: impl IntoIterator<Item = &'m Member<'a>>) -> Priority {
    let least = Priority { urgency: Urgency::Normal, chain: 0 };
    members.into_iter().map(|member| member.task.priority).fold(least, Priority::max)
}

/// Each keeps its order. Another compiler's environment may steer its wrapper otherwise.
fn families(members: Vec<Member>) -> impl Iterator<Item = Vec<Member>> {
    let mut families: BTreeMap<_, Vec<Member>> = BTreeMap::new();
    for member in members {
        let Digest(flags) = member.compile.family();
        let environment = member.task.spawn.environment.resolve();
        families.entry((flags, environment)).or_default().push(member);
    }
    families.into_values()
}

impl<'a> FastCompiles<'a> {
    /// Scans those of a wave that have anything to gain.
    pub(super) fn start(&self, mut wave: Vec<Member<'a>>) {
        sort(&mut wave);
        let mut paired = Vec::new();
        let mut for_compiler = Vec::new();
        for copies in wave.chunk_by(|one, another| one.source() == another.source()) {
            for tool in copies {
                if let Some(target) = copies.iter().find(|target| tool.may_take_object_of(target)) {
                    paired.extend([tool.node, target.node]);
                    for_compiler.push(tool.node);
                }
            }
        }
        paired.sort_unstable();
        for_compiler.sort_unstable();
        let mut scanned = Vec::new();
        for family in families(wave) {
            let is_large = self.is_worth_scanning(&family);
            for member in family {
                if is_large || paired.binary_search(&member.node).is_ok() {
                    scanned.push(member);
                } else {
                    self.hand_back(member, Unshared::Alone);
                }
            }
        }
        let priority = most_urgent(&scanned);
        let scanning = Arc::new(Scanning {
            preprocessor: Preprocessor::new(self.executor.records.inputs.files.root),
            for_compiler,
            meeting: Mutex::new(Meeting::of(scanned.len())),
        });
        for member in scanned {
            self.release_stage(member, priority, Stage::Scan(scanning.clone()));
        }
    }

    fn is_worth_scanning(&self, family: &[Member]) -> bool {
        if !(SMALLEST_GROUP..FEWEST_FOR_STANDARD_LIBRARY).contains(&family.len()) {
            return family.len() >= FEWEST_FOR_STANDARD_LIBRARY;
        }
        let files = self.executor.records.inputs.files;
        let mut declared = 0;
        for member in family {
            for input in member.task.action.inputs.to_vec() {
                if input.is_tree() {
                    return true;
                } else if matches!(input.extension(), "h" | "hh" | "hpp" | "hxx") {
                    declared += files.content(input.path()).map_or(0, |content| content.size);
                }
            }
        }
        declared >= LEAST_DECLARED
    }

    pub fn run(&self, member: Member<'a>, stage: Stage<'a>, slot: usize) {
        match stage {
            Stage::Scan(scanning) => {
                let guest = match self.scan(&member, &scanning, slot) {
                    Ok(scan) => Some(Member { scan: Some(scan), ..member }),
                    Err(reason) => {
                        self.hand_back(member, reason);
                        None
                    }
                };
                let mut wave = scanning.meeting.lock().arrive(guest);
                sort(&mut wave);
                let mut wave = attach_twins(wave);
                sort(&mut wave);
                for family in families(wave) {
                    self.start_round(family, Vec::new());
                }
            }
            Stage::ScanHeader(mut group, header, round) => {
                group.push(member);
                self.offer_header(group, header, &round, slot);
            }
            Stage::Compare(candidate, round) => self.judge(member, candidate, &round, slot),
            Stage::Precompile { mut others, candidate, instantiates } => {
                others.push(member);
                self.precompile(others, &candidate, instantiates, slot);
            }
        }
    }

    fn scan(&self, member: &Member, scanning: &Scanning, slot: usize) -> Result<Scan, Unshared> {
        if scanning.for_compiler.binary_search(&member.node).is_err()
            && let Some(scan) = self.scan_by_ourselves(member, &scanning.preprocessor, slot)
        {
            return Ok(scan);
        }
        self.scan_by_compiler(member, slot)
    }

    fn precompile(&self, mut group: Vec<Member<'a>>, candidate: &Candidate, instantiates: bool, slot: usize) {
        let precompiled = match Precompiled::make(self.aside, candidate, instantiates, slot) {
            Ok(precompiled) => Arc::new(precompiled),
            Err(reason) => {
                for member in group {
                    self.hand_back(member, reason.clone());
                }
                return;
            }
        };
        sort(&mut group);
        for (index, mut member) in group.into_iter().enumerate() {
            let verifies =
                self.mode == FastCompile::Verify && !member.compile.only_checks && index % VERIFIED_ONE_IN == 0;
            // Before another header is precompiled, or the disk would hold them all at once.
            member.task.priority.urgency = member.task.priority.urgency.max(Urgency::Prepared);
            let means = Means::Header { precompiled: precompiled.clone(), compile: member.compile.clone(), verifies };
            self.hand_back_with(member, means);
        }
    }

    pub(super) fn hand_back_with_object(&self, twin: Member<'a>, target: &Action) {
        self.hand_back_with(twin, Means::Object(target.outputs[0]));
    }

    fn hand_back_with(&self, mut member: Member<'a>, means: Means) {
        member.task.shortcut = member.scan.take().map(|scan| Shortcut { means, listing: scan.listing });
        self.release_command(member);
    }
}

/// A tool's compile follows the target's if both preprocess to the same declarations. `wave` is sorted.
fn attach_twins(wave: Vec<Member>) -> Vec<Member> {
    let (tools, mut rest): (Vec<_>, Vec<_>) = wave.into_iter().partition(Member::is_for_tool);
    let targets = rest.len();
    for tool in tools {
        let first = rest[..targets].partition_point(|target| target.source() < tool.source());
        let mut copies = rest[first..targets].iter_mut().take_while(|target| target.source() == tool.source());
        let digest = |member: &Member| member.scan.as_ref().map(|scan| scan.unit.digest);
        match copies.find(|target| tool.may_take_object_of(target) && digest(target) == digest(&tool)) {
            Some(target) => {
                target.task.priority = target.task.priority.max(tool.task.priority);
                target.twins.push(tool);
            }
            None => rest.push(tool),
        }
    }
    rest
}
