//! Chooses the captures that make each kernel's profile. A workspace holds many kernels, and many runs of each.
//!
//! One capture of a kernel leads: the pinned one, or else the newest whose source is as it is now, or else the
//! newest. The captures of the lead's source then compete for each role. Costs come from the least
//! instrumented one, and scopes and addresses from the least instrumented that has them. A capture of other
//! source fills those two roles only if none of this source can. If the run with the costs holds several
//! variants of the kernel, each gets a choice of its own.
//!
//! When the purpose is to annotate source, a capture with lines in the kernel's file goes before all of this, and one
//! that lies nearer to the file goes before a newer one.

use std::path::PathBuf;

use super::baseline::{baseline, candidates, precedes};
use super::capture_entry::CaptureEntry;
use super::grouping::{Group, Grouping, Pick};
use super::pins::Pins;
use crate::analysis::lines::costs::Instrumentation;
use crate::source::AlignmentCache;
use crate::trace::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To put numbers on source files.
    Source,
    /// To tell of the latest run, whatever it lacks.
    Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassedOver {
    NoLines,
    Elsewhere,
}

/// The captures of one kernel on one kind of GPU.
#[derive(Clone, Debug)]
pub struct Choice {
    pub shown: Roles,
    pub baseline: Option<Roles>,
    /// Every dispatch of this code in the run with the costs, on all its GPUs and processes, in order.
    pub dispatches: Vec<Pick>,
    /// A newer capture that the user may have expected to see.
    pub passed_over: Option<(Pick, PassedOver)>,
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
pub fn choose(entries: &[CaptureEntry], pins: &Pins, purpose: Purpose, alignments: &AlignmentCache) -> Vec<Choice> {
    let indexes = |ids: &[String]| {
        ids.iter().rev().filter_map(|id| entries.iter().position(|entry| entry.summary.id() == *id)).collect()
    };
    let grouping = Grouping::new(entries, alignments);
    let chooser = Chooser {
        grouping: &grouping,
        purpose,
        pinned: indexes(&pins.shown),
        pinned_baselines: indexes(&pins.baselines),
    };
    let mut choices: Vec<Choice> = grouping.groups.iter().flat_map(|group| chooser.choices(group)).collect();
    choices.sort_by_key(|choice| (!chooser.pinned.contains(&choice.shown.costs.entry), choice.newest));
    choices
}

struct Chooser<'a> {
    grouping: &'a Grouping<'a>,
    purpose: Purpose,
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

        let pinned_for = |role: Role| pinned.filter(|&pick| role(grouping, pick));
        let best = |role: Role| pinned_for(role).or_else(|| self.least_disturbed(&same_source, role));
        let any = |role: Role| best(role).or_else(|| other_source.iter().copied().find(|&pick| role(grouping, pick)));
        let timed = same_source.iter().copied().filter(|&pick| has_costs(grouping, pick));
        let fittest =
            || timed.min_by_key(|&pick| (self.lacks_lines(pick), self.disturbance(pick), self.distance(pick)));
        let costs = pinned_for(has_costs).or_else(fittest).unwrap_or(lead);
        let passed_over = if pinned.is_none() { self.passed_over(&present, costs) } else { None };
        // The cycles of an address build's scopes are many times those of any other build.
        let scopes = any(if has_addresses(grouping, costs) { has_markers } else { has_undistorted_markers });
        let roles = Roles { costs, scopes, accesses: any(has_addresses) };

