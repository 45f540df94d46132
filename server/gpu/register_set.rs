//! A set of registers, with a bit for each. It can also hold SCC, and places in the stack.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::{Register, members};

const REGISTERS: usize = Register::SCALARS + Register::VECTORS;
const WORDS: usize = REGISTERS / 64 + 2;
/// Words of the stack that lie this far apart share a bit.
const STACK_BITS: usize = 127;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    pub const EMPTY: Self = Self([0; WORDS]);
    pub const SCC: Self = Self::bit(REGISTERS);
    pub const STACK: Self = {
        let mut set = Self::EMPTY;
        (set.0[WORDS - 2], set.0[WORDS - 1]) = (!1, !0);
        set
    };

    /// The word at a byte offset.
    pub const fn stack(offset: u32) -> Self {
        Self::bit(REGISTERS + 1 + offset as usize / 4 % STACK_BITS)
    }

    const fn bit(index: usize) -> Self {
        let mut set = Self::EMPTY;
        set.0[index / 64] = 1 << (index % 64);
        set
    }

    pub const fn of(register: Register) -> Self {
        Self::bit(Self::index(register))
    }

    const fn index(register: Register) -> usize {
        match register {
            Register::Scalar(number) => number as usize % Register::SCALARS,
            Register::Vector(number) => Register::SCALARS + number as usize % Register::VECTORS,
        }
    }

    pub fn insert(&mut self, register: Register) {
        let index = Self::index(register);
        self.0[index / 64] |= 1 << (index % 64);
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | (a & b)) != 0
    }

    pub fn vectors(mut self) -> Self {
        self.0[..Register::SCALARS / 64].fill(0);
        self.0[REGISTERS / 64..].fill(0);
        self
    }

    pub fn registers(self) -> impl Iterator<Item = Register> {
        let indexes = (0..REGISTERS / 64).flat_map(move |word| members(self.0[word]).map(move |bit| 64 * word + bit));
        indexes.map(|index| match index.checked_sub(Register::SCALARS) {
            Some(number) => Register::Vector(number as u16),
            None => Register::Scalar(index as u16),
        })
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::EMPTY;
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for RegisterSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
