//! How long hardware units held waves.

use std::collections::BTreeSet;

use crate::gpu::{Cycles, Time};
use crate::trace::Launch;

/// A WGP is two CUs, each with a set of LDS banks.
const CUS_PER_WGP: u64 = 2;

/// What LDS cycles are weighed against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CuTime {
    /// How long the traced CUs held any wave of the kernel, summed over them.
    pub cycles: Cycles,
    /// How many waves used those CUs' LDS, and how many of these were traced. `None` when that is unknown.
    pub waves: Option<(u64, u64)>,
}

impl CuTime {
    /// For CDNA, whose trace has every wave of a CU.
    pub fn of_whole_cus(cycles: Cycles) -> Self {
        Self { cycles, waves: Some((1, 1)) }
    }

    /// For RDNA, whose trace has one SIMD of a WGP, while the launches list all four. `wgps` are the traced
    /// ones, each with its shader engine.
    pub fn of_wgps(wgps: &BTreeSet<(u32, u8)>, launches: &[&Launch], traced: u64) -> Option<Self> {
        let lifetime = |launch: &&Launch| Some(((launch.slot.se, launch.slot.cu), launch.begin, launch.end?));
        let lifetimes: Vec<_> = launches.iter().filter_map(lifetime).filter(|(wgp, ..)| wgps.contains(wgp)).collect();
        let all = lifetimes.len() as u64;
        (1..=all).contains(&traced).then(|| Self {
            cycles: Cycles(occupied_time(lifetimes).0.saturating_mul(CUS_PER_WGP)),
            waves: Some((all, traced)),
        })
    }

    /// Extends LDS cycles of the traced waves to all that shared their LDS.
    pub fn of_all_waves(self, cycles: u64) -> u64 {
        let (all, traced) = self.waves.unwrap_or((1, 1));
        u64::try_from(u128::from(cycles) * u128::from(all) / u128::from(traced)).unwrap_or(u64::MAX)
    }
}

/// The time for which each unit held at least one wave, summed over the units. Each lifetime comes with
/// the unit that it was spent on.
pub fn occupied_time<Unit: Copy + Ord>(mut lifetimes: Vec<(Unit, Time, Time)>) -> Cycles {
    lifetimes.sort_unstable();
    let by_unit = lifetimes.chunk_by(|a, b| a.0 == b.0);
    by_unit.map(|of_unit| covered_time(of_unit.iter().map(|&(_, begin, end)| (begin, end)))).sum()
}

/// The time that lies in at least one of the spans, which are ordered by their beginning.
pub fn covered_time(spans: impl Iterator<Item = (Time, Time)>) -> Cycles {
    let mut total = Cycles::ZERO;
    let mut counted_until = Time::MIN;
    for (begin, end) in spans {
        total += Cycles::between(begin.max(counted_until), end);
        counted_until = counted_until.max(end);
    }
    total
}
