//! Global memory traffic: how many aligned blocks an instruction touches, and how few could hold
//! its bytes. The caches are taken to be cold.

use std::ops::Range;

use super::{Family, Generation, Grade, Lanes};

/// Compilers send a lane that is out of bounds to a buffer offset from here up, which no buffer reaches.
pub const OUT_OF_BOUNDS: u32 = 0x7fff_0000;

/// The bits of a buffer descriptor's second word that make its records swizzled.
pub fn swizzle_bits(generation: Generation) -> u32 {
    if generation >= Generation::Gfx11 { 0xc000_0000 } else { 0x8000_0000 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrafficRule {
    /// The size of a block, a power of two.
    pub bytes: u64,
    /// RDNA's request sizes are not established, so first-level cache lines stand in for requests.
    pub counts_lines: bool,
    pub grade: Grade,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub requests: u64,
    pub ideal: u64,
    /// Distinct bytes that the lanes asked for.
    pub used: u64,
}

impl TrafficRule {
    pub fn of(family: Family, reads: bool) -> Self {
        let (bytes, counts_lines, grade) = match family {
            Family::Gfx942 | Family::Gfx950 if reads => (128, false, Grade::Documented),
            Family::Gfx908 | Family::Gfx90a | Family::Gfx942 | Family::Gfx950 => (64, false, Grade::Documented),
            Family::Gfx103 | Family::Gfx11 => (128, true, Grade::Documented),
            Family::Gfx12 => (128, true, Grade::Inferred),
        };
        Self { bytes, counts_lines, grade }
    }

    /// `spans` are the bytes that a lane touches, counted from its address, in ascending order.
    pub fn traffic(self, lanes: &Lanes, spans: &[Range<u32>]) -> Traffic {
        let mut buffer = [0; 64];
        let addresses = lanes.sorted(&mut buffer).iter();
        let bytes = |address: u64, span: &Range<u32>| {
            (address.saturating_add(span.start.into()), address.saturating_add(span.end.into()))
        };
        if let [span] = spans {
            return self.sweep(addresses.map(|&address| bytes(address, span)));
        }
        let mut all: Vec<_> =
            addresses.flat_map(|&address| spans.iter().map(move |span| bytes(address, span))).collect();
        all.sort_unstable();
        self.sweep(all.into_iter())
    }

    fn sweep(self, ascending: impl Iterator<Item = (u64, u64)>) -> Traffic {
        let shift = self.bytes.trailing_zeros();
        let mut traffic = Traffic::default();
        let mut next_byte = 0;
        let mut next_block = 0;
        for (start, end) in ascending {
            let start = start.max(next_byte);
            if start < end {
                let end_block = ((end - 1) >> shift) + 1;
                traffic.used += end - start;
                traffic.requests += end_block - (start >> shift).max(next_block);
                next_byte = end;
                next_block = end_block;
            }
        }
        Traffic { ideal: traffic.used.div_ceil(self.bytes), ..traffic }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::slice;

    use super::*;

    /// From the request counters and timings that `docs/addresses.md` credits.
    #[test]
    fn published_measurements_are_reproduced() {
        for (family, reads, count, width, stride, requests) in [
            (Family::Gfx90a, true, 64, 8, 8, 8),
            (Family::Gfx942, true, 64, 8, 8, 4),
            (Family::Gfx942, false, 64, 8, 8, 8),
            (Family::Gfx103, true, 32, 4, 128, 32),
        ] {
            let lanes = Lanes::new(count, u64::MAX, |lane| stride * lane as u64);
            let traffic = TrafficRule::of(family, reads).traffic(&lanes, slice::from_ref(&(0..width)));
            assert_eq!(traffic.requests, requests, "{family:?}");
        }
    }

    #[test]
    fn the_sweep_agrees_with_counting_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(4);
        let rule = TrafficRule::of(Family::Gfx90a, true);
        for _ in 0..200 {
            let addresses: Vec<u64> = (0..64).map(|_| random.u64(..3000)).collect();
            let lanes = Lanes::new(64, random.u64(..), |lane| addresses[lane]);
            let spans = [0..random.u32(1..9), 12..random.u32(13..90)];
            let spans = &spans[..random.usize(1..=2)];
            let offsets = || spans.iter().cloned().flatten().map(u64::from);
            let bytes: BTreeSet<u64> = lanes.active().flat_map(|(_, at)| offsets().map(move |n| at + n)).collect();
            let blocks: BTreeSet<u64> = bytes.iter().map(|byte| byte / 64).collect();
            let traffic = rule.traffic(&lanes, spans);
            assert_eq!((traffic.used, traffic.requests), (bytes.len() as u64, blocks.len() as u64));
        }
    }
}
