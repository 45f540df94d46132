//! A capture's instructions and their totals, whichever file they came from.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::funcmap::Funcmap;
use super::limits;
use crate::gpu::{Address, Class, Cycles, Family, Generation, Instruction, Target, inference};
use crate::source::Chain;

/// An index into [`Code::rows`].
pub type RowIndex = usize;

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

/// Why sampled waves did not issue, in the order of [`Row::reasons`].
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

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub unit: Unit,
    /// Instructions only, without header rows.
    pub rows: Vec<Row>,
    /// Those that ran or hold markers. Together they cover `rows`, in order.
    pub functions: Vec<Function>,
    /// The 8-column layout and host-trap sampling record no stall.
    pub has_stall: bool,
    pub has_idle: bool,
    /// A sampling CSV has none.
    pub has_addresses: bool,
    /// By code object, as far as the capture repeats them.
    pub funcmaps: BTreeMap<u64, Funcmap>,
    pub generation: Generation,
    /// The GPUs that the code may have run on: one if the target is known, and none if its memory rules are not.
    pub families: Vec<Family>,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The capture's own number for the row. It is no source line.
    pub id: u32,
    pub instruction: Instruction,
    pub chain: Chain,
    pub codeobj: u64,
    pub vaddr: Address,
    pub hits: u64,
    /// Newer decoders record each execution of a barrier twice.
    pub is_doubled: bool,
    /// Stall included. In a sampling capture, all of the samples.
    pub latency: Cycles,
    pub stall: Cycles,
    pub idle: Cycles,
    pub reasons: Option<Box<[u64; STALL_REASONS.len()]>>,
}

impl Row {
    pub fn cost(&self) -> Cycles {
        self.latency + self.idle
    }

    pub fn executions(&self) -> u64 {
        if self.is_doubled { self.hits.div_ceil(2) } else { self.hits }
    }

    pub fn is_undecoded(&self) -> bool {
        self.instruction.text() == UNDECODED
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Mangled. Empty for rows that had no header.
    pub symbol: String,
    /// Demangled.
    pub name: String,
    pub codeobj: u64,
    pub vaddr: Address,
    pub rows: Range<RowIndex>,
    /// The capture says that it is a kernel, and its rows include those of the functions that it calls.
    pub is_dispatch: bool,
    /// It is the preceding kernel's own copy of a called function, with the totals of that kernel's waves.
    pub is_callee: bool,
}

impl Code {
    /// Completes the instructions for their GPU. What no file tells of it is inferred from the opcodes.
    pub fn set_target(&mut self, target: Option<&Target>, generation: Option<Generation>) {
        let known = generation.or(target.and_then(Target::generation));
        self.generation = known.unwrap_or_else(|| inference::guess_generation(self.instructions()));
        self.families = inference::possible_families(self.generation, self.instructions());
        if let Some(target) = target {
            self.families = target.families(&self.families);
        }
        for row in &mut self.rows {
            row.instruction.set_generation(self.generation);
        }
        for function in &self.functions {
            let rows = self.rows[function.rows.clone()].iter_mut();
            inference::find_stack_accesses(&self.families, rows.map(|row| &mut row.instruction));
        }
        self.find_doubled_barriers();
    }

