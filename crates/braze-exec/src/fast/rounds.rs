//! How the compiles of one family come by their headers.
//!
//! In a round each undecided source is offered one header: a new one, or one that others have accepted. All meet with
//! their verdicts, and those that the header would change go into the next round. Nothing is precompiled until the last.

use std::cmp::Reverse;
use std::sync::Arc;

use braze_graph::Action;
use braze_precompile::{Compile, Compiler, Contents, Difference, Included, Source, group};
use parking_lot::Mutex;

use super::aside::{Aside, Scratch};
use super::scan::ScannedHeader;
use super::stages::{Stage, most_urgent, sort};
use super::waves::Meeting;
use super::{FastCompiles, Member, Unshared};
use crate::schedule::Priority;

/// A source is offered this many headers at most, of which the first few may be made for it.
const MOST_OFFERS: usize = 5;
const MOST_NEW_HEADERS: usize = 3;
/// To instantiate a header's templates costs each source about this much less than to do without the header.
const HEADER_TO_INSTANCES: usize = 4;

pub struct Header<'a> {
    pub text: String,
    contents: Contents,
    pub compiler: Compiler,
    pub defines: Vec<String>,
    /// The compile whose inputs and flags it has.
    pub leader: &'a Arc<Action>,
    pub compile: Arc<Compile>,
    /// Tells it from the other headers of its leader.
    number: usize,
}

impl Header<'_> {
    pub fn scratch(&self, aside: Aside, extension: &str) -> Scratch {
        aside.scratch(self.leader, &format!("{}.{extension}", self.number))
    }
}

pub struct Candidate<'a> {
    pub header: Header<'a>,
    pub scanned: ScannedHeader,
}

/// A header with the sources that stay the same behind it.
pub struct Accepted<'a> {
    candidate: Arc<Candidate<'a>>,
    members: Vec<Member<'a>>,
    /// Whether its templates are instantiated in it. Then no member may have a later overload for them.
    instantiates: bool,
}

pub struct Round<'a> {
    accepted: Mutex<Vec<Accepted<'a>>>,
    meeting: Mutex<Meeting<Judged<'a>>>,
    /// That of its most urgent compile.
    priority: Priority,
}

struct Judged<'a> {
    member: Member<'a>,
    /// `None` if the header could not be read.
    candidate: Option<Arc<Candidate<'a>>>,
    verdict: Result<(), Unshared>,
}

impl<'a> Member<'a> {
    fn as_source(&self, at_hand: u64) -> Option<Source<'_>> {
        Some(Source { unit: &self.scan.as_ref()?.unit, unshared: &self.unshared, at_hand })
    }

    /// The largest of `accepted` that it has not been offered, and that holds only what it includes.
    fn best_of<'c>(&self, accepted: &'c [Accepted<'a>]) -> Option<&'c Arc<Candidate<'a>>> {
        if accepted.is_empty() || self.offers.len() >= MOST_OFFERS {
            return None;
        }
        let included = Included::by(&self.scan.as_ref()?.unit);
        let fits = |Candidate { header, scanned }: &Candidate| {
            !self.offers.contains(&scanned.file.file.path())
                && self.compile.has_defines(&header.defines)
                && included.covers(&header.contents)
        };
        let candidates = accepted.iter().map(|accepted| &accepted.candidate);
        candidates.filter(|candidate| fits(candidate)).max_by_key(|candidate| candidate.header.contents.size)
    }
}

impl Judged<'_> {
    fn has_late_overload(&self) -> bool {
        matches!(self.verdict, Err(Unshared::Changed(Difference::LateOverload(..))))
    }

    fn is_about(&self, candidate: &Arc<Candidate>) -> bool {
        self.candidate.as_ref().is_some_and(|own| own.scanned.file.file == candidate.scanned.file.file)
    }
}

fn size(candidate: Option<&Arc<Candidate>>) -> u64 {
    candidate.map_or(0, |candidate| candidate.header.contents.size)
}

impl<'a> FastCompiles<'a> {
    /// `undecided` is sorted.
    pub(super) fn start_round(&self, undecided: Vec<Member<'a>>, accepted: Vec<Accepted<'a>>) {
        let (new_groups, rest) = form_groups(undecided, &accepted);
        let mut joiners = Vec::new();
        for member in rest {
            match member.best_of(&accepted) {
                Some(candidate) => joiners.push((member, candidate.clone())),
                None => self.hand_back(member, Unshared::Alone),
            }
        }
        let members = || new_groups.iter().flat_map(|(_, members)| members).chain(joiners.iter().map(|it| &it.0));
        if members().next().is_none() {
            return self.end_rounds(accepted);
        }
        let round = Arc::new(Round {
            accepted: Mutex::new(accepted),
            meeting: Mutex::new(Meeting::of(members().count())),
            priority: most_urgent(members()),
        });
        for (header, mut members) in new_groups {
            let first = members.remove(0);
            self.release_stage(first, round.priority, Stage::ScanHeader(members, header, round.clone()));
        }
        for (member, candidate) in joiners {
            self.release_stage(member, round.priority, Stage::Compare(candidate, round.clone()));
        }
    }

    pub(super) fn offer_header(&self, group: Vec<Member<'a>>, header: Header<'a>, round: &Arc<Round<'a>>, slot: usize) {
        let candidate = self.scan_header(&header, slot).map(|scanned| Arc::new(Candidate { header, scanned }));
        for member in group {
            match candidate.clone() {
                Ok(candidate) => self.release_stage(member, round.priority, Stage::Compare(candidate, round.clone())),
                Err(reason) => self.meet(round, Judged { member, candidate: None, verdict: Err(reason) }),
            }
        }
    }

