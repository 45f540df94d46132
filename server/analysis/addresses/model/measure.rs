//! Measures one execution against the hardware's rules.

use std::ops::Range;

use super::pattern::Pattern;
use crate::gpu::global::{Traffic, TrafficRule};
use crate::gpu::lds::{self, BankCost, BankRule};
use crate::gpu::{AccessKind, Direction, Family, Grade, Lanes, Memory, Space};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CostRule {
    /// A rule for each piece.
    Banks(Vec<BankRule>),
    Traffic(TrafficRule),
    /// The lanes that a selector can reach. No rule for the cost is published.
    Permute {
        reach: Option<u64>,
    },
    UnknownTarget,
    UnknownWidth,
}

/// Everything about an access that its cost depends on, besides the addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessModel {
    pub kind: AccessKind,
    /// The bytes that each pass moves, counted from the lane's address. Empty when unknown.
    pub pieces: Vec<Range<u32>>,
    pub rule: CostRule,
    /// The pieces, joined where they adjoin.
    pub footprint: Vec<Range<u32>>,
    /// The instruction's address may point into LDS or scratch.
    flat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessCost {
    pub pattern: Pattern,
    pub banks: Option<BankCost>,
    /// By the other model, where the rule is disputed.
    pub rival: Option<BankCost>,
    pub traffic: Option<Traffic>,
    pub misaligned: bool,
    /// The LDS cycles that misalignment adds, where they are known.
    pub misaligned_extra: Option<u32>,
    /// The most lanes of an atomic that share an address. 0 for other accesses.
    pub lanes_per_address: u32,
}

impl AccessModel {
    /// `memory` is the instruction's, where that is known.
    pub fn new(family: Option<Family>, kind: AccessKind, memory: Option<Memory>, pieces: Vec<Range<u32>>) -> Self {
        let reads = kind.direction == Direction::Load;
        let rule = match (family, kind.space) {
            (_, Space::Lanes) => {
                let halves = |family| matches!(family, Family::Gfx103 | Family::Gfx11);
                CostRule::Permute { reach: family.map(|family| if halves(family) { 32 } else { 64 }) }
            }
            (None, _) => CostRule::UnknownTarget,
            _ if pieces.is_empty() => CostRule::UnknownWidth,
            (Some(family), Space::Lds) => {
                let paired = memory.is_some_and(|memory| memory.second_offset.is_some());
                let of_form = match (family, kind.direction, pieces[0].len()) {
                    (_, Direction::Atomic, _) => Grade::Inferred,
                    (.., 12) if memory.is_some_and(|memory| memory.transposes) => Grade::Inferred,
                    _ if !paired => Grade::Documented,
                    (Family::Gfx942, Direction::Load, 8) => Grade::Documented,
                    (Family::Gfx942, Direction::Store, 4) => Grade::Measured,
                    _ => Grade::Inferred,
                };
                let rule = |piece: &Range<u32>| {
                    let mut rule = BankRule::of(family, reads, piece.end - piece.start)?;
                    rule.grade = rule.grade.max(of_form);
                    Some(rule)
                };
                pieces.iter().map(rule).collect::<Option<_>>().map_or(CostRule::UnknownWidth, CostRule::Banks)
            }
            (Some(family), _) => CostRule::Traffic(TrafficRule::of(family, reads)),
        };
        let runs = pieces.chunk_by(|a, b| a.end == b.start);
        let footprint = runs.map(|run| run[0].start..run[run.len() - 1].end).collect();
        Self { kind, pieces, rule, footprint, flat: memory.is_some_and(|memory| memory.space == Space::Flat) }
    }

    /// Bytes per lane.
    pub fn width(&self) -> Option<u32> {
        self.pieces.iter().map(|piece| piece.end - piece.start).reduce(|a, b| a + b)
    }

    /// From a lane's address to the end of its last piece.
    pub fn extent(&self) -> u32 {
        self.pieces.last().map_or(0, |piece| piece.end)
    }

    /// What the address of a piece should be a multiple of.
    pub fn alignment(&self, piece: &Range<u32>) -> u64 {
        let bytes = piece.end - piece.start;
        let natural = (1 << bytes.trailing_zeros().min(4)) as u32;
        u64::from(if self.kind.space == Space::Lds { lds::alignment(bytes) } else { natural })
    }

