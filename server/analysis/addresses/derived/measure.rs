//! Turns the footprints of one access into what is known of it, by the same rules as recorded addresses.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::footprint::{Blocker, Caveats, Footprint, LaneFacts};
use super::lane_groups::{RunFacts, Runs};
use super::prepared::Prepared;
use super::replay::Replay;
use super::symbolic::known::Known;
use super::workgroup::search::Part;
use crate::analysis::addresses::model::{AccessCost, AccessModel, AccessTally, CostRule, Execution, ExecutionOrigin};
use crate::gpu::{AccessKind, Family, Instruction, Lanes, Space, lds, members};

/// What some replays show of one access.
pub struct Measured {
    pub lanes: MeasuredLanes,
    pub caveats: Caveats,
    /// How many of the traced executions the replays stand for.
    pub executions: u64,
    /// Walks may have missed some kind of execution.
    pub is_partial: bool,
}

pub enum MeasuredLanes {
    Exact(Box<Exact>),
    Runs(Box<Runs>),
    /// No lane was ever active.
    Inactive,
    Unknown(Blocker),
}

pub struct Exact {
    /// Under the possible GPU on which the access costs least.
    pub tally: AccessTally,
    pub agreement: Agreement,
    pub is_absolute: bool,
    /// Some executions were not measured.
    pub is_sample: bool,
}

impl Exact {
    /// Lets the `measured` executions stand for `all`.
    pub fn extend_to(&mut self, all: u64, measured: u64) {
        self.tally.totals.scale(all, measured);
        self.is_sample |= measured < all;
        self.tally.complete &= !self.is_sample;
    }
}

/// How far the possible GPUs agree on an access, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Full,
    /// On conflicts and requests, but not on how many cycles LDS needs anyway.
    Figures,
    /// On whether it is wasteful, but not on the counts.
    Verdict,
    None,
}

type MemoKey = (Option<Family>, AccessKind, Vec<Range<u32>>, u64, Known, Option<u32>);

pub struct Measurer<'a> {
    program: &'a Prepared<'a>,
    /// Unrolled copies and other waves mostly repeat a pattern. This holds where it is best placed, and its cost.
    memo: FxHashMap<MemoKey, (u64, AccessCost)>,
    /// While it is set, these stand in for the bytes that an instruction moves by itself.
    pub joint_pieces: Option<Vec<Range<i64>>>,
}

impl<'a> Measurer<'a> {
    pub fn new(program: &'a Prepared<'a>) -> Self {
        Self { program, memo: FxHashMap::default(), joint_pieces: None }
    }

    /// `None` when no replay reached the access.
    pub fn measure(&mut self, site: usize, parts: &[Part], replays: &[Replay]) -> Option<Measured> {
        let instruction = &self.program.code.rows[self.program.sites[site]].instruction;
        let mut seen: Vec<(&Footprint, u64, u32)> = Vec::new();
        for part in parts {
            let footprints = &replays[part.replay].footprints[site].seen;
            seen.extend(
                footprints
                    .iter()
                    .map(|(footprint, count)| (footprint, count.saturating_mul(part.waves), part.wave_index)),
            );
        }
        let executions = seen.iter().map(|(_, count, _)| *count).reduce(u64::saturating_add)?;
        seen.retain(|(footprint, ..)| footprint.active != 0);
        let caveats = seen.iter().fold(Caveats::default(), |all, (footprint, ..)| all.with(footprint.caveats));
        let mut lanes = self.inexact(instruction, &seen).unwrap_or_else(|| self.exact(instruction, &seen));
        let is_partial = parts.iter().any(|part| replays[part.replay].footprints[site].is_partial);
        if let MeasuredLanes::Exact(exact) = &mut lanes {
            exact.is_sample = is_partial;
            exact.tally.complete &= parts.iter().all(|part| !replays[part.replay].footprints[site].is_sample);
        }
        Some(Measured { lanes, caveats, executions, is_partial })
    }

    /// The least that is known of any execution is all that is known of the access.
    fn inexact(&self, instruction: &Instruction, seen: &[(&Footprint, u64, u32)]) -> Option<MeasuredLanes> {
        let mut vaguest: Option<Runs> = None;
        for &(footprint, _, wave) in seen {
            match &footprint.lanes {
                LaneFacts::Unknown(blocker) => return Some(MeasuredLanes::Unknown(*blocker)),
                LaneFacts::Runs { offsets, classes, distance } => {
                    let count = classes.count_among(footprint.active) as usize;
                    if vaguest
                        .as_ref()
                        .is_none_or(|known| count > known.masks.len() || (known.is_symbolic() && distance.is_unknown()))
                    {
                        let facts = RunFacts { offsets, classes, distance, active: footprint.active };
                        let width = instruction.pieces().first().map_or(0, |piece| (piece.end - piece.start) as u32);
                        vaguest = Some(Runs::new(&facts, width, self.program.wave_size, wave, self.program.metadata));
                    }
                }
                LaneFacts::Absolute(_) | LaneFacts::Relative { .. } => {}
            }
        }
        vaguest.map(|runs| MeasuredLanes::Runs(Box::new(runs)))
    }

    fn exact(&mut self, instruction: &Instruction, seen: &[(&Footprint, u64, u32)]) -> MeasuredLanes {
        let families = &self.program.code.families;
        let mut tallies: Vec<AccessTally> =
            families.iter().filter_map(|&family| self.tally(Some(family), instruction, seen)).collect();
        tallies.sort_by_key(|tally| (tally.totals.extra, tally.totals.requests - tally.totals.ideal));
        let agreement = tallies
            .iter()
            .map(|tally| agreement(&tallies[0], tally, self.program.wave_size))
            .max()
            .unwrap_or(Agreement::None);
        let tally = match agreement {
            Agreement::None => self.tally(None, instruction, seen),
            _ => tallies.into_iter().next(),
        };
        let is_absolute = seen.iter().all(|(footprint, ..)| matches!(footprint.lanes, LaneFacts::Absolute(_)));
        tally.map_or(MeasuredLanes::Inactive, |tally| {
            MeasuredLanes::Exact(Box::new(Exact { tally, agreement, is_absolute, is_sample: false }))
        })
    }

