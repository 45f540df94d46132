//! What was found and paired, what is missing, and how to capture it.

mod installation;

use std::collections::BTreeSet;
use std::path::Path;

use crate::analysis::addresses::derived::Knowledge;
use crate::gpu::Target;
use crate::kernel::capture::KernelCapture;
use crate::program::funcmap::{ACCESS_PREFIX, Funcmap, MarkerKind};
use crate::select::CaptureEntry;
use crate::source::{FileName, SourceFile, SourceStatus};
use crate::text::format::{count, short_name};
use crate::trace::{Unit, demangle};
use crate::view::panels::captures::{self, Content};
use crate::view::words::toolchain::Toolchain;
use crate::view::words::{advice, age, lanes};
use crate::view::{View, accesses};
use crate::workspace::installation::Computer;

pub fn doctor(view: View<'_>, computer: &Computer) -> Vec<String> {
    let entries = &view.snapshot.entries;
    let runs: BTreeSet<_> = entries.iter().map(|entry| (&entry.summary.run.folder, &entry.summary.run.tag)).collect();
    let mut lines = vec![if has_only_builds(view) {
        format!("Found {}, and no capture.", count(view.snapshot.builds.len() as u64, "build"))
    } else {
        format!("Found {} in {}.", count(entries.len() as u64, "capture"), count(runs.len() as u64, "run"))
    }];
    let mut described = BTreeSet::new();
    for entry in entries {
        lines.extend([String::new(), entry.summary.path.display().to_string()]);
        let parts =
            [kernels(view, entry), objects(entry, &mut described), entry.sources.files.iter().map(source).collect()];
        lines.extend(parts.concat().into_iter().map(|line| format!("  {line}")));
    }
    for build in &view.snapshot.builds {
        let target = build.summary.target.as_ref().map(|target| format!(" for {target}")).unwrap_or_default();
        let kernels = count(build.summary.kernels.len() as u64, "kernel");
        lines.extend([
            String::new(),
            build.summary.path.display().to_string(),
            format!("  A build of {kernels}{target}"),
        ]);
        lines.extend(build.sources.files.iter().map(source).map(|line| format!("  {line}")));
    }
    for (what, how) in missing(view, computer) {
        lines.extend([String::new(), what]);
        lines.extend(how.into_iter().map(|line| format!("  {line}")));
    }
    lines.extend([String::new(), "This computer".to_owned()]);
    lines.extend(installation::lines(computer).into_iter().map(|line| format!("  {line}")));
    lines
}

fn has_only_builds(view: View<'_>) -> bool {
    view.snapshot.entries.is_empty() && !view.snapshot.builds.is_empty()
}

/// Each thing that the captures lack, with the lines that say how to get it.
fn missing(view: View<'_>, computer: &Computer) -> Vec<(String, Vec<String>)> {
    let entries = &view.snapshot.entries;
    if has_only_builds(view) {
        let what = "A build gives facts, which wavelens report lists. Time needs a capture.";
        return vec![(what.to_owned(), vec![advice::trace()])];
    }
    let holds = |what: Content| {
        entries.iter().any(|entry| {
            entry.summary.kernels.iter().any(|kernel| captures::contents(&entry.summary, kernel).contains(&what))
        })
    };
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
    let mut all = Vec::new();
    let mut add = |what: &str, how: Vec<String>| all.push((what.to_owned(), how));
    if !holds(Content::Costs) {
        let mut how = vec![advice::trace(), "For source lines:".to_owned()];
        how.extend(advice::line_switches().map(|switch| format!("  {switch}")));
        add("No thread trace.", how);
    }
    if entries.is_empty() {
        add("No PC samples, which are the other way to get line costs.", vec![advice::sampling(computer.gpus.first())]);
    }
    let mut without_lines = BTreeSet::new();
    for entry in entries {
        let captures = (0..entry.summary.kernels.len()).filter_map(|index| KernelCapture::new(entry, index));
        without_lines
            .extend(captures.filter(|it| it.placement.mapped_share(it.kernel()) < 0.5).map(|it| Toolchain::of(&it)));
    }
    if !without_lines.is_empty() {
        add("A kernel has no line information.", without_lines.into_iter().map(advice::line_info).collect());
    }
    if holds(Content::Costs) && !holds(Content::Waits) {
        add("No wave files.", vec![advice::WAVE_FILES.to_owned()]);
    }
    let toolchain = Toolchain::of_all(view.kernels());
    if holds(Content::Costs) && !holds(Content::Scopes) && toolchain.may_take_plugin() {
        add("No markers, so no scopes. Nothing else needs them.", vec![advice::markers(toolchain)]);
    }
    if lacks_target {
        let how = format!("For every verdict on banks and requests, {}", advice::TARGET);
        add("A capture does not name its GPU.", vec![how]);
    }
    if needs_recording && !holds(Content::Addresses) {
        add("Some addresses depend on loaded data.", vec![format!("{} {}", advice::RECORD, advice::ADDRESSES)]);
    }
    all
}

