//! The listing's text, in columns as narrow as the kernel allows. What explains an instruction follows it as a comment.
//! A terminal wraps long rows, so there all figures come first. An editor cuts them off, so there only the share does.

use super::facts::Facts;
use super::notes;
use super::outline::Entry;
use crate::gpu::Cycles;
use crate::text::format::{VISIBLE_SHARE, clip, count, grouped, mean, percent, short_name};
use crate::trace::RowIndex;
use crate::view::View;
use crate::view::words::labels;

const WIDEST_INSTRUCTION: usize = 120;
/// Sources line up after instructions of up to this width.
const INSTRUCTION_COLUMN: usize = 44;
/// Deeper loops get no further bar.
const MOST_BARS: usize = 4;
const UNRECORDED: &str = "·";
/// In an editor, what follows the notes lines up after at most this width.
const WIDEST_NOTES: usize = 160;
/// The bar of the costliest instruction has this many cells.
const COST_BAR: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Address,
    Share,
    Cost,
    Each,
    Stall,
    Idle,
    Hits,
    Live,
}

pub struct Table<'a> {
    view: View<'a>,
    facts: &'a Facts<'a>,
    /// With their widths. A figure that the capture does not record has no column.
    columns: Vec<(Column, usize)>,
    /// The room for marks of loops, between the figures and the instruction.
    most_bars: usize,
    /// The figures that follow the source. They are taken out of `columns`.
    trailing: Vec<(Column, usize)>,
    instruction_width: usize,
    source_width: usize,
    /// The share that fills a cost bar, if there are any.
    full_bar: Option<f64>,
}

impl<'a> Table<'a> {
    pub fn new(view: View<'a>, facts: &'a Facts<'a>) -> Self {
        let code = facts.timing.code;
        let is_build = facts.profile.is_build();
        let is_traced = !facts.is_sampled() && !is_build;
        let offered = [
            (Column::Address, code.has_addresses),
            (Column::Live, is_build && facts.profile.costs.live_registers().is_some()),
            (Column::Share, !is_build),
            (Column::Cost, !is_build),
            (Column::Each, is_traced),
            (Column::Stall, code.has_stall),
            (Column::Idle, code.has_idle && is_traced),
            (Column::Hits, is_traced),
        ];
        let mut table = Self {
            view,
            facts,
            columns: Vec::new(),
            most_bars: 0,
            trailing: Vec::new(),
            instruction_width: INSTRUCTION_COLUMN,
            source_width: 0,
            full_bar: None,
        };
        for (column, _) in offered.into_iter().filter(|(_, is_recorded)| *is_recorded) {
            let largest = facts.rows().iter().filter_map(|&row| table.value(column, row)).fold(0.0, f64::max);
            table.columns.push((column, spell(column, largest).len().max(table.name(column).len())));
        }
        table
    }

    /// For rows that are in their order, with bars beside those in loops.
    pub fn with_loops(self) -> Self {
        let deepest = self.facts.timing.loops().map(|(_, found)| found.depth).max();
        Self { most_bars: deepest.unwrap_or(0).min(MOST_BARS), ..self }
    }

    /// For an editor that shows these entries, perhaps in half a window.
    pub fn for_editor(mut self, entries: &[Entry]) -> Self {
        let rows = || entries.iter().map(|entry| self.facts.rows()[entry.position()]);
        let noted = rows().map(|row| self.noted(row).chars().count()).max().unwrap_or(0);
        let source = rows().filter_map(|row| self.source(row)).map(|source| source.chars().count()).max();
        self.instruction_width = noted.clamp("instruction".len(), WIDEST_NOTES);
        self.source_width = source.map_or(0, |width| width.max("source".len()));
        let largest = self.facts.rows().iter().map(|&row| self.facts.share(row)).fold(0.0, f64::max);
        self.full_bar = Some(largest).filter(|&share| share >= VISIBLE_SHARE);
        (self.columns, self.trailing) = self
            .columns
            .iter()
            .copied()
            .partition(|(column, _)| matches!(column, Column::Address | Column::Live | Column::Share));
        if !self.facts.profile.is_build() && self.facts.profile.costs.live_registers().is_some() {
            self.trailing.push((Column::Live, self.name(Column::Live).len()));
        }
        self
    }

    /// The row that names the columns.
    pub fn header(&self) -> String {
        let source = if self.facts.profile.attributions.all.is_empty() { "" } else { "source" };
        self.line(|column| self.name(column).to_owned(), 0.0, &self.margin(""), "instruction", source)
    }

    fn line(&self, cell: impl Fn(Column) -> String, share: f64, margin: &str, text: &str, source: &str) -> String {
        let Self { instruction_width, source_width, .. } = *self;
        let bar = self.full_bar.map(|full| {
            // A label's bar has eight cells for a share of 1.
            let bar = (share >= VISIBLE_SHARE).then(|| labels::bar(share / full * COST_BAR as f64 / 8.0));
            format!(" {:<COST_BAR$}", bar.unwrap_or_default())
        });
        let (leading, trailing) = (figures(&self.columns, &cell), figures(&self.trailing, &cell));
        let bar = bar.unwrap_or_default();
        let line = format!("{leading}{bar}{margin}{text:<instruction_width$}  {source:<source_width$} {trailing}");
        line.trim_end().to_owned()
    }

