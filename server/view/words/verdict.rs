//! Sentences on how long loads take, on the hardware's counters, and on what has not been checked.

use crate::analysis::schedule::wave_pass::Readiness;
use crate::gpu::Generation;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{clip, count, grouped, percent};

/// `ready after 1,472 cycles`, or `ready within 1,112 cycles, late 44% of the time`.
pub fn readiness(readiness: Readiness) -> String {
    let cycles = grouped(readiness.median.0);
    match readiness.stalled {
        _ if readiness.is_exact() => format!("ready after {cycles} cycles"),
        0 => format!("ready within {cycles} cycles, before the wait"),
        _ => format!("ready within {cycles} cycles, late {} of the time", percent(readiness.stalled_share())),
    }
}

/// Says which figures rest on rules that only CDNA captures have confirmed.
pub fn unchecked_rules(profile: &KernelProfile) -> Option<String> {
    let timing = profile.costs.timing();
    if timing.code.generation == Generation::Gfx9 {
        return None;
    }
    let rules = [
        (profile.costs.matrix_use().is_some(), "the matrix pipe"),
        (timing.barrier_waiting(&timing.kernel.rows).is_some_and(|it| it.charged.0 > 0), "barrier delays"),
        (timing.loops().any(|(index, _)| timing.passes(index).is_some()), "pass times"),
    ];
    let used: Vec<&str> = rules.into_iter().filter(|(is_used, _)| *is_used).map(|(_, rule)| rule).collect();
    (!used.is_empty()).then(|| format!("Not checked on RDNA hardware: the rules for {}.", used.join(", ")))
}

/// The usual ratios of the hardware counters, and the totals of those that give none.
pub fn counters(profile: &KernelProfile) -> Option<String> {
    let counters = profile.costs.counters()?;
    let cus = if counters.is_of_traced_cus { "traced" } else { "polled" };
    let cus = count(counters.cus as u64, &format!("{cus} CU"));
    let totals = counters
        .totals
        .iter()
        .map(|(name, total)| format!("{} {}", clip(name.trim_start_matches("SQ_"), 40), grouped(*total)));
    let mut text = format!("Hardware counters of {cus}: {}.", totals.collect::<Vec<_>>().join(", "));
    let ratios: Vec<String> =
        counters.ratios().iter().map(|(unit, ratio)| format!("{unit} {}", percent(*ratio))).collect();
    if !ratios.is_empty() {
        text += &format!(" Of their busy time: {}.", ratios.join(", "));
    }
    Some(text)
}
