//! What the wave files add to line costs: which memory operation each wait was for, and how much
//! of the waiting other waves covered.
//!
//! The waves of one SIMD are read side by side, one stretch of time after another, so that a
//! single pass in constant memory gives both.

mod charge;
mod cover;

use rayon::prelude::*;

use self::cover::Cover;
use super::cause::Cause;
use super::costs::Costs;
use super::waitcnt_replay::WaitcntReplay;
use super::wave_paths::{Path, PathId, Paths};
use crate::gpu::{Class, Cycles, Direction, Instruction, Opcode, Time};
use crate::trace::{Code, Problem, ProblemKind, Row, RowIndex, Slot, Step, Steps, WaveId, WaveInfo};

#[derive(Clone, Debug, Default)]
pub struct Waits {
    /// By row.
    pub rows: Vec<RowWaits>,
    /// The waves that were read whole. Everything here rests on them alone.
    pub waves: Vec<Wave>,
    /// How many wave files could not be used.
    pub lost: usize,
    /// The cost of waits that retired nothing.
    pub uncharged: Cycles,
    pub paths: Paths,
}

#[derive(Clone, Debug, Default)]
pub struct RowWaits {
    /// The part of the row's cost during which another wave of its SIMD did useful work.
    pub hidden: Cycles,
    /// For a memory operation: the waits that retired it.
    pub retired_by: Vec<Link>,
    /// The same links from the other end, for a wait.
    pub retires: Vec<Link>,
    /// For a store: how many waves ended with it as their last one outstanding.
    pub outstanding_at_end: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// The other end.
    pub row: RowIndex,
    pub charged: Cycles,
    pub count: u64,
    /// Instructions between the two, summed over `count`.
    pub distance: u64,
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

    fn link(&mut self, link: Link) {
        match self.retired_by.iter_mut().find(|known| known.row == link.row) {
            Some(known) => {
                known.charged += link.charged;
                known.count += link.count;
                known.distance += link.distance;
            }
            None => self.retired_by.push(link),
        }
    }
}

