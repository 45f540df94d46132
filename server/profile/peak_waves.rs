//! The most waves that a SIMD held at once. It is what happened and no limit: a small grid stays below what fits.

use crate::trace::{Launch, Slot};

/// Over every CU of the traced shader engines. A launch without an end is left out, since its end may only be lost.
pub fn peak_waves(launches: &[&Launch]) -> Option<u32> {
    let mut changes = Vec::new();
    for launch in launches {
        if let Some(end) = launch.end.filter(|&end| end > launch.begin) {
            let simd = Slot { slot: 0, ..launch.slot };
            changes.extend([(simd, launch.begin, 1i8), (simd, end, -1)]);
        }
    }
    // An end goes before a launch of the same cycle, and each SIMD's count returns to 0 before the next SIMD's.
    changes.sort_unstable();
    let mut alive = 0u32;
    let mut peak = None;
    for (_, _, change) in changes {
        alive = alive.saturating_add_signed(change.into());
        peak = peak.max(Some(alive));
    }
    peak
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_count_together_only_on_one_simd_at_one_time() {
        let launch = |cu, slot, begin, end| Launch { slot: Slot { se: 0, cu, simd: 0, slot }, begin, end, kernel: 1 };
        let launches = [
            launch(0, 0, 0, Some(10)),
            launch(0, 1, 10, Some(20)),
            launch(1, 0, 5, Some(15)),
            launch(0, 2, 15, Some(30)),
        ];
        let all: Vec<&Launch> = launches.iter().collect();
        assert_eq!(peak_waves(&all[..3]), Some(1));
        assert_eq!(peak_waves(&all), Some(2));
        assert_eq!(peak_waves(&[&launch(0, 0, 0, None)]), None);
    }
}
