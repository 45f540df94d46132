//! A known 32-bit number in each of 64 lanes. In a wave32, the upper lanes repeat the lower ones.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use multiversion::multiversion;

use super::partition::Partition;
use crate::gpu::semantics::BinaryOp;

/// Lane 0 is kept apart from the differences, so that a loop which moves all lanes alike allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    first: u32,
    /// Each lane's difference from the first. It is `None` exactly when all are zero.
    steps: Option<Arc<Steps>>,
}

#[derive(Debug)]
struct Steps {
    lanes: [u32; 64],
    /// It is slow to find, and the same however far all lanes move.
    partition: OnceLock<Partition>,
}

impl PartialEq for Steps {
    fn eq(&self, other: &Self) -> bool {
        self.lanes == other.lanes
    }
}

impl Eq for Steps {}

impl Hash for Steps {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.lanes.hash(state);
    }
}

impl Known {
    pub const ZERO: Self = Self::uniform(0);

    pub const fn uniform(value: u32) -> Self {
        Self { first: value, steps: None }
    }

    #[inline]
    pub fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Self {
        let mut lanes = [0; 64];
        for (index, value) in lanes.iter_mut().enumerate() {
            *value = lane(index);
        }
        Self::of_lanes(lanes)
    }

    #[inline(always)]
    fn of_lanes(mut lanes: [u32; 64]) -> Self {
        let (first, mut any) = (lanes[0], 0);
        for step in &mut lanes {
            *step = step.wrapping_sub(first);
            any |= *step;
        }
        Self { first, steps: (any != 0).then(|| Arc::new(Steps { lanes, partition: OnceLock::new() })) }
    }

    /// 1 in the lanes of the mask, and 0 in the others.
    pub fn of_mask(mask: u64) -> Self {
        Self::from_fn(|lane| (mask >> lane) as u32 & 1)
    }

    #[inline]
    pub fn lane(&self, lane: usize) -> u32 {
        self.steps.as_ref().map_or(self.first, |steps| self.first.wrapping_add(steps.lanes[lane]))
    }

    #[inline(always)]
    pub fn lanes(&self) -> [u32; 64] {
        let mut lanes = [self.first; 64];
        if let Some(steps) = &self.steps {
            for (lane, step) in lanes.iter_mut().zip(&steps.lanes) {
                *lane = lane.wrapping_add(*step);
            }
        }
        lanes
    }

    /// The lanes that hold equal numbers.
    pub fn partition(&self) -> Partition {
        let Some(steps) = &self.steps else { return Partition::Uniform };
        steps.partition.get_or_init(|| Partition::Uniform.split_by(|lane| steps.lanes[lane])).clone()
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
        if let Some(number) = self.as_uniform() {
            return u64::from(test(number)) * u64::MAX;
        }
        // A byte for each lane is quick to make, and one product gathers eight of them into bits.
        let passes = self.lanes().map(|number| u8::from(test(number)));
        let gather = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        passes.as_chunks().0.iter().rev().fold(0, |mask, bytes| mask << 8 | gather(bytes))
    }

    pub fn map(&self, function: impl Fn(u32) -> u32) -> Self {
        let Some(steps) = &self.steps else { return Self::uniform(function(self.first)) };
        Self::from_fn(|lane| function(self.first.wrapping_add(steps.lanes[lane])))
    }

    pub fn apply(&self, op: BinaryOp, other: &Self) -> Self {
        let moved = |known: &Self| Self { first: op.apply(self.first, other.first), steps: known.steps.clone() };
        match (op, self.as_uniform(), other.as_uniform()) {
            (BinaryOp::Add | BinaryOp::Sub, _, Some(_)) => moved(self),
            (BinaryOp::Add, Some(_), _) => moved(other),
            (_, Some(a), Some(b)) => Self::uniform(op.apply(a, b)),
            (BinaryOp::Mul, _, Some(1)) => self.clone(),
            (BinaryOp::Mul, Some(1), _) => other.clone(),
            _ => apply_to_lanes(op, self, other),
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn apply_to_lanes(op: BinaryOp, a: &Known, b: &Known) -> Known {
    #[inline(always)]
    fn zip(op: BinaryOp, a: &mut [u32; 64], b: &[u32; 64]) {
        for (a, &b) in a.iter_mut().zip(b) {
            *a = op.apply(*a, b);
        }
    }
    let (mut a, b) = (a.lanes(), b.lanes());
    // Naming the usual operations lets the compiler do several lanes at once.
    match op {
        BinaryOp::Add => zip(BinaryOp::Add, &mut a, &b),
        BinaryOp::Sub => zip(BinaryOp::Sub, &mut a, &b),
        BinaryOp::Mul => zip(BinaryOp::Mul, &mut a, &b),
        BinaryOp::And => zip(BinaryOp::And, &mut a, &b),
        BinaryOp::Or => zip(BinaryOp::Or, &mut a, &b),
        BinaryOp::Xor => zip(BinaryOp::Xor, &mut a, &b),
        BinaryOp::ShiftLeft => zip(BinaryOp::ShiftLeft, &mut a, &b),
        BinaryOp::ShiftRight => zip(BinaryOp::ShiftRight, &mut a, &b),
        _ => zip(op, &mut a, &b),
    }
    Known::of_lanes(a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lanes_that_pass_a_test_are_those_that_were_set() {
        let mut rng = fastrand::Rng::with_seed(3);
        for mask in (0..200).map(|_| rng.u64(..)).chain([0, 1, 1 << 63, u64::MAX]) {
            assert_eq!(Known::of_mask(mask).lanes_where(|number| number == 1), mask);
        }
    }
}
