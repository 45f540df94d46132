//! A timeline in characters, one for each column.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Instruction, Row, Timeline, cycle, legend_share, states};
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::chart::{Grid, Piece};
use crate::gpu::Time;
use crate::text::format::{clip, count, grouped, mean, percent};
use crate::text::layout;
use crate::view::words::labels;

/// What a terminal needs beside the columns: a row's label, and a matrix pipe's share.
pub const MARGINS: usize = "SIMD 0 slot 10 ".len() + " 100%".len();
const HEIGHTS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A line in parts, each with the cause whose colour it takes.
pub type Painted = Vec<(String, Option<Cause>)>;

/// Each column's character and cause.
pub fn cells(timeline: &Timeline, row: &Row) -> Vec<(char, Option<Cause>)> {
    let mut cells = vec![(' ', None); timeline.grid.columns];
    for span in &row.spans {
        let cell = match row.slot {
            Some(_) => (states::of(span.piece.cause).glyph, Some(span.piece.cause)),
            None => {
                let eighths = (timeline.share(span) * 8.0).round() as usize;
                (HEIGHTS[eighths.clamp(usize::from(span.filled > 0), 8)], Some(Cause::Matrix))
            }
        };
        cells[span.column..span.column + span.width].fill(cell);
    }
    cells
}

/// The lines above the rows: round cycles, and then the extent of each pass that is in sight.
pub fn ruler(timeline: &Timeline) -> Vec<String> {
    let grid = timeline.grid;
    let mut lines = vec![ticks(grid)];
    for pass in timeline.passes.iter().filter(|pass| grid.window.overlaps(pass.window.from, pass.window.to)) {
        let Some(row) = timeline.row_of(pass) else { continue };
        let first = grid.column_of(grid.window.clamp(pass.window.from));
        let last = grid.column_of(grid.window.clamp(pass.window.to) - 1).max(first);
        let mut line = vec![' '; grid.columns];
        line[first..=last].fill('─');
        if pass.window.to <= grid.window.to {
            line[last] = '┤';
        }
        if pass.window.from >= grid.window.from {
            line[first] = if first == last { '│' } else { '├' };
        }
        let label: Vec<char> = format!(" {}, in {} ", pass.label, timeline.rows[row].label).chars().collect();
        let inside = (last - first).checked_sub(label.len() + 1).map(|room| first + 1 + room / 2);
        let after = (last + label.len() < grid.columns).then_some(last + 1);
        if let Some(start) = inside.or(after).or(first.checked_sub(label.len())) {
            line[start..start + label.len()].copy_from_slice(&label);
        }
        lines.push(line.into_iter().collect::<String>().trim_end().to_owned());
    }
    lines
}

fn ticks(grid: Grid) -> String {
    let width = cycle(grid.window.from).len().max(cycle(grid.window.to).len()) + 4;
    let least = (grid.cycles() as f64 * width as f64 / grid.columns as f64).ceil();
    let power = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= least);
    let step = (step.unwrap_or(10.0 * power) as Time).max(1);
    let mut line = String::new();
    let mut time = (grid.window.from - 1).div_euclid(step).saturating_add(1).saturating_mul(step);
    while time < grid.window.to {
        let label = format!("╷{}", cycle(time));
        let column = grid.column_of(time);
        if column + label.chars().count() <= grid.columns {
            line = layout::pad(&line, column) + &label;
        }
        time = time.saturating_add(step);
    }
    line
}

/// The whole chart for a terminal, where nothing can be hovered.
pub fn chart(timeline: &Timeline) -> Vec<Painted> {
    let plain = |text: String| vec![(text, None)];
    let indent = timeline.rows.iter().map(|row| row.label.len() + 1).max().unwrap_or(0);
    let mut lines = vec![plain(timeline.title.clone()), plain(timeline.detail.clone())];
    lines.extend(timeline.notes.iter().cloned().map(plain));
    lines.push(Vec::new());
    lines.extend(ruler(timeline).into_iter().map(|line| plain(" ".repeat(indent) + &line)));
    for row in &timeline.rows {
        let mut line = plain(layout::pad(&row.label, indent));
        for run in cells(timeline, row).chunk_by(|a, b| a.1 == b.1) {
            line.push((run.iter().map(|cell| cell.0).collect(), run[0].1));
        }
        match row.busy {
            Some(busy) => line.push((format!(" {:>4}", percent(busy)), None)),
            None => drop(line.pop_if(|(text, _)| text.trim().is_empty())),
        }
        lines.push(line);
    }
    lines.push(Vec::new());
    lines.extend(legend(timeline));
    let longest = layout::headed("Longest in this window", longest(timeline));
    if !longest.is_empty() {
        lines.push(Vec::new());
        lines.extend(longest.into_iter().map(plain));
    }
    let window = timeline.grid.window;
    lines.push(Vec::new());
    lines.push(plain(format!("This window: --se {} --from {} --to {}", timeline.se, window.from, window.to)));
    lines
}

