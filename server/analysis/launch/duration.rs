//! How long a kernel ran, which is what runs are compared by.
//!
//! Launches cover every CU of the traced shader engines, so they go first. Without them, the traced waves give the span
//! of the traced CUs, which can be much shorter. Engines need not share a clock, so each has a span of its own.

use std::collections::BTreeSet;

use super::choose::starts_at;
use crate::analysis::lines::costs::{Costs, Kernel, LoadedTrace};
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::wave_pass::Waits;
use crate::gpu::{Cycles, Time};
use crate::trace::{LaunchLog, Realtime, Trace, Unit, WaveInfo, WaveLaunch};

/// Waves are of another kind when they are this many times shorter. In ordinary hardware captures, sorted lifetimes
/// jump by up to 2.5 times.
pub const JUMP: u64 = 4;
/// Such short waves are padding, as in a grouped GEMM, if they hold less than this share of all waves' time.
pub const PADDING_SHARE: f64 = 0.1;

/// The extent of a kernel's waves in time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// From the first launch to the last end, on the shader engine where that is longest.
    pub cycles: Cycles,
    /// The part of `cycles` in which that engine held a wave of the kernel. The rest lies between dispatches.
    pub occupied: Cycles,
    /// The waves on all engines, and the engines that had one.
    pub waves: u64,
    pub engines: u64,
    /// Of the waves whose end is known.
    pub mean_lifetime: f64,
    /// The same without any padding waves.
    pub working_lifetime: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KernelDuration {
    /// Over every CU of the traced shader engines. This is the duration proper.
    pub launched: Option<Span>,
    /// Over the traced CUs only.
    pub traced: Option<Span>,
}

/// A wave's shader engine, launch and end.
pub type Lifetime = (u32, Time, Time);

impl Span {
    /// `None` when no wave took any time.
    pub fn of(mut lifetimes: Vec<Lifetime>) -> Option<Self> {
        lifetimes.sort_unstable();
        Self::of_sorted(&lifetimes, |&lifetime| lifetime)
    }

    /// The waves are ordered by engine and launch. There can be millions, so they are not copied.
    fn of_sorted<W>(waves: &[W], lifetime: impl Fn(&W) -> Lifetime) -> Option<Self> {
        let length = |waves: &[W]| {
            let last_end = waves.iter().map(|wave| lifetime(wave).2).max().unwrap_or(Time::MIN);
            Cycles::between(lifetime(&waves[0]).1, last_end)
        };
        let engines: Vec<&[W]> = waves.chunk_by(|a, b| lifetime(a).0 == lifetime(b).0).collect();
        let longest = *engines.iter().max_by_key(|waves| length(waves))?;
        let times = |wave: &W| {
            let (_, begin, end) = lifetime(wave);
            (begin, end)
        };
        let total: Cycles = waves.iter().map(times).map(|(begin, end)| Cycles::between(begin, end)).sum();
        let ended = waves.iter().map(times).filter(|(begin, end)| end > begin).count();
        let span = Self {
            cycles: length(longest),
            occupied: covered_time(longest.iter().map(times)),
            waves: waves.len() as u64,
            engines: engines.len() as u64,
            mean_lifetime: total.per(ended as u64),
            working_lifetime: mean_without_padding(
                waves.iter().map(times).map(|(begin, end)| Cycles::between(begin, end)),
                total,
            )
            .unwrap_or(total.per(ended as u64)),
        };
        (span.cycles.0 > 0).then_some(span)
    }
}

/// `None` where the short waves hold too much of the `total` to be padding.
fn mean_without_padding(lifetimes: impl Iterator<Item = Cycles> + Clone, total: Cycles) -> Option<f64> {
    // The lifetime of the wave that a typical cycle is spent in, which padding hardly moves.
    let typical: f64 = lifetimes.clone().map(|lifetime| lifetime.0 as f64 * lifetime.share_of(total)).sum();
    let long = lifetimes.filter(|lifetime| lifetime.0 as f64 * JUMP as f64 > typical);
    let (waves, time) = long.fold((0, Cycles::ZERO), |(waves, time), lifetime| (waves + 1, time + lifetime));
    (time.share_of(total) > 1.0 - PADDING_SHARE).then(|| time.per(waves))
}

