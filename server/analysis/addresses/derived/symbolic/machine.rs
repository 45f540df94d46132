//! Runs instructions on what is known of one wave.

mod comparisons;
mod evaluate;
mod snapshot;
mod widen;

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use self::comparisons::Comparisons;
use self::evaluate::Evaluator;
pub use self::snapshot::Snapshot;
pub use self::widen::Widening;
use super::known::Known;
use super::mask::{Mask, MaskWord, Merger};
use super::partition::Partition;
use super::registers::{VectorRegister, Word};
use super::value::{SymbolKind, Value};
use crate::gpu::semantics::{Expr, Write};
use crate::gpu::{BranchCondition, Register};
use crate::trace::RowIndex;

pub struct Machine<'a> {
    pub wave_size: usize,
    /// The instruction being run.
    pub row: RowIndex,
    /// Takes an unknown choice between an offset and 0, or a huge constant, for a bounds check that passes.
    pub assumes_in_bounds: bool,
    /// Whether there was such a choice.
    pub saw_bounds_check: Cell<bool>,
    /// Is shown every known value that is read or computed.
    pub observer: Option<&'a dyn Fn(&Known)>,
    /// What a lane's stack holds, by byte offset.
    pub stack: FxHashMap<u32, VectorRegister>,
    scalars: Vec<Word>,
    vectors: Vec<VectorRegister>,
    scc: MaskWord,
    exec: Mask,
    exec_is_full: bool,
    /// A branch has shown that some lane is active.
    exec_is_nonzero: bool,
    lane_numbers: Known,
    pending: Vec<(Register, Word)>,
    comparisons: Option<RefCell<Comparisons>>,
}

/// Which of an instruction's effects to run. All from the 64th on go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts(u64);

impl Parts {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn insert(&mut self, index: usize) {
        self.0 |= 1 << index.min(63);
    }

    pub fn has(self, index: usize) -> bool {
        self.0 >> index.min(63) & 1 == 1
    }
}

