//! Which lanes are sure to hold equal values.

use std::sync::Arc;

use super::known::Known;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    Uniform,
    /// Each lane's class is the number of the first lane that equals it.
    Classes(Arc<[u8; 64]>),
    /// No two lanes are known to be equal.
    Distinct,
}

impl Partition {
    #[inline]
    pub fn class(&self, lane: usize) -> u8 {
        match self {
            Self::Uniform => 0,
            Self::Classes(classes) => classes[lane],
            Self::Distinct => lane as u8,
        }
    }

    /// Splits each class, so that lanes stay together only if their keys are equal.
    pub fn split_by<K: PartialEq>(&self, key: impl Fn(usize) -> K) -> Self {
        if *self == Self::Distinct {
            return Self::Distinct;
        }
        let keys: [(u8, K); 64] = std::array::from_fn(|lane| (self.class(lane), key(lane)));
        let mut classes = [0; 64];
        let mut leaders = [0; 64];
        let mut count = 0;
        for lane in 0..64 {
            // A lane most often equals its neighbour, so the search starts at the newest class.
            match leaders[..count].iter().rev().find(|&&leader| keys[usize::from(leader)] == keys[lane]) {
                Some(&leader) => classes[lane] = leader,
                None => {
                    classes[lane] = lane as u8;
                    leaders[count] = lane as u8;
                    count += 1;
                }
            }
        }
        match count {
            1 => Self::Uniform,
            64 => Self::Distinct,
            _ => Self::Classes(Arc::new(classes)),
        }
    }

    pub fn split_by_known(&self, known: &Known) -> Self {
        if known.as_uniform().is_some() { self.clone() } else { self.split_by(|lane| known.lane(lane)) }
    }

    /// The lanes that both keep together.
    pub fn meet(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Uniform, _) | (_, Self::Distinct) => other.clone(),
            (_, Self::Uniform) => self.clone(),
            _ if self == other => self.clone(),
            _ => self.split_by(|lane| other.class(lane)),
        }
    }

    /// How many classes the lanes of a mask fall in.
    pub fn count_among(&self, mask: u64) -> u32 {
        crate::gpu::members(mask).fold(0u64, |seen, lane| seen | 1 << self.class(lane)).count_ones()
    }
}