impl KernelDuration {
    /// `launches` are those of [`launches_of`].
    pub fn new(loaded: &LoadedTrace, kernel: &Kernel, launches: &[&WaveLaunch], waits: Option<&Waits>) -> Self {
        if loaded.trace.code.unit != Unit::Cycles {
            return Self::default();
        }
        // A wave without an end ran at least until its launch, and makes the trace partial.
        let lifetime = |launch: &&WaveLaunch| (launch.slot.se, launch.begin, launch.end.unwrap_or(launch.begin));
        Self {
            launched: Span::of_sorted(launches, lifetime),
            traced: Span::of(traced_lifetimes(&loaded.trace, &loaded.line_costs, kernel, waits)),
        }
    }

    /// The duration proper, which needs launches.
    pub fn cycles(&self) -> Option<Cycles> {
        self.launched.map(|span| span.cycles)
    }
}

/// A kernel's launches, by engine and time. The log knows it by its name or its address, and can hold other kernels too.
pub fn launches_of<'a>(loaded: &LoadedTrace, kernel: &Kernel, launch_log: &'a LaunchLog) -> Vec<&'a WaveLaunch> {
    let code = &loaded.trace.code;
    let starts_here = |id: u32| launch_log.entry(id).is_some_and(|entry| starts_at(code, kernel, entry));
    let ids = launch_log.launched_kernels();
    // An autotuner's variants share a name, so the address is the surer sign.
    let mut own: BTreeSet<u32> = ids.iter().copied().filter(|&id| starts_here(id)).collect();
    if own.is_empty() {
        own = ids.iter().copied().filter(|&id| launch_log.symbol(id) == Some(&kernel.symbol)).collect();
    }
    if own.is_empty() && loaded.line_costs.kernels.len() == 1 {
        let may_be_own = |&id: &u32| launch_log.symbol(id).is_none() || kernel.symbol.is_empty();
        if ids.len() == 1 && ids.iter().all(may_be_own) {
            own = ids;
        }
    }
    let mut launches: Vec<&WaveLaunch> =
        launch_log.launches.iter().filter(|launch| own.contains(&launch.kernel)).collect();
    launches.sort_by_key(|launch| (launch.slot.se, launch.begin));
    launches
}

/// The lifetimes of a kernel's waves whose instructions were traced.
pub fn traced_lifetimes(trace: &Trace, costs: &Costs, kernel: &Kernel, waits: Option<&Waits>) -> Vec<Lifetime> {
    // The trace also lists the waves that could not be read, but does not say which kernel they ran.
    let listed: Option<Vec<Lifetime>> =
        trace.waves.iter().map(|wave| wave.span.map(|(begin, end)| (wave.se, begin, end))).collect();
    if let Some(listed) = listed.filter(|_| costs.kernels.len() == 1) {
        return listed;
    }
    let timing = Timing::new(&trace.code, costs, kernel, waits);
    timing.waves().map(|wave| (wave.slot.se, wave.begin, wave.end)).collect()
}

/// A traced wave's shader engine and SIMD, its launch and its end.
pub type SimdLifetime = ((u32, u32), Time, Time);

/// `None` unless all are known. `listed` are the capture's waves, whether or not their files can be read.
pub fn simd_lifetimes(timing: Timing<'_>, listed: &[WaveInfo]) -> Option<Vec<SimdLifetime>> {
    let mut lifetimes = Vec::new();
    if timing.costs.kernels.len() == 1 {
        lifetimes.extend(listed.iter().filter_map(|it| it.span.map(|(begin, end)| ((it.se, it.simd), begin, end))));
    }
    if (lifetimes.len() as u64) < timing.kernel.started {
        lifetimes = timing.waves().map(|it| ((it.slot.se, u32::from(it.slot.simd)), it.begin, it.end)).collect();
    }
    (lifetimes.len() as u64 >= timing.kernel.started).then_some(lifetimes)
}

