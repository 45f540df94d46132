//! What the wave files add to line costs: what each wait was for, how much of the waiting other work covered, the
//! passes of loops, the gaps in the matrix pipe, and who was late at each barrier.
//!
//! One pass in bounded memory gives all of it. A [`Sweep`] reads the waves of one SIMD side by side, in time order.
//! Barriers and the bytes in flight join the SIMDs of a CU, so their sweeps advance together in rounds, and those of
//! one round are settled while the next is read.

mod arrivals;
mod barriers;
mod batch;
mod charge;
mod cover;
mod draining;
mod in_flight;
mod links;
mod loop_passes;
mod pipe;
mod sweep;
mod table;

use rayon::ScopeFifo;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::arrivals::Arrivals;
use self::barriers::Matcher;
pub use self::barriers::{BarrierWaiting, Barriers, LONGEST_RELEASE, RELEASE_SPREAD};
use self::draining::Draining;
use self::in_flight::InFlight;
use self::links::Links;
pub use self::links::{Link, Readiness};
pub use self::loop_passes::{Pass, Passes};
pub use self::pipe::{Activity, Gaps};
use self::sweep::Sweep;
use self::table::Table;
use super::wave_paths::{PathId, Paths};
use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::costs::Costs;
use crate::gpu::{Class, Cycles, Time};
use crate::trace::{Code, Problem, RowIndex, Slot, Steps, WaveId, WaveInfo};

/// The steps in one round: enough to outweigh handing it to other threads, with few arrivals to hold.
const ROUND_STEPS: usize = 1 << 16;
/// The fewest and the most cycles in one. Each round is as long as would have suited the one before.
const ROUND_CYCLES: (Time, Time) = (1 << 16, 1 << 21);
/// Into how many turns a sweep's round is cut.
const TURNS: Time = 8;
/// How many shader engines are read at once. Each keeps a file open for every wave slot of its CU.
const MOST_ENGINES: usize = 4;
/// One execution that takes this long can by itself make a short pass unlike the others.
pub const LONG_STEP: Cycles = Cycles(128);

#[derive(Clone, Debug, Default)]
pub struct Waits {
    /// By row.
    pub rows: Vec<RowWaits>,
    /// The waves that were read whole. Everything here rests on them alone.
    pub waves: Vec<Wave>,
    /// By the first row of the function that they began in: their indexes in `waves`, and their cost.
    pub by_entry: FxHashMap<RowIndex, (Vec<usize>, Cycles)>,
    /// How many wave files could not be used.
    pub lost: usize,
    /// The cost of waits that retired nothing.
    pub uncharged: Cycles,
    /// The time within which 99% of the LDS operations that were waited for had finished.
    pub lds_bound: Cycles,
    /// Of the waits on several counters: what went to vector memory, and what to LDS or scalar memory.
    pub mixed: [Cycles; 2],
    pub paths: Paths,
    /// In the order of the loops.
    pub passes: Vec<Passes>,
    pub gaps: Gaps,
    pub barriers: Barriers,
}

#[derive(Clone, Debug, Default)]
pub struct RowWaits {
    /// The part of the row's cost during which its SIMD did other useful work.
    pub hidden: Cycles,
    /// For a memory operation: the waits that retired it.
    pub retired_by: Vec<Link>,
    /// The same links from the other end, for a wait.
    pub retires: Vec<Link>,
    /// For a global load: each wait whose newest load it was.
    pub readiness: Vec<Readiness>,
    /// The barriers at which other waves waited because this row made a wave late.
    pub delays: Vec<Delay>,
    /// The same from the other end, for a barrier.
    pub delayed_by: Vec<Delay>,
    /// For a store: how many waves ended with it as their last one outstanding.
    pub outstanding_at_end: u64,
    /// For a wait in code with barriers and direct-to-LDS loads.
    pub draining: Draining,
    /// How many of its executions took [`LONG_STEP`] or more, and their cost.
    pub long_steps: (u64, Cycles),
    /// Bytes in flight times cycles, from its executions to the CU's next change. Only a kernel's sum has a meaning.
    pub in_flight: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delay {
    /// The other end.
    pub row: RowIndex,
    pub charged: Cycles,
}

#[derive(Clone, Copy, Debug)]
pub struct Wave {
    pub id: WaveId,
    pub slot: Slot,
    pub begin: Time,
    /// The end of its last instruction.
    pub end: Time,
    pub first_row: RowIndex,
    pub last_row: RowIndex,
    pub path: PathId,
    pub cost: Cycles,
}

impl Wave {
    pub fn reached_end(&self, code: &Code) -> bool {
        code.rows[self.last_row].instruction.class == Class::End
    }
}

impl RowWaits {
    pub fn caused(&self) -> Cycles {
        self.retired_by.iter().map(|link| link.charged).sum()
    }

