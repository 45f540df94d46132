//! A function's basic blocks that ran, and how often each edge between them was taken.
//!
//! A trace counts instructions and not edges. But what flows into a block equals its hits, and so does what flows
//! out, so a block with one unknown edge on either side settles that edge.

use std::ops::Range;

use crate::gpu::Flow;
use crate::trace::{Code, RowIndex};

pub struct Graph {
    /// In listing order.
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

pub struct Block {
    pub rows: Range<RowIndex>,
    /// `None` when it holds only instructions whose hits cannot be trusted.
    pub hits: Option<u64>,
    /// Indexes into the edges.
    pub incoming: Vec<usize>,
    pub outgoing: Vec<usize>,
}

pub struct Edge {
    /// `None` for the function's entry.
    pub from: Option<usize>,
    pub to: usize,
    /// `None` where the hits leave it open.
    pub count: Option<u64>,
}

/// RDNA leaves hints and some waits unrecorded.
pub fn reliable_hits(code: &Code, row: RowIndex) -> Option<u64> {
    let is_unrecorded = !code.ran(row) && code.rows[row].instruction.may_be_untraced();
    (!is_unrecorded).then_some(code.totals(row).executions())
}

impl Graph {
    pub fn new(code: &Code, function: Range<RowIndex>) -> Self {
        let mut graph = Self { blocks: blocks(code, function), edges: Vec::new() };
        if !graph.blocks.is_empty() {
            graph.add_edge(None, 0);
        }
        for from in 0..graph.blocks.len() {
            let last = graph.blocks[from].rows.end - 1;
            let flow = code.rows[last].instruction.flow;
            let falls_through = !matches!(flow, Flow::Jump { .. } | Flow::Return | Flow::End);
            let next = falls_through.then_some(last + 1);
            let target = code.branch_target(last).filter(|&target| Some(target) != next);
            for row in [next, target].into_iter().flatten() {
                if let Ok(to) = graph.blocks.binary_search_by_key(&row, |block| block.rows.start) {
                    graph.add_edge(Some(from), to);
                }
            }
        }
        graph.solve();
        graph
    }

    fn add_edge(&mut self, from: Option<usize>, to: usize) {
        if let Some(from) = from {
            self.blocks[from].outgoing.push(self.edges.len());
        }
        self.blocks[to].incoming.push(self.edges.len());
        self.edges.push(Edge { from, to, count: None });
    }

    fn solve(&mut self) {
        let mut unsettled: Vec<usize> = (0..self.blocks.len()).rev().collect();
        while let Some(index) = unsettled.pop() {
            let block = &self.blocks[index];
            let sides = [&block.incoming, &block.outgoing];
            let whole_side = |side: &Vec<usize>| self.sum(side.iter().copied()).filter(|_| !side.is_empty());
            let Some(hits) = block.hits.or_else(|| sides.into_iter().find_map(whole_side)) else { continue };
            for side in sides {
                let mut unknown = side.iter().filter(|&&edge| self.edges[edge].count.is_none());
                let (Some(&edge), None) = (unknown.next(), unknown.next()) else { continue };
                let known = self.sum(side.iter().copied().filter(|&other| other != edge)).unwrap_or(0);
                let edge = &mut self.edges[edge];
                // The counts of a trace that was cut short need not add up.
                edge.count = Some(hits.saturating_sub(known));
                unsettled.push(edge.to);
                unsettled.extend(edge.from);
            }
        }
    }

    /// `None` if one of the edges is unknown.
    pub fn sum(&self, mut edges: impl Iterator<Item = usize>) -> Option<u64> {
        edges.try_fold(0u64, |sum, edge| Some(sum.saturating_add(self.edges[edge].count?)))
    }
}

fn blocks(code: &Code, function: Range<RowIndex>) -> Vec<Block> {
    let mut starts = vec![function.start, function.end];
    for row in function.clone() {
        if !matches!(code.rows[row].instruction.flow, Flow::Next | Flow::Call | Flow::Trap) {
            starts.push(row + 1);
            starts.extend(code.branch_target(row));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let mut blocks = Vec::new();
    for pair in starts.windows(2) {
        let rows = pair[0]..pair[1];
        let hits = rows.clone().filter_map(|row| reliable_hits(code, row)).max();
        if hits != Some(0) {
            blocks.push(Block { rows, hits, incoming: Vec::new(), outgoing: Vec::new() });
        }
    }
    blocks
}
