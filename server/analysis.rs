//! Turns a trace into immutable results, by recorded line. `lines` needs only the instructions' totals, and
//! [`analyze`] reads the streams, which can be gigabytes, once. Nothing here touches the disk or the clock.

pub mod addresses;
mod build;
pub mod filter;
mod histogram;
pub mod launch;
pub mod lines;
pub mod markers;
pub mod open_trace;
pub mod registers;
pub mod replays;
pub mod schedule;
pub mod utilisation;
pub mod window;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rayon::prelude::*;

use self::addresses::derived::{DerivedAccesses, LaunchOrder};
use self::addresses::recorded::{AccessCollector, Accesses};
use self::filter::Filter;
use self::launch::choose::{KernelLaunch, RefusedShape};
use self::launch::counters::Counters;
use self::launch::duration::{self, CuTime, KernelDuration, launches_of, traced_lifetimes};
use self::launch::interruptions::{self, Interruptions};
use self::launch::peak_waves::peak_waves;
use self::launch::spread::Spread;
use self::lines::costs::{Kernel, LoadedTrace};
use self::lines::timing::Timing;
use self::markers::scopes::{Scopes, TextLookup};
use self::open_trace::OpenTrace;
use self::replays::{ReplayPlan, Replayed};
use self::schedule::wave_pass::{Waits, Wave};
use crate::gpu::Generation;
use crate::program::funcmap::Funcmap;
use crate::trace::{Job, Problem, Stream, Unit, WaveLaunch};

#[derive(Debug, Default)]
pub struct Analysis {
    pub waits: Option<Waits>,
    pub scopes: Scopes,
    pub accesses: Accesses,
    /// They are polled for whole CUs, so they are of all the kernels together.
    pub counters: Option<Counters>,
    /// The shader clock's rate, where the capture records it.
    pub clock_hz: Option<f64>,
    /// In the order of the trace's kernels.
    pub kernels: Vec<KernelAnalysis>,
    /// By code object.
    pub funcmaps: BTreeMap<u64, Funcmap>,
    /// Of its files.
    pub problems: Vec<Problem>,
    /// The user's workgroup shapes that do not fit their kernels. They take nothing from what the files tell.
    pub refused_shapes: Vec<RefusedShape>,
    /// A later task sets it, so that it follows the analysis wherever that is kept.
    pub replayed: OnceLock<Replayed>,
}

impl Analysis {
    pub fn awaits_replay(&self) -> bool {
        self.replayed.get().is_none() && self.kernels.iter().any(|kernel| kernel.replay.is_some())
    }

    pub fn derived(&self, kernel: usize) -> Option<&DerivedAccesses> {
        self.replayed.get()?.kernels.get(kernel)?.as_ref()
    }
}

#[derive(Debug, Default)]
pub struct KernelAnalysis {
    pub launch: KernelLaunch,
    pub peak_waves: Option<u32>,
    pub interruptions: Interruptions,
    pub duration: KernelDuration,
    /// `None` without launches.
    pub spread: Option<Spread>,
    /// `None` for PC samples, and for a kernel without traced instructions.
    replay: Option<ReplayPlan>,
}

/// `announce` is told of bytes before the job reads them. After a cancelled job, the result is partial and
/// must be dropped.
pub fn analyze(loaded: &LoadedTrace, texts: TextLookup<'_>, job: &Job, announce: &(dyn Fn(u64) + Sync)) -> Analysis {
    if loaded.trace.code.totals.is_none() {
        return build::analyze(loaded, job);
    }
    let mut problems = Vec::new();
    let open = OpenTrace::new(loaded, texts, job, &mut problems);
    let mut wave_problems = Vec::new();
    let (waits, (scopes, accesses)) = rayon::join(
        || read_waves(&open, announce, &mut wave_problems),
        || read_markers(&open, announce, &mut problems),
    );
    problems.extend(wave_problems);
    let counters = Counters::read(&open, waits.as_ref(), announce, &mut problems);

    let launch_log = &open.launches.launch_log;
    let interruptions = interruptions::by_kernel(launch_log);
    let (mut kernels, mut refused_shapes) = (Vec::new(), Vec::new());
    for kernel in loaded.line_costs.kernels.iter().take_while(|_| !job.is_cancelled()) {
        let own = Interruptions::of(&kernel.symbol, &interruptions);
        let launches = launches_of(loaded, kernel, launch_log);
        let launch = KernelLaunch::choose(loaded, kernel, &open.launches, &launches, &mut refused_shapes);
        let replay = plan_replay(&open, kernel, &launch, waits.as_ref(), &launches);
        let duration = KernelDuration::new(loaded, kernel, &launches, waits.as_ref());
        let peak_waves = peak_waves(&launches);
        let spread = Spread::new(
            launch_log,
            &launches,
            Timing::new(&loaded.trace.code, &loaded.line_costs, kernel, waits.as_ref()),
        );
        kernels.push(KernelAnalysis { spread, launch, peak_waves, interruptions: own, duration, replay });
    }
    let realtime = loaded.trace.streams.realtime().unwrap_or_else(|problem| {
        problems.push(problem.with_consequence("Until then, time and rates are left out."));
        None
    });
    let clock_hz = realtime.as_ref().and_then(duration::clock_hz);
    Analysis {
        clock_hz,
        waits,
        scopes,
        accesses,
        counters,
        kernels,
        funcmaps: open.launches.funcmaps.by_object,
        problems,
        refused_shapes,
        replayed: OnceLock::new(),
    }
}

