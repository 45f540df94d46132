//! Percentiles of any number of durations, in bounded memory.

use rustc_hash::FxHashMap;

use crate::gpu::Cycles;

/// Each power of two has 2^6 buckets, so the members of a bucket are within 1.6% of each other.
pub const STEP_BITS: u32 = 6;

#[inline]
pub fn bucket(cycles: u64) -> usize {
    let shift = (cycles | 1).ilog2().saturating_sub(STEP_BITS);
    ((shift as usize) << STEP_BITS) + (cycles >> shift) as usize
}

/// Each bucket keeps one of its members, so that a percentile is a duration that occurred, and `T` says where.
#[derive(Clone, Debug)]
pub struct Histogram<T = ()> {
    buckets: FxHashMap<usize, Bucket<T>>,
}

#[derive(Clone, Copy, Debug)]
struct Bucket<T> {
    count: u64,
    member: (Cycles, T),
}

impl<T> Default for Histogram<T> {
    fn default() -> Self {
        Self { buckets: FxHashMap::default() }
    }
}

impl<T: Copy> Histogram<T> {
    pub fn add(&mut self, duration: Cycles, origin: T) {
        let member = (duration, origin);
        let bucket = self.buckets.entry(bucket(duration.0)).or_insert(Bucket { count: 0, member });
        bucket.count += 1;
        // A member from the later half stands better for the steady state than the first does.
        if bucket.count.is_power_of_two() {
            bucket.member = member;
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (index, more) in other.buckets {
            let bucket = self.buckets.entry(index).or_insert(Bucket { count: 0, ..more });
            if more.count > bucket.count {
                bucket.member = more.member;
            }
            bucket.count += more.count;
        }
    }

    pub fn count(&self) -> u64 {
        self.buckets.values().map(|bucket| bucket.count).sum()
    }

    /// By nearest rank. `None` when it is empty.
    pub fn percentile(&self, percent: u64) -> Option<(Cycles, T)> {
        let rank = (self.count() * percent).div_ceil(100);
        let mut buckets: Vec<&Bucket<T>> = self.buckets.values().collect();
        buckets.sort_unstable_by_key(|bucket| bucket.member.0);
        let mut seen = 0;
        for bucket in buckets {
            seen += bucket.count;
            if seen >= rank {
                return Some(bucket.member);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_members_within_two_percent_of_the_true_ones() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..50 {
            let mut values: Vec<u64> = (0..rng.usize(1..400)).map(|_| rng.u64(..1 << 20) >> rng.u32(..16)).collect();
            let mut halves = [Histogram::default(), Histogram::default()];
            for &value in &values {
                halves[rng.usize(..2)].add(Cycles(value), value);
            }
            let [mut histogram, other] = halves;
            histogram.absorb(other);
            values.sort_unstable();
            for percent in [50, 95, 99] {
                let expected = values[(values.len() * percent).div_ceil(100) - 1];
                let (found, origin) = histogram.percentile(percent as u64).unwrap();
                assert_eq!(found.0, origin);
                assert!(found.0.abs_diff(expected) * 64 <= expected, "{found:?} against {expected}");
            }
        }
    }
}
