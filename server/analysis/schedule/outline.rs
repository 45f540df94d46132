//! One pass of a loop in executed order, with each instruction's mean cycles. `fold` joins them into a few rows.

mod fold;

use rustc_hash::FxHashSet;
use serde::Serialize;

pub use self::fold::Stretch;
use super::loop_figures::LoopFigures;
use super::loops::LoopIndex;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::gpu::{Class, Cycles, Flow};
use crate::trace::{Code, RowIndex};

/// A mean pass that is this much longer than the median one is unlike most passes.
const SKEW: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Other,
    Lds,
    Matrix,
    /// Scratch too.
    Global,
    Wait,
    Barrier,
    Call,
    Loop,
}

/// An instruction, or a whole inner loop.
#[derive(Clone, Copy, Debug)]
pub struct PassStep {
    pub row: RowIndex,
    pub kind: StepKind,
    pub cycles: f64,
    /// How often it runs in a pass.
    pub frequency: f64,
    /// How many instructions a pass runs before it.
    position: f64,
}

pub struct Outline<'a> {
    pub timing: Timing<'a>,
    /// `None` where a pass is one wave's run through the whole kernel.
    pub figures: Option<LoopFigures<'a>>,
    pub steps: Vec<PassStep>,
    pub cycles: f64,
    /// The part of `cycles` that the capture gives to no instruction.
    pub idle: f64,
    /// The cycles a pass of the rare stalls that are not in `cycles`, and the instruction with the most of them.
    pub rare_stalls: Option<(f64, RowIndex)>,
    instructions: f64,
}

/// The operation that a wait is mostly for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Nothing,
    Operation { row: RowIndex, passes_back: u64 },
    Outside(RowIndex),
}

impl<'a> Outline<'a> {
    /// Of a loop, or else of the whole kernel. `None` if no instruction ran.
    pub fn new(timing: Timing<'a>, index: Option<LoopIndex>) -> Option<Self> {
        let Timing { code, kernel, costs, .. } = timing;
        let figures = index.map(|index| LoopFigures::new(timing, index));
        let (order, passes, cycles) = match figures {
            Some(it) => (executed_order(code, &it.found.rows, it.found.header), it.passes, it.mean),
            None => {
                let rows = Vec::from_iter(code.function_of(*kernel.rows.first()?)?.rows.clone());
                (executed_order(code, &rows, *rows.first()?), kernel.traced_waves(), kernel.per_wave(kernel.cost))
            }
        };
        let mut outline =
            Self { timing, figures, steps: Vec::new(), cycles, idle: 0.0, rare_stalls: None, instructions: 0.0 };
        let mut inner_loops = FxHashSet::default();
        let per_pass = |count: u64| count as f64 / passes.max(1) as f64;
        for row in order.into_iter().filter(|&row| code.ran(row)) {
            let (frequency, position) = (per_pass(code.totals(row).executions()), outline.instructions);
            outline.instructions += frequency;
            match costs.loops.all_around(row).take_while(|&around| Some(around) != index).last() {
                Some(inner) if inner_loops.insert(inner) => {
                    let found = &costs.loops.all[inner];
                    let (cycles, frequency) = (timing.loop_cost(inner).per(passes), per_pass(found.passes));
                    let step = PassStep { row: found.header, kind: StepKind::Loop, cycles, frequency, position };
                    outline.steps.push(step);
                }
                Some(_) => {}
                None => {
                    let own = timing.opcode_cost(row);
                    // RDNA can book a wait as the next instruction's idle time.
                    if let Some(previous) =
                        outline.steps.last_mut().filter(|_| timing.idle_cause(row) != Cause::WaveStart)
                    {
                        previous.cycles += (code.cost(row) - own).per(passes);
                    }
                    let (kind, cycles) = (kind(code, row), own.per(passes));
                    outline.steps.push(PassStep { row, kind, cycles, frequency, position });
                }
            }
        }
        outline.share_out_the_rest();
        outline.leave_out_rare_stalls();
        (!outline.steps.is_empty()).then_some(outline)
    }

    fn share_out_the_rest(&mut self) {
        let rest = (self.cycles - self.steps.iter().map(|step| step.cycles).sum::<f64>()).max(0.0);
        let calls: f64 = self.steps.iter().filter(|step| step.kind == StepKind::Call).map(|step| step.frequency).sum();
        for call in self.steps.iter_mut().filter(|step| step.kind == StepKind::Call) {
            call.cycles += rest * call.frequency / calls;
        }
        self.idle = if calls > 0.0 { 0.0 } else { rest };
    }

