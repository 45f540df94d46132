//! Chooses the captures that make each kernel's profile. A workspace holds many kernels, and many runs of each.
//!
//! One capture of a kernel leads: the pinned one, or else the newest whose source is as it is now, or else the
//! newest. The captures of the lead's source then compete for each role. Costs come from the least
//! instrumented one, and scopes and addresses from the least instrumented that has them. A capture of other
//! source fills those two roles only if none of this source can. If the run with the costs holds several
//! variants of the kernel, each gets a choice of its own.

use std::path::PathBuf;

use super::baseline::{baseline, precedes};
use super::capture_entry::CaptureEntry;
use super::grouping::{Group, Grouping, Pick};
use super::pins::Pins;
use crate::profile::costs::Instrumentation;
use crate::source::AlignmentCache;
use crate::trace::Unit;

/// The captures of one kernel on one GPU.
#[derive(Clone, Debug)]
pub struct Choice {
    pub shown: Roles,
    pub baseline: Option<Roles>,
    /// Every dispatch of this code in the run with the costs, in order.
    pub dispatches: Vec<Pick>,
    /// Its number from 1, and of how many, when the run holds different code under one name.
    pub variant: Option<(usize, usize)>,
    /// The local file that defines the kernel.
    pub file: Option<PathBuf>,
    /// The newest entry that could have had a role.
    pub newest: usize,
    /// Why the lead leads, for the log.
    pub reason: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Roles {
    pub costs: Pick,
    pub scopes: Option<Pick>,
    pub accesses: Option<Pick>,
}

impl Roles {
    /// The most urgent first.
    pub fn picks(self) -> impl Iterator<Item = Pick> {
        [Some(self.costs), self.accesses, self.scopes].into_iter().flatten()
    }
}

impl Choice {
    /// The most urgent first.
    pub fn picks(&self) -> impl Iterator<Item = Pick> + use<> {
        self.shown.picks().chain(self.baseline.into_iter().flat_map(Roles::picks))
    }
}

/// `entries` is ordered newest first, and so is the result, after the pinned ones.
pub fn choose(entries: &[CaptureEntry], pins: &Pins, alignments: &AlignmentCache) -> Vec<Choice> {
    let indexes = |ids: &[String]| {
        ids.iter().rev().filter_map(|id| entries.iter().position(|entry| entry.summary.id() == *id)).collect()
    };
    let grouping = Grouping::new(entries, alignments);
    let chooser =
        Chooser { grouping: &grouping, pinned: indexes(&pins.shown), pinned_baselines: indexes(&pins.baselines) };
    let mut choices: Vec<Choice> = grouping.groups.iter().flat_map(|group| chooser.choices(group)).collect();
    choices.sort_by_key(|choice| (!chooser.pinned.contains(&choice.shown.costs.entry), choice.newest));
    choices
}

struct Chooser<'a> {
    grouping: &'a Grouping<'a>,
    /// Indexes of entries, the latest pin first.
    pinned: Vec<usize>,
    pinned_baselines: Vec<usize>,
}

