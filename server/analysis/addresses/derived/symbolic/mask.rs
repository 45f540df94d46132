//! Lane masks that depend on unknown conditions.
//!
//! Each bit of a mask is a truth table over a few conditions, so restoring EXEC after an `if` whose test
//! is unknown gives exactly the mask from before it. Masks are handled as 32-bit words, like the
//! registers that hold them.

mod merger;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

pub use self::merger::Merger;
use super::partition::Partition;
use crate::trace::RowIndex;

/// A table has a row for each combination, so there must be few.
const MOST_VARIABLES: usize = 7;

/// The unknown outcome of one test, in each lane.
#[derive(Debug)]
pub struct Condition {
    partition: Partition,
    /// The instruction that made the test.
    row: RowIndex,
    /// The instruction that first put it into EXEC.
    guard: OnceCell<RowIndex>,
    /// It is higher for a later test of the same replay.
    serial: u64,
    /// For a test that all lanes share: the outcome, once a branch has shown it.
    outcome: Cell<Option<bool>>,
}

/// A condition in 32 of its lanes.
#[derive(Clone, Debug)]
pub struct Variable {
    condition: Rc<Condition>,
    first_lane: usize,
}

#[derive(Debug)]
pub struct TruthTable {
    variables: SmallVec<[Variable; 3]>,
    /// Bit `b` of row `r` is the mask's bit `b`, if variable `v` has the value of bit `v` of `r` there.
    rows: SmallVec<[u32; 8]>,
}

#[derive(Clone, Debug)]
pub enum MaskWord {
    Known(u32),
    TruthTable(Rc<TruthTable>),
}

/// In a wave32, both words are the same.
#[derive(Clone, Debug)]
pub struct Mask(pub [MaskWord; 2]);

impl Condition {
    fn new(partition: Partition, row: RowIndex) -> Rc<Self> {
        thread_local!(static MADE: Cell<u64> = const { Cell::new(0) });
        let serial = MADE.replace(MADE.get() + 1);
        Rc::new(Self { partition, row, guard: OnceCell::new(), serial, outcome: Cell::new(None) })
    }
}

impl Variable {
    fn test(&self) -> *const Condition {
        Rc::as_ptr(&self.condition)
    }

    fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.condition, &other.condition) && self.first_lane == other.first_lane
    }

    fn is_uniform(&self) -> bool {
        self.condition.partition == Partition::Uniform
    }
}

impl TruthTable {
    /// Drops the variables whose outcome is known, and those that make no difference.
    fn into_word(mut self) -> MaskWord {
        for index in (0..self.variables.len()).rev() {
            let outcome = self.variables[index].condition.outcome.get();
            let rows = self.rows.as_slice();
            if outcome.is_some() || (0..rows.len()).all(|row| rows[row] == rows[row ^ 1 << index]) {
                let kept = (0..rows.len()).filter(|row| (row >> index & 1 == 1) == outcome.unwrap_or(false));
                self.rows = kept.map(|row| rows[row]).collect();
                self.variables.remove(index);
            }
        }
        if self.variables.is_empty() { MaskWord::Known(self.rows[0]) } else { MaskWord::TruthTable(Rc::new(self)) }
    }
}

impl MaskWord {
    /// A word of which only this is known: it has the bits `sure`, and at most the bits `possible`.
    pub fn between(sure: u32, possible: u32, row: RowIndex) -> Self {
        let condition = Condition::new(Partition::Distinct, row);
        TruthTable { variables: smallvec![Variable { condition, first_lane: 0 }], rows: smallvec![sure, possible] }
            .into_word()
    }

