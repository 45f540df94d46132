//! A kernel as a whole.

use super::edits::naming_line;
use super::format::{VISIBLE_SHARE, compact, count, grouped, mean, percent, plain};
use super::{View, advice, change, labels, lanes, scopes};
use crate::gpu::Cycles;
use crate::gpu::occupancy::Limit;
use crate::select::{Evidence, Shown};
use crate::source::{Place, Trust};
use crate::trace::Unit;

/// The line that names the kernel. A funcmap knows it exactly, where instructions only come close.
pub fn home(shown: &Shown) -> Option<(&Evidence, Place)> {
    let defined = shown.current(&shown.scopes).and_then(|evidence| Some((evidence, evidence.scopes()?.place.clone()?)));
    let is_known = |(evidence, place): &(&Evidence, Place)| evidence.sources.files.contains_key(&place.file);
    defined.filter(is_known).or_else(|| {
        let first = shown.costs.home()?;
        Some((
            &shown.costs,
            Place { line: naming_line(&shown.costs, first).unwrap_or(first.line), file: first.file.clone() },
        ))
    })
}

/// `transpose_tiled(float*, int) · gfx942`.
pub fn title(shown: &Shown) -> String {
    let target = shown.costs.summary.target.as_ref().filter(|target| shown.qualifier.as_deref() != Some(target.name()));
    let target = target.map(|target| format!(" · {target}")).unwrap_or_default();
    format!("{}{target}", labels::kernel(shown))
}

/// The summary in one line.
pub fn headline(view: View<'_>, shown: &Shown) -> String {
    format!("{} · {}", labels::kernel(shown), key_figures(view, shown))
}

/// What follows the name in the headline.
pub fn key_figures(view: View<'_>, shown: &Shown) -> String {
    let (timing, kernel) = (shown.costs.timing(), shown.costs.kernel());
    let mut parts = Vec::new();
    if let Some(scopes) = shown.costs.scopes().filter(|_| kernel.cost.0 == 0) {
        parts.push(format!(
            "{} cyc/wave · {} with markers",
            mean(scopes.wave_time.per(scopes.waves)),
            count(scopes.waves, "wave")
        ));
    } else if shown.costs.summary.unit == Unit::Samples {
        parts.push(count(kernel.cost.0, "sample"));
    } else {
        let arrow = shown.comparison.as_ref().map(|comparison| format!(" {}", change::arrow(comparison.diff.kernel)));
        parts.push(format!("{} cyc/wave{}", mean(kernel.per_wave(kernel.cost)), arrow.unwrap_or_default()));
        let spread = wave_spread(shown).map(|[least, _, most]| format!(" ({}–{})", compact(least), compact(most)));
        parts.push(count(kernel.traced_waves(), "wave") + &spread.unwrap_or_default());
    }
    parts.extend(
        Some(labels::split(&timing.tally(&kernel.rows).split, kernel.cost, 2)).filter(|split| !split.is_empty()),
    );
    let asked = shown.costs.resources();
    parts.extend(asked.vgprs.map(|vgprs| count(vgprs.into(), "VGPR")));
    parts.extend(shown.costs.residency().filter(|residency| residency.limit != Limit::Slots).map(|residency| {
        format!("{} of {} slots ({})", residency.waves, residency.slots, limit_name(residency.limit))
    }));
    let warns = shown.comparison.as_ref().is_some_and(|comparison| !change::warnings(shown, comparison).is_empty());
    let flags = [
        (shown.costs.is_distorted(), "distorted"),
        (warns, "baseline differs"),
        (view.is_edited(&shown.costs), "edited since"),
    ];
    parts.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_owned()));
    parts.join(" · ")
}

/// The whole summary, a sentence or two to a line.
pub fn lines(view: View<'_>, shown: &Shown) -> Vec<String> {
    let mut lines = Vec::new();
    if shown.costs.kernel().cost.0 > 0 {
        lines.extend(timing_lines(view, shown));
    } else {
        lines.push(
            "The capture holds markers but no instructions: no wave ran on the CU that --att-target-cu names."
                .to_owned(),
        );
    }
    if let Some(derived) = shown.costs.derived().filter(|_| !shown.costs.is_distorted()) {
        lines.extend(lanes::derived::lds_use(derived));
        if let Some(failure) = derived.failure {
            lines.push(format!(
                "Lane addresses were not derived: {}.",
                lanes::derived::failure(shown.costs.timing().code, failure)
            ));
        }
    }
    lines.extend(resource_line(&shown.costs));
    lines.extend(change::lines(view, shown));
    lines.extend(view.is_edited(&shown.costs).then(|| "The kernel has been edited since this capture.".to_owned()));
    let is_overtaken = shown.costs.sources.files.values().any(|source| source.trust == Trust::Overtaken);
    lines.extend(is_overtaken.then(|| {
        "The source has changed since, and the capture has no copy, so its lines are as they were.".to_owned()
    }));
    for evidence in shown.evidence() {
        let is = |other: &Option<Evidence>| other.as_ref().is_some_and(|other| other.is_same_capture(evidence));
        let has_costs = evidence.is_same_capture(&shown.costs) && evidence.kernel().cost.0 > 0;
        let gives = [
            (has_costs, "costs"),
            (
                is(&shown.scopes)
                    && evidence.scopes().is_some_and(|scopes| !scopes.roots.is_empty() || !scopes.points.is_empty()),
                "scopes",
            ),
            (is(&shown.accesses), "addresses"),
        ];
        let gives: Vec<&str> = gives.into_iter().filter(|(has, _)| *has).map(|(_, what)| what).collect();
        if gives.is_empty() {
            continue;
        }
        let edit = if shown.is_before_edit(evidence) { ", from before an edit" } else { "" };
        lines.push(format!("From {}: {}{edit}.", labels::capture(&evidence.summary), gives.join(", ")));
    }
    lines
}

