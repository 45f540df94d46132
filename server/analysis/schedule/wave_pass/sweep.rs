//! Reads the waves of one SIMD side by side, one window of time after another, and hands each step to the analyses.

use std::ops::Range;

use super::arrivals::{Arrival, Arrivals, Arrived, OpenStretch};
use super::batch::{Batch, Slice, cost};
use super::cover::{Cover, WaveCover};
use super::draining::OpenDrains;
use super::in_flight::{Change, Loading};
use super::links::{Links, Retired, Wait};
use super::loop_passes::{OpenLoop, PassTimer};
use super::pipe::Pipe;
use super::table::{Role, Table};
use super::{OpenWave, Sums, Wave};
use crate::analysis::schedule::waitcnt_replay::WaitcntReplay;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::waitcnt::Counter;
use crate::gpu::{Class, Cycles, Direction, Time};
use crate::trace::{Problem, RowIndex, Slot, Step, Steps, WaveId, WaveInfo};

/// A wave that is being read.
struct Running<'t> {
    info: WaveInfo,
    reader: Box<dyn Steps + 't>,
    replay: WaitcntReplay<'t>,
    begin: Time,
    cover: WaveCover,
    path: WavePath,
    last_row: RowIndex,
    cost: Cycles,
    /// [`super::table::RowFacts::in_loop`] of its latest step.
    in_loop: u32,
    open_loops: Vec<OpenLoop>,
    open_drains: OpenDrains,
    loading: Loading,
    stretch: OpenStretch,
    barriers_passed: u64,
    last_barrier: Option<RowIndex>,
    /// Its latest step, if only the next one can tell when that ended.
    unfinished: Option<Unfinished>,
}

enum Unfinished {
    /// Newer decoders write two records for one barrier.
    Barrier(Arrival),
    /// On gfx10, the time waited is the next instruction's idle time.
    Wait(Wait),
}

impl Running<'_> {
    fn arrival(&self, row: RowIndex, time: Time, release: Time, is_end: bool) -> Arrival {
        Arrival {
            wave: self.info.id,
            launched: self.begin,
            simd: self.info.simd,
            ordinal: self.barriers_passed,
            previous: self.last_barrier,
            row,
            is_end,
            time,
            release,
        }
    }
}

/// One wave slot.
struct Queue<'t> {
    waiting: &'t [WaveInfo],
    running: Option<Running<'t>>,
    batch: Batch,
}

pub struct Sweep<'t> {
    table: &'t Table<'t>,
    open: OpenWave<'t>,
    queues: Vec<Queue<'t>>,
    /// The end of the current window, and `None` once all waves are read.
    window_end: Option<Time>,
    cover: Cover,
    links: Links,
    passes: PassTimer<'t>,
    pipe: Pipe<'t>,
    /// For [`OpenStretch::merge`].
    row_costs: Vec<f64>,
    sums: Sums,
    /// How many steps it has read.
    pub steps: usize,
    pub arrivals: Arrivals,
    /// Of the bytes in flight.
    pub changes: Vec<Change>,
    pub failures: Vec<(WaveId, Problem)>,
    /// Part of a wave that failed is in the sums.
    pub is_tainted: bool,
}

impl<'t> Sweep<'t> {
    /// `waves` is ordered by slot, then by time.
    pub fn new(table: &'t Table<'t>, waves: &'t [WaveInfo], open: OpenWave<'t>) -> Self {
        let queue = |waiting| Queue { waiting, running: None, batch: Batch::default() };
        Self {
            table,
            open,
            queues: waves.chunk_by(|a, b| a.slot == b.slot).map(queue).collect(),
            window_end: Some(Time::MIN),
            cover: Cover::new(),
            links: Links::default(),
            passes: PassTimer::new(table.code, table.loops),
            pipe: Pipe::new(table),
            row_costs: vec![0.0; if table.has_barriers { table.rows.len() } else { 0 }],
            sums: Sums::new(table.code),
            steps: 0,
            arrivals: Arrivals::default(),
            changes: Vec::new(),
            failures: Vec::new(),
            is_tainted: false,
        }
    }

    /// Everything before this time has been read. `None` once all has.
    pub fn position(&self) -> Option<Time> {
        self.window_end.map(|_| self.cover.start())
    }

    pub fn run_until(&mut self, end: Time) {
        let mut queues = std::mem::take(&mut self.queues);
        while let Some(until) = self.window_end.filter(|_| self.cover.start() < end) {
            if !queues.iter_mut().all(|queue| self.advance_queue(queue, until)) {
                self.window_end = None;
                return;
            }
            let busy = queues.iter().filter(|queue| queue.running.is_some());
            self.pipe.settle(until);
            self.passes.settle(busy.clone().flat_map(|queue| &queue.running).flat_map(|it| &it.open_loops), until);
            let frontier = busy.map(|queue| queue.batch.frontier()).min();
            self.window_end = self.cover.next_window(frontier, &mut self.sums.hidden);
        }
        self.queues = queues;
    }

    pub fn finish(self) -> Sums {
        Sums { links: self.links, passes: self.passes.finish(), gaps: self.pipe.finish(), ..self.sums }
    }

