//! Short names for runs and files, with just enough of their paths to tell them apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::labels;
use crate::select::{CaptureEntry, CaptureSummary};
use crate::text::format::clip;
use crate::trace::Run;
use crate::view::View;

/// Each path's last component. Where paths share that, the nearest folders that differ go before it, as in
/// `v2/…/att_orig`.
pub fn tell_apart<'a>(paths: impl IntoIterator<Item = &'a Path>) -> BTreeMap<&'a Path, String> {
    let mut names = BTreeMap::new();
    // Paths that read the same so far, how many components from the end have been looked at, and their name.
    let mut pending = vec![(paths.into_iter().collect::<BTreeSet<&Path>>(), 0, String::new())];
    while let Some((alike, depth, name)) = pending.pop() {
        let mut parts: BTreeMap<Option<String>, BTreeSet<&Path>> = BTreeMap::new();
        for &path in &alike {
            let part = path.iter().nth_back(depth).map(|part| part.to_string_lossy().into_owned());
            parts.entry(part).or_default().insert(path);
        }
        let is_telling = depth == 0 || parts.len() > 1;
        for (part, paths) in parts {
            let longer = match part.as_deref().map(|part| clip(part.trim_start_matches('/'), 80)) {
                Some(part) if depth == 0 => part,
                Some(part) if is_telling => format!("{part}/{name}"),
                Some(_) if !name.starts_with("…/") => format!("…/{name}"),
                _ => name.clone(),
            };
            if paths.len() > 1 && part.is_some() {
                pending.push((paths, depth + 1, longer));
            } else {
                names.extend(paths.into_iter().map(|path| (path, longer.clone())));
            }
        }
    }
    names
}

/// A name for each run. Those that share a folder are numbered from the oldest.
pub fn runs<'a>(newest_first: &[&'a CaptureEntry]) -> BTreeMap<&'a Run, String> {
    let mut by_folder: BTreeMap<&Path, Vec<&Run>> = BTreeMap::new();
    for run in newest_first.iter().rev().map(|entry| &entry.summary.run) {
        let known = by_folder.entry(&run.folder).or_default();
        if !known.contains(&run) {
            known.push(run);
        }
    }
    let mut names = BTreeMap::new();
    for (folder, name) in tell_apart(by_folder.keys().copied()) {
        let runs = &by_folder[folder];
        for (number, &run) in (1..).zip(runs) {
            names.insert(run, if runs.len() > 1 { format!("{name} (run {number})") } else { name.clone() });
        }
    }
    names
}

/// The captures that lists name, newest first. One that is gone from disk is among them only while it is in use.
pub fn listed(view: View<'_>) -> Vec<&CaptureEntry> {
    let is_baseline = |entry: &CaptureEntry| {
        let mut comparisons = view.kernels().filter_map(|profile| profile.comparison.as_ref());
        comparisons.any(|comparison| std::ptr::eq(&*comparison.baseline.summary, &*entry.summary))
    };
    let entries = view.snapshot.entries.iter();
    entries.filter(|entry| !entry.is_retired || view.snapshot.pins.holds(entry) || is_baseline(entry)).collect()
}

/// A capture's run, by the name that the list of captures gives it.
pub fn run(view: View<'_>, summary: &CaptureSummary) -> String {
    runs(&listed(view)).remove(&summary.run).unwrap_or_else(|| labels::run(summary))
}

/// A name for each file with a problem. It has the folder, since every capture's files are named alike.
pub fn files<'a>(paths: &[&'a Path]) -> BTreeMap<&'a Path, String> {
    let folders = tell_apart(paths.iter().filter_map(|path| path.parent()));
    let name = |path: &Path| {
        let file = clip(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), 80);
        path.parent().map_or_else(|| file.clone(), |folder| format!("{}/{file}", folders[folder]))
    };
    paths.iter().map(|&path| (path, name(path))).collect()
}

/// `run7`, or `gemm/att` where another run's folder is called `att` too.
pub fn folder(view: View<'_>, summary: &CaptureSummary) -> String {
    let own = summary.run.folder.as_path();
    let all = view.snapshot.entries.iter().map(|entry| entry.summary.run.folder.as_path());
    tell_apart(all.chain([own]))[own].clone()
}

/// Names that tell two captures apart: their runs' folders, with their own names where they share one.
pub fn pair(first: &CaptureSummary, second: &CaptureSummary) -> (String, String) {
    if first.run.folder == second.run.folder && first.path != second.path {
        return (labels::capture(first), labels::capture(second));
    }
    let folders = [first.run.folder.as_path(), second.run.folder.as_path()];
    let names = tell_apart(folders);
    (names[folders[0]].clone(), names[folders[1]].clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_only_the_folders_that_differ() {
        let paths = ["/w/a/out/att", "/w/b/out/att", "/w/b/new/att", "/w/timing", "/w/timing", "/att"].map(Path::new);
        let names = tell_apart(paths);
        assert_eq!(paths.map(|path| &names[path]), ["a/out/att", "b/out/att", "new/att", "timing", "timing", "/att"]);
        let far = ["/v1/build/out/att", "/v2/build/out/att"].map(Path::new);
        assert_eq!(Vec::from_iter(tell_apart(far).into_values()), ["v1/…/att", "v2/…/att"]);
    }
}
