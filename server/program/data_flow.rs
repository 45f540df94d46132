//! Carries sets of registers along the edges of a graph, until none grows.

use std::collections::BinaryHeap;

use crate::gpu::RegisterSet;

/// Each edge leads from one node to another. They are numbered from 0, and mostly in the order in which they run.
pub struct DataFlow {
    nodes: usize,
    /// Sorted.
    edges: Vec<(usize, usize)>,
    reversed: Vec<(usize, usize)>,
}

impl DataFlow {
    pub fn new(nodes: usize, mut edges: Vec<(usize, usize)>) -> Self {
        edges.sort_unstable();
        edges.dedup();
        let mut reversed: Vec<_> = edges.iter().map(|&(from, to)| (to, from)).collect();
        reversed.sort_unstable();
        Self { nodes, edges, reversed }
    }

    /// By node, what holds before it. `transfer` makes of that what holds after it.
    pub fn forward(&self, transfer: impl Fn(usize, RegisterSet) -> RegisterSet) -> Vec<RegisterSet> {
        self.solve(&self.edges, |node| self.nodes - node, transfer)
    }

    /// By node, what holds after it. `transfer` makes of that what holds before it.
    pub fn backward(&self, transfer: impl Fn(usize, RegisterSet) -> RegisterSet) -> Vec<RegisterSet> {
        self.solve(&self.reversed, |node| node, transfer)
    }

    pub fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        ends(&self.reversed, node)
    }

    fn solve(
        &self,
        edges: &[(usize, usize)],
        urgency: impl Fn(usize) -> usize,
        transfer: impl Fn(usize, RegisterSet) -> RegisterSet,
    ) -> Vec<RegisterSet> {
        let mut sets = vec![RegisterSet::EMPTY; self.nodes];
        let mut is_open = vec![true; self.nodes];
        let mut open: BinaryHeap<_> = (0..self.nodes).map(|node| (urgency(node), node)).collect();
        while let Some((_, node)) = open.pop() {
            is_open[node] = false;
            let passed = transfer(node, sets[node]);
            for next in ends(edges, node) {
                if !(passed - sets[next]).is_empty() {
                    sets[next] |= passed;
                    if !std::mem::replace(&mut is_open[next], true) {
                        open.push((urgency(next), next));
                    }
                }
            }
        }
        sets
    }
}

fn ends(edges: &[(usize, usize)], from: usize) -> impl Iterator<Item = usize> {
    let first = edges.partition_point(|edge| edge.0 < from);
    edges[first..].iter().take_while(move |edge| edge.0 == from).map(|edge| edge.1)
}
