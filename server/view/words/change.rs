//! The words for a kernel's duration, and for a comparison with its baseline.

use super::{labels, names, unrepresentative, utilisation};
use crate::analysis::lines::costs::Instrumentation;
use crate::findings::Finding;
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::diff::{Basis, Change, Measure};
use crate::kernel::compare::work::{DifferentWork, WorkKind};
use crate::kernel::profile::{Comparison, KernelProfile, LineGap, Side};
use crate::source::RecordedLine;
use crate::text::format::{count, grouped, mean, percent, short_name};
use crate::view::View;

/// From this share of a duration without a wave, the capture holds several dispatches.
const GAP_SHARE: f64 = 0.1;

/// `▼41%`, or from tenfold `▲12×`.
pub fn arrow(change: Change) -> String {
    match change.ratio() {
        _ if change.is_noise() => "unchanged".to_owned(),
        Some(ratio @ ..9.0) => format!("{}{}", if ratio > 0.0 { '▲' } else { '▼' }, percent(ratio.abs())),
        Some(ratio @ ..99.0) => format!("▲{:.0}×", ratio + 1.0),
        Some(_) => "▲over 100×".to_owned(),
        None => "▲new".to_owned(),
    }
}

/// What the cycles of a line, a scope or another part are.
pub fn unit(basis: Basis) -> &'static str {
    match basis {
        Basis::Duration => "cycles of the duration",
        Basis::CuSpan => "cycles of the traced CU's span",
        Basis::PerWave => "cycles per wave",
    }
}

/// `▼41% (4,130 → 2,437 cycles of the duration)`.
pub fn figures(change: Change, basis: Basis) -> String {
    format!("{} ({} → {} {})", arrow(change), mean(change.old), mean(change.new), unit(basis))
}

/// `22% → 11%`.
pub fn shares(share: Change) -> String {
    format!("{} → {}", percent(share.old), percent(share.new))
}

fn measure(profile: &KernelProfile) -> Option<Measure> {
    profile.comparison.as_ref()?.diff.measure
}

/// `2.64M cycles ▼8%`. It is the figure that the kernel is compared by, unless that is its cycles per wave.
pub fn duration(profile: &KernelProfile) -> Option<String> {
    // The launches are read with the streams.
    profile.costs.kernel_analysis()?;
    let duration = profile.costs.duration();
    let measure = measure(profile).filter(|measure| measure.basis != Basis::PerWave);
    let arrow = measure.map(|measure| format!(" {}", arrow(measure.cycles))).unwrap_or_default();
    let (span, scope) = match duration.launched {
        Some(span) if measure.is_none_or(|measure| measure.basis == Basis::Duration) => (span, ""),
        _ => (duration.traced?, " on the traced CU"),
    };
    let cycles = span.cycles.0;
    let figure = if cycles < 1_000_000 { grouped(cycles) } else { format!("{:.2}M", cycles as f64 / 1e6) };
    Some(format!("{figure} cycles{scope}{arrow}"))
}

/// `2,112 cyc/wave`, with an arrow if the kernel is compared by it.
pub fn per_wave(profile: &KernelProfile) -> String {
    let measure = measure(profile).filter(|measure| measure.basis == Basis::PerWave);
    let arrow = measure.map(|measure| format!(" {}", arrow(measure.cycles))).unwrap_or_default();
    format!("{} cyc/wave{arrow}", mean(profile.costs.length().per_wave))
}

/// What follows a kernel's title: ` · 2.64M cycles ▼8% (run7 against run6)`.
pub fn after_title(view: View<'_>, profile: &KernelProfile) -> String {
    let figure = match measure(profile) {
        Some(Measure { basis: Basis::PerWave, .. }) => Some(per_wave(profile)),
        _ => duration(profile),
    };
    let origin = match &profile.comparison {
        Some(comparison) => {
            let (new, old) = folder_names(profile, comparison);
            format!("{new} against {old}")
        }
        None => names::folder(view, &profile.costs.summary),
    };
    format!("{} ({origin})", figure.map(|figure| format!(" · {figure}")).unwrap_or_default())
}

/// The new capture's and the baseline's.
pub fn folder_names(profile: &KernelProfile, comparison: &Comparison) -> (String, String) {
    let (new, old) = names::pair(&profile.costs.summary, &comparison.baseline.summary);
    let is_overwritten = comparison.baseline.is_retired && new == old;
    (new, if is_overwritten { "the run that it replaced".to_owned() } else { old })
}

fn side_name(side: Side) -> &'static str {
    match side {
        Side::Old => "baseline",
        Side::New => "new capture",
    }
}

/// The warnings that must be read before any figure.
pub fn unrepresentative_sides(profile: &KernelProfile, comparison: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    for (sign, side) in
        [(profile.evidence.unrepresentative, Side::New), (comparison.baseline_unrepresentative, Side::Old)]
    {
        let waves = format!("The traced waves of the {}", side_name(side));
        lines.extend(sign.map(|sign| unrepresentative::evidence(&waves, sign)));
    }
    lines
}

