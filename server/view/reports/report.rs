//! The text report: a screen for each kernel, and its details.

use rayon::prelude::*;

use super::{scopes, sentences, summary};
use crate::analysis::addresses::derived::Knowledge;
use crate::findings::FindingCode;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{RecordedLine, SourceFile, SourceStatus, path};
use crate::text::format::{VISIBLE_SHARE, clip, count, more, percent};
use crate::text::layout::{columns, headed, pad, wrap};
use crate::view::inline::diagnostics::{self, Diagnostic};
use crate::view::panels::{hot, listing};
use crate::view::words::lanes::derived::Derived;
use crate::view::words::{lanes, loops, utilisation};
use crate::view::{View, accesses};
use crate::workspace::settings::Rank;

/// A kernel's first screen has at most this many rows in a terminal of 120 columns.
const SCREEN_ROWS: usize = 30;
/// What is left of such a row inside a section.
const TABLE_WIDTH: usize = 116;
/// Findings give way to this many hot lines, and the first screen has no more than the most.
const LEAST_HOT_LINES: usize = 4;
const MOST_HOT_LINES: usize = 8;
/// A line that costs nothing itself is on the first screen if it causes this much waiting.
const NOTABLE_SHARE: f64 = 0.05;
const MOST_IN_DETAILS: usize = 10;
const MOST_SCOPES: usize = 16;
const MOST_INSTRUCTIONS: usize = 6;

/// Lists stop after `top` entries. Without that and without `details`, they stop where the screen does.
pub fn report(view: View<'_>, top: Option<usize>, details: bool) -> Vec<String> {
    let diagnostics = diagnostics::diagnostics(view);
    let lacks_lines = view.kernels().any(|profile| profile.attributions.all.is_empty());
    let instructions = if lacks_lines { hot::hot_lines(view).unwrap_or_default() } else { Vec::new() };
    let top = top.or(details.then_some(MOST_IN_DETAILS));
    let of_kernel = |profile: &KernelProfile| {
        let own = diagnostics.iter().filter(|diagnostic| diagnostic.profile.id == profile.id);
        let findings: Vec<Vec<String>> = own.map(|diagnostic| finding(view, diagnostic)).collect();
        let find_hot = || match profile.attributions.all.is_empty() {
            true => instructions.iter().filter(|item| item.kernel == profile.id).cloned().collect(),
            false => hot::hot_lines_of(view, profile),
        };
        let (opening, mut hot) = rayon::join(|| opening(view, profile), find_hot);
        hot.retain(|item| top.is_some() || item.share >= VISIBLE_SHARE || item.weight >= NOTABLE_SHARE);
        let mut lines = first_screen(view, profile, opening, &hot, &findings, top);
        if let Some(most) = top.filter(|_| details && !profile.is_build()) {
            lines.extend(sections(rest(view, profile, most)));
        }
        lines
    };
    let kernels: Vec<Vec<String>> = Vec::from_iter(view.kernels()).into_par_iter().map(of_kernel).collect();
    kernels.join(&String::new())
}

/// Indents each, after an empty line.
fn sections(all: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let indented = |section: Vec<String>| {
        [String::new()].into_iter().chain(section.into_iter().map(|line| format!("  {line}").trim_end().to_owned()))
    };
    all.into_iter().filter(|section| !section.is_empty()).flat_map(indented).collect()
}

/// The heading, the bound and the table.
fn opening(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let mut lines = wrap(&summary::heading(view, profile), "", "  ");
    lines.extend(sentences::opening(view, profile).iter().flat_map(|line| wrap(line, "  ", "  ")));
    lines.extend(utilisation::table(profile).iter().map(|row| format!("  {row}")));
    lines.extend(sentences::caveats(view, profile).iter().flat_map(|line| wrap(line, "  ", "    ")));
    lines
}

