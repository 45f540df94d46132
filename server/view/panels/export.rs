//! The captures of a kernel that an editor offers to export.

use super::captures::{self, Content};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::mean;
use crate::trace::Unit;
use crate::view::results;
use crate::view::words::labels;

results! {
    pub struct ExportChoice {
        pub id: String,
        /// `transpose_tiled · timing/ui_output_agent_1_dispatch_2`.
        pub label: String,
        /// `shown · 2,112 cyc/wave`.
        pub detail: String,
        /// A file name without an extension, which names the kernel and the capture.
        pub file_stem: String,
        /// Whether the figures on the source come from it.
        pub shown: bool,
    }
}

pub type Candidate = (KernelCapture, ExportChoice);

/// The one whose costs are shown, then those that give scopes and addresses, then the baseline.
pub fn candidates(profile: &KernelProfile) -> Vec<Candidate> {
    let mut all: Vec<Candidate> = Vec::new();
    let baseline = profile.comparison.as_ref().map(|comparison| &comparison.baseline);
    for capture in profile.captures().into_iter().chain(baseline) {
        if all.iter().any(|(known, _)| known.is_same_capture(capture)) {
            continue;
        }
        let is_shown = all.is_empty();
        let is_baseline = baseline.is_some_and(|baseline| baseline.is_same_capture(capture));
        let kernel = capture.kernel();
        let holds = [(capture.scopes().is_some(), Content::Scopes), (capture.recorded().is_some(), Content::Addresses)];
        let contents: Vec<Content> = holds.into_iter().filter(|(is_held, _)| *is_held).map(|(_, what)| what).collect();
        let detail = [
            is_shown.then(|| "shown".to_owned()),
            is_baseline.then(|| "baseline".to_owned()),
            Some(match capture.summary.unit {
                Unit::Cycles => format!("{} cyc/wave", mean(kernel.per_wave(kernel.cost))),
                Unit::Samples => labels::amount(capture, kernel.cost),
            }),
            capture.is_distorted().then(|| "distorted".to_owned()),
            (!contents.is_empty()).then(|| format!("with {}", captures::describe(&contents))),
        ];
        let name = labels::kernel_name(&kernel.name, None);
        let choice = ExportChoice {
            id: capture.summary.id(),
            label: format!("{name} · {}", labels::capture(&capture.summary)),
            detail: detail.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            file_stem: file_stem(&name, capture),
            shown: is_shown,
        };
        all.push((capture.clone(), choice));
    }
    all
}

/// `transpose_tiled-timing-dispatch2`.
fn file_stem(kernel: &str, capture: &KernelCapture) -> String {
    let dispatch = capture.summary.dispatch.map(|dispatch| format!("dispatch{dispatch}")).unwrap_or_default();
    let whole = format!("{kernel} {} {dispatch}", labels::run(&capture.summary));
    let words = whole.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}
