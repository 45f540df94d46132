//! An access of which only groups of lanes are related.

use super::footprint::Distance;
use super::symbolic::known::Known;
use super::symbolic::partition::Partition;
use super::symbolic::value::SymbolKind;
use crate::gpu::{Lanes, members};
use crate::program::metadata::KernelMetadata;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runs {
    /// The lanes of each run, by their first lane.
    pub masks: Vec<u64>,
    /// Each lane's offset from the lowest address of its run.
    pub offsets: Lanes,
    /// The bytes of a run, if all runs are as long and have no gaps.
    pub bytes: Option<u64>,
    /// From one lane to the next within a run, if that is always the same.
    pub stride: Option<i64>,
    pub spacing: Spacing,
    /// The index in its workgroup of the wave that this describes.
    pub wave: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// Each run starts `factor * value + plus` bytes after the one before. The value is set at run time,
    /// and is this argument if it is one.
    Even {
        factor: i64,
        plus: i64,
        argument: Option<Argument>,
    },
    /// It follows from values that are set at run time, in some other way.
    Runtime,
    Unknown(SymbolKind),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Of the word in question, within all arguments.
    pub offset: u32,
    /// Counted from 1, if the code object lists the arguments and the word is the start of one.
    pub number: Option<usize>,
    pub name: Option<String>,
}

pub struct RunFacts<'a> {
    pub offsets: &'a Known,
    pub classes: &'a Partition,
    pub distance: &'a Distance,
    pub active: u64,
}

impl Runs {
    pub fn new(
        facts: &RunFacts<'_>,
        width: u32,
        wave_size: usize,
        wave: u32,
        metadata: Option<&KernelMetadata>,
    ) -> Self {
        let mut masks: Vec<u64> = Vec::new();
        let mut rest = facts.active;
        while let Some(first) = members(rest).next() {
            let same = members(rest).filter(|&lane| facts.classes.class(lane) == facts.classes.class(first));
            masks.push(same.fold(0, |mask, lane| mask | 1 << lane));
            rest &= !masks[masks.len() - 1];
        }
        let offset = |lane: usize| i64::from(facts.offsets.lane(lane).cast_signed());
        let lowest: Vec<i64> = masks.iter().map(|&mask| members(mask).map(offset).min().unwrap_or(0)).collect();
        let run_of = |lane: usize| masks.iter().position(|mask| mask >> lane & 1 == 1);
        let offsets =
            Lanes::new(wave_size, facts.active, |lane| offset(lane).abs_diff(lowest[run_of(lane).unwrap_or(0)]));

        let neighbours = members(facts.active & facts.active >> 1).filter(|&lane| run_of(lane) == run_of(lane + 1));
        let spacing = match facts.distance {
            Distance::Multiple { factors, of } => {
                let factor = |mask: u64| i64::from(factors.lane(mask.trailing_zeros() as usize).cast_signed());
                let mut starts: Vec<(i64, i64)> = masks.iter().map(|&mask| factor(mask)).zip(lowest).collect();
                starts.sort_unstable();
                match the_same(starts.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1))) {
                    Some((factor, plus)) => Spacing::Even { factor, plus, argument: Argument::new(*of, metadata) },
                    None => Spacing::Runtime,
                }
            }
            Distance::Runtime => Spacing::Runtime,
            Distance::Unknown(cause) => Spacing::Unknown(*cause),
        };
        Self {
            bytes: the_same(masks.iter().map(|&mask| gapless_bytes(&offsets, mask, width))).flatten(),
            stride: the_same(neighbours.map(|lane| offset(lane + 1) - offset(lane))),
            masks,
            offsets,
            spacing,
            wave,
        }
    }

    /// Whether the distance between the runs is a matter of run-time values alone.
    pub fn is_symbolic(&self) -> bool {
        !matches!(self.spacing, Spacing::Unknown(_))
    }

    /// Whether no lane lies in the same run as the next.
    pub fn separates_neighbours(&self) -> bool {
        self.masks.iter().all(|mask| mask & mask >> 1 == 0)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |runs: &Self| (runs.masks.len(), runs.bytes, runs.stride, runs.is_symbolic());
        kind(self) == kind(other) && (!self.is_symbolic() || self.spacing == other.spacing)
    }
}

impl Argument {
    fn new(cause: SymbolKind, metadata: Option<&KernelMetadata>) -> Option<Self> {
        let SymbolKind::Argument(offset) = cause else { return None };
        let arguments = metadata.map_or(&[][..], |metadata| &metadata.arguments);
        let index = arguments.iter().position(|argument| argument.offset == offset);
        if index.is_some_and(|index| arguments[index].is_hidden()) {
            return None;
        }
        // The start of a struct is only its first field.
        let index = index.filter(|&index| arguments[index].size <= 8);
        Some(Self {
            offset,
            number: index.map(|index| index + 1),
            name: index.and_then(|index| arguments[index].name.clone()),
        })
    }
}

/// The value of all items, if there are any and they are equal.
fn the_same<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

fn gapless_bytes(offsets: &Lanes, run: u64, width: u32) -> Option<u64> {
    let mut starts: Vec<u64> = offsets.among(run).map(|(_, offset)| offset).collect();
    starts.sort_unstable();
    let is_gapless = starts.windows(2).all(|pair| pair[1] - pair[0] <= width.into());
    is_gapless.then_some(starts.last()? + u64::from(width))
}
