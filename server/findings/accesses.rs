//! What the findings about lane addresses share. Their thresholds are in `analysis/addresses/model/issue.rs`.

mod evidence;

use std::collections::BTreeMap;

pub use self::evidence::rules_out;
use super::words::Words;
use super::words::lanes::{self, derived::Derived};
use super::{Finding, FindingCode, Rule, Severity, Subject, Topic, WARNING_SHARE, Weight};
use crate::analysis::addresses::derived;
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};
use crate::source::RecordedLine;
use crate::text::format::percent;
use crate::trace::RowIndex;

/// Without a measurement, a flaw is a warning from this many times the ideal's work.
const WARNING_FACTOR: f64 = 4.0;
/// A flaw that rests on a premise is a finding when its instructions and the waits that they cause take this share.
const BACKING_SHARE: f64 = 0.1;
/// When a flaw's instructions are this part of their line, the line's figure stands for the flaw.
const WHOLE_LINE: f64 = 0.75;

/// The access that a finding is about, by its index among the recorded groups or the merged derived accesses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Recorded { group: usize, flaw: usize },
    Derived { kind: AccessIssueKind, access: usize },
}

/// The words for one kind of issue.
pub struct Issue {
    pub kind: AccessIssueKind,
    /// `Misaligned LDS read`, given `LDS read`.
    pub name: fn(&AccessGroup, &str) -> String,
    /// At most ten characters, for a line's hint.
    pub tag: fn(&AccessGroup) -> String,
    /// The message's clause, given on how many instructions the cure was checked if the finding covers others too.
    pub details: fn(&AccessGroup, Option<usize>) -> String,
    /// For a hover: what the lanes do, as a clause, and the cure as a sentence.
    pub diagnosis: fn(&AccessGroup) -> (String, Option<String>),
    /// The verdict's sentences.
    pub statement: fn(&AccessGroup) -> Vec<String>,
}

impl Issue {
    pub fn of(kind: AccessIssueKind) -> &'static Self {
        FindingCode::ALL.into_iter().filter_map(issue).find(|it| it.kind == kind).expect("each kind has a finding")
    }

    pub(super) const fn rule(&'static self) -> Rule {
        Rule {
            name: self.kind.code(),
            topic: Topic::Access(self),
            find: |subject| [recorded(subject), derived(subject)].into_iter().flatten().flatten().collect(),
            gap: |profile, code| evidence::gap(profile, issue(code)?.kind),
            has_fallen: Some(|change, it, _| {
                issue(it.code).is_some_and(|it| evidence::has_less_excess(change, it.kind))
            }),
        }
    }
}

fn issue(code: FindingCode) -> Option<&'static Issue> {
    if let Topic::Access(issue) = code.rule().topic { Some(issue) } else { None }
}

/// The figure that the line's hint leads with, so that a flaw has no second one.
fn line_share(line: Weight, kernel: &str) -> String {
    if line.caused > line.own {
        format!("Waiting for the line takes {} of {kernel}.", percent(line.caused))
    } else {
        format!("The line is {} of {kernel}.", percent(line.own))
    }
}

fn recorded(&Subject { code, profile, costs, timing, alignments, .. }: &Subject<'_>) -> Option<Vec<Finding>> {
    let (kind, capture) = (issue(code)?.kind, profile.current(&profile.accesses)?);
    let measured = |place: &RecordedLine| {
        let line = costs.placement.lines.get(&capture.sources.translate(place, &costs.sources, alignments)?)?;
        profile.evidence.trusts_timing().then(|| Weight::of(timing, &line.rows))
    };
    let mut findings = Vec::new();
    for (index, group) in capture.recorded()?.groups.iter().enumerate() {
        let Some((at, flaw)) = group.issues.iter().enumerate().find(|(_, flaw)| flaw.kind == kind) else { continue };
        let place = group.place(&|file| capture.sources.is_system(file));
        let (weight, message) = (place.and_then(measured), lanes::message(group, kind, None, ""));
        let finding = Finding::new(code, capture, place, move |Words { kernel, .. }| match weight {
            Some(line) => format!("{message} {}", line_share(line, kernel)),
            None => message.clone(),
        });
        let is_grave = weight.map_or(flaw.factor >= WARNING_FACTOR, Weight::is_grave);
        findings.push(Finding {
            severity: Severity::warning_if(is_grave && kind != AccessIssueKind::IdleLanes),
            access: Some(Access::Recorded { group: index, flaw: at }),
            weight: weight.map(|weight| weight.own + weight.caused),
            priority: flaw.excess as f64 / (flaw.excess as f64 + 1000.0),
            ..finding.along(&group.chain)
        });
    }
    Some(findings)
}

