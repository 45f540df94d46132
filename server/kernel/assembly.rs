//! A kernel on the lines of an assembly file, so that every view of a source file serves for that too.

use std::sync::Arc;

use super::capture::KernelCapture;
use super::evidence::Evidence;
use super::profile::{Comparison, KernelProfile, Standing};
use crate::analysis::lines::attribution::{Attributions, Callers};
use crate::findings::{FindingCode, gather};
use crate::source::AlignmentCache;

/// A capture that is shown only because an assembly file holds its code. It goes by its run, and joins no list.
pub fn set_aside(costs: KernelCapture) -> KernelProfile {
    let run = costs.summary.run.folder.file_name().map(|name| name.to_string_lossy().into_owned());
    let id = format!("{} in {}", costs.kernel().name, costs.summary.id());
    let alignments = AlignmentCache::default();
    let mut profile = KernelProfile {
        standing: Arc::new(Standing { id, qualifier: run, is_superseded: true, ..Standing::default() }),
        evidence: Evidence::new(&costs, None, None, &alignments),
        attributions: Attributions::new(&costs.placement, &Callers::default(), &|file| costs.sources.is_system(file)),
        costs,
        scopes: None,
        accesses: None,
        findings: Vec::new(),
        comparison: None,
    };
    profile.findings = gather::gather(&profile, &alignments);
    profile
}

/// `costs` are the kernel's, placed in the file. Scopes, recorded addresses and cures are known by source line only.
pub fn in_assembly(kernel: &KernelProfile, costs: KernelCapture) -> KernelProfile {
    let comparison = kernel.comparison.clone();
    let mut profile = KernelProfile {
        // Findings are gathered anew, so indexes of them do not carry over.
        standing: Arc::new(Standing {
            build_change: None,
            answered: Vec::new(),
            is_superseded: false,
            ..(*kernel.standing).clone()
        }),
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
