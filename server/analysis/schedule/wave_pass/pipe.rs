//! Finds the gaps in one SIMD's matrix pipe, and what held up the wave that ended each.
//!
//! Matrix instructions queue for the pipe in the order of their issue. A gap is time in which the SIMD held a wave and
//! the pipe was free. It is given to the matrix instruction that ends it, and split by what that instruction's wave
//! was doing meanwhile. Each wave keeps a log for that, which is summed up after every window, so that a long gap
//! takes no more memory than a short one.

use rustc_hash::FxHashMap;

use crate::analysis::lines::cause::Cause;
use crate::gpu::{Cycles, Time};
use crate::trace::RowIndex;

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

/// When each of a wave's steps ended, and its row.
pub type LogEntries = Vec<(Time, u32)>;

#[derive(Default)]
struct Log {
    launched: Time,
    /// When the first entry began.
    begin: Time,
    entries: LogEntries,
    /// What the wave did from `summed_since` up to `begin`.
    summed: FxHashMap<Activity, Cycles>,
    summed_since: Time,
    is_over: bool,
}

impl Log {
    /// Reports what the wave did between two times, as far as its entries reach.
    fn replay(&self, activities: &[Activity], from: Time, to: Time, mut report: impl FnMut(Activity, Cycles)) {
        let mut since = from.max(self.begin);
        let first = self.entries.partition_point(|&(end, _)| end <= since);
        let mut entries = self.entries[first..].iter().peekable();
        while since < to
            && let Some(&(end, row)) = entries.next()
        {
            let activity = activities[row as usize];
            if end >= to || entries.peek().is_none_or(|next| activities[next.1 as usize] != activity) {
                report(activity, Cycles::between(since, end.min(to)));
                since = end;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Issue {
    pub time: Time,
    pub log: usize,
    pub row: RowIndex,
    pub cycles: Time,
}

pub struct Pipe<'a> {
    /// By row.
    activities: &'a [Activity],
    free_from: Time,
    issues: Vec<Issue>,
    logs: FxHashMap<usize, Log>,
    lifetimes: Vec<(Time, Time)>,
    /// Gaps that began before the launch of the wave that ended them. The SIMD may have been empty for a part.
    launch_gaps: Vec<(RowIndex, Time, Time)>,
    gaps: Gaps,
}

impl<'a> Pipe<'a> {
    pub fn new(activities: &'a [Activity]) -> Self {
        Self {
            activities,
            free_from: Time::MIN,
            issues: Vec::new(),
            logs: FxHashMap::default(),
            lifetimes: Vec::new(),
            launch_gaps: Vec::new(),
            gaps: Gaps::default(),
        }
    }

    /// The entries of a wave's log, which its reader appends to.
    pub fn entries(&mut self, log: usize, launched: Time) -> &mut LogEntries {
        &mut self.logs.entry(log).or_insert_with(|| Log { launched, begin: launched, ..Log::default() }).entries
    }

    #[inline]
    pub fn issue(&mut self, issue: Issue) {
        self.issues.push(issue);
    }

    pub fn end_wave(&mut self, log: usize, lifetime: (Time, Time)) {
        self.lifetimes.push(lifetime);
        if let Some(log) = self.logs.get_mut(&log) {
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

        self.logs.retain(|&index, log| !log.is_over || self.issues.iter().any(|issue| issue.log == index));
        for log in self.logs.values_mut() {
            let past = log.entries.partition_point(|&(end, _)| end <= now);
            let Some(&(end, _)) = log.entries[..past].last() else { continue };
            let mut summed = std::mem::take(&mut log.summed);
            if log.summed_since != self.free_from {
                summed.clear();
            }
            log.replay(self.activities, self.free_from, end, |activity, cycles| {
                *summed.entry(activity).or_default() += cycles
            });
            log.summed = summed;
            log.summed_since = self.free_from;
            log.begin = end;
            log.entries.drain(..past);
        }
    }

    fn add_gap(&mut self, issue: Issue) {
        let Some(log) = self.logs.get(&issue.log) else { return };
        if log.launched > self.free_from {
            self.launch_gaps.push((issue.row, self.free_from, log.launched.min(issue.time)));
        }
        let mut add = |activity, cycles| *self.gaps.before.entry((issue.row, activity)).or_default() += cycles;
        if log.summed_since == self.free_from {
            for (&activity, &cycles) in &log.summed {
                add(activity, cycles);
            }
        }
        log.replay(self.activities, self.free_from, issue.time, add);
    }

    pub fn finish(mut self) -> Gaps {
        self.settle(Time::MAX);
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
                    Some(row) if end >= to => *self.gaps.before.entry((row, Activity::Launch)).or_default() += cycles,
                    _ => self.gaps.at_end += cycles,
                }
            }
        }
        self.gaps
    }
}
