//! Reads the waves of one slot, one after another, into the columns of its row.

use super::columns::{Awaited, Columns, Grid, Piece, Strip};
use super::last_wave::Stay;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::waitcnt_replay::{Pending, WaitcntReplay};
use crate::analysis::schedule::wave_pass::Wave;
use crate::analysis::window::Window;
use crate::gpu::waitcnt::CounterEffect;
use crate::gpu::{Class, Time, matrix};
use crate::trace::{Job, Problem, RowIndex, Step, Steps, Trace};

/// What is looked up for each step, by row.
#[derive(Clone, Copy)]
pub struct Facts {
    cause: Cause,
    /// That of the gap before the instruction.
    gap_cause: Cause,
    uses_counters: bool,
    /// 0 for an instruction that does not use the matrix pipe.
    pub pipe_cycles: u32,
}

impl Facts {
    /// They are the same for the timing of any of the trace's kernels.
    pub fn by_row(trace: &Trace, timing: Timing<'_>) -> Vec<Self> {
        let mut facts = Vec::new();
        let mut is_pipe_known = true;
        for (index, row) in trace.code.rows.iter().enumerate() {
            let mut pipe_cycles = 0;
            if row.instruction.class == Class::Matrix && trace.code.ran(index) {
                pipe_cycles = matrix::cycles(&row.instruction, &trace.code.families).unwrap_or(0);
                is_pipe_known &= pipe_cycles > 0;
            }
            let uses_counters = !matches!(row.instruction.counters, CounterEffect::None);
            facts.push(Facts {
                cause: timing.cause(index),
                gap_cause: timing.idle_cause(index),
                uses_counters,
                pipe_cycles,
            });
        }
        for kernel in &timing.costs.kernels {
            let timing = Timing::new(timing.code, timing.costs, kernel, timing.waits);
            if let Some(row) = kernel.first_run.filter(|&row| timing.idle_cause(row) == Cause::WaveStart) {
                facts[row].gap_cause = Cause::WaveStart;
            }
        }
        // A pipe with only some of its work would show gaps that it never had.
        if !is_pipe_known {
            facts.iter_mut().for_each(|facts| facts.pipe_cycles = 0);
        }
        facts
    }
}

/// A matrix instruction on its way to the pipe.
#[derive(Clone, Copy)]
pub struct MatrixIssue {
    pub issued: Time,
    pub cycles: Time,
    pub row: RowIndex,
}

pub struct SlotReader<'a> {
    trace: &'a Trace,
    facts: &'a [Facts],
    job: &'a Job,
    window: Window,
    /// The waves that are still to be read, the latest first.
    waves: Vec<&'a Wave>,
    reader: Option<Box<dyn Steps + 'a>>,
    steps: Vec<Step>,
    next: usize,
    replay: WaitcntReplay<'a>,
    /// The latest end of any of the wave's instructions so far.
    horizon: Time,
    last_row: RowIndex,
    columns: Columns,
    stays: Vec<Stay>,
}

impl<'a> SlotReader<'a> {
    pub fn new(trace: &'a Trace, facts: &'a [Facts], mut waves: Vec<&'a Wave>, grid: Grid, job: &'a Job) -> Self {
        waves.sort_by_key(|wave| std::cmp::Reverse(wave.begin));
        Self {
            trace,
            facts,
            job,
            window: grid.window,
            waves,
            reader: None,
            steps: Vec::new(),
            next: 0,
            replay: WaitcntReplay::new(&trace.code),
            horizon: Time::MIN,
            last_row: 0,
            columns: Columns::of_slot(grid),
            stays: Vec::new(),
        }
    }

    /// Reads up to the slot's next matrix instruction. `None` means that the window is complete.
    pub fn next_matrix(&mut self) -> Result<Option<MatrixIssue>, Problem> {
        while self.horizon < self.window.to {
            let Some(&step) = self.steps.get(self.next) else {
                if self.refill()? {
                    continue;
                }
                break;
            };
            self.next += 1;
            let facts = self.facts[step.row];
            self.take(&step, facts);
            if facts.pipe_cycles > 0 {
                return Ok(Some(MatrixIssue { issued: step.issued, cycles: facts.pipe_cycles.into(), row: step.row }));
            }
        }
        Ok(None)
    }

    pub fn finish(self) -> (Strip, Vec<Stay>) {
        (self.columns.finish(), self.stays)
    }

    /// False when the slot has no more waves.
    fn refill(&mut self) -> Result<bool, Problem> {
        self.next = 0;
        if let Some(reader) = &mut self.reader
            && reader.next_batch(&mut self.steps)?
        {
            return Ok(true);
        }
        self.steps.clear();
        self.reader = None;
        let Some(wave) = self.waves.pop() else { return Ok(false) };
        self.reader = Some(self.trace.streams.open_wave(wave.id, self.job)?);
        self.replay = WaitcntReplay::new(&self.trace.code);
        self.horizon = wave.begin;
        Ok(true)
    }

    /// An instruction gets the time that it adds to its wave, and the gap before it, as in the costs of lines.
    #[inline]
    fn take(&mut self, step: &Step, facts: Facts) {
        let is_in_window = step.done > self.window.from;
        if is_in_window && self.horizon < step.time {
            // On gfx10, a wait or a barrier is over at once, and its time is the gap after it.
            let is_waiting = facts.gap_cause.is_wait() || facts.gap_cause == Cause::Barrier;
            let row = if is_waiting { self.last_row } else { step.row };
            self.add(Piece::new(self.horizon, step.time, facts.gap_cause, row));
        }
        // Steps before the window are replayed too, since a wait inside it can be for one of them.
        if facts.uses_counters {
            self.replay.step(step);
        } else {
            self.replay.skip_to(self.replay.position() + 1);
        }
        if is_in_window {
            let begin = step.time.max(self.horizon);
            let only_waits =
                facts.cause.is_wait() || matches!(facts.cause, Cause::Barrier | Cause::Sleep | Cause::WaveEnd);
            let stall = if only_waits { 0 } else { (step.issued - begin).max(0) };
            self.add(Piece { stall, ..Piece::new(begin, step.done, facts.cause, step.row) });
        }
        self.horizon = self.horizon.max(step.done);
        self.last_row = step.row;
    }

    /// Of the operations that a wait retired, it names the newest of the kind that the wait is mostly charged to.
    /// In an execution that retired none of those, it is a wait of another kind.
    #[inline]
    fn add(&mut self, mut piece: Piece) {
        if piece.cause.is_wait() && self.facts[piece.row].uses_counters {
            let kind = |pending: &Pending| Cause::waiting_for(&self.trace.code.rows[pending.row].instruction);
            let retired = self.replay.retired().iter();
            if let Some(newest) = retired.max_by_key(|pending| (kind(pending) == piece.cause, pending.position)) {
                piece.cause = kind(newest);
                piece.awaited = Some(Awaited { row: newest.row, issued: newest.issued });
            }
        }
        if piece.cause == Cause::Barrier {
            match self.stays.last_mut() {
                // Newer decoders write two records for one barrier.
                Some(stay) if stay.row == piece.row && stay.released >= piece.begin => stay.released = piece.end,
                _ => self.stays.push(Stay { row: piece.row, arrived: piece.begin, released: piece.end }),
            }
        }
        self.columns.add(piece);
    }
}
