//! Finds the gaps in one SIMD's matrix pipe, and what held up the wave that ended each.
//!
//! Matrix instructions queue for the pipe in the order of their issue. A gap is time in which the SIMD held a wave and
//! the pipe was free. It is given to the matrix instruction that ends it, and split by what that instruction's wave
//! was doing meanwhile. Each wave keeps a log for that, which is summed up when it grows long, so that a long gap
//! takes little more memory than a short one.

use rustc_hash::FxHashMap;

use super::batch::Slice;
use super::cover::Burst;
use super::table::Table;
use crate::analysis::lines::cause::Cause;
use crate::gpu::{Cycles, Time};
use crate::trace::{RowIndex, WaveId};

/// A log of more entries is summed up.
const LONGEST_LOG: usize = 4096;

/// What a wave was doing during a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    /// It had not been launched yet.
    Launch,
    Issuing(Cause),
    /// It stood at this wait or barrier.
    Waiting(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// By the matrix instruction that ended the gap.
    pub before: FxHashMap<(RowIndex, Activity), Cycles>,
    /// Gaps that lasted until their SIMD was empty.
    pub at_end: Cycles,
}

impl Gaps {
    pub fn absorb(&mut self, other: Self) {
        for (key, cycles) in other.before {
            *self.before.entry(key).or_default() += cycles;
        }
        self.at_end += other.at_end;
    }
}

#[derive(Default)]
struct Log {
    launched: Time,
    /// When the first entry began.
    begin: Time,
    /// When each of the wave's steps ended, and its row.
    entries: Vec<(Time, u32)>,
    /// How many came before those. It wraps.
    dropped: u32,
    /// By row, what the wave did from `summed_since` up to `begin`.
    summed: FxHashMap<u32, u64>,
    summed_since: Time,
    is_over: bool,
}

impl Log {
    /// Reports the cycles that each row took between two times, as far as the first `count` entries reach.
    #[inline]
    fn replay(&self, count: usize, from: Time, to: Time, mut report: impl FnMut(u32, u64)) {
        let mut entries = &self.entries[..count];
        while let Some(&(end, row)) = entries.split_off_last().filter(|&&(end, _)| end > from) {
            let begin = entries.last().map_or(self.begin, |&(end, _)| end);
            report(row, (end.min(to) - begin.max(from)).max(0) as u64);
        }
    }

    fn ended_by(&self, time: Time) -> usize {
        self.entries.partition_point(|&(end, _)| end <= time)
    }

    fn drop_first(&mut self, count: usize) {
        self.begin = self.entries[..count].last().map_or(self.begin, |&(end, _)| end);
        self.entries.drain(..count);
        self.dropped = self.dropped.wrapping_add(count as u32);
    }
}

/// Of the first instruction of a burst, which alone can end a gap.
#[derive(Clone, Copy)]
struct Issue {
    time: Time,
    wave: u32,
    /// How many steps the wave has taken with this one. It wraps.
    steps: u32,
    row: u32,
    cycles: Time,
}

pub struct Pipe<'a> {
    table: &'a Table<'a>,
    free_from: Time,
    issues: Vec<Issue>,
    logs: FxHashMap<u32, Log>,
    lifetimes: Vec<(Time, Time)>,
    /// Gaps that began before the launch of the wave that ended them. The SIMD may have been empty for a part.
    launch_gaps: Vec<(RowIndex, Time, Time)>,
    sums: GapSums,
}

struct GapSums {
    /// By row: the matrix instruction that ended the latest gap in which it ran, and the cycles that `gaps` lacks of
    /// the two. It is nearly always the same one, which spares a hash for each step.
    recent: Vec<(u32, u64)>,
    gaps: Gaps,
}

impl GapSums {
    #[inline]
    fn add(&mut self, activities: &[Activity], ender: u32, row: u32, cycles: u64) {
        if self.recent[row as usize].0 != ender {
            self.flush(activities, row as usize);
            self.recent[row as usize].0 = ender;
        }
        self.recent[row as usize].1 += cycles;
    }

    fn flush(&mut self, activities: &[Activity], row: RowIndex) {
        let (ender, cycles) = std::mem::take(&mut self.recent[row]);
        if cycles > 0 {
            *self.gaps.before.entry((ender as RowIndex, activities[row])).or_default() += Cycles(cycles);
        }
    }
}