fn legend(timeline: &Timeline) -> Vec<Painted> {
    const HEADING: &str = "Wave time:";
    let width = (timeline.grid.columns + MARGINS).max(60);
    let mut lines = vec![vec![(HEADING.to_owned(), None)]];
    let mut used = HEADING.len();
    for &(cause, share) in &timeline.shares {
        let words = format!(" {} {}", labels::cause(cause), legend_share(share));
        if used + words.len() + 3 > width {
            lines.push(vec![(" ".repeat(HEADING.len()), None)]);
            used = HEADING.len();
        }
        used += words.len() + 3;
        let last = lines.len() - 1;
        lines[last].extend([(format!("  {}", states::of(cause).glyph), Some(cause)), (words, None)]);
    }
    if timeline.shares.is_empty() {
        lines[0].push((" none in this window".to_owned(), None));
    }
    let each = mean(timeline.grid.cycles() as f64 / timeline.grid.columns as f64);
    if timeline.grid.cycles() > timeline.grid.columns as Time {
        lines.push(vec![(format!("A column is {each} cycles, and shows what took most of them."), None)]);
    }
    if timeline.rows.iter().any(|row| row.busy.is_some()) {
        let words = "A matrix row is as high as its pipe is busy, and ends with its busy share of the window.";
        lines.push(vec![(words.to_owned(), None)]);
    }
    lines
}

/// The longest spans, of different instructions.
fn longest(timeline: &Timeline) -> Vec<String> {
    const MOST: usize = 6;
    let mut pieces: Vec<(&Row, Piece)> = Vec::new();
    for row in &timeline.rows {
        let spans = row.spans.iter().filter(|span| row.slot.is_some() || span.piece.cause == Cause::Idle);
        pieces.extend(spans.map(|span| (row, span.piece)));
    }
    pieces.sort_by_key(|(_, piece)| Reverse(timeline.grid.window.overlap(piece.begin, piece.end)));
    let mut seen = BTreeSet::new();
    pieces.retain(|(row, piece)| seen.insert((row.slot.is_some(), piece.row)));
    let mut table = Vec::new();
    for (row, piece) in pieces.into_iter().take(MOST) {
        let instruction = name(&timeline.instructions[&piece.row]);
        let what = match piece.cause {
            Cause::Idle if row.slot.is_none() => format!("free before {instruction}"),
            Cause::Idle => format!("idle before {instruction}"),
            cause => format!("{}: {instruction}", labels::cause(cause)),
        };
        let cycles = count(piece.end.abs_diff(piece.begin), "cycle");
        table.push(vec![cycles, format!("from {}", cycle(piece.begin)), row.label.clone(), what]);
        if let Some(awaited) = piece.awaited {
            let operation = name(&timeline.instructions[&awaited.row]);
            let earlier = grouped(piece.end.abs_diff(awaited.issued));
            let words = format!("  for {operation}, issued {earlier} cycles before the wait ended");
            table.push(vec![String::new(), String::new(), String::new(), words]);
        }
    }
    layout::columns(&table, 1)
}

/// `s_waitcnt vmcnt(0) at 0x1f50 (gemm.hip:88)`. Long operands would push the place off the screen.
fn name(instruction: &Instruction) -> String {
    let text = &instruction.text;
    let short = if text.len() > 32 { text.split(' ').next().unwrap_or(text) } else { text };
    let address = instruction.vaddr.map_or(" of another kernel".to_owned(), |vaddr| format!(" at {:#x}", vaddr.0));
    let source = instruction.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    format!("{}{address}{source}", clip(short, 40))
}