fn kernels(view: View<'_>, entry: &CaptureEntry) -> Vec<String> {
    let summary = &entry.summary;
    let format = match (summary.is_stats_csv, summary.unit) {
        (true, _) => "a stats CSV",
        (_, Unit::Samples) => "PC samples",
        (_, Unit::Cycles) if summary.is_raw => "a raw thread trace",
        (_, Unit::Cycles) => "a thread trace",
    };
    let target = summary.target.as_ref().map_or_else(|| "target unknown".to_owned(), ToString::to_string);
    let is_shown =
        view.kernels().flat_map(|profile| profile.captures()).any(|capture| capture.summary.path == summary.path);
    let mut lines = vec![format!(
        "{format} · {target} · {} · {}",
        age(summary.modified),
        if is_shown { "shown" } else { "not shown: another capture goes first" }
    )];
    for (index, kernel) in summary.kernels.iter().enumerate() {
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
        lines.extend(KernelCapture::new(entry, index).as_ref().and_then(derived_addresses));
    }
    if summary.unit == Unit::Cycles && summary.target.as_ref().is_some_and(Target::is_radeon) {
        lines.push(advice::ONE_SIMD.to_owned());
    }
    let counters = entry.loaded.as_ref().map_or(&[][..], |loaded| &loaded.trace.counter_names);
    if !counters.is_empty() {
        lines.push(format!("hardware counters: {}", counters.join(", ")));
    }
    lines
}

/// Tells users that lanes need no special build.
fn derived_addresses(capture: &KernelCapture) -> Option<String> {
    if capture.summary.unit == Unit::Samples {
        return Some("  lane addresses: not derived, since that takes a thread trace".to_owned());
    }
    let derived = capture.derived().filter(|_| !capture.is_distorted())?;
    if let Some(failure) = derived.failure {
        return Some(format!(
            "  lane addresses: not derived, since {}",
            lanes::derived::failure(capture.code(), failure)
        ));
    }
    let (mut known, mut all) = (0, 0);
    for access in &derived.merged {
        all += access.rows.len() as u64;
        if !matches!(access.lanes, Knowledge::Unknown(_)) {
            known += access.rows.len();
        }
    }
    (all > 0)
        .then(|| format!("  lane addresses: derived from the code for {known} of {}", count(all, "memory instruction")))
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
        match capture.code.objects.get(&id) {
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
        SourceStatus::Dated => "unchanged since the build",
        SourceStatus::Copied => "compared with the capture's copy",
        SourceStatus::Unverified => "unverified: no copy and no checksum",
        SourceStatus::Outdated => "not used: the file has changed since, and there is no copy or checksum",
        SourceStatus::OtherNumbering => "unverified and not used: the capture has instructions where it has no code",
        SourceStatus::Stale => "stale: the binary was built from other text",
    };
    format!("source {name}: {found} ({status})")
}
