//! Waits that drain direct-to-LDS loads which the next LDS read should not need.

use super::words::places;
use super::{EXPOSED_SHARE, Finding, FindingCode, Rule, Severity, Subject, Topic, WARNING_SHARE};
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::drains::Drain;
use crate::text::format::{count, percent};

pub(super) const RULE: Rule = Rule {
    name: "needless-wait",
    topic: Topic::Cost,
    find: |subject| Drain::all(subject.timing).into_iter().filter_map(|drain| at(subject, drain)).collect(),
    gap: |profile, _| profile.evidence.waits,
    has_fallen: Some(|transition, finding, place| {
        let (rows, drains) = (transition.rows(place), Drain::all(transition.to.costs.timing()));
        let now = drains.iter().filter(|drain| rows.contains(&drain.wait)).map(|drain| drain.share).sum();
        transition.has_left_the_kernel(finding, now, drained_share)
    }),
};

fn at(subject: &Subject<'_>, drain: Drain) -> Option<Finding> {
    let Drain { wait, read, loads, share, .. } = drain;
    let place = match subject.lines.iter().find(|(_, rows)| rows.binary_search(&wait).is_ok()) {
        Some((place, _)) => Some(*place),
        None => subject.without_line.binary_search(&wait).ok().map(|_| None)?,
    };
    let mut finding = Finding::new(FindingCode::NeedlessWait, subject.costs, place, move |words| {
        let awaited = words.profile.costs.code().rows[wait].instruction.awaited();
        let [at, read] = [wait, read].map(|row| places::address(words.profile, row));
        let loads = count(loads, "direct-to-LDS load");
        format!(
            "{awaited} at {at} takes {} of wave time, draining {loads} that the LDS read at {read} should not need. Remove that wait, unless waves read their own loads there.",
            percent(share)
        )
    });
    let load = subject.profile.attributions.of(drain.load).filter(|line| Some(&line.place) != place);
    finding.related.extend(load.map(|line| ("drains this load", line.place.clone())));
    let tally = subject.timing.tally(&[wait]);
    let exposed = share * (1.0 - tally.hidden.share_of(tally.cost));
    let severity = Severity::warning_if(share >= WARNING_SHARE && exposed >= EXPOSED_SHARE);
    Some(Finding { severity, weight: Some(share), ..finding }.on(wait))
}

fn drained_share(timing: Timing<'_>) -> f64 {
    Drain::all(timing).iter().map(|drain| drain.share).sum()
}
