//! What is known of a 32-bit register in each lane.
//!
//! A value is `constant[lane] + sum(factor[lane] * symbol[lane])`, modulo 2^32, where the constant and
//! the factors are known. A symbol is an unknown number, of which two things are known: which lanes
//! hold equal values, and which bits can be set. Sums and products keep this form. An operation that
//! does not gives a new symbol, equal in the lanes whose inputs were equal. So a row index that comes out
//! of a division stays unknown, while the lanes of each row are still known to be neighbours.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::known::Known;
use super::partition::Partition;
use crate::gpu::semantics::BinaryOp;
use crate::trace::RowIndex;

/// Longer sums are folded, so that a loop cannot grow one without end.
const MOST_TERMS: usize = 8;

/// Why something is unknown. It only ever serves to explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// A scalar register's content when the wave began.
    AtEntry(u16),
    /// The word at this offset in the kernel's arguments.
    Argument(u32),
    /// Any other number that all lanes share.
    Runtime,
    Loaded(RowIndex),
    Computed(RowIndex),
    Selected(RowIndex),
    CrossLane(RowIndex),
    /// A vector register that nothing has written.
    Unwritten,
}

#[derive(Debug)]
pub struct Symbol {
    pub partition: Partition,
    /// The bits that can be set.
    pub bits: u32,
    pub cause: SymbolKind,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub factor: Known,
    pub symbol: Rc<Symbol>,
}

#[derive(Clone, Debug)]
pub struct Sum {
    pub constant: Known,
    /// No two have the same symbol, and no factor is zero throughout.
    pub terms: SmallVec<[Term; 3]>,
}

#[derive(Clone, Debug)]
pub enum Value {
    Known(Known),
    Sum(Rc<Sum>),
    /// Nothing is known. Most registers hold this, so it is kept small.
    Data(SymbolKind),
}

impl Term {
    fn is_same(&self, other: &Self) -> bool {
        self.factor == other.factor && Rc::ptr_eq(&self.symbol, &other.symbol)
    }

    /// Whether it adds the same to every lane.
    pub fn is_uniform(&self) -> bool {
        self.symbol.partition == Partition::Uniform && self.factor.as_uniform().is_some()
    }

    /// The bits that it can set.
    pub fn bits(&self) -> u32 {
        let factor_bits = self.factor.bits();
        if factor_bits.is_power_of_two() {
            return self.symbol.bits << factor_bits.trailing_zeros();
        }
        bits_between(factor_bits.trailing_zeros() + self.symbol.bits.trailing_zeros(), self.largest())
    }

    /// A bound on the product before it wraps.
    pub fn largest(&self) -> u64 {
        u64::from(self.factor.max()) * u64::from(self.symbol.bits)
    }

    /// Splits a partition where this term tells lanes apart.
    pub fn split(&self, partition: &Partition) -> Partition {
        if self.factor.as_uniform().is_some() {
            return partition.meet(&self.symbol.partition);
        }
        if self.symbol.partition == Partition::Uniform {
            return partition.meet(&self.factor.partition());
        }
        partition.split_by(|lane| match self.factor.lane(lane) {
            0 => (0, 0),
            factor => (factor, self.symbol.partition.class(lane)),
        })
    }
}

/// The bits of the numbers up to `largest` that end in `zeros` zeros.
fn bits_between(zeros: u32, largest: u64) -> u32 {
    let below = u64::MAX.checked_shr(largest.leading_zeros()).unwrap_or(0);
    u32::try_from(below).unwrap_or(u32::MAX) & u32::MAX.checked_shl(zeros).unwrap_or(0)
}

impl Sum {
    /// The bits that the terms can set together.
    pub fn term_bits(&self) -> u32 {
        bits_of_sum(self.terms.iter().map(Term::bits))
    }

    /// Whether no carry can pass between the constant and the terms, or between two terms.
    pub fn has_separate_parts(&self) -> bool {
        let mut seen = self.constant.bits();
        self.terms.iter().map(Term::bits).all(|bits| {
            let is_separate = seen & bits == 0;
            seen |= bits;
            is_separate
        })
    }

    pub fn into_value(mut self) -> Value {
        self.terms.retain(|term| !term.factor.is_zero() && term.symbol.bits != 0);
        if self.terms.len() > MOST_TERMS {
            self.fold(Term::is_uniform);
        }
        if self.terms.len() > MOST_TERMS {
            self.fold(|term| !term.is_uniform());
        }
        if self.terms.is_empty() { Value::Known(self.constant) } else { Value::Sum(Rc::new(self)) }
    }

