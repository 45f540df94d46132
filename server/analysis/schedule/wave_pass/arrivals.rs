//! Each wave's arrivals at barriers, with what it spent on the way.
//!
//! A matrix kernel has a barrier in every few dozen instructions, so an arrival allocates nothing of its own.

use std::ops::Range;

use crate::gpu::Time;
use crate::trace::{RowIndex, WaveId};

/// The cost of each row in one wave, since its previous barrier. Costs are whole cycles, in the type that splits them.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    runs: &'a [Range<u32>],
    /// Those of the runs' rows, one after another.
    pub costs: &'a [f64],
}

impl<'a> Stretch<'a> {
    /// Each run of consecutive rows, with their costs.
    pub fn runs(self) -> impl Iterator<Item = (Range<RowIndex>, &'a [f64])> {
        let mut costs = self.costs;
        self.runs.iter().map(move |run| {
            let own;
            (own, costs) = costs.split_at(run.len());
            (run.start as RowIndex..run.end as RowIndex, own)
        })
    }

    /// The same rows with other figures.
    pub fn with_costs(self, costs: &'a [f64]) -> Self {
        Self { costs, ..self }
    }
}

/// A stretch that has not reached its barrier. A row can be in it more than once, until it is merged.
#[derive(Default)]
pub struct OpenStretch {
    runs: Vec<Range<u32>>,
    costs: Vec<f64>,
    /// How many costs were left by the latest merge.
    merged: usize,
}

impl OpenStretch {
    /// Adds the costs of consecutive rows.
    #[inline]
    pub fn add(&mut self, first: RowIndex, costs: impl ExactSizeIterator<Item = f64>) {
        let run = first as u32..(first + costs.len()) as u32;
        match self.runs.last_mut() {
            _ if run.is_empty() => {}
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.runs.push(run),
        }
        self.costs.extend(costs);
    }

    /// A loop without a barrier would make it grow without end.
    pub fn is_overgrown(&self) -> bool {
        self.costs.len() > 2 * self.merged + 512
    }

    /// Gives each row once, in the order in which they first had a cost. `by_row` is all zero, before and after.
    pub fn merge(&mut self, by_row: &mut [f64]) -> Stretch<'_> {
        let runs = &self.runs;
        // Taken as a ring, the rows of straight code fall only once, and so do those of one pass of a loop.
        let falls = runs.windows(2).filter(|pair| pair[0].end > pair[1].start).count();
        if falls > 1 || (falls == 1 && runs[runs.len() - 1].end > runs[0].start) {
            let Self { runs, costs, .. } = std::mem::take(self);
            let mut rows = Vec::new();
            for (row, cost) in runs.into_iter().flatten().zip(costs).filter(|&(_, cost)| cost > 0.0) {
                if by_row[row as usize] == 0.0 {
                    rows.push(row as RowIndex);
                }
                by_row[row as usize] += cost;
            }
            for run in rows.chunk_by(|a, b| a + 1 == *b) {
                self.add(run[0], run.iter().map(|&row| std::mem::take(&mut by_row[row])));
            }
        }
        self.merged = self.costs.len();
        Stretch { runs: &self.runs, costs: &self.costs }
    }

    pub fn clear(&mut self) {
        self.runs.clear();
        self.costs.clear();
        self.merged = 0;
    }
}

/// A wave at a barrier, or at its end, which the others wait for just the same.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub wave: WaveId,
    pub launched: Time,
    pub simd: u32,
    /// How many barriers the wave had passed before.
    pub ordinal: u64,
    /// The barrier that it passed last.
    pub previous: Option<RowIndex>,
    pub row: RowIndex,
    pub is_end: bool,
    pub time: Time,
    pub release: Time,
}

#[derive(Default)]
pub struct Arrivals {
    /// Each with the ends of its stretch in `runs` and in `costs`.
    all: Vec<(Arrival, usize, usize)>,
    runs: Vec<Range<u32>>,
    costs: Vec<f64>,
}

/// One of [`Arrivals`].
#[derive(Clone, Copy)]
pub struct Arrived<'a> {
    pub arrival: &'a Arrival,
    pub stretch: Stretch<'a>,
}

impl Arrivals {
    /// Gives the copy of its costs.
    pub fn keep(&mut self, Arrived { arrival, stretch }: Arrived<'_>) -> &mut [f64] {
        let start = self.costs.len();
        self.runs.extend_from_slice(stretch.runs);
        self.costs.extend_from_slice(stretch.costs);
        self.all.push((*arrival, self.runs.len(), self.costs.len()));
        &mut self.costs[start..]
    }

    pub fn clear(&mut self) {
        self.all.clear();
        self.runs.clear();
        self.costs.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = Arrived<'_>> {
        let (mut first_run, mut first_cost) = (0, 0);
        self.all.iter().map(move |&(ref arrival, runs_end, costs_end)| {
            let runs = &self.runs[std::mem::replace(&mut first_run, runs_end)..runs_end];
            let costs = &self.costs[std::mem::replace(&mut first_cost, costs_end)..costs_end];
            Arrived { arrival, stretch: Stretch { runs, costs } }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_stretch_has_each_row_once_with_its_sum_in_the_order_of_their_first_costs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut by_row = [0.0; 8];
        for _ in 0..2000 {
            let mut stretch = OpenStretch::default();
            let mut expected: Vec<(u32, f64)> = Vec::new();
            for _ in 0..rng.usize(..6) {
                let first = rng.u32(..6);
                let costs: Vec<f64> = (0..rng.usize(..4)).map(|_| rng.u8(..4).into()).collect();
                stretch.add(first as RowIndex, costs.iter().copied());
                for (row, cost) in (first..).zip(costs) {
                    match expected.iter_mut().find(|it| it.0 == row) {
                        Some(known) => known.1 += cost,
                        None => expected.extend((cost > 0.0).then_some((row, cost))),
                    }
                }
                if rng.u8(..4) == 0 {
                    stretch.merge(&mut by_row);
                }
            }
            let merged = stretch.merge(&mut by_row);
            let rows = || merged.runs().flat_map(|(rows, _)| rows).map(|row| row as u32);
            let costs = rows().zip(merged.costs.iter().copied());
            assert_eq!(Vec::from_iter(costs.filter(|it| it.1 > 0.0)), expected);
            assert_eq!(rows().collect::<std::collections::BTreeSet<_>>().len(), merged.costs.len());
        }
    }
}