/// Every reason why the two runs may not be comparable.
pub fn warnings(profile: &KernelProfile, comparison: &Comparison) -> Vec<String> {
    [unrepresentative_sides(profile, comparison), differences(profile, comparison)].concat()
}

/// How the runs differ in more than the kernel's speed.
fn differences(profile: &KernelProfile, comparison: &Comparison) -> Vec<String> {
    let old = &comparison.baseline;
    let new = &profile.costs;
    let build = |instrumentation| match instrumentation {
        Instrumentation::None => "no instrumentation",
        Instrumentation::Markers => "markers",
        Instrumentation::Addresses => "address tracing",
    };
    let mut warnings = Vec::new();
    let is_renamed = old.kernel().name != new.kernel().name;
    if is_renamed {
        warnings.push(format!("The baseline has another name: {}.", short_name(&old.kernel().name)));
    }
    if let Some(simds) = &comparison.other_simds {
        let [before, after] = simds.each_ref().map(|simds| Vec::from_iter(simds.iter().map(u32::to_string)).join(", "));
        warnings.push(format!(
            "Other SIMDs were traced: {before}, then {after}. Their waves can have other jobs, so causes, lines and findings are not compared. Capture both with the same --att-simd-select."
        ));
    }
    warnings.extend(comparison.different_work.map(different_work));
    match (&old.summary.target, &new.summary.target) {
        (Some(before), Some(after)) if before != after => {
            warnings.push(format!("The runs differ in target: {before}, then {after}."));
        }
        // Someone else's kernel may well have run on another GPU.
        (Some(known), None) | (None, Some(known)) if is_renamed => {
            warnings.push(format!("Only one capture tells its target, {known}, so the GPUs may differ."));
        }
        _ => {}
    }
    let builds = (old.kernel().instrumentation, new.kernel().instrumentation);
    if builds.0 != builds.1 {
        warnings.push(format!("The runs differ in instrumentation: {}, then {}.", build(builds.0), build(builds.1)));
    }
    if old.code().has_idle != new.code().has_idle {
        warnings.push(
            "The runs differ in completeness: only one records idle cycles, so those are left out of the causes."
                .to_owned(),
        );
    }
    let is_by_duration = comparison.diff.measure.is_some_and(|measure| measure.basis == Basis::Duration);
    for (capture, side) in [(old, side_name(Side::Old)), (new, side_name(Side::New))] {
        if capture.losses().any() {
            warnings.push(format!("The {side} is a partial trace, so the comparison may mislead."));
        }
        if let Some(gaps) = gap_share(capture).filter(|_| is_by_duration) {
            let gaps = percent(gaps);
            warnings.push(format!("For {gaps} of the duration of the {side}, no wave ran, as between dispatches."));
        }
    }
    warnings
}

fn gap_share(capture: &KernelCapture) -> Option<f64> {
    let span = capture.duration().launched?;
    Some(1.0 - span.occupied.share_of(span.cycles)).filter(|&share| share >= GAP_SHARE)
}

fn different_work(work: DifferentWork) -> String {
    let what = match work.kind {
        WorkKind::Matrix => "matrix arithmetic",
        WorkKind::GlobalBytes => "bytes of global loads and stores",
    };
    let Change { old, new } = work.amount;
    let (side, factor) = if new > old { (Side::New, new / old) } else { (Side::Old, old / new) };
    format!(
        "The runs did different amounts of work: the {} has {factor:.1} times the {what}. Check that the problem size is the same.",
        side_name(side)
    )
}

/// The kernel's change, what it was measured by, and both wave counts.
fn verdict(profile: &KernelProfile, comparison: &Comparison) -> String {
    let old = comparison.baseline.length();
    let new = profile.costs.length();
    let mut waves = format!("{} → {} traced", grouped(old.waves), grouped(new.waves));
    if let Some((before, after)) = old.duration.launched.zip(new.duration.launched) {
        let mut engines = count(after.engines, "shader engine");
        if before.engines != after.engines {
            engines = format!("{} → {engines}", before.engines);
        }
        waves = format!("{} → {} on {engines}, {waves}", grouped(before.waves), grouped(after.waves));
    }
    let (_, baseline) = folder_names(profile, comparison);
    let Some(Measure { basis, cycles }) = comparison.diff.measure else {
        let cause = comparison.doubt.map(|doubt| format!(", since {}", doubt.reason())).unwrap_or_default();
        return format!("Against {baseline}: no verdict{cause}. Waves: {waves}.");
    };
    let basis = match basis {
        Basis::Duration => "duration",
        Basis::CuSpan => "the traced CU's span, as launches are missing",
        Basis::PerWave => "cycles per wave, as wave times are missing",
    };
    let figures = format!("{} → {} cycles", mean(cycles.old), mean(cycles.new));
    let time = comparison.seconds(&profile.costs).map(|seconds| {
        let [old, new] = [seconds.old, seconds.new].map(utilisation::time);
        format!(", {} in time ({old} → {new})", arrow(seconds))
    });
    format!("Against {baseline}: {} in {basis} ({figures}){}. Waves: {waves}.", arrow(cycles), time.unwrap_or_default())
}

