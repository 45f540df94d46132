//! Gathers a kernel's findings from the captures that are shown for it.

use super::{Finding, FindingCode, FindingKind, Severity, Weight};
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::findings;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::{KernelProfile, LocatedFinding};
use crate::source::{AlignmentCache, FileName, Line, RecordedLine, SourceStatus};
use crate::trace::RowIndex;

/// The gravest first. A line can have several: which of them to display is for the view to say.
pub fn gather(profile: &KernelProfile, alignments: &AlignmentCache) -> Vec<LocatedFinding> {
    let mut all = Vec::new();
    let mut add = |capture: &KernelCapture, findings: Vec<Finding>| {
        all.extend(findings.into_iter().map(|finding| LocatedFinding { finding, capture: capture.clone() }));
    };
    add(&profile.costs, of_costs(profile));
    if let Some(capture) = profile.current(&profile.accesses) {
        add(capture, of_recorded(profile, capture, alignments));
    }
    add(&profile.costs, of_derived(profile, alignments));
    if let Some(capture) = profile.current(&profile.scopes)
        && let Some(scopes) = capture.scopes()
    {
        add(capture, findings::of_scopes(scopes, &is_system(capture)));
    }
    for capture in profile.captures().into_iter().filter(|capture| !profile.is_before_edit(capture)) {
        add(capture, of_capture(capture));
    }
    if let Some(sign) = profile.unrepresentative {
        hold_back(profile, sign, &mut all);
    }
    all.sort_by(|a, b| a.finding.severity.cmp(&b.finding.severity).then(b.finding.rank.total_cmp(&a.finding.rank)));
    all
}

/// Replaces the findings that rest on unrepresentative waves with one that says so.
fn hold_back(profile: &KernelProfile, sign: Unrepresentative, all: &mut Vec<LocatedFinding>) {
    let capture = &profile.costs;
    all.retain(|found| !found.finding.code().is_about_cost() || !found.capture.is_same_capture(capture));
    // Uneven waves can be what the author meant.
    let severity = if sign.hides_the_kernel() { Severity::Warning } else { Severity::Information };
    let home = capture.home().filter(|home| !capture.sources.is_system(&home.file));
    // Its rank is above every share.
    let finding = Finding::new(FindingKind::UnrepresentativeTrace(sign), severity, home, 2.0);
    all.push(LocatedFinding { finding, capture: capture.clone() });
}

fn is_system(capture: &KernelCapture) -> impl Fn(&FileName) -> bool {
    |file| capture.sources.is_system(file)
}

fn of_costs(profile: &KernelProfile) -> Vec<Finding> {
    let timing = profile.costs.timing();
    let mut all = Vec::new();
    if !profile.costs.is_distorted() {
        all = findings::of_costs(timing, &profile.costs.placement, &profile.attributions, &is_system(&profile.costs));
    }
    if let Some(line_info) = findings::of_line_info(timing, &profile.costs.placement, &profile.attributions) {
        // A line that holds most of the kernel is hot for that reason alone.
        if line_info.code() == FindingCode::CoarseLineInfo {
            all.retain(|finding| finding.code() != FindingCode::HotLine);
        }
        all.push(line_info);
    }
    all
}

fn of_recorded(profile: &KernelProfile, capture: &KernelCapture, alignments: &AlignmentCache) -> Vec<Finding> {
    let Some(accesses) = capture.recorded() else { return Vec::new() };
    let timing = profile.costs.timing();
    let measured = |place: &RecordedLine| {
        let place = capture.sources.translate(place, &profile.costs.sources, alignments)?;
        let line = profile
            .costs
            .placement
            .lines
            .get(&place)
            .filter(|_| !profile.costs.is_distorted() && profile.unrepresentative.is_none())?;
        Some(Weight::of(timing, &line.rows))
    };
    findings::of_accesses(accesses, &measured, &is_system(capture))
}

fn of_derived(profile: &KernelProfile, alignments: &AlignmentCache) -> Vec<Finding> {
    let Some(derived) = profile.costs.derived().filter(|_| !profile.costs.is_distorted()) else { return Vec::new() };
    let timing = profile.costs.timing();
    let recorded = profile.recorded_sites(alignments);
    let is_recorded = |row: RowIndex| recorded.cover(&timing.code.rows[row]);
    findings::of_derived(derived, timing, &profile.attributions, &is_recorded)
}

/// What is wrong with the capture itself.
fn of_capture(capture: &KernelCapture) -> Vec<Finding> {
    let mut all = Vec::new();
    for (file, source) in &capture.sources.files {
        if source.status == SourceStatus::Stale && !source.is_system {
            let top = RecordedLine { file: file.clone(), line: Line::FIRST };
            all.push(Finding::new(FindingKind::StaleSource, Severity::Warning, Some(&top), 1.0));
        }
    }
    let losses = capture.losses();
    if losses.any() {
        let home = capture.home().filter(|home| !capture.sources.is_system(&home.file));
        all.push(Finding::new(FindingKind::PartialTrace(losses), Severity::Warning, home, 0.0));
    }
    all
}
