//! Findings about lane addresses, recorded or derived.

use std::collections::BTreeMap;

use super::{Finding, FindingKind, IsSystem, Severity, WARNING_SHARE, Weight};
use crate::analysis::addresses::derived::{self, DerivedAccesses};
use crate::analysis::addresses::model::AccessIssueKind;
use crate::analysis::addresses::recorded::RecordedAccesses;
use crate::analysis::lines::attribution::Attributions;
use crate::analysis::lines::timing::Timing;
use crate::source::RecordedLine;
use crate::trace::RowIndex;

/// Without a measurement, a flaw is a warning from this many times the ideal's work.
const WARNING_FACTOR: f64 = 4.0;
/// A flaw that rests on a premise is a finding when its instructions and the waits that they cause take this share.
const BACKING_SHARE: f64 = 0.1;

/// `measured` weighs a line in a timing capture of the same source.
pub fn of_accesses(
    accesses: &RecordedAccesses,
    measured: &dyn Fn(&RecordedLine) -> Option<Weight>,
    is_system: IsSystem<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, group) in accesses.groups.iter().enumerate() {
        let place = group.place(is_system);
        let share = place.and_then(measured);
        for (flaw_index, flaw) in group.issues.iter().enumerate() {
            let is_grave = share.map_or(flaw.factor >= WARNING_FACTOR, Weight::is_grave);
            let severity = if is_grave && flaw.kind != AccessIssueKind::IdleLanes {
                Severity::Warning
            } else {
                Severity::Information
            };
            let kind = FindingKind::Access { kind: flaw.kind, group: index, flaw: flaw_index, share };
            let by_excess = flaw.excess as f64 / (flaw.excess as f64 + 1000.0);
            findings.push(
                Finding::new(kind, severity, place, share.map_or(by_excess, |share| share.own + share.caused))
                    .along(&group.chain),
            );
        }
    }
    findings
}

/// Weighs each line's derived issues by what they cost. `is_recorded` tells the lines for which recorded
/// addresses speak.
pub fn of_derived(
    derived: &DerivedAccesses,
    timing: Timing<'_>,
    attributions: &Attributions,
    is_recorded: &dyn Fn(RowIndex) -> bool,
) -> Vec<Finding> {
    // Where there is no line, each access stands alone. Each member of a set is an access and its excess.
    let mut sets: BTreeMap<_, Vec<(usize, Option<u64>)>> = BTreeMap::new();
    for (index, access) in derived.merged.iter().enumerate().filter(|(_, access)| !is_recorded(access.rows[0])) {
        let place = attributions
            .of(access.rows[0])
            .filter(|attribution| !attribution.is_system)
            .map(|attribution| &attribution.place);
        for flaw in access.flaws(timing.code) {
            let key = (flaw.kind, place.ok_or(index), flaw.premises.is_empty(), flaw.group.is_some());
            sets.entry(key).or_default().push((index, flaw.excess()));
        }
    }
    let mut findings = Vec::new();
    for ((kind, place, is_sure, _), set) in sets {
        let Some(&(worst, _)) = set.iter().rev().max_by_key(|(_, excess)| *excess) else { continue };
        let mut rows: Vec<RowIndex> =
            set.iter().flat_map(|&(index, _)| derived.merged[index].rows.iter().copied()).collect();
        rows.sort_unstable();
        let weight = Weight::of(timing, &rows);
        let (share, is_grave) = match (kind, set.iter().map(|(_, excess)| *excess).sum()) {
            (AccessIssueKind::BankConflict, Some(extra)) => {
                let share = derived.cu_share(extra).unwrap_or(0.0);
                (share, share >= WARNING_SHARE)
            }
            _ => (weight.own + weight.caused, weight.is_grave() && kind != AccessIssueKind::IdleLanes),
        };
        if share >= derived::COSTLY_SHARE && (is_sure || weight.own + weight.caused >= BACKING_SHARE) {
            let severity = if is_sure && is_grave { Severity::Warning } else { Severity::Information };
            let row = derived.merged[worst].rows[0];
            let cure = |index: usize| derived.merged[index].exact()?.fix.map(|fix| fix.change);
            let alike = set.iter().filter(|&&(index, _)| cure(index) == cure(worst));
            let cured = alike.map(|&(index, _)| derived.merged[index].rows.len()).sum();
            let kind = FindingKind::DerivedAccess {
                kind,
                access: worst,
                instructions: rows.len(),
                first: rows[0],
                cured,
                share,
            };
            findings.push(Finding::new(kind, severity, place.ok(), share).on(row).along(&timing.code.rows[row].chain));
        }
    }
    findings
}