impl Machine<'_> {
    /// All registers start unknown, and the first `active` lanes are active.
    pub fn new(wave_size: usize, active: usize) -> Self {
        let entry = |number| Word::Number(Value::symbol(Partition::Uniform, u32::MAX, SymbolKind::AtEntry(number)));
        let mut machine = Self {
            wave_size,
            row: 0,
            assumes_in_bounds: false,
            saw_bounds_check: Cell::new(false),
            observer: None,
            stack: FxHashMap::default(),
            scalars: (0..Register::SCALARS as u16).map(entry).collect(),
            vectors: vec![VectorRegister::new(Value::Data(SymbolKind::Unwritten)); Register::VECTORS],
            scc: MaskWord::Known(0),
            exec: Mask::known(u64::MAX),
            exec_is_full: true,
            exec_is_nonzero: true,
            lane_numbers: Known::from_fn(|lane| (lane % wave_size) as u32),
            pending: Vec::new(),
            comparisons: None,
        };
        machine.scc = machine.unknown_test(Partition::Uniform).0[0].clone();
        let lanes = u64::MAX >> (64 - active.clamp(1, wave_size));
        machine.write(Register::EXEC, Word::Number(Value::uniform(lanes as u32)));
        machine.write(Register::EXEC.plus(1), Word::Number(Value::uniform((lanes >> 32) as u32)));
        machine
    }

    pub fn remember_comparisons(&mut self) {
        self.comparisons = Some(RefCell::default());
    }

    pub fn activate_all(&mut self) {
        if !self.exec_is_full {
            self.write(Register::EXEC, Word::Number(Value::uniform(u32::MAX)));
            self.write(Register::EXEC.plus(1), Word::Number(Value::uniform(u32::MAX)));
        }
    }

    pub fn exec_is_full(&self) -> bool {
        self.exec_is_full
    }

    pub fn exec(&self) -> &Mask {
        &self.exec
    }

    /// The result is right in the active lanes.
    pub fn value(&self, expr: &Expr) -> Value {
        self.vector_unit().value(expr)
    }

    /// The value of an expression over scalar registers, which does not depend on EXEC.
    pub fn scalar_value(&self, expr: &Expr) -> Value {
        self.scalar_unit().value(expr)
    }

    fn vector_unit(&self) -> Evaluator<'_> {
        Evaluator { machine: self, active: Some(&self.exec) }
    }

    fn scalar_unit(&self) -> Evaluator<'_> {
        Evaluator { machine: self, active: None }
    }

    pub fn execute(&mut self, writes: &[Write], parts: Parts) {
        let mut results = std::mem::take(&mut self.pending);
        for (_, write) in writes.iter().enumerate().filter(|(index, _)| parts.has(*index)) {
            match write {
                Write::Register(register @ Register::Scalar(_), value) => {
                    results.push((*register, self.scalar_unit().word(value)))
                }
                Write::Register(register, value) => results.push((*register, Word::Number(self.value(value)))),
                Write::Mask(register, test) => {
                    let Mask(words) = self.vector_unit().test(test).and(&self.exec);
                    let used = (0..).zip(words).take(self.wave_size / 32);
                    results.extend(used.map(|(index, word)| (register.plus(index), Word::of_mask(word))));
                }
                // These come last in their instructions, so nothing reads what they change.
                Write::Scc(test) => self.scc = self.scalar_unit().test(test).0[0].any(self.row),
                Write::Lane { register, lane, value } => {
                    let lane = self.scalar_unit().value(lane).as_uniform().map(|lane| lane as usize % self.wave_size);
                    let word = self.scalar_unit().word(value);
                    self.vectors[usize::from(*register)].write_lane(lane, word, self.row);
                }
                Write::CrossLane { first, count } => {
                    for register in *first..first + count {
                        self.write_vector(register, Value::Data(SymbolKind::CrossLane(self.row)));
                    }
                }
                Write::SccFromResult { .. } => {}
            }
        }
        for (register, word) in results.drain(..) {
            self.write(register, word);
        }
        self.pending = results;
        if let Some(&Write::SccFromResult { first, count }) = writes.last().filter(|_| parts.has(writes.len() - 1)) {
            self.scc = self.any_bit(first, count);
        }
    }

    pub fn write(&mut self, register: Register, word: Word) {
        let number = match register {
            Register::Vector(number) => return self.write_vector(number, word.into_value()),
            Register::Scalar(number) => usize::from(number) % Register::SCALARS,
        };
        if register != Register::EXEC && register != Register::EXEC.plus(1) {
            self.scalars[number] = word;
            return;
        }
        // As a mask, an unknown EXEC keeps its identity when it is saved and restored.
        self.scalars[number] = Word::of_mask(word.to_mask(self.row));
        self.exec_is_nonzero = false;
        self.update_exec();
        self.exec.mark_guard(self.row);
    }

    #[inline]
    fn write_vector(&mut self, number: u16, value: Value) {
        let register = &mut self.vectors[usize::from(number)];
        if self.exec_is_full { register.write_all(value) } else { register.write(&self.exec, value, self.row) }
    }

    fn update_exec(&mut self) {
        self.exec = self.mask_in(Register::EXEC);
        self.exec_is_full = self.exec.sure() == u64::MAX;
    }

    /// All ones if the branch's register has any bit set, and otherwise zero.
    fn branch_input(&self, condition: BranchCondition) -> Option<(MaskWord, bool)> {
        let words = self.wave_size as u16 / 32;
        match condition {
            BranchCondition::Scc(when_set) => Some((self.scc.updated(), when_set)),
            BranchCondition::Vcc(when_set) => Some((self.any_bit(Register::VCC, words), when_set)),
            BranchCondition::Exec(when_set) => Some((self.any_bit(Register::EXEC, words), when_set)),
            BranchCondition::Other => None,
        }
    }

    /// Takes in which way a branch went. It is false when that contradicts what is known.
    pub fn follow_branch(&mut self, condition: BranchCondition, was_taken: bool) -> bool {
        let Some((input, taken_when_set)) = self.branch_input(condition) else { return true };
        let was_set = was_taken == taken_when_set;
        let fits = input.learn(was_set);
        if !self.exec_is_full {
            self.exec_is_nonzero |= was_set && matches!(condition, BranchCondition::Exec(_));
            self.update_exec();
            self.merge_passes();
        }
        fits
    }

    /// Makes room in the masks for the test of a loop's next pass.
    fn merge_passes(&mut self) {
        let Some(merger) = Merger::find(&self.exec) else { return };
        let vectors = self.vectors.iter_mut().chain(self.stack.values_mut()).flat_map(VectorRegister::masks_mut);
        for word in self.scalars.iter_mut().filter_map(Word::mask_mut).chain(vectors) {
            merger.apply(word);
        }
        self.update_exec();
    }

    /// Which way a branch goes, if that is known.
    pub fn predict_branch(&self, condition: BranchCondition) -> Option<bool> {
        match self.branch_input(condition)? {
            (_, taken_when_set) if self.exec_is_nonzero && matches!(condition, BranchCondition::Exec(_)) => {
                Some(taken_when_set)
            }
            (MaskWord::Known(bits), taken_when_set) => Some((bits != 0) == taken_when_set),
            _ => None,
        }
    }

    fn scalar(&self, register: Register) -> &Word {
        let (Register::Scalar(number) | Register::Vector(number)) = register;
        &self.scalars[usize::from(number) % Register::SCALARS]
    }

    fn any_bit(&self, first: Register, count: u16) -> MaskWord {
        let any = |index| match self.scalar(first.plus(index)) {
            word if word.is_mask_or_constant() => word.to_mask(self.row).any(self.row),
            _ => self.unknown_test(Partition::Uniform).0[0].clone(),
        };
        (1..count).fold(any(0), |before, index| before.combine(&any(index), |a, b| a | b))
    }

    fn mask_in(&self, first: Register) -> Mask {
        let lower = self.scalar(first).to_mask(self.row);
        let upper = if self.wave_size == 64 { self.scalar(first.plus(1)).to_mask(self.row) } else { lower.clone() };
        Mask([lower, upper])
    }

    fn unknown_test(&self, partition: Partition) -> Mask {
        Mask::unknown(partition, self.row, self.wave_size)
    }
}
