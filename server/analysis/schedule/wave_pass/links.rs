//! Charges each wait to the memory operations that it retired, and measures how long loads took.
//!
//! A wait on several counters belongs to the one that ended it. LDS and scalar memory answer within a tight bound
//! and global memory does not, so a wait that outlasts those bounds was for global memory. The bounds are learnt from
//! the capture's own waits, and are known only at its end. Until then, both verdicts are kept for each mixed wait.

use rustc_hash::FxHashMap;

use super::charge::{self, Operation};
use crate::analysis::histogram::Histogram;
use crate::analysis::schedule::waitcnt_replay::Pending;
use crate::gpu::{Class, Cycles, Direction, Time};
use crate::trace::{Code, RowIndex};

/// A wait with nothing to do can take 20 cycles, so only a longer one than this has stalled.
const STALL_CYCLES: Time = 32;
/// The noise in the times of two records.
const SLACK: u64 = 8;
/// No bound is longer than this.
const LONGEST_BOUND: u64 = 4096;
/// The bounds of LDS and of scalar memory, for a capture with fewer than `LEAST_SAMPLES` waits to learn from.
const DEFAULT_BOUNDS: [u64; 2] = [160, 500];
const LEAST_SAMPLES: u64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// The other end.
    pub row: RowIndex,
    pub charged: Cycles,
    pub count: u64,
    /// Instructions between the two, summed over `count`.
    pub distance: u64,
}

/// The time from a load's issue to the end of a wait whose newest load it was. It includes queueing, and is only
/// an upper bound where the wait did not stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Readiness {
    pub wait: RowIndex,
    pub median: Cycles,
    pub executions: u64,
    pub stalled: u64,
}

impl Readiness {
    pub fn stalled_share(self) -> f64 {
        self.stalled as f64 / self.executions.max(1) as f64
    }

    /// Whether the wait stalled so often that the median is a measurement, and not just a bound.
    pub fn is_exact(self) -> bool {
        self.stalled_share() >= 0.9
    }
}

/// One execution of a wait, or the part of it that a trace books on one row.
#[derive(Clone, Copy)]
pub struct Wait {
    pub row: RowIndex,
    pub cost: Cycles,
    pub begin: Time,
    pub end: Time,
    /// How many instructions the wave had executed before it.
    pub position: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MemoryPath {
    Lds,
    Scalar,
    VectorMemory,
}

/// What is looked up for each retired operation, by row.
pub struct Operations {
    paths: Vec<MemoryPath>,
    kinds: Vec<Operation>,
}

impl Operations {
    pub fn new(code: &Code) -> Self {
        let path = |class| match class {
            Class::Lds => MemoryPath::Lds,
            Class::Global | Class::Scratch => MemoryPath::VectorMemory,
            _ => MemoryPath::Scalar,
        };
        Self {
            paths: code.instructions().map(|it| path(it.class)).collect(),
            kinds: code.instructions().map(Operation::of).collect(),
        }
    }
}

/// An operation in a mixed wait, with the ages of the newest LDS and scalar operations when the wait ended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Undecided {
    operation: u32,
    wait: u32,
    ages: [u16; 2],
}

#[derive(Default)]
struct LoadTimes {
    /// They enter the histogram in bursts, since those of a whole kernel do not fit in the processor's cache.
    recent: Vec<Cycles>,
    times: Histogram,
    stalled: u64,
}

impl LoadTimes {
    const BURST: usize = 256;

    fn flush(&mut self) {
        for time in self.recent.drain(..) {
            self.times.add(time, ());
        }
    }
}

/// By operation and wait.
#[derive(Default)]
struct LinkTable {
    /// Each with its operation.
    all: Vec<(RowIndex, Link)>,
    /// For each, the waits whose newest load it was.
    loads: Vec<LoadTimes>,
    places: FxHashMap<(RowIndex, RowIndex), usize>,
    /// The places that were used lately, by the low bits of the operation. Most have one wait, and need no hash.
    recent: Vec<u32>,
}

impl LinkTable {
    const RECENT: usize = 2048;

