//! What changed between a kernel and its baseline, and which findings the captures could have shown.

use super::kernel_capture::KernelCapture;
use super::kernel_profile::{Comparison, KernelProfile, LocatedFinding};
use crate::gpu::Space;
use crate::profile::accesses::AccessIssueKind;
use crate::profile::derived::{DerivedAccess, DerivedAccesses, Knowledge};
use crate::profile::diff::{self, Change, Diff, ScopeChange};
use crate::profile::findings::FindingCode;
use crate::source::{AlignmentCache, RecordedLine};
use crate::trace::Unit;

/// `None` when the two were measured in ways that cannot be compared.
pub fn compare(old: &KernelProfile, new: &KernelProfile, alignments: &AlignmentCache) -> Option<Comparison> {
    if !new.is_comparable(old) {
        return None;
    }
    let follow = |place: &RecordedLine| old.costs.sources.translate(place, &new.costs.sources, alignments);
    let mut diff = Diff::new(old.costs.kernel(), new.costs.kernel(), &follow);
    // Without instructions, the lifetimes of the marked waves stand for the cost.
    if new.costs.kernel().cost.0 == 0
        && let (Some(before), Some(after)) = (old.costs.scopes(), new.costs.scopes())
    {
        diff.kernel = Change { old: before.wave_time.per(before.waves), new: after.wave_time.per(after.waves) };
    }

    let key = |found: &LocatedFinding| (found.finding.code(), new.place_of(found, alignments));
    let old_keys: Vec<_> = old.findings.iter().map(key).collect();
    let new_keys: Vec<_> = new.findings.iter().map(key).collect();
    let mut cured = Vec::new();
    for (found, key @ (code, place)) in old.findings.iter().zip(&old_keys) {
        if !new_keys.contains(key) && new.rules_out(*code, place.as_ref()) {
            cured.push((found.clone(), place.clone()));
        }
    }
    let all: Vec<_> = cured.iter().map(|(found, place)| (found.finding.code(), place.clone())).collect();
    cured.retain(|(found, place)| !all.iter().any(|(code, at)| at == place && code.replaces(found.finding.code())));
    let mut appeared = Vec::new();
    for (index, (found, key)) in new.findings.iter().zip(&new_keys).enumerate() {
        if !old_keys.contains(key) && old.rules_out(key.0, old.place_of(found, alignments).as_ref()) {
            appeared.push(index);
        }
    }
    let scopes = scope_changes(old, new).unwrap_or_default();
    Some(Comparison { baseline: old.costs.clone(), diff, scopes, cured, appeared })
}

fn scope_changes(old: &KernelProfile, new: &KernelProfile) -> Option<Vec<ScopeChange>> {
    let before = old.current(&old.scopes)?;
    let after = new.current(&new.scopes)?;
    if before.is_same_capture(after) || before.kernel().instrumentation != after.kernel().instrumentation {
        return None;
    }
    Some(diff::scopes(before.scopes()?, after.scopes()?))
}

impl KernelProfile {
    /// The derived accesses that could have an issue of this kind: on a line, or else in the whole kernel.
    fn derived_candidates<'a>(
        &'a self,
        kind: AccessIssueKind,
        place: Option<&'a RecordedLine>,
    ) -> impl Iterator<Item = &'a DerivedAccess> {
        let code = self.costs.code();
        let merged =
            self.costs.derived().filter(|_| !self.costs.is_distorted()).into_iter().flat_map(|derived| &derived.merged);
        merged.filter(move |access| {
            let row = &code.rows[access.rows[0]];
            row.instruction.memory.is_some_and(|memory| kind.applies_to(memory.kind()))
                && place.is_none_or(|place| row.chain.places().any(|own| own == place))
        })
    }

    fn has_judged_recording(&self) -> bool {
        let recorded = self.current(&self.accesses).and_then(KernelCapture::recorded);
        recorded.is_some_and(|accesses| accesses.groups.iter().any(|group| group.totals.judged > 0))
    }

    /// Whether the captures show that a line is free of something. An issue that is merely cheap, or that
    /// hides behind unknown lanes, is not gone.
    fn rules_out(&self, code: FindingCode, place: Option<&RecordedLine>) -> bool {
        let FindingCode::Access(kind) = code else { return self.can_tell(code) };
        let is_clean = |access: &DerivedAccess| match &access.lanes {
            Knowledge::Exact(group) => {
                group.totals.judged > 0
                    && !group.has(kind)
                    && (kind != AccessIssueKind::Misaligned || group.kind().space == Space::Lds)
            }
            Knowledge::Inactive => true,
            Knowledge::Runs(_) | Knowledge::Unknown(_) => false,
        };
        // An access that has left its line may have moved anywhere.
        let place = place.filter(|&place| self.derived_candidates(kind, Some(place)).next().is_some());
        self.has_judged_recording()
            || (self.costs.derived().is_some()
                && !self.costs.is_distorted()
                && self.derived_candidates(kind, place).all(is_clean))
    }

    /// A finding's line in the terms of `costs`.
    fn place_of(&self, found: &LocatedFinding, alignments: &AlignmentCache) -> Option<RecordedLine> {
        found.capture.sources.translate(found.finding.place.as_ref()?, &self.costs.sources, alignments)
    }

    /// Whether the captures hold what such a finding rests on.
    pub fn can_tell(&self, code: FindingCode) -> bool {
        match code {
            FindingCode::Access(kind) => {
                let is_judged = |access: &DerivedAccess| {
                    access.may_raise_findings() && access.exact().is_some_and(|group| group.totals.judged > 0)
                };
                let is_weighed =
                    |derived: &DerivedAccesses| kind != AccessIssueKind::BankConflict || derived.cu_time.is_some();
                let mut candidates = self.derived_candidates(kind, None).peekable();
                let has_none = candidates.peek().is_none();
                self.has_judged_recording()
                    || self
                        .costs
                        .derived()
                        .is_some_and(|derived| has_none || (is_weighed(derived) && candidates.all(is_judged)))
            }
            FindingCode::UnbalancedScope => {
                self.current(&self.scopes).is_some_and(|capture| capture.scopes().is_some())
            }
            FindingCode::MemoryWait => !self.costs.is_distorted() && self.costs.timing().waits.is_some(),
            FindingCode::RegisterSpill => !self.costs.is_distorted() && self.costs.kernel().metadata.is_some(),
            // A share rises when other lines get faster, so a hot line coming or going is no news.
            _ => false,
        }
    }

    /// Whether both were measured in a way that can be compared. Sample counts cannot: they follow the
    /// sampling interval and the length of the run.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let kind = |profile: &Self| (profile.costs.summary.unit, profile.costs.kernel().cost.0 > 0);
        kind(self) == kind(other) && kind(self).0 == Unit::Cycles
    }
}