    /// Replaces some of the terms with one symbol.
    fn fold(&mut self, is_folded: impl Fn(&Term) -> bool) {
        let mut folded = Self { constant: Known::ZERO, terms: SmallVec::new() };
        (folded.terms, self.terms) = self.terms.drain(..).partition(is_folded);
        if !folded.terms.is_empty() {
            let cause = folded.cause().unwrap_or(SymbolKind::Runtime);
            let symbol = Symbol { partition: folded.partition(), bits: folded.term_bits(), cause };
            self.terms.push(Term { factor: Known::uniform(1), symbol: Rc::new(symbol) });
        }
    }

    fn partition(&self) -> Partition {
        let by_constant = self.constant.partition();
        self.terms.iter().fold(by_constant, |partition, term| term.split(&partition))
    }

    fn cause(&self) -> Option<SymbolKind> {
        let varying = self.terms.iter().find(|term| term.symbol.partition != Partition::Uniform);
        varying.map(|term| term.symbol.cause)
    }
}

/// The bits that a sum can have, from those of its parts.
fn bits_of_sum(parts: impl Iterator<Item = u32>) -> u32 {
    let mut any = 0u32;
    let mut largest = 0u64;
    for bits in parts {
        any |= bits;
        largest += u64::from(bits);
    }
    if largest == u64::from(any) { any } else { bits_between(any.trailing_zeros(), largest) }
}

impl Value {
    pub const fn uniform(value: u32) -> Self {
        Self::Known(Known::uniform(value))
    }

    /// A new unknown.
    pub fn symbol(partition: Partition, bits: u32, cause: SymbolKind) -> Self {
        if partition == Partition::Distinct && bits == u32::MAX {
            return Self::Data(cause);
        }
        let term = Term { factor: Known::uniform(1), symbol: Rc::new(Symbol { partition, bits, cause }) };
        Sum { constant: Known::ZERO, terms: smallvec![term] }.into_value()
    }

    /// A new unknown that all lanes share.
    pub fn runtime(bits: u32) -> Self {
        Self::symbol(Partition::Uniform, bits, SymbolKind::Runtime)
    }

