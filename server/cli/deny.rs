//! `wavelens report --deny`.

use std::collections::{BTreeMap, BTreeSet};

use super::gate::{Gate, listed};
use crate::findings::{Finding, FindingCode};
use crate::kernel::evidence::Gap;
use crate::view::View;
use crate::view::inline::diagnostics;
use crate::view::words::labels;

pub fn check(view: View<'_>, denied: &[FindingCode]) -> Gate {
    let mut gate = Gate::default();
    if !denied.is_empty() {
        gate.require_all_read(view.snapshot);
        tell_other_targets(&mut gate, view);
    }
    for profile in view.kernels() {
        let kernel = labels::kernel(profile);
        // These are all of the findings. A line displays only its most specific one.
        for found in profile.findings.iter().filter(|found| denied.contains(&found.code)) {
            gate.deny(&format!("denied: {}{} in {kernel}", found.code.name(), site(view, found)));
        }
        // That a file was rewritten shows only against its present text.
        if denied.contains(&FindingCode::StaleSource) {
            for diagnostic in diagnostics::rewritten(view, profile) {
                gate.deny(&format!("denied: stale-source in {kernel}: {}", diagnostic.message));
            }
        }
    }
    for &code in denied {
        tell_unchecked(&mut gate, view, code);
    }
    gate
}

/// ` on k.hip:9`, or ` at 0x247c` for a finding without a line.
fn site(view: View<'_>, found: &Finding) -> String {
    let code = found.capture.code();
    match (&found.place, found.row) {
        (Some(place), _) => format!(" on {}", view.name(&found.capture, place)),
        (None, Some(row)) if code.has_addresses => format!(" at {:#x}", code.rows[row].vaddr.0),
        (None, _) => String::new(),
    }
}

/// Each GPU has its own code, and so its own spills and conflicts.
fn tell_other_targets(gate: &mut Gate, view: View<'_>) {
    let others: BTreeSet<&String> = view.kernels().flat_map(|profile| &profile.costs.code().other_targets).collect();
    if !others.is_empty() {
        let names = listed(others.into_iter().cloned().collect(), "GPU");
        gate.leave_unchecked(&format!("The code for {names} was not checked. Gate one GPU at a time, with --target."));
    }
}

fn tell_unchecked(gate: &mut Gate, view: View<'_>, code: FindingCode) {
    let mut by_gap: BTreeMap<Gap, Vec<String>> = BTreeMap::new();
    for profile in view.kernels().filter(|profile| !profile.has_finding(code)) {
        if let Some(gap) = code.gap(profile) {
            by_gap.entry(gap).or_default().push(labels::kernel(profile));
        }
    }
    for (gap, kernels) in by_gap {
        let kernels = listed(kernels, "kernel");
        gate.leave_unchecked(&format!("{} was not checked in {kernels}: {}.", code.name(), gap.reason()));
    }
}
