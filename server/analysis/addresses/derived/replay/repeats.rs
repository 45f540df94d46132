//! Spares a replay the parts of a loop that provably repeat.
//!
//! Two passes are watched, so that a double buffer comes round. A register that is the same after them as before, and
//! that nothing changing flows into, is the same after any two. The accesses that read only such registers are counted,
//! and only what is left, such as counters and pointers, is run for the other passes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::slice::{EXEC, Sliced};
use super::{Progress, ReplayEnd};
use crate::analysis::addresses::derived::footprint::Footprint;
use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::symbolic::machine::Parts;
use crate::gpu::{Flow, RegisterSet};
use crate::program::RowIndex;

/// Fewer passes are not worth watching.
const FEWEST_PASSES: usize = 8;
/// Nor is a pass of more runs than this, which bounds the search.
const MOST_RUNS: usize = 256;

/// Runs of a path that are the same passes over and over.
pub struct Repeat {
    pub first: usize,
    pub runs_per_pass: usize,
    pub passes: usize,
}

/// In order, and apart from each other.
pub fn find(runs: &[Range<u32>]) -> Vec<Repeat> {
    let mut later = FxHashMap::default();
    let mut next_alike: Vec<_> = runs.iter().enumerate().rev().map(|(index, run)| later.insert(run, index)).collect();
    next_alike.reverse();
    let (mut repeats, mut first) = (Vec::new(), 0);
    while first < runs.len() {
        let runs_per_pass = next_alike[first].map(|next| next - first).filter(|&it| it <= MOST_RUNS).unwrap_or(1);
        let pass = &runs[first..first + runs_per_pass];
        let passes = runs[first..].chunks(runs_per_pass).take_while(|other| *other == pass).count();
        if passes >= FEWEST_PASSES {
            repeats.push(Repeat { first, runs_per_pass, passes });
        }
        first += if passes >= FEWEST_PASSES { passes * runs_per_pass } else { 1 };
    }
    repeats
}

/// One instruction of the watched passes.
struct Watched {
    row: RowIndex,
    next: RowIndex,
    footprint: Option<(usize, Footprint)>,
    /// At a branch: the registers that hold unknown conditions, which it may settle.
    conditional: RegisterSet,
    /// It is an access or a branch that reads something that changes.
    varies: bool,
}

impl Progress<'_> {
    /// Replays all passes of a repeat but the last one or two, and tells how many that was. `pass` is each row of one
    /// with the row after it.
    pub(super) fn repeat(&mut self, pass: &[(RowIndex, RowIndex)], passes: usize) -> Result<usize, ReplayEnd> {
        // The first pass sets what the others only keep.
        pass.iter().try_for_each(|&(row, next)| self.step(row, Some(next)))?;
        let (Some(sliced), Some(&(last, _))) = (self.replayer.sliced, pass.last()) else { return Ok(1) };
        let program = self.replayer.program;
        let before = self.replayer.machine.snapshot();
        let mut changing = self.replayer.machine.conditional();
        let mut watched = self.watch(pass.iter().chain(pass))?;
        changing |= self.replayer.machine.changed_since(&before);

        let carried = sliced.needed_after(program.position(last)) | EXEC[0] | EXEC[1];
        let Some(()) = find_varying(program, sliced, &mut watched, changing & carried, carried) else { return Ok(3) };
        let rest = rest_of(program, sliced, &watched, carried);
        let pairs = (passes - 4) / 2;
        for (site, footprint) in watched.into_iter().filter(|it| !it.varies).filter_map(|it| it.footprint) {
            self.footprints[site].add(footprint, pairs as u64);
        }
        for _ in 0..pairs {
            for &(row, next, parts) in &rest {
                self.replayer.run(row, parts, |site, footprint| self.footprints[site].add(footprint, 1));
                self.replayer.follow(row, next).then_some(()).ok_or(ReplayEnd::Contradiction(row))?;
            }
        }
        Ok(3 + 2 * pairs)
    }

    fn watch<'s>(&mut self, steps: impl Iterator<Item = &'s (RowIndex, RowIndex)>) -> Result<Vec<Watched>, ReplayEnd> {
        let (program, sliced) = (self.replayer.program, self.replayer.sliced);
        let mut watched = Vec::new();
        for &(row, next) in steps {
            let mut footprint = None;
            // An unknown opcode would have ended the first pass.
            self.replayer.step(row, |site, seen| footprint = Some((site, seen)));
            if let Some((site, footprint)) = footprint.clone() {
                self.footprints[site].add(footprint, 1);
            }
            let conditional =
                if is_branch(program, row) { self.replayer.machine.conditional() } else { RegisterSet::EMPTY };
            self.replayer.follow(row, next).then_some(()).ok_or(ReplayEnd::Contradiction(row))?;
            if sliced.is_some_and(|sliced| sliced.parts(program.position(row)) != Parts::NONE) {
                watched.push(Watched { row, next, footprint, conditional, varies: false });
            }
        }
        Ok(watched)
    }
}

fn is_branch(program: &Prepared<'_>, row: RowIndex) -> bool {
    matches!(program.code.rows[row].instruction.flow, Flow::Branch { .. })
}

/// Follows the registers that change through the passes, until no more of those `carried` into the next do.
/// `None` if EXEC may change, since everything reads that.
fn find_varying(
    program: &Prepared<'_>,
    sliced: &Sliced,
    watched: &mut [Watched],
    mut at_start: RegisterSet,
    carried: RegisterSet,
) -> Option<()> {
    loop {
        let mut changing = at_start;
        for step in watched.iter_mut() {
            let (position, prepared) = (program.position(step.row), program.step(step.row));
            step.varies = prepared.is_observed && prepared.effects[0].reads.meets(&changing);
            let (mut settled, mut changed) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
            for (_, effect) in prepared.effects.iter().enumerate().filter(|(it, _)| sliced.parts(position).has(*it)) {
                settled |= sliced.replaced(position, effect.writes);
                if effect.reads.meets(&changing) {
                    changed |= effect.writes;
                }
            }
            let learnt = if step.varies { step.conditional } else { RegisterSet::EMPTY };
            if (changing | changed | learnt).meets(&(EXEC[0] | EXEC[1])) {
                return None;
            }
            changing = (changing - settled) | changed | learnt;
        }
        if ((changing & carried) - at_start).is_empty() {
            return Some(());
        }
        at_start |= changing & carried;
    }
}

/// What must still be run: the accesses that vary, the branches, and what the next pass takes over.
fn rest_of(
    program: &Prepared<'_>,
    sliced: &Sliced,
    watched: &[Watched],
    mut needed: RegisterSet,
) -> Vec<(RowIndex, RowIndex, Parts)> {
    let mut rest = Vec::new();
    for &Watched { row, next, varies, .. } in watched.iter().rev() {
        let parts;
        (parts, needed) =
            sliced.needs(program.position(row), program.step(row), varies || is_branch(program, row), needed);
        rest.extend((parts != Parts::NONE).then_some((row, next, parts)));
    }
    rest.reverse();
    rest
}