    fn tally(
        &mut self,
        family: Option<Family>,
        instruction: &Instruction,
        seen: &[(&Footprint, u64, u32)],
    ) -> Option<AccessTally> {
        let memory = instruction.memory?;
        let mut pieces = self.joint_pieces.clone().unwrap_or_else(|| instruction.pieces());
        pieces.sort_by_key(|piece| piece.start);
        let first = pieces.first()?.start;
        let pieces = pieces.iter().map(|piece| (piece.start - first) as u32..(piece.end - first) as u32).collect();
        let model = AccessModel::new(family, memory.kind(), Some(memory), pieces);
        let mut tally: Option<AccessTally> = None;
        for &(footprint, count, wave) in seen {
            let (lanes, cost) = self.place(family, &model, footprint, first as u32)?;
            let execution = Execution { origin: ExecutionOrigin::Derived { wave }, lanes, cost };
            match &mut tally {
                Some(tally) => tally.add(&execution, count),
                None => tally = Some(AccessTally::new(model.clone(), execution, count)),
            }
        }
        tally
    }

    /// The lanes' addresses and their cost. An unknown base is put where the access costs least, so the
    /// cost holds as a lower bound wherever it really is.
    fn place(
        &mut self,
        family: Option<Family>,
        model: &AccessModel,
        footprint: &Footprint,
        offset: u32,
    ) -> Option<(Lanes, AccessCost)> {
        let (known, alignment) = match &footprint.lanes {
            LaneFacts::Absolute(addresses) => (addresses, None),
            LaneFacts::Relative { offsets, alignment } => (offsets, Some(*alignment)),
            _ => return None,
        };
        let address = |lane: usize| known.lane(lane).wrapping_add(offset);
        let first = address(members(footprint.active).next()?);
        // Lanes lie within 2 GiB of each other, so their differences are signed.
        let distance = |lane: usize| i64::from(address(lane).wrapping_sub(first).cast_signed());
        let lowest = members(footprint.active).map(distance).min()?;
        let start = first.wrapping_add(lowest as u32);
        let at = |base: u64| {
            Lanes::new(self.program.wave_size, footprint.active, |lane| base + distance(lane).abs_diff(lowest))
        };

        // Moving by whole words rotates the banks, so the lowest bits of the start settle the cost.
        let position = start % alignment.unwrap_or(16);
        let shape = Known::from_fn(|lane| {
            if footprint.active >> lane & 1 == 1 { position.wrapping_add(address(lane).wrapping_sub(start)) } else { 0 }
        });
        let key = (family, model.kind, model.pieces.clone(), footprint.active, shape, alignment);
        let (base, cost) = *self.memo.entry(key).or_insert_with(|| {
            let bases = alignment.map_or(vec![position.into()], |alignment| bases(model, &at(0), position, alignment));
            let costs: Vec<_> = bases.into_iter().map(|base| (base, model.measure(&at(base)))).collect();
            let is_misaligned_anywhere = alignment != Some(1) && costs.iter().all(|(_, cost)| cost.misaligned);
            let best = costs.into_iter().min_by_key(|(_, cost)| {
                (cost.banks.map(|banks| (cost.misaligned, banks.extra)), cost.traffic.map(|it| it.requests))
            });
            let (base, cost) = best.unwrap_or_else(|| (0, model.measure(&at(0))));
            // In LDS an aligned base wins, so what is misaligned here is misaligned on every base.
            let is_sure = is_misaligned_anywhere || cost.banks.is_some();
            (base, AccessCost { misaligned: cost.misaligned && is_sure, ..cost })
        });
        Some((at(if alignment.is_none() { start.into() } else { base }), cost))
    }
}

/// The bases among which an access has its lowest cost.
fn bases(model: &AccessModel, offsets: &Lanes, position: u32, alignment: u32) -> Vec<u64> {
    match model.rule {
        CostRule::Traffic(rule) if alignment > 1 => {
            (u64::from(position)..u64::from(position) + rule.bytes).step_by(alignment as usize).collect()
        }
        // The fewest blocks are touched when some stretch of bytes starts a block.
        CostRule::Traffic(rule) => {
            let mut buffer = [0; 64];
            let sorted = offsets.sorted(&mut buffer);
            let stretches = sorted.chunk_by(|a, b| b - a <= model.extent().into());
            let mut bases: Vec<u64> = stretches.map(|stretch| stretch[0].wrapping_neg() % rule.bytes).collect();
            bases.sort_unstable();
            bases.dedup();
            bases
        }
        _ if model.kind.space == Space::Lds => {
            (u64::from(position)..lds::WORD.max(u64::from(position) + 1)).step_by(alignment as usize).collect()
        }
        _ => vec![position.into()],
    }
}

fn agreement(a: &AccessTally, b: &AccessTally, lanes: usize) -> Agreement {
    let figures = |it: &AccessTally| (it.totals.degree, it.totals.extra, it.totals.requests, it.totals.ideal);
    if figures(a) == figures(b) {
        if a.model.phases(lanes) == b.model.phases(lanes) { Agreement::Full } else { Agreement::Figures }
    } else if a.totals.verdict() == b.totals.verdict() {
        Agreement::Verdict
    } else {
        Agreement::None
    }
}
