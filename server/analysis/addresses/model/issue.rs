//! The thresholds at which an access becomes a finding. `docs/addresses.md` lists them for users.

use super::measure::{AccessModel, CostRule};
use super::tally::AccessTotals;
use crate::gpu::{AccessKind, Direction, Space};

const CONFLICT_DEGREE: u32 = 2;
/// One in this many executions, outside LDS.
const MISALIGNED_ONE_IN: u64 = 4;
/// At most one in this many lanes is active.
const ACTIVE_ONE_IN: u64 = 4;
/// Lanes on one address in an average execution. Random keys over 64 bins give about 4.
const CONTENDED_LANES: u64 = 8;

/// In the order in which they explain an access that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessIssueKind {
    AtomicContention,
    Uncoalesced,
    Misaligned,
    BankConflict,
    IdleLanes,
}

impl AccessIssueKind {
    /// Whether an access of some kind can have this issue at all.
    pub fn applies_to(self, kind: AccessKind) -> bool {
        match self {
            _ if kind.space == Space::Lanes => false,
            Self::AtomicContention => kind.direction == Direction::Atomic,
            Self::Uncoalesced => kind.space != Space::Lds,
            Self::BankConflict => kind.space == Space::Lds,
            Self::Misaligned | Self::IdleLanes => true,
        }
    }

    pub const fn code(self) -> &'static str {
        match self {
            Self::AtomicContention => "atomic-contention",
            Self::Uncoalesced => "uncoalesced",
            Self::Misaligned => "misaligned",
            Self::BankConflict => "bank-conflict",
            Self::IdleLanes => "idle-lanes",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AccessIssue {
    pub kind: AccessIssueKind,
    /// Requests, LDS cycles or instructions that the ideal access would save, over all executions.
    pub excess: u64,
    /// How many times the ideal's work an average execution takes. It does not grow with the trace.
    pub factor: f64,
}

/// What is known of an access besides its sums.
pub(super) struct Circumstances {
    pub lanes: usize,
    /// One lane acts for the wave, although all were recorded.
    pub elected: bool,
    /// Some active lanes have no address, or some lanes with an address may be inactive.
    pub mask_is_uncertain: bool,
}

pub(super) fn find(model: &AccessModel, totals: &AccessTotals, known: &Circumstances) -> Vec<AccessIssue> {
    if matches!(model.rule, CostRule::UnknownTarget | CostRule::Permute { .. }) {
        return Vec::new();
    }
    let lanes = known.lanes as u64;
    let executions = totals.executions;
    let wasted = totals.requests - totals.ideal;
    let issue =
        |kind, excess: u64, ideal: u64| AccessIssue { kind, excess, factor: 1.0 + excess as f64 / ideal.max(1) as f64 };
    let mut issues = Vec::new();
    if totals.lanes_per_address >= CONTENDED_LANES * executions && !known.elected {
        issues.push(issue(AccessIssueKind::AtomicContention, totals.lanes_per_address - executions, executions));
    }
    if totals.is_uncoalesced() {
        issues.push(issue(AccessIssueKind::Uncoalesced, wasted, totals.ideal));
    }
    // In LDS, even one misaligned execution has no verdict on its banks, and so must not pass as conflict-free.
    let one_in = if model.kind.space == Space::Lds { executions } else { MISALIGNED_ONE_IN };
    if totals.misaligned.saturating_mul(one_in) >= executions {
        issues.push(issue(AccessIssueKind::Misaligned, totals.misaligned, executions.max(totals.ideal)));
    }
    if totals.degree >= CONFLICT_DEGREE {
        issues.push(issue(AccessIssueKind::BankConflict, totals.extra, executions * model.phases(known.lanes)));
    }
    // One lane that acts for its wave is an idiom, not a waste.
    if totals.active * ACTIVE_ONE_IN <= executions * lanes && totals.most_active > 1 && !known.mask_is_uncertain {
        let needed = totals.active.div_ceil(lanes);
        let factor = lanes as f64 / totals.mean_active();
        issues.push(AccessIssue {
            kind: AccessIssueKind::IdleLanes,
            excess: executions.saturating_sub(needed),
            factor,
        });
    }
    issues
}
