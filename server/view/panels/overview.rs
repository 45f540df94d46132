//! A kernel at a glance: what bounds it, where its time goes, and how its runs compare.

mod links;
mod meters;
mod runs;

use self::links::{Linker, Phrase};
use self::meters::Meters;
use self::runs::OverviewRun;
use crate::findings::Severity;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{count, more, plain};
use crate::trace::Unit;
use crate::view::inline::diagnostics;
use crate::view::reports::sentences;
use crate::view::subject::Subject;
use crate::view::words::{build, change, places, utilisation};
use crate::view::{View, results};

const MOST_FINDINGS: usize = 4;
/// A longer start of a verdict is no name for it.
const LONGEST_HEADLINE: usize = 32;

results! {
    #[cfg_attr(test, ts(concrete(L = ())))]
    pub struct Overview<L> {
        pub subject: Subject,
        pub figures: Vec<Figure>,
        /// The name of the bound, such as `Matrix-bound`.
        pub headline: Option<String>,
        /// The evidence and the next step, a sentence or two each.
        pub verdict: Vec<Vec<Phrase>>,
        /// What makes the figures partial or out of date.
        pub caveats: Vec<Vec<Phrase>>,
        pub utilisation: Meters,
        /// What the runs' figures are.
        pub runs_detail: String,
        /// Oldest first.
        pub runs: Vec<OverviewRun>,
        /// The parts of one stacked bar.
        pub causes: Meters,
        pub findings: Vec<OverviewFinding>,
        pub hottest: Meters,
        pub schedule: Meters,
        /// Marker scopes and loops.
        pub scopes: Meters,
        pub details: Vec<Vec<Phrase>>,
        /// What the links refer to.
        #[cfg_attr(test, ts(type = "Array<Location>"))]
        pub locations: Vec<L>,
    }

    /// `2.64M` and `cycles`. Either can be empty.
    pub struct Figure {
        pub value: String,
        pub label: String,
    }

    pub struct OverviewFinding {
        #[cfg_attr(test, ts(type = r#""warning" | "information" | "hint""#))]
        pub severity: &'static str,
        pub code: &'static str,
        pub place: Option<Phrase>,
        pub message: Vec<Phrase>,
    }
}

/// `locate` says where a line is, in the caller's terms.
pub fn overview<L>(view: View<'_>, profile: &KernelProfile, locate: impl Fn(&LiveLine) -> L) -> Overview<L> {
    let linker = &mut Linker::new(view, profile);
    let (headline, verdict) = verdict(view, profile);
    let mut details = sentences::details(view, profile);
    let mut caveats = sentences::caveats(view, profile);
    if let Some(comparison) = profile.comparison.as_ref().filter(|_| !profile.is_build()) {
        // The figures and the runs show the change, so only what casts doubt on it must be read.
        let (changes, warnings) = (change::lines(view, profile), change::warnings(profile, comparison));
        let is_detail =
            |line: &mut String| (changes.contains(line) && !warnings.contains(line)) || line.starts_with("Bound: ");
        details.splice(0..0, caveats.extract_if(.., is_detail));
    }
    let findings = findings(view, profile, linker, &mut details);
    let schedule = meters::schedule(view, profile, linker, &mut details);
    let (runs_detail, runs) = runs::runs(view, profile);
    Overview {
        subject: Subject::of(view, profile),
        figures: figures(view, profile),
        headline,
        verdict: linker.sentences(&verdict),
        caveats: linker.sentences(&caveats),
        utilisation: meters::utilisation(profile),
        runs_detail,
        runs,
        causes: meters::causes(profile, linker),
        findings,
        hottest: meters::hottest(view, profile, linker),
        schedule,
        scopes: meters::scopes(view, profile, linker),
        details: linker.sentences(&details),
        locations: linker.locations().iter().map(locate).collect(),
    }
}

fn figures(view: View<'_>, profile: &KernelProfile) -> Vec<Figure> {
    let capture = &profile.costs;
    let mut all = Vec::new();
    if profile.is_build() {
        all.extend(build::key_figures(view, profile).split(" · ").map(str::to_owned));
    } else {
        all.push(match capture.summary.unit {
            Unit::Cycles => change::duration(profile).unwrap_or_else(|| change::per_wave(profile)),
            Unit::Samples => count(capture.kernel().cost.0, "sample"),
        });
        all.extend(utilisation::timed(capture));
        all.extend(capture.resources().vgprs.map(|vgprs| count(vgprs.into(), "VGPR")));
        all.extend(capture.summary.target.as_ref().map(ToString::to_string));
    }
    let figure = |text: &String| {
        let parts = text.split_once(' ').filter(|_| text.starts_with(|c: char| c.is_ascii_digit()));
        let (value, label) = parts.unwrap_or(("", text));
        Figure { value: value.to_owned(), label: plain(label) }
    };
    all.iter().map(figure).collect()
}

/// A verdict opens with its name, as in `Matrix-bound: the pipe is busy 71%`.
fn verdict(view: View<'_>, profile: &KernelProfile) -> (Option<String>, Vec<String>) {
    let mut lines = sentences::opening(view, profile);
    if profile.is_build() {
        return (Some("A build: facts, but no time".to_owned()), lines);
    }
    let Some(first) = lines.first_mut().filter(|_| profile.costs.bound().is_some()) else { return (None, lines) };
    let end = [": ", ". "].into_iter().filter_map(|mark| first.find(mark)).min();
    let Some(end) = end.filter(|&end| end <= LONGEST_HEADLINE || first[end..].starts_with('.')) else {
        return (None, lines);
    };
    let headline = first[..end].to_owned();
    let mut rest = first[end + 2..].chars();
    // An instruction's name keeps its case.
    let is_code = rest.as_str().split(' ').next().is_some_and(|word| word.contains(['(', '_']));
    let initial = rest.next().map(|initial| if is_code { initial } else { initial.to_ascii_uppercase() });
    *first = initial.into_iter().chain(rest).collect();
    (Some(headline), lines)
}

/// The gravest. The number of the others goes into `details`.
fn findings(
    view: View<'_>,
    profile: &KernelProfile,
    linker: &mut Linker<'_>,
    details: &mut Vec<String>,
) -> Vec<OverviewFinding> {
    let all = diagnostics::of_kernels(view, std::iter::once(profile));
    if all.len() > MOST_FINDINGS {
        details.push(format!("The editor's diagnostics have {}.", more(all.len() - MOST_FINDINGS, "finding")));
    }
    let finding = |found: diagnostics::Diagnostic<'_>| {
        let row = found.row.filter(|_| found.capture.is_same_capture(&profile.costs));
        let line = found.place.as_ref().map(|place| view.name(found.capture, place));
        let place = line.or_else(|| Some(places::address(profile, row?)));
        OverviewFinding {
            severity: match found.severity {
                Severity::Warning => "warning",
                Severity::Information => "information",
                Severity::Hint => "hint",
            },
            code: found.code.name(),
            place: place.map(|name| linker.link(name, found.live_line.as_ref(), row)),
            message: linker.sentence(&found.message),
        }
    };
    all.into_iter().take(MOST_FINDINGS).map(finding).collect()
}
