//! What is known of each of a kernel's instructions, for the listing's text and its JSON alike.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::lines::cause::Split;
use crate::analysis::lines::timing::{Shares, Timing};
use crate::analysis::schedule::loops::{Loop, LoopIndex};
use crate::analysis::schedule::matrix;
use crate::analysis::schedule::wave_pass::{Delay, Link, Readiness};
use crate::gpu::{Address, Cycles, Flow};
use crate::kernel::profile::KernelProfile;
use crate::trace::{Row, RowIndex, Totals, Unit};

/// From this share of its kernel, an instruction is hot.
const HOT_SHARE: f64 = 0.01;
/// A kernel whose cost is spread thinly still has this many hot instructions.
const LEAST_HOT: usize = 10;

pub struct Facts<'a> {
    pub profile: &'a KernelProfile,
    pub timing: Timing<'a>,
    /// The rows that some branch leads to, and the headers of loops.
    targets: FxHashSet<RowIndex>,
    /// The rows that have no record although they may have run.
    unrecorded: FxHashSet<RowIndex>,
    /// The matrix pipe's gaps by the row that ends them, and the time that they are part of.
    gaps: Option<(FxHashMap<RowIndex, Cycles>, Cycles)>,
}

impl<'a> Facts<'a> {
    pub fn new(profile: &'a KernelProfile) -> Self {
        let timing = profile.costs.timing();
        let mut facts =
            Self { profile, timing, targets: FxHashSet::default(), unrecorded: FxHashSet::default(), gaps: None };
        if let Some(used) = profile.costs.matrix_use().filter(|_| timing.waits.is_some() && timing.has_all_waves()) {
            let by_row = matrix::gaps(timing).into_iter().map(|gap| (gap.row, gap.cycles)).collect();
            facts.gaps = Some((by_row, used.resident));
        }
        facts.targets = facts.rows().iter().filter_map(|&row| facts.branch_target(row)).collect();
        facts.targets.extend(timing.loops().map(|(_, found)| found.header));
        facts.unrecorded = facts.find_unrecorded();
        facts
    }

