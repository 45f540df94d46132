//! What an instruction's cost was spent on.

use strum::VariantArray;

use crate::gpu::waitcnt::Counter;
use crate::gpu::{Class, Cycles, Direction, Generation, Instruction};
use crate::trace::{Code, Row, RowIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray)]
pub enum Cause {
    Vector,
    Matrix,
    Scalar,
    /// Issuing a global access. Its trip to memory shows on a wait.
    Global,
    Scratch,
    Lds,
    Barrier,
    LoadWait,
    StoreWait,
    AtomicWait,
    /// For a spill, or for an array on the stack.
    ScratchWait,
    LdsWait,
    ScalarWait,
    OtherWait,
    Idle,
    /// From a wave's launch to its first instruction.
    WaveStart,
    WaveEnd,
    Instrumentation,
    Sleep,
    /// An instruction of no known class.
    Other,
}

impl Cause {
    /// Its name in JSON documents, which programs rely on.
    pub fn key(self) -> &'static str {
        match self {
            Self::Vector => "vector ALU",
            Self::Matrix => "matrix",
            Self::Scalar => "scalar",
            Self::Global => "global memory",
            Self::Scratch => "scratch access",
            Self::Lds => "LDS access",
            Self::Barrier => "barrier",
            Self::LoadWait => "load wait",
            Self::StoreWait => "store wait",
            Self::AtomicWait => "atomic wait",
            Self::ScratchWait => "scratch wait",
            Self::LdsWait => "LDS wait",
            Self::ScalarWait => "scalar wait",
            Self::OtherWait => "wait",
            Self::Idle => "idle",
            Self::WaveStart => "wave start",
            Self::WaveEnd => "wave end",
            Self::Instrumentation => "instrumentation",
            Self::Sleep => "sleep",
            Self::Other => "other",
        }
    }

    /// From the code alone. The wave files can tell better what a wait was for.
    pub fn of(code: &Code, row: RowIndex) -> Self {
        match code.rows[row].instruction.class {
            Class::Sleep => Self::Sleep,
            Class::Other => Self::Other,
            Class::Vector => Self::Vector,
            Class::Matrix => Self::Matrix,
            Class::Scalar | Class::ScalarMemory => Self::Scalar,
            Class::Global => Self::Global,
            Class::Scratch => Self::Scratch,
            Class::Lds => Self::Lds,
            Class::Barrier => Self::Barrier,
            Class::End => Self::WaveEnd,
            Class::Wait => Self::of_wait(code, row),
        }
    }

    /// The kind of a wait for this memory operation.
    pub fn waiting_for(operation: &Instruction) -> Self {
        match (operation.class, operation.memory.map(|memory| memory.direction)) {
            (Class::Lds, _) => Self::LdsWait,
            (Class::Scratch, _) => Self::ScratchWait,
            (Class::Global, Some(Direction::Load)) => Self::LoadWait,
            (Class::Global, Some(Direction::Store)) => Self::StoreWait,
            (Class::Global, Some(Direction::Atomic)) => Self::AtomicWait,
            (Class::ScalarMemory, Some(_)) => Self::ScalarWait,
            // Cache maintenance, messages and clock reads raise counters too.
            _ => Self::OtherWait,
        }
    }

    pub fn is_wait(self) -> bool {
        (Self::LoadWait..=Self::OtherWait).contains(&self)
    }

    fn of_wait(code: &Code, row: RowIndex) -> Self {
        const LOOKBACK: usize = 256;
        // Of several counters, the slowest memory's most likely held the wave.
        let limits = code.rows[row].instruction.counters.limits();
        let Some(counter) = limits.iter().map(|&(counter, _)| counter).min_by_key(|&counter| counter as usize) else {
            return Self::OtherWait;
        };
        // One counter serves several kinds of operation, so look for the nearest that raises it.
        let raises = |row: &&Row| row.instruction.counters.raised().contains(&counter);
        let nearest = code.rows[..row].iter().rev().take(LOOKBACK).filter(|_| code.has_addresses).find(raises);
        match (nearest, counter) {
            (Some(operation), _) => Self::waiting_for(&operation.instruction),
            (None, Counter::Store) => Self::StoreWait,
            (None, Counter::Scalar) => Self::ScalarWait,
            (None, Counter::Lds) if code.generation == Generation::Gfx12 => Self::LdsWait,
            (None, Counter::Lds) => Self::OtherWait,
            (None, _) => Self::LoadWait,
        }
    }
}

/// Cost by cause.
#[derive(Clone, Debug, Default)]
pub struct Split([Cycles; Cause::VARIANTS.len()]);

impl Split {
    pub fn add(&mut self, cause: Cause, cost: Cycles) {
        self.0[cause as usize] += cost;
    }

    /// Adds `cost` in the proportions of `weights`, which must not be empty.
    pub fn add_like(&mut self, weights: &Self, cost: Cycles) {
        let mut weight_left = weights.total();
        let mut cost_left = cost;
        for (cause, weight) in weights.ranked() {
            let part = Cycles(
                (u128::from(cost_left.0) * u128::from(weight.0) / u128::from(weight_left.0.max(weight.0))) as u64,
            );
            self.add(cause, part);
            weight_left = weight_left - weight;
            cost_left = cost_left - part;
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(other.0) {
            *sum += more;
        }
    }

    pub fn total(&self) -> Cycles {
        self.0.into_iter().sum()
    }

    pub fn get(&self, cause: Cause) -> Cycles {
        self.0[cause as usize]
    }

    /// The first of [`Self::ranked`].
    pub fn largest(&self) -> Option<Cause> {
        let causes = Cause::VARIANTS.iter().zip(self.0).rev();
        causes.max_by_key(|&(_, cost)| cost).filter(|(_, cost)| cost.0 > 0).map(|(&cause, _)| cause)
    }

    /// The causes that cost anything, the largest first.
    pub fn ranked(&self) -> Vec<(Cause, Cycles)> {
        let mut ranked: Vec<_> = Cause::VARIANTS.iter().copied().zip(self.0).filter(|(_, cost)| cost.0 > 0).collect();
        ranked.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
        ranked
    }
}