    /// Says what the columns hold, and which are missing.
    pub fn legend(&self) -> String {
        let code = self.facts.timing.code;
        let mut legend = match (self.facts.is_sampled(), code.has_stall, code.has_idle) {
            _ if self.facts.profile.is_build() => "This is a build, and nothing was measured. \"live\" counts VGPRs.",
            (true, true, _) => "Figures are samples, of which stall counts those that did not issue.",
            (true, false, _) => "Figures are samples. This capture does not record stall.",
            (false, true, true) => "Stall and idle are parts of cyc/wave. \"each\" is cycles per execution.",
            (false, true, false) => {
                "Stall is part of cyc/wave. \"each\" is cycles per execution. This capture does not record idle."
            }
            (false, false, _) => "\"each\" is cycles per execution. This capture does not record stall or idle.",
        }
        .to_owned();
        if self.most_bars > 0 {
            legend += " │ marks a loop.";
        }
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
            Entry::Label(_) => {
                let about = notes::of_loop(self.facts, row).map(|about| format!("  ; {about}"));
                format!("{}:{}", self.facts.label(row).unwrap_or_default(), about.unwrap_or_default())
            }
            Entry::Instruction(_) => self.instruction(row),
            Entry::Fold(positions) => {
                let fate = match (self.facts.profile.is_build(), self.facts.is_sampled()) {
                    (true, _) => "that no path reaches",
                    (_, true) => "without a sample",
                    _ => "that no traced wave ran",
                };
                let address = |column| if column == Column::Address { self.cell(column, row) } else { String::new() };
                let text = format!("⋯ {} {fate}", count(positions.len() as u64, "instruction"));
                self.line(address, 0.0, &self.margin(""), &text, "")
            }
        }
    }

    pub fn instruction(&self, row: RowIndex) -> String {
        let source = self.source(row).unwrap_or_default();
        self.line(|column| self.cell(column, row), self.facts.share(row), &self.bars(row), &self.noted(row), &source)
    }

    /// The instruction with its notes.
    fn noted(&self, row: RowIndex) -> String {
        let mut text = self.code(row);
        let notes = notes::of_row(self.facts, row);
        if !notes.is_empty() {
            text += &format!("  ; {}", notes.join(" · "));
        }
        text
    }

    /// `file:line`.
    pub fn source(&self, row: RowIndex) -> Option<String> {
        let profile = self.facts.profile;
        profile.attributions.of(row).map(|attribution| self.view.name(&profile.costs, &attribution.place))
    }

    /// The instruction, with a label in place of a branch's distance.
    fn code(&self, row: RowIndex) -> String {
        let instruction = &self.facts.row(row).instruction;
        match self.facts.branch_target(row).and_then(|target| self.facts.label(target)) {
            Some(label) => format!("{} {label}", clip(instruction.mnemonic(), WIDEST_INSTRUCTION)),
            None => clip(instruction.text(), WIDEST_INSTRUCTION),
        }
    }

    /// A bar for each loop that holds a row.
    fn bars(&self, row: RowIndex) -> String {
        let depth = self.facts.loop_around(row).map_or(0, |(_, found)| found.depth.min(self.most_bars));
        self.margin(&"│".repeat(depth))
    }

    fn margin(&self, bars: &str) -> String {
        if self.most_bars == 0 { "  ".to_owned() } else { format!(" {bars:<0$} ", self.most_bars) }
    }

    fn cell(&self, column: Column, row: RowIndex) -> String {
        match self.value(column, row) {
            // A float would round an address above 2^53.
            _ if column == Column::Address => format!("{:#x}", self.facts.row(row).vaddr.0),
            Some(value) => spell(column, value),
            None if self.facts.is_recorded(row) || matches!(column, Column::Share | Column::Live) => String::new(),
            None => UNRECORDED.to_owned(),
        }
    }

    fn value(&self, column: Column, index: RowIndex) -> Option<f64> {
        let row = self.facts.totals(index);
        let per_wave = |cycles: Cycles| Some(self.facts.timing.kernel.per_wave(cycles));
        match column {
            Column::Address => Some(self.facts.row(index).vaddr.0 as f64),
            Column::Live => self.facts.profile.costs.live_registers()?.at(index).map(f64::from),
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
            Column::Live => "live",
        }
    }
}

fn figures(columns: &[(Column, usize)], cell: impl Fn(Column) -> String) -> String {
    columns.iter().map(|&(column, width)| format!("{:>width$}", cell(column))).collect::<Vec<_>>().join(" ")
}

fn spell(column: Column, value: f64) -> String {
    match column {
        Column::Address => format!("{:#x}", value as u64),
        Column::Share => percent(value),
        Column::Hits | Column::Live => grouped(value as u64),
        // Only what is nothing at all reads as 0.
        _ if value > 0.0 && value < 0.05 => "<0.1".to_owned(),
        _ => mean(value),
    }
}
