//! What bounds a kernel, and which instructions show it.
//!
//! The main loop is judged if it holds most of the cost, and else the whole kernel. Where the matrix pipe's gaps are
//! known, the largest cause in them is the one to remove: waiting that matrix work hides costs nothing. Elsewhere it is
//! the largest cause of the cost.

use std::cmp::Reverse;

use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::matrix::{self, Gap, MatrixUse};
use crate::analysis::schedule::wave_pass::Readiness;
use crate::gpu::Cycles;
use crate::trace::RowIndex;

/// From this utilisation, there is little to gain but by doing less matrix work.
const MATRIX_BOUND: f64 = 0.85;
/// Below this, matrix instructions are incidental, and their gaps say no more than the cost does.
const LEAST_UTILISATION: f64 = 0.1;

pub struct Verdict<'a> {
    pub main_loop: Option<LoopFigures<'a>>,
    pub matrix: Option<MatrixUse>,
    pub is_matrix_bound: bool,
    /// The instructions that were judged, sorted.
    pub rows: Vec<RowIndex>,
    /// The gaps that they end, the longest first. It is empty where they were judged by their cost.
    pub gaps: Vec<Gap>,
    /// Of the gaps, or else of the cost.
    pub split: Split,
}

/// A wait, and the newest load that it was for.
#[derive(Clone, Copy)]
pub struct LateLoad {
    pub load: RowIndex,
    pub readiness: Readiness,
}

impl<'a> Verdict<'a> {
    pub fn new(timing: Timing<'a>, matrix: Option<MatrixUse>) -> Self {
        let main_loop = timing.main_loop().map(|index| LoopFigures::new(timing, index)).filter(|it| it.share >= 0.5);
        let mut rows = main_loop.map_or(&timing.kernel.rows, |main| &main.found.rows).clone();
        rows.sort_unstable();
        let utilisation = matrix.map_or(0.0, MatrixUse::utilisation);
        let mut gaps = if utilisation >= LEAST_UTILISATION { matrix::gaps(timing) } else { Vec::new() };
        gaps.retain(|gap| gap.cycles.0 > 0 && rows.binary_search(&gap.row).is_ok());
        let mut split = Split::default();
        for gap in &gaps {
            split.absorb(&gap.split);
        }
        if gaps.is_empty() {
            split = timing.tally(&rows).split;
        }
        Self { main_loop, matrix, is_matrix_bound: utilisation >= MATRIX_BOUND, rows, gaps, split }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.split.ranked().first().map(|&(cause, _)| cause)
    }

    /// The judged instructions that have the most of a cause, with how much.
    pub fn rows_with_most(&self, timing: Timing<'_>, cause: Cause) -> Vec<(RowIndex, Cycles)> {
        let mut rows = Vec::new();
        for &row in &self.rows {
            let mut split = Split::default();
            timing.add_causes(row, &mut split);
            if split.get(cause).0 > 0 {
                rows.push((row, split.get(cause)));
            }
        }
        rows.sort_by_key(|&(_, cycles)| Reverse(cycles));
        rows
    }

    /// The instructions that made waves late for the judged barriers, the worst first.
    pub fn delays(&self, timing: Timing<'_>) -> Vec<(RowIndex, Cycles)> {
        let Some(waits) = timing.waits else { return Vec::new() };
        let mut delays = Vec::new();
        for &row in &timing.kernel.rows {
            let judged = waits.rows[row].delays.iter().filter(|delay| self.rows.binary_search(&delay.row).is_ok());
            let cycles: Cycles = judged.map(|delay| delay.charged).sum();
            if cycles.0 > 0 {
                delays.push((row, cycles));
            }
        }
        delays.sort_by_key(|&(_, cycles)| Reverse(cycles));
        delays
    }
}

impl LateLoad {
    /// The load that a wait most often had as its newest.
    pub fn of(timing: Timing<'_>, wait: RowIndex) -> Option<Self> {
        let waits = timing.waits?;
        let mut all = Vec::new();
        for link in &waits.rows[wait].retires {
            let own = waits.rows[link.row].readiness.iter().filter(|readiness| readiness.wait == wait);
            all.extend(own.map(|&readiness| Self { load: link.row, readiness }));
        }
        all.into_iter().max_by_key(|late| (late.readiness.stalled, late.readiness.executions))
    }
}
