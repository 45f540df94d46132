//! A kernel as a whole.

use super::scopes;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{RecordedLine, SourceStatus};
use crate::text::format::{VISIBLE_SHARE, compact, count, mean, percent, plain};
use crate::trace::Unit;
use crate::view::View;
use crate::view::edits::naming_line;
use crate::view::words::{advice, build, change, labels, lanes, loops, occupancy, unrepresentative, verdict};

/// The line that names the kernel. A funcmap knows it exactly, where instructions only come close.
pub fn home(profile: &KernelProfile) -> Option<(&KernelCapture, RecordedLine)> {
    let defined =
        profile.current(&profile.scopes).and_then(|capture| Some((capture, capture.scopes()?.place.clone()?)));
    let is_known = |(capture, place): &(&KernelCapture, RecordedLine)| capture.sources.files.contains_key(&place.file);
    defined.filter(is_known).or_else(|| {
        let first = profile.costs.home()?;
        Some((
            &profile.costs,
            RecordedLine { line: naming_line(&profile.costs, first).unwrap_or(first.line), file: first.file.clone() },
        ))
    })
}

/// `transpose_tiled(float*, int) · gfx942`.
pub fn title(profile: &KernelProfile) -> String {
    let target =
        profile.costs.summary.target.as_ref().filter(|target| profile.qualifier.as_deref() != Some(target.name()));
    let target = target.map(|target| format!(" · {target}")).unwrap_or_default();
    format!("{}{target}", labels::kernel(profile))
}

/// The title with the duration, its change and the folders.
pub fn heading(view: View<'_>, profile: &KernelProfile) -> String {
    if profile.is_build() {
        return format!("{} · build ({})", title(profile), build::name(&profile.costs));
    }
    title(profile) + &change::after_title(view, profile)
}

/// The summary in one line.
pub fn headline(view: View<'_>, profile: &KernelProfile) -> String {
    format!("{} · {}", labels::kernel(profile), key_figures(view, profile))
}

/// What follows the name in the headline.
pub fn key_figures(view: View<'_>, profile: &KernelProfile) -> String {
    if profile.is_build() {
        return build::key_figures(view, profile);
    }
    let timing = profile.costs.timing();
    let kernel = profile.costs.kernel();
    let mut parts = Vec::new();
    parts.extend(profile.evidence.unrepresentative.map(|sign| unrepresentative::tag(sign).to_owned()));
    parts.extend(change::duration(profile));
    if let Some(scopes) = profile.costs.scopes().filter(|_| kernel.cost.0 == 0) {
        parts.push(format!("{} · {} with markers", change::per_wave(profile), count(scopes.waves, "wave")));
    } else if profile.costs.summary.unit == Unit::Samples {
        parts.push(count(kernel.cost.0, "sample"));
    } else {
        parts.push(change::per_wave(profile));
        let spread = wave_spread(profile).map(|[least, _, most]| format!(" ({}–{})", compact(least), compact(most)));
        parts.push(count(kernel.traced_waves(), "wave") + &spread.unwrap_or_default());
    }
    parts.extend(profile.costs.matrix_use().map(|used| format!("matrix pipe {}", percent(used.utilisation()))));
    parts.extend(
        Some(labels::split(&timing.tally(&kernel.rows).split, kernel.cost, 2)).filter(|split| !split.is_empty()),
    );
    let asked = profile.costs.resources();
    parts.extend(asked.vgprs.map(|vgprs| count(vgprs.into(), "VGPR")));
    parts.extend(occupancy::figure(&profile.costs));
    let warns = profile.comparison.as_ref().is_some_and(|comparison| !change::warnings(profile, comparison).is_empty());
    let flags = [
        (profile.evidence.is_distorted, "distorted"),
        (warns, "baseline differs"),
        (profile.passed_over.is_some(), "a newer capture is not shown"),
        (view.is_edited(&profile.costs), "edited since"),
    ];
    parts.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_owned()));
    parts.join(" · ")
}

/// The whole summary, a sentence or two to a line.
pub fn lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    if profile.is_build() {
        return build::lines(view, profile);
    }
    let mut lines = Vec::new();
    lines.extend(profile.evidence.unrepresentative.map(unrepresentative::opening));
    if profile.costs.kernel().cost.0 > 0 {
        lines.extend(timing_lines(view, profile));
    } else {
        lines.push(
            "The capture holds markers but no instructions. Most likely no wave ran on the CU that --att-target-cu names."
                .to_owned(),
        );
    }
    if let Some(derived) = profile.derived() {
        lines.extend(lanes::derived::lds_use(derived));
        let code = profile.costs.code();
        let wants_shape = |access: &&_| lanes::derived::Derived { access, kernel: derived, code }.wants_shape();
        let wanting = derived.sites.iter().filter(wants_shape).count() as u64;
        if wanting > 0 {
            lines.push(format!(
                "Judging the lanes of {} takes the workgroup's shape, which the capture does not give. {}.",
                count(wanting, "instruction"),
                advice::WORKGROUP
            ));
        }
        if let Some(failure) = derived.failure {
            lines.push(format!(
                "Lane addresses were not derived: {}.",
                lanes::derived::failure(profile.costs.timing().code, failure)
            ));
        }
    }
    lines.extend(occupancy::line(&profile.costs));
    lines.extend(build::loan(&profile.costs));
    lines.extend(change::lines(view, profile));
    lines.extend(crate::view::words::other_captures::lines(view, profile));
    if view.is_edited(&profile.costs) {
        lines.push("The kernel has been edited since this capture.".to_owned());
    }
    let is_outdated = profile.costs.sources.files.values().any(|source| source.status == SourceStatus::Outdated);
    if is_outdated {
        lines.push(
            "The source has changed since, and the capture has no copy, so its lines are as they were.".to_owned(),
        );
    }
    for capture in profile.captures() {
        let is = |other: &Option<KernelCapture>| other.as_ref().is_some_and(|other| other.is_same_capture(capture));
        let has_costs = capture.is_same_capture(&profile.costs) && capture.kernel().cost.0 > 0;
        let gives = [
            (has_costs, "costs"),
            (
                is(&profile.scopes)
                    && capture.scopes().is_some_and(|scopes| !scopes.roots.is_empty() || !scopes.points.is_empty()),
                "scopes",
            ),
            (is(&profile.accesses), "addresses"),
        ];
        let gives: Vec<&str> = gives.into_iter().filter(|(has, _)| *has).map(|(_, what)| what).collect();
        if gives.is_empty() {
            continue;
        }
        let edit = if profile.is_before_edit(capture) { ", from before an edit" } else { "" };
        lines.push(format!("From {}: {}{edit}.", labels::capture(&capture.summary), gives.join(", ")));
    }
    lines
}

