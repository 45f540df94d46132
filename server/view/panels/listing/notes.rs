//! What explains an instruction or a loop in the listing, and which other instruction that points to.

use super::facts::Facts;
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::loop_mix::LoopMix;
use crate::analysis::schedule::wave_pass::{Delay, Link};
use crate::gpu::Cycles;
use crate::text::format::{VISIBLE_SHARE, percent};
use crate::trace::RowIndex;
use crate::view::accesses;
use crate::view::words::{build, labels, loops, verdict};

pub fn of_row(facts: &Facts<'_>, row: RowIndex) -> Vec<String> {
    let address = |row: RowIndex| format!("{:#x}", facts.row(row).vaddr.0);
    let share = |cycles: Cycles| percent(facts.timing.covered_share(cycles));
    let mut notes = Vec::new();
    if facts.timing.costs.causes[row] == Cause::Instrumentation {
        notes.push("instrumentation".to_owned());
    }
    let is_mostly_idle = facts.totals(row).idle.share_of(facts.totals(row).cost()) > 0.5;
    if facts.timing.idle_cause(row) == Cause::WaveStart && is_mostly_idle && facts.share(row) >= VISIBLE_SHARE {
        notes.push("mostly wave start".to_owned());
    }
    if let Some(operation) = awaited(facts, row) {
        let name = labels::operation(Cause::waiting_for(&facts.row(operation).instruction));
        notes.push(format!("waits for {name} at {}", address(operation)));
    }
    if let Some(late) = late(facts, row) {
        notes.push(format!("last wave held up at {}", address(late)));
    }
    if let Some(wait) = held_up(facts, row) {
        notes.push(format!("{} waiting for it at {}", share(facts.caused(row)), address(wait)));
    }
    if let Some(barrier) = delayed(facts, row) {
        notes.push(format!("{} waiting for it at barrier {}", share(facts.delayed(row)), address(barrier)));
    }
    if let Some((_, gap)) = facts.matrix_gap(row).filter(|(_, gap)| *gap >= VISIBLE_SHARE) {
        notes.push(format!("ends a matrix gap of {}", percent(gap)));
    }
    let at_costly_wait = facts.readiness(row).iter().filter(|ready| facts.share(ready.wait) >= VISIBLE_SHARE);
    notes.extend(at_costly_wait.max_by_key(|ready| facts.totals(ready.wait).cost()).copied().map(verdict::readiness));
    notes.extend(accesses::derived_at(facts.profile, row).map(|derived| derived.label()));
    notes
}

/// The figures of the loop that a row is the header of.
pub fn of_loop(facts: &Facts<'_>, row: RowIndex) -> Option<String> {
    let (index, found) = facts.loop_around(row).filter(|(_, found)| found.header == row)?;
    if facts.profile.is_build() {
        return Some(format!("loop · {}", build::mix(&LoopMix::new(facts.timing.code, found))));
    }
    Some(format!("loop · {}", loops::detail(facts.profile, &LoopFigures::new(facts.timing, index))))
}

/// The instruction that a row's text names first: a branch's target, or the other end of a wait or a barrier.
pub fn link(facts: &Facts<'_>, row: RowIndex) -> Option<RowIndex> {
    let ends = [awaited, late, held_up, delayed];
    facts.branch_target(row).or_else(|| ends.iter().find_map(|end| end(facts, row)))
}

/// The operation that a costly wait is mostly for.
fn awaited(facts: &Facts<'_>, row: RowIndex) -> Option<RowIndex> {
    heaviest_link(facts.waits_for(row)).filter(|_| facts.share(row) >= VISIBLE_SHARE)
}

/// The wait that a costly operation holds up most.
fn held_up(facts: &Facts<'_>, row: RowIndex) -> Option<RowIndex> {
    heaviest_link(facts.waited_at(row)).filter(|_| is_visible(facts, facts.caused(row)))
}

/// The instruction that does most to make the last wave late for a costly barrier.
fn late(facts: &Facts<'_>, row: RowIndex) -> Option<RowIndex> {
    let delays = facts.delayed_by(row);
    heaviest_delay(delays).filter(|_| is_visible(facts, delays.iter().map(|delay| delay.charged).sum()))
}

/// The barrier that an instruction delays most.
fn delayed(facts: &Facts<'_>, row: RowIndex) -> Option<RowIndex> {
    heaviest_delay(facts.delays(row)).filter(|_| is_visible(facts, facts.delayed(row)))
}

fn is_visible(facts: &Facts<'_>, cycles: Cycles) -> bool {
    facts.timing.covered_share(cycles) >= VISIBLE_SHARE
}

fn heaviest_link(links: &[Link]) -> Option<RowIndex> {
    links.iter().max_by_key(|link| link.charged).map(|link| link.row)
}

fn heaviest_delay(delays: &[Delay]) -> Option<RowIndex> {
    delays.iter().max_by_key(|delay| delay.charged).map(|delay| delay.row)
}
