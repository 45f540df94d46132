//! Runs one wave along its recorded path, and notes the footprint of each access on the way.

pub mod cache;
mod repeats;
pub mod slice;

use std::ops::Range;

use self::slice::Sliced;
use super::footprint::{Blocker, Caveats, Footprint, Footprints, LaneFacts};
use super::prepared::Prepared;
use super::route;
use super::symbolic::known::Known;
use super::symbolic::machine::{Machine, Parts};
use super::symbolic::partition::Partition;
use super::symbolic::registers::{VectorRegister, Word};
use super::symbolic::value::{SymbolKind, Value};
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::global::OUT_OF_BOUNDS;
use crate::gpu::semantics::{Access, BufferCheck, Expr, Semantics};
use crate::gpu::{AccessKind, Direction, Flow, Generation, Register, Space};
use crate::trace::RowIndex;

/// A wave's registers at its launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WaveStart {
    /// The first vector registers.
    pub ids: Vec<Known>,
    /// How many lanes hold a work-item.
    pub active: usize,
    /// The workgroup's size, where it is stated and so may be read from the kernel's arguments.
    pub size: Option<[u32; 3]>,
}

/// How many words of a lane's stack are followed.
const STACK_WORDS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Replay {
    /// By site.
    pub footprints: Vec<Footprints>,
    pub ending: ReplayEnd,
    pub saw_bounds_check: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplayEnd {
    Finished,
    UnknownOpcode(RowIndex),
    /// The branch went the other way than this wave would have gone.
    Contradiction(RowIndex),
}

pub struct Replayer<'a> {
    pub machine: Machine<'a>,
    program: &'a Prepared<'a>,
    /// Without it, every instruction runs.
    pub sliced: Option<&'a Sliced>,
    /// The workgroup's size, where it is stated.
    size: Option<[u32; 3]>,
    /// By site: the latest known address, and the lanes that share one. Finding those is slow.
    partitions: Vec<Option<(Known, Partition)>>,
    /// By site: likewise for the latest address whose lanes fall into runs, with the active lanes.
    runs: Vec<Option<(Value, u64, LaneFacts)>>,
}

/// A replay that is under way.
struct Progress<'a> {
    replayer: Replayer<'a>,
    footprints: Vec<Footprints>,
}

/// Replays the first `length` instructions of a path. The result is the same with a slice, and comes sooner.
pub fn run(
    program: &Prepared<'_>,
    sliced: Option<&Sliced>,
    path: &WavePath,
    length: usize,
    start: &WaveStart,
    assumes_in_bounds: bool,
) -> Replay {
    let mut replayer = Replayer { sliced, ..Replayer::new(program, start) };
    replayer.machine.assumes_in_bounds = assumes_in_bounds;
    let mut progress = Progress { replayer, footprints: vec![Footprints::default(); program.sites.len()] };
    let ending = progress.follow_runs(&path.first_runs(length)).err().unwrap_or(ReplayEnd::Finished);
    Replay {
        footprints: progress.footprints,
        ending,
        saw_bounds_check: progress.replayer.machine.saw_bounds_check.get(),
    }
}

/// Each row of some of the runs, with the row that follows it.
fn steps(runs: &[Range<u32>], some: Range<usize>) -> impl Iterator<Item = (RowIndex, Option<RowIndex>)> {
    some.flat_map(move |index| {
        let (run, after) = (runs[index].clone(), runs.get(index + 1).map(|next| next.start as RowIndex));
        let end = run.end;
        run.map(move |row| (row as RowIndex, if row + 1 < end { Some(row as RowIndex + 1) } else { after }))
    })
}

