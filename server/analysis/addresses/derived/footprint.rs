//! What one execution of an access shows of its lanes.

use std::collections::hash_map::Entry;
use std::mem::discriminant;

use rustc_hash::FxHashMap;

use super::symbolic::known::Known;
use super::symbolic::partition::Partition;
use super::symbolic::value::{SymbolKind, Term, Value};
use crate::gpu::members;
use crate::gpu::semantics::BinaryOp;
use crate::trace::RowIndex;

/// How many distinct footprints of one access are kept in one replay, before those of equal cost count as one.
const KEPT: usize = 32;
/// Past this many, executions of yet another kind go uncounted, which makes the rest a sample.
const COUNTED: usize = 4096;
/// An LDS access that moves by a multiple of this keeps its cost and its alignment.
const LDS_PERIOD: u32 = 16;
/// The same for global memory: no request is larger.
const GLOBAL_PERIOD: u32 = 128;
/// A global address that is known to less than the widest access's alignment is taken to lie anywhere.
const LEAST_GLOBAL_ALIGNMENT: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    /// The lanes that may be active.
    pub active: u64,
    pub caveats: Caveats,
    pub lanes: LaneFacts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caveats {
    /// A test with an unknown outcome, which may switch some of the lanes off.
    pub test: Option<RowIndex>,
    /// Where it does so. This has the line of the `if`, which a comparison loses when the compiler moves it.
    pub guard: Option<RowIndex>,
    pub may_be_swizzled: bool,
    pub may_be_out_of_range: bool,
    /// Lanes were dropped because they lie past the buffer's end.
    pub has_dropped_lanes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LaneFacts {
    /// The addresses themselves.
    Absolute(Known),
    /// The addresses are these plus one unknown multiple of `alignment`.
    Relative {
        offsets: Known,
        alignment: u32,
    },
    /// The offsets hold within each class of lanes only.
    Runs {
        offsets: Known,
        classes: Partition,
        distance: Distance,
    },
    Unknown(Blocker),
}

/// What lies between runs of lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Distance {
    /// Each lane adds its factor times one number that is set at run time.
    Multiple {
        factors: Known,
        of: SymbolKind,
    },
    /// Several such numbers.
    Runtime,
    Unknown(SymbolKind),
}

/// Why nothing is known of an access's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blocker {
    Value(SymbolKind),
    /// The replay stopped at this instruction.
    UnknownOpcode(RowIndex),
    SwizzledBuffer,
    /// It is flat, and this instruction makes a flat pointer into LDS or scratch.
    Aperture(RowIndex),
    UnknownWidth,
    /// The possible workgroups give different results.
    Workgroup,
    /// It lies past the part of the code that all waves shared, and there are no wave files.
    NoWaveFiles,
    /// No replayed path reached it.
    NotReplayed,
    /// Nothing was derived for its kernel.
    Failure,
}

impl Caveats {
    pub fn with(self, other: Self) -> Self {
        Self {
            test: self.test.or(other.test),
            guard: self.guard.or(other.guard),
            may_be_swizzled: self.may_be_swizzled || other.may_be_swizzled,
            may_be_out_of_range: self.may_be_out_of_range || other.may_be_out_of_range,
            has_dropped_lanes: self.has_dropped_lanes || other.has_dropped_lanes,
        }
    }
}

impl Distance {
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }
}

impl Blocker {
    /// Whether the two are the same kind of obstacle, wherever they lie.
    pub fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Value(a), Self::Value(b)) => discriminant(&a) == discriminant(&b),
            _ => self == other,
        }
    }
}

impl LaneFacts {
    /// Of a global address only the lowest bits tell anything, so `keeps_position` is for LDS alone.
    pub fn of(address: &Value, active: u64, keeps_position: bool) -> Self {
        let sum = match address {
            Value::Data(cause) => return Self::Unknown(Blocker::Value(*cause)),
            Value::Known(known) if keeps_position => return Self::Absolute(known.clone()),
            Value::Known(known) => return Self::relative(known, GLOBAL_PERIOD),
            Value::Sum(sum) => sum,
        };
        let mut varying = sum.terms.iter().filter(|term| varies(term, active)).peekable();
        let Some(&first) = varying.peek() else {
            let lane = active.trailing_zeros() as usize % 64;
            let reaches = |term: &&Term| term.factor.lane(lane) != 0;
            let zeros = sum.terms.iter().filter(reaches).map(|term| term.bits().trailing_zeros()).min();
            return match zeros {
                None if keeps_position => Self::Absolute(sum.constant.clone()),
                Some(zeros) if keeps_position => Self::relative(&sum.constant, LDS_PERIOD.min(1 << zeros.min(31))),
                zeros => {
                    let alignment = GLOBAL_PERIOD.min(1 << zeros.unwrap_or(31).min(31));
                    Self::relative(&sum.constant, if alignment < LEAST_GLOBAL_ALIGNMENT { 1 } else { alignment })
                }
            };
        };
        let classes = varying.clone().fold(Partition::Uniform, |classes, term| term.split(&classes));
        let by_lane = varying.clone().find(|term| term.symbol.partition.count_among(active) > 1);
        let distance = match by_lane {
            Some(term) if classes.count_among(active) == active.count_ones() => {
                return Self::Unknown(Blocker::Value(term.symbol.cause));
            }
            Some(term) => Distance::Unknown(term.symbol.cause),
            None if varying.count() > 1 => Distance::Runtime,
            None => Distance::Multiple { factors: first.factor.clone(), of: first.symbol.cause },
        };
        Self::Runs { offsets: from_zero(&sum.constant, 1), classes, distance }
    }

    fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown(_))
    }

    fn relative(constant: &Known, alignment: u32) -> Self {
        Self::Relative { offsets: from_zero(constant, alignment), alignment }
    }
}

/// Moves all lanes by a multiple of `alignment`, so that executions which differ by one are equal.
fn from_zero(known: &Known, alignment: u32) -> Known {
    known.apply(BinaryOp::Sub, &Known::uniform(known.lane(0) & !(alignment - 1)))
}

/// Whether a term can differ between the active lanes.
fn varies(term: &Term, active: u64) -> bool {
    if term.is_uniform() {
        return false;
    }
    let key = |lane: usize| match term.factor.lane(lane) {
        0 => (0, 0),
        factor => (factor, term.symbol.partition.class(lane)),
    };
    let mut keys = members(active).map(key);
    keys.next().is_some_and(|first| keys.any(|key| key != first))
}

/// The distinct footprints of one access in one replay.
#[derive(Clone, Debug, Default)]
pub struct Footprints {
    /// Each with how often it occurred. The counts fall short of the executions only past `COUNTED`.
    pub seen: Vec<(Footprint, u64)>,
    /// Some executions were counted with one at another position, or not at all.
    pub is_sample: bool,
    /// A walk cannot tell that the access has no other kind of execution.
    pub is_partial: bool,
    /// Once `KEPT` are seen: where in `seen` a footprint of each cost is.
    by_cost: FxHashMap<Footprint, usize>,
}

impl Footprints {
    pub fn add(&mut self, footprint: Footprint, count: u64) {
        let mut known = self.seen.iter().take(KEPT).rposition(|(seen, _)| *seen == footprint);
        if known.is_none() && self.seen.len() >= KEPT {
            if !self.is_sample {
                self.is_sample = true;
                self.by_cost.extend(self.seen.iter().enumerate().map(|(index, (seen, _))| (seen.for_cost(), index)));
            }
            match self.by_cost.entry(footprint.for_cost()) {
                Entry::Occupied(entry) => known = Some(*entry.get()),
                // An unknown execution is always kept, since it makes the whole access unknown.
                Entry::Vacant(_) if self.seen.len() >= COUNTED && footprint.lanes.is_known() => return,
                Entry::Vacant(entry) => {
                    entry.insert(self.seen.len());
                }
            }
        }
        match known {
            Some(index) => self.seen[index].1 += count,
            None => self.seen.push((footprint, count)),
        }
    }

    /// Takes in the footprints that stand for any pass of a loop. They count only where no real pass showed a lane.
    pub fn generalise(&mut self, general: Self) {
        let has_lanes = |(footprint, _): &&(Footprint, u64)| footprint.active != 0;
        if !general.seen.is_empty() && !self.seen.iter().any(|seen| has_lanes(&seen)) {
            *self = general;
            return;
        }
        for (footprint, _) in general.seen.iter().filter(has_lanes) {
            self.is_sample |= !self.seen.iter().any(|(seen, _)| seen.lanes == footprint.lanes);
            self.is_partial |= !self.seen.iter().any(|(seen, _)| seen.has_pattern_of(footprint));
        }
    }
}

impl Footprint {
    /// Whether it has all of the other's lanes, at the same distances from each other.
    fn has_pattern_of(&self, other: &Self) -> bool {
        let offsets = |footprint: &Self| match &footprint.lanes {
            LaneFacts::Absolute(offsets) | LaneFacts::Relative { offsets, .. } => Some(offsets.lanes()),
            _ => None,
        };
        let (Some(own), Some(theirs)) = (offsets(self), offsets(other)) else { return false };
        let mut shifts = members(other.active).map(|lane| own[lane].wrapping_sub(theirs[lane]));
        other.active & !self.active == 0 && shifts.next().is_none_or(|first| shifts.all(|shift| shift == first))
    }

    /// It is equal for footprints that differ only by a move that keeps their cost.
    fn for_cost(&self) -> Self {
        match &self.lanes {
            LaneFacts::Absolute(at) => Self { lanes: LaneFacts::Absolute(from_zero(at, LDS_PERIOD)), ..*self },
            _ => self.clone(),
        }
    }
}
