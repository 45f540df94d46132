//! Splits one wait's cost among the operations that it retired.
//!
//! A trace does not say when an operation finished. Each is expected to finish a typical latency
//! after its issue, and the one expected last is taken to have ended the wait. Every other one is
//! weighted by how far into the wait it would then have lasted, so an early prefetch gets nothing.
//! Nor does a global store when a newer load ends the wait, which is then there for that load's data.

use crate::analysis::schedule::waitcnt_replay::Pending;
use crate::gpu::{Class, Cycles, Direction, Instruction, Time};

/// What the split needs to know of an operation.
#[derive(Clone, Copy)]
pub struct Operation {
    /// Only the differences matter, and only for a wait that retires several kinds at once.
    typical_latency: Time,
    /// For global memory and scratch alone.
    pub direction: Option<Direction>,
}

impl Operation {
    pub fn of(instruction: &Instruction) -> Self {
        match instruction.class {
            Class::Global | Class::Scratch => {
                Self { typical_latency: 500, direction: instruction.memory.map(|memory| memory.direction) }
            }
            Class::Lds => Self { typical_latency: 64, direction: None },
            _ => Self { typical_latency: 160, direction: None },
        }
    }
}

/// Calls `charge` once for each operation. The parts add up to `cost` exactly.
pub fn split(
    retired: &[Pending],
    operations: &[Operation],
    duration: Time,
    cost: Cycles,
    mut charge: impl FnMut(&Pending, Cycles),
) {
    if let [only] = retired {
        return charge(only, cost);
    }
    let finish = |pending: &Pending| pending.issued + operations[pending.row].typical_latency;
    let Some((last_index, last)) = retired.iter().enumerate().max_by_key(|(_, pending)| finish(pending)) else {
        return;
    };
    let weight = |pending: &Pending| match (operations[pending.row].direction, operations[last.row].direction) {
        (Some(Direction::Store), Some(Direction::Load)) => 0,
        _ => (duration - (finish(last) - finish(pending))).max(0) as u64,
    };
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
