//! The cost of the selected lines.

use std::ops::RangeInclusive;
use std::path::Path;

use super::format::{VISIBLE_SHARE, percent};
use super::live::Origin;
use super::{Missing, View, labels};
use crate::select::Shown;
use crate::source::Line;

#[derive(Debug)]
pub struct Selection {
    pub text: String,
    pub share: f64,
}

/// The cost of some lines together, with each instruction counted once.
pub fn selection(view: View<'_>, path: &Path, lines: RangeInclusive<Line>) -> Result<Selection, Missing> {
    let sum = |shown: &Shown| {
        let origins = view
            .origins(&shown.costs, path)
            .into_iter()
            .filter(|(line, origin)| lines.contains(line) && !origin.is_edited);
        let origin = Origin { places: origins.flat_map(|(_, origin)| origin.places).collect(), is_edited: false };
        let (timing, rows) = (shown.costs.timing(), origin.rows(&shown.costs));
        let (cost, caused) = (timing.tally(&rows).cost, timing.covered_share(timing.caused_elsewhere(&rows)));
        let causes =
            if caused >= VISIBLE_SHARE { format!(" · causes {} elsewhere", percent(caused)) } else { String::new() };
        let text = format!("{} of {}{causes}", labels::figure(&shown.costs, cost), labels::kernel(shown));
        (cost.0 > 0).then_some((shown.run_rank, Selection { text, share: timing.kernel.share(cost) }))
    };
    let best = view.kernels().filter_map(sum).min_by(|a, b| a.0.cmp(&b.0).then(b.1.share.total_cmp(&a.1.share)));
    best.map(|(_, selection)| selection).ok_or_else(|| Missing::new("No traced instruction lies on these lines."))
}