impl Progress<'_> {
    fn follow_runs(&mut self, runs: &[Range<u32>]) -> Result<(), ReplayEnd> {
        let mut done = 0;
        for repeat in repeats::find(runs) {
            steps(runs, done..repeat.first).try_for_each(|(row, next)| self.step(row, next))?;
            let pass = steps(runs, repeat.first..repeat.first + repeat.runs_per_pass);
            let pass: Vec<_> = pass.filter_map(|(row, next)| Some((row, next?))).collect();
            done = repeat.first + repeat.runs_per_pass * self.repeat(&pass, repeat.passes)?;
        }
        steps(runs, done..runs.len()).try_for_each(|(row, next)| self.step(row, next))
    }

    #[inline]
    fn step(&mut self, row: RowIndex, next: Option<RowIndex>) -> Result<(), ReplayEnd> {
        if !self.replayer.step(row, |site, footprint| self.footprints[site].add(footprint, 1)) {
            return Err(ReplayEnd::UnknownOpcode(row));
        }
        if next.is_some_and(|next| !self.replayer.follow(row, next)) {
            return Err(ReplayEnd::Contradiction(row));
        }
        Ok(())
    }
}

impl<'a> Replayer<'a> {
    pub fn new(program: &'a Prepared<'a>, start: &WaveStart) -> Self {
        let mut machine = Machine::new(program.wave_size, start.active);
        for (register, ids) in (0..).zip(&start.ids) {
            machine.write(Register::Vector(register), Word::Number(Value::Known(ids.clone())));
        }
        let (partitions, runs) = (vec![None; program.sites.len()], vec![None; program.sites.len()]);
        let mut replayer = Self { machine, program, sliced: None, size: start.size, partitions, runs };
        for &row in &program.prologue {
            replayer.step(row, |_, _| {});
        }
        for &(register, value) in &program.preloaded {
            replayer.machine.write(register, Word::Number(Value::uniform(value)));
        }
        replayer
    }

    /// Runs one instruction. It is false for an opcode that may do anything.
    #[inline]
    pub fn step(&mut self, row: RowIndex, observe: impl FnMut(usize, Footprint)) -> bool {
        let Some(sliced) = self.sliced else { return self.run(row, Parts::ALL, observe) };
        let position = self.program.position(row);
        if !self.machine.exec_is_full() {
            sliced.note_mask(position, &self.program.steps[position]);
        }
        sliced.parts(position) == Parts::NONE || self.run(row, sliced.parts(position), observe)
    }

    fn run(&mut self, row: RowIndex, parts: Parts, mut observe: impl FnMut(usize, Footprint)) -> bool {
        self.machine.row = row;
        let step = self.program.step(row);
        match &step.semantics {
            Semantics::Compute(writes) => self.machine.execute(writes, parts),
            Semantics::Access(access) if access.memory.space == Space::Scalar => self.load_scalars(access),
            Semantics::Access(access) if access.memory.space == Space::Scratch => self.use_stack(access),
            Semantics::Access(access) => {
                let address = self.machine.value(&access.address);
                if let Some(site) = step.site.filter(|_| parts.has(0)) {
                    observe(site, self.footprint(site, access, &address));
                }
                if !parts.has(1) {
                    return true;
                }
                match self.permuted(access, &address) {
                    Some((register, value)) => self.machine.write(register, Word::Number(value)),
                    None => self.load_vectors(access, &address, step.site),
                }
            }
            Semantics::Unknown => return false,
        }
        true
    }

    /// Compares a branch with where the wave went. It is false for a contradiction.
    #[inline]
    pub fn follow(&mut self, row: RowIndex, next: RowIndex) -> bool {
        let code = self.program.code;
        let Flow::Branch { condition } = code.rows[row].instruction.flow else { return true };
        self.machine.row = row;
        let may_be_taken = code.branch_target(row).is_some_and(|target| route::leads_to(code, target, next));
        may_be_taken == route::leads_to(code, row + 1, next) || self.machine.follow_branch(condition, may_be_taken)
    }

    fn load_scalars(&mut self, access: &Access) {
        let address = self.machine.scalar_value(&access.address);
        let offset = self.program.argument_offset(&address).filter(|_| access.memory.width >= Some(4));
        for (index, &register) in (0..).zip(&access.results) {
            let at = offset.map(|offset| offset.wrapping_add_signed(access.memory.offset).wrapping_add(4 * index));
            let value = at.map_or_else(|| Value::runtime(u32::MAX), |at| self.argument(at));
            self.machine.write(register, Word::Number(value));
        }
    }

