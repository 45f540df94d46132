//! Memory operations that the kernel spends long waiting for.

use std::collections::BTreeMap;

use super::words::{hidden_part, labels, places};
use super::{CAUSED_SHARE, EXPOSED_SHARE, Finding, FindingCode, Rule, Subject, Topic, is_noise};
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::first_use::first_use;
use crate::analysis::lines::timing::WaitDistance;
use crate::analysis::schedule::drains::is_drain;
use crate::gpu::Cycles;
use crate::kernel::compare::cures::cause_share;
use crate::source::RecordedLine;
use crate::text::format::{count, percent};
use crate::trace::RowIndex;

pub(super) const RULE: Rule = Rule {
    name: "memory-wait",
    topic: Topic::Cost,
    find: |subject| {
        // Where no line holds the loads of a tile together, the wait that they share does.
        let sites = subject.sites(|row| Some(subject.timing.retired_by(&[row]).max_by_key(|link| link.charged)?.row));
        sites.iter().filter_map(|(place, rows)| at(subject, *place, rows)).collect()
    },
    gap: |profile, _| profile.evidence.waits,
    has_fallen: Some(|transition, finding, place| {
        let timing = transition.to.costs.timing();
        let now = timing.covered_share(timing.caused(transition.rows(place)));
        transition.has_left_the_kernel(finding, now, |timing| cause_share(timing, Cause::is_wait))
    }),
};

pub fn at(subject: &Subject<'_>, place: Option<&RecordedLine>, rows: &[RowIndex]) -> Option<Finding> {
    let timing = subject.timing;
    // A line can hold operations of several kinds. The finding is about the kind that is waited for most.
    let mut by_kind: BTreeMap<Cause, Vec<RowIndex>> = BTreeMap::new();
    // A load that is drained is not late: the wait is early, and has a finding of its own.
    let is_late = |row: RowIndex| {
        let wait = timing.retired_by(&[row]).max_by_key(|link| link.charged);
        wait.is_some_and(|wait| wait.charged.0 > 0 && !is_drain(timing, wait.row))
    };
    for &row in rows.iter().filter(|&&row| is_late(row)) {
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
    let wait = timing.retired_by(&[worst]).max_by_key(|link| link.charged)?.row;
    let (operations, distance) = (rows.len(), labels::distance(WaitDistance::of(timing.retired_by(rows))));
    let (first_use, hidden) = (first_use(timing.code, worst, wait), tally.caused_hidden.share_of(tally.caused));
    let mut finding = Finding::new(FindingCode::MemoryWait, subject.costs, place, move |words| {
        let what = match words.finding.place {
            None => match operations {
                1 => words.instruction(worst),
                _ => format!(
                    "{}, most of all {},",
                    count(operations as u64, labels::operation(cause)),
                    words.instruction(worst)
                ),
            },
            _ if operations > 1 => format!("this line's {}", count(operations as u64, labels::operation(cause))),
            _ => format!("this {}", labels::operation(cause)),
        };
        let (kernel, at, share, hidden) = (&words.kernel, words.place(wait), percent(share), hidden_part(hidden));
        let used = first_use.filter(|&row| places::line(words.profile, row).is_some()).map(|row| words.place(row));
        let ahead = used.filter(|used| *used != at).map(|used| format!(", ahead of its first use at {used}"));
        format!(
            "Waiting for {what} takes {share} of {kernel} (inferred). The wait comes {distance}, at {at}{}.{hidden}",
            ahead.unwrap_or_default()
        )
    });
    let mut waiting: BTreeMap<&RecordedLine, Cycles> = BTreeMap::new();
    for link in timing.retired_by(rows).filter(|link| link.charged.0 > 0) {
        if let Some(wait) = subject.profile.attributions.of(link.row) {
            *waiting.entry(&wait.place).or_default() += link.charged;
        }
    }
    let mut waiting: Vec<_> = waiting.into_iter().collect();
    waiting.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
    finding.related.extend(waiting.into_iter().take(3).map(|(place, _)| ("waited for here", place.clone())));
    Some(Finding { weight: Some(share), ..finding }.on(worst))
}
