//! What builds and captures give each other. Whichever gains something is read again, with its loan.

use std::collections::BTreeMap;

use super::State;
use crate::capture::build::lend;
use crate::select::CaptureEntry;
use crate::trace::WorkgroupSize;

impl State {
    pub(super) fn lend(&mut self) {
        let (builds, captures) = (&self.selection.builds, &self.selection.entries);
        if builds.is_empty() || captures.is_empty() {
            return;
        }
        let shapes = captured_shapes(captures);
        for tracked in self.tracked.values_mut().filter(|tracked| !tracked.is_outdated && tracked.read_job.is_none()) {
            let Some(loaded) = tracked.entry.as_ref().and_then(|entry| entry.loaded.as_ref()) else { continue };
            let loan = &mut tracked.loan;
            if tracked.is_build {
                // Triton states its shapes. A capture that is let go takes none back.
                for kernel in loaded
                    .line_costs
                    .kernels
                    .iter()
                    .filter(|it| it.metadata.as_ref().is_none_or(|it| it.triton.is_none()))
                {
                    if let Some(&size) = shapes.get(kernel.symbol.as_str()) {
                        tracked.is_changed |= loan.workgroups.insert(kernel.symbol.clone(), size) != Some(size);
                    }
                }
                continue;
            }
            for build in builds {
                let is_known = loan.builds.iter().any(|known| known.summary.digest == build.summary.digest);
                if !is_known
                    && build.loaded.as_ref().is_some_and(|it| lend::has_something_for(&it.trace, &loaded.trace))
                {
                    loan.builds.push(build.clone());
                    tracked.is_changed = true;
                }
            }
        }
    }
}

/// By symbol, the shape in the newest capture that records one.
fn captured_shapes(captures: &[CaptureEntry]) -> BTreeMap<&str, WorkgroupSize> {
    let mut shapes = BTreeMap::new();
    for (loaded, analysis) in captures.iter().filter_map(|entry| entry.loaded.as_ref().zip(entry.analysis.as_ref())) {
        for (kernel, analysis) in loaded.line_costs.kernels.iter().zip(&analysis.kernels) {
            if let Some(size) = analysis.launch.size() {
                shapes.entry(kernel.symbol.as_str()).or_insert(size);
            }
        }
    }
    shapes
}
