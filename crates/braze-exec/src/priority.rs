//! Which command goes first: one that is likely to fail, and otherwise the head of the longest chain.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::Duration;

use braze_graph::{Action, Spawn, Workload};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use crate::Span;
use crate::graph::{Graph, NodeId};
use crate::records::Records;
use crate::schedule::{Priority, Urgency};

pub struct Priorities<'a> {
    records: Records<'a>,
    /// By node. A no-op never asks.
    by_position: OnceLock<Vec<Priority>>,
    /// The kinds of compile that have their canary.
    kinds: Mutex<FxHashSet<u64>>,
}

impl<'a> Priorities<'a> {
    pub fn new(records: Records<'a>) -> Self {
        Self { records, by_position: OnceLock::new(), kinds: Mutex::default() }
    }

    pub fn of(&self, node: NodeId, action: &Action, spawn: &Spawn) -> Priority {
        let mut priority = self.by_position.get_or_init(|| self.by_position())[node as usize];
        if spawn.requires("exclusive") {
            priority.urgency = Urgency::Last;
        } else if spawn.workload == Workload::Compile && self.is_first_of_its_kind(action, spawn) {
            priority.urgency = priority.urgency.max(Urgency::Canary);
        }
        priority
    }

    fn by_position(&self) -> Vec<Priority> {
        let graph = self.records.inputs.graph;
        let mut all = vec![Priority { urgency: Urgency::Normal, chain: 0 }; graph.len()];
        for &node in graph.order().iter().rev() {
            let mut own = all[node as usize];
            for later in graph.dependents(node).iter().map(|&dependent| all[dependent as usize]) {
                own = Priority { urgency: own.urgency.max(later.urgency), chain: own.chain.max(later.chain) };
            }
            if let Some(action) = graph.action(node)
                && let Some(spawn) = action.spawn()
            {
                let last = self.records.last_run(action);
                own.chain +=
                    1 + last.as_ref().map_or_else(|| self.guess_ms(action, spawn), |last| last.wall.as_millis() as u64);
                if last.is_some_and(|last| last.failed) {
                    own.urgency = Urgency::Suspect;
                }
            }
            all[node as usize] = own;
        }
        all
    }

    fn guess_ms(&self, action: &Action, spawn: &Spawn) -> u64 {
        const SOURCE_BYTES_PER_MS: u64 = 10;
        let source = action.inputs.any_element().filter(|file| file.is_source());
        match spawn.workload {
            Workload::Compile | Workload::CompileEach => {
                let content = source.and_then(|source| self.records.inputs.files.content(source.path()).ok());
                1000 + content.map_or(1000, |source| source.size / SOURCE_BYTES_PER_MS)
            }
            Workload::Test => 2000,
            Workload::Link => 500,
            Workload::Light => 100,
        }
    }

    /// Compiles of one repository are of a kind if their flags differ only in folders, files and macros.
    fn is_first_of_its_kind(&self, action: &Action, spawn: &Spawn) -> bool {
        const PARTICULAR: [&str; 5] = ["-I", "-i", "-D", "-frandom-seed", "-fmodule-"];
        let words = spawn.command.all_words(self.records.inputs.files).unwrap_or_default();
        let mut hasher = FxHasher::default();
        (action.owner.label.repo, words.first()).hash(&mut hasher);
        for word in &words {
            if word.starts_with('-') && !PARTICULAR.iter().any(|start| word.starts_with(start)) {
                word.hash(&mut hasher);
            }
        }
        self.kinds.lock().insert(hasher.finish())
    }
}

/// The chain of commands that ran, each needing the one before, that took longest.
pub fn critical_path(graph: &Graph, spans: &[Span]) -> Vec<Span> {
    if spans.is_empty() {
        return Vec::new();
    }
    let spans: FxHashMap<NodeId, &Span> =
        spans.iter().filter_map(|span| Some((graph.producer_node(span.action.outputs[0])?, span))).collect();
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
