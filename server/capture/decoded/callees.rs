//! Gives each kernel its own copy of the functions that it called.
//!
//! AMD's tables have one row for an instruction, whichever kernel ran it. When several kernels of a capture make
//! calls, only the wave files tell whose cost that is: a wave belongs to the kernel that it starts in. So they are
//! summed by kernel and row, and each row's totals are divided in those proportions, which keeps AMD's sums. Where
//! the waves do not account for every hit, the code is left as it is.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::gpu::{Cycles, Flow, Time};
use crate::trace::{Code, Function, Problem, RowIndex, Step, Steps, Totals, Unit, WaveId, limits};

/// An index into the functions as the capture lists them.
type FunctionIndex = usize;

/// Where the rows that each wave ran have gone.
#[derive(Debug)]
pub struct Moves {
    /// By wave. A wave without steps has no kernel.
    kernel_of: Vec<Option<FunctionIndex>>,
    by_kernel: BTreeMap<FunctionIndex, Vec<Move>>,
}

#[derive(Debug)]
struct Move {
    from: Range<RowIndex>,
    to: RowIndex,
}

/// What one kernel's waves spent on one row.
#[derive(Clone, Copy, Default)]
struct Spent {
    hits: u64,
    latency: u64,
    stall: u64,
    idle: u64,
}

/// For each row that waves ran outside their own kernel, the totals by kernel.
type Visits = BTreeMap<RowIndex, BTreeMap<FunctionIndex, Spent>>;

/// A wave that cannot be read prevents it, and the analysis reports that.
pub fn separate_if_needed<'a>(
    code: &mut Code,
    waves: impl Iterator<Item = Result<Box<dyn Steps + 'a>, Problem>>,
) -> Result<Option<Moves>, Problem> {
    if code.unit != Unit::Cycles || !has_several_callers(code) {
        return Ok(None);
    }
    match separate(code, waves) {
        Err(problem) if problem.is_cancelled() => Err(problem),
        result => Ok(result.unwrap_or(None)),
    }
}

fn has_several_callers(code: &Code) -> bool {
    let ran = |function: &Function, flow: Flow| code.with_flow(function, flow).any(|row| code.ran(row));
    code.functions.iter().filter(|function| ran(function, Flow::Call) && ran(function, Flow::End)).count() > 1
}

/// Rearranges `code` so that each kernel is followed by its own copies. `None` leaves it as it was.
fn separate<'a>(
    code: &mut Code,
    waves: impl Iterator<Item = Result<Box<dyn Steps + 'a>, Problem>>,
) -> Result<Option<Moves>, Problem> {
    let mut visits = Visits::new();
    let mut kernel_of = Vec::new();
    for wave in waves {
        kernel_of.push(add_wave(code, &mut *wave?, &mut visits)?);
    }
    let mut callees: BTreeMap<FunctionIndex, Vec<FunctionIndex>> = BTreeMap::new();
    let mut is_called = vec![false; code.functions.len()];
    for (&row, by_kernel) in &visits {
        let function = code.function_index(row);
        is_called[function] = true;
        for &kernel in by_kernel.keys() {
            let own = callees.entry(kernel).or_default();
            if own.last() != Some(&function) {
                own.push(function);
            }
        }
    }
    let seen_hits = |row| visits.get(&row).map_or(0, |by_kernel| by_kernel.values().map(|totals| totals.hits).sum());
    let is_explained = |row: RowIndex| match seen_hits(row) {
        0 => !code.was_seen(row),
        hits => hits == code.totals(row).hits,
    };
    let mut called = code.functions.iter().zip(&is_called).filter(|(_, is_called)| **is_called);
    let copied_rows: usize = callees.values().flatten().map(|&index| code.functions[index].rows.len()).sum();
    if callees.is_empty()
        || !called.all(|(function, _)| function.rows.clone().all(is_explained))
        || kernel_of.iter().flatten().any(|&kernel| is_called[kernel])
        || code.rows.len() + copied_rows > limits::INSTRUCTIONS
    {
        return Ok(None);
    }

    for (&row, by_kernel) in &mut visits {
        scale_to(code.totals(row), by_kernel);
    }
    let (mut rows, mut totals, mut functions) = (Vec::new(), Vec::new(), Vec::new());
    let mut by_kernel: BTreeMap<FunctionIndex, Vec<Move>> = BTreeMap::new();
    for kernel in (0..code.functions.len()).filter(|&index| !is_called[index]) {
        let moves = by_kernel.entry(kernel).or_default();
        for &index in [kernel].iter().chain(callees.get(&kernel).into_iter().flatten()) {
            let function = &code.functions[index];
            let start = rows.len();
            let is_callee = index != kernel;
            for row in function.rows.clone() {
                let own = visits.get(&row).and_then(|by_kernel| by_kernel.get(&kernel)).copied().unwrap_or_default();
                rows.push(code.rows[row].clone());
                totals.push(if is_callee { with_spent(code.totals(row), own) } else { code.totals(row).clone() });
            }
            functions.push(Function { rows: start..rows.len(), is_callee, ..function.clone() });
            moves.push(Move { from: function.rows.clone(), to: start });
        }
        moves.sort_by_key(|each| each.from.start);
    }
    code.program_mut().set_rows(rows, functions);
    code.totals = Some(totals);
    Ok(Some(Moves { kernel_of, by_kernel }))
}