    /// The runtime passes the workgroup's size as three 16-bit arguments of its own.
    fn argument(&self, offset: u32) -> Value {
        let size_offset = self.program.metadata.and_then(|metadata| metadata.group_size_offset());
        match self.size.zip(size_offset) {
            Some(([x, y, _], at)) if at == offset => Value::uniform(x | y << 16),
            Some(([_, _, z], at)) if at.wrapping_add(4) == offset => {
                Value::runtime(0xffff_0000).plus(&Value::uniform(z))
            }
            _ => Value::symbol(Partition::Uniform, u32::MAX, SymbolKind::Argument(offset)),
        }
    }

    /// Follows values that are spilled to fixed places in the stack.
    fn use_stack(&mut self, access: &Access) {
        let row = self.machine.row;
        let address = self.machine.value(&access.address).as_uniform();
        let first = address.and_then(|address| access.first_word(address));
        let slot = |index: usize| first.map(|first| first.wrapping_add(4 * index as u32));
        let exec = self.machine.exec().clone();
        if access.memory.direction != Direction::Load && (first.is_none() || self.machine.stack.len() >= STACK_WORDS) {
            self.machine.stack.clear();
        }
        for (index, &register) in access.data.iter().enumerate() {
            let Some(slot) = slot(index) else { break };
            let value = self.machine.value(&Expr::Register(register));
            let unwritten = || VectorRegister::new(Value::Data(SymbolKind::Loaded(row)));
            self.machine.stack.entry(slot).or_insert_with(unwritten).write(&exec, value, row);
        }
        for (index, &register) in access.results.iter().enumerate() {
            let spilled = slot(index).and_then(|slot| self.machine.stack.get(&slot)).map(|slot| slot.read(&exec, row));
            self.machine.write(register, Word::Number(spilled.unwrap_or(Value::Data(SymbolKind::Loaded(row)))));
        }
    }

    /// The result of a `ds_bpermute` whose selectors are known. Triton changes the layout of addresses this way.
    fn permuted(&self, access: &Access, selectors: &Value) -> Option<(Register, Value)> {
        let is_modelled = access.memory.kind() == AccessKind { space: Space::Lanes, direction: Direction::Load }
            && self.machine.exec().sure() == u64::MAX
            && (self.program.wave_size == 32 || self.program.code.generation == Generation::Gfx9);
        let selectors = selectors.as_known().filter(|_| is_modelled)?;
        let source =
            |lane| selectors.lane(lane).wrapping_add_signed(access.memory.offset) as usize / 4 % self.program.wave_size;
        match self.machine.value(&Expr::Register(*access.data.first()?)) {
            Value::Data(_) => None,
            value => Some((*access.results.first()?, value.gather(source))),
        }
    }

    fn load_vectors(&mut self, access: &Access, address: &Value, site: Option<usize>) {
        let row = self.machine.row;
        if access.memory.space == Space::Flat && access.memory.direction != Direction::Load {
            self.machine.stack.clear();
        }
        if access.results.is_empty() {
            return;
        }
        // A descriptor that adds the lane's number would give equal offsets different data.
        let is_linear = access.buffer.as_ref().is_none_or(|buffer| self.is_zero(&buffer.rearranges) == Some(true));
        let follows_address = access.results_follow_address && is_linear;
        let partition = if follows_address { self.sharing(address, site) } else { Partition::Distinct };
        let cause =
            if access.memory.space == Space::Lanes { SymbolKind::CrossLane(row) } else { SymbolKind::Loaded(row) };
        for &register in &access.results {
            self.machine.write(register, Word::Number(Value::symbol(partition.clone(), u32::MAX, cause)));
        }
    }