fn read_waves(open: &OpenTrace<'_>, announce: &dyn Fn(u64), problems: &mut Vec<Problem>) -> Option<Waits> {
    // A capture without its waves would otherwise list thousands of problems.
    const MOST_PROBLEMS: usize = 3;
    let OpenTrace { trace, costs, job, .. } = *open;
    if trace.waves.is_empty() || trace.code.total_cost().0 == 0 {
        return None;
    }
    announce(trace.waves.par_iter().with_min_len(256).map(|wave| trace.streams.size(Stream::Wave(wave.id))).sum());
    let (waits, mut failures) = Waits::fold(&trace.code, costs, &trace.waves, &|id| trace.streams.open_wave(id, job));
    failures.sort();
    if failures.len() > MOST_PROBLEMS {
        let others = failures.drain(1..).count();
        failures[0].message += &format!(" {others} more wave files cannot be used either.");
    }
    let loss = format!("Line costs are whole, but waits rest on {} of {} waves.", waits.waves.len(), trace.waves.len());
    problems.extend(failures.into_iter().map(|problem| problem.with_consequence(&loss)));
    Some(waits)
}

fn read_markers(open: &OpenTrace<'_>, announce: &dyn Fn(u64), problems: &mut Vec<Problem>) -> (Scopes, Accesses) {
    if !open.trace.has_markers() {
        return Default::default();
    }
    let mut accesses = AccessCollector::new(&open.trace.code, open.trace.code.target.as_ref(), &open.launches.funcmaps);
    let (scopes, _) =
        open.fold_markers(&Filter::default(), announce, &mut |symbol, block| accesses.add(symbol, block), problems);
    (scopes, accesses.finish())
}

fn plan_replay(
    open: &OpenTrace<'_>,
    kernel: &Kernel,
    launch: &KernelLaunch,
    waits: Option<&Waits>,
    own_launches: &[&WaveLaunch],
) -> Option<ReplayPlan> {
    let OpenTrace { trace, costs, launches, .. } = open;
    if trace.code.unit != Unit::Cycles || kernel.cost.0 == 0 {
        return None;
    }
    let waves: Vec<&Wave> = Timing::new(&trace.code, costs, kernel, waits).waves().collect();
    // The launches of workgroups of several sizes tell the size of none.
    let all = if launch.varies && launch.workgroup.is_none() { &[][..] } else { &launches.launch_log.launches };
    let replayed = waves.iter().filter(|wave| waits.is_some_and(|waits| waits.paths.get(wave.path).is_some()));
    Some(ReplayPlan {
        order: LaunchOrder::new(all, replayed.map(|wave| (wave.slot, wave.begin))),
        cu_time: Some(cu_time(open, kernel, waits, &waves, own_launches)).filter(|time| time.cycles.0 > 0),
    })
}

fn cu_time(
    open: &OpenTrace<'_>,
    kernel: &Kernel,
    waits: Option<&Waits>,
    waves: &[&Wave],
    launches: &[&WaveLaunch],
) -> CuTime {
    let trace = open.trace;
    let lifetimes = traced_lifetimes(trace, open.costs, kernel, waits);
    // One option chooses the WGP for all shader engines.
    let wgps = waves.first().map(|wave| lifetimes.iter().map(|&(se, ..)| (se, wave.slot.cu)).collect());
    let cycles = duration::occupied_time(lifetimes);
    if trace.code.generation == Generation::Gfx9 {
        return CuTime::of_whole_cus(cycles);
    }
    let of_wgps = wgps.and_then(|wgps| CuTime::of_wgps(&wgps, launches, kernel.traced_waves()));
    of_wgps.unwrap_or(CuTime { cycles, waves: None })
}
