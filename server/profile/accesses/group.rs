//! Gathers tallies into the accesses that a reader sees on a line.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::folder::OpenSite;
use super::tally::Tally;
use super::{Cure, Execution, Flaw, FlawKind, Model, Pattern, Ruler, Totals, cure, flaw};
use crate::gpu::{AccessKind, Space};
use crate::gpu::{Grade, Target};
use crate::source::{Chain, FileName, Place};

/// Global accesses that stay this far apart are taken to be in different arrays.
const ARRAY_GAP: u64 = 1 << 20;
/// Unless this many of them are evenly spaced, as the turns of an unrolled loop are.
const UNROLLED: usize = 4;
const MOST_EXECUTIONS: usize = 6;

#[derive(Clone, Debug)]
pub struct Group {
    /// In the spelling of `code.json`.
    pub chain: Chain,
    pub target: Option<Target>,
    /// Of the traced build.
    pub mnemonic: Option<String>,
    pub ruler: Ruler,
    /// Which this is, from 1, of how many groups that share a chain and a kind.
    pub ordinal: (usize, usize),
    /// How many copies the compiler made, usually by unrolling.
    pub copies: usize,
    /// How many neighbouring sites were taken as one access. 1 for a site alone.
    pub combined: usize,
    /// The most common one.
    pub pattern: Pattern,
    pub totals: Totals,
    /// Never empty. The one that best shows the first flaw leads, and no two have the same addresses.
    pub executions: Vec<Arc<Execution>>,
    /// The most telling first.
    pub flaws: Vec<Flaw>,
    pub cure: Option<Cure>,
    /// A wave64 build for RDNA, of which only lanes 0 to 31 are recorded.
    pub half_recorded: bool,
    /// An atomic that one lane makes for the whole wave.
    pub elected: bool,
    sole_caller: Vec<bool>,
}

impl Group {
    pub fn kind(&self) -> AccessKind {
        self.ruler.kind
    }

    /// 32 or 64.
    pub fn lanes(&self) -> usize {
        self.executions[0].lanes.count()
    }

    pub fn has(&self, kind: FlawKind) -> bool {
        self.flaws.iter().any(|flaw| flaw.kind == kind)
    }

    /// Of the weakest rule that the costs rest on. A dispute counts only where the models differ.
    pub fn grade(&self) -> Option<Grade> {
        let grade = match &self.ruler.model {
            Model::Banks(rules) => match rules.iter().map(|rule| rule.grade).max()? {
                Grade::Disputed if !self.totals.disputed => Grade::Documented,
                grade if self.half_recorded => grade.max(Grade::Inferred),
                grade => grade,
            },
            Model::Traffic(rule) => rule.grade,
            _ => return None,
        };
        (self.totals.judged > 0).then_some(grade)
    }

    /// The line that a finding sits on. That is the kernel's own line, since a helper may be fine
    /// for callers that this capture never saw, unless the helper is in the same file and has no
    /// other caller. `None` when every frame is in a system header.
    pub fn place(&self, is_system: &dyn Fn(&FileName) -> bool) -> Option<&Place> {
        let frames = self.chain.frames().iter().enumerate().rev();
        let mut own =
            frames.filter_map(|(depth, frame)| Some((depth, frame.as_ref().filter(|at| !is_system(&at.file))?)));
        let (_, outermost) = own.next()?;
        let private = |(depth, place): &(usize, &Place)| {
            place.file == outermost.file && self.sole_caller.get(*depth) == Some(&true)
        };
        Some(own.take_while(private).last().map_or(outermost, |(_, place)| place))
    }
}

/// A tally, and the first of its sites that has the chain in question.
type Part<'a> = (&'a Tally, &'a OpenSite);

