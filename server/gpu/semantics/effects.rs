//! What each part of an instruction's semantics reads and writes.

use super::{Access, Expr, Semantics, Test, Write};
use crate::gpu::{BranchCondition, Direction, Register, RegisterSet, Space};

/// EXEC is among the reads only where an operand names it. What is changed only in part is read as well.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effect {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
}

impl Semantics {
    /// One for each write. An access has two: for its lanes' addresses, and for what it moves.
    pub fn effects(&self, wave_size: usize) -> Vec<Effect> {
        let registers = Registers { mask_words: wave_size as u16 / 32 };
        match self {
            Self::Compute(writes) => {
                let mut effects: Vec<Effect> = writes.iter().map(|write| registers.of_write(write)).collect();
                // Such a flag needs the results before it.
                if let (Some(Write::SccFromResult { .. }), [results @ .., flag]) = (writes.last(), &mut effects[..]) {
                    for result in results {
                        flag.reads = flag.reads - result.writes;
                        result.writes |= RegisterSet::SCC;
                    }
                }
                effects
            }
            Self::Access(access) => registers.of_access(access).into(),
            Self::Unknown => vec![Effect::default()],
        }
    }
}

impl Effect {
    pub fn of_branch(condition: BranchCondition, wave_size: usize) -> Self {
        let registers = Registers { mask_words: wave_size as u16 / 32 };
        let reads = match condition {
            BranchCondition::Scc(_) => RegisterSet::SCC,
            BranchCondition::Vcc(_) => registers.of_mask(Register::VCC),
            BranchCondition::Exec(_) => registers.of_mask(Register::EXEC),
            BranchCondition::Other => RegisterSet::EMPTY,
        };
        Self { reads, writes: RegisterSet::EMPTY }
    }
}

struct Registers {
    mask_words: u16,
}

fn span(first: Register, count: u16) -> RegisterSet {
    (0..count).map(|index| first.plus(index)).collect()
}

impl Registers {
    fn of_mask(&self, first: Register) -> RegisterSet {
        span(first, self.mask_words)
    }

    fn of_write(&self, write: &Write) -> Effect {
        let (reads, writes) = match write {
            Write::Register(register, value) => (self.of_expr(value), RegisterSet::of(*register)),
            Write::Mask(register, test) => (self.of_test(test), self.of_mask(*register)),
            Write::Scc(test) => (self.of_test(test), RegisterSet::SCC),
            Write::SccFromResult { first, count } => (span(*first, *count), RegisterSet::SCC),
            Write::Lane { register, lane, value } => {
                let register = RegisterSet::of(Register::Vector(*register));
                (register | self.of_all([lane, value]), register)
            }
            Write::CrossLane { first, count } => (RegisterSet::EMPTY, span(Register::Vector(*first), *count)),
        };
        Effect { reads, writes }
    }

    fn of_access(&self, access: &Access) -> [Effect; 2] {
        let Access { memory, address, buffer, results, data, .. } = access;
        let mut lanes = self.of_expr(address);
        if let Some(it) = buffer {
            lanes |= self.of_all([&it.rearranges, &it.position, &it.wave_offset, &it.limit, &it.other_mode]);
        }
        let is_load = memory.direction == Direction::Load;
        let first_word = if let Expr::Constant(address) = address { access.first_word(*address) } else { None };
        let stack = match (memory.space, first_word) {
            (Space::Scratch, Some(first)) => {
                let words = 0..results.len().max(data.len()) as u32;
                words.fold(RegisterSet::EMPTY, |all, word| all | RegisterSet::stack(first.wrapping_add(4 * word)))
            }
            (Space::Scratch, _) => RegisterSet::STACK,
            (Space::Flat, _) if !is_load => RegisterSet::STACK,
            _ => RegisterSet::EMPTY,
        };
        let mut moved = Effect { reads: lanes | stack, writes: results.iter().copied().collect() };
        if matches!(memory.space, Space::Scratch | Space::Lanes) {
            moved.reads |= data.iter().copied().collect();
        }
        if !is_load {
            moved.writes |= stack;
        }
        [Effect { reads: lanes, writes: RegisterSet::EMPTY }, moved]
    }

    fn of_all<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> RegisterSet {
        let mut reads = RegisterSet::EMPTY;
        exprs.into_iter().for_each(|expr| self.add(expr, &mut reads));
        reads
    }

    fn of_expr(&self, expr: &Expr) -> RegisterSet {
        self.of_all([expr])
    }

    fn add(&self, expr: &Expr, reads: &mut RegisterSet) {
        match expr {
            Expr::Constant(_) | Expr::LaneNumber | Expr::CrossLane => {}
            Expr::Register(register) | Expr::KeptHalf(register) => reads.insert(*register),
            Expr::Unary(_, input) => self.add(input, reads),
            Expr::Binary(_, a, b) => [a, b].into_iter().for_each(|input| self.add(input, reads)),
            Expr::Select(test, yes, no) => *reads |= self.of_test(test) | self.of_all([&**yes, no]),
            Expr::Unmodelled(inputs) => inputs.iter().for_each(|input| self.add(input, reads)),
            Expr::ReadLane(register, lane) => {
                *reads |= RegisterSet::of(Register::Vector(*register)) | self.of_expr(lane)
            }
            Expr::ReadFirstLane(register) => reads.insert(Register::Vector(*register)),
        }
    }

    fn of_test(&self, test: &Test) -> RegisterSet {
        match test {
            Test::Compare(_, a, b) => self.of_all([a, b]),
            Test::Mask(register) => self.of_mask(*register),
            Test::Scc => RegisterSet::SCC,
            Test::Not(test) => self.of_test(test),
            Test::And(a, b) | Test::Or(a, b) => self.of_test(a) | self.of_test(b),
            Test::Unmodelled(inputs) => self.of_all(inputs),
        }
    }
}
