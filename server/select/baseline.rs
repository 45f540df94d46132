//! Chooses the capture that a kernel is compared with.
//!
//! A pinned baseline goes first. Otherwise it is the kernel's counterpart in the latest earlier run that
//! measured it in the same way, under its own name or under an earlier one.

use rustc_hash::FxHashSet;

use super::grouping::{Grouping, Pick};

/// `pinned` holds the indexes of the entries that are pinned as baselines, the latest pin first.
/// `candidates` come from [`candidates`], for any variant in the run of `own`.
pub fn baseline(grouping: &Grouping<'_>, own: Pick, pinned: &[usize], candidates: &[Pick]) -> Option<Pick> {
    if let Some(pinned) = pinned.iter().find_map(|&entry| in_pinned(grouping, own, entry)) {
        return Some(pinned);
    }
    let previous = candidates.iter().copied().find(|&pick| precedes(grouping, pick, own));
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

/// The captures of a kernel in other runs than that of `shown`, the fittest for a baseline first. One list serves all
/// of an autotuner's variants. `distance` tells how far from the kernel's file a capture lies.
pub fn candidates(grouping: &Grouping<'_>, shown: Pick, distance: &dyn Fn(Pick) -> usize) -> Vec<Pick> {
    let content = |pick: Pick| (grouping.entry(pick).summary.digest, grouping.entry(pick).summary.path.file_name());
    let dispatches = grouping.variants_beside(shown).iter().flat_map(|variant| &variant.dispatches);
    let contents: FxHashSet<_> = dispatches.map(|&pick| content(pick)).collect();
    let near = distance(shown);
    let mut picks = grouping.group(shown).picks.clone();
    picks.retain(|&pick| grouping.run(pick) != grouping.run(shown));
    // People copy a run to keep it. Such a copy is a baseline only when there is no other, and so is a capture from
    // further away, which may be another project's.
    picks.sort_by_cached_key(|&pick| {
        let is_copy = contents.contains(&content(pick)) && grouping.same_source(pick, shown);
        (is_copy, distance(pick) > near)
    });
    picks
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
