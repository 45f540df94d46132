//! Walks one wave through code that nothing traced.

use super::map::{Coverage, Map};
use crate::analysis::addresses::derived::footprint::Footprints;
use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::replay::slice::Sliced;
use crate::analysis::addresses::derived::replay::{Replay, ReplayEnd, Replayer, WaveStart};
use crate::analysis::addresses::derived::symbolic::machine::{Machine, Snapshot, Widening};
use crate::analysis::schedule::loops::LoopIndex;
use crate::gpu::{BranchCondition, Flow};
use crate::program::RowIndex;

/// How many passes of a loop are walked as they are, if its exit is unknown, and if it is known.
const OPEN_PASSES: u32 = 2;
const KNOWN_PASSES: u32 = 32;
/// A nest of loops that has taken this many instructions gets no more than the fewer of those.
const NEST_INSTRUCTIONS: usize = 50_000;
/// A loop that has not ended by then never will.
const MOST_PASSES: u32 = 2 * KNOWN_PASSES;

/// All the walks of one wave.
pub struct Walker<'a> {
    program: &'a Prepared<'a>,
    map: &'a Map<'a>,
    /// By site: the executions on real paths, and those that stand for any pass of a loop.
    exact: Vec<Footprints>,
    general: Vec<Footprints>,
    /// The instructions that no walk gets past, each with its block.
    stops: Vec<(RowIndex, usize)>,
    steps: usize,
    budget: usize,
    is_capped: bool,
    /// A walk has left a loop that might have gone on.
    has_left_early: bool,
}

/// One of them.
struct Walk<'a, 'b> {
    replayer: Replayer<'a>,
    coverage: &'b mut Coverage<'a>,
    /// The loops that it is in, the outermost first.
    nest: Vec<Visit>,
    /// It leaves no loop before it has run a pass that stands for any.
    generalises: bool,
    /// Its registers have been widened.
    is_general: bool,
}

/// A walk's stay in one loop.
#[derive(Default)]
struct Visit {
    index: LoopIndex,
    first_step: usize,
    /// Those before the present one.
    passes: u32,
    has_open_exit: bool,
    /// These two are of the present pass.
    has_accessed: bool,
    has_chosen: bool,
    at_header: Option<Snapshot>,
    widening: Option<Widening>,
    /// How many passes in a row have ended within what they began with.
    stable_passes: u32,
    stands_for_all: bool,
}

impl<'a> Walker<'a> {
    /// Also tells whether the walks ended before they had seen all.
    pub fn run(
        program: &'a Prepared<'a>,
        sliced: &'a Sliced,
        map: &'a Map<'a>,
        start: &WaveStart,
        budget: usize,
        assumes_in_bounds: bool,
    ) -> (Replay, bool) {
        let exact = vec![Footprints::default(); program.sites.len()];
        let (general, stops) = (exact.clone(), Vec::new());
        let mut walker =
            Self { program, map, exact, general, stops, steps: 0, budget, is_capped: false, has_left_early: false };
        let mut saw_bounds_check = false;
        for generalises in [false, true] {
            let mut coverage = Coverage::new(map);
            while (!generalises || walker.has_left_early) && walker.steps < budget && coverage.begin_walk() {
                let mut replayer = Replayer::new(program, start);
                replayer.sliced = Some(sliced);
                replayer.machine.assumes_in_bounds = assumes_in_bounds;
                replayer.machine.remember_comparisons();
                let mut walk =
                    Walk { replayer, coverage: &mut coverage, nest: Vec::new(), generalises, is_general: false };
                let mut edge = Some(0);
                while let Some(next) = edge {
                    edge = walker.run_block(&mut walk, next);
                }
                saw_bounds_check |= walk.replayer.machine.saw_bounds_check.get();
            }
        }
        let is_capped = walker.is_capped || walker.steps >= budget;
        (walker.finish(is_capped, saw_bounds_check), is_capped)
    }

    fn finish(mut self, is_capped: bool, saw_bounds_check: bool) -> Replay {
        let blocks = &self.map.graph.blocks;
        let is_after_stop = self.map.after(self.stops.iter().map(|&(_, block)| block));
        for ((exact, general), row) in self.exact.iter_mut().zip(self.general).zip(&self.program.sites) {
            exact.generalise(general);
            let block = blocks.partition_point(|block| block.rows.end <= *row);
            exact.is_partial |= is_capped || is_after_stop.get(block) == Some(&true);
        }
        let ending = self.stops.first().map_or(ReplayEnd::Finished, |&(row, _)| ReplayEnd::UnknownOpcode(row));
        Replay { footprints: self.exact, ending, saw_bounds_check }
    }

