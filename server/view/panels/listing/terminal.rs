//! The listing for a terminal or a script: which instructions were asked for, and their text.

use rustc_hash::FxHashSet;

use super::facts::{Facts, row_at};
use super::outline::{Entry, outline};
use super::table::Table;
use crate::gpu::Address;
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine, path};
use crate::text::format::percent;
use crate::trace::RowIndex;
use crate::view::reports::{file_argument, summary};
use crate::view::words::labels;
use crate::view::{Missing, View, accesses};

/// How many rows are shown on each side of those asked for.
const CONTEXT: usize = 3;
const MOST_NAMED_HOT: usize = 6;

/// Which instructions a command is about. By default it is all of them.
#[derive(Default)]
pub struct Wanted {
    pub kernel: Option<String>,
    pub line: Option<(String, Line)>,
    pub is_hot_only: bool,
    /// Code that never ran is not folded.
    pub is_unfolded: bool,
}

/// One kernel's part of the answer.
pub struct Excerpt<'a> {
    pub facts: Facts<'a>,
    /// `None` stands for all of its rows.
    chosen: Option<FxHashSet<RowIndex>>,
    is_unfolded: bool,
}

pub fn excerpts<'a>(view: View<'a>, wanted: &Wanted) -> Result<Vec<Excerpt<'a>>, Missing> {
    let mut excerpts = Vec::new();
    for profile in named(view, wanted.kernel.as_deref()) {
        let facts = Facts::new(profile);
        let chosen: Option<FxHashSet<RowIndex>> = match &wanted.line {
            Some((file, line)) => Some(rows_at(view, profile, file, *line).into_iter().collect()),
            None if wanted.is_hot_only => Some(facts.hot().into_iter().collect()),
            None => None,
        };
        if chosen.as_ref().is_none_or(|chosen| !chosen.is_empty()) {
            excerpts.push(Excerpt { facts, chosen, is_unfolded: wanted.is_unfolded });
        }
    }
    if excerpts.is_empty() {
        let names: Vec<String> = view.kernels().take(8).map(labels::kernel).collect();
        return Err(Missing::new(format!(
            "No traced instruction fits. Leave out --kernel or --line. The kernels are: {}.",
            names.join(", ")
        )));
    }
    Ok(excerpts)
}

fn named<'a>(view: View<'a>, kernel: Option<&str>) -> impl Iterator<Item = &'a KernelProfile> {
    view.kernels().filter(move |profile| kernel.is_none_or(|part| profile.name_contains(part)))
}

fn rows_at(view: View<'_>, profile: &KernelProfile, file: &str, line: Line) -> Vec<RowIndex> {
    if let Ok(path) = file_argument::find(view, file.as_ref()) {
        let profile = view.in_file(profile, &path);
        return view.origin(&profile.costs, &LiveLine { path, line }).rows(&profile.costs);
    }
    // With no source at hand, the line is as it was recorded.
    let name = path::best_match(file, profile.costs.sources.files.keys());
    let lines =
        profile.costs.placement.lines.iter().filter(|(place, _)| Some(&place.file) == name && place.line == line);
    lines.flat_map(|(_, cost)| cost.rows.clone()).collect()
}

impl Excerpt<'_> {
    /// The rows that were asked for, in listing order.
    pub fn rows(&self) -> impl Iterator<Item = RowIndex> {
        self.facts.rows().iter().copied().filter(|row| self.chosen.as_ref().is_none_or(|chosen| chosen.contains(row)))
    }

    /// Hands over one line at a time, since a kernel can have a million.
    pub fn print<E>(&self, view: View<'_>, mut print: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        let facts = &self.facts;
        let table = Table::new(view, facts).with_loops();
        let headings =
            [Some(summary::headline(view, facts.profile)), self.hottest(), Some(table.legend()), Some(table.header())];
        for heading in headings.into_iter().flatten() {
            print(&format!("  {heading}"))?;
        }
        let is_chosen = |row: RowIndex| self.chosen.as_ref().is_some_and(|chosen| chosen.contains(&row));
        let is_marked =
            |entry: &Entry| matches!(entry, Entry::Instruction(position) if is_chosen(facts.rows()[*position]));
        let entries = outline(facts, |row| self.is_unfolded || is_chosen(row));
        let mut is_in_gap = false;
        for (index, entry) in entries.iter().enumerate() {
            let around = &entries[index.saturating_sub(CONTEXT)..entries.len().min(index + CONTEXT + 1)];
            let is_shown = self.chosen.is_none() || around.iter().any(is_marked);
            if is_shown {
                print(&format!("{} {}", if is_marked(entry) { '>' } else { ' ' }, table.entry(entry)))?;
            } else if !is_in_gap {
                print("  …")?;
            }
            is_in_gap = !is_shown;
        }
        Ok(())
    }

    /// Gives addresses to search for, in a pager that has no key for the next hot instruction.
    fn hottest(&self) -> Option<String> {
        let facts = &self.facts;
        let name = |row: RowIndex| {
            let weight = facts.weight(row);
            let figure = if weight > facts.share(row) { labels::waiting_for_it(weight) } else { percent(weight) };
            Some(format!("{:#x} {figure}", facts.vaddr(row)?.0))
        };
        let named: Vec<String> = facts.hot().into_iter().take(MOST_NAMED_HOT).filter_map(name).collect();
        (self.chosen.is_none() && !named.is_empty()).then(|| format!("Hottest: {}.", named.join(", ")))
    }
}

/// The lanes of the instruction at an address, as a hover gives them.
pub fn lanes(view: View<'_>, kernel: Option<&str>, vaddr: Address) -> Result<Vec<String>, Missing> {
    let mut lines = Vec::new();
    for profile in named(view, kernel) {
        let Some(derived) = row_at(profile, vaddr).and_then(|row| accesses::derived_at(profile, row)) else { continue };
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(format!(
            "{} at {:#x}: {}",
            labels::kernel(profile),
            vaddr.0,
            derived.code.rows[derived.access.rows[0]].instruction
        ));
        lines.push(derived.title());
        lines.extend(derived.verdict(&accesses::line_namer(view, profile)));
        lines.extend(derived.table().lines());
    }
    if lines.is_empty() {
        return Err(Missing::new(format!(
            "No traced LDS or global access lies at {:#x}. Leave out --lanes to list the instructions.",
            vaddr.0
        )));
    }
    Ok(lines)
}
