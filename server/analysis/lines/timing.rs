//! One kernel's costs joined with whatever the wave files have added, summed over any instructions.

use super::cause::{Cause, Split};
use super::costs::{Costs, Kernel};
use crate::analysis::schedule::loops::{Loop, LoopIndex};
use crate::analysis::schedule::wave_pass::{BarrierWaiting, Delay, Link, Passes, Waits, Wave};
use crate::gpu::Cycles;
use crate::trace::{Code, RowIndex, STALL_REASONS, Unit};

#[derive(Clone, Copy)]
pub struct Timing<'a> {
    pub code: &'a Code,
    pub costs: &'a Costs,
    pub kernel: &'a Kernel,
    /// `None` until the wave files are read, and when none of this kernel's could be.
    pub waits: Option<&'a Waits>,
    /// The cost of the waves that were read.
    pub covered: Cycles,
    /// The kernel's own among those of `waits`.
    own_waves: &'a [usize],
}

/// Sums over some instructions and all waves.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub cost: Cycles,
    pub stall: Cycles,
    pub idle: Cycles,
    /// These two rest on the waves that were read.
    pub caused: Cycles,
    pub hidden: Cycles,
    /// The part of `caused` that other waves covered.
    pub caused_hidden: Cycles,
    /// What other waves waited at barriers because these instructions made a wave late.
    pub delays: Cycles,
    pub split: Split,
    /// How often the instructions ran. Adding up their hits would count each run many times.
    pub executions: u64,
    pub reasons: [u64; STALL_REASONS.len()],
}

/// What some instructions weigh in their kernel. Lines are ranked by this.
#[derive(Clone, Copy, Debug)]
pub struct Shares {
    pub own: f64,
    /// What they make other instructions wait.
    pub caused: f64,
}

impl Tally {
    /// The part of the waiting that was caused which no other wave covered.
    pub fn exposed_part_of_caused(&self) -> f64 {
        1.0 - self.caused_hidden.share_of(self.caused)
    }
}

impl<'a> Timing<'a> {
    /// It only looks up sums that are made already, so there is no need to keep one.
    pub fn new(code: &'a Code, costs: &'a Costs, kernel: &'a Kernel, waits: Option<&'a Waits>) -> Self {
        // The kernel's own function comes first in its rows.
        let own = waits.and_then(|waits| waits.by_entry.get(kernel.rows.first()?));
        let (own_waves, covered) = own.map_or((&[][..], Cycles::ZERO), |(waves, cost)| (waves, *cost));
        Self { code, costs, kernel, waits: waits.filter(|_| covered.0 > 0), covered, own_waves }
    }

    /// Whether every wave of the kernel was read.
    pub fn has_all_waves(&self) -> bool {
        self.waves().len() as u64 >= self.kernel.started
    }

    /// The kernel's waves that were read.
    pub fn waves(&self) -> impl ExactSizeIterator<Item = &'a Wave> + use<'a> {
        let (all, own) = self.waits.map_or((&[][..], &[][..]), |waits| (&waits.waves, self.own_waves));
        own.iter().map(|&index| &all[index])
    }

    pub fn cause(&self, row: RowIndex) -> Cause {
        let guess = self.costs.causes[row];
        self.waits.filter(|_| guess.is_wait()).and_then(|waits| waits.cause(self.code, row)).unwrap_or(guess)
    }

    /// What the idle time before an instruction was spent on.
    pub fn idle_cause(&self, row: RowIndex) -> Cause {
        let cause = self.costs.causes[row];
        if Some(row) == self.kernel.first_run
            && self.code.unit == Unit::Cycles
            && self.costs.loops.around(row).is_none()
        {
            return Cause::WaveStart;
        }
        if self.code.generation.books_waits_as_idle()
            && let Some(previous) = (row.saturating_sub(4)..row).rfind(|&row| self.code.ran(row))
            && (self.costs.causes[previous].is_wait() || self.costs.causes[previous] == Cause::Barrier)
        {
            return self.waits.and_then(|waits| waits.cause(self.code, row)).unwrap_or_else(|| self.cause(previous));
        }
        if matches!(cause, Cause::Instrumentation | Cause::WaveEnd) { cause } else { Cause::Idle }
    }

