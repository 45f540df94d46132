//! Looks for a change of layout that removes a bank conflict, by trying each on the kept addresses.

use std::ops::Range;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::measure::{AccessModel, CostRule};
use super::pattern::Pattern;
use super::tally::AccessTally;
use crate::gpu::{Family, Lanes, lds};

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LayoutChange {
    Padding {
        row: u64,
        pad: u64,
    },
    /// Chunk `c` of row `r` moves to chunk `c ^ (r / every % ways)`.
    Swizzle {
        row: u64,
        chunk: u64,
        ways: u64,
        every: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayoutFix {
    pub change: LayoutChange,
    /// Other accesses touch the array, and none of them gets worse.
    pub shared: bool,
    /// How many distinct executions it was checked on, when there were more than were kept.
    pub sampled: Option<usize>,
    /// Loads that write straight into LDS must follow the new layout too, and were not checked.
    pub needs_new_fills: bool,
    /// There are LDS accesses whose addresses are unknown.
    pub has_unchecked_accesses: bool,
}

/// All that is known of a kernel's use of LDS, which a fix must not make worse.
pub struct LdsLayout<'a> {
    pub family: Family,
    pub accesses: Vec<&'a AccessTally>,
    /// Recorded addresses may come from data, and so pass a check by luck. Derived ones cannot.
    pub may_follow_data: bool,
    /// The most bytes per lane that a load writes straight into LDS. Such lanes fill it without gaps, so
    /// padding cannot go between rows, and a swizzle cannot move anything smaller.
    pub fill_bytes: Option<u64>,
    /// Some LDS accesses have unknown addresses, and so are missing here.
    pub is_partial: bool,
    /// Whether a change from a base makes none of an array's accesses worse. Each of its conflicts asks the same.
    pub harmless: DashMap<Trial, bool, FxBuildHasher>,
}

type Trial = (LayoutChange, u64, Range<u64>);

impl<'a> LdsLayout<'a> {
    pub fn recorded(family: Family, accesses: Vec<&'a AccessTally>) -> Self {
        Self {
            family,
            accesses,
            may_follow_data: true,
            fill_bytes: None,
            is_partial: false,
            harmless: DashMap::default(),
        }
    }
}

impl LayoutChange {
    fn row(self) -> u64 {
        let (Self::Padding { row, .. } | Self::Swizzle { row, .. }) = self;
        row
    }

    /// The cost of an execution in the new layout. The halves of a paired access move apart, as the compiler
    /// would move them, while bytes that adjoin must stay together.
    fn extra_cycles(self, base: u64, model: &AccessModel, lanes: &Lanes) -> Option<u32> {
        let CostRule::Banks(rules) = &model.rule else { return None };
        let mut extra = 0;
        for (piece, rule) in model.pieces.iter().zip(rules) {
            let stretch = model.footprint.iter().find(|stretch| stretch.contains(&piece.start))?;
            let moved =
                self.apply(base, stretch.len() as u64, &lanes.map(|address| address + u64::from(stretch.start)))?;
            extra += rule.cost(&moved.map(|address| address + u64::from(piece.start - stretch.start))).extra;
        }
        Some(extra)
    }

    /// The new addresses, unless a lane's bytes would be torn apart.
    fn apply(self, base: u64, extent: u64, lanes: &Lanes) -> Option<Lanes> {
        let (Self::Padding { row: unit, .. } | Self::Swizzle { chunk: unit, .. }) = self;
        lanes.active().all(|(_, address)| (address - base) % unit + extent <= unit).then(|| {
            lanes.map(|address| match self {
                Self::Padding { row, pad } => address + (address - base) / row * pad,
                Self::Swizzle { row, chunk, ways, every } => {
                    let index = (address - base) / row;
                    let column = (address - base) % row;
                    address - column + (column ^ (index / every % ways * chunk))
                }
            })
        })
    }
}

/// `conflicted` are the copies of one access.
pub(super) fn find(pattern: Pattern, conflicted: &[&AccessTally], layout: &LdsLayout<'_>) -> Option<LayoutFix> {
    let family = layout.family;
    let all = &layout.accesses;
    let is_own = |tally: &AccessTally| conflicted.iter().any(|own| std::ptr::eq(*own, tally));
    let reach = array(conflicted, all);
    let others: Vec<&AccessTally> =
        all.iter().copied().filter(|tally| overlap(&tally.reach, &reach) && !is_own(tally)).collect();
    let sharers = || conflicted.iter().chain(&others);
    let CostRule::Banks(rules) = &conflicted[0].model.rule else { return None };
    // Addresses that depend on data could pass by luck, and they do not repeat.
    let repeats = |tally: &&AccessTally| tally.complete && tally.totals.executions >= 2 * tally.sample.len() as u64;
    let checkable = sharers().all(|tally| matches!(tally.model.rule, CostRule::Banks(_)))
        && (!layout.may_follow_data || pattern != Pattern::Scattered || conflicted.iter().all(repeats))
        && reach.end <= lds::capacity(family);
    if !checkable {
        return None;
    }

    let alignment = sharers().map(|tally| tally.model.widest_alignment()).max()?;
    let stretches = sharers().flat_map(|tally| &tally.model.footprint).map(|stretch| stretch.len() as u64);
    let widest = stretches.chain(layout.fill_bytes).max()?;
    let spare = lds::capacity(family) - all.iter().map(|tally| tally.reach.end).max()?.min(lds::capacity(family));
    let span = rules.iter().map(|rule| rule.banks * lds::WORD).max()?;
    let rows = row_lengths(pattern).filter(|&row| row > widest && row <= lds::capacity(family));
    let paddings = (alignment..span).step_by(alignment as usize).flat_map(|pad| {
        let fits = move |&row: &u64| 2 * pad <= row && (reach.end - reach.start).div_ceil(row) * pad <= spare;
        rows.clone().filter(fits).map(move |row| LayoutChange::Padding { row, pad })
    });
    let swizzles = rows.clone().chain([span]).flat_map(|row| swizzles(row, widest.next_power_of_two()));

    let confirmed = |change: LayoutChange, base: u64| {
        let passes = |tally: &&AccessTally, own: bool| {
            tally.kept().all(|execution| {
                let allowed = if own { 0 } else { execution.cost.banks.map_or(0, |cost| cost.extra) };
                change.extra_cycles(base, &tally.model, &execution.lanes).is_some_and(|extra| extra <= allowed)
            })
        };
        // What frees these accesses of conflicts makes them no worse, so the rest of the answer holds for the array.
        let is_harmless = || others.iter().all(|tally| passes(tally, false));
        conflicted.iter().all(|tally| passes(tally, true))
            && *layout.harmless.entry((change, base, reach.clone())).or_insert_with(is_harmless)
    };
    // The traced waves need not have touched the array's first element.
    let bases = |change: LayoutChange| [reach.start, reach.start - reach.start % change.row()];
    let paddings = paddings.filter(|_| layout.fill_bytes.is_none());
    let change =
        paddings.chain(swizzles).find(|&change| bases(change).into_iter().any(|base| confirmed(change, base)))?;
    let sampled = sharers().any(|tally| !tally.complete).then(|| sharers().map(|tally| tally.kept().count()).sum());
    Some(LayoutFix {
        change,
        shared: !others.is_empty(),
        sampled,
        needs_new_fills: layout.fill_bytes.is_some(),
        has_unchecked_accesses: layout.is_partial,
    })
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The addresses of the access, and of every access that overlaps them in turn.
fn array(conflicted: &[&AccessTally], all: &[&AccessTally]) -> Range<u64> {
    let join = |a: Range<u64>, tally: &&AccessTally| a.start.min(tally.reach.start)..a.end.max(tally.reach.end);
    let mut reach = conflicted.iter().fold(conflicted[0].reach.clone(), join);
    loop {
        let wider = all.iter().filter(|tally| overlap(&tally.reach, &reach)).fold(reach.clone(), join);
        if wider == reach {
            return reach;
        }
        reach = wider;
    }
}

/// The distances in a pattern that may be the length of the array's rows, longest first.
fn row_lengths(pattern: Pattern) -> impl Iterator<Item = u64> + Clone {
    let pitch = if let Pattern::Rows { pitch, .. } = pattern { pitch.unsigned_abs() } else { 0 };
    let stride = pattern.stride().map_or(0, i64::unsigned_abs);
    [stride.max(pitch), stride.min(pitch)].into_iter()
}

/// The simplest first.
fn swizzles(row: u64, smallest_chunk: u64) -> impl Iterator<Item = LayoutChange> {
    let powers = |from: u64, to: u64| (0..8).map(move |shift| from << shift).take_while(move |&power| power <= to);
    powers(1, 8).flat_map(move |every| {
        powers(smallest_chunk, 128).flat_map(move |chunk| {
            let divides = move |ways: &u64| row.is_multiple_of(ways * chunk);
            powers(2, 64).filter(divides).map(move |ways| LayoutChange::Swizzle { row, chunk, ways, every })
        })
    })
}
