//! Summaries of any number of durations or values, in bounded memory.

use rustc_hash::FxHashMap;

use crate::analysis::histogram::{STEP_BITS, bucket};
use crate::gpu::Cycles;

/// Up to this many durations are kept as they are, and more are counted in buckets.
const EXACT: usize = 1024;
const DISTINCT_VALUES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    pub min: Cycles,
    /// The lower of the two middle ones, for an even count.
    pub median: Cycles,
    pub max: Cycles,
    /// False when the median is only within 1%.
    pub exact: bool,
}

#[derive(Debug, Default)]
pub(super) struct Durations {
    count: u64,
    min: u64,
    max: u64,
    /// The durations themselves up to `EXACT`, and from then on a count for each bucket.
    cells: Vec<u64>,
}

/// It is within 1% of the bucket's members.
fn middle(bucket: usize) -> u64 {
    let shift = (bucket >> STEP_BITS).saturating_sub(1);
    (((bucket - (shift << STEP_BITS)) as u64) << shift) + ((1 << shift) >> 1)
}

impl Durations {
    #[inline]
    pub fn add(&mut self, Cycles(cycles): Cycles) {
        self.min = if self.count == 0 { cycles } else { self.min.min(cycles) };
        self.max = self.max.max(cycles);
        self.count += 1;
        if self.count <= EXACT as u64 {
            return self.cells.push(cycles);
        }
        if self.count == EXACT as u64 + 1 {
            for cycles in std::mem::take(&mut self.cells) {
                self.tally(cycles);
            }
        }
        self.tally(cycles);
    }

    #[inline]
    fn tally(&mut self, cycles: u64) {
        let bucket = bucket(cycles);
        if self.cells.len() <= bucket {
            self.cells.resize(bucket + 1, 0);
        }
        self.cells[bucket] += 1;
    }

    pub fn finish(mut self) -> Option<Spread> {
        let rank = self.count.checked_sub(1)? / 2;
        let (median, exact) = if self.count <= EXACT as u64 {
            (*self.cells.select_nth_unstable(rank as usize).1, true)
        } else {
            let mut seen = 0;
            let bucket = self.cells.iter().position(|count| {
                seen += count;
                seen > rank
            })?;
            (middle(bucket).clamp(self.min, self.max), bucket < 2 << STEP_BITS || self.min == self.max)
        };
        Some(Spread { min: Cycles(self.min), median: Cycles(median), max: Cycles(self.max), exact })
    }
}

/// The values that a data marker carried, each from its wave's first active lane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values {
    pub min: u32,
    pub max: u32,
    /// How often a value came that no longer fitted among the distinct ones.
    pub others: u64,
    counts: FxHashMap<u32, u64>,
}

impl Values {
    pub(super) fn add(&mut self, value: u32) {
        self.min = if self.counts.is_empty() { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        if let Some(count) = self.counts.get_mut(&value) {
            *count += 1;
        } else if self.counts.len() < DISTINCT_VALUES {
            self.counts.insert(value, 1);
        } else {
            self.others += 1;
        }
    }

    /// Each of the first distinct values with its count, the most frequent first.
    pub fn seen(&self) -> Vec<(u32, u64)> {
        let mut seen: Vec<(u32, u64)> = self.counts.iter().map(|(&value, &count)| (value, count)).collect();
        seen.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_exact_for_few_entries_and_close_for_many() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 1024, 1025, 20_000] {
            for scale in [1, 100, 10_000, 1 << 40, u64::MAX] {
                let mut all: Vec<u64> = (0..count).map(|_| random.u64(..=scale)).collect();
                let mut durations = Durations::default();
                for &cycles in all.iter() {
                    durations.add(Cycles(cycles));
                }
                assert!(durations.cells.len() <= 4096);
                let spread = durations.finish().unwrap();
                all.sort_unstable();
                let median = all[(count - 1) / 2];
                assert_eq!((spread.min.0, spread.max.0), (all[0], all[count - 1]));
                assert!(spread.exact || count > EXACT);
                assert!(spread.median.0.abs_diff(median) <= if spread.exact { 0 } else { median / 100 });
            }
        }
    }

    #[test]
    fn values_past_the_limit_still_count() {
        let mut values = Values::default();
        for value in (1..=1000).chain([7, 7]) {
            values.add(value);
        }
        assert_eq!((values.min, values.max, values.others), (1, 1000, 1000 - 256));
        assert_eq!(values.seen()[..2], [(7, 3), (1, 1)]);
    }
}
