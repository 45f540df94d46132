//! Whether a kernel got slower: in one pair of captures, and over all its dispatches in two runs.

use std::collections::{BTreeMap, BTreeSet};

use super::diff::{Basis, Measure};
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::gpu::Generation;
use crate::kernel::capture::KernelCapture;
use crate::trace::Unit;

/// An Instinct CU spreads this many waves over all its SIMDs, so one that has none of them was not traced.
const SPREAD_WAVES: usize = 8;

/// Why two captures cannot show that a kernel got no slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    NoWork,
    UnlikeWaves,
    WaveCounts,
    Incomparable,
    CutShort,
    DamagedFiles,
    Instrumentation,
    Target,
}

impl Doubt {
    /// The cause, then the remedy.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoWork => "waves that did no work say nothing of the kernel's speed",
            Self::UnlikeWaves => "the traced waves are not alike, and a duration needs occupancy.json in both captures",
            Self::WaveCounts => {
                "the wave counts differ, and a duration needs occupancy.json or filenames.json in both captures"
            }
            Self::Incomparable => "one of the captures has no instructions",
            Self::CutShort => "a trace is partial, so its kernel may have run longer. Raise --att-buffer-size",
            Self::DamagedFiles => "some of a capture's files could not be used. Copy them again",
            Self::Instrumentation => "the builds differ in instrumentation",
            Self::Target => "the runs are from different kinds of GPU",
        }
    }
}

/// Sample counts cannot be compared: they follow the sampling interval and the length of the run.
pub fn are_comparable(old: &KernelCapture, new: &KernelCapture) -> bool {
    // Before its launches are read, a capture would give one verdict and then another.
    let is_ready = |capture: &KernelCapture| {
        capture.summary.unit == Unit::Cycles && (capture.analysis.is_some() || capture.is_retired)
    };
    is_ready(old) && is_ready(new) && (old.kernel().cost.0 > 0) == (new.kernel().cost.0 > 0)
}

/// The SIMDs that each capture traced, where the two chose differently. A workgroup's waves keep their SIMDs and can
/// have different jobs, so where such captures spend their cycles says nothing of a change.
pub fn other_simds(old: &KernelCapture, new: &KernelCapture) -> Option<[BTreeSet<u32>; 2]> {
    let traced = |capture: &KernelCapture| {
        let waves = &capture.loaded.trace.waves;
        let simds: BTreeSet<u32> = waves.iter().map(|wave| wave.simd).collect();
        let is_whole_list = !waves.is_empty() && waves.len() as u64 >= capture.kernel().waves;
        let is_choice =
            waves.len() >= SPREAD_WAVES || (capture.code().generation > Generation::Gfx9 && simds.len() == 1);
        is_whole_list.then_some((simds, is_choice))
    };
    let ((before, old_chose), (after, new_chose)) = (traced(old)?, traced(new)?);
    let left_some_out = (old_chose && !after.is_subset(&before)) || (new_chose && !before.is_subset(&after));
    left_some_out.then_some([before, after])
}

/// The figure by which the kernel changed.
pub fn measure(old: &KernelCapture, new: &KernelCapture) -> Result<Measure, Doubt> {
    let found = Measure::between(&old.length(), &new.length());
    let basis = found.map(|measure| measure.basis);
    for sign in [old, new].into_iter().filter_map(KernelCapture::unrepresentative) {
        match sign {
            // The duration still counts where the launches show that other CUs had the work.
            Unrepresentative::NoWork { others_ran_longer: Some(true), .. } if basis == Some(Basis::Duration) => {}
            Unrepresentative::NoWork { .. } => return Err(Doubt::NoWork),
            Unrepresentative::Undisassembled { .. } if basis == Some(Basis::PerWave) => return Err(Doubt::UnlikeWaves),
            _ => {}
        }
    }
    if basis != Some(Basis::Duration) && other_simds(old, new).is_some() {
        return Err(Doubt::UnlikeWaves);
    }
    found.ok_or(Doubt::WaveCounts)
}

/// Gives the measure if it rose by more than `limit`, a fraction.
pub fn regression(old: &KernelCapture, new: &KernelCapture, limit: f64) -> Result<Option<Measure>, Doubt> {
    if !are_comparable(old, new) {
        return Err(Doubt::Incomparable);
    }
    let measure = measure(old, new)?;
    // A trace that was cut is shorter than its kernel, so a rise in spite of that is real.
    if old.is_cut() {
        return Err(Doubt::CutShort);
    }
    if measure.cycles.delta() > limit * measure.cycles.old {
        return Ok(Some(measure));
    }
    let targets = old.summary.target.as_ref().zip(new.summary.target.as_ref());
    let is_damaged = old.has_damaged_streams() || new.has_damaged_streams();
    let doubts = [
        (new.is_cut(), Doubt::CutShort),
        (is_damaged && measure.basis != Basis::Duration, Doubt::DamagedFiles),
        (old.kernel().instrumentation != new.kernel().instrumentation, Doubt::Instrumentation),
        (targets.is_some_and(|(before, after)| before != after), Doubt::Target),
    ];
    doubts.into_iter().find(|(holds, _)| *holds).map_or(Ok(None), |(_, doubt)| Err(doubt))
}

/// Pairs two runs' processes and GPUs in order, and then the dispatches of each. Some may be left over on either side.
pub fn dispatch_pairs<'a>(
    old: &'a [KernelCapture],
    new: &'a [KernelCapture],
) -> Vec<(&'a KernelCapture, &'a KernelCapture)> {
    let by_peer = |dispatches: &'a [KernelCapture]| {
        let mut peers: BTreeMap<_, Vec<&KernelCapture>> = BTreeMap::new();
        for capture in dispatches {
            let device = &capture.summary.device;
            // A process is usually named by its id, and a longer id is a later one.
            peers.entry((device.process.len(), device)).or_default().push(capture);
        }
        peers.into_values()
    };
    by_peer(old).zip(by_peer(new)).flat_map(|(old, new)| old.into_iter().zip(new)).collect()
}
