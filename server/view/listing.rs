//! A kernel's instructions. This works with no line information at all.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::format::{VISIBLE_SHARE, clip, grouped, mean, percent, short_name};
use super::{LiveLine, Missing, View, accesses, file_argument, labels, summary};
use crate::gpu::{Address, Cycles};
use crate::profile::cause::Cause;
use crate::select::KernelProfile;
use crate::source::{Line, path};
use crate::trace::{RowIndex, Unit};

pub struct Listing {
    pub title: String,
    pub rows: Vec<ListingRow>,
    /// The row that names the columns.
    pub header: usize,
    /// The row to open at.
    pub focus: usize,
}

#[derive(Default)]
pub struct ListingRow {
    pub text: String,
    /// `None` for a heading.
    pub instruction: Option<String>,
    /// `file:line`.
    pub source: Option<String>,
    pub heat: u8,
    /// One of the instructions of the line asked for.
    pub is_current: bool,
    pub live_line: Option<LiveLine>,
    /// `None` for a heading, and where the capture has no addresses.
    pub vaddr: Option<Address>,
    /// Whether it is an access, for which the lane view can be asked.
    pub has_lanes: bool,
}

/// What a listing opens at. The first of these that is given counts.
#[derive(Default)]
pub struct Aim {
    pub vaddr: Option<Address>,
    /// A line's name, such as `gemm.hip:88`.
    pub source: Option<String>,
    pub line: Option<LiveLine>,
}

pub fn listing(view: View<'_>, profile: &KernelProfile, aim: &Aim) -> Listing {
    if let Some(vaddr) = aim.vaddr {
        return marking(view, profile, row_at(profile, vaddr).as_slice(), None);
    }
    if let Some(source) = &aim.source {
        let named = profile.attributions.all.iter().filter(|line| view.name(&profile.costs, &line.place) == *source);
        let mut current: Vec<RowIndex> = named.flat_map(|line| line.rows.iter().copied()).collect();
        current.sort_unstable();
        return marking(view, profile, &current, None);
    }
    let at = aim.line.as_ref();
    let current = at.map(|at| view.origin(&profile.costs, at).rows(&profile.costs)).unwrap_or_default();
    marking(view, profile, &current, at)
}

/// For a terminal: some kernels' instructions, or those of one line with their neighbours.
pub fn excerpt(view: View<'_>, kernel: Option<&str>, line: Option<(String, Line)>) -> Result<Vec<String>, Missing> {
    const CONTEXT: usize = 3;
    let rows_at =
        |profile: &KernelProfile, (file, line): &(String, Line)| match file_argument::find(view, file.as_ref()) {
            Ok(path) => view.origin(&profile.costs, &LiveLine { path, line: *line }).rows(&profile.costs),
            // With no source at hand, the line is as it was recorded.
            Err(_) => {
                let name = path::best_match(file, profile.costs.sources.files.keys());
                profile
                    .costs
                    .kernel()
                    .lines
                    .iter()
                    .filter(|(place, _)| Some(&place.file) == name && place.line == *line)
                    .flat_map(|(_, cost)| cost.rows.clone())
                    .collect()
            }
        };
    let is_named = |profile: &&KernelProfile| kernel.is_none_or(|part| profile.name_contains(part));
    let mut lines = Vec::new();
    for profile in view.kernels().filter(is_named) {
        let mut current = line.as_ref().map(|line| rows_at(profile, line)).unwrap_or_default();
        if line.is_some() && current.is_empty() {
            continue;
        }
        current.sort_unstable();
        let Listing { rows, header, .. } = marking(view, profile, &current, None);
        let is_near = |index: usize| {
            rows[index.saturating_sub(CONTEXT)..rows.len().min(index + CONTEXT + 1)].iter().any(|row| row.is_current)
        };
        if !lines.is_empty() {
            lines.push(String::new());
        }
        for (index, row) in rows.iter().enumerate() {
            if line.is_none() || index <= header || is_near(index) {
                lines.push(format!("{} {}", if row.is_current { '>' } else { ' ' }, row.text));
            } else if lines.last().is_some_and(|last| last != "  …") {
                lines.push("  …".to_owned());
            }
        }
    }
    if lines.is_empty() {
        let names: Vec<String> = view.kernels().take(8).map(labels::kernel).collect();
        return Err(Missing::new(format!(
            "No traced instruction fits. Leave out --kernel or --line. The kernels are: {}.",
            names.join(", ")
        )));
    }
    Ok(lines)
}

/// The instruction at an address.
pub fn row_at(profile: &KernelProfile, vaddr: Address) -> Option<RowIndex> {
    let code = profile.costs.timing().code;
    profile.costs.kernel().rows.iter().copied().find(|&row| code.has_addresses && code.rows[row].vaddr == vaddr)
}

