//! What the waves' lifetimes go to. Waiting at a barrier counts for the instruction that held up the last wave.

use std::cmp::Reverse;

use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::gpu::Cycles;
use crate::trace::RowIndex;

/// A loop whose mean pass takes this many times its median has a few passes that are unlike the rest.
const UNEVEN: f64 = 1.25;
/// Long executions are rare if at most one in this many is one.
const RARE: u64 = 4;

/// Shares of the summed lifetimes. Rare stalls of the main loop are in none but their own.
pub struct WaveTime<'a> {
    pub timing: Timing<'a>,
    pub main_loop: Option<LoopFigures<'a>>,
    /// The lifetimes of the waves that were read, and those of all.
    read: f64,
    all: f64,
    rows: Vec<RowTime>,
}

struct RowTime {
    row: RowIndex,
    /// A wait counts whole for what it mostly waits for, with the barrier waiting that it causes.
    own: Split,
    /// For any other instruction: the barrier waiting that it causes.
    delays: Cycles,
    rare: Cycles,
}

/// A share of the lifetimes, and the instruction that has most of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Part {
    pub share: f64,
    pub row: Option<RowIndex>,
}

impl<'a> WaveTime<'a> {
    pub fn new(timing: Timing<'a>) -> Self {
        let lifetimes: Cycles = timing.waves().map(|wave| Cycles::between(wave.begin, wave.end)).sum();
        let cost = timing.kernel.cost.0 as f64;
        let all = if timing.waits.is_some() { cost * lifetimes.share_of(timing.covered) } else { cost };
        let main_loop = timing.main_loop().map(|index| LoopFigures::new(timing, index));
        let rows = Vec::with_capacity(timing.kernel.rows.len());
        let mut time = Self { timing, main_loop, read: lifetimes.0 as f64, all, rows };
        let uneven = main_loop.filter(|main| main.percentile(50).is_some_and(|it| main.mean >= UNEVEN * it.0 as f64));
        for &row in timing.kernel.rows.iter().filter(|&&row| timing.code.was_seen(row)) {
            let is_in_uneven = uneven.is_some_and(|main| main.found.rows.binary_search(&row).is_ok());
            time.rows.push(time.of_row(row, is_in_uneven));
        }
        time
    }

    fn of_row(&self, row: RowIndex, is_in_uneven_loop: bool) -> RowTime {
        let (timing, totals) = (self.timing, self.timing.code.totals(row));
        let waits = timing.waits.map(|waits| &waits.rows[row]);
        let is_rare = |&(count, _): &(u64, Cycles)| is_in_uneven_loop && count * RARE <= totals.executions();
        let rare = waits.map(|waits| waits.long_steps).filter(is_rare).map_or(Cycles::ZERO, |(_, cost)| cost);
        let typical = 1.0 - rare.share_of(totals.cost()).min(1.0);
        let delayed = waits.map_or(0.0, |waits| waits.delayed().0 as f64 * self.all / self.read.max(1.0));
        let delayed = Cycles((delayed * typical) as u64);

        let mut whole = Split::default();
        if !timing.code.is_undecoded(row) {
            timing.add_causes(row, &mut whole);
        }
        let is_wait = timing.costs.causes[row].is_wait();
        if rare.0 == 0 && !is_wait {
            return RowTime { row, own: whole, delays: delayed, rare };
        }
        let (with_own, delays) = if is_wait { (delayed, Cycles::ZERO) } else { (Cycles::ZERO, delayed) };
        let mut own = Split::default();
        if is_wait {
            own.add(timing.cause(row), totals.latency - rare + with_own);
        } else {
            own.add_like(&whole, totals.cost() - rare);
        }
        RowTime { row, own, delays, rare }
    }

    /// The share of some cycles of all the traced waves.
    pub fn share(&self, cycles: Cycles) -> f64 {
        (cycles.0 as f64 / self.all.max(1.0)).min(1.0)
    }

    fn part(&self, of: impl Fn(&RowTime) -> Cycles) -> Part {
        let mut sum = Cycles::ZERO;
        let costs = self.rows.iter().map(|it| (of(it), Reverse(it.row))).filter(|(cost, _)| cost.0 > 0);
        let costliest = costs.inspect(|&(cost, _)| sum += cost).max();
        Part { share: self.share(sum), row: costliest.map(|(_, Reverse(row))| row) }
    }

    pub fn of(&self, causes: &[Cause]) -> Part {
        self.among(causes, |_| true)
    }

    pub fn among(&self, causes: &[Cause], is_counted: impl Fn(RowIndex) -> bool) -> Part {
        self.part(|it| causes.iter().filter(|_| is_counted(it.row)).map(|&cause| it.own.get(cause)).sum())
    }

    /// The barrier waiting that instructions of one kind cause, or all but the waits.
    pub fn delays(&self, kind: Option<Cause>) -> Part {
        let is_counted = |row: RowIndex| kind.is_none_or(|kind| self.timing.costs.causes[row] == kind);
        self.part(|it| if is_counted(it.row) { it.delays } else { Cycles::ZERO })
    }

    /// Issuing global accesses and waiting for them.
    pub fn memory(&self) -> Part {
        let own = self.of(&[Cause::LoadWait, Cause::StoreWait, Cause::AtomicWait, Cause::Global]);
        Part { share: own.share + self.delays(Some(Cause::Global)).share, ..own }
    }

    /// The stalls that few passes of the main loop have.
    pub fn rare(&self) -> Part {
        self.part(|it| it.rare)
    }

    /// By the causes that users see elsewhere, in which a barrier's waiting is its own: the largest, with its cost.
    pub fn largest_cause(&self) -> Option<(Cause, Vec<(RowIndex, Cycles)>)> {
        let mut total = Split::default();
        let mut splits = Vec::new();
        for it in self.rows.iter().filter(|it| !self.timing.code.is_undecoded(it.row)) {
            let (mut whole, mut typical) = (Split::default(), Split::default());
            self.timing.add_causes(it.row, &mut whole);
            typical.add_like(&whole, whole.total() - it.rare);
            total.absorb(&typical);
            splits.push((it.row, typical));
        }
        let &(cause, _) = total.ranked().first()?;
        Some((cause, splits.iter().map(|(row, split)| (*row, split.get(cause))).filter(|it| it.1.0 > 0).collect()))
    }
}
