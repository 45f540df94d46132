//! Says which folder a capture is from, with as much of its path as that takes.

use std::path::{Path, PathBuf};

use super::View;
use super::format::plain;
use crate::select::CaptureSummary;

/// `run7`, or `gemm/att` where another run's folder is called `att` too.
pub fn folder(view: View<'_>, summary: &CaptureSummary) -> String {
    let own = &summary.run.folder;
    let others = view.snapshot.entries.iter().map(|entry| &entry.summary.run.folder).filter(|&other| other != own);
    tail(own, others.map(|other| shared_ending(own, other)).max().unwrap_or(0) + 1)
}

/// Names that tell two captures apart: their runs' folders, or their own where they share one.
pub fn pair(first: &CaptureSummary, second: &CaptureSummary) -> (String, String) {
    let (first, second) = if first.run.folder == second.run.folder && first.path != second.path {
        (&first.path, &second.path)
    } else {
        (&first.run.folder, &second.run.folder)
    };
    let components = if first == second { 1 } else { shared_ending(first, second) + 1 };
    (tail(first, components), tail(second, components))
}

fn shared_ending(first: &Path, second: &Path) -> usize {
    first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count()
}

fn tail(path: &Path, components: usize) -> String {
    let skipped = path.iter().count().saturating_sub(components);
    plain(&path.iter().skip(skipped).collect::<PathBuf>().to_string_lossy())
}
