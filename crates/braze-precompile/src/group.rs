//! Which sources share a header, and what it includes.
//!
//! A shared header holds only files that each of its sources includes anyway, with the same text. So a group gains
//! users as it loses files. Each file gives a candidate: its users, and all that they have in common. The candidate
//! that saves most is taken, again and again, and a source goes with the largest header that it can use.

use braze_core::{Name, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::header::header_text;
use crate::{Compiler, Unit};

/// With fewer sources, preprocessing them twice would cost more than a header could save.
pub const SMALLEST_GROUP: usize = 4;
/// It bounds the time to choose. More sources would hardly make a header cheaper for each.
const LARGEST_BATCH: usize = 2000;
/// In weighted bytes of declarations. A smaller header takes no longer to read than its precompiled form.
const SMALLEST_HEADER: u64 = 200_000;

pub struct Group {
    /// Indices of the units. The header is precompiled with the flags and the inputs of the first.
    pub members: Vec<usize>,
    pub header: String,
    pub contents: Contents,
}

/// The files of a shared header, each in its version.
#[derive(Default)]
pub struct Contents {
    parts: Vec<(Name, u64)>,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub unit: &'a Unit,
    /// It must read all files with the base names of these for itself.
    pub unshared: &'a [Name],
    /// The size of the best header that it can have without a new one.
    pub at_hand: u64,
}

impl Source<'_> {
    fn may_share(&self, file: &str) -> bool {
        !self.unshared.iter().any(|unshared| paths::basename(unshared) == paths::basename(file))
    }
}

/// All parts of a unit, each in its version.
pub struct Included(FxHashSet<(Name, u64)>);

impl Included {
    pub fn by(unit: &Unit) -> Self {
        Self(unit.parts.iter().map(|part| (part.name, part.version)).collect())
    }

    pub fn covers(&self, contents: &Contents) -> bool {
        contents.parts.iter().all(|part| self.0.contains(part))
    }
}

impl Compiler {
    /// Of precompiling a header of this size, if its users together then read `more_shared` less. 0 if it does not pay.
    pub fn profit(self, size: u64, more_shared: u64) -> u64 {
        // In hundredths of the time to read the same headers as text. GCC is slow to write its memory out.
        const SAVING: u64 = 90;
        let price = match self {
            Self::Gcc => 330,
            Self::Clang(_) => 130,
        };
        (more_shared * SAVING).saturating_sub(size * price)
    }
}

/// The parts of a batch of units, numbered.
struct Table {
    numbers: FxHashMap<(Name, u64), usize>,
    sizes: Vec<u64>,
    /// For each part, the units that have it.
    users: Vec<Vec<usize>>,
    /// For each unit, its parts as bits.
    parts: Vec<Vec<u64>>,
}

fn has(bits: &[u64], number: usize) -> bool {
    bits[number / 64] >> (number % 64) & 1 == 1
}

impl Table {
    fn of(units: &[Source]) -> Self {
        let mut table = Self { numbers: FxHashMap::default(), sizes: Vec::new(), users: Vec::new(), parts: Vec::new() };
        for (index, source) in units.iter().enumerate() {
            for part in &source.unit.parts {
                let number = *table.numbers.entry((part.name, part.version)).or_insert(table.sizes.len());
                if number == table.sizes.len() {
                    table.sizes.push(part.size.into());
                    table.users.push(Vec::new());
                }
                if table.users[number].last() != Some(&index) && source.may_share(&part.name) {
                    table.users[number].push(index);
                }
            }
        }
        table.parts = vec![vec![0; table.sizes.len().div_ceil(64)]; units.len()];
        for (number, users) in table.users.iter().enumerate() {
            for &user in users {
                table.parts[user][number / 64] |= 1 << (number % 64);
            }
        }
        table
    }

    fn common_parts(&self, units: &[usize]) -> Vec<u64> {
        let mut common = self.parts[units[0]].clone();
        for &unit in units {
            for (bits, own) in common.iter_mut().zip(&self.parts[unit]) {
                *bits &= own;
            }
        }
        common
    }

