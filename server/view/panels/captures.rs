//! The capture picker.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::lines::costs::Instrumentation;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::select::{self, CaptureEntry, CaptureSummary, KernelSummary};
use crate::source::path;
use crate::text::format::{count, plain};
use crate::trace::Unit;
use crate::view::words::{age, labels, names};
use crate::view::{Missing, View, results};

results! {
    pub struct Capture {
        pub id: String,
        pub label: String,
        pub detail: String,
        pub path: String,
        /// No two runs have the same.
        pub run: String,
        pub kernel: String,
        /// The id of the kernel in use that it is a capture of.
        pub kernel_id: Option<String>,
        /// What tells it from the other captures of its kernel in its run.
        pub distinction: Option<String>,
        pub has_lines: bool,
        pub on_disk: bool,
        pub dispatch: Option<u64>,
        pub target: Option<String>,
        pub modified: u64,
        pub cycles_per_wave: Option<f64>,
        /// In cycles.
        pub duration: Option<u64>,
        /// What runs are compared by, in words: the duration, unless that is unknown or distorted.
        pub figure: Option<String>,
        pub evidence: Vec<Content>,
        /// How it differs from a plain thread trace with lines, in words.
        pub remarks: Vec<String>,
        pub shown: bool,
        pub pinned: bool,
        pub baseline: bool,
        pub baseline_pinned: bool,
    }

    /// Something that a capture holds.
    #[derive(Copy, Eq, strum::IntoStaticStr)]
    #[strum(serialize_all = "lowercase")]
    pub enum Content {
        Costs,
        Samples,
        Waits,
        Scopes,
        Addresses,
    }
}

impl Content {
    fn name(self) -> &'static str {
        match self {
            Self::Costs => "cycle counts",
            Self::Samples => "PC samples",
            Self::Waits => "wave files",
            Self::Scopes => "markers",
            Self::Addresses => "recorded addresses",
        }
    }
}

/// `cycle counts, wave files`.
pub fn describe(contents: &[Content]) -> String {
    contents.iter().map(|content| content.name()).collect::<Vec<_>>().join(", ")
}

/// How a capture differs from a plain thread trace with lines.
fn remarks(kernel: &KernelSummary, contents: &[Content]) -> Vec<String> {
    let lacks_waves = contents.contains(&Content::Costs) && !contents.contains(&Content::Waits);
    let gaps = [(kernel.home.is_none(), "no source lines"), (lacks_waves, "no wave files")];
    let extras = contents.iter().filter(|content| !matches!(content, Content::Costs | Content::Waits));
    let gaps = gaps.into_iter().filter(|(is_so, _)| *is_so).map(|(_, gap)| gap);
    gaps.chain(extras.map(|content| content.name())).map(str::to_owned).collect()
}

/// One for each capture and kernel, newest first. A capture that is gone from disk is listed only while it is in use.
pub fn list(view: View<'_>) -> Result<Vec<Capture>, Missing> {
    let entries = names::listed(view);
    let runs = names::runs(&entries);
    let telling = select::telling_arguments(&view.snapshot.entries);
    let mut items = Vec::new();
    for entry in entries {
        for kernel in &entry.summary.kernels {
            let name = labels::kernel_name(&kernel.name, telling.get(kernel.name.as_str()));
            items.push(item(view, entry, kernel, name, &runs[&entry.summary.run]));
        }
    }
    distinguish(&mut items);
    if items.is_empty() { Err(view.nothing()) } else { Ok(items) }
}

/// Tells apart the rows of one kernel in one run: by their dispatches, or else by their folders.
fn distinguish(items: &mut [Capture]) {
    let mut alike: BTreeMap<(String, String), Vec<&mut Capture>> = BTreeMap::new();
    for item in items.iter_mut().filter(|item| item.on_disk) {
        alike.entry((item.run.clone(), item.kernel.clone())).or_default().push(item);
    }
    for rows in alike.into_values().filter(|rows| rows.len() > 1) {
        let dispatches: BTreeSet<u64> = rows.iter().filter_map(|row| row.dispatch).collect();
        let is_numbered = dispatches.len() == rows.len();
        for row in rows {
            let folder = path::file_name(&row.path).to_owned();
            if !is_numbered {
                row.label += &format!(" · {folder}");
            }
            let dispatch = row.dispatch.filter(|_| is_numbered).map(|dispatch| format!("dispatch {dispatch}"));
            row.distinction = dispatch.or(Some(folder));
        }
    }
}

