//! Chooses the capture that a kernel is compared with.
//!
//! A pinned baseline goes first. Otherwise it is the kernel's counterpart in the latest earlier run that
//! measured it in the same way, under its own name or under an earlier one.

use super::grouping::{Grouping, Pick};

/// `pinned` holds the indexes of the entries that are pinned as baselines, the latest pin first.
/// `distance` tells how far from the kernel's file a capture lies.
pub fn baseline(
    grouping: &Grouping<'_>,
    own: Pick,
    pinned: &[usize],
    distance: &dyn Fn(Pick) -> usize,
) -> Option<Pick> {
    if let Some(pinned) = pinned.iter().find_map(|&entry| in_pinned(grouping, own, entry)) {
        return Some(pinned);
    }
    let previous = previous(grouping, own, distance);
    renamed(grouping, own, previous).or_else(|| grouping.counterpart(own, previous?))
}

fn in_pinned(grouping: &Grouping<'_>, own: Pick, entry: usize) -> Option<Pick> {
    if entry == own.entry || grouping.entries[entry].summary.unit != grouping.entry(own).summary.unit {
        return None;
    }
    let named = grouping.picks_of(entry).find(|&pick| grouping.kernel(pick).name == grouping.kernel(own).name);
    let placed = || grouping.picks_of(entry).find(|&pick| grouping.same_place(pick, own));
    named.or_else(placed).or_else(|| only_rival(grouping, own, entry))
}

/// A pinned capture of a kernel that no other run has, such as a library's, is meant for the newest run's only kernel.
fn only_rival(grouping: &Grouping<'_>, own: Pick, entry: usize) -> Option<Pick> {
    let mut picks = grouping.picks_of(entry);
    let rival = picks.next().filter(|_| picks.next().is_none())?;
    let run = grouping.run(rival);
    let newest_other_run = usize::from(run == 0);
    let is_meant = grouping.run(own) == newest_other_run && grouping.is_alone_in_run(own);
    (is_meant && grouping.group(rival).picks.iter().all(|&pick| grouping.run(pick) == run)).then_some(rival)
}

/// Whether `old` is from a run before `new`'s, and was measured in the same way.
pub fn precedes(grouping: &Grouping<'_>, old: Pick, new: Pick) -> bool {
    let before = grouping.entry(old);
    let after = grouping.entry(new);
    // An overwritten capture came first, whatever times a copy gave the files.
    let was_replaced = before.is_retired && !after.is_retired && before.since <= after.since;
    let is_alike = before.summary.unit == after.summary.unit
        && grouping.kernel(old).instrumentation == grouping.kernel(new).instrumentation
        && grouping.has_costs(old) == grouping.has_costs(new);
    // A dispatch that was deleted from the present run is retired, but is no earlier run.
    let is_other_run = || was_replaced || before.summary.run != after.summary.run || !grouping.same_source(old, new);
    (old.entry > new.entry || was_replaced) && is_alike && grouping.run(old) != grouping.run(new) && is_other_run()
}

/// The latest earlier capture under the kernel's present name.
fn previous(grouping: &Grouping<'_>, own: Pick, distance: &dyn Fn(Pick) -> usize) -> Option<Pick> {
    let content = |pick: Pick| (grouping.entry(pick).summary.digest, grouping.entry(pick).summary.path.file_name());
    let is_copy = |pick: Pick| {
        let mut dispatches = grouping.variants_beside(own).iter().flat_map(|variant| &variant.dispatches);
        dispatches.any(|&other| content(other) == content(pick)) && grouping.same_source(pick, own)
    };
    let earlier = || grouping.group(own).picks.iter().copied().filter(|&pick| precedes(grouping, pick, own));
    // People copy a run to keep it. Such a copy is a baseline only when there is no other, and so is a capture from
    // further away, which may be another project's.
    let originals = || earlier().filter(|&pick| !is_copy(pick));
    let near = originals().find(|&pick| distance(pick) <= distance(own));
    near.or_else(|| originals().next()).or_else(|| earlier().next())
}

/// The kernel under another name, in a run that is newer than `previous`.
fn renamed(grouping: &Grouping<'_>, own: Pick, previous: Option<Pick>) -> Option<Pick> {
    // This is asked for every kernel, so it must not search a long history.
    const RECENT: usize = 64;
    let end = previous.map_or(grouping.entries.len(), |previous| previous.entry).min(own.entry + RECENT);
    let recent = (own.entry.saturating_sub(RECENT)..end).flat_map(|entry| grouping.picks_of(entry));
    let mut others = recent.filter(|&pick| grouping.kernel(pick).name != grouping.kernel(own).name);
    let first = others.find(|&pick| precedes(grouping, pick, own) && grouping.same_place(pick, own))?;
    grouping.counterpart(own, first).filter(|&found| found == first)
}
