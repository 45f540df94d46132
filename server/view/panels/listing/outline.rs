//! The order of a listing's rows: instructions, the headings between them, and folds of code that never ran.

use std::ops::Range;

use super::facts::Facts;
use crate::trace::RowIndex;

/// Fewer instructions than this are as quickly read as their fold.
const LEAST_FOLDED: usize = 4;

/// Each holds positions among the kernel's instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// The name of the called function that begins at this position.
    Function(usize),
    Label(usize),
    Instruction(usize),
    Fold(Range<usize>),
}

impl Entry {
    pub fn position(&self) -> usize {
        match self {
            Self::Function(position) | Self::Label(position) | Self::Instruction(position) => *position,
            Self::Fold(positions) => positions.start,
        }
    }
}

/// A stretch that never ran is folded, unless one of its rows is wanted.
pub fn outline(facts: &Facts<'_>, is_wanted: impl Fn(RowIndex) -> bool) -> Vec<Entry> {
    let code = facts.timing.code;
    let begins_function = |row: RowIndex| code.function_of(row).is_some_and(|function| function.rows.start == row);
    let is_alike =
        |a: &RowIndex, b: &RowIndex| facts.is_unexecuted(*a) == facts.is_unexecuted(*b) && !begins_function(*b);
    let mut entries = Vec::new();
    let mut start = 0;
    for stretch in facts.rows().chunk_by(is_alike) {
        let positions = start..start + stretch.len();
        start = positions.end;
        if positions.start > 0 && begins_function(stretch[0]) {
            entries.push(Entry::Function(positions.start));
        }
        if stretch.len() >= LEAST_FOLDED
            && facts.is_unexecuted(stretch[0])
            && !stretch.iter().any(|&row| is_wanted(row))
        {
            entries.push(Entry::Fold(positions));
            continue;
        }
        for (position, &row) in positions.zip(stretch) {
            if facts.label(row).is_some() {
                entries.push(Entry::Label(position));
            }
            entries.push(Entry::Instruction(position));
        }
    }
    entries
}