/// For a terminal: the lanes of the instruction at an address, as a hover gives them.
pub fn lanes(view: View<'_>, kernel: Option<&str>, vaddr: Address) -> Result<Vec<String>, Missing> {
    let mut lines = Vec::new();
    for profile in view.kernels().filter(|profile| kernel.is_none_or(|part| profile.name_contains(part))) {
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

/// `current` is sorted.
fn marking(view: View<'_>, profile: &KernelProfile, current: &[RowIndex], at: Option<&LiveLine>) -> Listing {
    let capture = &profile.costs;
    let timing = profile.costs.timing();
    let heading = |text: String| ListingRow { text, ..ListingRow::default() };
    let mut rows = vec![heading(summary::headline(view, profile)), heading(columns(profile))];
    let mut focus = (false, 0.0, 0);
    for &index in &timing.kernel.rows {
        let callee = timing.code.function_of(index).filter(|function| function.rows.start == index && rows.len() > 2);
        rows.extend(callee.map(|function| heading(format!("{}:", short_name(&function.name)))));
        let weight = weight(profile, index);
        let is_current = current.binary_search(&index).is_ok();
        // The costliest of the line's instructions, or else of all.
        if (is_current, weight) > (focus.0, focus.1) {
            focus = (is_current, weight, rows.len());
        }
        let live_line =
            profile.attributions.of(index).and_then(|attribution| view.live_line(capture, &attribution.place));
        let asked = at.filter(|_| is_current).cloned();
        rows.push(ListingRow {
            text: row(view, profile, index),
            instruction: Some(clip(timing.code.rows[index].instruction.text(), 120)),
            source: profile.attributions.of(index).map(|attribution| view.name(capture, &attribution.place)),
            heat: labels::heat(weight),
            is_current,
            live_line: asked.or(live_line),
            vaddr: timing.code.has_addresses.then_some(timing.code.rows[index].vaddr),
            has_lanes: accesses::derived_at(profile, index).is_some(),
        });
    }
    Listing { title: format!("Instructions of {}", summary::title(profile)), rows, header: 1, focus: focus.2 }
}

/// The costliest instructions, and the loads that cause most, under the same heading.
pub fn costliest(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let mut rows = profile.costs.kernel().rows.clone();
    rows.retain(|&row| profile.costs.loaded.costs.causes[row] != Cause::Instrumentation);
    rows.sort_by_cached_key(|&row| Reverse((weight(profile, row) * 1e9) as u64));
    // Spread over many waits, waiting can be a large part and still not make the list.
    let worst_wait = rows.iter().copied().find(|&row| profile.costs.timing().cause(row).is_wait());
    rows.truncate(most);
    rows.extend(worst_wait.filter(|wait| !rows.contains(wait) && weight(profile, *wait) >= 0.01));
    rows.retain(|&row| weight(profile, row) > 0.0);
    [columns(profile)].into_iter().chain(rows.into_iter().map(|index| row(view, profile, index))).collect()
}

/// `96× s_waitcnt 42%, 32× global_load_dwordx4 20%`: with no lines to add up by, opcodes do.
pub fn by_opcode(profile: &KernelProfile, most: usize) -> String {
    let timing = profile.costs.timing();
    let mut sums: BTreeMap<&str, (Cycles, u64)> = BTreeMap::new();
    for row in timing.kernel.rows.iter().map(|&row| &timing.code.rows[row]).filter(|row| row.cost().0 > 0) {
        let sum = sums.entry(row.instruction.mnemonic()).or_default();
        *sum = (sum.0 + row.cost(), sum.1 + 1);
    }
    let mut sums: Vec<_> = sums.into_iter().filter(|(_, (cost, _))| timing.kernel.share(*cost) >= 0.01).collect();
    sums.sort_by_key(|&(_, (cost, _))| Reverse(cost));
    let part = |&(name, (cost, rows)): &(&str, (Cycles, u64))| {
        format!("{rows}× {} {}", clip(name, 40), percent(timing.kernel.share(cost)))
    };
    sums.iter().take(most).map(part).collect::<Vec<_>>().join(", ")
}

fn weight(profile: &KernelProfile, row: RowIndex) -> f64 {
    let timing = profile.costs.timing();
    timing.kernel.share(timing.code.rows[row].cost()).max(timing.covered_share(timing.caused(&[row])))
}

fn columns(profile: &KernelProfile) -> String {
    let unit = if profile.costs.summary.unit == Unit::Cycles { "cyc/wave" } else { "samples" };
    format!("{:>7} {:>5} {unit:>8} {:>7} {:>7}  {:<44}  source", "address", "share", "stall", "hits", "instruction")
}

fn row(view: View<'_>, profile: &KernelProfile, index: RowIndex) -> String {
    let capture = &profile.costs;
    let timing = profile.costs.timing();
    let row = &timing.code.rows[index];
    let kernel = timing.kernel;
    let code = timing.code;
    let known = |is_known: bool, text: String| if is_known { text } else { "·".to_owned() };
    let share = kernel.share(row.cost());

    let mut notes: Vec<String> = Vec::new();
    notes.extend(profile.attributions.of(index).map(|attribution| view.name(capture, &attribution.place)));
    if timing.costs.causes[index] == Cause::Instrumentation {
        notes.push("instrumentation".to_owned());
    }
    notes.extend(accesses::derived_at(profile, index).map(|derived| derived.label()));
    let rows = [index];
    let caused = timing.covered_share(timing.caused(&rows));
    if let Some(wait) = timing.retired_by(&rows).max_by_key(|link| link.charged).filter(|_| caused >= VISIBLE_SHARE) {
        notes.push(format!("causes {} at {:#x}", percent(caused), code.rows[wait.row].vaddr.0));
    }
    if let Some(source) = timing.retires(&rows).max_by_key(|link| link.charged).filter(|_| share >= VISIBLE_SHARE) {
        let source = &code.rows[source.row];
        notes.push(format!(
            "waits for {} at {:#x}",
            labels::operation(Cause::waiting_for(&source.instruction)),
            source.vaddr.0
        ));
    }
    let text = format!(
        "{:>7} {:>5} {:>8} {:>7} {:>7}  {:<44}  {}",
        known(code.has_addresses, format!("{:#x}", row.vaddr.0)),
        if share >= VISIBLE_SHARE { percent(share) } else { String::new() },
        known(row.cost().0 > 0, mean(kernel.per_wave(row.cost()))),
        known(code.has_stall && row.stall.0 > 0, mean(kernel.per_wave(row.stall))),
        known(row.hits > 0, grouped(row.hits)),
        clip(row.instruction.text(), 120),
        notes.join(" · "),
    );
    text.trim_end().to_owned()
}
