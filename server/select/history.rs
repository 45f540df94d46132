//! Which captures there are to choose from: those on disk, and some that are gone.

use std::cmp::Reverse;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::capture_entry::{CaptureEntry, CaptureSummary};
use super::pins::Pins;
use super::runs;
use crate::gpu::Cycles;
use crate::trace::Unit;

const MOST_RETIRED: usize = 64;

/// Newest first. It also drops from `retired` what can no longer be a baseline.
pub fn history(live: Vec<&CaptureEntry>, retired: &mut Vec<CaptureEntry>, pins: &Pins) -> Vec<CaptureEntry> {
    let mut entries = without_repeats(live);
    retired.sort_by(|a, b| a.summary.recency().cmp(&b.summary.recency()));
    let mut kept: Vec<CaptureEntry> = Vec::new();
    for entry in retired.drain(..).rev() {
        let is_pinned = pins.holds(&entry);
        let is_same = |live: &CaptureEntry| {
            let is_copy =
                live.summary.digest == entry.summary.digest && (live.summary.path == entry.summary.path || !is_pinned);
            is_copy || (!is_pinned && is_other_form(&live.summary, &entry.summary))
        };
        let is_needed = is_pinned || (kept.len() < MOST_RETIRED && !kept.iter().any(|newer| succeeds(newer, &entry)));
        if is_needed && !entries.iter().any(is_same) {
            kept.push(entry);
        }
    }
    retired.extend(kept.iter().rev().cloned());
    entries.extend(kept);
    runs::join_processes(&mut entries);
    newest_first(entries)
}

/// Whether one is the raw trace from which the other was decoded.
fn is_other_form(a: &CaptureSummary, b: &CaptureSummary) -> bool {
    let (raw, decoded) = if a.is_raw { (a, b) } else { (b, a) };
    a.is_raw != b.is_raw
        && a.dispatch.is_some()
        && (a.dispatch, a.device.agent) == (b.dispatch, b.device.agent)
        && raw.path.ancestors().take(3).any(|folder| folder == decoded.run.folder)
}

/// File times order the runs. They have no say within one, since every copy of it gets other times.
fn newest_first(mut entries: Vec<CaptureEntry>) -> Vec<CaptureEntry> {
    // An archive can give all files one time. The capture of today's text is then the later one.
    let when = |entry: &CaptureEntry| (entry.summary.modified, entry.sources.is_current);
    entries.sort_by(|a, b| (when(b), b.summary.recency()).cmp(&(when(a), a.summary.recency())));
    let mut numbered: Vec<(usize, CaptureEntry)> = runs::number(&entries).into_iter().zip(entries).collect();
    numbered.sort_by(|a, b| (a.0, place_in_run(&a.1.summary)).cmp(&(b.0, place_in_run(&b.1.summary))));
    numbered.into_iter().map(|(_, entry)| entry).collect()
}

/// The last dispatch goes first. Among peers it is the one with the most samples, or else the first process and GPU,
/// which is the same one in every run.
fn place_in_run(summary: &CaptureSummary) -> impl Ord {
    let samples: Option<Cycles> =
        (summary.unit == Unit::Samples).then(|| summary.kernels.iter().map(|kernel| kernel.cost).sum());
    (Reverse(summary.dispatch), Reverse(samples), &summary.device, &summary.path)
}

/// A stats CSV beside a folder that was renamed is still the same capture.
fn without_repeats(live: Vec<&CaptureEntry>) -> Vec<CaptureEntry> {
    fn totals(entry: &CaptureEntry) -> (Option<&Path>, Vec<(u64, u64)>) {
        (
            entry.summary.path.parent(),
            entry.summary.kernels.iter().map(|kernel| (kernel.cost.0, kernel.waves)).collect(),
        )
    }
    let has_table = live.iter().any(|entry| entry.summary.is_stats_csv);
    let folders = live.iter().filter(|entry| has_table && !entry.summary.is_stats_csv);
    let folders: FxHashSet<_> = folders.map(|entry| totals(entry)).collect();
    live.iter()
        .copied()
        .filter(|entry| !entry.summary.is_stats_csv || !folders.contains(&totals(entry)))
        .cloned()
        .collect()
}

/// Whether `newer` measured the same kernels in the same way, and is no other variant in one run.
fn succeeds(newer: &CaptureEntry, older: &CaptureEntry) -> bool {
    let newer = &newer.summary;
    let older = &older.summary;
    let pairs = || newer.kernels.iter().zip(&older.kernels);
    let is_alike = newer.target == older.target
        && newer.kernels.len() == older.kernels.len()
        && pairs().all(|(a, b)| (&a.name, a.instrumentation) == (&b.name, b.instrumentation));
    let is_variant =
        newer.run == older.run && newer.path != older.path && pairs().any(|(a, b)| a.fingerprint != b.fingerprint);
    is_alike && !is_variant
}
