//! Puts a trace's instructions on the lines of an assembly file.
//!
//! A function is found by its symbol. From there the file's statements and the trace's rows are walked side by side,
//! and every instruction must be the same, as must the place that each branch leads to. Only padding and data may
//! stand for rows that the file does not spell out. One difference means another build, and the kernel gets no lines.

use rustc_hash::FxHashMap;

use super::costs::{Kernel, LoadedTrace};
use super::placement::Placement;
use crate::gpu::spelling::{encoded_bytes, is_spelling_of};
use crate::gpu::{Flow, Instruction, Opcode};
use crate::program::assembly::{Assembly, Content, Label, Statement};
use crate::source::{Chain, FileName, Line, RecordedLine};
use crate::trace::{Code, Function, RowIndex};

/// Where a file that has a kernel's symbol parts from its trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The line of the symbol.
    pub start: Line,
    pub line: Line,
    pub difference: Difference,
    /// An earlier line whose effect is unknown, and which may be the cause.
    pub unfollowed: Option<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    Instruction {
        written: String,
        row: RowIndex,
    },
    BranchTarget,
    /// The file's function ends before this row.
    Shorter(RowIndex),
    MostlyData,
    /// The capture lists only the instructions that were sampled.
    NoSequence,
}

/// Rows with the statements that they came from.
type Pairs<'a> = Vec<(RowIndex, &'a Statement)>;

/// `None` if the file lacks the kernel.
pub fn place(
    loaded: &LoadedTrace,
    kernel: &Kernel,
    assembly: &Assembly,
    file: &FileName,
) -> Result<Option<Placement>, Mismatch> {
    let Some(label) = assembly.labels.get(&kernel.symbol) else { return Ok(None) };
    let place = |line: usize| Some(RecordedLine { file: file.clone(), line: Line::from_index(line) });
    let pairs = match_kernel(&loaded.trace.code, kernel, assembly)?;
    let mut chains: FxHashMap<RowIndex, Chain> = kernel.rows.iter().map(|&row| (row, Chain::default())).collect();
    chains.extend(pairs.iter().map(|&(row, statement)| (row, statement.lines.iter().copied().map(place).collect())));
    let (code, causes) = (&loaded.trace.code, &loaded.line_costs.causes);
    Ok((!pairs.is_empty()).then(|| Placement::new(code, &kernel.rows, causes, place(label.line), Some(chains))))
}

/// A called function that the file lacks was linked from elsewhere, and is left without lines.
fn match_kernel<'a>(code: &Code, kernel: &Kernel, assembly: &'a Assembly) -> Result<Pairs<'a>, Mismatch> {
    let mut pairs = Vec::new();
    let mut index = 0;
    while let Some(function) = kernel.rows.get(index).and_then(|&row| code.function_of(row)) {
        if let Some(label) = assembly.labels.get(&function.symbol) {
            pairs.extend(match_function(code, function, assembly, label)?);
        }
        index += function.rows.len();
    }
    Ok(pairs)
}

pub fn match_function<'a>(
    code: &Code,
    function: &Function,
    assembly: &'a Assembly,
    label: &Label,
) -> Result<Pairs<'a>, Mismatch> {
    let mismatch = |line: usize, difference: Difference| Mismatch {
        start: Line::from_index(label.line),
        line: Line::from_index(line),
        difference,
        unfollowed: assembly.unfollowed.filter(|&unfollowed| unfollowed <= line).map(Line::from_index),
    };
    if !code.has_addresses {
        return Err(mismatch(label.line, Difference::NoSequence));
    }
    let is_padding = |row: RowIndex| code.rows[row].instruction.opcode == Opcode::Nop;
    let is_data = |row: RowIndex| code.rows[row].instruction.is_data();
    let end = function.rows.end;
    let mut pairs: Pairs<'a> = Vec::new();
    // The row that each statement begins at.
    let mut starts = Vec::new();
    let mut row = function.rows.start;
    let mut unchecked = 0;
    let mut last_line = label.line;
    for statement in &assembly.statements[label.statement..] {
        if row == end {
            break;
        }
        starts.push(row);
        last_line = outermost_line(statement);
        let vaddr = |row: RowIndex| code.rows[row].vaddr.0;
        let rows_in = |bytes: u64| (row..end).take_while(|&next| vaddr(next).abs_diff(vaddr(row)) < bytes).count();
        let length = match &statement.content {
            Content::Instruction(written) if is_spelling_of(written, &code.rows[row].instruction, code.generation) => 1,
            Content::Instruction(written) => {
                // The further words of an undecoded instruction are listed as rows, but never run.
                let length = rows_in(encoded_bytes(&Instruction::parse(written), code.generation));
                if !is_data(row) || (row + 1..row + length).any(|next| code.ran(next)) {
                    return Err(mismatch(last_line, Difference::Instruction { written: written.clone(), row }));
                }
                length
            }
            Content::Align(bytes) => {
                (row..end).take_while(|&next| is_padding(next) && vaddr(next) % bytes != 0).count()
            }
            Content::Bytes(bytes) => {
                let length = rows_in(*bytes);
                let hidden = (row..row + length).filter(|&row| !is_padding(row) && !is_data(row)).count();
                if hidden > 0 {
                    // Data cannot be compared with an instruction, so its line gets no numbers.
                    unchecked += hidden;
                    row += length;
                    continue;
                }
                length
            }
            // A called function can follow without a heading of its own.
            Content::End if has_returned(code, &pairs) => {
                row = end;
                break;
            }
            Content::End => 0,
        };
        pairs.extend((row..row + length).map(|row| (row, statement)));
        row += length;
    }
    if let Some(missing) = (row..end).find(|&row| !is_padding(row)) {
        return Err(mismatch(last_line, Difference::Shorter(missing)));
    }
    if unchecked > pairs.len() {
        return Err(mismatch(label.line, Difference::MostlyData));
    }
    for &(row, statement) in &pairs {
        let Some((traced, written)) = code.branch_target(row).zip(branch_label(assembly, statement)) else { continue };
        if written.statement.checked_sub(label.statement).and_then(|index| starts.get(index)) != Some(&traced) {
            return Err(mismatch(outermost_line(statement), Difference::BranchTarget));
        }
    }
    Ok(pairs)
}

/// Its line, or that of the macro call in its function.
fn outermost_line(statement: &Statement) -> usize {
    statement.lines.last().copied().unwrap_or(0)
}

fn has_returned(code: &Code, pairs: &Pairs<'_>) -> bool {
    pairs.last().is_some_and(|&(row, _)| matches!(code.rows[row].instruction.flow, Flow::End | Flow::Return))
}

fn branch_label<'a>(assembly: &'a Assembly, statement: &Statement) -> Option<&'a Label> {
    let Content::Instruction(written) = &statement.content else { return None };
    let name = written.split_once(' ')?.1;
    // A number is a distance, even where a local label has that name.
    assembly
        .labels
        .get(name)
        .filter(|label| label.is_unique && !name.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
}
