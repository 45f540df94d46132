//! A kernel's instructions. This works with no line information at all.

pub mod facts;
mod follow;
mod notes;
mod outline;
mod table;
pub mod terminal;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use self::facts::Facts;
pub use self::facts::row_at;
use self::follow::Followed;
use self::outline::{Entry, outline};
use self::table::Table;
use crate::analysis::lines::cause::Cause;
use crate::gpu::{Address, Cycles};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{clip, count, percent};
use crate::trace::RowIndex;
use crate::view::reports::summary;
use crate::view::subject::Subject;
use crate::view::words::labels;
use crate::view::{View, accesses, results};

/// An editor is sent this many rows around the one that it opens at.
const MOST_ROWS: usize = 5_000;

results! {
    #[cfg_attr(test, ts(concrete(L = ())))]
    pub struct Listing<L> {
        pub title: String,
        pub kernel: String,
        pub subject: Subject,
        pub rows: Vec<ListingRow<L>>,
        /// The row that names the columns.
        pub header: usize,
        pub focus: usize,
        /// The `index` of each hot instruction of the whole kernel, ascending.
        pub hot: Vec<usize>,
    }

    #[derive(Default)]
    #[cfg_attr(test, ts(concrete(L = ())))]
    pub struct ListingRow<L> {
        pub text: String,
        /// The instruction alone. A heading has none.
        pub instruction: Option<String>,
        /// What the row says about the instruction, such as `waits for global load at 0x1928`.
        pub notes: Vec<String>,
        /// Its position among the kernel's instructions.
        pub index: Option<usize>,
        /// The `index` of the instruction that the row points to, or of the nearest one that it stands for.
        pub target: Option<usize>,
        /// Its recorded line, such as `gemm.hip:88`, which is known even without a `location`.
        pub source: Option<String>,
        pub heat: u8,
        pub current: bool,
        #[cfg_attr(test, ts(type = "Location | null"))]
        pub location: L,
        pub vaddr: Option<u64>,
        /// Whether it is an access, whose lanes can be asked for by `vaddr`.
        pub has_lanes: bool,
    }
}

/// What a listing opens at. The first of these that is given counts.
#[derive(Default)]
pub struct Aim {
    /// The instructions of an earlier listing, and a position among them. `index` then says where that one was.
    pub earlier: Option<(Vec<String>, usize)>,
    /// A position among the kernel's instructions.
    pub index: Option<usize>,
    pub vaddr: Option<Address>,
    /// A line's name, such as `gemm.hip:88`.
    pub source: Option<String>,
    pub line: Option<LiveLine>,
}

impl Aim {
    /// The line whose instructions are asked for, if nothing more exact is.
    fn live_line(&self) -> Option<&LiveLine> {
        self.line.as_ref().filter(|_| self.index.is_none() && self.vaddr.is_none() && self.source.is_none())
    }

    /// The rows that are asked for, and the index of the instruction to open at.
    fn find(&self, view: View<'_>, facts: &Facts<'_>) -> (FxHashSet<RowIndex>, Option<usize>) {
        match self.followed(facts) {
            Some(Followed::Same(index)) => return (FxHashSet::from_iter([facts.rows()[index]]), Some(index)),
            Some(Followed::Near(index)) => return (FxHashSet::default(), Some(index)),
            None => {}
        }
        let current = self.rows(view, facts);
        let mut sorted = Vec::from_iter(current.iter().copied());
        sorted.sort_unstable();
        // Of equals it is the first.
        let heaviest =
            || facts.rows().iter().copied().rev().max_by(|&a, &b| facts.weight(a).total_cmp(&facts.weight(b)));
        let opening = facts::leading_row(facts.timing, &sorted).or_else(heaviest);
        (current, facts.rows().iter().position(|&row| Some(row) == opening))
    }

