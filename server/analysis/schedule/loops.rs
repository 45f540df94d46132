//! The loops that waves ran, from the instructions' hits alone.
//!
//! A loop is a strongly connected component of the edges that were taken, so a backward branch need not make one.
//! Its header is the block that is entered most often from outside, and need not come first in the listing.
//! Deleting the edges into the header and looking again gives the inner loops. The wave files add each pass's time,
//! in `waits/passes.rs`.

mod graph;

use std::cmp::Reverse;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use self::graph::{Graph, reliable_hits};
use crate::analysis::lines::cause::Cause;
use crate::gpu::{self, Class, Cycles, Flow};
use crate::trace::{Code, Function, RowIndex, Unit};

/// Loops that lie deeper count as part of the one around them.
pub const MOST_DEPTH: usize = 16;

/// An index into [`Loops::all`].
pub type LoopIndex = usize;

#[derive(Debug, Default)]
pub struct Loops {
    /// A loop comes right before those inside it.
    pub all: Vec<Loop>,
    /// By row. It is empty when there are no loops.
    innermost: Vec<Option<u32>>,
}

#[derive(Debug)]
pub struct Loop {
    pub header: RowIndex,
    pub parent: Option<LoopIndex>,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// Sorted, with those of inner loops.
    pub rows: Vec<RowIndex>,
    /// The branch whose source line stands for the loop: its most taken exit, or else its back edge.
    pub branch: RowIndex,
    pub cost: Cycles,
    /// The cost of the functions that it calls. `None` if calls from elsewhere may have caused part of that.
    pub called: Option<Cycles>,
    /// `None` where the hits leave it open.
    pub entries: Option<u64>,
    pub passes: u64,
    /// The last visit of the header only tests the condition, and is part of the pass before it.
    pub ends_with_test: bool,
    /// The matrix pipe's cycles, over all passes. `None` if an instruction's are unknown.
    pub matrix_cycles: Option<Cycles>,
}

impl Loops {
    /// `causes` is by row.
    pub fn find(code: &Code, causes: &[Cause]) -> Self {
        let mut loops = Self::default();
        if code.unit != Unit::Cycles || !code.has_addresses {
            return loops;
        }
        for function in &code.functions {
            let graph = Graph::new(code, function.rows.clone());
            let blocks: Vec<usize> = (0..graph.blocks.len()).collect();
            loops.add_within(&LoopSearch { code, causes, graph: &graph }, &blocks, None);
        }
        loops
    }

    /// A loop that makes all of its kernel's calls has all the cost of the functions. `functions` begins with the kernel.
    pub fn add_calls(&mut self, code: &Code, functions: &[&Function]) {
        let is_call = |&row: &RowIndex| code.ran(row) && code.rows[row].instruction.flow == Flow::Call;
        let calls: Vec<RowIndex> = functions[0].rows.clone().filter(is_call).collect();
        let Some(&first) = calls.first() else { return };
        let called: Vec<RowIndex> = functions[1..].iter().flat_map(|function| function.rows.clone()).collect();
        for index in self.all_around(first).collect::<Vec<_>>() {
            let found = &mut self.all[index];
            if calls.iter().all(|call| found.rows.binary_search(call).is_ok()) {
                found.called = Some(called.iter().map(|&row| code.cost(row)).sum());
                let own = matrix_cycles(code, &found.rows);
                found.matrix_cycles = own.zip(matrix_cycles(code, &called)).map(|(own, called)| own + called);
            }
        }
    }

    /// The innermost loop that holds a row.
    pub fn around(&self, row: RowIndex) -> Option<LoopIndex> {
        Some((*self.innermost.get(row)?)? as usize)
    }

    /// The loops that hold a row, from the innermost out.
    pub fn all_around(&self, row: RowIndex) -> impl Iterator<Item = LoopIndex> {
        std::iter::successors(self.around(row), |&index| self.all[index].parent)
    }

    /// `blocks` is sorted. With a parent, they are its blocks without its header.
    fn add_within(&mut self, search: &LoopSearch<'_>, blocks: &[usize], parent: Option<LoopIndex>) {
        let depth = parent.map_or(1, |parent| self.all[parent].depth + 1);
        if depth > MOST_DEPTH {
            return;
        }
        for mut body in search.cycles(blocks) {
            let header = search.header(&body);
            let found = search.describe(&body, header, parent, depth);
            // Address tracing writes its lanes in a loop, which is not the user's.
            if search.causes[found.header] == Cause::Instrumentation || found.cost.0 == 0 {
                continue;
            }
            let index = self.all.len();
            self.innermost.resize(search.code.rows.len(), None);
            for &row in &found.rows {
                self.innermost[row] = Some(index as u32);
            }
            self.all.push(found);
            body.retain(|&block| block != header);
            self.add_within(search, &body, Some(index));
            self.count_passes(search, index, header);
        }
    }

