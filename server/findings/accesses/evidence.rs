//! Whether a kernel's lane addresses could show an issue, and whether they show it gone.

use crate::analysis::addresses::derived::{Blocker, DerivedAccess, Knowledge};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};
use crate::gpu::{AccessKind, Space};
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::cures::Transition;
use crate::kernel::compare::diff::Change;
use crate::kernel::evidence::Gap;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::trace::Row;

/// The accesses that could have an issue of this kind, each with its first instruction.
fn candidates(profile: &KernelProfile, kind: AccessIssueKind) -> impl Iterator<Item = (&DerivedAccess, &Row)> {
    let merged = profile.costs.derived().into_iter().flat_map(|derived| &derived.merged);
    merged.map(|access| (access, &profile.costs.code().rows[access.rows[0]])).filter(move |(access, row)| {
        let may_be_in_lds = matches!(access.lanes, Knowledge::Unknown(Blocker::Aperture(_)));
        row.instruction.memory.is_some_and(|memory| {
            kind.applies_to(memory.kind())
                || (may_be_in_lds && kind.applies_to(AccessKind { space: Space::Lds, ..memory.kind() }))
        })
    })
}

fn has_recording_for(profile: &KernelProfile, kind: AccessIssueKind) -> bool {
    let recorded = profile.current(&profile.accesses).and_then(KernelCapture::recorded);
    let mut groups = recorded.into_iter().flat_map(|accesses| &accesses.groups);
    groups.any(|group| group.totals.judged > 0 && !group.is_sample() && kind.applies_to(group.kind()))
}

/// Every access must be judged, by its recorded addresses or by its derived ones.
pub fn gap(profile: &KernelProfile, kind: AccessIssueKind) -> Option<Gap> {
    let capture = &profile.costs;
    if let Some(gap) = profile.evidence.address_files {
        return Some(gap);
    }
    let Some(derived) = capture.derived() else {
        let gap = profile.evidence.trace.or(profile.evidence.instructions).unwrap_or(Gap::UnknownLanes);
        return (!has_recording_for(profile, kind)).then_some(gap);
    };
    let recorded = &profile.evidence.recorded;
    let mut open = candidates(profile, kind).filter(|(_, row)| !recorded.cover(row)).map(|(access, _)| access);
    if profile.evidence.is_distorted {
        return open.next().map(|_| Gap::Distorted);
    }
    open.find_map(|access| {
        let Some(group) = access.exact().filter(|group| group.totals.judged > 0) else {
            return (!matches!(access.lanes, Knowledge::Inactive)).then_some(Gap::UnknownLanes);
        };
        if derived.cap.is_some() && access.replayed < access.executions {
            return Some(Gap::PartlyReplayed);
        }
        // Switching lanes off can leave gaps between the others, but cannot make them collide.
        let is_free_for_any_lanes = !group.has(kind)
            && group.kind().space != Space::Flat
            && !matches!(kind, AccessIssueKind::Uncoalesced | AccessIssueKind::IdleLanes);
        let is_conditional = access.flaw(capture.code(), kind).is_some_and(|flaw| !flaw.premises.is_empty());
        if group.is_sample() {
            Some(Gap::SomeExecutions)
        } else if is_free_for_any_lanes {
            None
        } else if is_conditional || !access.may_raise_findings() {
            Some(Gap::UnknownLanes)
        } else {
            let is_weighed = derived.cu_time.is_some() || capture.is_build();
            (kind == AccessIssueKind::BankConflict && !is_weighed).then_some(Gap::NoWaveList)
        }
    })
}

/// Whether the captures show that a line is free of an issue. One that is merely cheap, or that
/// hides behind unknown lanes, is not gone.
pub fn rules_out(profile: &KernelProfile, kind: AccessIssueKind, place: Option<&RecordedLine>) -> bool {
    if profile.evidence.unrepresentative.is_some() {
        return false;
    }
    if profile.costs.derived().is_none() {
        return has_recording_for(profile, kind);
    }
    let is_clean = |access: &DerivedAccess| match &access.lanes {
        Knowledge::Exact(group) => {
            group.totals.judged > 0
                && !group.is_sample()
                && !group.has(kind)
                && (kind != AccessIssueKind::Misaligned || group.kind().space == Space::Lds)
        }
        Knowledge::Inactive => true,
        Knowledge::Runs(_) | Knowledge::Unknown(_) => false,
    };
    let is_there = |row: &Row| row.chain.places().any(|own| Some(own) == place);
    // An access that has left its line may have moved anywhere.
    let has_left = !candidates(profile, kind).any(|(_, row)| is_there(row));
    let recorded = &profile.evidence.recorded;
    candidates(profile, kind)
        .filter(|(_, row)| has_left || is_there(row))
        .all(|(access, row)| recorded.cover(row) || (!profile.evidence.is_distorted && is_clean(access)))
}

/// Whether the kernel as a whole has less of an access issue, where both sides measure it in the same way.
pub fn has_less_excess(transition: &Transition<'_>, kind: AccessIssueKind) -> bool {
    for excess in [derived_excess, recorded_excess] {
        if let (Some(old), Some(new)) = (excess(transition.from, kind), excess(transition.to, kind))
            && old > 0.0
        {
            let change = transition.cycles.times(Change { old, new });
            return change.delta() < 0.0 && !change.is_noise();
        }
    }
    true
}

fn total_excess<'a>(groups: impl Iterator<Item = &'a AccessGroup>, kind: AccessIssueKind) -> f64 {
    groups.flat_map(|group| &group.issues).filter(|issue| issue.kind == kind).map(|issue| issue.excess as f64).sum()
}

/// For each cycle of the kernel's cost, so that it can be taken as a share.
fn derived_excess(profile: &KernelProfile, kind: AccessIssueKind) -> Option<f64> {
    let groups = profile.costs.derived()?.merged.iter().filter_map(|access| access.exact());
    Some(total_excess(groups, kind) / profile.costs.kernel().cost.0.max(1) as f64)
}

/// Likewise, although the addresses come from other waves than the cost.
fn recorded_excess(profile: &KernelProfile, kind: AccessIssueKind) -> Option<f64> {
    let capture = profile.current(&profile.accesses)?;
    let per_wave = total_excess(capture.recorded()?.groups.iter(), kind) / capture.scopes()?.waves.max(1) as f64;
    Some(per_wave / profile.costs.length().per_wave.max(1.0))
}