    pub(super) fn judge(&self, mut member: Member<'a>, candidate: Arc<Candidate<'a>>, round: &Round<'a>, slot: usize) {
        member.offers.push(candidate.scanned.file.file.path());
        let verdict = self.compare(&mut member, &candidate.header, &candidate.scanned, slot);
        self.meet(round, Judged { member, candidate: Some(candidate), verdict });
    }

    fn meet(&self, round: &Round<'a>, judged: Judged<'a>) {
        let all = round.meeting.lock().arrive(Some(judged));
        if !all.is_empty() {
            let accepted = std::mem::take(&mut *round.accepted.lock());
            self.end_round(all, accepted);
        }
    }

    fn end_round(&self, all: Vec<Judged<'a>>, mut accepted: Vec<Accepted<'a>>) {
        // Sources that differ from the leader in the order of their includes may agree with each other. If the leader
        // itself has changed, a file has moved past one that is not shared, and the next header does without it.
        let mut culprits = Vec::new();
        for Judged { member, candidate, verdict } in &all {
            let Some(candidate) = candidate.as_ref().filter(|it| Arc::ptr_eq(member.task.action, it.header.leader))
            else {
                continue;
            };
            if let Err(Unshared::Changed(difference)) = verdict {
                culprits.extend(difference.culprit().map(|file| (candidate.clone(), file)));
            }
            let users = || all.iter().filter(|judged| judged.is_about(candidate));
            let late = users().filter(|judged| judged.has_late_overload()).count();
            let instantiates = late * HEADER_TO_INSTANCES < late + users().filter(|it| it.verdict.is_ok()).count();
            accepted.push(Accepted { candidate: candidate.clone(), members: Vec::new(), instantiates });
        }
        let mut rejected = Vec::new();
        for mut judged in all {
            let group = accepted.iter_mut().find(|group| judged.is_about(&group.candidate));
            let is_late = judged.has_late_overload();
            let culprit = culprits.iter().find(|(candidate, _)| judged.is_about(candidate));
            match (group, judged.verdict) {
                (Some(group), Ok(())) => group.members.push(judged.member),
                (Some(group), _) if is_late && !group.instantiates => group.members.push(judged.member),
                (Some(_), Err(Unshared::Changed(difference))) => {
                    judged.member.unshared.extend(culprit.map(|(_, file)| *file));
                    judged.member.rejection = Some(difference);
                    rejected.push(judged.member);
                }
                (_, verdict) => self.hand_back(judged.member, verdict.err().unwrap_or(Unshared::Alone)),
            }
        }
        accepted.retain(|group| !group.members.is_empty());
        // Not in the order in which they happened to arrive.
        accepted.sort_by_key(|it| (Reverse(it.members.len()), it.candidate.scanned.file.path()));
        sort(&mut rejected);
        self.start_round(rejected, accepted);
    }

    /// A header that has lost too many of its users is given up, and the rest are offered those that stay.
    fn end_rounds(&self, accepted: Vec<Accepted<'a>>) {
        let mut kept = Vec::new();
        let mut orphans = Vec::new();
        for group in accepted {
            let Header { contents, compiler, .. } = &group.candidate.header;
            let gains = group.members.iter().map(|member| contents.size.saturating_sub(size(member.best_of(&kept))));
            if compiler.profit(contents.size, gains.sum()) > 0 {
                kept.push(group);
            } else {
                orphans.extend(group.members.into_iter().map(|member| Member { is_orphan: true, ..member }));
            }
        }
        if !orphans.is_empty() {
            sort(&mut orphans);
            return self.start_round(orphans, kept);
        }
        for Accepted { candidate, mut members, instantiates } in kept {
            let priority = most_urgent(&members);
            let first = members.remove(0);
            self.release_stage(first, priority, Stage::Precompile { others: members, candidate, instantiates });
        }
    }
}

/// Gives the new headers that are worth having beside `accepted`, each with its users, and all other members.
fn form_groups<'a>(
    members: Vec<Member<'a>>,
    accepted: &[Accepted<'a>],
) -> (Vec<(Header<'a>, Vec<Member<'a>>)>, Vec<Member<'a>>) {
    let may_have_new = |member: &Member| !member.is_orphan && member.offers.len() < MOST_NEW_HEADERS;
    let (members, mut rest): (Vec<_>, Vec<_>) = members.into_iter().partition(may_have_new);
    let sources: Vec<Source> = members.iter().filter_map(|it| it.as_source(size(it.best_of(accepted)))).collect();
    let compiler = sources.iter().find_map(|source| source.unit.compiler).unwrap_or(Compiler::Gcc);
    let groups = group(&sources, compiler);
    let mut members: Vec<Option<Member>> = members.into_iter().map(Some).collect();
    let mut formed = Vec::new();
    for group in groups {
        let users: Vec<Member> = group.members.iter().filter_map(|&index| members[index].take()).collect();
        let header = Header {
            text: group.header,
            contents: group.contents,
            compiler,
            defines: Compile::common_defines(users.iter().map(|user| &*user.compile)),
            leader: users[0].task.action,
            compile: users[0].compile.clone(),
            number: users[0].offers.len(),
        };
        formed.push((header, users));
    }
    rest.extend(members.into_iter().flatten());
    (formed, rest)
}
