//! The steps of a wave that are read but not yet analysed. This is the one place where they are kept: each analysis
//! goes over a [`Slice`] of them in a short loop of its own.

use std::ops::Range;

use super::LONG_STEP;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::{Cycles, Time};
use crate::trace::Step;

#[derive(Default)]
pub struct Batch {
    pub steps: Vec<Step>,
    /// The latest end of any of the wave's instructions, before each step and after the last.
    horizons: Vec<Time>,
    /// Where the runs of consecutive rows end.
    run_ends: Vec<usize>,
    taken: usize,
}

/// Some steps of one wave, in order.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    pub steps: &'a [Step],
    /// One more than there are steps.
    pub horizons: &'a [Time],
    /// Both count from the start of the batch.
    run_ends: &'a [usize],
    first: usize,
}

/// With the idle time before it, if the capture's totals have that.
#[inline]
pub fn cost(step: &Step, horizon: Time, has_idle: bool) -> u64 {
    (step.done - if has_idle { horizon.min(step.time) } else { step.time }) as u64
}

impl Batch {
    /// Makes it that of a wave which is launched at `begin`.
    pub fn restart(&mut self, begin: Time) {
        self.steps.clear();
        self.horizons.clear();
        self.horizons.push(begin);
        self.taken = 0;
    }

    pub fn horizon(&self) -> Time {
        self.horizons[self.taken]
    }

    pub fn is_used_up(&self) -> bool {
        self.taken == self.steps.len()
    }

    /// The earliest moment that the next step tells anything about.
    pub fn frontier(&self) -> Time {
        self.steps.get(self.taken).map_or(self.horizon(), |step| step.time.min(self.horizon()))
    }

    /// Call this when `steps` are new. It adds them to the wave's path and to the long steps, and gives their cost.
    pub fn prepare(&mut self, has_idle: bool, path: &mut WavePath, long_steps: &mut [(u64, u64)]) -> Cycles {
        let mut horizon = self.horizon();
        self.taken = 0;
        self.horizons.resize(self.steps.len() + 1, 0);
        self.horizons[0] = horizon;
        self.run_ends.clear();
        let (mut sum, mut next_row) = (0, self.steps.first().map_or(0, |step| step.row));
        for (index, (step, after)) in self.steps.iter().zip(&mut self.horizons[1..]).enumerate() {
            let cost = cost(step, horizon, has_idle);
            sum += cost;
            if cost >= LONG_STEP.0 {
                let (count, cycles) = &mut long_steps[step.row];
                (*count, *cycles) = (*count + 1, cycles.saturating_add(cost));
            }
            horizon = horizon.max(step.done);
            *after = horizon;
            if std::mem::replace(&mut next_row, step.row + 1) != step.row {
                self.run_ends.push(index);
            }
        }
        self.run_ends.push(self.steps.len());
        for run in (Slice { steps: &self.steps, horizons: &self.horizons, run_ends: &self.run_ends, first: 0 }).runs() {
            path.push_run(self.steps[run.start].row, run.len());
        }
        Cycles(sum)
    }

    /// Takes the steps that tell of a moment before `until`.
    pub fn take_until(&mut self, until: Time) -> Slice<'_> {
        let (first, count) = (self.taken, self.steps.len());
        self.taken += self.horizons[first..count].partition_point(|&horizon| horizon < until);
        // Only steps that overlap begin before the horizon.
        self.taken += self.steps[self.taken..].iter().take_while(|step| step.time < until).count();
        Slice {
            steps: &self.steps[first..self.taken],
            horizons: &self.horizons[first..=self.taken],
            run_ends: &self.run_ends[self.run_ends.partition_point(|&end| end <= first)..],
            first,
        }
    }
}

impl Slice<'_> {
    /// The indexes of the steps, in runs of consecutive rows.
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        self.run_ends.iter().map_while(move |end| {
            let end = self.steps.len().min(end - self.first);
            (start < end).then(|| std::mem::replace(&mut start, end)..end)
        })
    }
}
