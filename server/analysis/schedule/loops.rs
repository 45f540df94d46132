//! A program's loops, weighed by the instructions' totals. The wave files add each pass's time, in `wave_pass/loop_passes.rs`.

mod weights;

use self::weights::{WeighedGraph, reliable_hits};
use crate::analysis::lines::cause::Cause;
use crate::gpu::{self, Class, Cycles, Flow};
use crate::trace::{Code, Function, RowIndex, Unit};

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
    /// These three are those of its [`LoopShape`](crate::program::loops::LoopShape).
    pub depth: usize,
    pub rows: Vec<RowIndex>,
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
        if code.unit != Unit::Cycles {
            return loops;
        }
        for function in &code.functions {
            loops.add_function(code, causes, &WeighedGraph::new(code, function));
        }
        loops
    }

    /// A loop that makes all of its kernel's calls has all the cost of the functions. `functions` begins with the kernel.
    pub fn add_calls(&mut self, code: &Code, functions: &[&Function]) {
        let calls: Vec<RowIndex> = code.with_flow(functions[0], Flow::Call).filter(|&row| code.ran(row)).collect();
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

    fn add_function(&mut self, code: &Code, causes: &[Cause], weighed: &WeighedGraph) {
        let mut visits = Vec::new();
        for shape in weighed.graph.loops(|edge| weighed.counts[edge]) {
            let block = &weighed.graph.blocks[shape.header].rows;
            // Passes are timed by the header's records, so it must be an instruction that leaves one.
            let header = block.clone().find(|&row| code.can_run(row)).unwrap_or(block.start);
            let parent = self.around(header);
            let cost: Cycles = shape.rows.iter().map(|&row| code.cost(row)).sum();
            let is_measured = code.totals.is_some();
            let is_in_skipped = parent.map_or(0, |parent| self.all[parent].depth) + 1 < shape.depth;
            // Address tracing writes its lanes in a loop, which is not the user's.
            if is_in_skipped || causes[header] == Cause::Instrumentation || (is_measured && cost.0 == 0) {
                continue;
            }
            self.innermost.resize(code.rows.len(), None);
            for &row in &shape.rows {
                self.innermost[row] = Some(self.all.len() as u32);
            }
            visits.push((self.all.len(), weighed.hits[shape.header]));
            let calls = shape.rows.iter().any(|&row| code.rows[row].instruction.flow == Flow::Call);
            self.all.push(Loop {
                header,
                parent,
                depth: shape.depth,
                branch: shape.branch,
                cost,
                entries: weighed.sum(shape.entering.into_iter()),
                passes: 0,
                ends_with_test: false,
                called: (!calls).then_some(Cycles::ZERO),
                matrix_cycles: matrix_cycles(code, &shape.rows).filter(|_| is_measured && !calls),
                rows: shape.rows,
            });
        }
        for (index, visits) in visits {
            self.count_passes(code, index, visits);
        }
    }

    /// A loop that tests at its top visits the header once more for each entry than it runs its body.
    fn count_passes(&mut self, code: &Code, index: LoopIndex, visits: Option<u64>) {
        let found = &self.all[index];
        let own_rows = found.rows.iter().filter(|&&row| self.around(row) == Some(index));
        let mut hits: Vec<u64> = own_rows.filter_map(|&row| reliable_hits(code, row)).collect();
        hits.sort_unstable();
        let median = hits.get(hits.len().saturating_sub(1) / 2).copied();
        let visits = visits.or(median).unwrap_or(0);
        let bodies = found.entries.and_then(|entries| visits.checked_sub(entries)).filter(|&bodies| bodies > 0);
        let ends_with_test = code.totals(found.branch).hits == visits && bodies.is_some() && median == bodies;

        let found = &mut self.all[index];
        found.ends_with_test = ends_with_test;
        found.passes = bodies.filter(|_| ends_with_test).unwrap_or(visits);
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
