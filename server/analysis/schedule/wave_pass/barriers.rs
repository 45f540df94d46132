//! Charges the waiting at barriers to what made the last wave late.
//!
//! A trace does not name a wave's workgroup. Waves of one CU are taken to be one for as long as their n-th barriers
//! release them together, whatever the barriers' addresses. The wave that arrives last holds up the others. What each
//! of them waited for it is split over the instructions that it ran since its previous barrier, by how much longer
//! they took it than they took the waiter.

use std::collections::BTreeMap;

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use super::arrivals::{Arrivals, Arrived, Stretch};
use crate::gpu::{Cycles, Time};
use crate::trace::{RowIndex, WaveId};

/// The waves of a workgroup are released within this many cycles of each other.
pub const RELEASE_SPREAD: Time = 8;
/// A release that comes later than this after the last arrival was waiting for a wave that is not in the trace.
pub const LONGEST_RELEASE: Time = 64;
/// No CU holds this many waves, so no more arrivals need be searched for one barrier.
const MOST_ARRIVALS: usize = 256;
const BLOCK: usize = 32;

/// The time that waves stood at one barrier instruction. What is neither charged nor unseen is the barrier's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BarrierWaiting {
    pub waiting: Cycles,
    /// Until the last wave arrived.
    pub charged: Cycles,
    /// For a wave that was not traced.
    pub unseen: Cycles,
}

