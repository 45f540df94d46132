//! Times each pass of each loop, on one SIMD.
//!
//! A pass runs from an entry or a visit of the header to the next visit, or to the exit. A function that a loop calls
//! is part of the pass.

use crate::analysis::histogram::Histogram;
use crate::analysis::schedule::loops::{LoopIndex, Loops};
use crate::gpu::{Cycles, Time};
use crate::trace::{Code, RowIndex, WaveId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    pub wave: WaveId,
    pub begin: Time,
    pub end: Time,
    /// It began when the wave entered the loop.
    pub is_first: bool,
}

impl Pass {
    pub fn cycles(self) -> Cycles {
        Cycles::between(self.begin, self.end)
    }
}

/// The passes of one loop, over the waves that were read.
#[derive(Clone, Debug, Default)]
pub struct Passes {
    pub entries: u64,
    pub count: u64,
    pub total: Cycles,
    /// The time for which each SIMD had a wave in the loop, summed over the SIMDs.
    pub occupied: Cycles,
    pub fewest_trips: u64,
    pub most_trips: u64,
    pub slowest: Option<Pass>,
    times: Histogram<Pass>,
}

impl Passes {
    /// A pass that took the median time.
    pub fn typical(&self) -> Option<Pass> {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: u64) -> Option<Pass> {
        self.times.percentile(percent).map(|(_, pass)| pass)
    }

    fn add(&mut self, pass: Pass) {
        self.count += 1;
        self.total += pass.cycles();
        self.times.add(pass.cycles(), pass);
        self.note_slow(pass);
    }

    fn note_slow(&mut self, pass: Pass) {
        if self.slowest.is_none_or(|slowest| pass.cycles() > slowest.cycles()) {
            self.slowest = Some(pass);
        }
    }

    fn add_entries(&mut self, entries: u64, fewest_trips: u64, most_trips: u64) {
        self.fewest_trips = if self.entries == 0 { fewest_trips } else { self.fewest_trips.min(fewest_trips) };
        self.most_trips = self.most_trips.max(most_trips);
        self.entries += entries;
    }

    pub fn absorb(&mut self, other: Self) {
        if other.entries > 0 {
            self.add_entries(other.entries, other.fewest_trips, other.most_trips);
        }
        if let Some(slowest) = other.slowest {
            self.note_slow(slowest);
        }
        self.count += other.count;
        self.total += other.total;
        self.occupied += other.occupied;
        self.times.absorb(other.times);
    }
}

/// A loop that a wave is in.
pub struct OpenLoop {
    index: LoopIndex,
    entered: Time,
    /// When the current pass began.
    begin: Time,
    /// The pass before, which the current one joins if it proves to be only the last test.
    previous: Option<Pass>,
    trips: u64,
}

impl OpenLoop {
    /// The current pass, if it ends now.
    fn pass(&self, wave: WaveId, now: Time) -> Pass {
        Pass { wave, begin: self.begin, end: now, is_first: self.trips == 0 }
    }
}

pub struct PassTimer<'a> {
    code: &'a Code,
    loops: &'a Loops,
    passes: Vec<Passes>,
    /// From a wave's entry into a loop to its exit. These are not yet in [`Passes::occupied`].
    stays: Vec<(LoopIndex, Time, Time)>,
}

impl<'a> PassTimer<'a> {
    pub fn new(code: &'a Code, loops: &'a Loops) -> Self {
        Self { code, loops, passes: vec![Passes::default(); loops.all.len()], stays: Vec::new() }
    }

    /// Takes a wave to a header, or to a row whose innermost loop is not that of the row before.
    pub fn visit(&mut self, wave: WaveId, open: &mut Vec<OpenLoop>, row: RowIndex, now: Time) {
        let loops = self.loops;
        while let Some(left) = open.pop_if(|top| self.has_left(top.index, row)) {
            self.exit(wave, &left, now);
        }
        let innermost = open.last().map(|top| top.index);
        if let Some(top) = open.last_mut().filter(|top| loops.all[top.index].header == row) {
            if let Some(pass) = top.previous.replace(top.pass(wave, now)) {
                self.passes[top.index].add(pass);
            }
            top.begin = now;
            top.trips += 1;
            return;
        }
        let known = open.len();
        for index in loops.all_around(row).take_while(|&index| Some(index) != innermost) {
            open.insert(known, OpenLoop { index, entered: now, begin: now, previous: None, trips: 0 });
        }
        // Only functions that call each other without end can nest so deep.
        if open.len() > 256 {
            open.truncate(known);
        }
    }

    fn has_left(&self, index: LoopIndex, row: RowIndex) -> bool {
        if self.loops.all_around(row).any(|around| around == index) {
            return false;
        }
        let function = self.code.function_of(self.loops.all[index].header);
        function.is_none_or(|function| function.rows.contains(&row))
    }

    fn exit(&mut self, wave: WaveId, left: &OpenLoop, now: Time) {
        let passes = &mut self.passes[left.index];
        let mut trips = left.trips;
        if self.loops.all[left.index].ends_with_test {
            if let Some(previous) = left.previous {
                passes.add(Pass { end: now, ..previous });
            }
        } else {
            if let Some(previous) = left.previous {
                passes.add(previous);
            }
            passes.add(left.pass(wave, now));
            trips += 1;
        }
        passes.add_entries(1, trips, trips);
        if trips > 0 {
            self.stays.push((left.index, left.entered, now));
        }
    }

    /// A wave whose trace stops inside a loop has not finished its last pass, which is left out.
    pub fn cut(&mut self, open: &[OpenLoop]) {
        for left in open {
            let passes = &mut self.passes[left.index];
            passes.add_entries(1, left.trips, left.trips);
            if let Some(previous) = left.previous {
                passes.add(previous);
                self.stays.push((left.index, left.entered, previous.end));
            }
        }
    }

    /// Sums up the stays that nothing can overlap any more. No wave enters a loop before `now` from here on.
    pub fn settle<'o>(&mut self, open: impl Iterator<Item = &'o OpenLoop> + Clone, now: Time) {
        self.stays.sort_unstable();
        self.stays.dedup_by(|next, kept| {
            let overlaps = next.0 == kept.0 && next.1 <= kept.2;
            if overlaps {
                kept.2 = kept.2.max(next.2);
            }
            overlaps
        });
        self.stays.retain(|&(index, begin, end)| {
            let may_grow = end > now || open.clone().any(|it| it.index == index && it.entered < end);
            if !may_grow {
                self.passes[index].occupied += Cycles::between(begin, end);
            }
            may_grow
        });
    }

    pub fn finish(mut self) -> Vec<Passes> {
        self.settle([].iter(), Time::MAX);
        self.passes
    }
}
