//! The stages between a wave's meeting and its compiles.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Digest, paths};
use braze_graph::Action;
use braze_options::FastCompile;
use braze_precompile::{Compile, Compiler, Reading, SMALLEST_GROUP, SharedHeader, Source, Unit, is_read_once};
use parking_lot::Mutex;

use super::aside::{Errand, SCRATCH, Scratch};
use super::shortcut::{Means, Precompiled, Shortcut};
use super::waves::Meeting;
use super::{FastCompiles, Member, Unshared};
use crate::schedule::{Priority, Urgency};
use crate::state::coarse_now_ns;

/// Under `--fast_compile=verify`, the first source of each group and one in this many of the rest.
const VERIFIED_ONE_IN: usize = 8;

/// After this many headers that would change it, a source is tried behind one more.
const MOST_REJECTIONS: usize = 2;

pub enum Stage<'a> {
    Scan(Arc<Mutex<Meeting<Member<'a>>>>),
    /// The first of a group does these two for all. They come with the others.
    ScanHeader(Vec<Member<'a>>, Header<'a>),
    Precompile(Vec<Member<'a>>, Arc<Comparison<'a>>),
    Compare(Arc<Comparison<'a>>),
}

/// What preprocessing a source plainly has given.
pub struct Scan {
    unit: Unit,
    pub(super) listing: Listing,
}

/// The plain command's `.d` file.
pub struct Listing {
    pub file: Scratch,
    /// Where the command ran.
    pub root: PathBuf,
    pub started_ns: i64,
}

pub struct Header<'a> {
    text: String,
    compiler: Compiler,
    defines: Vec<String>,
    /// The compile whose inputs and flags it has.
    leader: &'a Arc<Action>,
    compile: Arc<Compile>,
    /// That of the group's most urgent compile.
    priority: Priority,
}

pub struct Comparison<'a> {
    header: Header<'a>,
    file: Arc<Scratch>,
    stand_in: Scratch,
    scanned: SharedHeader,
    meeting: Mutex<Meeting<Judged<'a>>>,
}

type Judged<'a> = (Member<'a>, Result<(), Unshared>);

impl Member<'_> {
    fn unit(&self) -> Option<&Unit> {
        self.scan.as_ref().map(|scan| &scan.unit)
    }

    fn as_source(&self) -> Option<Source<'_>> {
        Some(Source { unit: self.unit()?, unshared: &self.unshared })
    }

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

fn sort(members: &mut [Member]) {
    members.sort_by_key(|member| (member.source(), member.task.action.outputs[0].path().as_str()));
}

