//! What follows from a build's code alone: its launch as far as anything tells it, and its lanes.

use super::addresses::derived::{DerivedAccesses, Workgroup, WorkgroupBasis};
use super::launch::choose::{KernelLaunch, LaunchSource};
use super::lines::costs::LoadedTrace;
use super::replays::Replayed;
use super::{Analysis, KernelAnalysis};
use crate::trace::{Job, Launches};

pub fn analyze(loaded: &LoadedTrace, job: &Job) -> Analysis {
    let mut analysis = Analysis::default();
    let mut walked = Replayed::default();
    for kernel in loaded.line_costs.kernels.iter().take_while(|_| !job.is_cancelled()) {
        let launch = KernelLaunch::choose(loaded, kernel, &Launches::default(), &[], &mut analysis.refused_shapes);
        let workgroup = launch.workgroup.map(|(size, source)| {
            let basis = match source {
                LaunchSource::User => WorkgroupBasis::Given,
                LaunchSource::Capture => WorkgroupBasis::Captured,
                _ => WorkgroupBasis::Stated,
            };
            Workgroup { size, basis }
        });
        let walk = || DerivedAccesses::walk(&loaded.trace.code, &loaded.line_costs.loops, kernel, workgroup);
        walked.kernels.push((!kernel.rows.is_empty()).then(walk));
        analysis.kernels.push(KernelAnalysis { launch, ..KernelAnalysis::default() });
    }
    Analysis { replayed: walked.into(), ..analysis }
}
