//! Joins the loaded captures of each choice into a kernel's profile.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::capture::KernelCapture;
use super::compare;
use super::evidence::Evidence;
use super::profile::{KernelProfile, Peer, Standing};
use crate::analysis::lines::attribution::{Attributions, Callers};
use crate::findings::gather;
use crate::select::capture_entry::CaptureEntry;
use crate::select::choose::{Choice, Roles};
use crate::select::grouping::Pick;
use crate::select::matching::{self, Identity};
use crate::select::siblings;
use crate::source::AlignmentCache;
use crate::trace::Problem;

/// A choice whose costs are not loaded yet is left out. So is one on which wavelens fails, which joins `failures`.
pub fn profiles(
    choices: &[Choice],
    entries: &[CaptureEntry],
    alignments: &AlignmentCache,
    failures: &mut Vec<Problem>,
) -> Vec<KernelProfile> {
    let capture = |pick: Pick| KernelCapture::new(&entries[pick.entry], pick.kernel);
    let roles = choices.iter().flat_map(|choice| [Some(choice.shown), choice.baseline]).flatten();
    let timed: Vec<KernelCapture> = roles.filter_map(|roles| capture(roles.costs)).collect();
    let callers = callers_by_source(&timed);
    let join = |roles: Roles| {
        let costs = capture(roles.costs)?;
        let own = callers.iter().find(|(first, _)| first.sources.agrees_with(&costs.sources));
        let attributions =
            Attributions::new(&costs.placement, own.map_or(&Callers::default(), |(_, callers)| callers), &|file| {
                costs.sources.is_system(file)
            });
        let [scopes, accesses] = [roles.scopes, roles.accesses].map(|role| role.and_then(capture));
        let mut profile = KernelProfile {
            standing: Arc::default(),
            evidence: Evidence::new(&costs, scopes.as_ref(), accesses.as_ref(), alignments),
            costs,
            scopes,
            accesses,
            attributions,
            findings: Vec::new(),
            comparison: None,
        };
        profile.findings = gather::gather(&profile, alignments);
        Some(profile)
    };

    // For each capture that is a baseline, the newest entry that is compared with it.
    let mut successors: FxHashMap<Pick, usize> = FxHashMap::default();
    for choice in choices {
        if let Some(baseline) = choice.baseline {
            let newest = successors.entry(baseline.costs).or_insert(choice.newest);
            *newest = choice.newest.min(*newest);
        }
    }
    let telling = siblings::telling_arguments(entries);
    let mut ranks = FxHashMap::default();
    let mut kernels = Vec::new();
    for choice in choices {
        let path = &entries[choice.shown.costs.entry].summary.path;
        let joined = Problem::guard(path, || join(choice.shown)).map_err(|failure| failures.push(failure));
        let Ok(Some(mut profile)) = joined else { continue };
        let next_rank = ranks.len();
        let run_rank = *ranks.entry(&entries[choice.newest].summary.run).or_insert(next_rank);
        let mut standing = Standing {
            id: id(&profile.costs, choice),
            variant: choice.variant,
            telling_arguments: telling.get(profile.costs.kernel().name.as_str()).cloned(),
            passed_over: choice.passed_over.map(|(pick, why)| (entries[pick.entry].summary.clone(), why)),
            // Shares of a whole program must not displace those of its kernels.
            run_rank: if profile.is_unnamed() { run_rank + choices.len() } else { run_rank },
            is_superseded: successors.get(&choice.shown.costs).is_some_and(|&newest| newest < choice.newest),
            ..Standing::default()
        };
        add_dispatches(&mut standing, choice, entries);
        profile.standing = Arc::new(standing);
        if let Some(baseline) = choice.baseline {
            let compare = || compare::compare(&join(baseline)?, &profile, alignments);
            match Problem::guard(&entries[baseline.costs.entry].summary.path, compare) {
                Ok(comparison) => profile.comparison = comparison,
                Err(failure) => failures.push(failure),
            }
        }
        kernels.push(profile);
    }
    qualify(&mut kernels);
    kernels
}

fn add_dispatches(standing: &mut Standing, choice: &Choice, entries: &[CaptureEntry]) {
    let mut last = BTreeMap::new();
    for pick in &choice.dispatches {
        let summary = &entries[pick.entry].summary;
        let kernel = &summary.kernels[pick.kernel];
        if summary.device == entries[choice.shown.costs.entry].summary.device {
            standing.dispatches.push(kernel.cost.per(kernel.waves.max(1)));
        }
        standing.dispatch_captures.extend(KernelCapture::new(&entries[pick.entry], pick.kernel));
        last.insert(&summary.device, kernel);
    }
    // A range over only some of them would pass for the whole run's.
    if choice.dispatches.iter().any(|pick| entries[pick.entry].summary.is_undecoded) {
        return standing.dispatches.clear();
    }
    for (device, kernel) in last {
        standing.peers.push(Peer { device: device.clone(), cost: kernel.cost, waves: kernel.waves });
    }
}

