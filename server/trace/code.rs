//! A program with the totals that a capture measured, whichever file they came from.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::limits;
use crate::gpu::{Class, Cycles, Generation, Target};
use crate::program::funcmap::Funcmap;
use crate::program::names::demangle;
use crate::program::{Function, Program, Row, RowIndex};
use crate::source::Chain;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Cycles,
    Samples,
}

/// Stands for the kernels of samples that name none.
pub const UNNAMED_KERNELS: &str = "sampled kernels";

/// Stands for the instruction of a sample whose address the profiler found in no code object.
pub const UNDECODED: &str = "(undecoded)";

/// Why sampled waves did not issue, in the order of [`Totals::reasons`].
pub const STALL_REASONS: [&str; 10] = [
    "no reason",
    "instruction fetch",
    "ALU dependency",
    "waitcnt",
    "internal",
    "barrier",
    "arbitration",
    "pipe busy",
    "other wait",
    "sleep",
];

#[derive(Clone, Debug)]
pub struct Code {
    /// Of a capture, the functions that ran or hold markers.
    pub program: Arc<Program>,
    /// By row. `None` for code that nothing measured.
    pub totals: Option<Vec<Totals>>,
    /// By row, for code without totals: whether a path leads there.
    pub reachable: Vec<bool>,
    pub unit: Unit,
    /// The 8-column layout and host-trap sampling record no stall.
    pub has_stall: bool,
    pub has_idle: bool,
    /// By code object, as far as the capture repeats them.
    pub funcmaps: BTreeMap<u64, Funcmap>,
}

/// What was measured of one row.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub hits: u64,
    /// Newer decoders record each execution of a barrier twice.
    pub is_doubled: bool,
    /// Stall included. In a sampling capture, all of the samples.
    pub latency: Cycles,
    pub stall: Cycles,
    pub idle: Cycles,
    pub reasons: Option<Box<[u64; STALL_REASONS.len()]>>,
}

impl Totals {
    pub fn ran(&self) -> bool {
        self.hits > 0
    }

    pub fn cost(&self) -> Cycles {
        self.latency + self.idle
    }

    pub fn executions(&self) -> u64 {
        if self.is_doubled { self.hits.div_ceil(2) } else { self.hits }
    }
}

/// Of a capture in which no instruction ran. That too is a measurement, and its markers must be read.
impl Default for Code {
    fn default() -> Self {
        Self {
            program: Arc::default(),
            totals: Some(Vec::new()),
            reachable: Vec::new(),
            unit: Unit::Cycles,
            has_stall: false,
            has_idle: false,
            funcmaps: BTreeMap::new(),
        }
    }
}

impl Deref for Code {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

impl Code {
    pub fn unmeasured(program: Program) -> Self {
        let mut reachable = vec![false; program.rows.len()];
        for block in program.functions.iter().flat_map(|function| program.graph(function).blocks) {
            reachable[block.rows].fill(true);
        }
        Self { program: Arc::new(program), totals: None, reachable, ..Self::default() }
    }

    /// Copies the program if it is shared.
    pub fn program_mut(&mut self) -> &mut Program {
        Arc::make_mut(&mut self.program)
    }

    /// All zero if nothing was measured.
    pub fn totals(&self, row: RowIndex) -> &Totals {
        const ZERO: Cycles = Cycles::ZERO;
        static NONE: Totals =
            Totals { hits: 0, is_doubled: false, latency: ZERO, stall: ZERO, idle: ZERO, reasons: None };
        self.totals.as_ref().map_or(&NONE, |totals| &totals[row])
    }

    pub fn cost(&self, row: RowIndex) -> Cycles {
        self.totals(row).cost()
    }

    pub fn total_cost(&self) -> Cycles {
        self.totals.iter().flatten().map(Totals::cost).sum()
    }

    /// Whether a traced wave was seen to run it.
    pub fn ran(&self, row: RowIndex) -> bool {
        self.totals(row).ran()
    }

    /// Whether waves get there, as far as is known: a trace rules out what it did not run.
    pub fn can_run(&self, row: RowIndex) -> bool {
        if self.totals.is_some() { self.ran(row) } else { self.reachable[row] }
    }

    /// Whether it ran, or samples fell on it.
    pub fn was_seen(&self, row: RowIndex) -> bool {
        self.ran(row) || self.cost(row) > Cycles::ZERO
    }

    pub fn is_undecoded(&self, row: RowIndex) -> bool {
        self.rows[row].instruction.text() == UNDECODED
    }

    pub fn set_target(&mut self, target: Option<&Target>, generation: Option<Generation>) {
        self.program_mut().set_target(target, generation);
        self.find_doubled_barriers();
    }

