//! A kernel's profile over the lines of an assembly file, so that every view of a source file serves for that too.

use std::sync::Arc;

use super::profile::{Comparison, KernelProfile};
use crate::analysis::lines::attribution::{Attributions, Callers};
use crate::analysis::lines::costs::LoadedTrace;
use crate::findings::{FindingCode, gather};
use crate::source::{AlignmentCache, SourceFiles};

/// `relocated` is the trace of the profile's costs, with its lines in the one file of `sources`.
pub fn on_assembly(original: &KernelProfile, relocated: Arc<LoadedTrace>, sources: Arc<SourceFiles>) -> KernelProfile {
    let mut costs = original.costs.clone();
    costs.loaded = relocated;
    costs.sources = sources;
    let mut profile = KernelProfile {
        costs,
        compiled_from: Some(original.costs.clone()),
        scopes: None,
        accesses: None,
        attributions: Attributions::default(),
        findings: Vec::new(),
        comparison: original.comparison.clone().map(|all| Comparison {
            cured: Vec::new(),
            appeared: Vec::new(),
            ..all
        }),
        ..original.clone()
    };
    // One instruction of many is seldom worth a finding. Without lines they are grouped, as the loads of one wait.
    profile.findings = gather::gather(&profile, &AlignmentCache::default());
    profile
        .findings
        .retain(|found| !matches!(found.finding.code(), FindingCode::NoLineInfo | FindingCode::CoarseLineInfo));
    for found in &mut profile.findings {
        found.finding.related.clear();
    }
    profile.attributions = Attributions::new(profile.costs.kernel(), &Callers::default(), &|_| false);
    profile
}
