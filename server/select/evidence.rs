//! Which findings a kernel's captures could have shown.

use super::kernel_capture::KernelCapture;
use super::kernel_profile::KernelProfile;
use crate::gpu::Space;
use crate::profile::accesses::AccessIssueKind;
use crate::profile::derived::{DerivedAccess, DerivedAccesses, Knowledge};
use crate::profile::findings::FindingCode;
use crate::source::RecordedLine;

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
    pub(super) fn rules_out(&self, code: FindingCode, place: Option<&RecordedLine>) -> bool {
        let FindingCode::Access(kind) = code else { return self.can_tell(code) };
        if self.unrepresentative.is_some() {
            return false;
        }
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

    /// Whether the captures hold what such a finding rests on.
    pub fn can_tell(&self, code: FindingCode) -> bool {
        if code.is_about_cost() && self.unrepresentative.is_some() {
            return false;
        }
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
            FindingCode::MemoryWait | FindingCode::BarrierWait => {
                !self.costs.is_distorted() && self.costs.timing().waits.is_some()
            }
            FindingCode::RegisterSpill => !self.costs.is_distorted() && self.costs.kernel().metadata.is_some(),
            // A share rises when other lines get faster, so a hot line coming or going is no news.
            _ => false,
        }
    }
}
