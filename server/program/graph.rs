//! A function's basic blocks, and the edges between them.

use std::ops::Range;

use super::{Function, Program, RowIndex};
use crate::gpu::Flow;

/// The calling convention keeps the return address in this scalar register and the next.
const RETURN_ADDRESS: u16 = 30;

pub struct Graph {
    /// In listing order. Waves enter at the first.
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

pub struct Block {
    pub rows: Range<RowIndex>,
    /// Indexes into the edges.
    pub incoming: Vec<usize>,
    pub outgoing: Vec<usize>,
}

pub struct Edge {
    /// `None` for the function's entry.
    pub from: Option<usize>,
    pub to: usize,
}

impl Program {
    /// The blocks of a function that some path from its entry leads to.
    pub fn graph(&self, function: &Function) -> Graph {
        let all = Graph::new(self, function, |_| true);
        let mut is_reached = vec![false; function.rows.len()];
        let mut open: Vec<&Edge> = all.edges.iter().take(1).collect();
        while let Some(edge) = open.pop() {
            let block = &all.blocks[edge.to];
            let last = &self.rows[block.rows.end - 1].instruction;
            let is_long = last.flow == Flow::Return && last.operand(0).scalar() != Some(RETURN_ADDRESS);
            // A long branch can lead anywhere, and so can one whose target is unknown.
            if is_long || (last.branch_operand().is_some() && self.branch_target(block.rows.end - 1).is_none()) {
                return all;
            }
            if !std::mem::replace(&mut is_reached[block.rows.start - function.rows.start], true) {
                open.extend(block.outgoing.iter().map(|&edge| &all.edges[edge]));
            }
        }
        Graph::new(self, function, |rows| is_reached[rows.start - function.rows.start])
    }
}

impl Graph {
    /// The graph of those of a function's blocks that are to be kept.
    pub fn new(program: &Program, function: &Function, keep: impl Fn(&Range<RowIndex>) -> bool) -> Self {
        let mut starts = vec![function.rows.start, function.rows.end];
        for row in function.rows.clone() {
            if !matches!(program.rows[row].instruction.flow, Flow::Next | Flow::Call | Flow::Trap) {
                starts.push(row + 1);
                starts.extend(program.branch_target(row));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let kept = starts.windows(2).map(|pair| pair[0]..pair[1]).filter(keep);
        let blocks = kept.map(|rows| Block { rows, incoming: Vec::new(), outgoing: Vec::new() }).collect();
        let mut graph = Self { blocks, edges: Vec::new() };
        if !graph.blocks.is_empty() {
            graph.add_edge(None, 0);
        }
        for from in 0..graph.blocks.len() {
            for row in program.successors(graph.blocks[from].rows.end - 1) {
                if let Ok(to) = graph.blocks.binary_search_by_key(&row, |block| block.rows.start) {
                    graph.add_edge(Some(from), to);
                }
            }
        }
        graph
    }

    fn add_edge(&mut self, from: Option<usize>, to: usize) {
        if let Some(from) = from {
            self.blocks[from].outgoing.push(self.edges.len());
        }
        self.blocks[to].incoming.push(self.edges.len());
        self.edges.push(Edge { from, to });
    }
}
