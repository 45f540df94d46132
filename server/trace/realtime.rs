//! Each shader engine's clock against the GPU's steady reference clock.

use std::collections::BTreeMap;

use crate::gpu::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Realtime {
    /// By shader engine: two or more rising pairs of a time and nanoseconds since the first pair of all.
    pub engines: BTreeMap<u32, Vec<(Time, f64)>>,
}

impl Realtime {
    pub fn covers(&self, se: u32) -> bool {
        self.engines.contains_key(&se)
    }

    /// Between the two pairs around `time`, since the shader clock's rate varies.
    pub fn nanoseconds(&self, se: u32, time: Time) -> Option<f64> {
        let pairs = self.engines.get(&se)?;
        let next = pairs.partition_point(|pair| pair.0 <= time).clamp(1, pairs.len() - 1);
        let (from, at) = pairs[next - 1];
        let (to, until) = pairs[next];
        Some(at + time.saturating_sub(from) as f64 * (until - at) / to.saturating_sub(from) as f64)
    }
}