    #[inline]
    fn entry(&mut self, operation: RowIndex, wait: RowIndex) -> &mut Link {
        let place = self.place(operation, wait);
        &mut self.all[place].1
    }

    #[inline]
    fn place(&mut self, operation: RowIndex, wait: RowIndex) -> usize {
        let guess = self.recent.get(operation % Self::RECENT).map(|&place| place as usize);
        let is_right = |&place: &usize| self.all[place].0 == operation && self.all[place].1.row == wait;
        guess.filter(is_right).unwrap_or_else(|| self.look_up(operation, wait))
    }

    #[inline(never)]
    fn look_up(&mut self, operation: RowIndex, wait: RowIndex) -> usize {
        let place = *self.places.entry((operation, wait)).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push((operation, Link { row: wait, ..Link::default() }));
            self.loads.push(Default::default());
            self.recent.resize(Self::RECENT, 0);
        }
        self.recent[operation % Self::RECENT] = place as u32;
        place
    }

    #[inline]
    fn add(&mut self, pending: &Pending, wait: &Wait, charged: Cycles) {
        let link = self.entry(pending.row, wait.row);
        link.charged += charged;
        link.count += 1;
        link.distance += wait.position - pending.position - 1;
    }
}

#[derive(Default)]
pub struct Links {
    links: LinkTable,
    undecided: FxHashMap<Undecided, Cycles>,
    /// For LDS and for scalar memory.
    latencies: [Histogram; 2],
    uncharged: Cycles,
    one_side: Vec<Pending>,
}

pub struct Decided {
    /// Each operation with a wait that retired it, sorted.
    pub links: Vec<(RowIndex, Link)>,
    pub readiness: Vec<(RowIndex, Readiness)>,
    pub uncharged: Cycles,
    pub lds_bound: Cycles,
    pub mixed: [Cycles; 2],
}

/// The operations that one wait retired.
#[derive(Clone, Copy)]
pub struct Retired<'a> {
    operations: &'a Operations,
    all: &'a [Pending],
    /// The newest on each path.
    newest: [Option<&'a Pending>; 3],
}

impl<'a> Retired<'a> {
    #[inline(always)]
    pub fn new(operations: &'a Operations, all: &'a [Pending]) -> Self {
        let mut newest = [None; 3];
        // A counter's operations come oldest first.
        for pending in all {
            newest[operations.paths[pending.row] as usize] = Some(pending);
        }
        Self { operations, all, newest }
    }

    /// The row of the newest access to global memory or scratch.
    pub fn newest_in_vector_memory(&self) -> Option<RowIndex> {
        self.newest[MemoryPath::VectorMemory as usize].map(|pending| pending.row)
    }
}

fn age(pending: &Pending, wait: &Wait) -> Cycles {
    Cycles::between(pending.issued, wait.end)
}

impl Links {
    #[inline(always)]
    pub fn charge(&mut self, &Retired { operations, all: retired, newest }: &Retired<'_>, wait: &Wait) {
        if retired.is_empty() {
            self.uncharged += wait.cost;
            return;
        }
        let [lds, scalar, vector_memory] = newest;
        if vector_memory.is_some() && lds.or(scalar).is_some() {
            return self.charge_mixed(operations, retired, [lds, scalar], wait);
        }
        charge::split(retired, &operations.kinds, wait.end - wait.begin, wait.cost, |pending, charged| {
            self.links.add(pending, wait, charged);
        });
    }

