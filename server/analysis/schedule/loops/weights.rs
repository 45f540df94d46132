//! How often each block of a function ran, and each edge between them was taken.
//!
//! A trace counts instructions and not edges. But what flows into a block equals its hits, and so does what flows
//! out, so a block with one unknown edge on either side settles that edge.

use std::ops::Range;

use crate::program::graph::Graph;
use crate::trace::{Code, Function, RowIndex};

pub struct WeighedGraph {
    /// The blocks that can run.
    pub graph: Graph,
    /// By block. `None` when it holds only instructions whose hits cannot be trusted.
    pub hits: Vec<Option<u64>>,
    /// By edge. `None` where the hits leave it open.
    pub counts: Vec<Option<u64>>,
}

/// RDNA leaves hints and some waits unrecorded.
pub fn reliable_hits(code: &Code, row: RowIndex) -> Option<u64> {
    let is_unrecorded = !code.ran(row) && code.rows[row].instruction.may_be_untraced();
    Some(code.totals.as_ref()?[row].executions()).filter(|_| !is_unrecorded)
}

impl WeighedGraph {
    pub fn new(code: &Code, function: &Function) -> Self {
        let hits = |rows: &Range<RowIndex>| rows.clone().filter_map(|row| reliable_hits(code, row)).max();
        let graph = match code.totals {
            Some(_) => Graph::new(code, function, |rows| hits(rows) != Some(0)),
            None => code.graph(function),
        };
        let hits = graph.blocks.iter().map(|block| hits(&block.rows)).collect();
        let mut weighed = Self { hits, counts: vec![None; graph.edges.len()], graph };
        weighed.solve();
        weighed
    }

    fn solve(&mut self) {
        let mut unsettled: Vec<usize> = (0..self.hits.len()).rev().collect();
        while let Some(index) = unsettled.pop() {
            let sides = [&self.graph.blocks[index].incoming, &self.graph.blocks[index].outgoing];
            let whole_side = |side: &Vec<usize>| self.sum(side.iter().copied()).filter(|_| !side.is_empty());
            let Some(hits) = self.hits[index].or_else(|| sides.into_iter().find_map(whole_side)) else { continue };
            for side in sides {
                let mut unknown = side.iter().filter(|&&edge| self.counts[edge].is_none());
                let (Some(&edge), None) = (unknown.next(), unknown.next()) else { continue };
                let known = self.sum(side.iter().copied().filter(|&other| other != edge)).unwrap_or(0);
                // The counts of a trace that was cut short need not add up.
                self.counts[edge] = Some(hits.saturating_sub(known));
                unsettled.push(self.graph.edges[edge].to);
                unsettled.extend(self.graph.edges[edge].from);
            }
        }
    }

    /// `None` if one of the edges is unknown.
    pub fn sum(&self, mut edges: impl Iterator<Item = usize>) -> Option<u64> {
        edges.try_fold(0u64, |sum, edge| Some(sum.saturating_add(self.counts[edge]?)))
    }
}
