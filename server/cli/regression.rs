//! `wavelens diff --max-regression`.

use std::collections::BTreeMap;

use super::gate::{Gate, listed};
use crate::kernel::compare::diff::{Basis, Measure};
use crate::kernel::compare::speed::{self, Doubt};
use crate::kernel::profile::{Comparison, KernelProfile};
use crate::text::format::count;
use crate::view::words::labels;
use crate::view::{Missing, View};

/// `removed` are the kernels of `old` that have no counterpart. `limit` is a percentage.
pub fn check(old: View<'_>, new: View<'_>, removed: &[&KernelProfile], limit: f64) -> Result<Gate, Missing> {
    let mut gate = Gate::default();
    gate.require_all_read(old.snapshot);
    gate.require_all_read(new.snapshot);
    let added: Vec<&KernelProfile> = new.kernels().filter(|profile| profile.comparison.is_none()).collect();
    for (alone, side) in [(removed, "OLD"), (&added, "NEW")].into_iter().filter(|(alone, _)| !alone.is_empty()) {
        let names = listed(alone.iter().map(|profile| labels::kernel(profile)).collect(), "kernel");
        gate.leave_unchecked(&format!(
            "Not checked, as only in {side} or measured otherwise: {names}. Choose the kernels with --kernel."
        ));
    }
    let mut has_measured = false;
    for (profile, comparison) in new.kernels().filter_map(|profile| Some((profile, profile.comparison.as_ref()?))) {
        has_measured |= check_kernel(&mut gate, profile, comparison, limit);
    }
    if has_measured { Ok(gate) } else { Err(Missing::new("--max-regression could check no kernel.")) }
}

/// Tells whether any dispatch had a figure to go by.
fn check_kernel(gate: &mut Gate, profile: &KernelProfile, comparison: &Comparison, limit: f64) -> bool {
    let name = labels::kernel(profile);
    let (before, after) = (&comparison.baseline_dispatches, &profile.dispatch_captures);
    let pairs = speed::dispatch_pairs(before, after);
    let mut doubts: BTreeMap<Doubt, usize> = BTreeMap::new();
    for &(old, new) in &pairs {
        match speed::regression(old, new, limit / 100.0) {
            Ok(None) => {}
            Ok(Some(Measure { basis, cycles })) => {
                let rise = cycles.ratio().unwrap_or(0.0) * 100.0;
                let what = match basis {
                    Basis::Duration => "duration",
                    Basis::CuSpan => "the traced CU's span",
                    Basis::PerWave => "cycles per wave",
                };
                let mut message = format!("{name} rose by {rise:.1}% in {what}, past the limit of {limit}%");
                if before.len().max(after.len()) > 1 {
                    message += &format!(": {} against {}", new.summary.path.display(), old.summary.path.display());
                }
                gate.deny(&format!("{message}."));
            }
            Err(doubt) => *doubts.entry(doubt).or_default() += 1,
        }
    }
    for (doubt, number) in doubts {
        let part = match pairs.len() {
            1 => String::new(),
            all => format!(" in {number} of {}", count(all as u64, "dispatch")),
        };
        gate.leave_unchecked(&format!("{name} was not checked{part}: {}.", doubt.reason()));
    }
    if pairs.len() < before.len().max(after.len()) {
        gate.leave_unchecked(&format!(
            "{name} has {} in OLD and {} in NEW, so only {} could be paired. Trace the same dispatches on as many GPUs, or give two captures as OLD and NEW.",
            count(before.len() as u64, "dispatch"),
            after.len(),
            pairs.len(),
        ));
    }
    pairs.iter().any(|(old, new)| speed::measure(old, new).is_ok())
}
