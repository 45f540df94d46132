//! Findings on their live lines, with at most one about each line's cost.

use std::path::{Path, PathBuf};

use super::assembly;
use crate::findings::{Finding, FindingCode, Severity};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine, RecordedLine};
use crate::text::format::plain;
use crate::trace::RowIndex;
use crate::view::View;

pub struct Diagnostic<'a> {
    pub code: FindingCode,
    pub severity: Severity,
    pub profile: &'a KernelProfile,
    pub capture: &'a KernelCapture,
    /// As it was captured.
    pub place: Option<RecordedLine>,
    pub live_line: Option<LiveLine>,
    /// The instruction that it is most about.
    pub row: Option<RowIndex>,
    pub message: String,
    pub related: Vec<Related>,
    rank: f64,
}

pub struct Related {
    pub message: &'static str,
    pub place: RecordedLine,
    pub live_line: Option<LiveLine>,
}

impl Diagnostic<'_> {
    /// As a compiler would print it.
    pub fn line(&self) -> String {
        let severity = match self.severity {
            Severity::Warning => "warning",
            Severity::Information => "note",
            Severity::Hint => "hint",
        };
        format!("{severity}[{}]: {}", self.code.name(), self.message)
    }

    /// Where a finding goes that has no line in any file at hand: on the capture itself. One whose line was deleted
    /// goes with it, and an open assembly file shows those about cost.
    pub fn fallback(&self, view: View<'_>) -> Option<PathBuf> {
        let is_general = matches!(
            self.code,
            FindingCode::PartialTrace | FindingCode::UnrepresentativeTrace | FindingCode::CoarseLineInfo
        );
        let has_file = self.place.as_ref().is_some_and(|place| view.has_file_of(self.capture, place));
        let is_in_assembly = self.row.is_some_and(|row| view.in_assembly(self.profile, row).is_some());
        (is_general || !(has_file || is_in_assembly)).then(|| self.capture.summary.main_file.clone())
    }

    /// Its line in one particular file, which may be a source copy.
    pub fn line_in(&self, view: View<'_>, path: &Path) -> Option<Line> {
        let own = self.live_line.as_ref().filter(|live_line| live_line.path == path).map(|live_line| live_line.line);
        own.or_else(|| view.line_in(self.capture, self.place.as_ref()?, path))
    }

    fn is_beside(&self, other: &Self) -> bool {
        match (&self.live_line, &other.live_line) {
            (Some(a), Some(b)) => a == b,
            _ => {
                self.place == other.place
                    && (self.place.is_some() || (self.profile.id == other.profile.id && self.row == other.row))
            }
        }
    }
}

/// The gravest first.
pub fn diagnostics(view: View<'_>) -> Vec<Diagnostic<'_>> {
    of_kernels(view, view.kernels())
}

pub fn of_kernels<'a>(view: View<'a>, kernels: impl Iterator<Item = &'a KernelProfile>) -> Vec<Diagnostic<'a>> {
    let mut all: Vec<Diagnostic<'_>> = Vec::new();
    for profile in kernels {
        let edited: Vec<&KernelCapture> =
            profile.captures().into_iter().filter(|capture| view.is_edited(capture)).collect();
        let is_edited = |found: &Finding| edited.iter().any(|capture| capture.is_same_capture(&found.capture));
        let open = profile.findings.iter().enumerate().filter(|(index, _)| !profile.answered.contains(index));
        all.extend(open.map(|(_, found)| diagnostic(view, profile, found, is_edited(found))));
        all.extend(rewritten(view, profile).filter(|_| !profile.is_build()));
    }
    all.retain(|diagnostic| view.snapshot.settings.reports(diagnostic.code));
    all.sort_by_key(|diagnostic| (diagnostic.code, diagnostic.profile.run_rank));
    let mut kept: Vec<Diagnostic<'_>> = Vec::new();
    for diagnostic in all {
        let says_more = |known: &Diagnostic<'_>| {
            (known.code == diagnostic.code || known.code.replaces(diagnostic.code)) && known.is_beside(&diagnostic)
        };
        if !kept.iter().any(says_more) {
            kept.push(diagnostic);
        }
    }
    kept.sort_by_cached_key(|diagnostic| (diagnostic.severity, std::cmp::Reverse((diagnostic.rank * 1e6) as u64)));
    kept
}

