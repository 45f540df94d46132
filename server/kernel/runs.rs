//! Every run of each kernel, and how each differs from the one before.

use super::capture::KernelCapture;
use super::compare::diff::{Basis, Change};
use super::compare::speed;
use super::compare::work::DifferentWork;
use crate::select::CaptureEntry;
use crate::select::grouping::{Group, Grouping, Pick};
use crate::source::AlignmentCache;

/// One kernel's code in one run, by its last dispatch.
pub struct KernelRun {
    pub capture: KernelCapture,
    /// Its number from 1, when the run holds different code under one name.
    pub variant: Option<usize>,
    /// In duration, against the latest earlier run that was built and measured like it.
    pub change: Option<Change>,
    pub did_other_work: bool,
}

/// The runs of each kernel that are loaded, oldest first. The kernel with the newest run comes first.
pub fn runs(entries: &[CaptureEntry], alignments: &AlignmentCache) -> Vec<Vec<KernelRun>> {
    let grouping = Grouping::new(entries, alignments);
    let mut groups: Vec<&Group<'_>> = grouping.groups.iter().collect();
    groups.sort_by_key(|group| group.picks.first());
    groups.into_iter().map(|group| of_kernel(&grouping, group)).filter(|runs| !runs.is_empty()).collect()
}

fn of_kernel(grouping: &Grouping<'_>, group: &Group<'_>) -> Vec<KernelRun> {
    let mut picks: Vec<Pick> = group.picks.iter().map(|&pick| grouping.variant(pick).newest()).collect();
    picks.sort_by_key(|&pick| (std::cmp::Reverse(grouping.run(pick)), grouping.variant(pick).number));
    picks.dedup();
    let load = |pick: Pick| Some((pick, KernelCapture::new(grouping.entry(pick), pick.kernel)?));
    let loaded: Vec<(Pick, KernelCapture)> = picks.into_iter().filter_map(load).collect();
    let mut runs = Vec::new();
    for (index, (pick, capture)) in loaded.iter().enumerate() {
        let is_alike = |(other, earlier): &&(Pick, KernelCapture)| {
            grouping.run(*other) != grouping.run(*pick)
                && speed::are_comparable(earlier, capture)
                && earlier.kernel().instrumentation == capture.kernel().instrumentation
                && grouping.counterpart(*pick, *other) == Some(*other)
        };
        let earlier = loaded[..index].iter().rfind(is_alike).map(|(_, earlier)| earlier);
        let change = earlier.and_then(|earlier| change(earlier, capture));
        let did_other_work = earlier
            .filter(|_| change.is_some())
            .is_some_and(|earlier| DifferentWork::between(earlier.work(), capture.work()).is_some());
        let variant = grouping.variant(*pick).number.map(|(number, _)| number);
        runs.push(KernelRun { capture: capture.clone(), variant, change, did_other_work });
    }
    runs
}

/// Only between the figures that stand for the two runs: both durations, or both spans where neither has one.
fn change(old: &KernelCapture, new: &KernelCapture) -> Option<Change> {
    let measure = speed::measure(old, new).ok().filter(|_| !old.is_cut() && !new.is_cut())?;
    let lack_launches = [old, new].iter().all(|capture| capture.duration().launched.is_none());
    (measure.basis == Basis::Duration || (measure.basis == Basis::CuSpan && lack_launches)).then_some(measure.cycles)
}