/// Opens a wave's steps.
pub type OpenWave<'a> = &'a (dyn Fn(WaveId) -> Result<Box<dyn Steps + 'a>, Problem> + Sync);

impl Waits {
    /// `waves` is ordered by slot, then by time. A wave that cannot be read is a problem, and is no part of
    /// the result.
    pub fn fold(code: &Code, costs: &Costs, waves: &[WaveInfo], open: OpenWave<'_>) -> (Self, Vec<Problem>) {
        let table = RowRoles::new(code, costs);
        let simds: Vec<&[WaveInfo]> = waves.chunk_by(|a, b| (a.se, a.simd) == (b.se, b.simd)).collect();
        let fold_simd = |waves: &[WaveInfo]| {
            let mut sound = waves.to_vec();
            let mut problems: Vec<Problem> = Vec::new();
            loop {
                let mut sweep = Sweep {
                    table: &table,
                    waits: Self::sized(code),
                    cover: Cover::default(),
                    failures: Vec::new(),
                    tainted: false,
                };
                sweep.run(&sound, open);
                sound.retain(|wave| sweep.failures.iter().all(|(failed, _)| *failed != wave.id));
                problems.extend(sweep.failures.into_iter().map(|(_, problem)| problem));
                // Part of a damaged wave is already in the sums, so start again without it.
                if !sweep.tainted || problems.iter().any(|problem| problem.kind == ProblemKind::Cancelled) {
                    return (sweep.waits, problems);
                }
            }
        };
        let merge = |(mut all, mut problems): (Self, Vec<Problem>), (more, others): (Self, Vec<Problem>)| {
            all.absorb(more);
            problems.extend(others);
            (all, problems)
        };
        let (mut waits, problems) =
            simds.into_par_iter().map(fold_simd).reduce_with(merge).unwrap_or_else(|| (Self::sized(code), Vec::new()));
        waits.lost = problems.len();
        for source in 0..code.rows.len() {
            let row = &mut waits.rows[source];
            row.hidden = row.hidden.min(code.rows[source].cost());
            for link in row.retired_by.clone() {
                waits.rows[link.row].retires.push(Link { row: source, ..link });
            }
        }
        (waits, problems)
    }

    /// For a wait, the kind of operation that it was mostly charged to.
    pub fn cause(&self, code: &Code, row: RowIndex) -> Option<Cause> {
        let mut kinds = [Cycles::ZERO; Cause::ALL.len()];
        for link in &self.rows[row].retires {
            kinds[Cause::waiting_for(&code.rows[link.row].instruction) as usize] += link.charged;
        }
        Cause::ALL
            .into_iter()
            .zip(kinds)
            .filter(|(_, cost)| cost.0 > 0)
            .max_by_key(|&(_, cost)| cost)
            .map(|(cause, _)| cause)
    }

    fn sized(code: &Code) -> Self {
        Self { rows: vec![RowWaits::default(); code.rows.len()], ..Self::default() }
    }

    fn absorb(&mut self, other: Self) {
        for (row, more) in self.rows.iter_mut().zip(other.rows) {
            row.hidden += more.hidden;
            row.outstanding_at_end += more.outstanding_at_end;
            for link in more.retired_by {
                row.link(link);
            }
        }
        self.waves.extend(other.waves);
        self.paths.absorb(other.paths);
        self.uncharged += other.uncharged;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Useful work that no counter follows. Most instructions are this.
    Work,
    /// Useful work that raises a counter.
    Memory,
    /// Markers and no-ops: they hide nobody's waiting.
    Overhead,
    Wait,
    /// A barrier or a sleep.
    Pause,
    End,
}

/// What is looked up for each step.
struct RowRoles<'a> {
    code: &'a Code,

    roles: Vec<Role>,
    latencies: Vec<Time>,
}

impl<'a> RowRoles<'a> {
    fn new(code: &'a Code, costs: &Costs) -> Self {
        let role = |(index, row): (usize, &Row)| match row.instruction.class {
            Class::Wait => Role::Wait,
            Class::End => Role::End,
            Class::Barrier | Class::Sleep => Role::Pause,
            _ if !row.instruction.counters.raised().is_empty() => Role::Memory,
            _ if costs.causes[index] == Cause::Instrumentation => Role::Overhead,
            _ if row.instruction.opcode == Opcode::Nop => Role::Overhead,
            _ => Role::Work,
        };
        let roles = code.rows.iter().enumerate().map(role).collect();
        let latencies = code.rows.iter().map(|row| charge::typical_latency(row.instruction.class)).collect();
        Self { code, roles, latencies }
    }
}

/// A wave that is being read.
struct Running<'t> {
    reader: Box<dyn Steps + 't>,
    steps: Vec<Step>,
    next: usize,
    replay: WaitcntReplay<'t>,
    /// The latest end of any of its instructions so far.
    horizon: Time,
    /// The end of its latest waiting, before which its own work must not count as cover.
    waited_until: Time,
    begin: Time,
    path: Path,
    last_row: RowIndex,
    cost: Cycles,
}

impl Running<'_> {
    /// The earliest moment that the next step tells anything about.
    fn frontier(&self) -> Time {
        self.steps.get(self.next).map_or(self.horizon, |step| step.time.min(self.horizon))
    }
}

/// One pass over the waves of one SIMD.
struct Sweep<'t> {
    table: &'t RowRoles<'t>,
    waits: Waits,
    cover: Cover,
    failures: Vec<(WaveId, Problem)>,
    tainted: bool,
}

