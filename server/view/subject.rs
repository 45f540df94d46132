//! The kernel and the run that a view is of, and what takes their place when captures come and go.

use super::words::{labels, names};
use super::{Missing, View, results};
use crate::kernel::profile::KernelProfile;
use crate::select::CaptureEntry;

results! {
    /// The kernel and the run that a view is of.
    pub struct Subject {
        /// The kernel's id.
        pub kernel: String,
        /// The id of the capture whose costs are shown.
        pub capture: String,
        pub name: String,
        pub run: String,
        /// `gemm · run7`.
        pub title: String,
    }
}

impl Subject {
    pub fn of(view: View<'_>, profile: &KernelProfile) -> Self {
        let (name, run) = (labels::kernel(profile), names::run(view, &profile.costs.summary));
        let title = format!("{name} · {run}");
        Self { kernel: profile.id.clone(), capture: profile.costs.summary.id(), name, run, title }
    }
}

/// The kernel that has this id, or that carries on from it: under another name, or since its file was found.
pub fn successor<'a>(view: View<'a>, id: &str) -> Result<&'a KernelProfile, Missing> {
    let known = view.snapshot.kernel(id);
    let is_named = |name: &str| id.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let carries_on = |profile: &&KernelProfile| {
        let baseline = profile.comparison.as_ref().map(|comparison| &comparison.baseline);
        baseline.into_iter().chain([&profile.costs]).any(|capture| is_named(&capture.kernel().name))
    };
    if let Some(current) = known.filter(|profile| !profile.is_superseded) {
        return Ok(current);
    }
    match view.kernels().filter(carries_on).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => known.ok_or_else(|| view.gone(id)),
    }
}

/// What to tell someone who was looking at the capture `before`, if it went away and an older one took its place.
pub fn notice(view: View<'_>, before: &str, now: &KernelProfile) -> Option<String> {
    let shown = &now.costs.summary;
    let digest = |id: &str| id.rsplit_once('#').map(|(_, digest)| digest.to_owned());
    let old = view.snapshot.entries.iter().find(|entry| entry.summary.id() == before);
    let is_expected =
        |old: &CaptureEntry| !old.is_retired || old.summary.path == shown.path || old.summary.modified < shown.modified;
    // A folder that was renamed holds the same capture.
    if digest(before) == digest(&shown.id()) || old.is_some_and(is_expected) {
        return None;
    }
    let gone = old.map_or("The capture that was in focus".to_owned(), |old| labels::capture(&old.summary));
    Some(format!("{gone} is no longer on disk. The views now show {}.", Subject::of(view, now).title))
}
