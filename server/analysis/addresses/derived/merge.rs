//! Puts a kernel's measured accesses together: what all scenarios agree on, copies merged, and fixes checked.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::footprint::{Blocker, Caveats};
use super::measure::{Agreement, Exact, Measured, MeasuredLanes, Measurer};
use super::prepared::Prepared;
use super::replay::{Replay, ReplayEnd};
use super::workgroup::search::{Part, Scenario};
use super::{DerivedAccess, Knowledge, LdsUse, neighbours};
use crate::analysis::addresses::model::{AccessGroup, AccessTally, Derivation, GlobalFigures, LdsLayout};
use crate::gpu::semantics::reads_aperture;
use crate::gpu::{Space, Target};
use crate::trace::{Code, RowIndex};

/// A kernel's replays or walks, and what they stand for.
pub struct Replays<'a> {
    pub scenarios: &'a [Scenario],
    pub replays: &'a [Replay],
    /// The parts of the first scenario whose waves surely have the lanes that they ran with. It is `None` if all do.
    pub sure_parts: Option<Vec<Part>>,
    /// Runs one of the replays again, with every bounds check passing.
    pub in_bounds: &'a (dyn Fn(usize) -> Replay + Sync),
    /// What to say of an access that none of them reached.
    pub unreached: Blocker,
}

/// One access, while its tally is still at hand.
pub struct ReplayedSite {
    row: RowIndex,
    /// Those that were traced, or else those that were walked.
    executions: u64,
    measured: Measured,
    in_bounds: Option<Box<Exact>>,
    /// Every scenario gives the lanes the same pattern, and not only the same cost.
    has_one_pattern: bool,
    /// Any flaw of it may be of lanes that do not exist.
    rests_on_last_wave: bool,
    joint: Option<Joint>,
}

/// Marks a site that is measured together with its neighbours, as the pieces of one struct are.
#[derive(Clone, Copy)]
struct Joint {
    /// The same for all of them.
    lead: RowIndex,
    instructions: usize,
    alone: Option<GlobalFigures>,
}

impl ReplayedSite {
    fn new(code: &Code, row: RowIndex, measured: Measured) -> Self {
        let executions = if code.totals.is_some() { code.totals(row).hits } else { measured.executions };
        Self {
            row,
            executions,
            measured,
            in_bounds: None,
            has_one_pattern: true,
            rests_on_last_wave: false,
            joint: None,
        }
    }

    pub fn unknown(code: &Code, row: RowIndex, blocker: Blocker) -> Self {
        let lanes = MeasuredLanes::Unknown(blocker);
        Self::new(code, row, Measured { lanes, caveats: Caveats::default(), executions: 0, is_partial: false })
    }

    fn exact(&self) -> Option<&Exact> {
        if let MeasuredLanes::Exact(exact) = &self.measured.lanes { Some(exact) } else { None }
    }

    /// Whether a reader would take the two for copies of one access.
    fn is_like(&self, other: &Self) -> bool {
        let kind = |exact: &Exact| {
            let totals = &exact.tally.totals;
            (totals.pattern().0, totals.verdict(), totals.misaligned > 0, exact.agreement, exact.is_absolute)
        };
        let has_same_lanes = match (&self.measured.lanes, &other.measured.lanes) {
            (MeasuredLanes::Exact(a), MeasuredLanes::Exact(b)) => {
                kind(a) == kind(b) && a.tally.model.width() == b.tally.model.width()
            }
            (MeasuredLanes::Runs(a), MeasuredLanes::Runs(b)) => a.is_like(b),
            (MeasuredLanes::Inactive, MeasuredLanes::Inactive) => true,
            (MeasuredLanes::Unknown(a), MeasuredLanes::Unknown(b)) => a.is_like(*b),
            _ => false,
        };
        has_same_lanes
            && self.rests_on_last_wave == other.rests_on_last_wave
            && self.measured.caveats.test.is_some() == other.measured.caveats.test.is_some()
    }
}

