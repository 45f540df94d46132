//! The capture picker.

use super::format::{count, mean, plain, short_name};
use super::{Missing, View, labels};
use crate::profile::costs::Instrumentation;
use crate::select::{CaptureEntry, CaptureSummary, KernelCapture, KernelSummary};
use crate::trace::Unit;

#[derive(Debug)]
pub struct CaptureItem {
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
    pub contents: Vec<Content>,
    pub is_shown: bool,
    pub is_pinned: bool,
    pub is_baseline: bool,
    pub is_pinned_baseline: bool,
}

/// Something that a capture holds of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Costs,
    Samples,
    Waits,
    Scopes,
    Addresses,
}

/// `costs, waits`.
pub fn describe(contents: &[Content]) -> String {
    let name = |content: &Content| match content {
        Content::Costs => "costs",
        Content::Samples => "samples",
        Content::Waits => "waits",
        Content::Scopes => "scopes",
        Content::Addresses => "addresses",
    };
    contents.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// One for each capture and kernel, newest first.
pub fn list(view: View<'_>) -> Result<Vec<CaptureItem>, Missing> {
    let entries = view.snapshot.entries.iter();
    let items: Vec<CaptureItem> =
        entries.flat_map(|entry| entry.summary.kernels.iter().map(move |kernel| item(view, entry, kernel))).collect();
    if items.is_empty() { Err(view.nothing()) } else { Ok(items) }
}

pub fn contents(summary: &CaptureSummary, kernel: &KernelSummary) -> Vec<Content> {
    let has_cost = kernel.cost.0 > 0;
    let holds = [
        (has_cost && summary.unit == Unit::Cycles, Content::Costs),
        (has_cost && summary.unit == Unit::Samples, Content::Samples),
        (has_cost && summary.has_waves, Content::Waits),
        (summary.has_markers && kernel.instrumentation != Instrumentation::None, Content::Scopes),
        (summary.has_markers && kernel.instrumentation == Instrumentation::Addresses, Content::Addresses),
    ];
    holds.into_iter().filter(|(is_held, _)| *is_held).map(|(_, name)| name).collect()
}

fn item(view: View<'_>, entry: &CaptureEntry, kernel: &KernelSummary) -> CaptureItem {
    let summary = &*entry.summary;
    let id = entry.summary.id();
    let is_this =
        |capture: &KernelCapture| std::ptr::eq(&*capture.summary, summary) && capture.kernel().name == kernel.name;
    let cycles_per_wave = (summary.unit == Unit::Cycles && kernel.waves > 0).then(|| kernel.cost.per(kernel.waves));
    let name = short_name(&kernel.name);
    let contents = contents(summary, kernel);

    let label = [
        Some(name.clone()),
        summary.dispatch.map(|dispatch| format!("dispatch {dispatch}")),
        Some(labels::run(summary)),
    ];
    let samples = (summary.unit == Unit::Samples).then(|| count(kernel.cost.0, "sample"));
    let detail = [
        summary.target.as_ref().map(ToString::to_string),
        cycles_per_wave.map(|cycles| format!("{} cyc/wave", mean(cycles))).or(samples),
        (kernel.instrumentation == Instrumentation::Addresses).then(|| "distorted".to_owned()),
        Some(labels::age(summary.modified)),
        Some(describe(&contents)),
        entry.is_retired.then(|| "no longer on disk".to_owned()),
    ];
    CaptureItem {
        label: label.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        detail: detail.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        path: plain(&summary.path.to_string_lossy()),
        run: labels::run(summary),
        kernel: name,
        dispatch: summary.dispatch,
        target: summary.target.as_ref().map(ToString::to_string),
        modified: labels::seconds(summary.modified),
        is_shown: view.kernels().any(|profile| profile.captures().into_iter().any(is_this)),
        is_baseline: view
            .kernels()
            .filter_map(|profile| profile.comparison.as_ref())
            .any(|comparison| is_this(&comparison.baseline)),
        is_pinned: view.snapshot.pins.shown.contains(&id),
        is_pinned_baseline: view.snapshot.pins.baselines.contains(&id),
        cycles_per_wave,
        contents,
        id,
    }
}
