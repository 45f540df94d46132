//! Instructions that make a wave late for a barrier at which the others wait.

use std::collections::BTreeMap;

use super::words::hidden_part;
use super::{CAUSED_SHARE, EXPOSED_SHARE, Finding, FindingCode, Rule, Subject, Topic, is_noise};
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::drains::is_drain;
use crate::gpu::Cycles;
use crate::kernel::compare::cures::cause_share;
use crate::source::RecordedLine;
use crate::text::format::percent;
use crate::trace::RowIndex;

pub(super) const RULE: Rule = Rule {
    name: "barrier-wait",
    topic: Topic::Cost,
    find: |subject| {
        // Instructions without a line go by the barrier that each delays most.
        let sites = subject.sites(|row| Some(subject.timing.delays(&[row]).max_by_key(|delay| delay.charged)?.row));
        sites.iter().filter_map(|(place, rows)| at(subject, *place, rows)).collect()
    },
    gap: |profile, _| profile.evidence.waits,
    has_fallen: Some(|transition, finding, place| {
        let timing = transition.to.costs.timing();
        let now = timing.covered_share(timing.tally(transition.rows(place)).delays);
        transition.has_left_the_kernel(finding, now, |timing| cause_share(timing, |cause| cause == Cause::Barrier))
    }),
};

fn at(subject: &Subject<'_>, place: Option<&RecordedLine>, rows: &[RowIndex]) -> Option<Finding> {
    let timing = subject.timing;
    let waits = timing.waits?;
    // A needless wait is a finding of its own, which counts what it delays.
    let rows = &Vec::from_iter(rows.iter().copied().filter(|&row| !is_drain(timing, row)));
    let mut by_barrier: BTreeMap<RowIndex, Cycles> = BTreeMap::new();
    for delay in timing.delays(rows) {
        *by_barrier.entry(delay.row).or_default() += delay.charged;
    }
    let (&barrier, _) = by_barrier.iter().max_by_key(|&(_, charged)| charged)?;
    let delays: Cycles = by_barrier.values().copied().sum();
    let share = timing.covered_share(delays);
    let hidden_of = |(&row, charged): (&RowIndex, &Cycles)| {
        let waiting = waits.barriers.by_row.get(&row).map_or(Cycles::ZERO, |barrier| barrier.waiting);
        charged.share_of(delays) * waits.rows[row].hidden.share_of(waiting).min(1.0)
    };
    let hidden: f64 = by_barrier.iter().map(hidden_of).sum();
    if share < CAUSED_SHARE
        || share * (1.0 - hidden) < EXPOSED_SHARE
        || is_noise(timing, delays, timing.code.totals(barrier).hits)
    {
        return None;
    }
    let worst = rows.iter().copied().max_by_key(|&row| waits.rows[row].delayed())?;
    let mut finding = Finding::new(FindingCode::BarrierWait, subject.costs, place, move |words| {
        let what = match words.finding.place {
            None => format!("the code before it, most by {}", words.instruction(worst)),
            Some(_) => "this line".to_owned(),
        };
        let (kernel, at, share, hidden) = (&words.kernel, words.place(barrier), percent(share), hidden_part(hidden));
        format!(
            "The last wave to reach the barrier at {at} is held up by {what}. The others' waiting for that takes {share} of {kernel} (inferred).{hidden}"
        )
    });
    let line = subject.profile.attributions.of(barrier);
    finding.related.extend(line.map(|line| ("other waves wait here", line.place.clone())));
    Some(Finding { weight: Some(share), ..finding }.on(worst))
}
