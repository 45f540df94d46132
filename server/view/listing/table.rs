//! The listing's text. Figures come first, in columns as narrow as the kernel allows. What explains an instruction
//! follows it as a comment, so that a narrow window cuts off the source before that.

use super::facts::{Facts, heaviest};
use super::outline::Entry;
use crate::gpu::Cycles;
use crate::profile::cause::Cause;
use crate::trace::RowIndex;
use crate::view::format::{VISIBLE_SHARE, clip, count, grouped, mean, percent, short_name};
use crate::view::{View, accesses, labels};

const WIDEST_INSTRUCTION: usize = 120;
/// Sources line up after instructions of up to this width.
const INSTRUCTION_COLUMN: usize = 44;
const UNRECORDED: &str = "·";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Address,
    Share,
    Cost,
    Each,
    Stall,
    Idle,
    Hits,
}

pub struct Table<'a> {
    view: View<'a>,
    facts: &'a Facts<'a>,
    /// With their widths. A figure that the capture does not record has no column.
    columns: Vec<(Column, usize)>,
}

impl<'a> Table<'a> {
    pub fn new(view: View<'a>, facts: &'a Facts<'a>) -> Self {
        let code = facts.timing.code;
        let is_traced = !facts.is_sampled();
        let offered = [
            (Column::Address, code.has_addresses),
            (Column::Share, true),
            (Column::Cost, true),
            (Column::Each, is_traced),
            (Column::Stall, code.has_stall),
            (Column::Idle, code.has_idle && is_traced),
            (Column::Hits, is_traced),
        ];
        let mut table = Self { view, facts, columns: Vec::new() };
        for (column, _) in offered.into_iter().filter(|(_, is_recorded)| *is_recorded) {
            let largest = facts.rows().iter().filter_map(|&row| table.value(column, row)).fold(0.0, f64::max);
            table.columns.push((column, spell(column, largest).len().max(table.name(column).len())));
        }
        table
    }

    /// The row that names the columns.
    pub fn header(&self) -> String {
        let names = self.figures(|column| self.name(column).to_owned());
        let source = if self.facts.profile.attributions.all.is_empty() { "" } else { "source" };
        format!("{names}  {:<INSTRUCTION_COLUMN$}  {source}", "instruction").trim_end().to_owned()
    }

    /// Says what the columns hold, and which are missing.
    pub fn legend(&self) -> String {
        let code = self.facts.timing.code;
        let mut legend = match (self.facts.is_sampled(), code.has_stall, code.has_idle) {
            (true, true, _) => "Figures are samples, of which stall counts those that did not issue.",
            (true, false, _) => "Figures are samples. This capture does not record stall.",
            (false, true, true) => "Stall and idle are parts of cyc/wave. \"each\" is cycles per execution.",
            (false, true, false) => {
                "Stall is part of cyc/wave. \"each\" is cycles per execution. This capture does not record idle."
            }
            (false, false, _) => "\"each\" is cycles per execution. This capture does not record stall or idle.",
        }
        .to_owned();
        if self.facts.rows().iter().any(|&row| !self.facts.is_recorded(row)) {
            legend += &format!(" {UNRECORDED} is unrecorded.");
        }
        legend
    }

    pub fn entry(&self, entry: &Entry) -> String {
        let row = self.facts.rows()[entry.position()];
        match entry {
            Entry::Function(_) => {
                format!(
                    "{}:",
                    self.facts
                        .timing
                        .code
                        .function_of(row)
                        .map(|function| short_name(&function.name))
                        .unwrap_or_default()
                )
            }
            Entry::Label(_) => format!("{}:", self.facts.label(row).unwrap_or_default()),
            Entry::Instruction(_) => self.instruction(row),
            Entry::Fold(positions) => {
                let fate = if self.facts.is_sampled() { "without a sample" } else { "that no traced wave ran" };
                let first = self
                    .figures(|column| if column == Column::Address { self.cell(column, row) } else { String::new() });
                format!("{first}  ⋯ {} {fate}", count(positions.len() as u64, "instruction"))
            }
        }
    }

    pub fn instruction(&self, row: RowIndex) -> String {
        let mut text = self.code(row);
        let notes = self.notes(row);
        if !notes.is_empty() {
            text += &format!("  ; {}", notes.join(" · "));
        }
        let figures = self.figures(|column| self.cell(column, row));
        let source = self.source(row).unwrap_or_default();
        format!("{figures}  {text:<INSTRUCTION_COLUMN$}  {source}").trim_end().to_owned()
    }

    /// `file:line`.
    pub fn source(&self, row: RowIndex) -> Option<String> {
        let profile = self.facts.profile;
        profile.attributions.of(row).map(|attribution| self.view.name(&profile.costs, &attribution.place))
    }