    /// A loop that tests at its top visits the header once more for each entry than it runs its body.
    fn count_passes(&mut self, search: &LoopSearch<'_>, index: LoopIndex, header: usize) {
        let found = &self.all[index];
        let own_rows = found.rows.iter().filter(|&&row| self.around(row) == Some(index));
        let mut hits: Vec<u64> = own_rows.filter_map(|&row| reliable_hits(search.code, row)).collect();
        hits.sort_unstable();
        let median = hits.get(hits.len().saturating_sub(1) / 2).copied();
        let visits = search.graph.blocks[header].hits.or(median).unwrap_or(0);
        let bodies = found.entries.and_then(|entries| visits.checked_sub(entries)).filter(|&bodies| bodies > 0);
        let ends_with_test = search.code.totals(found.branch).hits == visits && bodies.is_some() && median == bodies;

        let found = &mut self.all[index];
        found.ends_with_test = ends_with_test;
        found.passes = bodies.filter(|_| ends_with_test).unwrap_or(visits);
    }
}

/// One function, in which loops are looked for.
struct LoopSearch<'a> {
    code: &'a Code,
    causes: &'a [Cause],
    graph: &'a Graph,
}

impl LoopSearch<'_> {
    /// The strongly connected components among sorted `blocks` that have an edge. Each is sorted, and so are they.
    fn cycles(&self, blocks: &[usize]) -> Vec<Vec<usize>> {
        let mut taken = DiGraph::<usize, ()>::new();
        for &block in blocks {
            taken.add_node(block);
        }
        for (from, &block) in blocks.iter().enumerate() {
            for edge in self.graph.blocks[block].outgoing.iter().map(|&edge| &self.graph.edges[edge]) {
                if edge.count != Some(0)
                    && let Ok(to) = blocks.binary_search(&edge.to)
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
            self.entering(body, block)
                .map(|edge| self.graph.edges[edge].count.unwrap_or(1))
                .fold(0, u64::saturating_add)
        };
        body.iter().copied().max_by_key(|&block| (entries(block), Reverse(block))).unwrap_or(body[0])
    }

    fn branch(&self, body: &[usize], header: usize) -> RowIndex {
        let edges =
            || body.iter().flat_map(|&block| &self.graph.blocks[block].outgoing).map(|&edge| &self.graph.edges[edge]);
        let exits = edges().filter(|edge| body.binary_search(&edge.to).is_err() && edge.count != Some(0));
        let back_edges = edges().filter(|edge| edge.to == header);
        let edge = exits.max_by_key(|edge| edge.count).or_else(|| back_edges.max_by_key(|edge| edge.count));
        match edge.and_then(|edge| edge.from) {
            Some(block) => self.graph.blocks[block].rows.end - 1,
            None => self.graph.blocks[header].rows.start,
        }
    }

    /// The passes are left to count, once the inner loops are known.
    fn describe(&self, body: &[usize], header: usize, parent: Option<LoopIndex>, depth: usize) -> Loop {
        let rows: Vec<RowIndex> = body.iter().flat_map(|&block| self.graph.blocks[block].rows.clone()).collect();
        let header_rows = self.graph.blocks[header].rows.clone();
        let calls = rows.iter().any(|&row| self.code.rows[row].instruction.flow == Flow::Call);
        Loop {
            // Passes are timed by the header's records, so it must be an instruction that leaves one.
            header: header_rows.clone().find(|&row| self.code.ran(row)).unwrap_or(header_rows.start),
            parent,
            depth,
            branch: self.branch(body, header),
            cost: rows.iter().map(|&row| self.code.cost(row)).sum(),
            entries: self.graph.sum(body.iter().flat_map(|&block| self.entering(body, block))),
            passes: 0,
            ends_with_test: false,
            called: (!calls).then_some(Cycles::ZERO),
            matrix_cycles: matrix_cycles(self.code, &rows).filter(|_| !calls),
            rows,
        }
    }
}

/// How long some rows kept the matrix pipes busy. `None` if an instruction's time is unknown.
pub fn matrix_cycles(code: &Code, rows: &[RowIndex]) -> Option<Cycles> {
    let mut busy = Cycles::ZERO;
    for &row in rows {
        if code.rows[row].instruction.class == Class::Matrix && code.ran(row) {
            let cycles = gpu::matrix::cycles(&code.rows[row].instruction, &code.families)?;
            busy += Cycles(code.totals(row).hits.saturating_mul(cycles.into()));
        }
    }
    Some(busy)
}

#[cfg(test)]
mod tests;
