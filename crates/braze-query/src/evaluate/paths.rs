//! The functions that walk along dependencies.

use braze_core::{Label, PackageId, Result};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Evaluator, Set};
use crate::node::{Node, Unconfigured};

impl Evaluator {
    /// Finds the dependencies of `nodes`. All their packages are asked for first, so that they load side by side.
    pub fn look_past(&mut self, nodes: impl IntoIterator<Item = Node>) -> Result<()> {
        let new = nodes.into_iter().filter(|node| !self.edges.contains_key(node));
        let named: Vec<_> = new.map(|node| (node, self.universe.dependencies(node, self.followed))).collect();
        for (node, (mut found, labels)) in named {
            found.extend(self.universe.named_by(node, &labels, &mut self.problems)?);
            self.edges.insert(node, found);
        }
        Ok(())
    }

    /// All dependencies of `node` if the query has looked them up, else those that one wildcard matched along with it.
    pub fn known_dependencies(&self, node: Node) -> Vec<Node> {
        if let Some(all) = self.edges.get(&node) {
            return all.clone();
        }
        let matched: Vec<&Set> = self.wildcards.iter().filter(|matched| matched.contains(&node)).collect();
        if matched.is_empty() {
            return Vec::new();
        }
        let find = |label: Label| matched.iter().find_map(|matched| matched.get(&Unconfigured(label)).copied());
        self.followed.declared(node.target).into_iter().filter_map(find).collect()
    }

    /// `roots` and all that is at most `depth` steps below them, the nearest first.
    pub(super) fn reachable(&mut self, roots: Set, depth: Option<usize>) -> Result<Set> {
        spread(roots, depth, |level| {
            self.look_past(level.iter().copied())?;
            Ok(level.iter().flat_map(|node| &self.edges[node]).copied().collect())
        })
    }

    /// Among all that `universe` reaches, `targets` and what is at most `depth` steps above them.
    pub(super) fn dependents(&mut self, universe: Set, targets: &Set, depth: Option<usize>) -> Result<Set> {
        let universe = self.reachable(universe, None)?;
        let mut users: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
        for user in &universe {
            for used in &self.edges[user] {
                users.entry(*used).or_default().push(*user);
            }
        }
        spread(targets.intersection(&universe).copied().collect(), depth, |level| {
            Ok(level.iter().filter_map(|node| users.get(node)).flatten().copied().collect())
        })
    }

    /// A shortest path, from its start to its end.
    pub(super) fn some_path(&mut self, starts: Set, ends: &Set) -> Result<Set> {
        let mut came_from: IndexMap<Node, Option<Node>, FxBuildHasher> =
            starts.iter().map(|start| (*start, None)).collect();
        let mut level: Vec<Node> = starts.into_iter().collect();
        while !level.is_empty() {
            if let Some(end) = level.iter().find(|node| ends.contains(*node)) {
                let backwards: Vec<Node> = std::iter::successors(Some(*end), |node| came_from[node]).collect();
                return Ok(backwards.into_iter().rev().collect());
            }
            self.look_past(level.iter().copied())?;
            let known = came_from.len();
            for node in level {
                for next in &self.edges[&node] {
                    came_from.entry(*next).or_insert(Some(node));
                }
            }
            level = came_from[known..].keys().copied().collect();
        }
        Ok(Set::default())
    }

    pub(super) fn siblings(&mut self, nodes: &Set) -> Result<Set> {
        let mut found = Set::default();
        for package in packages_of(nodes) {
            found.extend(self.loader.package(package)?.targets().flat_map(|target| self.universe.nodes_of(target)));
        }
        Ok(found)
    }

    pub(super) fn same_package_dependents(&mut self, nodes: &Set) -> Result<Set> {
        let labels: IndexSet<_, FxBuildHasher> = nodes.iter().map(|node| node.label()).collect();
        let mut found = self.siblings(nodes)?;
        found.retain(|sibling| {
            let is_used = |used: &Label| used.package_id() == sibling.label().package_id() && labels.contains(used);
            self.followed.declared(sibling.target).iter().any(is_used)
        });
        Ok(found)
    }
}

pub(super) fn packages_of(nodes: &Set) -> IndexSet<PackageId, FxBuildHasher> {
    nodes.iter().map(|node| node.label().package_id()).collect()
}

/// A breadth-first search, in which `neighbours` is asked about a whole level at once.
fn spread(
    mut found: Set,
    depth: Option<usize>,
    mut neighbours: impl FnMut(&[Node]) -> Result<Vec<Node>>,
) -> Result<Set> {
    let mut done = 0;
    for _ in 0..depth.unwrap_or(usize::MAX) {
        let level: Vec<Node> = found[done..].iter().copied().collect();
        if level.is_empty() {
            break;
        }
        done = found.len();
        found.extend(neighbours(&level)?);
    }
    Ok(found)
}
