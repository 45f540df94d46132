//! `wavelens report --deny`.

use std::collections::BTreeMap;

use super::{Outcome, terminal};
use crate::profile::findings::FindingCode;
use crate::select::LocatedFinding;
use crate::view::format::more;
use crate::view::{View, diagnostics, labels, unchecked};

const MOST_KERNELS: usize = 8;

pub fn check(view: View<'_>, denied: &[FindingCode]) -> Outcome {
    let mut outcome = Outcome::Done;
    for profile in view.kernels() {
        let kernel = labels::kernel(profile);
        // These are all of the findings. A line displays only its most specific one.
        for found in profile.findings.iter().filter(|found| denied.contains(&found.finding.code())) {
            terminal::complain(&format!("denied: {}{} in {kernel}", found.finding.code().name(), site(view, found)));
            outcome = Outcome::Denied;
        }
        // That a file was rewritten shows only against its present text.
        if denied.contains(&FindingCode::StaleSource) {
            for diagnostic in diagnostics::rewritten(view, profile) {
                terminal::complain(&format!("denied: stale-source in {kernel}: {}", diagnostic.message));
                outcome = Outcome::Denied;
            }
        }
    }
    for &code in denied {
        tell_unchecked(view, code);
    }
    outcome
}

/// ` on k.hip:9`, or ` at 0x247c` for a finding without a line.
fn site(view: View<'_>, found: &LocatedFinding) -> String {
    let code = found.capture.code();
    match (&found.finding.place, found.finding.row) {
        (Some(place), _) => format!(" on {}", view.name(&found.capture, place)),
        (None, Some(row)) if code.has_addresses => format!(" at {:#x}", code.rows[row].vaddr.0),
        (None, _) => String::new(),
    }
}

fn tell_unchecked(view: View<'_>, code: FindingCode) {
    let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for profile in view.kernels() {
        let is_raised = profile.findings.iter().any(|found| found.finding.code() == code);
        if let Some(reason) = unchecked::reason(profile, code).filter(|_| !is_raised) {
            by_reason.entry(reason).or_default().push(labels::kernel(profile));
        }
    }
    for (reason, mut kernels) in by_reason {
        if kernels.len() > MOST_KERNELS {
            let others = kernels.drain(MOST_KERNELS..).count();
            kernels.push(format!("and {}", more(others, "kernel")));
        }
        let kernels = kernels.join(", ");
        terminal::complain(&format!("{} was not checked in {kernels}: {reason}. See wavelens doctor.", code.name()));
    }
}