    pub fn delayed(&self) -> Cycles {
        self.delays.iter().map(|delay| delay.charged).sum()
    }
}

/// Opens a wave's steps.
pub type OpenWave<'a> = &'a (dyn Fn(WaveId) -> Result<Box<dyn Steps + 'a>, Problem> + Sync);

/// What some waves add up to.
#[derive(Default)]
struct Sums {
    /// These three are by row. Plain zeros take no memory until they are used.
    hidden: Vec<u64>,
    long_steps: Vec<(u64, u64)>,
    in_flight: Vec<f64>,
    outstanding_at_end: FxHashMap<RowIndex, u64>,
    draining: FxHashMap<RowIndex, Draining>,
    links: Links,
    passes: Vec<Passes>,
    gaps: Gaps,
    barriers: Barriers,
    waves: Vec<Wave>,
    paths: Paths,
}

impl Sums {
    fn new(code: &Code) -> Self {
        Self { hidden: vec![0; code.rows.len()], long_steps: vec![(0, 0); code.rows.len()], ..Self::default() }
    }

    fn absorb(&mut self, other: Self) {
        for (row, more) in other.draining {
            self.draining.entry(row).or_default().absorb(more);
        }
        for (sum, (count, cost)) in self.long_steps.iter_mut().zip(other.long_steps) {
            *sum = (sum.0 + count, sum.1.saturating_add(cost));
        }
        self.in_flight.resize(self.in_flight.len().max(other.in_flight.len()), 0.0);
        for (in_flight, more) in self.in_flight.iter_mut().zip(other.in_flight) {
            *in_flight += more;
        }
        for (hidden, more) in self.hidden.iter_mut().zip(other.hidden) {
            *hidden = hidden.saturating_add(more);
        }
        for (row, more) in other.outstanding_at_end {
            *self.outstanding_at_end.entry(row).or_default() += more;
        }
        self.passes.resize_with(self.passes.len().max(other.passes.len()), Passes::default);
        for (passes, more) in self.passes.iter_mut().zip(other.passes) {
            passes.absorb(more);
        }
        self.links.absorb(other.links);
        self.gaps.absorb(other.gaps);
        self.barriers.absorb(other.barriers);
        self.waves.extend(other.waves);
        self.paths.absorb(other.paths);
    }
}

impl Waits {
    /// `waves` is ordered by slot, then by time. A wave that cannot be read is a problem, and is no part of
    /// the result.
    pub fn fold(code: &Code, costs: &Costs, waves: &[WaveInfo], open: OpenWave<'_>) -> (Self, Vec<Problem>) {
        let table = Table::new(code, costs);
        let engines: Vec<&[WaveInfo]> = waves.chunk_by(|a, b| a.se == b.se).collect();
        let mut sums = Sums::new(code);
        let mut problems = Vec::new();
        for engines in engines.chunks(MOST_ENGINES.min(rayon::current_num_threads())) {
            let results: Vec<_> = engines.par_iter().map(|waves| fold_engine(&table, waves, open)).collect();
            for (more, failures) in results {
                sums.absorb(more);
                problems.extend(failures);
            }
        }
        (Self::of(&table, sums, problems.len()), problems)
    }

    fn of(table: &Table<'_>, mut sums: Sums, lost: usize) -> Self {
        let mut rows = Vec::with_capacity(sums.hidden.len());
        for (row, (hidden, (count, cost))) in sums.hidden.into_iter().zip(sums.long_steps).enumerate() {
            let hidden = Cycles(hidden).min(table.code.cost(row));
            rows.push(RowWaits { hidden, long_steps: (count, Cycles(cost)), ..RowWaits::default() });
        }
        for (row, in_flight) in rows.iter_mut().zip(sums.in_flight) {
            row.in_flight = in_flight;
        }
        for (row, count) in sums.outstanding_at_end {
            rows[row].outstanding_at_end = count;
        }
        for (row, draining) in sums.draining {
            rows[row].draining = draining;
        }
        let decided = sums.links.decide(&table.operations);
        for (operation, link) in decided.links {
            rows[operation].retired_by.push(link);
            rows[link.row].retires.push(Link { row: operation, ..link });
        }
        for (load, readiness) in decided.readiness {
            rows[load].readiness.push(readiness);
        }
        for (barrier, late, charged) in sums.barriers.take_delays() {
            rows[late].delays.push(Delay { row: barrier, charged });
            rows[barrier].delayed_by.push(Delay { row: late, charged });
        }
        sums.passes.resize_with(table.loops.all.len(), Passes::default);
        let mut by_entry: FxHashMap<RowIndex, (Vec<usize>, Cycles)> = FxHashMap::default();
        for (index, wave) in sums.waves.iter().enumerate() {
            let Some(function) = table.code.function_of(wave.first_row) else { continue };
            let (waves, cost) = by_entry.entry(function.rows.start).or_default();
            waves.push(index);
            *cost += wave.cost;
        }
        Self {
            rows,
            by_entry,
            waves: sums.waves,
            lost,
            uncharged: decided.uncharged,
            lds_bound: decided.lds_bound,
            mixed: decided.mixed,
            paths: sums.paths,
            passes: sums.passes,
            gaps: sums.gaps,
            barriers: sums.barriers,
        }
    }

    /// What a wait was charged to, by the kind of operation.
    pub fn split(&self, code: &Code, row: RowIndex) -> Split {
        let mut split = Split::default();
        for link in &self.rows[row].retires {
            split.add(Cause::waiting_for(&code.rows[link.row].instruction), link.charged);
        }
        split
    }

    /// For a wait, the kind of operation that it was mostly charged to.
    pub fn cause(&self, code: &Code, row: RowIndex) -> Option<Cause> {
        self.split(code, row).largest()
    }
}

/// Reads the waves of one shader engine, which traces one CU.
fn fold_engine(table: &Table<'_>, waves: &[WaveInfo], open: OpenWave<'_>) -> (Sums, Vec<Problem>) {
    let mut sound = waves.to_vec();
    let mut problems: Vec<Problem> = Vec::new();
    loop {
        let open = |id| -> Result<Box<dyn Steps>, Problem> { open(id) };
        let simds = sound.chunk_by(|a, b| a.simd == b.simd);
        let mut sweeps: Vec<Sweep<'_>> = simds.map(|waves| Sweep::new(table, waves, &open)).collect();
        let (barriers, in_flight) = run_rounds(table, &mut sweeps);

        let is_tainted = sweeps.iter().any(|sweep| sweep.is_tainted);
        let failures: Vec<(WaveId, Problem)> = sweeps.iter_mut().flat_map(|sweep| sweep.failures.drain(..)).collect();
        let mut sums = Sums { barriers, in_flight, ..Sums::new(table.code) };
        for sweep in sweeps {
            sums.absorb(sweep.finish());
        }
        sound.retain(|wave| failures.iter().all(|(failed, _)| *failed != wave.id));
        problems.extend(failures.into_iter().map(|(_, problem)| problem));
        // Part of a damaged wave is already in the sums, so start again without it.
        if !is_tainted || problems.iter().any(Problem::is_cancelled) {
            return (sums, problems);
        }
    }
}

fn run_rounds(table: &Table<'_>, sweeps: &mut [Sweep<'_>]) -> (Barriers, Vec<f64>) {
    let mut in_flight = InFlight::new(table.rows.len());
    let mut matcher = Matcher::new(table.rows.len());
    let mut arrivals: Vec<Arrivals> = sweeps.iter().map(|_| Arrivals::default()).collect();
    let mut cycles = ROUND_CYCLES.0;
    while let Some(now) = sweeps.iter().filter_map(Sweep::position).min() {
        let end = now.saturating_add(cycles);
        rayon::scope_fifo(|scope| {
            scope.spawn_fifo(|_| in_flight.settle(now));
            scope.spawn_fifo(|_| matcher.settle(&arrivals, now));
            for sweep in sweeps.iter_mut() {
                run_in_turns(scope, sweep, cycles / TURNS, end);
            }
        });
        let steps: usize = sweeps.iter_mut().map(|sweep| std::mem::take(&mut sweep.steps)).sum();
        cycles =
            (cycles * ROUND_STEPS as Time / steps.max(ROUND_STEPS / 2) as Time).clamp(ROUND_CYCLES.0, ROUND_CYCLES.1);
        for (sweep, settled) in sweeps.iter_mut().zip(&mut arrivals) {
            settled.clear();
            std::mem::swap(settled, &mut sweep.arrivals);
            in_flight.changes.append(&mut sweep.changes);
        }
    }
    in_flight.settle(Time::MAX);
    (matcher.finish(&arrivals), in_flight.by_row)
}

/// Short turns let all threads end a round together, however few there are.
fn run_in_turns<'a>(scope: &ScopeFifo<'a>, sweep: &'a mut Sweep<'_>, turn: Time, end: Time) {
    let Some(now) = sweep.position().filter(|&now| now < end) else { return };
    scope.spawn_fifo(move |scope| {
        sweep.run_until(end.min(now + turn));
        run_in_turns(scope, sweep, turn, end);
    });
}

#[cfg(test)]
mod tests;
