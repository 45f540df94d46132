//! What a summary says of a kernel, a sentence or two to a line: what opens it, what must be read with its figures,
//! and the rest.

use super::summary::wave_spread;
use crate::analysis::utilisation::Resource;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::SourceStatus;
use crate::text::format::{VISIBLE_SHARE, count, mean, percent};
use crate::trace::Unit;
use crate::view::View;
use crate::view::words::{
    advice, bound, build, change, labels, lanes, occupancy, other_captures, unrepresentative, utilisation, verdict,
};

/// From this share, cost that is on no line of the user's changes how the hot lines read.
const HOMELESS_SHARE: f64 = 0.05;

/// The verdict, or why there is none.
pub fn opening(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let (capture, sign) = (&profile.costs, profile.evidence.unrepresentative);
    if profile.is_build() {
        return build::lines(view, profile);
    }
    if capture.kernel().cost.0 == 0 {
        let why = "The capture holds markers but no instructions. Most likely no wave ran on the CU that --att-target-cu names.";
        return vec![why.to_owned()];
    }
    let verdict = bound::verdict(view, profile).filter(|_| sign.is_none_or(|sign| sign.allows_verdict()));
    let distorted = capture.is_distorted().then(|| advice::DISTORTED.to_owned());
    [verdict, sign.map(unrepresentative::opening), distorted].into_iter().flatten().collect()
}

/// The change against a baseline, and whatever makes the figures partial or out of date.
pub fn caveats(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    if profile.is_build() {
        return Vec::new();
    }
    let capture = &profile.costs;
    let (timing, kernel) = (capture.timing(), capture.kernel());
    let mut lines = if profile.comparison.is_some() { change::lines(view, profile) } else { Vec::new() };
    let bounds = profile.comparison.as_ref().and_then(|comparison| comparison.baseline.bound().zip(capture.bound()));
    if let Some((old, new)) = bounds.filter(|(old, new)| old.rule != new.rule) {
        lines.push(format!("Bound: {} → {}.", bound::name(&old), bound::name(&new)));
    }
    if view.is_edited(capture) {
        lines.push("The kernel has been edited since this capture.".to_owned());
    }
    if capture.sources.files.values().any(|source| source.status == SourceStatus::Outdated) {
        lines.push(
            "The source has changed since, and the capture has no copy, so its lines are as they were.".to_owned(),
        );
    }
    lines.extend(build::loan(capture));
    lines.extend(other_captures::lines(view, profile));
    if kernel.makes_calls && timing.costs.has_guessed_callers(timing.code) {
        lines.push(advice::SHARED_CALLS.to_owned());
    }
    let read = timing.waves().len() as u64;
    match timing.waits {
        Some(_) if read < kernel.traced_waves() => {
            lines.push(format!("Waits rest on {read} of {} waves.", kernel.traced_waves()));
        }
        None if kernel.cost.0 > 0 && capture.analysis.is_none() => {
            lines.push("The wave files are still loading.".to_owned());
        }
        None if kernel.cost.0 > 0 && capture.summary.unit == Unit::Cycles => lines.push(advice::WAVE_FILES.to_owned()),
        _ => {}
    }
    lines.extend(utilisation::missing_target(&capture.utilisation()));
    lines.extend(missing_lanes(profile));
    if kernel.undecoded.0 > 0 {
        lines.push(format!("{}: {}", count(kernel.undecoded.0, "undecoded sample"), advice::UNDECODED));
    }
    lines.extend(homeless(view, profile).filter(|&(share, _)| is_notable(profile, share)).map(|(_, text)| text));
    lines
}

/// The finding for a kernel without lines says it already.
fn is_notable(profile: &KernelProfile, homeless_share: f64) -> bool {
    homeless_share >= HOMELESS_SHARE && !profile.attributions.all.is_empty()
}

pub fn details(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    if profile.is_build() {
        return Vec::new();
    }
    let capture = &profile.costs;
    let table = capture.utilisation();
    let mut lines = Vec::new();
    if profile.comparison.is_none() {
        lines.extend(change::lines(view, profile));
    }
    lines.extend(utilisation::rates(capture).map(|rates| format!("Over the whole GPU: {rates}.")));
    lines.extend(utilisation::low_rows(&table));
    if capture.kernel().cost.0 > 0 {
        lines.extend(cost(profile));
    }
    lines.extend(homeless(view, profile).filter(|&(share, _)| !is_notable(profile, share)).map(|(_, text)| text));
    if table.get(Resource::Lds).is_none() {
        lines.extend(profile.derived().and_then(lanes::derived::lds_use));
    }
    lines.extend(occupancy::line(capture));
    lines.extend(verdict::counters(profile));
    lines.extend(verdict::unchecked_rules(profile));
    lines.extend(other_origins(profile));
    lines
}

