//! Finds the loops of a graph.
//!
//! A loop is a strongly connected component, so a backward branch need not make one. Its header is the block that is
//! entered most often from outside, and need not come first in the listing. Deleting the header and looking again
//! gives the inner loops.

use std::cmp::Reverse;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::RowIndex;
use super::graph::Graph;

/// Loops that lie deeper count as part of the one around them.
pub const MOST_DEPTH: usize = 16;

pub struct LoopShape {
    /// A block.
    pub header: usize,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// Sorted, with those of inner loops.
    pub rows: Vec<RowIndex>,
    /// The branch whose source line stands for the loop: its most taken exit, or else its back edge.
    pub branch: RowIndex,
    /// The edges that lead into it.
    pub entering: Vec<usize>,
}

impl Graph {
    /// Each comes right before those inside it. `count` tells how often an edge was taken, where that is known.
    /// An edge that was never taken makes no loop.
    pub fn loops(&self, count: impl Fn(usize) -> Option<u64>) -> Vec<LoopShape> {
        let mut loops = Vec::new();
        LoopSearch { graph: self, count }.add_within(&Vec::from_iter(0..self.blocks.len()), 1, &mut loops);
        loops
    }
}

struct LoopSearch<'a, Count> {
    graph: &'a Graph,
    count: Count,
}

impl<Count: Fn(usize) -> Option<u64>> LoopSearch<'_, Count> {
    fn add_within(&self, blocks: &[usize], depth: usize, loops: &mut Vec<LoopShape>) {
        for mut body in self.cycles(blocks) {
            let header = self.header(&body);
            let rows = body.iter().flat_map(|&block| self.graph.blocks[block].rows.clone()).collect();
            let entering = body.iter().flat_map(|&block| self.entering(&body, block)).collect();
            loops.push(LoopShape { header, depth, rows, branch: self.branch(&body, header), entering });
            body.retain(|&block| block != header);
            if depth < MOST_DEPTH {
                self.add_within(&body, depth + 1, loops);
            }
        }
    }

    /// The strongly connected components among sorted `blocks` that have an edge. Each is sorted, and so are they.
    fn cycles(&self, blocks: &[usize]) -> Vec<Vec<usize>> {
        let mut taken = DiGraph::<usize, ()>::new();
        for &block in blocks {
            taken.add_node(block);
        }
        for (from, &block) in blocks.iter().enumerate() {
            for &edge in &self.graph.blocks[block].outgoing {
                if (self.count)(edge) != Some(0)
                    && let Ok(to) = blocks.binary_search(&self.graph.edges[edge].to)
                {
                    taken.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
                }
            }
        }
        let mut cycles = Vec::new();
        for component in kosaraju_scc(&taken) {
            if component.len() > 1 || taken.contains_edge(component[0], component[0]) {
                let mut body: Vec<usize> = component.into_iter().map(|node| taken[node]).collect();
                body.sort_unstable();
                cycles.push(body);
            }
        }
        cycles.sort();
        cycles
    }

    /// The edges that lead to a block of `body` from outside it.
    fn entering(&self, body: &[usize], block: usize) -> impl Iterator<Item = usize> {
        let is_outside = |from: Option<usize>| from.is_none_or(|from| body.binary_search(&from).is_err());
        self.graph.blocks[block].incoming.iter().copied().filter(move |&edge| is_outside(self.graph.edges[edge].from))
    }

    fn header(&self, body: &[usize]) -> usize {
        // An edge of unknown count is taken to have been used, if only once.
        let entries = |block: usize| {
            self.entering(body, block).map(|edge| (self.count)(edge).unwrap_or(1)).fold(0, u64::saturating_add)
        };
        body.iter().copied().max_by_key(|&block| (entries(block), Reverse(block))).unwrap_or(body[0])
    }

    fn branch(&self, body: &[usize], header: usize) -> RowIndex {
        let Self { graph: Graph { blocks, edges }, count } = self;
        let outgoing = || body.iter().flat_map(|&block| blocks[block].outgoing.iter().copied());
        let exits = outgoing().filter(|&edge| body.binary_search(&edges[edge].to).is_err() && count(edge) != Some(0));
        let back_edges = outgoing().filter(|&edge| edges[edge].to == header);
        let edge = exits.max_by_key(|&edge| count(edge)).or_else(|| back_edges.max_by_key(|&edge| count(edge)));
        edge.and_then(|edge| edges[edge].from).map_or(blocks[header].rows.start, |block| blocks[block].rows.end - 1)
    }
}
