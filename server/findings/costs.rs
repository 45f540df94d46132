//! Findings about where the cycles go: hot lines, waits for memory and at barriers, and spills.

use std::collections::BTreeMap;

use super::line_info::coarse_chain;
use super::{EXPOSED_SHARE, Finding, FindingKind, IsSystem, Relation, Severity, Weight, is_noise};
use crate::analysis::lines::attribution::Attributions;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::placement::Placement;
use crate::analysis::lines::timing::{Timing, WaitDistance};
use crate::gpu::Cycles;
use crate::source::RecordedLine;
use crate::trace::RowIndex;

const HOT_SHARE: f64 = 0.2;
const CAUSED_SHARE: f64 = 0.1;

pub fn of_costs(
    timing: Timing<'_>,
    placement: &Placement,
    attributions: &Attributions,
    is_system: IsSystem<'_>,
) -> Vec<Finding> {
    // A line that holds most of the kernel does not say which load or spill is meant.
    let coarse = coarse_chain(timing, placement).map_or(&[][..], |(_, rows)| rows);
    let has_line = |row: &RowIndex| {
        attributions.of(*row).is_some_and(|attribution| !attribution.is_system) && coarse.binary_search(row).is_err()
    };
    let mut findings = Vec::new();
    for attribution in attributions.all.iter().filter(|attribution| !attribution.is_system) {
        let place = &attribution.place;
        let rows: Vec<RowIndex> = attribution.rows.iter().copied().filter(has_line).collect();
        findings.extend(spill(timing, Some(place), &rows));
        findings.extend(memory_wait(timing, attributions, Some(place), &rows));
        findings.extend(barrier_wait(timing, attributions, Some(place), &rows));
        findings.extend(hot_line(timing, place, &attribution.rows));
    }

    // A helper's line that is hot through many callers, none of them hot alone, answers for itself.
    let mut helpers: BTreeMap<&RecordedLine, Vec<RowIndex>> = BTreeMap::new();
    let is_flagged = |row| {
        attributions.of(row).is_some_and(|attribution| {
            findings.iter().any(|finding| finding.place.as_ref() == Some(&attribution.place))
        })
    };
    for (chain, rows) in placement.chains.iter().filter(|(_, rows)| has_line(&rows[0]) && !is_flagged(rows[0])) {
        if let Some(place) = chain.places().find(|place| !is_system(&place.file)) {
            helpers.entry(place).or_default().extend(rows);
        }
    }
    for (place, rows) in helpers {
        findings
            .extend(memory_wait(timing, attributions, Some(place), &rows).or_else(|| hot_line(timing, place, &rows)));
    }

    let mut without_line: Vec<RowIndex> = timing.kernel.rows.iter().copied().filter(|row| !has_line(row)).collect();
    without_line.sort_unstable();
    findings.extend(spill(timing, None, &without_line));
    for operations in by_wait(timing, &without_line).values() {
        findings.extend(memory_wait(timing, attributions, None, operations));
    }
    for late in by_barrier(timing, &without_line).values() {
        findings.extend(barrier_wait(timing, attributions, None, late));
    }
    findings
}

/// Groups memory operations by the wait that charges each of them most. Where no line holds the loads of a tile
/// together, the wait that they share does.
fn by_wait(timing: Timing<'_>, rows: &[RowIndex]) -> BTreeMap<RowIndex, Vec<RowIndex>> {
    let mut groups: BTreeMap<RowIndex, Vec<RowIndex>> = BTreeMap::new();
    for &row in rows {
        if let Some(link) = timing.retired_by(&[row]).max_by_key(|link| link.charged) {
            groups.entry(link.row).or_default().push(row);
        }
    }
    groups
}

/// Likewise groups the instructions that make waves late, by the barrier that each delays most.
fn by_barrier(timing: Timing<'_>, rows: &[RowIndex]) -> BTreeMap<RowIndex, Vec<RowIndex>> {
    let mut groups: BTreeMap<RowIndex, Vec<RowIndex>> = BTreeMap::new();
    for &row in rows {
        if let Some(delay) = timing.delays(&[row]).max_by_key(|delay| delay.charged) {
            groups.entry(delay.row).or_default().push(row);
        }
    }
    groups
}

fn barrier_wait(
    timing: Timing<'_>,
    attributions: &Attributions,
    place: Option<&RecordedLine>,
    rows: &[RowIndex],
) -> Option<Finding> {
    let waits = timing.waits?;
    let mut by_barrier: BTreeMap<RowIndex, Cycles> = BTreeMap::new();
    for delay in timing.delays(rows) {
        *by_barrier.entry(delay.row).or_default() += delay.charged;
    }
    let (&barrier, _) = by_barrier.iter().max_by_key(|&(_, charged)| charged)?;
    let delays: Cycles = by_barrier.values().copied().sum();
    let share = timing.covered_share(delays);
    let hidden_part = |(&row, charged): (&RowIndex, &Cycles)| {
        let waiting = waits.barriers.by_row.get(&row).map_or(Cycles::ZERO, |barrier| barrier.waiting);
        charged.share_of(delays) * waits.rows[row].hidden.share_of(waiting).min(1.0)
    };
    let hidden: f64 = by_barrier.iter().map(hidden_part).sum();
    if share < CAUSED_SHARE
        || share * (1.0 - hidden) < EXPOSED_SHARE
        || is_noise(timing, delays, timing.code.totals(barrier).hits)
    {
        return None;
    }
    let worst = rows.iter().copied().max_by_key(|&row| waits.rows[row].delayed())?;
    let instructions = rows.iter().filter(|&&row| waits.rows[row].delayed().0 > 0).count();
    let kind = FindingKind::BarrierWait { share, hidden, barrier, instructions };
    let mut finding = Finding::new(kind, Severity::Information, place, share).on(worst);
    finding.related.extend(attributions.of(barrier).map(|barrier| (Relation::Barrier, barrier.place.clone())));
    Some(finding.along(&timing.code.rows[worst].chain))
}

