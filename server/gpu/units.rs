//! Quantities that must not be mixed up.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::Serialize;

/// A moment on one capture's shader clock. Captures do not share an origin.
pub type Time = i64;

/// Shader-clock cycles summed over waves, or a count of samples in a PC-sampling capture.
///
/// Arithmetic saturates, so that a garbled file cannot overflow a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Cycles(pub u64);

impl Cycles {
    pub const ZERO: Self = Self(0);

    /// Zero when `end` is before `start`.
    #[inline]
    pub fn between(start: Time, end: Time) -> Self {
        Self(end.saturating_sub(start).max(0) as u64)
    }

    /// A fraction from 0 to 1, and 0 of nothing.
    pub fn share_of(self, whole: Self) -> f64 {
        self.per(whole.0)
    }

    /// The mean over `count` waves or executions, and 0 over none.
    pub fn per(self, count: u64) -> f64 {
        if count == 0 { 0.0 } else { self.0 as f64 / count as f64 }
    }
}

impl Add for Cycles {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Cycles {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Cycles {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Cycles {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::ZERO, Add::add)
    }
}

/// A byte address: in a code object, in global memory or in LDS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);
