//! How long hardware units held waves.

use crate::gpu::{Cycles, Time};

/// The time for which each unit held at least one wave, summed over the units. Each lifetime comes with
/// the unit that it was spent on.
pub fn occupied_time<Unit: Copy + Ord>(mut lifetimes: Vec<(Unit, Time, Time)>) -> Cycles {
    lifetimes.sort_unstable();
    let mut total = Cycles::ZERO;
    for of_unit in lifetimes.chunk_by(|a, b| a.0 == b.0) {
        let mut counted_until = Time::MIN;
        for &(_, begin, end) in of_unit {
            total += Cycles::between(begin.max(counted_until), end);
            counted_until = counted_until.max(end);
        }
    }
    total
}
