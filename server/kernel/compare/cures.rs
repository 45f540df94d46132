//! Which findings of one profile are gone in another.
//!
//! A finding is gone only if it was shown, the other captures could have shown it, and its own cycles or conflicts fell.
//! Cost that merely moved to another line, or that shrank as a share because the rest grew, is no cure. Read backwards,
//! the same rule tells which findings appeared.

use super::diff::{Change, NOTABLE};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};
use crate::analysis::lines::cause::Cause;
use crate::findings::{FindingCode, FindingKind, Weight};
use crate::kernel::profile::{KernelProfile, LocatedFinding};
use crate::source::{AlignmentCache, RecordedLine};
use crate::trace::RowIndex;

pub struct Transition<'a> {
    pub from: &'a KernelProfile,
    pub to: &'a KernelProfile,
    /// The kernel's measure in each, in this direction.
    pub cycles: Change,
    pub alignments: &'a AlignmentCache,
}

impl Transition<'_> {
    /// Indexes into the findings of `from`, each with its line in the terms of `to`.
    pub fn gone(&self) -> Vec<(usize, Option<RecordedLine>)> {
        let before: Vec<_> = self.from.findings.iter().map(|found| self.key(found)).collect();
        let after: Vec<_> = self.to.findings.iter().map(|found| self.key(found)).collect();
        let mut gone = Vec::new();
        for (index, (found, key)) in self.from.findings.iter().zip(&before).enumerate() {
            let (code, place) = key;
            // Without a line to follow, any new finding of its kind may be the same one.
            let may_have_moved = || after.iter().any(|other| other.0 == *code && !before.contains(other));
            let remains = after.contains(key) || (place.is_none() && may_have_moved());
            if !remains
                && self.was_shown(found)
                && self.to.rules_out(*code, place.as_ref(), self.alignments)
                && self.has_fallen(found, place.as_ref())
            {
                gone.push((index, place.clone()));
            }
        }
        gone
    }

    fn key(&self, found: &LocatedFinding) -> (FindingCode, Option<RecordedLine>) {
        let follow = |place| found.capture.sources.translate(place, &self.to.costs.sources, self.alignments);
        (found.finding.code(), found.finding.place.as_ref().and_then(follow))
    }

    /// A line displays only its most specific finding.
    fn was_shown(&self, found: &LocatedFinding) -> bool {
        let own = &found.finding;
        !self.from.findings.iter().map(|other| &other.finding).any(|other| {
            let is_beside = other.place == own.place && (own.place.is_some() || other.row == own.row);
            is_beside && other.code().replaces(own.code())
        })
    }

    fn has_fallen(&self, found: &LocatedFinding, place: Option<&RecordedLine>) -> bool {
        let timing = self.to.costs.timing();
        let line = place.and_then(|place| self.to.costs.placement.lines.get(place));
        let rows = line.map_or(&[][..], |line| &line.rows);
        match found.finding.kind {
            FindingKind::MemoryWait { share, .. } => {
                let own = Change { old: share, new: timing.covered_share(timing.caused(rows)) };
                self.has_left_the_kernel(own, &|profile| cause_share(profile, Cause::is_wait))
            }
            FindingKind::BarrierWait { share, .. } => {
                let own = Change { old: share, new: timing.covered_share(timing.tally(rows).delays) };
                self.has_left_the_kernel(own, &|profile| cause_share(profile, |cause| cause == Cause::Barrier))
            }
            FindingKind::RegisterSpill { .. } => {
                let own = Change { old: found.finding.rank, new: scratch_share(self.to, rows) };
                self.has_left_the_kernel(own, &|profile| scratch_share(profile, &profile.costs.kernel().rows))
            }
            FindingKind::Access { kind, .. } | FindingKind::DerivedAccess { kind, .. } => self.has_less_excess(kind),
            FindingKind::UnbalancedScope { .. } => true,
            _ => false,
        }
    }

    /// Whether a finding's share, taken as cycles, fell notably, and the kernel's cycles of that kind by at least half
    /// as much.
    fn has_left_the_kernel(&self, own: Change, share_of_kind: &dyn Fn(&KernelProfile) -> f64) -> bool {
        let own = self.cycles.times(own);
        let kind = self.cycles.times(Change { old: share_of_kind(self.from), new: share_of_kind(self.to) });
        own.delta() < -NOTABLE * own.old && kind.delta() <= own.delta() / 2.0
    }

    /// Whether the kernel as a whole has less of an access issue, where both sides measure it in the same way.
    fn has_less_excess(&self, kind: AccessIssueKind) -> bool {
        for excess in [derived_excess, recorded_excess] {
            if let (Some(old), Some(new)) = (excess(self.from, kind), excess(self.to, kind))
                && old > 0.0
            {
                let change = self.cycles.times(Change { old, new });
                return change.delta() < 0.0 && !change.is_noise();
            }
        }
        true
    }
}

fn cause_share(profile: &KernelProfile, counts: fn(Cause) -> bool) -> f64 {
    let timing = profile.costs.timing();
    let causes = timing.tally(&timing.kernel.rows).split.ranked();
    timing.kernel.share(causes.into_iter().filter(|(cause, _)| counts(*cause)).map(|(_, cost)| cost).sum())
}

/// Of the scratch instructions among `rows`, with the waiting that they cause.
fn scratch_share(profile: &KernelProfile, rows: &[RowIndex]) -> f64 {
    let timing = profile.costs.timing();
    let mut scratch: Vec<RowIndex> = rows.iter().copied().filter(|&row| timing.cause(row) == Cause::Scratch).collect();
    scratch.sort_unstable();
    let weight = Weight::of(timing, &scratch);
    weight.own + weight.caused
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