impl<'a> Pipe<'a> {
    pub fn new(table: &'a Table<'a>) -> Self {
        Self {
            table,
            free_from: Time::MIN,
            issues: Vec::new(),
            logs: FxHashMap::default(),
            lifetimes: Vec::new(),
            launch_gaps: Vec::new(),
            sums: GapSums { recent: vec![(0, 0); table.activities.len()], gaps: Gaps::default() },
        }
    }

    pub fn add(&mut self, wave: WaveId, launched: Time, slice: Slice<'_>, bursts: &[Burst]) {
        let wave = wave.0 as u32;
        let log = self.logs.entry(wave).or_insert_with(|| Log { launched, begin: launched, ..Log::default() });
        let before = log.dropped.wrapping_add(log.entries.len() as u32);
        log.entries.extend(slice.horizons[1..].iter().zip(slice.steps).map(|(&end, step)| (end, step.row as u32)));
        self.issues.extend(bursts.iter().map(|&Burst { step: index, cycles, .. }| {
            let (step, steps) = (slice.steps[index], before.wrapping_add(index as u32 + 1));
            Issue { time: step.issued, wave, steps, row: step.row as u32, cycles }
        }));
    }

    pub fn end_wave(&mut self, wave: WaveId, lifetime: (Time, Time)) {
        self.lifetimes.push(lifetime);
        if let Some(log) = self.logs.get_mut(&(wave.0 as u32)) {
            log.is_over = true;
        }
    }

    /// Queues what was issued before `now`. Nothing is issued before that from here on.
    pub fn settle(&mut self, now: Time) {
        // Each wave's issues are in order already, which the stable sort makes use of.
        self.issues.sort_by_key(|issue| issue.time);
        let due = self.issues.partition_point(|issue| issue.time < now);
        for index in 0..due {
            let issue = self.issues[index];
            if issue.time > self.free_from {
                self.add_gap(issue);
            }
            self.free_from = self.free_from.max(issue.time) + issue.cycles;
        }
        self.issues.drain(..due);

        self.logs.retain(|&wave, log| !log.is_over || self.issues.iter().any(|issue| issue.wave == wave));
        for log in self.logs.values_mut() {
            log.drop_first(log.ended_by(self.free_from.min(now)));
            if log.entries.len() > LONGEST_LOG {
                let mut summed = std::mem::take(&mut log.summed);
                if log.summed_since != self.free_from {
                    summed.clear();
                }
                let past = log.ended_by(now);
                log.replay(past, self.free_from, now, |row, cycles| *summed.entry(row).or_default() += cycles);
                (log.summed, log.summed_since) = (summed, self.free_from);
                log.drop_first(past);
            }
        }
    }

    fn add_gap(&mut self, issue: Issue) {
        let Some(log) = self.logs.get(&issue.wave) else { return };
        if log.launched > self.free_from {
            self.launch_gaps.push((issue.row as RowIndex, self.free_from, log.launched.min(issue.time)));
        }
        let mut add = |row, cycles| self.sums.add(&self.table.activities, issue.row, row, cycles);
        if log.summed_since == self.free_from {
            log.summed.iter().for_each(|(&row, &cycles)| add(row, cycles));
        }
        // A step that ends as it issues can be among those that were summed up.
        let count = issue.steps.wrapping_sub(log.dropped).cast_signed().max(0);
        log.replay(count as usize, self.free_from, issue.time, add);
    }

    pub fn finish(mut self) -> Gaps {
        self.settle(Time::MAX);
        (0..self.table.activities.len()).for_each(|row| self.sums.flush(&self.table.activities, row));
        let mut gaps = self.sums.gaps;
        let mut resident = self.lifetimes;
        resident.sort_unstable();
        resident.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        let ends = self.launch_gaps.iter().map(|&(row, from, to)| (Some(row), from, to));
        for (row, from, to) in ends.chain([(None, self.free_from, Time::MAX)]) {
            let first = resident.partition_point(|&(_, end)| end <= from);
            for &(begin, end) in resident[first..].iter().take_while(|&&(begin, _)| begin < to) {
                let cycles = Cycles::between(begin.max(from), end.min(to));
                match row {
                    Some(row) if end >= to => *gaps.before.entry((row, Activity::Launch)).or_default() += cycles,
                    _ => gaps.at_end += cycles,
                }
            }
        }
        gaps
    }
}
