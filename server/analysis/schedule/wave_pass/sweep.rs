//! Reads the waves of one SIMD side by side, one window of time after another, and hands each step to the analyses.

use super::arrivals::{Arrival, Arrivals, Arrived, Stretch};
use super::cover::Cover;
use super::draining::OpenDrains;
use super::in_flight::{Change, Loading};
use super::links::{Links, Wait};
use super::loop_passes::{OpenLoop, PassTimer};
use super::pipe::{Issue, Pipe};
use super::table::{Role, Table};
use super::{LONG_STEP, OpenWave, Sums, Wave};
use crate::analysis::schedule::waitcnt_replay::WaitcntReplay;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::waitcnt::Counter;
use crate::gpu::{Class, Cycles, Direction, Time};
use crate::trace::{Problem, RowIndex, Slot, Step, Steps, WaveId, WaveInfo};

/// A wave that is being read.
struct Running<'t> {
    info: WaveInfo,
    reader: Box<dyn Steps + 't>,
    steps: Vec<Step>,
    next: usize,
    replay: WaitcntReplay<'t>,
    begin: Time,
    /// The latest end of any of its instructions so far.
    horizon: Time,
    /// The end of its latest waiting, before which its own work must not count as cover.
    waited_until: Time,
    /// When its latest matrix instruction leaves the pipe.
    matrix_until: Time,
    path: WavePath,
    last_row: RowIndex,
    cost: Cycles,
    /// [`super::table::RowFacts::in_loop`] of its latest step.
    in_loop: u32,
    open_loops: Vec<OpenLoop>,
    open_drains: OpenDrains,
    loading: Loading,
    stretch: Stretch,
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
    /// The earliest moment that the next step tells anything about.
    fn frontier(&self) -> Time {
        self.steps.get(self.next).map_or(self.horizon, |step| step.time.min(self.horizon))
    }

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
    /// For [`Stretch::merge`].
    row_costs: Vec<u64>,
    sums: Sums,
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
        Self {
            table,
            open,
            queues: waves.chunk_by(|a, b| a.slot == b.slot).map(|waiting| Queue { waiting, running: None }).collect(),
            window_end: Some(Time::MIN),
            cover: Cover::default(),
            links: Links::default(),
            passes: PassTimer::new(table.code, table.loops),
            pipe: Pipe::new(&table.activities),
            row_costs: vec![0; if table.has_barriers { table.rows.len() } else { 0 }],
            sums: Sums::new(table.code),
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
            let running = queues.iter().filter_map(|queue| queue.running.as_ref());
            self.pipe.settle(until);
            self.passes.settle(running.clone().flat_map(|wave| &wave.open_loops), until);
            let frontier = running.map(Running::frontier).min();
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
            match self.advance(info, &mut queue.running, until) {
                Ok(true) => break,
                Ok(false) => self.end_wave(queue.running.take()),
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

    fn begin_wave(&mut self, info: WaveInfo) -> Result<Running<'t>, Problem> {
        let reader = (self.open)(info.id)?;
        let begin = reader.begin();
        Ok(Running {
            info,
            reader,
            steps: Vec::new(),
            next: 0,
            replay: WaitcntReplay::new(self.table.code),
            begin,
            horizon: begin,
            waited_until: begin,
            matrix_until: begin,
            path: WavePath::default(),
            last_row: 0,
            cost: Cycles::ZERO,
            in_loop: 0,
            open_loops: Vec::new(),
            open_drains: OpenDrains::default(),
            loading: Loading::default(),
            stretch: Stretch::default(),
            barriers_passed: 0,
            last_barrier: None,
            unfinished: None,
        })
    }

    fn end_wave(&mut self, wave: Option<Running<'t>>) {
        let Some(mut wave) = wave.filter(|wave| wave.path.length() > 0) else { return };
        let info = wave.info;
        if let Some(Unfinished::Barrier(arrival)) = wave.unfinished.take() {
            self.end_stretch(arrival, &mut wave.stretch);
        }
        if wave.barriers_passed > 0 {
            let end = wave.arrival(wave.last_row, wave.horizon, wave.horizon, true);
            self.end_stretch(end, &mut wave.stretch);
        }
        wave.loading.retire(None, wave.last_row, wave.horizon, &mut self.changes);
        self.passes.cut(&wave.open_loops);
        if self.table.has_matrix() {
            self.pipe.end_wave(info.id.0, info.span.unwrap_or((wave.begin, wave.horizon)));
        }
        let path = self.sums.paths.add(wave.path);
        self.sums.waves.push(Wave {
            id: info.id,
            slot: Slot { se: info.se, cu: wave.reader.cu(), simd: info.simd as u8, slot: info.slot as u8 },
            begin: wave.begin,
            end: wave.horizon,
            first_row: path.0,
            last_row: wave.last_row,
            path,
            cost: wave.cost,
        });
    }

    fn end_stretch(&mut self, arrival: Arrival, stretch: &mut Stretch) {
        self.arrivals.keep(Arrived { arrival: &arrival, stretch: stretch.merge(&mut self.row_costs) });
        stretch.clear();
    }

    /// Takes a wave's steps up to `until`. False when the wave is over.
    fn advance(&mut self, info: WaveInfo, running: &mut Option<Running<'t>>, until: Time) -> Result<bool, Problem> {
        let wave = match running {
            Some(wave) => wave,
            None => running.insert(self.begin_wave(info)?),
        };
        loop {
            let steps = std::mem::take(&mut wave.steps);
            wave.next += self.take_until(wave, &steps[wave.next..], until);
            wave.steps = steps;
            if wave.next < wave.steps.len() {
                return Ok(true);
            }
            if self.cover.is_swamped() {
                return Err(wave.reader.damaged("its instructions overlap without end"));
            }
            wave.next = 0;
            if !wave.reader.next_batch(&mut wave.steps)? {
                return Ok(false);
            }
        }
    }

    /// Gives the number of steps taken. This loop sees every step of a capture, so all that is rare happens outside it.
    fn take_until(&mut self, wave: &mut Running<'t>, steps: &[Step], until: Time) -> usize {
        if steps.first().is_none_or(|step| step.time.min(wave.horizon) >= until) {
            return 0;
        }
        let table = self.table;
        let has_idle = table.code.has_idle;
        let has_barriers = table.has_barriers;
        let has_matrix = table.has_matrix();
        let mut log =
            if has_matrix { std::mem::take(self.pipe.entries(wave.info.id.0, wave.begin)) } else { Vec::new() };
        if has_matrix {
            log.reserve(steps.len());
        }
        // Kept apart from the wave, these stay in registers.
        let mut horizon = wave.horizon;
        let mut own_wait = wave.waited_until;
        let mut sum = Cycles::ZERO;
        let mut taken = 0;
        for step in steps {
            if step.time.min(horizon) >= until {
                break;
            }
            let facts = table.rows[step.row];
            let role = facts.role;
            let start = if has_idle { horizon.min(step.time) } else { step.time };
            let mut cost = Cycles((step.done - start) as u64);
            sum += cost;
            if cost >= LONG_STEP {
                self.sums.add_long_steps(step.row, 1, cost);
            }

            let is_second_record = wave.unfinished.is_some() && self.finish_previous(wave, step, horizon, &mut cost);
            if (facts.in_loop != wave.in_loop || facts.is_loop_header) && !is_second_record {
                self.passes.visit(wave.info.id, &mut wave.open_loops, step.row, horizon);
                wave.in_loop = facts.in_loop;
            }

            // RDNA records no stall for waits and barriers, but they are waiting all the same.
            let only_waits = matches!(role, Role::Wait | Role::Barrier | Role::Pause | Role::End);
            let waited_from = start.max(horizon);
            let waited_until = if only_waits { step.done } else { step.issued };
            if let Role::Matrix(_) = role {
                self.cover.waiting_for_pipe(waited_from, waited_until, wave.matrix_until, step.row);
            } else {
                self.cover.waiting(waited_from, waited_until, step.row);
            }
            own_wait = std::hint::select_unpredictable(waited_from < waited_until, waited_until, own_wait);
            if matches!(role, Role::Work | Role::Memory | Role::Matrix(_)) {
                self.cover.working(step.issued.max(own_wait), step.done);
            }
            if has_barriers && role != Role::Barrier {
                wave.stretch.add(step.row, Cycles::between(horizon, step.done));
            }
            match role {
                Role::Work | Role::Overhead | Role::Pause => wave.replay.pass(),
                Role::Matrix(cycles) => self.issue_matrix(wave, step, cycles.into()),
                Role::Barrier if is_second_record => wave.replay.pass(),
                Role::Barrier => Self::arrive(wave, step, horizon),
                Role::Memory => {
                    if facts.loaded_bytes > 0 {
                        self.load(wave, step, facts.loaded_bytes);
                    }
                    wave.replay.raise(step);
                    wave.open_drains.access(table.code, step.row, &mut self.sums.draining);
                }
                Role::Wait | Role::End => self.replay(wave, step, role, cost),
            }
            horizon = horizon.max(step.done);
            if has_matrix {
                log.push((horizon, step.row as u32));
            }
            taken += 1;
        }
        if has_matrix {
            *self.pipe.entries(wave.info.id.0, wave.begin) = log;
        }
        if wave.stretch.is_overgrown() {
            wave.stretch.merge(&mut self.row_costs);
        }
        wave.horizon = horizon;
        wave.waited_until = own_wait;
        wave.path.extend(&steps[..taken]);
        wave.last_row = steps[taken - 1].row;
        wave.cost += sum;
        taken
    }

    /// Ends the step before this one. True if this is only its second record. What belongs to the step before is
    /// taken from `cost`.
    #[inline(never)]
    fn finish_previous(&mut self, wave: &mut Running<'t>, step: &Step, horizon: Time, cost: &mut Cycles) -> bool {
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
                let idle = if self.table.code.has_idle { Cycles::between(horizon, step.time) } else { Cycles::ZERO };
                let whole = Wait { end: wait.end.max(step.time), ..wait };
                self.links.measure(&self.table.operations, wave.replay.retired(), whole);
                self.links.charge(
                    &self.table.operations,
                    wave.replay.retired(),
                    Wait { row: step.row, cost: idle, ..whole },
                );
                *cost = *cost - idle;
            }
            None => {}
        }
        false
    }

    #[inline]
    fn issue_matrix(&mut self, wave: &mut Running<'t>, step: &Step, cycles: Time) {
        wave.replay.pass();
        let start = step.issued.max(wave.matrix_until);
        wave.matrix_until = start + cycles;
        self.cover.in_pipe(start, wave.matrix_until);
        self.pipe.issue(Issue { time: step.issued, log: wave.info.id.0, row: step.row, cycles });
    }

    #[inline(never)]
    fn load(&mut self, wave: &mut Running<'t>, step: &Step, bytes: u16) {
        // The replay forgets the oldest of too many operations, which keeps this queue short too.
        wave.loading.retire(wave.replay.oldest(Counter::Load), step.row, step.done, &mut self.changes);
        wave.loading.issue(wave.replay.position(), bytes, step.row, step.done, &mut self.changes);
    }

    #[inline(never)]
    fn arrive(wave: &mut Running<'t>, step: &Step, horizon: Time) {
        wave.replay.pass();
        wave.stretch.add(step.row, Cycles::between(horizon, step.time));
        wave.unfinished = Some(Unfinished::Barrier(wave.arrival(step.row, step.time, step.done, false)));
        wave.barriers_passed += 1;
        wave.open_drains.barrier();
        wave.last_barrier = Some(step.row);
    }

    #[inline(never)]
    fn replay(&mut self, wave: &mut Running<'t>, step: &Step, role: Role, cost: Cycles) {
        let code = self.table.code;
        let position = wave.replay.position();
        let retired = wave.replay.step(step);
        if role == Role::Wait {
            let wait = Wait { row: step.row, cost, begin: step.time, end: step.done, position };
            self.links.charge(&self.table.operations, retired, wait);
            if self.table.can_drain {
                wave.open_drains.wait(code, step.row, retired, &mut self.sums.draining);
            }
            if code.generation.books_waits_as_idle() {
                wave.unfinished = Some(Unfinished::Wait(wait));
            } else {
                self.links.measure(&self.table.operations, retired, wait);
            }
            wave.loading.retire(wave.replay.oldest(Counter::Load), step.row, step.done, &mut self.changes);
        } else if role == Role::End {
            let is_store = |row: RowIndex| {
                let instruction = &code.rows[row].instruction;
                instruction.class == Class::Global
                    && instruction.memory.is_some_and(|it| it.direction != Direction::Load)
            };
            let stores = wave.replay.outstanding().filter(|pending| is_store(pending.row));
            if let Some(last) = stores.max_by_key(|pending| pending.position) {
                *self.sums.outstanding_at_end.entry(last.row).or_default() += 1;
            }
        }
    }
}
