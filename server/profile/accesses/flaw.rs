//! The thresholds at which an access becomes a finding. `docs/addresses.md` lists them for users.

use super::Group;
use crate::gpu::Space;
use crate::gpu::Target;

/// Requests may be this many times the ideal.
const REQUEST_FACTOR: u64 = 2;
const CONFLICT_DEGREE: u32 = 2;
/// One in this many executions.
const MISALIGNED_ONE_IN: u64 = 4;
/// At most one in this many lanes is active.
const ACTIVE_ONE_IN: u64 = 4;
/// Lanes on one address in an average execution. Random keys over 64 bins give about 4.
const CROWD: u64 = 8;

/// In the order in which they explain an access that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FlawKind {
    AtomicContention,
    Uncoalesced,
    Misaligned,
    BankConflict,
    IdleLanes,
}

impl FlawKind {
    pub fn code(self) -> &'static str {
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
pub struct Flaw {
    pub kind: FlawKind,
    /// Requests, LDS cycles or instructions that the ideal access would save, over all executions.
    pub excess: u64,
    /// How many times the ideal's work an average execution takes. It does not grow with the trace.
    pub factor: f64,
}

pub(super) fn find(group: &Group) -> Vec<Flaw> {
    if group.target.as_ref().and_then(Target::family).is_none() || group.kind().space == Space::Lanes {
        return Vec::new();
    }
    let (totals, lanes) = (&group.totals, group.lanes() as u64);
    let (executions, wasted) = (totals.executions, totals.requests - totals.ideal);
    let flaw = |kind, excess: u64, ideal: u64| Flaw { kind, excess, factor: 1.0 + excess as f64 / ideal.max(1) as f64 };
    let mut flaws = Vec::new();
    if totals.crowd >= CROWD * executions && !group.elected {
        flaws.push(flaw(FlawKind::AtomicContention, totals.crowd - executions, executions));
    }
    if totals.requests > REQUEST_FACTOR * totals.ideal {
        flaws.push(flaw(FlawKind::Uncoalesced, wasted, totals.ideal));
    }
    if totals.misaligned * MISALIGNED_ONE_IN >= executions {
        flaws.push(flaw(FlawKind::Misaligned, totals.misaligned, executions.max(totals.ideal)));
    }
    if totals.degree >= CONFLICT_DEGREE {
        let first = &group.executions[0].lanes;
        let phases: usize = group.ruler.passes(first).map(|(rule, _)| rule.phases(first.count()).count()).sum();
        flaws.push(flaw(FlawKind::BankConflict, totals.extra, executions * phases as u64));
    }
    // One lane that acts for its wave is an idiom, not a waste.
    if totals.active * ACTIVE_ONE_IN <= executions * lanes && totals.most_active > 1 && !group.half_recorded {
        let needed = totals.active.div_ceil(lanes);
        let factor = lanes as f64 / totals.mean_active();
        flaws.push(Flaw { kind: FlawKind::IdleLanes, excess: executions.saturating_sub(needed), factor });
    }
    flaws
}
