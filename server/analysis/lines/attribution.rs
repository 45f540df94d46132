//! Gives each inline chain the one line that answers for it, so that a list of hot lines counts
//! every instruction once.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::placement::Placement;
use crate::source::{FileName, Line, RecordedLine, path};
use crate::trace::RowIndex;

/// Which lines are reached from more than one place, in any of some kernels.
#[derive(Default)]
pub struct Callers<'a>(FxHashMap<&'a RecordedLine, Option<u64>>);

impl<'a> Callers<'a> {
    pub fn new(placements: impl IntoIterator<Item = &'a Placement>) -> Self {
        let mut callers = FxHashMap::default();
        for (chain, _) in placements.into_iter().flat_map(|placement| &placement.chains) {
            let mut outer = FxHasher::default();
            for place in chain.places().rev() {
                let known = callers.entry(place).or_insert(Some(outer.finish()));
                *known = known.filter(|&known| known == outer.finish());
                (path::file_name(&place.file), place.line).hash(&mut outer);
            }
        }
        Self(callers)
    }

    fn is_shared(&self, place: &RecordedLine) -> bool {
        self.0.get(place) == Some(&None)
    }
}

/// The lines that each call has inlined into a kernel.
struct Inlined<'a>(FxHashMap<(&'a RecordedLine, &'a FileName), BTreeSet<Line>>);

impl<'a> Inlined<'a> {
    fn new(placement: &'a Placement) -> Self {
        let mut lines: FxHashMap<_, BTreeSet<Line>> = FxHashMap::default();
        for (chain, _) in &placement.chains {
            for (place, caller) in chain.places().zip(chain.places().skip(1)) {
                lines.entry((caller, &place.file)).or_default().insert(place.line);
            }
        }
        Self(lines)
    }

    /// An accessor such as `load(matrix, row, col)` is as good as its arguments. Its other callers
    /// may lie in kernels that were not traced.
    fn is_one_liner(&self, place: &'a RecordedLine, caller: &'a RecordedLine) -> bool {
        let is_apart = |line: &Line| *line == place.line || line.get().abs_diff(place.line.get()) > 2;
        self.0.get(&(caller, &place.file)).is_some_and(|lines| lines.len() <= 3 && lines.iter().all(is_apart))
    }
}

#[derive(Clone, Debug)]
pub struct Attribution {
    pub place: RecordedLine,
    /// Sorted.
    pub rows: Vec<RowIndex>,
    /// Its chains have no line of the user's.
    pub is_system: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Attributions {
    pub all: Vec<Attribution>,
    by_row: FxHashMap<RowIndex, usize>,
}

impl Attributions {
    pub fn new(placement: &Placement, callers: &Callers<'_>, is_system: &dyn Fn(&FileName) -> bool) -> Self {
        let mut rows: BTreeMap<(&RecordedLine, bool), Vec<RowIndex>> = BTreeMap::new();
        let inlined = Inlined::new(placement);
        for (chain, own) in &placement.chains {
            // The call site that makes the difference. There is none when the chain lies wholly in system headers.
            let mut frames = chain.places().zip(chain.places().skip(1)).filter(|(place, _)| !is_system(&place.file));
            let inner =
                frames.find(|(place, caller)| !callers.is_shared(place) && !inlined.is_one_liner(place, caller));
            let site = inner.map(|(place, _)| place).or_else(|| chain.places().rfind(|place| !is_system(&place.file)));
            if let Some(place) = site.or(chain.outermost()) {
                rows.entry((place, site.is_none())).or_default().extend(own);
            }
        }
        let attributions: Vec<Attribution> = rows
            .into_iter()
            .map(|((place, is_system), mut rows)| {
                rows.sort_unstable();
                Attribution { place: place.clone(), rows, is_system }
            })
            .collect();
        let by_row = attributions
            .iter()
            .enumerate()
            .flat_map(|(index, attribution)| attribution.rows.iter().map(move |&row| (row, index)))
            .collect();
        Self { all: attributions, by_row }
    }

    pub fn of(&self, row: RowIndex) -> Option<&Attribution> {
        self.by_row.get(&row).map(|&index| &self.all[index])
    }
}
