//! The cost of the selected lines.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::kernel::profile::KernelProfile;
use crate::source::Line;
use crate::text::format::{VISIBLE_SHARE, percent};
use crate::view::live::RecordedOrigin;
use crate::view::words::labels;
use crate::view::{Missing, View, results};

results! {
    pub struct Selection {
        pub text: String,
        pub share: f64,
    }
}

/// The cost of some lines together, with each instruction counted once.
pub fn selection(view: View<'_>, path: &Path, lines: RangeInclusive<Line>) -> Result<Selection, Missing> {
    let sum = |profile: &KernelProfile| {
        let origins = view
            .origins(&profile.costs, path)
            .into_iter()
            .filter(|(line, origin)| lines.contains(line) && !origin.is_edited);
        let origin =
            RecordedOrigin { places: origins.flat_map(|(_, origin)| origin.places).collect(), is_edited: false };
        let timing = profile.costs.timing();
        let rows = origin.rows(&profile.costs);
        let cost = timing.tally(&rows).cost;
        let caused = timing.covered_share(timing.caused_elsewhere(&rows));
        let causes = if caused >= VISIBLE_SHARE {
            format!(" · another {} waiting for it", percent(caused))
        } else {
            String::new()
        };
        let text = format!("{} of {}{causes}", labels::figure(&profile.costs, cost), labels::kernel(profile));
        (cost.0 > 0).then_some((profile.run_rank, Selection { text, share: timing.kernel.share(cost) }))
    };
    let best = view.kernels_in(path).filter_map(sum).min_by(|a, b| a.0.cmp(&b.0).then(b.1.share.total_cmp(&a.1.share)));
    best.map(|(_, selection)| selection).ok_or_else(|| Missing::new("No traced instruction lies on these lines."))
}