fn hot_line(timing: Timing<'_>, place: &RecordedLine, rows: &[RowIndex]) -> Option<Finding> {
    let tally = timing.tally(rows);
    // No edit to the first line or to a closing brace shortens the wave's start or end.
    let unavoidable = [Cause::WaveStart, Cause::WaveEnd];
    let cost = tally.cost - unavoidable.into_iter().map(|cause| tally.split.get(cause)).sum();
    let share = timing.kernel.share(cost);
    if share < HOT_SHARE || timing.exposed_share(&tally) < EXPOSED_SHARE || is_noise(timing, cost, tally.executions) {
        return None;
    }
    let (cause, _) = tally.split.ranked().into_iter().find(|(cause, _)| !unavoidable.contains(cause))?;
    let kind = FindingKind::HotLine { cost, cause, unavoidable: tally.cost - cost };
    let finding = Finding::new(kind, Severity::Hint, Some(place), share);
    let costliest = rows.iter().copied().max_by_key(|&row| timing.code.cost(row))?;
    Some(finding.on(costliest).along(&timing.code.rows[costliest].chain))
}

fn memory_wait(
    timing: Timing<'_>,
    attributions: &Attributions,
    place: Option<&RecordedLine>,
    rows: &[RowIndex],
) -> Option<Finding> {
    // A line can hold operations of several kinds. The finding is about the kind that is waited for most.
    let mut by_kind: BTreeMap<Cause, Vec<RowIndex>> = BTreeMap::new();
    for &row in rows.iter().filter(|&&row| timing.caused(&[row]).0 > 0) {
        by_kind.entry(Cause::waiting_for(&timing.code.rows[row].instruction)).or_default().push(row);
    }
    let (&cause, rows) = by_kind.iter().max_by_key(|(_, rows)| timing.caused(rows))?;
    let tally = timing.tally(rows);
    let share = timing.covered_share(tally.caused);
    let waits = timing.retired_by(rows).map(|link| link.count).max().unwrap_or(0);
    let exposed = timing.covered_share(tally.caused - tally.caused_hidden);
    if share < CAUSED_SHARE || exposed < EXPOSED_SHARE || is_noise(timing, tally.caused, waits) {
        return None;
    }
    let worst = rows.iter().copied().max_by_key(|&row| timing.caused(&[row]))?;
    let kind = FindingKind::MemoryWait {
        share,
        hidden: tally.caused_hidden.share_of(tally.caused),
        distance: WaitDistance::of(timing.retired_by(rows)),
        cause,
        operations: rows.len(),
        wait: timing.retired_by(&[worst]).max_by_key(|link| link.charged)?.row,
    };
    let mut finding = Finding::new(kind, Severity::Information, place, share).on(worst);
    let mut waiting: BTreeMap<&RecordedLine, Cycles> = BTreeMap::new();
    for link in timing.retired_by(rows).filter(|link| link.charged.0 > 0) {
        if let Some(wait) = attributions.of(link.row) {
            *waiting.entry(&wait.place).or_default() += link.charged;
        }
    }
    let mut waiting: Vec<_> = waiting.into_iter().collect();
    waiting.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
    finding.related.extend(waiting.into_iter().take(3).map(|(place, _)| (Relation::Wait, place.clone())));
    Some(finding.along(&timing.code.rows[worst].chain))
}

fn spill(timing: Timing<'_>, place: Option<&RecordedLine>, rows: &[RowIndex]) -> Option<Finding> {
    let metadata =
        timing.kernel.metadata.as_ref().filter(|metadata| metadata.vgpr_spills > 0 || metadata.sgpr_spills > 0)?;
    let is_scratch = |row: &RowIndex| timing.costs.causes[*row] == Cause::Scratch && timing.code.cost(*row).0 > 0;
    let rows: Vec<RowIndex> = rows.iter().copied().filter(is_scratch).collect();
    let chain = &timing.code.rows[*rows.first()?].chain;
    let weight = Weight::of(timing, &rows);
    let share = weight.own + weight.caused;
    let severity = if weight.is_grave() { Severity::Warning } else { Severity::Information };
    let kind = FindingKind::RegisterSpill {
        instructions: rows.len(),
        vgprs: metadata.vgpr_spills,
        sgprs: metadata.sgpr_spills,
    };
    Some(Finding::new(kind, severity, place, share).on(rows[0]).along(chain))
}
