//! A marker scope that was entered more often than left.

use std::collections::BTreeMap;

use super::{Finding, Rule, Subject, Topic};
use crate::text::format::{count, grouped, short_name};

pub(super) const RULE: Rule = Rule {
    name: "unbalanced-scope",
    topic: Topic::Capture,
    find,
    gap: |profile, _| profile.evidence.markers,
    has_fallen: Some(|_, _, _| true),
};

fn find(&Subject { code, profile, .. }: &Subject<'_>) -> Vec<Finding> {
    let Some(capture) = profile.current(&profile.scopes) else { return Vec::new() };
    let Some(scopes) = capture.scopes() else { return Vec::new() };
    let mut open = BTreeMap::new();
    for scope in scopes.stacks().iter().filter_map(|stack| stack.last().copied()).filter(|scope| scope.unclosed > 0) {
        let (_, unclosed, entries) = open.entry(scope.label.id).or_insert((scope, 0, 0));
        *unclosed += scope.unclosed;
        *entries += scope.entries;
    }
    let mut all = Vec::new();
    for (scope, unclosed, entries) in open.into_values() {
        let (name, some, of) = (short_name(&scope.label.name), grouped(unclosed), count(entries, "entry"));
        let place = scope.label.place().filter(|place| !capture.sources.is_system(&place.file));
        let finding = Finding::new(code, capture, place, move |_| {
            format!(
                "The scope \"{name}\" was left open in {some} of {of}, as by an early return. Those count until their wave's end."
            )
        });
        let exits = scope.label.sites.exits.iter().map(|exit| ("the exit that was not reached", exit.clone()));
        all.push(Finding { weight: Some(scopes.share(scope)), related: exits.collect(), ..finding });
    }
    all
}
