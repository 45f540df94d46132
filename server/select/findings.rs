//! Gathers a kernel's findings from the captures that are shown for it.

use super::kernel_capture::Evidence;
use super::kernel_profile::{Found, Shown};
use crate::profile::findings::{self, Finding, FindingCode, Kind, Severity, Weight};
use crate::source::{AlignmentCache, FileName, Line, Place, Trust};
use crate::trace::RowIndex;

/// The gravest first. A line can have several: which of them to display is for the view to say.
pub fn gather(shown: &Shown, alignments: &AlignmentCache) -> Vec<Found> {
    let mut all = Vec::new();
    let mut add = |evidence: &Evidence, findings: Vec<Finding>| {
        all.extend(findings.into_iter().map(|finding| Found { finding, evidence: evidence.clone() }));
    };
    add(&shown.costs, of_costs(shown));
    if let Some(evidence) = shown.current(&shown.accesses) {
        add(evidence, of_recorded(shown, evidence, alignments));
    }
    add(&shown.costs, of_derived(shown, alignments));
    if let Some(evidence) = shown.current(&shown.scopes)
        && let Some(scopes) = evidence.scopes()
    {
        add(evidence, findings::of_scopes(scopes, &is_system(evidence)));
    }
    for evidence in shown.evidence().into_iter().filter(|evidence| !shown.is_before_edit(evidence)) {
        add(evidence, of_capture(evidence));
    }
    all.sort_by(|a, b| a.finding.severity.cmp(&b.finding.severity).then(b.finding.rank.total_cmp(&a.finding.rank)));
    all
}

fn is_system(evidence: &Evidence) -> impl Fn(&FileName) -> bool {
    |file| evidence.sources.is_system(file)
}

fn of_costs(shown: &Shown) -> Vec<Finding> {
    let timing = shown.costs.timing();
    let mut all = Vec::new();
    if !shown.costs.is_distorted() {
        all = findings::of_costs(timing, &shown.spots, &is_system(&shown.costs));
    }
    if let Some(line_info) = findings::of_line_info(timing, &shown.spots) {
        // A line that holds most of the kernel is hot for that reason alone.
        if line_info.code() == FindingCode::CoarseLineInfo {
            all.retain(|finding| finding.code() != FindingCode::HotLine);
        }
        all.push(line_info);
    }
    all
}

fn of_recorded(shown: &Shown, evidence: &Evidence, alignments: &AlignmentCache) -> Vec<Finding> {
    let Some(accesses) = evidence.recorded() else { return Vec::new() };
    let timing = shown.costs.timing();
    let measured = |place: &Place| {
        let place = evidence.sources.translate(place, &shown.costs.sources, alignments)?;
        let line = timing.kernel.lines.get(&place).filter(|_| !shown.costs.is_distorted())?;
        Some(Weight::of(timing, &line.rows))
    };
    findings::of_accesses(accesses, &measured, &is_system(evidence))
}

fn of_derived(shown: &Shown, alignments: &AlignmentCache) -> Vec<Finding> {
    let Some(derived) = shown.costs.derived().filter(|_| !shown.costs.is_distorted()) else { return Vec::new() };
    let timing = shown.costs.timing();
    let recorded = shown.recorded_lines(alignments);
    let is_recorded =
        |row: RowIndex| timing.code.rows[row].chain.outermost().is_some_and(|place| recorded.contains(place));
    findings::of_derived(derived, timing, &shown.spots, &is_recorded)
}

/// What is wrong with the capture itself.
fn of_capture(evidence: &Evidence) -> Vec<Finding> {
    let mut all = Vec::new();
    for (file, source) in &evidence.sources.files {
        if source.trust == Trust::Stale && !source.is_system {
            let top = Place { file: file.clone(), line: Line::FIRST };
            all.push(Finding::new(Kind::StaleSource, Severity::Warning, Some(&top), 1.0));
        }
    }
    let losses = evidence.losses();
    if losses.any() {
        let home = evidence.home().filter(|home| !evidence.sources.is_system(&home.file));
        all.push(Finding::new(Kind::PartialTrace(losses), Severity::Warning, home, 0.0));
    }
    all
}
