//! Where a loaded value is first used. The compiler puts a wait somewhere ahead of that, often on another line.

use crate::gpu::{Flow, Operand};
use crate::trace::{Code, RowIndex};

const MOST_INSTRUCTIONS: usize = 256;

/// The first instruction after `wait` that reads what `operation` returned. `None` for an operation that returns
/// nothing, and where a branch comes first.
pub fn first_use(code: &Code, operation: RowIndex, wait: RowIndex) -> Option<RowIndex> {
    let operation = &code.rows[operation].instruction;
    let result = operation.memory.filter(|memory| memory.returns).map(|_| operation.operand(0))?;
    let holds_result = |operand: &Operand| operand.registers().any(|it| result.registers().any(|own| own == it));
    let end = code.function_of(wait)?.rows.end.min(wait + MOST_INSTRUCTIONS);
    for row in wait..end {
        let instruction = &code.rows[row].instruction;
        let only_reads = instruction.memory.is_some_and(|memory| !memory.returns);
        if instruction.operands().iter().skip(usize::from(!only_reads)).any(holds_result) {
            return Some(row);
        }
        if instruction.flow != Flow::Next || holds_result(&instruction.operand(0)) {
            return None;
        }
    }
    None
}
