//! What a status bar shows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::findings::FindingCode;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{count, more, plain};
use crate::view::reports::summary;
use crate::view::words::toolchain::Toolchain;
use crate::view::words::{advice, labels, names};
use crate::view::{View, results};

results! {
    pub enum State {
        Loading,
        Ready,
    }

    pub struct Status {
        pub state: State,
        pub revision: u64,
        pub text: String,
        pub detail: Vec<String>,
        pub captures: usize,
        /// The kernels that are shown from a build.
        pub builds: usize,
        /// When the pinned capture was made, or else the newest that is shown, in seconds since 1970.
        pub modified: Option<u64>,
        pub problems: Vec<Problem>,
        /// The files that the shown captures name.
        pub files: Vec<String>,
        /// The latest last. A client that restarts the server can set them again.
        pub pins: Vec<Pin>,
        /// The baselines that are gone from disk and not pinned. A restart loses them.
        pub remembered: Vec<String>,
    }

    pub struct Pin {
        pub capture: String,
        pub name: String,
        pub baseline: bool,
    }

    pub struct Problem {
        /// As much of the path as tells it from the others.
        pub name: String,
        pub path: String,
        pub message: String,
    }
}

/// `spell` gives a path as the client writes it.
pub fn status(view: View<'_>, spell: impl Fn(&Path) -> PathBuf) -> Status {
    const MOST_KERNELS: usize = 6;
    let snapshot = view.snapshot;
    let mut text = match (view.kernels().next(), view.kernels().count()) {
        (None, _) if snapshot.is_loading => "loading".to_owned(),
        (None, _) => "no capture".to_owned(),
        (Some(first), kernels) => {
            let pinned = if pinned(view, first).is_some() { " (pinned)" } else { "" };
            let others = if kernels > 1 { format!(" +{}", count(kernels as u64 - 1, "kernel")) } else { String::new() };
            let build = if first.is_build() { " (build)" } else { "" };
            format!("{}{build}{pinned}{others}", labels::kernel(first))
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
    let (suffix, lines) = compiling(view);
    text.extend(suffix.map(|suffix| format!(" · {suffix}")));
    detail.extend(lines);
    let mut findings = view.kernels().flat_map(|profile| &profile.findings);
    if let Some(found) = findings.find(|found| found.code == FindingCode::NoLineInfo) {
        let toolchain = Toolchain::of(&found.capture);
        detail.push(if found.capture.is_build() {
            format!("A build has no line information. {}", advice::build_with_lines(toolchain))
        } else {
            format!("A capture has no line information. {}", advice::line_info(toolchain))
        });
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
    let paths = paths.flatten().chain(snapshot.assemblies.keys().map(PathBuf::as_path));
    let files: BTreeSet<String> = paths.map(|path| spell(path).to_string_lossy().into_owned()).collect();
    let names = names::files(&snapshot.problems.iter().map(|problem| &*problem.path).collect::<Vec<_>>());
    let problems = snapshot.problems.iter().map(|problem| Problem {
        name: names[&*problem.path].clone(),
        path: plain(&problem.path.to_string_lossy()),
        message: plain(&problem.message),
    });
    Status {
        state: if snapshot.is_loading { State::Loading } else { State::Ready },
        revision: snapshot.revision,
        text,
        detail,
        captures: snapshot.entries.iter().filter(|entry| !entry.is_retired).count(),
        builds: view.kernels().filter(|profile| profile.is_build()).count(),
        modified: dated.map(|capture| labels::seconds(capture.summary.modified)),
        problems: problems.collect(),
        files: files.into_iter().collect(),
        pins: pins(view),
        remembered: remembered(view),
    }
}

fn remembered(view: View<'_>) -> Vec<String> {
    let baselines = view.kernels().filter_map(|profile| Some(&profile.comparison.as_ref()?.baseline));
    let is_pinned = |capture: &KernelCapture| view.snapshot.pins.baselines.contains(&capture.summary.id());
    let gone = baselines.filter(|baseline| baseline.is_retired && !is_pinned(baseline));
    Vec::from_iter(gone.map(|baseline| labels::run(&baseline.summary)).collect::<BTreeSet<_>>())
}

/// A few words, and lines of detail. The errors themselves are clangd's to show.
fn compiling(View { snapshot, .. }: View<'_>) -> (Option<String>, Vec<String>) {
    let name = |path: &Path| plain(&path.file_name().unwrap_or_default().to_string_lossy());
    let status = &snapshot.compiling;
    let errors = status.errors.iter().map(|(path, error)| format!("{} does not compile: {}", name(path), plain(error)));
    let notes = status.notes.iter().map(|(path, note)| format!("{}: {}", name(path), plain(note)));
    let failed = || status.errors.first().map(|(path, _)| format!("{} does not compile", name(path)));
    (status.running.as_ref().map(|_| "compiling".to_owned()).or_else(failed), errors.chain(notes).collect())
}

fn pins(View { snapshot, .. }: View<'_>) -> Vec<Pin> {
    let pin = |id: &String, baseline: bool| {
        let entry = snapshot.entries.iter().find(|entry| entry.summary.id() == *id)?;
        Some(Pin { capture: id.clone(), name: labels::capture(&entry.summary), baseline })
    };
    let shown = snapshot.pins.shown.iter().filter_map(|id| pin(id, false));
    shown.chain(snapshot.pins.baselines.iter().filter_map(|id| pin(id, true))).collect()
}

fn pinned<'a>(view: View<'_>, profile: &'a KernelProfile) -> Option<&'a KernelCapture> {
    profile.captures().into_iter().find(|capture| view.snapshot.pins.shown.contains(&capture.summary.id()))
}
