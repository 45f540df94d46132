//! Which findings of one profile are gone in another.
//!
//! A finding is gone only if it was shown, the other captures could have shown it, and its own cycles or conflicts fell.
//! Cost that merely moved to another line, or that shrank as a share because the rest grew, is no cure. Read backwards,
//! the same rule tells which findings appeared.

use super::diff::{Change, NOTABLE};
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::findings::{Finding, FindingCode};
use crate::kernel::profile::KernelProfile;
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
            if !remains && self.was_shown(found) && found.is_cured(self, place.as_ref()) {
                gone.push((index, place.clone()));
            }
        }
        gone
    }

    fn key(&self, found: &Finding) -> (FindingCode, Option<RecordedLine>) {
        let follow = |place| found.capture.sources.translate(place, &self.to.costs.sources, self.alignments);
        (found.code, found.place.as_ref().and_then(follow))
    }

    /// A line displays only its most specific finding.
    fn was_shown(&self, own: &Finding) -> bool {
        !self.from.findings.iter().any(|other| {
            let is_beside = other.place == own.place && (own.place.is_some() || other.row == own.row);
            is_beside && other.code.replaces(own.code)
        })
    }

    /// The instructions of a line in `to`.
    pub fn rows(&self, place: Option<&RecordedLine>) -> &[RowIndex] {
        place.and_then(|place| self.to.costs.placement.lines.get(place)).map_or(&[], |line| &line.rows)
    }

    /// Whether a finding's share, taken as cycles, fell notably to `now`, and the kernel's cycles of that kind by at
    /// least half as much.
    pub fn has_left_the_kernel(&self, finding: &Finding, now: f64, of_kind: fn(Timing<'_>) -> f64) -> bool {
        let Some(old) = finding.weight else { return false };
        let own = self.cycles.times(Change { old, new: now });
        let [old, new] = [self.from, self.to].map(|profile| of_kind(profile.costs.timing()));
        own.delta() < -NOTABLE * own.old && self.cycles.times(Change { old, new }).delta() <= own.delta() / 2.0
    }
}

pub fn cause_share(timing: Timing<'_>, counts: fn(Cause) -> bool) -> f64 {
    let causes = timing.tally(&timing.kernel.rows).split.ranked();
    timing.kernel.share(causes.into_iter().filter(|(cause, _)| counts(*cause)).map(|(_, cost)| cost).sum())
}
