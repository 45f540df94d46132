//! What a status bar shows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::format::{more, plain};
use super::{View, advice, labels, summary};
use crate::profile::findings::FindingCode;

pub struct Status {
    pub text: String,
    pub detail: Vec<String>,
    pub captures: usize,
    /// When the newest shown capture was made, in seconds since 1970.
    pub modified: Option<u64>,
    /// The files that the shown captures name.
    pub files: BTreeSet<PathBuf>,
}

pub fn status(view: View<'_>) -> Status {
    const MOST_KERNELS: usize = 6;
    let snapshot = view.snapshot;
    let text = match (view.kernels().next(), view.kernels().count()) {
        (None, _) if snapshot.is_loading => "loading".to_owned(),
        (None, _) => "no capture".to_owned(),
        (Some(first), 1) => labels::kernel(first),
        (Some(first), kernels) => format!("{} +{}", labels::kernel(first), kernels - 1),
    };
    let mut detail: Vec<String> =
        view.kernels().take(MOST_KERNELS).map(|profile| summary::headline(view, profile)).collect();
    let rest = view.kernels().count().saturating_sub(MOST_KERNELS);
    if rest > 0 {
        detail.push(format!("And {}.", more(rest, "kernel")));
    }
    if detail.is_empty() {
        detail.push(view.nothing().missing);
    }
    if view.kernels().flat_map(|profile| &profile.findings).any(|found| found.finding.code() == FindingCode::NoLineInfo)
    {
        detail.push(format!("A capture has no line information. {}", advice::LINE_INFO));
    }
    let capture = || view.kernels().flat_map(|profile| profile.captures());
    let unfound = capture()
        .flat_map(|capture| &capture.sources.files)
        .filter(|(_, source)| !source.is_system && snapshot.files.path(source).is_none());
    let unfound: BTreeSet<&str> = unfound.map(|(name, _)| &**name).collect();
    detail.extend(
        unfound
            .into_iter()
            .take(3)
            .map(|name| plain(&format!("{name} was not found. Open its project, or set pathMap."))),
    );

    let paths = capture()
        .flat_map(|capture| capture.sources.files.values())
        .flat_map(|source| [snapshot.files.path(source), source.copy.as_deref().filter(|_| source.local.is_none())]);
    Status {
        text: if snapshot.pins.shown.is_empty() { text } else { format!("{text} (pinned)") },
        captures: snapshot.entries.iter().filter(|entry| !entry.is_retired).count(),
        modified: capture().map(|capture| labels::seconds(capture.summary.modified)).max(),

        files: paths.flatten().map(|path| path.to_owned()).collect(),
        detail,
    }
}
