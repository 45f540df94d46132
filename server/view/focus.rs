//! Which kernel a request is about.

use std::path::PathBuf;

use super::{Missing, View, on_line};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine};
use crate::text::format::clip;

/// Says which kernel is meant.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    pub kernel: Option<String>,
    pub path: Option<PathBuf>,
    pub line: Option<Line>,
    /// The kernel that the user is looking at. It goes first wherever the place leaves a choice.
    pub preferred: Option<String>,
}

impl<'a> View<'a> {
    /// The kernels that have something to say about a line: those of the newest run first, then the
    /// one in which it weighs most.
    pub fn kernels_at(self, at: &LiveLine) -> Vec<&'a KernelProfile> {
        let is_marked = |profile: &KernelProfile| {
            let has_scope = |capture: &KernelCapture| !on_line::markers_at(self, capture, at).is_empty();
            let has_access = |capture: &KernelCapture| !on_line::recorded_at(self, capture, at).is_empty();
            profile.scopes.as_ref().is_some_and(has_scope) || profile.accesses.as_ref().is_some_and(has_access)
        };
        let weigh = |profile: &'a KernelProfile| {
            let origin = self.origin(&profile.costs, at);
            let has_changed = profile
                .comparison
                .as_ref()
                .is_some_and(|comparison| origin.places.iter().any(|place| comparison.diff.at(place).is_some()));
            let total = origin.total(&profile.costs);
            let timing = profile.costs.timing();
            let weight = timing.kernel.share(total) + timing.covered_share(timing.caused(&origin.rows(&profile.costs)));
            (total.0 > 0 || has_changed || is_marked(profile)).then_some((profile, weight))
        };
        let mut kernels: Vec<(&KernelProfile, f64)> = self.kernels_in(&at.path).filter_map(weigh).collect();
        kernels.sort_by(|a, b| a.0.run_rank.cmp(&b.0.run_rank).then(b.1.total_cmp(&a.1)));
        kernels.into_iter().map(|(profile, _)| profile).collect()
    }

    pub fn gone(self, id: &str) -> Missing {
        Missing::new(format!("No capture in use holds the kernel {}. Choose again.", clip(id, 120)))
    }

    /// The kernel named. If none is, the one that weighs most on the line, or the nearest in the file, or the first.
    pub fn focus(self, focus: &Focus) -> Result<&'a KernelProfile, Missing> {
        if let Some(id) = focus.kernel.as_ref().filter(|_| !self.snapshot.kernels.is_empty()) {
            return self.snapshot.kernel(id).ok_or_else(|| self.gone(id));
        }
        let at = focus.path.clone().map(|path| LiveLine { path, line: focus.line.unwrap_or(Line::FIRST) });
        let is_other = |profile: &KernelProfile| focus.preferred.as_ref() != Some(&profile.id);
        let on_line = || self.kernels_at(at.as_ref()?).into_iter().min_by_key(|profile| is_other(profile));
        let nearest = || {
            let at = at.as_ref()?;
            let distance = |profile: &KernelProfile| {
                self.origins(&profile.costs, &at.path).keys().map(|line| line.get().abs_diff(at.line.get())).min()
            };
            self.kernels_in(&at.path)
                .filter_map(|profile| Some((profile, distance(profile)?)))
                .min_by_key(|(profile, distance)| (*distance, is_other(profile)))
                .map(|(profile, _)| profile)
        };
        let first_in_file = || self.kernels_in(focus.path.as_ref()?).next();
        let refused = || Some(&self.snapshot.assemblies.get(focus.path.as_ref()?)?.mismatches.first()?.0);
        let id = on_line().or_else(nearest).or_else(first_in_file).map(|profile| &profile.id).or_else(refused);
        let fitting = self.kernels().filter(|profile| id.is_none_or(|id| *id == profile.id));
        let in_assembly_only = || self.snapshot.kernel(id?);
        fitting.min_by_key(|profile| is_other(profile)).or_else(in_assembly_only).ok_or_else(|| self.nothing())
    }
}
