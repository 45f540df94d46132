//! A kernel as a whole.

use super::edits::naming_line;
use super::words::{compact, count, grouped, mean, more, percent, plain, short_name};
use super::{View, advice, change, lanes, terms};
use crate::capture::Unit;
use crate::gpu::Cycles;
use crate::gpu::occupancy::{Limit, Residency, Resources};
use crate::profile::diff::Change;
use crate::profile::scopes::Scope;
use crate::source::Place;
use crate::workspace::sources::Trust;
use crate::workspace::{Evidence, Shown};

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
    format!("{}{target}", terms::kernel(shown))
}

/// The summary in one line.
pub fn headline(view: View<'_>, shown: &Shown) -> String {
    format!("{} · {}", terms::kernel(shown), key_figures(view, shown))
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
        Some(terms::split(&timing.tally(&kernel.rows).split, kernel.cost, 2)).filter(|split| !split.is_empty()),
    );
    let asked = resources(&shown.costs);
    parts.extend(asked.vgprs.map(|vgprs| count(vgprs.into(), "VGPR")));
    parts.extend(residency(&shown.costs, &asked).filter(|residency| residency.limit != Limit::Slots).map(
        |residency| format!("{} of {} slots ({})", residency.waves, residency.slots, limit_name(residency.limit)),
    ));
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
        lines.push(format!("From {}: {}{edit}.", terms::capture(&evidence.summary), gives.join(", ")));
    }
    lines
}

/// The summary and the scopes, for a window of their own.
pub fn text(view: View<'_>, shown: &Shown) -> String {
    const MOST_SCOPES: usize = 24;
    let parts = [lines(view, shown), scope_table(shown, MOST_SCOPES)];
    let parts = parts.iter().filter(|part| !part.is_empty());
    parts
        .map(|part| part.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn timing_lines(view: View<'_>, shown: &Shown) -> Vec<String> {
    let (evidence, timing, kernel) = (&shown.costs, shown.costs.timing(), shown.costs.kernel());
    let tally = timing.tally(&kernel.rows);
    let mut first = terms::amount(evidence, kernel.cost);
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
        lines.push(format!("The largest part is {} ({}).", terms::activity(cause), percent(kernel.share(cost))));
        lines.push(format!("By cause: {}.", terms::split(&tally.split, kernel.cost, 7)));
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
        (kernel.share(kernel.unattributed) >= 0.005)
            .then(|| format!("{} has no source line", percent(kernel.share(kernel.unattributed)))),
    );
    let system =
        shown.spots.spots.iter().filter(|spot| spot.is_system).map(|spot| (spot, timing.tally(&spot.rows).cost));
    let in_system: Cycles = system.clone().map(|(_, cost)| cost).sum();
    if let Some((spot, _)) = system.max_by_key(|(_, cost)| *cost).filter(|_| kernel.share(in_system) >= 0.005) {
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

/// The dispatch knows the launch's size and its dynamic LDS, and the compiler the exact registers.
fn resources(evidence: &Evidence) -> Resources {
    let kernel = evidence.kernel();
    let mut dispatches = evidence.detail.iter().flat_map(|detail| &detail.dispatches);
    let dispatch = dispatches.find(|(symbol, _)| *symbol == kernel.symbol).map(|(_, dispatch)| dispatch);
    let metadata = kernel.metadata.clone().unwrap_or_default();
    Resources {
        vgprs: metadata.vgprs.or(dispatch.and_then(|dispatch| dispatch.vgprs)),
        sgprs: metadata.sgprs.or(dispatch.and_then(|dispatch| dispatch.sgprs)),
        lds_bytes: metadata.lds_bytes.max(dispatch.and_then(|dispatch| dispatch.lds_bytes)),
        threads: dispatch.and_then(|dispatch| dispatch.threads()).or(metadata.max_threads),
        wave_size: metadata.wave_size,
        wgp_mode: metadata.wgp_mode.map(|flag| flag.is_set()),
    }
}

fn residency(evidence: &Evidence, asked: &Resources) -> Option<Residency> {
    Residency::of(evidence.summary.target.as_ref().filter(|_| asked.vgprs.is_some())?, asked)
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
    let asked = resources(evidence);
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
    let fit = residency(evidence, &asked).map(|fit| {
        format!(" Up to {} of {} waves fit on a SIMD, limited by {}.", fit.waves, fit.slots, limit_name(fit.limit))
    });
    Some(format!("{}.{}", parts.join(", "), fit.unwrap_or_default()))
}

/// The summed change of some stacks of scopes.
pub fn scope_change<'a>(shown: &Shown, stacks: impl IntoIterator<Item = &'a [&'a Scope]>) -> Option<Change> {
    let changes = &shown.comparison.as_ref()?.scopes;
    let find = |stack: &[&Scope]| {
        changes
            .iter()
            .find(|known| known.stack.iter().map(String::as_str).eq(stack.iter().map(|scope| &*scope.label.name)))
    };
    stacks
        .into_iter()
        .filter_map(find)
        .map(|known| known.change)
        .reduce(|a, b| Change { old: a.old + b.old, new: a.new + b.new })
}

/// The scope tree as a table, with its heading.
pub fn scope_table(shown: &Shown, most: usize) -> Vec<String> {
    let Some((evidence, scopes)) = shown.scopes.as_ref().and_then(|evidence| Some((evidence, evidence.scopes()?)))
    else {
        return Vec::new();
    };
    let mut stacks = scopes.stacks();
    let mut totals: Vec<Cycles> = stacks.iter().filter_map(|stack| stack.last()).map(|scope| scope.total).collect();
    totals.sort_unstable_by(|a, b| b.cmp(a));
    let left_out = stacks.len().saturating_sub(most);
    stacks.retain(|stack| stack.last().is_some_and(|scope| totals.get(most).is_none_or(|&least| scope.total > least)));
    if stacks.is_empty() {
        return Vec::new();
    }
    let caveat = match (shown.is_before_edit(evidence), evidence.is_distorted()) {
        (true, _) => ", from before an edit",
        (_, true) => ", distorted by address tracing",
        _ => "",
    };
    let mut lines = vec![
        format!("Scopes, in cycles a wave over {}{caveat}", count(scopes.waves, "wave")),
        "  share     total      self  entries  scope".to_owned(),
    ];
    for stack in &stacks {
        let Some(scope) = stack.last() else { continue };
        let near = if scope.label.sites.approximate { "near " } else { "" };
        let place = scope.label.place().map(|place| format!("  {near}{place}")).unwrap_or_default();
        let open =
            if scope.unclosed > 0 { format!("  ({} left open)", grouped(scope.unclosed)) } else { String::new() };
        let arrow = scope_change(shown, [&stack[..]])
            .filter(|change| !change.is_noise())
            .map(|change| format!("  {}", change::arrow(change)));
        lines.push(format!(
            "  {:>5} {:>9} {:>9} {:>8}  {}{}{place}{open}{}",
            percent(scopes.share(scope)),
            mean(scope.total.per(scopes.waves)),
            mean(scope.own.per(scopes.waves)),
            grouped(scope.entries),
            "  ".repeat((stack.len() - 1).min(12)),
            short_name(&scope.label.name),
            arrow.unwrap_or_default(),
        ));
    }
    lines.extend((left_out > 0).then(|| format!("  … and {}", more(left_out, "scope"))));
    lines
}
