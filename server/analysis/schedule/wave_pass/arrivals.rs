//! Each wave's arrivals at barriers, with what it spent on the way.
//!
//! A matrix kernel has a barrier in every few dozen instructions, so an arrival allocates nothing of its own.

use crate::gpu::{Cycles, Time};
use crate::trace::{RowIndex, WaveId};

/// A row, and its cost in one stretch.
pub type RowCost = (u32, u64);

/// The cost of each row in one wave, since its previous barrier.
#[derive(Default)]
pub struct Stretch {
    /// A row can be here more than once, until they are merged.
    costs: Vec<RowCost>,
    /// How many were left by the latest merge.
    merged: usize,
}

impl Stretch {
    #[inline]
    pub fn add(&mut self, row: RowIndex, cost: Cycles) {
        if cost.0 > 0 {
            self.costs.push((row as u32, cost.0));
        }
    }

    /// A loop without a barrier would make it grow without end.
    pub fn is_overgrown(&self) -> bool {
        self.costs.len() > 2 * self.merged + 512
    }

    /// Gives each row once, in the order in which they first ran. `by_row` is all zero, before and after.
    pub fn merge(&mut self, by_row: &mut [u64]) -> &[RowCost] {
        let costs = &mut self.costs;
        // Taken as a ring, the rows of straight code fall only once, and so do those of one pass of a loop.
        let falls = costs.windows(2).filter(|pair| pair[0].0 >= pair[1].0).count();
        if falls > 1 || (falls == 1 && costs[costs.len() - 1].0 >= costs[0].0) {
            costs.retain(|&(row, cost)| {
                by_row[row as usize] += cost;
                by_row[row as usize] == cost
            });
            for (row, cost) in costs.iter_mut() {
                *cost = std::mem::take(&mut by_row[*row as usize]);
            }
        }
        self.merged = costs.len();
        costs
    }

    pub fn clear(&mut self) {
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
    /// Each with the end of its stretch in `costs`.
    all: Vec<(Arrival, usize)>,
    costs: Vec<RowCost>,
}

/// One of [`Arrivals`].
#[derive(Clone, Copy)]
pub struct Arrived<'a> {
    pub arrival: &'a Arrival,
    pub stretch: &'a [RowCost],
}

impl Arrivals {
    pub fn push(&mut self, arrival: Arrival, stretch: impl Iterator<Item = RowCost>) {
        self.costs.extend(stretch);
        self.all.push((arrival, self.costs.len()));
    }

    pub fn keep(&mut self, arrived: Arrived<'_>) {
        self.costs.extend_from_slice(arrived.stretch);
        self.all.push((*arrived.arrival, self.costs.len()));
    }

    pub fn clear(&mut self) {
        self.all.clear();
        self.costs.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = Arrived<'_>> {
        let mut start = 0;
        self.all.iter().map(move |(arrival, end)| {
            let stretch = &self.costs[std::mem::replace(&mut start, *end)..*end];
            Arrived { arrival, stretch }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_stretch_has_each_row_once_with_its_sum_in_the_order_of_their_first_costs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut by_row = [0; 5];
        for _ in 0..2000 {
            let mut stretch = Stretch::default();
            let mut expected: Vec<RowCost> = Vec::new();
            for _ in 0..rng.usize(..8) {
                let (row, cost) = (rng.u32(..5), rng.u64(..4));
                stretch.add(row as RowIndex, Cycles(cost));
                match expected.iter_mut().find(|it| it.0 == row) {
                    Some(known) => known.1 += cost,
                    None => expected.extend((cost > 0).then_some((row, cost))),
                }
                if rng.u8(..4) == 0 {
                    stretch.merge(&mut by_row);
                }
            }
            assert_eq!(stretch.merge(&mut by_row), expected);
        }
    }
}
