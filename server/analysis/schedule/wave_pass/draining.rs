//! Counts the executions of a wait that retire a direct-to-LDS load last, and are followed by an LDS read before any
//! barrier.

use rustc_hash::FxHashMap;

use crate::gpu::{Direction, Space};
use crate::trace::{Code, RowIndex};

#[derive(Clone, Copy, Debug, Default)]
pub struct Draining {
    pub executions: u64,
    pub count: u64,
    /// The load and the read of one such execution.
    pub example: Option<(RowIndex, RowIndex)>,
}

impl Draining {
    pub fn absorb(&mut self, other: Self) {
        self.executions += other.executions;
        self.count += other.count;
        self.example = self.example.max(other.example);
    }
}

/// One wave's waits, each with its load, that neither a read nor a barrier has followed yet.
#[derive(Default)]
pub struct OpenDrains(Vec<(RowIndex, RowIndex)>);

impl OpenDrains {
    /// A wave that never reads what it loads would otherwise gather them without end.
    const MOST: usize = 64;

    /// `newest` is the last access to global memory or scratch that it retired.
    pub fn wait(
        &mut self,
        code: &Code,
        row: RowIndex,
        newest: Option<RowIndex>,
        sums: &mut FxHashMap<RowIndex, Draining>,
    ) {
        sums.entry(row).or_default().executions += 1;
        if let Some(load) = newest.filter(|&it| code.rows[it].instruction.memory.is_some_and(|memory| memory.fills_lds))
            && self.0.len() < Self::MOST
        {
            self.0.push((row, load));
        }
    }

    #[inline]
    pub fn access(&mut self, code: &Code, row: RowIndex, sums: &mut FxHashMap<RowIndex, Draining>) {
        let memory = || code.rows[row].instruction.memory;
        if self.0.is_empty() || !memory().is_some_and(|it| it.space == Space::Lds && it.direction == Direction::Load) {
            return;
        }
        for (wait, load) in self.0.drain(..) {
            sums.entry(wait).or_default().absorb(Draining { executions: 0, count: 1, example: Some((load, row)) });
        }
    }

    pub fn barrier(&mut self) {
        self.0.clear();
    }
}