    /// Whether the two are one word, and not only alike.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => a == b,
            (Self::TruthTable(a), Self::TruthTable(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Whether it depends on a condition that no branch has settled.
    pub fn is_open(&self) -> bool {
        self.variables().iter().any(|variable| variable.condition.outcome.get().is_none())
    }

    fn variables(&self) -> &[Variable] {
        match self {
            Self::Known(_) => &[],
            Self::TruthTable(table) => &table.variables,
        }
    }

    fn rows(&self) -> &[u32] {
        match self {
            Self::Known(bits) => std::slice::from_ref(bits),
            Self::TruthTable(table) => &table.rows,
        }
    }

    pub fn sure(&self) -> u32 {
        self.rows().iter().fold(u32::MAX, |sure, row| sure & row)
    }

    pub fn possible(&self) -> u32 {
        self.rows().iter().fold(0, |possible, row| possible | row)
    }

    fn latest_condition(&self) -> Option<&Condition> {
        self.variables().iter().map(|variable| &*variable.condition).max_by_key(|condition| condition.serial)
    }

    /// The latest test that the word depends on.
    fn latest_test(&self) -> Option<RowIndex> {
        self.latest_condition().map(|condition| condition.row)
    }

    pub fn combine(&self, other: &Self, op: impl Fn(u32, u32) -> u32) -> Self {
        // Most masks meet one that is all ones, or all zeros.
        let shortcut = match (self, other) {
            (Self::Known(a), Self::Known(b)) => Some(Self::Known(op(*a, *b))),
            (word, Self::Known(b)) => word.kept_or_settled(|a| op(a, *b)),
            (Self::Known(a), word) => word.kept_or_settled(|b| op(*a, b)),
            _ => None,
        };
        shortcut.unwrap_or_else(|| self.combine_tables(other, &op))
    }

    /// The result of a change to each row, if that is this word or a known one.
    fn kept_or_settled(&self, change: impl Fn(u32) -> u32) -> Option<Self> {
        let rows = self.rows();
        if rows.iter().all(|&bits| change(bits) == change(rows[0])) {
            return Some(Self::Known(change(rows[0])));
        }
        (rows.iter().all(|&bits| change(bits) == bits) && !self.is_outdated()).then(|| self.clone())
    }

    fn combine_tables(&self, other: &Self, op: &dyn Fn(u32, u32) -> u32) -> Self {
        let mut variables = SmallVec::from(self.variables());
        let mut positions: SmallVec<[usize; MOST_VARIABLES]> = SmallVec::new();
        for variable in other.variables() {
            let position = variables.iter().position(|known: &Variable| known.is(variable));
            positions.push(position.unwrap_or(variables.len()));
            if position.is_none() {
                variables.push(variable.clone());
            }
        }
        if variables.len() > MOST_VARIABLES {
            let blur = |word: &Self| Self::between(word.sure(), word.possible(), word.latest_test().unwrap_or(0));
            let own_is_longer = self.variables().len() > other.variables().len();
            return if own_is_longer {
                blur(self).combine_tables(other, op)
            } else {
                self.combine_tables(&blur(other), op)
            };
        }
        let (own_rows, their_rows) = (self.rows(), other.rows());
        let row = |row: usize| {
            let theirs = positions.iter().enumerate().fold(0, |theirs, (index, at)| theirs | (row >> at & 1) << index);
            op(own_rows[row & (own_rows.len() - 1)], their_rows[theirs])
        };
        TruthTable { rows: (0..1 << variables.len()).map(row).collect(), variables }.into_word()
    }

    /// The same word, with what branches have shown since it was made.
    pub fn updated(&self) -> Self {
        if self.is_outdated() { self.combine(self, |bits, _| bits) } else { self.clone() }
    }

    fn is_outdated(&self) -> bool {
        self.variables().iter().any(|variable| variable.condition.outcome.get().is_some())
    }

    /// All ones if any bit is set, and otherwise zero.
    pub fn any(&self, row: RowIndex) -> Self {
        if self.sure() != 0 {
            Self::Known(u32::MAX)
        } else if self.variables().iter().all(Variable::is_uniform) {
            self.combine(self, |bits, _| if bits == 0 { 0 } else { u32::MAX })
        } else {
            Mask::unknown(Partition::Uniform, row, 32).0[0].clone()
        }
    }

    /// Notes whether a result of [`Self::any`] was set. It is false when that cannot have been.
    pub fn learn(&self, was_set: bool) -> bool {
        let word = self.updated();
        let fits = |bits: &u32| (*bits != 0) == was_set;
        for (index, variable) in word.variables().iter().enumerate() {
            let fitting = word.rows().iter().enumerate().filter(|(_, bits)| fits(bits));
            let mut outcomes = fitting.map(|(row, _)| row >> index & 1 == 1);
            if let Some(outcome) = outcomes.next()
                && outcomes.all(|other| other == outcome)
                && variable.is_uniform()
            {
                variable.condition.outcome.set(Some(outcome));
            }
        }
        word.rows().iter().any(fits)
    }
}

impl Mask {
    pub fn known(lanes: u64) -> Self {
        Self([MaskWord::Known(lanes as u32), MaskWord::Known((lanes >> 32) as u32)])
    }

    /// The outcome of a new test, which is the same within each class of lanes.
    pub fn unknown(partition: Partition, row: RowIndex, wave_size: usize) -> Self {
        let has_upper_half = wave_size == 64 && partition != Partition::Uniform;
        let condition = Condition::new(partition, row);
        let word = |first_lane| {
            let variables = smallvec![Variable { condition: condition.clone(), first_lane }];
            MaskWord::TruthTable(Rc::new(TruthTable { variables, rows: smallvec![0, u32::MAX] }))
        };
        let lower = word(0);
        Self([lower.clone(), if has_upper_half { word(32) } else { lower }])
    }

    pub fn sure(&self) -> u64 {
        u64::from(self.0[0].sure()) | u64::from(self.0[1].sure()) << 32
    }

    pub fn possible(&self) -> u64 {
        u64::from(self.0[0].possible()) | u64::from(self.0[1].possible()) << 32
    }

    /// The same outcomes as one test, for a mask whose conditions nothing else refers to.
    pub fn into_one_test(self, row: RowIndex, wave_size: usize) -> Self {
        if self.0.iter().all(|word| word.variables().len() <= 1) {
            return self;
        }
        let open = Self::unknown(self.partition(), row, wave_size).and(&Self::known(self.possible()));
        open.combine(&Self::known(self.sure()), |a, b| a | b)
    }

    /// Notes that an instruction made this mask EXEC.
    pub fn mark_guard(&self, row: RowIndex) {
        for variable in self.0.iter().flat_map(MaskWord::variables) {
            variable.condition.guard.get_or_init(|| row);
        }
    }

    /// Where the latest test switched lanes off.
    pub fn latest_guard(&self) -> Option<RowIndex> {
        let condition = self.0.iter().find_map(MaskWord::latest_condition)?;
        Some(*condition.guard.get().unwrap_or(&condition.row))
    }

    pub fn latest_test(&self) -> Option<RowIndex> {
        self.0.iter().find_map(MaskWord::latest_test)
    }

    pub fn updated(&self) -> Self {
        Self(self.0.each_ref().map(MaskWord::updated))
    }

    pub fn combine(&self, other: &Self, op: impl Fn(u32, u32) -> u32 + Copy) -> Self {
        Self([self.0[0].combine(&other.0[0], op), self.0[1].combine(&other.0[1], op)])
    }

    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    pub fn is_empty(&self) -> bool {
        self.possible() == 0
    }

    /// The lanes whose bits are sure to be equal.
    pub fn partition(&self) -> Partition {
        if let Some(condition) = self.only_condition() {
            return condition.partition.clone();
        }
        let [lower, upper] = &self.0;
        let tests =
            |word: &MaskWord| SmallVec::<[_; MOST_VARIABLES]>::from_iter(word.variables().iter().map(Variable::test));
        let are_halves_apart = tests(lower) != tests(upper);
        let half = |word: &MaskWord, index: usize| u64::from(word.rows().get(index).copied().unwrap_or(0));
        let count = lower.rows().len().max(upper.rows().len());
        let mut rows: Vec<u64> = (0..count).map(|index| half(lower, index) | half(upper, index) << 32).collect();
        // Of up to 128 rows, few tell any lanes apart.
        rows.retain(|&row| row != 0 && row != u64::MAX);
        rows.sort_unstable();
        rows.dedup();
        Partition::Uniform.split_by(|lane| {
            let column = rows.iter().fold(0u128, |column, row| column << 1 | u128::from(row >> lane & 1));
            let class = |it: &Variable| u64::from(it.condition.partition.class(it.first_lane + lane % 32));
            let classes = self.0[lane / 32].variables().iter().fold(0, |classes, it| classes << 8 | class(it));
            (are_halves_apart && lane >= 32, column, classes)
        })
    }

    /// The test whose outcome, or its opposite, is the mask in every lane. Most unknown masks are of this kind.
    fn only_condition(&self) -> Option<&Condition> {
        let [lower, upper] = &self.0;
        let ([low], [high]) = (lower.variables(), upper.variables()) else { return None };
        let is_plain = matches!(lower.rows(), [0, u32::MAX] | [u32::MAX, 0]) && lower.rows() == upper.rows();
        let is_in_place = low.is_uniform() || (low.first_lane, high.first_lane) == (0, 32);
        (is_plain && is_in_place && Rc::ptr_eq(&low.condition, &high.condition)).then_some(&low.condition)
    }
}
