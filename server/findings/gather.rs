//! Runs every rule on a kernel.

use std::collections::BTreeMap;

use super::coarse_line_info::coarse_chain;
use super::{Finding, FindingCode};
use crate::analysis::lines::timing::Timing;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{AlignmentCache, RecordedLine};
use crate::trace::RowIndex;

/// What a rule looks at.
pub(super) struct Subject<'a> {
    pub code: FindingCode,
    pub profile: &'a KernelProfile,
    pub costs: &'a KernelCapture,
    pub timing: Timing<'a>,
    pub alignments: &'a AlignmentCache,
    /// The instructions that each of the user's lines locates, and the rest, sorted. Distorted timing leaves both empty.
    pub lines: Vec<(&'a RecordedLine, Vec<RowIndex>)>,
    pub without_line: Vec<RowIndex>,
    /// By the rules that ran before.
    pub found: Vec<Finding>,
}

impl Subject<'_> {
    /// The rows of each line, then those without one, grouped by `key`.
    pub fn sites(&self, key: impl Fn(RowIndex) -> Option<RowIndex>) -> Vec<(Option<&RecordedLine>, Vec<RowIndex>)> {
        let mut groups: BTreeMap<RowIndex, Vec<RowIndex>> = BTreeMap::new();
        for (key, row) in self.without_line.iter().filter_map(|&row| Some((key(row)?, row))) {
            groups.entry(key).or_default().push(row);
        }
        let lines = self.lines.iter().map(|(place, rows)| (Some(*place), rows.clone()));
        lines.chain(groups.into_values().map(|rows| (None, rows))).collect()
    }
}

/// The gravest first. A line can have several: which of them to display is for the view to say.
pub fn gather(profile: &KernelProfile, alignments: &AlignmentCache) -> Vec<Finding> {
    let (costs, attributions) = (&profile.costs, &profile.attributions);
    let (mut lines, mut without_line) = (Vec::new(), Vec::new());
    if !profile.evidence.is_distorted {
        // A line that holds most of the kernel does not say which load or spill is meant.
        let coarse = coarse_chain(costs).map_or(&[][..], |(_, rows)| rows);
        let has_line = |row: &RowIndex| {
            attributions.of(*row).is_some_and(|it| !it.is_system) && coarse.binary_search(row).is_err()
        };
        for line in attributions.all.iter().filter(|it| !it.is_system) {
            lines.push((&line.place, line.rows.iter().copied().filter(has_line).collect()));
        }
        without_line.extend(costs.kernel().rows.iter().copied().filter(|row| !has_line(row)));
        without_line.sort_unstable();
    }
    let mut codes = FindingCode::ALL;
    codes.sort();
    let timing = costs.timing();
    let mut subject =
        Subject { code: codes[0], profile, costs, timing, alignments, lines, without_line, found: vec![] };
    for code in codes {
        subject.code = code;
        let found = if profile.is_build() { super::builds::find(&subject) } else { (code.rule().find)(&subject) };
        subject.found.extend(found);
    }
    let mut all = subject.found;
    if profile.evidence.unrepresentative.is_some() {
        all.retain(|found| !found.code.is_about_cost() || !found.capture.is_same_capture(costs));
    }
    // The accesses of one line share its weight, and go in the order of the code.
    all.sort_by(|a, b| a.severity.cmp(&b.severity).then(b.rank().total_cmp(&a.rank())).then(a.access.cmp(&b.access)));
    all
}
