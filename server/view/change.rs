//! The words for a comparison with the baseline.

use super::format::{mean, percent, short_name};
use super::{View, labels};
use crate::profile::costs::Instrumentation;
use crate::profile::diff::Change;
use crate::select::{Comparison, KernelProfile};

/// `▼41%`.
pub fn arrow(change: Change) -> String {
    match change.ratio() {
        _ if change.is_noise() => "unchanged".to_owned(),
        Some(ratio) => format!("{}{}", if ratio > 0.0 { '▲' } else { '▼' }, percent(ratio.abs())),
        None => "▲new".to_owned(),
    }
}

/// `▼41% (4,130 → 2,437 cycles per wave)`.
pub fn figures(change: Change) -> String {
    format!("{} ({} → {} cycles per wave)", arrow(change), mean(change.old), mean(change.new))
}

/// Why the two runs may not be comparable.
pub fn warnings(profile: &KernelProfile, comparison: &Comparison) -> Vec<String> {
    let old = &comparison.baseline;
    let new = &profile.costs;
    let build = |instrumentation| match instrumentation {
        Instrumentation::None => "no instrumentation",
        Instrumentation::Markers => "markers",
        Instrumentation::Addresses => "address tracing",
    };
    let mut warnings = Vec::new();
    if old.kernel().name != new.kernel().name {
        warnings
            .push(format!("The baseline is {}, which was defined at the same place.", short_name(&old.kernel().name)));
    }
    if let Some((before, after)) = old.summary.target.as_ref().zip(new.summary.target.as_ref()).filter(|(a, b)| a != b)
    {
        warnings.push(format!("The runs differ in target: {before}, then {after}."));
    }
    let builds = (old.kernel().instrumentation, new.kernel().instrumentation);
    if builds.0 != builds.1 {
        warnings.push(format!("The runs differ in instrumentation: {}, then {}.", build(builds.0), build(builds.1)));
    }
    if old.code().has_idle != new.code().has_idle {
        warnings.push("The runs differ in completeness: only one of them records idle cycles.".to_owned());
    }
    for (capture, which) in [(old, "baseline"), (new, "new capture")] {
        if capture.losses().any() {
            warnings.push(format!("The {which} is a partial trace, so the comparison may mislead."));
        }
    }
    warnings
}

/// The kernel's change, its cured and new findings, and any warnings.
pub fn lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let Some(comparison) = &profile.comparison else { return Vec::new() };
    let mut lines = Vec::new();
    if comparison.diff.kernel.new > 0.0 {
        lines.push(format!(
            "Against {}: {}.",
            labels::capture(&comparison.baseline.summary),
            figures(comparison.diff.kernel)
        ));
    }
    let at = |name: Option<String>| name.map(|name| format!(" on {name}")).unwrap_or_default();
    let cured = comparison.cured.iter().map(|(found, now)| {
        let then = || found.finding.place.as_ref().map(|place| format!("{place} (now deleted)"));
        format!(
            "{}{}",
            found.finding.code().name(),
            at(now.as_ref().map(|now| view.name(&profile.costs, now)).or_else(then))
        )
    });
    let appeared = comparison.appeared.iter().map(|&index| &profile.findings[index]).map(|found| {
        format!(
            "{}{}",
            found.finding.code().name(),
            at(found.finding.place.as_ref().map(|place| view.name(&found.capture, place)))
        )
    });
    for (heading, items) in [("Cured", cured.collect::<Vec<_>>()), ("Appeared", appeared.collect())] {
        if !items.is_empty() {
            lines.push(format!("{heading}: {}.", items.join(", ")));
        }
    }
    lines.extend(warnings(profile, comparison));
    lines
}
