//! Sets that share structure with the sets they were made from.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

/// The order in which a [`Depset`] lists its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    /// Lists like `Postorder`, and mixes with every other order.
    #[default]
    Default,
    /// Children, left to right, then the direct elements.
    Postorder,
    /// Direct elements, then children, left to right.
    Preorder,
    /// Every set before all of its children, as a linker wants libraries.
    Topological,
}

impl Order {
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Postorder => "postorder",
            Self::Preorder => "preorder",
            Self::Topological => "topological",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Default, Self::Postorder, Self::Preorder, Self::Topological].into_iter().find(|o| o.name() == name)
    }

    pub fn mixes_with(self, other: Self) -> bool {
        self == other || self == Self::Default || other == Self::Default
    }
}

/// An immutable set whose union with others costs no copying. Equality is identity.
pub struct Depset<T> {
    order: Order,
    node: Option<Arc<Node<T>>>,
}

struct Node<T> {
    /// The order that the node was made with, which still decides its part of a walk under a parent of another order.
    order: Order,
    depth: u32,
    direct: Box<[T]>,
    /// None is empty.
    children: Box<[Depset<T>]>,
}

impl<T> Depset<T> {
    pub const fn empty() -> Self {
        Self { order: Order::Default, node: None }
    }

    pub fn single(element: T) -> Self {
        Self::from_parts(Order::Default, vec![element], Vec::new())
    }

    /// Makes exactly this node, with none of [`Depset::new`]'s simplifications: for copying a structure.
    pub fn from_parts(order: Order, direct: Vec<T>, mut children: Vec<Self>) -> Self {
        children.retain(|child| !child.is_empty());
        if direct.is_empty() && children.is_empty() {
            return Self { order, node: None };
        }
        let depth = 1 + children.iter().map(Self::depth).max().unwrap_or(0);
        Self { order, node: Some(Arc::new(Node { order, depth, direct: direct.into(), children: children.into() })) }
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub fn is_empty(&self) -> bool {
        self.node.is_none()
    }

    /// The longest chain of nodes from this one down.
    pub fn depth(&self) -> u32 {
        self.node.as_ref().map_or(0, |node| node.depth)
    }

    /// The same for all clones and for no other live set; 0 when empty. It differs between runs: never order by it.
    pub fn id(&self) -> usize {
        self.node.as_ref().map_or(0, |node| Arc::as_ptr(node) as usize)
    }

    pub fn direct(&self) -> &[T] {
        self.node.as_ref().map_or(&[], |node| &node.direct)
    }

    pub fn children(&self) -> &[Self] {
        self.node.as_ref().map_or(&[], |node| &node.children)
    }

    /// Some element, found without a walk.
    pub fn any_element(&self) -> Option<&T> {
        std::iter::successors(Some(self), |set| set.children().first()).find_map(|set| set.direct().first())
    }

    /// Visits the elements of each node that is not in `seen` yet, in no useful order and perhaps repeating some.
    ///
    /// Sharing `seen` between many sets visits their union at the cost of its size.
    pub fn visit_unseen<'a>(&'a self, seen: &mut FxHashSet<usize>, mut visit: impl FnMut(&'a T)) {
        let mut pending = vec![self];
        while let Some(set) = pending.pop() {
            if seen.insert(set.id()) {
                set.direct().iter().for_each(&mut visit);
                pending.extend(set.children());
            }
        }
    }

    /// Each node once and after its children, without those that `is_known` holds for and what is only below them.
    pub fn new_nodes(&self, is_known: impl Fn(&Self) -> bool) -> Vec<&Self> {
        let mut nodes = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![(self, false)];
        while let Some((set, children_done)) = pending.pop() {
            if children_done {
                nodes.push(set);
            } else if !is_known(set) && seen.insert(set.id()) {
                pending.push((set, true));
                pending.extend(set.children().iter().map(|child| (child, false)));
            }
        }
        nodes
    }

    /// Walks as stored: a topological node goes backwards, and the caller turns the whole result around.
    fn walk<'a>(&'a self, mut visit: impl FnMut(&'a T)) {
        enum Step<'a, T> {
            Enter(&'a Depset<T>),
            List(&'a Node<T>),
        }
        let mut seen = FxHashSet::default();
        let mut steps = vec![Step::Enter(self)];
        while let Some(step) = steps.pop() {
            match step {
                Step::List(node) if node.order == Order::Topological => node.direct.iter().rev().for_each(&mut visit),
                Step::List(node) => node.direct.iter().for_each(&mut visit),
                Step::Enter(set) => {
                    let Some(node) = set.node.as_deref().filter(|_| seen.insert(set.id())) else { continue };
                    let children = node.children.iter().map(Step::Enter);
                    match node.order {
                        Order::Preorder => steps.extend(children.rev().chain([Step::List(node)])),
                        Order::Topological => steps.extend([Step::List(node)].into_iter().chain(children)),
                        _ => steps.extend([Step::List(node)].into_iter().chain(children.rev())),
                    }
                }
            }
        }
    }
}

impl<T: Clone + Eq + Hash> Depset<T> {
    pub fn new(order: Order, mut direct: Vec<T>, mut children: Vec<Self>) -> Self {
        children.retain(|child| !child.is_empty());
        remove_repeats(&mut direct);
        if order == Order::Topological {
            // Its walk meets the last mention of a child first, so that is the one that counts.
            children.reverse();
            remove_repeats(&mut children);
            children.reverse();
        } else {
            remove_repeats(&mut children);
        }
        if let [only] = children.as_slice()
            && (direct.is_empty() || (direct.len() == 1 && only.children().is_empty() && only.direct() == direct))
        {
            return Self { order, node: only.node.clone() };
        }
        Self::from_parts(order, direct, children)
    }

    /// The union of `sets`, in the default order.
    pub fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Order::Default, Vec::new(), sets.into_iter().collect())
    }

