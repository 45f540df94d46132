//! The lanes of a line's loads and stores: a flaw with its cure and its grid, and a line for each other access.

use super::draft::{Draft, Need, Section};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};
use crate::findings::Access;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::page::{Span, spans};
use crate::view::inline::{quick_fix, tags};
use crate::view::live::RecordedOrigin;
use crate::view::words::lanes::derived::Derived;
use crate::view::words::lanes::{self, Diagnosis};
use crate::view::words::{advice, labels};
use crate::view::{View, accesses, on_line};

const MOST_IN_BRIEF: usize = 3;

pub fn worst_tag(view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) -> Option<String> {
    let mut flaws = tags::flaws(view, profile).into_iter();
    let found = flaws.find(|(capture, place, _)| view.line_in(capture, place, &live_line.path) == Some(live_line.line));
    found.map(|(_, _, flaw)| flaw.tag.text)
}

pub fn write(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, at: &LiveLine, origin: &RecordedOrigin) {
    if let Some(capture) = profile.accesses.as_ref().filter(|_| accesses::has_current_recording(view, profile, at)) {
        return recorded(draft, view, capture, at, origin);
    }
    let all = accesses::derived_among(profile, &origin.rows(&profile.costs));
    derived(draft, view, profile, &all, origin);
    // Addresses of older text add nothing to exact ones of this text.
    let is_settled = !all.is_empty() && all.iter().all(|derived| derived.access.exact().is_some());
    if let Some(capture) =
        profile.accesses.as_ref().filter(|_| profile.current(&profile.accesses).is_none() && !is_settled)
    {
        overtaken(draft, view, capture, at);
    }
}

fn recorded(draft: &mut Draft, view: View<'_>, capture: &KernelCapture, at: &LiveLine, origin: &RecordedOrigin) {
    let groups = on_line::recorded_at(view, capture, at);
    let (flawed, sound): (Vec<&AccessGroup>, _) = groups.into_iter().partition(|group| !group.issues.is_empty());
    for (index, group) in flawed.iter().enumerate() {
        let diagnoses = group.issues.iter().map(|issue| lanes::diagnosis(group, issue.kind, "")).collect();
        flaw(draft, index, diagnoses, quick_fix::advice(view, capture, group));
    }
    if let Some(group) = flawed.first() {
        draft.table(Section::Lanes, Need::High, lanes::table(group));
        evidence(draft, Some(group), lanes::notes(group));
    }
    briefs(draft, sound.into_iter().map(lanes::health));
    warn_of_edit(draft, view.is_edited(capture) && !origin.is_edited, !flawed.is_empty());
}

/// What the code alone shows.
fn derived(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, all: &[Derived<'_>], origin: &RecordedOrigin) {
    let line_of = accesses::line_namer(view, profile);
    let has_finding = |derived: &Derived<'_>| {
        let is_about_it = |index: usize| derived.kernel.merged[index].rows.contains(&derived.access.rows[0]);
        let mut found = profile.findings.iter().filter_map(|found| found.access);
        found.any(|found| matches!(found, Access::Derived { access, .. } if is_about_it(access)))
    };
    let (flawed, sound): (Vec<Derived<'_>>, _) =
        all.iter().partition(|derived| accesses::is_notable(**derived) || has_finding(derived));
    for (index, derived) in flawed.iter().enumerate() {
        let quick_fix = derived.access.exact().and_then(|group| quick_fix::advice(view, &profile.costs, group));
        flaw(draft, index, derived.diagnoses(&line_of), quick_fix);
    }
    if let Some(derived) = flawed.first() {
        draft.table(Section::Lanes, Need::High, derived.table());
        evidence(draft, derived.access.exact(), derived.notes(&line_of));
    }
    briefs(draft, sound.iter().map(|derived| derived.health(&line_of)));
    if let Some(command) = all.iter().find_map(|derived| accesses::recording_advice(profile, *derived)) {
        draft.add(Section::Facts, Need::Medium, [spans![advice::RECORD], vec![Span::Code(command.into())]]);
    }
    warn_of_edit(draft, !all.is_empty() && !origin.is_edited && view.is_edited(&profile.costs), !flawed.is_empty());
}

/// `index` counts the line's flawed accesses, the gravest first.
fn flaw(draft: &mut Draft, index: usize, diagnoses: Vec<Diagnosis>, quick_fix: Option<Vec<Span>>) {
    for (rank, Diagnosis { name, fact, cure }) in diagnoses.into_iter().enumerate() {
        let lines = [spans![Span::Strong(name), fact]].into_iter().chain(cure.map(|cure| spans![cure]));
        draft.add(Section::Lead, if index + rank == 0 { Need::Must } else { Need::Medium }, lines);
    }
    draft.add(Section::Lead, Need::Must, quick_fix.filter(|_| index == 0));
}

fn evidence(draft: &mut Draft, group: Option<&AccessGroup>, notes: Vec<String>) {
    if let Some(group) = group.filter(|group| group.has(AccessIssueKind::BankConflict)) {
        draft.fact(Need::Medium, spans![lanes::conflict_cost(group)]);
    }
    for note in notes {
        draft.fact(Need::High, spans![note]);
    }
}

/// The copies of an access in an unrolled loop read alike, and are told once.
fn briefs(draft: &mut Draft, all: impl Iterator<Item = String>) {
    let mut told: Vec<String> = Vec::new();
    for brief in all {
        if told.len() < MOST_IN_BRIEF && !told.contains(&brief) {
            draft.fact(if told.is_empty() { Need::High } else { Need::Medium }, spans![brief.clone()]);
            told.push(brief);
        }
    }
}

fn warn_of_edit(draft: &mut Draft, is_edited: bool, has_flaw: bool) {
    let warning = spans![Span::Strong("From before an edit:".into()), " these addresses may no longer hold."];
    draft.add(if has_flaw { Section::Lead } else { Section::Facts }, Need::Must, is_edited.then_some(warning));
}

/// The gist of addresses that a newer capture of other text has overtaken.
fn overtaken(draft: &mut Draft, view: View<'_>, capture: &KernelCapture, at: &LiveLine) {
    let groups = on_line::recorded_at(view, capture, at);
    let source = Span::Code(labels::capture(&capture.summary));
    let heading =
        spans![Span::Strong("From before an edit".into()), " (", source, "). Record addresses again to check:"];
    let briefs = groups.iter().take(MOST_IN_BRIEF).map(|group| spans![lanes::health(group)]);
    draft.add(Section::Facts, Need::High, (!groups.is_empty()).then_some(heading).into_iter().chain(briefs));
}
