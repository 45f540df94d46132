//! How much work a kernel did, which tells a faster kernel from a smaller problem.

use super::diff::Change;
use crate::analysis::launch::duration::KernelDuration;
use crate::analysis::launch::work::Work;

/// Padding to another tile size, and the luck of which waves were traced, explain less than this factor.
const DIFFERENT: f64 = 1.4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkKind {
    Matrix,
    GlobalBytes,
}

/// The work of two captures, where it differs. Only the ratio of the amounts has a meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DifferentWork {
    pub kind: WorkKind,
    pub amount: Change,
}

impl DifferentWork {
    /// Matrix work goes first, since tiling changes the bytes that a kernel moves but not its arithmetic.
    pub fn between(old: Work, new: Work) -> Option<Self> {
        let waves = waves_per_engine(old.duration, new.duration);
        for (kind, per_wave) in [
            (WorkKind::Matrix, Change { old: old.multiply_adds, new: new.multiply_adds }),
            (WorkKind::GlobalBytes, Change { old: old.global_bytes, new: new.global_bytes }),
        ] {
            let amount = waves.times(per_wave);
            if amount.old > 0.0 && amount.new > 0.0 {
                // Where waves differ in work, as in causal attention, those that lived longer did more of it.
                let weighted =
                    amount.times(Change { old: lifetime_ratio(old.duration), new: lifetime_ratio(new.duration) });
                return (differs(amount) && differs(weighted)).then_some(Self { kind, amount });
            }
        }
        None
    }
}

fn differs(amount: Change) -> bool {
    amount.old.max(amount.new) >= DIFFERENT * amount.old.min(amount.new)
}

/// The mean lifetime of all waves over that of the traced ones.
fn lifetime_ratio(duration: KernelDuration) -> f64 {
    duration
        .launched
        .zip(duration.traced)
        .map_or(1.0, |(launched, traced)| launched.mean_lifetime / traced.mean_lifetime)
}

/// The waves that the compared spans hold. Captures can trace different numbers of shader engines.
fn waves_per_engine(old: KernelDuration, new: KernelDuration) -> Change {
    match old.launched.zip(new.launched).or(old.traced.zip(new.traced)) {
        Some((old, new)) => {
            Change { old: old.waves as f64 / old.engines as f64, new: new.waves as f64 / new.engines as f64 }
        }
        None => Change { old: 1.0, new: 1.0 },
    }
}