    /// Each element once, in the set's order.
    pub fn to_vec(&self) -> Vec<T> {
        let mut seen = FxHashSet::default();
        let mut elements = Vec::new();
        self.walk(|element| {
            if self.children().is_empty() || seen.insert(element) {
                elements.push(element.clone());
            }
        });
        if self.order == Order::Topological {
            elements.reverse();
        }
        elements
    }

    /// The element, if there is exactly one.
    pub fn only_element(&self) -> Option<T> {
        match (self.direct(), self.children()) {
            ([only], []) => Some(only.clone()),
            ([_, _, ..], _) => None,
            _ => <[T; 1]>::try_from(self.to_vec()).ok().map(|[only]| only),
        }
    }
}

fn remove_repeats<T: Clone + Eq + Hash>(elements: &mut Vec<T>) {
    const SHORT: usize = 12;
    if elements.len() <= SHORT && !(1..elements.len()).any(|i| elements[..i].contains(&elements[i])) {
        return;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(elements.len(), Default::default());
    elements.retain(|element| seen.insert(element.clone()));
}

// A chain of nodes is as long as the user's dependency chain, so it must not be freed by recursion.
impl<T> Drop for Node<T> {
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.children).into_vec();
        while let Some(orphan) = orphans.pop() {
            if let Some(mut node) = orphan.node.and_then(Arc::into_inner) {
                orphans.extend(std::mem::take(&mut node.children));
            }
        }
    }
}

impl<T> Clone for Depset<T> {
    fn clone(&self) -> Self {
        Self { order: self.order, node: self.node.clone() }
    }
}

impl<T> Default for Depset<T> {
    fn default() -> Self {
        Self::empty()
    }
}

impl<T> PartialEq for Depset<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl<T> Eq for Depset<T> {}

impl<T> Hash for Depset<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl<T: Clone + Eq + Hash> FromIterator<T> for Depset<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::new(Order::Default, elements.into_iter().collect(), Vec::new())
    }
}

impl<T: Clone + Eq + Hash + fmt::Debug> fmt::Debug for Depset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.to_vec()).finish()
    }
}

/// Gathers the parts of one [`Depset`] node.
#[derive(Clone)]
pub struct DepsetBuilder<T> {
    direct: Vec<T>,
    children: Vec<Depset<T>>,
}

impl<T> Default for DepsetBuilder<T> {
    fn default() -> Self {
        Self { direct: Vec::new(), children: Vec::new() }
    }
}

impl<T: Clone + Eq + Hash> DepsetBuilder<T> {
    pub fn add(&mut self, element: T) -> &mut Self {
        self.direct.push(element);
        self
    }

    pub fn add_all(&mut self, elements: impl IntoIterator<Item = T>) -> &mut Self {
        self.direct.extend(elements);
        self
    }

    pub fn add_set(&mut self, set: &Depset<T>) -> &mut Self {
        if !set.is_empty() {
            self.children.push(set.clone());
        }
        self
    }

    /// Leaves the builder empty.
    pub fn build(&mut self) -> Depset<T> {
        Depset::new(Order::Default, std::mem::take(&mut self.direct), std::mem::take(&mut self.children))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diamond(order: Order) -> String {
        let bottom = Depset::new(order, vec!['a', 'b'], vec![]);
        let left = Depset::new(order, vec!['l'], vec![bottom.clone()]);
        let right = Depset::new(order, vec!['r'], vec![bottom]);
        Depset::new(order, vec!['x', 'y'], vec![left, right]).to_vec().into_iter().collect()
    }

    #[test]
    fn each_order_lists_a_diamond_its_own_way() {
        assert_eq!(diamond(Order::Default), "ablrxy");
        assert_eq!(diamond(Order::Postorder), "ablrxy");
        assert_eq!(diamond(Order::Preorder), "xylabr");
        assert_eq!(diamond(Order::Topological), "xylrab");
    }

    #[test]
    fn a_union_of_one_set_is_that_set() {
        let set: Depset<_> = [1, 2, 1].into_iter().collect();
        assert_eq!(set.to_vec(), [1, 2]);
        assert_eq!(Depset::union([Depset::empty(), set.clone(), set.clone()]), set);
    }

    #[test]
    fn a_long_chain_is_listed_and_freed_without_recursion() {
        let chain = (0..200_000).fold(Depset::empty(), |below, i| Depset::new(Order::Default, vec![i], vec![below]));
        assert_eq!(chain.to_vec().len(), 200_000);
    }
}
