//! The signs in a trace's launches that it is incomplete.

use std::collections::BTreeMap;

use crate::gpu::Time;
use crate::trace::LaunchLog;

#[derive(Clone, Copy, Debug, Default)]
pub struct Interruptions {
    pub lost_packets: u64,
    pub unfinished_waves: u64,
}

impl Interruptions {
    /// Those that may have touched one kernel, out of what [`by_kernel`] gives.
    pub fn of(symbol: &str, all: &BTreeMap<String, Self>) -> Self {
        let mut own = Self::default();
        for (_, more) in all.iter().filter(|(name, _)| name.is_empty() || *name == symbol) {
            own.lost_packets += more.lost_packets;
            own.unfinished_waves += more.unfinished_waves;
        }
        own
    }
}

/// By mangled name. The empty name stands for launches of no named kernel, and for losses between kernels,
/// which may have cost any of them whole waves.
pub fn by_kernel(launch_log: &LaunchLog) -> BTreeMap<String, Interruptions> {
    let symbol = |kernel: u32| launch_log.symbol(kernel).unwrap_or("").to_owned();
    let mut all: BTreeMap<String, Interruptions> = BTreeMap::new();
    let mut spans: BTreeMap<u32, (Time, Time)> = BTreeMap::new();
    for launch in &launch_log.launches {
        let (first, last) = spans.entry(launch.kernel).or_insert((Time::MAX, Time::MIN));
        *first = launch.begin.min(*first);
        *last = launch.end.unwrap_or(Time::MAX).max(*last);
        if launch.end.is_none() {
            all.entry(symbol(launch.kernel)).or_default().unfinished_waves += 1;
        }
    }
    for (_, time) in &launch_log.losses {
        let running = spans.iter().filter(|(_, (first, last))| (first..=last).contains(&time));
        let mut symbols: Vec<String> = running.map(|(&kernel, _)| symbol(kernel)).collect();
        if symbols.is_empty() {
            symbols.push(String::new());
        }
        for symbol in symbols {
            all.entry(symbol).or_default().lost_packets += 1;
        }
    }
    all
}
