//! Which loop of a baseline is which loop of a new capture. Addresses change with every build, so they are no guide.

use std::collections::BTreeMap;

use crate::analysis::schedule::loops::LoopIndex;
use crate::kernel::capture::KernelCapture;
use crate::source::RecordedLine;

/// Takes a line of the old capture to the new one.
pub type Follow<'a> = &'a dyn Fn(&RecordedLine) -> Option<RecordedLine>;

/// Loops are matched by their line, in order where a line has the same number in both. What is left of the two main
/// loops is matched too, so that captures without lines can be compared.
pub fn pairs(old: &KernelCapture, new: &KernelCapture, follow: Follow<'_>) -> Vec<(LoopIndex, LoopIndex)> {
    let mut by_line: BTreeMap<RecordedLine, [Vec<LoopIndex>; 2]> = BTreeMap::new();
    for (index, found) in old.timing().loops() {
        if let Some(place) = old.loop_line(found).and_then(follow) {
            by_line.entry(place).or_default()[0].push(index);
        }
    }
    for (index, found) in new.timing().loops() {
        if let Some(place) = new.loop_line(found) {
            by_line.entry(place.clone()).or_default()[1].push(index);
        }
    }
    let mut pairs = Vec::new();
    for [before, after] in by_line.into_values().filter(|[before, after]| before.len() == after.len()) {
        pairs.extend(before.into_iter().zip(after));
    }
    if let (Some(before), Some(after)) = (dominant_loop(old), dominant_loop(new))
        && pairs.iter().all(|pair| pair.0 != before && pair.1 != after)
    {
        pairs.push((before, after));
    }
    pairs
}

/// The main loop, if it holds most of the kernel's cost.
fn dominant_loop(capture: &KernelCapture) -> Option<LoopIndex> {
    let timing = capture.timing();
    timing.main_loop().filter(|&index| timing.kernel.share(timing.loop_cost(index)) >= 0.5)
}
