//! Which captures are of one run, over all its GPUs and processes.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::capture_entry::CaptureEntry;
use crate::trace::{Run, Unit};

/// Gives processes whose dispatches overlap in time the run of the one that began first, as for the ranks of `mpirun`.
pub fn join_processes(entries: &mut [CaptureEntry]) {
    let mut by_clock: BTreeMap<_, Vec<(u64, u64, usize)>> = BTreeMap::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(activity) = &entry.summary.activity {
            let key = (&entry.summary.run.folder, &activity.host, entry.summary.unit == Unit::Cycles, entry.is_retired);
            by_clock.entry(key).or_default().push((activity.first, activity.last, index));
        }
    }
    let mut renamed: Vec<(usize, Run)> = Vec::new();
    for mut spans in by_clock.into_values() {
        spans.sort_by_key(|&(first, _, index)| (first, &entries[index].summary.run));
        let (_, mut end, mut leader) = spans[0];
        for (first, last, index) in spans {
            if first > end {
                leader = index;
            }
            end = end.max(last);
            if entries[index].summary.run != entries[leader].summary.run {
                renamed.push((index, entries[leader].summary.run.clone()));
            }
        }
    }
    for (index, run) in renamed {
        Arc::make_mut(&mut entries[index].summary).run = run;
    }
}

/// Numbers the runs in the order of their first entries, and gives each entry's number. A rerun into the same
/// folder can keep the run's name, so its source and its retirement count too.
pub fn number(entries: &[CaptureEntry]) -> Vec<usize> {
    let mut numbers = Vec::new();
    let mut count = 0;
    let mut firsts: FxHashMap<(&Run, bool), Vec<usize>> = FxHashMap::default();
    for (index, entry) in entries.iter().enumerate() {
        let firsts = firsts.entry((&entry.summary.run, entry.is_retired)).or_default();
        match firsts.iter().find(|&&first| entry.sources.agrees_with(&entries[first].sources)) {
            Some(&first) => numbers.push(numbers[first]),
            None => {
                firsts.push(index);
                numbers.push(count);
                count += 1;
            }
        }
    }
    numbers
}