fn cost(profile: &KernelProfile) -> Vec<String> {
    let capture = &profile.costs;
    let (timing, kernel) = (capture.timing(), capture.kernel());
    let tally = timing.tally(&kernel.rows);
    let mut first = labels::amount(capture, kernel.cost);
    if capture.summary.unit == Unit::Cycles {
        first += &format!(" over {}", count(kernel.traced_waves(), "traced wave"));
    }
    if let Some([least, median, most]) = wave_spread(profile) {
        first += &format!(" (min {}, median {}, max {})", mean(least), mean(median), mean(most));
    }
    first += ".";
    if timing.waits.is_some() {
        first += &match timing.covered_share(tally.hidden) {
            hidden if hidden < 0.005 => " Other work hides under 1%.".to_owned(),
            hidden => format!(" Other work hides {} of that.", percent(hidden)),
        };
    }
    let mut lines = vec![first];
    if let [first, .., last] = profile.dispatches[..] {
        let (least, most) =
            profile.dispatches.iter().fold((first, first), |(least, most), &each| (least.min(each), most.max(each)));
        let dispatches = count(profile.dispatches.len() as u64, "dispatch");
        let [least, most, first, last] = [least, most, first, last].map(mean);
        lines.push(format!("{dispatches} in this run range from {least} to {most} (first {first}, last {last})."));
    }
    let causes = labels::split(&tally.split, kernel.cost, 7);
    if !causes.is_empty() {
        lines.push(format!("By cause: {causes}."));
    }
    lines
}

/// The cost that is on no line of the user's, and its share.
fn homeless(view: View<'_>, profile: &KernelProfile) -> Option<(f64, String)> {
    let capture = &profile.costs;
    let (timing, kernel) = (capture.timing(), capture.kernel());
    let mut parts = Vec::new();
    let without_line = kernel.share(capture.placement.unattributed - kernel.undecoded);
    if without_line >= VISIBLE_SHARE {
        parts.push(format!("{} has no source line", percent(without_line)));
    }
    let system = profile.attributions.all.iter().filter(|attribution| attribution.is_system);
    let system: Vec<_> = system.map(|attribution| (attribution, timing.tally(&attribution.rows).cost)).collect();
    let in_system = kernel.share(system.iter().map(|&(_, cost)| cost).sum::<Cycles>());
    if let Some((attribution, _)) = system.iter().max_by_key(|(_, cost)| *cost).filter(|_| in_system >= VISIBLE_SHARE) {
        let (share, place) = (percent(in_system), view.name(capture, &attribution.place));
        parts.push(format!("{share} is in system headers with no recorded caller, most at {place}"));
    }
    (!parts.is_empty()).then(|| (without_line + in_system, parts.join("; ") + "."))
}

fn missing_lanes(profile: &KernelProfile) -> Vec<String> {
    let Some(derived) = profile.derived() else { return Vec::new() };
    let code = profile.costs.code();
    let wants_shape = |access: &&_| lanes::derived::Derived { access, kernel: derived, code }.wants_shape();
    let wanting = derived.sites.iter().filter(wants_shape).count() as u64;
    let mut lines = Vec::new();
    if wanting > 0 {
        lines.push(format!(
            "Judging the lanes of {} takes the workgroup's shape, which the capture does not give. {}.",
            count(wanting, "instruction"),
            advice::WORKGROUP
        ));
    }
    let failure = derived.failure.map(|failure| lanes::derived::failure(code, failure));
    lines.extend(failure.map(|failure| format!("Lane addresses were not derived: {failure}.")));
    lines
}

/// The heading names the capture of the costs.
fn other_origins(profile: &KernelProfile) -> Vec<String> {
    let mut lines = Vec::new();
    for capture in profile.captures().into_iter().filter(|capture| !capture.is_same_capture(&profile.costs)) {
        let is = |other: &Option<KernelCapture>| other.as_ref().is_some_and(|other| other.is_same_capture(capture));
        let has_scopes = capture.scopes().is_some_and(|scopes| !scopes.roots.is_empty() || !scopes.points.is_empty());
        let gives = [(is(&profile.scopes) && has_scopes, "scopes"), (is(&profile.accesses), "addresses")];
        let gives: Vec<&str> = gives.into_iter().filter(|(has, _)| *has).map(|(_, what)| what).collect();
        if !gives.is_empty() {
            let edit = if profile.is_before_edit(capture) { ", from before an edit" } else { "" };
            lines.push(format!("From {}: {}{edit}.", labels::capture(&capture.summary), gives.join(", ")));
        }
    }
    lines
}
