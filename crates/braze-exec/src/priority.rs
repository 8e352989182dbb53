//! Which command goes first: one that is likely to fail, and otherwise the head of the longest chain.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::Duration;

use braze_graph::Action;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::Span;
use crate::build::Build;
use crate::graph::{Graph, NodeId};
use crate::job::requires;
use crate::schedule::{Priority, Urgency};

#[derive(Default)]
pub struct Priorities {
    /// By node. A no-op never asks.
    by_position: OnceLock<Vec<Priority>>,
    /// The kinds of compile that have their canary.
    kinds: Mutex<FxHashSet<u64>>,
}

impl Priorities {
    pub fn of(&self, build: &Build, node: NodeId, action: &Action) -> Priority {
        let mut priority = self.by_position.get_or_init(|| by_position(build))[node as usize];
        if action.spawn().is_some_and(|spawn| requires(spawn, "exclusive")) {
            priority.urgency = Urgency::Last;
        } else if kind_of_compile(build, action).is_some_and(|kind| self.kinds.lock().insert(kind)) {
            priority.urgency = priority.urgency.max(Urgency::Canary);
        }
        priority
    }

    /// For a command that goes back to the queue.
    pub fn again(&self, node: NodeId) -> Priority {
        self.by_position.get().map_or(Priority { urgency: Urgency::Normal, chain: 0 }, |all| all[node as usize])
    }
}

fn by_position(build: &Build) -> Vec<Priority> {
    let graph = &build.graph;
    let mut all = vec![Priority { urgency: Urgency::Normal, chain: 0 }; graph.len()];
    for &node in graph.order().iter().rev() {
        let mut own = all[node as usize];
        for later in graph.dependents(node).iter().map(|&dependent| all[dependent as usize]) {
            own = Priority { urgency: own.urgency.max(later.urgency), chain: own.chain.max(later.chain) };
        }
        if let Some(action) = graph.action(node).filter(|action| action.spawn().is_some()) {
            own.chain +=
                1 + build.last_wall(action).map_or_else(|| guess_ms(build, action), |wall| wall.as_millis() as u64);
            if build.last_run(action).is_some_and(|record| record.failed) {
                own.urgency = Urgency::Suspect;
            }
        }
        all[node as usize] = own;
    }
    all
}

fn guess_ms(build: &Build, action: &Action) -> u64 {
    const SOURCE_BYTES_PER_MS: u64 = 10;
    let source = || build.files.content(action.inputs.any_element().filter(|file| file.is_source())?.path()).ok();
    match action.mnemonic.as_str() {
        "CppCompile" => 1000 + source().map_or(1000, |source| source.size / SOURCE_BYTES_PER_MS),
        "TestRunner" => 2000,
        "CppLink" => 500,
        _ => 100,
    }
}

/// The same for compiles of one repository whose flags differ only in folders, files and macros.
fn kind_of_compile(build: &Build, action: &Action) -> Option<u64> {
    const PARTICULAR: [&str; 5] = ["-I", "-i", "-D", "-frandom-seed", "-fmodule-"];
    let words = action.spawn().filter(|_| action.mnemonic == "CppCompile")?.command.all_words(build).ok()?;
    let is_general = |word: &&String| word.starts_with('-') && !PARTICULAR.iter().any(|start| word.starts_with(start));
    let mut hasher = FxHasher::default();
    (action.owner.label.repo, words.first()).hash(&mut hasher);
    words.iter().filter(is_general).for_each(|word| word.hash(&mut hasher));
    Some(hasher.finish())
}

/// The chain of commands that ran, each needing the one before, that took longest.
pub fn critical_path(graph: &Graph, spans: &[(NodeId, Span)]) -> Vec<Span> {
    if spans.is_empty() {
        return Vec::new();
    }
    let spans: FxHashMap<NodeId, &Span> = spans.iter().map(|(node, span)| (*node, span)).collect();
    let mut finish = vec![Duration::ZERO; graph.len()];
    let latest =
        |nodes: &[NodeId], finish: &[Duration]| nodes.iter().copied().max_by_key(|&node| finish[node as usize]);
    for &node in graph.order() {
        let start = latest(graph.needs(node), &finish).map_or(Duration::ZERO, |need| finish[need as usize]);
        finish[node as usize] = start + spans.get(&node).map_or(Duration::ZERO, |span| span.wall);
    }
    let backwards = std::iter::successors(latest(graph.order(), &finish), |&node| latest(graph.needs(node), &finish));
    let mut path: Vec<Span> = backwards.filter_map(|node| spans.get(&node).copied().cloned()).collect();
    path.reverse();
    path
}
