//! How near each unit of a CDNA GPU is to its peak. `docs/bounds.md` gives users the formulas.

pub mod wave_time;

use strum::VariantArray;

use self::wave_time::WaveTime;
use super::KernelAnalysis;
use super::addresses::derived::DerivedAccesses;
use super::launch::duration;
use super::lines::cause::Cause;
use super::lines::timing::Timing;
use super::schedule::late_load::LateLoad;
use super::schedule::matrix::MatrixUse;
use crate::gpu::throughput::{self, MOST_IN_FLIGHT, Part};
use crate::gpu::{Class, Cycles, Family, Instruction};
use crate::trace::{Agent, RowIndex, WaveInfo};

/// The fewest that an engine of any CDNA GPU has.
const CUS_PER_ENGINE: u32 = 8;
/// Below this share of wave time for memory, the bytes in flight are mostly prefetches that have long arrived.
const MEMORY_SHARE: f64 = 0.25;
/// With fewer CUs busy, the traced engines do not stand for the GPU.
const CUS_FOR_RATES: f64 = 0.75;
/// What a timer sees of a dispatch beyond its waves.
const DISPATCH_SECONDS: f64 = 3e-6;
/// Caches serve much of what is requested, except in a kernel with little matrix work whose loads take this long.
const STREAMING_MATRIX: f64 = 0.1;
const STREAMING_CYCLES: Cycles = Cycles(1500);
/// Possible GPUs agree on a figure if it prints alike.
const AGREEMENT: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Resource {
    Cus,
    Matrix,
    Valu,
    Salu,
    Lds,
    L1,
    InFlight,
    Hbm,
}

