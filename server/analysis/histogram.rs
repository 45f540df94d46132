//! Percentiles of any number of durations, in bounded memory.

use std::hint::select_unpredictable;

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
    /// Those that have members.
    buckets: Vec<Bucket<T>>,
    /// For each bucket from `first` on, one more than its place among those, or 0.
    places: Vec<u16>,
    first: usize,
}

#[derive(Clone, Copy, Debug)]
struct Bucket<T> {
    count: u64,
    member: (Cycles, T),
}

impl<T> Default for Histogram<T> {
    fn default() -> Self {
        Self { buckets: Vec::new(), places: Vec::new(), first: 0 }
    }
}

impl<T: Copy> Histogram<T> {
    #[inline]
    pub fn add(&mut self, duration: Cycles, origin: T) {
        let member = (duration, origin);
        let bucket = self.bucket_of(member);
        bucket.count += 1;
        // A member from the later half stands better for the steady state than the first does.
        bucket.member = select_unpredictable(bucket.count.is_power_of_two(), member, bucket.member);
    }

    pub fn absorb(&mut self, other: Self) {
        if self.buckets.is_empty() {
            *self = other;
            return;
        }
        for more in other.buckets {
            let bucket = self.bucket_of(more.member);
            if more.count > bucket.count {
                bucket.member = more.member;
            }
            bucket.count += more.count;
        }
    }

    #[inline]
    fn bucket_of(&mut self, member: (Cycles, T)) -> &mut Bucket<T> {
        let index = bucket(member.0.0);
        match self.places.get(index.wrapping_sub(self.first)) {
            Some(&place) if place > 0 => &mut self.buckets[usize::from(place) - 1],
            _ => self.open(index, member),
        }
    }

    #[inline(never)]
    fn open(&mut self, index: usize, member: (Cycles, T)) -> &mut Bucket<T> {
        if self.places.is_empty() {
            self.first = index;
        } else if index < self.first {
            self.places.splice(..0, std::iter::repeat_n(0, self.first - index));
            self.first = index;
        }
        self.places.resize(self.places.len().max(index - self.first + 1), 0);
        let place = self.buckets.len();
        self.places[index - self.first] = place as u16 + 1;
        self.buckets.push(Bucket { count: 0, member });
        &mut self.buckets[place]
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.count).sum()
    }

    /// By nearest rank. `None` when it is empty.
    pub fn percentile(&self, percent: u64) -> Option<(Cycles, T)> {
        let rank = (self.count() * percent).div_ceil(100);
        let mut buckets: Vec<&Bucket<T>> = self.buckets.iter().collect();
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