    /// A barrier runs as often as the next row, or less often if a branch leads there. In a trace that was cut short
    /// it can run more often, but then no more often than the row before it.
    fn find_doubled_barriers(&mut self) {
        let (rows, Some(totals)) = (&self.program.rows, &mut self.totals) else { return };
        let is_barrier = |row: RowIndex| rows[row].instruction.class == Class::Barrier;
        let barriers = || (0..rows.len()).filter(|&row| is_barrier(row));
        let other_hits = |row: RowIndex| Some(totals.get(row).filter(|_| !is_barrier(row))?.hits);
        let mut doubled = Vec::new();
        for row in barriers().filter(|_| self.unit == Unit::Cycles) {
            let was_cut = row.checked_sub(1).and_then(other_hits) == Some(totals[row].hits);
            if !was_cut && other_hits(row + 1).is_some_and(|next| next > 0 && totals[row].hits * 2 > next * 3) {
                doubled.push(rows[row].instruction.opcode);
            }
        }
        doubled.dedup();
        for row in barriers() {
            totals[row].is_doubled = doubled.contains(&rows[row].instruction.opcode);
        }
    }
}

/// Collects rows in file order. It forgets each function that never ran as soon as the function
/// ends, since one writer lists whole libraries.
#[derive(Default)]
pub struct Builder {
    rows: Vec<Row>,
    functions: Vec<Function>,
    totals: Vec<Totals>,
    open: Function,
    labels: Vec<Function>,
    chains: FxHashMap<Box<str>, Chain>,
}

impl Builder {
    /// Takes a row of either kind, with its `SourceFile` column.
    pub fn push(&mut self, mut row: Row, totals: Totals, source: &str) -> Result<(), String> {
        if let Some(symbol) = row.instruction.text().strip_prefix(';').map(str::trim) {
            let named = !source.is_empty() && !source.starts_with("_Z");
            let function = Function {
                symbol: symbol.to_owned(),
                name: if named { source.to_owned() } else { demangle(symbol) },
                codeobj: row.codeobj,
                vaddr: row.vaddr,
                rows: self.rows.len()..self.rows.len(),
                ..Function::default()
            };
            let is_inside = !self.open.symbol.is_empty() && self.open.codeobj == row.codeobj;
            if is_inside && symbol.trim_start_matches('_').starts_with("label") {
                self.labels.push(function);
            } else {
                self.begin(function);
            }
            return Ok(());
        }
        if [totals.hits, totals.latency.0, totals.stall.0, totals.idle.0].iter().any(|&count| count > limits::COUNT) {
            return Err(format!("a count exceeds the limit of {}", limits::COUNT));
        }
        if totals.stall > totals.latency {
            return Err(format!("`{}` has more stall than latency", row.instruction));
        }
        if self.rows.len() >= limits::INSTRUCTIONS {
            return Err(format!("it exceeds the limit of {} instructions", limits::INSTRUCTIONS));
        }
        if self.open.symbol.is_empty() && self.open.rows.start == self.rows.len() {
            self.open.codeobj = row.codeobj;
            self.open.vaddr = row.vaddr;
        }
        row.chain = match self.chains.get(source) {
            Some(chain) => chain.clone(),
            None => self.chains.entry(source.into()).or_insert(Chain::parse(source)).clone(),
        };
        self.rows.push(row);
        self.totals.push(totals);
        Ok(())
    }

    /// Takes every header row for a function's, as rocprofv3 means them.
    pub fn finish(self) -> Code {
        let (mut code, labels) = self.finish_with_labels();
        code.program_mut().split_at(labels);
        code
    }

    /// att_tool gives labels header rows too. Those whose names could be a label's are left to the caller to judge.
    pub fn finish_with_labels(mut self) -> (Code, Vec<Function>) {
        self.begin(Function::default());
        self.rows.shrink_to_fit();
        self.totals.shrink_to_fit();
        let mut program = Program { has_addresses: true, ..Program::default() };
        program.set_rows(self.rows, self.functions);
        (Code { program: Arc::new(program), totals: Some(self.totals), ..Code::default() }, self.labels)
    }

    fn begin(&mut self, next: Function) {
        let mut ended = std::mem::replace(&mut self.open, next);
        ended.rows.end = self.rows.len();
        // Markers come from more CUs than instructions do, so code without hits can still own some.
        let matters =
            |(row, totals): (&Row, &Totals)| totals.ran() || totals.cost().0 > 0 || row.instruction.writes_trace();
        if self.rows[ended.rows.clone()].iter().zip(&self.totals[ended.rows.clone()]).any(matters) {
            self.functions.push(ended);
        } else {
            self.rows.truncate(ended.rows.start);
            self.totals.truncate(ended.rows.start);
            self.labels.truncate(self.labels.partition_point(|label| label.rows.start < ended.rows.start));
            self.chains.clear();
        }
        self.open.rows.start = self.rows.len();
    }
}

#[cfg(test)]
impl Code {
    /// Builds code from lines of `INSTRUCTION | SOURCE | HITS LATENCY STALL IDLE`, four bytes each.
    /// The last two parts are optional, and a row has one hit by default.
    pub fn sketch(listing: &str) -> Self {
        let mut builder = Builder::default();
        let mut vaddr = 0x1000;
        for (id, line) in listing.trim().lines().enumerate() {
            let mut parts = line.split('|').map(str::trim);
            let text = parts.next().unwrap();
            let source = parts.next().unwrap_or("");
            let counts: Vec<u64> = parts.next().unwrap_or("1").split(' ').map(|n| n.parse().unwrap()).collect();
            let count = |index: usize| Cycles(counts.get(index).copied().unwrap_or(0));
            let row = Row { id: id as u32, ..Row::new(text, 1, crate::gpu::Address(vaddr)) };
            let totals =
                Totals { hits: counts[0], latency: count(1), stall: count(2), idle: count(3), ..Totals::default() };
            vaddr += if text.starts_with(';') { 0 } else { 4 };
            builder.push(row, totals, source).unwrap();
        }
        let mut code = Self { has_stall: true, has_idle: true, ..builder.finish() };
        code.set_target(None, None);
        code
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_barrier_that_is_recorded_twice_ran_once() {
        let executions = |hits: [u64; 3]| {
            let listing = format!("; k\nv_nop | | {}\ns_barrier | | {}\ns_endpgm | | {}", hits[0], hits[1], hits[2]);
            Code::sketch(&listing).totals(1).executions()
        };
        assert_eq!([[16, 32, 16], [16, 16, 16]].map(executions), [16, 16]);
        // Half of the waves were cut off while they waited.
        assert_eq!(executions([16, 16, 8]), 16);
    }
}