    /// A barrier runs as often as the next row, or less often if a branch leads there. In a trace that was cut short
    /// it can run more often, but then no more often than the row before it.
    fn find_doubled_barriers(&mut self) {
        let is_barrier = |row: &Row| row.instruction.class == Class::Barrier;
        let exceeds = |row: &Row, other: &Row| other.hits > 0 && !is_barrier(other) && row.hits * 2 > other.hits * 3;
        let mut doubled = Vec::new();
        for (index, row) in self.rows.iter().enumerate().filter(|(_, row)| is_barrier(row)) {
            let previous = index.checked_sub(1).map(|index| &self.rows[index]);
            let was_cut = previous.is_some_and(|previous| previous.hits == row.hits && !is_barrier(previous));
            if self.unit == Unit::Cycles && !was_cut && self.rows.get(index + 1).is_some_and(|next| exceeds(row, next))
            {
                doubled.push(row.instruction.opcode);
            }
        }
        doubled.dedup();
        for row in self.rows.iter_mut().filter(|row| is_barrier(row)) {
            row.is_doubled = doubled.contains(&row.instruction.opcode);
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.rows.iter().map(|row| &row.instruction)
    }

    /// The row that a jump or a branch leads to, within its function.
    pub fn branch_target(&self, row: RowIndex) -> Option<RowIndex> {
        let address = self.rows[row].vaddr.0.checked_add_signed(self.rows[row].instruction.branch_distance()?)?;
        let function = self.function_of(row)?.rows.clone();
        let index = self.rows[function.clone()].binary_search_by_key(&address, |row| row.vaddr.0).ok()?;
        Some(function.start + index)
    }

    pub fn cost(&self) -> Cycles {
        self.rows.iter().map(Row::cost).sum()
    }

    pub fn function_of(&self, row: RowIndex) -> Option<&Function> {
        self.functions.get(self.function_index(row))
    }

    pub fn function_index(&self, row: RowIndex) -> usize {
        self.functions.partition_point(|function| function.rows.end <= row)
    }

    /// Makes a function of each label, from its row to the end of the function that held it.
    pub fn split_at(&mut self, labels: impl IntoIterator<Item = Function>) {
        for mut label in labels {
            let index = self.function_index(label.rows.start);
            let Some(holder) = self.functions.get_mut(index) else { continue };
            label.rows.end = holder.rows.end;
            holder.rows.end = label.rows.start;
            if holder.rows.is_empty() {
                *holder = label;
            } else {
                self.functions.insert(index + 1, label);
            }
        }
    }

    /// The ids of the code objects that the rows come from, ascending.
    pub fn codeobjs(&self) -> Vec<u64> {
        let mut ids: Vec<u64> = self.functions.iter().map(|function| function.codeobj).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// For display only: lookups must use the mangled name.
pub fn demangle(symbol: &str) -> String {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > limits::NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let demangled = || {
        let mut name = Bounded(String::new());
        cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &Default::default()).ok()?;
        Some(name.0)
    };
    let mangled = symbol.starts_with("_Z") && symbol.len() <= limits::SYMBOL_BYTES;
    mangled.then(demangled).flatten().unwrap_or_else(|| symbol.to_owned())
}

/// Collects rows in file order. It forgets each function that never ran as soon as the function
/// ends, since one writer lists whole libraries.
#[derive(Default)]
pub struct Builder {
    code: Code,
    open: Function,
    labels: Vec<Function>,
    chains: FxHashMap<Box<str>, Chain>,
}

impl Builder {
    /// Takes a row of either kind, with its `SourceFile` column.
    pub fn push(&mut self, mut row: Row, source: &str) -> Result<(), String> {
        if let Some(symbol) = row.instruction.text().strip_prefix(';').map(str::trim) {
            let named = !source.is_empty() && !source.starts_with("_Z");
            let function = Function {
                symbol: symbol.to_owned(),
                name: if named { source.to_owned() } else { demangle(symbol) },
                codeobj: row.codeobj,
                vaddr: row.vaddr,
                rows: self.code.rows.len()..self.code.rows.len(),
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
        if [row.hits, row.latency.0, row.stall.0, row.idle.0].iter().any(|&count| count > limits::COUNT) {
            return Err(format!("a count exceeds the limit of {}", limits::COUNT));
        }
        if row.stall > row.latency {
            return Err(format!("`{}` has more stall than latency", row.instruction));
        }
        if self.code.rows.len() >= limits::INSTRUCTIONS {
            return Err(format!("it exceeds the limit of {} instructions", limits::INSTRUCTIONS));
        }
        if self.open.symbol.is_empty() && self.open.rows.start == self.code.rows.len() {
            self.open.codeobj = row.codeobj;
            self.open.vaddr = row.vaddr;
        }
        row.chain = match self.chains.get(source) {
            Some(chain) => chain.clone(),
            None => self.chains.entry(source.into()).or_insert(Chain::parse(source)).clone(),
        };
        self.code.rows.push(row);
        Ok(())
    }

    /// Takes every header row for a function's, as rocprofv3 means them.
    pub fn finish(self) -> Code {
        let (mut code, labels) = self.finish_with_labels();
        code.split_at(labels);
        code
    }

    /// att_tool gives labels header rows too. Those whose names could be a label's are left to the caller to judge.
    pub fn finish_with_labels(mut self) -> (Code, Vec<Function>) {
        self.begin(Function::default());
        self.code.rows.shrink_to_fit();
        (self.code, self.labels)
    }

    fn begin(&mut self, next: Function) {
        let mut ended = std::mem::replace(&mut self.open, next);
        ended.rows.end = self.code.rows.len();
        // Markers come from more CUs than instructions do, so code without hits can still own some.
        let matters = |row: &Row| row.hits > 0 || row.cost() > Cycles::ZERO || row.instruction.writes_trace();
        if self.code.rows[ended.rows.clone()].iter().any(matters) {
            self.code.functions.push(ended);
        } else {
            self.code.rows.truncate(ended.rows.start);
            self.labels.truncate(self.labels.partition_point(|label| label.rows.start < ended.rows.start));
            self.chains.clear();
        }
        self.open.rows.start = self.code.rows.len();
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
            let row = Row {
                id: id as u32,
                instruction: Instruction::parse(text),
                codeobj: 1,
                vaddr: Address(vaddr),
                hits: counts[0],
                latency: count(1),
                stall: count(2),
                idle: count(3),
                ..Row::default()
            };
            vaddr += if text.starts_with(';') { 0 } else { 4 };
            builder.push(row, source).unwrap();
        }
        let mut code = Self { has_stall: true, has_idle: true, has_addresses: true, ..builder.finish() };
        code.set_target(None, None);
        code
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `f(P<int, int>, P<P<int, int>, P<int, int>>, …)`, each parameter twice as long as the last.
    fn doubling(levels: u32) -> String {
        let back = |level: u32| char::from_digit(level, 36).unwrap().to_ascii_uppercase();
        (0..levels).fold("_Z1f1PIiiE".to_owned(), |symbol, level| format!("{symbol}S_IS{0}_S{0}_E", back(level)))
    }

    #[test]
    fn a_name_that_would_be_endless_stays_mangled() {
        assert_eq!(demangle(&doubling(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
        assert_eq!(demangle(&doubling(35)), doubling(35));
    }

    #[test]
    fn a_barrier_that_is_recorded_twice_ran_once() {
        let executions = |hits: [u64; 3]| {
            let listing = format!("; k\nv_nop | | {}\ns_barrier | | {}\ns_endpgm | | {}", hits[0], hits[1], hits[2]);
            Code::sketch(&listing).rows[1].executions()
        };
        assert_eq!([[16, 32, 16], [16, 16, 16]].map(executions), [16, 16]);
        // Half of the waves were cut off while they waited.
        assert_eq!(executions([16, 16, 8]), 16);
    }
}