/// Measures every access under every scenario, and keeps what they agree on.
pub fn measure_sites(program: &Prepared<'_>, all: &Replays<'_>) -> Vec<ReplayedSite> {
    let Replays { ref sure_parts, unreached, .. } = *all;
    let unknown = |row, blocker| ReplayedSite::unknown(program.code, row, blocker);
    let mut measurer = Measurer::new(program);
    let parts = all.scenarios.iter().flat_map(|scenario| &scenario.parts);
    let stop = parts.map(|part| all.replays[part.replay].ending).find_map(|ending| match ending {
        ReplayEnd::UnknownOpcode(row) => Some(Blocker::UnknownOpcode(row)),
        _ => None,
    });
    let is_flat = |row: RowIndex| program.code.rows[row].instruction.memory.is_some_and(|it| it.space == Space::Flat);
    let find_aperture = || program.rows().into_iter().find(|&row| reads_aperture(&program.code.rows[row].instruction));
    let aperture = program.sites.iter().any(|&row| is_flat(row)).then(find_aperture).flatten();
    let measure = |measurer: &mut Measurer<'_>, index: usize| {
        let row = program.sites[index];
        // Such a pointer can pass through memory and other waves, so any flat access may be using it.
        if let Some(aperture) = aperture.filter(|_| is_flat(row)) {
            return unknown(row, Blocker::Aperture(aperture));
        }
        let mut results = all.scenarios.iter().map(|scenario| measurer.measure(index, &scenario.parts, all.replays));
        let hits = program.code.totals(row).hits;
        // Executions after an unknown opcode could be anything.
        let first = results.next().flatten().filter(|first| stop.is_none() || first.executions >= hits);
        let Some(measured) = first else {
            return unknown(row, stop.unwrap_or(unreached));
        };
        if matches!(measured.lanes, MeasuredLanes::Inactive) && (measured.executions < hits || measured.is_partial) {
            return unknown(row, unreached);
        }
        let mut site = ReplayedSite::new(program.code, row, measured);
        for other in results {
            if !other.is_some_and(|other| site.reconcile(other)) {
                site = unknown(row, Blocker::Workgroup);
                break;
            }
        }
        site.rests_on_last_wave = sure_parts.as_ref().is_some_and(Vec::is_empty);
        if let Some((sure, exact)) = sure_parts.as_ref().zip(site.exact().filter(|exact| flaws(exact) != [0; 3])) {
            let shows_the_same = |measured: Measured| matches!(measured.lanes, MeasuredLanes::Exact(other) if flaws(&other) == flaws(exact));
            site.rests_on_last_wave = !measurer.measure(index, sure, all.replays).is_some_and(shows_the_same);
        }
        if let MeasuredLanes::Exact(exact) = &mut site.measured.lanes {
            exact.extend_to(site.executions, site.measured.executions);
        }
        site
    };
    // Neighbouring sites mostly repeat a pattern, which a measurer remembers.
    let indexes = (0..program.sites.len()).into_par_iter().with_min_len(16);
    let measure_all = || indexes.map_init(|| Measurer::new(program), measure).collect::<Vec<_>>();
    let (in_bounds, mut sites) = rayon::join(|| replay_in_bounds(all), measure_all);
    for found in neighbours::find(program, |index| sites[index].exact().map(|exact| &exact.tally)) {
        measurer.joint_pieces = Some(found.pieces);
        for &index in &found.sites {
            let alone = sites[index].exact().and_then(|it| it.tally.totals.global_figures(&it.tally.model));
            let joint = Joint { lead: program.sites[found.sites[0]], instructions: found.sites.len(), alone };
            sites[index] = ReplayedSite { joint: Some(joint), ..measure(&mut measurer, index) };
        }
    }
    measurer.joint_pieces = None;
    if let Some((part, replay)) = in_bounds {
        add_in_bounds(&mut sites, &mut measurer, part, replay);
    }
    sites
}

/// How an access is wasteful, in terms that do not grow with the number of waves.
fn flaws(exact: &Exact) -> [u32; 3] {
    let totals = &exact.tally.totals;
    [totals.degree.saturating_sub(1), totals.is_uncoalesced().into(), (totals.misaligned > 0).into()]
}

impl ReplayedSite {
    /// Takes in the result of another scenario. It is false when the two disagree.
    fn reconcile(&mut self, other: Measured) -> bool {
        self.measured.caveats = self.measured.caveats.with(other.caveats);
        if let MeasuredLanes::Exact(own) = &mut self.measured.lanes {
            own.is_sample |= other.executions < self.measured.executions;
        }
        match (&self.measured.lanes, other.lanes) {
            (MeasuredLanes::Exact(a), MeasuredLanes::Exact(b)) => {
                let figures = |it: &Exact| {
                    let totals = &it.tally.totals;
                    (
                        totals.verdict(),
                        totals.extra,
                        totals.misaligned,
                        totals.requests,
                        totals.ideal,
                        totals.lanes_per_address,
                        it.agreement,
                    )
                };
                self.has_one_pattern &= a.tally.totals.pattern().0 == b.tally.totals.pattern().0;
                // Without a rule, the pattern is all that there is to agree on.
                figures(a) == figures(&b) && (self.has_one_pattern || a.tally.totals.judged > 0)
            }
            (MeasuredLanes::Runs(a), MeasuredLanes::Runs(b)) => a.is_like(&b),
            (MeasuredLanes::Unknown(_), MeasuredLanes::Unknown(_))
            | (MeasuredLanes::Inactive, MeasuredLanes::Inactive) => true,
            _ => false,
        }
    }
}

