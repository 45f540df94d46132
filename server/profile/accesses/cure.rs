//! Looks for a change of layout that removes a bank conflict, by trying each on the kept addresses.

use std::ops::Range;

use super::tally::Tally;
use super::{Model, Pattern};
use crate::gpu::{Family, Lanes, lds};

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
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
pub struct Cure {
    pub change: Change,
    /// Other accesses touch the array, and none of them gets worse.
    pub shared: bool,
    /// How many distinct executions it was checked on, when there were more than were kept.
    pub sampled: Option<usize>,
}

impl Change {
    fn row(self) -> u64 {
        let (Self::Padding { row, .. } | Self::Swizzle { row, .. }) = self;
        row
    }

    /// The new addresses, unless a lane's bytes would be torn apart.
    fn apply(self, base: u64, extent: u64, lanes: &Lanes) -> Option<Lanes> {
        let (Self::Padding { row: unit, .. } | Self::Swizzle { chunk: unit, .. }) = self;
        lanes.active().all(|(_, address)| (address - base) % unit + extent <= unit).then(|| {
            lanes.map(|address| match self {
                Self::Padding { row, pad } => address + (address - base) / row * pad,
                Self::Swizzle { row, chunk, ways, every } => {
                    let (index, column) = ((address - base) / row, (address - base) % row);
                    address - column + (column ^ (index / every % ways * chunk))
                }
            })
        })
    }
}

/// `conflicted` are the copies of one access, and `all` are the kernel's LDS tallies.
pub(super) fn find(family: Family, pattern: Pattern, conflicted: &[&Tally], all: &[&Tally]) -> Option<Cure> {
    let is_own = |tally: &Tally| conflicted.iter().any(|own| std::ptr::eq(*own, tally));
    let reach = array(conflicted, all);
    let others: Vec<&Tally> =
        all.iter().copied().filter(|tally| overlap(&tally.reach, &reach) && !is_own(tally)).collect();
    let sharers = || conflicted.iter().chain(&others);
    let Model::Banks(rules) = &conflicted[0].ruler.model else { return None };
    // Addresses that depend on data could pass by luck, and they do not repeat.
    let repeats = |tally: &&Tally| tally.complete && tally.totals.executions >= 2 * tally.sample.len() as u64;
    let checkable = sharers().all(|tally| matches!(tally.ruler.model, Model::Banks(_)))
        && (pattern != Pattern::Scattered || conflicted.iter().all(repeats))
        && reach.end <= lds::capacity(family);
    if !checkable {
        return None;
    }

    let alignment = sharers().map(|tally| tally.ruler.widest_alignment()).max()?;
    let widest = sharers().map(|tally| u64::from(tally.ruler.extent())).max()?;
    let spare = lds::capacity(family) - all.iter().map(|tally| tally.reach.end).max()?.min(lds::capacity(family));
    let span = rules.iter().map(|rule| rule.banks * lds::WORD).max()?;
    let rows = row_lengths(pattern).filter(|&row| row > widest && row <= lds::capacity(family));
    let paddings = (alignment..span).step_by(alignment as usize).flat_map(|pad| {
        let fits = move |&row: &u64| 2 * pad <= row && (reach.end - reach.start).div_ceil(row) * pad <= spare;
        rows.clone().filter(fits).map(move |row| Change::Padding { row, pad })
    });
    let swizzles = rows.clone().chain([span]).flat_map(|row| swizzles(row, widest.next_power_of_two()));

    let confirmed = |change: Change, base: u64| {
        let passes = |tally: &&Tally, own: bool| {
            tally.kept().all(|execution| {
                let moved = change.apply(base, tally.ruler.extent().into(), &execution.lanes);
                let allowed = if own { 0 } else { execution.measure.banks.map_or(0, |cost| cost.extra) };
                moved.and_then(|lanes| tally.ruler.bank_cost(&lanes)).is_some_and(|cost| cost.extra <= allowed)
            })
        };
        conflicted.iter().all(|tally| passes(tally, true)) && others.iter().all(|tally| passes(tally, false))
    };
    // The traced waves need not have touched the array's first element.
    let bases = |change: Change| [reach.start, reach.start - reach.start % change.row()];
    let change =
        paddings.chain(swizzles).find(|&change| bases(change).into_iter().any(|base| confirmed(change, base)))?;
    let sampled = sharers().any(|tally| !tally.complete).then(|| sharers().map(|tally| tally.kept().count()).sum());
    Some(Cure { change, shared: !others.is_empty(), sampled })
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The addresses of the access, and of every access that overlaps them in turn.
fn array(conflicted: &[&Tally], all: &[&Tally]) -> Range<u64> {
    let join = |a: Range<u64>, tally: &&Tally| a.start.min(tally.reach.start)..a.end.max(tally.reach.end);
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
fn swizzles(row: u64, smallest_chunk: u64) -> impl Iterator<Item = Change> {
    let powers = |from: u64, to: u64| (0..8).map(move |shift| from << shift).take_while(move |&power| power <= to);
    powers(1, 8).flat_map(move |every| {
        powers(smallest_chunk, 128).flat_map(move |chunk| {
            let divides = move |ways: &u64| row.is_multiple_of(ways * chunk);
            powers(2, 64).filter(divides).map(move |ways| Change::Swizzle { row, chunk, ways, every })
        })
    })
}