    fn common_size(&self, units: &[usize]) -> u64 {
        let common = self.common_parts(units);
        (0..self.sizes.len()).filter(|&number| has(&common, number)).map(|number| self.sizes[number]).sum()
    }
}

/// The units have the same flags, and are sorted so that neighbours are likely to be alike.
pub fn group(units: &[Source], compiler: Compiler) -> Vec<Group> {
    let batch_size = units.len().div_ceil(units.len().div_ceil(LARGEST_BATCH).max(1)).max(1);
    let mut groups = Vec::new();
    for (index, batch) in units.chunks(batch_size).enumerate() {
        let table = Table::of(batch);
        for members in choose(&table, batch, compiler).into_iter().filter(|members| members.len() >= SMALLEST_GROUP) {
            let common = table.common_parts(&members);
            let leader = batch[members[0]].unit;
            let is_shared: Vec<bool> =
                leader.parts.iter().map(|part| has(&common, table.numbers[&(part.name, part.version)])).collect();
            let (header, contents) = write_header(leader, &is_shared);
            if contents.size >= SMALLEST_HEADER {
                groups.push(Group {
                    members: members.iter().map(|member| member + index * batch_size).collect(),
                    header,
                    contents,
                });
            }
        }
    }
    groups
}

fn choose(table: &Table, sources: &[Source], compiler: Compiler) -> Vec<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let mut candidates: Vec<(Vec<usize>, u64)> = Vec::new();
    for users in table.users.iter().filter(|users| users.len() >= SMALLEST_GROUP && seen.insert(*users)) {
        candidates.push((users.clone(), table.common_size(users)));
    }
    // The size of each unit's header so far.
    let mut sizes: Vec<u64> = sources.iter().map(|source| source.at_hand).collect();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    loop {
        let profit = |(users, size): &(Vec<usize>, u64)| {
            let more_shared: u64 = users.iter().map(|&user| size.saturating_sub(sizes[user])).sum();
            compiler.profit(*size, more_shared)
        };
        // Without those who have a better header, the others may have more in common.
        for (users, size) in &mut candidates {
            let before = users.len();
            users.retain(|&user| sizes[user] < *size);
            if (SMALLEST_GROUP..before).contains(&users.len()) {
                *size = table.common_size(users);
            }
        }
        candidates.retain(|(users, _)| users.len() >= SMALLEST_GROUP);
        let best = candidates.iter().max_by_key(|candidate| profit(candidate));
        let Some((movers, size)) = best.filter(|best| profit(best) > 0).cloned() else { return groups };
        for &mover in &movers {
            sizes[mover] = size;
        }
        for group in &mut groups {
            group.retain(|member| movers.binary_search(member).is_err());
        }
        groups.push(movers);
    }
}

/// Includes the outermost of the leader's files that are shared with all that they include.
fn write_header(leader: &Unit, is_shared: &[bool]) -> (String, Contents) {
    let mut header = String::new();
    let mut contents = Contents::default();
    let mut index = 0;
    let mut includers = Vec::new();
    while let Some(part) = leader.parts.get(index) {
        let within = index..part.end as usize;
        while includers.last().is_some_and(|&includer: &usize| leader.parts[includer].end as usize <= index) {
            includers.pop();
        }
        // A shared file that cannot be included here is read later, and then defines its own macros.
        let is_for_includer = part.name.starts_with('#') && includers.last().is_some_and(|&it| is_shared[it]);
        match part.line.filter(|_| !is_for_includer) {
            Some(line) if is_shared[within.clone()].iter().all(|&is_shared| is_shared) => {
                header.extend([line.as_str(), "\n"]);
                for part in &leader.parts[within.clone()] {
                    contents.parts.push((part.name, part.version));
                    contents.size += u64::from(part.size);
                }
                index = within.end;
            }
            _ => {
                includers.push(index);
                index += 1;
            }
        }
    }
    (header_text(&header), contents)
}
