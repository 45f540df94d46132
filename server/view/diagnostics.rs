//! Findings on their live lines, with at most one about each line's cost.

use std::path::{Path, PathBuf};

use super::format::plain;
use super::messages::message;
use super::{Position, View, lanes};
use crate::profile::findings::{FindingCode, Kind, Relation, Severity};
use crate::select::{Evidence, Found, Shown};
use crate::source::{Line, Place};
use crate::trace::RowIndex;

pub struct Notice<'a> {
    pub code: FindingCode,
    pub severity: Severity,
    pub shown: &'a Shown,
    pub evidence: &'a Evidence,
    /// As it was captured.
    pub place: Option<Place>,
    pub position: Option<Position>,
    /// The instruction that it is most about.
    pub row: Option<RowIndex>,
    pub message: String,
    pub related: Vec<Related>,
}

pub struct Related {
    pub message: &'static str,
    pub place: Place,
    pub position: Option<Position>,
}

impl Notice<'_> {
    /// As a compiler would print it.
    pub fn line(&self) -> String {
        let severity = match self.severity {
            Severity::Warning => "warning",
            Severity::Information => "note",
            Severity::Hint => "hint",
        };
        format!("{severity}[{}]: {}", self.code.name(), self.message)
    }

    /// Where a finding goes that has no line in any file at hand: on the capture itself.
    pub fn fallback(&self) -> Option<PathBuf> {
        let is_general =
            self.place.is_none() || matches!(self.code, FindingCode::PartialTrace | FindingCode::CoarseLineInfo);
        is_general.then(|| self.evidence.summary.main_file.clone())
    }

    /// Its line in one particular file, which may be a source copy.
    pub fn line_in(&self, view: View<'_>, path: &Path) -> Option<Line> {
        let own = self.position.as_ref().filter(|position| position.path == path).map(|position| position.line);
        own.or_else(|| view.line_in(self.evidence, self.place.as_ref()?, path))
    }

    fn is_beside(&self, other: &Self) -> bool {
        match (&self.position, &other.position) {
            (Some(a), Some(b)) => a == b,
            _ => {
                self.place == other.place
                    && (self.place.is_some() || (self.shown.id == other.shown.id && self.row == other.row))
            }
        }
    }
}

/// The gravest first.
pub fn notices(view: View<'_>) -> Vec<Notice<'_>> {
    let mut all: Vec<Notice<'_>> = Vec::new();
    for shown in view.kernels() {
        let edited: Vec<&Evidence> = shown.evidence().into_iter().filter(|evidence| view.is_edited(evidence)).collect();
        let is_edited = |found: &Found| edited.iter().any(|evidence| evidence.is_same_capture(&found.evidence));
        all.extend(shown.findings.iter().map(|found| notice(view, shown, found, is_edited(found))));
        all.extend(rewritten(view, shown));
    }
    all.retain(|notice| view.snapshot.settings.reports(notice.code));
    all.sort_by_key(|notice| (notice.code, notice.shown.run_rank));
    let mut kept: Vec<Notice<'_>> = Vec::new();
    for notice in all {
        let says_more = |known: &Notice<'_>| {
            (known.code == notice.code || known.code.replaces(notice.code)) && known.is_beside(&notice)
        };
        if !kept.iter().any(says_more) {
            kept.push(notice);
        }
    }
    let rank = |notice: &Notice<'_>| {
        notice
            .shown
            .findings
            .iter()
            .find(|found| found.finding.code() == notice.code && found.finding.place == notice.place)
            .map_or(0.0, |found| found.finding.rank)
    };
    kept.sort_by_cached_key(|notice| (notice.severity, std::cmp::Reverse((rank(notice) * 1e6) as u64)));
    kept
}

fn notice<'a>(view: View<'a>, shown: &'a Shown, found: &'a Found, is_edited: bool) -> Notice<'a> {
    let Found { finding, evidence } = found;
    let code = finding.code();
    let top_of_file = |place: &Place| {
        let path = view.snapshot.files.path(evidence.sources.files.get(&place.file)?)?;
        Some(Position { path: path.to_owned(), line: Line::FIRST })
    };
    let position = finding.place.as_ref().and_then(|place| {
        if code == FindingCode::StaleSource { top_of_file(place) } else { view.position(evidence, place) }
    });
    let relate = |(relation, place): &(Relation, Place)| Related {
        message: match relation {
            Relation::Callee => "inlined from here",
            Relation::Caller => "called from here",
            Relation::Wait => "waited for here",
            Relation::Exit => "the exit that was not reached",
        },
        place: place.clone(),
        position: view.position(evidence, place),
    };
    // The usual cure changes a declaration, so any edit in the kernel may have been one.
    let is_dated = is_edited && (code.is_about_cost() || code == FindingCode::UnbalancedScope);
    let message = plain(&message(view, shown, evidence, finding));
    Notice {
        code,
        severity: if is_dated { Severity::Hint } else { finding.severity },
        shown,
        evidence,
        place: finding.place.clone(),
        row: finding.row,
        position,
        message: if is_dated {
            format!("Out of date (the kernel was edited after the capture): {message}")
        } else {
            message
        },
        related: finding.related.iter().map(relate).collect(),
    }
}

/// Says why a file that was rewritten after the capture has lost its numbers.
pub fn rewritten<'a>(view: View<'a>, shown: &'a Shown) -> impl Iterator<Item = Notice<'a>> {
    let own = shown.costs.sources.files.iter().filter(|(_, source)| !source.is_system && source.text.is_some());
    own.filter_map(move |(file, source)| {
        let path = source.local.as_ref()?;
        Some(Notice {
            message: view.unplaceable(source, path)?.to_owned(),
            code: FindingCode::StaleSource,
            severity: Severity::Information,
            shown,
            evidence: &shown.costs,
            place: Some(Place { file: file.clone(), line: Line::FIRST }),
            position: Some(Position { path: path.clone(), line: Line::FIRST }),
            row: None,
            related: Vec::new(),
        })
    })
}

/// A word or two for each flaw of a kernel, the gravest first.
pub fn tags<'a>(view: View<'_>, shown: &'a Shown) -> Vec<(&'a Evidence, &'a Place, String)> {
    let tag = |Found { finding, evidence }: &'a Found| {
        let tag = match finding.kind {
            Kind::Access { group, flaw, .. } => {
                let group = &evidence.recorded()?.groups[group];
                lanes::tag(group, &group.issues[flaw])
            }
            Kind::DerivedAccess { kind, access, .. } => {
                let group = evidence.derived()?.merged[access].exact()?;
                lanes::tag(group, group.issues.iter().find(|issue| issue.kind == kind)?)
            }
            Kind::RegisterSpill { .. } => "spill".to_owned(),
            _ => return None,
        };
        Some((evidence, finding.place.as_ref()?, tag))
    };
    shown.findings.iter().filter(|found| view.snapshot.settings.reports(found.finding.code())).filter_map(tag).collect()
}