impl Resource {
    /// Its name in JSON documents.
    pub fn key(self) -> &'static str {
        match self {
            Self::Cus => "cus",
            Self::Matrix => "matrix",
            Self::Valu => "valu",
            Self::Salu => "salu",
            Self::Lds => "lds",
            Self::L1 => "l1",
            Self::InFlight => "in_flight",
            Self::Hbm => "hbm",
        }
    }

    /// The cycles that an instruction takes of one of the five pipes.
    pub fn cycles(self, instruction: &Instruction, family: Family) -> u64 {
        match self {
            Self::Matrix => crate::gpu::matrix::cycles(instruction, &[family]).unwrap_or(0).into(),
            Self::Valu => throughput::vector_cycles(instruction),
            Self::Salu => throughput::scalar_cycles(instruction),
            Self::Lds => throughput::lds_cycles(instruction, family),
            Self::L1 => throughput::l1_cycles(instruction),
            Self::Cus | Self::InFlight | Self::Hbm => 0,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Utilisation {
    /// The least and the most over the GPUs that may have run the code. HBM's can exceed 1.
    ranges: [Option<(f64, f64)>; Resource::VARIANTS.len()],
    /// How many CUs of the traced engines got a wave, and how many there are.
    pub cus: Option<(u32, u32)>,
    /// The GPU that the rates are for, and whether the capture left its size or its memory open.
    pub part: Option<(Part, bool)>,
    pub gb_per_s: Option<f64>,
    pub tflop_per_s: Option<f64>,
}

/// What the table is made from.
pub struct Inputs<'a> {
    pub time: &'a WaveTime<'a>,
    pub listed: &'a [WaveInfo],
    pub analysis: &'a KernelAnalysis,
    pub derived: Option<&'a DerivedAccesses>,
    pub agent: Option<&'a Agent>,
    pub seconds: Option<f64>,
}

impl Utilisation {
    pub fn new(inputs: &Inputs<'_>) -> Self {
        let timing = inputs.time.timing;
        let mut table = Self::default();
        table.add_cus(inputs);
        table.add_pipes(inputs);
        let has_matrix = sum(timing, |it| u64::from(it.class == Class::Matrix)) > 0.0;
        let is_streaming = table.get(Resource::Matrix).map_or(!has_matrix, |matrix| matrix < STREAMING_MATRIX)
            && (inputs.time.of(&[Cause::LoadWait]).row)
                .and_then(|wait| LateLoad::of(timing, wait))
                .is_some_and(|late| late.readiness.median >= STREAMING_CYCLES);
        table.add_rates(inputs, is_streaming);
        table
    }

    /// From 0 to 1. `None` where an input is missing, or the possible GPUs differ.
    pub fn get(&self, resource: Resource) -> Option<f64> {
        let (least, most) = self.ranges[resource as usize]?;
        (most - least < AGREEMENT).then_some(least.min(1.0))
    }

    /// What it reaches on every possible GPU.
    pub fn least(&self, resource: Resource) -> Option<f64> {
        self.ranges[resource as usize].map(|(least, _)| least.min(1.0))
    }

    /// Whether naming the target would give it.
    pub fn needs_target(&self, resource: Resource) -> bool {
        self.least(resource).is_some() && self.get(resource).is_none()
    }

    /// Caches then serve some of the requests.
    pub fn is_above_hbm(&self) -> bool {
        self.ranges[Resource::Hbm as usize].is_some_and(|(least, _)| least > 1.0)
    }

    /// The nearest to its peak, of all but the CUs.
    pub fn highest(&self) -> Option<(Resource, f64)> {
        let rows = Resource::VARIANTS[1..].iter().rev().filter_map(|&it| Some((it, self.get(it)?)));
        rows.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn set(&mut self, resource: Resource, values: impl IntoIterator<Item = f64>) {
        let ranges = values.into_iter().map(|value| (value, value));
        self.ranges[resource as usize] = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    fn add_cus(&mut self, inputs: &Inputs<'_>) {
        let (Some(spread), Some(duration)) = (&inputs.analysis.spread, inputs.analysis.duration.cycles()) else {
            return;
        };
        let per_engine = match parts(inputs)[..] {
            [only] => only.cus_per_engine,
            _ => inputs.agent.and_then(Agent::cus_per_engine).unwrap_or(CUS_PER_ENGINE),
        };
        let cus = spread.cus(per_engine);
        self.cus = Some((spread.used_cus(), cus));
        self.set(Resource::Cus, [spread.resident.share_of(duration) / f64::from(cus)]);
    }

    fn add_pipes(&mut self, inputs: &Inputs<'_>) {
        let timing = inputs.time.timing;
        let Some(lifetimes) = duration::simd_lifetimes(timing, inputs.listed) else { return };
        let cu_time = duration::occupied_time(lifetimes.iter().map(|&((se, _), from, to)| (se, from, to)).collect());
        let (simd_time, cu_time) = (duration::occupied_time(lifetimes).0 as f64, cu_time.0 as f64);
        if cu_time == 0.0 {
            return;
        }
        let has_matrix = sum(timing, |it| u64::from(it.class == Class::Matrix)) > 0.0;
        let matrix = MatrixUse::new(timing, inputs.listed).map(MatrixUse::utilisation);
        self.set(Resource::Matrix, if has_matrix { matrix } else { Some(0.0) });
        self.set(Resource::Valu, [sum(timing, throughput::vector_cycles) / simd_time]);
        // The other units serve all four SIMDs.
        if inputs.analysis.spread.as_ref().is_some_and(|spread| spread.has_untraced_simds) {
            return;
        }
        self.set(Resource::Salu, [sum(timing, throughput::scalar_cycles) / cu_time]);
        self.set(Resource::L1, [sum(timing, throughput::l1_cycles) / cu_time]);
        let derived = inputs.derived.and_then(|derived| derived.lds);
        let lds = |&family: &Family| {
            let phases = sum(timing, |it| throughput::lds_cycles(it, family));
            // Only the derived figure has the cycles of misaligned accesses.
            let cycles = derived.map_or(phases, |it| (phases + it.extra as f64).max(it.busy.unwrap_or(0) as f64));
            cycles / cu_time
        };
        self.set(Resource::Lds, timing.code.families.iter().map(lds));
        if let Some(waits) = timing.waits.filter(|_| timing.has_all_waves())
            && inputs.time.memory().share >= MEMORY_SHARE
        {
            let in_flight: f64 = timing.kernel.rows.iter().map(|&row| waits.rows[row].in_flight).sum();
            self.set(Resource::InFlight, [in_flight / MOST_IN_FLIGHT as f64 / cu_time]);
        }
    }

    fn add_rates(&mut self, inputs: &Inputs<'_>, is_streaming: bool) {
        let timing = inputs.time.timing;
        let (Some(seconds), Some(spread), Some(launched)) =
            (inputs.seconds, &inputs.analysis.spread, inputs.analysis.duration.launched)
        else {
            return;
        };
        if self.get(Resource::Cus) < Some(CUS_FOR_RATES) {
            return;
        }
        let per_second = |work: f64, part: &Part| {
            let on_engines = work * launched.waves as f64 / timing.kernel.traced_waves().max(1) as f64;
            let cus = spread.cus(part.cus_per_engine);
            on_engines * f64::from(part.cus.max(cus)) / f64::from(cus) / (seconds + DISPATCH_SECONDS)
        };
        let bytes = sum(timing, throughput::global_bytes);
        let parts = parts(inputs);
        if is_streaming {
            self.set(Resource::Hbm, parts.iter().map(|part| per_second(bytes, part) / 1e9 / part.hbm_gb_per_s));
        }
        let [part] = parts[..] else { return };
        let is_named = inputs.agent.is_some_and(|agent| agent.product.contains("MI"));
        self.part = Some((part, !is_named && timing.code.families != [Family::Gfx950]));
        self.gb_per_s = Some(per_second(bytes, &part) / 1e9);
        let multiply_adds = sum(timing, |it| it.multiply_adds().filter(|_| it.class == Class::Matrix).unwrap_or(0));
        self.tflop_per_s = (multiply_adds > 0.0).then(|| per_second(2.0 * multiply_adds, &part) / 1e12);
    }
}

/// The GPUs that may have run the code. `rocprofv3 --att` cannot trace the one family that has no part.
fn parts(inputs: &Inputs<'_>) -> Vec<Part> {
    let product = inputs.agent.map_or("", |agent| &agent.product);
    let sized = |part: Part| match inputs.agent {
        Some(agent) => {
            Part { cus: agent.cus, cus_per_engine: agent.cus_per_engine().unwrap_or(part.cus_per_engine), ..part }
        }
        None => part,
    };
    inputs.time.timing.code.families.iter().filter_map(|&family| Part::of(family, product)).map(sized).collect()
}

/// Some figure of each instruction, summed over its executions.
fn sum(timing: Timing<'_>, of: impl Fn(&Instruction) -> u64) -> f64 {
    let ran = timing.kernel.rows.iter().filter(|&&row| timing.code.ran(row));
    let total = |&row: &RowIndex| of(&timing.code.rows[row].instruction) as f64 * timing.code.totals(row).hits as f64;
    ran.map(total).fold(0.0, |sum, more| sum + more)
}
