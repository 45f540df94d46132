//! What an instruction's cost was spent on.

use crate::gpu::waitcnt::Counter;
use crate::gpu::{Class, Cycles, Direction, Generation, Instruction};
use crate::trace::{Code, Row, RowIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    LdsWait,
    ScalarWait,
    OtherWait,
    Idle,
    WaveEnd,
    Instrumentation,
    Sleep,
    /// An instruction of no known class.
    Other,
}

impl Cause {
    pub const ALL: [Self; 17] = [
        Self::Vector,
        Self::Matrix,
        Self::Scalar,
        Self::Global,
        Self::Scratch,
        Self::Lds,
        Self::Barrier,
        Self::LoadWait,
        Self::StoreWait,
        Self::LdsWait,
        Self::ScalarWait,
        Self::OtherWait,
        Self::Idle,
        Self::WaveEnd,
        Self::Instrumentation,
        Self::Sleep,
        Self::Other,
    ];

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
        let stores = operation.memory.is_some_and(|memory| memory.direction == Direction::Store);
        match operation.class {
            Class::Lds => Self::LdsWait,
            Class::Global | Class::Scratch if stores => Self::StoreWait,
            Class::Global | Class::Scratch => Self::LoadWait,
            _ => Self::ScalarWait,
        }
    }

    pub fn is_wait(self) -> bool {
        matches!(self, Self::LoadWait | Self::StoreWait | Self::LdsWait | Self::ScalarWait | Self::OtherWait)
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
pub struct Split([Cycles; Cause::ALL.len()]);

impl Split {
    pub fn add(&mut self, row: &Row, cause: Cause) {
        self.0[cause as usize] += row.latency;
        // The gap before an instruction is idle, except where it belongs to what follows it.
        let owns_gap = matches!(cause, Cause::Instrumentation | Cause::WaveEnd);
        self.0[if owns_gap { cause } else { Cause::Idle } as usize] += row.idle;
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

    /// The causes that cost anything, the largest first.
    pub fn ranked(&self) -> Vec<(Cause, Cycles)> {
        let mut ranked: Vec<_> = Cause::ALL.into_iter().zip(self.0).filter(|(_, cost)| cost.0 > 0).collect();
        ranked.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
        ranked
    }
}