    /// The instruction that a row's text points to: a branch's target, or the other end of a wait.
    pub fn link(&self, row: RowIndex) -> Option<RowIndex> {
        self.facts.branch_target(row).or_else(|| self.awaited(row)).or_else(|| self.held_up(row))
    }

    /// The instruction, with a label in place of a branch's distance.
    fn code(&self, row: RowIndex) -> String {
        let instruction = &self.facts.row(row).instruction;
        match self.facts.branch_target(row).and_then(|target| self.facts.label(target)) {
            Some(label) => format!("{} {label}", clip(instruction.mnemonic(), WIDEST_INSTRUCTION)),
            None => clip(instruction.text(), WIDEST_INSTRUCTION),
        }
    }

    /// The operation that a costly wait is mostly for.
    fn awaited(&self, row: RowIndex) -> Option<RowIndex> {
        heaviest(self.facts.waits_for(row)).filter(|_| self.facts.share(row) >= VISIBLE_SHARE).map(|link| link.row)
    }

    /// The wait that a costly operation holds up most.
    fn held_up(&self, row: RowIndex) -> Option<RowIndex> {
        let caused = self.facts.timing.covered_share(self.facts.caused(row));
        heaviest(self.facts.waited_at(row)).filter(|_| caused >= VISIBLE_SHARE).map(|link| link.row)
    }

    pub fn notes(&self, row: RowIndex) -> Vec<String> {
        let facts = self.facts;
        let address = |row: RowIndex| format!("{:#x}", facts.row(row).vaddr.0);
        let mut notes = Vec::new();
        if facts.timing.costs.causes[row] == Cause::Instrumentation {
            notes.push("instrumentation".to_owned());
        }
        let is_mostly_idle = facts.row(row).idle.share_of(facts.row(row).cost()) > 0.5;
        if facts.timing.idle_cause(row) == Cause::WaveStart && is_mostly_idle && facts.share(row) >= VISIBLE_SHARE {
            notes.push("mostly wave start".to_owned());
        }
        if let Some(operation) = self.awaited(row) {
            let name = labels::operation(Cause::waiting_for(&facts.row(operation).instruction));
            notes.push(format!("waits for {name} at {}", address(operation)));
        }
        if let Some(wait) = self.held_up(row) {
            notes.push(format!(
                "causes {} at {}",
                percent(facts.timing.covered_share(facts.caused(row))),
                address(wait)
            ));
        }
        notes.extend(accesses::derived_at(facts.profile, row).map(|derived| derived.label()));
        notes
    }

    fn figures(&self, cell: impl Fn(Column) -> String) -> String {
        self.columns.iter().map(|&(column, width)| format!("{:>width$}", cell(column))).collect::<Vec<_>>().join(" ")
    }

    fn cell(&self, column: Column, row: RowIndex) -> String {
        match self.value(column, row) {
            // A float would round an address above 2^53.
            _ if column == Column::Address => format!("{:#x}", self.facts.row(row).vaddr.0),
            Some(value) => spell(column, value),
            None if self.facts.is_recorded(row) || column == Column::Share => String::new(),
            None => UNRECORDED.to_owned(),
        }
    }

    fn value(&self, column: Column, index: RowIndex) -> Option<f64> {
        let row = self.facts.row(index);
        let per_wave = |cycles: Cycles| Some(self.facts.timing.kernel.per_wave(cycles));
        match column {
            Column::Address => Some(row.vaddr.0 as f64),
            _ if !self.facts.is_recorded(index) => None,
            Column::Share => Some(self.facts.share(index)).filter(|&share| share >= VISIBLE_SHARE),
            Column::Cost => per_wave(row.cost()),
            Column::Each => self.facts.executions(index).filter(|&runs| runs > 0).map(|runs| row.cost().per(runs)),
            Column::Stall => per_wave(row.stall),
            Column::Idle => per_wave(row.idle),
            Column::Hits => Some(row.hits as f64),
        }
    }

    fn name(&self, column: Column) -> &'static str {
        match column {
            Column::Address => "address",
            Column::Share => "share",
            Column::Cost if self.facts.is_sampled() => "samples",
            Column::Cost => "cyc/wave",
            Column::Each => "each",
            Column::Stall => "stall",
            Column::Idle => "idle",
            Column::Hits => "hits",
        }
    }
}

fn spell(column: Column, value: f64) -> String {
    match column {
        Column::Address => format!("{:#x}", value as u64),
        Column::Share => percent(value),
        Column::Hits => grouped(value as u64),
        // Only what is nothing at all reads as 0.
        _ if value > 0.0 && value < 0.05 => "<0.1".to_owned(),
        _ => mean(value),
    }
}