/// Adds as many hot lines and findings to the opening `lines` as fit.
fn first_screen(
    view: View<'_>,
    profile: &KernelProfile,
    mut lines: Vec<String>,
    items: &[hot::Item],
    findings: &[Vec<String>],
    top: Option<usize>,
) -> Vec<String> {
    let hot = |most: usize| match profile.costs.kernel().cost.0 {
        _ if profile.is_build() => {
            let mut tables =
                vec![headed("Loops", loops::table(view, profile, most)), derived_accesses(view, profile, most)];
            tables.retain(|table| !table.is_empty());
            tables.join(&String::new())
        }
        0 => scopes::table(view, profile, 2 * most, TABLE_WIDTH),
        _ if profile.attributions.all.is_empty() => headed("Hot instructions", hot_rows(view, items, most)),
        _ => headed("Hot lines", listed_lines(view, profile, items, most)),
    };
    let listed = |count: usize| {
        let rest = Some(findings.len() - count).filter(|&rest| rest > 0);
        let rest = rest.map(|rest| format!("… and {}, which --details lists", more(rest, "finding")));
        headed("Findings", findings[..count].iter().flatten().cloned().chain(rest).collect())
    };
    let (most, count) = match top {
        Some(top) => (top, findings.len()),
        None => {
            let rows = |section: Vec<String>| if section.is_empty() { 0 } else { section.len() + 1 };
            let room = SCREEN_ROWS.saturating_sub(lines.len());
            let for_findings = room.saturating_sub(rows(hot(LEAST_HOT_LINES)));
            let count = (1..=findings.len().min(SCREEN_ROWS)).rfind(|&count| rows(listed(count)) <= for_findings);
            let count = count.unwrap_or(findings.len().min(1));
            let fits = |&most: &usize| rows(hot(most)) + rows(listed(count)) <= room;
            ((1..=MOST_HOT_LINES).rfind(fits).unwrap_or(1), count)
        }
    };
    lines.extend(sections([hot(most), listed(count)]));
    lines
}

/// What `--details` adds.
fn rest(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<Vec<String>> {
    let mut facts = sentences::details(view, profile);
    if profile.has_finding(FindingCode::NoLineInfo) || profile.has_finding(FindingCode::CoarseLineInfo) {
        facts.push(format!("By opcode: {}.", listing::by_opcode(profile, 6)));
    }
    let instructions = Some(listing::costliest(view, profile, MOST_INSTRUCTIONS)).filter(|rows| rows.len() > 1);
    let has_costs = profile.costs.kernel().cost.0 > 0;
    vec![
        headed("Details", facts.iter().flat_map(|line| wrap(line, "", "  ")).collect()),
        headed("Loops", loops::table(view, profile, most.div_ceil(2))),
        headed("Costliest instructions (wavelens instructions lists all)", instructions.unwrap_or_default()),
        if has_costs { scopes::table(view, profile, MOST_SCOPES.max(most), usize::MAX) } else { Vec::new() },
        headed("Accesses", recorded_accesses(profile, most)),
        derived_accesses(view, profile, most),
    ]
}

pub fn hot_lines(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    listed_lines(view, profile, &hot::hot_lines_of(view, profile), most)
}

fn listed_lines(view: View<'_>, profile: &KernelProfile, items: &[hot::Item], most: usize) -> Vec<String> {
    let (is_quoted, left) =
        (items.iter().take(most).any(|item| item.quote.is_some()), items.len().saturating_sub(most));
    let mut lines = hot_rows(view, items, most);
    if left > 0 {
        lines.push(format!("… and {}", more(left, "line")));
    }
    if is_quoted {
        lines.extend(unverified(&profile.costs).iter().flat_map(|line| wrap(line, "", "  ")));
    }
    lines
}

/// The weightiest items, which counts the waiting that they cause, in the order of the share that they show.
fn hot_rows(view: View<'_>, items: &[hot::Item], most: usize) -> Vec<String> {
    const LEAST_QUOTE: usize = 24;
    let mut items = items[..most.min(items.len())].to_vec();
    if view.snapshot.settings.rank_by == Rank::Cost {
        items.sort_by(|a, b| b.share.total_cmp(&a.share));
    }
    let row = |item: &hot::Item| {
        // An instruction's quote repeats its mnemonic.
        let name = match item.vaddr {
            _ if !item.is_instruction => item.name.clone(),
            vaddr => vaddr.map(|vaddr| format!("{:#x}", vaddr.0)).unwrap_or_default(),
        };
        vec![percent(item.share), item.amount.clone(), name, item.reason.clone()]
    };
    let rows = columns(&items.iter().map(row).collect::<Vec<_>>(), 2);
    let start = rows.iter().map(|row| row.chars().count() + 2).max().unwrap_or(0);
    let quoted = |(row, item): (&String, &hot::Item)| {
        let mnemonic = item.name.rsplit(' ').next().filter(|_| item.is_instruction);
        match (item.quote.as_deref().or(mnemonic), TABLE_WIDTH.saturating_sub(start)) {
            (Some(quote), room @ LEAST_QUOTE..) => pad(row, start) + &clip(quote, room),
            _ => row.clone(),
        }
    };
    rows.iter().zip(&items).map(quoted).collect()
}

/// Names the files that are quoted as they are now, although they may have changed since the capture.
pub fn unverified(capture: &KernelCapture) -> Option<String> {
    const MOST_FILES: usize = 3;
    let has_lines = |name| capture.placement.lines.range(RecordedLine::all_of(name)).next().is_some();
    let is_quoted = |source: &SourceFile| !source.is_system && source.text.is_some();
    let mut names: Vec<String> = (capture.sources.files.iter())
        .filter(|(name, source)| source.status == SourceStatus::Unverified && is_quoted(source) && has_lines(name))
        .map(|(name, _)| clip(path::file_name(name), 80))
        .collect();
    if names.len() > MOST_FILES {
        let rest = more(names.split_off(MOST_FILES).len(), "file");
        names.push(rest);
    }
    (!names.is_empty()).then(|| {
        format!("The text of {} is unverified: the capture has neither a copy nor a checksum.", names.join(", "))
    })
}

/// Those that need a look.
fn derived_accesses(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let Some(kernel) = profile.costs.derived().filter(|kernel| kernel.failure.is_none()) else { return Vec::new() };
    let code = profile.costs.timing().code;
    let recorded = &profile.evidence.recorded;
    let mut rows = profile.costs.kernel().rows.clone();
    rows.retain(|&row| !recorded.cover(&code.rows[row]));
    rows.sort_unstable();
    let all = accesses::derived_among(profile, &rows);
    let (mut listed, others): (Vec<_>, Vec<_>) =
        all.iter().copied().partition(|derived| needs_a_look(profile, *derived));
    let left = listed.split_off(listed.len().min(most)).len();
    let line_of = accesses::line_namer(view, profile);
    let row = |derived: &Derived<'_>| {
        let first = &code.rows[derived.access.rows[0]];
        let name = format!("{}× {}", derived.access.rows.len(), clip(first.instruction.mnemonic(), 40));
        vec![format!("{:#x}", first.vaddr.0), name, derived.gist(), line_of(derived.access.rows[0]).unwrap_or_default()]
    };
    let mut lines = columns(&listed.iter().map(row).collect::<Vec<_>>(), 1);
    if left > 0 {
        lines.push(format!("… and {}", more(left, "access")));
    }
    let unknown = others.iter().filter(|derived| matches!(derived.access.lanes, Knowledge::Unknown(_)));
    let unknown: usize = unknown.map(|derived| derived.access.rows.len()).sum();
    if unknown > 0 {
        lines.push(format!("{} with unknown lanes", count(unknown as u64, "instruction")));
    }
    let has_known = all.iter().any(|derived| !matches!(derived.access.lanes, Knowledge::Unknown(_)));
    let basis = if has_known { lanes::derived::basis(kernel) } else { "Derived from the code".to_owned() };
    headed(&format!("Accesses. {}", basis.trim_end_matches('.')), lines)
}

