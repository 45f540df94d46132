//! Asks for the workgroup's shape, where a build's lanes depend on it.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::gpu::Space;
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, RecordedLine};
use crate::trace::GivenWorkgroups;
use crate::view::View;
use crate::view::reports::summary;
use crate::view::words::build;

/// The `workgroups` setting's key for each such kernel that is named on these lines, or accesses LDS there.
pub fn wanted_on(view: View<'_>, path: &Path, lines: &RangeInclusive<Line>) -> Vec<String> {
    let is_here = |profile: &&KernelProfile| {
        let code = profile.costs.code();
        let is_lds =
            |row: &&usize| code.rows[**row].instruction.memory.is_some_and(|memory| memory.space == Space::Lds);
        let mut accesses =
            profile.costs.kernel().rows.iter().filter(is_lds).flat_map(|&row| profile.costs.chain(row).places());
        let is_asked =
            |place: &RecordedLine| view.line_in(&profile.costs, place, path).is_some_and(|it| lines.contains(&it));
        summary::home(profile).is_some_and(|(_, home)| is_asked(&home)) || accesses.any(is_asked)
    };
    let wanting = view.kernels_in(path).filter(|profile| profile.is_build() && build::wanting_shape(profile) > 0);
    let mut keys: Vec<String> =
        wanting.filter(is_here).map(|it| GivenWorkgroups::key(&it.costs.kernel().name).to_owned()).collect();
    keys.dedup();
    keys
}