    /// Gives an index among the kernel's instructions.
    fn followed(&self, facts: &Facts<'_>) -> Option<Followed> {
        let (old, position) = self.earlier.as_ref().filter(|(old, _)| old.len() <= MOST_ROWS)?;
        let is_instruction = |entry: &&Entry| matches!(entry, Entry::Instruction(_));
        let listed: Vec<usize> = outline(facts, |_| false).iter().filter(is_instruction).map(Entry::position).collect();
        let start = listed.partition_point(|&index| index < self.index.unwrap_or(0)).saturating_sub(*position);
        let part = &listed[start.min(listed.len().saturating_sub(MOST_ROWS))..];
        let new: Vec<&str> =
            part.iter().take(MOST_ROWS).map(|&index| facts.row(facts.rows()[index]).instruction.text()).collect();
        Some(match follow::follow(&Vec::from_iter(old.iter().map(String::as_str)), *position, &new)? {
            Followed::Same(found) => Followed::Same(part[found]),
            Followed::Near(found) => Followed::Near(part[found]),
        })
    }

    fn rows(&self, view: View<'_>, facts: &Facts<'_>) -> FxHashSet<RowIndex> {
        let capture = &facts.profile.costs;
        if let Some(index) = self.index {
            return facts.rows().get(index).copied().into_iter().collect();
        }
        if let Some(vaddr) = self.vaddr {
            return row_at(facts.profile, vaddr).into_iter().collect();
        }
        if let Some(source) = &self.source {
            let named = capture.placement.lines.iter().filter(|(place, _)| view.name(capture, place) == *source);
            return named.flat_map(|(_, line)| line.rows.iter().copied()).collect();
        }
        self.line.iter().flat_map(|at| view.origin(capture, at).rows(capture)).collect()
    }
}

/// `locate` says where a row's line is, in the caller's terms.
pub fn listing<L: Default>(
    view: View<'_>,
    profile: &KernelProfile,
    aim: &Aim,
    locate: impl Fn(Option<&LiveLine>) -> L,
) -> Listing<L> {
    let subject = Subject::of(view, profile);
    let profile = aim.live_line().map_or(profile, |at| view.in_file(profile, &at.path));
    let facts = Facts::new(profile);
    let (current, opening) = aim.find(view, &facts);
    let entries = outline(&facts, |row| opening.is_some_and(|index| facts.rows()[index] == row));
    let focus = opening.and_then(|index| entries.iter().position(|entry| *entry == Entry::Instruction(index)));
    let start = focus.unwrap_or(0).saturating_sub(MOST_ROWS / 2).min(entries.len().saturating_sub(MOST_ROWS));
    let end = entries.len().min(start + MOST_ROWS);
    let table = Table::new(view, &facts).with_loops().for_editor(&entries[start..end]);

    let heading = |text: String| ListingRow { text, ..ListingRow::default() };
    let mut rows = vec![heading(summary::headline(view, profile)), heading(table.legend()), heading(table.header())];
    let header = rows.len() - 1;
    let earlier = entries.get(start).map_or(0, Entry::position);
    if earlier > 0 {
        let text = format!("⋯ {}", count(earlier as u64, "earlier instruction"));
        rows.push(ListingRow { target: Some(earlier - 1), ..heading(text) });
    }
    let focus = focus.map_or(0, |focus| rows.len() + focus - start);
    let indexes = Indexes::new(&facts);
    for entry in &entries[start..end] {
        let mut row = heading(table.entry(entry));
        match entry {
            Entry::Instruction(index) => {
                let own = facts.rows()[*index];
                let is_current = current.contains(&own);
                let place = profile.attributions.of(own).map(|attribution| &attribution.place);
                let asked = aim.live_line().filter(|_| is_current).cloned();
                row.instruction = Some(clip(facts.row(own).instruction.text(), 120));
                row.notes = notes::of_row(&facts, own);
                row.index = Some(*index);
                row.target = notes::link(&facts, own).and_then(|other| indexes.of(other));
                row.source = table.source(own);
                row.heat = labels::heat(facts.weight(own));
                row.current = is_current;
                row.location = locate(asked.or_else(|| view.live_line(&profile.costs, place?)).as_ref());
                row.vaddr = facts.vaddr(own).map(|vaddr| vaddr.0);
                row.has_lanes = accesses::derived_at(profile, own).is_some();
            }
            Entry::Fold(positions) => row.target = Some(positions.start),
            Entry::Function(_) | Entry::Label(_) => {}
        }
        rows.push(row);
    }
    if let Some(next) = entries.get(end).map(Entry::position) {
        let text = format!("⋯ {}", count((facts.rows().len() - next) as u64, "later instruction"));
        rows.push(ListingRow { target: Some(next), ..heading(text) });
    }
    let mut hot: Vec<usize> = facts.hot().into_iter().filter_map(|row| indexes.of(row)).collect();
    hot.sort_unstable();
    let title = format!("Instructions of {} · {}", summary::title(profile), subject.run);
    Listing { title, kernel: subject.kernel.clone(), subject, rows, header, focus, hot }
}

