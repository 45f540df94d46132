//! The words for a comparison with the baseline.

use super::words::{mean, percent, short_name};
use super::{View, report, summary, terms};
use crate::profile::costs::Instrumentation;
use crate::profile::diff::{Change, LineChange};
use crate::workspace::Shown;
use crate::workspace::shown::Comparison;

/// `▼41%`.
pub fn arrow(change: Change) -> String {
    match change.ratio() {
        _ if change.is_noise() => "unchanged".to_owned(),
        Some(ratio) => format!("{}{}", if ratio > 0.0 { '▲' } else { '▼' }, percent(ratio.abs())),
        None => "▲new".to_owned(),
    }
}

/// `▼41% (4,130 → 2,437 cycles a wave)`.
pub fn figures(change: Change) -> String {
    format!("{} ({} → {} cycles a wave)", arrow(change), mean(change.old), mean(change.new))
}

/// Why the two runs may not be comparable.
pub fn warnings(shown: &Shown, comparison: &Comparison) -> Vec<String> {
    let (old, new) = (&comparison.baseline, &shown.costs);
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
    if old.loaded.capture.code.has_idle != new.loaded.capture.code.has_idle {
        warnings.push("The runs differ in completeness: only one of them records idle cycles.".to_owned());
    }
    for (evidence, which) in [(old, "baseline"), (new, "new capture")] {
        if evidence.losses().any() {
            warnings.push(format!("The {which} is a partial trace, so the comparison may mislead."));
        }
    }
    warnings
}

/// The kernel's change, its cured and new findings, and any warnings.
pub fn lines(view: View<'_>, shown: &Shown) -> Vec<String> {
    let Some(comparison) = &shown.comparison else { return Vec::new() };
    let mut lines = Vec::new();
    if comparison.diff.kernel.new > 0.0 {
        lines.push(format!(
            "Against {}: {}.",
            terms::capture(&comparison.baseline.summary),
            figures(comparison.diff.kernel)
        ));
    }
    let at = |name: Option<String>| name.map(|name| format!(" on {name}")).unwrap_or_default();
    let cured = comparison.cured.iter().map(|(found, now)| {
        let then = || found.finding.place.as_ref().map(|place| format!("{place} (now deleted)"));
        format!(
            "{}{}",
            found.finding.code().name(),
            at(now.as_ref().map(|now| view.name(&shown.costs, now)).or_else(then))
        )
    });
    let appeared = comparison.appeared.iter().map(|&index| &shown.findings[index]).map(|found| {
        format!(
            "{}{}",
            found.finding.code().name(),
            at(found.finding.place.as_ref().map(|place| view.name(&found.evidence, place)))
        )
    });
    for (heading, items) in [("Cured", cured.collect::<Vec<_>>()), ("Appeared", appeared.collect())] {
        lines.extend((!items.is_empty()).then(|| format!("{heading}: {}.", items.join(", "))));
    }
    lines.extend(warnings(shown, comparison));
    lines
}

/// Everything that changed in one kernel, for `wavelens diff`.
pub fn table(view: View<'_>, shown: &Shown, comparison: &Comparison, most: usize) -> Vec<String> {
    let row = |change: Change, name: String, quote: Option<String>| {
        vec![arrow(change), mean(change.old), mean(change.new), name, quote.unwrap_or_default()]
    };
    let line = |line: &LineChange| match (&line.new, &line.old) {
        (Some(new), _) => Some(row(line.change, view.name(&shown.costs, new), view.quote(&shown.costs, new))),
        (None, Some(old)) => Some(row(line.change, format!("{old} (deleted)"), view.quote(&comparison.baseline, old))),
        (None, None) => None,
    };
    // One line for each inline chain, as in the lists of hot lines.
    let answers = |line: &&LineChange| match &line.new {
        Some(new) if line.change.new > 0.0 => shown.spots.spots.iter().any(|spot| spot.place == *new),
        _ => line.old.as_ref().is_some_and(|old| !comparison.baseline.sources.is_system(&old.file)),
    };
    let moved = comparison
        .diff
        .lines
        .iter()
        .filter(|line| line.is_notable)
        .filter(answers)
        .take(most)
        .filter_map(line)
        .collect();
    let scopes = comparison.scopes.iter().filter(|scope| !scope.change.is_noise()).take(most);
    let scopes = scopes
        .map(|scope| {
            row(scope.change, scope.stack.iter().map(|name| short_name(name)).collect::<Vec<_>>().join(" > "), None)
        })
        .collect();

    let mut text = vec![summary::title(shown)];
    text.extend(lines(view, shown).iter().flat_map(|line| report::wrap(line, "  ", "    ")));
    for (heading, rows) in [("line", moved), ("scope", scopes)] as [(&str, Vec<Vec<String>>); 2] {
        if !rows.is_empty() {
            let rows = [vec![["change", "old", "new", heading].map(str::to_owned).into()], rows].concat();
            text.push(String::new());
            text.extend(report::columns(&rows, 3).iter().map(|line| format!("  {line}")));
        }
    }
    text
}
