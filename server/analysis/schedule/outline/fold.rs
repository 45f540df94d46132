//! Joins the steps of a pass into stretches: a wait, a barrier, or a run of like accesses with what lies among them.

use std::ops::Range;

use super::{Outline, PassStep, StepKind};
use crate::analysis::schedule::drains::is_drain;
use crate::gpu::waitcnt::Counter;
use crate::gpu::{Direction, Generation, Instruction};

const MOST_STRETCHES: usize = 22;
/// A wait with nothing to do can take this long.
const BRIEF_WAIT: f64 = 16.0;
/// Barriers and waits for global memory are what authors move, so they keep their rows for longer.
const LANDMARK_WEIGHT: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Stretch {
    /// Indexes into the outline's steps.
    pub steps: Range<usize>,
    /// The last in [`StepKind`]'s order of its accesses and matrix instructions, unless it is a step on its own.
    pub kind: StepKind,
    pub cycles: f64,
}

#[derive(Clone, Copy)]
struct Folding {
    /// A wait needs more cycles than this for a row.
    wait: f64,
    /// A run needs as many. With any value, runs between matrix instructions are joined too.
    run: Option<f64>,
}

impl Outline<'_> {
    /// As finely as about 20 rows allow.
    pub fn stretches(&self) -> Vec<Stretch> {
        let mut folding = Folding { wait: BRIEF_WAIT, run: None };
        loop {
            let stretches = self.fold(folding);
            if stretches.len() <= MOST_STRETCHES || folding.wait > LANDMARK_WEIGHT * self.cycles {
                return stretches;
            }
            let least = folding.run.map_or(BRIEF_WAIT, |least| least * 1.2);
            folding = Folding { wait: least, run: Some(least) };
        }
    }

    /// Whatever their cycles, so that two builds differ only where their code does.
    pub fn all_stretches(&self) -> Vec<Stretch> {
        self.fold(Folding { wait: -1.0, run: Some(-1.0) })
    }

    pub fn instruction(&self, step: &PassStep) -> &Instruction {
        &self.timing.code.rows[step.row].instruction
    }

    /// What like steps have in common: `ds_read_b128`, `buffer_load_dwordx4 lds`, `mfma` or `wait`.
    pub fn name(&self, step: &PassStep) -> String {
        let instruction = self.instruction(step);
        let fills_lds = instruction.memory.is_some_and(|memory| memory.fills_lds && memory.space.is_buffer());
        match step.kind {
            StepKind::Global if fills_lds => format!("{} lds", instruction.mnemonic()),
            StepKind::Global | StepKind::Lds => instruction.mnemonic().to_owned(),
            StepKind::Matrix if self.timing.code.generation == Generation::Gfx9 => "mfma".to_owned(),
            StepKind::Matrix => "wmma".to_owned(),
            StepKind::Other if self.is_named(step) => "scalar load".to_owned(),
            StepKind::Other => "ALU".to_owned(),
            StepKind::Wait => "wait".to_owned(),
            StepKind::Barrier => "barrier".to_owned(),
            StepKind::Call => "call".to_owned(),
            StepKind::Loop => "loop".to_owned(),
        }
    }

    /// A barrier, a wait for global memory, a call or an inner loop.
    pub fn is_landmark(&self, step: &PassStep) -> bool {
        let limits = self.instruction(step).counters.limits();
        step.kind > StepKind::Wait
            || limits.iter().any(|(counter, _)| !matches!(counter, Counter::Lds | Counter::Scalar))
    }

    /// Whether it is more than one of the other instructions of a run.
    pub fn is_named(&self, step: &PassStep) -> bool {
        match step.kind {
            StepKind::Other => self.instruction(step).memory.is_some_and(|it| it.direction == Direction::Load),
            StepKind::Wait => step.cycles > BRIEF_WAIT || self.is_landmark(step),
            _ => true,
        }
    }

    fn stands_alone(&self, step: &PassStep, least: f64) -> bool {
        if self.is_landmark(step) {
            least <= BRIEF_WAIT || LANDMARK_WEIGHT * step.cycles > least || is_drain(self.timing, step.row)
        } else {
            step.kind == StepKind::Wait && step.cycles > least
        }
    }

    fn fold(&self, folding: Folding) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut begin = 0;
        for (index, step) in self.steps.iter().enumerate().filter(|(_, step)| self.stands_alone(step, folding.wait)) {
            stretches.extend(self.runs(begin..index, folding.run));
            stretches.push(Stretch { steps: index..index + 1, kind: step.kind, cycles: step.cycles });
            begin = index + 1;
        }
        stretches.extend(self.runs(begin..self.steps.len(), folding.run));
        stretches
    }

    fn runs(&self, steps: Range<usize>, least: Option<f64>) -> Vec<Stretch> {
        let mut runs: Vec<Stretch> = Vec::new();
        for (index, step) in steps.clone().zip(&self.steps[steps]) {
            let kind = if step.kind < StepKind::Wait { step.kind } else { StepKind::Other };
            let own = Stretch { steps: index..index + 1, kind, cycles: step.cycles };
            let is_alike = |run: &Stretch| self.name(&self.steps[run.steps.start]) == self.name(step);
            match runs.last_mut() {
                Some(run) if kind == StepKind::Other || is_alike(run) => run.join(&own),
                _ => runs.push(own),
            }
        }
        let Some(least) = least else { return runs };
        let is_matrix = |run: &Stretch| run.kind == StepKind::Matrix;
        let among_matrix = runs.iter().position(is_matrix).zip(runs.iter().rposition(is_matrix));
        let mut joined: Vec<Stretch> = Vec::new();
        for (index, run) in runs.into_iter().enumerate() {
            let alternates = among_matrix.is_some_and(|(first, last)| first < index && index <= last);
            match joined.last_mut() {
                Some(previous) if alternates || previous.cycles.min(run.cycles) <= least => previous.join(&run),
                _ => joined.push(run),
            }
        }
        joined
    }
}

impl Stretch {
    fn join(&mut self, next: &Self) {
        self.steps.end = next.steps.end;
        self.kind = self.kind.max(next.kind);
        self.cycles += next.cycles;
    }
}