pub(super) fn gather(sites: &[OpenSite], target: Option<&Target>) -> Vec<Group> {
    let tallies: Vec<&Tally> = sites.iter().flat_map(|site| &site.tallies).collect();
    let mut by_chain: FxHashMap<(&Chain, AccessKind), Vec<Part<'_>>> = FxHashMap::default();
    for &tally in &tallies {
        for site in tally.sites.iter().map(|&site| &sites[site]) {
            let parts = by_chain.entry((&site.found.chain, site.ruler.kind)).or_default();
            if parts.last().is_none_or(|(last, _)| !std::ptr::eq(*last, tally)) {
                parts.push((tally, site));
            }
        }
    }

    let order = |parts: &[Part<'_>]| parts.iter().map(|(_, site)| (site.codeobj, site.id, site.ruler.kind)).min();
    let mut groups = Vec::new();
    for parts in by_chain.into_values() {
        let mut accesses: Vec<Vec<Part<'_>>> = alike(parts).into_iter().flat_map(by_array).collect();
        accesses.sort_by_key(|parts| order(parts));
        for (index, parts) in accesses.iter().enumerate() {
            groups.push((order(parts), merge(parts, (index + 1, accesses.len()), target, &tallies)));
        }
    }
    groups.sort_by_key(|(order, group)| (*order, group.ordinal));
    groups.into_iter().map(|(_, group)| group).collect()
}

fn alike(parts: Vec<Part<'_>>) -> Vec<Vec<Part<'_>>> {
    let mut sets: Vec<Vec<Part<'_>>> = Vec::new();
    for part in parts {
        let same = |(a, a_site): Part<'_>, (b, b_site): Part<'_>| {
            (&a.ruler, a.totals.pattern().0, a.sites.len(), a_site.mnemonic())
                == (&b.ruler, b.totals.pattern().0, b.sites.len(), b_site.mnemonic())
        };
        match sets.iter_mut().find(|set| same(set[0], part)) {
            Some(set) => set.push(part),
            None => sets.push(vec![part]),
        }
    }
    sets
}

fn by_array(mut parts: Vec<Part<'_>>) -> Vec<Vec<Part<'_>>> {
    parts.sort_by_key(|(tally, _)| tally.reach.start);
    let step = |pair: &[Part<'_>]| pair[1].0.reach.start - pair[0].0.reach.start;
    if parts.len() >= UNROLLED && parts.windows(2).all(|pair| step(pair) == step(&parts)) {
        return vec![parts];
    }
    let near = |a: &Part<'_>, b: &Part<'_>| b.0.reach.start.saturating_sub(a.0.reach.end) < ARRAY_GAP;
    parts.chunk_by(near).map(<[_]>::to_vec).collect()
}

fn merge(parts: &[Part<'_>], ordinal: (usize, usize), target: Option<&Target>, all: &[&Tally]) -> Group {
    let mut parts = parts.to_vec();
    parts.sort_by_key(|(_, site)| site.id);
    let (lead, site) = parts[0];
    let tallies: Vec<&Tally> = parts.iter().map(|(tally, _)| *tally).collect();
    let mut totals = Totals::default();
    tallies.iter().for_each(|tally| totals.absorb(&tally.totals));
    let mut group = Group {
        chain: site.found.chain.clone(),
        target: target.cloned(),
        mnemonic: site.mnemonic().map(str::to_owned),
        ruler: lead.ruler.clone(),
        ordinal,
        copies: parts.len(),
        combined: lead.sites.len(),
        pattern: totals.pattern().0,
        totals,
        executions: vec![lead.first.clone()],
        flaws: Vec::new(),
        cure: None,
        half_recorded: parts.iter().any(|(_, site)| site.half_recorded),
        elected: site.found.instruction.as_ref().is_some_and(|instruction| instruction.elected),
        sole_caller: site.found.sole_caller.clone(),
    };
    group.flaws = flaw::find(&group);
    group.executions = shown(&tallies, group.flaws.first().is_some_and(|flaw| flaw.kind == FlawKind::IdleLanes));
    if let Some(family) = target.and_then(Target::family).filter(|_| group.has(FlawKind::BankConflict)) {
        let lds: Vec<&Tally> = all.iter().copied().filter(|tally| tally.ruler.kind.space == Space::Lds).collect();
        group.cure = cure::find(family, group.pattern, &tallies, &lds);
    }
    group
}

fn shown(tallies: &[&Tally], idle: bool) -> Vec<Arc<Execution>> {
    let worst = tallies.iter().map(|tally| &tally.worst).min_by_key(|worst| Reverse(worst.badness()));
    let emptiest =
        tallies.iter().map(|tally| &tally.emptiest).min_by_key(|emptiest| emptiest.lanes.mask().count_ones());
    let first = [emptiest.filter(|_| idle), worst, Some(&tallies[0].first)].into_iter().flatten();
    let mut shown: Vec<Arc<Execution>> = Vec::new();
    for execution in first.chain(tallies.iter().flat_map(|tally| tally.kept())) {
        if shown.len() < MOST_EXECUTIONS && shown.iter().all(|other| other.lanes != execution.lanes) {
            shown.push(execution.clone());
        }
    }
    shown
}
