//! A kernel as a whole.

use super::{scopes, sentences};
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::{compact, count, percent, plain};
use crate::trace::Unit;
use crate::view::View;
use crate::view::edits::naming_line;
use crate::view::words::{build, change, labels, loops, names, occupancy, unrepresentative, utilisation};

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
    // Against a baseline, the change in time comes with that in cycles.
    match change::duration(profile).zip(utilisation::timed(&profile.costs)).filter(|_| profile.comparison.is_none()) {
        Some((cycles, time)) => {
            format!("{} · {cycles} · {time} ({})", title(profile), names::folder(view, &profile.costs.summary))
        }
        None => title(profile) + &change::after_title(view, profile),
    }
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
    let table = utilisation::sentence(profile).into_iter().collect();
    let rest = [sentences::caveats(view, profile), sentences::details(view, profile)];
    [sentences::opening(view, profile), table, rest.concat()].concat()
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

/// The least, median and greatest cost of the waves that were read.
pub fn wave_spread(profile: &KernelProfile) -> Option<[f64; 3]> {
    let mut costs: Vec<Cycles> = profile.costs.timing().waves().map(|wave| wave.cost).collect();
    costs.sort_unstable();
    (costs.len() > 1).then(|| [0, (costs.len() - 1) / 2, costs.len() - 1].map(|index| costs[index].0 as f64))
}
