//! The text report: about a screen for each kernel.

use std::collections::BTreeMap;

use super::{scopes, summary};
use crate::analysis::addresses::derived::Knowledge;
use crate::findings::FindingCode;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{RecordedLine, SourceFile, SourceStatus, path};
use crate::text::format::{clip, count, more, percent};
use crate::text::layout::{columns, headed, wrap};
use crate::view::inline::diagnostics::{self, Diagnostic};
use crate::view::panels::{hot, listing};
use crate::view::words::lanes::derived::Derived;
use crate::view::words::{lanes, loops};
use crate::view::{View, accesses};

const MOST_SCOPES: usize = 16;
const MOST_INSTRUCTIONS: usize = 6;

/// Lists stop after `most` entries.
pub fn report(view: View<'_>, most: usize) -> Vec<String> {
    let diagnostics = diagnostics::diagnostics(view);
    let mut lines = Vec::new();
    for profile in view.kernels() {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(summary::heading(view, profile));
        lines.extend(summary::lines(view, profile).iter().flat_map(|line| wrap(line, "  ", "    ")));

        let own: Vec<&Diagnostic<'_>> =
            diagnostics.iter().filter(|diagnostic| diagnostic.profile.id == profile.id).collect();
        let is_vague = profile.has_finding(FindingCode::NoLineInfo) || profile.has_finding(FindingCode::CoarseLineInfo);
        if is_vague {
            lines.extend(wrap(&format!("By opcode: {}.", listing::by_opcode(profile, 6)), "  ", "    "));
        }
        let instructions =
            listing::costliest(view, profile, if is_vague { MOST_INSTRUCTIONS } else { MOST_INSTRUCTIONS - 2 });
        let sections = [
            headed("Loops", loops::table(view, profile, most.div_ceil(2))),
            headed(
                if profile.costs.timing().waits.is_some() {
                    "Hot lines, by their cost or by the waiting that they cause"
                } else {
                    "Hot lines"
                },
                hot_lines(view, profile, if is_vague { most.div_ceil(2) } else { most }),
            ),
            headed(
                "Costliest instructions (wavelens instructions lists all)",
                Some(instructions).filter(|rows| rows.len() > 1).unwrap_or_default(),
            ),
            scopes::table(view, profile, MOST_SCOPES.max(most), usize::MAX),
            headed("Accesses", recorded_accesses(profile, most)),
            derived_accesses(view, profile, most),
            headed("Findings", own.iter().flat_map(|diagnostic| finding(view, diagnostic)).collect()),
        ];
        for section in sections.into_iter().filter(|section| !section.is_empty()) {
            lines.push(String::new());
            lines.extend(section.into_iter().map(|line| format!("  {line}")));
        }
    }
    lines
}

pub fn hot_lines(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let items = hot::hot_lines_of(view, profile);
    let row = |item: &hot::Item| {
        vec![
            percent(item.share),
            item.amount.clone(),
            item.name.clone(),
            item.reason.clone(),
            clip(item.quote.as_deref().unwrap_or(""), 60),
        ]
    };
    let mut lines = columns(&items.iter().take(most).map(row).collect::<Vec<_>>(), 2);
    if items.len() > most {
        lines.push(format!("… and {}", more(items.len() - most, "line")));
    }
    if items.iter().take(most).any(|item| item.quote.is_some()) {
        lines.extend(unverified(&profile.costs).iter().flat_map(|line| wrap(line, "", "  ")));
    }
    lines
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

/// Those that need a look, and a count of the others.
fn derived_accesses(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let Some(kernel) = profile.costs.derived().filter(|kernel| kernel.failure.is_none()) else { return Vec::new() };
    let code = profile.costs.timing().code;
    let recorded = &profile.evidence.recorded;
    let mut rows = profile.costs.kernel().rows.clone();
    rows.retain(|&row| !recorded.cover(&code.rows[row]));
    rows.sort_unstable();
    let all = accesses::derived_among(profile, &rows);
    let (mut listed, mut others): (Vec<_>, Vec<_>) =
        all.iter().copied().partition(|derived| needs_a_look(profile, *derived));
    others.extend(listed.split_off(listed.len().min(most.div_ceil(3))));
    let line_of = accesses::line_namer(view, profile);
    let row = |derived: &Derived<'_>| {
        let first = &code.rows[derived.access.rows[0]];
        let name = format!("{}× {}", derived.access.rows.len(), clip(first.instruction.mnemonic(), 40));
        vec![format!("{:#x}", first.vaddr.0), name, derived.gist(), line_of(derived.access.rows[0]).unwrap_or_default()]
    };
    let mut lines = columns(&listed.iter().map(row).collect::<Vec<_>>(), 1);
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for derived in others {
        let how = match derived.access.lanes {
            Knowledge::Exact(ref group) if group.is_sample() && accesses::is_routine(derived) => {
                "with nothing wrong in a sample"
            }
            _ if accesses::is_routine(derived) => "with nothing wrong",
            Knowledge::Unknown(_) => "with unknown lanes",
            _ => "not listed",
        };
        *counts.entry(how).or_default() += derived.access.rows.len() as u64;
    }
    let counts: Vec<String> =
        counts.iter().rev().map(|(how, number)| format!("{} {how}", count(*number, "instruction"))).collect();
    if !counts.is_empty() {
        lines.push(format!("{}{}", if listed.is_empty() { "" } else { "And " }, counts.join(", ")));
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
