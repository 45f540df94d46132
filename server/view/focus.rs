//! Which kernel a request is about.

use std::path::PathBuf;

use super::{Missing, Position, View, lookup};
use crate::select::{Evidence, Shown};
use crate::source::Line;

/// Says which kernel is meant.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    pub kernel: Option<String>,
    pub path: Option<PathBuf>,
    pub line: Option<Line>,
}

impl<'a> View<'a> {
    /// The kernels that have something to say about a line: those of the newest run first, then the
    /// one in which it weighs most.
    pub fn kernels_at(self, at: &Position) -> Vec<&'a Shown> {
        let is_marked = |shown: &Shown| {
            let has_scope = |evidence: &Evidence| !lookup::markers_at(self, evidence, at).is_empty();
            let has_access = |evidence: &Evidence| !lookup::recorded_at(self, evidence, at).is_empty();
            shown.scopes.as_ref().is_some_and(has_scope) || shown.accesses.as_ref().is_some_and(has_access)
        };
        let weigh = |shown: &'a Shown| {
            let origin = self.origin(&shown.costs, at);
            let has_changed = shown
                .comparison
                .as_ref()
                .is_some_and(|comparison| origin.places.iter().any(|place| comparison.diff.at(place).is_some()));
            let (total, timing) = (origin.total(&shown.costs), shown.costs.timing());
            let weight = timing.kernel.share(total) + timing.covered_share(timing.caused(&origin.rows(&shown.costs)));
            (total.0 > 0 || has_changed || is_marked(shown)).then_some((shown, weight))
        };
        let mut kernels: Vec<(&Shown, f64)> = self.kernels().filter_map(weigh).collect();
        kernels.sort_by(|a, b| a.0.run_rank.cmp(&b.0.run_rank).then(b.1.total_cmp(&a.1)));
        kernels.into_iter().map(|(shown, _)| shown).collect()
    }

    /// The kernel named, or the one that weighs most on the line, or the nearest in the file, or the first.
    pub fn focus(self, focus: &Focus) -> Result<&'a Shown, Missing> {
        let named = || self.snapshot.kernel(focus.kernel.as_ref()?);
        let at = focus.path.clone().map(|path| Position { path, line: focus.line.unwrap_or(Line::FIRST) });
        let on_line = || self.kernels_at(at.as_ref()?).first().copied();
        let nearest = || {
            let at = at.as_ref()?;
            let distance = |shown: &Shown| {
                self.origins(&shown.costs, &at.path).keys().map(|line| line.get().abs_diff(at.line.get())).min()
            };
            self.kernels()
                .filter_map(|shown| Some((shown, distance(shown)?)))
                .min_by_key(|(_, distance)| *distance)
                .map(|(shown, _)| shown)
        };
        named().or_else(on_line).or_else(nearest).or_else(|| self.kernels().next()).ok_or_else(|| self.nothing())
    }
}
