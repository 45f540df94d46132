//! Evaluates the expressions of an instruction's semantics.

use super::Machine;
use crate::analysis::addresses::derived::symbolic::arithmetic;
use crate::analysis::addresses::derived::symbolic::mask::{Mask, MaskWord};
use crate::analysis::addresses::derived::symbolic::partition::Partition;
use crate::analysis::addresses::derived::symbolic::registers::{Word, select};
use crate::analysis::addresses::derived::symbolic::value::{SymbolKind, Value};
use crate::gpu::Register;
use crate::gpu::global::OUT_OF_BOUNDS;
use crate::gpu::semantics::{BinaryOp, Expr, Test};

pub struct Evaluator<'a> {
    pub machine: &'a Machine<'a>,
    /// The lanes in which results must be right. `None` is for the scalar unit, which ignores EXEC.
    pub active: Option<&'a Mask>,
}

impl Evaluator<'_> {
    /// Evaluates what goes into a scalar register, where logic may be working on masks.
    pub fn word(&self, expr: &Expr) -> Word {
        match expr {
            Expr::Register(register @ Register::Scalar(_)) => self.machine.scalar(*register).clone(),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), a, b) => {
                match (self.word(a), self.word(b)) {
                    (Word::Number(a), Word::Number(b)) => {
                        Word::Number(arithmetic::apply(*op, &a, &b, self.machine.row))
                    }
                    (a, b) => Word::of_mask(
                        a.to_mask(self.machine.row).combine(&b.to_mask(self.machine.row), |a, b| op.apply(a, b)),
                    ),
                }
            }
            Expr::Select(test, yes, no) => match self.test(test).0[0].any(self.machine.row) {
                MaskWord::Known(0) => self.word(no),
                MaskWord::Known(_) => self.word(yes),
                choice => self.choose(&choice, self.word(yes), self.word(no)),
            },
            Expr::ReadLane(register, lane) => match self.value(lane).as_uniform() {
                Some(lane) => self.machine.vectors[usize::from(*register)]
                    .read_lane(lane as usize % self.machine.wave_size, self.machine.row),
                None => Word::Number(Value::runtime(u32::MAX)),
            },
            Expr::ReadFirstLane(register) => self.read_first_lane(*register),
            // A malformed instruction could give a scalar register a number that differs by lane.
            _ => Word::Number(
                Some(self.value(expr)).filter(Value::is_uniform).unwrap_or_else(|| Value::runtime(u32::MAX)),
            ),
        }
    }

    fn choose(&self, choice: &MaskWord, yes: Word, no: Word) -> Word {
        if !yes.is_mask_or_constant() || !no.is_mask_or_constant() {
            return Word::Number(Value::runtime(yes.into_value().bits() | no.into_value().bits()));
        }
        let yes = choice.combine(&yes.to_mask(self.machine.row), |choice, yes| choice & yes);
        let no = choice.combine(&no.to_mask(self.machine.row), |choice, no| !choice & no);
        Word::of_mask(yes.combine(&no, |yes, no| yes | no))
    }

    fn read_first_lane(&self, register: u16) -> Word {
        let register = &self.machine.vectors[usize::from(register)];
        let possible = self.machine.exec.possible();
        // With no lane active, the hardware reads lane 0.
        let first = possible.trailing_zeros() as usize % 64;
        if possible == 0 || self.machine.exec.sure() >> first & 1 == 1 {
            return register.read_lane(first, self.machine.row);
        }
        let value = register.read(&self.machine.exec, self.machine.row);
        let is_same_in_all = self.machine.exec_is_nonzero && value.partition().count_among(possible) == 1;
        Word::Number(if is_same_in_all { value.broadcast(first) } else { Value::runtime(u32::MAX) })
    }

    pub fn value(&self, expr: &Expr) -> Value {
        let value = match expr {
            Expr::Constant(constant) => return Value::uniform(*constant),
            Expr::Register(Register::Vector(number)) => self.machine.vectors[usize::from(*number)]
                .read(self.active.unwrap_or(&Mask::known(u64::MAX)), self.machine.row),
            Expr::Register(register) => return self.machine.scalar(*register).clone().into_value(),
            Expr::LaneNumber => return Value::Known(self.machine.lane_numbers.clone()),
            // An observer looks for what the code uses, and would take these bits for a field that it picked out.
            Expr::KeptHalf(_) if self.machine.observer.is_some() => return Value::uniform(0),
            Expr::KeptHalf(register) => self.value(&(Expr::Register(*register) & 0xffff_0000)),
            Expr::Unary(op, input) => match self.value(input) {
                Value::Known(known) => Value::Known(known.map(|number| op.apply(number))),
                input => Value::function_of([&input].into_iter(), u32::MAX, self.machine.row),
            },
            Expr::Binary(op, a, b) => arithmetic::apply(*op, &self.value(a), &self.value(b), self.machine.row),
            Expr::Select(test, yes, no) => self.select(&self.test(test), yes, no),
            Expr::Unmodelled(inputs) => match self.values(inputs) {
                Ok(inputs) => Value::function_of(inputs.iter(), u32::MAX, self.machine.row),
                Err(cause) => Value::Data(cause),
            },
            Expr::ReadLane(..) | Expr::ReadFirstLane(_) => self.word(expr).into_value(),
            Expr::CrossLane => Value::Data(SymbolKind::CrossLane(self.machine.row)),
        };
        if let (Some(observer), Value::Known(known)) = (self.machine.observer, &value) {
            observer(known);
        }
        value
    }

    /// Stops at the first input of which nothing is known, since that settles the result.
    fn values(&self, inputs: &[Expr]) -> Result<Vec<Value>, SymbolKind> {
        let value = |input| match self.value(input) {
            Value::Data(cause) => Err(cause),
            value => Ok(value),
        };
        inputs.iter().map(value).collect()
    }

    fn select(&self, test: &Mask, yes: &Expr, no: &Expr) -> Value {
        let all = Mask::known(u64::MAX);
        let active = self.active.unwrap_or(&all);
        // A test that was made under this EXEC is false in the inactive lanes, which do not matter.
        if active.without(test).is_empty() {
            return self.value(yes);
        }
        if active.and(test).is_empty() {
            return self.value(no);
        }
        let yes = self.value(yes);
        let no = self.value(no);
        let is_fallback = |value: &Value| value.as_uniform().is_some_and(|value| value == 0 || value >= OUT_OF_BOUNDS);
        let offset = match (yes.as_uniform(), no.as_uniform()) {
            (None, Some(_)) if is_fallback(&no) => Some(&yes),
            (Some(_), None) if is_fallback(&yes) => Some(&no),
            _ => None,
        };
        if let Some(offset) = offset.filter(|_| self.active.is_some() && test.sure() != test.possible()) {
            self.machine.saw_bounds_check.set(true);
            if self.machine.assumes_in_bounds {
                return offset.clone();
            }
        }
        select(test, &yes, &no, self.machine.row)
    }

    /// A 64-bit comparison is written as three, but must take up only one of a mask's few conditions.
    fn joined(&self, test: &Test, outcome: Mask) -> Mask {
        fn reads_masks(test: &Test) -> bool {
            match test {
                Test::Mask(_) | Test::Scc => true,
                Test::Not(test) => reads_masks(test),
                Test::And(a, b) | Test::Or(a, b) => reads_masks(a) || reads_masks(b),
                Test::Compare(..) | Test::Unmodelled(_) => false,
            }
        }
        if reads_masks(test) { outcome } else { outcome.into_one_test(self.machine.row, self.machine.wave_size) }
    }

    pub fn test(&self, test: &Test) -> Mask {
        match test {
            Test::Compare(comparison, a, b) => match (self.value(a), self.value(b)) {
                (Value::Known(a), Value::Known(b)) => {
                    let holds = |lane: usize| u64::from(comparison.holds(a.lane(lane), b.lane(lane)));
                    let is_uniform = a.as_uniform().is_some() && b.as_uniform().is_some();
                    Mask::known(if is_uniform {
                        holds(0) * u64::MAX
                    } else {
                        (0..64).map(|lane| holds(lane) << lane).sum()
                    })
                }
                (a, b) => {
                    let new = || self.machine.unknown_test(Value::common_partition([&a, &b].into_iter()));
                    let remembered = self.machine.comparisons.as_ref();
                    remembered.and_then(|it| it.borrow_mut().outcome(*comparison, &a, &b, new)).unwrap_or_else(new)
                }
            },
            Test::Mask(register) => self.machine.mask_in(*register),
            Test::Scc => Mask([self.machine.scc.updated(), self.machine.scc.updated()]),
            Test::Not(test) => Mask::known(u64::MAX).without(&self.test(test)),
            Test::And(a, b) => self.joined(test, self.test(a).and(&self.test(b))),
            Test::Or(a, b) => self.joined(test, self.test(a).combine(&self.test(b), |a, b| a | b)),
            Test::Unmodelled(inputs) => {
                let partition = self.values(inputs).map(|inputs| Value::common_partition(inputs.iter()));
                self.machine.unknown_test(partition.unwrap_or(Partition::Distinct))
            }
        }
    }
}
