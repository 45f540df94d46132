//! What an instruction's cost was spent on.

use crate::capture::{Code, Row, RowIndex};
use crate::gpu::counters::{self, Counter, Effect};
use crate::gpu::isa::{self, Class};
use crate::gpu::{Cycles, Generation};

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
}

impl Cause {
    pub const ALL: [Self; 15] = [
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
    ];

    /// From the code alone. The wave files can tell better what a wait was for.
    pub fn of(code: &Code, row: RowIndex, generation: Generation) -> Self {
        match Class::of(&code.rows[row].text) {
            Class::Vector => Self::Vector,
            Class::Matrix => Self::Matrix,
            Class::Scalar | Class::ScalarMemory => Self::Scalar,
            Class::Global => Self::Global,
            Class::Scratch => Self::Scratch,
            Class::Lds => Self::Lds,
            Class::Barrier => Self::Barrier,
            Class::End => Self::WaveEnd,
            Class::Wait => Self::of_wait(code, row, generation),
        }
    }

    /// The kind of a wait for this memory operation.
    pub fn waiting_for(operation: &str) -> Self {
        match Class::of(operation) {
            Class::Lds => Self::LdsWait,
            Class::Global | Class::Scratch if isa::mnemonic(operation).contains("store") => Self::StoreWait,
            Class::Global | Class::Scratch => Self::LoadWait,
            _ => Self::ScalarWait,
        }
    }

    pub fn is_wait(self) -> bool {
        (Self::LoadWait..=Self::OtherWait).contains(&self)
    }

    fn of_wait(code: &Code, row: RowIndex, generation: Generation) -> Self {
        const LOOKBACK: usize = 256;
        // Of several counters, the slowest memory's most likely held the wave.
        let limits = counters::limits(&code.rows[row].text);
        let Some(counter) = limits.iter().map(|&(counter, _)| counter).min_by_key(|&counter| counter as usize) else {
            return Self::OtherWait;
        };
        // One counter serves several kinds of operation, so look for the nearest that raises it.
        let raises = |row: &&Row| {
            let is_memory = !matches!(Class::of(&row.text), Class::Vector | Class::Matrix | Class::Wait);
            is_memory
                && matches!(Effect::of(&row.text, generation), Effect::Raise { counters, .. } if counters.contains(&counter))
        };
        let nearest = code.rows[..row].iter().rev().take(LOOKBACK).filter(|_| code.has_addresses).find(raises);
        match (nearest, counter) {
            (Some(operation), _) => Self::waiting_for(&operation.text),
            (None, Counter::Store) => Self::StoreWait,
            (None, Counter::Scalar) => Self::ScalarWait,
            (None, Counter::Lds) if generation == Generation::Gfx12 => Self::LdsWait,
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
