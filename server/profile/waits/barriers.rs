//! Charges the waiting at barriers to what made the last wave late.
//!
//! A trace does not name a wave's workgroup. Waves of one CU are taken to be one for as long as their n-th barriers
//! release them together, whatever the barriers' addresses. The wave that arrives last holds up the others. What each
//! of them waited for it is split over the instructions that it ran since its previous barrier, by how much longer
//! they took it than they took the waiter.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::gpu::{Cycles, Time};
use crate::trace::{RowIndex, WaveId};

/// The waves of a workgroup are released within this many cycles of each other.
const RELEASE_SPREAD: Time = 8;
/// A release that comes later than this after the last arrival was waiting for a wave that is not in the trace.
const LONGEST_RELEASE: Time = 64;
/// No CU holds this many waves, so no more arrivals need be searched for one barrier.
const MOST_ARRIVALS: usize = 256;

/// The cost of each row in one wave, since its previous barrier.
#[derive(Default)]
pub struct Stretch {
    by_row: Vec<u64>,
    rows: Vec<u32>,
}

impl Stretch {
    pub fn new(rows: usize) -> Self {
        Self { by_row: vec![0; rows], rows: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, row: RowIndex, cost: Cycles) {
        if self.by_row[row] == 0 && cost.0 > 0 {
            self.rows.push(row as u32);
        }
        self.by_row[row] += cost.0;
    }

    /// In the order in which the rows first ran.
    pub fn take(&mut self) -> Vec<(u32, u64)> {
        self.rows.drain(..).map(|row| (row, std::mem::take(&mut self.by_row[row as usize]))).collect()
    }
}

/// A wave at a barrier, or at its end, which the others wait for just the same.
pub struct Arrival {
    pub wave: WaveId,
    pub launched: Time,
    pub simd: u32,
    /// How many barriers the wave had passed before.
    pub ordinal: u64,
    /// The barrier that it passed last.
    pub previous: Option<RowIndex>,
    pub row: RowIndex,
    pub is_end: bool,
    pub time: Time,
    pub release: Time,
    pub stretch: Vec<(u32, u64)>,
}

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
    /// By barrier and by the late wave's row.
    delays: FxHashMap<(u32, u32), f64>,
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
        for (key, charged) in other.delays {
            *self.delays.entry(key).or_default() += charged;
        }
        self.releases += other.releases;
    }

    /// Each barrier with a row that delayed it. They are rounded so that a barrier's add up to its charge.
    pub fn take_delays(&mut self) -> Vec<(RowIndex, RowIndex, Cycles)> {
        let mut parts: Vec<((u32, u32), f64)> = std::mem::take(&mut self.delays).into_iter().collect();
        parts.sort_unstable_by_key(|&(key, _)| key);
        let mut delays = Vec::new();
        for of_barrier in parts.chunk_by(|a, b| a.0.0 == b.0.0) {
            let mut exact = 0.0;
            let mut given = Cycles::ZERO;
            for &((barrier, row), part) in of_barrier {
                exact += part;
                let due = Cycles(exact.round() as u64);
                if due > given {
                    delays.push((barrier as usize, row as usize, due - given));
                    given = due;
                }
            }
        }
        delays
    }
}

#[derive(Clone, Copy)]
struct Workgroup {
    size: usize,
    alive: usize,
}

/// Matches the arrivals of one CU.
pub struct Matcher {
    /// Those whose workgroup may not all have been read yet.
    pending: Vec<Arrival>,
    /// Waves that are over while the rest of their workgroup goes on.
    ended: Vec<Arrival>,
    workgroup_of: FxHashMap<WaveId, usize>,
    workgroups: Vec<Workgroup>,
    /// A waiter's cost by row. It is all zero between uses.
    waiter_costs: Vec<u64>,
    barriers: Barriers,
}

impl Matcher {
    pub fn new(rows: usize) -> Self {
        Self {
            pending: Vec::new(),
            ended: Vec::new(),
            workgroup_of: FxHashMap::default(),
            workgroups: Vec::new(),
            waiter_costs: vec![0; rows],
            barriers: Barriers::default(),
        }
    }