    /// A cold first pass would otherwise look like a cost of every pass.
    fn leave_out_rare_stalls(&mut self) {
        let median = self.figures.and_then(|figures| figures.percentile(50));
        let Some(waits) = self.timing.waits.filter(|_| median.is_some_and(|it| self.cycles > SKEW * it.0 as f64))
        else {
            return;
        };
        let mut stalls = Vec::new();
        for step in self.steps.iter_mut().filter(|step| !matches!(step.kind, StepKind::Loop | StepKind::Call)) {
            let (totals, (count, long)) = (self.timing.code.totals(step.row), waits.rows[step.row].long_steps);
            if count > 0 && 2 * count < totals.executions() {
                let usual: Cycles = totals.cost() - long.min(totals.cost());
                let typical = (usual.per(totals.executions() - count) * step.frequency).min(step.cycles);
                stalls.push((step.cycles - typical, step.row));
                step.cycles = typical;
            }
        }
        let sum: f64 = stalls.iter().map(|stall| stall.0).sum();
        self.cycles -= sum;
        self.rare_stalls = stalls.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, row)| (sum, row));
    }

    pub fn index_of(&self, row: RowIndex) -> Option<usize> {
        self.steps.iter().position(|step| step.row == row)
    }

    /// `None` without wave files, and for a wait on no memory counter.
    pub fn awaited(&self, wait: &PassStep) -> Option<Awaited> {
        let timing = self.timing;
        timing.code.rows[wait.row].instruction.counters.limits().first()?;
        let links = &timing.waits?.rows[wait.row].retires;
        let most = links.iter().map(|link| link.count).max().unwrap_or(0);
        let executions = timing.code.totals(wait.row).executions() as f64 * timing.covered.share_of(timing.kernel.cost);
        let charged: Cycles = links.iter().map(|link| link.charged).sum();
        if most == 0 || ((most as f64) < executions / 10.0 && charged.0 as f64 <= 16.0 * executions) {
            return Some(Awaited::Nothing);
        }
        let usual = links.iter().filter(|link| 2 * link.count > most);
        let link = usual.max_by_key(|link| (link.charged, std::cmp::Reverse(link.distance / link.count)))?;
        let Some(operation) = self.index_of(link.row).map(|index| self.steps[index]) else {
            return Some(Awaited::Outside(link.row));
        };
        let between = link.distance as f64 / link.count as f64 + 1.0;
        let passes_back = ((between - (wait.position - operation.position)) / self.instructions).round().max(0.0);
        let passes_back = if self.figures.is_some() { passes_back as u64 } else { 0 };
        Some(Awaited::Operation { row: link.row, passes_back })
    }
}

fn kind(code: &Code, row: RowIndex) -> StepKind {
    let instruction = &code.rows[row].instruction;
    match instruction.class {
        _ if instruction.flow == Flow::Call => StepKind::Call,
        Class::Lds => StepKind::Lds,
        Class::Matrix => StepKind::Matrix,
        Class::Global | Class::Scratch => StepKind::Global,
        Class::Wait => StepKind::Wait,
        Class::Barrier => StepKind::Barrier,
        _ => StepKind::Other,
    }
}

/// Sorted `rows` in reverse postorder from `first`: each comes before all that a pass can run after it.
fn executed_order(code: &Code, rows: &[RowIndex], first: RowIndex) -> Vec<RowIndex> {
    let mut is_seen = vec![false; rows.len()];
    let mut order = Vec::new();
    // Only a long branch leads to rows that the first does not.
    for &start in [first].iter().chain(rows) {
        let begin = order.len();
        let mut open = vec![(start, false)];
        while let Some((row, is_finished)) = open.pop() {
            if is_finished {
                order.push(row);
            } else if rows.binary_search(&row).is_ok_and(|index| !std::mem::replace(&mut is_seen[index], true)) {
                let goes_on = !matches!(code.rows[row].instruction.flow, Flow::Jump | Flow::Return | Flow::End);
                open.push((row, true));
                open.extend(
                    goes_on.then_some(row + 1).into_iter().chain(code.branch_target(row)).map(|to| (to, false)),
                );
            }
        }
        order[begin..].reverse();
    }
    order
}
