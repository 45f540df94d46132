//! Joins the loaded captures of each choice into a kernel's profile.

use rustc_hash::FxHashMap;

use super::choose::{Choice, Roles};
use super::kernel_capture::Evidence;
use super::kernel_profile::Shown;
use super::matching::{self, Identity};
use super::runs::Pick;
use super::summary::Entry;
use super::{comparison, findings};
use crate::profile::spots::{Callers, Spots};
use crate::source::AlignmentCache;

/// A choice whose costs are not loaded yet is left out.
pub fn profiles(choices: &[Choice], entries: &[Entry], alignments: &AlignmentCache) -> Vec<Shown> {
    let evidence = |pick: Pick| Evidence::new(&entries[pick.entry], pick.kernel);
    let roles = choices.iter().flat_map(|choice| [Some(choice.shown), choice.baseline]).flatten();
    let timed: Vec<Evidence> = roles.filter_map(|roles| evidence(roles.costs)).collect();
    let callers = callers_by_source(&timed);
    let join = |roles: Roles| {
        let costs = evidence(roles.costs)?;
        let own = callers.iter().find(|(first, _)| first.sources.agrees_with(&costs.sources));
        let spots = Spots::new(costs.kernel(), own.map_or(&Callers::default(), |(_, callers)| callers), &|file| {
            costs.sources.is_system(file)
        });
        let mut shown = Shown {
            id: String::new(),
            variant: None,
            qualifier: None,
            costs,
            scopes: roles.scopes.and_then(evidence),
            accesses: roles.accesses.and_then(evidence),
            dispatches: Vec::new(),
            spots,
            findings: Vec::new(),
            comparison: None,
            run_rank: 0,
            is_superseded: false,
        };
        shown.findings = findings::gather(&shown, alignments);
        Some(shown)
    };

    // For each capture that is a baseline, the newest entry that is compared with it.
    let mut successors: FxHashMap<Pick, usize> = FxHashMap::default();
    for choice in choices {
        if let Some(baseline) = choice.baseline {
            let newest = successors.entry(baseline.costs).or_insert(choice.newest);
            *newest = choice.newest.min(*newest);
        }
    }
    let mut ranks = FxHashMap::default();
    let mut kernels = Vec::new();
    for choice in choices {
        let Some(mut shown) = join(choice.shown) else { continue };
        shown.id = id(&shown.costs, choice);
        shown.variant = choice.variant;
        for pick in &choice.dispatches {
            let kernel = &entries[pick.entry].summary.kernels[pick.kernel];
            shown.dispatches.push(kernel.cost.per(kernel.waves.max(1)));
        }
        if let Some(baseline) = choice.baseline.and_then(join) {
            shown.comparison = comparison::compare(&baseline, &shown, alignments);
        }
        let next_rank = ranks.len();
        shown.run_rank = *ranks.entry(&entries[choice.newest].summary.run).or_insert(next_rank);
        // Shares of a whole program must not displace those of its kernels.
        if shown.is_unnamed() {
            shown.run_rank += choices.len();
        }
        shown.is_superseded = successors.get(&choice.shown.costs).is_some_and(|&newest| newest < choice.newest);
        kernels.push(shown);
    }
    qualify(&mut kernels);
    kernels
}

/// It holds all that tells two kernels apart, and nothing that a rerun changes.
fn id(costs: &Evidence, choice: &Choice) -> String {
    let mut id = costs.kernel().name.clone();
    if let Some(target) = &costs.summary.target {
        id += &format!(" {target}");
    }
    if let Some((variant, _)) = choice.variant {
        id += &format!(" #{variant}");
    }
    if let Some(file) = &choice.file {
        id += &format!(" in {}", file.display());
    }
    id
}

/// A line's number differs from text to text, so only the kernels of one text are callers together.
fn callers_by_source(timed: &[Evidence]) -> Vec<(&Evidence, Callers<'_>)> {
    let mut callers: Vec<(&Evidence, Callers<'_>)> = Vec::new();
    for evidence in timed {
        if !callers.iter().any(|(first, _)| first.sources.agrees_with(&evidence.sources)) {
            let alike = timed.iter().filter(|other| other.sources.agrees_with(&evidence.sources));
            callers.push((evidence, Callers::new(alike.map(Evidence::kernel))));
        }
    }
    callers
}

/// Tells apart kernels of one name on two GPUs, or in two files.
fn qualify(kernels: &mut [Shown]) {
    let target = |shown: &Shown| shown.costs.summary.target.as_ref().map(ToString::to_string);
    let file = |shown: &Shown| {
        let local = shown.costs.sources.files.get(&shown.costs.home()?.file)?.local.as_ref()?;
        Some(local.strip_prefix(local.parent()?.parent()?).ok()?.to_string_lossy().into_owned())
    };
    let mut named: FxHashMap<String, Vec<&mut Shown>> = FxHashMap::default();
    kernels
        .iter_mut()
        .filter(|shown| !shown.is_superseded)
        .for_each(|shown| named.entry(shown.costs.kernel().name.clone()).or_default().push(shown));
    for alike in named.into_values() {
        let mut traits = ([target, file] as [fn(&Shown) -> Option<String>; 2]).into_iter();
        if let Some(telling) = traits.find(|of| {
            alike.iter().all(|shown| of(shown).is_some()) && alike.iter().any(|shown| of(shown) != of(alike[0]))
        }) {
            alike.into_iter().for_each(|shown| shown.qualifier = telling(shown));
        }
    }
}

/// Makes each kernel of `old` the baseline of its counterpart in `new`, and gives those that have none.
pub fn compare<'a>(old: &'a [Shown], new: &mut [Shown], alignments: &AlignmentCache) -> Vec<&'a Shown> {
    let old: Vec<&Shown> = old.iter().filter(|shown| !shown.is_superseded).collect();
    let mut new: Vec<&mut Shown> = new.iter_mut().filter(|shown| !shown.is_superseded).collect();
    let same_place = |a: usize, b: usize| {
        let (before, after) = (&old[a].costs, &new[b].costs);
        let followed = before.home().and_then(|home| before.sources.translate(home, &after.sources, alignments));
        followed.is_some() && followed.as_ref() == after.home()
    };
    let old_identities: Vec<Identity<'_>> = old.iter().map(|shown| identity(shown)).collect();
    let new_identities: Vec<Identity<'_>> = new.iter().map(|shown| identity(shown)).collect();
    let found = matching::counterparts(&old_identities, &new_identities, &same_place);

    let mut left: Vec<Option<&Shown>> = old.iter().copied().map(Some).collect();
    for (shown, counterpart) in new.iter_mut().zip(found) {
        shown.comparison = counterpart.and_then(|index| comparison::compare(old[index], shown, alignments));
        if let Some(index) = counterpart.filter(|_| shown.comparison.is_some()) {
            left[index] = None;
        }
    }
    left.into_iter().flatten().collect()
}

fn identity(shown: &Shown) -> Identity<'_> {
    let kernel = shown.costs.kernel();
    let target = shown.costs.summary.target.as_ref();
    Identity { name: &kernel.name, target, fingerprint: kernel.fingerprint, variant: shown.variant }
}
