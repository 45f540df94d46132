//! Decides which captures are shown. A workspace holds many kernels and many runs of each.

use std::cmp::Reverse;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::Entry;
use super::documents::Documents;
use super::summary::KernelSummary;
use crate::capture::Unit;
use crate::gpu::Target;
use crate::profile::costs::Instrumentation;

/// One kernel of one entry, by their indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub entry: usize,
    pub kernel: usize,
}

/// The evidence for one kernel on one GPU.
#[derive(Clone, Debug)]
pub struct Choice {
    pub costs: Pick,
    pub scopes: Option<Pick>,
    pub accesses: Option<Pick>,
    pub baseline: Option<Pick>,
    /// The evidence that goes with the baseline's source text.
    pub baseline_scopes: Option<Pick>,
    pub baseline_accesses: Option<Pick>,
    /// Every dispatch of this code in the run of `costs`, in order.
    pub dispatches: Vec<Pick>,
    /// Its number from 1, and of how many, when the run holds different code under one name.
    pub variant: Option<(usize, usize)>,
    /// The newest capture that the evidence could have come from.
    pub newest: usize,
}

impl Choice {
    /// The most urgent first.
    pub fn picks(&self) -> impl Iterator<Item = Pick> + use<> {
        [Some(self.costs), self.accesses, self.scopes, self.baseline, self.baseline_accesses, self.baseline_scopes]
            .into_iter()
            .flatten()
    }
}

/// The ids of the captures that the user has pinned, the latest last.
#[derive(Clone, Debug, Default)]
pub struct Pins {
    pub shown: Vec<String>,
    pub baselines: Vec<String>,
}

impl Pins {
    pub fn holds(&self, entry: &Entry) -> bool {
        self.shown.iter().chain(&self.baselines).any(|id| *id == entry.summary.id())
    }
}

/// `entries` is ordered newest first, and so is the result.
pub fn choose(entries: &[Entry], pins: &Pins, documents: &Documents) -> Vec<Choice> {
    let indexes = |ids: &[String]| {
        ids.iter().rev().filter_map(|id| entries.iter().position(|entry| entry.summary.id() == *id)).collect()
    };
    let chooser =
        Chooser { entries, documents, pinned: indexes(&pins.shown), pinned_baselines: indexes(&pins.baselines) };
    let mut choices: Vec<Choice> = chooser.groups().iter().flat_map(|group| chooser.choices(group)).collect();
    choices.sort_by_key(|choice| (!chooser.pinned.contains(&choice.costs.entry), choice.newest));
    choices
}

struct Chooser<'a> {
    entries: &'a [Entry],
    documents: &'a Documents,
    pinned: Vec<usize>,
    pinned_baselines: Vec<usize>,
}

