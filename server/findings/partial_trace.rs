//! A capture that lost waves, packets or markers.

use super::{Finding, Rule, Severity, Subject, Topic};
use crate::analysis::markers::decode::Damage;
use crate::kernel::evidence::Gap;
use crate::text::format::count;

pub(super) const RULE: Rule = Rule {
    name: "partial-trace",
    topic: Topic::Capture,
    find,
    gap: |profile, _| {
        let unlisted = profile.costs.loaded.trace.waves.is_empty().then_some(Gap::NoWaveList);
        profile.evidence.trace.or(unlisted).or(profile.evidence.files)
    },
    has_fallen: None,
};

/// The signs that a capture is incomplete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    pub started: u64,
    pub ended: u64,
    pub packets: u64,
    /// Launches without an end, on any CU.
    pub unfinished: u64,
    pub markers: Damage,
}

impl Losses {
    pub fn any(&self) -> bool {
        self.started > self.ended || self.packets > 0 || self.unfinished > 0 || !self.markers.is_none()
    }
}

fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let mut all = Vec::new();
    for capture in subject.profile.current_captures().filter(|capture| capture.losses().any()) {
        let losses = capture.losses();
        let finding = Finding::new(subject.code, capture, capture.users_home(), move |it| message(&it.kernel, losses));
        all.push(Finding { severity: Severity::Warning, ..finding });
    }
    all
}

fn message(kernel: &str, losses: Losses) -> String {
    let markers = losses.markers;
    let cut = losses.started.saturating_sub(losses.ended).max(losses.unfinished).max(markers.unfinished_waves);
    let mut counts = vec![("unfinished wave", cut), ("packet loss", losses.packets)];
    counts.extend(Damage { unfinished_waves: 0, ..markers }.counts());
    let signs: Vec<String> = counts.into_iter().filter(|it| it.1 > 0).map(|(noun, n)| count(n, noun)).collect();
    let of_calls = Damage { unmatched_exits: 0, unknown_ids: 0, over_limit: 0, ..markers };
    let remedy = match (Losses { markers: of_calls, ..losses }).any() {
        true => "Raise --att-buffer-size, or trace a smaller launch, before comparing it.",
        false => "Check that the marker calls are balanced, and that the code object is this run's.",
    };
    format!("The trace of {kernel} is partial: {}. {remedy}", signs.join(", "))
}

#[test]
fn only_lost_data_asks_for_a_larger_buffer() {
    let markers = Damage { unmatched_exits: 1, ..Damage::default() };
    assert!(!message("k", Losses { markers, ..Losses::default() }).contains("--att-buffer-size"));
    assert!(message("k", Losses { started: 3, ended: 1, ..Losses::default() }).contains("2 unfinished waves. Raise"));
}
