//! The issues that a derived access has, or has if some premises hold.

use super::{DerivedAccess, Knowledge, Runs};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind, Pattern};
use crate::gpu::{Memory, Space};
use crate::trace::{Code, RowIndex};

/// Fewer runs than this are arrays that lanes take in turn, and not the rows of a column.
const COLUMN_RUNS: usize = 8;
/// Half of the smallest request. A shorter run that lies apart from the others is uncoalesced on any GPU.
const SHORT_RUN_BYTES: u64 = 32;

/// Something that the capture does not show, and that a flaw rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Premise {
    /// All lanes pass this test.
    Test(RowIndex),
    /// No bounds check replaces a lane's address.
    InBounds,
    BufferIsLarge,
    /// A flat pointer leads to global memory.
    Global,
    /// A distance that is set at run time is a bad one.
    Distance,
}

pub struct Flaw<'a> {
    pub kind: AccessIssueKind,
    /// The lanes under the premises. `None` when their distance is set at run time.
    pub group: Option<&'a AccessGroup>,
    /// Empty for a flaw that is sure.
    pub premises: Vec<Premise>,
}

impl Flaw<'_> {
    /// What the ideal access would save, where that is known.
    pub fn excess(&self) -> Option<u64> {
        self.group?.issues.iter().find(|issue| issue.kind == self.kind).map(|issue| issue.excess)
    }
}

impl DerivedAccess {
    /// The most telling first.
    pub fn flaws(&self, code: &Code) -> Vec<Flaw<'_>> {
        let Some(memory) = code.rows[self.rows[0]].instruction.memory else { return Vec::new() };
        if self.needs_full_wave {
            return Vec::new();
        }
        // Few lanes can equal one value, as when a wave elects one to act for it.
        if self.caveats.test.is_some_and(|test| code.rows[test].instruction.mnemonic().contains("_eq_")) {
            return Vec::new();
        }
        let mut premises: Vec<Premise> = self.caveats.guard.map(Premise::Test).into_iter().collect();
        premises.extend(self.caveats.may_be_out_of_range.then_some(Premise::BufferIsLarge));
        premises.extend((memory.space == Space::Flat).then_some(Premise::Global));
        let group = match (&self.lanes, &self.in_bounds) {
            (Knowledge::Exact(group), _) => group,
            (_, Some(group)) => {
                premises.push(Premise::InBounds);
                group
            }
            (Knowledge::Runs(runs), _) => {
                premises.insert(0, Premise::Distance);
                return column_issue(runs, memory)
                    .map(|kind| Flaw { kind, group: None, premises })
                    .into_iter()
                    .collect();
            }
            _ => return Vec::new(),
        };
        let flaw = |kind: AccessIssueKind| {
            let mut premises = premises.clone();
            match kind {
                // Lanes past a buffer's end would only be idle too.
                AccessIssueKind::IdleLanes => premises.retain(|&premise| premise != Premise::BufferIsLarge),
                // Compilers put an atomic on one address under a test that a single lane passes.
                AccessIssueKind::AtomicContention
                    if self.caveats.test.is_some() && group.pattern == Pattern::Broadcast =>
                {
                    return None;
                }
                _ => {}
            }
            Some(Flaw { kind, group: Some(group), premises })
        };
        group.issues.iter().filter_map(|issue| flaw(issue.kind)).collect()
    }

    pub fn flaw(&self, code: &Code, kind: AccessIssueKind) -> Option<Flaw<'_>> {
        self.flaws(code).into_iter().find(|flaw| flaw.kind == kind)
    }
}

/// What goes wrong when lanes walk down a column whose rows lie a bad distance apart.
fn column_issue(runs: &Runs, memory: Memory) -> Option<AccessIssueKind> {
    if !runs.is_symbolic() || !runs.separates_neighbours() || runs.masks.len() < COLUMN_RUNS {
        return None;
    }
    let width = u64::from(memory.width?);
    let is_short = |mask: &u64| runs.bytes.unwrap_or(u64::from(mask.count_ones()) * width) < SHORT_RUN_BYTES;
    match memory.space {
        Space::Lanes => None,
        Space::Lds => Some(AccessIssueKind::BankConflict),
        _ => runs.masks.iter().all(is_short).then_some(AccessIssueKind::Uncoalesced),
    }
}
