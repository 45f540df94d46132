//! Whether a build's function is the one that was traced.

use super::{Function, Program, RowIndex};
use crate::gpu::Opcode;
use crate::gpu::spelling::is_spelling_of;

/// Each traced row with the build's, if all are the same and each branch leads to the same place. Padding is left out,
/// since assembly does not spell it as instructions.
pub fn pairs(
    (traced, traced_function): (&Program, &Function),
    (built, built_function): (&Program, &Function),
) -> Option<Vec<(RowIndex, RowIndex)>> {
    let rows = |program: &Program, function: &Function| -> Vec<RowIndex> {
        function.rows.clone().filter(|&row| program.rows[row].instruction.opcode != Opcode::Nop).collect()
    };
    let (own, theirs) = (rows(traced, traced_function), rows(built, built_function));
    let is_same = |(&a, &b): (&RowIndex, &RowIndex)| {
        let (instruction, written) = (&traced.rows[a].instruction, &built.rows[b].instruction);
        match (traced.branch_target(a), built.branch_target(b)) {
            (Some(a), Some(b)) => {
                instruction.mnemonic() == written.mnemonic()
                    && own.partition_point(|&row| row < a) == theirs.partition_point(|&row| row < b)
            }
            _ => is_spelling_of(written.text(), instruction, traced.generation),
        }
    };
    let fits = traced.target.as_ref().zip(built.target.as_ref()).is_none_or(|(a, b)| a == b || b.is_generic());
    let is_whole = traced.has_addresses && !own.is_empty() && own.len() == theirs.len();
    (fits && is_whole && own.iter().zip(&theirs).all(is_same)).then(|| own.into_iter().zip(theirs).collect())
}