/// Tells whether a capture can fill a role.
type Role = fn(&Grouping<'_>, Pick) -> bool;

impl Chooser<'_> {
    fn choices(&self, group: &Group<'_>) -> Vec<Choice> {
        let grouping = self.grouping;
        let pinned = self.pinned.iter().find_map(|&entry| group.picks.iter().copied().find(|pick| pick.entry == entry));
        let is_present = |&pick: &Pick| !grouping.entry(pick).is_retired || Some(pick) == pinned;
        let present: Vec<Pick> = group.picks.iter().copied().filter(is_present).collect();
        let Some((lead, reason)) = self.lead(&present, pinned) else { return Vec::new() };
        let (same_source, other_source): (Vec<Pick>, Vec<Pick>) =
            present.iter().partition(|&&pick| grouping.same_source(pick, lead));

        let best = |role: Role| {
            pinned.filter(|&pick| role(grouping, pick)).or_else(|| self.least_disturbed(&same_source, role))
        };
        let any = |role: Role| best(role).or_else(|| other_source.iter().copied().find(|&pick| role(grouping, pick)));
        let costs = best(has_costs).unwrap_or(lead);
        // The cycles of an address build's scopes are many times those of any other build.
        let scopes = any(if has_addresses(grouping, costs) { has_markers } else { has_undistorted_markers });
        let roles = Roles { costs, scopes, accesses: any(has_addresses) };

        let mut choices = Vec::new();
        for variant in grouping.variants_beside(costs) {
            let own = if std::ptr::eq(variant, grouping.variant(costs)) { costs } else { variant.newest() };
            let shown = Roles {
                costs: own,
                scopes: roles.scopes.and_then(|pick| self.for_variant(own, pick)),
                accesses: roles.accesses.and_then(|pick| self.for_variant(own, pick)),
            };
            let baseline = baseline(grouping, own, &self.pinned_baselines);
            choices.push(Choice {
                shown,
                baseline: baseline.map(|baseline| self.baseline_roles(group, Roles { costs: own, ..roles }, baseline)),
                dispatches: variant.dispatches.clone(),
                variant: variant.number,
                file: group.file.map(PathBuf::from),
                newest: if variant.number.is_some() { own.entry } else { same_source.first().unwrap_or(&own).entry },
                reason,
            });
        }
        choices
    }

    fn lead(&self, present: &[Pick], pinned: Option<Pick>) -> Option<(Pick, &'static str)> {
        if let Some(pinned) = pinned {
            return Some((pinned, "it is pinned"));
        }
        match present.iter().find(|&&pick| self.grouping.entry(pick).sources.is_current) {
            Some(&current) => Some((current, "it is the newest of the source as it is now")),
            None => Some((*present.first()?, "it is the newest")),
        }
    }

    /// Of equals, the first wins. Samples say less than a trace, unless that is distorted.
    fn least_disturbed(&self, picks: &[Pick], role: Role) -> Option<Pick> {
        let disturbance = |&pick: &Pick| match self.grouping.entry(pick).summary.unit {
            Unit::Cycles => (self.grouping.kernel(pick).instrumentation, false),
            Unit::Samples => (Instrumentation::Markers, true),
        };
        picks.iter().copied().filter(|&pick| role(self.grouping, pick)).min_by_key(disturbance)
    }

    /// The capture in `pick`'s run that shows the same variant as `own`.
    fn for_variant(&self, own: Pick, pick: Pick) -> Option<Pick> {
        let is_single = |pick: Pick| self.grouping.variant(pick).number.is_none();
        if is_single(own) && is_single(pick) { Some(pick) } else { self.grouping.counterpart(own, pick) }
    }

    /// Finds the scopes and addresses that go with the baseline's source text.
    fn baseline_roles(&self, group: &Group<'_>, shown: Roles, baseline: Pick) -> Roles {
        let grouping = self.grouping;
        let earlier = |now: Option<Pick>, role: Role| {
            let now = now.filter(|&now| grouping.same_source(now, shown.costs));
            let fits = |&pick: &Pick| {
                role(grouping, pick)
                    && now.is_none_or(|now| precedes(grouping, pick, now))
                    && grouping.same_source(pick, baseline)
            };
            let candidates: Vec<Pick> = group.picks.iter().copied().filter(fits).collect();
            self.for_variant(shown.costs, self.least_disturbed(&candidates, role)?)
        };
        Roles {
            costs: baseline,
            scopes: earlier(shown.scopes, has_markers),
            accesses: earlier(shown.accesses, has_addresses),
        }
    }
}

fn has_costs(grouping: &Grouping<'_>, pick: Pick) -> bool {
    grouping.has_costs(pick)
}

fn has_markers(grouping: &Grouping<'_>, pick: Pick) -> bool {
    grouping.entry(pick).summary.has_markers && grouping.kernel(pick).instrumentation != Instrumentation::None
}

fn has_undistorted_markers(grouping: &Grouping<'_>, pick: Pick) -> bool {
    has_markers(grouping, pick) && !has_addresses(grouping, pick)
}

fn has_addresses(grouping: &Grouping<'_>, pick: Pick) -> bool {
    let entry = grouping.entry(pick);
    // Without instructions, only the marker words can tell.
    let were_decoded = entry.analysis.as_ref().is_some_and(|analysis| !analysis.accesses.kernels.is_empty());
    entry.summary.has_markers && (grouping.kernel(pick).instrumentation == Instrumentation::Addresses || were_decoded)
}