impl Chooser<'_> {
    fn kernel(&self, pick: Pick) -> &KernelSummary {
        &self.entries[pick.entry].summary.kernels[pick.kernel]
    }

    fn picks_of(&self, entry: usize) -> impl Iterator<Item = Pick> + use<> {
        (0..self.entries[entry].summary.kernels.len()).map(move |kernel| Pick { entry, kernel })
    }

    fn home_file(&self, pick: Pick) -> Option<&Path> {
        let source = self.entries[pick.entry].sources.files.get(&self.kernel(pick).home.as_ref()?.file)?;
        source.local.as_deref().filter(|_| !source.is_system)
    }

    /// The captures of each kernel, newest first. One name on two GPUs, or in two local files, is
    /// two kernels. A capture that cannot tell joins the newest.
    fn groups(&self) -> Vec<Vec<Pick>> {
        type Group<'a> = (Option<&'a Target>, Option<&'a Path>, Vec<Pick>);
        fn fits<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        let mut named: FxHashMap<&str, Vec<Group<'_>>> = FxHashMap::default();
        for pick in (0..self.entries.len()).flat_map(|entry| self.picks_of(entry)) {
            let (target, file) = (self.entries[pick.entry].summary.target.as_ref(), self.home_file(pick));
            let groups = named.entry(&self.kernel(pick).name).or_default();
            match groups.iter_mut().find(|group| fits(group.0, target) && fits(group.1, file)) {
                Some(group) => {
                    (group.0, group.1) = (group.0.or(target), group.1.or(file));
                    group.2.push(pick);
                }
                None => groups.push((target, file, vec![pick])),
            }
        }
        let mut groups: Vec<Vec<Pick>> = named.into_values().flatten().map(|group| group.2).collect();
        groups.sort_by_key(|group| (group[0].entry, group[0].kernel));
        groups
    }

    fn same_run(&self, a: Pick, b: Pick) -> bool {
        let (a, b) = (&self.entries[a.entry], &self.entries[b.entry]);
        a.summary.run == b.summary.run && a.is_retired == b.is_retired && a.sources.agrees_with(&b.sources)
    }

    fn same_source(&self, a: Pick, b: Pick) -> bool {
        self.entries[a.entry].sources.agrees_with(&self.entries[b.entry].sources)
    }

    /// The dispatches of each different code in `member`'s run, in the order first dispatched.
    fn variants(&self, group: &[Pick], member: Pick) -> Vec<Vec<Pick>> {
        let mut run: Vec<Pick> = group.iter().copied().filter(|&pick| self.same_run(pick, member)).collect();
        run.sort_by_key(|pick| (self.entries[pick.entry].summary.dispatch, Reverse(pick.entry)));
        let mut variants: Vec<Vec<Pick>> = Vec::new();
        for pick in run.into_iter().filter(|&pick| pick == member || self.kernel(pick).cost.0 > 0) {
            match variants
                .iter_mut()
                .find(|variant| self.kernel(variant[0]).fingerprint == self.kernel(pick).fingerprint)
            {
                Some(variant) => variant.push(pick),
                None => variants.push(vec![pick]),
            }
        }
        variants
    }

    fn choices(&self, group: &[Pick]) -> Vec<Choice> {
        let pinned = self.pinned.iter().find_map(|&entry| group.iter().copied().find(|pick| pick.entry == entry));
        let live: Vec<Pick> = group
            .iter()
            .copied()
            .filter(|&pick| !self.entries[pick.entry].is_retired || Some(pick) == pinned)
            .collect();
        let current = live.iter().copied().find(|pick| self.entries[pick.entry].sources.is_current);
        let Some(lead) = pinned.or(current).or(live.first().copied()) else { return Vec::new() };
        let (same, other): (Vec<Pick>, Vec<Pick>) = live.iter().partition(|&&pick| self.same_source(pick, lead));

        // The least instrumented capture wins, then the newest.
        let best = |picks: &[Pick], has: &dyn Fn(Pick) -> bool| {
            picks.iter().copied().filter(|&pick| has(pick)).min_by_key(|&pick| self.disturbance(pick))
        };
        let evidence = |has: &dyn Fn(Pick) -> bool| {
            pinned
                .filter(|&pick| has(pick))
                .or_else(|| best(&same, has))
                .or_else(|| other.iter().copied().find(|&pick| has(pick)))
        };
        let has_costs = |pick: Pick| self.kernel(pick).cost.0 > 0;
        let costs = pinned.filter(|&pick| has_costs(pick)).or_else(|| best(&same, &has_costs)).unwrap_or(lead);
        let scopes = evidence(&|pick| self.has_markers(pick));
        let accesses = evidence(&|pick| self.has_addresses(pick));

        let variants = self.variants(group, costs);
        let choice = |(position, dispatches): (usize, &Vec<Pick>)| {
            let newest = |picks: &[Pick]| picks.iter().copied().min_by_key(|pick| pick.entry);
            let own = if dispatches.contains(&costs) { costs } else { newest(dispatches).unwrap_or(costs) };
            // Another run's variants can only be told apart by their order.
            let matching = |pick: Option<Pick>| {
                let theirs = self.variants(group, pick?);
                let same_code =
                    theirs.iter().find(|variant| self.kernel(variant[0]).fingerprint == self.kernel(own).fingerprint);
                match same_code {
                    _ if theirs.len() == 1 && variants.len() == 1 => pick,
                    Some(variant) => newest(variant),
                    None => newest(theirs.get(position).filter(|_| theirs.len() == variants.len())?),
                }
            };
            let baseline = self.pinned_baseline(own).or_else(|| {
                let previous = matching(self.previous(group, own));
                self.renamed(group, own, previous).or(previous)
            });
            let with_baseline = |shown: Option<Pick>, has: &dyn Fn(Pick) -> bool| {
                let is_older =
                    |pick: Pick| shown.is_none_or(|shown| !self.same_source(shown, own) || self.precedes(pick, shown));
                let earlier: Vec<Pick> = group
                    .iter()
                    .copied()
                    .filter(|&pick| baseline.is_some_and(|baseline| self.same_source(pick, baseline)))
                    .collect();
                matching(best(&earlier, &|pick| has(pick) && is_older(pick)))
            };
            Choice {
                costs: own,
                scopes: matching(scopes),
                accesses: matching(accesses),
                baseline,
                baseline_scopes: with_baseline(scopes, &|pick| self.has_markers(pick)),
                baseline_accesses: with_baseline(accesses, &|pick| self.has_addresses(pick)),
                dispatches: dispatches.clone(),
                variant: (variants.len() > 1).then_some((position + 1, variants.len())),
                newest: if variants.len() > 1 { own.entry } else { same.first().unwrap_or(&own).entry },
            }
        };
        variants.iter().enumerate().map(choice).collect()
    }

    /// Samples say less than a trace, unless that is distorted.
    fn disturbance(&self, pick: Pick) -> (Instrumentation, bool) {
        let is_sampled = self.entries[pick.entry].summary.unit == Unit::Samples;
        (if is_sampled { Instrumentation::Markers } else { self.kernel(pick).instrumentation }, is_sampled)
    }

    fn has_markers(&self, pick: Pick) -> bool {
        self.entries[pick.entry].summary.has_markers && self.kernel(pick).instrumentation != Instrumentation::None
    }

    fn has_addresses(&self, pick: Pick) -> bool {
        let entry = &self.entries[pick.entry];
        // Without instructions, only the marker words can tell.
        let decoded = || entry.detail.as_ref().is_some_and(|detail| detail.has_addresses());
        entry.summary.has_markers && (self.kernel(pick).instrumentation == Instrumentation::Addresses || decoded())
    }

    /// Whether `old` is from a run before `new`'s, and measured in the same way.
    fn precedes(&self, old: Pick, new: Pick) -> bool {
        let (before, after) = (&self.entries[old.entry], &self.entries[new.entry]);
        // An overwritten capture came first, whatever times a copy gave the files.
        let was_replaced = before.is_retired && !after.is_retired && before.since <= after.since;
        let is_earlier = old.entry > new.entry || was_replaced;
        is_earlier
            && before.summary.unit == after.summary.unit
            && self.kernel(old).instrumentation == self.kernel(new).instrumentation
            && (self.kernel(old).cost.0 > 0) == (self.kernel(new).cost.0 > 0)
            && !self.same_run(old, new)
            // One dispatch of the present run may have been deleted.
            && (was_replaced || before.summary.run != after.summary.run || !self.same_source(old, new))
    }

    fn previous(&self, group: &[Pick], own: Pick) -> Option<Pick> {
        // People copy a run to keep it. Its twin is a baseline only when there is no other.
        let digest =
            |pick: Pick| (self.entries[pick.entry].summary.digest, self.entries[pick.entry].summary.path.file_name());
        let earlier = || group.iter().copied().filter(|&pick| self.precedes(pick, own));
        let has_twin = |pick: Pick| {
            group
                .iter()
                .any(|&other| digest(other) == digest(pick) && self.same_run(other, own) && self.same_source(pick, own))
        };
        earlier().find(|&pick| !has_twin(pick)).or_else(|| earlier().next())
    }

    fn pinned_baseline(&self, own: Pick) -> Option<Pick> {
        let unit = |entry: usize| self.entries[entry].summary.unit;
        let mut usable =
            self.pinned_baselines.iter().filter(|&&entry| entry != own.entry && unit(entry) == unit(own.entry));
        usable.find_map(|&entry| {
            let named = self.picks_of(entry).find(|&pick| self.kernel(pick).name == self.kernel(own).name);
            named.or_else(|| self.picks_of(entry).find(|&pick| self.same_home(pick, own)))
        })
    }

    /// A changed template argument renames a kernel. The previous run's only kernel at the same
    /// place is then the same one, unless it is still there under its old name. It must be newer
    /// than `previous`, the last capture under the present name.
    fn renamed(&self, group: &[Pick], own: Pick, previous: Option<Pick>) -> Option<Pick> {
        // Asked for every new kernel, so it must not search a long history.
        const RECENT: usize = 64;
        let entries = own.entry.saturating_sub(RECENT)..self.entries.len().min(own.entry + RECENT);
        let near = || entries.clone().flat_map(|entry| self.picks_of(entry));
        let at_home = |pick: &Pick| !group.contains(pick) && self.same_home(*pick, own);
        let of_other_run = |&entry: &usize| {
            self.entries[entry].is_retired
                || (entry > own.entry && self.entries[entry].summary.run != self.entries[own.entry].summary.run)
        };
        let earlier = entries
            .clone()
            .take_while(|&entry| previous.is_none_or(|previous| entry < previous.entry))
            .filter(of_other_run)
            .flat_map(|entry| self.picks_of(entry));
        let first = earlier.filter(at_home).find(|&pick| self.precedes(pick, own))?;
        let name = &self.kernel(first).name;
        let has_rival =
            near().filter(at_home).any(|pick| self.same_run(pick, first) && self.kernel(pick).name != *name);
        let remains = near().any(|pick| self.kernel(pick).name == *name && self.same_run(pick, own));
        let has_rival = has_rival || previous.is_some_and(|previous| self.same_run(previous, first));
        (!has_rival && !remains).then_some(first)
    }

    fn same_home(&self, old: Pick, new: Pick) -> bool {
        let (before, after) = (&self.entries[old.entry], &self.entries[new.entry]);
        let (Some(old), Some(new)) = (&self.kernel(old).home, &self.kernel(new).home) else { return false };
        let on_one_gpu = before.summary.target.as_ref().zip(after.summary.target.as_ref()).is_none_or(|(a, b)| a == b);
        on_one_gpu
            && crate::source::path::file_name(&old.file) == crate::source::path::file_name(&new.file)
            && !after.sources.is_system(&new.file)
            && before.sources.translate(old, &after.sources, self.documents).as_ref() == Some(new)
    }
}
