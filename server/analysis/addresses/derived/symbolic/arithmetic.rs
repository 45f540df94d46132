//! The operations on values. Those on bits stay exact as far as no unknown can reach the bits in question.

use smallvec::smallvec;

use super::known::Known;
use super::value::{Sum, Term, Value};
use crate::gpu::semantics::BinaryOp;
use crate::trace::RowIndex;

/// `row` is the instruction that is blamed for whatever becomes unknown.
pub fn apply(op: BinaryOp, a: &Value, b: &Value, row: RowIndex) -> Value {
    if let (Value::Known(a), Value::Known(b)) = (a, b) {
        return Value::Known(a.apply(op, b));
    }
    let unknown = |bits: u32| Value::function_of([a, b].into_iter(), bits, row);
    match (op, b.as_known()) {
        (BinaryOp::Add, _) => a.plus(b),
        (BinaryOp::Sub, _) => a.minus(b),
        (BinaryOp::Mul, _) => a.times(b),
        (BinaryOp::ShiftLeft, Some(amount)) => a.scaled(&amount.map(|amount| 1u32.wrapping_shl(amount))),
        (BinaryOp::ShiftLeft, None) if b.is_uniform() => a.times(&Value::function_of([b].into_iter(), u32::MAX, row)),
        (BinaryOp::ShiftRight | BinaryOp::ShiftRightSigned, _) => {
            let is_logical = op == BinaryOp::ShiftRight || a.bits() >> 31 == 0;
            match b.as_uniform() {
                Some(amount) => shift_right(a, amount & 31, is_logical, row),
                None => unknown(u32::MAX),
            }
        }
        (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, _) => logic(op, a, b, row),
        (BinaryOp::MulHighUnsigned, _) if (u64::from(a.bits()) * u64::from(b.bits())) >> 32 == 0 => Value::uniform(0),
        _ => unknown(u32::MAX),
    }
}

/// The lowest bits, which no term can reach.
fn known_bits(value: &Value) -> u32 {
    let term_bits = match value {
        Value::Known(_) => 0,
        Value::Sum(sum) => sum.term_bits(),
        Value::Data(_) => u32::MAX,
    };
    !u32::MAX.checked_shl(term_bits.trailing_zeros()).unwrap_or(0)
}

/// The known part within the `low` bits, and the rest, which has none of them set.
fn split(value: &Value, low: u32) -> (Known, Value) {
    if low == 0 {
        return (Known::ZERO, value.clone());
    }
    let mut sum = value.to_sum();
    let below = sum.constant.map(|constant| constant & low);
    sum.constant = sum.constant.map(|constant| constant & !low);
    (below, sum.into_value())
}

/// Works on each part of a sum by itself, which is right for bit operations when no carry passes between them.
fn by_parts(sum: &Sum, constant: Known, part: impl Fn(&Term) -> Value) -> Value {
    sum.terms.iter().fold(Value::Known(constant), |result, term| result.plus(&part(term)))
}

fn value_of(term: Term) -> Value {
    Sum { constant: Known::ZERO, terms: smallvec![term] }.into_value()
}

fn shift_right(value: &Value, amount: u32, is_logical: bool, row: RowIndex) -> Value {
    if amount == 0 {
        return value.clone();
    }
    if let Value::Sum(sum) = value
        && is_logical
        && sum.has_separate_parts()
    {
        return by_parts(sum, sum.constant.map(|constant| constant >> amount), |term| {
            let divides = term.factor.bits().trailing_zeros() >= amount && term.largest() >> 32 == 0;
            if divides {
                value_of(Term { factor: term.factor.map(|factor| factor >> amount), symbol: term.symbol.clone() })
            } else {
                Value::function_of([&value_of(term.clone())].into_iter(), term.bits() >> amount, row)
            }
        });
    }
    let (low, high) = split(value, known_bits(value) & (u32::MAX >> 1));
    let op = if is_logical { BinaryOp::ShiftRight } else { BinaryOp::ShiftRightSigned };
    let high = Value::function_of([&high].into_iter(), op.apply(high.bits(), amount), row);
    high.plus(&Value::Known(low.map(|low| low >> amount)))
}

fn logic(op: BinaryOp, a: &Value, b: &Value, row: RowIndex) -> Value {
    let (a, b) = if a.as_known().is_some() { (b, a) } else { (a, b) };
    if let Some(result) = simple_logic(op, a, b) {
        return result;
    }
    if let (BinaryOp::And, Value::Sum(sum), Value::Known(mask)) = (op, a, b)
        && sum.has_separate_parts()
    {
        return by_parts(sum, sum.constant.apply(op, mask), |term| {
            let part = value_of(term.clone());
            simple_logic(op, &part, b).unwrap_or_else(|| unknown_logic(op, &part, b, row))
        });
    }
    let low = known_bits(a) & known_bits(b);
    let (a_low, a_high) = split(a, low);
    let (b_low, b_high) = split(b, low);
    let high = simple_logic(op, &a_high, &b_high).unwrap_or_else(|| unknown_logic(op, &a_high, &b_high, row));
    high.plus(&Value::Known(a_low.apply(op, &b_low)))
}

/// The cases in which a logical operation is arithmetic, or changes nothing.
fn simple_logic(op: BinaryOp, a: &Value, b: &Value) -> Option<Value> {
    let a_bits = a.bits();
    if a_bits & b.bits() == 0 {
        return Some(if op == BinaryOp::And { Value::uniform(0) } else { a.plus(b) });
    }
    // From here on, every lane of the mask covers all that `a` can set.
    let mask = b.as_known().filter(|mask| mask.map(|mask| a_bits & !mask).is_zero())?;
    Some(match op {
        BinaryOp::And => a.clone(),
        BinaryOp::Or => Value::Known(mask.clone()),
        _ => b.minus(a),
    })
}

fn unknown_logic(op: BinaryOp, a: &Value, b: &Value, row: RowIndex) -> Value {
    let bits = if op == BinaryOp::And { a.bits() & b.bits() } else { a.bits() | b.bits() };
    Value::function_of([a, b].into_iter(), bits, row)
}