/// Replays one wave again with every bounds check passing, if it has any.
fn replay_in_bounds(all: &Replays<'_>) -> Option<(Part, Replay)> {
    let [scenario] = all.scenarios else { return None };
    let part = scenario.parts.iter().find(|part| all.replays[part.replay].saw_bounds_check)?;
    Some((*part, (all.in_bounds)(part.replay)))
}

/// Measures that replay, for the accesses that such checks obscure.
fn add_in_bounds(sites: &mut [ReplayedSite], measurer: &mut Measurer<'_>, part: Part, replay: Replay) {
    let is_obscured = |site: &ReplayedSite| {
        matches!(site.measured.lanes, MeasuredLanes::Runs(_) | MeasuredLanes::Unknown(Blocker::Value(_)))
    };
    let replays = [replay];
    for (index, site) in sites.iter_mut().enumerate().filter(|(_, site)| is_obscured(site)) {
        let measured = measurer.measure(index, &[Part { replay: 0, waves: 1, ..part }], &replays);
        if let Some(Measured { lanes: MeasuredLanes::Exact(mut exact), executions, .. }) = measured {
            exact.extend_to(site.executions, executions);
            site.in_bounds = Some(exact);
        }
    }
}

pub struct Assembler<'a> {
    pub code: &'a Code,
    pub target: Option<&'a Target>,
    pub sites: &'a [ReplayedSite],
}