/// The summary and the scopes, for a window of their own.
pub fn text(view: View<'_>, shown: &Shown) -> String {
    const MOST_SCOPES: usize = 24;
    let parts = [lines(view, shown), scopes::table(shown, MOST_SCOPES)];
    let parts = parts.iter().filter(|part| !part.is_empty());
    parts
        .map(|part| part.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn timing_lines(view: View<'_>, shown: &Shown) -> Vec<String> {
    let (evidence, timing, kernel) = (&shown.costs, shown.costs.timing(), shown.costs.kernel());
    let tally = timing.tally(&kernel.rows);
    let mut first = labels::amount(evidence, kernel.cost);
    if evidence.summary.unit == Unit::Cycles {
        first += &format!(" over {}", count(kernel.traced_waves(), "traced wave"));
    }
    if let Some([least, median, most]) = wave_spread(shown) {
        first += &format!(" (min {}, median {}, max {})", mean(least), mean(median), mean(most));
    }
    let mut lines = vec![first + "."];
    lines.extend(evidence.is_distorted().then(|| advice::DISTORTED.to_owned()));
    let callers = timing.costs.kernels.iter().filter(|kernel| kernel.makes_calls).count();
    lines.extend((kernel.makes_calls && callers > 1).then(|| advice::SHARED_CALLS.to_owned()));
    if let [first, .., last] = shown.dispatches[..] {
        let (least, most) =
            shown.dispatches.iter().fold((first, first), |(least, most), &each| (least.min(each), most.max(each)));
        let dispatches = count(shown.dispatches.len() as u64, "dispatch");
        lines.push(format!(
            "{dispatches} in this run range from {} to {} (first {}, last {}).",
            mean(least),
            mean(most),
            mean(first),
            mean(last)
        ));
    }
    if let Some(&(cause, cost)) = tally.split.ranked().first() {
        lines.push(format!("The largest part is {} ({}).", labels::activity(cause), percent(kernel.share(cost))));
        lines.push(format!("By cause: {}.", labels::split(&tally.split, kernel.cost, 7)));
    }
    let read = timing.wave_costs().count() as u64;
    match timing.waits {
        Some(_) => {
            let subset = if read < kernel.traced_waves() {
                format!(" Waits rest on {read} of {} waves.", kernel.traced_waves())
            } else {
                String::new()
            };
            lines.push(format!(
                "Other waves' work hides {} of the cost.{subset}",
                percent(timing.covered_share(tally.hidden))
            ));
        }
        None if evidence.detail.is_none() => lines.push("The wave files are still loading.".to_owned()),
        None if evidence.summary.unit == Unit::Cycles => lines.push(advice::WAVE_FILES.to_owned()),
        None => {}
    }
    let mut homeless = Vec::new();
    homeless.extend(
        (kernel.share(kernel.unattributed) >= VISIBLE_SHARE)
            .then(|| format!("{} has no source line", percent(kernel.share(kernel.unattributed)))),
    );
    let system =
        shown.spots.spots.iter().filter(|spot| spot.is_system).map(|spot| (spot, timing.tally(&spot.rows).cost));
    let in_system: Cycles = system.clone().map(|(_, cost)| cost).sum();
    if let Some((spot, _)) = system.max_by_key(|(_, cost)| *cost).filter(|_| kernel.share(in_system) >= VISIBLE_SHARE) {
        homeless.push(format!(
            "{} is in system headers with no recorded caller, most at {}",
            percent(kernel.share(in_system)),
            view.name(evidence, &spot.place)
        ));
    }
    lines.extend((!homeless.is_empty()).then(|| homeless.join("; ") + "."));
    lines
}

/// The least, median and greatest cost of the waves that were read.
fn wave_spread(shown: &Shown) -> Option<[f64; 3]> {
    let mut costs: Vec<Cycles> = shown.costs.timing().wave_costs().collect();
    costs.sort_unstable();
    (costs.len() > 1).then(|| [0, (costs.len() - 1) / 2, costs.len() - 1].map(|index| costs[index].0 as f64))
}

fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Slots => "wave slots",
        Limit::Vgprs => "VGPRs",
        Limit::Sgprs => "SGPRs",
        Limit::Lds => "LDS",
    }
}

fn resource_line(evidence: &Evidence) -> Option<String> {
    let asked = evidence.resources();
    let Some(vgprs) = asked.vgprs else {
        let is_trace = evidence.summary.unit == Unit::Cycles;
        return is_trace.then(|| {
            "Registers and occupancy are unknown: copy the run's *_code_object_id_*.out files too.".to_owned()
        });
    };
    let mut parts = vec![count(vgprs.into(), "VGPR")];
    parts.extend(asked.sgprs.map(|sgprs| count(sgprs.into(), "SGPR")));
    parts.extend(asked.lds_bytes.map(|bytes| format!("{} B of LDS", grouped(bytes.into()))));
    let spills = evidence
        .kernel()
        .metadata
        .as_ref()
        .map_or(0, |metadata| u64::from(metadata.vgpr_spills) + u64::from(metadata.sgpr_spills));
    parts.extend((spills > 0).then(|| count(spills, "spilled register")));
    let fit = evidence.residency().map(|fit| {
        format!(" Up to {} of {} waves fit on a SIMD, limited by {}.", fit.waves, fit.slots, limit_name(fit.limit))
    });
    Some(format!("{}.{}", parts.join(", "), fit.unwrap_or_default()))
}
