//! What a status bar shows.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::findings::FindingCode;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{count, more, plain};
use crate::view::View;
use crate::view::reports::summary;
use crate::view::words::toolchain::Toolchain;
use crate::view::words::{advice, labels};

pub struct Status {
    pub text: String,
    pub detail: Vec<String>,
    pub captures: usize,
    /// When the pinned capture was made, or else the newest that is shown, in seconds since 1970.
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
        (Some(first), kernels) => {
            let pinned = if pinned(view, first).is_some() { " (pinned)" } else { "" };
            let others = if kernels > 1 { format!(" +{}", count(kernels as u64 - 1, "kernel")) } else { String::new() };
            format!("{}{pinned}{others}", labels::kernel(first))
        }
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
    let mut findings = view.kernels().flat_map(|profile| &profile.findings);
    if let Some(found) = findings.find(|found| found.code == FindingCode::NoLineInfo) {
        detail.push(format!("A capture has no line information. {}", advice::line_info(Toolchain::of(&found.capture))));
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

    let newest = || capture().max_by_key(|capture| capture.summary.modified);
    let dated = view.kernels().next().and_then(|first| pinned(view, first)).or_else(newest);
    let paths = capture()
        .flat_map(|capture| capture.sources.files.values())
        .flat_map(|source| [snapshot.files.path(source), source.copy.as_deref().filter(|_| source.local.is_none())]);
    Status {
        text,
        captures: snapshot.entries.iter().filter(|entry| !entry.is_retired).count(),
        modified: dated.map(|capture| labels::seconds(capture.summary.modified)),
        files: paths.flatten().map(|path| path.to_owned()).chain(snapshot.assemblies.keys().cloned()).collect(),
        detail,
    }
}

fn pinned<'a>(view: View<'_>, profile: &'a KernelProfile) -> Option<&'a KernelCapture> {
    profile.captures().into_iter().find(|capture| view.snapshot.pins.shown.contains(&capture.summary.id()))
}
