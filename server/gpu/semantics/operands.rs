//! Operands as expressions, and results as writes.

use super::Write;
use super::expr::{Comparison, Expr, Test, Wide};
use crate::gpu::{Modifier, Operand, OperandKind, Register};

/// One word of an operand. A constant or a register that is too short gives what the hardware extends it to.
fn word(operand: Operand, index: usize) -> Expr {
    let value = match operand.kind {
        OperandKind::Registers { .. } => operand.registers().nth(index).map_or(Expr::Constant(0), Expr::Register),
        OperandKind::Integer(words) => Expr::Constant(words[index]),
        OperandKind::Float(bits) if index == 0 => Expr::Constant(bits),
        OperandKind::Absent => Expr::Constant(0),
        // These are status bits and apertures, which all lanes share.
        OperandKind::Float(_) | OperandKind::Other => Expr::Unmodelled(Vec::new()),
    };
    match operand.modifier {
        Modifier::Float => Expr::Unmodelled(vec![value]),
        Modifier::HighHalf => value >> 16,
        Modifier::None | Modifier::SignExtend | Modifier::LowHalf => value,
    }
}

pub fn narrow(operand: Operand) -> Expr {
    word(operand, 0)
}

pub fn wide(operand: Operand, signed: bool) -> Wide {
    match operand.kind {
        // A floating-point constant has other bits at this width.
        OperandKind::Float(_) => Wide { low: word(operand, 1), high: word(operand, 1) },
        // Whether a literal's top bit is extended depends on the generation.
        OperandKind::Integer([low, 0]) if signed && low >> 31 == 1 => {
            Wide { low: Expr::Constant(low), high: Expr::Unmodelled(Vec::new()) }
        }
        _ => Wide { low: word(operand, 0), high: word(operand, 1) },
    }
}

/// Every register of some operands.
pub fn inputs(operands: &[Operand]) -> Vec<Expr> {
    operands.iter().flat_map(|operand| operand.registers()).map(Expr::Register).collect()
}

/// Writes to as many of the operand's registers as there are values.
pub fn assign(result: Operand, values: impl IntoIterator<Item = Expr>) -> Vec<Write> {
    result.registers().zip(values).map(|(register, value)| Write::Register(register, value)).collect()
}

pub fn assign_wide(result: Operand, value: Wide) -> Vec<Write> {
    assign(result, [value.low, value.high])
}

pub fn assign_unmodelled(result: Operand, inputs: Vec<Expr>) -> Vec<Write> {
    assign(result, std::iter::repeat(Expr::Unmodelled(inputs)))
}

/// The test of a lane's bit in a mask operand, which may be a constant.
pub fn mask(operand: Operand) -> Test {
    match (operand.register(), operand.constant()) {
        (Some(register @ Register::Scalar(_)), _) => Test::Mask(register),
        (_, Some(bits @ (0 | u32::MAX))) => Expr::Constant(bits).equals(u32::MAX),
        _ => Test::Unmodelled(vec![Expr::CrossLane]),
    }
}

/// An integer comparison such as `lt`, of two values of at most 32 bits.
pub fn compare(name: &str, signed: bool, a: Expr, b: Expr) -> Option<Test> {
    Test::named(name, a, b, |a, b| Test::Compare(less(signed), a, b), Expr::equals)
}

pub fn compare_wide(name: &str, signed: bool, a: Operand, b: Operand) -> Option<Test> {
    Test::named(name, wide(a, signed), wide(b, signed), |a, b| a.less_than(b, less(signed)), Wide::equals)
}

fn less(signed: bool) -> Comparison {
    if signed { Comparison::LessSigned } else { Comparison::LessUnsigned }
}