/// The kernel in use that has the same code, or else the same name, or else has it as its baseline.
fn owner<'a>(view: View<'a>, summary: &CaptureSummary, kernel: &KernelSummary) -> Option<&'a KernelProfile> {
    let named = view.snapshot.kernels.iter().filter(|profile| profile.costs.kernel().name == kernel.name);
    let unlike = |profile: &&KernelProfile| {
        (profile.costs.summary.target != summary.target, profile.costs.kernel().fingerprint != kernel.fingerprint)
    };
    let is_compared = |profile: &&KernelProfile| {
        profile.comparison.as_ref().is_some_and(|comparison| comparison.baseline.kernel().name == kernel.name)
    };
    named.min_by_key(unlike).or_else(|| view.kernels().find(is_compared))
}

pub fn contents(summary: &CaptureSummary, kernel: &KernelSummary) -> Vec<Content> {
    let has_cost = kernel.cost.0 > 0 || summary.is_undecoded;
    let holds = [
        (has_cost && summary.unit == Unit::Cycles, Content::Costs),
        (has_cost && summary.unit == Unit::Samples, Content::Samples),
        (has_cost && summary.has_waves, Content::Waits),
        (summary.has_markers && kernel.instrumentation != Instrumentation::None, Content::Scopes),
        (summary.has_markers && kernel.instrumentation == Instrumentation::Addresses, Content::Addresses),
    ];
    holds.into_iter().filter(|(is_held, _)| *is_held).map(|(_, name)| name).collect()
}

fn item(view: View<'_>, entry: &CaptureEntry, kernel: &KernelSummary, name: String, run: &str) -> Capture {
    let summary = &*entry.summary;
    let id = entry.summary.id();
    let is_this =
        |capture: &KernelCapture| std::ptr::eq(&*capture.summary, summary) && capture.kernel().name == kernel.name;
    let cycles_per_wave = (summary.unit == Unit::Cycles && kernel.waves > 0).then(|| kernel.cost.per(kernel.waves));
    let contents = contents(summary, kernel);
    let remarks = remarks(kernel, &contents);

    let label =
        [Some(name.clone()), summary.dispatch.map(|dispatch| format!("dispatch {dispatch}")), Some(run.to_owned())];
    let samples = (summary.unit == Unit::Samples).then(|| count(kernel.cost.0, "sample"));
    let index = summary.kernels.iter().position(|other| std::ptr::eq(other, kernel));
    let analysed = entry.analysis.as_ref().and_then(|analysis| analysis.kernels.get(index?)?.duration.cycles());
    let duration = analysed.or_else(|| kernel.work?.duration.cycles()).map(|cycles| cycles.0);
    let undistorted = duration.filter(|_| kernel.instrumentation != Instrumentation::Addresses);
    let figure = undistorted.map(|cycles| count(cycles, "cycle")).or(samples);
    let detail = [
        figure.clone(),
        summary.target.as_ref().map(ToString::to_string),
        (kernel.instrumentation == Instrumentation::Addresses).then(|| "distorted".to_owned()),
        entry.is_retired.then(|| "no longer on disk".to_owned()),
        Some(remarks.join(", ")).filter(|remarks| !remarks.is_empty()),
        Some(age(summary.modified)),
    ];
    Capture {
        label: label.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        detail: detail.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        path: plain(&summary.path.to_string_lossy()),
        run: run.to_owned(),
        distinction: None,
        has_lines: kernel.home.is_some(),
        on_disk: !entry.is_retired,
        kernel: name,
        kernel_id: owner(view, summary, kernel).map(|profile| profile.id.clone()),
        dispatch: summary.dispatch,
        target: summary.target.as_ref().map(ToString::to_string),
        modified: labels::seconds(summary.modified),
        shown: view.kernels().any(|profile| profile.captures().into_iter().any(is_this)),
        baseline: view
            .kernels()
            .filter_map(|profile| profile.comparison.as_ref())
            .any(|comparison| is_this(&comparison.baseline)),
        pinned: view.snapshot.pins.shown.contains(&id),
        baseline_pinned: view.snapshot.pins.baselines.contains(&id),
        cycles_per_wave,
        duration,
        figure,
        evidence: contents,
        remarks,
        id,
    }
}
