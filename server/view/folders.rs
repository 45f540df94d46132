//! Says which folder a capture is from, with as much of its path as that takes.

use super::{View, labels, names};
use crate::select::CaptureSummary;

/// `run7`, or `gemm/att` where another run's folder is called `att` too.
pub fn folder(view: View<'_>, summary: &CaptureSummary) -> String {
    let own = summary.run.folder.as_path();
    let all = view.snapshot.entries.iter().map(|entry| entry.summary.run.folder.as_path());
    names::tell_apart(all.chain([own]))[own].clone()
}

/// Names that tell two captures apart: their runs' folders, with their own names where they share one.
pub fn pair(first: &CaptureSummary, second: &CaptureSummary) -> (String, String) {
    if first.run.folder == second.run.folder && first.path != second.path {
        return (labels::capture(first), labels::capture(second));
    }
    let folders = [first.run.folder.as_path(), second.run.folder.as_path()];
    let names = names::tell_apart(folders);
    (names[folders[0]].clone(), names[folders[1]].clone())
}
