//! Each piece of a struct alone looks strided. The compiler splits a struct that is wider than an instruction, and
//! tracing keeps all its fields apart. This puts together the pieces that lie side by side in every lane.

use super::measure::AccessCost;
use super::tally::Execution;
use crate::gpu::{AccessKind, Space, lds};

/// The widest instruction.
const INSTRUCTION: i64 = lds::WIDEST as i64;
/// Up to this many adjoining bytes a lane are one struct. More are a walk along a row, which a
/// normal build makes one instruction at a time.
const STRUCT: i64 = 64;
const MOST_MEMBERS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub site: usize,
    /// Bytes from the addresses of the bundle's first block.
    pub start: i64,
    pub end: i64,
    /// This counts the block alone.
    pub cost: AccessCost,
}

#[derive(Debug)]
pub struct Bundle {
    pub kind: AccessKind,
    pub first: Execution,
    pub members: Vec<Member>,
}

impl Bundle {
    pub fn new(kind: AccessKind, site: usize, width: u32, first: Execution) -> Self {
        Self { kind, members: vec![Member { site, start: 0, end: width.into(), cost: first.cost }], first }
    }

    /// Takes the block if it lies near the members without overlapping one.
    pub fn admit(&mut self, site: usize, width: u32, execution: &Execution) -> bool {
        let near = |start: &i64| self.members.iter().any(|member| member.start.abs_diff(*start) <= STRUCT as u64);
        let Some(start) = self.first.lanes.distance_to(&execution.lanes).filter(near) else { return false };
        let end = start + i64::from(width);
        let fits = self.members.len() < MOST_MEMBERS
            && self.members.iter().all(|member| end <= member.start || member.end <= start);
        if fits {
            self.members.push(Member { site, start, end, cost: execution.cost });
        }
        fits
    }

    /// Puts the members in address order, and gives the lengths of the runs that are one access each.
    pub fn split(&mut self) -> Vec<usize> {
        if self.members.len() == 1 {
            return vec![1];
        }
        self.members.sort_by_key(|member| member.start);
        // A lane's bytes stop where the next lane's begin. Beyond that lies a stencil, not a struct.
        let mut buffer = [0; 64];
        let gaps = self.first.lanes.sorted(&mut buffer).windows(2).map(|pair| pair[1] - pair[0]);
        let room = gaps.filter(|&gap| gap > 0).fold(STRUCT as u64, u64::min).cast_signed();

        let mut lengths = Vec::new();
        let close = |a: &Member, b: &Member| a.end == b.start || b.end - a.start <= INSTRUCTION;
        for mut rest in self.members.chunk_by(close) {
            let most = room.min(if span(rest) <= STRUCT { STRUCT } else { INSTRUCTION });
            while !rest.is_empty() {
                let is_one = |&length: &usize| span(&rest[..length]) <= most && self.is_one_access(&rest[..length]);
                let length = (2..=rest.len().min(most as usize)).rev().find(is_one).unwrap_or(1);
                lengths.push(length);
                rest = &rest[length..];
            }
        }
        lengths
    }

    fn is_one_access(&self, run: &[Member]) -> bool {
        let bytes = span(run);
        let whole = run.windows(2).all(|pair| pair[0].end == pair[1].start);
        if self.kind.space != Space::Lds {
            return whole || bytes <= INSTRUCTION;
        }
        let alignment = u64::from(lds::alignment(bytes as u32));
        let aligned = |(_, address): (usize, u64)| address.wrapping_add_signed(run[0].start) % alignment == 0;
        whole && matches!(bytes, 2 | 4 | 8 | 12 | 16) && self.first.lanes.active().all(aligned)
    }
}

/// From the first member's start to the last one's end.
pub fn span(run: &[Member]) -> i64 {
    run[run.len() - 1].end - run[0].start
}
