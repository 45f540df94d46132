//! The expressions that semantics are written in, and the bit fields and wide numbers built from them.

use std::ops;

use crate::gpu::Register;

/// A 32-bit value in each lane.
#[derive(Clone, Debug)]
pub enum Expr {
    Constant(u32),
    Register(Register),
    LaneNumber,
    /// The upper half of a register, which a 16-bit result leaves in place without using it.
    KeptHalf(Register),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The first value where the test holds, and the second elsewhere.
    Select(Box<Test>, Box<Expr>, Box<Expr>),
    /// Some function of each lane's own inputs, so lanes with equal inputs get equal results.
    Unmodelled(Vec<Expr>),
    ReadLane(u16, Box<Expr>),
    ReadFirstLane(u16),
    /// It may differ in every lane, whatever the inputs.
    CrossLane,
}

/// A truth value in each lane.
#[derive(Clone, Debug)]
pub enum Test {
    Compare(Comparison, Expr, Expr),
    /// The lane's bit in the mask that starts at this scalar register.
    Mask(Register),
    Scc,
    Not(Box<Test>),
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
    Unmodelled(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    ReverseBits,
    CountOnes,
    /// These two give all ones for zero.
    LeadingZeros,
    TrailingZeros,
}

/// Shifts take their amount modulo 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    MulHighUnsigned,
    MulHighSigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MinUnsigned,
    MaxUnsigned,
    MinSigned,
    MaxSigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    LessUnsigned,
    LessSigned,
}

impl UnaryOp {
    pub fn apply(self, a: u32) -> u32 {
        match self {
            Self::ReverseBits => a.reverse_bits(),
            Self::CountOnes => a.count_ones(),
            Self::LeadingZeros | Self::TrailingZeros if a == 0 => u32::MAX,
            Self::LeadingZeros => a.leading_zeros(),
            Self::TrailingZeros => a.trailing_zeros(),
        }
    }
}

impl BinaryOp {
    #[inline]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHighUnsigned => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Self::MulHighSigned => ((i64::from(a.cast_signed()) * i64::from(b.cast_signed())) >> 32) as u32,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.wrapping_shl(b),
            Self::ShiftRight => a.wrapping_shr(b),
            Self::ShiftRightSigned => a.cast_signed().wrapping_shr(b).cast_unsigned(),
            Self::MinUnsigned => a.min(b),
            Self::MaxUnsigned => a.max(b),
            Self::MinSigned => a.cast_signed().min(b.cast_signed()).cast_unsigned(),
            Self::MaxSigned => a.cast_signed().max(b.cast_signed()).cast_unsigned(),
        }
    }
}

impl Comparison {
    pub fn holds(self, a: u32, b: u32) -> bool {
        match self {
            Self::Equal => a == b,
            Self::LessUnsigned => a < b,
            Self::LessSigned => a.cast_signed() < b.cast_signed(),
        }
    }
}