/// It has a flaw that costs, or it costs much and is not known to be fine.
fn needs_a_look(profile: &KernelProfile, derived: Derived<'_>) -> bool {
    const COSTLY_SHARE: f64 = 0.05;
    let timing = profile.costs.timing();
    let tally = timing.tally(&derived.access.rows);
    let share = timing.kernel.share(tally.cost) + timing.covered_share(tally.caused);
    accesses::is_notable(derived) || (share >= COSTLY_SHARE && !accesses::is_routine(derived))
}

fn recorded_accesses(profile: &KernelProfile, most: usize) -> Vec<String> {
    let Some((capture, accesses)) = profile.accesses.as_ref().and_then(|capture| Some((capture, capture.recorded()?)))
    else {
        return Vec::new();
    };
    let mut groups: Vec<_> = accesses.groups.iter().collect();
    groups.sort_by_key(|group| (group.issues.is_empty(), lanes::is_routine(group)));
    let is_system = |file: &_| capture.sources.is_system(file);
    let name = |place: Option<&RecordedLine>| place.map_or_else(|| "no line".to_owned(), ToString::to_string);
    let rows: Vec<_> =
        groups.iter().take(most).map(|group| vec![name(group.place(&is_system)), lanes::brief(group)]).collect();
    let mut lines = columns(&rows, 0);
    if groups.len() > most {
        lines.push(format!("… and {}", more(groups.len() - most, "access")));
    }
    if profile.is_before_edit(capture) {
        lines.push("These are from before an edit.".to_owned());
    }
    lines
}

pub fn finding(view: View<'_>, diagnostic: &Diagnostic<'_>) -> Vec<String> {
    let place = diagnostic
        .place
        .as_ref()
        .map(|place| format!("{}: ", view.name(diagnostic.capture, place)))
        .unwrap_or_default();
    wrap(&format!("{place}{}", diagnostic.line()), "", "    ")
}