    /// Every arrival that was released before `now` is among those given so far.
    pub fn settle(&mut self, arrivals: Vec<Arrival>, now: Time) {
        self.pending.extend(arrivals);
        self.pending.sort_by_key(|arrival| (arrival.release, !arrival.is_end, arrival.wave));
        let is_complete = self.refine_workgroups(now);
        let mut complete = Vec::new();
        let earlier = std::mem::take(&mut self.ended).into_iter().map(|arrival| (arrival, true));
        for (arrival, is_complete) in std::mem::take(&mut self.pending).into_iter().zip(is_complete).chain(earlier) {
            if !is_complete {
                self.pending.push(arrival);
            } else if let Some(&workgroup) = self.workgroup_of.get(&arrival.wave) {
                complete.push((workgroup, arrival));
            }
        }
        complete.sort_by_key(|(workgroup, arrival)| (*workgroup, arrival.ordinal));

        let mut complete = complete.into_iter().peekable();
        while let Some((workgroup, first)) = complete.next() {
            let ordinal = first.ordinal;
            let mut together = vec![first];
            while let Some((_, next)) = complete.next_if(|next| (next.0, next.1.ordinal) == (workgroup, ordinal)) {
                together.push(next);
            }
            if together.iter().any(|arrival| !arrival.is_end) {
                self.charge(&mut together);
            } else if self.workgroups[workgroup].alive > 0 {
                self.ended.extend(together);
            }
        }
    }

    /// Splits workgroups that only chance had released together. Tells which of the pending arrivals are complete.
    fn refine_workgroups(&mut self, now: Time) -> Vec<bool> {
        let mut is_complete = vec![false; self.pending.len()];
        let mut together = Vec::new();
        for (index, first) in self.pending.iter().enumerate() {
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
            let near = self.pending.iter().enumerate().skip(index).take(MOST_ARRIVALS);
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
            self.workgroups.push(Workgroup { size: together.len(), alive: together.len() });
        }
        is_complete
    }

    fn charge(&mut self, together: &mut [Arrival]) {
        // Before the first barrier, a wave can also be late because it was launched late.
        let first_launch = together.iter().map(|arrival| arrival.launched).min().unwrap_or(0);
        for arrival in together.iter_mut().filter(|arrival| arrival.ordinal == 0) {
            if let Some((_, cost)) = arrival.stretch.first_mut() {
                *cost += Cycles::between(first_launch, arrival.launched).0;
            }
        }
        together.sort_by_key(|arrival| arrival.row);
        let Some(late) = together.iter().max_by_key(|it| (it.time, it.launched, it.simd)) else { return };
        let release = together.iter().filter(|arrival| !arrival.is_end).map(|arrival| arrival.release).min();
        let is_unseen = release.is_some_and(|release| release - late.time > LONGEST_RELEASE);
        self.barriers.releases += 1;

        let mut parts = vec![0.0; late.stretch.len()];
        for at_barrier in together.chunk_by(|a, b| a.row == b.row).filter(|waiters| !waiters[0].is_end) {
            let mut sums = BarrierWaiting::default();
            for waiter in at_barrier {
                let waiting = Cycles::between(waiter.time, waiter.release);
                sums.waiting += waiting;
                if is_unseen {
                    sums.unseen += waiting;
                } else if waiter.time < late.time && !late.stretch.is_empty() {
                    let charged = Cycles::between(waiter.time, late.time).min(waiting);
                    sums.charged += charged;
                    self.split(late, waiter, charged, &mut parts);
                }
            }
            let barrier = at_barrier[0].row;
            self.barriers.by_row.entry(barrier).or_default().absorb(sums);
            if sums.charged.0 > 0 {
                *self.barriers.stretches.entry((late.previous, late.row)).or_default() += sums.charged;
            }
            for (&(row, _), part) in late.stretch.iter().zip(&mut parts).filter(|(_, part)| **part > 0.0) {
                *self.barriers.delays.entry((barrier as u32, row)).or_default() += std::mem::take(part);
            }
        }
    }

    /// Adds `charged` to `parts`, which goes with the late wave's stretch.
    fn split(&mut self, late: &Arrival, waiter: &Arrival, charged: Cycles, parts: &mut [f64]) {
        for &(row, cost) in &waiter.stretch {
            self.waiter_costs[row as usize] = cost;
        }
        let excess = |&(row, cost): &(u32, u64)| cost.saturating_sub(self.waiter_costs[row as usize]);
        let all_excess: u64 = late.stretch.iter().map(excess).sum();
        // A wave can be late by a few cycles only because it was released later.
        let weight = |entry: &(u32, u64)| if all_excess > 0 { excess(entry) } else { entry.1 };
        let whole = if all_excess > 0 { all_excess } else { late.stretch.iter().map(weight).sum() };
        let scale = charged.per(whole);
        for (part, entry) in parts.iter_mut().zip(&late.stretch) {
            *part += weight(entry) as i64 as f64 * scale;
        }
        for &(row, _) in &waiter.stretch {
            self.waiter_costs[row as usize] = 0;
        }
    }

    pub fn finish(mut self, arrivals: Vec<Arrival>) -> Barriers {
        self.settle(arrivals, Time::MAX);
        for workgroup in self.workgroups {
            *self.barriers.workgroups.entry(workgroup.size).or_default() += 1;
        }
        self.barriers
    }
}