impl From<u32> for Expr {
    fn from(value: u32) -> Self {
        Self::Constant(value)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<T: Into<Expr>> ops::$name<T> for Expr {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with(BinaryOp::$op, other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(Shl shl ShiftLeft, Shr shr ShiftRight);

impl ops::Not for Expr {
    type Output = Self;
    fn not(self) -> Self {
        self ^ u32::MAX
    }
}

impl Expr {
    /// Constants are folded here, so that a general formula costs nothing where its operands are literals.
    pub fn with(self, op: BinaryOp, other: impl Into<Self>) -> Self {
        use BinaryOp::{Add, And, Or, ShiftLeft, ShiftRight, ShiftRightSigned, Sub, Xor};
        match (op, self, other.into()) {
            (_, Self::Constant(a), Self::Constant(b)) => Self::Constant(op.apply(a, b)),
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, a, Self::Constant(0)) => a,
            (Add | Or | Xor, Self::Constant(0), b) => b,
            (And, a, Self::Constant(u32::MAX)) => a,
            (_, a, b) => Self::Binary(op, Box::new(a), Box::new(b)),
        }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        Self::Unary(op, Box::new(self))
    }

    pub fn equals(self, other: impl Into<Self>) -> Test {
        Test::Compare(Comparison::Equal, self, other.into())
    }

    pub fn is_below(self, other: impl Into<Self>) -> Test {
        Test::Compare(Comparison::LessUnsigned, self, other.into())
    }

    pub fn shift_right(self, amount: impl Into<Self>, signed: bool) -> Self {
        self.with(if signed { BinaryOp::ShiftRightSigned } else { BinaryOp::ShiftRight }, amount)
    }

    /// The field of `width` bits from bit `offset` up, for a width below 32.
    pub fn field(self, offset: impl Into<Self>, width: impl Into<Self>, signed: bool) -> Self {
        let width = width.into();
        let field = self.shift_right(offset, signed) & ((Self::Constant(1) << width.clone()) - 1);
        if !signed {
            return field;
        }
        let sign = (Self::Constant(1) << width) >> 1;
        (field ^ sign.clone()) - sign
    }

    /// The low word of `high:low` shifted right by `amount` modulo 32.
    pub fn funnel(high: Self, low: Self, amount: Self) -> Self {
        let amount = amount & 31;
        let shifted = (low.clone() >> amount.clone()) | (high << (Self::Constant(32) - amount.clone()));
        amount.equals(0).select(low, shifted)
    }
}

impl Test {
    pub fn select(self, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
        match self {
            Self::Compare(comparison, Expr::Constant(a), Expr::Constant(b)) if comparison.holds(a, b) => yes.into(),
            Self::Compare(_, Expr::Constant(_), Expr::Constant(_)) => no.into(),
            test => Expr::Select(Box::new(test), Box::new(yes.into()), Box::new(no.into())),
        }
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn and(self, other: Self) -> Self {
        Self::And(Box::new(self), Box::new(other))
    }

    pub fn or(self, other: Self) -> Self {
        Self::Or(Box::new(self), Box::new(other))
    }

    /// A comparison by the name that it has in mnemonics, from the tests for "less" and "equal".
    pub fn named<T: Clone>(
        name: &str,
        a: T,
        b: T,
        less: impl Fn(T, T) -> Self,
        equal: impl Fn(T, T) -> Self,
    ) -> Option<Self> {
        Some(match name {
            "eq" => equal(a, b),
            "ne" | "lg" => equal(a, b).negated(),
            "lt" => less(a, b),
            "ge" => less(a, b).negated(),
            "gt" => less(b, a),
            "le" => less(b, a).negated(),
            _ => return None,
        })
    }
}

/// A sum or a difference with a carry in, and its carry out.
pub fn add_with_carry(a: Expr, b: Expr, carry: Option<Test>, subtracts: bool) -> (Expr, Test) {
    let carry_bit = carry.clone().map_or(Expr::Constant(0), |carry| carry.select(1, 0));
    let (result, lower, upper) = if subtracts {
        (a.clone() - b.clone() - carry_bit, a, b)
    } else {
        let sum = a.clone() + b + carry_bit;
        (sum.clone(), sum, a)
    };
    let wrapped = lower.clone().is_below(upper.clone());
    match carry {
        Some(carry) => (result, wrapped.or(carry.and(lower.equals(upper)))),
        None => (result, wrapped),
    }
}

/// A 64-bit value.
#[derive(Clone, Debug)]
pub struct Wide {
    pub low: Expr,
    pub high: Expr,
}

impl Wide {
    pub fn plus(self, other: Self) -> Self {
        let (low, carry) = add_with_carry(self.low, other.low, None, false);
        Self { low, high: self.high + other.high + carry.select(1, 0) }
    }

    pub fn minus(self, other: Self) -> Self {
        let (low, borrow) = add_with_carry(self.low, other.low, None, true);
        Self { low, high: self.high - other.high - borrow.select(1, 0) }
    }

    pub fn product(a: Expr, b: Expr, signed: bool) -> Self {
        let high = if signed { BinaryOp::MulHighSigned } else { BinaryOp::MulHighUnsigned };
        Self { low: a.clone() * b.clone(), high: a.with(high, b) }
    }

    pub fn times(self, other: Self) -> Self {
        let Self { low, high } = Self::product(self.low.clone(), other.low.clone(), false);
        Self { low, high: high + self.low * other.high + self.high * other.low }
    }

    pub fn shift_left(self, amount: Expr) -> Self {
        let is_short = (amount.clone() & 32).equals(0);
        let low = self.low.clone() << amount.clone();
        let across = Expr::funnel(self.high.clone(), self.low, Expr::Constant(32) - amount.clone());
        let high = (amount & 31).equals(0).select(self.high, across);
        Self { low: is_short.clone().select(low.clone(), 0), high: is_short.select(high, low) }
    }

    pub fn shift_right(self, amount: Expr, signed: bool) -> Self {
        let is_short = (amount.clone() & 32).equals(0);
        let high = self.high.clone().shift_right(amount.clone(), signed);
        let fill = if signed { self.high.clone().shift_right(31, true) } else { Expr::Constant(0) };
        let low = Expr::funnel(self.high, self.low, amount);
        Self { low: is_short.clone().select(low, high.clone()), high: is_short.select(high, fill) }
    }

    pub fn equals(self, other: Self) -> Test {
        self.low.equals(other.low).and(self.high.equals(other.high))
    }

    pub fn less_than(self, other: Self, comparison: Comparison) -> Test {
        let by_high = Test::Compare(comparison, self.high.clone(), other.high.clone());
        by_high.or(self.high.equals(other.high).and(self.low.is_below(other.low)))
    }
}
