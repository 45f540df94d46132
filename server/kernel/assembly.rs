//! A kernel on the lines of an assembly file, so that every view of a source file serves for that too.

use std::sync::Arc;

use super::capture::KernelCapture;
use super::evidence::Evidence;
use super::profile::{Comparison, KernelProfile, Standing};
use crate::analysis::lines::attribution::{Attributions, Callers};
use crate::findings::{FindingCode, gather};
use crate::source::AlignmentCache;

/// `costs` are the kernel's, placed in the file. Scopes, recorded addresses and cures are known by source line only.
pub fn in_assembly(kernel: &KernelProfile, costs: KernelCapture) -> KernelProfile {
    let comparison = kernel.comparison.clone();
    let mut profile = KernelProfile {
        // Findings are gathered anew, so indexes of them do not carry over.
        standing: Arc::new(Standing { build_change: None, answered: Vec::new(), ..(*kernel.standing).clone() }),
        evidence: Evidence::new(&costs, None, None, &AlignmentCache::default()),
        costs,
        scopes: None,
        accesses: None,
        // One instruction of many is seldom worth a finding. Without lines they are grouped, as the loads of one wait.
        attributions: Attributions::default(),
        findings: Vec::new(),
        comparison: comparison.map(|all| Comparison { cured: Vec::new(), appeared: Vec::new(), ..all }),
    };
    for mut found in gather::gather(&profile, &AlignmentCache::default()) {
        found.related.clear();
        if !matches!(found.code, FindingCode::NoLineInfo | FindingCode::CoarseLineInfo) {
            profile.findings.push(found);
        }
    }
    profile.attributions = Attributions::new(&profile.costs.placement, &Callers::default(), &|_| false);
    profile
}