/// Gives a row's position among its kernel's instructions, which lie together in each function.
struct Indexes<'a> {
    facts: &'a Facts<'a>,
    /// By each function's first row.
    starts: FxHashMap<RowIndex, usize>,
}

impl<'a> Indexes<'a> {
    fn new(facts: &'a Facts<'a>) -> Self {
        let mut starts = FxHashMap::default();
        let mut index = 0;
        while let Some(function) = facts.rows().get(index).and_then(|&row| facts.timing.code.function_of(row)) {
            starts.insert(function.rows.start, index);
            index += function.rows.len();
        }
        Self { facts, starts }
    }

    fn of(&self, row: RowIndex) -> Option<usize> {
        let first = self.facts.timing.code.function_of(row)?.rows.start;
        Some(self.starts.get(&first)? + row - first)
    }
}

/// The costliest instructions, and the loads that cause most, under the same heading.
pub fn costliest(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let facts = Facts::new(profile);
    let table = Table::new(view, &facts);
    let mut rows = facts.rows().to_vec();
    rows.retain(|&row| facts.timing.costs.causes[row] != Cause::Instrumentation);
    rows.sort_by_cached_key(|&row| Reverse((facts.weight(row) * 1e9) as u64));
    // Spread over many waits, waiting can be a large part and still not make the list.
    let worst_wait = rows.iter().copied().find(|&row| facts.timing.cause(row).is_wait());
    rows.truncate(most);
    rows.extend(worst_wait.filter(|wait| !rows.contains(wait) && facts.weight(*wait) >= 0.01));
    rows.retain(|&row| facts.weight(row) > 0.0);
    [table.header()].into_iter().chain(rows.into_iter().map(|row| table.instruction(row))).collect()
}

/// `96× s_waitcnt 42%, 32× global_load_dwordx4 20%`: with no lines to add up by, opcodes do.
pub fn by_opcode(profile: &KernelProfile, most: usize) -> String {
    let timing = profile.costs.timing();
    let mut sums: BTreeMap<&str, (Cycles, u64)> = BTreeMap::new();
    for &row in timing.kernel.rows.iter().filter(|&&row| timing.code.cost(row).0 > 0) {
        let sum = sums.entry(timing.code.rows[row].instruction.mnemonic()).or_default();
        *sum = (sum.0 + timing.opcode_cost(row), sum.1 + 1);
    }
    let mut sums: Vec<_> = sums.into_iter().filter(|(_, (cost, _))| timing.kernel.share(*cost) >= 0.01).collect();
    sums.sort_by_key(|&(_, (cost, _))| Reverse(cost));
    let part = |&(name, (cost, rows)): &(&str, (Cycles, u64))| {
        format!("{rows}× {} {}", clip(name, 40), percent(timing.kernel.share(cost)))
    };
    sums.iter().take(most).map(part).collect::<Vec<_>>().join(", ")
}
