//! Which work-items each wave holds: the workgroup's shape, and the wave's place in it.

pub mod ids;
pub mod search;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::ids::IdUse;
use super::prepared::Prepared;
use super::replay::WaveStart;
use super::symbolic::known::Known;
use crate::gpu::Time;
use crate::trace::{Slot, WaveLaunch, WorkgroupSize};

const MOST_THREADS: u32 = WorkgroupSize::MOST_THREADS;
/// One format stores launch times in units of this many cycles.
const TIME_STEP: Time = 8;

/// The workgroup that derived addresses are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workgroup {
    pub size: WorkgroupSize,
    pub basis: WorkgroupBasis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkgroupBasis {
    /// The capture records it.
    Stated,
    /// The user gave it.
    Given,
    /// A build takes it from a capture of its kernel.
    Captured,
    /// Launches give the number of waves, and the code reads only x. The last wave may be partial.
    Launches,
    /// The code reads only x, and the results hold for any number of waves.
    AnyLength,
    /// No other shape agrees with the launches and the branches.
    OnlyFit,
    /// Other shapes fit too, and give the same results.
    OneOfSeveral,
}

impl WaveStart {
    pub fn new(program: &Prepared<'_>, uses: IdUse, size: [u32; 3], is_stated: bool, wave: u32) -> Self {
        let wave_size = program.wave_size as u32;
        let thread = |lane: usize| wave * wave_size + lane as u32 % wave_size;
        let x = |lane| thread(lane) % size[0];
        // A kernel that reads z is given y as well.
        let y = |lane| if uses.y || uses.z { thread(lane) / size[0] % size[1] } else { 0 };
        let z = |lane| if uses.z { thread(lane) / (size[0] * size[1]) } else { 0 };
        let ids = if program.packs_ids {
            vec![Known::from_fn(|lane| x(lane) | y(lane) << 10 | z(lane) << 20)]
        } else {
            let given = if uses.z { 3 } else { 1 + usize::from(uses.y) };
            [Known::from_fn(x), Known::from_fn(y), Known::from_fn(z)][..given].to_vec()
        };
        let threads: u32 = size.iter().product();
        Self {
            ids,
            active: threads.saturating_sub(wave * wave_size).min(wave_size) as usize,
            size: is_stated.then_some(size),
        }
    }
}

/// The most threads that a workgroup of the kernel can have.
pub fn most_threads(program: &Prepared<'_>) -> u32 {
    program.metadata.and_then(|metadata| metadata.max_threads).unwrap_or(MOST_THREADS).clamp(1, MOST_THREADS)
}

/// Every shape of a workgroup of `waves`, or of any number of them. The largest and widest come first.
pub fn shapes(program: &Prepared<'_>, uses: IdUse, waves: Option<u32>) -> impl Iterator<Item = [u32; 3]> {
    let wave_size = program.wave_size as u32;
    let most = most_threads(program);
    let totals = waves.map_or(1..=most, |waves| (waves - 1) * wave_size + 1..=most.min(waves * wave_size));
    let divisors = |number: u32| (1..=number).rev().filter(move |divisor| number.is_multiple_of(*divisor));
    totals.rev().flat_map(move |threads| {
        let widths = divisors(threads).take(if uses.y || uses.z { usize::MAX } else { 1 });
        widths.flat_map(move |x| {
            let rest = threads / x;
            divisors(rest).take(if uses.z { usize::MAX } else { 1 }).map(move |y| [x, y, rest / y])
        })
    })
}

/// A workgroup's waves are launched one after another on one CU, so the order of launches gives their
/// number and each one's place.
#[derive(Debug, Default)]
pub struct LaunchOrder {
    /// By slot and time: the launch's place in its run of launches on one CU.
    places: BTreeMap<(Slot, Time), u32>,
    run_lengths: Vec<u32>,
}

impl LaunchOrder {
    /// `launches` are those of the whole capture, and `traced` the slots and times of the kernel's traced waves.
    pub fn new(launches: &[WaveLaunch], traced: impl Iterator<Item = (Slot, Time)>) -> Self {
        let mut begins: FxHashMap<Slot, Vec<Time>> = FxHashMap::default();
        for (slot, begin) in traced {
            begins.entry(slot).or_default().push(begin);
        }
        for times in begins.values_mut() {
            times.sort_unstable();
        }
        let is_traced = |launch: &WaveLaunch| {
            let Some(times) = begins.get(&launch.slot) else { return false };
            let next = times.partition_point(|&time| time <= launch.begin.saturating_sub(TIME_STEP));
            times.get(next).is_some_and(|time| time.abs_diff(launch.begin) < TIME_STEP as u64)
        };
        let Some(kernel) = launches.iter().find(|launch| is_traced(launch)).map(|launch| launch.kernel) else {
            return Self::default();
        };
        let mut order = Self::default();
        let runs = launches.chunk_by(|a, b| (a.slot.se, a.slot.cu, a.kernel) == (b.slot.se, b.slot.cu, b.kernel));
        for run in runs.filter(|run| run[0].kernel == kernel) {
            order.run_lengths.push(run.len() as u32);
            let places = (0..).zip(run).filter(|(_, launch)| is_traced(launch));
            order.places.extend(places.map(|(place, launch)| ((launch.slot, launch.begin), place)));
        }
        order.run_lengths.sort_unstable();
        order.run_lengths.dedup();
        order
    }

    /// A run can hold several workgroups, so the shortest is taken for one.
    pub fn waves_per_workgroup(&self, program: &Prepared<'_>) -> Option<u32> {
        let shortest = *self.run_lengths.first()?;
        (self.fits(shortest) && shortest <= most_threads(program).div_ceil(program.wave_size as u32))
            .then_some(shortest)
    }

    fn fits(&self, waves: u32) -> bool {
        self.run_lengths.iter().all(|length| length.is_multiple_of(waves))
    }

    /// A traced wave's index in a workgroup of `waves`.
    pub fn index(&self, slot: Slot, begin: Time, waves: u32) -> Option<u32> {
        let near = (slot, begin.saturating_sub(TIME_STEP - 1))..=(slot, begin.saturating_add(TIME_STEP - 1));
        let (_, place) = self.places.range(near).next().filter(|_| self.fits(waves))?;
        Some(place % waves)
    }
}