/// The findings of the kernels in each assembly file, on their instructions, and why a kernel there has none.
pub fn in_assembly(view: View<'_>) -> Vec<Diagnostic<'_>> {
    let mut all = Vec::new();
    for path in view.snapshot.assemblies.keys() {
        for mut diagnostic in of_kernels(view, view.kernels_in(path)) {
            let of_row = || view.live_line(diagnostic.capture, assembly::line_of(diagnostic.profile, diagnostic.row?)?);
            diagnostic.live_line = diagnostic.live_line.clone().or_else(of_row);
            all.push(diagnostic);
        }
        all.extend(
            assembly::refusals(view, path).into_iter().map(|it| stale(it.profile, None, path, it.line, it.message)),
        );
    }
    all.retain(|diagnostic| diagnostic.live_line.is_some() && view.snapshot.settings.reports(diagnostic.code));
    all
}

fn diagnostic<'a>(view: View<'a>, profile: &'a KernelProfile, finding: &'a Finding, is_edited: bool) -> Diagnostic<'a> {
    let (code, capture) = (finding.code, &finding.capture);
    let top_of_file = |place: &RecordedLine| {
        let path = view.snapshot.files.path(capture.sources.files.get(&place.file)?)?;
        Some(LiveLine { path: path.to_owned(), line: Line::FIRST })
    };
    let live_line = finding.place.as_ref().and_then(|place| {
        if code == FindingCode::StaleSource { top_of_file(place) } else { view.live_line(capture, place) }
    });
    let relate = |(relation, place): &(&'static str, RecordedLine)| Related {
        message: relation,
        place: place.clone(),
        live_line: view.live_line(capture, place),
    };
    // The usual cure changes a declaration, so any edit in the kernel may have been one.
    let is_dated = is_edited && (code.is_about_cost() || code == FindingCode::UnbalancedScope);
    let message = plain(&finding.message(profile, &|place| view.name(&profile.costs, place)));
    Diagnostic {
        code,
        severity: if is_dated { Severity::Hint } else { finding.severity },
        profile,
        capture,
        place: finding.place.clone(),
        row: finding.row,
        live_line,
        message: if is_dated {
            let source = if capture.is_build() { "build" } else { "capture" };
            format!("Out of date (the kernel was edited after the {source}): {message}")
        } else {
            message
        },
        related: finding.related.iter().map(relate).collect(),
        rank: finding.rank(),
    }
}

/// Says why a file that was rewritten after the capture has lost its numbers.
pub fn rewritten<'a>(view: View<'a>, profile: &'a KernelProfile) -> impl Iterator<Item = Diagnostic<'a>> {
    let own = profile.costs.sources.files.iter().filter(|(_, source)| !source.is_system && source.text.is_some());
    own.filter_map(move |(file, source)| {
        let path = source.local.as_ref()?;
        let top = RecordedLine { file: file.clone(), line: Line::FIRST };
        Some(stale(profile, Some(top), path, Line::FIRST, view.unplaceable(source, path)?.to_owned()))
    })
}

fn stale<'a>(
    of: &'a KernelProfile,
    place: Option<RecordedLine>,
    path: &Path,
    line: Line,
    why: String,
) -> Diagnostic<'a> {
    let (code, severity, related) = (FindingCode::StaleSource, Severity::Information, Vec::new());
    let (capture, live_line) = (&of.costs, Some(LiveLine { path: path.to_owned(), line }));
    Diagnostic { code, severity, profile: of, capture, place, live_line, row: None, message: why, related, rank: 0.0 }
}