impl<'t> Sweep<'t> {
    fn run<'o: 't>(&mut self, queue: &[WaveInfo], open: OpenWave<'o>) {
        let slots = queue.chunk_by(|a, b| a.slot == b.slot);
        let mut slots: Vec<(&[WaveInfo], Option<Running<'t>>)> = slots.map(|queue| (queue, None)).collect();
        let mut until = Time::MIN;
        loop {
            for (queue, running) in &mut slots {
                while let Some(info) = queue.first() {
                    match self.advance(info, running, until, open) {
                        Ok(true) => break,
                        Ok(false) => self.finish(info, running.take()),
                        Err(problem) => {
                            self.tainted |= running.take().is_some_and(|wave| wave.path.length() > 0);
                            let cancelled = problem.kind == ProblemKind::Cancelled;
                            self.failures.push((info.id, problem));
                            if cancelled {
                                return;
                            }
                        }
                    }
                    *queue = &queue[1..];
                }
            }
            let frontier = slots.iter().filter_map(|(_, running)| running.as_ref()).map(Running::frontier).min();
            match self.cover.next_window(frontier, |row, hidden| self.waits.rows[row].hidden += hidden) {
                Some(end) => until = end,
                None => return,
            }
        }
    }

    fn finish(&mut self, info: &WaveInfo, wave: Option<Running<'t>>) {
        let Some(wave) = wave.filter(|wave| wave.path.length() > 0) else { return };
        let path = self.waits.paths.add(wave.path);
        let slot = Slot { se: info.se, cu: wave.reader.cu(), simd: info.simd as u8, slot: info.slot as u8 };
        self.waits.waves.push(Wave {
            id: info.id,
            slot,
            begin: wave.begin,
            end: wave.horizon,
            first_row: path.0,
            last_row: wave.last_row,
            path,
            cost: wave.cost,
        });
    }

    /// Takes a wave's steps up to `until`. False when the wave is over.
    fn advance<'o: 't>(
        &mut self,
        info: &WaveInfo,
        running: &mut Option<Running<'t>>,
        until: Time,
        open: OpenWave<'o>,
    ) -> Result<bool, Problem> {
        let wave = match running {
            Some(wave) => wave,
            None => {
                let reader = open(info.id)?;
                let begin = reader.begin();
                let replay = WaitcntReplay::new(self.table.code);
                running.insert(Running {
                    reader,
                    steps: Vec::new(),
                    next: 0,
                    replay,
                    horizon: begin,
                    waited_until: begin,
                    begin,
                    path: Path::default(),
                    last_row: 0,
                    cost: Cycles::ZERO,
                })
            }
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

    /// Gives the number of steps taken.
    fn take_until(&mut self, wave: &mut Running<'t>, steps: &[Step], until: Time) -> usize {
        let roles = &self.table.roles[..];
        let has_idle = self.table.code.has_idle;
        // Kept apart from the wave, these stay in registers.
        let mut horizon = wave.horizon;
        let mut own_wait = wave.waited_until;
        let mut sum = Cycles::ZERO;
        let mut taken = 0;
        for step in steps {
            if step.time.min(horizon) >= until {
                break;
            }
            let role = roles[step.row];
            let start = if has_idle { horizon.min(step.time) } else { step.time };
            let cost = Cycles((step.done - start) as u64);

            // RDNA records no stall for waits and barriers, but they are waiting all the same.
            let only_waits = matches!(role, Role::Wait | Role::Pause | Role::End);
            let waited_from = start.max(horizon);
            let waited_until = if only_waits { step.done } else { step.issued };
            if waited_from < waited_until {
                self.cover.waiting(waited_from, waited_until, step.row);
                own_wait = waited_until;
            }
            if matches!(role, Role::Work | Role::Memory) {
                self.cover.working(step.issued.max(own_wait), step.done);
            }
            if matches!(role, Role::Work | Role::Overhead) {
                wave.replay.pass();
            } else {
                self.replay(&mut wave.replay, step, role, cost);
            }
            horizon = horizon.max(step.done);
            sum += cost;
            taken += 1;
        }
        wave.horizon = horizon;
        wave.waited_until = own_wait;
        if let Some(last) = steps[..taken].last() {
            wave.path.extend(&steps[..taken]);
            wave.last_row = last.row;
            wave.cost += sum;
        }
        taken
    }

    #[inline(never)]
    fn replay(&mut self, replay: &mut WaitcntReplay<'t>, step: &Step, role: Role, cost: Cycles) {
        let position = replay.position();
        let retired = replay.step(step);
        match role {
            Role::Wait if retired.is_empty() => self.waits.uncharged += cost,
            Role::Wait => {
                charge::split(retired, &self.table.latencies, step.done - step.time, cost, |pending, charged| {
                    let link = Link { row: step.row, charged, count: 1, distance: position - pending.position - 1 };
                    self.waits.rows[pending.row].link(link);
                })
            }
            Role::End => {
                let stores = |it: &Instruction| {
                    it.class == Class::Global && it.memory.is_some_and(|memory| memory.direction != Direction::Load)
                };
                let outstanding =
                    replay.outstanding().filter(|pending| stores(&self.table.code.rows[pending.row].instruction));
                if let Some(last) = outstanding.max_by_key(|pending| pending.position) {
                    self.waits.rows[last.row].outstanding_at_end += 1;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
