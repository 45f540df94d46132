//! One loop's figures: from the wave files where they were read, and else from the instructions' totals.

use super::loops::{Loop, LoopIndex};
use super::wave_pass::Passes;
use crate::analysis::lines::timing::Timing;
use crate::gpu::Cycles;

#[derive(Clone, Copy, Debug)]
pub struct LoopFigures<'a> {
    pub index: LoopIndex,
    pub found: &'a Loop,
    /// With inner loops and called functions.
    pub cost: Cycles,
    /// The called functions' cost is not known, and is missing from the cost, the share and the mean.
    pub lacks_calls: bool,
    pub share: f64,
    pub entries: Option<u64>,
    pub passes: u64,
    /// Cycles per pass.
    pub mean: f64,
    /// `None` unless every wave was read: some waves need not be like the rest.
    pub timed: Option<&'a Passes>,
    /// The cycles that a pass would take if the matrix pipe never stood still.
    pub floor: Option<f64>,
}

impl<'a> LoopFigures<'a> {
    pub fn new(timing: Timing<'a>, index: LoopIndex) -> Self {
        let found = &timing.costs.loops.all[index];
        let cost = timing.loop_cost(index);
        let mut figures = Self {
            index,
            found,
            cost,
            lacks_calls: timing.whole_loop_cost(index).is_none(),
            share: timing.kernel.share(cost),
            entries: found.entries,
            passes: found.passes,
            mean: cost.per(found.passes),
            timed: timing.passes(index).filter(|_| timing.has_all_waves()),
            floor: None,
        };
        let Some(timed) = figures.timed else { return figures };
        figures.mean = timed.total.per(timed.count);
        figures.entries = Some(timed.entries);
        figures.passes = timed.count;
        // Waves that are in the loop together share their SIMD's pipe, so each pass needs the work of them all.
        let sharing = timed.total.share_of(timed.occupied);
        let own_work = found.matrix_cycles.filter(|cycles| cycles.0 > 0).map(|cycles| cycles.per(timed.count));
        figures.floor = own_work.map(|own_work| own_work * sharing).filter(|&floor| floor <= figures.mean);
        figures
    }

    /// A kernel's loops. Each comes right before those inside it.
    pub fn all(timing: Timing<'a>) -> impl Iterator<Item = Self> {
        timing.loops().map(move |(index, _)| Self::new(timing, index))
    }

    pub fn percentile(&self, percent: u64) -> Option<Cycles> {
        Some(self.timed?.percentile(percent)?.cycles())
    }

    /// How busy the matrix pipe is while a wave is in the loop.
    pub fn matrix_utilisation(&self) -> Option<f64> {
        Some(self.floor? / self.mean)
    }
}