/// Gives the kernel that the wave starts in.
fn add_wave(code: &Code, wave: &mut dyn Steps, visits: &mut Visits) -> Result<Option<FunctionIndex>, Problem> {
    let mut kernel = None;
    let mut horizon = wave.begin();
    let mut steps = Vec::new();
    while wave.next_batch(&mut steps)? {
        for step in &steps {
            let kernel = *kernel.get_or_insert_with(|| code.function_index(step.row));
            if !code.functions[kernel].rows.contains(&step.row) {
                let totals = visits.entry(step.row).or_default().entry(kernel).or_default();
                totals.hits += 1;
                totals.latency += Cycles::between(step.time, step.done).0;
                totals.stall += Cycles::between(step.time, step.issued).0;
                totals.idle += Cycles::between(horizon, step.time).0;
            }
            horizon = horizon.max(step.done);
        }
    }
    Ok(kernel)
}

/// Makes the kernels' totals add up to the row's, which they usually do already.
fn scale_to(row: &Totals, by_kernel: &mut BTreeMap<FunctionIndex, Spent>) {
    let parts = |whole: Cycles, weight: fn(&Spent) -> u64| {
        let is_seen = by_kernel.values().any(|totals| weight(totals) > 0);
        let weights: Vec<u64> =
            by_kernel.values().map(|totals| if is_seen { weight(totals) } else { totals.hits }).collect();
        divide(whole.0, &weights)
    };
    let stall = parts(row.stall, |totals| totals.stall);
    let issue = if row.stall.0 > 0 {
        parts(row.latency - row.stall, |totals| totals.latency - totals.stall)
    } else {
        parts(row.latency, |totals| totals.latency)
    };
    let idle = parts(row.idle, |totals| totals.idle);
    for (index, totals) in by_kernel.values_mut().enumerate() {
        *totals =
            Spent { hits: totals.hits, latency: stall[index] + issue[index], stall: stall[index], idle: idle[index] };
    }
}

/// Whole numbers in proportion to `weights`, which add up to `whole`.
fn divide(whole: u64, weights: &[u64]) -> Vec<u64> {
    let mut left = u128::from(whole);
    let mut weight_left: u128 = weights.iter().copied().map(u128::from).sum();
    let mut parts = Vec::new();
    for weight in weights.iter().copied().map(u128::from) {
        let part = (left * weight).checked_div(weight_left).unwrap_or(0);
        left -= part;
        weight_left -= weight;
        parts.push(part as u64);
    }
    parts
}

fn with_spent(row: &Totals, Spent { hits, latency, stall, idle }: Spent) -> Totals {
    Totals { hits, latency: Cycles(latency), stall: Cycles(stall), idle: Cycles(idle), ..row.clone() }
}

impl Moves {
    /// A wave's steps, on its kernel's own rows.
    pub fn apply<'a>(&'a self, wave: WaveId, steps: Box<dyn Steps + 'a>) -> Box<dyn Steps + 'a> {
        let moves = self.kernel_of[wave.0].and_then(|kernel| self.by_kernel.get(&kernel));
        Box::new(MovedSteps { steps, moves: moves.map_or(&[], Vec::as_slice) })
    }
}

struct MovedSteps<'a> {
    steps: Box<dyn Steps + 'a>,
    moves: &'a [Move],
}

impl Steps for MovedSteps<'_> {
    fn begin(&self) -> Time {
        self.steps.begin()
    }

    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem> {
        let has_more = self.steps.next_batch(steps)?;
        for step in steps.iter_mut() {
            let found = self.moves.get(self.moves.partition_point(|each| each.from.end <= step.row));
            let Some(found) = found.filter(|each| each.from.contains(&step.row)) else {
                steps.clear();
                return Err(self.damaged("it has changed since it was first read"));
            };
            step.row = found.to + (step.row - found.from.start);
        }
        Ok(has_more)
    }

    fn cu(&self) -> u8 {
        self.steps.cu()
    }

    fn damaged(&self, cause: &str) -> Problem {
        self.steps.damaged(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_whatever_the_rounding() {
        assert_eq!(divide(10, &[1, 1, 1]), [3, 3, 4]);
        assert_eq!(divide(7, &[0, 5, 0]), [0, 7, 0]);
    }
}
