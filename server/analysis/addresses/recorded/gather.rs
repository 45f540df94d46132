//! Gathers the recorded tallies into the accesses that a reader sees on a line.

use rustc_hash::FxHashMap;

use super::site::{OpenSite, SiteTally};
use crate::analysis::addresses::model::{AccessGroup, AccessTally, LdsLayout};
use crate::gpu::{AccessKind, Space, Target};
use crate::source::Chain;

/// Global accesses that stay this far apart are taken to be in different arrays.
const ARRAY_GAP: u64 = 1 << 20;
/// Unless this many of them are evenly spaced, as the turns of an unrolled loop are.
const UNROLLED: usize = 4;

/// A tally, and the first of its sites that has the chain in question.
type Part<'a> = (&'a SiteTally, &'a OpenSite);

pub(super) fn gather(sites: &[OpenSite], target: Option<&Target>) -> Vec<AccessGroup> {
    let tallies: Vec<&SiteTally> = sites.iter().flat_map(|site| &site.tallies).collect();
    let in_lds = tallies.iter().map(|it| &it.tally).filter(|tally| tally.model.kind.space == Space::Lds);
    let layout = target.and_then(Target::family).map(|family| LdsLayout::recorded(family, in_lds.collect()));
    let mut by_chain: FxHashMap<(&Chain, AccessKind), Vec<Part<'_>>> = FxHashMap::default();
    for &tally in &tallies {
        for site in tally.sites.iter().map(|&site| &sites[site]) {
            let parts = by_chain.entry((&site.found.chain, site.model.kind)).or_default();
            if parts.last().is_none_or(|(last, _)| !std::ptr::eq(*last, tally)) {
                parts.push((tally, site));
            }
        }
    }

    let order = |parts: &[Part<'_>]| parts.iter().map(|(_, site)| (site.codeobj, site.id, site.model.kind)).min();
    let mut groups = Vec::new();
    for parts in by_chain.into_values() {
        let mut accesses: Vec<Vec<Part<'_>>> = alike(parts).into_iter().flat_map(by_array).collect();
        accesses.sort_by_key(|parts| order(parts));
        for (index, parts) in accesses.iter().enumerate() {
            let mut group = merge(parts, target, layout.as_ref());
            group.ordinal = (index + 1, accesses.len());
            groups.push((order(parts), group));
        }
    }
    groups.sort_by_key(|(order, group)| (*order, group.ordinal));
    groups.into_iter().map(|(_, group)| group).collect()
}

fn alike(parts: Vec<Part<'_>>) -> Vec<Vec<Part<'_>>> {
    let mut sets: Vec<Vec<Part<'_>>> = Vec::new();
    for part in parts {
        let same = |(a, a_site): Part<'_>, (b, b_site): Part<'_>| {
            (&a.tally.model, a.tally.totals.pattern().0, a.sites.len(), a_site.mnemonic())
                == (&b.tally.model, b.tally.totals.pattern().0, b.sites.len(), b_site.mnemonic())
        };
        match sets.iter_mut().find(|set| same(set[0], part)) {
            Some(set) => set.push(part),
            None => sets.push(vec![part]),
        }
    }
    sets
}

fn by_array(mut parts: Vec<Part<'_>>) -> Vec<Vec<Part<'_>>> {
    parts.sort_by_key(|(part, _)| part.tally.reach.start);
    let step = |pair: &[Part<'_>]| pair[1].0.tally.reach.start - pair[0].0.tally.reach.start;
    if parts.len() >= UNROLLED && parts.windows(2).all(|pair| step(pair) == step(&parts)) {
        return vec![parts];
    }
    let near = |a: &Part<'_>, b: &Part<'_>| b.0.tally.reach.start.saturating_sub(a.0.tally.reach.end) < ARRAY_GAP;
    parts.chunk_by(near).map(<[_]>::to_vec).collect()
}

fn merge(parts: &[Part<'_>], target: Option<&Target>, layout: Option<&LdsLayout<'_>>) -> AccessGroup {
    let mut parts = parts.to_vec();
    parts.sort_by_key(|(_, site)| site.id);
    let (lead, site) = parts[0];
    let copies: Vec<&AccessTally> = parts.iter().map(|(part, _)| &part.tally).collect();
    let mut group = AccessGroup::new(site.found.chain.clone(), target, site.mnemonic(), &copies);
    group.combined = lead.sites.len();
    group.half_recorded = parts.iter().any(|(_, site)| site.half_recorded);
    group.elected = site.found.instruction.as_ref().is_some_and(|instruction| instruction.elected);
    group.sole_caller.clone_from(&site.found.sole_caller);
    group.judge(&copies);
    if let Some(layout) = layout {
        group.find_fix(&copies, layout);
    }
    group
}
