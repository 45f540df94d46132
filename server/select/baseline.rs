//! Chooses the capture that a kernel is compared with.
//!
//! A pinned baseline goes first. Otherwise it is the kernel's counterpart in the latest earlier run that
//! measured it in the same way, under its own name or under an earlier one.

use super::runs::{Pick, Runs};

/// `pinned` holds the indexes of the entries that are pinned as baselines, the latest pin first.
pub fn baseline(runs: &Runs<'_>, own: Pick, pinned: &[usize]) -> Option<Pick> {
    if let Some(pinned) = pinned.iter().find_map(|&entry| in_pinned(runs, own, entry)) {
        return Some(pinned);
    }
    let previous = previous(runs, own);
    renamed(runs, own, previous).or_else(|| runs.counterpart(own, previous?))
}

fn in_pinned(runs: &Runs<'_>, own: Pick, entry: usize) -> Option<Pick> {
    if entry == own.entry || runs.entries[entry].summary.unit != runs.entry(own).summary.unit {
        return None;
    }
    let named = runs.picks_of(entry).find(|&pick| runs.kernel(pick).name == runs.kernel(own).name);
    named.or_else(|| runs.picks_of(entry).find(|&pick| runs.same_place(pick, own)))
}

/// Whether `old` is from a run before `new`'s, and was measured in the same way.
pub fn precedes(runs: &Runs<'_>, old: Pick, new: Pick) -> bool {
    let before = runs.entry(old);
    let after = runs.entry(new);
    // An overwritten capture came first, whatever times a copy gave the files.
    let was_replaced = before.is_retired && !after.is_retired && before.since <= after.since;
    let is_alike = before.summary.unit == after.summary.unit
        && runs.kernel(old).instrumentation == runs.kernel(new).instrumentation
        && runs.has_costs(old) == runs.has_costs(new);
    // A dispatch that was deleted from the present run is retired, but is no earlier run.
    let is_other_run = || was_replaced || before.summary.run != after.summary.run || !runs.same_source(old, new);
    (old.entry > new.entry || was_replaced) && is_alike && runs.run(old) != runs.run(new) && is_other_run()
}

/// The latest earlier capture under the kernel's present name.
fn previous(runs: &Runs<'_>, own: Pick) -> Option<Pick> {
    let content = |pick: Pick| (runs.entry(pick).summary.digest, runs.entry(pick).summary.path.file_name());
    let is_copy = |pick: Pick| {
        let mut dispatches = runs.variants_beside(own).iter().flat_map(|variant| &variant.dispatches);
        dispatches.any(|&other| content(other) == content(pick)) && runs.same_source(pick, own)
    };
    let group = &runs.groups[runs.variant(own).group];
    let mut earlier = group.picks.iter().copied().filter(|&pick| precedes(runs, pick, own)).peekable();
    let first = earlier.peek().copied();
    // People copy a run to keep it. Such a copy is a baseline only when there is no other.
    earlier.find(|&pick| !is_copy(pick)).or(first)
}

/// The kernel under another name, in a run that is newer than `previous`.
fn renamed(runs: &Runs<'_>, own: Pick, previous: Option<Pick>) -> Option<Pick> {
    // This is asked for every kernel, so it must not search a long history.
    const RECENT: usize = 64;
    let end = previous.map_or(runs.entries.len(), |previous| previous.entry).min(own.entry + RECENT);
    let recent = (own.entry.saturating_sub(RECENT)..end).flat_map(|entry| runs.picks_of(entry));
    let mut others = recent.filter(|&pick| runs.kernel(pick).name != runs.kernel(own).name);
    let first = others.find(|&pick| precedes(runs, pick, own) && runs.same_place(pick, own))?;
    runs.counterpart(own, first).filter(|&found| found == first)
}