fn most_urgent(members: &[Member]) -> Priority {
    let least = Priority { urgency: Urgency::Normal, chain: 0 };
    members.iter().map(|member| member.task.priority).fold(least, Priority::max)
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
        for copies in wave.chunk_by(|one, another| one.source() == another.source()) {
            for tool in copies {
                if let Some(target) = copies.iter().find(|target| tool.may_take_object_of(target)) {
                    paired.extend([tool.node, target.node]);
                }
            }
        }
        paired.sort_unstable();
        let mut scanned = Vec::new();
        for family in families(wave) {
            let is_large = family.len() >= SMALLEST_GROUP;
            for member in family {
                if is_large || paired.binary_search(&member.node).is_ok() {
                    scanned.push(member);
                } else {
                    self.hand_back(member, Unshared::Alone);
                }
            }
        }
        let priority = most_urgent(&scanned);
        let meeting = Arc::new(Mutex::new(Meeting::of(scanned.len())));
        for member in scanned {
            self.release_stage(member, priority, Stage::Scan(meeting.clone()));
        }
    }

    pub fn run(&self, mut member: Member<'a>, stage: Stage<'a>, slot: usize) {
        match stage {
            Stage::Scan(meeting) => {
                let guest = match self.scan(&mut member, slot) {
                    Ok(()) => Some(member),
                    Err(reason) => {
                        self.hand_back(member, reason);
                        None
                    }
                };
                let mut wave = meeting.lock().arrive(guest);
                sort(&mut wave);
                self.form_groups(attach_twins(wave));
            }
            Stage::ScanHeader(mut group, header) => {
                group.push(member);
                let comparison = match self.scan_header(header, group.len(), slot) {
                    Ok(comparison) => Arc::new(comparison),
                    Err(reason) => return self.hand_all_back(group, &reason),
                };
                for member in group {
                    self.release_stage(member, comparison.header.priority, Stage::Compare(comparison.clone()));
                }
            }
            Stage::Compare(comparison) => {
                let verdict = self.compare(&member, &comparison, slot);
                let group = comparison.meeting.lock().arrive(Some((member, verdict)));
                self.decide(group, comparison);
            }
            Stage::Precompile(mut group, comparison) => {
                group.push(member);
                self.precompile(group, &comparison, slot);
            }
        }
    }

    fn hand_all_back(&self, members: Vec<Member<'a>>, reason: &Unshared) {
        for member in members {
            self.hand_back(member, reason.clone());
        }
    }

    fn reading<'r>(&'r self, action: &'r Action, compile: &'r Compile) -> Reading<'r> {
        let scan = action.spawn().and_then(|spawn| spawn.header_scan.as_ref());
        Reading {
            compile,
            builtin_folders: scan.map_or(&[], |scan| &scan.builtin_include_dirs),
            catalogue: &self.catalogue,
        }
    }

    fn scan(&self, member: &mut Member, slot: usize) -> Result<(), Unshared> {
        let compile = member.task.action;
        let output = self.aside.scratch(compile, "ii");
        let list = self.aside.scratch(compile, "d");
        let words = member.compile.scan(output.path(), list.path());
        let errand = Errand { compile, words, more_inputs: &[], outputs: &[output.file, list.file] };
        let started_ns = coarse_now_ns();
        let ran = self.aside.run_silent("CppScan", "Scanning %{input}", errand, slot)?;
        let unit = Unit::read(&output.read()?, self.reading(compile, &member.compile));
        if unit.compiler.is_none() {
            return Err(Unshared::Unfit("its compiler is not GCC or Clang".to_owned()));
        }
        member.scan = Some(Scan { unit, listing: Listing { file: list, root: ran.root, started_ns } });
        Ok(())
    }

    fn form_groups(&self, mut members: Vec<Member<'a>>) {
        sort(&mut members);
        for family in families(members) {
            let units: Vec<Source> = family.iter().filter_map(Member::as_source).collect();
            let compiler = units[0].unit.compiler.unwrap_or(Compiler::Gcc);
            let groups = braze_precompile::group(&units, compiler);
            let mut family: Vec<Option<Member>> = family.into_iter().map(Some).collect();
            for group in groups {
                let mut members: Vec<Member> = group.members.iter().filter_map(|&index| family[index].take()).collect();
                let priority = most_urgent(&members);
                let defines = Compile::common_defines(members.iter().map(|member| &*member.compile));
                let first = members.remove(0);
                let compile = first.compile.clone();
                let header =
                    Header { text: group.header, compiler, defines, leader: first.task.action, compile, priority };
                self.release_stage(first, priority, Stage::ScanHeader(members, header));
            }
            self.hand_all_back(family.into_iter().flatten().collect(), &Unshared::Alone);
        }
    }

    fn scan_header(&self, header: Header<'a>, members: usize, slot: usize) -> Result<Comparison<'a>, Unshared> {
        let Header { leader, compile, compiler, defines, .. } = &header;
        let [file, stand_in, output] =
            ["h", "stand-in.h", "h.ii"].map(|extension| self.aside.scratch(leader, extension));
        self.aside.write(&file, header.text.as_bytes())?;
        let preprocess = |words| {
            let errand = Errand { compile: leader, words, more_inputs: &[file.file.path()], outputs: &[output.file] };
            self.aside.run_silent("CppScan", "Scanning the headers that %{input} shares", errand, slot)?;
            output.read()
        };
        let text = preprocess(compile.scan_header(file.path(), *compiler, defines, output.path()))?;
        let macros = preprocess(compile.list_macros(file.path(), defines, output.path()))?;
        let scanned = SharedHeader::read(&text, &macros, self.reading(leader, compile)).map_err(Unshared::Changed)?;
        let root = self.executor.records.inputs.files.root;
        let mut once_files = Vec::new();
        for path in scanned.files().filter(|path| std::fs::read(root.join(path)).is_ok_and(|text| is_read_once(&text)))
        {
            once_files.push(if path.starts_with('/') { path.to_string() } else { paths::relative_to(&path, SCRATCH) });
        }
        self.aside.write(&stand_in, &scanned.stand_in(&once_files))?;
        Ok(Comparison { header, file: Arc::new(file), stand_in, scanned, meeting: Mutex::new(Meeting::of(members)) })
    }

    fn compare(&self, member: &Member, comparison: &Comparison, slot: usize) -> Result<(), Unshared> {
        let Comparison { header, stand_in, scanned, .. } = comparison;
        scanned.check_defines(&member.compile, &header.defines).map_err(Unshared::Changed)?;
        let compile = member.task.action;
        let output = self.aside.scratch(compile, "ii");
        let words = member.compile.scan_behind(stand_in.path(), header.compiler, output.path());
        let errand = Errand { compile, words, more_inputs: &[stand_in.file.path()], outputs: &[output.file] };
        self.aside.run_silent("CppScan", "Scanning %{input} behind shared headers", errand, slot)?;
        let plain = member.unit().ok_or(Unshared::Alone)?;
        scanned.compare(plain, &output.read()?, self.reading(compile, &member.compile)).map_err(Unshared::Changed)
    }

    /// Sources that differ from the leader in the order of their includes may agree with each other. If the leader
    /// itself has changed, a file has moved past one that is not shared, and the next header does without it.
    fn decide(&self, judged: Vec<Judged<'a>>, comparison: Arc<Comparison<'a>>) {
        let culprit = judged.iter().find_map(|(member, verdict)| match verdict {
            Err(Unshared::Changed(it)) if Arc::ptr_eq(member.task.action, comparison.header.leader) => it.culprit(),
            _ => None,
        });
        let mut group = Vec::new();
        let mut rejected = Vec::new();
        for (mut member, verdict) in judged {
            match verdict {
                Ok(()) => group.push(member),
                Err(Unshared::Changed(difference)) if member.rejections.len() < MOST_REJECTIONS => {
                    member.rejections.push(difference);
                    member.unshared.extend(culprit);
                    rejected.push(member);
                }
                Err(reason) => self.hand_back(member, reason),
            }
        }
        self.form_groups(rejected);
        if !comparison.header.compiler.profits_from(group.len()) {
            return self.hand_all_back(group, &Unshared::Alone);
        }
        let first = group.remove(0);
        self.release_stage(first, comparison.header.priority, Stage::Precompile(group, comparison));
    }

    fn precompile(&self, mut group: Vec<Member<'a>>, comparison: &Comparison, slot: usize) {
        let Comparison { header, file, scanned, .. } = comparison;
        let output = self.aside.scratch(header.leader, header.compiler.extension());
        let words = header.compile.precompile(file.path(), header.compiler, &header.defines, output.path());
        let errand =
            Errand { compile: header.leader, words, more_inputs: &[file.file.path()], outputs: &[output.file] };
        if let Err(reason) =
            self.aside.run_silent("CppPrecompile", "Precompiling the headers of %{input}", errand, slot)
        {
            return self.hand_all_back(group, &reason);
        }
        let precompiled = Arc::new(Precompiled {
            text: file.clone(),
            file: output,
            compiler: header.compiler,
            changes_warnings: scanned.changes_warnings(),
        });
        sort(&mut group);
        for (index, mut member) in group.into_iter().enumerate() {
            let verifies = self.mode == FastCompile::Verify && index % VERIFIED_ONE_IN == 0;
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
        let digest = |member: &Member| member.unit().map(|unit| unit.digest);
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