    /// A row's cost without the time before it that belongs to something else: the wave's start, or a wait.
    pub fn opcode_cost(&self, row: RowIndex) -> Cycles {
        let is_own = [Cause::Idle, self.costs.causes[row]].contains(&self.idle_cause(row));
        if is_own { self.code.cost(row) } else { self.code.totals(row).latency }
    }

    pub fn add_causes(&self, index: RowIndex, split: &mut Split) {
        let row = self.code.totals(index);
        let guess = self.costs.causes[index];
        // One wait can be for a spill in some passes and for a load in others.
        if let Some(waits) = self.waits.filter(|_| guess.is_wait())
            && let charged = waits.split(self.code, index)
            && charged.total().0 > 0
        {
            split.add_like(&charged, row.latency);
        } else {
            split.add(guess, row.latency);
        }
        split.add(self.idle_cause(index), row.idle);
    }

    pub fn caused(&self, rows: &[RowIndex]) -> Cycles {
        self.waits.map_or(Cycles::ZERO, |waits| rows.iter().map(|&row| waits.rows[row].caused()).sum())
    }

    /// What sorted `rows` make other instructions wait. A wait among them is in their cost already.
    pub fn caused_elsewhere(&self, rows: &[RowIndex]) -> Cycles {
        let links = self.waits.into_iter().flat_map(|waits| rows.iter().flat_map(|&row| &waits.rows[row].retired_by));
        links.filter(|link| rows.binary_search(&link.row).is_err()).map(|link| link.charged).sum()
    }

    /// `rows` is sorted.
    pub fn shares(&self, rows: &[RowIndex]) -> Shares {
        let cost = rows.iter().map(|&row| self.code.cost(row)).sum();
        Shares { own: self.kernel.share(cost), caused: self.covered_share(self.caused_elsewhere(rows)) }
    }

    pub fn tally(&self, rows: &[RowIndex]) -> Tally {
        let mut tally = Tally::default();
        for &index in rows {
            let row = self.code.totals(index);
            tally.cost += row.cost();
            tally.stall += row.stall;
            tally.idle += row.idle;
            if !self.code.is_undecoded(index) {
                self.add_causes(index, &mut tally.split);
            }
            tally.executions = tally.executions.max(row.executions());
            if let Some(reasons) = &row.reasons {
                for (sum, count) in tally.reasons.iter_mut().zip(reasons.iter()) {
                    *sum = sum.saturating_add(*count);
                }
            }
            let Some(waits) = self.waits else { continue };
            tally.hidden += waits.rows[index].hidden;
            tally.delays += waits.rows[index].delayed();
            for link in &waits.rows[index].retired_by {
                tally.caused += link.charged;
                let wait_cost: Cycles = waits.rows[link.row].retires.iter().map(|link| link.charged).sum();
                let hidden = waits.rows[link.row].hidden.share_of(wait_cost).min(1.0);
                tally.caused_hidden += Cycles((link.charged.0 as f64 * hidden) as u64);
            }
        }
        tally
    }

    /// The kernel's loops. Each comes right before those inside it.
    pub fn loops(&self) -> impl Iterator<Item = (LoopIndex, &'a Loop)> + use<'a> {
        let rows = &self.kernel.rows;
        let loops = &self.costs.loops;
        let headed = |&row: &RowIndex| loops.around(row).filter(|&index| loops.all[index].header == row);
        let mut indexes: Vec<LoopIndex> = rows.iter().filter_map(headed).collect();
        indexes.sort_unstable();
        indexes.into_iter().map(|index| (index, &loops.all[index]))
    }

    /// A loop's passes, as the wave files time them.
    pub fn passes(&self, index: LoopIndex) -> Option<&'a Passes> {
        self.waits?.passes.get(index).filter(|passes| passes.count > 0)
    }