    /// The lanes that have one address, and so load one value.
    fn sharing(&mut self, address: &Value, site: Option<usize>) -> Partition {
        let wave_size = self.program.wave_size as u32;
        let find = || {
            Some(address.partition()).filter(|it| it.count_among(u64::MAX) < wave_size).unwrap_or(Partition::Distinct)
        };
        let constant = match address {
            Value::Known(constant) => Some(constant),
            Value::Sum(sum) if sum.terms.iter().all(|term| term.is_uniform()) => Some(&sum.constant),
            _ => None,
        };
        let (Some(constant), Some(site)) = (constant, site) else { return find() };
        let remembered = &mut self.partitions[site];
        remembered.take_if(|(known, _)| !known.has_steps_of(constant));
        remembered.get_or_insert_with(|| (constant.clone(), find())).1.clone()
    }

    /// `None` when that depends on unknowns.
    fn is_zero(&self, expr: &Expr) -> Option<bool> {
        match self.machine.scalar_value(expr) {
            Value::Known(known) => Some(known.is_zero()),
            Value::Sum(sum) if sum.has_separate_parts() && !sum.constant.is_zero() => Some(false),
            _ => None,
        }
    }

    fn footprint(&mut self, site: usize, access: &Access, address: &Value) -> Footprint {
        let exec = self.machine.exec();
        let wave = u64::MAX >> (64 - self.program.wave_size);
        let mut active = exec.possible() & wave;
        let mut caveats = Caveats { test: exec.latest_test(), guard: exec.latest_guard(), ..Caveats::default() };
        let mut blocker = access.memory.width.is_none().then_some(Blocker::UnknownWidth);
        if let Some(buffer) = &access.buffer {
            match self.is_zero(&buffer.rearranges) {
                Some(false) => blocker = Some(Blocker::SwizzledBuffer),
                is_linear => caveats.may_be_swizzled = is_linear.is_none(),
            }
            let (dropped, is_sure) = self.out_of_range(buffer, active);
            caveats.may_be_out_of_range = !is_sure;
            caveats.has_dropped_lanes = dropped != 0;
            active &= !dropped;
        }
        let keeps_position = matches!(access.memory.space, Space::Lds | Space::Lanes);
        let lanes = blocker.map_or_else(|| self.lanes(site, address, active, keeps_position), LaneFacts::Unknown);
        Footprint { active, caveats, lanes }
    }

    fn lanes(&mut self, site: usize, address: &Value, active: u64, keeps_position: bool) -> LaneFacts {
        if let Some((earlier, lanes, facts)) = &self.runs[site]
            && *lanes == active
            && address.is_shift_of(earlier)
        {
            return facts.clone();
        }
        let facts = LaneFacts::of(address, active, keeps_position);
        if matches!(facts, LaneFacts::Runs { .. }) {
            self.runs[site] = Some((address.clone(), active, facts.clone()));
        }
        facts
    }

    /// The lanes that a buffer's bounds drop, and whether the others are sure to be within them.
    fn out_of_range(&self, buffer: &BufferCheck, active: u64) -> (u64, bool) {
        let limit = self.machine.scalar_value(&buffer.limit).as_uniform();
        let is_usual_check = self.is_zero(&buffer.other_mode);
        if is_usual_check == Some(false) {
            return (0, false);
        }
        let position = self.machine.value(&buffer.position).to_sum();
        let mut known = active;
        for term in &position.terms {
            known &= term.factor.lanes_where(|factor| factor == 0);
        }
        // An unknown scalar offset can only move lanes further out.
        let wave_offset = self.machine.scalar_value(&buffer.wave_offset).as_uniform();
        let room = limit.map_or(OUT_OF_BOUNDS, |limit| limit.saturating_sub(wave_offset.unwrap_or(0)));
        let dropped = known & position.constant.lanes_where(|at| at >= room);
        let is_placed = known == active && wave_offset.is_some();
        (dropped, is_usual_check.is_some() && limit.is_some_and(|limit| is_placed || limit >= OUT_OF_BOUNDS))
    }
}