    /// The strictest of the pieces' alignments.
    pub fn widest_alignment(&self) -> u64 {
        self.pieces.iter().map(|piece| self.alignment(piece)).max().unwrap_or(1)
    }

    /// The lanes with a piece that is not aligned.
    pub fn misaligned_lanes(&self, lanes: &Lanes) -> u64 {
        let mut mask = 0;
        for piece in &self.pieces {
            let low_bits = self.alignment(piece) - 1;
            for (lane, address) in lanes.active() {
                mask |= u64::from(address.wrapping_add(piece.start.into()) & low_bits != 0) << lane;
            }
        }
        mask
    }

    /// Each LDS pass: its rule and its addresses.
    pub fn passes<'a>(&'a self, lanes: &'a Lanes) -> impl Iterator<Item = (BankRule, Lanes)> + 'a {
        let rules = if let CostRule::Banks(rules) = &self.rule { &rules[..] } else { &[] };
        let at = |piece: &Range<u32>| lanes.map(|address| address.saturating_add(piece.start.into()));
        rules.iter().zip(&self.pieces).map(move |(rule, piece)| (*rule, at(piece)))
    }

    /// The LDS cycles of one execution without conflicts, in a wave of `lanes`.
    pub fn phases(&self, lanes: usize) -> u64 {
        match &self.rule {
            CostRule::Banks(rules) => rules.iter().map(|rule| rule.phases(lanes).count() as u64).sum(),
            _ => 0,
        }
    }

    pub fn measure(&self, lanes: &Lanes) -> AccessCost {
        let mut measure = AccessCost {
            pattern: Pattern::of(lanes, self.width()),
            banks: None,
            rival: None,
            traffic: None,
            misaligned: false,
            misaligned_extra: None,
            lanes_per_address: 0,
        };
        match &self.rule {
            // A misaligned access is not served in phases, so its banks tell nothing.
            CostRule::Banks(_) if self.misaligned_lanes(lanes) != 0 => {
                measure.banks = Some(BankCost { degree: 1, extra: 0 });
                measure.misaligned = true;
                let cycles: Option<u32> = self.passes(lanes).map(|(rule, lanes)| rule.misaligned_cycles(&lanes)).sum();
                measure.misaligned_extra = cycles.map(|cycles| cycles - self.phases(lanes.count()) as u32);
            }
            CostRule::Banks(rules) => {
                measure.banks = self.passes(lanes).map(|(rule, lanes)| rule.cost(&lanes)).reduce(one_after_another);
                if rules.iter().any(|rule| rule.rival().is_some()) {
                    let costs = self.passes(lanes).map(|(rule, lanes)| rule.rival().unwrap_or(rule).cost(&lanes));
                    measure.rival = costs.reduce(one_after_another);
                }
            }
            // The windows onto LDS and scratch lie outside the 48 bits of global memory.
            CostRule::Traffic(_) if self.flat && lanes.active().any(|(_, address)| address >> 48 != 0) => {}
            CostRule::Traffic(rule) => {
                let traffic = rule.traffic(lanes, &self.footprint);
                measure.traffic = Some(traffic);
                // Compilers emit wide global accesses at word alignment, which matters only where it costs.
                measure.misaligned = self.misaligned_lanes(lanes) != 0 && {
                    let alignment = self.widest_alignment();
                    let aligned = rule.traffic(&lanes.map(|address| address - address % alignment), &self.footprint);
                    aligned.requests < traffic.requests
                        || lanes.active().any(|(_, address)| address % alignment.min(lds::WORD) != 0)
                };
            }
            CostRule::Permute { .. } | CostRule::UnknownTarget | CostRule::UnknownWidth => {}
        }
        if self.kind.direction == Direction::Atomic {
            let lanes_per_address = lanes.sorted(&mut [0; 64]).chunk_by(u64::eq).map(<[u64]>::len).max();
            measure.lanes_per_address = lanes_per_address.unwrap_or(0) as u32;
        }
        measure
    }
}

fn one_after_another(a: BankCost, b: BankCost) -> BankCost {
    BankCost { degree: a.degree.max(b.degree), extra: a.extra + b.extra }
}