    /// A loop's cost with that of the functions that it calls. `None` if the totals do not tell whose calls those were.
    pub fn whole_loop_cost(&self, index: LoopIndex) -> Option<Cycles> {
        let found = &self.costs.loops.all[index];
        let timed = || Some(self.passes(index).filter(|_| self.has_all_waves())?.total.min(self.kernel.cost));
        found.called.map(|called| found.cost + called).or_else(timed)
    }

    /// The same, or else its own cost alone.
    pub fn loop_cost(&self, index: LoopIndex) -> Cycles {
        self.whole_loop_cost(index).unwrap_or(self.costs.loops.all[index].cost)
    }

    /// The loop to look at first: the innermost one that has most of the cost of the costliest.
    pub fn main_loop(&self) -> Option<LoopIndex> {
        let (mut main, _) = self.loops().max_by_key(|&(index, _)| (self.loop_cost(index), std::cmp::Reverse(index)))?;
        let half = self.loop_cost(main).0 / 2;
        for (index, found) in self.loops() {
            if found.parent == Some(main) && self.loop_cost(index).0 > half {
                main = index;
            }
        }
        Some(main)
    }

    /// The time that the kernel's waves stood at barriers. `None` without wave files or without barriers.
    pub fn barrier_waiting(&self, rows: &[RowIndex]) -> Option<BarrierWaiting> {
        let mut sum = None;
        for waiting in rows.iter().filter_map(|row| self.waits?.barriers.by_row.get(row)) {
            sum.get_or_insert(BarrierWaiting::default()).absorb(*waiting);
        }
        sum
    }

    /// The kernel's share of a figure that rests on the waves that were read.
    pub fn covered_share(&self, cost: Cycles) -> f64 {
        cost.share_of(self.covered)
    }

    /// The kernel's share that no other wave covered.
    pub fn exposed_share(&self, tally: &Tally) -> f64 {
        (self.kernel.share(tally.cost) - self.covered_share(tally.hidden)).max(0.0)
    }

    /// The waits that retired these instructions.
    pub fn retired_by<'r>(&self, rows: &'r [RowIndex]) -> impl Iterator<Item = &'a Link> + use<'a, 'r> {
        self.waits.into_iter().flat_map(move |waits| rows.iter().flat_map(|&row| &waits.rows[row].retired_by))
    }

    /// The barriers at which these instructions kept other waves waiting.
    pub fn delays<'r>(&self, rows: &'r [RowIndex]) -> impl Iterator<Item = &'a Delay> + use<'a, 'r> {
        self.waits.into_iter().flat_map(move |waits| rows.iter().flat_map(|&row| &waits.rows[row].delays))
    }

    /// The instructions that made waves late for these barriers.
    pub fn delayed_by<'r>(&self, rows: &'r [RowIndex]) -> impl Iterator<Item = &'a Delay> + use<'a, 'r> {
        self.waits.into_iter().flat_map(move |waits| rows.iter().flat_map(|&row| &waits.rows[row].delayed_by))
    }

    /// The memory operations that these instructions waited for.
    pub fn retires(&self, rows: &'a [RowIndex]) -> impl Iterator<Item = &'a Link> + use<'a> {
        self.waits.into_iter().flat_map(move |waits| rows.iter().flat_map(|&row| &waits.rows[row].retires))
    }
}

/// How many instructions lie between memory operations and their waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitDistance {
    pub instructions: u64,
    /// It is the mean of several links, by the cost that they carry, and may be true of none of them.
    pub is_mean: bool,
}

impl WaitDistance {
    pub fn of<'a>(links: impl Iterator<Item = &'a Link>) -> Self {
        let mut sum = 0.0;
        let mut weight = 0.0;
        let mut charged_links = 0;
        for link in links.filter(|link| link.charged.0 > 0) {
            let charged = link.charged.0 as f64;
            sum += charged * link.distance as f64 / link.count.max(1) as f64;
            weight += charged;
            charged_links += 1;
        }
        Self { instructions: (sum / f64::max(weight, 1.0)).round() as u64, is_mean: charged_links > 1 }
    }
}