    /// The unknown result of working on each lane's own inputs.
    pub fn function_of<'a>(inputs: impl Iterator<Item = &'a Self> + Clone, bits: u32, row: RowIndex) -> Self {
        let cause = inputs.clone().find_map(Self::cause);
        let partition = Self::common_partition(inputs);
        let own_cause = if partition == Partition::Uniform { SymbolKind::Runtime } else { SymbolKind::Computed(row) };
        Self::symbol(partition, bits, cause.unwrap_or(own_cause))
    }

    pub fn common_partition<'a>(inputs: impl Iterator<Item = &'a Self> + Clone) -> Partition {
        if inputs.clone().any(|input| matches!(input, Self::Data(_))) {
            return Partition::Distinct;
        }
        inputs.fold(Partition::Uniform, |partition, input| partition.meet(&input.partition()))
    }

    /// Whether the two say the same, of the same unknowns.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => a == b,
            (Self::Sum(a), Self::Sum(b)) => {
                a.constant == b.constant
                    && a.terms.len() == b.terms.len()
                    && a.terms.iter().zip(&b.terms).all(|(a, b)| a.is_same(b))
            }
            (Self::Data(a), Self::Data(b)) => a == b,
            _ => false,
        }
    }

    /// Whether two sums differ only in what they add to all lanes alike.
    pub fn is_shift_of(&self, other: &Self) -> bool {
        let (Self::Sum(a), Self::Sum(b)) = (self, other) else { return false };
        let [mut own, mut theirs] = [a, b].map(|sum| sum.terms.iter().filter(|term| !term.is_uniform()));
        a.constant.has_steps_of(&b.constant)
            && own.all(|term| theirs.next().is_some_and(|other| term.is_same(other)))
            && theirs.next().is_none()
    }

    pub fn as_known(&self) -> Option<&Known> {
        if let Self::Known(known) = self { Some(known) } else { None }
    }

    pub fn as_uniform(&self) -> Option<u32> {
        self.as_known()?.as_uniform()
    }

    pub fn to_sum(&self) -> Sum {
        match self {
            Self::Known(constant) => Sum { constant: constant.clone(), terms: SmallVec::new() },
            Self::Sum(sum) => Sum::clone(sum),
            Self::Data(cause) => {
                let symbol = Rc::new(Symbol { partition: Partition::Distinct, bits: u32::MAX, cause: *cause });
                Sum { constant: Known::ZERO, terms: smallvec![Term { factor: Known::uniform(1), symbol }] }
            }
        }
    }

    pub fn partition(&self) -> Partition {
        match self {
            Self::Known(known) => known.partition(),
            Self::Sum(sum) => sum.partition(),
            Self::Data(_) => Partition::Distinct,
        }
    }

    /// Whether all lanes hold one number, known or not.
    pub fn is_uniform(&self) -> bool {
        match self {
            Self::Known(known) => known.as_uniform().is_some(),
            Self::Sum(sum) => sum.constant.as_uniform().is_some() && sum.terms.iter().all(Term::is_uniform),
            Self::Data(_) => false,
        }
    }

    /// The bits that any lane can have.
    pub fn bits(&self) -> u32 {
        match self {
            Self::Known(known) => known.bits(),
            Self::Sum(sum) => bits_of_sum([sum.constant.bits(), sum.term_bits()].into_iter()),
            Self::Data(_) => u32::MAX,
        }
    }

    /// Why its lanes differ in an unknown way, if they do.
    pub fn cause(&self) -> Option<SymbolKind> {
        match self {
            Self::Known(_) => None,
            Self::Sum(sum) => sum.cause(),
            Self::Data(cause) => Some(*cause),
        }
    }

    /// One lane's number, in all lanes.
    pub fn broadcast(&self, lane: usize) -> Self {
        self.gather(|_| lane)
    }

    /// Gives each lane the number of the lane that `source` names.
    pub fn gather(&self, source: impl Fn(usize) -> usize) -> Self {
        let moved = |known: &Known| Known::from_fn(|lane| known.lane(source(lane)));
        let term = |term: &Term| {
            let Symbol { partition, bits, cause } = &*term.symbol;
            let symbol = match partition {
                Partition::Uniform => term.symbol.clone(),
                _ => {
                    let partition = Partition::Uniform.split_by(|lane| partition.class(source(lane)));
                    Rc::new(Symbol { partition, bits: *bits, cause: *cause })
                }
            };
            Term { factor: moved(&term.factor), symbol }
        };
        let sum = self.to_sum();
        Sum { constant: moved(&sum.constant), terms: sum.terms.iter().map(term).collect() }.into_value()
    }

    pub fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => return Self::Known(a.apply(BinaryOp::Add, b)),
            (Self::Data(cause), _) | (_, Self::Data(cause)) => return Self::Data(*cause),
            (Self::Known(zero), value) | (value, Self::Known(zero)) if zero.is_zero() => return value.clone(),
            _ => {}
        }
        let mut sum = self.to_sum();
        let other = other.to_sum();
        sum.constant = sum.constant.apply(BinaryOp::Add, &other.constant);
        for term in other.terms {
            match sum.terms.iter_mut().find(|own| Rc::ptr_eq(&own.symbol, &term.symbol)) {
                Some(own) => own.factor = own.factor.apply(BinaryOp::Add, &term.factor),
                None => sum.terms.push(term),
            }
        }
        sum.into_value()
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(&Known::uniform(u32::MAX)))
    }

    pub fn scaled(&self, by: &Known) -> Self {
        match self {
            Self::Known(known) => return Self::Known(known.apply(BinaryOp::Mul, by)),
            Self::Data(cause) if by.as_uniform().is_some_and(|by| by & 1 == 1) => return Self::Data(*cause),
            _ => {}
        }
        let mut sum = self.to_sum();
        sum.constant = sum.constant.apply(BinaryOp::Mul, by);
        for term in &mut sum.terms {
            term.factor = term.factor.apply(BinaryOp::Mul, by);
        }
        sum.into_value()
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(by), value) | (value, Self::Known(by)) => value.scaled(by),
            (Self::Data(cause), _) | (_, Self::Data(cause)) => Self::Data(*cause),
            (Self::Sum(a), Self::Sum(b)) => {
                let a_terms = Self::Sum(Rc::new(Sum { constant: Known::ZERO, terms: a.terms.clone() }));
                let pairs = a.terms.iter().flat_map(|a| b.terms.iter().map(move |b| product(a, b)));
                let products = Sum { constant: Known::ZERO, terms: pairs.collect() }.into_value();
                other.scaled(&a.constant).plus(&a_terms.scaled(&b.constant)).plus(&products)
            }
        }
    }
}

fn product(a: &Term, b: &Term) -> Term {
    let x = &a.symbol;
    let y = &b.symbol;
    let bits = bits_between(x.bits.trailing_zeros() + y.bits.trailing_zeros(), u64::from(x.bits) * u64::from(y.bits));
    let varying = [x, y].into_iter().find(|symbol| symbol.partition != Partition::Uniform);
    let cause = varying.map_or(SymbolKind::Runtime, |symbol| symbol.cause);
    let symbol = Symbol { partition: x.partition.meet(&y.partition), bits, cause };
    Term { factor: a.factor.apply(BinaryOp::Mul, &b.factor), symbol: Rc::new(symbol) }
}
