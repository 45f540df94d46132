//! Chooses the builds that are shown for each kernel, and the earlier build that each is compared with.
//!
//! The newest build of the source as it is now leads, or else the newest. Every other code that was made from the
//! lead's text is a variant, as of an autotuner or of other flags.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::capture_entry::CaptureEntry;
use super::grouping::Pick;
use crate::program::metadata::KernelMetadata;
use crate::program::same_code;

const MOST_RETIRED: usize = 64;

#[derive(Clone, Debug)]
pub struct BuildChoice {
    pub shown: Pick,
    pub baseline: Option<Pick>,
    /// Its number from 1, the oldest first, and of how many.
    pub variant: Option<(usize, usize)>,
    /// The local file that defines the kernel.
    pub file: Option<PathBuf>,
}

/// Newest first. Of the builds that were overwritten, the last at each path stays in `retired`.
pub fn history(live: Vec<&CaptureEntry>, retired: &mut Vec<CaptureEntry>) -> Vec<CaptureEntry> {
    let mut kept: Vec<CaptureEntry> = Vec::new();
    for entry in retired.drain(..).rev() {
        let is_back = live.iter().any(|live| live.summary.id() == entry.summary.id());
        if kept.len() < MOST_RETIRED && !is_back && kept.iter().all(|newer| newer.summary.path != entry.summary.path) {
            kept.push(entry);
        }
    }
    retired.extend(kept.iter().rev().cloned());
    let mut entries: Vec<CaptureEntry> = live.into_iter().cloned().chain(kept).collect();
    entries.sort_by(|a, b| b.summary.recency().cmp(&a.summary.recency()));
    entries
}

/// `builds` is ordered newest first, and so is the result.
pub fn choose(builds: &[CaptureEntry]) -> Vec<BuildChoice> {
    let mut groups: FxHashMap<_, Vec<Pick>> = FxHashMap::default();
    for (entry, build) in builds.iter().enumerate() {
        for (kernel, summary) in build.summary.kernels.iter().enumerate() {
            let pick = Pick { entry, kernel };
            let recorded = summary.home.as_ref().map(|home| Path::new(&*home.file));
            let target = build.summary.target.as_ref().map(|target| target.name());
            groups.entry((&summary.name, target, home_file(builds, pick).or(recorded))).or_default().push(pick);
        }
    }
    let mut choices: Vec<BuildChoice> = groups.values().flat_map(|picks| of_kernel(builds, picks)).collect();
    choices.sort_by_key(|choice| choice.shown);
    choices
}

fn of_kernel(builds: &[CaptureEntry], picks: &[Pick]) -> Vec<BuildChoice> {
    let entry = |pick: Pick| &builds[pick.entry];
    let present = || picks.iter().copied().filter(|&pick| !entry(pick).is_retired);
    let Some(lead) = present().min_by_key(|&pick| !entry(pick).sources.is_current) else { return Vec::new() };
    let has_leads_text = |pick: Pick| entry(pick).sources.agrees_with(&entry(lead).sources);
    let code = |pick: Pick| (entry(pick).summary.kernels[pick.kernel].fingerprint, metadata(builds, pick));
    let mut shown: Vec<Pick> = Vec::new();
    for pick in present().filter(|&pick| has_leads_text(pick)) {
        if shown.iter().all(|&newer| code(newer) != code(pick) && !is_assembled_from(builds, newer, pick)) {
            shown.push(pick);
        }
    }
    let options = |pick: Pick| Some(&metadata(builds, pick)?.triton.as_ref()?.options);
    let baseline = |own: Pick| {
        let is_overwritten = |&old: &Pick| entry(old).is_retired && entry(old).summary.path == entry(own).summary.path;
        // Variants that differ only in their constants cannot be told apart across an edit.
        let is_alone = shown.iter().filter(|&&other| options(other) == options(own)).count() == 1;
        let is_earlier = |&old: &Pick| is_alone && !has_leads_text(old) && options(old) == options(own);
        picks.iter().copied().find(is_overwritten).or_else(|| picks.iter().copied().find(is_earlier))
    };
    let choice = |(newer, &pick): (usize, &Pick)| BuildChoice {
        shown: pick,
        baseline: baseline(pick),
        variant: (shown.len() > 1).then_some((shown.len() - newer, shown.len())),
        file: home_file(builds, pick).map(PathBuf::from),
    };
    shown.iter().enumerate().map(choice).collect()
}

/// Whether one is assembly and the other its code object, which spell their instructions differently.
fn is_assembled_from(builds: &[CaptureEntry], a: Pick, b: Pick) -> bool {
    let function = |pick: Pick| {
        let loaded = builds[pick.entry].loaded.as_ref()?;
        let first = *loaded.line_costs.kernels[pick.kernel].rows.first()?;
        Some((&*loaded.trace.code.program, loaded.trace.code.function_of(first)?))
    };
    let [one, other] = [a, b].map(|pick| builds[pick.entry].summary.path.extension());
    let is_same = |(a, b)| same_code::pairs(a, b).or_else(|| same_code::pairs(b, a)).is_some();
    let sizes = |pick: Pick| metadata(builds, pick).map(|it| (it.vgprs, it.lds_bytes, it.max_threads));
    one != other && sizes(a) == sizes(b) && function(a).zip(function(b)).is_some_and(is_same)
}

fn metadata(builds: &[CaptureEntry], pick: Pick) -> Option<&KernelMetadata> {
    builds[pick.entry].loaded.as_ref()?.line_costs.kernels[pick.kernel].metadata.as_ref()
}

fn home_file(builds: &[CaptureEntry], pick: Pick) -> Option<&Path> {
    let build = &builds[pick.entry];
    build.sources.files.get(&build.summary.kernels[pick.kernel].home.as_ref()?.file)?.local.as_deref()
}
