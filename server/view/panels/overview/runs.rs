//! A kernel's runs, side by side.

use std::collections::BTreeMap;

use crate::analysis::launch::work::Work;
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::work::DifferentWork;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{grouped, percent};
use crate::view::panels::captures::{self, Capture, Content};
use crate::view::words::{bound, utilisation};
use crate::view::{View, results};

/// Older runs are left out, unless they are in use or the fastest.
const MOST_RUNS: usize = 8;

results! {
    pub struct OverviewRun {
        /// The id to pin.
        pub capture: String,
        pub name: String,
        /// Its duration as a part of the longest.
        pub length: f64,
        pub figure: String,
        pub note: String,
        pub fastest: bool,
        pub shown: bool,
        pub pinned: bool,
        pub baseline: bool,
        pub baseline_pinned: bool,
    }
}

/// With what their figures are. A run without a duration, or with one that address tracing distorts, is left out.
pub fn runs(view: View<'_>, profile: &KernelProfile) -> (String, Vec<OverviewRun>) {
    let baseline = profile.comparison.as_ref().map(|comparison| &comparison.baseline);
    let (shown_id, baseline_id) = (profile.costs.summary.id(), baseline.map(|baseline| baseline.summary.id()));
    let is_in_use = |capture: &Capture| capture.id == shown_id || Some(&capture.id) == baseline_id.as_ref();
    let mut all = captures::list(view).unwrap_or_default();
    all.retain(|it| it.kernel_id.as_ref() == Some(&profile.id));
    all.retain(|capture| capture.duration.is_some() && !capture.evidence.contains(&Content::Addresses));
    // The list has each run's captures together, its last dispatch first.
    let of_runs = all.chunk_by(|a, b| a.run == b.run).map(|run| run.iter().find(|it| is_in_use(it)).unwrap_or(&run[0]));
    let mut runs: Vec<&Capture> = of_runs.collect();
    let total = runs.len();
    let doubts = doubts(view, profile, &runs);
    let fair = || runs.iter().filter(|run| !doubts.contains_key(&run.id));
    let least = fair().filter_map(|run| run.duration).min().filter(|_| fair().count() > 1);
    let least_for = |run: &Capture| least.filter(|_| !doubts.contains_key(&run.id));
    let mut newer = 0..;
    runs.retain(|run| newer.next() < Some(MOST_RUNS) || is_in_use(run) || run.duration == least_for(run));
    let longest = runs.iter().filter_map(|run| run.duration).max().unwrap_or(1);
    let row = |run: &&Capture| {
        let (shown, is_baseline) = (run.id == shown_id, Some(&run.id) == baseline_id.as_ref());
        let cycles = run.duration.unwrap_or(0);
        let slower = least_for(run).map(|least| cycles as f64 / least as f64 - 1.0).filter(|&more| more >= 0.005);
        let analysed: Option<&KernelCapture> =
            if shown { Some(&profile.costs) } else { baseline.filter(|_| is_baseline) };
        let note = [
            doubts.get(&run.id).map(|&doubt| doubt.to_owned()),
            slower.map(|more| format!("{} longer", percent(more))),
            analysed.and_then(KernelCapture::seconds).map(utilisation::time),
            analysed.and_then(KernelCapture::bound).map(|it| format!("bound: {}", bound::name(&it))),
            run.evidence.contains(&Content::Scopes).then(|| "with markers".to_owned()),
        ];
        OverviewRun {
            capture: run.id.clone(),
            name: run.run.clone(),
            length: cycles as f64 / longest as f64,
            figure: grouped(cycles),
            note: note.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            fastest: run.duration == least_for(run),
            shown,
            pinned: shown && run.pinned,
            baseline: is_baseline,
            baseline_pinned: is_baseline && run.baseline_pinned,
        }
    };
    let some = if runs.len() < total { format!("{} of {total}, ", runs.len()) } else { String::new() };
    (format!("duration in cycles, {some}oldest first"), runs.iter().rev().map(row).collect())
}

/// By capture id, why a run's duration cannot be ranked. Work is held against the shown run's, unless that is cut short.
fn doubts(view: View<'_>, profile: &KernelProfile, runs: &[&Capture]) -> BTreeMap<String, &'static str> {
    let entries: BTreeMap<String, _> = view.snapshot.entries.iter().map(|entry| (entry.summary.id(), entry)).collect();
    let baseline = profile.comparison.as_ref().map(|comparison| &comparison.baseline);
    let whole_work = |run: &&Capture| -> Result<Work, &'static str> {
        const UNKNOWN: &str = "work not known";
        let entry = entries.get(&run.id).ok_or(UNKNOWN)?;
        let position = |of: &KernelCapture| entry.summary.kernels.iter().position(|it| it.name == of.kernel().name);
        let index = position(&profile.costs).or_else(|| position(baseline?)).ok_or(UNKNOWN)?;
        let listed = &entry.summary.kernels[index];
        let (work, is_cut) = match KernelCapture::new(entry, index).filter(|it| it.analysis.is_some()) {
            Some(capture) => (Some(capture.work()), capture.is_cut()),
            None => (listed.work.filter(|_| !entry.summary.is_undecoded), listed.is_cut),
        };
        if is_cut { Err("cut short") } else { work.ok_or(UNKNOWN) }
    };
    let works: Vec<(&String, _)> = runs.iter().map(|run| (&run.id, whole_work(run))).collect();
    let shown_id = profile.costs.summary.id();
    let shown = works.iter().filter(|(id, _)| **id == shown_id);
    let usual = shown.chain(&works).find_map(|(_, work)| work.ok());
    let doubt = |work: Result<Work, &'static str>| match work {
        Ok(work) => DifferentWork::between(usual?, work).map(|_| "another amount of work"),
        Err(why) => Some(why),
    };
    works.into_iter().filter_map(|(id, work)| Some((id.clone(), doubt(work)?))).collect()
}