    /// Runs the block that an edge leads to, and gives the edge to go on by.
    fn run_block(&mut self, walk: &mut Walk<'a, '_>, edge: usize) -> Option<usize> {
        let (map, code) = (self.map, self.program.code);
        let block = map.graph.edges[edge].to;
        let rows = map.graph.blocks[block].rows.clone();
        walk.coverage.take(edge);
        if !map.leads_to_site[block] || self.steps >= self.budget || !self.arrive(walk, rows.start) {
            return None;
        }
        self.steps += rows.len();
        let footprints = if walk.is_general { &mut self.general } else { &mut self.exact };
        let mut has_accessed = false;
        for row in rows.clone() {
            let is_modelled = match code.rows[row].instruction.flow {
                // Older compilers begin with a trap, which hardware that preloads arguments skips.
                Flow::Trap if edge == 0 && row == rows.start => true,
                Flow::Trap | Flow::End => return None,
                Flow::Call | Flow::Return => false,
                Flow::Jump | Flow::Branch { .. } => code.branch_target(row).is_some(),
                Flow::Next => walk.replayer.step(row, |site, footprint| {
                    has_accessed = true;
                    footprints[site].add(footprint, 1);
                }),
            };
            if !is_modelled {
                self.stops.push((row, block));
                return None;
            }
        }
        walk.nest.iter_mut().for_each(|visit| visit.has_accessed |= has_accessed);

        let last = rows.end - 1;
        let (next, target) = (map.edge(block, rows.end), code.branch_target(last).and_then(|to| map.edge(block, to)));
        match (code.rows[last].instruction.flow, next, target) {
            (Flow::Branch { condition }, Some(next), Some(target)) if next != target => {
                walk.replayer.machine.row = last;
                self.branch(walk, block, condition, [next, target])
            }
            _ => target.or(next),
        }
    }

    /// `edges` are those of the branch when it is not taken, and when it is.
    fn branch(
        &mut self,
        walk: &mut Walk<'a, '_>,
        block: usize,
        condition: BranchCondition,
        edges: [usize; 2],
    ) -> Option<usize> {
        let edge = match walk.replayer.machine.predict_branch(condition) {
            Some(is_taken) => edges[usize::from(is_taken)],
            None => self.choose(walk, block, edges),
        };
        walk.replayer.machine.follow_branch(condition, edge == edges[1]).then_some(edge)
    }

    fn choose(&mut self, walk: &mut Walk<'a, '_>, block: usize, edges: [usize; 2]) -> usize {
        walk.coverage.offer(edges);
        for visit in &mut walk.nest {
            let (stay, exit) = match edges.map(|edge| self.map.is_in(visit.index, self.map.end_of(edge))) {
                [true, false] => (edges[0], edges[1]),
                [false, true] => (edges[1], edges[0]),
                _ => continue,
            };
            visit.has_open_exit = true;
            // A test at the top of a loop comes before its pass.
            let passes = visit.passes + u32::from(visit.has_accessed);
            let has_had_enough = !walk.generalises && visit.widening.is_none() && passes >= OPEN_PASSES;
            let leaves = visit.stands_for_all || has_had_enough || walk.coverage.is_overdue(exit);
            self.has_left_early |= leaves && !visit.stands_for_all;
            return if leaves { exit } else { stay };
        }
        walk.nest.iter_mut().for_each(|visit| visit.has_chosen = true);
        walk.coverage.choose(block, edges)
    }

    /// Follows the walk into loops, round them and out. It is false for a loop without end.
    fn arrive(&mut self, walk: &mut Walk<'a, '_>, row: RowIndex) -> bool {
        let loops = self.map.loops;
        while walk.nest.pop_if(|visit| !self.map.is_in(visit.index, row)).is_some() {}
        let Some(index) = loops.around(row).filter(|&index| loops.all[index].header == row) else { return true };
        let is_long = walk.nest.first().is_some_and(|outer| self.steps - outer.first_step > NEST_INSTRUCTIONS);
        let Some(visit) = walk.nest.last_mut().filter(|visit| visit.index == index) else {
            walk.nest.push(Visit { index, first_step: self.steps, ..Visit::default() });
            return true;
        };
        let most = if is_long || (walk.generalises && visit.has_open_exit) { OPEN_PASSES } else { KNOWN_PASSES };
        walk.replayer.machine.row = row;
        visit.repeat(&mut walk.replayer.machine, most);
        walk.is_general |= visit.widening.is_some();
        self.is_capped |= visit.passes >= MOST_PASSES && !visit.stands_for_all;
        visit.passes < MOST_PASSES
    }
}

impl Visit {
    /// Begins another pass. After `most` of them, what they change becomes unknown.
    fn repeat(&mut self, machine: &mut Machine<'_>, most: u32) {
        self.passes += 1;
        let is_due = self.passes >= most || self.widening.is_some();
        if let Some(earlier) = self.at_header.take().filter(|_| is_due) {
            let is_stable = machine.widen(&earlier, self.widening.get_or_insert_default());
            self.stable_passes = if is_stable { self.stable_passes + 1 } else { 0 };
            // A pass that chose one way says nothing of the other, which the next one takes.
            self.stands_for_all = self.stable_passes > u32::from(self.has_chosen);
        }
        if is_due || self.passes + 1 == most {
            self.at_header = Some(machine.snapshot());
        }
        (self.has_accessed, self.has_chosen) = (false, false);
    }
}
