//! The instructions that waves executed, in order. Most waves of a kernel take the same path, so each
//! distinct one is kept once, as runs of consecutive rows.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::trace::RowIndex;

/// Only the start of a longer path is kept.
pub const PATH_INSTRUCTIONS: usize = 100_000;
/// How many distinct paths are kept for one kernel.
pub const DISTINCT_PATHS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct WavePath {
    runs: Vec<Range<u32>>,
    length: usize,
}

/// The first row, which tells the kernel, and a hash of the rest.
pub type PathId = (RowIndex, u64);

#[derive(Clone, Debug, Default)]
pub struct Paths(BTreeMap<PathId, WavePath>);

impl WavePath {
    pub fn push(&mut self, row: RowIndex) {
        self.push_run(row, 1);
    }

    /// Adds consecutive rows.
    #[inline]
    pub fn push_run(&mut self, first: RowIndex, count: usize) {
        let count = count.min(PATH_INSTRUCTIONS - self.length);
        let run = first as u32..(first + count) as u32;
        match self.runs.last_mut() {
            _ if count == 0 => {}
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.runs.push(run),
        }
        self.length += count;
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// The runs of consecutive rows that make up its first `length` instructions.
    pub fn first_runs(&self, length: usize) -> Vec<Range<u32>> {
        let mut room = length;
        let cut = |run: &Range<u32>| {
            let kept = run.len().min(room);
            room -= kept;
            (kept > 0).then_some(run.start..run.start + kept as u32)
        };
        self.runs.iter().map_while(cut).collect()
    }

    /// The pairs of rows that follow each other, without the repeats of loops and in no order.
    pub fn distinct_steps(&self) -> impl Iterator<Item = (RowIndex, RowIndex)> {
        let runs: FxHashSet<&Range<u32>> = self.runs.iter().collect();
        let jumps: FxHashSet<(u32, u32)> = self.runs.windows(2).map(|pair| (pair[0].end - 1, pair[1].start)).collect();
        let within = runs.into_iter().flat_map(|run| (run.start + 1..run.end).map(|row| (row - 1, row)));
        within.chain(jumps).map(|(from, to)| (from as RowIndex, to as RowIndex))
    }

    /// The rows without the repeats of loops, in no order.
    pub fn distinct_rows(&self) -> impl Iterator<Item = RowIndex> {
        let runs: FxHashSet<&Range<u32>> = self.runs.iter().collect();
        runs.into_iter().flat_map(|run| run.start as RowIndex..run.end as RowIndex)
    }

    pub fn rows(&self) -> impl Iterator<Item = RowIndex> + Clone {
        self.runs.iter().flat_map(|run| run.start as RowIndex..run.end as RowIndex)
    }
}

impl Paths {
    pub fn add(&mut self, path: WavePath) -> PathId {
        let id = (path.rows().next().unwrap_or(0), FxBuildHasher.hash_one(&path));
        self.insert(id, path);
        id
    }

    pub fn absorb(&mut self, other: Self) {
        for (id, path) in other.0 {
            self.insert(id, path);
        }
    }

    /// `None` for a path past the limit.
    pub fn get(&self, id: PathId) -> Option<&WavePath> {
        self.0.get(&id)
    }

    /// The smallest hashes are kept, so that the order in which waves are read makes no difference.
    fn insert(&mut self, id: PathId, path: WavePath) {
        self.0.entry(id).or_insert(path);
        let surplus = self.0.range((id.0, 0)..=(id.0, u64::MAX)).nth(DISTINCT_PATHS).map(|(id, _)| *id);
        if let Some(surplus) = surplus {
            self.0.remove(&surplus);
        }
    }
}
