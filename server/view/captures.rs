//! The capture picker.

use serde::Serialize;

use super::words::{count, mean, plain, short_name};
use super::{Missing, View, terms};
use crate::capture::Unit;
use crate::profile::costs::Instrumentation;
use crate::workspace::summary::{KernelSummary, Summary};
use crate::workspace::{Entry, Evidence};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub id: String,
    pub label: String,
    pub detail: String,
    pub path: String,
    pub run: String,
    pub kernel: String,
    pub dispatch: Option<u64>,
    pub target: Option<String>,
    pub modified: u64,
    pub cycles_per_wave: Option<f64>,
    pub evidence: Vec<&'static str>,
    pub shown: bool,
    pub pinned: bool,
    pub baseline: bool,
    pub baseline_pinned: bool,
}

/// One for each capture and kernel, newest first.
pub fn choices(view: View<'_>) -> Result<Vec<Choice>, Missing> {
    let entries = view.snapshot.entries.iter();
    let choices: Vec<Choice> =
        entries.flat_map(|entry| entry.summary.kernels.iter().map(move |kernel| choice(view, entry, kernel))).collect();
    if choices.is_empty() { Err(view.nothing()) } else { Ok(choices) }
}

/// What a capture holds of a kernel.
pub fn evidence(summary: &Summary, kernel: &KernelSummary) -> Vec<&'static str> {
    let has_cost = kernel.cost.0 > 0;
    let holds = [
        (has_cost && summary.unit == Unit::Cycles, "costs"),
        (has_cost && summary.unit == Unit::Samples, "samples"),
        (has_cost && summary.has_waves, "waits"),
        (summary.has_markers && kernel.instrumentation != Instrumentation::None, "scopes"),
        (summary.has_markers && kernel.instrumentation == Instrumentation::Addresses, "addresses"),
    ];
    holds.into_iter().filter(|(is_held, _)| *is_held).map(|(_, name)| name).collect()
}

fn choice(view: View<'_>, entry: &Entry, kernel: &KernelSummary) -> Choice {
    let (summary, id) = (&*entry.summary, entry.summary.id());
    let is_this =
        |evidence: &Evidence| std::ptr::eq(&*evidence.summary, summary) && evidence.kernel().name == kernel.name;
    let cycles_per_wave = (summary.unit == Unit::Cycles && kernel.waves > 0).then(|| kernel.cost.per(kernel.waves));
    let (name, evidence) = (short_name(&kernel.name), evidence(summary, kernel));

    let label = [
        Some(name.clone()),
        summary.dispatch.map(|dispatch| format!("dispatch {dispatch}")),
        Some(terms::run(summary)),
    ];
    let samples = (summary.unit == Unit::Samples).then(|| count(kernel.cost.0, "sample"));
    let detail = [
        summary.target.as_ref().map(ToString::to_string),
        cycles_per_wave.map(|cycles| format!("{} cyc/wave", mean(cycles))).or(samples),
        (kernel.instrumentation == Instrumentation::Addresses).then(|| "distorted".to_owned()),
        Some(terms::age(summary.modified)),
        Some(evidence.join(", ")),
        entry.is_retired.then(|| "no longer on disk".to_owned()),
    ];
    Choice {
        label: label.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        detail: detail.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        path: plain(&summary.path.to_string_lossy()),
        run: terms::run(summary),
        kernel: name,
        dispatch: summary.dispatch,
        target: summary.target.as_ref().map(ToString::to_string),
        modified: terms::seconds(summary.modified),
        shown: view.kernels().any(|shown| shown.evidence().into_iter().any(is_this)),
        baseline: view
            .kernels()
            .filter_map(|shown| shown.comparison.as_ref())
            .any(|comparison| is_this(&comparison.baseline)),
        pinned: view.snapshot.pins.shown.contains(&id),
        baseline_pinned: view.snapshot.pins.baselines.contains(&id),
        cycles_per_wave,
        evidence,
        id,
    }
}