/// Weighs each line's derived issues by what they cost, unless recorded addresses speak for the line.
fn derived(&Subject { code, profile, costs, timing, .. }: &Subject<'_>) -> Option<Vec<Finding>> {
    let (kind, derived) = (issue(code)?.kind, profile.derived()?);
    // Where there is no line, each access stands alone. Each member of a set is an access and its excess.
    let mut sets: BTreeMap<_, Vec<(usize, Option<u64>)>> = BTreeMap::new();
    for (index, access) in derived.merged.iter().enumerate() {
        let place = profile.attributions.of(access.rows[0]).filter(|line| !line.is_system).map(|line| &line.place);
        if let Some(flaw) = access.flaw(timing.code, kind)
            && !profile.evidence.recorded.cover(&timing.code.rows[access.rows[0]])
        {
            let key = (place.ok_or(index), flaw.premises.is_empty(), flaw.group.is_some());
            sets.entry(key).or_default().push((index, flaw.excess()));
        }
    }
    let mut findings = Vec::new();
    for ((place, is_sure, is_exact), set) in sets {
        let Some(&(worst, _)) = set.iter().rev().max_by_key(|(_, excess)| *excess) else { continue };
        let mut rows: Vec<RowIndex> =
            set.iter().flat_map(|&(index, _)| derived.merged[index].rows.iter().copied()).collect();
        rows.sort_unstable();
        let weight = Weight::of(timing, &rows);
        let (share, is_grave) = match (kind, set.iter().map(|(_, excess)| *excess).sum()) {
            (AccessIssueKind::BankConflict, Some(extra)) => {
                let share = derived.cu_share(extra).unwrap_or(0.0);
                (share, share >= WARNING_SHARE)
            }
            _ => (weight.own + weight.caused, weight.is_grave() && kind != AccessIssueKind::IdleLanes),
        };
        if share >= derived::COSTLY_SHARE && (is_sure || weight.own + weight.caused >= BACKING_SHARE) {
            let cure = |index: usize| derived.merged[index].exact()?.fix.map(|fix| fix.change);
            let alike = set.iter().filter(|&&(index, _)| cure(index) == cure(worst));
            let cured =
                Some(alike.map(|&(index, _)| derived.merged[index].rows.len()).sum()).filter(|&it| it < rows.len());
            let line = place.ok().and_then(|place| costs.placement.lines.get(place));
            let line = line.map(|line| Weight::of(timing, &line.rows));
            let whole_line = line.filter(|line| weight.own + weight.caused >= WHOLE_LINE * (line.own + line.caused));
            let finding = Finding::new(code, costs, place.ok(), move |words| {
                let (what, share) = (words.instructions(rows[0], rows.len()), percent(share));
                let flaw = derived_flaw(words, kind, worst, cured).unwrap_or_default();
                match whole_line {
                    Some(line) => format!("{flaw} {}", line_share(line, &words.kernel)),
                    None if kind == AccessIssueKind::BankConflict && is_exact => {
                        // The others on the line can have a lower degree than the one that is described.
                        let verb = if is_sure { "keep" } else { "then keep" };
                        format!("{flaw} In {what}, conflicts {verb} LDS busy {share} of the time.")
                    }
                    None => format!("{flaw} Issuing and waiting for {what} takes {share} of {}.", words.kernel),
                }
            });
            let (severity, access) =
                (Severity::warning_if(is_sure && is_grave), Access::Derived { kind, access: worst });
            let finding = finding.on(derived.merged[worst].rows[0]);
            findings.push(Finding { severity, access: Some(access), weight: Some(share), ..finding });
        }
    }
    Some(findings)
}

fn derived_flaw(words: &Words<'_>, kind: AccessIssueKind, access: usize, cured: Option<usize>) -> Option<String> {
    let (kernel, code) = (words.finding.capture.derived()?, words.finding.capture.code());
    let access = &kernel.merged[access];
    let line_of = |row| words.profile.attributions.of(row).map(|line| (words.name_line)(&line.place));
    Some(Derived { access, kernel, code }.message(&access.flaw(code, kind)?, cured, &line_of))
}