impl Assembler<'_> {
    /// Each instruction by itself, and then with its copies merged.
    pub fn accesses(&self) -> (Vec<DerivedAccess>, Vec<DerivedAccess>) {
        let mut by_place: BTreeMap<_, Vec<Vec<&ReplayedSite>>> = BTreeMap::new();
        for site in self.sites {
            let row = &self.code.rows[site.row];
            let sets = by_place.entry((&row.chain, row.instruction.mnemonic())).or_default();
            match sets.iter_mut().find(|set| set[0].is_like(site)) {
                Some(set) => set.push(site),
                None => sets.push(vec![site]),
            }
        }
        let mut sets: Vec<Vec<&ReplayedSite>> = by_place.into_values().flatten().collect();
        sets.sort_by_key(|set| set[0].row);

        let layout = self.layout();
        let (singles, merged): (Vec<_>, _) = sets.par_iter().map(|set| self.copies(set, layout.as_ref())).unzip();
        let mut singles = Vec::from_iter(singles.into_iter().flatten());
        singles.sort_by_key(|access| access.rows[0]);
        (singles, merged)
    }

    /// The copies of one access: each by itself, and merged. They share one fix.
    fn copies(&self, set: &[&ReplayedSite], layout: Option<&LdsLayout<'_>>) -> (Vec<DerivedAccess>, DerivedAccess) {
        let mut merged = self.access(set);
        if let (Knowledge::Exact(group), Some(layout)) = (&mut merged.lanes, layout)
            && set[0].exact().is_some_and(|exact| exact.is_absolute)
        {
            let tallies = Vec::from_iter(set.iter().filter_map(|site| site.exact()).map(|exact| &exact.tally));
            group.find_fix(&tallies, layout);
        }
        let single = |&site| {
            let mut single = self.access(&[site]);
            if let Knowledge::Exact(group) = &mut single.lanes {
                group.fix = merged.exact().and_then(|merged| merged.fix);
            }
            single
        };
        (set.iter().map(single).collect(), merged)
    }

    fn in_lds(&self) -> impl Iterator<Item = &ReplayedSite> {
        self.sites.iter().filter(|site| {
            self.code.rows[site.row].instruction.memory.is_some_and(|it| it.space == Space::Lds)
                || matches!(site.measured.lanes, MeasuredLanes::Unknown(Blocker::Aperture(_)))
        })
    }

    fn fill_bytes(&self) -> Option<u64> {
        let operations = self.sites.iter().filter_map(|site| self.code.rows[site.row].instruction.memory);
        operations.filter(|memory| memory.fills_lds).map(|memory| memory.width.map_or(4, u64::from)).max()
    }

    /// A fix is checked against one GPU's banks, so that must be known.
    fn layout(&self) -> Option<LdsLayout<'_>> {
        let [family] = self.code.families[..] else { return None };
        let placed = |site: &&ReplayedSite| site.exact().is_some_and(|exact| exact.is_absolute);
        Some(LdsLayout {
            family,
            accesses: self.in_lds().filter(placed).filter_map(ReplayedSite::exact).map(|exact| &exact.tally).collect(),
            may_follow_data: false,
            fill_bytes: self.fill_bytes(),
            harmless: Default::default(),
            is_partial: !self
                .in_lds()
                .all(|site| placed(&site) || matches!(site.measured.lanes, MeasuredLanes::Inactive)),
        })
    }

    fn access(&self, set: &[&ReplayedSite]) -> DerivedAccess {
        let lead = set[0];
        let caveats = set.iter().fold(Caveats::default(), |all, site| all.with(site.measured.caveats));
        let lanes = match &lead.measured.lanes {
            MeasuredLanes::Exact(_) => {
                // Neighbours each hold the figures of them all.
                let mut leads = BTreeSet::new();
                let distinct = set.iter().filter(|site| site.joint.is_none_or(|joint| leads.insert(joint.lead)));
                let copies: Vec<&Exact> = distinct.filter_map(|site| site.exact()).collect();
                Knowledge::Exact(Box::new(self.group(lead, &copies, caveats)))
            }
            MeasuredLanes::Runs(runs) => Knowledge::Runs(runs.clone()),
            MeasuredLanes::Inactive => Knowledge::Inactive,
            MeasuredLanes::Unknown(blocker) => Knowledge::Unknown(*blocker),
        };
        let in_bounds = lead.in_bounds.as_deref().map(|exact| Box::new(self.group(lead, &[exact], caveats)));
        let group = if let Knowledge::Exact(group) = &lanes { Some(group) } else { in_bounds.as_ref() };
        DerivedAccess {
            rows: set.iter().map(|site| site.row).collect(),
            executions: set.iter().map(|site| site.executions).fold(0, u64::saturating_add),
            replayed: set.iter().map(|site| site.measured.executions).fold(0, u64::saturating_add),
            needs_full_wave: lead.rests_on_last_wave && group.is_some_and(|group| !group.issues.is_empty()),
            has_one_pattern: set.iter().all(|site| site.has_one_pattern),
            weight: None,
            in_bounds,
            caveats,
            lanes,
        }
    }

    fn group(&self, lead: &ReplayedSite, copies: &[&Exact], caveats: Caveats) -> AccessGroup {
        let row = &self.code.rows[lead.row];
        let tallies: Vec<&AccessTally> = copies.iter().map(|exact| &exact.tally).collect();
        let mut group = AccessGroup::new(row.chain.clone(), self.target, Some(row.instruction.mnemonic()), &tallies);
        group.derivation = Some(Derivation {
            families: self.code.families.clone(),
            has_figures: copies[0].agreement <= Agreement::Figures,
            is_absolute: copies[0].is_absolute,
            is_conditional: caveats.test.is_some(),
            is_sample: copies.iter().any(|exact| exact.is_sample),
            is_walked: self.code.totals.is_none(),
            has_dropped_lanes: caveats.has_dropped_lanes,
            alone: lead.joint.and_then(|joint| joint.alone),
        });
        group.combined = lead.joint.map_or(1, |joint| joint.instructions);
        group.judge(&tallies);
        group
    }

    /// `None` for a kernel without LDS accesses of known cost.
    pub fn lds_use(&self, wave_size: usize) -> Option<LdsUse> {
        let is_whole = self.fill_bytes().is_none();
        let mut total = LdsUse { busy: Some(0), extra: 0, is_whole, is_conditional: false, is_sample: false };
        let mut has_any = false;
        for site in self.in_lds() {
            let Some(exact) = site.exact().filter(|exact| exact.agreement <= Agreement::Figures) else {
                total.is_whole &= matches!(site.measured.lanes, MeasuredLanes::Inactive);
                continue;
            };
            let totals = &exact.tally.totals;
            let extra = totals.extra;
            let phases = exact.tally.model.phases(wave_size).saturating_mul(site.executions);
            let cycles = phases.saturating_add(extra).saturating_add(totals.misaligned_extra);
            total.is_whole &= totals.misaligned_priced == totals.misaligned;
            total.busy =
                total.busy.filter(|_| exact.agreement == Agreement::Full).map(|busy| busy.saturating_add(cycles));
            total.extra = total.extra.saturating_add(extra);
            total.is_conditional |= extra > 0 && (site.measured.caveats.test.is_some() || site.rests_on_last_wave);
            total.is_sample |= exact.is_sample;
            has_any = true;
        }
        has_any.then_some(total)
    }
}
