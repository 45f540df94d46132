//! Findings about line information that is absent, or too coarse to be of use.

use super::{Finding, FindingKind, Severity};
use crate::analysis::lines::attribution::Attributions;
use crate::analysis::lines::placement::Placement;
use crate::analysis::lines::timing::Timing;
use crate::source::Chain;
use crate::trace::RowIndex;

/// A kernel of fewer instructions can honestly be one statement.
const COARSE_INSTRUCTIONS: usize = 32;

pub fn of_line_info(timing: Timing<'_>, placement: &Placement, attributions: &Attributions) -> Option<Finding> {
    let kernel = timing.kernel;
    let mapped = placement.mapped_share(kernel);
    if mapped < 0.5 {
        return Some(Finding::new(FindingKind::NoLineInfo { mapped }, Severity::Information, None, 1.0));
    }
    let (chain, rows) = coarse_chain(timing, placement)?;
    let attribution = attributions.of(rows[0])?;
    let cost = rows.iter().map(|&row| timing.code.cost(row)).sum();
    let place = Some(&attribution.place).filter(|_| !attribution.is_system);
    let kind = FindingKind::CoarseLineInfo { instructions: rows.len(), of: instruction_count(placement), cost };
    Some(Finding::new(kind, Severity::Information, place, kernel.share(cost)).along(chain))
}

/// The chain that over half of the kernel's instructions share, with those instructions.
pub(super) fn coarse_chain<'a>(timing: Timing<'_>, placement: &'a Placement) -> Option<&'a (Chain, Vec<RowIndex>)> {
    let instructions = instruction_count(placement);
    // Rows without addresses are samples, and so not all of a kernel's instructions.
    if instructions < COARSE_INSTRUCTIONS || !timing.code.has_addresses {
        return None;
    }
    placement.chains.iter().find(|(_, rows)| rows.len() * 2 > instructions)
}

fn instruction_count(placement: &Placement) -> usize {
    placement.chains.iter().map(|(_, rows)| rows.len()).sum()
}
