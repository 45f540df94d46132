//! Checks that a recorded path is one that the code allows, and finds a path where none was recorded.

use rustc_hash::FxHashSet;

use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::{Class, Flow};
use crate::trace::{Code, RowIndex};

/// Where the hardware has preloaded a kernel's arguments, waves start this far past its symbol.
const PRELOAD_BYTES: u64 = 256;

/// Whether a wave that goes on at `from` can have `next` as its next record.
pub fn leads_to(code: &Code, from: RowIndex, next: RowIndex) -> bool {
    from <= next && code.rows[from..next].iter().all(|row| row.instruction.may_be_untraced())
}

/// The row after which instructions are missing from the path, if any are.
pub fn find_gap(code: &Code, path: &WavePath) -> Option<RowIndex> {
    let first = path.rows().next()?;
    if !leads_to(code, entry(code, first), first) {
        return Some(first);
    }
    let jumps_to = |row, next| code.branch_target(row).is_some_and(|target| leads_to(code, target, next));
    let mut steps = path.rows().zip(path.rows().skip(1));
    let gap = steps.find(|&(row, next)| {
        let instruction = &code.rows[row].instruction;
        !match instruction.flow {
            // Newer decoders record a barrier twice.
            Flow::Next => leads_to(code, row + 1, next) || (row == next && instruction.class == Class::Barrier),
            Flow::Branch { .. } => leads_to(code, row + 1, next) || jumps_to(row, next),
            Flow::Jump => jumps_to(row, next),
            Flow::Call | Flow::Return | Flow::Trap => true,
            Flow::End => false,
        }
    });
    gap.map(|(row, _)| row)
}

/// The row at which a wave was launched whose first record is `first`.
pub fn entry(code: &Code, first: RowIndex) -> RowIndex {
    let Some(function) = code.function_of(first) else { return first };
    let mut before = function.rows.start..=first;
    let after_prologue = before.find(|&row| code.rows[row].vaddr.0.wrapping_sub(function.vaddr.0) == PRELOAD_BYTES);
    after_prologue.filter(|&row| leads_to(code, row, first)).unwrap_or(function.rows.start)
}

/// The start that all waves had in common, from hit counts alone. It ends at the first loop, and at the
/// first branch where waves parted: past there, the counts mix paths.
pub fn common_start(code: &Code, rows: &[RowIndex]) -> WavePath {
    let ran = |row: &RowIndex| code.ran(*row);
    let targets: FxHashSet<RowIndex> =
        rows.iter().filter(|row| ran(row)).filter_map(|&row| code.branch_target(row)).collect();
    let mut path = WavePath::default();
    let Some(mut row) = rows.iter().copied().find(ran) else { return path };
    let waves = code.totals(row).hits;
    let end = code.function_of(row).map_or(row, |function| function.rows.end);
    let next_traced =
        |from: RowIndex| (from..end).find(|row| ran(row) || !code.rows[*row].instruction.may_be_untraced());
    let ran_on = |from: RowIndex| next_traced(from).is_some_and(|row| code.ran(row));
    loop {
        let instruction = &code.rows[row].instruction;
        if code.totals(row).executions() != waves {
            return path;
        }
        path.push(row);
        let target = code.branch_target(row).filter(|&target| target > row);
        let next = match instruction.flow {
            Flow::Next => Some(row + 1),
            Flow::Jump => target,
            Flow::Branch { .. } if !ran_on(row + 1) => target,
            // A wave could take the branch and come back from a block that lies elsewhere.
            Flow::Branch { .. } if targets.contains(&(row + 1)) && target.is_some_and(ran_on) => None,
            Flow::Branch { .. } => Some(row + 1),
            _ => None,
        };
        match next.and_then(next_traced) {
            Some(next) => row = next,
            None => return path,
        }
    }
}
