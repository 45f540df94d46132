//! Gives each inline chain the one line that answers for it, so that a list of hot lines counts
//! every instruction once.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::costs::Kernel;
use crate::capture::RowIndex;
use crate::source::{Chain, FileName, Place, path};

/// Which lines are reached from more than one place, in any of some kernels.
#[derive(Default)]
pub struct Callers<'a>(FxHashMap<&'a Place, Option<u64>>);

impl<'a> Callers<'a> {
    pub fn new(kernels: impl IntoIterator<Item = &'a Kernel>) -> Self {
        let mut callers = FxHashMap::default();
        for (chain, _) in kernels.into_iter().flat_map(|kernel| &kernel.chains) {
            let mut outer = FxHasher::default();
            for place in chain.places().rev() {
                let known = callers.entry(place).or_insert(Some(outer.finish()));
                *known = known.filter(|&known| known == outer.finish());
                (path::file_name(&place.file), place.line).hash(&mut outer);
            }
        }
        Self(callers)
    }

    /// The call site that makes the difference: the innermost line of the user's own that no other
    /// caller shares. `None` for a chain that lies wholly in system headers.
    pub fn site<'c>(&self, chain: &'c Chain, is_system: &dyn Fn(&FileName) -> bool) -> Option<&'c Place> {
        let own = || chain.places().filter(|place| !is_system(&place.file));
        own().find(|place| self.0.get(place) != Some(&None)).or_else(|| own().next_back())
    }
}

#[derive(Clone, Debug)]
pub struct Spot {
    pub place: Place,
    /// Sorted.
    pub rows: Vec<RowIndex>,
    /// Its chains have no line of the user's.
    pub is_system: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Spots {
    pub spots: Vec<Spot>,
    by_row: FxHashMap<RowIndex, usize>,
}

impl Spots {
    pub fn new(kernel: &Kernel, callers: &Callers<'_>, is_system: &dyn Fn(&FileName) -> bool) -> Self {
        let mut rows: BTreeMap<(&Place, bool), Vec<RowIndex>> = BTreeMap::new();
        for (chain, own) in &kernel.chains {
            let site = callers.site(chain, is_system);
            if let Some(place) = site.or(chain.outermost()) {
                rows.entry((place, site.is_none())).or_default().extend(own);
            }
        }
        let spots: Vec<Spot> = rows
            .into_iter()
            .map(|((place, is_system), mut rows)| {
                rows.sort_unstable();
                Spot { place: place.clone(), rows, is_system }
            })
            .collect();
        let by_row =
            spots.iter().enumerate().flat_map(|(index, spot)| spot.rows.iter().map(move |&row| (row, index))).collect();
        Self { spots, by_row }
    }

    pub fn of(&self, row: RowIndex) -> Option<&Spot> {
        self.by_row.get(&row).map(|&index| &self.spots[index])
    }
}
