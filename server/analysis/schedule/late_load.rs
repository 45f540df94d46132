//! The load that a wait was for, and whether it could be issued any earlier.

use super::loops::Loop;
use super::wave_pass::Readiness;
use crate::analysis::lines::timing::Timing;
use crate::gpu::{Class, Operand, Register};
use crate::trace::RowIndex;

/// How far back an address is followed.
const MOST_INSTRUCTIONS: usize = 512;

/// A wait, and the newest load that it was for.
#[derive(Clone, Copy, Debug)]
pub struct LateLoad {
    pub load: RowIndex,
    pub readiness: Readiness,
}

impl LateLoad {
    /// The load that a wait most often had as its newest.
    pub fn of(timing: Timing<'_>, wait: RowIndex) -> Option<Self> {
        let waits = timing.waits?;
        let mut all = Vec::new();
        for link in &waits.rows[wait].retires {
            let own = waits.rows[link.row].readiness.iter().filter(|readiness| readiness.wait == wait);
            all.extend(own.map(|&readiness| Self { load: link.row, readiness }));
        }
        all.into_iter().max_by_key(|late| (late.readiness.stalled, late.readiness.executions))
    }

    /// The instructions from the load to the wait, in passes of a loop.
    pub fn lead(self, timing: Timing<'_>, found: &Loop) -> f64 {
        let executed: f64 = found.rows.iter().map(|&row| timing.code.totals(row).executions() as f64).sum();
        let load = [self.load];
        let link = timing.retired_by(&load).find(|link| link.row == self.readiness.wait);
        let distance = link.map_or(0.0, |link| link.distance as f64 / link.count.max(1) as f64);
        distance * found.passes as f64 / executed.max(1.0)
    }

    /// The instructions that ran before the load, the nearest first. In a loop, they go round to the load itself.
    fn before<'a>(self, timing: Timing<'a>, found: Option<&'a Loop>) -> impl Iterator<Item = RowIndex> + use<'a> {
        let start = timing.code.function_of(self.load).map_or(self.load, |function| function.rows.start);
        let rows: Vec<RowIndex> = match found.and_then(|it| Some((it, it.rows.binary_search(&self.load).ok()?))) {
            Some((found, at)) => [&found.rows[at..], &found.rows[..at]].concat(),
            None => (start..self.load).collect(),
        };
        rows.into_iter().rev().filter(move |&row| timing.code.ran(row)).take(MOST_INSTRUCTIONS)
    }

    /// The nearest earlier wait that retired a global load.
    pub fn previous_wait(self, timing: Timing<'_>, found: Option<&Loop>) -> Option<RowIndex> {
        let waits = timing.waits?;
        let returns_data = |row: RowIndex| {
            let instruction = &timing.code.rows[row].instruction;
            instruction.class == Class::Global && instruction.memory.is_some_and(|it| it.returns || it.fills_lds)
        };
        self.before(timing, found).find(|&row| waits.rows[row].retires.iter().any(|link| returns_data(link.row)))
    }

    /// The global load that its address is computed from, if the previous wait retired that one.
    pub fn index(self, timing: Timing<'_>, found: Option<&Loop>) -> Option<RowIndex> {
        let vectors = |operands: &[Operand]| -> Vec<Register> {
            operands.iter().flat_map(|it| it.registers()).filter(|it| matches!(it, Register::Vector(_))).collect()
        };
        let previous = self.previous_wait(timing, found)?;
        let mut wanted = vectors(timing.code.rows[self.load].instruction.address_operands());
        for row in self.before(timing, found) {
            let instruction = &timing.code.rows[row].instruction;
            let Some((result, sources)) = instruction.operands().split_first() else { continue };
            let writes = instruction.memory.is_none_or(|memory| memory.returns);
            if !writes || wanted.extract_if(.., |it| result.registers().any(|own| own == *it)).count() == 0 {
                continue;
            }
            if instruction.class == Class::Global && timing.retired_by(&[row]).any(|link| link.row == previous) {
                return Some(row);
            }
            if instruction.memory.is_none() {
                wanted.extend(vectors(sources));
            }
        }
        None
    }
}
