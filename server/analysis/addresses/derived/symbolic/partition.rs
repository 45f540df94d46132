//! Which lanes are sure to hold equal values.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use crate::gpu::members;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    pub fn split_by<K: Eq + Hash>(&self, key: impl Fn(usize) -> K) -> Self {
        if *self == Self::Distinct {
            return Self::Distinct;
        }
        let keys: [(u8, K); 64] = std::array::from_fn(|lane| (self.class(lane), key(lane)));
        let mut classes = [0; 64];
        // An open-addressed table of each class's first lane. It lives on the stack, since the replay is hot here.
        let mut leaders: [Option<u8>; 256] = [None; 256];
        let mut count = 0;
        for (lane, key) in keys.iter().enumerate() {
            let mut slot = FxBuildHasher.hash_one(key) as u8;
            while leaders[usize::from(slot)].is_some_and(|leader| keys[usize::from(leader)] != *key) {
                slot = slot.wrapping_add(1);
            }
            classes[lane] = *leaders[usize::from(slot)].get_or_insert(lane as u8);
            count += usize::from(usize::from(classes[lane]) == lane);
        }
        match count {
            1 => Self::Uniform,
            64 => Self::Distinct,
            _ => Self::Classes(Arc::new(classes)),
        }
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
        match self {
            Self::Uniform => u32::from(mask != 0),
            Self::Classes(classes) => members(mask).fold(0u64, |seen, lane| seen | 1 << classes[lane]).count_ones(),
            Self::Distinct => mask.count_ones(),
        }
    }
}
