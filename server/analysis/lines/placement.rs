//! Where a kernel's instructions lie, and what each of those lines costs. A kernel has one placement on its source, and
//! one more for each assembly file that holds it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::cause::Cause;
use super::costs::Kernel;
use crate::gpu::Cycles;
use crate::source::{Chain, FileName, Line, RecordedLine};
use crate::trace::{Code, RowIndex};

#[derive(Debug)]
pub struct Placement {
    /// Marker instructions are in neither of these.
    pub lines: BTreeMap<RecordedLine, LineCost>,
    pub chains: Vec<(Chain, Vec<RowIndex>)>,
    /// Its first line.
    pub home: Option<RecordedLine>,
    /// The lines that each of its functions spans, inlined ones included.
    pub extent: Vec<(FileName, RangeInclusive<Line>)>,
    /// The cost of the instructions without a line, undecoded samples included.
    pub unattributed: Cycles,
    /// The lines of each row in an assembly file, which stand in for its own chain.
    pub assembly: Option<FxHashMap<RowIndex, Chain>>,
}

#[derive(Debug, Default)]
pub struct LineCost {
    /// Every instruction that has the line in its chain.
    pub rows: Vec<RowIndex>,
    pub total: Cycles,
    /// The cost of the instructions whose innermost line this is.
    pub own: Cycles,
}

impl Placement {
    pub fn new(
        code: &Code,
        rows: &[RowIndex],
        causes: &[Cause],
        home: Option<RecordedLine>,
        assembly: Option<FxHashMap<RowIndex, Chain>>,
    ) -> Self {
        let mut chains: Vec<(Chain, Vec<RowIndex>)> = Vec::new();
        let mut positions: FxHashMap<&Chain, usize> = FxHashMap::default();
        let chain_of = |row: RowIndex| assembly.as_ref().map_or(&code.rows[row].chain, |chains| &chains[&row]);
        let placed = Vec::from_iter(rows.iter().copied().filter(|&row| causes[row] != Cause::Instrumentation));
        // Neighbours mostly share their chain, which is slow to hash.
        for run in placed.chunk_by(|&a, &b| chain_of(a) == chain_of(b)) {
            let chain = chain_of(run[0]);
            let position = *positions.entry(chain).or_insert_with(|| {
                chains.push((chain.clone(), Vec::new()));
                chains.len() - 1
            });
            chains[position].1.extend(run);
        }

        let mut lines: BTreeMap<RecordedLine, LineCost> = BTreeMap::new();
        let mut unattributed = Cycles::ZERO;
        for (chain, rows) in &chains {
            let cost: Cycles = rows.iter().map(|&row| code.cost(row)).sum();
            if chain.innermost().is_none() {
                unattributed += cost;
            }
            for (depth, place) in chain.places().enumerate() {
                let line = lines.entry(place.clone()).or_default();
                line.rows.extend(rows);
                line.total += cost;
                line.own += if depth == 0 { cost } else { Cycles::ZERO };
            }
        }
        for line in lines.values_mut() {
            line.rows.sort_unstable();
        }
        Self { extent: extent(&chains), lines, chains, home, unattributed, assembly }
    }

    pub fn in_assembly(&self, row: RowIndex) -> Option<&Chain> {
        self.assembly.as_ref()?.get(&row)
    }

    /// The part of the cost that has a line, of that which a build with line tables could give one.
    pub fn mapped_share(&self, kernel: &Kernel) -> f64 {
        1.0 - (self.unattributed - kernel.undecoded).share_of(kernel.cost - kernel.marker_cost - kernel.undecoded)
    }
}

/// The frames that share a caller and a file lie in one function.
fn extent(chains: &[(Chain, Vec<RowIndex>)]) -> Vec<(FileName, RangeInclusive<Line>)> {
    let mut spans: BTreeMap<(&FileName, Option<&RecordedLine>), (Line, Line)> = BTreeMap::new();
    for (chain, _) in chains {
        let places: Vec<&RecordedLine> = chain.places().collect();
        for (depth, place) in places.iter().enumerate() {
            let span = spans.entry((&place.file, places.get(depth + 1).copied())).or_insert((place.line, place.line));
            *span = (span.0.min(place.line), span.1.max(place.line));
        }
    }
    let mut spans: Vec<_> = spans.into_iter().map(|((file, _), (first, last))| (file.clone(), first, last)).collect();
    spans.sort();
    spans.dedup();
    spans.into_iter().map(|(file, first, last)| (file, first..=last)).collect()
}