    /// In listing order.
    pub fn rows(&self) -> &'a [RowIndex] {
        &self.timing.kernel.rows
    }

    pub fn row(&self, row: RowIndex) -> &'a Row {
        &self.timing.code.rows[row]
    }

    pub fn totals(&self, row: RowIndex) -> &'a Totals {
        self.timing.code.totals(row)
    }

    pub fn is_sampled(&self) -> bool {
        self.timing.code.unit == Unit::Samples
    }

    pub fn vaddr(&self, row: RowIndex) -> Option<Address> {
        self.timing.code.has_addresses.then_some(self.row(row).vaddr)
    }

    pub fn branch_target(&self, row: RowIndex) -> Option<RowIndex> {
        self.vaddr(row).and_then(|_| self.timing.code.branch_target(row))
    }

    /// `L_245c`, if a branch leads to the row.
    pub fn label(&self, row: RowIndex) -> Option<String> {
        self.targets.contains(&row).then(|| format!("L_{:x}", self.row(row).vaddr.0))
    }

    /// Whether the capture shows that no traced wave ran it, or for samples that none fell on it.
    pub fn is_unexecuted(&self, row: RowIndex) -> bool {
        self.has_no_record(row) && self.is_recorded(row) && !self.timing.code.can_run(row)
    }

    pub fn is_recorded(&self, row: RowIndex) -> bool {
        !self.unrecorded.contains(&row)
    }

    /// How often it ran. Samples do not tell.
    pub fn executions(&self, row: RowIndex) -> Option<u64> {
        if self.is_sampled() || !self.is_recorded(row) {
            return None;
        }
        Some(self.totals(row).executions())
    }

    pub fn share(&self, row: RowIndex) -> f64 {
        self.timing.kernel.share(self.totals(row).cost())
    }

    pub fn caused(&self, row: RowIndex) -> Cycles {
        self.timing.caused(&[row])
    }

    /// What other waves waited at barriers because it made a wave late.
    pub fn delayed(&self, row: RowIndex) -> Cycles {
        self.timing.waits.map_or(Cycles::ZERO, |waits| waits.rows[row].delayed())
    }

    /// The largest of its own share and those that it makes others wait.
    pub fn weight(&self, row: RowIndex) -> f64 {
        self.share(row).max(self.timing.covered_share(self.caused(row).max(self.delayed(row))))
    }

    /// The barriers that it made a wave late for.
    pub fn delays(&self, row: RowIndex) -> &'a [Delay] {
        self.timing.waits.map_or(&[], |waits| &waits.rows[row].delays)
    }

    /// What made the last wave late for a barrier.
    pub fn delayed_by(&self, row: RowIndex) -> &'a [Delay] {
        self.timing.waits.map_or(&[], |waits| &waits.rows[row].delayed_by)
    }

    /// A load's times until ready, one for each wait whose newest load it was.
    pub fn readiness(&self, row: RowIndex) -> &'a [Readiness] {
        self.timing.waits.map_or(&[], |waits| &waits.rows[row].readiness)
    }

    /// The cycles that the matrix pipe stood still before it, and their share of the SIMDs' time.
    pub fn matrix_gap(&self, row: RowIndex) -> Option<(Cycles, f64)> {
        let (by_row, resident) = self.gaps.as_ref()?;
        let gap = by_row.get(&row).copied().unwrap_or_default();
        Some((gap, gap.share_of(*resident)))
    }

    /// The innermost loop that holds it.
    pub fn loop_around(&self, row: RowIndex) -> Option<(LoopIndex, &'a Loop)> {
        let loops = &self.timing.costs.loops;
        loops.around(row).map(|index| (index, &loops.all[index]))
    }

    /// The memory operations that a wait was for.
    pub fn waits_for(&self, row: RowIndex) -> &'a [Link] {
        self.timing.waits.map_or(&[], |waits| &waits.rows[row].retires)
    }

    /// The waits that a memory operation held up.
    pub fn waited_at(&self, row: RowIndex) -> &'a [Link] {
        self.timing.waits.map_or(&[], |waits| &waits.rows[row].retired_by)
    }

    /// The hot instructions, the hottest first.
    pub fn hot(&self) -> Vec<RowIndex> {
        let mut weighed: Vec<(f64, RowIndex)> =
            self.rows().iter().map(|&row| (self.weight(row), row)).filter(|(weight, _)| *weight > 0.0).collect();
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let heavy = weighed.partition_point(|(weight, _)| *weight >= HOT_SHARE);
        weighed.truncate(if heavy > 0 { heavy } else { LEAST_HOT });
        weighed.into_iter().map(|(_, row)| row).collect()
    }

    fn has_no_record(&self, row: RowIndex) -> bool {
        !self.timing.code.was_seen(row)
    }

    /// RDNA runs some hints and waits without a record. They lie where a wave that ran their neighbours must pass.
    fn find_unrecorded(&self) -> FxHashSet<RowIndex> {
        let mut unrecorded = FxHashSet::default();
        if self.is_sampled() {
            return unrecorded;
        }
        let runs: Vec<&[RowIndex]> =
            self.rows().chunk_by(|&a, &b| self.has_no_record(a) == self.has_no_record(b)).collect();
        let entered: FxHashSet<RowIndex> = self
            .rows()
            .iter()
            .filter(|&&row| !self.has_no_record(row))
            .filter_map(|&row| self.branch_target(row))
            .collect();
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| self.has_no_record(run[0])) {
            if index + 1 == runs.len() {
                break;
            }
            // Only the hints that lead straight into an instruction that ran can have been passed.
            let hints = run.iter().rev().take_while(|&&row| self.row(row).instruction.may_be_untraced()).count();
            let hints = &run[run.len() - hints..];
            let after = runs[index + 1][0];
            let before = index.checked_sub(1).and_then(|index| runs[index].last());
            let falls_in = hints.len() == run.len()
                && match before.map(|&row| self.row(row).instruction.flow) {
                    None | Some(Flow::Next | Flow::Call) => true,
                    Some(Flow::Branch { .. }) => !entered.contains(&after),
                    Some(_) => false,
                };
            unrecorded.extend(hints.iter().skip_while(|row| !falls_in && !entered.contains(row)));
        }
        unrecorded
    }
}

/// Of a line's sorted rows, the one to look at: the costliest of the cause that the line is tagged with.
pub fn leading_row(timing: Timing<'_>, rows: &[RowIndex]) -> Option<RowIndex> {
    let Shares { own, caused } = timing.shares(rows);
    let cause = timing.tally(rows).split.largest();
    let part = |&row: &RowIndex| match cause {
        Some(cause) if own >= caused && !timing.code.is_undecoded(row) => {
            let mut split = Split::default();
            timing.add_causes(row, &mut split);
            split.get(cause)
        }
        Some(_) if own >= caused => Cycles::ZERO,
        _ => timing.caused(&[row]),
    };
    rows.iter().copied().rev().max_by_key(part)
}

/// The instruction at an address.
pub fn row_at(profile: &KernelProfile, vaddr: Address) -> Option<RowIndex> {
    let code = profile.costs.code();
    profile.costs.kernel().rows.iter().copied().find(|&row| code.has_addresses && code.rows[row].vaddr == vaddr)
}
