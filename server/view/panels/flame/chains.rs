//! The costliest frames of a kernel's inline chains.
//!
//! Deep templates give a tree with many times more frames than instructions, so it is never built whole. It
//! grows from the root, the costliest frame first, and a frame's chains are sorted into callees only once the
//! frame is taken.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::Timing;
use crate::gpu::Cycles;
use crate::source::{Chain, RecordedLine};
use crate::trace::{Job, RowIndex};

#[derive(Default)]
pub struct Frames<'a> {
    /// The costliest first.
    pub all: Vec<Frame<'a>>,
    pub outermost: Vec<usize>,
    /// Some frames are left out. Their cost is still in their callers'.
    pub is_cut: bool,
}

pub struct Frame<'a> {
    pub place: &'a RecordedLine,
    /// With all that lies below it.
    pub cost: Cycles,
    pub cause: Cause,
    pub costliest: Option<RowIndex>,
    pub callees: Vec<usize>,
}

/// A chain with its instructions.
#[derive(Clone, Copy)]
struct Strand<'a> {
    chain: &'a Chain,
    rows: &'a [RowIndex],
    cost: Cycles,
}

/// The order in which frames are taken: by cost, then the outer one, then by caller and line.
type Rank<'a> = (Reverse<Cycles>, usize, Option<usize>, &'a RecordedLine);

/// Some chains, each with some of its instructions.
pub type Chains<'a> = Vec<(&'a Chain, Vec<RowIndex>)>;

/// At most `most` frames, or fewer once `job` is cancelled.
pub fn costliest<'a>(timing: Timing<'_>, chains: &'a Chains<'a>, most: usize, job: &Job) -> Frames<'a> {
    let mut strands = Vec::new();
    for (chain, rows) in chains {
        let cost: Cycles = rows.iter().map(|&row| timing.code.cost(row)).sum();
        if cost > Cycles::ZERO {
            strands.push(Strand { chain, rows, cost });
        }
    }
    let mut waiting = BTreeMap::new();
    offer_callees(&mut waiting, strands, 0, None);
    let mut frames = Frames::default();
    while frames.all.len() < most && !job.is_cancelled() {
        let Some(((Reverse(cost), depth, caller, place), strands)) = waiting.pop_first() else { break };
        let mut split = Split::default();
        for &row in strands.iter().flat_map(|strand| strand.rows) {
            timing.add_causes(row, &mut split);
        }
        let Some(&(cause, _)) = split.ranked().first() else { continue };
        let index = frames.all.len();
        let rows = strands.iter().flat_map(|strand| strand.rows).copied();
        let costliest = rows.max_by_key(|&row| timing.code.cost(row));
        frames.all.push(Frame { place, cost, cause, costliest, callees: Vec::new() });
        match caller {
            Some(caller) => frames.all[caller].callees.push(index),
            None => frames.outermost.push(index),
        }
        offer_callees(&mut waiting, strands, depth + 1, Some(index));
    }
    frames.is_cut = !waiting.is_empty();
    frames
}

fn offer_callees<'a>(
    waiting: &mut BTreeMap<Rank<'a>, Vec<Strand<'a>>>,
    strands: Vec<Strand<'a>>,
    depth: usize,
    caller: Option<usize>,
) {
    let mut callees: BTreeMap<&RecordedLine, Vec<Strand<'_>>> = BTreeMap::new();
    for strand in strands {
        if let Some(place) = strand.chain.places().nth_back(depth) {
            callees.entry(place).or_default().push(strand);
        }
    }
    for (place, strands) in callees {
        let cost = strands.iter().map(|strand| strand.cost).sum();
        waiting.insert((Reverse(cost), depth, caller, place), strands);
    }
}