impl BarrierWaiting {
    pub fn absorb(&mut self, other: Self) {
        self.waiting += other.waiting;
        self.charged += other.charged;
        self.unseen += other.unseen;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Barriers {
    pub by_row: BTreeMap<RowIndex, BarrierWaiting>,
    /// What was charged to late waves between two barriers. The first is `None` from a wave's start.
    pub stretches: BTreeMap<(Option<RowIndex>, RowIndex), Cycles>,
    /// How many workgroups there were of each number of waves.
    pub workgroups: BTreeMap<usize, u64>,
    pub releases: u64,
    /// By barrier and by the late wave's row, in blocks of rows, so that a stretch takes few hashes.
    delays: FxHashMap<(u32, u32), [f64; BLOCK]>,
}

impl Barriers {
    pub fn absorb(&mut self, other: Self) {
        for (row, more) in other.by_row {
            self.by_row.entry(row).or_default().absorb(more);
        }
        for (stretch, charged) in other.stretches {
            *self.stretches.entry(stretch).or_default() += charged;
        }
        for (size, count) in other.workgroups {
            *self.workgroups.entry(size).or_default() += count;
        }
        for ((barrier, block), parts) in other.delays {
            self.add_delays(barrier as RowIndex, block as usize * BLOCK, &parts);
        }
        self.releases += other.releases;
    }

    /// `parts` are those of the rows from `row` on.
    fn add_delays(&mut self, barrier: RowIndex, mut row: RowIndex, mut parts: &[f64]) {
        while !parts.is_empty() {
            let sums = &mut self.delays.entry((barrier as u32, (row / BLOCK) as u32)).or_default()[row % BLOCK..];
            let count = sums.len().min(parts.len());
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
            (row, parts) = (row + count, &parts[count..]);
        }
    }

    /// Each barrier with a row that delayed it. They are rounded so that a barrier's add up to its charge.
    pub fn take_delays(&mut self) -> Vec<(RowIndex, RowIndex, Cycles)> {
        let mut blocks = Vec::from_iter(std::mem::take(&mut self.delays));
        blocks.sort_unstable_by_key(|&(key, _)| key);
        let mut delays = Vec::new();
        for of_barrier in blocks.chunk_by(|a, b| a.0.0 == b.0.0) {
            let barrier = of_barrier[0].0.0 as RowIndex;
            let mut exact = 0.0;
            let mut given = Cycles::ZERO;
            for (row, part) in of_barrier.iter().flat_map(|((_, block), parts)| (*block as usize * BLOCK..).zip(parts))
            {
                exact += part;
                let due = Cycles(exact.round() as u64);
                if due > given {
                    delays.push((barrier, row, due - given));
                    given = due;
                }
            }
        }
        delays
    }
}

#[derive(Clone, Copy)]
struct BarrierGroup {
    size: usize,
    alive: usize,
}

/// Matches the arrivals of one CU.
pub struct Matcher {
    /// Those whose workgroup may not all have been read yet.
    pending: Arrivals,
    /// Waves that are over while the rest of their workgroup goes on.
    ended: Arrivals,
    workgroup_of: FxHashMap<WaveId, usize>,
    workgroups: Vec<BarrierGroup>,
    /// By row, how much longer it took the late wave than it took a waiter. Only the late wave's rows have a meaning.
    excess: Vec<f64>,
    /// What one release charges to each row of the late wave's stretch.
    parts: Vec<f64>,
    barriers: Barriers,
}

impl Matcher {
    pub fn new(rows: usize) -> Self {
        Self {
            pending: Arrivals::default(),
            ended: Arrivals::default(),
            workgroup_of: FxHashMap::default(),
            workgroups: Vec::new(),
            excess: vec![0.0; rows],
            parts: Vec::new(),
            barriers: Barriers::default(),
        }
    }

    /// Every arrival that was released before `now` is among those given so far.
    pub fn settle(&mut self, arrivals: &[Arrivals], now: Time) {
        let pending = std::mem::take(&mut self.pending);
        let ended = std::mem::take(&mut self.ended);
        let mut sorted: Vec<(Time, Arrived<'_>)> = Vec::new();
        for arrivals in std::iter::once(&pending).chain(arrivals) {
            sorted.extend(arrivals.iter().map(|it| (it.arrival.release, it)));
        }
        let tie_break = |it: &Arrived<'_>| (!it.arrival.is_end, it.arrival.wave, it.arrival.ordinal);
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| tie_break(&a.1).cmp(&tie_break(&b.1))));
        let is_complete = self.refine_workgroups(&sorted, now);

        // Each workgroup's arrivals are nearly in order already, so they are parted before they are sorted.
        let mut by_workgroup: BTreeMap<usize, Vec<Arrived<'_>>> = BTreeMap::new();
        let earlier = ended.iter().map(|arrived| (arrived, true));
        for (arrived, is_complete) in sorted.iter().map(|it| it.1).zip(is_complete).chain(earlier) {
            if !is_complete {
                self.pending.keep(arrived);
            } else if let Some(&workgroup) = self.workgroup_of.get(&arrived.arrival.wave) {
                by_workgroup.entry(workgroup).or_default().push(arrived);
            }
        }
        for (workgroup, mut complete) in by_workgroup {
            complete.sort_by_key(|it| it.arrival.ordinal);
            for together in complete.chunk_by_mut(|a, b| a.arrival.ordinal == b.arrival.ordinal) {
                if together.iter().all(|it| it.arrival.is_end) {
                    if self.workgroups[workgroup].alive > 0 {
                        together.iter().for_each(|&arrived| _ = self.ended.keep(arrived));
                    }
                } else if together[0].arrival.ordinal == 0 {
                    self.charge_first(together);
                } else {
                    self.charge(together);
                }
            }
        }
    }

    /// Splits workgroups that only chance had released together. Tells which of the arrivals are complete.
    fn refine_workgroups(&mut self, sorted: &[(Time, Arrived<'_>)], now: Time) -> Vec<bool> {
        let mut is_complete = vec![false; sorted.len()];
        let mut together = Vec::new();
        for (index, first) in sorted.iter().map(|it| it.1.arrival).enumerate() {
            let last_release = first.release.saturating_add(RELEASE_SPREAD);
            if last_release >= now {
                break;
            }
            if is_complete[index] {
                continue;
            }
            let workgroup = self.workgroup_of.get(&first.wave).copied();
            if first.is_end {
                is_complete[index] = true;
                if let Some(workgroup) = workgroup {
                    self.workgroups[workgroup].alive = self.workgroups[workgroup].alive.saturating_sub(1);
                }
                continue;
            }
            together.clear();
            let near = (index..).zip(sorted[index..].iter().map(|it| it.1.arrival)).take(MOST_ARRIVALS);
            for (index, other) in near.take_while(|(_, other)| other.release <= last_release) {
                let is_peer =
                    other.ordinal == first.ordinal && self.workgroup_of.get(&other.wave).copied() == workgroup;
                if is_peer && !other.is_end && !is_complete[index] {
                    is_complete[index] = true;
                    together.push(other.wave);
                }
            }
            if let Some(workgroup) = workgroup.map(|workgroup| &mut self.workgroups[workgroup]) {
                if together.len() >= workgroup.alive {
                    continue;
                }
                workgroup.alive -= together.len();
                workgroup.size -= together.len();
            }
            for &wave in &together {
                self.workgroup_of.insert(wave, self.workgroups.len());
            }
            self.workgroups.push(BarrierGroup { size: together.len(), alive: together.len() });
        }
        is_complete
    }

    /// Before the first barrier, a wave can also be late because it was launched late.
    fn charge_first(&mut self, together: &[Arrived<'_>]) {
        let first_launch = together.iter().map(|it| it.arrival.launched).min().unwrap_or(0);
        let mut with_launch = Arrivals::default();
        for &arrived in together {
            if let Some(first) = with_launch.keep(arrived).iter_mut().find(|cost| **cost > 0.0) {
                *first += Cycles::between(first_launch, arrived.arrival.launched).0 as f64;
            }
        }
        self.charge(&mut with_launch.iter().collect::<Vec<_>>());
    }

    fn charge(&mut self, together: &mut [Arrived<'_>]) {
        together.sort_by_key(|it| it.arrival.row);
        let latest = together.iter().max_by_key(|it| (it.arrival.time, it.arrival.launched, it.arrival.simd));
        let Some(&Arrived { arrival: late, stretch }) = latest else { return };
        let release = together.iter().filter(|it| !it.arrival.is_end).map(|it| it.arrival.release).min();
        let is_unseen = release.is_some_and(|release| release - late.time > LONGEST_RELEASE);
        self.barriers.releases += 1;
        let has_cost = stretch.costs.iter().any(|&cost| cost > 0.0);

        let by_barrier = together.chunk_by(|a, b| a.arrival.row == b.arrival.row);
        for at_barrier in by_barrier.filter(|waiters| !waiters[0].arrival.is_end) {
            let mut sums = BarrierWaiting::default();
            self.parts.clear();
            self.parts.resize(stretch.costs.len(), 0.0);
            for &Arrived { arrival: waiter, stretch: waiters_stretch } in at_barrier {
                let waiting = Cycles::between(waiter.time, waiter.release);
                sums.waiting += waiting;
                if is_unseen {
                    sums.unseen += waiting;
                } else if waiter.time < late.time && has_cost {
                    let charged = Cycles::between(waiter.time, late.time).min(waiting);
                    sums.charged += charged;
                    split(stretch, waiters_stretch, charged, &mut self.excess, &mut self.parts);
                }
            }
            let barrier = at_barrier[0].arrival.row;
            self.barriers.by_row.entry(barrier).or_default().absorb(sums);
            if sums.charged.0 > 0 {
                *self.barriers.stretches.entry((late.previous, late.row)).or_default() += sums.charged;
                for (rows, parts) in stretch.with_costs(&self.parts).runs() {
                    self.barriers.add_delays(barrier, rows.start, parts);
                }
            }
        }
    }

    pub fn finish(mut self, arrivals: &[Arrivals]) -> Barriers {
        self.settle(arrivals, Time::MAX);
        for workgroup in self.workgroups {
            *self.barriers.workgroups.entry(workgroup.size).or_default() += 1;
        }
        self.barriers
    }
}

/// Adds `charged` to the parts of the late wave's rows. `excess` is by row.
#[multiversion(targets("x86_64+avx2"))]
fn split(late: Stretch<'_>, waiter: Stretch<'_>, charged: Cycles, excess: &mut [f64], parts: &mut [f64]) {
    for (rows, costs) in late.runs() {
        excess[rows].copy_from_slice(costs);
    }
    for (rows, costs) in waiter.runs() {
        for (excess, &cost) in excess[rows].iter_mut().zip(costs) {
            *excess = if *excess > cost { *excess - cost } else { 0.0 };
        }
    }
    let mut whole: f64 = late.runs().map(|(rows, _)| sum(&excess[rows])).sum();
    // A wave can be late by a few cycles only because it was released later.
    if whole == 0.0 {
        late.runs().for_each(|(rows, costs)| excess[rows].copy_from_slice(costs));
        whole = sum(late.costs);
    }
    let (scale, mut first) = (charged.0 as f64 / whole, 0);
    for (rows, costs) in late.runs() {
        for (part, weight) in parts[first..].iter_mut().zip(&excess[rows]) {
            *part += weight * scale;
        }
        first += costs.len();
    }
}

/// They are whole numbers, so they can be added in any order.
#[inline(always)]
fn sum(cycles: &[f64]) -> f64 {
    let (fours, rest) = cycles.as_chunks::<4>();
    let sums = fours.iter().fold([0.0; 4], |sums, four| std::array::from_fn(|lane| sums[lane] + four[lane]));
    sums.iter().chain(rest).sum()
}