        let candidates = candidates(grouping, costs, &|pick| self.distance(pick));
        let marked: Vec<Pick> =
            group.picks.iter().copied().filter(|&pick| grouping.entry(pick).summary.has_markers).collect();
        let mut choices = Vec::new();
        for variant in grouping.variants_beside(costs) {
            let own = if std::ptr::eq(variant, grouping.variant(costs)) { costs } else { variant.newest() };
            let shown = Roles {
                costs: own,
                scopes: roles.scopes.and_then(|pick| self.for_variant(own, pick)),
                accesses: roles.accesses.and_then(|pick| self.for_variant(own, pick)),
            };
            let baseline = baseline(grouping, own, &self.pinned_baselines, &candidates);
            choices.push(Choice {
                shown,
                baseline: baseline
                    .map(|baseline| self.baseline_roles(&marked, Roles { costs: own, ..roles }, baseline)),
                dispatches: variant.dispatches.clone(),
                passed_over,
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
        let is_current = |pick: Pick| self.grouping.entry(pick).sources.is_current;
        let lead = present
            .iter()
            .copied()
            .min_by_key(|&pick| (self.lacks_lines(pick), !is_current(pick), self.distance(pick)))?;
        let reason = match self.passed_over(present, lead) {
            Some((_, PassedOver::NoLines)) => "a newer one has no lines in its file",
            Some((_, PassedOver::Elsewhere)) => "a newer one lies further from its file",
            None if is_current(lead) => "it is the newest of the source as it is now",
            None => "it is the newest",
        };
        Some((lead, reason))
    }

    fn lacks_lines(&self, pick: Pick) -> bool {
        self.purpose == Purpose::Source && !self.grouping.has_lines_at_hand(pick)
    }

    /// From the kernel's file, where that counts.
    fn distance(&self, pick: Pick) -> usize {
        let file = self.grouping.group(pick).file.filter(|_| self.purpose == Purpose::Source);
        file.map_or(0, |file| self.grouping.distance(pick, file))
    }

    /// The newest capture that lost to `shown` only by its lines or its folder.
    fn passed_over(&self, present: &[Pick], shown: Pick) -> Option<(Pick, PassedOver)> {
        let grouping = self.grouping;
        for &pick in present.iter().take_while(|&&pick| grouping.run(pick) < grouping.run(shown)) {
            if !grouping.has_costs(pick) || self.disturbance(pick) > self.disturbance(shown) {
                continue;
            }
            if self.lacks_lines(pick) && !self.lacks_lines(shown) {
                return Some((pick, PassedOver::NoLines));
            }
            if self.distance(pick) > self.distance(shown) {
                return Some((pick, PassedOver::Elsewhere));
            }
        }
        None
    }

    /// Samples say less than a trace, unless that is distorted.
    fn disturbance(&self, pick: Pick) -> (Instrumentation, bool) {
        match self.grouping.entry(pick).summary.unit {
            Unit::Cycles => (self.grouping.kernel(pick).instrumentation, false),
            Unit::Samples => (Instrumentation::Markers, true),
        }
    }

    /// Of equals, the nearest wins, and then the first.
    fn least_disturbed(&self, picks: &[Pick], role: Role) -> Option<Pick> {
        let able = picks.iter().copied().filter(|&pick| role(self.grouping, pick));
        able.min_by_key(|&pick| (self.disturbance(pick), self.distance(pick)))
    }

    /// The capture in `pick`'s run that shows the same variant as `own`.
    fn for_variant(&self, own: Pick, pick: Pick) -> Option<Pick> {
        let is_single = |pick: Pick| self.grouping.variant(pick).number.is_none();
        if is_single(own) && is_single(pick) { Some(pick) } else { self.grouping.counterpart(own, pick) }
    }

    /// Finds the scopes and addresses that go with the baseline's source text, among the captures with markers.
    fn baseline_roles(&self, marked: &[Pick], shown: Roles, baseline: Pick) -> Roles {
        let grouping = self.grouping;
        let earlier = |now: Option<Pick>, role: Role| {
            let now = now.filter(|&now| grouping.same_source(now, shown.costs));
            let fits = |&pick: &Pick| {
                role(grouping, pick)
                    && now.is_none_or(|now| precedes(grouping, pick, now))
                    && grouping.same_source(pick, baseline)
            };
            let candidates: Vec<Pick> = marked.iter().copied().filter(fits).collect();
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
