//! Each shader engine's clock against the GPU's steady reference clock.

use std::collections::BTreeMap;

use crate::gpu::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Realtime {
    /// By shader engine: two or more rising pairs of a time and nanoseconds since the first pair of all.
    pub engines: BTreeMap<u32, Vec<(Time, f64)>>,
}

impl Realtime {
    /// From each shader engine's times with the counts of a steady clock. `None` if those give no rate.
    pub fn new(hertz: u64, mut engines: BTreeMap<u32, Vec<(Time, u64)>>) -> Option<Self> {
        engines.retain(|_, pairs| {
            pairs.sort_unstable();
            pairs.dedup_by(|later, kept| later.0 <= kept.0 || later.1 <= kept.1);
            pairs.len() >= 2 && hertz > 0
        });
        // Ticks are subtracted first, since they are too large for a double.
        let first = engines.values().map(|pairs| pairs[0].1).min()?;
        let scaled = |(time, ticks): (Time, u64)| (time, (ticks - first) as f64 * 1e9 / hertz as f64);
        Some(Self {
            engines: engines.into_iter().map(|(se, pairs)| (se, pairs.into_iter().map(scaled).collect())).collect(),
        })
    }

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
