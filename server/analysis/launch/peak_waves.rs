//! The most waves that a SIMD held at once. It is what happened and no limit: a small grid stays below what fits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::gpu::Time;
use crate::trace::{Slot, WaveLaunch};

/// Over every CU of the traced shader engines. A launch without an end is left out, since its end may only be lost.
/// Each engine's launches come in the order of time.
pub fn peak_waves(launches: &[&WaveLaunch]) -> Option<u32> {
    // By SIMD: the ends of the waves that it holds, the earliest on top.
    let mut alive: FxHashMap<Slot, BinaryHeap<Reverse<Time>>> = FxHashMap::default();
    let mut peak = None;
    for launch in launches {
        let Some(end) = launch.end.filter(|&end| end > launch.begin) else { continue };
        let ends = alive.entry(Slot { slot: 0, ..launch.slot }).or_default();
        while ends.peek().is_some_and(|&Reverse(end)| end <= launch.begin) {
            ends.pop();
        }
        ends.push(Reverse(end));
        peak = peak.max(Some(ends.len() as u32));
    }
    peak
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_count_together_only_on_one_simd_at_one_time() {
        let launch =
            |cu, slot, begin, end| WaveLaunch { slot: Slot { se: 0, cu, simd: 0, slot }, begin, end, kernel: 1 };
        let launches = [
            launch(0, 0, 0, Some(10)),
            launch(1, 0, 5, Some(15)),
            launch(0, 1, 10, Some(20)),
            launch(0, 2, 15, Some(30)),
        ];
        let all: Vec<&WaveLaunch> = launches.iter().collect();
        assert_eq!(peak_waves(&all[..3]), Some(1));
        assert_eq!(peak_waves(&all), Some(2));
        assert_eq!(peak_waves(&[&launch(0, 0, 0, None)]), None);
    }
}
