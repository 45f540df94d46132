//! A known 32-bit number in each of 64 lanes. In a wave32, the upper lanes repeat the lower ones.

use std::sync::Arc;

use crate::gpu::semantics::BinaryOp;

/// Lane 0 is kept apart from the differences, so that a loop which moves all lanes alike allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    first: u32,
    /// Each lane's difference from the first. It is `None` exactly when all are zero.
    steps: Option<Arc<[u32; 64]>>,
}

impl Known {
    pub const ZERO: Self = Self::uniform(0);

    pub const fn uniform(value: u32) -> Self {
        Self { first: value, steps: None }
    }

    pub fn from_fn(lane: impl FnMut(usize) -> u32) -> Self {
        let lanes: [u32; 64] = std::array::from_fn(lane);
        let steps = lanes.map(|value| value.wrapping_sub(lanes[0]));
        Self { first: lanes[0], steps: (steps != [0; 64]).then(|| Arc::new(steps)) }
    }

    /// 1 in the lanes of the mask, and 0 in the others.
    pub fn of_mask(mask: u64) -> Self {
        Self::from_fn(|lane| (mask >> lane) as u32 & 1)
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> u32 {
        self.steps.as_ref().map_or(self.first, |steps| self.first.wrapping_add(steps[lane]))
    }

    pub fn lanes(&self) -> [u32; 64] {
        match &self.steps {
            Some(steps) => steps.map(|step| step.wrapping_add(self.first)),
            None => [self.first; 64],
        }
    }

    pub fn as_uniform(&self) -> Option<u32> {
        self.steps.is_none().then_some(self.first)
    }

    pub fn is_zero(&self) -> bool {
        self.as_uniform() == Some(0)
    }

    /// Whether the two differ by one constant.
    pub fn has_steps_of(&self, other: &Self) -> bool {
        self.steps == other.steps
    }

    /// The bits that any lane has.
    pub fn bits(&self) -> u32 {
        self.as_uniform().unwrap_or_else(|| self.lanes().into_iter().fold(0, |bits, value| bits | value))
    }

    pub fn max(&self) -> u32 {
        self.as_uniform().unwrap_or_else(|| self.lanes().into_iter().fold(0, u32::max))
    }

    /// The mask of the lanes whose number passes a test.
    pub fn lanes_where(&self, test: impl Fn(u32) -> bool) -> u64 {
        match self.as_uniform() {
            Some(number) => u64::from(test(number)) * u64::MAX,
            None => (0..64).map(|lane| u64::from(test(self.lane(lane))) << lane).sum(),
        }
    }

    pub fn map(&self, function: impl Fn(u32) -> u32) -> Self {
        self.zip(&Self::ZERO, |value, _| function(value))
    }

    pub fn apply(&self, op: BinaryOp, other: &Self) -> Self {
        let moved = |known: &Self| Self { first: op.apply(self.first, other.first), steps: known.steps.clone() };
        match (op, self.as_uniform(), other.as_uniform()) {
            (BinaryOp::Add | BinaryOp::Sub, _, Some(_)) => moved(self),
            (BinaryOp::Add, Some(_), _) => moved(other),
            // Naming the usual operations lets the compiler do several lanes at once.
            (BinaryOp::Add, ..) => self.zip(other, u32::wrapping_add),
            (BinaryOp::And, ..) => self.zip(other, |a, b| a & b),
            _ => self.zip(other, |a, b| op.apply(a, b)),
        }
    }

    #[inline]
    fn zip(&self, other: &Self, function: impl Fn(u32, u32) -> u32) -> Self {
        if self.steps.is_none() && other.steps.is_none() {
            return Self::uniform(function(self.first, other.first));
        }
        let a = self.lanes();
        let b = other.lanes();
        Self::from_fn(|lane| function(a[lane], b[lane]))
    }
}