    /// False when the job was cancelled.
    fn advance_queue(&mut self, queue: &mut Queue<'t>, until: Time) -> bool {
        while let Some(&info) = queue.waiting.first() {
            match self.advance(info, queue, until) {
                Ok(true) => break,
                Ok(false) => self.end_wave(queue.running.take(), queue.batch.horizon()),
                Err(problem) => {
                    self.is_tainted |= queue.running.take().is_some_and(|wave| wave.path.length() > 0);
                    let is_cancelled = problem.is_cancelled();
                    self.failures.push((info.id, problem));
                    if is_cancelled {
                        return false;
                    }
                }
            }
            queue.waiting = &queue.waiting[1..];
        }
        true
    }

    fn begin_wave(&mut self, info: WaveInfo, batch: &mut Batch) -> Result<Running<'t>, Problem> {
        let reader = (self.open)(info.id)?;
        let begin = reader.begin();
        batch.restart(begin);
        Ok(Running {
            info,
            reader,
            replay: WaitcntReplay::new(self.table.code),
            begin,
            cover: WaveCover::new(begin),
            path: WavePath::default(),
            last_row: 0,
            cost: Cycles::ZERO,
            in_loop: 0,
            open_loops: Vec::new(),
            open_drains: OpenDrains::default(),
            loading: Loading::default(),
            stretch: OpenStretch::default(),
            barriers_passed: 0,
            last_barrier: None,
            unfinished: None,
        })
    }

    fn end_wave(&mut self, wave: Option<Running<'t>>, horizon: Time) {
        let Some(mut wave) = wave.filter(|wave| wave.path.length() > 0) else { return };
        let info = wave.info;
        if let Some(Unfinished::Barrier(arrival)) = wave.unfinished.take() {
            self.end_stretch(arrival, &mut wave.stretch);
        }
        if wave.barriers_passed > 0 {
            let end = wave.arrival(wave.last_row, horizon, horizon, true);
            self.end_stretch(end, &mut wave.stretch);
        }
        wave.loading.retire(None, wave.last_row, horizon, &mut self.changes);
        self.passes.cut(&wave.open_loops);
        if self.table.has_matrix() {
            self.pipe.end_wave(info.id, info.span.unwrap_or((wave.begin, horizon)));
        }
        let path = self.sums.paths.add(wave.path);
        self.sums.waves.push(Wave {
            id: info.id,
            slot: Slot { se: info.se, cu: wave.reader.cu(), simd: info.simd as u8, slot: info.slot as u8 },
            begin: wave.begin,
            end: horizon,
            first_row: path.0,
            last_row: wave.last_row,
            path,
            cost: wave.cost,
        });
    }

    fn end_stretch(&mut self, arrival: Arrival, stretch: &mut OpenStretch) {
        self.arrivals.keep(Arrived { arrival: &arrival, stretch: stretch.merge(&mut self.row_costs) });
        stretch.clear();
    }

    /// Takes a wave's steps up to `until`. False when the wave is over.
    fn advance(&mut self, info: WaveInfo, queue: &mut Queue<'t>, until: Time) -> Result<bool, Problem> {
        let Queue { running, batch, .. } = queue;
        let wave = match running {
            Some(wave) => wave,
            None => running.insert(self.begin_wave(info, batch)?),
        };
        loop {
            self.take(wave, batch.take_until(until));
            if !batch.is_used_up() {
                return Ok(true);
            }
            if self.cover.is_swamped() {
                return Err(wave.reader.damaged("its instructions overlap without end"));
            }
            if !wave.reader.next_batch(&mut batch.steps)? {
                return Ok(false);
            }
            wave.cost += batch.prepare(self.table.code.has_idle, &mut wave.path, &mut self.sums.long_steps);
        }
    }

    fn take(&mut self, wave: &mut Running<'t>, slice: Slice<'_>) {
        let Some(last) = slice.steps.last() else { return };
        let bursts = self.cover.add(self.table, &mut wave.cover, slice);
        if self.table.has_matrix() {
            self.pipe.add(wave.info.id, wave.begin, slice, bursts);
        }
        for run in slice.runs() {
            self.take_run(wave, &slice.steps[run.clone()], &slice.horizons[run.start..=run.end]);
        }
        if wave.stretch.is_overgrown() {
            wave.stretch.merge(&mut self.row_costs);
        }
        wave.last_row = last.row;
        self.steps += slice.steps.len();
    }

    /// Takes steps of consecutive rows, and looks only at those that have an event.
    fn take_run(&mut self, wave: &mut Running<'t>, steps: &[Step], horizons: &[Time]) {
        let table = self.table;
        let (first_row, position) = (steps[0].row, wave.replay.position());
        let rows = first_row..first_row + steps.len();
        let (all_facts, roles) = (&table.rows[rows.clone()], &table.roles[rows]);
        let costs = |steps: Range<usize>| horizons[steps.start..=steps.end].windows(2).map(|it| (it[1] - it[0]) as f64);
        let (mut index, mut after_barrier) = (0, 0);
        while let Some(step) = steps.get(index) {
            let (facts, horizon) = (all_facts[index], horizons[index]);
            let mut idle = Cycles::ZERO;
            let is_second_record = wave.unfinished.is_some() && self.finish_previous(wave, step, horizon, &mut idle);
            if (facts.in_loop != wave.in_loop || facts.is_loop_header) && !is_second_record {
                self.passes.visit(wave.info.id, &mut wave.open_loops, step.row, horizon);
                wave.in_loop = facts.in_loop;
            }
            wave.replay.skip_to(position + index as u64);
            match roles[index] {
                Role::Memory => {
                    if facts.loaded_bytes > 0 {
                        self.load(wave, step, facts.loaded_bytes);
                    }
                    wave.replay.step_with(step, &table.counters[step.row]);
                    wave.open_drains.access(table.code, step.row, &mut self.sums.draining);
                }
                Role::Wait => self.wait(wave, step, Cycles(cost(step, horizon, table.code.has_idle)) - idle),
                Role::Barrier => {
                    wave.stretch.add(first_row + after_barrier, costs(after_barrier..index));
                    after_barrier = index + 1;
                    if !is_second_record {
                        Self::arrive(wave, step, horizon);
                    }
                }
                Role::End => self.end(wave, step),
                _ => {}
            }
            index += facts.to_event as usize;
        }
        if table.has_barriers {
            wave.stretch.add(first_row + after_barrier, costs(after_barrier..steps.len()));
        }
        wave.replay.skip_to(position + steps.len() as u64);
    }

    /// Ends the step before this one. True if this is only its second record. `idle` is set to the part of this
    /// step's cost that belongs to the one before.
    #[inline(never)]
    fn finish_previous(&mut self, wave: &mut Running<'t>, step: &Step, horizon: Time, idle: &mut Cycles) -> bool {
        match wave.unfinished.take() {
            Some(Unfinished::Barrier(arrival)) if arrival.row == step.row => {
                wave.unfinished = Some(Unfinished::Barrier(Arrival { release: step.done, ..arrival }));
                return true;
            }
            Some(Unfinished::Barrier(mut arrival)) => {
                if self.table.code.generation.books_waits_as_idle() {
                    arrival.release = arrival.release.max(step.time);
                }
                self.end_stretch(arrival, &mut wave.stretch);
            }
            Some(Unfinished::Wait(wait)) => {
                *idle = if self.table.code.has_idle { Cycles::between(horizon, step.time) } else { Cycles::ZERO };
                let whole = Wait { end: wait.end.max(step.time), ..wait };
                let retired = Retired::new(&self.table.operations, wave.replay.retired());
                self.links.measure(&retired, &whole);
                self.links.charge(&retired, &Wait { row: step.row, cost: *idle, ..whole });
            }
            None => {}
        }
        false
    }

    #[inline(never)]
    fn load(&mut self, wave: &mut Running<'t>, step: &Step, bytes: u16) {
        // The replay forgets the oldest of too many operations, which keeps this queue short too.
        wave.loading.retire(wave.replay.oldest(Counter::Load), step.row, step.done, &mut self.changes);
        wave.loading.issue(wave.replay.position(), bytes, step.row, step.done, &mut self.changes);
    }

    #[inline(never)]
    fn arrive(wave: &mut Running<'t>, step: &Step, horizon: Time) {
        wave.stretch.add(step.row, [Cycles::between(horizon, step.time).0 as f64].into_iter());
        wave.unfinished = Some(Unfinished::Barrier(wave.arrival(step.row, step.time, step.done, false)));
        wave.barriers_passed += 1;
        wave.open_drains.barrier();
        wave.last_barrier = Some(step.row);
    }

    #[inline(never)]
    fn wait(&mut self, wave: &mut Running<'t>, step: &Step, cost: Cycles) {
        let code = self.table.code;
        let wait = Wait { row: step.row, cost, begin: step.time, end: step.done, position: wave.replay.position() };
        wave.replay.step_with(step, &self.table.counters[step.row]);
        let retired = Retired::new(&self.table.operations, wave.replay.retired());
        self.links.charge(&retired, &wait);
        if self.table.can_drain {
            wave.open_drains.wait(code, step.row, retired.newest_in_vector_memory(), &mut self.sums.draining);
        }
        if code.generation.books_waits_as_idle() {
            wave.unfinished = Some(Unfinished::Wait(wait));
        } else {
            self.links.measure(&retired, &wait);
        }
        wave.loading.retire(wave.replay.oldest(Counter::Load), step.row, step.done, &mut self.changes);
    }

    #[inline(never)]
    fn end(&mut self, wave: &mut Running<'t>, step: &Step) {
        wave.replay.step(step);
        let is_store = |row: RowIndex| {
            let instruction = &self.table.code.rows[row].instruction;
            instruction.class == Class::Global && instruction.memory.is_some_and(|it| it.direction != Direction::Load)
        };
        let stores = wave.replay.outstanding().filter(|pending| is_store(pending.row));
        if let Some(last) = stores.max_by_key(|pending| pending.position) {
            *self.sums.outstanding_at_end.entry(last.row).or_default() += 1;
        }
    }
}
