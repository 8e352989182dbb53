//! The shape of a result: which of its nodes depend on which, and the orders that follow from that.

use std::collections::BTreeMap;

/// A graph whose nodes are their positions. It may have cycles.
pub struct Shape {
    /// Each sorted, and without repeats.
    pub successors: Vec<Vec<usize>>,
}

impl Shape {
    pub fn new(successors: impl IntoIterator<Item = Vec<usize>>) -> Self {
        let tidy = |mut nodes: Vec<usize>| {
            nodes.sort_unstable();
            nodes.dedup();
            nodes
        };
        Self { successors: successors.into_iter().map(tidy).collect() }
    }

    /// The reverse of the order in which a depth-first search, always taking the smallest node, finishes them.
    pub fn dependents_first(&self) -> Vec<usize> {
        let count = self.successors.len();
        let mut is_seen = vec![false; count];
        let mut finished = Vec::with_capacity(count);
        for root in 0..count {
            let mut path = Vec::new();
            let mut entering = (!is_seen[root]).then_some(root);
            loop {
                if let Some(node) = entering {
                    is_seen[node] = true;
                    path.push((node, self.successors[node].iter().copied()));
                }
                let Some((_, unvisited)) = path.last_mut() else { break };
                entering = unvisited.find(|next| !is_seen[*next]);
                if entering.is_none() {
                    finished.extend(path.pop().map(|(node, _)| node));
                }
            }
        }
        finished.reverse();
        finished
    }

    /// The length of each node's path from a root; `choose` picks between two. Edges that close a cycle do not count.
    pub fn ranks(&self, choose: fn(usize, usize) -> usize) -> Vec<usize> {
        let mut offered: Vec<Option<usize>> = vec![None; self.successors.len()];
        let mut ranks = vec![0; self.successors.len()];
        for node in self.dependents_first() {
            ranks[node] = offered[node].unwrap_or(0);
            let below = ranks[node] + 1;
            for next in &self.successors[node] {
                offered[*next] = Some(offered[*next].map_or(below, |earlier| choose(earlier, below)));
            }
        }
        ranks
    }

    /// The groups of nodes that have the same edges in and out, sorted.
    pub fn twins(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.successors.len()];
        for (node, successors) in self.successors.iter().enumerate() {
            for next in successors {
                predecessors[*next].push(node);
            }
        }
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (node, edges) in predecessors.iter().zip(&self.successors).enumerate() {
            groups.entry(edges).or_default().push(node);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_unstable();
        groups
    }

    /// The graph with one node for each of `groups`, which hold every node once.
    pub fn merged(&self, groups: &[Vec<usize>]) -> Self {
        let mut group_of = vec![0; self.successors.len()];
        for (position, group) in groups.iter().enumerate() {
            for node in group {
                group_of[*node] = position;
            }
        }
        let successors = |group: &Vec<usize>| self.successors[group[0]].iter().map(|next| group_of[*next]).collect();
        Self::new(groups.iter().map(successors))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_has_an_order_and_ranks() {
        let shape = Shape::new([vec![1, 3], vec![2], vec![1, 3], vec![]]);
        assert_eq!(shape.dependents_first(), [0, 1, 2, 3]);
        assert_eq!((shape.ranks(usize::min), shape.ranks(usize::max)), (vec![0, 1, 2, 1], vec![0, 1, 2, 3]));
    }
}
