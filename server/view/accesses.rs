//! Which accesses speak for a line or an instruction. Recorded addresses of the current text go first,
//! and derived ones serve everywhere else.

use std::cmp::Reverse;

use super::on_line::recorded_at;
use super::panels::lane_grid::{self, AccessGrid};
use super::words::lanes::derived::Derived;
use super::words::toolchain::Toolchain;
use super::words::{advice, lanes};
use super::{Missing, View};
use crate::analysis::addresses::derived::{DerivedAccess, Knowledge};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::trace::RowIndex;

/// How many accesses the lane view is given.
const MOST_GRIDS: usize = 16;

pub fn has_current_recording(view: View<'_>, profile: &KernelProfile, at: &LiveLine) -> bool {
    profile.current(&profile.accesses).is_some_and(|capture| !recorded_at(view, capture, at).is_empty())
}

/// The derived accesses that have an instruction among the sorted `rows`, the most telling first.
pub fn derived_among<'a>(profile: &'a KernelProfile, rows: &[RowIndex]) -> Vec<Derived<'a>> {
    let Some(kernel) = profile.costs.derived() else { return Vec::new() };
    let timing = profile.costs.timing();
    let is_here = |access: &&DerivedAccess| rows.binary_search(&access.rows[0]).is_ok();
    // In assembly, the copies of an access have a line each.
    let accesses = if profile.costs.placement.assembly.is_some() { &kernel.sites } else { &kernel.merged };
    let mut found: Vec<Derived<'a>> =
        accesses.iter().filter(is_here).map(|access| Derived { access, kernel, code: timing.code }).collect();
    found.sort_by_cached_key(|derived| {
        let rows = &derived.access.rows;
        let cost = timing.tally(rows).cost + timing.caused(rows);
        (
            Reverse(is_notable(*derived)),
            is_routine(*derived),
            Reverse(derived.access.exact().map_or(0, |group| group.totals.extra)),
            Reverse(cost),
        )
    });
    found
}

pub fn derived_at(profile: &KernelProfile, row: RowIndex) -> Option<Derived<'_>> {
    let kernel = profile.costs.derived()?;
    Some(Derived { access: kernel.at(row)?, kernel, code: profile.costs.code() })
}

/// Whether an access has an issue, sure or likely, that should lead a hover.
pub fn is_notable(derived: Derived<'_>) -> bool {
    let has_issue = derived.access.exact().is_some_and(|group| {
        let matters = group.totals.extra == 0 || derived.kernel.is_walked;
        !group.issues.is_empty() && (matters || derived.kernel.is_costly(group.totals.extra))
    });
    has_issue || derived.doubtful_tag().is_some()
}

/// Whether there is nothing to say but that it is fine.
pub fn is_routine(derived: Derived<'_>) -> bool {
    match &derived.access.lanes {
        Knowledge::Exact(group) => lanes::is_routine(group) || (group.totals.judged == 0 && group.is_permute()),
        Knowledge::Inactive => true,
        Knowledge::Runs(_) | Knowledge::Unknown(_) => false,
    }
}

/// Names an instruction's line as it is now.
pub fn line_namer<'a>(view: View<'a>, profile: &'a KernelProfile) -> impl Fn(RowIndex) -> Option<String> + 'a {
    move |row| profile.attributions.of(row).map(|attribution| view.name(&profile.costs, &attribution.place))
}

/// Every access of a line, for the lane view.
pub fn grids_on_line(view: View<'_>, live_line: &LiveLine) -> Result<Vec<AccessGrid>, Missing> {
    let mut grids = Vec::new();
    let mut why_none = None;
    for profile in super::inline::build::kernels_at(view, live_line) {
        let before = grids.len();
        if !has_current_recording(view, profile, live_line) {
            for derived in derived_among(profile, &view.origin(&profile.costs, live_line).rows(&profile.costs))
                .into_iter()
                .take(MOST_GRIDS)
            {
                match derived_grid(view, profile, derived) {
                    Ok(grid) => grids.push(grid),
                    Err(why) => why_none = why_none.or(Some(why)),
                }
            }
        }
        let Some(capture) = profile.accesses.as_ref().filter(|_| grids.len() == before) else { continue };
        for group in recorded_at(view, capture, live_line).into_iter().take(MOST_GRIDS) {
            let mut grid = lane_grid::grid(group);
            if profile.is_before_edit(capture) || view.is_edited(capture) {
                grid.verdict.push(BEFORE_EDIT.to_owned());
            }
            grids.push(grid);
        }
    }
    grids.truncate(MOST_GRIDS);
    if grids.is_empty() { Err(why_none.unwrap_or_else(|| no_access(view, "line"))) } else { Ok(grids) }
}

/// The lane view of one instruction, which needs no source line.
pub fn grid_of_instruction(view: View<'_>, profile: &KernelProfile, row: RowIndex) -> Result<AccessGrid, Missing> {
    derived_grid(view, profile, derived_at(profile, row).ok_or_else(|| no_access(view, "instruction"))?)
}

const BEFORE_EDIT: &str = "These addresses are from before an edit.";

fn derived_grid(view: View<'_>, profile: &KernelProfile, derived: Derived<'_>) -> Result<AccessGrid, Missing> {
    let line_of = line_namer(view, profile);
    let Some(mut grid) = lane_grid::of_derived(derived, &line_of) else {
        let advice = recording_advice(profile, derived)
            .map(|command| format!(" {} {command}", advice::RECORD))
            .unwrap_or_default();
        return Err(Missing::new(format!("{}.{advice}", derived.brief(&line_of).trim_end_matches('.'))));
    };
    if view.is_edited(&profile.costs) {
        grid.verdict.push(BEFORE_EDIT.to_owned());
    }
    Ok(grid)
}

/// The command that would record an access, if it follows data and the kernel's compiler can.
pub fn recording_advice(profile: &KernelProfile, derived: Derived<'_>) -> Option<&'static str> {
    (derived.follows_data() && Toolchain::of(&profile.costs) == Toolchain::Clang).then_some(advice::ADDRESSES)
}

fn no_access(view: View<'_>, what: &str) -> Missing {
    if view.kernels().next().is_none() || view.snapshot.is_loading {
        view.nothing()
    } else if view.kernels().all(|profile| profile.costs.derived().is_none() && profile.accesses.is_none()) {
        Missing::new(format!("Lane addresses need a thread trace, and these are PC samples. {}", advice::trace()))
    } else {
        let traced = if view.kernels().all(KernelProfile::is_build) { "" } else { "traced " };
        Missing::new(format!("No {traced}LDS or global access belongs to this {what}."))
    }
}
