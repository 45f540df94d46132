//! Splits one wait's cost among the operations that it retired.
//!
//! A trace does not say when an operation finished. Each is expected to finish a typical latency
//! after its issue, and the one expected last is taken to have ended the wait. Every other one is
//! weighted by how far into the wait it would then have lasted, so an early prefetch gets nothing.

use crate::gpu::{Class, Cycles, Time};
use crate::profile::waitcnt_replay::Pending;

/// Only the differences matter, and only for a wait that retires several kinds at once.
pub fn typical_latency(class: Class) -> Time {
    match class {
        Class::Global | Class::Scratch => 500,
        Class::Lds => 64,
        _ => 160,
    }
}

/// Calls `charge` once for each operation. The parts add up to `cost` exactly.
pub fn split(
    retired: &[Pending],
    latencies: &[Time],
    duration: Time,
    cost: Cycles,
    mut charge: impl FnMut(&Pending, Cycles),
) {
    if let [only] = retired {
        return charge(only, cost);
    }
    let finish = |pending: &Pending| pending.issued + latencies[pending.row];
    let Some((last_index, last)) = retired.iter().enumerate().max_by_key(|(_, pending)| finish(pending)) else {
        return;
    };
    let weight = |pending: &Pending| (duration - (finish(last) - finish(pending))).max(0) as u64;
    let whole: u64 = retired.iter().map(weight).sum();
    let mut left = cost;
    for (_, pending) in retired.iter().enumerate().filter(|(index, _)| *index != last_index) {
        let part = match weight(pending) {
            0 => Cycles::ZERO,
            weight => Cycles(match cost.0.checked_mul(weight) {
                Some(product) => product / whole,
                None => (u128::from(cost.0) * u128::from(weight) / u128::from(whole)) as u64,
            }),
        };
        left = left - part;
        charge(pending, part);
    }
    charge(last, left);
}
