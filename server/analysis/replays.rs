//! The last stage of a capture's load: its derived addresses. It reads no file, and nothing else waits for it.

use rayon::prelude::*;

use super::addresses::derived::{DerivedAccesses, LaunchOrder, ReplayCache, ReplayInput};
use super::launch::duration::CuTime;
use super::lines::costs::{Kernel, LoadedTrace};
use super::lines::timing::Timing;
use super::schedule::wave_pass::Wave;
use super::schedule::wave_paths::Paths;
use super::{Analysis, KernelAnalysis};
use crate::trace::{Job, Problem};

/// What a kernel's replay needs of the launches, which are not kept.
#[derive(Debug)]
pub struct ReplayPlan {
    pub(super) order: LaunchOrder,
    pub(super) cu_time: Option<CuTime>,
}

#[derive(Debug, Default)]
pub struct Replayed {
    /// In the order of the trace's kernels. `None` for PC samples, and for a kernel without traced instructions.
    pub kernels: Vec<Option<DerivedAccesses>>,
    pub problem: Option<Problem>,
}

/// Without a cache, it takes no shortcut at all. After a cancelled job, the result is partial and must be dropped.
pub fn replay(loaded: &LoadedTrace, analysis: &Analysis, cache: Option<&ReplayCache>, job: &Job) -> Replayed {
    let (code, waits) = (&loaded.trace.code, analysis.waits.as_ref());
    let derive = |(kernel, analysis): (&Kernel, &KernelAnalysis)| {
        let plan = analysis.replay.as_ref().filter(|_| !job.is_cancelled())?;
        let waves: Vec<&Wave> = Timing::new(code, &loaded.line_costs, kernel, waits).waves().collect();
        Some(DerivedAccesses::new(&ReplayInput {
            code,
            kernel,
            target: code.target.as_ref(),
            waves: &waves,
            paths: waits.map_or(&Paths::default(), |waits| &waits.paths),
            order: &plan.order,
            launch: &analysis.launch,
            has_lost_packets: analysis.interruptions.lost_packets > 0,
            cu_time: plan.cu_time,
            cache,
        }))
    };
    let kernels = loaded.line_costs.kernels.par_iter().zip(&analysis.kernels).map(derive).collect();
    Replayed { kernels, problem: None }
}
