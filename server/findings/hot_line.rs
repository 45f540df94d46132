//! A line that takes a large share of its kernel.

use std::collections::BTreeMap;

use super::words::{Words, labels};
use super::{EXPOSED_SHARE, Finding, FindingCode, Rule, Severity, Subject, Topic, is_noise, memory_wait};
use crate::analysis::lines::cause::Cause;
use crate::kernel::evidence::Gap;
use crate::source::RecordedLine;
use crate::text::format::percent;
use crate::trace::RowIndex;

const HOT_SHARE: f64 = 0.2;

pub(super) const RULE: Rule = Rule {
    name: "hot-line",
    topic: Topic::Cost,
    find,
    gap: |profile, _| {
        let lacks_lines = profile.has_finding(FindingCode::NoLineInfo).then_some(Gap::NoLines);
        let is_coarse = profile.has_finding(FindingCode::CoarseLineInfo).then_some(Gap::CoarseLines);
        profile.evidence.timing.or(lacks_lines).or(is_coarse)
    },
    has_fallen: None,
};

fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let Subject { profile, costs, .. } = subject;
    if profile.evidence.is_distorted {
        return Vec::new();
    }
    let lines = profile.attributions.all.iter().filter(|line| !line.is_system);
    let mut all: Vec<Finding> = lines.filter_map(|line| at(subject, &line.place, &line.rows)).collect();

    // A helper's line that is hot through many callers, none of them hot alone, answers for itself.
    let is_flagged = |place: &RecordedLine| {
        let about_rows = subject.found.iter().filter(|found| found.row.is_some() && found.access.is_none());
        about_rows.chain(&all).any(|found| found.place.as_ref() == Some(place))
    };
    let mut helpers: BTreeMap<&RecordedLine, Vec<RowIndex>> = BTreeMap::new();
    for (chain, rows) in &costs.placement.chains {
        if subject.without_line.binary_search(&rows[0]).is_err()
            && profile.attributions.of(rows[0]).is_some_and(|caller| !is_flagged(&caller.place))
            && let Some(place) = chain.places().find(|place| !costs.sources.is_system(&place.file))
        {
            helpers.entry(place).or_default().extend(rows);
        }
    }
    for (place, rows) in helpers {
        all.extend(memory_wait::at(subject, Some(place), &rows).or_else(|| at(subject, place, &rows)));
    }
    // A line that holds most of the kernel is hot for that reason alone.
    if subject.found.iter().any(|found| found.code == FindingCode::CoarseLineInfo) {
        all.retain(|found| found.code != FindingCode::HotLine);
    }
    all
}

fn at(&Subject { costs, timing, .. }: &Subject<'_>, place: &RecordedLine, rows: &[RowIndex]) -> Option<Finding> {
    let tally = timing.tally(rows);
    // No edit to the first line or to a closing brace shortens the wave's start or end.
    let ends = [Cause::WaveStart, Cause::WaveEnd];
    let unavoidable = ends.into_iter().map(|cause| tally.split.get(cause)).sum();
    let cost = tally.cost - unavoidable;
    let share = timing.kernel.share(cost);
    if share < HOT_SHARE || timing.exposed_share(&tally) < EXPOSED_SHARE || is_noise(timing, cost, tally.executions) {
        return None;
    }
    let (cause, _) = tally.split.ranked().into_iter().find(|(cause, _)| !ends.contains(cause))?;
    // The hint beside the finding shows the line's total.
    let total = costs.placement.lines.get(place).map_or(cost, |line| line.total);
    let note = match percent(timing.kernel.share(total)) {
        whole if whole == percent(share) => String::new(),
        whole if unavoidable >= total - cost - unavoidable => {
            format!(" The line's {whole} also counts the wave's start or end.")
        }
        whole => format!(" The line's {whole} also counts inlined code that is listed under other lines."),
    };
    let (amount, activity) = (labels::amount(costs, cost), labels::activity(cause));
    let finding = Finding::new(FindingCode::HotLine, costs, Some(place), move |Words { kernel, .. }| {
        format!("{} of {kernel} is spent here ({amount}), mostly {activity}.{note}", percent(share))
    });
    let costliest = rows.iter().copied().max_by_key(|&row| timing.code.cost(row))?;
    Some(Finding { severity: Severity::Hint, weight: Some(share), ..finding }.on(costliest))
}