/// It holds all that tells two kernels apart, and nothing that a rerun changes.
fn id(costs: &KernelCapture, choice: &Choice) -> String {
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
fn callers_by_source(timed: &[KernelCapture]) -> Vec<(&KernelCapture, Callers<'_>)> {
    let mut callers: Vec<(&KernelCapture, Callers<'_>)> = Vec::new();
    for capture in timed {
        if !callers.iter().any(|(first, _)| first.sources.agrees_with(&capture.sources)) {
            let alike = timed.iter().filter(|other| other.sources.agrees_with(&capture.sources));
            callers.push((capture, Callers::new(alike.map(|other| &*other.placement))));
        }
    }
    callers
}

/// Tells apart kernels of one name on two GPUs, or in two files.
fn qualify(kernels: &mut [KernelProfile]) {
    let target = |profile: &KernelProfile| profile.costs.summary.target.as_ref().map(ToString::to_string);
    let file = |profile: &KernelProfile| {
        let local = profile.costs.sources.files.get(&profile.costs.home()?.file)?.local.as_ref()?;
        Some(local.strip_prefix(local.parent()?.parent()?).ok()?.to_string_lossy().into_owned())
    };
    let mut named: FxHashMap<String, Vec<&mut KernelProfile>> = FxHashMap::default();
    for profile in kernels.iter_mut().filter(|profile| !profile.is_superseded) {
        named.entry(profile.costs.kernel().name.clone()).or_default().push(profile);
    }
    for alike in named.into_values() {
        let mut traits = ([target, file] as [fn(&KernelProfile) -> Option<String>; 2]).into_iter();
        if let Some(telling) = traits.find(|of| {
            alike.iter().all(|profile| of(profile).is_some()) && alike.iter().any(|profile| of(profile) != of(alike[0]))
        }) {
            for profile in alike {
                Arc::make_mut(&mut profile.standing).qualifier = telling(profile);
            }
        }
    }
}

/// Makes each kernel of `old` the baseline of its counterpart in `new`, and gives those that have none.
pub fn attach_baselines<'a>(
    old: &'a [KernelProfile],
    new: &mut [KernelProfile],
    alignments: &AlignmentCache,
) -> Vec<&'a KernelProfile> {
    pair(old, new, alignments, |old, new| {
        new.comparison = old.and_then(|old| compare::compare(old, new, alignments));
        new.comparison.is_some()
    })
}

/// `attach` gets each kernel of `new` with its counterpart, and tells whether they could be compared.
pub(super) fn pair<'a>(
    old: &'a [KernelProfile],
    new: &mut [KernelProfile],
    alignments: &AlignmentCache,
    attach: impl Fn(Option<&KernelProfile>, &mut KernelProfile) -> bool,
) -> Vec<&'a KernelProfile> {
    let old: Vec<&KernelProfile> = old.iter().filter(|profile| !profile.is_superseded).collect();
    let mut new: Vec<&mut KernelProfile> = new.iter_mut().filter(|profile| !profile.is_superseded).collect();
    let same_place = |a: usize, b: usize| old[a].costs.is_defined_with(&new[b].costs, alignments);
    let old_identities: Vec<Identity<'_>> = old.iter().map(|profile| identity(profile)).collect();
    let new_identities: Vec<Identity<'_>> = new.iter().map(|profile| identity(profile)).collect();
    let found = match (old.len(), new.len()) {
        // There is no doubt what is meant, as with one's own kernel against a library's.
        (1, 1) => vec![Some(0)],
        _ => matching::counterparts(&old_identities, &new_identities, &same_place),
    };

    let mut left: Vec<Option<&KernelProfile>> = old.iter().copied().map(Some).collect();
    for (profile, counterpart) in new.iter_mut().zip(found) {
        let is_compared = attach(counterpart.map(|index| old[index]), profile);
        if let Some(index) = counterpart.filter(|_| is_compared) {
            left[index] = None;
        }
    }
    left.into_iter().flatten().collect()
}

fn identity(profile: &KernelProfile) -> Identity<'_> {
    let kernel = profile.costs.kernel();
    let target = profile.costs.summary.target.as_ref();
    Identity { name: &kernel.name, target, fingerprint: kernel.fingerprint, variant: profile.variant }
}
