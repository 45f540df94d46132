//! A source file that is not the text which the traced binary was built from.

use super::words::advice;
use super::{Finding, Rule, Severity, Subject, Topic};
use crate::kernel::evidence::Gap;
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, RecordedLine, SourceStatus};

pub(super) const RULE: Rule =
    Rule { name: "stale-source", topic: Topic::Capture, find, gap: |profile, _| gap(profile), has_fallen: None };

fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let mut all = Vec::new();
    for capture in subject.profile.current_captures() {
        for (file, source) in capture.sources.files.iter().filter(|(_, it)| !it.is_system) {
            let (severity, message) = match source.status {
                SourceStatus::Stale => (Severity::Warning, advice::STALE),
                SourceStatus::OtherNumbering => (Severity::Information, advice::OTHER_NUMBERING),
                _ => continue,
            };
            let top = RecordedLine { file: file.clone(), line: Line::FIRST };
            let finding = Finding::new(subject.code, capture, Some(&top), move |_| message.to_owned());
            all.push(Finding { severity, priority: 1.0, ..finding });
        }
    }
    all
}

fn gap(profile: &KernelProfile) -> Option<Gap> {
    let own: Vec<_> = profile.costs.sources.files.values().filter(|source| !source.is_system).collect();
    if own.is_empty() {
        Some(Gap::NoSourceNamed)
    } else if own.iter().any(|source| source.local.is_none()) {
        Some(Gap::SourceNotFound)
    } else {
        let is_unverified = |status| matches!(status, SourceStatus::Unverified | SourceStatus::Outdated);
        own.iter().any(|source| is_unverified(source.status)).then_some(Gap::SourceUnverified)
    }
}
