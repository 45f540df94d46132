//! How long hardware units held waves.

use crate::gpu::{Cycles, Time};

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