/// The summary and the scopes, for a window of their own.
pub fn text(view: View<'_>, profile: &KernelProfile) -> String {
    const MOST_SCOPES: usize = 24;
    // Half of a laptop's screen holds about this many characters, and a table that wraps cannot be read.
    const TABLE_WIDTH: usize = 56;
    let parts = [
        lines(view, profile),
        loops::table(view, profile, MOST_SCOPES),
        scopes::table(view, profile, MOST_SCOPES, TABLE_WIDTH),
    ];
    let parts = parts.iter().filter(|part| !part.is_empty());
    parts
        .map(|part| part.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn timing_lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let capture = &profile.costs;
    let timing = profile.costs.timing();
    let kernel = profile.costs.kernel();
    let tally = timing.tally(&kernel.rows);
    let mut first = labels::amount(capture, kernel.cost);
    if capture.summary.unit == Unit::Cycles {
        first += &format!(" over {}", count(kernel.traced_waves(), "traced wave"));
    }
    if let Some([least, median, most]) = wave_spread(profile) {
        first += &format!(" (min {}, median {}, max {})", mean(least), mean(median), mean(most));
    }
    let mut lines: Vec<String> = verdict::verdict(view, profile).into_iter().collect();
    first += ".";
    if timing.waits.is_some() {
        first += &match timing.covered_share(tally.hidden) {
            hidden if hidden < 0.005 => " Other work hides under 1%.".to_owned(),
            hidden => format!(" Other work hides {} of that.", percent(hidden)),
        };
    }
    lines.push(first);
    if capture.is_distorted() {
        lines.push(advice::DISTORTED.to_owned());
    }
    if kernel.makes_calls && timing.costs.has_guessed_callers(timing.code) {
        lines.push(advice::SHARED_CALLS.to_owned());
    }
    if let [first, .., last] = profile.dispatches[..] {
        let (least, most) =
            profile.dispatches.iter().fold((first, first), |(least, most), &each| (least.min(each), most.max(each)));
        let dispatches = count(profile.dispatches.len() as u64, "dispatch");
        lines.push(format!(
            "{dispatches} in this run range from {} to {} (first {}, last {}).",
            mean(least),
            mean(most),
            mean(first),
            mean(last)
        ));
    }
    let causes = labels::split(&tally.split, kernel.cost, 7);
    if !causes.is_empty() {
        lines.push(format!("By cause: {causes}."));
    }
    let read = timing.waves().len() as u64;
    match timing.waits {
        Some(_) if read < kernel.traced_waves() => {
            lines.push(format!("Waits rest on {read} of {} waves.", kernel.traced_waves()));
        }
        Some(_) => {}
        None if capture.analysis.is_none() => lines.push("The wave files are still loading.".to_owned()),
        None if capture.summary.unit == Unit::Cycles => lines.push(advice::WAVE_FILES.to_owned()),
        None => {}
    }
    lines.extend(verdict::counters(profile));
    lines.extend(verdict::unchecked_rules(profile));
    if kernel.undecoded.0 > 0 {
        lines.push(format!("{}: {}", count(kernel.undecoded.0, "undecoded sample"), advice::UNDECODED));
    }
    let mut homeless = Vec::new();
    let without_line = kernel.share(profile.costs.placement.unattributed - kernel.undecoded);
    if without_line >= VISIBLE_SHARE {
        homeless.push(format!("{} has no source line", percent(without_line)));
    }
    let system = profile
        .attributions
        .all
        .iter()
        .filter(|attribution| attribution.is_system)
        .map(|attribution| (attribution, timing.tally(&attribution.rows).cost));
    let in_system: Cycles = system.clone().map(|(_, cost)| cost).sum();
    if let Some((attribution, _)) =
        system.max_by_key(|(_, cost)| *cost).filter(|_| kernel.share(in_system) >= VISIBLE_SHARE)
    {
        homeless.push(format!(
            "{} is in system headers with no recorded caller, most at {}",
            percent(kernel.share(in_system)),
            view.name(capture, &attribution.place)
        ));
    }
    if !homeless.is_empty() {
        lines.push(homeless.join("; ") + ".");
    }
    lines
}

/// The least, median and greatest cost of the waves that were read.
fn wave_spread(profile: &KernelProfile) -> Option<[f64; 3]> {
    let mut costs: Vec<Cycles> = profile.costs.timing().waves().map(|wave| wave.cost).collect();
    costs.sort_unstable();
    (costs.len() > 1).then(|| [0, (costs.len() - 1) / 2, costs.len() - 1].map(|index| costs[index].0 as f64))
}
