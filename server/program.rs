//! A kernel's code and what its compiler says of it, with no measurement.

pub mod assembly;
pub mod data_flow;
pub mod funcmap;
pub mod graph;
pub mod loops;
pub mod metadata;
pub mod names;
pub mod same_code;

use std::collections::BTreeSet;
use std::ops::Range;

use self::metadata::Objects;
use crate::gpu::{Address, Family, Flow, Generation, Instruction, Target, inference};
use crate::source::Chain;

/// An index into [`Program::rows`].
pub type RowIndex = usize;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub rows: Vec<Row>,
    /// Together they cover `rows`, in order.
    pub functions: Vec<Function>,
    /// A sampling CSV has none.
    pub has_addresses: bool,
    pub target: Option<Target>,
    pub generation: Generation,
    /// The GPUs that the code may be for: one if the target is known, and none if its memory rules are not.
    pub families: Vec<Family>,
    pub objects: Objects,
    /// The names of the source files whose kernels a large binary holds too, and which nobody has asked for.
    pub unread_files: BTreeSet<String>,
    /// The other GPUs that a build has code for, where the user has chosen none.
    pub other_targets: BTreeSet<String>,
    /// The rows that spill or reload, where the compiler has marked them.
    pub spills: Option<BTreeSet<RowIndex>>,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// A capture's own number for the row. It is no source line.
    pub id: u32,
    pub instruction: Instruction,
    pub chain: Chain,
    pub codeobj: u64,
    pub vaddr: Address,
    /// Read it through [`Program::branch_target`].
    pub(crate) leads_to: Option<u32>,
}

impl Row {
    pub fn new(text: &str, codeobj: u64, vaddr: Address) -> Self {
        Self { instruction: Instruction::parse(text), codeobj, vaddr, ..Self::default() }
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

impl Program {
    /// From each function's mangled name and instructions. A branch leads to the row that `label` gives for its
    /// operand, counted over all functions, or by its distance if the rows have addresses, which must then ascend.
    pub fn new<'a>(
        functions: impl IntoIterator<Item = (&'a str, Vec<Row>)>,
        label: impl Fn(&str) -> Option<RowIndex>,
    ) -> Self {
        let mut program = Self::default();
        for (symbol, own) in functions {
            let (codeobj, vaddr) = own.first().map(|row| (row.codeobj, row.vaddr)).unwrap_or_default();
            let (name, rows) = (names::demangle(symbol), program.rows.len()..program.rows.len() + own.len());
            for mut row in own {
                let target = row.instruction.branch_operand().and_then(&label);
                row.leads_to = target.filter(|target| rows.contains(target)).map(|target| target as u32);
                program.has_addresses |= row.vaddr.0 != 0;
                program.rows.push(row);
            }
            let symbol = symbol.into();
            program.functions.push(Function { symbol, name, codeobj, vaddr, rows, ..Function::default() });
        }
        program.resolve_branches();
        program
    }

    pub fn set_rows(&mut self, rows: Vec<Row>, functions: Vec<Function>) {
        (self.rows, self.functions) = (rows, functions);
        self.resolve_branches();
    }

    fn resolve_branches(&mut self) {
        for function in self.functions.iter().filter(|_| self.has_addresses) {
            let rows = &mut self.rows[function.rows.clone()];
            for row in 0..rows.len() {
                let Some(distance) = rows[row].instruction.branch_distance() else { continue };
                let address = rows[row].vaddr.0.checked_add_signed(distance);
                let index = address.and_then(|address| rows.binary_search_by_key(&address, |row| row.vaddr.0).ok());
                rows[row].leads_to = index.map(|index| (function.rows.start + index) as u32);
            }
        }
    }

    /// Completes the instructions for their GPU. What no file tells of it is inferred from the opcodes.
    pub fn set_target(&mut self, target: Option<&Target>, generation: Option<Generation>) {
        self.target = target.cloned();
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
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.rows.iter().map(|row| &row.instruction)
    }

    /// The row that a jump or a branch leads to, within its function.
    pub fn branch_target(&self, row: RowIndex) -> Option<RowIndex> {
        self.rows[row].leads_to.map(|target| target as RowIndex)
    }

    /// The rows that can run right after one: the next, and then a branch's target. A call is passed over.
    pub fn successors(&self, row: RowIndex) -> impl Iterator<Item = RowIndex> {
        let falls_through = !matches!(self.rows[row].instruction.flow, Flow::Jump | Flow::Return | Flow::End);
        let next = falls_through.then_some(row + 1);
        next.into_iter().chain(self.branch_target(row).filter(move |&target| Some(target) != next))
    }

    /// Whether all work-item ids are in the first vector register. They are taken to be if the GPU is not sure.
    pub fn packs_ids(&self) -> bool {
        !matches!(self.families[..], [Family::Gfx908 | Family::Gfx103])
    }

    /// A function's calls, say, or its ends.
    pub fn with_flow(&self, function: &Function, flow: Flow) -> impl Iterator<Item = RowIndex> {
        function.rows.clone().filter(move |&row| self.rows[row].instruction.flow == flow)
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
        self.resolve_branches();
    }

    /// The ids of the code objects that the rows come from, ascending.
    pub fn codeobjs(&self) -> Vec<u64> {
        let mut ids: Vec<u64> = self.functions.iter().map(|function| function.codeobj).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
