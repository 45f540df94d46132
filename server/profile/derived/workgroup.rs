//! Which work-items each wave holds: the workgroup's shape, and the wave's place in it.

use std::cell::Cell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::known::Known;
use super::program::Program;
use super::replay::{Replayer, WaveStart};
use crate::gpu::Time;
use crate::trace::{Launch, Slot};

const MOST_THREADS: u32 = 1024;
/// One format stores launch times in units of this many cycles.
const TIME_STEP: Time = 8;

/// Whether the code reads a work-item's y and z. The hardware provides only those that it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IdUse {
    pub y: bool,
    pub z: bool,
}

/// The workgroup that derived addresses are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workgroup {
    pub size: [u32; 3],
    pub basis: WorkgroupBasis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkgroupBasis {
    /// A dispatch event, the code object or the kernel trace gives it.
    Stated,
    /// Launches give the number of waves, and the code reads only x.
    Launches,
    /// The code reads only x, and the results hold for any number of waves.
    AnyLength,
    /// No other shape agrees with the launches and the branches.
    OnlyFit,
    /// Other shapes fit too, and give the same results.
    OneOfSeveral,
}

impl IdUse {
    /// The kernel's descriptor tells. Without it, each instruction is run once on ids that have one bit set in
    /// each lane. The code has picked out y or z if some value depends on that id's bits and not on those of x.
    pub fn find(program: &Program<'_>) -> Self {
        let descriptor = program.metadata.and_then(|metadata| metadata.descriptor);
        match descriptor.map(|descriptor| descriptor.id_dimensions) {
            Some(1) => Self::default(),
            // Kernels are often given ids that they never read, and then the shape does not matter.
            dimensions => {
                let read = Self::probe(program);
                Self { y: read.y, z: read.z && dimensions != Some(2) }
            }
        }
    }

    fn probe(program: &Program<'_>) -> Self {
        const X_LANES: usize = 10;
        const ZERO_LANE: usize = 30;
        let packed = Known::from_fn(|lane| match lane % 32 {
            ZERO_LANE => 0,
            31 => 0x3ff,
            bit => 1 << bit,
        });
        let field = |index: u32| packed.map(|ids| ids >> (10 * index) & 0x3ff);
        let ids = if program.packs_ids { vec![packed.clone()] } else { (0..3).map(field).collect() };
        let found = Cell::new(Self::default());
        let observer = |value: &Known| {
            let differs = |lane: usize| value.lane(lane) != value.lane(ZERO_LANE);
            let has_y = (X_LANES..2 * X_LANES).any(differs);
            let has_z = (2 * X_LANES..3 * X_LANES).any(differs);
            if !(0..X_LANES).chain([31]).any(differs) {
                found.set(Self { y: found.get().y || has_y, z: found.get().z || (has_z && !has_y) });
            }
        };
        let mut replayer = Replayer::new(program, &WaveStart { ids, active: program.wave_size, size: None });
        replayer.machine.observer = Some(&observer);
        for row in program.rows() {
            replayer.machine.activate_all();
            replayer.step(row, |_, _| {});
        }
        found.get()
    }
}

impl WaveStart {
    pub fn new(program: &Program<'_>, uses: IdUse, size: [u32; 3], is_stated: bool, wave: u32) -> Self {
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

pub fn is_possible(size: [u32; 3]) -> bool {
    let threads = size.into_iter().try_fold(1u32, u32::checked_mul);
    threads.is_some_and(|threads| (1..=MOST_THREADS).contains(&threads))
}

/// The shapes to try for a workgroup of whole waves, the widest first.
pub fn shapes(program: &Program<'_>, uses: IdUse, waves: Option<u32>) -> Vec<[u32; 3]> {
    let wave_size = program.wave_size as u32;
    let bound = program
        .metadata
        .and_then(|metadata| metadata.max_threads)
        .unwrap_or(MOST_THREADS)
        .clamp(wave_size, MOST_THREADS);
    if !uses.y && !uses.z {
        return vec![[waves.map_or(bound, |waves| waves * wave_size), 1, 1]];
    }
    let totals: Vec<u32> = match waves {
        Some(waves) => vec![waves * wave_size],
        None => (0..6).map(|doubling| wave_size << doubling).filter(|&threads| threads <= bound).rev().collect(),
    };
    let divisors = |number: u32| (1..=number).rev().filter(move |divisor| number.is_multiple_of(*divisor));
    let mut shapes = Vec::new();
    for threads in totals {
        for x in divisors(threads) {
            let rest = threads / x;
            shapes.extend(divisors(rest).filter(|&y| uses.z || y == rest).map(|y| [x, y, rest / y]));
        }
    }
    shapes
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
    pub fn new(launches: &[Launch], traced: impl Iterator<Item = (Slot, Time)>) -> Self {
        let mut begins: FxHashMap<Slot, Vec<Time>> = FxHashMap::default();
        for (slot, begin) in traced {
            begins.entry(slot).or_default().push(begin);
        }
        for times in begins.values_mut() {
            times.sort_unstable();
        }
        let is_traced = |launch: &Launch| {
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
    pub fn waves_per_workgroup(&self, wave_size: usize) -> Option<u32> {
        let shortest = *self.run_lengths.first()?;
        (self.fits(shortest) && shortest <= MOST_THREADS / wave_size as u32).then_some(shortest)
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
