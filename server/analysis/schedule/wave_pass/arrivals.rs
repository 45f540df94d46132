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
    by_row: Vec<u64>,
    rows: Vec<u32>,
}

impl Stretch {
    pub fn new(rows: usize) -> Self {
        Self { by_row: vec![0; rows], rows: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, row: RowIndex, cost: Cycles) {
        if self.by_row[row] == 0 && cost.0 > 0 {
            self.rows.push(row as u32);
        }
        self.by_row[row] += cost.0;
    }

    /// In the order in which the rows first ran. It must be read to its end.
    pub fn drain(&mut self) -> impl Iterator<Item = RowCost> {
        self.rows.drain(..).map(|row| (row, std::mem::take(&mut self.by_row[row as usize])))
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
        self.push(*arrived.arrival, arrived.stretch.iter().copied());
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