    /// `newest` are the operations of LDS and of scalar memory.
    #[inline(never)]
    fn charge_mixed(
        &mut self,
        operations: &Operations,
        retired: &[Pending],
        newest: [Option<&Pending>; 2],
        wait: &Wait,
    ) {
        let duration = wait.end - wait.begin;
        // Rounding up to the clock's step of 4 keeps the keys few.
        let ages = newest.map(|pending| {
            let age = pending.map(|it| age(it, wait).0).filter(|&age| age <= LONGEST_BOUND);
            age.map_or(u16::MAX, |age| age.next_multiple_of(4) as u16)
        });
        for is_vector_memory in [false, true] {
            let is_on_side = |it: &&Pending| (operations.paths[it.row] == MemoryPath::VectorMemory) == is_vector_memory;
            self.one_side.clear();
            self.one_side.extend(retired.iter().filter(is_on_side));
            charge::split(&self.one_side, &operations.kinds, duration, wait.cost, |pending, charged| {
                self.links.add(pending, wait, Cycles::ZERO);
                if charged.0 > 0 {
                    let key = Undecided { operation: pending.row as u32, wait: wait.row as u32, ages };
                    *self.undecided.entry(key).or_default() += charged;
                }
            });
        }
    }

    /// Learns from a whole wait how long its operations took.
    #[inline(always)]
    pub fn measure(&mut self, &Retired { operations, all: retired, newest }: &Retired<'_>, wait: &Wait) {
        let duration = wait.end - wait.begin;
        match newest {
            [Some(lds), None, None] if duration > SLACK as Time => self.latencies[0].add(age(lds, wait), ()),
            [None, Some(scalar), None] if duration > SLACK as Time => self.latencies[1].add(age(scalar, wait), ()),
            _ => {}
        }
        if newest[MemoryPath::VectorMemory as usize].is_none() {
            return;
        }
        let is_load = |it: &&Pending| operations.kinds[it.row].direction == Some(Direction::Load);
        if let Some(newest) = retired.iter().rfind(is_load) {
            let place = self.links.place(newest.row, wait.row);
            let load = &mut self.links.loads[place];
            load.stalled += u64::from(duration > STALL_CYCLES);
            load.recent.push(age(newest, wait));
            if load.recent.len() == LoadTimes::BURST {
                load.flush();
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for ((operation, more), mut more_loads) in other.links.all.into_iter().zip(other.links.loads) {
            let place = self.links.place(operation, more.row);
            let ((_, link), load) = (&mut self.links.all[place], &mut self.links.loads[place]);
            more_loads.flush();
            load.times.absorb(more_loads.times);
            load.stalled += more_loads.stalled;
            link.charged += more.charged;
            link.count += more.count;
            link.distance += more.distance;
        }
        for (key, charged) in other.undecided {
            *self.undecided.entry(key).or_default() += charged;
        }
        for (latencies, more) in self.latencies.iter_mut().zip(other.latencies) {
            latencies.absorb(more);
        }
        self.uncharged += other.uncharged;
    }

    pub fn decide(mut self, operations: &Operations) -> Decided {
        let bounds = [0, 1].map(|path| {
            let learnt = self.latencies[path].percentile(99).filter(|_| self.latencies[path].count() >= LEAST_SAMPLES);
            learnt.map_or(DEFAULT_BOUNDS[path], |(cycles, ())| cycles.0.min(LONGEST_BOUND))
        });
        let mut mixed = [Cycles::ZERO; 2];
        for (key, charged) in self.undecided {
            let outlasts_bounds = key.ages.into_iter().zip(bounds).all(|(age, bound)| u64::from(age) > bound + SLACK);
            let is_vector_memory = operations.paths[key.operation as usize] == MemoryPath::VectorMemory;
            if is_vector_memory == outlasts_bounds {
                self.links.entry(key.operation as usize, key.wait as usize).charged += charged;
                mixed[usize::from(!is_vector_memory)] += charged;
            }
        }
        let mut links = self.links.all;
        let mut readiness = Vec::new();
        for (&(load, link), mut loads) in links.iter().zip(self.links.loads) {
            loads.flush();
            let LoadTimes { times, stalled, .. } = loads;
            if let Some((median, ())) = times.percentile(50) {
                readiness.push((load, Readiness { wait: link.row, median, executions: times.count(), stalled }));
            }
        }
        links.sort_unstable_by_key(|(operation, link)| (*operation, link.row));
        readiness.sort_unstable_by_key(|(load, ready)| (*load, ready.wait));
        Decided { links, readiness, uncharged: self.uncharged, lds_bound: Cycles(bounds[0]), mixed }
    }
}
