//! What waits for what. Each depset node is a node here too, so no action's inputs are ever flattened to schedule it.

use std::collections::hash_map::Entry;
use std::sync::{Arc, OnceLock};

use braze_core::{Artifact, Depset, NameMap};
use braze_graph::{Action, ActionKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// Actions come first, then sets.
pub type NodeId = u32;

pub enum Node<'a> {
    Action(&'a Arc<Action>),
    Set(&'a Depset<Artifact>),
}

pub struct Graph<'a> {
    pub actions: Vec<&'a Arc<Action>>,
    sets: Vec<&'a Depset<Artifact>>,
    set_nodes: FxHashMap<usize, NodeId>,
    producers: NameMap<NodeId>,
    needs: Edges,
    dependents: Edges,
    order: OnceLock<Vec<NodeId>>,
}

/// Each node's edges, one list after the other.
struct Edges {
    starts: Vec<u32>,
    ends: Vec<NodeId>,
}

impl Edges {
    fn of(&self, node: NodeId) -> &[NodeId] {
        &self.ends[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.ends.iter().for_each(|&end| starts[end as usize] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut ends = vec![0; self.ends.len()];
        for node in (0..starts.len() as NodeId - 1).rev() {
            for &end in self.of(node) {
                starts[end as usize] -= 1;
                ends[starts[end as usize] as usize] = node;
            }
        }
        Self { starts, ends }
    }
}

/// The part of an action's inputs that its key treats apart from the rest: what a compile reads whatever its source
/// includes, or the files that a runfiles tree puts at their short paths.
fn mandatory_inputs(action: &Action) -> Option<&Depset<Artifact>> {
    match &action.kind {
        ActionKind::Spawn(spawn) => spawn.header_scan.as_ref().map(|scan| &scan.mandatory_inputs),
        ActionKind::Runfiles(tree) => Some(&tree.runfiles.files),
        _ => None,
    }
}

impl<'a> Graph<'a> {
    pub fn new(actions: Vec<&'a Arc<Action>>, wanted: impl IntoIterator<Item = &'a Depset<Artifact>>) -> Self {
        let mut producers = NameMap::with_capacity_and_hasher(2 * actions.len(), Default::default());
        for (action, node) in actions.iter().zip(0..) {
            producers.extend(action.outputs.iter().map(|output| (output.path(), node)));
        }
        let mut sets = Vec::new();
        let mut set_nodes = FxHashMap::with_capacity_and_hasher(3 * actions.len(), Default::default());
        let mut node_of = |set: &'a Depset<Artifact>, sets: &mut Vec<_>| {
            *set_nodes.entry(set.id()).or_insert_with(|| {
                sets.push(set);
                (actions.len() + sets.len() - 1) as NodeId
            })
        };
        let mut needs = Edges { starts: vec![0], ends: Vec::new() };
        for action in &actions {
            needs.ends.extend(
                [&action.inputs].into_iter().chain(mandatory_inputs(action)).map(|set| node_of(set, &mut sets)),
            );
            needs.starts.push(needs.ends.len() as u32);
        }
        wanted.into_iter().for_each(|set| _ = node_of(set, &mut sets));
        // Each set that has no edges yet, in turn. Its children join the list meanwhile.
        while let Some(&set) = sets.get(needs.starts.len() - 1 - actions.len()) {
            needs.ends.extend(set.children().iter().map(|child| node_of(child, &mut sets)));
            needs.ends.extend(
                set.direct().iter().filter(|file| !file.is_source()).filter_map(|file| producers.get(&file.path())),
            );
            needs.starts.push(needs.ends.len() as u32);
        }
        let dependents = needs.reversed();
        Self { actions, sets, set_nodes, producers, needs, dependents, order: OnceLock::new() }
    }

    pub fn len(&self) -> usize {
        self.actions.len() + self.sets.len()
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + use<> {
        0..self.len() as NodeId
    }

    pub fn node(&self, node: NodeId) -> Node<'a> {
        match self.action(node) {
            Some(action) => Node::Action(action),
            None => Node::Set(self.sets[node as usize - self.actions.len()]),
        }
    }

    pub fn action(&self, node: NodeId) -> Option<&'a Arc<Action>> {
        self.actions.get(node as usize).copied()
    }

    pub fn node_of(&self, set: &Depset<Artifact>) -> Option<NodeId> {
        self.set_nodes.get(&set.id()).copied()
    }

    pub fn producer(&self, output: Artifact) -> Option<&'a Arc<Action>> {
        self.action(self.producer_node(output)?)
    }

    pub fn producer_node(&self, output: Artifact) -> Option<NodeId> {
        self.producers.get(&output.path()).copied()
    }

    /// For an action: its inputs, then its [`mandatory_inputs`]. For a set: its children, then the actions that make
    /// its files.
    pub fn needs(&self, node: NodeId) -> &[NodeId] {
        self.needs.of(node)
    }

    pub fn dependents(&self, node: NodeId) -> &[NodeId] {
        self.dependents.of(node)
    }

    /// The failed nodes and all that depend on them, each with one of the former.
    pub fn blocked_by(&self, failed: FxHashSet<NodeId>) -> FxHashMap<NodeId, NodeId> {
        let mut causes: FxHashMap<NodeId, NodeId> = failed.iter().map(|&node| (node, node)).collect();
        let mut pending = Vec::from_iter(failed);
        while let Some(node) = pending.pop() {
            let cause = causes[&node];
            for &dependent in self.dependents(node) {
                if let Entry::Vacant(unseen) = causes.entry(dependent) {
                    unseen.insert(cause);
                    pending.push(dependent);
                }
            }
        }
        causes
    }

    /// The node's own action or, for a set, some action that reads it.
    pub fn reader(&self, start: NodeId) -> Option<&'a Arc<Action>> {
        std::iter::successors(Some(start), |&node| self.dependents(node).first().copied())
            .find_map(|node| self.action(node))
    }

    /// Each node after all that it needs. Nodes in or behind a cycle are missing.
    pub fn order(&self) -> &[NodeId] {
        self.order.get_or_init(|| {
            let mut waiting: Vec<usize> = self.nodes().map(|node| self.needs(node).len()).collect();
            let mut order: Vec<NodeId> = self.nodes().filter(|&node| waiting[node as usize] == 0).collect();
            let mut next = 0;
            while let Some(&node) = order.get(next) {
                for &dependent in self.dependents(node) {
                    waiting[dependent as usize] -= 1;
                    order.extend((waiting[dependent as usize] == 0).then_some(dependent));
                }
                next += 1;
            }
            order
        })
    }

    /// Actions of which each needs the next, and the last the first; empty if there are none.
    pub fn cycle(&self) -> Vec<&'a Arc<Action>> {
        let mut is_stuck = vec![true; self.len()];
        self.order().iter().for_each(|&node| is_stuck[node as usize] = false);
        let stuck = |node: &NodeId| is_stuck[*node as usize];
        let (mut path, mut places) = (Vec::new(), FxHashMap::default());
        let mut next = self.nodes().find(stuck);
        while let Some(node) = next {
            if let Some(start) = places.insert(node, path.len()) {
                return path[start..].iter().filter_map(|&node| self.action(node)).collect();
            }
            path.push(node);
            next = self.needs(node).iter().copied().find(stuck);
        }
        Vec::new()
    }
}
