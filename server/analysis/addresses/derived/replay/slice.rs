//! Finds the instructions that reach an address, a mask or a branch. No others need be run.
//!
//! A write to a vector register makes its old value useless only if all lanes are active, which is known only once it
//! runs. So that is taken for granted, and a replay that meets an exception is done again with a slice that knows it.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, PoisonError};

use crate::analysis::addresses::derived::prepared::{Prepared, PreparedRow};
use crate::analysis::addresses::derived::symbolic::machine::Parts;
use crate::gpu::vector_use::{narrows_exec, writes_exec};
use crate::gpu::{Register, RegisterSet};
use crate::program::RowIndex;
use crate::program::data_flow::DataFlow;

/// After this many replays that met exceptions, no write is taken to be whole.
const ATTEMPTS: usize = 3;

/// Holds the slice that all replays of a kernel share.
pub struct Slicer<'a> {
    program: &'a Prepared<'a>,
    flow: DataFlow,
    latest: Mutex<Arc<Slice>>,
}

/// All is by position among the prepared rows.
struct Slice {
    /// It may run with some lanes inactive.
    is_masked: Vec<bool>,
    needed_after: Vec<RegisterSet>,
    parts: Vec<Parts>,
}

/// A slice in the hands of one replay.
pub struct Sliced {
    slice: Arc<Slice>,
    /// The rows that ran under a mask, which the slice does not expect of them.
    exceptions: RefCell<Vec<usize>>,
    is_spoilt: Cell<bool>,
}

impl<'a> Slicer<'a> {
    /// `steps` are all the pairs of rows that can follow each other.
    pub fn new(program: &'a Prepared<'a>, steps: impl Iterator<Item = (RowIndex, RowIndex)>) -> Self {
        let edges = steps.map(|(from, to)| (program.position(from), program.position(to)));
        let flow = DataFlow::new(program.steps.len(), edges.collect());
        // The guess that an `if` lasts until EXEC is next written spares most kernels a second replay.
        let is_in_if = program.steps.iter().scan(false, |is_masked, step| {
            let instruction = &program.code.rows[step.row].instruction;
            *is_masked = narrows_exec(instruction) || (*is_masked && !writes_exec(instruction));
            Some(*is_masked)
        });
        let latest = Mutex::new(Arc::new(Slice::new(program, &flow, is_in_if.collect())));
        Self { program, flow, latest }
    }

    /// Calls `replay` until it has run on a slice that held.
    pub fn run<T>(&self, replay: impl Fn(&Sliced) -> T) -> T {
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempts = 0;
        loop {
            let sliced = Sliced { slice: latest().clone(), exceptions: RefCell::default(), is_spoilt: false.into() };
            let result = replay(&sliced);
            if !sliced.is_spoilt.get() {
                return result;
            }
            attempts += 1;
            let mut latest = latest();
            let mut is_masked = latest.is_masked.clone();
            sliced.exceptions.take().into_iter().for_each(|position| is_masked[position] = true);
            if attempts == ATTEMPTS {
                is_masked.fill(true);
            }
            if is_masked != latest.is_masked {
                *latest = Arc::new(Slice::new(self.program, &self.flow, is_masked));
            }
        }
    }
}

impl Slice {
    fn new(program: &Prepared<'_>, flow: &DataFlow, is_masked: Vec<bool>) -> Self {
        let needs = |at: usize, after| needs(&program.steps[at], is_masked[at], program.steps[at].is_observed, after);
        let needed_after = flow.backward(|position, after| needs(position, after).1);
        let parts = needed_after.iter().enumerate().map(|(position, &after)| needs(position, after).0).collect();
        Self { is_masked, needed_after, parts }
    }
}

pub const EXEC: [RegisterSet; 2] = [RegisterSet::of(Register::EXEC), RegisterSet::of(Register::EXEC.plus(1))];

/// The parts of an instruction that must run for the registers `after` it, and the registers that it then needs.
fn needs(step: &PreparedRow, is_masked: bool, is_observed: bool, after: RegisterSet) -> (Parts, RegisterSet) {
    let after = after | EXEC[0] | EXEC[1];
    let (mut parts, mut reads, mut replaced) = (Parts::NONE, RegisterSet::EMPTY, RegisterSet::EMPTY);
    for (index, effect) in step.effects.iter().enumerate() {
        if (index == 0 && is_observed) || effect.writes.meets(&after) {
            parts.insert(index);
            reads |= effect.reads;
            replaced |= replaced_by(effect.writes, is_masked);
        }
    }
    (parts, (after - replaced) | reads)
}

fn replaced_by(writes: RegisterSet, is_masked: bool) -> RegisterSet {
    if is_masked { writes - writes.vectors() } else { writes }
}

impl Sliced {
    /// What to run of a row.
    #[inline]
    pub fn parts(&self, position: usize) -> Parts {
        self.slice.parts[position]
    }

    /// Notes that a row is reached with some lanes inactive.
    pub fn note_mask(&self, position: usize, step: &PreparedRow) {
        if !self.slice.is_masked[position] {
            self.exceptions.borrow_mut().push(position);
            let needed = self.slice.needed_after[position].vectors();
            self.is_spoilt.update(|was| was || step.effects.iter().any(|effect| effect.writes.meets(&needed)));
        }
    }

    pub fn needed_after(&self, position: usize) -> RegisterSet {
        self.slice.needed_after[position]
    }

    /// Those of the registers written by a row whose old values are then gone.
    pub fn replaced(&self, position: usize, writes: RegisterSet) -> RegisterSet {
        replaced_by(writes, self.slice.is_masked[position])
    }

    /// A step back, in a narrower slice.
    pub fn needs(
        &self,
        position: usize,
        step: &PreparedRow,
        is_observed: bool,
        after: RegisterSet,
    ) -> (Parts, RegisterSet) {
        needs(step, self.slice.is_masked[position], is_observed, after)
    }
}
