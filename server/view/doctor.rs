//! What was found and paired, what is missing, and how to capture it.

use std::collections::BTreeSet;
use std::path::Path;

use super::captures::{self, Content};
use super::format::{count, short_name};
use super::{View, accesses, advice, labels};
use crate::select::CaptureEntry;
use crate::source::{FileName, SourceFile, SourceStatus};
use crate::trace::funcmap::{ACCESS_PREFIX, Funcmap, MarkerKind};
use crate::trace::{Unit, demangle};

pub fn doctor(view: View<'_>) -> Vec<String> {
    let entries = &view.snapshot.entries;
    let runs: BTreeSet<_> = entries.iter().map(|entry| (&entry.summary.run.folder, &entry.summary.run.tag)).collect();
    let mut lines =
        vec![format!("Found {} in {}.", count(entries.len() as u64, "capture"), count(runs.len() as u64, "run"))];
    let mut described = BTreeSet::new();
    for entry in entries {
        lines.extend([String::new(), entry.summary.path.display().to_string()]);
        let parts =
            [kernels(view, entry), objects(entry, &mut described), entry.sources.files.iter().map(source).collect()];
        lines.extend(parts.concat().into_iter().map(|line| format!("  {line}")));
    }
    let holds = |what: Content| {
        entries.iter().any(|entry| {
            entry.summary.kernels.iter().any(|kernel| captures::contents(&entry.summary, kernel).contains(&what))
        })
    };
    let lacks_lines = entries
        .iter()
        .filter_map(|entry| entry.loaded.as_ref())
        .flat_map(|loaded| &loaded.costs.kernels)
        .any(|kernel| kernel.mapped_share() < 0.5);
    let lacks_target = view
        .kernels()
        .any(|profile| profile.costs.derived().is_some() && profile.costs.timing().code.families.len() > 1);
    let needs_recording = view.kernels().any(|profile| {
        let mut rows = profile.costs.kernel().rows.iter();
        rows.any(|&row| {
            accesses::derived_at(profile, row)
                .is_some_and(|derived| accesses::recording_advice(profile, derived).is_some())
        })
    });
    let missing = [
        (!holds(Content::Costs), "No thread trace.", advice::CAPTURE.to_owned()),
        (entries.is_empty(), "No PC samples, which are the other way to get line costs.", advice::SAMPLING.to_owned()),
        (lacks_lines, "A kernel has no line information.", advice::LINE_INFO.to_owned()),
        (holds(Content::Costs) && !holds(Content::Waits), "No wave files.", advice::WAVE_FILES.to_owned()),
        (!holds(Content::Scopes), "No markers, so no scopes.", advice::MARKERS.to_owned()),
        (
            lacks_target,
            "A capture does not name its GPU.",
            format!("For every verdict on banks and requests, {}", advice::TARGET),
        ),
        (
            needs_recording && !holds(Content::Addresses),
            "Some addresses depend on loaded data.",
            format!("{} {}", advice::RECORD, advice::ADDRESSES),
        ),
    ];
    for (_, what, how) in missing.into_iter().filter(|(is_missing, ..)| *is_missing) {
        lines.extend([String::new(), what.to_owned(), format!("  {how}")]);
    }
    lines
}

fn kernels(view: View<'_>, entry: &CaptureEntry) -> Vec<String> {
    let summary = &entry.summary;
    let format = match (summary.is_stats_csv, summary.unit) {
        (true, _) => "a stats CSV",
        (_, Unit::Samples) => "PC samples",
        (_, Unit::Cycles) => "a thread trace",
    };
    let target = summary.target.as_ref().map_or_else(|| "target unknown".to_owned(), ToString::to_string);
    let is_shown =
        view.kernels().flat_map(|profile| profile.captures()).any(|capture| capture.summary.path == summary.path);
    let mut lines = vec![format!(
        "{format} · {target} · {} · {}",
        labels::age(summary.modified),
        if is_shown { "shown" } else { "not shown: another capture goes first" }
    )];
    for kernel in &summary.kernels {
        let amount = if summary.unit == Unit::Cycles {
            count(kernel.waves, "traced wave")
        } else {
            count(kernel.cost.0, "sample")
        };
        lines.push(format!(
            "kernel {}: {amount}; holds {}",
            short_name(&kernel.name),
            captures::describe(&captures::contents(summary, kernel))
        ));
    }
    lines
}

/// A code object that a run's captures share is described once.
fn objects<'a>(entry: &'a CaptureEntry, described: &mut BTreeSet<&'a Path>) -> Vec<String> {
    let Some(capture) = entry.loaded.as_ref().map(|loaded| &loaded.trace) else { return Vec::new() };
    let funcmaps = entry.analysis.as_ref().map(|analysis| &analysis.funcmaps);
    let ids: BTreeSet<u64> = capture
        .code
        .codeobjs()
        .into_iter()
        .chain(funcmaps.into_iter().flat_map(|funcmaps| funcmaps.keys().copied()))
        .collect();
    let mut lines = Vec::new();
    for id in ids.into_iter().filter(|_| capture.code.has_addresses) {
        let funcmap = funcmaps.and_then(|funcmaps| funcmaps.get(&id));
        match capture.objects.get(&id) {
            Some(object) => {
                let name = object.path.file_name().unwrap_or_default().to_string_lossy();
                lines.push(format!(
                    "code object {id}: {name}, {} debug information",
                    if object.has_debug_info { "with" } else { "without" }
                ));
                if described.insert(&object.path) {
                    lines.extend(funcmap.map_or_else(|| vec!["  no markers".to_owned()], markers));
                }
            }
            None => {
                lines.push(format!("code object {id}: not found. For registers, occupancy and inline chains, copy the run's *_code_object_id_{id}.out too"));
                lines.extend(funcmap.into_iter().flat_map(markers));
            }
        }
    }
    lines
}

fn markers(funcmap: &Funcmap) -> Vec<String> {
    let mut lines = Vec::new();
    for marker in funcmap.markers() {
        let (kind, name) = match (marker.kind, marker.name.strip_prefix(ACCESS_PREFIX)) {
            (MarkerKind::Function, _) => ("function", short_name(&demangle(&marker.name))),
            (MarkerKind::User, _) => ("scope", marker.name.to_string()),
            (MarkerKind::Point, Some(kind)) => ("access", kind.to_owned()),
            (MarkerKind::Point, None) => {
                (if marker.payload.is_some_and(|words| words > 0) { "data" } else { "point" }, marker.name.to_string())
            }
        };
        let place = marker.chain.outermost().map(|place| format!(" at {place}")).unwrap_or_default();
        lines.push(format!("  marker {}: {kind} {name}{place}", marker.id));
    }
    if lines.is_empty() {
        lines.push("  no markers".to_owned());
    }
    lines
}

fn source((name, source): (&FileName, &SourceFile)) -> String {
    let found = match (&source.local, &source.copy) {
        (Some(local), _) => local.display().to_string(),
        (None, _) if source.is_system => return format!("source {name}: a system header"),
        (None, Some(_)) => "only the capture's copy".to_owned(),
        (None, None) => {
            return format!("source {name}: not found. Say where it is with --source-root, or pathMap in an editor");
        }
    };
    let status = match source.status {
        SourceStatus::Verified => "the compiled text is known by its checksum",
        SourceStatus::Copied => "compared with the capture's copy",
        SourceStatus::Unverified => "unverified: no copy and no checksum",
        SourceStatus::Outdated => "not used: the file has changed since, and there is no copy or checksum",
        SourceStatus::Stale => "stale: the binary was built from other text",
    };
    format!("source {name}: {found} ({status})")
}
