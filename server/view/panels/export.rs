//! The captures of a kernel that an editor offers to export.

use super::captures::{self, Content};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::select::{CaptureEntry, CaptureSummary};
use crate::text::format::count;
use crate::trace::Unit;
use crate::view::words::{labels, names};
use crate::view::{View, results};

results! {
    pub struct ExportChoice {
        pub id: String,
        /// `transpose_tiled · timing/ui_output_agent_1_dispatch_2`.
        pub label: String,
        /// `shown · 4,872 cycles`.
        pub detail: String,
        /// A file name without an extension, which names the kernel and the capture.
        pub file_stem: String,
        /// Whether the figures on the source come from it.
        pub shown: bool,
    }
}

pub type Candidate = (KernelCapture, ExportChoice);

/// The one whose costs are shown, then those that give scopes and addresses, then the baseline.
pub fn candidates(view: View<'_>, profile: &KernelProfile) -> Vec<Candidate> {
    let mut all: Vec<Candidate> = Vec::new();
    let baseline = profile.comparison.as_ref().map(|comparison| &comparison.baseline);
    for capture in profile.captures().into_iter().chain(baseline) {
        if !all.iter().any(|(known, _)| known.is_same_capture(capture)) {
            all.push(candidate(view, profile, capture.clone()));
        }
    }
    all
}

/// The kernel in a capture that is not in use, once that is loaded.
pub fn other(view: View<'_>, profile: &KernelProfile, entry: &CaptureEntry) -> Option<Candidate> {
    let own = profile.costs.kernel();
    let named = entry.summary.kernels.iter().enumerate().filter(|(_, kernel)| kernel.name == own.name);
    let (index, _) = named.min_by_key(|(_, kernel)| kernel.fingerprint != own.fingerprint)?;
    Some(candidate(view, profile, KernelCapture::new(entry, index)?))
}

fn candidate(view: View<'_>, profile: &KernelProfile, capture: KernelCapture) -> Candidate {
    let is_shown = capture.is_same_capture(&profile.costs);
    let is_baseline = profile.comparison.as_ref().is_some_and(|it| it.baseline.is_same_capture(&capture));
    let kernel = capture.kernel();
    let holds = [(capture.scopes().is_some(), Content::Scopes), (capture.recorded().is_some(), Content::Addresses)];
    let contents: Vec<Content> = holds.into_iter().filter(|(is_held, _)| *is_held).map(|(_, what)| what).collect();
    let detail = [
        is_shown.then(|| "shown".to_owned()),
        is_baseline.then(|| "baseline".to_owned()),
        match capture.summary.unit {
            Unit::Cycles => capture.duration().cycles().map(|cycles| count(cycles.0, "cycle")),
            Unit::Samples => Some(labels::amount(&capture, kernel.cost)),
        },
        capture.is_distorted().then(|| "distorted".to_owned()),
        (!contents.is_empty()).then(|| format!("with {}", captures::describe(&contents))),
    ];
    let name = labels::kernel_name(&kernel.name, None);
    let choice = ExportChoice {
        id: capture.summary.id(),
        label: format!("{name} · {}", labels::capture(&capture.summary)),
        detail: detail.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        file_stem: file_stem(view, &name, &capture.summary),
        shown: is_shown,
    };
    (capture, choice)
}

/// `transpose_tiled-timing-dispatch2`. Where another capture would get the same, its digest follows.
fn file_stem(view: View<'_>, kernel: &str, own: &CaptureSummary) -> String {
    let listed = names::listed(view);
    let runs = names::runs(&listed);
    let stem = |summary: &CaptureSummary| {
        let run = runs.get(&summary.run).cloned().unwrap_or_else(|| labels::run(summary));
        let dispatch = summary.dispatch.map(|dispatch| format!("dispatch{dispatch}")).unwrap_or_default();
        let whole = format!("{kernel} {run} {dispatch}");
        let words = whole.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("-")
    };
    let name = stem(own);
    let mut others = listed.iter().map(|entry| &*entry.summary).filter(|other| other.id() != own.id());
    let is_shared = others.any(|other| other.dispatch == own.dispatch && stem(other) == name);
    if is_shared { format!("{name}-{:08x}", own.digest as u32) } else { name }
}
