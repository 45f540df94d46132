//! One execution's addresses, eight lanes to a row, for a fixed-width font.

use std::collections::BTreeSet;

use crate::analysis::addresses::derived::Runs;
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind, CostRule, ExecutionOrigin};
use crate::gpu::{Direction, Lanes, Space};
use crate::text::format::grouped;
use crate::text::page::{Cell, CellStyle, Table};

const MOST_ROWS: usize = 8;
/// Eight wider cells would pass 80 columns.
const NARROW_CELL: usize = 7;
/// Offsets count from a multiple of this, so that their low digits are the addresses' own.
const BASE_STEP: u64 = 0x100;

/// At most ten lines of at most 80 columns.
pub fn table(group: &AccessGroup) -> Table {
    let execution = &group.executions[0];
    let (heading, cells) = cells(group, &execution.lanes);
    let (marked, meaning) = marks(group, &execution.lanes);
    let has_dropped = group.derivation.as_ref().is_some_and(|derivation| derivation.has_dropped_lanes);
    lay_out(format!("{heading} · {}", label(group, 0)), &cells, marked, &meaning, has_dropped)
}

/// Each lane's run, and its offset in that.
pub fn of_runs(runs: &Runs) -> Table {
    let cell = |lane: usize| {
        let run = runs.masks.iter().position(|mask| mask >> lane & 1 == 1)?;
        Some(format!("{}+{:x}", run_name(run), runs.offsets.get(lane)?))
    };
    let cells: Vec<Option<String>> = (0..runs.offsets.count()).map(cell).collect();
    lay_out(format!("run + offset (hex) · wave {} of its workgroup", runs.wave), &cells, 0, "", true)
}

/// `A` to `Z`, then `AA`.
pub fn run_name(run: usize) -> String {
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
    if run < 26 { letter(run).to_string() } else { format!("{}{}", letter(run / 26 - 1), letter(run)) }
}

fn lay_out(heading: String, cells: &[Option<String>], marked: u64, meaning: &str, may_be_dropped: bool) -> Table {
    let width = cells.iter().flatten().map(String::len).max().unwrap_or(1);
    let per_row = match width {
        narrow if narrow <= NARROW_CELL => 8,
        ..=16 => 4,
        _ => 2,
    };

    let mut table = Table::of_lines(vec![format!("lane  {heading}")]);
    let rows = cells.chunks(per_row).enumerate().map(|(row, cells)| (row * per_row, cells));
    let is_abridged = cells.len() > per_row * MOST_ROWS;
    let rows: Vec<_> = rows.filter(|(_, cells)| !is_abridged || cells.iter().any(Option::is_some)).collect();
    for &(first, cells) in rows.iter().take(MOST_ROWS) {
        let mut row = vec![Cell::new(format!("{first:>4} "), CellStyle::Plain)];
        for (lane, cell) in (first..).zip(cells) {
            let (mark, style) =
                if marked >> lane & 1 == 1 { ('*', CellStyle::Marked) } else { (' ', CellStyle::Plain) };
            row.push(Cell::new(format!(" {:>width$}{mark}", cell.as_deref().unwrap_or("·")), style));
        }
        table.rows.push(row);
    }

    let mut legend = vec![Cell::new("      ", CellStyle::Plain)];
    if marked != 0 {
        legend.push(Cell::new("*", CellStyle::Marked));
        legend.push(Cell::new(format!(" {meaning}   "), CellStyle::Legend));
    }
    if cells.iter().any(Option::is_none) {
        let text = if may_be_dropped { "· inactive or out of range   " } else { "· inactive   " };
        legend.push(Cell::new(text, CellStyle::Legend));
    }
    if let Some((first, _)) = rows.get(MOST_ROWS) {
        legend.push(Cell::new(format!("lanes from {first} not shown"), CellStyle::Legend));
    }
    if legend.len() > 1 {
        table.rows.push(legend);
    }
    table
}

/// `worst execution: SE0 CU1 SIMD2, t=41,208`.
pub fn label(group: &AccessGroup, index: usize) -> String {
    let costs = !group.issues.is_empty() || group.totals.requests > group.totals.ideal;
    let which = match index {
        0 if costs => "worst execution",
        0 => "one execution",
        _ => "another execution",
    };
    match group.executions[index].origin {
        ExecutionOrigin::Recorded { time, slot } => {
            let sign = if time < 0 { "-" } else { "" };
            format!("{which}: SE{} CU{} SIMD{}, t={sign}{}", slot.se, slot.cu, slot.simd, grouped(time.unsigned_abs()))
        }
        ExecutionOrigin::Derived { wave } => format!("{which}: wave {wave} of its workgroup"),
    }
}

/// What the cells hold, and a cell for each lane.
fn cells(group: &AccessGroup, lanes: &Lanes) -> (String, Vec<Option<String>>) {
    let each = |cell: &dyn Fn(usize, u64) -> String| {
        (0..lanes.count()).map(|lane| lanes.get(lane).map(|address| cell(lane, address))).collect()
    };
    let addresses = || lanes.active().map(|(_, address)| address);
    let (heading, base) = match (group.kind().space, group.kind().direction) {
        (Space::Lanes, direction) => {
            let heading = if direction == Direction::Load { "reads lane" } else { "writes to lane" };
            return (heading.to_owned(), each(&|lane, selector| format!("{:>2}", group.partner(lane, selector))));
        }
        _ if group.derivation.as_ref().is_some_and(|derivation| !derivation.is_absolute) => ("offset".to_owned(), 0),
        (Space::Lds, _) => ("address".to_owned(), 0),
        _ => {
            let base = addresses().min().unwrap_or(0) / BASE_STEP * BASE_STEP;
            (format!("{base:#x} + offset"), base)
        }
    };
    let digits = format!("{:x}", addresses().max().unwrap_or(base) - base).len().max(4);
    // Without its prefix, an offset of up to 256 MiB still fits eight to a row.
    let prefix = if digits + 2 > NARROW_CELL && digits <= NARROW_CELL { "" } else { "0x" };
    let heading = if prefix.is_empty() { format!("{heading} (hex)") } else { heading };
    (heading, each(&|_, address| format!("{prefix}{:0digits$x}", address - base)))
}

/// The lanes that show the group's first issue, and what they have in common.
pub fn marks(group: &AccessGroup, lanes: &Lanes) -> (u64, String) {
    let mask = |chosen: &mut dyn FnMut(u64) -> bool| {
        lanes.active().filter(|(_, address)| chosen(*address)).fold(0, |mask, (lane, _)| mask | 1 << lane)
    };
    match (group.issues.first().map(|issue| issue.kind), &group.model.rule) {
        (Some(AccessIssueKind::AtomicContention), _) => {
            let shared = mask(&mut |address| lanes.active().filter(|(_, other)| *other == address).count() > 1);
            (shared, "shares its address".to_owned())
        }
        (Some(AccessIssueKind::Misaligned), _) => (group.model.misaligned_lanes(lanes), "misaligned".to_owned()),
        (Some(AccessIssueKind::BankConflict), _) => {
            let colliding = group.model.passes(lanes).fold(0, |mask, (rule, lanes)| mask | rule.colliding(&lanes));
            (colliding, "collides in its bank".to_owned())
        }
        (Some(AccessIssueKind::Uncoalesced), CostRule::Traffic(rule)) => {
            let mut seen = BTreeSet::new();
            let block = if rule.counts_lines { "cache line" } else { "request" };
            (mask(&mut |address| seen.insert(address / rule.bytes)), format!("needs another {} B {block}", rule.bytes))
        }
        _ => (0, String::new()),
    }
}
