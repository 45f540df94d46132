//! Most of a kernel's instructions share one line.

use super::no_line_info::too_few_lines;
use super::words::{Words, advice::LISTING};
use super::{Finding, Rule, Subject, Topic};
use crate::kernel::capture::KernelCapture;
use crate::kernel::evidence::Gap;
use crate::source::Chain;
use crate::text::format::{grouped, percent};
use crate::trace::RowIndex;

/// A kernel of fewer instructions can honestly be one statement.
const COARSE_INSTRUCTIONS: usize = 32;

pub(super) const RULE: Rule = Rule {
    name: "coarse-line-info",
    topic: Topic::Cost,
    find: |subject| find(subject).into_iter().collect(),
    gap: |profile, _| {
        let sampled = profile.evidence.trace.filter(|_| !profile.costs.code().has_addresses);
        sampled.or(profile.evidence.instructions).or(too_few_lines(&profile.costs).map(|_| Gap::NoLines))
    },
    has_fallen: None,
};

fn find(&Subject { code, profile, costs, timing, .. }: &Subject<'_>) -> Option<Finding> {
    let (chain, rows) = coarse_chain(costs).filter(|_| too_few_lines(costs).is_none())?;
    let line = profile.attributions.of(rows[0])?;
    let share = timing.kernel.share(rows.iter().map(|&row| timing.code.cost(row)).sum());
    let (some, all, cost) = (grouped(rows.len() as u64), grouped(instruction_count(costs) as u64), percent(share));
    let place = Some(&line.place).filter(|_| !line.is_system);
    let finding = Finding::new(code, costs, place, move |Words { kernel, .. }| {
        format!(
            "Line information is coarse: {some} of {kernel}'s {all} instructions, and {cost} of its cost, share one line. {LISTING}"
        )
    });
    Some(Finding { weight: Some(share), ..finding }.along(chain))
}

/// The chain that over half of the kernel's instructions share, with those instructions.
pub fn coarse_chain(costs: &KernelCapture) -> Option<&(Chain, Vec<RowIndex>)> {
    let instructions = instruction_count(costs);
    // Rows without addresses are samples, and so not all of a kernel's instructions.
    let can_tell = instructions >= COARSE_INSTRUCTIONS && costs.code().has_addresses;
    costs.placement.chains.iter().find(|(_, rows)| can_tell && rows.len() * 2 > instructions)
}

fn instruction_count(costs: &KernelCapture) -> usize {
    costs.placement.chains.iter().map(|(_, rows)| rows.len()).sum()
}
