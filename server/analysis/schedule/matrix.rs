//! How busy a kernel keeps the matrix pipes, and what happens in the gaps.

use std::collections::BTreeMap;

use super::loops;
use super::wave_pass::Activity;
use crate::analysis::launch::duration;
use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::Timing;
use crate::gpu::Cycles;
use crate::trace::{RowIndex, Unit, WaveInfo};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixUse {
    /// The cycles in which a matrix pipe ran, summed over the traced SIMDs.
    pub busy: Cycles,
    /// The cycles in which a SIMD held a wave, summed likewise.
    pub resident: Cycles,
}

/// The gaps that one matrix instruction ended.
#[derive(Clone, Debug, Default)]
pub struct Gap {
    pub row: RowIndex,
    pub cycles: Cycles,
    /// What its wave was doing meanwhile. The time before the wave's launch counts as its start.
    pub split: Split,
    /// The waits and barriers that the wave stood at, the longest first.
    pub waits: Vec<(RowIndex, Cycles)>,
}

impl MatrixUse {
    /// `None` for a kernel without matrix instructions, with an unknown one, or whose waves' lifetimes are not all
    /// known. `listed` are the capture's waves, whether or not their files can be read.
    pub fn new(timing: Timing<'_>, listed: &[WaveInfo]) -> Option<Self> {
        let busy = loops::matrix_cycles(timing.code, &timing.kernel.rows)?;
        if busy.0 == 0 || timing.code.unit != Unit::Cycles {
            return None;
        }
        let resident = duration::occupied_time(duration::simd_lifetimes(timing, listed)?);
        // More work than time means that the table of cycles is wrong for this GPU.
        (busy <= resident).then_some(Self { busy, resident })
    }

    pub fn utilisation(self) -> f64 {
        self.busy.share_of(self.resident)
    }
}

/// A kernel's gaps, the longest first. They need the file of every wave, since a missing wave's work would look like one.
pub fn gaps(timing: Timing<'_>) -> Vec<Gap> {
    let Some(waits) = timing.waits.filter(|_| timing.has_all_waves()) else { return Vec::new() };
    let mut gaps: BTreeMap<RowIndex, Gap> = BTreeMap::new();
    for (&(row, activity), &cycles) in &waits.gaps.before {
        let gap = gaps.entry(row).or_insert_with(|| Gap { row, ..Gap::default() });
        gap.cycles += cycles;
        match activity {
            Activity::Launch => gap.split.add(Cause::WaveStart, cycles),
            Activity::Issuing(cause) => gap.split.add(cause, cycles),
            Activity::Waiting(wait) => {
                gap.split.add(timing.cause(wait as usize), cycles);
                gap.waits.push((wait as usize, cycles));
            }
        }
    }
    let mut gaps: Vec<Gap> = timing.kernel.rows.iter().filter_map(|row| gaps.remove(row)).collect();
    for gap in &mut gaps {
        gap.waits.sort_unstable_by_key(|&(row, cycles)| (std::cmp::Reverse(cycles), row));
    }
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.cycles));
    gaps
}