/// Says what the figure in the heading is.
fn duration_line(capture: &KernelCapture) -> Option<String> {
    let duration = capture.kernel_analysis()?.duration;
    let Some(span) = duration.launched else {
        let cycles = grouped(duration.traced?.cycles.0);
        return Some(format!(
            "The traced CU held waves over a span of {cycles} cycles. The duration needs occupancy.json."
        ));
    };
    let engines = match span.engines {
        1 => "the traced shader engine".to_owned(),
        engines => format!("the slowest of {engines} shader engines"),
    };
    let gaps = gap_share(capture).map(|gaps| format!(" For {} of it, no wave ran.", percent(gaps)));
    Some(format!(
        "Duration: {} cycles from first launch to last end on {engines}, with {} in all.{}",
        grouped(span.cycles.0),
        count(span.waves, "wave"),
        gaps.unwrap_or_default()
    ))
}

/// `Changed most: barrier 22% → 11% (cycles ▼61%), …`, in the order of the cycles that they gained or lost.
fn causes_line(comparison: &Comparison) -> Option<String> {
    const MOST: usize = 3;
    // Two runs of the same code move a few cycles from cause to cause.
    if comparison.diff.measure?.cycles.is_noise() {
        return None;
    }
    let notable = comparison.diff.causes.iter().filter(|(_, part)| part.is_notable).take(MOST);
    let mut items = Vec::new();
    for (cause, part) in notable {
        items.push(format!("{} {} (cycles {})", labels::cause(*cause), shares(part.share), arrow(part.cycles?)));
    }
    (!items.is_empty()).then(|| format!("Changed most: {}.", items.join(", ")))
}

pub fn line_gap(gap: LineGap) -> String {
    let cause = match gap {
        LineGap::NoLines(side) => format!("the {} has no line information", side_name(side)),
        LineGap::Coarse(side) => format!("the {} puts most instructions on one line", side_name(side)),
        LineGap::OtherLineTable => "the instructions are the same, but their line information differs".to_owned(),
        LineGap::NothingShared => "the captures share no source line".to_owned(),
        LineGap::OtherFile => "the kernels are defined in different files".to_owned(),
    };
    format!("Lines are not compared: {cause}.")
}

/// The cured findings that the user's settings would have shown, and where their lines are now.
pub fn cured<'a>(
    view: View<'a>,
    comparison: &'a Comparison,
) -> impl Iterator<Item = &'a (Finding, Option<RecordedLine>)> {
    comparison.cured.iter().filter(move |(found, _)| view.snapshot.settings.reports(found.code))
}

fn finding_lines(view: View<'_>, profile: &KernelProfile, comparison: &Comparison) -> Vec<String> {
    let item = |found: &Finding, place: Option<String>| {
        format!("{}{}", found.code.name(), place.map(|place| format!(" on {place}")).unwrap_or_default())
    };
    let mut gone = Vec::new();
    for (found, now) in cured(view, comparison) {
        let then = || found.place.as_ref().map(|place| format!("{place} (now deleted)"));
        gone.push(item(found, now.as_ref().map(|now| view.name(&profile.costs, now)).or_else(then)));
    }
    let mut appeared = Vec::new();
    for found in comparison.appeared.iter().map(|&index| &profile.findings[index]) {
        if view.snapshot.settings.reports(found.code) {
            appeared.push(item(found, found.place.as_ref().map(|place| view.name(&found.capture, place))));
        }
    }
    let lists = [("Cured", gone), ("Appeared", appeared)].into_iter().filter(|(_, items)| !items.is_empty());
    lists.map(|(heading, items)| format!("{heading}: {}.", without_repeats(&items))).collect()
}

/// `barrier-wait (2 places), hot-line`.
fn without_repeats(items: &[String]) -> String {
    let firsts = items.iter().enumerate().filter(|&(index, item)| !items[..index].contains(item));
    let counted = firsts.map(|(_, item)| match items.iter().filter(|&other| other == item).count() {
        1 => item.clone(),
        places => format!("{item} ({places} places)"),
    });
    counted.collect::<Vec<_>>().join(", ")
}

/// The kernel's change, how the runs differ otherwise, and its cured and new findings. A table of causes needs no sentence.
pub fn outcome(view: View<'_>, profile: &KernelProfile, comparison: &Comparison, has_table: bool) -> Vec<String> {
    let mut lines = vec![verdict(profile, comparison)];
    lines.extend(differences(profile, comparison));
    lines.extend(causes_line(comparison).filter(|_| !has_table));
    lines.extend(finding_lines(view, profile, comparison));
    lines.extend(comparison.line_gap.map(line_gap));
    lines
}

/// For a summary, which has already said if the kernel's own waves are unrepresentative.
pub fn lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let Some(comparison) = &profile.comparison else { return duration_line(&profile.costs).into_iter().collect() };
    let of_baseline = comparison.baseline_unrepresentative;
    let warning = of_baseline.map(|sign| unrepresentative::evidence("The traced waves of the baseline", sign));
    warning.into_iter().chain(outcome(view, profile, comparison, false)).collect()
}
