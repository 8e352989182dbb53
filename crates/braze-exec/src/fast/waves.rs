//! The compiles that wait for each other: those that have equally many compiled tools behind their inputs.
//!
//! None of a wave's compiles can need another's object, so waiting for all of them closes no circle.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::cpp_source;
use crate::graph::{Graph, NodeId};

/// Collects what a known number of turns bring.
pub struct Meeting<T> {
    absent: usize,
    present: Vec<T>,
}

impl<T> Meeting<T> {
    pub fn of(count: usize) -> Self {
        Self { absent: count, present: Vec::new() }
    }

    /// Gives all to the last that comes, and nothing to the others.
    pub fn arrive(&mut self, guest: Option<T>) -> Vec<T> {
        self.present.extend(guest);
        self.absent -= 1;
        if self.absent == 0 { std::mem::take(&mut self.present) } else { Vec::new() }
    }
}

pub struct Waves<T> {
    /// By node.
    depths: Vec<u32>,
    is_awaited: Vec<AtomicBool>,
    meetings: Mutex<BTreeMap<u32, Meeting<T>>>,
}

impl<T> Waves<T> {
    pub fn new(graph: &Graph) -> Self {
        let is_compile =
            |node| graph.action(node).is_some_and(|it| it.spawn().is_some_and(|spawn| cpp_source(it, spawn).is_some()));
        let is_awaited: Vec<bool> = graph.nodes().map(is_compile).collect();
        let mut depths = vec![0; graph.len()];
        for &node in graph.order() {
            for &need in graph.needs(node) {
                let beyond_need = depths[need as usize] + u32::from(is_awaited[need as usize]);
                depths[node as usize] = depths[node as usize].max(beyond_need);
            }
        }
        let mut meetings = BTreeMap::new();
        for (&depth, _) in depths.iter().zip(&is_awaited).filter(|(_, is_awaited)| **is_awaited) {
            meetings.entry(depth).or_insert_with(|| Meeting::of(0)).absent += 1;
        }
        Self {
            depths,
            is_awaited: is_awaited.into_iter().map(AtomicBool::new).collect(),
            meetings: Mutex::new(meetings),
        }
    }

    pub fn awaits(&self, node: NodeId) -> bool {
        self.is_awaited[node as usize].load(Ordering::Relaxed)
    }

    /// `None` is for a compile that takes no part.
    pub fn arrive(&self, node: NodeId, guest: Option<T>) -> Vec<T> {
        self.is_awaited[node as usize].store(false, Ordering::Relaxed);
        let mut meetings = self.meetings.lock();
        meetings.entry(self.depths[node as usize]).or_insert_with(|| Meeting::of(1)).arrive(guest)
    }

    /// Gives those of the first wave that has any waiting.
    pub fn give_up_waiting(&self) -> Vec<T> {
        let mut meetings = self.meetings.lock();
        let first = meetings.values_mut().find(|meeting| !meeting.present.is_empty());
        first.map(|meeting| std::mem::take(&mut meeting.present)).unwrap_or_default()
    }
}