/// The shader clock's mean rate over the capture. `None` if no GPU runs at the rate that the file gives.
pub fn clock_hz(realtime: &Realtime) -> Option<f64> {
    let (mut cycles, mut nanoseconds) = (0.0, 0.0);
    for pairs in realtime.engines.values() {
        let (first, last) = (pairs.first()?, pairs.last()?);
        cycles += Cycles::between(first.0, last.0).0 as f64;
        nanoseconds += last.1 - first.1;
    }
    Some(cycles / nanoseconds * 1e9).filter(|hertz| (1e7..1e10).contains(hertz))
}

/// A WGP is two CUs, each with a set of LDS banks.
const CUS_PER_WGP: u64 = 2;

/// What LDS cycles are weighed against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CuTime {
    /// How long the traced CUs held any wave of the kernel, summed over them.
    pub cycles: Cycles,
    /// How many waves used those CUs' LDS, and how many of these were traced. `None` when that is unknown.
    pub waves: Option<(u64, u64)>,
}

impl CuTime {
    /// For CDNA, whose trace has every wave of a CU.
    pub fn of_whole_cus(cycles: Cycles) -> Self {
        Self { cycles, waves: Some((1, 1)) }
    }

    /// For RDNA, whose trace has one SIMD of a WGP, while the launches list all four. `wgps` are the traced
    /// ones, each with its shader engine.
    pub fn of_wgps(wgps: &BTreeSet<(u32, u8)>, launches: &[&WaveLaunch], traced: u64) -> Option<Self> {
        let lifetime = |launch: &&WaveLaunch| Some(((launch.slot.se, launch.slot.cu), launch.begin, launch.end?));
        let lifetimes: Vec<_> = launches.iter().filter_map(lifetime).filter(|(wgp, ..)| wgps.contains(wgp)).collect();
        let all = lifetimes.len() as u64;
        (1..=all).contains(&traced).then(|| Self {
            cycles: Cycles(occupied_time(lifetimes).0.saturating_mul(CUS_PER_WGP)),
            waves: Some((all, traced)),
        })
    }

    /// Extends LDS cycles of the traced waves to all that shared their LDS.
    pub fn of_all_waves(self, cycles: u64) -> u64 {
        let (all, traced) = self.waves.unwrap_or((1, 1));
        u64::try_from(u128::from(cycles) * u128::from(all) / u128::from(traced)).unwrap_or(u64::MAX)
    }
}

/// The time for which each unit held at least one wave, summed over the units. Each lifetime comes with
/// the unit that it was spent on.
pub fn occupied_time<Unit: Copy + Ord>(mut lifetimes: Vec<(Unit, Time, Time)>) -> Cycles {
    lifetimes.sort_unstable();
    let by_unit = lifetimes.chunk_by(|a, b| a.0 == b.0);
    by_unit.map(|of_unit| covered_time(of_unit.iter().map(|&(_, begin, end)| (begin, end)))).sum()
}

/// The time that lies in at least one of the spans, which are ordered by their beginning.
pub fn covered_time(spans: impl Iterator<Item = (Time, Time)>) -> Cycles {
    let mut total = Cycles::ZERO;
    let mut counted_until = Time::MIN;
    for (begin, end) in spans {
        total += Cycles::between(begin.max(counted_until), end);
        counted_until = counted_until.max(end);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_engine_gives_the_span_and_engines_share_no_clock() {
        let span = Span::of(vec![(1, 9000, 9100), (0, 300, 400), (0, 0, 250), (0, 50, 100)]).unwrap();
        let expected = Span {
            cycles: Cycles(400),
            occupied: Cycles(350),
            waves: 4,
            engines: 2,
            mean_lifetime: 125.0,
            working_lifetime: 125.0,
        };
        assert_eq!(span, expected);
        assert_eq!(Span::of(vec![(0, 7, 7)]), None);
    }
}
